"""Read the limits, ticks and dates of a Matplotlib axis. This runs beside student code."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from ..reading import Array, NotebookValue
from .axis_scales import Axis
from .description import floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def read_axis(axes: "Axes", axis: NotebookValue) -> Axis:
    """Describe the x or y `axis` of a set of `axes`."""
    first, last = axis.get_view_interval()
    formatter, locator = axis.get_major_formatter(), axis.get_major_locator()
    to_years, ticks = _date_scale(axes, axis), {}
    if not to_years and type(formatter).__name__ in ("FixedFormatter", "FuncFormatter", "StrCategoryFormatter"):
        at = floats(locator())
        ticks = dict(zip(at.tolist(), map(str, formatter.format_ticks(at)), strict=True))
    # set_xticklabels without set_xticks puts its texts on whichever ticks there are.
    kinds = {type(locator).__name__, type(formatter).__name__}
    listed = bool(ticks) and not kinds.isdisjoint({"FixedLocator", "StrCategoryLocator", "FixedFormatter"})
    return Axis((first, last), axis.get_scale() == "linear", ticks, listed, to_years)


def _date_scale(axes: "Axes", axis: NotebookValue) -> Callable[[Array], Array] | None:
    """From positions on an axis of dates to years, with 1 January 1900 as 1900.0."""
    from matplotlib.dates import date2num

    converter = type(axis.get_converter() if hasattr(axis, "get_converter") else axis.converter).__name__
    years = np.arange(1000, 3001)
    if "Period" in converter or (axis is axes.xaxis and getattr(axes, "freq", None) is not None):
        import pandas as pd

        frequency = getattr(axes, "freq", None) or axis.freq
        first, last = (pd.Period(f"{year}-01-01", freq=frequency).ordinal for year in (1900, 2100))
        return lambda x: 1900 + 200 * (x - first) / (last - first)
    if "Date" in converter:
        starts = date2num((years - 1970).astype("datetime64[Y]"))  # type: ignore[no-untyped-call]
        return lambda x: np.interp(x, starts, years)
    return None
