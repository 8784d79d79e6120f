"""Whether a drawn series shows the curve that a question asks for."""

from dataclasses import replace

import numpy as np

from ..reading import Array
from .series import FEWEST_POINTS, PLAIN_KINDS, ROUNDING, SPAN_SLACK, TOLERANCE, Demands, Match, Series, inside, middles

CUTOFF = 0.25
"""A fall to zero from this share of the curve's height, in one step of the grid, is a cutoff."""
MOST_LEFT_OUT = 0.05
"""A density that is normalised on a grid which misses more of its area than this is visibly too high."""
WIDEST_SLACK = 0.1
"""The share of its height by which a reference grid may leave most of a curve in doubt."""
NOISY = 0.4
"""The share of its points at which a cloud turns up or down. Pure noise does so at two in three."""
AREA_SLACK = 0.05
"""A curve that is never negative is a density if its area is this near to one."""
WHOLE_SLACK = 0.01
"""A density whose area on the grid is this near to one has next to none beyond it."""
RENORMALISING = (0.7, 1.4)
"""The factors by which normalising on one's own grid may change a density."""
MAIN_LEVEL = 0.25
"""The main part of a curve is above this share of its height."""
LEAST_OF_MAIN = 0.8
"""How much of the area of the main part must be shown."""
TAIL_LEVEL, TOP_LEVEL = 0.01, 0.999
"""Below the first share of its height a curve has died away, and above the second it is at its top."""
FLAT = 0.5
"""A curve that varies by less than this share of its height need not rise far on its axes."""
LEAST_VARIATION, LEAST_OF_RANGE = 0.1, 0.25
"""With no peak and no span, what is shown must vary by this share of its height, or take this share of the range."""
HILL_LEVEL, PEAK_LEVEL = 0.05, 0.5
"""A hill is a stretch above the first share of the curve's height. It is a peak if it reaches the second."""
SPIKE_WIDTH = 0.02
"""A peak that takes less than this share of the drawing's width looks like a spike on any grid."""
FEWEST_ON_A_PEAK, LEAST_OF_A_PEAK = 3, 0.3
"""How many points a wider peak needs, and what share of its height they must reach."""
IRREGULAR = 0.1
"""By what share one step of an irregular grid typically differs from the next."""
END_WIDTH = 0.02
"""The share of a drawing's width, at each end, that does not count towards its height."""
WIDEST_SPACING = 3
"""How many times the demanded spacing a grid may have, if it has enough points over a wider range."""
WIGGLE_WINDOW, FEWEST_WIGGLES = 21, 5
"""A curve that turns so often among so many points wiggles faster than its grid."""


class Curve:
    """A curve that is asked for, and the features of it that a drawing must show."""

    kinds = PLAIN_KINDS

    def __init__(self, x: Array, y: Array, demands: Demands) -> None:
        self.x, self.y, self.demands = x, y, demands
        self.slack = _interpolation_error(x, y)
        self.is_density = y.min() >= 0 and abs(_area(x, y) - 1) < AREA_SLACK
        asked = inside(x, demands.span or (-np.inf, np.inf))
        logarithm = demands.shifted or y.min() < 0
        top = y[asked].max() if asked.any() else 1.0
        # The features of a log likelihood are those of the likelihood.
        self.level = np.where(asked, np.exp(np.minimum(y - top, 0)) if logarithm else y / (top or 1.0), 0.0)
        """The height at each point as a share of the top, and zero outside the span."""
        self.mass = self.level * np.gradient(x)
        self.main = self.level >= MAIN_LEVEL
        # A curve such as 1/x is highest wherever the grid happens to stop, so it has no peak to show.
        ends = self.level[asked][[0, -1]] if asked.any() else np.ones(2)
        spread = ends.min() > TAIL_LEVEL or self.mass[self.main].sum() < 0.5 * self.mass.sum()
        self.is_straight = np.abs(y - np.interp(x, x[[0, -1]], y[[0, -1]])).max() <= ROUNDING * np.abs(y).max()
        self.has_peak = not (self.is_straight or (ends.max() > TOP_LEVEL and spread))
        self.is_flat = not demands.shifted and asked.any() and np.ptp(y[asked]) < FLAT * np.abs(y[asked]).max()
        falls = np.diff(y == 0) & (np.abs(np.diff(y)) >= CUTOFF * np.abs(y).max(initial=0))
        self.cutoffs = middles(x)[falls & asked[1:] & asked[:-1]]

    def is_rough(self) -> bool:
        """Whether the grid says so little of what lies between its points that wrong drawings would pass."""
        if self.is_straight:
            return False
        across, up = np.diff(self.x), np.diff(self.y)
        # Over the width of the picture, since a grid may crowd its points where the curve wiggles.
        evenly = np.linspace(self.x[0], self.x[-1], 101)
        slack = np.median(np.interp(evenly, middles(self.x), self.slack)) / np.ptp(self.y)
        if slack > WIDEST_SLACK or (slack > TOLERANCE and _zigzags(up)):
            return True
        # A tight cloud: measured at irregular places, and neither smooth nor, like a cumulative share, monotonic.
        is_irregular = np.median(np.abs(np.diff(across)) / across[1:]) > IRREGULAR
        rises_and_falls = up.min() < 0 < up.max()
        return bool(is_irregular and rises_and_falls and slack > 100 * ROUNDING and _zigzags(np.diff(up / across)))

    def like(self, series: Series) -> "Curve":
        """The curve that a series draws, under the same demands."""
        x, first = np.unique(series.x, return_index=True)
        known = np.isfinite(series.y[first])
        return Curve(x[known], series.y[first][known], self.demands)

    def match(self, series: Series) -> Match:
        """How well a series shows it."""
        if self.is_straight and series.kind == "line" and np.isfinite(series.y).all():
            # Its two ends are enough to draw a straight line.
            x = np.union1d(series.x, self.x[inside(self.x, series.x[[0, -1]])])
            series = replace(series, x=x, y=np.interp(x, series.x, series.y), width=0 * x)
        match = self._match_points(series)
        if match is Match.WRONG and series.kind == "bars":
            # Bars that meet the curve at one edge may be aligned so, or may show a slightly shifted curve.
            edges = (replace(series, x=series.x + side * series.width) for side in (-0.5, 0.5))
            return min(max(map(self._match_points, edges)), Match.UNSURE)
        return match

    def _match_points(self, series: Series) -> Match:
        # A density drawn down to the axis at the edge of its support.
        foot = (series.y == 0) & ~inside(series.x, self.x[[0, -1]], margin=-ROUNDING)
        drawn = series.only(np.isfinite(series.y) & inside(series.x, self.x[[0, -1]]) & ~foot)
        seen = drawn.only(inside(drawn.x, series.view.xlim))
        hidden = len(seen.x) < FEWEST_POINTS
        judged = drawn if hidden else seen
        if len(np.unique(judged.x)) < FEWEST_POINTS or (heights := self._heights(judged, series)) is Match.WRONG:
            return Match.WRONG
        if hidden or seen.in_view().sum() < 2:
            return Match.HIDDEN
        if not (self._covered(series) and inside(self.cutoffs, series.view.xlim).all()):
            return Match.PARTIAL
        return min(
            heights,
            self.demands.framing(series.view),
            Match.RIGHT if self.is_flat or self.is_straight else self.demands.visibility(seen),
            self._shows_peaks(seen),
            self._resolution(series),
            Match.UNSURE if self._is_untruncated(series) else Match.RIGHT,
        )

    def _is_untruncated(self, series: Series) -> bool:
        """Whether the series goes on past a grid that holds the whole of a density, and so has too much area."""
        is_whole = self.is_density and abs(_area(self.x, self.y) - 1) < WHOLE_SLACK
        # A line such as y = 1 has an area of one by chance.
        if not is_whole or self.is_straight or self.demands.rescaled or self.demands.shifted:
            return False
        drawn = series.only(np.isfinite(series.y) & inside(series.x, series.view.xlim))
        sides = (drawn.x < self.x[0], drawn.x > self.x[-1])
        beyond = sum(_area(drawn.x[side], drawn.y[side]) for side in sides)
        return beyond > AREA_SLACK and _area(drawn.x, drawn.y) > 1 + AREA_SLACK

    def _resolution(self, series: Series) -> Match:
        """Whether the grid is as fine as the one demanded. The part where the curve is zero need not be drawn."""
        if not (self.demands.resolution and self.demands.span):
            return Match.RIGHT
        start, stop = self.demands.span
        demanded = (stop - start) / (self.demands.resolution - 1)
        spacing = np.ptp(series.x) / max(series.count - 1, 1)
        if (
            spacing <= demanded * (1 + 100 * ROUNDING)
            or inside(series.x, (start, stop)).sum() >= self.demands.resolution
        ):
            return Match.RIGHT
        if series.count < self.demands.resolution:
            return Match.TOO_FEW
        # Enough points, spread over a wider range than the one stated.
        return Match.RIGHT if spacing <= WIDEST_SPACING * demanded else Match.UNSURE

    def _shows_peaks(self, seen: Series) -> Match:
        """Whether the points are close enough together to show each peak, and its top is in view."""
        if not self.has_peak:
            return Match.RIGHT
        level = np.interp(seen.x, self.x, self.level)
        if self._steps_over_a_peak(seen.x, level):
            return Match.COARSE
        return Match.RIGHT if level[seen.in_view()].max() >= 0.5 * level.max() else Match.UNSURE

    def _heights(self, points: Series, whole: Series) -> Match:
        """Whether the points lie on the curve."""
        x, y = points.x, points.y
        expected = np.interp(x, self.x, self.y)
        # Without its ends, so that an infinite one does not make everything else look negligible.
        inner = expected[inside(x, x[[0, -1]] + np.array([END_WIDTH, -END_WIDTH]) * np.ptp(x))]
        height = np.ptp(inner if len(inner) > 1 else expected) or np.abs(expected).max() or 1.0
        tolerance = TOLERANCE * np.maximum(height, np.abs(expected - np.median(expected)))
        tolerance += self.slack[np.searchsorted(self.x, x).clip(1, len(self.x) - 1) - 1]
        tolerance += np.abs(np.interp(x * (1 + ROUNDING), self.x, self.y) - expected)
        tolerance += np.abs(np.interp(x * (1 - ROUNDING), self.x, self.y) - expected)
        tolerance += ROUNDING * np.abs(expected)
        if np.all(np.abs(self.demands.without_allowed_changes(y, expected, tolerance) - expected) <= tolerance):
            return Match.RIGHT
        return self._as_renormalised(y, expected, tolerance, whole)

    def _as_renormalised(self, y: Array, expected: Array, tolerance: Array, whole: Series) -> Match:
        """Whether the heights are those of the density once it is normalised on the student's own grid."""
        heights = np.nan_to_num(whole.y)
        areas = np.array([_area(whole.x, heights), np.sum(heights * np.gradient(whole.x))])
        if not (self.is_density and np.abs(areas - 1).min() < TOLERANCE):
            return Match.WRONG
        fitted = Demands(rescaled=True).without_allowed_changes(y, expected, tolerance)
        least, most = RENORMALISING
        if not (least < y.max() / fitted.max() < most and np.all(np.abs(fitted - expected) <= tolerance)):
            return Match.WRONG
        left_out = np.where(inside(self.x, whole.x[[0, -1]]), 0.0, self.y)
        is_too_high = _area(self.x, left_out) > MOST_LEFT_OUT and y.max() > (1 + MOST_LEFT_OUT) * fitted.max()
        return Match.UNSURE if is_too_high else Match.RIGHT

    def _covered(self, series: Series) -> bool:
        """Whether the series shows enough of the curve: its span if one is stated, and its main part."""
        known = np.isfinite(series.y)
        x = series.x[known]
        # A grid that starts at the first point past a jump has left nothing out.
        low, high = x[0] - min(x[1] - x[0], np.ptp(x) / 20), x[-1] + min(x[-1] - x[-2], np.ptp(x) / 20)
        shown = inside(self.x, (low, high)) & inside(self.x, series.view.xlim)
        shown &= (np.interp(self.x, series.x, known.astype(float)) > 0) | ~inside(self.x, x[[0, -1]])
        if self.demands.span:
            start, stop = self.demands.span
            asked = inside(self.x, (start, stop)) & (self.y != 0)
            if np.gradient(self.x)[asked & ~shown].sum() > SPAN_SLACK * (stop - start):
                return False
        if self.has_peak:
            return bool(self.mass[self.main & shown].sum() >= LEAST_OF_MAIN * self.mass[self.main].sum())
        if self.demands.span or not shown.any():
            return bool(shown.any())
        varies = np.ptp(self.y[shown]) >= LEAST_VARIATION * np.abs(self.y[shown]).max() > 0
        return bool(varies or np.ptp(self.x[shown]) >= LEAST_OF_RANGE * np.ptp(self.x))

    def _steps_over_a_peak(self, x: Array, level: Array) -> bool:
        """Whether some peak has too few of these points on it. `level` is the curve's at each."""
        hills = np.flatnonzero(np.diff(self.level > HILL_LEVEL, prepend=False, append=False)).reshape(-1, 2)
        for start, stop in hills:
            top, foot = self.level[start:stop].max(), self.x[[start, stop - 1]]
            if top < PEAK_LEVEL:
                continue
            reached = level[inside(x, foot)]
            # One point is enough for a peak that looks like a spike on any grid.
            spike = np.ptp(foot) < SPIKE_WIDTH * np.ptp(x) and reached.max(initial=0) >= 0.5 * top
            if not (spike or (len(reached) >= FEWEST_ON_A_PEAK and reached.max() >= LEAST_OF_A_PEAK * top)):
                return True
        return False


def _zigzags(steps: Array) -> bool:
    """Whether the steps change sign as often as noise does."""
    return bool(np.count_nonzero(np.diff(np.sign(steps[steps != 0]))) > NOISY * len(steps))


def _interpolation_error(x: Array, y: Array) -> Array:
    """For each step of a grid, how far the true curve may be from the straight line: all of a jump."""
    chord = y[:-2] + (y[2:] - y[:-2]) * (x[1:-1] - x[:-2]) / (x[2:] - x[:-2])
    bend = np.pad(np.abs(y[1:-1] - chord), 1, mode="edge")
    # Where the curve wiggles faster than the grid, as a periodogram does, only its size there is known.
    turns = np.pad(np.diff(np.sign(np.diff(y))) != 0, 1)
    reach = WIGGLE_WINDOW // 2
    nearby_turns, nearby_bend = (np.convolve(each, np.ones(WIGGLE_WINDOW))[reach:-reach] for each in (turns, bend))
    error = np.maximum(2 * bend, np.where(nearby_turns >= FEWEST_WIGGLES, nearby_bend, 0))
    at_either_end: Array = np.maximum(error[1:], error[:-1])
    return at_either_end


def _area(x: Array, y: Array) -> float:
    return float(np.sum(np.diff(x) * middles(y)))
