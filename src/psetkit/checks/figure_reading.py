"""Describe what a Matplotlib figure shows, as plain data. This runs beside student code."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from .figure_labels import missing_labels

MOST_POINTS = 2000
MOST_SERIES = 40
MOST_PANELS = 24
MOST_MARKS = 12
"""More lines or markers than this in one artist are data, and point at nothing in particular."""


def describe_figure(figure: Any) -> dict[str, Any]:
    """The labels that a figure lacks, and the series, marks and unreadable artists of each set of axes."""
    shown = [axes for axes in figure.axes if axes.get_visible() and not hasattr(axes, "_colorbar")]
    shown += [inset for axes in shown for inset in axes.child_axes if hasattr(inset, "has_data")]
    shown = [axes for axes in shown if axes.has_data() and not hasattr(axes, "_colorbar")]
    places = [axes.bbox.bounds for axes in shown]
    panels, room = [], MOST_SERIES
    for axes in shown[:MOST_PANELS]:
        try:
            panel = _PanelReader(axes).describe(room)
        except Exception:  # An artist can hold anything, and a person can still look at it.
            panel = _unread("axes that could not be read")
        room -= len(panel["series"])
        # Twin axes lie on top of each other, so they get the same place.
        panels.append(panel | {"place": places.index(axes.bbox.bounds)})
    if len(shown) > MOST_PANELS or figure.images:
        panels.append(_unread("an image or too many panels") | {"place": len(shown)})
    return {"missing_labels": missing_labels(figure), "panels": panels}


def _unread(what: str) -> dict[str, Any]:
    return {"xlim": [0, 1], "ylim": [0, 1], "dates": False, "series": [], "marks": [], "unread": [what]}


class _PanelReader:
    """Collects the artists of one set of axes as series of (kind, x, y, width), in data coordinates."""

    def __init__(self, axes: Any) -> None:
        self.axes = axes
        self.series: list[tuple[str, Any, Any, Any]] = []
        self.marks: list[float] = []
        self.unread: set[str] = set()
        # A loop that draws one bar or point at a time still draws one series.
        self.singles: dict[str, list[tuple[float, float, float]]] = {"bars": [], "points": []}

    def describe(self, room: int) -> dict[str, Any]:
        axes = self.axes
        if axes.name != "rectilinear":
            return _unread(f"{axes.name} axes")
        self._read_artists()
        to_years = _date_scale(axes)
        scale = to_years or self._tick_scale() or np.asarray
        series = [_plain_series(scale, *each) for each in self.series[:room]]
        marks = np.unique(self.marks)
        crowded = len(marks) > 3 * MOST_MARKS
        if len(self.series) > room or crowded:
            self.unread.add("too many series or marks")
        return {
            "xlim": _rounded(np.sort(scale(np.array(axes.get_xlim())))),
            "ylim": _rounded(np.sort(axes.get_ylim())),
            "dates": to_years is not None,
            "series": series,
            "marks": [] if crowded else _rounded(scale(marks)),
            "unread": sorted(self.unread),
        }

    def _read_artists(self) -> None:
        from matplotlib import collections, patches

        axes = self.axes
        for line in filter(_visible, axes.lines):
            self._line(line)
        grouped = set()
        for container in axes.containers:
            if hasattr(container, "patches"):
                grouped.update(container.patches)
                self._bars(container)
        for patch in filter(_visible, axes.patches):
            if patch in grouped or isinstance(patch, patches.FancyArrow | patches.FancyArrowPatch):
                continue
            if isinstance(patch, patches.StepPatch) and patch.orientation == "vertical":
                heights, edges, _ = patch.get_data()
                self._add_bins(_floats(edges), _floats(heights))
            elif isinstance(patch, patches.Polygon | patches.Rectangle):
                corners = patch.get_patch_transform().transform(patch.get_path().vertices)
                self._area(corners, patch.get_data_transform())
            else:
                self.unread.add(type(patch).__name__)
        for collection in filter(_visible, axes.collections):
            if isinstance(collection, collections.PathCollection):
                self._add("points", *_floats(collection.get_offsets()).T)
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
                x, y, width = np.array(singles).T
                self.series.append((kind, x, y, width))

    def _in_data(self, transform: Any) -> tuple[bool, bool]:
        """Whether x, and whether y, are data: axvline and its kin measure one of them across the axes."""
        # Older versions of Matplotlib misspell the method.
        method = getattr(transform, "contains_branch_separately", None) or transform.contains_branch_seperately
        x, y = method(self.axes.transData)
        return x, y

    def _add(self, kind: str, x: Any, y: Any, width: Any = 0.0) -> None:
        width = np.broadcast_to(width, x.shape)
        known = np.isfinite(x) & np.isfinite(y)
        if kind == "points" and known.sum() <= MOST_MARKS:
            self.marks.extend(x[known])
        if known.sum() == 1 and kind in self.singles:
            self.singles[kind].append((x[known][0], y[known][0], width[known][0]))
        elif known.sum() > 1:
            self.series.append((kind, x, y, width))

    def _add_bins(self, edges: Any, heights: Any) -> None:
        self._add("bars", (edges[1:] + edges[:-1]) / 2, heights, np.abs(np.diff(edges)))

    def _line(self, line: Any) -> None:
        x, y = _floats(line.get_xydata()).T
        joined = line.get_linestyle() != "None" and line.get_linewidth() > 0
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
            self._add("points", x[:1], y[[np.abs(y).argmax()]])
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
            left, width, height = _floats(bars).T
            self._add("bars", left + width / 2, height, np.abs(width))

    def _segments(self, collection: Any) -> None:
        paths = [path.vertices for path in collection.get_paths() if len(path.vertices) > 1]
        x_is_data, y_is_data = self._in_data(collection.get_transform())
        if any(len(path) > 2 for path in paths):
            self.unread.add("LineCollection")
        elif paths and x_is_data:
            ends = _floats(paths)
            ends = ends[np.isfinite(ends).all(axis=(1, 2))]
            x, y = ends[..., 0], ends[..., 1]
            upright, level = (x[:, 0] == x[:, 1]).all(), (y[:, 0] == y[:, 1]).all()
            if upright and y_is_data:
                self._add("points", x[:, 0], np.where(np.abs(y[:, 0]) > np.abs(y[:, 1]), y[:, 0], y[:, 1]))
            elif (upright or level) and len(x) <= MOST_MARKS:
                self.marks.extend(np.unique(x))
            else:
                self.unread.add("LineCollection")

    def _area(self, corners: Any, transform: Any) -> None:
        x, y = _floats(corners)[np.isfinite(corners).all(axis=1)].T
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
            repeats = any(np.isin(edge, other).all() for kind, _, other, _ in self.series if kind == "line")
            if np.ptp(edge) and not repeats:
                self._add("line", places, edge)

    def _tick_scale(self) -> Callable[[Any], Any] | None:
        """From positions to the numbers that their tick labels show, where the two differ."""
        axis = self.axes.xaxis
        formatter = axis.get_major_formatter()
        if type(formatter).__name__ not in ("FixedFormatter", "FuncFormatter", "StrCategoryFormatter"):
            return None
        ticks = _floats(axis.get_major_locator()())
        if (ticks != np.round(ticks)).any():
            return None
        texts = dict(zip(ticks, map(str, formatter.format_ticks(ticks)), strict=True))
        numbers = {tick: _number(text) for tick, text in sorted(texts.items()) if text.strip()}
        at, values = np.array([pair for pair in numbers.items() if pair[1] is not None]).reshape(-1, 2).T
        if len(at) < 2:
            if any(kind == "bars" for kind, *_ in self.series):
                self.unread.add("bars whose labels are not numbers")
            return None
        slope = (values[-1] - values[0]) / (at[-1] - at[0])
        if slope and np.allclose(np.diff(values), slope * np.diff(at)):
            return lambda x: values[0] + slope * (x - at[0])
        if self.axes.get_xscale() != "linear":
            return None
        if (np.diff(at) > 1).any():
            self.unread.add("unevenly labelled categories")

        def category(x: Any) -> Any:
            return np.interp(np.round(x), at, values)

        # Categories need not be in order, so the ends of the axis say nothing about which are in view.
        self.series = [(kind, x, y, 0 * width) for kind, x, y, width in self.series]
        low, high = sorted(self.axes.get_xlim())
        seen = values[(low <= at) & (at <= high)]
        return lambda x: np.select([x <= low, x >= high], [seen.min() - 0.5, seen.max() + 0.5], category(x))


def _date_scale(axes: Any) -> Callable[[Any], Any] | None:
    """From positions on an axis of dates to years, with 1 January 1900 as 1900.0."""
    from matplotlib.dates import date2num

    axis = axes.xaxis
    converter = type(axis.get_converter() if hasattr(axis, "get_converter") else axis.converter).__name__
    years = np.arange(1000, 3001)
    if "Period" in converter or getattr(axes, "freq", None) is not None:
        import pandas as pd

        frequency = getattr(axes, "freq", None) or axis.freq
        first, last = (pd.Period(f"{year}-01-01", freq=frequency).ordinal for year in (1900, 2100))
        return lambda x: 1900 + 200 * (x - first) / (last - first)
    if "Date" in converter:
        starts = date2num((years - 1970).astype("datetime64[Y]"))  # type: ignore[no-untyped-call]
        return lambda x: np.interp(x, starts, years)
    return None


def _number(label: str) -> float | None:
    text = re.sub(r"^(\d{4})-\d\d-\d\d.*", r"\1", label.strip(" $").replace("−", "-").replace(",", ""))
    return float(text) if re.fullmatch(r"-?\d+\.?\d*(e[-+]?\d\d?)?", text) else None


def _visible(artist: Any) -> bool:
    alpha = artist.get_alpha()
    return bool(artist.get_visible() and (alpha is None or np.any(alpha)))


def _floats(values: Any) -> Any:
    return np.ma.filled(np.ma.asarray(values, dtype=float), np.nan)


def _plain_series(scale: Callable[[Any], Any], kind: str, x: Any, y: Any, width: Any) -> dict[str, Any]:
    x, width = scale(x), np.abs(scale(x + width / 2) - scale(x - width / 2))
    order = np.argsort(x, kind="stable")[: np.count_nonzero(~np.isnan(x))]
    order = order[np.isfinite(x[order])]
    kept = order[_thinned(y[order])]
    series = {"kind": kind, "x": _rounded(x[kept]), "y": _rounded(y[kept])}
    return series | ({"width": _rounded(width[kept])} if kind == "bars" else {})


def _thinned(y: Any) -> Any:
    """Which points to keep: the extremes of each stretch, and more wherever the series moves fast."""
    if len(y) <= MOST_POINTS:
        return np.arange(len(y))
    known = np.isfinite(y)
    level = np.where(known, y, 0.0) / (np.abs(y[known]).max() or 1.0)
    length = -(-len(y) // (MOST_POINTS // 4))
    stretches = np.pad(level, (0, -len(y) % length), mode="edge").reshape(-1, length)
    starts = np.arange(len(stretches)) * length
    travel = np.cumsum(np.abs(np.diff(level, prepend=level[0])))
    steep = np.searchsorted(travel, np.linspace(0, travel[-1], MOST_POINTS // 2 - 102))
    gaps = np.flatnonzero(np.diff(known))[:50]
    kept = (
        starts + stretches.argmin(1),
        starts + stretches.argmax(1),
        steep,
        gaps,
        gaps + 1,
        [0, len(y) - 1],
    )
    return np.unique(np.concatenate(kept).clip(max=len(y) - 1))


def _rounded(values: Any) -> list[float | None]:
    """Seven significant digits or a little more, with None for a gap."""
    with np.errstate(all="ignore"):
        unit = 10.0 ** (6 - np.floor(np.log10(np.abs(values))))
        rounded = np.round(values * unit) / unit
    rounded = np.where(np.isfinite(rounded), rounded, values)
    return list(np.where(np.isfinite(rounded), rounded, np.array(None)).tolist())
