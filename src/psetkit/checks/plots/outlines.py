"""Outline what a figure shows in place of what was asked, in numbers that depend little on how it was drawn."""

import numpy as np

from ..misses import MOST_NUMBERS, located
from ..reading import Array
from ..verdicts import Miss
from .charts import ByCategory, HeatMap
from .clouds import Cloud
from .curves import Curve
from .discrete import Histogram, Points
from .panels import MARK_BY_VALUE, MARK_BY_WIDTH, Panel
from .series import FEWEST_POINTS, Series, inside
from .targets import Shape, Target

SHARES = np.linspace(0.1, 0.9, 5)
ALIKE = 0.03
"""Two drawings are alike if they differ by less than this share of their height or width."""
SAMPLES_ALIKE = 0.1
"""The same, for drawings of random samples."""
LOW_END = 0.2
"""A curve is a peak if both of its ends are below this share of its height."""


def target_in_words(target: Target) -> str:
    """What was asked for, in a few words and numbers."""
    match target:
        case float():
            return f"a mark at {target:.4g}"
        case Curve() | Points():
            return _shape_in_words(*_within_span(target, target.x, target.y))
        case Histogram():
            return _spread_in_words(target.sample)
        case Cloud():
            return _cloud_in_words(target.x, target.y)
        case HeatMap():
            return _spread_in_words(target.values)
        case _:
            return _spread_in_words(target.heights)


def miss_of(target: Target, spare: list[Series], panels: list[Panel]) -> Miss:
    """How the attempt at a target differs from it. That is the nearest `spare` series, which shows nothing else."""
    key = target_in_words(target)
    if isinstance(target, float):
        marks = [(abs(x - target), x, panel.width) for panel in panels for x in panel.marks]
        if not marks:
            return Miss(key, "no mark")
        _, x, width = min(marks)
        return located(key, f"a mark at {x:.4g}", [x], min(MARK_BY_WIDTH * width, MARK_BY_VALUE * abs(x)))
    drawn = [each.only(np.isfinite(each.y)) for each in spare if each.kind in target.kinds]
    if isinstance(target, Curve | Points | Histogram):
        drawn = [each for each in drawn if each.has_shape()]
    if not (drawn := [each for each in drawn if len(each.x)]):
        return Miss(key, "nothing of the kind")
    return located(key, *_outline(target, min(drawn, key=lambda series: _distance(target, series))))


def _distance(target: Shape, series: Series) -> float:
    """How unlike the target a series is. Where shapes cannot be compared, the longest series is the nearest."""
    if isinstance(target, Histogram):
        return float(np.abs(_quantiles(_as_sample(target, series)) - _quantiles(target.sample)).sum())
    if not isinstance(target, Curve | Points):
        return -series.count
    ours, theirs = _levelled(target, target.y), _levelled(target, np.interp(target.x, series.x, series.y))
    return float(np.nan_to_num(np.abs(ours / np.abs(ours).max() - theirs / np.abs(theirs).max()), nan=1).mean())


def _outline(target: Shape, series: Series) -> tuple[str, Array, Array | float]:
    """A series in words; in numbers; and how far from those a like drawing's may be."""
    if isinstance(target, Curve | Points):
        x, y = _within_span(target, series.x, series.y)
        return _shape_in_words(x, y), *_shape_in_numbers(target, x, _levelled(target, y))
    if isinstance(target, Histogram):
        places = _quantiles(sample := _as_sample(target, series))
        return _spread_in_words(sample), places, SAMPLES_ALIKE * np.ptp(places)
    if isinstance(target, Cloud):
        places = np.array([_quantiles(series.x), _quantiles(series.y)])
        return _cloud_in_words(series.x, series.y), places, ALIKE * np.ptp(places, axis=1, keepdims=True)
    values = series.grid.values if series.grid else series.y
    ordered = np.sort(values[np.isfinite(values)])
    size = np.abs(ordered).max(initial=0) if isinstance(target, ByCategory) and target.demands.rescaled else 1.0
    return _spread_in_words(values), ordered / size, ALIKE / 3 * np.abs(ordered / size).max(initial=0)


def _shape_in_numbers(target: Curve | Points, x: Array, y: Array) -> tuple[Array, Array]:
    """Where a peak lies, or else a curve's heights at telling places; and how far off a like drawing's may be."""
    height = np.abs(y).max()
    if isinstance(target, Curve) and np.abs(y[[0, -1]]).max() < LOW_END * height:
        # Squared, so that it matters little how much of the tails was drawn.
        area = np.append(0, np.cumsum((y[1:] ** 2 + y[:-1] ** 2) * np.diff(x)))
        numbers = np.interp(SHARES * area[-1], area, x)
        step = np.interp(numbers, x[1:], np.diff(x))
        allowed = ALIKE * np.ptp(numbers) + step / 2
    else:
        outside = 0.0 if isinstance(target, Points) else None
        heights = np.interp(_telling_places(target), x, y, left=outside, right=outside)
        height = np.abs(heights).max()
        numbers, allowed = heights / height, np.full(len(heights), ALIKE)
    if target.demands.rescaled:
        return numbers, allowed
    return np.append(numbers, height), np.append(allowed, ALIKE * height)


def _telling_places(target: Curve | Points) -> Array:
    """Values of x that are evenly spaced along the target, and so closer where it rises or falls."""
    x, y = _within_span(target, target.x, target.y)
    length = np.append(0, np.cumsum(np.diff(x) / np.ptp(x) / 4 + np.abs(np.diff(y)) / (np.ptp(y) or 1.0)))
    places: Array = x[np.searchsorted(length, np.linspace(0.05, 0.95, MOST_NUMBERS - 1) * length[-1])]
    return places


def _within_span(target: Curve | Points, x: Array, y: Array) -> tuple[Array, Array]:
    kept = inside(x, target.demands.span or (-np.inf, np.inf))
    return (x[kept], y[kept]) if kept.sum() >= FEWEST_POINTS else (x, y)


def _levelled(target: Curve | Points, y: Array) -> Array:
    return y - y.max() if target.demands.shifted else y


def _as_sample(target: Histogram, series: Series) -> Array:
    return target.like(series.readings()[-1]).sample


def _quantiles(values: Array) -> Array:
    return np.quantile(values, SHARES)


def _shape_in_words(x: Array, y: Array) -> str:
    high = x[y >= (y.min() + y.max()) / 2]
    top = f"{y.max():.4g} at x = {x[y.argmax()]:.4g}"
    return f"a top of {top}, and over half as high from {high[0]:.4g} to {high[-1]:.4g}"


def _spread_in_words(values: Array) -> str:
    low, middle, high = np.nanquantile(values, [0, 0.5, 1])
    return f"from {low:.4g} to {high:.4g}, with a median of {middle:.4g}"


def _cloud_in_words(x: Array, y: Array) -> str:
    return f"x {_spread_in_words(x)}; y {_spread_in_words(y)}"
