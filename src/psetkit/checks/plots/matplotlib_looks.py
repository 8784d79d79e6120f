"""How a Matplotlib artist looks, which is all that ties it to a legend. This runs beside student code."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..reading import Array, NotebookValue
from .description import floats

if TYPE_CHECKING:
    from matplotlib.collections import Collection, PathCollection
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch
    from matplotlib.path import Path

MOST_GROUPS = 12
"""Points in more colours than this are shaded by a number, not grouped."""
MOST_TO_GROUP = 100_000
SAME_COLOUR = 0.12
"""How far red, green or blue may differ, out of 1. Seaborn dulls the colours of bars by about this much."""


@dataclass(frozen=True)
class Look:
    """What a reader sees of an artist, or of a legend's handle."""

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


def looks_of(artist: NotebookValue) -> list[Look]:
    """The looks of an artist: none if it cannot be seen, and several for some collections."""
    from matplotlib import collections, lines

    if not artist.get_visible():
        return []
    if isinstance(artist, lines.Line2D):
        return _line_looks(artist)
    if isinstance(artist, collections.PathCollection):
        return list(point_groups(artist))
    if not hasattr(artist, "get_facecolor"):
        return []
    shades, filled = _shades(artist)
    pattern = str(artist.get_hatch() or "") if filled else str(artist.get_linestyle())
    palette = list(dict.fromkeys(map(tuple, shades[:1000].tolist())))[:MOST_GROUPS]
    return [Look(shade, "area" if filled else "line", pattern) for shade in palette if shade[3]]


def point_groups(collection: "PathCollection") -> dict[Look, Array]:
    """The looks among the points of a scatter plot, and which points have each."""
    count, paths = len(np.asarray(collection.get_offsets())), collection.get_paths()
    collection.update_scalarmappable()
    shades = _shades(collection)[0]
    if not (count and len(shades) and len(paths)) or max(len(shades), len(paths)) > MOST_TO_GROUP:
        return {}
    outlines = {id(path): _outline(path) for path in {id(path): path for path in paths}.values()}
    markers, marker_of = np.unique([outlines[id(path)] for path in paths], return_inverse=True)
    length = count if max(len(shades), len(paths)) > 1 else 1
    styles = np.column_stack([np.resize(shades, (length, 4)), np.resize(marker_of, length)])
    kinds, kind_of = np.unique(styles, axis=0, return_inverse=True)
    if len(kinds) > MOST_GROUPS and len(markers) > 1:
        styles[:, 4] = 0  # By colour alone.
        kinds, kind_of = np.unique(styles, axis=0, return_inverse=True)
    if len(kinds) > MOST_GROUPS:
        return {}
    return {
        Look(tuple(style[:4].tolist()), "marker", marker=str(markers[int(style[4])])): np.resize(kind_of == kind, count)
        for kind, style in enumerate(kinds)
        if style[3]
    }


def _line_looks(line: "Line2D") -> list[Look]:
    from matplotlib.colors import to_rgba
    from matplotlib.markers import MarkerStyle

    style = MarkerStyle(line.get_marker())
    marker = _outline(style.get_path().transformed(style.get_transform()))
    joined = line.get_linestyle() != "None" and line.get_linewidth() > 0
    paints = [line.get_color()] if joined else [line.get_markerfacecolor(), line.get_markeredgecolor()]
    shades = [to_rgba(paint, line.get_alpha()) for paint in paints]
    # Every pattern of one's own is reported as "--".
    dashes = f"{line.get_linestyle()}{getattr(line, '_unscaled_dash_pattern', '')}" if joined else ""
    weight = (line.get_linewidth() if joined else line.get_markersize(),)
    return [Look(shade, "line" if joined else "marker", dashes, marker, weight) for shade in shades if shade[3]][:1]


def _shades(artist: "Patch | Collection") -> tuple[Array, bool]:
    """Its colours, and whether they fill it."""
    from matplotlib.colors import to_rgba_array

    faces = to_rgba_array(artist.get_facecolor())
    filled = bool(faces[:, 3].any())
    return faces if filled else to_rgba_array(artist.get_edgecolor()), filled


def _outline(path: "Path") -> str:
    """A marker's shape, as text that is equal for markers that look alike."""
    return str((np.round(floats(path.vertices), 2) + 0.0).tolist())
