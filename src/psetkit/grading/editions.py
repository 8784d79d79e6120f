"""Judge a submission by the release that it started from, with every correction made since."""

import ast
import re
from dataclasses import replace
from functools import cached_property

import nbformat

from psetkit.checks.verdicts import Outcome, Verdict
from psetkit.course.submissions import SubmittedNotebook
from psetkit.errors import PsetkitError
from psetkit.grading.cells import as_released
from psetkit.grading.ordering import names_tested_by
from psetkit.grading.reference import Reference
from psetkit.grading.renaming import renamed, renames, words_in
from psetkit.notebooks.code import Statement, analyse, squeezed
from psetkit.notebooks.generated_cells import SELF_CHECK_CALL
from psetkit.notebooks.loading import master_from
from psetkit.notebooks.masters import Master, MasterCell, Role
from psetkit.notebooks.regions import Markers
from psetkit.notebooks.releases import Release
from psetkit.sandbox.backend import CannotConfine, GraderFailed
from psetkit.sandbox.runner import Runner

_NOT_PART_OF_A_PROBLEM = re.compile(r"^.*\bdue\b.*$|[\d.]+ (points?|pts|marks?)\b", re.IGNORECASE | re.MULTILINE)


class Edition:
    """An earlier release, in two forms: as it was, and with today's solutions, checks and points."""

    def __init__(
        self, current: Master, release: Release, markers: Markers, runner: Runner, supplied: dict[str, str]
    ) -> None:
        self.supplied, self._current, self._release = supplied, current, release
        self._markers, self._runner = markers, runner
        self.original = master_from(current.name, nbformat.from_dict(release.document), release.sources, markers)
        self.successors = {cell.id: now for cell in self.original.cells if (now := _successor(cell, current))}
        """Today's cell for each of the release's, by the old cell's id."""
        pairs = [(self.successors[old.id], old) for old in self.original.cells if old.id in self.successors]
        self._pairs = [(new, old) for new, old in pairs if not old.id.startswith("psetkit-")]
        self.old_names = renames([(_code(new), _code(old)) for new, old in self._pairs], _renameable(current))

    @cached_property
    def corrected(self) -> Master:
        document = nbformat.from_dict(self._release.document)
        sources = dict(self._release.sources)
        for node in document.cells:
            if (now := self.successors.get(node.id)) and (now.is_answer or now.is_question):
                node.metadata.nbgrader = now.node["metadata"]["nbgrader"]
                sources[node.id] = renamed(self._newly_supplied(now) + now.source, self.old_names)
        return master_from(self._current.name, document, sources, self._markers)

    def _newly_supplied(self, answer: MasterCell) -> str:
        """Statements that today's solution may rely on, and that the earlier release lacks."""
        had = {name for cell in self.original.cells if cell.is_code for name in analyse(cell.released).binds}
        return "".join(
            f"{statement.text}\n"
            for cell in self._current.cells[: self._current.cells.index(answer)]
            if answer.role is Role.ANSWER and cell.role in (Role.SUPPLIED, Role.OPEN)
            for statement in analyse(cell.released).statements
            if statement.binds and not had & {self.old_names.get(name, name) for name in statement.binds}
        )

    @cached_property
    def corrected_key(self) -> Reference | None:
        return self._key(self.corrected)

    @cached_property
    def original_key(self) -> Reference | None:
        return self._key(self.original) if self._release.sources else None

    def _key(self, master: Master) -> Reference | None:
        try:
            return Reference(master, self._runner, self.supplied)
        except (CannotConfine, GraderFailed):
            raise
        except PsetkitError:
            return None

    def fits(self, test: MasterCell) -> bool:
        """Whether a corrected test asks only for what this release asked, and its answers fit the release."""
        if self.corrected_key is None or test.id in self.corrected_key.failed_plain_tests:
            return False
        shown = words_in("\n".join(cell.released for cell in self.original.cells))
        return names_tested_by(as_released(test)) <= shown

    def may_ask_otherwise(self, test: MasterCell) -> bool:
        """Whether today's solution may answer another question than this release put, rather than correct a key."""
        return test.section in self._restated

    @cached_property
    def _restated(self) -> set[int]:
        """The release's sections that were put differently since, and those that build on them."""
        had = {_outline(each) for each in _supplied_statements(self.original)}
        altered = {
            name for each in _supplied_statements(self._current) if _outline(each) not in had for name in each.binds
        }
        restated: set[int] = set()
        affected: set[str] = set()
        for new, old in self._pairs:
            if old.role is not Role.ANSWER:
                continue
            code = analyse(new.model_answer)
            reads = code.reads.union(*code.calls_need.values())
            reworded = _prompt(self._current, new.section, self.old_names) != _prompt(self.original, old.section, {})
            if self._release.sources:
                solved_anew = _without_comments(renamed(new.model_answer, self.old_names)) != _without_comments(
                    old.model_answer
                )
                differs = solved_anew and (reworded or bool(reads & altered))
            else:
                differs = reworded or bool(reads & altered)
            if differs or reads & affected:
                restated.add(old.section)
                affected |= code.binds
        return restated

    def settle(
        self, test: MasterCell, corrected: list[Verdict] | None, original: list[Verdict] | None, *, attempted: bool
    ) -> list[Verdict]:
        """The verdicts that count, where the test was judged in neither, one or both of its forms."""
        if original is not None:
            worth = sum(verdict.points for verdict in original) or 1.0
            original = [replace(verdict, points=verdict.points * test.points / worth) for verdict in original]
            return max(filter(None, (corrected, original)), key=lambda each: sum(verdict.earned for verdict in each))
        reason = f"This question has changed since release {self._release.version}, so a person will check it."
        if corrected is None:
            return [Verdict("the question", test.points, Outcome.NEEDS_PERSON, reason)]
        doubtful = attempted and self.may_ask_otherwise(test)
        return [
            replace(each, outcome=Outcome.NEEDS_PERSON, reason=reason) if doubtful and not each.passed else each
            for each in corrected
        ]


def _prompt(master: Master, section: int, names: dict[str, str]) -> str:
    cells = [cell for cell in master.cells if cell.section == section and cell.role in (Role.TEXT, Role.ANSWER)]
    return squeezed(_NOT_PART_OF_A_PROBLEM.sub("", "\n".join(renamed(cell.released, names) for cell in cells)))


def _supplied_statements(master: Master) -> list[Statement]:
    cells = [
        cell for cell in master.cells if cell.role in (Role.SUPPLIED, Role.OPEN) and not cell.id.startswith("psetkit-")
    ]
    return [statement for cell in cells for statement in analyse(cell.released).statements]


def _outline(statement: Statement) -> str:
    """What stays of a statement when only its numbers change."""
    return re.sub(r"(?<![\w.])-?[\d.][\d._e-]*,?|\s", "", _without_comments(statement.text))


def _without_comments(source: str) -> str:
    try:
        return ast.unparse(ast.parse(source, "<cell>"))
    except SyntaxError:
        return source


def _successor(old: MasterCell, current: Master) -> MasterCell | None:
    position = current.position_by_name.get(old.name, current.position_by_id.get(old.id))
    return current.cells[position] if position is not None and current.cells[position].role is old.role else None


def _code(cell: MasterCell) -> str:
    """What students were shown of the names in use."""
    return cell.released if cell.is_code else " ".join(re.findall(r"`([^`]+)`", cell.released))


def _renameable(master: Master) -> set[str]:
    """Variables, and what self-checks list: symbols, columns and options."""
    code = [cell for cell in master.cells if cell.is_code]
    listed = " ".join(call for cell in code for call in SELF_CHECK_CALL.findall(cell.released))
    bound = {name for cell in code for name in analyse(cell.model_answer or cell.released).binds}
    return bound | (words_in(listed) - master.position_by_name.keys())


def likely_versions(notebook: SubmittedNotebook, masters: list[Master]) -> list[Master]:
    """The release that a notebook started from; several if its stamp, text, numbers and names disagree."""
    text = squeezed("\n".join(cell.source[:50_000] for cell in notebook.cells))
    code = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    bound = {name for source in code for name in analyse(source).binds}

    def kept(master: Master, *roles: Role) -> int:
        cells = [cell for cell in master.cells if cell.role in roles]
        return -sum(squeezed(cell.released) not in text for cell in cells if cell.id != "psetkit-self-check")

    def names_used(master: Master) -> int:
        return len(bound & words_in("\n".join(map(_code, master.cells))))

    clues: list[list[int]] = [
        [master.version == notebook.version or f"release {master.version}" in text for master in masters],
        [kept(master, Role.SUPPLIED, Role.OPEN) for master in masters],
        [names_used(master) for master in masters],
    ]
    overall = [(clues[0][place], kept(master, *Role), clues[2][place]) for place, master in enumerate(masters)]
    ranked = sorted(range(len(masters)), key=lambda place: overall[place], reverse=True)
    favourites = [ranked[0], *(next(place for place in ranked if clue[place] == max(clue)) for clue in clues)]
    return [masters[place] for place in dict.fromkeys(favourites)]
