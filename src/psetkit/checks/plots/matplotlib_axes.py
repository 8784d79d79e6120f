"""What the positions on a Matplotlib x axis stand for. This runs beside student code."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .description import floats, number_in


@dataclass(frozen=True)
class Scale:
    """From positions to the numbers that a reader takes from the axis."""

    read: Callable[[Any], Any] = np.asarray
    dates: bool = False
    categories: bool = False
    named: bool = False
    """Its ticks are words."""
    unclear: bool = False


def scale_of(axes: Any) -> Scale:
    to_years = _date_scale(axes)
    return Scale(to_years, dates=True) if to_years else _tick_scale(axes)


def _tick_scale(axes: Any) -> Scale:
    """From positions to the numbers that their tick labels show, where the two differ."""
    axis = axes.xaxis
    formatter = axis.get_major_formatter()
    if type(formatter).__name__ not in ("FixedFormatter", "FuncFormatter", "StrCategoryFormatter"):
        return Scale()
    ticks = floats(axis.get_major_locator()())
    if (ticks != np.round(ticks)).any():
        return Scale()
    texts = dict(zip(ticks, map(str, formatter.format_ticks(ticks)), strict=True))
    numbers = {tick: number_in(text) for tick, text in sorted(texts.items()) if text.strip()}
    at, values = np.array([pair for pair in numbers.items() if pair[1] is not None]).reshape(-1, 2).T
    if len(at) < 2:
        return Scale(named=True)
    slope = (values[-1] - values[0]) / (at[-1] - at[0])
    if slope and np.allclose(np.diff(values), slope * np.diff(at)):
        return Scale(lambda x: values[0] + slope * (x - at[0]))
    if axes.get_xscale() != "linear":
        return Scale()
    # Categories need not be in order, so the ends of the axis say nothing about which are in view.
    low, high = sorted(axes.get_xlim())
    seen = values[(low <= at) & (at <= high)]

    def category(x: Any) -> Any:
        ends = [seen.min() - 0.5, seen.max() + 0.5]
        return np.select([x <= low, x >= high], ends, np.interp(np.round(x), at, values))

    return Scale(category, categories=True, unclear=bool((np.diff(at) > 1).any()))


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
