"""What the checks of values, tables and function results share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from .base import Check, CheckError, Evidence
from .comparison.comparing import compare
from .comparison.criteria import Criteria, Fault
from .comparison.evidence import summary
from .comparison.tolerance import agree
from .reading import Unreadable
from .verdicts import Outcome, Verdict


@dataclass(frozen=True, kw_only=True)
class Compared(Check):
    """A check whose evidence is compared with the reference's. `Criteria` has the same options."""

    digits: int = 4
    atol: float | None = None
    ordered: bool | str | Sequence[str] | None = None
    labels: bool | None = None
    key: str | Sequence[str] = ()
    any_case: bool | None = None
    typed: bool = False
    stated: bool = False
    """The problem's text gives this value on purpose, so `verify` does not call it a leak."""

    def criteria(self, shape: Sequence[int | None] | None = None) -> Criteria:
        return Criteria(
            digits=self.digits,
            atol=self.atol,
            ordered=self.ordered,
            labels=self.labels,
            key=self.key,
            any_case=self.any_case,
            typed=self.typed,
            shape=shape,
        )

    def agree(self, found: Any, expected: Any, counts: bool = False) -> Any:
        """Which numbers are within this check's tolerance. Counts must be exact."""
        return agree(found, expected, self.criteria(), counts)

    def verdict_on(self, fault: Fault | None, data: Any, *, label: str = "", parts: int = 1) -> Verdict:
        """The verdict on a part that was compared. `data` is the student's, by which like answers are grouped."""
        if fault is None or fault.of_form:
            return self.verdict(fault.reason if fault else None, label=label, parts=parts)
        verdict = self.verdict(fault.reason, label=label, parts=parts, given=summary(data))
        return replace(verdict, outcome=Outcome.NEEDS_PERSON) if fault.unsure else verdict

    def forgiven(self) -> set[str]:
        options = {"shuffled": self.ordered, "relabelled": self.labels}
        return super().forgiven() | {kind for kind, option in options.items() if option is False}

    def resembles(self, evidence: list[Evidence], slip: list[Evidence], key: list[Evidence]) -> bool:
        return all(self._same(found, slipped) for found, slipped in zip(evidence, slip, strict=False))

    def _same(self, evidence: Evidence, slip: Evidence) -> bool:
        if "value" not in evidence or "value" not in slip:
            return evidence == slip
        try:
            return slip["value"] is not None and self.is_same_answer(slip["value"], evidence["value"])
        except (CheckError, Unreadable):
            return False

    def is_same_answer(self, slipped: Any, found: Any) -> bool:
        return compare(slipped, found, self.criteria(shape=())) is None

    @contextmanager
    def naming_the_check(self) -> Iterator[None]:
        """Say which check it is that cannot judge its reference."""
        try:
            yield
        except CheckError as error:
            raise CheckError(f"for {self.title}, {error}") from None
