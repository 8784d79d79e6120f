"""Whether drawn points show the cloud that a question asks for."""

from typing import Any

import numpy as np

from .series import ROUNDING, TOLERANCE, Match, Series, Terms

MOST_LEVELS = 30
"""A variable with no more values than this may be jittered."""
LEAST_IN_VIEW = 0.95


class Cloud:
    kinds = frozenset({"points", "line"})

    def __init__(self, x: Any, y: Any, terms: Terms) -> None:
        self.x, self.y, self.terms = x, y, terms
        self.points = np.unique(np.column_stack([x, y]), axis=0)
        self.tolerance = TOLERANCE * np.ptp(self.points, axis=0) + ROUNDING * np.abs(self.points).max(axis=0) + 1e-300

    def match(self, series: Series) -> Match:
        if series.kind == "line" and not series.dotted:
            return Match.WRONG
        known = series.only(np.isfinite(series.y))
        drawn, count = np.column_stack([known.x, known.y]), series.count - (len(series.x) - len(known.x))
        if not len(drawn):
            return Match.WRONG
        match = self._compare(drawn, count)
        if match is Match.WRONG:
            swapped = self._compare(drawn[:, ::-1], count)
            match = swapped if self.terms.either_way or swapped is Match.WRONG else min(swapped, Match.TURNED)
        if match is Match.WRONG and self._compare(self._without_jitter(drawn), count) is Match.RIGHT:
            match = Match.UNSURE
        if known.in_view().mean() < LEAST_IN_VIEW:
            return min(match, Match.HIDDEN)
        # Whether markers that are joined up still make a scatter plot depends on the data.
        return min(match, Match.UNSURE if series.kind == "line" else Match.RIGHT, self.terms.framing(series.view))

    def _compare(self, drawn: Any, count: int) -> Match:
        if not self._near(drawn, self.points).all():
            return Match.WRONG
        is_thinned = count > len(drawn)
        if count < len(self.points) or not (is_thinned or self._near(self.points, drawn).all()):
            return Match.INCOMPLETE
        return Match.RIGHT

    def _near(self, points: Any, others: Any) -> Any:
        """Which of the points lie on one of the others."""
        from scipy.spatial import KDTree

        # Far enough to be near nothing, and not so far that distances overflow.
        points, others = (np.clip((each - self.points[0]) / self.tolerance, -1e9, 1e9) for each in (points, others))
        return np.isfinite(KDTree(others).query(points, p=np.inf, distance_upper_bound=1)[0])

    def _without_jitter(self, drawn: Any) -> Any:
        columns = []
        for values, exact in zip(drawn.T, self.points.T, strict=True):
            levels = np.unique(exact)
            if 1 < len(levels) <= min(MOST_LEVELS, len(self.x) / 3) and len(np.unique(values)) > len(levels):
                nearest = levels[np.abs(values[:, None] - levels).argmin(axis=1)]
                values = np.where(np.abs(values - nearest) < np.diff(levels).min() / 2, nearest, values)
            columns.append(values)
        return np.column_stack(columns)
