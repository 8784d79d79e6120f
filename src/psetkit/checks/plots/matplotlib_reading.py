"""Describe a Matplotlib figure as plain data. This runs beside student code."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..figure_labels import missing_labels
from .description import MOST_MARKS, MOST_PANELS, MOST_SERIES, Drawn, floats, plain_series, rounded, unread_panel
from .matplotlib_axes import scale_of
from .matplotlib_legends import Legends


def describe_figure(figure: Any) -> dict[str, Any]:
    """The labels that a figure lacks, its legend, and the series, marks and unreadable artists of each set of axes."""
    shown = [axes for axes in figure.axes if axes.get_visible() and not hasattr(axes, "_colorbar")]
    shown += [inset for axes in shown for inset in axes.child_axes if hasattr(inset, "has_data")]
    shown = [axes for axes in shown if axes.has_data() and not hasattr(axes, "_colorbar")]
    places = [axes.bbox.bounds for axes in shown]
    legends = Legends(figure, shown[:MOST_PANELS])
    panels, room = [], MOST_SERIES
    for axes in shown[:MOST_PANELS]:
        try:
            panel = _PanelReader(axes, legends).describe(room)
        except Exception:  # An artist can hold anything, and a person can still look at it.
            panel = unread_panel("axes that could not be read")
        room -= len(panel["series"])
        # Twin axes lie on top of each other, so they get the same place.
        panels.append(panel | {"place": places.index(axes.bbox.bounds)})
    if len(shown) > MOST_PANELS or figure.images:
        panels.append(unread_panel("an image or too many panels") | {"place": len(shown)})
    return {"missing_labels": missing_labels(figure), "panels": panels, "legend": legends.describe()}


class _PanelReader:
    """Collects the artists of one set of axes as series, in data coordinates."""

    def __init__(self, axes: Any, legends: Legends) -> None:
        self.axes, self.legends = axes, legends
        self.series: list[Drawn] = []
        self.labels: list[str] = []
        """Those of the artist that is being read."""
        self.marks: list[float] = []
        self.unread: set[str] = set()
        # A loop that draws one bar or point at a time still draws one series.
        self.singles: dict[str, list[Drawn]] = {"bars": [], "points": [], "stems": []}

    def describe(self, room: int) -> dict[str, Any]:
        axes = self.axes
        if axes.name != "rectilinear":
            return unread_panel(f"{axes.name} axes")
        self._read_artists()
        scale = scale_of(axes)
        if scale.unclear or (scale.named and any(each.kind == "bars" for each in self.series)):
            self.unread.add("categories that are not numbers, or not all labelled")
        drawn = [replace(each, width=0.0) if scale.categories else each for each in self.series[:room]]
        series = [plain_series(scale.read, each) for each in drawn]
        marks = np.unique(self.marks)
        crowded = len(marks) > 3 * MOST_MARKS
        if len(self.series) > room or crowded:
            self.unread.add("too many series or marks")
        return {
            "xlim": rounded(np.sort(scale.read(np.array(axes.get_xlim())))),
            "ylim": rounded(np.sort(axes.get_ylim())),
            "dates": scale.dates,
            "categories": scale.categories,
            "linear": [axes.get_xscale() == "linear", axes.get_yscale() == "linear"],
            "series": series,
            "marks": [] if crowded else rounded(scale.read(marks)),
            "unread": sorted(self.unread),
        }

    def _read_artists(self) -> None:
        from matplotlib import collections, patches

        axes = self.axes
        for line in filter(_visible, axes.lines):
            self.labels = self.legends.labels_of(line)
            self._line(line)
        grouped = set()
        for container in axes.containers:
            if hasattr(container, "patches"):
                grouped.update(container.patches)
                self.labels = self.legends.labels_of(*container.patches)
                self._bars(container)
        for patch in filter(_visible, axes.patches):
            if patch in grouped or isinstance(patch, patches.FancyArrow | patches.FancyArrowPatch):
                continue
            self.labels = self.legends.labels_of(patch)
            if isinstance(patch, patches.StepPatch) and patch.orientation == "vertical":
                heights, edges, _ = patch.get_data()
                self._add_bins(floats(edges), floats(heights))
            elif isinstance(patch, patches.Polygon | patches.Rectangle):
                corners = patch.get_patch_transform().transform(patch.get_path().vertices)
                self._area(corners, patch.get_data_transform())
            else:
                self.unread.add(type(patch).__name__)
        for collection in filter(_visible, axes.collections):
            self.labels = self.legends.labels_of(collection)
            if isinstance(collection, collections.PathCollection):
                self._add("points", *floats(collection.get_offsets()).T)
            elif type(collection) is collections.LineCollection:
                self._segments(collection)
            elif type(collection).__name__ in ("PolyCollection", "FillBetweenPolyCollection"):
                for path in collection.get_paths()[: MOST_SERIES + 1]:
                    self._area(path.vertices[: -1 if path.codes is not None else None], collection.get_transform())
            else:
                self.unread.add(type(collection).__name__)
        others = {type(other).__name__ for other in (*axes.images, *axes.artists) if _visible(other)}
        self.unread |= others - {"Legend", "AnchoredText"}
        for text in filter(_visible, axes.texts):
            if getattr(text, "arrow_patch", None) and text.xycoords == "data":
                self.marks.append(float(axes.convert_xunits(text.xy[0])))
        for kind, singles in self.singles.items():
            if singles:
                x, y, width = np.array([(each.x, each.y, each.width) for each in singles]).T
                self.series.append(Drawn(kind, x, y, width, [label for each in singles for label in each.labels]))

    def _in_data(self, transform: Any) -> tuple[bool, bool]:
        """Whether x, and whether y, are data: axvline and its kin measure one of them across the axes."""
        # Older versions of Matplotlib misspell the method.
        method = getattr(transform, "contains_branch_separately", None) or transform.contains_branch_seperately
        x, y = method(self.axes.transData)
        return x, y

    def _add(self, kind: str, x: Any, y: Any, width: Any = 0.0) -> None:
        width = np.broadcast_to(width, x.shape)
        known = np.isfinite(x) & np.isfinite(y)
        if kind in ("points", "stems") and known.sum() <= MOST_MARKS:
            self.marks.extend(x[known])
        if known.sum() == 1 and kind in self.singles:
            self.singles[kind].append(Drawn(kind, x[known][0], y[known][0], width[known][0], self.labels))
        elif known.sum() > 1:
            self.series.append(Drawn(kind, x, y, width, list(self.labels)))

    def _add_bins(self, edges: Any, heights: Any) -> None:
        self._add("bars", (edges[1:] + edges[:-1]) / 2, heights, np.abs(np.diff(edges)))

    def _line(self, line: Any) -> None:
        from matplotlib.colors import same_color

        x, y = floats(line.get_xydata()).T
        joined = line.get_linestyle() != "None" and line.get_linewidth() > 0
        joined &= not same_color(line.get_color(), self.axes.get_facecolor())
        dotted = str(line.get_marker()).strip().lower() not in ("", "none")
        if not (joined or dotted) or not np.isfinite(x + y).any():
            return
        x_is_data, y_is_data = self._in_data(line.get_transform())
        if not (x_is_data and y_is_data):
            if x_is_data and len(x) <= MOST_MARKS:
                self.marks.extend(np.unique(x))
            elif np.ptp(y) or x_is_data:
                self.unread.add("a line that is not in data coordinates")
        elif joined and len(x) > 1 and np.ptp(x) == 0:
            self._add("stems", x[:1], y[[np.abs(y).argmax()]])
        elif joined and len(x) > 1:
            style = line.get_drawstyle()
            self._add({"default": "line", "steps": "steps-pre"}.get(style, style), x, y)
        elif dotted:
            self._add("points", x, y)

    def _bars(self, container: Any) -> None:
        bars = [(bar.get_x(), bar.get_width(), bar.get_height()) for bar in container if _visible(bar)]
        if getattr(container, "orientation", None) == "horizontal":
            self.unread.add("horizontal bars")
        elif bars:
            left, width, height = floats(bars).T
            self._add("bars", left + width / 2, height, np.abs(width))

    def _segments(self, collection: Any) -> None:
        paths = [path.vertices for path in collection.get_paths() if len(path.vertices) > 1]
        x_is_data, y_is_data = self._in_data(collection.get_transform())
        if any(len(path) > 2 for path in paths):
            self.unread.add("LineCollection")
        elif paths and x_is_data:
            ends = floats(paths)
            ends = ends[np.isfinite(ends).all(axis=(1, 2))]
            x, y = ends[..., 0], ends[..., 1]
            upright, level = (x[:, 0] == x[:, 1]).all(), (y[:, 0] == y[:, 1]).all()
            if upright and y_is_data:
                self._add("stems", x[:, 0], np.where(np.abs(y[:, 0]) > np.abs(y[:, 1]), y[:, 0], y[:, 1]))
            elif (upright or level) and len(x) <= MOST_MARKS:
                self.marks.extend(np.unique(x))
            else:
                self.unread.add("LineCollection")

    def _area(self, corners: Any, transform: Any) -> None:
        x, y = floats(corners)[np.isfinite(corners).all(axis=1)].T
        x_is_data, y_is_data = self._in_data(transform)
        if not x_is_data or len(x) < 3:
            return
        self.marks.extend((x.min(), x.max()))
        places, place_of = np.unique(x, return_inverse=True)
        if not y_is_data or len(places) < 3:
            return
        across, up = np.diff(x) != 0, np.diff(y) != 0
        if not (across & up).any():  # The outline of a histogram.
            heights = np.zeros(len(places) - 1)
            raised = across & (y[1:] != y[np.abs(y).argmin()])
            for start, stop, top in zip(place_of[:-1][raised], place_of[1:][raised], y[1:][raised], strict=True):
                heights[min(start, stop) : max(start, stop)] = top
            self._add_bins(places, heights)
            return
        for extreme, start in ((np.maximum, -np.inf), (np.minimum, np.inf)):
            edge = np.full(len(places), start)
            extreme.at(edge, place_of, y)
            # Shading under a line repeats the line; it is not a second curve.
            repeated = [each for each in self.series if each.kind == "line" and np.isin(edge, each.y).all()]
            if np.ptp(edge) and not repeated:
                self._add("line", places, edge)
            for line in repeated if np.ptp(edge) else []:
                if len(edge) >= 0.9 * np.count_nonzero(np.nan_to_num(line.y)):
                    line.labels += self.labels


def _visible(artist: Any) -> bool:
    alpha = artist.get_alpha()
    return bool(artist.get_visible() and (alpha is None or np.any(alpha)))
