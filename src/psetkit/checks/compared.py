"""What the checks of values, tables and function results share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields

import numpy as np

from .base import Check, CheckError, Evidence
from .comparison.arranging import has_sorted_rows
from .comparison.comparing import compare
from .comparison.criteria import Criteria, Fault, Options
from .comparison.evidence import numbers_in, summary
from .comparison.tolerance import ROUNDING_ERROR, agree, may_be_rounding_error
from .misses import between
from .reading import Array, Data, Unreadable
from .verdicts import Miss, Verdict


@dataclass(frozen=True, kw_only=True)
class Compared(Check, Options):
    """A check whose evidence is compared with the reference's."""

    stated: bool = False
    """The problem's text gives this value on purpose, so `verify` does not call it a leak."""

    def criteria(self, shape: Sequence[int | None] | None = None) -> Criteria:
        """This check's options, with the shape that students were told."""
        return Criteria(shape=shape, **{option.name: getattr(self, option.name) for option in fields(Options)})

    def cautions(self, key: list[Evidence]) -> Iterator[str]:
        values = [each["value"] for each in key if "value" in each]
        numbers = np.array(numbers_in(values))
        is_all_tiny = np.all(np.abs(numbers[~np.isnan(numbers)]) < ROUNDING_ERROR)
        if self.atol is None and is_all_tiny and (tiny := numbers[may_be_rounding_error(numbers)]).size:
            yield (
                f"{self.title} gives {tiny[0]:.4g}, which may be a tiny answer or rounding error. Give atol=0 if it is "
                f"the answer, or atol={ROUNDING_ERROR:g} if it stands for zero."
            )
        if self.ordered is None and any(map(has_sorted_rows, values)):
            yield (
                f"{self.title} gives a table whose rows have been sorted, but its check does not ask for that order. "
                'Give ordered="a column" if the text asks for it, or else ordered=False.'
            )

    def agree(self, found: Array | float, expected: Array | float, counts: bool = False) -> Array:
        """Which numbers are within this check's tolerance. Counts must be exact."""
        return agree(found, expected, self.criteria(), counts)

    def verdict_on(self, fault: Fault | None, data: Data, *, label: str = "", parts: int = 1) -> Verdict:
        """The verdict on a part that was compared. `data` is the student's, by which like answers are grouped."""
        if fault is None or fault.of_form:
            return self.verdict(fault.reason if fault else None, label=label, parts=parts)
        give = self.undecided if fault.unsure else self.verdict
        return give(fault.reason, label=label, parts=parts, given=summary(data))

    def miss(self, place: int, evidence: list[Evidence], key: list[Evidence]) -> Miss:
        return self.miss_between(evidence[0], key[0])

    def miss_between(self, found: Evidence, right: Evidence) -> Miss:
        """How one piece of evidence differs from the key's, within this check's tolerance."""
        return between(found, right, self.criteria())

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

    def is_same_answer(self, slipped: Data, found: Data) -> bool:
        """Whether the student's data would pass if the slip's were the key."""
        return compare(slipped, found, self.criteria(shape=())) is None

    @contextmanager
    def naming_the_check(self) -> Iterator[None]:
        """Say which check it is that cannot judge its reference."""
        try:
            yield
        except CheckError as error:
            raise CheckError(f"for {self.title}, {error}") from None
