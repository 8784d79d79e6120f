"""Which artists each entry of a Matplotlib legend points at. This runs beside student code.

A reader goes by the look of the handle beside the text, so an artist's own label only settles a tie with a mark.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..reading import NotebookValue
from .description import MOST_LABELS, LegendDescription, short_texts
from .matplotlib_looks import Look, looks_of

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, SubFigure
    from matplotlib.legend import Legend

Seen = tuple["Artist", Look]
"""An artist, or those of its points that have one look."""


class Legends:
    """All the legends of one figure."""

    def __init__(self, figure: "Figure", panels: "list[Axes]") -> None:
        self._panels = panels
        self._labels: dict[Artist, dict[Look, list[str]]] = {}
        self._astray = False
        entries = [(legend, *entry) for legend in _legends_in(figure) for entry in _entries(legend)][:MOST_LABELS]
        self._present = bool(entries)
        if entries:
            self._link(entries)

    def describe(self) -> LegendDescription:
        """What the figure has by way of a legend, as `panels.Legend` reads it."""
        notes = [text.get_text() for axes in self._panels for text in axes.texts if text.get_visible()]
        return {"present": self._present, "astray": self._astray, "notes": short_texts(notes)}

    def labels_of(self, *artists: "Artist", look: Look | None = None) -> list[str]:
        """The texts that point at any of the artists, or at what has this look in them."""
        found = [each for artist in artists for each in self._labels.get(artist, {}).items()]
        return list(dict.fromkeys(text for own, texts in found if look in (None, own) for text in texts))

    def _link(self, entries: "list[tuple[Legend, str, list[Look]]]") -> None:
        """Give each entry's text to the artists that look most like its handle."""
        drawn = {axes: _looks_on(axes) for axes in self._panels}
        labels: dict[Seen, list[str]] = {}
        guesses: dict[Seen, list[str]] = {}
        for legend, text, looks in entries:
            home = legend.axes.bbox.bounds if legend.axes else None
            nearby = [pair for axes in drawn if axes.bbox.bounds == home for pair in drawn[axes]]
            everywhere = [pair for pairs in drawn.values() for pair in pairs]
            sure = [seen for look in looks[:1] for seen in _most_alike(look, nearby)]
            # A legend also serves panels that have none, and a handle may have several parts, as an error bar has.
            others = [seen for look in looks for seen in _most_alike(look, nearby) + _most_alike(look, everywhere)]
            for seen in sure:
                labels.setdefault(seen, []).append(text)
            for seen in others:
                guesses.setdefault(seen, []).append(text)
            self._astray |= bool(looks) and not others
        of_marks = {(artist.get_label(), look) for artist, look in labels if _is_vertical(artist)}
        for (artist, look), texts in (guesses | labels).items():
            # A vertical line gets the first curve's colour by default, and a reader tells the two apart by shape.
            own = [text for text in texts if (text, look) not in of_marks or _is_vertical(artist)]
            self._labels.setdefault(artist, {})[look] = own or texts


def _legends_in(figure: "Figure") -> "list[Legend]":
    from matplotlib.legend import Legend

    figures: list[Figure | SubFigure] = [figure]
    for outer in figures:
        figures += outer.subfigs
    owners: list[Artist] = [*figures]
    owners += [each for axes in figure.axes if axes.get_visible() for each in (axes, *axes.child_axes)]
    children = dict.fromkeys(child for owner in owners for child in owner.get_children())
    return [child for child in children if isinstance(child, Legend) and child.get_visible()]


def _entries(legend: "Legend") -> Iterator[tuple[str, list[Look]]]:
    """The text of each of a legend's entries, and the looks of its handle."""
    from matplotlib.offsetbox import DrawingArea

    for text, handle in zip(legend.get_texts(), legend.findobj(DrawingArea), strict=False):
        if text.get_text().strip():
            yield text.get_text(), [look for part in handle.get_children() for look in looks_of(part)]


def _looks_on(axes: "Axes") -> list[Seen]:
    artists = filter(_holds_data, (*axes.lines, *axes.patches, *axes.collections))
    return [(artist, look) for artist in artists for look in looks_of(artist)]


def _holds_data(artist: NotebookValue) -> bool:
    """Whether an artist draws anything, unlike the empty ones that seaborn adds to make its legends."""
    if hasattr(artist, "get_xydata"):
        return len(artist.get_xydata()) > 0
    if hasattr(artist, "get_width"):
        return bool(artist.get_width() or artist.get_height())
    return not hasattr(artist, "get_offsets") or len(artist.get_offsets()) > 0


def _is_vertical(artist: "Artist") -> bool:
    ends = artist.get_xydata() if hasattr(artist, "get_xydata") else []
    return len(ends) == 2 and bool(ends[0][0] == ends[1][0])


def _most_alike(handle: Look, drawn: list[Seen]) -> list[Seen]:
    """Those of the drawn things that differ least from a handle."""
    distances = [(seen, distance) for seen in drawn if (distance := handle.distance(seen[1])) is not None]
    least = min((distance for _, distance in distances), default=None)
    return [seen for seen, distance in distances if distance == least]
