"""Sum a sample up in a few thousand numbers, for `draws` to judge. This runs beside student code."""

import math
from collections.abc import Sequence
from typing import NotRequired, TypedDict

import numpy as np

from .reading import Array, Unreadable, WrongShape, read_large

SKETCH_SIZE = 1000
MOST_COLUMNS = 10
"""Of a wider sample, only the first and last few columns are sketched singly."""
MOST_DECIMALS = 6
STAND_IN_FOR_INFINITY = 1e150
"""Small enough that sums and differences stay finite."""
FLOAT32_ERROR = 1e-6
"""How far single precision may move a number, as a share of its size."""
ALIKE_GAPS = 0.05
"""How far the gaps on either side of a value may differ, as a share of one, if it lies on a lattice."""
BLOCKS = ((8, 0), (32, 2), (128, 2), (512, 2))
"""For `_balance`: how many draws a block holds, and by how many its halves may differ if it is balanced."""
NEIGHBOURHOOD = 8
"""For `_closeness`: about how many draws away the one a little way on is."""
PAIRS_OF_RUNS = (32, 64, 128, 256, 512, 1024)
"""For `_batches`: into how many pairs of runs the draws are cut."""
UNLIKE_BY_CHANCE = {2: 0.075, 3: 0.005}
"""However many fair coins are tossed, the heads stray by so many standard deviations less often than this."""
MOST_PARTS = 6
"""How many parts a mixture may have, if it is drawn one part after another."""
MOST_IMBALANCE = 0.1
"""By what share steps up may outnumber steps down, or the reverse, before the draws count as sorted."""
FEWEST_TO_REPEAT = 200
"""With fewer draws than this off the commonest value, a sample might repeat itself by chance."""


class SampleSketch(TypedDict):
    """The evidence of a sample. The last five fields are there only if it has several columns."""

    size: int
    width: int
    quantiles: list[float]
    decimals: int
    whole: float
    """The share of the draws that are whole numbers."""
    well_apart: int
    """How many values differ by more than rounding error."""
    distinct: int
    lattice_ties: int
    balance: list[list[float]]
    repeats: int
    """How many rows equal the one before."""
    closeness: float
    batches: list[list[float]]
    is_periodic: bool
    of_rows: NotRequired[list[list[float]]]
    """The quantiles of the rows' means, and of their ranges."""
    of_columns: NotRequired[list[list[float]]]
    concordance: NotRequired[list[float]]
    """For each pair of columns, how much more often they move together than apart."""
    rows_are_sorted: NotRequired[bool]
    slope: NotRequired[float]
    """The most by which some column tends to lie above or below the next."""


def sketch(value: object, shape: Sequence[int | None]) -> SampleSketch:
    """What a flat sample, or one with a replicate in each row, shows of its distribution and of how it was drawn."""
    try:
        draws = np.clip(read_large(value, shape).astype(float), -STAND_IN_FOR_INFINITY, STAND_IN_FOR_INFINITY)
    except WrongShape as problem:
        if len(shape) == 1:
            raise Unreadable("has the wrong number of draws, or is not a flat array", problem.detail) from None
        raise Unreadable("has the wrong number of rows or columns", problem.detail) from None
    if not draws.size:
        raise Unreadable("is empty")
    rows = draws.reshape(len(draws), -1)
    ordered, means = np.sort(rows, axis=None), rows.mean(axis=1)
    repeats = (rows[1:] == rows[:-1]).all(axis=1)
    # Once sorted, the draws show nothing of the order in which they were made.
    in_order = means[:0] if any(map(_is_sorted, [means, *_some_columns(rows).T])) else means
    well_apart, distinct, lattice_ties = _ties(ordered)
    summary: SampleSketch = {
        "size": len(rows),
        "width": rows.shape[1],
        "quantiles": _quantiles(ordered),
        "decimals": _decimals(ordered),
        "whole": float(np.mean((ordered % 1 == 0) & (np.abs(ordered) < 1 / FLOAT32_ERROR))),
        "well_apart": well_apart,
        "distinct": distinct,
        "lattice_ties": lattice_ties,
        "balance": [_balance(ordered, *block) for block in BLOCKS],
        "repeats": int(repeats.sum()),
        "closeness": _closeness(in_order),
        "batches": [_batches(in_order, pairs, bar) for pairs in PAIRS_OF_RUNS for bar in UNLIKE_BY_CHANCE],
        "is_periodic": _is_periodic(means),
    }
    if rows.shape[1] > 1:
        _add_rows_and_columns(summary, rows)
    return summary


def _quantiles(ordered: Array) -> list[float]:
    """Evenly spaced order statistics: the distribution, to one part in SKETCH_SIZE."""
    kept = min(len(ordered), SKETCH_SIZE)
    return list(ordered[((np.arange(kept) + 0.5) * len(ordered) / kept).astype(int)].tolist())


def _decimals(ordered: Array) -> int:
    """To how many decimals the draws are rounded; one more than MOST_DECIMALS if they are not."""
    some = np.array(_quantiles(ordered))
    for decimals in range(MOST_DECIMALS + 1):
        if np.allclose(some, some.round(decimals), rtol=FLOAT32_ERROR / 10, atol=0):
            return decimals
    return MOST_DECIMALS + 1


def _ties(ordered: Array) -> tuple[int, int, int]:
    """Count the distinct values strictly and generously, and the ties that a lattice, as from rounding, explains."""
    gaps = np.diff(ordered)
    noise = FLOAT32_ERROR * (np.abs(ordered[1:]) + np.median(np.abs(ordered)))
    starts = np.flatnonzero(np.r_[True, gaps > noise])
    steps, counts = np.diff(ordered[starts]), np.diff(np.r_[starts, len(ordered)])
    on_lattice = np.abs(np.diff(steps)) <= ALIKE_GAPS * steps[1:]
    return len(starts), int(np.count_nonzero(gaps)) + 1, int((counts[1:-1] - 1)[on_lattice].sum())


def _balance(ordered: Array, size: int, slack: int) -> list[float]:
    """Cut the sorted draws into blocks: how many there are, how many are balanced, and how many chance would balance.

    Given the ends of a block, each draw between them falls in its lower or upper half as if by a coin, fair or not.
    A grid has as many in one half as in the other, every time.
    """
    ends = ordered[:: size + 1]
    low, high = ends[:-1], ends[1:]
    middle, noise = (low + high) / 2, FLOAT32_ERROR * (high - low)
    lower = np.searchsorted(ordered, middle - noise, "left") - np.searchsorted(ordered, low, "right")
    upper = np.searchsorted(ordered, high, "left") - np.searchsorted(ordered, middle + noise, "right")
    usable = (low < high) & (lower + upper >= size / 2)
    lower, upper = lower[usable], upper[usable]
    # No number of heads in n tosses, within reach of a balance, is likelier than √(2 / πn).
    chances = np.minimum(1, (slack + 1) * np.sqrt(2 / (math.pi * (lower + upper))))
    return [len(lower), int(np.sum(np.abs(lower - upper) <= slack)), float(chances.sum())]


def _is_sorted(values: Array) -> bool:
    """Whether the values mostly rise or mostly fall, as they do if all of them, or each run of them, was sorted."""
    steps = np.sign(np.diff(values))
    imbalance, moves = abs(steps.sum()), int(np.count_nonzero(steps))
    return bool(imbalance == moves or imbalance > max(MOST_IMBALANCE * moves, 3 * math.sqrt(moves)))


def _closeness(values: Array) -> float:
    """How much more often a draw is closer to the next one than to one a little way on, in standard deviations.

    Only nearby draws are compared, so a slow drift does not count, nor a mixture that is drawn part by part.
    """
    length = 3 * NEIGHBOURHOOD
    blocks = values[: len(values) // length * length].reshape(-1, length)
    first, second = blocks[:, : 2 * NEIGHBOURHOOD : 2], blocks[:, 1 : 2 * NEIGHBOURHOOD : 2]
    signs = np.sign(np.abs(first - blocks[:, 2 * NEIGHBOURHOOD :]) - np.abs(first - second))
    return float(signs.sum() / math.sqrt(max(int(np.count_nonzero(signs)), 1)))


def _batches(values: Array, pairs: int, deviations: int) -> list[float]:
    """Cut the draws into pairs of runs: how many there are, how many are unlike, and how many chance would make so.

    Draws that share a parameter in batches jump up and down from run to run. A drift goes only one way.
    """
    length = len(values) // (2 * pairs)
    runs = values[: 2 * pairs * length].reshape(pairs, 2, length)
    signs = np.sign(runs[:, 1] - runs[:, 0])
    sums, margins = signs.sum(axis=1), deviations * np.sqrt(np.count_nonzero(signs, axis=1))
    unlike = 2 * min(int(np.sum(sums > margins)), int(np.sum(sums < -margins)))
    return [pairs, max(unlike - MOST_PARTS, 0), pairs * UNLIKE_BY_CHANCE[deviations]]


def _is_periodic(values: Array) -> bool:
    """Whether the sample is one run of draws, repeated."""
    if len(values) - np.unique(values, return_counts=True)[1].max() < FEWEST_TO_REPEAT:
        return False
    text = values.tobytes()
    period = text.find(text[: len(values) // 2 * values.itemsize], values.itemsize)
    return bool(period > 0 and text[period:] == text[:-period])


def _some_columns(rows: Array) -> Array:
    half = MOST_COLUMNS // 2
    return rows if rows.shape[1] <= MOST_COLUMNS else np.hstack([rows[:, :half], rows[:, -half:]])


def _add_rows_and_columns(summary: SampleSketch, rows: Array) -> None:
    """Add the distributions of the rows' means and ranges and of each column, and how the columns go together."""
    columns = _some_columns(rows)
    # Rows are paired at random, since they may have been sorted.
    order = np.random.default_rng(0).permutation(len(rows))
    pairs = len(rows) // 2
    signs = np.sign(columns[order[:pairs]] - columns[order[pairs : 2 * pairs]])
    steps = np.diff(rows, axis=1)
    summary["of_rows"] = [_quantiles(np.sort(each)) for each in (rows.mean(axis=1), np.ptp(rows, axis=1))]
    summary["of_columns"] = [_quantiles(np.sort(column)) for column in columns.T]
    summary["concordance"] = (signs.T @ signs / max(pairs, 1))[np.triu_indices(columns.shape[1], 1)].tolist()
    summary["rows_are_sorted"] = bool((steps >= 0).all() or (steps <= 0).all())
    summary["slope"] = float(np.abs(np.sign(steps).mean(axis=0)).max())
