"""Read the description of a figure, which may be forged, into panels that can be judged."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .description import LONGEST_LABEL, MOST_LABELS, MOST_PANELS, MOST_POINTS, MOST_SERIES
from .series import Series, View

MOST_FIGURES = 20
LABELS = ("an x-axis label", "a y-axis label", "plotted data")
KINDS = ("line", "points", "stems", "bars", "steps-pre", "steps-mid", "steps-post")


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
    marks: Any
    width: float
    unread: bool
    lacks: list[str]
    legend: Legend = field(default_factory=Legend)

    @property
    def drawn(self) -> bool:
        return bool(self.unread or len(self.marks) or any(series.in_view().any() for series in self.series))

    def has_mark(self, x: float) -> bool:
        # As near as the eye can tell, but zooming out does not make a wrong value right.
        tolerance = min(0.005 * self.width, 0.02 * abs(x) or np.inf)
        return bool(np.any(np.abs(self.marks - x) <= tolerance))


def read_panels(figures: Any) -> list[Panel]:
    """The panels that hold anything. Raises KeyError, TypeError or ValueError for a malformed description."""
    panels = []
    for number, figure in enumerate(figures[-MOST_FIGURES:]):
        if any(label not in LABELS for label in figure["missing_labels"]) or len(figure["panels"]) > MOST_PANELS + 1:
            raise ValueError("not a description")
        if sum(len(panel["series"]) for panel in figure["panels"]) > MOST_SERIES:
            raise ValueError("too many series")
        lacks = [label for label in LABELS if label in figure["missing_labels"]]
        legend = _read_legend(figure["legend"])
        for panel in figure["panels"]:
            view, marks = _read_view(panel), _numbers(panel["marks"])
            series = [_read_series(each, view) for each in panel["series"]]
            marks = marks[(view.xlim[0] <= marks) & (marks <= view.xlim[1])]
            place, unread = (number, int(panel["place"])), bool(panel["unread"])
            if series or len(marks) or unread:
                panels.append(Panel(place, series, marks, np.ptp(view.xlim), unread, lacks, legend))
    if len(figures) > MOST_FIGURES:
        panels.append(Panel((-1, 0), [], np.array([]), 0.0, True, ["labels"]))
    return panels


def _read_legend(legend: Any) -> Legend:
    return Legend(legend["present"] is True, legend["astray"] is True, _texts(legend["notes"]))


def _read_view(panel: Any) -> View:
    xlim, ylim = _numbers(panel["xlim"]), _numbers(panel["ylim"])
    if not np.isfinite([xlim, ylim]).all() or len(xlim) != 2:
        raise ValueError("not the limits of axes")
    across, up = panel.get("linear", (True, True))
    return View(xlim, ylim, panel.get("dates") is True, panel.get("categories") is True, (bool(across), bool(up)))


def _read_series(series: Any, view: View) -> Series:
    x, y = _numbers(series["x"]), _numbers(series["y"])
    width = _numbers(series["width"]) if series["kind"] == "bars" else np.zeros(len(x))
    if series["kind"] not in KINDS or not len(x) == len(y) == len(width) > 0:
        raise ValueError("not a series")
    if not np.isfinite([x, width]).all() or np.isinf(y).any() or np.any(np.diff(x) < 0) or width.min() < 0:
        raise ValueError("not a series")
    return Series(series["kind"], x, y, width, view, max(len(x), int(float(series["count"]))), _texts(series["labels"]))


def _numbers(values: Any) -> Any:
    array = np.array(values, dtype=float)
    if array.ndim != 1 or len(array) > MOST_POINTS:
        raise ValueError("not a list of numbers")
    return array


def _texts(texts: Any) -> tuple[str, ...]:
    if len(texts) > MOST_LABELS or not all(isinstance(text, str) and len(text) <= LONGEST_LABEL for text in texts):
        raise ValueError("not a list of labels")
    return tuple(texts)
