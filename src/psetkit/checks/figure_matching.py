"""Whether one drawn series shows the data that a question asks for."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

import numpy as np

from .simulation import sampling_margin

TOLERANCE = 0.005
"""How far a drawn value may be from the right one, as a share of the curve's height."""
ROUNDING = 1e-6
FEWEST_POINTS = 5
FEWEST_DRAWS = 1000


class Match(IntEnum):
    """From worst to best."""

    WRONG = 0
    HIDDEN = 1
    PARTIAL = 2
    COARSE = 3
    UNSURE = 4
    RIGHT = 5


@dataclass(frozen=True, eq=False)
class Series:
    """Points in order of x, with NaN in y for a gap, and the limits of the axes that they are drawn on."""

    kind: str
    x: Any
    y: Any
    width: Any
    xlim: Any
    ylim: Any
    dates: bool = False

    def only(self, kept: Any) -> "Series":
        return replace(self, x=self.x[kept], y=self.y[kept], width=self.width[kept])

    def in_view(self) -> Any:
        """Which points can be seen. A bar that runs off the top still shows."""
        return _inside(self.x, self.xlim) & _inside(
            self.y, (self.ylim[0], np.inf) if self.kind == "bars" else self.ylim
        )

    def readings(self) -> list["Series"]:
        """The ways to read it: a stepped line may mean its corners, or the bins between them."""
        if not self.kind.startswith("steps") or len(self.x) < 3:
            return [self]
        if self.kind == "steps-mid":
            return [self, replace(self, kind="bars", width=np.gradient(self.x))]
        heights = self.y[:-1] if self.kind == "steps-post" else self.y[1:]
        return [self, replace(self, kind="bars", x=_middles(self.x), y=heights, width=np.diff(self.x))]


@dataclass(frozen=True)
class Freedom:
    """What the question leaves to the student, and the range of x that it demands."""

    rescaled: bool = False
    shifted: bool = False
    span: tuple[float, float] | None = None

    def undo(self, y: Any, expected: Any, tolerance: Any) -> Any:
        """Drawn values with the best-fitting allowed factor and constant taken out; NaN if none fits."""
        weights = (tolerance.min() / tolerance) ** 2
        centre = np.average(expected, weights=weights) if self.shifted else 0.0
        y = y - np.average(y, weights=weights) if self.shifted else y
        if self.rescaled:
            y, shape = y / np.abs(y).max(), (expected - centre) / np.abs(expected - centre).max()
            factor = np.sum(weights * shape * y) / np.sum(weights * shape**2)
            y = y / factor * np.abs(expected - centre).max() if factor > 0 else y * np.nan
        return y + centre


class Curve:
    def __init__(self, x: Any, y: Any, freedom: Freedom) -> None:
        self.x, self.y, self.freedom = x, y, freedom
        self.slack = _interpolation_error(x, y)
        self.is_density = y.min() >= 0 and abs(_area(x, y) - 1) < 0.05
        asked = _inside(x, freedom.span or (-np.inf, np.inf))
        logarithm = freedom.shifted or y.min() < 0
        top = y[asked].max() if asked.any() else 1.0
        # The features of a log likelihood are those of the likelihood.
        self.level = np.where(asked, np.exp(np.minimum(y - top, 0)) if logarithm else y / (top or 1.0), 0.0)
        self.mass = self.level * np.gradient(x)
        self.main = self.level >= 0.25
        # A curve such as 1/x is highest wherever the grid happens to stop, so it has no peak to show.
        ends = self.level[asked][[0, -1]] if asked.any() else np.ones(2)
        spread = ends.min() > 0.01 or self.mass[self.main].sum() < 0.5 * self.mass.sum()
        self.has_peak = not (ends.max() > 0.999 and spread)

    def like(self, series: Series) -> "Curve":
        x, first = np.unique(series.x, return_index=True)
        known = np.isfinite(series.y[first])
        return Curve(x[known], series.y[first][known], self.freedom)

    def match(self, series: Series) -> Match:
        match = self._match_points(series)
        if match is Match.WRONG and series.kind == "bars":
            # Bars that meet the curve at one edge may be aligned so, or may show a slightly shifted curve.
            edges = (replace(series, x=series.x + side * series.width) for side in (-0.5, 0.5))
            return min(max(map(self._match_points, edges)), Match.UNSURE)
        return match

    def _match_points(self, series: Series) -> Match:
        # A density drawn down to the axis at the edge of its support.
        foot = (series.y == 0) & ~_inside(series.x, self.x[[0, -1]], margin=-ROUNDING)
        drawn = series.only(np.isfinite(series.y) & _inside(series.x, self.x[[0, -1]]) & ~foot)
        seen = drawn.only(_inside(drawn.x, series.xlim))
        hidden = len(seen.x) < FEWEST_POINTS
        judged = drawn if hidden else seen
        if len(np.unique(judged.x)) < FEWEST_POINTS or not self._passes_through(judged, series):
            return Match.WRONG
        if hidden or seen.in_view().sum() < 2:
            return Match.HIDDEN
        if not self._covered(series):
            return Match.PARTIAL
        if not self.has_peak:
            return Match.RIGHT
        level = np.interp(seen.x, self.x, self.level)
        if self._steps_over_a_peak(seen.x, level):
            return Match.COARSE
        return Match.RIGHT if level[seen.in_view()].max() >= 0.5 * level.max() else Match.UNSURE

    def _passes_through(self, points: Series, whole: Series) -> bool:
        x, y = points.x, points.y
        expected = np.interp(x, self.x, self.y)
        # Without its ends, so that an infinite one does not make everything else look negligible.
        inner = expected[_inside(x, x[[0, -1]] + np.array([0.02, -0.02]) * np.ptp(x))]
        height = np.ptp(inner if len(inner) > 1 else expected) or np.abs(expected).max() or 1.0
        tolerance = TOLERANCE * np.maximum(height, np.abs(expected - np.median(expected)))
        tolerance += self.slack[np.searchsorted(self.x, x).clip(1, len(self.x) - 1) - 1]
        tolerance += np.abs(np.interp(x * (1 + ROUNDING), self.x, self.y) - expected)
        tolerance += np.abs(np.interp(x * (1 - ROUNDING), self.x, self.y) - expected)
        tolerance += ROUNDING * np.abs(expected)
        if np.all(np.abs(self.freedom.undo(y, expected, tolerance) - expected) <= tolerance):
            return True
        # Normalising on one's own grid changes a density by a factor near 1.
        heights = np.nan_to_num(whole.y)
        areas = np.array([_area(whole.x, heights), np.sum(heights * np.gradient(whole.x))])
        if not (self.is_density and np.abs(areas - 1).min() < TOLERANCE):
            return False
        fitted = Freedom(rescaled=True).undo(y, expected, tolerance)
        return bool(0.7 < y.max() / fitted.max() < 1.4 and np.all(np.abs(fitted - expected) <= tolerance))

    def _covered(self, series: Series) -> bool:
        known = np.isfinite(series.y)
        x = series.x[known]
        # A grid that starts at the first point past a jump has left nothing out.
        low, high = x[0] - min(x[1] - x[0], np.ptp(x) / 20), x[-1] + min(x[-1] - x[-2], np.ptp(x) / 20)
        shown = _inside(self.x, (low, high)) & _inside(self.x, series.xlim)
        shown &= (np.interp(self.x, series.x, known.astype(float)) > 0) | ~_inside(self.x, x[[0, -1]])
        if self.freedom.span:
            start, stop = self.freedom.span
            asked = _inside(self.x, (start, stop)) & (self.y != 0)
            if np.gradient(self.x)[asked & ~shown].sum() > 0.04 * (stop - start):
                return False
        if self.has_peak:
            return bool(self.mass[self.main & shown].sum() >= 0.8 * self.mass[self.main].sum())
        if self.freedom.span or not shown.any():
            return bool(shown.any())
        varies = np.ptp(self.y[shown]) >= 0.1 * np.abs(self.y[shown]).max() > 0
        return bool(varies or np.ptp(self.x[shown]) >= 0.25 * np.ptp(self.x))

    def _steps_over_a_peak(self, x: Any, level: Any) -> bool:
        hills = np.flatnonzero(np.diff(self.level > 0.05, prepend=False, append=False)).reshape(-1, 2)
        for start, stop in hills:
            top, foot = self.level[start:stop].max(), self.x[[start, stop - 1]]
            if top < 0.5:
                continue
            reached = level[_inside(x, foot)]
            # One point is enough for a peak that looks like a spike on any grid.
            spike = np.ptp(foot) < 0.02 * np.ptp(x) and reached.max(initial=0) >= 0.5 * top
            if not (spike or (len(reached) >= 3 and reached.max() >= 0.3 * top)):
                return True
        return False


class Points:
    def __init__(self, x: Any, y: Any, freedom: Freedom) -> None:
        self.x, self.y, self.freedom = x, y, freedom
        self.step = np.diff(x).min()
        self.height = np.abs(y).max() or 1.0

    def like(self, series: Series) -> "Points":
        places = min(self._placings(series), key=lambda x: np.abs(x - self.x[self._nearest(x)]).mean())
        y = np.zeros(len(self.x))
        y[self._nearest(places)[::-1]] = np.nan_to_num(series.y)[::-1]
        y[-1] *= np.abs(places - self.x[-1]).min() < self.step / 2
        return Points(self.x, y, self.freedom)

    def match(self, series: Series) -> Match:
        series = series.only(np.isfinite(series.y))
        if not len(series.x):
            return Match.WRONG
        best = max(self._match_at(x, series) for x in self._placings(series))
        return max(best, self._match_bins(series)) if series.kind == "bars" else best

    def _placings(self, series: Series) -> list[Any]:
        placings = [series.x, series.x - series.width / 2]
        # Any day of a year stands for that year.
        return [*placings, np.floor(series.x + 1e-3)] if series.dates else placings

    def _nearest(self, x: Any) -> Any:
        return np.searchsorted(_middles(self.x), x)

    def _match_at(self, x: Any, series: Series) -> Match:
        place = self._nearest(x)
        # Series that are drawn side by side sit a little off their places.
        placed = np.abs(x - self.x[place]) < 0.45 * self.step
        if not placed.any() or not self._agree(series.y[placed], self.y[place[placed]]):
            return Match.WRONG
        allowed = np.where(_inside(x, self.x[[0, -1]]), TOLERANCE, 0.1) * np.abs(series.y[placed]).max()
        if np.any(~placed & (np.abs(series.y) > allowed)):
            return Match.WRONG
        match = self._coverage(place[placed], place[placed & series.in_view()], series)
        # A line that skips the zeros runs through values that are not there.
        skips = series.kind not in ("bars", "points") and np.any(np.diff(place[placed]) > 1)
        return min(match, Match.UNSURE) if skips else match

    def _match_bins(self, series: Series) -> Match:
        """Bars as a histogram of events: each holds the total of the places in it."""
        nudge = ROUNDING * np.abs(self.x).max()
        bar = np.searchsorted(series.x - series.width / 2, self.x + nudge) - 1
        held = (bar >= 0) & (self.x <= (series.x + series.width / 2)[bar] + nudge)
        if not self._agree(series.y, np.bincount(bar[held], self.y[held], len(series.x))):
            return Match.WRONG
        match = self._coverage(np.flatnonzero(held), np.flatnonzero(held & series.in_view()[bar]), series)
        return min(match, Match.UNSURE) if series.width.max() > 1.05 * self.step else match

    def _agree(self, y: Any, expected: Any) -> bool:
        tolerance = np.full(len(y), TOLERANCE * self.height)
        found = self.freedom.undo(y, expected, tolerance)
        return bool(expected.any() == self.y.any() and np.all(np.abs(found - expected) <= tolerance))

    def _coverage(self, drawn: Any, seen: Any, series: Series) -> Match:
        size = np.abs(self.y)
        for places, match in ((drawn, Match.PARTIAL), (seen, Match.HIDDEN)):
            left_out = np.delete(size, places)
            if left_out.max(initial=0) > 0.1 * self.height or left_out.sum() > 0.05 * size.sum():
                return match
            if self.freedom.span:
                asked = np.delete(_inside(self.x, self.freedom.span), places)
                if np.any(left_out[asked] > TOLERANCE * self.height):
                    return match
        return Match.RIGHT if series.y.max() <= series.ylim[1] * (1 + ROUNDING) + ROUNDING else Match.UNSURE


class Histogram:
    def __init__(self, sample: Any) -> None:
        self.sample = np.sort(sample)
        self.whole_numbers = bool(np.all(sample == np.round(sample)))
        self.largest_tie = np.unique(sample, return_counts=True)[1].max() / len(sample)

    def like(self, series: Series) -> "Histogram":
        shares = np.cumsum(np.append(0, np.nan_to_num(series.y)))
        quantiles = np.linspace(0, shares[-1], len(self.sample) + 2)[1:-1]
        return Histogram(np.interp(quantiles, shares, _edges(series)))

    def match(self, series: Series) -> Match:
        heights = np.nan_to_num(series.y)
        if series.kind not in ("bars", "points") or len(heights) < 2 or heights.min() < 0 or not heights.any():
            return Match.WRONG
        edges, size = _edges(series), len(self.sample)
        nudge = ROUNDING * np.abs(edges).max()
        # Rounding can put draws that tie with an edge in either bin, unless both are whole numbers.
        below, up_to = (np.searchsorted(self.sample, edges + shift) / size for shift in (-nudge, nudge))
        if self.whole_numbers and np.all(np.abs(edges - np.round(edges)) <= nudge):
            up_to[:-1] = below[:-1]
        outside = below[0] + 1 - up_to[-1]
        gap = np.inf
        for masses in (heights, heights * np.diff(edges)):  # Counts, or densities.
            shares = np.cumsum(np.append(0, masses)) / masses.sum()
            gap = min(gap, np.maximum(below - shares, shares - up_to).max() - outside)
        if outside > 0.05 or not gap <= 2 * sampling_margin(size):
            # Fewer draws than the reference made can stray further in all honesty.
            counted = np.all(heights == np.round(heights)) and 100 <= heights.sum() < size
            small = counted and outside < 0.2 and gap <= sampling_margin(size) + sampling_margin(heights.sum())
            return Match.UNSURE if small or (outside < 0.2 and gap <= 0) else Match.WRONG
        if np.diff(below).max() > 0.5 + self.largest_tie:
            return Match.COARSE
        return Match.RIGHT if heights[series.in_view()].sum() >= 0.9 * heights.sum() else Match.HIDDEN


def _edges(series: Series) -> Any:
    """The bins of bars that may have gaps between them, or of points."""
    left, right = series.x - series.width / 2, series.x + series.width / 2
    gap = max((left[1:] - right[:-1]).min(), 0)
    return np.concatenate([left[:1] - gap / 2, (left[1:] + right[:-1]) / 2, right[-1:] + gap / 2])


def _interpolation_error(x: Any, y: Any) -> Any:
    """For each step of a grid, how far the true curve may be from the straight line: all of a jump."""
    chord = y[:-2] + (y[2:] - y[:-2]) * (x[1:-1] - x[:-2]) / (x[2:] - x[:-2])
    bend = np.pad(np.abs(y[1:-1] - chord), 1, mode="edge")
    # Where the curve wiggles faster than the grid, as a periodogram does, only its size there is known.
    turns = np.pad(np.diff(np.sign(np.diff(y))) != 0, 1)
    nearby_turns, nearby_bend = (np.convolve(each, np.ones(21))[10:-10] for each in (turns, bend))
    error = np.maximum(2 * bend, np.where(nearby_turns >= 5, nearby_bend, 0))
    return np.maximum(error[1:], error[:-1])


def _inside(values: Any, limits: Any, margin: float = ROUNDING) -> Any:
    low, high = limits
    return (low - margin * abs(low) <= values) & (values <= high + margin * abs(high))


def _middles(values: Any) -> Any:
    return (values[1:] + values[:-1]) / 2


def _area(x: Any, y: Any) -> float:
    return float(np.sum(np.diff(x) * _middles(y)))
