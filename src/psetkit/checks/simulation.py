"""Checks of simulated results. Each rejects an honest run with probability under FALSE_ALARM."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .base import Check, Evidence, Probe, in_reference, key_value
from .reading import Unreadable, read_numbers
from .values import Range, in_brief
from .verdicts import Verdict

FALSE_ALARM = 1e-7
STANDARD_ERRORS = 5.5
"""A normal estimate strays this far with probability 4e-8, which leaves room for some skew."""


@dataclass(frozen=True, kw_only=True)
class Between(Check):
    """A simulated value must lie between bounds that the reference works out."""

    low: str
    high: str
    shape: Sequence[int] = ()
    within: Range | None = None

    def key_probes(self) -> list[Probe]:
        return [Probe(f"({self.low}, {self.high})")]

    def form_of_answer(self) -> dict[str, Any]:
        return {"shape": tuple(self.shape)} | ({"within": tuple(self.within)} if self.within else {})

    def judge(self, evidence: list[Evidence], key: list[Evidence]) -> list[Verdict]:
        low, high = self._bounds(key)
        try:
            found = self._read(evidence)
        except Unreadable as problem:
            return [self.verdict(str(problem))]
        good = np.all((low <= found) & (found <= high))
        fault = None if good else "is further from the right value than simulation error can explain"
        return [self.verdict(fault, given=in_brief(found))]

    def resembles(self, evidence: list[Evidence], slip: list[Evidence], key: list[Evidence]) -> bool:
        low, high = self._bounds(key)
        try:
            return bool(np.all(np.abs(self._read(evidence) - self._read(slip)) <= (high - low) / 2))
        except Unreadable:
            return evidence == slip

    def workable(self, evidence: list[Evidence], key: list[Evidence]) -> Any:
        try:
            return read_numbers(self.given(evidence[0]), self.shape).tolist()
        except Unreadable:
            return None

    def _read(self, evidence: list[Evidence]) -> Any:
        return read_numbers(self.given(evidence[0]), self.shape, self.within)

    def _bounds(self, key: list[Evidence]) -> tuple[Any, Any]:
        with in_reference(f"a bound of {self.title}"):
            low, high = (
                read_numbers(bound, self.shape if isinstance(bound, list | dict) else ())
                for bound in key_value(key[1], f"the bounds of {self.title}")
            )
        return low, high


def sampling_margin(size: int) -> float:
    """How far one sample's distribution function may stray (Dvoretzky-Kiefer-Wolfowitz inequality)."""
    return math.sqrt(math.log(4 / FALSE_ALARM) / (2 * size))
