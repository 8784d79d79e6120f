"""What the positions on an axis stand for, whichever library drew it. This runs beside student code."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ..reading import Array
from .description import LONGEST_LABEL


@dataclass(frozen=True)
class Axis:
    """One axis as it is drawn."""

    limits: tuple[float, float]
    """From the left or the bottom, so that those of an inverted axis fall."""
    linear: bool = True
    ticks: dict[float, str] = field(default_factory=dict)
    """The texts on its ticks, unless they are simply the positions."""
    listed: bool = False
    """Its ticks were placed one by one, as for categories."""
    to_years: Callable[[Array], Array] | None = None
    """For an axis of dates: from positions to years."""
    ranks: dict[float, int] = field(default_factory=dict)
    """Where each category is shown, if the axis moves them about."""

    def order_of(self, positions: Array) -> Array:
        """Numbers that rise from left to right, or from bottom to top."""
        moved = np.array([self.ranks.get(position, position) for position in positions])
        return moved if self.limits[0] < self.limits[1] else -moved

    def names_at(self, positions: Array) -> list[str]:
        """The text on the tick of each position. A tick names only what is drawn nearest to it."""
        names = [""] * len(positions)
        ticks = self.ticks if self.listed else {}
        reach = np.diff(sorted(ticks)).min() / 2 if len(ticks) > 1 else 0.5
        for tick, text in ticks.items():
            distances = np.nan_to_num(np.abs(positions - tick), nan=np.inf)
            if distances.min() < reach:
                names[distances.argmin()] = text.strip()[:LONGEST_LABEL]
        return names


@dataclass(frozen=True)
class Scale:
    """From positions to the numbers that a reader takes from the axis."""

    read: Callable[[Array], Array] = np.asarray
    categories: bool = False
    unclear: bool = False
    """Its ticks do not give a number for every place."""


def scale_of(axis: Axis) -> Scale:
    """How to read an axis whose ticks may show other numbers than their positions, as on a pandas bar chart."""
    if axis.to_years:
        return Scale(axis.to_years)
    if not axis.ticks or any(tick != round(tick) for tick in axis.ticks):
        return Scale()
    numbers = {tick: _number_in(text) for tick, text in sorted(axis.ticks.items())}
    at, values = np.array([pair for pair in numbers.items() if pair[1] is not None]).reshape(-1, 2).T
    if len(at) < 2:
        return Scale(unclear=True)
    slope = (values[-1] - values[0]) / (at[-1] - at[0])
    if slope and np.allclose(np.diff(values), slope * np.diff(at)):
        return Scale(lambda x: values[0] + slope * (x - at[0]))
    if not axis.linear:
        return Scale()
    # Categories need not be in order, so the ends of the axis say nothing about which are in view.
    low, high = sorted(axis.limits)
    seen = values[(low <= at) & (at <= high)]

    def category(x: Array) -> Array:
        ends = [seen.min() - 0.5, seen.max() + 0.5]
        numbers: Array = np.select([x <= low, x >= high], ends, np.interp(np.round(x), at, values))
        return numbers

    return Scale(category, categories=True, unclear=bool((np.diff(at) > 1).any()))


def years_of(dates: object) -> Array:
    """Dates as years, with 1 January 1900 as 1900.0, and NaN for a missing one."""
    moments = np.asarray(dates, dtype="datetime64[s]")
    year = moments.astype("datetime64[Y]")
    start, end = year.astype(moments.dtype), (year + 1).astype(moments.dtype)
    years: Array = 1970 + year.astype(float) + (moments - start) / (end - start)
    return years


def _number_in(label: str) -> float | None:
    """The number on a tick, or the year of a date."""
    text = re.sub(r"^(\d{4})-\d\d-\d\d.*", r"\1", label.strip(" $").replace("−", "-").replace(",", ""))
    return float(text) if re.fullmatch(r"-?\d+\.?\d*(e[-+]?\d\d?)?", text) else None
