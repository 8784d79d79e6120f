"""`check`, the object that an author calls in a master. docs/checks.md describes each verb."""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from .author_functions import ByFunction
from .base import FIGURES, Check, CheckError, given_value
from .behaviours import Prints, Raises
from .calls import Calls
from .derived import Derived
from .draws import Draws
from .figures import Figure
from .formulas import Formula
from .judges import NEEDS_PERSON, Judge
from .probing import take_evidence
from .reading import Unreadable
from .simulation import Between, Estimate
from .tables import Table
from .text import MultipleChoice, Words
from .values import Expect, Value

POINTS_ERROR = 1e-9
"""The rounding error in a sum of points."""


def _verb(kind: type[Check]) -> Callable[..., None]:
    """The method of `Verbs` that declares this kind of check."""

    def declare(self: "Verbs", expression: str, **options: Any) -> None:
        self._receive(kind(expression=expression, **options))

    return declare


class Verbs:
    """Each verb declares one check and hands it to `receive`."""

    def __init__(self, receive: Callable[[Check], None]) -> None:
        self._receive = receive

    value = _verb(Value)
    table = _verb(Table)
    calls = _verb(Calls)
    raises = _verb(Raises)
    prints = _verb(Prints)
    formula = _verb(Formula)
    choice = _verb(MultipleChoice)
    words = _verb(Words)
    between = _verb(Between)
    estimate = _verb(Estimate)
    draws = _verb(Draws)
    derived = _verb(Derived)
    judge = _verb(Judge)
    NEEDS_PERSON = NEEDS_PERSON

    def figure(self, **options: Any) -> None:
        self._receive(Figure(expression="", **options))

    def expect(self, name: str, **options: Any) -> None:
        self._receive(Expect(expression=name, points=0, **options))


def with_points(checks: Sequence[Check], total: float) -> list[Check]:
    """Give the checks that name no points equal shares of what the others leave of `total`."""
    left = total - sum(check.points or 0.0 for check in checks)
    sharing = sum(check.points is None for check in checks)
    if left < -POINTS_ERROR or (left > POINTS_ERROR) != bool(sharing):
        raise CheckError(f"the cell is worth {total:g} points, but its checks name {total - left:g}")
    return [replace(check, points=left / sharing) if check.points is None else check for check in checks]


def preview(check: Check) -> None:
    """Show an author who runs the master in Jupyter what the answer key will hold."""
    if os.environ.get("NBGRADER_EXECUTION") == "autograde":
        # Passing quietly here would give every student full marks.
        raise CheckError("judged checks need `psetkit grade`, or the nbgrader_config.py of a psetkit course")
    namespace = vars(sys.modules["__main__"])
    if isinstance(check, ByFunction):
        print(check.preview([take_evidence(probe, namespace) for probe in check.all_probes()]))
        return
    for probe in check.all_probes():
        if probe != FIGURES:
            try:
                value = given_value(take_evidence(probe, namespace))
            except Unreadable as problem:
                raise CheckError(f"`{probe.expression[:80]}` {problem.detail}") from None
            print(f"key: {probe.expression[:80]} = {str(value)[:200]}")
