"""Pair the rows of two tables that come in any order and have no key, so that each row's values stay together."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from ..reading import Array, Data
from .criteria import Criteria
from .evidence import has, is_missing, is_number
from .spelling import shared_spelling
from .tolerance import EXACT, agree, counts_among, slack

MOST_CANDIDATES = 5_000_000
"""How many pairs of nearly equal rows are tried."""


class TooAlike(Exception):
    """So many rows are nearly equal that pairing them would take too long."""


@dataclass(frozen=True)
class SharedColumn:
    """A column that holds the same values on both sides, as numbers. Text and dates are numbered."""

    expected: Array
    found: Array
    slack: Array
    is_numeric: bool

    @property
    def distinct(self) -> int:
        return len(np.unique(self.expected))


def shared_column(expected: list[Data], found: list[Data], criteria: Criteria) -> SharedColumn | None:
    """The column, if both sides hold the same values in some order."""
    if len(expected) != len(found):
        return None
    if all(has(each, "seconds") or is_missing(each) for each in (*expected, *found)):
        expected, found = list(map(seconds_of, expected)), list(map(seconds_of, found))
    if all(map(is_number, expected)) and all(map(is_number, found)):
        ours, theirs, counts = np.array(expected, dtype=float), np.array(found, dtype=float), counts_among(expected)
        order = np.argsort(ours)
        if not agree(np.sort(theirs), ours[order], criteria, counts[order]).all():
            return None
        # Missing and infinite values become numbers that only each other are near.
        far = np.finfo(float).max / 4
        finite = [np.nan_to_num(side, nan=far, posinf=far / 2, neginf=-far) for side in (ours, theirs)]
        return SharedColumn(finite[0], finite[1], slack(ours, criteria, counts), is_numeric=True)
    if tokens := shared_spelling(expected, found, criteria, as_labels=False):
        codes: dict[Hashable, int] = {each: code for code, each in enumerate(Counter(tokens[0]))}
        ours, theirs = (np.array([codes[each] for each in side], dtype=float) for side in tokens)
        return SharedColumn(ours, theirs, np.zeros(len(ours)), is_numeric=False)
    return None


def seconds_of(duration: Data) -> float | None:
    """A duration as a number. Whole seconds are an integer, so they must be exact."""
    if not has(duration, "seconds"):
        return None
    seconds: float = duration["seconds"]
    return int(seconds) if seconds % 1 == 0 else seconds


def pair_rows(columns: Sequence[SharedColumn]) -> list[int] | None:
    """For each of the reference's rows, a row of the student's that matches it in all of these columns."""
    columns = sorted(columns, key=lambda column: (bool(column.slack.max(initial=0) > EXACT), -column.distinct))
    ours, theirs, allowed = (
        np.array([getattr(column, side) for column in columns]) for side in ("expected", "found", "slack")
    )
    places = np.empty(ours.shape[1], dtype=int)
    places[np.lexsort(ours[::-1])] = np.lexsort(theirs[::-1])
    if np.all(np.abs(theirs[:, places] - ours) <= allowed):
        return list(places.tolist())
    # Rounding can sort nearly equal rows differently, so try every pair that is near in the most telling column.
    telling = max(range(len(columns)), key=lambda place: columns[place].distinct)
    order = np.argsort(theirs[telling])
    starts = np.searchsorted(theirs[telling][order], ours[telling] - allowed[telling], side="left")
    sizes = np.searchsorted(theirs[telling][order], ours[telling] + allowed[telling], side="right") - starts
    if sizes.sum() > MOST_CANDIDATES:
        if all(np.isin(column.found, column.expected).all() for column in columns):
            return None  # Nothing was rounded, so the sorting above was decisive.
        raise TooAlike
    rows = np.repeat(np.arange(len(sizes)), sizes)
    candidates = order[np.arange(len(rows)) - np.repeat(np.cumsum(sizes) - sizes - starts, sizes)]
    for column in columns:
        near = np.abs(column.found[candidates] - column.expected[rows]) <= column.slack[rows]
        rows, candidates = rows[near], candidates[near]
    return perfect_matching(rows, candidates, len(sizes))


def perfect_matching(rows: Array, candidates: Array, size: int) -> list[int] | None:
    """A different candidate for each of `size` rows, from the allowed pairs of a row and a candidate."""
    if len(np.unique(rows)) < size or len(np.unique(candidates)) < size:
        return None
    from scipy.sparse import csr_matrix  # SciPy is slow to import, and few answers get this far.
    from scipy.sparse.csgraph import maximum_bipartite_matching

    pairs = csr_matrix((np.ones(len(rows), dtype=bool), (rows, candidates)), shape=(size, size))
    places = maximum_bipartite_matching(pairs, perm_type="column")
    return list(places.tolist()) if np.all(places >= 0) else None
