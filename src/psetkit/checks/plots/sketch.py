"""Collect what is drawn on a set of axes, and describe it as plain data. This runs beside student code."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..reading import Array
from .axis_scales import Axis, Scale, scale_of
from .description import (
    MOST_CATEGORIES,
    MOST_CELLS,
    MOST_HEAT_MAPS,
    MOST_MARKS,
    MOST_SERIES,
    GridSideDescription,
    HeatMapDescription,
    PanelDescription,
    SeriesDescription,
    rounded,
    short_texts,
    thinned,
)

MOST_MARKS_ON_A_PANEL = 3 * MOST_MARKS


@dataclass
class DrawnSeries:
    """A series as a reader finds it, in the coordinates of its axes."""

    kind: str
    x: Array
    y: Array
    width: Array | float = 0.0
    labels: list[str] = field(default_factory=list)
    spread: Array | None = None
    """For each box: the end of its lower whisker, its quartiles, and the end of its upper whisker."""
    dotted: bool = False
    """A line with markers."""
    part: bool = False
    """Those of another series' points or boxes that have one colour."""


@dataclass
class DrawnCells:
    """A heat map, with the centres of its columns and rows."""

    x: Array
    y: Array
    values: Array


class PanelSketch:
    """What is drawn on one set of axes. Horizontal bars and boxes go on a second sketch, with x and y swapped."""

    def __init__(self, turned: bool = False) -> None:
        self.turned = turned
        self.series: list[DrawnSeries] = []
        self.heat_maps: list[DrawnCells] = []
        self.marks: list[float] = []
        self.unread: set[str] = set()
        # A loop that draws one bar or point at a time still draws one series.
        self._singles: dict[str, list[DrawnSeries]] = {"bars": [], "points": [], "stems": []}

    def add(self, drawn: DrawnSeries) -> None:
        """Add a series. A few points or stems count as marks too."""
        widths = np.broadcast_to(drawn.width, drawn.x.shape)
        drawn = replace(drawn, width=widths, labels=list(drawn.labels))
        known = np.isfinite(drawn.x) & np.isfinite(drawn.y)
        if drawn.kind in ("points", "stems") and known.sum() <= MOST_MARKS and not drawn.part:
            self.marks.extend(drawn.x[known])
        if known.sum() == 1 and drawn.kind in self._singles and not drawn.part:
            self._singles[drawn.kind].append(replace(drawn, x=drawn.x[known], y=drawn.y[known], width=widths[known]))
        elif known.sum() > 1 or (known.any() and drawn.kind == "boxes"):
            self.series.append(drawn)

    def add_bins(self, edges: Array, heights: Array, labels: list[str]) -> None:
        self.add(DrawnSeries("bars", (edges[1:] + edges[:-1]) / 2, heights, np.abs(np.diff(edges)), labels))

    def add_heat_map(self, cells: DrawnCells) -> None:
        if cells.values.shape != (len(cells.y), len(cells.x)) or not 0 < cells.values.size <= MOST_CELLS:
            self.unread.add("a picture, or a very large heat map")
        elif max(cells.values.shape) > MOST_CATEGORIES or self.heat_maps:
            self.unread.add("a very long heat map, or one on top of another")
        else:
            self.heat_maps.append(cells)

    def describe(self, place: int, across: Axis, up: Axis, room: int) -> PanelDescription:
        """The panel as plain data, with no more series than there is `room` for."""
        scale = scale_of(across)
        every = self.series + [_joined(singles) for singles in self._singles.values() if singles]
        if len(every) > room:
            # Error bars and the like must not crowd out the data.
            every.sort(key=lambda each: (each.part, -len(each.x)))
            self.unread.add("too many series")
        series = [_plain_series(each, across, scale) for each in every[:room]]
        marks = np.unique(self.marks)
        crowded = len(marks) > MOST_MARKS_ON_A_PANEL
        return {
            "xlim": rounded(np.sort(scale.read(np.array(across.limits)))),
            "ylim": rounded(np.sort(up.limits)),
            "dates": across.to_years is not None,
            "categories": scale.categories,
            "linear": [across.linear, up.linear],
            "turned": self.turned,
            "series": series,
            "heat_maps": [_plain_cells(each, across, up) for each in self.heat_maps],
            "marks": [] if crowded else rounded(scale.read(marks)),
            "crowded": crowded,
            "unclear": scale.unclear and (scale.categories or any(each.kind == "bars" for each in every)),
            "unread": sorted(self.unread),
            "place": place,
        }


class FigureSketch:
    """The descriptions of one figure's panels."""

    def __init__(self) -> None:
        self.panels: list[PanelDescription] = []

    def add(self, place: int, upright: PanelSketch, turned: PanelSketch, x: Axis, y: Axis) -> None:
        """Describe one set of axes. Twins lie on top of each other, so they have the same `place`."""
        if upright.heat_maps and sum(len(panel["heat_maps"]) for panel in self.panels) >= MOST_HEAT_MAPS:
            upright.heat_maps.clear()
            upright.unread.add("too many heat maps")
        panel = turned.describe(place, y, x, self._room())
        if panel["series"]:
            self.panels.append(panel)
        self.panels.append(upright.describe(place, x, y, self._room()))

    def add_unread(self, place: int, what: str) -> None:
        """Add a panel that only says what could not be read."""
        sketch, axis = PanelSketch(), Axis((0, 1))
        sketch.unread.add(what)
        self.panels.append(sketch.describe(place, axis, axis, 0))

    def _room(self) -> int:
        return MOST_SERIES - sum(len(panel["series"]) for panel in self.panels)


def _joined(singles: list[DrawnSeries]) -> DrawnSeries:
    x, y, width = np.concatenate([[each.x, each.y, each.width] for each in singles], axis=1)
    return DrawnSeries(singles[0].kind, x, y, width, [label for each in singles for label in each.labels])


def _plain_series(drawn: DrawnSeries, axis: Axis, scale: Scale) -> SeriesDescription:
    """A series in order of x, thinned if it is long."""
    x, half = scale.read(drawn.x), 0.0 if scale.categories else drawn.width / 2
    order = np.argsort(x, kind="stable")
    order = order[np.isfinite(x[order]) & np.isfinite(drawn.x[order])]
    kept = order[thinned(drawn.y[order])]
    series: SeriesDescription = {
        "kind": drawn.kind,
        "x": rounded(x[kept]),
        "y": rounded(drawn.y[kept]),
        "count": len(order),
        "labels": short_texts(drawn.labels),
        "dotted": drawn.dotted,
        "part": drawn.part,
    }
    if drawn.kind == "bars":
        series["width"] = rounded(np.abs(scale.read(drawn.x + half) - scale.read(drawn.x - half))[kept])
    if drawn.spread is not None:
        series["spread"] = [rounded(column) for column in drawn.spread[kept].T]
    if drawn.kind in ("bars", "stems", "boxes") and axis.listed and 0 < len(kept) <= MOST_CATEGORIES:
        series["names"] = axis.names_at(drawn.x[kept])
        series["positions"] = rounded(axis.order_of(drawn.x[kept]))
    return series


def _plain_cells(cells: DrawnCells, across: Axis, up: Axis) -> HeatMapDescription:
    def edge(centres: Array, axis: Axis) -> GridSideDescription:
        low, high = sorted(axis.limits)
        at = axis.to_years(centres) if axis.to_years else centres
        return {
            "at": rounded(at),
            "names": axis.names_at(centres),
            "seen": bool(low <= centres.min() and centres.max() <= high),
        }

    return {
        "values": [rounded(row) for row in cells.values],
        "rows": edge(cells.y, up),
        "columns": edge(cells.x, across),
    }
