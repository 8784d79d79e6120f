"""Whether a drawing shows the bar chart, box plot or heat map that a question asks for."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import product

import numpy as np

from ..reading import Array
from .categories import Categories
from .series import ROUNDING, TOLERANCE, Demands, GridSide, Match, Series, inside

COARSEST_ROUNDING = 0.05
"""How far rounding may move a value, as a share of the largest."""
MOST_DECIMALS = 4
FINE_GRID = 15
"""A heat map with this many rows and columns may be a function, drawn on a grid of the student's own."""


class ByCategory(ABC):
    """A chart that is asked for, with a height for each category."""

    def __init__(self, categories: Categories, heights: Array, demands: Demands) -> None:
        self.categories, self.heights, self.demands = categories, heights, demands

    def match(self, series: Series) -> Match:
        """How well a series shows it, under the kindest reading of which category is which."""
        series = series.only(np.isfinite(series.y))
        if not 0 < len(series.x) <= len(self.categories):
            return Match.WRONG
        series = series.only(np.argsort(series.details.get("position", series.x), kind="stable"))
        names = list(series.details.get("name", [""] * len(series.x)))
        by_height = np.argsort(self.heights)[np.argsort(np.argsort(series.y))]
        readings = self.categories.readings(names, series.x, series.view.annotated, by_height)
        return max((min(best, self._match_as(series, order)) for order, best in readings), default=Match.WRONG)

    def is_named_by_colour(self, drawn: list[Series]) -> bool:
        """Whether each height is in a series that the legend, and not the axis, names as its category."""
        found = set()
        for series in drawn:
            for index in map(self.categories.index_of, series.labels):
                if index >= 0 and np.isclose(series.y, self.heights[index], rtol=TOLERANCE, atol=0).any():
                    found.add(index)
        return len(found) == len(self.heights)

    @abstractmethod
    def _agrees(self, series: Series, order: Array) -> bool:
        """Whether the series has the values of the categories with these indices."""

    def _match_as(self, series: Series, order: Array) -> Match:
        """How well a series shows it, if its things stand for the categories with these indices."""
        if not self._agrees(series, order):
            return Match.WRONG
        if np.delete(self.heights, order).any():
            return Match.INCOMPLETE
        if not (series.in_view() | (series.y == 0)).all():
            return Match.HIDDEN
        if self.demands.horizontal not in (None, series.view.turned):
            return Match.TURNED
        # Horizontal bars are read from the top by some, and from the bottom by others.
        ways = (order, order[::-1]) if series.view.turned else (order,)
        if self.demands.ordered and not any(map(self._is_in_order, ways)):
            return Match.DISORDERED
        is_cut_off = not inside(series.y[series.y != 0], series.view.ylim).all()
        return Match.UNSURE if is_cut_off or series.kind == "stems" else Match.RIGHT

    def _is_in_order(self, order: Array) -> bool:
        steps = np.diff(self.heights)
        if (steps >= 0).all() or (steps <= 0).all():  # Sorted by height, so that ties may go either way.
            return bool((self.heights[order] == self.heights[np.sort(order)]).all())
        return bool((np.diff(order) > 0).all())


class Bars(ByCategory):
    """A bar chart that is asked for."""

    kinds = frozenset({"bars", "stems"})

    def match(self, series: Series) -> Match:
        # A bar of no height, such as an empty bin, need not stand for a category.
        return max(super().match(series), super().match(series.only(series.y != 0)))

    def _agrees(self, series: Series, order: Array) -> bool:
        return _same_values(series.y, self.heights[order], np.abs(self.heights).max(), self.demands)


class Boxes(ByCategory):
    """A box plot that is asked for. Its heights are the medians."""

    kinds = frozenset({"boxes"})

    def __init__(self, categories: Categories, five: Array, demands: Demands) -> None:
        """`five` holds each sample's least value, lower quartile, median, upper quartile and greatest value."""
        super().__init__(categories, five[:, 2], demands)
        self.five = five
        self.tolerance = (
            TOLERANCE * (np.ptp(five[:, 1:4]) or np.abs(five).max()) + ROUNDING * np.abs(five[:, 1:4]).max()
        )

    def _agrees(self, series: Series, order: Array) -> bool:
        low, lower, upper, high = series.details["spread"].T
        errors = np.abs(np.column_stack([lower, series.y, upper]) - self.five[order, 1:4])
        # Whiskers follow many conventions, but none goes beyond the data.
        beyond = np.maximum(self.five[order, 0] - low, high - self.five[order, 4])
        return bool((errors <= self.tolerance).all() and (beyond <= self.tolerance).all())

    def _match_as(self, series: Series, order: Array) -> Match:
        match = super()._match_as(series, order)
        return match if len(order) == len(self.heights) else min(match, Match.INCOMPLETE)


class HeatMap:
    """A heat map that is asked for. Its rows and columns have categories if it was given as a table."""

    kinds = frozenset({"cells"})

    def __init__(self, values: Array, rows: Categories | None, columns: Categories | None, demands: Demands) -> None:
        self.values, self.rows, self.columns, self.demands = values, rows, columns, demands
        self.size = np.nanmax(np.abs(values))
        self.same_labels = not (rows and columns) or set(rows.labels) == set(columns.labels)
        self.is_symmetric = (
            self.same_labels and values.shape == values.T.shape and np.allclose(values, values.T, equal_nan=True)
        )

    def match(self, series: Series) -> Match:
        if not series.grid:
            return Match.WRONG
        cells, rows, columns = series.grid.values, series.grid.rows, series.grid.columns
        straight = self._match_as(cells, rows, columns, series.view.annotated)
        turned = self._match_as(cells.T, columns, rows, series.view.annotated)
        # Where rows and columns have the same labels, as in a confusion matrix, turning it changes what it says.
        if self.same_labels and not self.demands.either_way:
            turned = min(turned, Match.TURNED)
        match = max(straight, turned)
        is_fine = min(*cells.shape, *self.values.shape) >= FINE_GRID
        if match is Match.WRONG and is_fine and sorted(cells.shape) != sorted(self.values.shape):
            return Match.UNSURE
        return match if rows.seen and columns.seen else min(match, Match.HIDDEN)

    def _match_as(self, cells: Array, rows: GridSide, columns: GridSide, annotated: bool) -> Match:
        best, drawn = Match.WRONG, np.isfinite(cells)
        down = _readings(self.rows, self.values.shape[0], rows, annotated)
        across = _readings(self.columns, self.values.shape[1], columns, annotated)
        for (row_order, row_match), (column_order, column_match) in product(down, across):
            block = np.ix_(row_order, column_order)
            # An empty cell of a table of counts may be drawn as zero, and the other way round.
            expected = np.nan_to_num(self.values[block])
            if drawn.any() and _same_values(cells[drawn], expected[drawn], self.size, self.demands):
                shown = np.zeros(self.values.shape, dtype=bool)
                shown[block] = drawn
                if self.is_symmetric:
                    shown = shown | shown.T | np.eye(len(shown), dtype=bool)
                whole = Match.INCOMPLETE if np.nan_to_num(self.values[~shown]).any() else Match.RIGHT
                best = max(best, min(row_match, column_match, whole))
        return best


def _readings(
    categories: Categories | None, length: int, side: GridSide, annotated: bool
) -> Iterator[tuple[Array, Match]]:
    """The ways to take a heat map's rows, or its columns, for those that were asked for."""
    if categories:
        yield from categories.readings(side.names, side.at, annotated)
    elif len(side.at) == length:
        yield np.arange(length), Match.RIGHT
        yield np.arange(length)[::-1], Match.UNSURE


def _same_values(drawn: Array, expected: Array, size: float, demands: Demands) -> bool:
    """Whether the values are the expected ones, as they are or rounded."""
    tolerance = np.full(len(drawn), TOLERANCE * (size or 1.0))
    if np.all(np.abs(demands.without_allowed_changes(drawn, expected, tolerance) - expected) <= tolerance):
        return True
    roundings = (np.round(expected, decimals) for decimals in range(MOST_DECIMALS + 1))
    is_rounded = any(np.allclose(drawn, each, rtol=ROUNDING, atol=0) for each in roundings)
    return is_rounded and bool(np.abs(drawn - expected).max() <= COARSEST_ROUNDING * size)
