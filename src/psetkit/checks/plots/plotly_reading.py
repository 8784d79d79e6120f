"""Describe a Plotly figure, which is a dict of traces and a layout, as plain data. This runs beside student code."""

import numpy as np

from ..figure_labels import PlotlyPart, missing_plotly_labels, plotly_legend
from ..reading import Array, NotebookValue
from .description import MOST_PANELS, FigureDescription, LegendDescription, floats, short_texts
from .plotly_axes import PlotlyAxis, as_array
from .sketch import DrawnCells, DrawnSeries, FigureSketch, PanelSketch

STEPS = {"hv": "steps-post", "vh": "steps-pre", "hvh": "steps-mid"}
FEWEST_WITHOUT_MARKERS = 20
"""A trace that names no mode has markers on its line if it is shorter than this."""
MOST_BINS = 2000
BAR_WIDTH = 0.8
"""The share of its room that a bar takes by default."""


def describe_plotly(figure: PlotlyPart) -> FigureDescription:
    """Describe a Plotly figure in the form in which `describe_figure` describes a Matplotlib one."""
    layout = figure.get("layout") or {}
    traces = [each for each in figure.get("data", ()) if each.get("visible", True) is True and each.get("opacity") != 0]
    entries = plotly_legend(figure)
    panels: dict[tuple[str, str], _TraceReader] = {}
    axes: dict[str, PlotlyAxis] = {}
    for trace in traces:
        names = trace.get("xaxis", "x"), trace.get("yaxis", "y")
        x, y = (axes.setdefault(name, PlotlyAxis(name, layout)) for name in names)
        panels.setdefault(names, _TraceReader(x, y, layout)).read(trace, _labels_of(trace, entries))
    figure_sketch, places = FigureSketch(), [(panel.x.base, panel.y.base) for panel in panels.values()]
    for panel in panels.values():
        panel.read_marks()
    for panel, place in zip(list(panels.values())[:MOST_PANELS], places, strict=False):
        figure_sketch.add(places.index(place), panel.upright, panel.turned, panel.x.described(), panel.y.described())
    if len(panels) > MOST_PANELS or figure.get("frames"):
        figure_sketch.add_unread(len(panels), "an animation or too many panels")
    notes = short_texts(each.get("text", "") for each in layout.get("annotations", ()))
    legend: LegendDescription = {"present": bool(entries), "astray": False, "notes": notes}
    return {"missing_labels": missing_plotly_labels(figure), "panels": figure_sketch.panels, "legend": legend}


def _labels_of(trace: PlotlyPart, entries: list[PlotlyPart]) -> list[str]:
    """The texts that a legend shows for a trace. One entry stands for all the traces of its group."""
    group = trace.get("legendgroup")
    own = [each for each in entries if each is trace]
    of_group = [each for each in entries if group and each.get("legendgroup") == group]
    return [each.get("name", "") for each in own or of_group]


class _TraceReader:
    """Collects the traces on one pair of axes as series."""

    def __init__(self, x: PlotlyAxis, y: PlotlyAxis, layout: PlotlyPart) -> None:
        self.x, self.y, self._layout = x, y, layout
        self.upright, self.turned = PanelSketch(), PanelSketch(turned=True)
        self._stacked: dict[tuple[str, float], float] = {}
        """How high each group of areas has been piled at each x."""

    def read(self, trace: PlotlyPart, labels: list[str]) -> None:
        readers = {"scatter": self._scatter, "scattergl": self._scatter, "bar": self._bars}
        readers |= {"histogram": self._histogram, "box": self._boxes, "heatmap": self._heat_map}
        try:
            readers[trace.get("type", "scatter")](trace, labels)
        except (KeyError, TypeError, ValueError, IndexError):
            self.upright.unread.add("a trace that could not be read")

    def read_marks(self) -> None:
        """Read the layout's lines, rectangles and arrows as marks."""
        shapes = [each for each in self._layout.get("shapes", ()) if each.get("xref", "x") == self.x.name]
        arrows = [each for each in self._layout.get("annotations", ()) if each.get("xref", "x") == self.x.name]
        for shape in shapes:
            if shape.get("type") in ("line", "rect") and "x0" in shape and "x1" in shape:
                self.upright.marks.extend(self.x.place([shape["x0"], shape["x1"]]))
            else:
                self.upright.unread.add("a shape")
        for arrow in arrows:
            if arrow.get("showarrow", True) and "x" in arrow:
                self.upright.marks.extend(self.x.place([10 ** arrow["x"] if self.x.is_log else arrow["x"]]))

    def _scatter(self, trace: PlotlyPart, labels: list[str]) -> None:
        x, y = _columns(trace)
        x, y = self.x.place(x, y), self.y.place(y)
        if group := trace.get("stackgroup"):
            y = y + np.array([self._stacked.get((group, each), 0.0) for each in x])
            self._stacked |= {(group, each): height for each, height in zip(x, y, strict=True)}
            self.y.reach(y)
        mode = trace.get("mode") or ("lines+markers" if len(x) < FEWEST_WITHOUT_MARKERS else "lines")
        filled = trace.get("fill", "none") != "none" or "stackgroup" in trace
        line, dotted = trace.get("line", {}), "markers" in mode
        if filled:
            self.y.place([0])
        if not (filled or ("lines" in mode and line.get("width") != 0)) or len(x) < 2:
            if dotted:
                self.upright.add(DrawnSeries("points", x, y, labels=labels))
        elif np.nanmin(x) == np.nanmax(x):
            self.upright.add(DrawnSeries("stems", x[:1], y[[np.nanargmax(np.abs(y))]], labels=labels))
        elif trace.get("fill") == "toself":
            self.upright.unread.add("a filled shape")
        else:
            self.upright.add(DrawnSeries(STEPS.get(line.get("shape"), "line"), x, y, labels=labels, dotted=dotted))

    def _sides(self, turned: bool) -> tuple[PanelSketch, PlotlyAxis, PlotlyAxis]:
        """The sketch for upright or for turned bars, the axis that they stand along, and the one that they rise up."""
        return (self.turned, self.y, self.x) if turned else (self.upright, self.x, self.y)

    def _bars(self, trace: PlotlyPart, labels: list[str]) -> None:
        turned = trace.get("orientation", "v" if "y" in trace else "h") == "h"
        places, heights = _columns(trace)[:: -1 if turned else 1]
        self._add_bars(turned, places, floats(heights), labels, trace.get("width"))

    def _add_bars(
        self, turned: bool, places: Array, heights: Array, labels: list[str], width: NotebookValue = None
    ) -> None:
        sketch, along, up = self._sides(turned)
        at = along.place(places, heights)
        known = np.isfinite(at + heights)
        # Bars at one place are piled up, as they are when each row of a table has its own.
        x, pile = np.unique(at[known], return_inverse=True)
        totals = np.bincount(pile, heights[known])
        width = BAR_WIDTH * (np.diff(x).min() if len(x) > 1 else 1.0) if width is None else floats(as_array(width))
        width = width[known][np.unique(pile, return_index=True)[1]] if np.ndim(width) else width
        along.reach(x - width / (2 * BAR_WIDTH), x + width / (2 * BAR_WIDTH))
        up.reach(totals, [0])
        sketch.add(DrawnSeries("bars", x, totals, width, labels))

    def _histogram(self, trace: PlotlyPart, labels: list[str]) -> None:
        turned = trace.get("orientation", "v" if "x" in trace else "h") == "h"
        letter, other = "yx" if turned else "xy"
        along, sample = self._sides(turned)[1], as_array(trace[letter])
        way = trace.get("histfunc", "count") if other in trace else "count"
        if way not in ("count", "sum", "avg") or trace.get("cumulative", {}).get("enabled"):
            raise ValueError("not a histogram of counts, sums or means")
        at = along.place(sample)
        weights = np.ones(len(at)) if way == "count" else floats(as_array(trace[other]))
        known = np.isfinite(at + weights)
        edges = _bin_edges(at[known], along.has_categories, trace.get(f"{letter}bins", {}), trace.get(f"nbins{letter}"))
        heights, counts = (np.histogram(at[known], edges, weights=each)[0] for each in (weights[known], None))
        heights = heights / np.maximum(counts, 1) if way == "avg" else heights
        norm = trace.get("histnorm", "")
        heights = heights / heights.sum() if "probability" in norm or norm == "percent" else heights
        heights = heights / np.diff(edges) if "density" in norm else heights * (100 if norm == "percent" else 1)
        sketch, _, up = self._sides(turned)
        along.reach(edges)
        along.weigh(edges[:-1] + 0.5, heights)
        up.reach(heights, [0])
        sketch.add_bins(edges, np.where(counts > 0, heights, np.nan) if along.has_categories else heights, labels)

    def _boxes(self, trace: PlotlyPart, labels: list[str]) -> None:
        turned = trace.get("orientation", "v" if "y" in trace else "h") == "h"
        letter, other = "yx" if turned else "xy"
        sketch, along, up = self._sides(turned)
        sample = up.place(as_array(trace[other]))
        at = along.place(trace[letter] if letter in trace else [trace.get("name") or " "] * len(sample))
        known = np.isfinite(at + sample)
        x = np.unique(at[known])
        # Plotly's own quartiles differ a little from NumPy's, and that is not the student's doing.
        five = np.array([np.percentile(sample[known & (at == each)], [0, 25, 50, 75, 100]) for each in x])
        along.reach(x - 0.5, x + 0.5)
        sketch.add(DrawnSeries("boxes", x, five[:, 2], labels=labels, spread=five[:, [0, 1, 3, 4]]))

    def _heat_map(self, trace: PlotlyPart, labels: list[str]) -> None:
        values = floats(as_array(trace["z"]))
        values = values.T if trace.get("transpose") else values
        rows, columns = values.shape
        x, y = self.x.place(_column(trace, "x", columns)), self.y.place(_column(trace, "y", rows))
        self.upright.add_heat_map(DrawnCells(x, y, values))


def _columns(trace: PlotlyPart) -> tuple[Array, Array]:
    """A trace's x and y, cut to the same length."""
    length = min((len(as_array(trace[letter])) for letter in "xy" if letter in trace), default=0)
    return _column(trace, "x", length)[:length], _column(trace, "y", length)[:length]


def _column(trace: PlotlyPart, letter: str, length: int) -> Array:
    """A trace's x or y. One that is not given counts up from its start."""
    if letter in trace:
        return as_array(trace[letter])
    counted: Array = trace.get(f"{letter}0", 0) + trace.get(f"d{letter}", 1) * np.arange(length)
    return counted


def _bin_edges(sample: Array, categories: bool, bins: PlotlyPart, most: int | None) -> Array:
    """The bins that a histogram asks for, or else about as many as Plotly would choose in the browser."""
    low, high = sample.min(), sample.max()
    size = bins.get("size") or ((high - low) / most if most else 2 * sample.std() / len(sample) ** 0.4) or 1.0
    if categories or (not bins.get("size") and (sample == np.round(sample)).all()):
        low, high, size = low - 0.5, high + 0.5, 1.0 if categories else max(np.floor(size), 1.0)
    start = bins.get("start", low)
    count = np.ceil((bins.get("end", high) - start) / size - 1e-9)
    if count > MOST_BINS:
        raise ValueError("too many bins")
    edges: Array = start + size * np.arange(max(count, 1) + 1)
    return edges
