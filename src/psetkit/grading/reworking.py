"""Follow-through's first direction: the student's earlier answers, as data, in the author's working."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from psetkit.checks.base import CheckError, Evidence
from psetkit.checks.reading import Data
from psetkit.grading.derivation import Criterion, Variable
from psetkit.grading.execution import Execution
from psetkit.grading.placeholders import as_floats, is_all
from psetkit.sandbox.protocol import Binding

if TYPE_CHECKING:
    from psetkit.grading.reference import Reference

_RUNS_KEPT = 128
"""How many runs of the working stay in memory. The others are read again from the runner's store."""
_FLOAT_ERROR = 1e-9
"""Relative."""


@dataclass(frozen=True)
class Earlier:
    """A student's earlier answer as data, beside the right one."""

    given: Data
    right: Data


@dataclass(frozen=True)
class ReworkedKey:
    """A check's key, as the author's working gives it from a student's earlier answers."""

    evidence: list[Evidence]
    is_trivial: bool
    """The step comes to 0 or 1, or changes nothing, so that getting it shows no work."""


class Reworker:
    """Runs the working with a student's data bound in. These jobs hold no student code."""

    def __init__(self, reference: "Reference") -> None:
        self._reference = reference
        self._run = lru_cache(maxsize=_RUNS_KEPT)(self._run_with)

    def key(self, criterion: Criterion, earlier: dict[Variable, Earlier]) -> ReworkedKey | None:
        """The check's key as worked from these answers. None if the working breaks down on them."""
        reference, check = self._reference, criterion.check
        assert check
        data = tuple((variable, json.dumps(earlier[variable].given)) for variable in sorted(earlier))
        execution = self._run(data, reference.master.test_of(check).section)
        if self._broke_down(execution, criterion, earlier):
            return None
        key = execution.evidence(check, check.all_probes())
        try:
            # Bounds that are not worked from the earlier answers would reject the working's own result.
            verdicts = reference.comparer.judge(check, execution.evidence(check), key)
        except CheckError:
            return None
        if execution.failed_to_bind or not all(each.passed for each in verdicts if check.may_follow(each)):
            return None
        if not all("value" in each for each in key):
            return None
        return ReworkedKey(key, _is_trivial(check.workable(key, key), reference.comparer.workable(check), earlier))

    def _broke_down(self, execution: Execution, criterion: Criterion, given: Collection[Variable]) -> bool:
        """Whether a working that it needs stopped early, which leaves the solution's own answer in place."""
        stopped = [
            piece
            for piece, result in execution.results.items()
            if piece.master and piece.master.working and (result is None or result.error or result.limit)
        ]
        return any(
            line.is_work and line.cell.id == piece.id and line.statement.python in piece.source
            for piece in stopped
            for line in self._reference.derivation.working.needed(criterion, given)
        )

    def _run_with(self, data: tuple[tuple[Variable, str], ...], section: int) -> Execution:
        """Run one section's working with each variable bound to its data, which is JSON so that it can be hashed."""
        reference = self._reference
        working = reference.derivation.working
        bindings = [
            (line, Binding(variable.name, json.loads(text), keep_container=True))
            for variable, text in data
            for line in working.flow.building(variable.name, working.line_of[variable])
        ]
        return reference.run_working(section, bindings)


def is_same(first: Data, second: Data) -> bool:
    """Whether two pieces of workable data are equal, but for the last bits of a float."""
    ours, theirs = as_floats(first), as_floats(second)
    if ours is None or theirs is None:
        return bool(first == second)
    return ours.shape == theirs.shape and bool(np.allclose(ours, theirs, rtol=_FLOAT_ERROR, atol=0))


def _is_trivial(result: Data, right: Data, earlier: dict[Variable, Earlier]) -> bool:
    """Whether their numbers make a step give 0 or 1, or repeat an earlier answer, where the right ones do not."""
    if result is None:
        return False
    if not _is_decisions(right) and any(is_all(number, result) and not is_all(number, right) for number in (0, 1)):
        return True
    return any(is_same(result, each.given) and not is_same(right, each.right) for each in earlier.values())


def _is_decisions(data: Data) -> bool:
    """Whether it is a mix of yes and no, for which all yes or all no is a result like any other."""
    numbers = as_floats(data)
    return numbers is not None and set(numbers.flat) == {0, 1}
