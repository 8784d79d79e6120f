"""What the reference solution gives: as written, with each named slip, and from a student's own numbers."""

import ast
import hashlib
import marshal
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, TypeVar, cast

import numpy as np

from psetkit.checks.base import Check, CheckError, Evidence, Probe
from psetkit.checks.reading import Unreadable, as_array
from psetkit.checks.verdicts import Verdict
from psetkit.errors import PsetkitError
from psetkit.grading.cells import Cell, reference_cells
from psetkit.grading.execution import Execution, describe_limit, execute, probes_of
from psetkit.grading.plain_tests import judge_plain_test
from psetkit.notebooks.code import Statement, analyse
from psetkit.notebooks.masters import Master, MasterCell, Role
from psetkit.notebooks.regions import Variant
from psetkit.sandbox.runner import Runner

Compared = TypeVar("Compared")
Checked = tuple[Cell, Check]
"""A check, with the test cell that holds it."""


@dataclass(frozen=True)
class Slip:
    hint: str
    signature: list[tuple[Checked, list[Evidence]]]
    """The checks that it fails in its own section, with its evidence for each."""


class Reference:
    def __init__(self, master: Master, runner: Runner, supplied: dict[str, str]) -> None:
        self.master, self._runner, self._supplied = master, runner, supplied
        cells = reference_cells(master)
        self.checks: list[Checked] = [(cell, check) for cell in cells if cell.master for check in cell.master.checks]
        self._steps = {name: self._step(name, test) for test, check in self.checks for name in check.follows}
        inputs: dict[str, list[Probe]] = {}
        for step in self._steps.values():
            inputs.setdefault(step.checked[0].id, []).extend(step.inputs)
        self.reference = execute(runner, cells, supplied, for_key=True, extra_probes=inputs)
        self._slips: dict[int, list[Slip]] = {}
        self._run_with = lru_cache(maxsize=128)(self._run_changed)
        self._require_sound()
        self.failed_plain_tests = {
            cell.id
            for cell, result in self.reference.results.items()
            if cell.master and cell.role is Role.TEST and not judge_plain_test(cell.master, result)[0].passed
        }

    def of(self, checked: Checked, reference: Execution | None = None) -> list[Evidence]:
        return (reference or self.reference).evidence(checked[0], probes_of(checked[1], for_key=True))

    def judged(self, checked: Checked, evidence: list[Evidence], key: list[Evidence] | None = None) -> list[Verdict]:
        """By this key, or by one that `following` gave."""
        check, used = checked[1], key or self.of(checked)
        return list(self._once((id(check), evidence, key), lambda: check.judge(evidence, used)))

    def resembles(self, checked: Checked, evidence: list[Evidence], slipped: list[Evidence]) -> bool:
        identity = (id(checked[1]), evidence, id(slipped))
        return self._once(identity, lambda: checked[1].resembles(evidence, slipped, self.of(checked)))

    def _once(self, identity: object, compare: Callable[[], Compared]) -> Compared:
        """Most of a class gives one of a few answers, and each needs comparing only once."""
        name = hashlib.sha256(marshal.dumps(identity, 2)).digest()  # type: ignore[arg-type]
        if name not in self._compared:
            self._compared[name] = compare()
        return cast(Compared, self._compared[name])

    @cached_property
    def _compared(self) -> dict[bytes, object]:
        return {}

    def run_variant(self, original: MasterCell, variant: Variant, *, whole: bool) -> Execution:
        cells = reference_cells(self.master, {original: variant.source})
        cells = [cell for cell in cells if whole or cell.section <= original.section]
        return execute(self._runner, cells, self._supplied)

    def slips(self, section: int) -> list[Slip]:
        """Run only once somebody needs a hint in this section."""
        if section not in self._slips:
            self._slips[section] = [
                self._slip(original, variant)
                for original in self.master.cells
                for variant in original.variants
                if original.section == section and variant.is_slip
            ]
        return self._slips[section]

    def _slip(self, original: MasterCell, variant: Variant) -> Slip:
        execution = self.run_variant(original, variant, whole=False)
        failed = []
        for checked in self.checks:
            if checked[0].section == original.section:
                evidence = execution.evidence(checked[0], checked[1].probes())
                if not all(verdict.passed for verdict in checked[1].judge(evidence, self.of(checked))):
                    failed.append((checked, evidence))
        # What merely follows from the slip is no part of it: a student may go wrong there in other ways too.
        names = {check.expression for (_, check), _ in failed}
        return Slip(variant.text, [item for item in failed if not names.intersection(item[0][1].follows)])

    def following(self, checked: Checked, student: Execution) -> tuple[list[Evidence], list[str]] | None:
        """The key as worked from the student's wrong earlier values, and the names of those values."""
        wrong, copied = {}, []
        for name in checked[1].follows:
            step = self._steps[name]
            test, check = step.checked
            evidence, key = student.evidence(test, check.probes()), self.of(step.checked)
            numbers = check.workable_numbers(evidence, key)
            if numbers is None:
                return None
            right = check.workable_numbers(key, key)
            # An accepted value is followed too, since its rounding can grow in the later steps.
            if not np.allclose(numbers, right, rtol=1e-9, atol=1e-14):
                if _is_degenerate(numbers, right):
                    return None
                wrong[name] = numbers
            copied.append(any(_is_copy(numbers, each) for each in self.reference.evidence(test, step.inputs)))
        if not wrong or all(copied):
            return None
        reference = self._run_with(tuple(self._with_values(wrong).items()), checked[0].section)
        return self.of(checked, reference), list(wrong)

    def _run_changed(self, changes: tuple[tuple[MasterCell, str], ...], last_section: int) -> Execution:
        cells = [cell for cell in reference_cells(self.master, dict(changes)) if cell.section <= last_section]
        return execute(self._runner, cells, self._supplied, for_key=True)

    def _with_values(self, values: dict[str, Any]) -> dict[MasterCell, str]:
        """The reference's cells, with each name set again right after the reference sets it."""
        changed: dict[MasterCell, list[str]] = {}
        for name, numbers in values.items():
            step = self._steps[name]
            whole = np.all((numbers == np.round(numbers)) & (np.abs(numbers) < 2**31))
            literal = (numbers.astype(int) if whole else numbers).tolist()
            lines = changed.setdefault(step.answer, step.answer.model_answer.split("\n"))
            lines[step.statement.last_line - 1] += (
                f"\nfrom psetkit.checks.probing import held_like\n{name} = held_like({name}, {literal!r})"
            )
        return {cell: "\n".join(lines) for cell, lines in changed.items()}

    def _step(self, name: str, follower: Cell) -> "_Step":
        where = f"{self.master.name}.ipynb, {follower.title}: follows names `{name}`"
        checked = next((each for each in self.checks if each[1].expression == name and each[1].probes()), None)
        if checked is None or checked[0].section > follower.section:
            raise PsetkitError(f"{where}, but no earlier check is of `{name}` itself.")
        earlier = [cell for cell in self.master.cells if cell.is_code and cell.section <= checked[0].section]
        setting = [
            (cell, statement)
            for cell in earlier
            for statement in analyse(cell.model_answer).statements
            if name in statement.binds
        ]
        if not setting or setting[-1][1].kind not in (ast.Assign, ast.AnnAssign):
            raise PsetkitError(f"{where}, so the solution must set it with a plain `{name} = ...`, outside any loop.")
        supplied = {
            each
            for cell in earlier
            if cell.role is Role.SUPPLIED
            for statement in analyse(cell.released).statements
            if statement.kind is ast.Assign
            for each in statement.binds
        }
        return _Step(checked, *setting[-1], [Probe(each) for each in sorted(supplied - {name})])

    def _require_sound(self) -> None:
        """A key that the reference itself fails would give a whole class wrong grades."""
        for checked in self.checks:
            try:
                key = self.of(checked)
                verdicts = checked[1].judge(key[: len(checked[1].probes())], key)
                if failed := [verdict for verdict in verdicts if not verdict.passed]:
                    raise CheckError(f"the reference solution does not pass: {failed[0].reason.rstrip('.')}")
                followed = any(step.checked[1] is checked[1] for step in self._steps.values())
                if followed and checked[1].workable_numbers(key, key) is None:
                    raise CheckError("only a number or an array that is checked as a whole can be followed")
            except CheckError as error:
                causes = " ".join(self.errors())
                raise PsetkitError(f"{self.master.name}.ipynb, {checked[0].title}: {error}. {causes}".strip()) from None

    def errors(self) -> list[str]:
        """What went wrong in the reference's own cells."""
        errors = []
        for cell, result in self.reference.results.items():
            if result and result.limit:
                errors.append(f"In the reference, {cell.title} {describe_limit(result.limit, self.reference.limits)}.")
            elif result and result.error and not (cell.master and "tags" in cell.master.node["metadata"]):
                errors.append(
                    f"In the reference, {cell.title} raised {result.error.name}: {result.error.message[:200]}."
                )
        return errors


@dataclass(frozen=True)
class _Step:
    """A value that later checks follow."""

    checked: Checked
    answer: MasterCell
    statement: Statement
    inputs: list[Probe]
    """The supplied values, of which a student's answer might be a mere copy."""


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
