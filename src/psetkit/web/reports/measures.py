"""The report's arithmetic: a histogram, and each question's difficulty and discrimination."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import correlation, fmean

from psetkit.records.grades import Score

FEWEST_TO_CORRELATE = 5
MOST_UNMARKED = 0.1
"""Blank answers score zero before anyone marks, so the early scores of a question say little about it."""
MOST_BINS = 12
_DECIMALS = 6
"""Sums are rounded to these, so that their last digit does not pass for a difference between students."""


@dataclass(frozen=True)
class Measure:
    """How the class did on one question."""

    unmarked: int
    mean: float | None
    """In points. None while too many answers are unmarked."""
    discrimination: float | None
    """The correlation between points on the question and on all the others."""
    why_not: str = ""
    """Why there is no discrimination."""


def without_extra(score: Score) -> float | None:
    """A score's points without extra credit, or None if it is not final."""
    return None if score.pending else score.points - (score.extra or 0.0)


def measures(columns: Sequence[Sequence[float | None]]) -> list[Measure]:
    """Measure each question. A column is one question's points, by student, with None where an answer is unmarked."""
    scored = [[points for points in column if points is not None] for column in columns]
    means = [
        fmean(known) if known and len(column) - len(known) <= MOST_UNMARKED * len(column) else None
        for column, known in zip(columns, scored, strict=True)
    ]
    filled = [
        [mean if points is None else points for points in column]
        for column, mean in zip(columns, means, strict=True)
        if mean is not None
    ]
    totals = [math.fsum(row) for row in zip(*filled, strict=True)]
    found = []
    for column, known, mean in zip(columns, scored, means, strict=True):
        value, why_not = (None, "") if mean is None else _discrimination(column, totals)
        found.append(Measure(len(column) - len(known), mean, value, why_not))
    return found


def _discrimination(column: Sequence[float | None], totals: list[float]) -> tuple[float | None, str]:
    """The correlation of a question's points with the rest of the totals, or else why there is none."""
    own = [round(points, _DECIMALS) for points in column if points is not None]
    rest = [
        round(total - points, _DECIMALS) for points, total in zip(column, totals, strict=True) if points is not None
    ]
    if len(own) < FEWEST_TO_CORRELATE:
        return None, "too few students"
    if len(set(own)) == 1:
        return None, "all scored alike"
    if len(set(rest)) == 1:
        return None, "all alike on the rest"
    return correlation(own, rest), ""


def histogram(scores: Sequence[float], possible: float) -> tuple[float, list[int]]:
    """The width of a bin, and the counts from zero up. A bin holds its lower edge, and the last holds both."""
    top = max(possible, *scores) or 1.0
    scale = 10.0 ** math.floor(math.log10(top / MOST_BINS))
    width = next(step * scale for step in (1, 2, 5, 10) if top / (step * scale) <= MOST_BINS + 1e-9)
    counts = [0] * math.ceil(round(top / width, _DECIMALS))
    for score in scores:
        counts[max(0, min(math.floor(round(score / width, _DECIMALS)), len(counts) - 1))] += 1
    return width, counts
