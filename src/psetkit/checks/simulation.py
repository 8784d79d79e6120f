"""Checks of simulated results. Each rejects an honest run with probability under FALSE_ALARM."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from .base import Check, Evidence, Probe, in_reference, key_value
from .comparison.arranging import is_labelled
from .comparison.binding import in_order
from .comparison.criteria import Criteria, Fault
from .comparison.evidence import has, holds, in_brief, items_of, require_well_formed
from .comparison.quantities import compare_quantities, in_units_of
from .misses import brief, located
from .reading import Array, Data, Form, Unreadable, as_array, read_numbers
from .values import Range, form_of_numbers
from .verdicts import Miss, Verdict

FALSE_ALARM = 1e-7
STANDARD_ERRORS = 5.5
"""A normal estimate strays this far with probability 4e-8, which leaves room for some skew."""
SAME_WITHOUT_BOUND = 0.02
"""Where a range has no end, two answers are alike if they differ by less than this share."""
TOO_FAR = Fault("is further from the right value than simulation error can explain")


@dataclass(frozen=True, kw_only=True)
class Bounded(Check):
    """A simulated value must lie between bounds that the reference works out."""

    shape: Sequence[int] = ()
    within: Range | None = None

    @abstractmethod
    def _bounds(self, key: list[Evidence]) -> tuple[Array, Array]:
        """The lowest and highest values that pass, in the reference's unit and order."""

    def form_of_answer(self) -> Form:
        return form_of_numbers(self.shape, self.within)

    def judge(self, evidence: list[Evidence], key: list[Evidence]) -> list[Verdict]:
        low, high = self._bounds(key)

        def fault_in(_: Data, numbers: Data | Array, __: Criteria) -> Fault | None:
            return None if np.all((low <= numbers) & (numbers <= high)) else TOO_FAR

        try:
            data = self._arranged(evidence, key)
            found = read_numbers(data, self.shape, None if has(data, "magnitude") else self.within)
        except Unreadable as problem:
            return [self.verdict(str(problem))]
        if has(data, "magnitude"):
            # The reference is a bare number, so the unit that was meant is not known.
            fault = compare_quantities(None, data | {"magnitude": found.tolist()}, Criteria(), fault_in)
        else:
            fault = fault_in(None, found, Criteria())
        if fault and fault.unsure:
            return [self.undecided(fault.reason, given=in_brief(found))]
        return [self.verdict(fault.reason if fault else None, given=in_brief(found))]

    def resembles(self, evidence: list[Evidence], slip: list[Evidence], key: list[Evidence]) -> bool:
        low, high = self._bounds(key)
        try:
            found, slipped = (
                read_numbers(self._arranged(each, key), self.shape, self.within) for each in (evidence, slip)
            )
        except Unreadable:
            return evidence == slip
        return bool(np.all(np.abs(found - slipped) <= (high - low) / 2))

    def miss(self, place: int, evidence: list[Evidence], key: list[Evidence]) -> Miss:
        low, high = self._bounds(key)
        bounds = f"from {in_brief(low)} to {in_brief(high)}"
        if (found := self._bare_numbers(evidence, key)) is None:
            return Miss(bounds, brief(evidence[0]))
        # An open-ended range says nothing of how much a simulation varies.
        allowed = np.where(np.isfinite(high - low), (high - low) / 2, SAME_WITHOUT_BOUND * np.abs(found))
        return located(bounds, in_brief(found), found, allowed)

    def workable(self, evidence: list[Evidence], key: list[Evidence]) -> Data:
        return None if (found := self._bare_numbers(evidence, key)) is None else found.tolist()

    def _bare_numbers(self, evidence: list[Evidence], key: list[Evidence]) -> Array | None:
        """The answer in the reference's order. None if it cannot be read, or if either has a unit."""
        try:
            data = self._arranged(evidence, key)
            return None if holds([key[0].get("value"), data], "magnitude") else read_numbers(data, self.shape)
        except Unreadable:
            return None

    def _arranged(self, evidence: list[Evidence], key: list[Evidence]) -> Data:
        """The student's value in the reference's unit and order."""
        right, data = key[0].get("value"), self.given(evidence[0])
        require_well_formed(data)
        data = in_units_of(right, data)
        return in_order(right, data, Criteria(shape=self.shape)) if is_labelled(right) else data

    def _stated_pair(self, key: list[Evidence]) -> list[Data]:
        """The values of the two options from which the bounds are worked out."""
        return items_of(key_value(key[1], f"the bounds of {self.title}")) or []

    def _stated(self, data: Data, key: list[Evidence], *, is_difference: bool = False) -> Array:
        """Numbers that an option gives, in the reference's unit, and in its order if they have its labels."""
        right = key[0].get("value")
        data = in_units_of(right, data, is_difference=is_difference)
        if is_labelled(right) and is_labelled(data):
            with suppress(Unreadable):
                data = in_order(right, data, Criteria(shape=self.shape))
        return as_array(data)

    def _shaped(self, bound: Array) -> Array:
        """A bound in the answer's shape, unless it is one number for all of it."""
        return read_numbers(bound.tolist(), self.shape if bound.ndim else ())


@dataclass(frozen=True, kw_only=True)
class Between(Bounded):
    """`check.between`: the answer must lie from `low` to `high`, which are expressions in the reference."""

    low: str
    high: str

    def key_probes(self) -> list[Probe]:
        return [Probe(f"({self.low}, {self.high})")]

    def _bounds(self, key: list[Evidence]) -> tuple[Array, Array]:
        low, high = self._stated_pair(key)
        with in_reference(f"a bound of {self.title}"):
            return self._shaped(self._stated(low, key)), self._shaped(self._stated(high, key))


@dataclass(frozen=True, kw_only=True)
class Estimate(Bounded):
    """`check.estimate`: the answer must lie within STANDARD_ERRORS of `exact`."""

    exact: str
    standard_error: str

    def key_probes(self) -> list[Probe]:
        return [Probe(f"({self.exact}, {self.standard_error})")]

    def _bounds(self, key: list[Evidence]) -> tuple[Array, Array]:
        exact, error = self._stated_pair(key)
        with in_reference(f"a bound of {self.title}"):
            centre, margin = self._stated(exact, key), STANDARD_ERRORS * self._stated(error, key, is_difference=True)
            try:
                low, high = centre - margin, centre + margin
            except ValueError:
                raise Unreadable("cannot be worked out: exact= and standard_error= have different shapes") from None
            return self._shaped(low), self._shaped(high)


def sampling_margin(size: int) -> float:
    """How far one sample's distribution function may stray (Dvoretzky-Kiefer-Wolfowitz inequality)."""
    return math.sqrt(math.log(4 / FALSE_ALARM) / (2 * size))
