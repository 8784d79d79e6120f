"""The description of a figure: its fields, its limits, and how numbers are kept within them.

This runs beside student code.
"""

from collections.abc import Iterable
from typing import NotRequired, TypedDict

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

Numbers = list[float | None]
"""Rounded numbers, with None for a gap."""


class SeriesDescription(TypedDict):
    """A line, or a set of points, stems, bars or boxes, in order of x. `sketch.DrawnSeries` explains its fields."""

    kind: str
    x: Numbers
    y: Numbers
    count: int
    """How many points it had before it was thinned."""
    labels: list[str]
    dotted: bool
    part: bool
    width: NotRequired[Numbers]
    spread: NotRequired[list[Numbers]]
    names: NotRequired[list[str]]
    """The text on each one's tick, where the ticks were placed one by one."""
    positions: NotRequired[Numbers]
    """Beside `names`: numbers that rise in the order in which they are shown."""


class GridSideDescription(TypedDict):
    """The rows or the columns of a heat map: their centres, the texts on their ticks, and whether all are in view."""

    at: Numbers
    names: list[str]
    seen: bool


class HeatMapDescription(TypedDict):
    """A heat map, row by row."""

    values: list[Numbers]
    rows: GridSideDescription
    columns: GridSideDescription


class PanelDescription(TypedDict):
    """One set of axes. `panels.Panel` and `series.View` explain its fields."""

    xlim: Numbers
    ylim: Numbers
    dates: bool
    categories: bool
    linear: list[bool]
    turned: bool
    series: list[SeriesDescription]
    heat_maps: list[HeatMapDescription]
    marks: Numbers
    crowded: bool
    unclear: bool
    unread: list[str]
    place: int


class LegendDescription(TypedDict):
    """What a figure has by way of a legend. `panels.Legend` explains its fields."""

    present: bool
    astray: bool
    notes: list[str]


class FigureDescription(TypedDict):
    """A figure as it leaves the sandbox, whichever library drew it."""

    missing_labels: list[str]
    panels: list[PanelDescription]
    legend: LegendDescription


class ShownFigures(TypedDict):
    """The value in the evidence for a check of a figure."""

    own: list[FigureDescription]
    elsewhere: list[FigureDescription]
    """Those of other questions' cells, into which the answer may have strayed."""
    other_pictures: bool
    """The question's cells also show a picture that has no description."""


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


def rounded(values: Array) -> Numbers:
    """The values to seven significant digits or a little more, with None for a gap."""
    with np.errstate(all="ignore"):
        unit = 10.0 ** (6 - np.floor(np.log10(np.abs(values))))
        rounded = np.round(values * unit) / unit
    rounded = np.where(np.isfinite(rounded), rounded, values)
    return list(np.where(np.isfinite(rounded), rounded, np.array(None)).tolist())
