"""Describe a failed part for staff, in a form by which a class's wrong answers can be compared with each other."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .comparison.criteria import Criteria
from .comparison.evidence import as_numbers, summary
from .comparison.tolerance import slack
from .verdicts import Miss

MOST_NUMBERS = 12


def brief(evidence: Mapping[str, Any]) -> str:
    """What a probe found, as short text."""
    if "value" in evidence:
        return summary(evidence["value"])
    return f"raises {summary(str(evidence.get('detail')))}" if evidence.get("problem") == "error" else ""


def located(key: str, answer: str, numbers: Any, allowed: Any) -> Miss:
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


def of_data(key: str, data: Any, criteria: Criteria) -> Miss:
    """The miss of an answer that is plain data. Numbers are alike within the check's own tolerance."""
    if (numbers := as_numbers(data)) is None:
        return Miss(key, summary(data))
    are_whole = bool(np.all(numbers == np.round(numbers)))
    return located(key, summary(data), numbers, slack(numbers, criteria, np.full(numbers.shape, are_whole)))
