"""Which artists each entry of a Matplotlib legend points at. This runs beside student code.

A reader goes by the look of the handle beside the text, so an artist's own label counts for nothing here.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .description import MOST_LABELS, floats, short_texts

SAME_COLOUR = 0.12
"""How far red, green or blue may differ, out of 1. Seaborn dulls the colours of bars by about this much."""


@dataclass(frozen=True)
class Look:
    colour: tuple[float, ...]
    form: str
    """A "line", "marker" or "area"."""
    pattern: str = ""
    marker: str = ""
    weight: tuple[float, ...] = ()

    def distance(self, other: "Look") -> tuple[float, ...] | None:
        """Its differences, the most striking first. None for another colour."""
        shade = max(abs(mine - theirs) for mine, theirs in zip(self.colour[:3], other.colour[:3], strict=True))
        if shade > SAME_COLOUR:
            return None
        return (
            round(shade, 2),
            self.form != other.form,
            self.pattern != other.pattern,
            self.marker != other.marker,
            self.weight != other.weight,
            abs(self.colour[3] - other.colour[3]),
        )


class Legends:
    """All the legends of one figure."""

    def __init__(self, figure: Any, panels: list[Any]) -> None:
        self._panels = panels
        self._labels: dict[Any, list[str]] = {}
        self._astray = False
        entries = [(legend, *entry) for legend in _legends_in(figure) for entry in _entries(legend)][:MOST_LABELS]
        self._present = bool(entries)
        if entries:
            self._link(entries)

    def describe(self) -> dict[str, Any]:
        notes = [text.get_text() for axes in self._panels for text in axes.texts if text.get_visible()]
        return {"present": self._present, "astray": self._astray, "notes": short_texts(notes)}

    def labels_of(self, *artists: Any) -> list[str]:
        return list(dict.fromkeys(label for artist in artists for label in self._labels.get(artist, ())))

    def _link(self, entries: list[tuple[Any, str, list[Look]]]) -> None:
        drawn = {axes: _looks_on(axes) for axes in self._panels}
        guesses: dict[Any, list[str]] = {}
        for legend, text, looks in entries:
            home = legend.axes.bbox.bounds if legend.axes else None
            nearby = [pair for axes in drawn if axes.bbox.bounds == home for pair in drawn[axes]]
            everywhere = [pair for pairs in drawn.values() for pair in pairs]
            sure = [artist for look in looks[:1] for artist in _most_alike(look, nearby)]
            # A legend also serves panels that have none, and a handle may have several parts, as an error bar has.
            others = [artist for look in looks for artist in _most_alike(look, nearby) + _most_alike(look, everywhere)]
            for artist in sure:
                self._labels.setdefault(artist, []).append(text)
            for artist in others:
                guesses.setdefault(artist, []).append(text)
            self._astray |= bool(looks) and not others
        self._labels = guesses | self._labels


def _legends_in(figure: Any) -> list[Any]:
    from matplotlib.legend import Legend

    owners = [figure]
    for owner in owners:
        owners += owner.subfigs
    owners += [each for axes in figure.axes if axes.get_visible() for each in (axes, *axes.child_axes)]
    children = dict.fromkeys(child for owner in owners for child in owner.get_children())
    return [child for child in children if isinstance(child, Legend) and child.get_visible()]


def _entries(legend: Any) -> Iterator[tuple[str, list[Look]]]:
    from matplotlib.offsetbox import DrawingArea

    for text, handle in zip(legend.get_texts(), legend.findobj(DrawingArea), strict=False):
        if text.get_text().strip():
            yield text.get_text(), [look for part in handle.get_children() for look in _looks(part)]


def _looks_on(axes: Any) -> list[tuple[Any, Look]]:
    artists = filter(_holds_data, (*axes.lines, *axes.patches, *axes.collections))
    return [(artist, look) for artist in artists for look in _looks(artist)]


def _holds_data(artist: Any) -> bool:
    """Not so for the empty artists that seaborn adds to make its legends."""
    if hasattr(artist, "get_xydata"):
        return len(artist.get_xydata()) > 0
    if hasattr(artist, "get_width"):
        return bool(artist.get_width() or artist.get_height())
    return not hasattr(artist, "get_offsets") or len(artist.get_offsets()) > 0


def _most_alike(handle: Look, drawn: list[tuple[Any, Look]]) -> list[Any]:
    distances = [(artist, distance) for artist, look in drawn if (distance := handle.distance(look)) is not None]
    least = min((distance for _, distance in distances), default=None)
    return [artist for artist, distance in distances if distance == least]


def _looks(artist: Any) -> list[Look]:
    """How an artist looks. A collection can have several colours."""
    from matplotlib import collections, colors, lines

    if not artist.get_visible():
        return []
    if isinstance(artist, lines.Line2D):
        marker = "" if str(artist.get_marker()).strip().lower() == "none" else str(artist.get_marker())
        joined = artist.get_linestyle() != "None" and artist.get_linewidth() > 0
        paints = [artist.get_color()] if joined else [artist.get_markerfacecolor(), artist.get_markeredgecolor()]
        shades = [colors.to_rgba(paint, artist.get_alpha()) for paint in paints]
        # Every pattern of one's own is reported as "--".
        dashes = f"{artist.get_linestyle()}{getattr(artist, '_unscaled_dash_pattern', '')}" if joined else ""
        weight = (artist.get_linewidth() if joined else artist.get_markersize(),)
        return [Look(shade, "line" if joined else "marker", dashes, marker, weight) for shade in shades if shade[3]][:1]
    if not hasattr(artist, "get_facecolor"):
        return []
    faces, edges = (colors.to_rgba_array(each) for each in (artist.get_facecolor(), artist.get_edgecolor()))
    filled = bool(faces[:, 3].any())
    form, marker = "area" if filled else "line", ""
    if isinstance(artist, collections.PathCollection):
        form, marker = (
            "marker",
            "".join(str(np.round(floats(path.vertices), 2).tolist()) for path in artist.get_paths()[:1]),
        )
    pattern = str(artist.get_hatch() or "") if filled else str(artist.get_linestyle())
    palette = np.unique(faces if filled else edges, axis=0)[:MOST_LABELS]
    return [Look(tuple(shade), form, pattern, marker) for shade in palette if shade[3]]
