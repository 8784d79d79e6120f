"""Whether a drawn series shows the discrete data, or the histogram, that a question asks for."""

from typing import Any

import numpy as np

from ..simulation import sampling_margin
from .series import PLAIN_KINDS, ROUNDING, TOLERANCE, Match, Series, Terms, inside, middles

FEWEST_DRAWS = 1000


class Points:
    kinds = PLAIN_KINDS

    def __init__(self, x: Any, y: Any, terms: Terms) -> None:
        self.x, self.y, self.terms = x, y, terms
        self.step = np.diff(x).min()
        self.height = np.abs(y).max() or 1.0

    def like(self, series: Series) -> "Points":
        places = min(self._placings(series), key=lambda x: np.abs(x - self.x[self._nearest(x)]).mean())
        y = np.zeros(len(self.x))
        y[self._nearest(places)[::-1]] = np.nan_to_num(series.y)[::-1]
        y[-1] *= np.abs(places - self.x[-1]).min() < self.step / 2
        return Points(self.x, y, self.terms)

    def match(self, series: Series) -> Match:
        series = series.only(np.isfinite(series.y))
        if not len(series.x):
            return Match.WRONG
        best = max(self._match_at(x, series) for x in self._placings(series))
        if series.kind == "bars":
            best = max(best, self._match_bins(series))
        is_flat = not np.ptp(series.y) and series.kind != "bars"
        visibility = Match.RIGHT if is_flat else self.terms.visibility(series, 0 if series.rooted else None)
        return min(best, visibility, self.terms.framing(series.view))

    def _placings(self, series: Series) -> list[Any]:
        placings = [series.x, series.x - series.width / 2]
        # Any day of a year stands for that year.
        return [*placings, np.floor(series.x + 1e-3)] if series.view.dates else placings

    def _nearest(self, x: Any) -> Any:
        return np.searchsorted(middles(self.x), x)

    def _match_at(self, x: Any, series: Series) -> Match:
        place = self._nearest(x)
        # Series that are drawn side by side sit a little off their places.
        placed = np.abs(x - self.x[place]) < 0.45 * self.step
        if not placed.any() or not self._agree(series.y[placed], self.y[place[placed]]):
            return Match.WRONG
        allowed = np.where(inside(x, self.x[[0, -1]]), TOLERANCE, 0.1) * np.abs(series.y[placed]).max()
        if np.any(~placed & (np.abs(series.y) > allowed)):
            return Match.WRONG
        match = self._coverage(place[placed], place[placed & series.in_view()], series)
        # A line that skips the zeros runs through values that are not there.
        skips = series.kind not in ("bars", "points", "stems") and np.any(np.diff(place[placed]) > 1)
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
        found = self.terms.undo(y, expected, tolerance)
        return bool(expected.any() == self.y.any() and np.all(np.abs(found - expected) <= tolerance))

    def _coverage(self, drawn: Any, seen: Any, series: Series) -> Match:
        size = np.abs(self.y)
        for places, match in ((drawn, Match.PARTIAL), (seen, Match.HIDDEN)):
            left_out = np.delete(size, places)
            if left_out.max(initial=0) > 0.1 * self.height or left_out.sum() > 0.05 * size.sum():
                return match
            if self.terms.span and left_out[np.delete(inside(self.x, self.terms.span), places)].any():
                return match
        # A bar or stem of height zero looks like none at all, as long as the axis leaves room for it.
        zeros_show = series.rooted and not series.view.categories
        if self.terms.span and not zeros_show and np.delete(inside(self.x, self.terms.span), drawn).any():
            return Match.GAPS
        return Match.RIGHT if series.y.max() <= series.view.ylim[1] * (1 + ROUNDING) + ROUNDING else Match.UNSURE


class Histogram:
    kinds = PLAIN_KINDS

    def __init__(self, sample: Any, terms: Terms) -> None:
        self.sample, self.terms = np.sort(sample), terms
        self.whole_numbers = bool(np.all(sample == np.round(sample)))
        self.largest_tie = np.unique(sample, return_counts=True)[1].max() / len(sample)

    def like(self, series: Series) -> "Histogram":
        shares = np.cumsum(np.append(0, np.nan_to_num(series.y)))
        quantiles = np.linspace(0, shares[-1], len(self.sample) + 2)[1:-1]
        return Histogram(np.interp(quantiles, shares, _edges(series)), self.terms)

    def match(self, series: Series) -> Match:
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
        if outside > 0.05 or not gap <= 2 * sampling_margin(size):
            # Fewer draws than the reference made can stray further in all honesty.
            counted = np.all(heights == np.round(heights)) and 100 <= heights.sum() < size
            small = counted and outside < 0.2 and gap <= sampling_margin(size) + sampling_margin(heights.sum())
            return Match.UNSURE if small or (outside < 0.2 and gap <= 0) else Match.WRONG
        if np.diff(below).max() > 0.5 + self.largest_tie:
            return Match.COARSE
        if heights[series.in_view()].sum() < 0.9 * heights.sum():
            return Match.HIDDEN
        enough = Match.RIGHT if len(heights) >= self.terms.bins else Match.TOO_FEW
        return min(enough, self.terms.visibility(series, 0))


def _edges(series: Series) -> Any:
    """The bins of bars that may have gaps between them, or of points."""
    left, right = series.x - series.width / 2, series.x + series.width / 2
    gap = max((left[1:] - right[:-1]).min(), 0)
    return np.concatenate([left[:1] - gap / 2, (left[1:] + right[:-1]) / 2, right[-1:] + gap / 2])
