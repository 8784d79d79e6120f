"""Draw an inline figure once and crop it, where IPython draws it twice: first to measure it, then for real."""

import base64 as encoding
import io
from typing import Any

from IPython.core import pylabtools

_draw_twice: Any = pylabtools.print_figure


def install() -> None:
    pylabtools.print_figure = _print_figure


def _print_figure(fig: Any, fmt: str = "png", bbox_inches: Any = "tight", base64: bool = False, **options: Any) -> Any:
    picture = _cropped(fig) if (fmt, bbox_inches, options) == ("png", "tight", {}) and fig.axes else None
    if picture is None:
        return _draw_twice(fig, fmt, bbox_inches, base64, **options)
    return encoding.b64encode(picture).decode() if base64 else picture


def _cropped(figure: Any) -> bytes | None:
    """The figure as a cropped PNG; None if anything lies outside the canvas, such as a legend beside the axes."""
    from matplotlib import rcParams
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from PIL import Image

    canvas, padding = figure.canvas, rcParams["savefig.pad_inches"]
    if not isinstance(canvas, FigureCanvasAgg) or figure.get_facecolor()[3] < 1 or isinstance(padding, str):
        return None
    canvas.draw()  # type: ignore[no-untyped-call]
    picture = Image.frombuffer("RGBA", canvas.get_width_height(physical=True), canvas.buffer_rgba())  # type: ignore[no-untyped-call]
    left, bottom, right, top = figure.get_tightbbox().extents * figure.dpi
    if not (-1 <= left < right <= picture.width + 1 and -1 <= bottom < top <= picture.height + 1):
        return None
    pad = round(padding * figure.dpi)
    size = (round(right - left) + 2 * pad, round(top - bottom) + 2 * pad)
    cropped = Image.new("RGB", size, tuple(round(255 * part) for part in figure.get_facecolor()[:3]))
    cropped.paste(picture, (pad - round(left), pad - round(picture.height - top)))
    png = io.BytesIO()
    cropped.save(png, "png", compress_level=3)
    return png.getvalue()
