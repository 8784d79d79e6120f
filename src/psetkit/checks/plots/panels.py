"""Read the description of a figure, which may be forged, into panels that can be judged."""

from dataclasses import dataclass, field

import numpy as np

from ..figure_labels import AXIS_LABELS, NO_DATA
from ..reading import Array
from .description import (
    LONGEST_LABEL,
    MOST_CATEGORIES,
    MOST_HEAT_MAPS,
    MOST_LABELS,
    MOST_PANELS,
    MOST_POINTS,
    MOST_SERIES,
    FigureDescription,
    HeatMapDescription,
    LegendDescription,
    PanelDescription,
    SeriesDescription,
)
from .series import PLAIN_KINDS, GridSide, HeatMapGrid, Series, View

MOST_FIGURES = 20
MARK_BY_WIDTH = 0.005
"""How far a mark may be from its place, as a share of the axes' width: as near as the eye can tell."""
MARK_BY_VALUE = 0.02
"""And as a share of its value, so that zooming out does not make a wrong value right."""
LABELS = (*AXIS_LABELS.values(), NO_DATA)


@dataclass(frozen=True)
class Legend:
    """What a figure has by way of a legend. Each series carries the texts that point at it."""

    present: bool = False
    astray: bool = False
    """One of its handles looks like nothing in the figure."""
    notes: tuple[str, ...] = ()
    """Texts on the axes, which may label a curve in place of a legend."""


@dataclass(frozen=True, eq=False)
class Panel:
    """One set of axes. Twins have the same `place`."""

    place: tuple[int, int]
    series: list[Series]
    marks: Array
    width: float
    unread: bool
    """It holds something that could not be read."""
    lacks: list[str]
    """The labels that its figure lacks."""
    legend: Legend = field(default_factory=Legend)
    unclear: bool = False
    """It holds a heat map, or its ticks do not give a number for every place."""
    crowded: bool = False
    """It may hold marks that were not listed."""

    @property
    def drawn(self) -> bool:
        """Whether anything can be seen on it."""
        shows_a_series = any(series.in_view().any() for series in self.series)
        return bool(self.unread or self.crowded or len(self.marks) or shows_a_series)

    def has_mark(self, x: float) -> bool:
        tolerance = min(MARK_BY_WIDTH * self.width, MARK_BY_VALUE * abs(x) or np.inf)
        return bool(np.any(np.abs(self.marks - x) <= tolerance))


def read_panels(figures: list[FigureDescription]) -> list[Panel]:
    """The panels that hold anything. Raises KeyError, TypeError or ValueError for a malformed description."""
    panels = []
    for number, figure in enumerate(figures[-MOST_FIGURES:]):
        if any(label not in LABELS for label in figure["missing_labels"]):
            raise ValueError("not a description")
        if len(figure["panels"]) > 2 * MOST_PANELS + 1:  # Each may be turned too, and one stands for the rest.
            raise ValueError("too many panels")
        if sum(len(panel["series"]) for panel in figure["panels"]) > MOST_SERIES:
            raise ValueError("too many series")
        if sum(len(panel["heat_maps"]) for panel in figure["panels"]) > MOST_HEAT_MAPS:
            raise ValueError("too many heat maps")
        lacks = [label for label in LABELS if label in figure["missing_labels"]]
        legend = _read_legend(figure["legend"])
        for panel in figure["panels"]:
            view, marks = _read_view(panel, legend), _numbers(panel["marks"])
            series = [_read_series(each, view) for each in panel["series"]]
            series += [_read_heat_map(each, view) for each in panel["heat_maps"]]
            marks = marks[(view.xlim[0] <= marks) & (marks <= view.xlim[1])]
            place, unread = (number, int(panel["place"])), bool(panel["unread"])
            unclear, crowded = bool(panel["unclear"] or panel["heat_maps"]), bool(panel["crowded"] or view.turned)
            if series or len(marks) or unread or crowded:
                panels.append(Panel(place, series, marks, np.ptp(view.xlim), unread, lacks, legend, unclear, crowded))
    if len(figures) > MOST_FIGURES:
        panels.append(Panel((-1, 0), [], np.array([]), 0.0, True, ["labels"]))
    return panels


def _read_legend(legend: LegendDescription) -> Legend:
    return Legend(legend["present"] is True, legend["astray"] is True, _texts(legend["notes"]))


def _read_view(panel: PanelDescription, legend: Legend) -> View:
    xlim, ylim = _numbers(panel["xlim"]), _numbers(panel["ylim"])
    if not np.isfinite([xlim, ylim]).all() or len(xlim) != 2:
        raise ValueError("not the limits of axes")
    across, up = (each is True for each in panel["linear"])
    dates, categories, turned = (each is True for each in (panel["dates"], panel["categories"], panel["turned"]))
    return View(xlim, ylim, dates, categories, (across, up), turned, legend.present or bool(legend.notes))


def _read_series(series: SeriesDescription, view: View) -> Series:
    kind, x, y = series["kind"], _numbers(series["x"]), _numbers(series["y"])
    width = _numbers(series["width"]) if kind == "bars" else np.zeros(len(x))
    details = {}
    if "names" in series:
        details = {
            "name": np.array(_texts(series["names"], MOST_CATEGORIES)),
            "position": _numbers(series["positions"]),
        }
    if kind == "boxes":
        low, lower, upper, high = map(_numbers, series["spread"])
        details["spread"] = np.column_stack([low, lower, upper, high])
    lengths = {len(each) for each in (y, width, *details.values())}
    if kind not in (*PLAIN_KINDS, "boxes") or not len(x) or lengths != {len(x)}:
        raise ValueError("not a series")
    if not np.isfinite([x, width]).all() or np.isinf(y).any() or np.any(np.diff(x) < 0) or width.min() < 0:
        raise ValueError("not a series")
    count, labels = max(len(x), int(float(series["count"]))), _texts(series["labels"])
    return Series(kind, x, y, width, view, count, labels, series["dotted"] is True, series["part"] is True, details)


def _read_heat_map(cells: HeatMapDescription, view: View) -> Series:
    rows, columns = (
        GridSide(_numbers(edge["at"]), _texts(edge["names"], MOST_CATEGORIES), edge["seen"] is True)
        for edge in (cells["rows"], cells["columns"])
    )
    values = np.array(cells["values"], dtype=float)
    if not (values.size and values.shape == (len(rows.at), len(columns.at)) == (len(rows.names), len(columns.names))):
        raise ValueError("not a heat map")
    x, y = np.mean([[view.xlim], [view.ylim]], axis=2)
    return Series("cells", x, y, np.zeros(1), view, 1, grid=HeatMapGrid(values, rows, columns))


def _numbers(values: object) -> Array:
    array = np.array(values, dtype=float)
    if array.ndim != 1 or len(array) > MOST_POINTS:
        raise ValueError("not a list of numbers")
    return array


def _texts(texts: list[str], most: int = MOST_LABELS) -> tuple[str, ...]:
    if len(texts) > most or not all(isinstance(text, str) and len(text) <= LONGEST_LABEL for text in texts):
        raise ValueError("not a list of labels")
    return tuple(texts)
