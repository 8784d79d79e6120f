"""Rebuild a submission around the master: the student's work, with the master's tests and supplied cells."""

import ast
from collections import Counter
from dataclasses import dataclass, field

from rapidfuzz import fuzz, process

from psetkit.grading.added_answers import assign_added_answers
from psetkit.grading.cells import Cell, as_released, title_of
from psetkit.grading.matching import LOCKED, Matching, match
from psetkit.grading.ordering import runnable_order
from psetkit.grading.result import Doubt, DoubtKind
from psetkit.notebooks import generated_cells
from psetkit.notebooks.code import analyse, squeezed
from psetkit.notebooks.masters import Master, MasterCell, Role
from psetkit.notebooks.reading import ADDED_CELL, SavedCell

EDITED_STATEMENT = 60
"""How alike, out of 100, a new statement and a supplied one that has gone must be for it to be an edit of that."""
REWORDED_LINE = 80
"""The same for a line of a prompt."""
MOST_ADDED_BY_REWORDING = 10
"""A line that has grown by more characters than this may hold an answer."""
LONGEST_COMPARED_LINE = 2000
BADGE_CHARACTERS = 400
"""How far into a cell the "Open in Colab" badge is looked for."""


@dataclass
class Reconciled:
    """A submission that has been rebuilt around the master, with its cells in the order to run them."""

    cells: list[Cell]
    recognised: bool
    """Something other than position ties the submission to this master."""
    fixes: list[str] = field(default_factory=list)
    """What was put right, for the TA's information."""
    notes: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)

    @property
    def answered(self) -> int:
        """How much of the student's own work it holds."""
        return sum(cell.role in (None, Role.ANSWER, Role.WRITTEN) and not cell.untouched for cell in self.cells)


def reconcile(master: Master, submitted: list[SavedCell]) -> Reconciled:
    """The master's notebook with a student's work in it, and what had to be put right or guessed for that."""
    matching = match(master, submitted)
    result = Reconciled([], matching.recognised)
    in_order = dict(matching.in_order())
    added = _added_cells(master, matching, in_order, result.fixes)
    result.cells += added.get(-1, [])
    for position, original in enumerate(master.cells):
        place = matching.places.get(position)
        if place is None:
            result.cells.append(as_released(original))
        elif original.role in LOCKED:
            result.cells += _restored(original, matching.cells[place], place, result.fixes)
        else:
            result.cells += _kept(original, matching.cells[place], place, result)
        result.cells += added.get(position, [])
    _note_matches(master, matching, in_order, result.fixes)
    result.cells = _rejoined(result.cells, result.fixes)
    for number, cell in enumerate(cell for cell in result.cells if cell.master is None):
        cell.id = f"{ADDED_CELL}{number + 1}"
    ordered, moved = runnable_order(result.cells, result.fixes)
    assign_added_answers(master, result.cells, moved)
    for cell in result.cells:
        if cell.is_stray:
            text = f"Nothing is in {title_of(cell.answers[0])}, but {cell.title} may be meant as its answer."
            result.doubts.append(Doubt(DoubtKind.STRAY_TEXT, text, questions=tuple(map(master.path_of, cell.answers))))
        elif len(cell.answers) > 1:
            names = " or ".join(each.title for each in cell.answers)
            result.notes.append(f"It is unclear whether {cell.title} answers {names}. It is shown with each.")
    result.doubts += _answers_in_tests(master, matching)
    result.cells = ordered
    return result


def _added(cell: SavedCell, place: int, section: int, source: str | None = None) -> Cell:
    """A cell of the student's own, with a saved cell's text or else this part of it. It gets its id later."""
    text = cell.source if source is None else source
    return Cell("", cell.cell_type, text, section, None, place, cell.attachments, cell.ran_cleanly and source is None)


def _added_cells(
    master: Master, matching: Matching, in_order: dict[int, int], fixes: list[str]
) -> dict[int, list[Cell]]:
    """The student's own cells, under the position of the master cell that each follows."""
    positions = {place: position for position, place in matching.places.items()}
    spare = matching.unclaimed()
    # Supplied code that is pasted again further down resets what it supplies, and must run.
    pointless = [cell for cell in master.cells if cell.role not in (Role.OPEN, Role.SUPPLIED) or cell.is_generated]
    released = {squeezed(cell.released) for cell in pointless} if spare else set()
    added: dict[int, list[Cell]] = {}
    anchor = -1
    for place, cell in enumerate(matching.cells):
        if (position := positions.get(place)) is not None:
            # Cells that follow a moved answer go along with it, as they may be its second half.
            anchor = position if position in in_order or master.cells[position].is_answer else anchor
            continue
        text = squeezed(cell.source)
        if (not text and not cell.attachments) or "colab-badge.svg" in text[:BADGE_CHARACTERS]:
            continue
        neighbours = [positions[each] for each in (place - 1, place + 1) if each in positions]
        twin = master.position_by_name.get(cell.grade_id)
        if twin is not None and twin in matching.places and master.cells[twin].is_answer:
            neighbours.append(twin)
        repeats = (_repeats(text, master.cells[each], matching.cells[matching.places[each]]) for each in neighbours)
        if text in released or any(repeats):
            fixes.append(f"Left out a second copy of the text that starts `{text[:30]}`.")
        else:
            added.setdefault(anchor, []).append(_added(cell, place, master.cells[max(anchor, 0)].section))
    return added


def _repeats(text: str, original: MasterCell, found: SavedCell) -> bool:
    """Whether a spare cell is a copy of its neighbour, or a piece that was split off a locked cell."""
    if original.role in LOCKED:
        whole = squeezed(original.released)
        return text == whole or (text in whole and text not in squeezed(found.source))
    return original.is_answer and text == squeezed(found.source)


def _restored(original: MasterCell, found: SavedCell, place: int, fixes: list[str]) -> list[Cell]:
    """The master's cell, and beside it anything of the student's that was typed into it."""
    cell = as_released(original)
    cell.place, cell.attachments = place, original.node.get("attachments", {})
    if found.source.strip() == original.released.strip() or original.id == generated_cells.SELF_CHECK_CELL:
        cell.ran_cleanly = found.ran_cleanly and original.role is Role.SUPPLIED
        return [cell]
    typed = _typed_code(original, found.source) if original.is_code else _typed_text(original, found.source)
    if original.role is not Role.TEXT:
        fixes.append(f"Restored {cell.title}{', and kept the lines typed into it' if typed else ''}.")
    if not typed:
        return [cell]
    extra = _added(found, place, original.section, typed)
    extra.cell_type = original.cell_type
    return [extra, cell] if original.role is Role.TEST else [cell, extra]


def _typed_code(original: MasterCell, source: str) -> str:
    """The statements that a student added to locked code, less any changed version of a supplied one."""
    supplied, code = analyse(original.released), analyse(source)
    if not code.parses:
        return "\n".join(line for line in source.split("\n") if line.startswith(("import ", "from ")))
    texts = {statement.text for statement in code.statements}
    gone = [statement.text for statement in supplied.statements if statement.text not in texts]
    given = {statement.python for statement in supplied.statements}
    kept = []
    for statement in code.statements:
        is_given = statement.python in given or f"\n{statement.text}\n" in f"\n{original.released}\n"
        if is_given or statement.kind is ast.Assert:
            continue
        rebinds = statement.binds & supplied.binds
        edited = not statement.binds and process.extractOne(
            statement.text, gone, scorer=fuzz.ratio, score_cutoff=EDITED_STATEMENT
        )
        if statement.is_import or not (rebinds or edited):
            kept.append(statement.text)
    return "\n".join(dict.fromkeys(kept))


def _typed_text(original: MasterCell, source: str) -> str:
    """Lines added to a prompt, which may be an answer. A reworded line is from an older release."""
    missing = Counter(squeezed(line) for line in original.released.split("\n"))
    others = []
    for line in source.split("\n"):
        if missing[squeezed(line)]:
            missing[squeezed(line)] -= 1
        else:
            others.append(line)
    # Only a line that is gone can have been reworded. An answer may be much like one that is still there.
    gone = list(missing.elements())
    whole, saved = squeezed(original.released), squeezed(source)

    def is_new(line: str) -> bool:
        # A piece of the prompt was wrapped anew, unless it is there once more: an answer may use the prompt's words.
        if not line or (line in whole and saved.count(line) <= whole.count(line)):
            return False
        found = process.extractOne(line[:LONGEST_COMPARED_LINE], gone, scorer=fuzz.ratio, score_cutoff=REWORDED_LINE)
        if found is None:
            return True
        closest, _, _ = found
        return line.startswith(closest) or len(line) > len(closest) + MOST_ADDED_BY_REWORDING

    return "\n\n".join(line for line in others if is_new(squeezed(line)))


def _kept(original: MasterCell, found: SavedCell, place: int, result: Reconciled) -> list[Cell]:
    """The student's version of a cell that is theirs to change, put back to its own type if it can be."""
    cell = as_released(original)
    cell.place = place
    if found.cell_type != original.cell_type:
        if original.role is not Role.WRITTEN and not analyse(found.source).parses:
            result.notes.append(f"The student changed {cell.title} to text, and it is not Python, so it was not run.")
            return [cell, _added(found, place, original.section)]
        result.fixes.append(f"Changed {cell.title} back to {original.cell_type}.")
    cell.source, cell.attachments, cell.ran_cleanly = found.source, found.attachments, found.ran_cleanly
    text = squeezed(found.source)
    cell.untouched = original.is_answer and text in ("", squeezed(original.released)) and not found.attachments
    return [cell]


def _answers_in_tests(master: Master, matching: Matching) -> list[Doubt]:
    """Find values that were typed into a visible test, and may have been copied from it."""
    doubts = []
    for position, place in matching.places.items():
        test = master.cells[position]
        if test.role is not Role.TEST or test.checks:
            continue
        split_off = position in matching.unmerged and place - 1 in matching.unclaimed()
        typed = analyse(matching.cells[place - 1 if split_off else place].source)
        assigned = {name for statement in typed.statements if statement.kind is ast.Assign for name in statement.binds}
        if tested := assigned & analyse(test.released).needs:
            text = f"`{min(tested)}` was set inside {title_of(test)}, which tests it."
            doubts.append(Doubt(DoubtKind.ANSWER_IN_TEST, text, test.title, (master.path_of(test),)))
    return doubts


def _note_matches(master: Master, matching: Matching, in_order: dict[int, int], fixes: list[str]) -> None:
    """Add to `fixes` the cells that were not found in their places under their ids."""
    notes = {
        "Found without an id, by text or position": matching.by_content,
        "Separated from the text that was added or merged around them": matching.unmerged,
        "Put back in the master's order": matching.places.keys() - in_order.keys(),
        "Missing, and restored from the master": set(range(len(master.cells))) - matching.places.keys(),
    }
    for note, positions in notes.items():
        if names := [name for position in sorted(positions) if (name := master.cells[position].name)]:
            fixes.append(f"{note}: {', '.join(names)}.")


def _rejoined(cells: list[Cell], fixes: list[str]) -> list[Cell]:
    """Join the halves of a cell that was split in the middle of a statement."""
    joined: list[Cell] = []
    for cell in cells:
        last = joined[-1] if joined else None
        if last and last.is_code and cell.is_code and last.is_students and cell.is_students:
            whole = f"{last.source}\n{cell.source}"
            one_is_added = None in (last.master, cell.master)
            if one_is_added and not analyse(cell.source).parses and analyse(whole).parses:
                joined[-1] = kept = cell if cell.master else last
                kept.source, kept.untouched = whole, False
                fixes.append(f"Joined the two halves of {kept.title}.")
                continue
        joined.append(cell)
    return joined
