"""Where Plotly puts numbers, dates and categories on an axis. This runs beside student code."""

import base64
import datetime
import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike

from ..figure_labels import PlotlyPart
from ..reading import Array
from .axis_scales import Axis, years_of
from .description import MOST_POINTS, floats

MARGIN = 0.02
"""Left on each side of the data by an axis that sets its own range."""


def as_array(values: object) -> Array:
    """A trace's values as an array. Since version 6, Plotly keeps arrays of numbers as Base64."""
    if not isinstance(values, dict):
        return np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    array = np.frombuffer(base64.b64decode(values["bdata"]), dtype=values["dtype"])
    return array.reshape([int(size) for size in re.findall(r"\d+", str(values.get("shape", "")))] or -1)


class PlotlyAxis:
    """One axis, such as "x2". Plotly lays it out in the browser, so this works out what it would show."""

    def __init__(self, name: str, layout: PlotlyPart) -> None:
        self.name = name
        self._settings = layout.get(f"{name[0]}axis{name[1:]}", {})
        self.base = self._settings.get("overlaying", name)
        self.is_log = self._settings.get("type") == "log"
        self._kind = {"linear": "number", "log": "number"}.get(kind := self._settings.get("type", "-"), kind)
        listed = self._settings.get("categoryarray", ()) if self._order == "array" else ()
        self._listed = [_text(each) for each in as_array(listed)]
        self._categories: dict[str, int] = {}
        self._totals: dict[float, float] = defaultdict(float)
        self._ends: list[float] = []

    @property
    def has_categories(self) -> bool:
        return bool(self._kind == "category")

    @property
    def _order(self) -> str:
        return str(self._settings.get("categoryorder", "array"))

    def place(self, values: object, heights: Array | None = None) -> Array:
        """The positions of some values, for which the axis then makes room."""
        values = as_array(values)
        if self._kind == "-":
            self._kind = _kind_of(values)
        positions = self._positions(values)
        self.reach(positions)
        if heights is not None:
            self.weigh(positions, heights)
        return positions

    def reach(self, *positions: ArrayLike) -> None:
        """Make room on the axis for these positions."""
        known = np.concatenate([floats(each) for each in positions])
        known = known[np.isfinite(known) & ((known > 0) | (not self.is_log))]
        if len(known):
            self._ends += [known.min(), known.max()]

    def weigh(self, positions: Array, heights: Array) -> None:
        """Note the heights of categories, by which the axis may be sorted."""
        if self.has_categories and self._order.startswith(("total", "sum")):
            for position, height in zip(positions, np.nan_to_num(floats(heights)), strict=True):
                self._totals[position] += height

    def _positions(self, values: Array) -> Array:
        if self._kind == "date":
            return years_of([_moment(each) for each in values] if values.dtype.kind in "OU" else values)
        if not self.has_categories:
            return floats(values)
        texts = [_text(each) for each in values]
        for text in dict.fromkeys([*(each for each in self._listed if each in texts), *filter(None, texts)]):
            self._categories.setdefault(text, len(self._categories))
        return np.array([self._categories.get(text, np.nan) for text in texts], dtype=float)

    def described(self) -> Axis:
        """The axis as it ends up, once everything has been placed on it."""
        ticks = {float(at): text for text, at in self._categories.items()}
        if "ticktext" in self._settings and "tickvals" in self._settings:
            with suppress(TypeError, ValueError):
                at = as_array(self._settings["tickvals"])
                at = floats(at) if _kind_of(at) == "number" else self._positions(at)
                ticks = dict(zip(at[np.isfinite(at)], map(str, as_array(self._settings["ticktext"])), strict=False))
        ticks = ticks if len(ticks) <= MOST_POINTS else {}
        to_years = np.asarray if self._kind == "date" else None
        return Axis(self._limits(), not self.is_log, ticks, bool(ticks), to_years, self._ranks())

    def _limits(self) -> tuple[float, float]:
        low, high = (min(self._ends), max(self._ends)) if self._ends else (0.0, 1.0)
        if self._settings.get("rangemode") == "tozero" and not self.is_log:
            low, high = min(low, 0), max(high, 0)
        margin = 0.5 if self.has_categories else MARGIN * (high - low) or 1.0
        limits = [low - margin, high + margin]
        automatic = self._settings.get("autorange", False)
        if automatic == "reversed":
            limits.reverse()
        stated = () if automatic in (True, "reversed") else self._settings.get("range", ())
        for side, end in enumerate(stated):
            if end is not None and self._kind == "date":
                limits[side] = float(years_of(_moment(end)))
            elif end is not None:
                limits[side] = 10.0**end if self.is_log else end
        return float(limits[0]), float(limits[1])

    def _ranks(self) -> dict[float, int]:
        """Where each category ends up, once the axis has sorted them."""
        by, _, direction = self._order.partition(" ")
        keys: dict[str, Callable[[str], float | str]] = {
            "array": lambda text: self._listed.index(text) if text in self._listed else len(self._listed),
            "category": str,
            "total": lambda text: self._totals[self._categories[text]],
            "sum": lambda text: self._totals[self._categories[text]],
        }
        key = keys.get(by, lambda text: self._categories[text])
        order = sorted(self._categories, key=key, reverse=direction == "descending")
        return {float(self._categories[text]): rank for rank, text in enumerate(order)}


def _kind_of(values: Array) -> str:
    """The type of axis that Plotly chooses for these values."""
    first = next((each for each in values if _text(each)), 0)
    if isinstance(first, np.datetime64 | datetime.date) or re.match(r"\d{4}-\d\d(-\d\d|$)", str(first)):
        return "date"
    return "category" if isinstance(first, str | bool | np.bool_) else "number"


def _text(value: object) -> str:
    """A value as text, which is empty for a missing one."""
    return "" if value is None or value != value else str(value)


def _moment(value: object) -> np.datetime64:
    """A date without its time zone, which Plotly ignores."""
    return np.datetime64(_text(value)[:19] or "NaT", "s")
