"""Run the reference solution: as written, with its working, and with each named slip."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache, cached_property, partial

from psetkit.checks.base import CheckError
from psetkit.checks.reading import Data
from psetkit.errors import PsetkitError
from psetkit.grading.cells import Cell, reference_cells, working_cells
from psetkit.grading.derivation import MasterDerivation, Variable
from psetkit.grading.excerpts import needed_to_judge, sections_using
from psetkit.grading.execution import Execution, cut_for, describe_limit, execute
from psetkit.grading.flow import Line
from psetkit.grading.key import Comparer, Key, NamedSlip
from psetkit.grading.key_values import key_values
from psetkit.grading.lending import Lender
from psetkit.grading.misses import Misses
from psetkit.grading.plain_tests import judge_plain_test
from psetkit.grading.result import KeyRecord
from psetkit.grading.reworking import Reworker
from psetkit.notebooks.masters import Master, MasterCell, Role
from psetkit.notebooks.regions import Variant
from psetkit.sandbox.protocol import Binding
from psetkit.sandbox.runner import Runner

_LONGEST_QUOTED_ERROR = 200
"""In characters."""


class Reference:
    """A master's solution, run: its key, and further runs of parts of it for hints and follow-through."""

    def __init__(self, master: Master, runner: Runner, supplied: dict[str, str], *, must_be_sound: bool = True) -> None:
        """Run the solution for its key. One that fails its own checks would give a whole class wrong grades."""
        self.master, self.runner, self.supplied = master, runner, supplied
        self.derivation = MasterDerivation(master)
        self.execution = execute(runner, reference_cells(master), supplied, for_key=True)
        self.failed_plain_tests = _failed_plain_tests(self.execution)
        evidence = {
            check.id: {probe.id: self.execution.evidence(check, [probe])[0] for probe in check.all_probes()}
            for check in master.checks
        }
        self.key = Key(evidence=evidence, failed_plain_tests=tuple(sorted(self.failed_plain_tests)))
        self.comparer, self.misses = Comparer(self.key), Misses(self.key)
        self.reworker, self.lender = Reworker(self), Lender(self)
        self._slips: dict[int, list[NamedSlip]] = {}
        self._solution_needs = cache(partial(needed_to_judge, self.execution.cells))
        self._working_needs = cache(partial(needed_to_judge, working_cells(master)))
        self._is_enough = cache(self._passes_with_only)
        self.faults = list(self._faults())
        """Each test cell whose checks the solution does not fit, with the reason."""
        if self.faults and must_be_sound:
            causes = "".join(f" In the reference, {cause}" for cause in self.errors())
            raise PsetkitError("\n".join(f"{master.name}.ipynb, {fault}" for _, fault in self.faults) + causes)

    def key_with_slips(self) -> Key:
        """Run every slip now, for a key that will be used where the reference cannot be run."""
        sections = sorted({cell.section for cell in self.master.cells if cell.checks})
        return self.key.model_copy(update={"slips": {section: self.slips(section) for section in sections}})

    @cached_property
    def key_values(self) -> dict[str, tuple[KeyRecord, ...]]:
        """The key's values as they are stored with each answer, by the question's name."""
        return {test.name: tuple(key_values(test, self.comparer)) for test in self.master.questions}

    def right_data(self, variable: Variable) -> Data:
        """An answer as data that can be worked from; None if it is a function, a sample or the like."""
        check = self.derivation.value_check(variable)
        return self.comparer.workable(check) if check else None

    def excerpt(self, sections: Collection[int], changes: dict[MasterCell, str] | None = None) -> Execution:
        """Run some sections, with `changes` to their answers, and the earlier cells that they need."""
        return execute(self.runner, self.cells_for(sections, changes), self.supplied)

    def cells_for(self, sections: Collection[int], changes: dict[MasterCell, str] | None = None) -> list[Cell]:
        """The cells that `excerpt` runs."""
        cells = reference_cells(self.master, changes)
        needed = needed_to_judge(cells, sections) | self._solution_needs(frozenset(sections))
        return self._shortened(cells, needed, sections, with_working=False)

    def run_working(self, section: int, bindings: Sequence[tuple[Line, Binding]] = ()) -> Execution:
        """Derive one section's answers from the earlier ones, each of which may be bound to other data."""
        cells, needed = working_cells(self.master), self._working_needs((section,))
        pieces = cut_for(self._shortened(cells, needed, [section], with_working=True), bindings)
        return execute(self.runner, list(pieces), self.supplied, for_key=True, bindings=pieces)

    def _shortened(
        self, cells: list[Cell], needed: set[str], sections: Collection[int], *, with_working: bool
    ) -> list[Cell]:
        """Leave out all but the needed cells, unless the solution turns out to need one in a way that no name shows."""
        if self._is_enough(frozenset(needed), with_working):
            return [cell for cell in cells if cell.id in needed]
        return [
            cell for cell in cells if cell.section <= max(sections) and (cell.id in needed or not _has_checks(cell))
        ]

    def _passes_with_only(self, needed: frozenset[str], with_working: bool) -> bool:
        """Whether the solution, or its working, does as well on these cells alone as in the whole notebook."""
        cells = working_cells(self.master) if with_working else reference_cells(self.master)
        execution = execute(
            self.runner, [cell for cell in cells if cell.id in needed], self.supplied, for_key=with_working
        )
        unsound = {test for test, _ in self.faults}
        checks = [check for check in self.master.checks if check.test_id in needed - unsound]
        return (
            all(verdict.passed for check in checks for verdict in self.comparer.judge(check, execution.evidence(check)))
            and _failed_plain_tests(execution) <= self.failed_plain_tests
            and set(errors_in(execution)) <= set(self.errors())
        )

    def sections_after(self, original: MasterCell, variant: Variant) -> set[int]:
        """A variant's own section, and the later ones that use its cell."""
        changed = reference_cells(self.master, {original: variant.source})
        using = sections_using(changed, original.id) | sections_using(self.execution.cells, original.id)
        return using | {original.section}

    def slips(self, section: int) -> list[NamedSlip]:
        """A section's slips, which are run only once somebody needs a hint there."""
        if section not in self._slips:
            self._slips[section] = [
                self._slip(original, variant, f"{original.id}/{place}")
                for original in self.master.cells
                for place, variant in enumerate(original.variants)
                if original.section == section and variant.is_slip
            ]
        return self._slips[section]

    def _slip(self, original: MasterCell, variant: Variant, slip_id: str) -> NamedSlip:
        """Run a slip in its own section, and keep the evidence by which it is known."""
        execution = self.excerpt([original.section], {original: variant.source})
        unsound = {test for test, _ in self.faults}
        failed = {
            criterion: criterion.check
            for criterion in self.derivation.criteria
            if criterion.check
            and criterion.test.section == original.section
            and criterion.test.id not in unsound
            and not all(
                each.passed for each in self.comparer.judge(criterion.check, execution.evidence(criterion.check))
            )
        }
        # What merely follows from the slip is no part of it: a student may go wrong there in other ways too.
        wrong = {subject for criterion in failed for subject in criterion.subjects}
        evidence = {
            check.id: execution.evidence(check)
            for criterion, check in failed.items()
            if wrong.isdisjoint(self.derivation.rests_on(criterion))
        }
        return NamedSlip(id=slip_id, hint=variant.text, evidence=evidence)

    def _faults(self) -> Iterator[tuple[str, str]]:
        """Each check that the solution does not fit, as its test cell's id and the reason."""
        for check in self.master.checks:
            test = self.master.test_of(check)
            judged = {each.name for each in self.derivation.judges if each.section <= test.section}
            try:
                if unknown := [name for name in check.follows if name not in judged]:
                    raise CheckError(f"follows names `{unknown[0]}`, but no earlier check is of `{unknown[0]}`")
                verdicts = check.judge(self.execution.evidence(check), self.key.of(check))
                if failed := [verdict for verdict in verdicts if not verdict.passed]:
                    raise CheckError(f"the reference solution does not pass: {failed[0].reason.rstrip('.')}")
            except CheckError as error:
                yield test.id, f"cell {test.name}: {error}."

    def needs(self, paths: Collection[str]) -> bool:
        """Whether it gives another key, or fails more, without these files."""
        supplied = {path: each for path, each in self.supplied.items() if path not in paths}
        try:
            without = Reference(self.master, self.runner, supplied)
        except PsetkitError:
            return True
        # As JSON, since NaN differs from itself.
        keys_differ = without.key.model_dump_json() != self.key.model_dump_json()
        return keys_differ or len(list(without.errors())) != len(list(self.errors()))

    def errors(self) -> Iterator[str]:
        """What went wrong in the reference's own cells."""
        return errors_in(self.execution)


def errors_in(execution: Execution) -> Iterator[str]:
    """A sentence for the author about each cell that met a limit or raised an error."""
    for cell, result in execution.results.items():
        if result and result.limit:
            yield f"{cell.name_for_author} {describe_limit(result.limit, execution.limits)}."
        elif result and result.error and not (cell.master and "tags" in cell.master.node["metadata"]):
            message = result.error.message[:_LONGEST_QUOTED_ERROR].rstrip(".")
            yield f"{cell.name_for_author} raised {result.error.name}: {message}."


def _failed_plain_tests(execution: Execution) -> set[str]:
    return {
        cell.id
        for cell, result in execution.results.items()
        if cell.master and cell.role is Role.TEST and not judge_plain_test(cell.master, result)[-1].passed
    }


def _has_checks(cell: Cell) -> bool:
    return bool(cell.master and cell.master.checks)
