"""Describe a failed part for staff, in a form by which a class's wrong answers can be compared with each other."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from .comparison.criteria import Criteria
from .comparison.evidence import as_numbers, summary
from .comparison.tolerance import slack
from .verdicts import Miss

if TYPE_CHECKING:
    from .base import Evidence

MOST_NUMBERS = 12
"""How many numbers a miss keeps."""
CARRIED_ROUNDING = 0.005
"""How far rounding in earlier steps may set like answers apart, as a share of their size."""
SHARE_OF_ERROR = 0.1
"""And at most this share of how far they are from the key."""


def brief(evidence: "Evidence") -> str:
    """What a probe found, as short text."""
    if "value" in evidence:
        return summary(evidence["value"])
    return f"raises {summary(str(evidence.get('detail')))}" if evidence.get("problem") == "error" else ""


def located(key: str, answer: str, numbers: ArrayLike, allowed: ArrayLike) -> Miss:
    """A miss that is like another if its numbers are within `allowed` of that one's."""
    numbers = np.nan_to_num(np.asarray(numbers, dtype=float))
    allowed = np.nan_to_num(np.broadcast_to(np.asarray(allowed, dtype=float), numbers.shape)).ravel()
    pairs = np.stack([numbers.ravel(), allowed])
    if numbers.size > MOST_NUMBERS:
        # Sums of runs, so that every number counts.
        with np.errstate(all="ignore"):
            runs = np.array_split(pairs, MOST_NUMBERS, axis=1)
            pairs = np.nan_to_num(np.stack([run.sum(axis=1) for run in runs], axis=1))
    return Miss(key, answer, tuple(pairs[0].tolist()), tuple(pairs[1].tolist()))


def between(found: "Evidence", right: "Evidence", criteria: Criteria) -> Miss:
    """The miss of evidence that is plain data. Numbers are alike within the check's own tolerance."""
    if "value" not in found or (numbers := as_numbers(found["value"])) is None:
        return Miss(brief(right), brief(found))
    are_whole = bool(np.all(numbers == np.round(numbers)))
    allowed = slack(numbers, criteria, np.full(numbers.shape, are_whole))
    key = as_numbers(right["value"]) if "value" in right else None
    if key is not None and key.shape == numbers.shape and not are_whole:
        with np.errstate(all="ignore"):
            carried = np.minimum(CARRIED_ROUNDING * np.abs(numbers), SHARE_OF_ERROR * np.abs(numbers - key))
            allowed = np.fmax(allowed, carried)
    return located(brief(right), brief(found), numbers, allowed)
