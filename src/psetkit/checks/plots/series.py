"""One drawn series, what a question demands of it, and how well it can match."""

from dataclasses import dataclass, field, replace
from enum import IntEnum

import numpy as np

from ..reading import Array

TOLERANCE = 0.005
"""How far a drawn value may be from the right one, as a share of the curve's height."""
ROUNDING = 1e-6
"""How far the description of a figure may move a number, as a share of its size."""
FEWEST_POINTS = 5
"""How many points it takes to show a shape."""
SPAN_SLACK = 0.04
"""The share of a stated range that may be left out."""
LEAST_HEIGHT = 0.02
"""The share of the height of the axes below which a shape cannot be made out: about seven pixels."""
PLAIN_HEIGHT = 0.04
"""The share above which it surely can."""
LEAST_WIDTH = 0.1
"""The share of the width of the axes that a stated range must take."""
PLAIN_KINDS = frozenset({"line", "points", "stems", "bars", "steps-pre", "steps-mid", "steps-post"})
"""The kinds of series that have one value at each x."""


class Match(IntEnum):
    """How well a series shows something that was asked for, from worst to best. `faults` puts each into words."""

    WRONG = 0
    HIDDEN = 1
    PARTIAL = 2
    INCOMPLETE = 3
    GAPS = 4
    TURNED = 5
    UNNAMED = 6
    DISORDERED = 7
    TINY = 8
    COARSE = 9
    TOO_FEW = 10
    UNSURE = 11
    RIGHT = 12


@dataclass(frozen=True, eq=False)
class View:
    """What a set of axes shows."""

    xlim: Array
    ylim: Array
    dates: bool = False
    categories: bool = False
    """The places on the x axis are listed one by one, so that one which is left out leaves no gap."""
    linear: tuple[bool, bool] = (True, True)
    turned: bool = False
    """It holds horizontal bars or boxes, and its x is the upright axis."""
    annotated: bool = False
    """The figure has a legend or notes, which may say what the ticks do not."""


@dataclass(frozen=True, eq=False)
class GridSide:
    """The rows or the columns of a heat map."""

    at: Array
    names: tuple[str, ...]
    seen: bool
    """Whether they are all within the axes' limits."""


@dataclass(frozen=True, eq=False)
class HeatMapGrid:
    """The cells of a heat map."""

    values: Array
    rows: GridSide
    columns: GridSide


@dataclass(frozen=True, eq=False)
class Series:
    """Points in order of x, with NaN in y for a gap, and the axes that they are drawn on."""

    kind: str
    x: Array
    y: Array
    width: Array
    view: View
    count: int
    """How many points were drawn. A long series is described by fewer."""
    labels: tuple[str, ...] = ()
    """The texts that a legend shows beside something that looks like it."""
    dotted: bool = False
    """A line with markers."""
    part: bool = False
    """Those of another series' points or boxes that have one colour."""
    details: dict[str, Array] = field(default_factory=dict)
    """For each bar or box: the "name" on its tick, its "position" on the screen, and a box's "spread"."""
    grid: HeatMapGrid | None = None
    """The cells of a heat map, whose one point is the middle of its axes."""

    @property
    def rooted(self) -> bool:
        """Whether each value is drawn up from zero."""
        return self.kind in ("bars", "stems")

    def only(self, kept: Array) -> "Series":
        """The points that a mask or a list of indices picks."""
        details = {name: values[kept] for name, values in self.details.items()}
        return replace(self, x=self.x[kept], y=self.y[kept], width=self.width[kept], details=details)

    def joined(self, *others: "Series") -> "Series":
        """One series of all these series' points, on this one's axes."""
        pieces = [self, *others]
        x, y, width = np.concatenate([[piece.x, piece.y, piece.width] for piece in pieces], axis=1)
        shared = [name for name in self.details if all(name in piece.details for piece in others)]
        details = {name: np.concatenate([piece.details[name] for piece in pieces]) for name in shared}
        labels = tuple(dict.fromkeys(label for piece in pieces for label in piece.labels))
        count = sum(piece.count for piece in pieces)
        whole = replace(self, x=x, y=y, width=width, count=count, labels=labels, details=details)
        return whole.only(np.argsort(x, kind="stable"))

    def in_view(self) -> Array:
        """Which points can be seen. A bar that runs off the top still shows."""
        bottom, top = self.view.ylim
        return inside(self.x, self.view.xlim) & inside(self.y, (bottom, np.inf if self.kind == "bars" else top))

    def has_shape(self) -> bool:
        """Whether it is more than a baseline, a rule or a stray marker."""
        known = np.isfinite(self.y)
        return len(np.unique(self.x[known])) >= FEWEST_POINTS and bool(np.ptp(self.y[known]))

    def holds_data(self) -> bool:
        """Whether it may be an attempt at something that was asked for."""
        return self.kind in ("bars", "boxes", "cells") or self.has_shape()

    def readings(self) -> list["Series"]:
        """The ways to read it: a stepped line may mean its corners, or the bins between them."""
        if not self.kind.startswith("steps") or len(self.x) < 3:
            return [self]
        if self.kind == "steps-mid":
            return [self, replace(self, kind="bars", width=np.gradient(self.x))]
        heights = self.y[:-1] if self.kind == "steps-post" else self.y[1:]
        return [self, replace(self, kind="bars", x=middles(self.x), y=heights, width=np.diff(self.x))]


@dataclass(frozen=True)
class Demands:
    """What the question leaves to the student, and what it demands of the drawing."""

    rescaled: bool = False
    shifted: bool = False
    span: tuple[float, float] | None = None
    resolution: int = 0
    bins: int = 0
    ordered: bool = False
    horizontal: bool | None = None
    either_way: bool = False
    natural_height: float = 1.0
    """The share of the axes' height that it takes beside the other things asked for, at their true sizes."""

    def visibility(self, series: Series, base: float | None = None) -> Match:
        """Whether the series rises far enough on its axes, from `base` or its lowest point, to be made out."""
        heights = series.y[np.isfinite(series.y) & inside(series.x, series.view.xlim)]
        if not (series.view.linear[1] and len(heights)):
            return Match.RIGHT
        heights = np.clip(heights if base is None else np.append(heights, base), *series.view.ylim)
        share = np.ptp(heights) / np.ptp(series.view.ylim)
        if share >= min(PLAIN_HEIGHT, self.natural_height / 4):
            return Match.RIGHT
        return Match.TINY if share < LEAST_HEIGHT else Match.UNSURE

    def framing(self, view: View) -> Match:
        """Whether the x axis shows the stated range, at a size that can be read."""
        if not self.span:
            return Match.RIGHT
        (start, stop), (left, right) = self.span, view.xlim
        if min(stop, right) - max(start, left) < (1 - SPAN_SLACK) * (stop - start):
            return Match.PARTIAL
        return Match.TINY if view.linear[0] and stop - start < LEAST_WIDTH * (right - left) else Match.RIGHT

    def without_allowed_changes(self, y: Array, expected: Array, tolerance: Array) -> Array:
        """DrawnSeries values with the best-fitting allowed factor and constant taken out; NaN if none fits."""
        weights = (tolerance.min() / tolerance) ** 2
        centre = np.average(expected, weights=weights) if self.shifted else 0.0
        y = y - np.average(y, weights=weights) if self.shifted else y
        if self.rescaled:
            y, shape = y / np.abs(y).max(), (expected - centre) / np.abs(expected - centre).max()
            factor = np.sum(weights * shape * y) / np.sum(weights * shape**2)
            y = y / factor * np.abs(expected - centre).max() if factor > 0 else y * np.nan
        return y + centre


def inside(values: Array, limits: Array | tuple[float, float], margin: float = ROUNDING) -> Array:
    """Which values are within the limits, each moved out by `margin` as a share of its size."""
    low, high = limits
    return (low - margin * abs(low) <= values) & (values <= high + margin * abs(high))


def middles(values: Array) -> Array:
    """The point halfway between each value and the next."""
    halfway: Array = (values[1:] + values[:-1]) / 2
    return halfway
