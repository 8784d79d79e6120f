"""Compare values of which either has a unit."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..reading import Array, Compound, Data, Unreadable, as_array
from .criteria import Criteria, Fault
from .evidence import as_numbers, has, holds, items_of
from .tolerance import is_zero_but_for_rounding, last_digit

Compare = Callable[[Data, Data, Criteria], Fault | None]
OTHER_DIMENSIONS = "has a unit that measures something else"
MAYBE_UNIT = Fault("has a unit, which is right only if it is the one that the question asks for", unsure=True)


def compare_quantities(expected: Data, found: Data, criteria: Criteria, compare: Compare) -> Fault | None:
    """The fault in a quantity. A bare number is read in the reference's unit. `compare` judges bare numbers."""
    if not has(expected, "magnitude"):
        if has(found, "magnitude"):
            return _against_bare_number(expected, found, criteria, compare)
        return compare(expected, found, criteria)
    right = as_numbers(expected["magnitude"])
    if has(found, "magnitude") and found["dimensions"] != expected["dimensions"]:
        return Fault(OTHER_DIMENSIONS, of_form=True)
    if not has(found, "magnitude") and criteria.typed and expected["dimensions"]:
        return Fault("has no unit", of_form=True)
    if right is None:
        numbers = _scaled(found["magnitude"], found["scale"] / expected["scale"]) if has(found, "magnitude") else found
        return compare(expected["magnitude"], numbers, criteria)
    if criteria.atol is None and not is_zero_but_for_rounding(np.abs(right)).any():
        criteria = replace(criteria, atol=0.0)  # With a unit, 1e-16 is as ordinary a size as any.
    if not has(found, "magnitude"):
        fault = compare(right.tolist(), found, criteria)
        # A ratio that the reference left as m/km is a pure number all the same.
        is_ratio = not expected["dimensions"] and "/" in expected["unit"]
        return fault if not is_ratio else compare((right * expected["scale"]).tolist(), found, criteria)
    given = as_array(found["magnitude"], missing=True)
    ratio, converted = found["scale"] / expected["scale"], _converted(given, found, expected)
    with np.errstate(all="ignore"):
        if given.shape == right.shape and found["offset"] == expected["offset"] == 0:
            # The student may have rounded in their own unit.
            is_near = np.abs(given - right / ratio) <= last_digit(right / ratio, criteria.digits) / 2
            converted = np.where(is_near, right, converted)
    return compare(right.tolist(), converted.tolist(), criteria)


def in_units_of(model: Data, data: Data, *, is_difference: bool = False) -> Data:
    """Well-formed data, with bare numbers in the model's unit for each quantity where the model has one."""
    if has(model, "magnitude") and has(data, "magnitude"):
        if data["dimensions"] != model["dimensions"]:
            raise Unreadable(OTHER_DIMENSIONS)
        unit = data | {"offset": model["offset"]} if is_difference else data
        numbers: Data = _converted(as_array(data["magnitude"], missing=True), unit, model).tolist()
        return numbers
    if has(model, "magnitude") and isinstance(data, list):
        return [in_units_of(model, each, is_difference=is_difference) for each in data]
    if isinstance(model, list) and holds(data, "magnitude") and len(items := items_of(data) or ()) == len(model):
        return [in_units_of(*pair, is_difference=is_difference) for pair in zip(model, items, strict=True)]
    return data


def _converted(numbers: Array, source: Compound, target: Compound) -> Array:
    """Numbers in the unit of one quantity, converted to that of another."""
    ratio, shift = source["scale"] / target["scale"], (source["offset"] - target["offset"]) / target["scale"]
    with np.errstate(all="ignore"):
        converted: Array = numbers * ratio + shift
    return converted


def _scaled(numbers: Data, ratio: float) -> Data:
    """Plain data that holds complex numbers, multiplied."""
    if has(numbers, "complex"):
        return {"complex": _scaled(numbers["complex"], ratio)}
    if isinstance(numbers, list):
        return [_scaled(each, ratio) for each in numbers]
    return numbers * ratio if isinstance(numbers, int | float) else numbers


def _against_bare_number(expected: Data, found: Compound, criteria: Criteria, compare: Compare) -> Fault | None:
    """The fault in a quantity, where the reference has no unit. One that fits as given or in SI units is in doubt."""
    given = as_array(found["magnitude"], missing=True)
    with np.errstate(all="ignore"):
        in_si = compare(expected, (given * found["scale"] + found["offset"]).tolist(), criteria)
    if in_si is None and not found["dimensions"]:
        return None
    if in_si is None:
        return MAYBE_UNIT
    return compare(expected, given.tolist(), criteria) or MAYBE_UNIT
