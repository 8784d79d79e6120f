"""The limits of the description of a figure, and how numbers are kept within them. This runs beside student code."""

from collections.abc import Iterable

import numpy as np

from ..reading import Array

MOST_POINTS = 2000
MOST_GAPS = 50
"""Of a long series, how many ends of gaps are kept."""
MOST_SERIES = 40
MOST_PANELS = 24
MOST_MARKS = 12
"""More lines or markers than this in one artist are data, and point at nothing in particular."""
MOST_CATEGORIES = 200
MOST_CELLS = 10_000
MOST_HEAT_MAPS = 6
MOST_LABELS = 40
LONGEST_LABEL = 200


def short_texts(texts: Iterable[object]) -> list[str]:
    """The first few distinct texts that are not blank, each cut to LONGEST_LABEL."""
    return [str(text)[:LONGEST_LABEL] for text in dict.fromkeys(texts) if str(text).strip()][:MOST_LABELS]


def floats(values: object) -> Array:
    """An array of floats, with NaN for what is masked."""
    return np.ma.filled(np.ma.asarray(values, dtype=float), np.nan)


def thinned(y: Array) -> Array:
    """Which points to keep: the extremes of each stretch, and more wherever the series moves fast."""
    if len(y) <= MOST_POINTS:
        return np.arange(len(y))
    known = np.isfinite(y)
    level = np.where(known, y, 0.0) / (np.abs(y[known]).max() or 1.0)
    length = -(-len(y) // (MOST_POINTS // 4))
    stretches = np.pad(level, (0, -len(y) % length), mode="edge").reshape(-1, length)
    starts = np.arange(len(stretches)) * length
    travel = np.cumsum(np.abs(np.diff(level, prepend=level[0])))
    steep = np.searchsorted(travel, np.linspace(0, travel[-1], MOST_POINTS // 2 - 2 * MOST_GAPS - 2))
    gaps = np.flatnonzero(np.diff(known))[:MOST_GAPS]
    kept = (
        starts + stretches.argmin(1),
        starts + stretches.argmax(1),
        steep,
        gaps,
        gaps + 1,
        [0, len(y) - 1],
    )
    return np.unique(np.concatenate(kept).clip(max=len(y) - 1))


def rounded(values: Array) -> list[float | None]:
    """The values to seven significant digits or a little more, with None for a gap."""
    with np.errstate(all="ignore"):
        unit = 10.0 ** (6 - np.floor(np.log10(np.abs(values))))
        rounded = np.round(values * unit) / unit
    rounded = np.where(np.isfinite(rounded), rounded, values)
    return list(np.where(np.isfinite(rounded), rounded, np.array(None)).tolist())
