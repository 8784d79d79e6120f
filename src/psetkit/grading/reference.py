"""Run the reference solution: as written, with each named slip, and from a student's own numbers."""

import ast
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from psetkit.checks.base import Check, CheckError, Evidence, Probe
from psetkit.checks.reading import Unreadable, as_array
from psetkit.errors import PsetkitError
from psetkit.grading.cells import Cell, reference_cells
from psetkit.grading.execution import Execution, describe_limit, execute
from psetkit.grading.key import Comparer, Key, NamedSlip
from psetkit.grading.plain_tests import judge_plain_test
from psetkit.notebooks.code import analyse
from psetkit.notebooks.masters import Master, MasterCell, Role
from psetkit.notebooks.regions import Variant
from psetkit.sandbox.protocol import Binding
from psetkit.sandbox.runner import Runner


@dataclass(frozen=True)
class _Followed:
    """A name that later checks follow: its own check, and the cell and line at which the reference has set it."""

    check: Check
    answer: MasterCell
    line: int
    inputs: list[Probe]
    """The supplied values, of which a student's answer might be a mere copy."""


@dataclass(frozen=True)
class EarlierAnswer:
    """A student's numbers for a name that a check follows, beside the right ones."""

    name: str
    numbers: Any
    right: Any

    def differs(self, *, atol: float) -> bool:
        # Even an accepted value counts, since its rounding can grow in the later steps.
        return not np.allclose(self.numbers, self.right, rtol=1e-9, atol=atol)


class Reference:
    def __init__(self, master: Master, runner: Runner, supplied: dict[str, str]) -> None:
        self.master, self._runner, self._supplied = master, runner, supplied
        self._followed = {name: self._locate(name, check) for check in master.checks for name in check.follows}
        inputs: dict[str, list[Probe]] = {}
        for followed in self._followed.values():
            inputs.setdefault(followed.check.test_id, []).extend(followed.inputs)
        self.execution = execute(runner, reference_cells(master), supplied, for_key=True, extra_probes=inputs)
        self.failed_plain_tests = {
            cell.id
            for cell, result in self.execution.results.items()
            if cell.master and cell.role is Role.TEST and not judge_plain_test(cell.master, result)[0].passed
        }
        evidence = {
            check.id: {probe.id: self.execution.evidence(check, [probe])[0] for probe in check.all_probes()}
            for check in master.checks
        }
        self.key = Key(evidence=evidence, failed_plain_tests=tuple(sorted(self.failed_plain_tests)))
        self.comparer = Comparer(self.key)
        self._slips: dict[int, list[NamedSlip]] = {}
        self._reworked = lru_cache(maxsize=128)(self._run_with)
        self._require_sound()

    def key_with_slips(self) -> Key:
        """Run every slip now, for a key that will be used where the reference cannot be run."""
        sections = sorted({cell.section for cell in self.master.cells if cell.checks})
        return self.key.model_copy(update={"slips": {section: self.slips(section) for section in sections}})

    def run_variant(self, original: MasterCell, variant: Variant, *, whole: bool) -> Execution:
        cells = reference_cells(self.master, {original: variant.source})
        cells = [cell for cell in cells if whole or cell.section <= original.section]
        return execute(self._runner, cells, self._supplied)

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
        execution = self.run_variant(original, variant, whole=False)
        failed = [
            check
            for check in self.master.checks
            if self.master.test_of(check).section == original.section
            and not all(verdict.passed for verdict in self.comparer.judge(check, execution.evidence(check)))
        ]
        # What merely follows from the slip is no part of it: a student may go wrong there in other ways too.
        names = {check.expression for check in failed}
        evidence = {check.id: execution.evidence(check) for check in failed if names.isdisjoint(check.follows)}
        return NamedSlip(id=slip_id, hint=variant.text, evidence=evidence)

    def following(self, check: Check, student: Execution) -> tuple[list[Evidence], list[str]] | None:
        """The check's key as worked from the student's wrong earlier values, and the names of those values."""
        earlier = earlier_answers(check, self.master, self.key, student)
        wrong = [answer for answer in earlier if answer.differs(atol=1e-14)]
        if any(_is_degenerate(answer.numbers, answer.right) for answer in wrong):
            return None
        if not wrong or all(map(self._is_copied, earlier)):
            return None
        execution = self._reworked(tuple(map(_binding, wrong)), self.master.test_of(check).section)
        return execution.evidence(check, check.all_probes()), [answer.name for answer in wrong]

    def _is_copied(self, answer: EarlierAnswer) -> bool:
        followed = self._followed[answer.name]
        return any(_is_copy(answer.numbers, each) for each in self.execution.evidence(followed.check, followed.inputs))

    def _run_with(self, bindings: tuple[Binding, ...], last_section: int) -> Execution:
        """Run the reference with its cells cut where they set these names, and each name bound at its cut."""
        pieces: dict[Cell, list[Binding]] = {}
        for cell in reference_cells(self.master):
            if cell.section > last_section:
                break
            cuts: dict[int, list[Binding]] = {}
            for binding in bindings:
                if (followed := self._followed[binding.name]).answer is cell.master:
                    cuts.setdefault(followed.line, []).append(binding)
            lines = cell.source.split("\n")
            for start, stop in pairwise([0, *sorted(cuts), None]):
                pieces[replace(cell, source="\n".join(lines[start:stop]))] = cuts[stop] if stop else []
        return execute(self._runner, list(pieces), self._supplied, for_key=True, bindings=pieces)

    def _locate(self, name: str, follower: Check) -> _Followed:
        where = f"{self.master.name}.ipynb, cell {self.master.test_of(follower).name}: follows names `{name}`"
        check = _check_of(name, self.master)
        if check is None or self.master.test_of(check).section > self.master.test_of(follower).section:
            raise PsetkitError(f"{where}, but no earlier check is of `{name}` itself.")
        earlier = [
            cell for cell in self.master.cells if cell.is_code and cell.section <= self.master.test_of(check).section
        ]
        answer, setter = None, None
        for cell in earlier:
            for statement in analyse(cell.model_answer).statements:
                if name in statement.binds:
                    answer, setter = cell, statement
        if not (answer and setter and setter.kind in (ast.Assign, ast.AnnAssign)):
            raise PsetkitError(f"{where}, so the solution must set it with a plain `{name} = ...`, outside any loop.")
        supplied = {
            each
            for cell in earlier
            if cell.role is Role.SUPPLIED
            for statement in analyse(cell.released).statements
            if statement.kind is ast.Assign
            for each in statement.binds
        }
        return _Followed(check, answer, setter.last_line, [Probe(each) for each in sorted(supplied - {name})])

    def _require_sound(self) -> None:
        """Refuse a key that the reference itself fails, which would give a whole class wrong grades."""
        followed = {each.check.id for each in self._followed.values()}
        for check in self.master.checks:
            try:
                key = self.key.of(check)
                verdicts = check.judge(self.execution.evidence(check), key)
                if failed := [verdict for verdict in verdicts if not verdict.passed]:
                    raise CheckError(f"the reference solution does not pass: {failed[0].reason.rstrip('.')}")
                if check.id in followed and check.workable(key, key) is None:
                    raise CheckError("only a number or an array that is checked as a whole can be followed")
            except CheckError as error:
                where = f"{self.master.name}.ipynb, cell {self.master.test_of(check).name}"
                causes = "".join(f" In the reference, {cause}" for cause in self.errors())
                raise PsetkitError(f"{where}: {error}.{causes}") from None

    def needs(self, paths: Collection[str]) -> bool:
        """Whether it gives another key, or fails more, without these files."""
        supplied = {path: each for path, each in self._supplied.items() if path not in paths}
        try:
            without = Reference(self.master, self._runner, supplied)
        except PsetkitError:
            return True
        # As JSON, since NaN differs from itself.
        keys_differ = without.key.model_dump_json() != self.key.model_dump_json()
        return keys_differ or len(list(without.errors())) != len(list(self.errors()))

    def errors(self) -> Iterator[str]:
        """What went wrong in the reference's own cells."""
        for cell, result in self.execution.results.items():
            if result and result.limit:
                yield f"{cell.title} {describe_limit(result.limit, self.execution.limits)}."
            elif result and result.error and not (cell.master and "tags" in cell.master.node["metadata"]):
                yield f"{cell.title} raised {result.error.name}: {result.error.message[:200]}."


def earlier_answers(follower: Check, master: Master, key: Key, student: Execution) -> list[EarlierAnswer]:
    """The student's answers that a check follows; none unless every one can be worked from."""
    answers = []
    for name in follower.follows:
        check = _check_of(name, master)
        assert check
        right = key.of(check)
        if (numbers := check.workable(student.evidence(check), right)) is None:
            return []
        answers.append(EarlierAnswer(name, np.array(numbers), np.array(check.workable(right, right))))
    return answers


def _check_of(name: str, master: Master) -> Check | None:
    return next((check for check in master.checks if check.expression == name and check.probes()), None)


def _binding(answer: EarlierAnswer) -> Binding:
    """Bind whole numbers as integers, since the reference may count or index with them."""
    numbers = answer.numbers
    whole = np.all((numbers == np.round(numbers)) & (np.abs(numbers) < 2**31))
    return Binding(answer.name, (numbers.astype(int) if whole else numbers).tolist(), keep_container=True)


def _is_degenerate(numbers: Any, right: Any) -> bool:
    # Where the right answer has zeros too, as counts do, one more is an ordinary mistake.
    zeros = np.all(numbers == 0) if np.any(right == 0) else np.any(numbers == 0)
    return bool(zeros or np.all(numbers == 1) or not np.isfinite(numbers).all())


def _is_copy(numbers: Any, supplied: Evidence) -> bool:
    try:
        values = as_array(supplied.get("value")).squeeze()
    except Unreadable:
        return False
    return values.shape in ((), numbers.squeeze().shape) and bool(
        np.allclose(numbers.squeeze(), values, rtol=1e-4, atol=0)
    )
