"""Describe a Matplotlib figure as plain data. This runs beside student code."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..figure_labels import missing_labels
from ..reading import Array, NotebookValue
from .description import MOST_CELLS, MOST_MARKS, MOST_PANELS, MOST_SERIES, FigureDescription, floats
from .matplotlib_axes import read_axis
from .matplotlib_boxes import Box, boxes_on
from .matplotlib_legends import Legends
from .matplotlib_looks import Look, looks_of, point_groups
from .sketch import DrawnCells, DrawnSeries, FigureSketch, PanelSketch

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.collections import Collection, PathCollection
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch
    from matplotlib.transforms import Transform

LEAST_SHADED = 0.9
"""Shading under this share of a line's points stands for the line, which then takes its labels."""


def describe_figure(figure: NotebookValue) -> FigureDescription:
    """The labels that a figure lacks, its legend, and the series, marks and unreadable artists of each set of axes."""
    shown = [axes for axes in figure.axes if axes.get_visible() and not hasattr(axes, "_colorbar")]
    shown += [inset for axes in shown for inset in axes.child_axes if hasattr(inset, "has_data")]
    shown = [axes for axes in shown if axes.has_data() and not hasattr(axes, "_colorbar")]
    places = [axes.bbox.bounds for axes in shown]
    legends, figure_sketch = Legends(figure, shown[:MOST_PANELS]), FigureSketch()
    for axes in shown[:MOST_PANELS]:
        place = places.index(axes.bbox.bounds)
        try:
            reader = _ArtistReader(axes, legends)
            reader.read_artists()
            figure_sketch.add(
                place, reader.upright, reader.turned, read_axis(axes, axes.xaxis), read_axis(axes, axes.yaxis)
            )
        except Exception:  # An artist can hold anything, and a person can still look at it.
            figure_sketch.add_unread(place, "axes that could not be read")
    if len(shown) > MOST_PANELS or figure.images:
        figure_sketch.add_unread(len(shown), "an image or too many panels")
    return {"missing_labels": missing_labels(figure), "panels": figure_sketch.panels, "legend": legends.describe()}


class _ArtistReader:
    """Collects the artists of one set of axes as series, in data coordinates."""

    def __init__(self, axes: NotebookValue, legends: Legends) -> None:
        self.axes, self.legends = axes, legends
        self.upright, self.turned = PanelSketch(), PanelSketch(turned=True)
        self.marks, self.unread = self.upright.marks, self.upright.unread
        self.labels: list[str] = []
        """Those of the artist that is being read."""

    def read_artists(self) -> None:
        from matplotlib.patches import FancyArrow, FancyArrowPatch

        axes = self.axes
        if axes.name != "rectilinear":
            self.unread.add(f"{axes.name} axes")
            return
        done = self._read_boxes() | self._read_bars()
        done |= {patch for patch in axes.patches if isinstance(patch, FancyArrow | FancyArrowPatch)}
        readers: list[tuple[Iterable[Artist], Callable[..., None]]] = [
            (axes.lines, self._line),
            (axes.patches, self._patch),
            (axes.collections, self._collection),
            (axes.images, self._image),
        ]
        for artists, read in readers:
            for artist in artists:
                if artist not in done and _visible(artist):
                    self.labels = self.legends.labels_of(artist)
                    read(artist)
        self.unread |= {type(other).__name__ for other in axes.artists if _visible(other)} - {"Legend", "AnchoredText"}
        for text in filter(_visible, axes.texts):
            if getattr(text, "arrow_patch", None) and text.xycoords == "data":
                self.marks.append(float(axes.convert_xunits(text.xy[0])))

    def _read_boxes(self) -> "set[Artist]":
        """Read the box plots, and return the artists that they are made of."""
        boxes = boxes_on(self.axes)
        for sketch in (self.upright, self.turned):
            whole = [box for box in boxes if box.turned == sketch.turned]
            by_look: dict[tuple[Look, ...], list[Box]] = {}
            for box in whole:
                by_look.setdefault(tuple(looks_of(box.outline)), []).append(box)
            # Boxes that have a colour each are not groups of boxes.
            groups = [whole, *by_look.values()] if 1 < len(by_look) < len(whole) else [whole]
            for group in filter(None, groups):
                x, medians = np.array([(box.position, box.median) for box in group]).T
                labels = self.legends.labels_of(*(box.outline for box in group))
                spread = np.array([box.spread for box in group])
                sketch.add(DrawnSeries("boxes", x, medians, labels=labels, spread=spread, part=group is not whole))
        return {part for box in boxes for part in box.parts}

    def _read_bars(self) -> "set[Artist]":
        """Read the bar charts, and return the artists that they and their error bars are made of."""
        done: set[Artist] = set()
        for container in self.axes.containers:
            if not hasattr(container, "patches"):
                continue
            done.update(container.patches, container.errorbar.get_children() if container.errorbar else ())
            bars = [(*bar.get_xy(), bar.get_width(), bar.get_height()) for bar in container if _visible(bar)]
            x, y, width, height = floats(bars).reshape(-1, 4).T
            labels = self.legends.labels_of(*container.patches)
            if getattr(container, "orientation", None) == "horizontal":
                self.turned.add(DrawnSeries("bars", y + height / 2, width, np.abs(height), labels))
            else:
                self.upright.add(DrawnSeries("bars", x + width / 2, height, np.abs(width), labels))
        return done

    def _patch(self, patch: "Patch") -> None:
        from matplotlib import patches

        if isinstance(patch, patches.StepPatch):
            heights, edges, _ = patch.get_data()
            sketch = self.upright if patch.orientation == "vertical" else self.turned
            sketch.add_bins(floats(edges), floats(heights), self.labels)
        elif isinstance(patch, patches.Polygon | patches.Rectangle):
            corners = patch.get_patch_transform().transform(patch.get_path().vertices)
            self._area(corners, patch.get_data_transform())
        else:
            self.unread.add(type(patch).__name__)

    def _collection(self, collection: NotebookValue) -> None:
        from matplotlib import collections

        kind = type(collection).__name__
        if isinstance(collection, collections.PathCollection):
            self._points(collection)
        elif kind == "LineCollection":
            self._segments(collection)
        elif kind in ("QuadMesh", "PolyQuadMesh"):
            self._mesh(collection)
        elif kind in ("PolyCollection", "FillBetweenPolyCollection") and len(collection.get_offsets()) < 2:
            for path in collection.get_paths()[: MOST_SERIES + 1]:
                self._area(path.vertices[: -1 if path.codes is not None else None], collection.get_transform())
        else:
            self.unread.add(kind)

    def _points(self, collection: "PathCollection") -> None:
        x, y = floats(collection.get_offsets()).T
        if len(collection.get_sizes()) and not np.any(collection.get_sizes()):
            return
        self._add("points", x, y)
        groups = point_groups(collection)
        if len(groups) < 2:
            return
        for look, members in groups.items():
            labels = self.legends.labels_of(collection, look=look)
            self.upright.add(DrawnSeries("points", x[members], y[members], labels=labels, part=True))

    def _image(self, image: NotebookValue) -> None:
        values = image.get_array()
        if values.ndim != 2 or values.size > MOST_CELLS:
            self.unread.add("a picture")
            return
        left, right, bottom, top = image.get_extent()
        first, last = (top, bottom) if image.origin == "upper" else (bottom, top)
        y, x = ((np.arange(size) + 0.5) / size for size in values.shape)
        self.upright.add_heat_map(DrawnCells(left + x * (right - left), first + y * (last - first), floats(values)))

    def _mesh(self, mesh: NotebookValue) -> None:
        corners, values = floats(mesh.get_coordinates()), floats(mesh.get_array())
        x, y = corners[0, :, 0], corners[:, 0, 1]
        if values.size != (len(x) - 1) * (len(y) - 1):
            self.unread.add("a shaded mesh")
            return
        values = values.reshape(len(y) - 1, len(x) - 1)
        self.upright.add_heat_map(DrawnCells((x[1:] + x[:-1]) / 2, (y[1:] + y[:-1]) / 2, values))

    def _in_data(self, transform: "Transform") -> tuple[bool, bool]:
        """Whether x, and whether y, are data: axvline and its kin measure one of them across the axes."""
        # Older versions of Matplotlib misspell the method.
        method = getattr(transform, "contains_branch_separately", None) or transform.contains_branch_seperately
        x, y = method(self.axes.transData)
        return x, y

    def _add(self, kind: str, x: Array, y: Array, dotted: bool = False) -> None:
        self.upright.add(DrawnSeries(kind, x, y, labels=self.labels, dotted=dotted))

    def _line(self, line: "Line2D") -> None:
        """Read a line as a curve, points, a stem or a mark, going by how it is drawn."""
        from matplotlib.colors import same_color

        x, y = floats(line.get_xydata()).T
        joined = line.get_linestyle() != "None" and line.get_linewidth() > 0
        joined &= not same_color(line.get_color(), self.axes.get_facecolor())
        dotted = str(line.get_marker()).strip().lower() not in ("", "none")
        if not (joined or dotted) or not np.isfinite(x + y).any():
            return
        x_is_data, y_is_data = self._in_data(line.get_transform())
        if type(line).__name__.endswith("AxLine"):
            self._add("line", *(line.get_transform() - self.axes.transData).transform(line.get_xydata()).T)
        elif y_is_data and not x_is_data and len(y) == 2 and y[0] == y[1]:
            self._add("line", np.interp(x, (0, 1), self.axes.get_xlim()), y)
        elif not (x_is_data and y_is_data):
            if x_is_data and len(x) <= MOST_MARKS:
                self.marks.extend(np.unique(x))
            elif np.ptp(y) or x_is_data:
                self.unread.add("a line that is not in data coordinates")
        elif joined and len(x) > 1 and np.ptp(x) == 0:
            self._add("stems", x[:1], y[[np.abs(y).argmax()]])
        elif joined and len(x) > 1:
            style = line.get_drawstyle()
            self._add({"default": "line", "steps": "steps-pre"}.get(style, style), x, y, dotted)
        elif dotted:
            self._add("points", x, y)

    def _segments(self, collection: "Collection") -> None:
        """Read what `vlines` and `hlines` draw, as stems or marks."""
        paths = [np.asarray(path.vertices) for path in collection.get_paths() if len(path) > 1]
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
                if level and y_is_data and len(x) == 1:
                    self._add("line", x[0], y[0])
            else:
                self.unread.add("LineCollection")

    def _area(self, corners: ArrayLike, transform: "Transform") -> None:
        """Read a filled shape: its ends as marks, and its outline as a histogram or as curves."""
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
            self.upright.add_bins(places, heights, self.labels)
            return
        for extreme, start in ((np.maximum, -np.inf), (np.minimum, np.inf)):
            edge = np.full(len(places), start)
            extreme.at(edge, place_of, y)
            if not np.ptp(edge):
                continue
            # Shading under a line repeats the line; it is not a second curve.
            repeated = [each for each in self.upright.series if each.kind == "line" and np.isin(edge, each.y).all()]
            if not repeated:
                self._add("line", places, edge)
            for line in repeated:
                if len(edge) >= LEAST_SHADED * np.count_nonzero(np.nan_to_num(line.y)):
                    line.labels += self.labels


def _visible(artist: "Artist") -> bool:
    alpha = artist.get_alpha()
    return bool(artist.get_visible() and (alpha is None or np.any(alpha)))
