"""Judge a submission by the release that it started from, with every correction made since.

Today's solutions correct an earlier release, except in the questions that its author replaced by new problems.
"""

import hashlib
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

import nbformat

from psetkit.course.submissions import digest_of
from psetkit.errors import PsetkitError
from psetkit.grading.cells import as_released, reference_cells
from psetkit.grading.execution import execute
from psetkit.grading.judge import judge
from psetkit.grading.matching import COMPARED_CHARACTERS
from psetkit.grading.ordering import names_tested_by
from psetkit.grading.reference import Reference
from psetkit.grading.renaming import renamed, renames, words_in
from psetkit.notebooks.code import analyse, squeezed
from psetkit.notebooks.generated_cells import SELF_CHECK_CALL, SELF_CHECK_CELL
from psetkit.notebooks.loading import master_from
from psetkit.notebooks.masters import Master, MasterCell, Role
from psetkit.notebooks.reading import SavedNotebook
from psetkit.notebooks.regions import Markers
from psetkit.notebooks.releases import Release
from psetkit.sandbox.backend import CannotConfine, GraderFailed
from psetkit.sandbox.runner import Runner


@dataclass(frozen=True, eq=False)
class Solved:
    """An earlier release, with one set of solutions put into it."""

    master: Master
    reference: Reference | None
    """None if the solutions do not run there."""
    asked: set[str]
    """The names that the release showed or tested."""

    def can_judge(self, test: MasterCell) -> bool:
        """Whether there is a key for a test, and the test asks only for what the release asked."""
        return self.reference is not None and names_tested_by(as_released(test)) <= self.asked


class EarlierRelease:
    """A release beside today's master. Questions and cells are named by their ids in the release."""

    def __init__(
        self,
        current: Master,
        refilled: Master,
        refilled_files: dict[str, bytes],
        release: Release,
        markers: Markers,
        runner: Runner,
        supplied: dict[str, str],
    ) -> None:
        """Pair the release's cells with today's.

        `refilled` is the `current` master with the release's own numbers. Solutions and wording come from that, so that
        other numbers are not taken for a correction, and a correction reaches students with theirs.
        """
        self.release, self.supplied = release, supplied
        self.refilled, self._markers, self._runner = refilled, markers, runner
        self.has_other_numbers = refilled is not current
        self._data, self._old_data = digest_of(refilled_files), digest_of(release.files)
        self._solved_keeping, self.undeclared = cache(self._solve), cache(self._undeclared)
        self.master = self._with_solutions(release.corrections)
        """The release as a master, with the corrections up to the latest `psetkit release`."""
        self.successors = {cell.id: now for cell in self.master.cells if (now := _successor(cell, current))}
        """Today's cell for each of the release's."""
        self._pairs = [
            (old, new) for old in self.master.cells if not old.is_generated and (new := _successor(old, refilled))
        ]
        self.counterparts = {old.id: new for old, new in self._pairs}
        """Like `successors`, but with the release's numbers."""
        self.questions = [old for old, _ in self._pairs if old.is_question]
        """The release's questions that the master still has."""
        self.old_names = renames(
            [(_shown_code(new), _shown_code(old)) for old, new in self._pairs], _renameable(refilled)
        )
        """For each name that has changed since, what the release called it."""

    def solved(self, new_problems: Collection[str]) -> Solved:
        """The release with today's solutions, except in the sections of `new_problems`."""
        sections = {cell.section for cell in self.master.cells if cell.id in new_problems and cell.role is Role.TEST}
        in_sections = [cell for cell in self.master.cells if cell.section in sections]
        kept = frozenset({*new_problems, *(cell.id for cell in in_sections if cell.role in (Role.ANSWER, Role.TEST))})
        solved = self._solved_keeping(kept)
        if solved.reference and solved.reference.failed_plain_tests:
            # An `assert` that today's solution fails on the old numbers was rewritten for the new ones.
            return self._solved_keeping(kept.union(solved.reference.failed_plain_tests))
        return solved

    def _undeclared(self, new_problems: frozenset[str]) -> list[MasterCell]:
        """The questions whose text and answer have both changed since the latest release, besides `new_problems`."""
        reworded: list[MasterCell] = []
        for old in self.questions:
            last = self.release.wording.get(old.id) or _wording(self.master, old, self._old_data)
            # Where a question above has been restated, this one may take its premise from there.
            if self._is_solved_anew(old) and (reworded or self._todays_wording(old) != last):
                reworded.append(old)
        reworded = [each for each in reworded if each.id not in new_problems]
        if not any(question.role is Role.TEST for question in reworded):
            return reworded
        lost = self._lost_by_old_solution(new_problems)
        # A solution may be tested only in a later section, which has not changed itself.
        last_knock_on = max((test.section for test in lost if not self._is_solved_anew(test)), default=-1)
        return [each for each in reworded if each.role is not Role.TEST or each in lost or each.section < last_knock_on]

    def is_reworded(self, question: MasterCell) -> bool:
        """Whether today's master puts a question in other words than this release does."""
        return self._todays_wording(question) != _wording(self.master, question, self._old_data)

    def brought_up_to_date(self, new_problems: frozenset[str]) -> Release:
        """The release's record once today's master has been released."""
        corrections = self.release.corrections
        if any(self._todays(old, new) != (old.source, old.points) for old, new in self._solution_pairs):
            cells = self.solved(new_problems).master.cells
            corrections = {cell.id: (cell.source, cell.points) for cell in cells if cell.source != cell.released}
        wording = {old.id: self._todays_wording(old) for old in self.questions}
        return replace(
            self.release, corrections=corrections, wording=wording, new_problems=new_problems, is_draft=False
        )

    def reference_to(self, master: Master) -> Reference | None:
        """Run a master's solutions on the release's data. None if they fail their own checks."""
        try:
            return Reference(master, self._runner, self.supplied)
        except (CannotConfine, GraderFailed):
            raise
        except PsetkitError:
            return None

    @property
    def _solution_pairs(self) -> list[tuple[MasterCell, MasterCell]]:
        return [(old, new) for old, new in self._pairs if old.is_answer or old.is_question]

    def _todays_wording(self, question: MasterCell) -> str:
        return _wording(self.refilled, self.counterparts[question.id], self._data)

    def _solve(self, kept: frozenset[str]) -> Solved:
        """Put today's solutions into the release, except in the `kept` cells, and run them."""
        todays = {old.id: self._todays(old, new) for old, new in self._solution_pairs if old.id not in kept}
        master = self._with_solutions(self.release.corrections | todays, self.successors)
        lacks_solutions = kept and not self.release.sources
        asked = words_in("\n".join(cell.released for cell in master.cells))
        for test in (cell for cell in self._with_solutions({}).questions if cell.role is Role.TEST):
            asked |= names_tested_by(as_released(test))
        return Solved(master, None if lacks_solutions else self.reference_to(master), asked)

    def _with_solutions(
        self, solutions: dict[str, tuple[str, float]], successors: dict[str, MasterCell] | None = None
    ) -> Master:
        """The release as a master, with this text and these points in its cells, under their successors' names."""
        document, sources = nbformat.from_dict(self.release.document), dict(self.release.sources)
        for node in document.cells:
            if node.id in solutions:
                sources[node.id] = solutions[node.id][0]
            if node.id in solutions and "points" in node.metadata.nbgrader:
                node.metadata.nbgrader["points"] = solutions[node.id][1]
            if successors and node.id in successors and successors[node.id].is_question:
                node.metadata.nbgrader["grade_id"] = successors[node.id].name
        master = master_from(self.refilled.name, document, sources, self._markers)
        return replace(master, follows_plain_tests=self.refilled.follows_plain_tests)

    def _todays(self, old: MasterCell, new: MasterCell) -> tuple[str, float]:
        """Today's text of a cell, in the release's names and with any supplied statements that it lacks; and points."""
        had = {name for cell in self.master.cells if cell.is_code for name in analyse(cell.released).binds}
        newly_supplied = [
            statement.text
            for cell in self.refilled.cells[: self.refilled.position_by_id[new.id]]
            if old.role is Role.ANSWER and cell.role in (Role.SUPPLIED, Role.OPEN)
            for statement in analyse(cell.released).statements
            if statement.binds and not had & {self.old_names.get(name, name) for name in statement.binds}
        ]
        return renamed("\n".join([*newly_supplied, new.source]), self.old_names), new.points

    def _is_solved_anew(self, question: MasterCell) -> bool:
        """Whether the master's text has changed in a question's model answer, or in its section's code and tests."""
        if question.role is not Role.TEST:
            return squeezed(question.model_answer) != squeezed(self.counterparts[question.id].model_answer)
        return any(
            self._todays(old, new)[0] != old.source
            for old, new in self._pairs
            if old.section == question.section and old.role in (Role.ANSWER, Role.TEST)
        )

    def _lost_by_old_solution(self, new_problems: Collection[str]) -> list[MasterCell]:
        """The tests on which a student who gave this release's own solution would now lose points."""
        solved = self.solved(new_problems)
        same_cells = list(zip(self.master.cells, solved.master.cells, strict=True))
        tests = [(old, now) for old, now in same_cells if old.role is Role.TEST and old.id in self.successors]
        if solved.reference is None or not self.release.sources:
            return [old for old, _ in tests]
        cells = reference_cells(solved.master, {now: old.model_answer for old, now in same_cells})
        verdicts = judge(execute(self._runner, cells, self.supplied), solved.reference)
        return [old for old, now in tests if not all(each.passed and not each.followed for each in verdicts[now.name])]


def _wording(master: Master, question: MasterCell, data: str) -> str:
    """A digest of what students are given up to a question. Of other questions' prompts, only the numbers count."""

    def is_anothers(cell: MasterCell) -> bool:
        is_own_code = cell.role is Role.ANSWER and question.role is Role.TEST and cell.section == question.section
        return (cell.is_answer or cell.is_question) and cell is not question and not is_own_code

    texts = [data, question.released if question.role is Role.TASK else ""]
    for cell, following in pairwise(master.cells[: master.position_by_id[question.id] + 1]):
        if cell.role is Role.TEXT and is_anothers(following):
            texts += re.findall(r"\d+", cell.released)
        elif not (cell.is_generated or is_anothers(cell)):
            texts.append(squeezed(cell.released))
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()[:16]


def _successor(old: MasterCell, current: Master) -> MasterCell | None:
    """The cell of today's master that has an old one's name or id, if it also has its role."""
    position = current.position_by_name.get(old.name, current.position_by_id.get(old.id))
    return current.cells[position] if position is not None and current.cells[position].role is old.role else None


def _shown_code(cell: MasterCell) -> str:
    """What a released cell shows of the names in use: its code, or what its text has in backticks."""
    return cell.released if cell.is_code else " ".join(re.findall(r"`([^`]+)`", cell.released))


def _renameable(master: Master) -> set[str]:
    """The names that an author may have changed: variables, and the symbols, columns and options in self-checks."""
    code = [cell for cell in master.cells if cell.is_code]
    listed = " ".join(call for cell in code for call in SELF_CHECK_CALL.findall(cell.released))
    bound = {name for cell in code for name in analyse(cell.model_answer or cell.released).binds}
    return bound | (words_in(listed) - master.position_by_name.keys())


def likely_versions(notebook: SavedNotebook, masters: list[Master]) -> list[Master]:
    """The release that a notebook started from; several if its stamp, text, numbers and names disagree."""
    text = squeezed("\n".join(cell.source[:COMPARED_CHARACTERS] for cell in notebook.cells))
    code = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    bound = {name for source in code for name in analyse(source).binds}

    def kept(master: Master, *roles: Role) -> int:
        """0 if the notebook has the text of all the cells in these roles, and 1 less for each that it lacks."""
        cells = [cell for cell in master.cells if cell.role in roles]
        return -sum(squeezed(cell.released) not in text for cell in cells if cell.id != SELF_CHECK_CELL)

    def names_used(master: Master) -> int:
        return len(bound & words_in("\n".join(map(_shown_code, master.cells))))

    def has_stamp(master: Master) -> int:
        return master.version == notebook.version or f"release {master.version}" in text

    def supplied_kept(master: Master) -> int:
        return kept(master, Role.SUPPLIED, Role.OPEN)

    ranked = sorted(masters, key=lambda each: (has_stamp(each), kept(each, *Role), names_used(each)), reverse=True)
    favourites = [max(ranked, key=clue) for clue in (has_stamp, supplied_kept, names_used)]
    return list(dict.fromkeys([ranked[0], *favourites]))
