"""Turn the reference's data into the things that a figure should show, or refuse data that cannot be judged."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ..reading import Array, Compound, Data, Unreadable, as_array
from .categories import Categories
from .charts import Bars, Boxes, HeatMap
from .clouds import Cloud
from .curves import Curve
from .discrete import FEWEST_DRAWS, Histogram, Points
from .series import Demands, inside

Shape = Curve | Points | Histogram | Cloud | Bars | Boxes | HeatMap
Target = Shape | float
"""A number is the place of a mark."""

FEWEST_ON_A_CURVE = 50
MOST_JUMPS = 4
"""How many values of x a curve may have two heights for."""
OTHER_WAYS = "Give a cloud of points to scatters=, and a series of measurements or counts to discrete="


def target_of(kind: str, data: Data, demands: Demands) -> Target:
    """The thing to look for, where `kind` is the option that asks for it. Raises Unreadable if the data do not fit."""
    match kind, data:
        case "scatters", dict():
            return Cloud(np.array(data["x"]), np.array(data["y"]), demands)
        case "bars", dict():
            return Bars(_categories(data), np.array(data["values"]), demands)
        case "boxes", dict():
            return Boxes(_categories(data), np.array(data["values"]), demands)
        case "heatmaps", dict():
            rows, columns = (_categories(data[edge]) if edge in data else None for edge in ("rows", "columns"))
            return HeatMap(np.array(data["values"], dtype=float), rows, columns, demands)
    try:
        numbers = as_array(data)
    except Unreadable as problem:
        raise Unreadable(f"{problem.detail}. For categories use bars=, and for a cloud scatters=") from None
    if np.isnan(numbers).any():
        raise Unreadable("contains NaN")
    if kind == "marks":
        if numbers.size != 1 or np.isinf(numbers).any():
            raise Unreadable("should be one finite number")
        return float(numbers.item())
    if kind == "histograms":
        if numbers.ndim != 1 or len(numbers) < FEWEST_DRAWS or np.isinf(numbers).any():
            raise Unreadable(f"should be a flat sample of {FEWEST_DRAWS} finite draws or more")
        return Histogram(numbers, demands)
    if numbers.ndim != 2 or len(numbers) != 2:
        raise Unreadable("should be a pair (x, y) of equally long arrays")
    x, y = numbers[:, np.isfinite(numbers).all(axis=0)]
    return _curve(x, y, demands) if kind == "curves" else Points(*_by_x(x, y, fewest=2, jumps=0), demands)


def _categories(data: Compound) -> Categories:
    return Categories(data["labels"], data["places"])


def _by_x(x: Array, y: Array, fewest: int, jumps: int) -> tuple[Array, Array]:
    """The points in order of x, with one y for each. Only `jumps` of them may have had two."""
    places, first = np.unique(x, return_index=True)
    if len(np.unique(np.column_stack([x, y]), axis=0)) > len(places) + jumps:
        raise Unreadable("has several values of y for one x. Give a cloud of points to scatters=")
    if len(places) < fewest:
        raise Unreadable(f"needs at least {fewest} different values of x. {OTHER_WAYS}")
    return places, y[first]


def _curve(x: Array, y: Array, demands: Demands) -> Curve:
    x, y = _by_x(x, y, FEWEST_ON_A_CURVE, MOST_JUMPS)
    if not y.any() or (demands.span and not inside(x, demands.span).any()):
        raise Unreadable("is zero everywhere, or has no points inside the span")
    curve = Curve(x, y, demands)
    if curve.is_rough():
        raise Unreadable(f"is too rough to be judged as a curve. {OTHER_WAYS}, or make the grid finer")
    return curve


def note_natural_heights(targets: Collection[Target]) -> None:
    """Tell each target how high it is beside the others: a low prior cannot be blamed for being small."""
    sized = [each for each in targets if isinstance(each, Curve | Points | Cloud)]
    heights = [each.y[inside(each.x, each.demands.span or (-np.inf, np.inf))] for each in sized]
    whole = np.ptp(np.concatenate([[0.0], *heights]))
    for target, own in zip(sized, heights, strict=True):
        if whole and len(own) and (len(sized) > 1 or not target.demands.shifted):
            target.demands = replace(target.demands, natural_height=np.ptp(own) / whole)
