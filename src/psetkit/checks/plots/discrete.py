"""Whether a drawn series shows the discrete data, or the histogram, that a question asks for."""

import numpy as np

from ..reading import Array
from ..simulation import sampling_margin
from .series import PLAIN_KINDS, ROUNDING, TOLERANCE, Demands, Match, Series, inside, middles

FEWEST_DRAWS = 1000
"""How large the reference's sample must be, for a histogram."""
FURTHEST_OFF_PLACE = 0.45
"""How far a bar or point may be from its place, in steps. Series that are drawn side by side sit a little off."""
NEGLIGIBLE_HEIGHT = 0.1
"""A value below this share of the highest may be left out, or be drawn beyond the ends of the data."""
MOST_LEFT_OUT = 0.05
"""The share of the total, or of a sample, that may be left out."""
MOST_LEFT_OUT_IN_DOUBT = 0.2
"""A histogram that leaves out more of its sample than this is wrong, whatever the rest shows."""
WIDEST_BAR = 1.05
"""In steps. A wider bar holds several places."""
FEWEST_COUNTED = 100
"""How many draws a histogram of counts needs, to be taken for an honest but smaller sample."""
FULLEST_BIN = 0.5
"""A bin that holds more than this share of the sample hides its shape."""
LEAST_IN_VIEW = 0.9
"""The share of a histogram that must be within the axes' limits."""


class Points:
    """Discrete data that are asked for: a value at each of some places."""

    kinds = PLAIN_KINDS

    def __init__(self, x: Array, y: Array, demands: Demands) -> None:
        self.x, self.y, self.demands = x, y, demands
        self.step = np.diff(x).min()
        self.height = np.abs(y).max() or 1.0

    def like(self, series: Series) -> "Points":
        """The data that a series shows at the same places, under the same demands."""
        places = min(self._placings(series), key=lambda x: np.abs(x - self.x[self._nearest(x)]).mean())
        y = np.zeros(len(self.x))
        y[self._nearest(places)[::-1]] = np.nan_to_num(series.y)[::-1]
        y[-1] *= np.abs(places - self.x[-1]).min() < self.step / 2
        return Points(self.x, y, self.demands)

    def match(self, series: Series) -> Match:
        """How well a series shows them."""
        series = series.only(np.isfinite(series.y))
        if not len(series.x):
            return Match.WRONG
        best = max(self._match_at(x, series) for x in self._placings(series))
        if series.kind == "bars":
            best = max(best, self._match_bins(series))
        is_flat = not np.ptp(series.y) and series.kind != "bars"
        visibility = Match.RIGHT if is_flat else self.demands.visibility(series, 0 if series.rooted else None)
        return min(best, visibility, self.demands.framing(series.view))

    def _placings(self, series: Series) -> list[Array]:
        """The places that a series may mean: where it is drawn, or the left edges of its bars."""
        placings = [series.x, series.x - series.width / 2]
        # Any day of a year stands for that year.
        return [*placings, np.floor(series.x + 1e-3)] if series.view.dates else placings

    def _nearest(self, x: Array) -> Array:
        """The index of the nearest place to each x."""
        return np.searchsorted(middles(self.x), x)

    def _match_at(self, x: Array, series: Series) -> Match:
        place = self._nearest(x)
        placed = np.abs(x - self.x[place]) < FURTHEST_OFF_PLACE * self.step
        if not placed.any() or not self._agree(series.y[placed], self.y[place[placed]]):
            return Match.WRONG
        allowed = np.where(inside(x, self.x[[0, -1]]), TOLERANCE, NEGLIGIBLE_HEIGHT) * np.abs(series.y[placed]).max()
        if np.any(~placed & (np.abs(series.y) > allowed)):
            return Match.WRONG
        match = self._coverage(place[placed], place[placed & series.in_view()], series)
        # A line that skips the zeros runs through values that are not there.
        skips = series.kind not in ("bars", "points", "stems") and np.any(np.diff(place[placed]) > 1)
        return min(match, Match.UNSURE) if skips else match

    def _match_bins(self, series: Series) -> Match:
        """How well bars show them as a histogram of events, in which each bar holds the total of its places."""
        nudge = ROUNDING * np.abs(self.x).max()
        bar = np.searchsorted(series.x - series.width / 2, self.x + nudge) - 1
        held = (bar >= 0) & (self.x <= (series.x + series.width / 2)[bar] + nudge)
        if not self._agree(series.y, np.bincount(bar[held], self.y[held], len(series.x))):
            return Match.WRONG
        match = self._coverage(np.flatnonzero(held), np.flatnonzero(held & series.in_view()[bar]), series)
        return min(match, Match.UNSURE) if series.width.max() > WIDEST_BAR * self.step else match

    def _agree(self, y: Array, expected: Array) -> bool:
        tolerance = np.full(len(y), TOLERANCE * self.height)
        found = self.demands.without_allowed_changes(y, expected, tolerance)
        return bool(expected.any() == self.y.any() and np.all(np.abs(found - expected) <= tolerance))

    def _coverage(self, drawn: Array, seen: Array, series: Series) -> Match:
        """Whether enough of the places are drawn, and in view. Both are given as indices."""
        size = np.abs(self.y)
        for places, match in ((drawn, Match.PARTIAL), (seen, Match.HIDDEN)):
            left_out = np.delete(size, places)
            if left_out.max(initial=0) > NEGLIGIBLE_HEIGHT * self.height or left_out.sum() > MOST_LEFT_OUT * size.sum():
                return match
            if self.demands.span and left_out[np.delete(inside(self.x, self.demands.span), places)].any():
                return match
        # A bar or stem of height zero looks like none at all, as long as the axis leaves room for it.
        zeros_show = series.rooted and not series.view.categories
        if self.demands.span and not zeros_show and np.delete(inside(self.x, self.demands.span), drawn).any():
            return Match.GAPS
        return Match.RIGHT if series.y.max() <= series.view.ylim[1] * (1 + ROUNDING) + ROUNDING else Match.UNSURE


class Histogram:
    """A histogram that is asked for, of a sample like the reference's."""

    kinds = PLAIN_KINDS

    def __init__(self, sample: Array, demands: Demands) -> None:
        self.sample, self.demands = np.sort(sample), demands
        self.whole_numbers = bool(np.all(sample == np.round(sample)))
        self.largest_tie = np.unique(sample, return_counts=True)[1].max() / len(sample)

    def like(self, series: Series) -> "Histogram":
        """A sample that has the histogram that a series draws, under the same demands."""
        shares = np.cumsum(np.append(0, np.nan_to_num(series.y)))
        quantiles = np.linspace(0, shares[-1], len(self.sample) + 2)[1:-1]
        return Histogram(np.interp(quantiles, shares, _edges(series)), self.demands)

    def match(self, series: Series) -> Match:
        """How well a series shows it, going by the share of the sample below each edge of a bin."""
        heights = np.nan_to_num(series.y)
        if series.kind not in ("bars", "points", "stems") or len(heights) < 2 or heights.min() < 0 or not heights.any():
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
        if outside > MOST_LEFT_OUT or not gap <= 2 * sampling_margin(size):
            # Fewer draws than the reference made can stray further in all honesty.
            is_smaller = np.all(heights == np.round(heights)) and FEWEST_COUNTED <= heights.sum() < size
            margin = sampling_margin(size) + sampling_margin(heights.sum()) if is_smaller else 0.0
            return Match.UNSURE if outside < MOST_LEFT_OUT_IN_DOUBT and gap <= margin else Match.WRONG
        if np.diff(below).max() > FULLEST_BIN + self.largest_tie:
            return Match.COARSE
        if heights[series.in_view()].sum() < LEAST_IN_VIEW * heights.sum():
            return Match.HIDDEN
        enough = Match.RIGHT if len(heights) >= self.demands.bins else Match.TOO_FEW
        return min(enough, self.demands.visibility(series, 0))


def _edges(series: Series) -> Array:
    """The bins of bars that may have gaps between them, or of points."""
    left, right = series.x - series.width / 2, series.x + series.width / 2
    gap = max((left[1:] - right[:-1]).min(), 0)
    return np.concatenate([left[:1] - gap / 2, (left[1:] + right[:-1]) / 2, right[-1:] + gap / 2])
