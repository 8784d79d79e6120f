"""Recognise box plots by their shape, since Matplotlib keeps only the lines. This runs beside student code."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..reading import Array
from .description import MOST_CATEGORIES, floats

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

CORNERS = (5, 6, 11, 12)
"""Of a closed box, plain or notched. A patch has one more than a line."""


@dataclass(frozen=True)
class Box:
    """One box of a box plot, with its `outline` and all the other artists that it is made of."""

    turned: bool
    position: float
    median: float
    spread: tuple[float, float, float, float]
    """The end of its lower whisker, its quartiles, and the end of its upper whisker."""
    outline: "Artist"
    parts: "list[Artist]"


def boxes_on(axes: "Axes") -> list[Box]:
    """The boxes of any box plots on a set of axes."""
    from matplotlib.patches import PathPatch

    outlines: list[tuple[Artist, Array]] = [(line, np.asarray(line.get_xydata())) for line in axes.lines]
    patches = [patch for patch in axes.patches if isinstance(patch, PathPatch)]
    outlines += [(patch, np.asarray(patch.get_path().vertices)) for patch in patches]
    closed = [
        (artist, floats(corners[:-1] if len(corners) % 2 == 0 else corners))
        for artist, corners in outlines
        if len(corners) in CORNERS and artist.get_visible()
    ]
    closed = [(artist, corners) for artist, corners in closed if (corners[0] == corners[-1]).all()]
    if not closed or len(closed) > MOST_CATEGORIES:
        return []
    lines = [(line, floats(line.get_xydata())) for line in axes.lines]
    found = (_box(artist, corners, lines, turned) for artist, corners in closed for turned in (False, True))
    return list({id(box.outline): box for box in found if box}.values())


def _box(outline: "Artist", corners: Array, lines: "list[tuple[Line2D, Array]]", turned: bool) -> Box | None:
    """The box that has this closed outline, if the lines give it two whiskers and a median."""
    along, up = (1, 0) if turned else (0, 1)
    left, right = corners[:, along].min(), corners[:, along].max()
    # Notches can overshoot the quartiles, so take the corners by their place in the outline.
    lower, upper = corners[0, up], corners[len(corners) // 2, up]
    centre, slack = (left + right) / 2, (right - left) / 10
    whiskers, bars, points = [], [], []
    for line, ends in lines:
        if not len(ends) or line is outline or not abs(ends[:, along].mean() - centre) < slack:
            continue
        if line.get_linestyle() == "None":
            points.append(line)
        elif len(ends) == 2 and ends[0, along] == ends[1, along] and ends[0, up] in (lower, upper):
            whiskers.append((line, ends[1, up]))
        elif len(ends) == 2 and ends[0, up] == ends[1, up] and np.ptp(ends[:, along]) <= 1.01 * (right - left):
            bars.append((line, ends[0, up]))
    if len(whiskers) < 2 or not bars:
        return None
    low, high = whiskers[0][1], whiskers[1][1]
    has_caps = len(bars) > 2 and (bars[0][1], bars[1][1]) == (low, high)
    parts = [outline, *points, *(line for line, _ in whiskers + bars)]
    return Box(turned, centre, bars[2 if has_caps else 0][1], (low, lower, upper, high), outline, parts)
