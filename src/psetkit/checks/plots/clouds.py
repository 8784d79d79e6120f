"""Whether drawn points show the cloud that a question asks for."""

import numpy as np

from ..reading import Array
from .series import ROUNDING, TOLERANCE, Demands, Match, Series

MOST_LEVELS = 30
"""A variable with no more values than this may be jittered."""
LEAST_IN_VIEW = 0.95
"""The share of the points that must be within the axes' limits."""
FAR = 1e9
"""In tolerances: far enough to be near nothing, and not so far that distances overflow."""


class Cloud:
    """A scatter plot that is asked for."""

    kinds = frozenset({"points", "line"})

    def __init__(self, x: Array, y: Array, demands: Demands) -> None:
        self.x, self.y, self.demands = x, y, demands
        self.points = np.unique(np.column_stack([x, y]), axis=0)
        self.tolerance = TOLERANCE * np.ptp(self.points, axis=0) + ROUNDING * np.abs(self.points).max(axis=0) + 1e-300

    def match(self, series: Series) -> Match:
        """How well a series shows it, also with its axes swapped or its points jittered."""
        if series.kind == "line" and not series.dotted:
            return Match.WRONG
        known = series.only(np.isfinite(series.y))
        drawn, count = np.column_stack([known.x, known.y]), series.count - (len(series.x) - len(known.x))
        if not len(drawn):
            return Match.WRONG
        match = self._compare(drawn, count)
        if match is Match.WRONG:
            swapped = self._compare(drawn[:, ::-1], count)
            match = swapped if self.demands.either_way or swapped is Match.WRONG else min(swapped, Match.TURNED)
        if match is Match.WRONG and self._compare(self._without_jitter(drawn), count) is Match.RIGHT:
            match = Match.UNSURE
        if known.in_view().mean() < LEAST_IN_VIEW:
            return min(match, Match.HIDDEN)
        # Whether markers that are joined up still make a scatter plot depends on the data.
        return min(match, Match.UNSURE if series.kind == "line" else Match.RIGHT, self.demands.framing(series.view))

    def _compare(self, drawn: Array, count: int) -> Match:
        """Whether the drawn points are the cloud's, and all of them. There were `count` before they were thinned."""
        if not self._near(drawn, self.points).all():
            return Match.WRONG
        is_thinned = count > len(drawn)
        if count < len(self.points) or not (is_thinned or self._near(self.points, drawn).all()):
            return Match.INCOMPLETE
        return Match.RIGHT

    def _near(self, points: Array, others: Array) -> Array:
        """Which of the points lie on one of the others."""
        from scipy.spatial import KDTree

        points, others = (np.clip((each - self.points[0]) / self.tolerance, -FAR, FAR) for each in (points, others))
        is_near: Array = np.isfinite(KDTree(others).query(points, p=np.inf, distance_upper_bound=1)[0])
        return is_near

    def _without_jitter(self, drawn: Array) -> Array:
        """The points, each moved back to the nearest value of any variable that has only a few."""
        columns = []
        for values, exact in zip(drawn.T, self.points.T, strict=True):
            levels = np.unique(exact)
            if 1 < len(levels) <= min(MOST_LEVELS, len(self.x) / 3) and len(np.unique(values)) > len(levels):
                nearest = levels[np.abs(values[:, None] - levels).argmin(axis=1)]
                values = np.where(np.abs(values - nearest) < np.diff(levels).min() / 2, nearest, values)
            columns.append(values)
        return np.column_stack(columns)
