"""Draw an inline figure once and crop it.

IPython draws it twice: first to measure it, and then for real. Without `plt.show()`, pyplot has drawn it before that.
"""

import io
from base64 import b64encode
from collections.abc import Callable
from types import ModuleType
from typing import Any
from weakref import WeakSet

from IPython.core import pylabtools

from psetkit.sandbox.import_hooks import after_import

MARGIN_INCHES = 0.5
"""How far beyond the figure's edge to draw. Labels often stick out a little, and a notebook shows them whole."""
PNG_COMPRESSION = 3
"""Out of 9. Higher levels take far longer, for files that are little smaller."""

_draw_twice: Callable[..., bytes | str | None] = pylabtools.print_figure

left_to_display: WeakSet[object] = WeakSet()
"""The figures that pyplot would have drawn at the end of their cell, and that their display will draw instead."""


def install(is_rendering: Callable[[], bool]) -> None:
    """Take over IPython's drawing and pyplot's. `is_rendering` says whether displaying a figure draws it."""
    pylabtools.print_figure = _print_figure
    after_import("matplotlib.pyplot", lambda pyplot: _leave_drawing_to_display(pyplot, is_rendering))


def _leave_drawing_to_display(pyplot: ModuleType, is_rendering: Callable[[], bool]) -> None:
    """Replace pyplot's drawing at the end of a cell with one that passes over the figures about to be displayed."""

    def after_cell() -> None:
        if not pyplot.isinteractive():
            return
        for manager in pyplot._pylab_helpers.Gcf.get_all_fig_managers():
            if not (figure := manager.canvas.figure).stale:
                continue
            if is_rendering() and "inline" in pyplot.get_backend() and not _has_draw_callbacks(figure):
                left_to_display.add(figure)
            else:
                figure.canvas.draw_idle()

    # The name is private. In a Matplotlib that has dropped it, nothing calls our replacement.
    vars(pyplot)["_draw_all_if_interactive"] = after_cell


def _has_draw_callbacks(figure: Any) -> bool:
    """Whether any code waits for the figure to be drawn. An animation does, and takes no notice of a display."""
    return bool(figure.canvas.callbacks.callbacks.get("draw_event"))


def _print_figure(
    fig: Any, fmt: str = "png", bbox_inches: object = "tight", base64: bool = False, **options: object
) -> bytes | str | None:
    """Stand in for IPython's `print_figure`, and leave any unusual request to it."""
    picture = _cropped(fig) if (fmt, bbox_inches, options) == ("png", "tight", {}) and fig.axes else None
    if picture is None:
        return _draw_twice(fig, fmt, bbox_inches, base64, **options)
    return b64encode(picture).decode() if base64 else picture


def _cropped(figure: Any) -> bytes | None:
    """Draw the figure, and crop it to a PNG of what is on it. None if it is transparent, or otherwise unusual."""
    from matplotlib import rcParams
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from PIL import Image

    canvas, padding = figure.canvas, rcParams["savefig.pad_inches"]
    *colour, opacity = figure.get_facecolor()
    if not isinstance(canvas, FigureCanvasAgg) or opacity < 1 or isinstance(padding, str):
        return None
    margin = _draw(figure)
    pixels = canvas.buffer_rgba()  # type: ignore[no-untyped-call]
    height, width, _ = pixels.shape
    contents = figure.get_tightbbox(canvas.renderer)
    left, bottom, right, top = contents.extents * figure.dpi + margin
    png = io.BytesIO()
    if -1 <= left < right <= width + 1 and -1 <= bottom < top <= height + 1:
        pad = round(padding * figure.dpi)
        size = (round(right - left) + 2 * pad, round(top - bottom) + 2 * pad)
        cropped = Image.new("RGB", size, tuple(round(255 * part) for part in colour))
        cropped.paste(Image.frombuffer("RGBA", (width, height), pixels), (pad - round(left), pad - round(height - top)))
        cropped.save(png, "png", compress_level=PNG_COMPRESSION)
    else:  # Something lies far outside, such as a legend beside the axes.
        _save(figure, png, "png", contents.padded(padding))
    return png.getvalue()


def _draw(figure: Any) -> int:
    """Draw the figure on its canvas. Returns the width in pixels of the margin that was drawn around it."""
    # A layout keeps the labels inside, and would cost a second drawing.
    if figure.get_layout_engine() or _has_parts_tied_to_canvas(figure):
        figure.canvas.draw()
        return 0
    margin: int = round(MARGIN_INCHES * figure.dpi)
    _save(figure, io.BytesIO(), "raw", figure.bbox_inches.padded(margin / figure.dpi))
    return margin


def _has_parts_tied_to_canvas(figure: Any) -> bool:
    """Whether anything may be placed from the canvas's edge. A margin would move it out, and the crop would lose it."""
    if figure.legends or figure.images or figure.artists or figure.subfigs:
        return True
    parts = (part for owner in (figure, *figure.axes) for part in (*owner.texts, *owner.lines, *owner.patches))
    return any(axes.artists for axes in figure.axes) or any(_is_tied_to_canvas(part, figure) for part in parts)


def _is_tied_to_canvas(part: Any, figure: Any) -> bool:
    """Whether a text or shape is placed in pixels or inches, or is an annotation in the figure's coordinates."""
    from matplotlib.artist import Artist
    from matplotlib.text import Annotation
    from matplotlib.transforms import IdentityTransform

    if isinstance(part, Annotation):
        systems = (part.xycoords, part.anncoords)
        return not all(isinstance(system, str) and "figure" not in system for system in systems)
    transform = Artist.get_transform(part)  # A patch's own method would add the transform of its shape.
    return transform is figure.dpi_scale_trans or isinstance(transform, IdentityTransform)


def _save(figure: Any, file: io.BytesIO, file_format: str, area_in_inches: object) -> None:
    """Draw an area of the figure with its own colours and resolution, as IPython does."""
    look = {"dpi": figure.dpi, "facecolor": figure.get_facecolor(), "edgecolor": figure.get_edgecolor()}
    figure.canvas.print_figure(file, format=file_format, bbox_inches=area_in_inches, **look)
