"""The forms of plain data that `reading.plain` makes, and the ways to take them apart.

| Value | Data |
|---|---|
| A dict | `labels`, `values` |
| A Series | those, the `names` of its index's levels, and its own `name` |
| A table | `labels` and `values` of its columns, its `index`, and the `names` of that |
| A set | `set` |
| A date or time, a period, a duration | `date` in ISO form; `period` as text; `seconds` |
| A complex number, an integer past any float | `complex`; `huge` in hexadecimal |
| A quantity | `magnitude`, and what `unit_reading.unit_of` gives |
| Anything else | `type` |
"""

import zlib
from collections.abc import Iterator
from datetime import datetime
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..reading import DEEPEST, Array, Compound, Data, Unreadable, as_array
from ..reading import has as has

LARGEST_NUMBER = 2**1000
EXACT_INTEGERS = 2**53
"""Up to this, a float holds every integer."""
WIDEST_SCALE = 1e100
"""How many times larger or smaller than its SI unit a quantity's unit may be."""
LARGEST_IN_FULL = 1e15
"""A smaller whole number is written with all its digits."""
BRIEF_VALUES = 12
BRIEF_CHARACTERS = 40


def require_well_formed(data: object) -> None:
    """Refuse what `plain` cannot have made, so that the comparison can rely on the forms above."""
    if not _is_well_formed(data, 0):
        raise Unreadable("could not be read")


def _is_well_formed(data: object, depth: int) -> bool:
    def are(items: list[Data]) -> bool:
        return all(type(item) is float or _is_well_formed(item, depth + 1) for item in items)

    if depth > 2 * DEEPEST:
        return False
    if isinstance(data, list):
        return are(data)
    if not isinstance(data, dict):
        return abs(data) < LARGEST_NUMBER if isinstance(data, int) else isinstance(data, float | str | None)
    match data:
        case {"labels": list(labels), "values": list(values), "index": list(index), "names": list(names)}:
            is_square = all(isinstance(column, list) and len(column) == len(index) for column in values)
            fits = len(data) == 4 and is_square and len(labels) == len(values) and _fits_levels(index, names)
            return fits and are([labels, values, index, names])
        case {"labels": list(labels), "values": list(values), "names": list(names), "name": name}:
            fits = len(data) == 4 and len(labels) == len(values) and _fits_levels(labels, names)
            return fits and are([labels, values, names, name])
        case {"labels": list(labels), "values": list(values)}:
            return len(data) == 2 and len(labels) == len(values) and are([labels, values])
        case {"magnitude": numbers, "unit": str(), "dimensions": str(), "scale": float(scale), "offset": float(offset)}:
            is_sane = 1 / WIDEST_SCALE < scale < WIDEST_SCALE and abs(offset) < WIDEST_SCALE
            return len(data) == 5 and is_sane and are([numbers])
        case {"set": list(members)}:
            return len(data) == 1 and are(members)
        case {"date": str(text)}:
            return len(data) == 1 and moment_of(text) is not None
        case {"period": str()} | {"huge": str()} | {"type": str()} | {"seconds": float()}:
            return len(data) == 1
        case {"complex": [float(), float()]}:
            return len(data) == 1
    return False


def _fits_levels(index: list[Data], names: list[Data]) -> bool:
    """Whether each label of an index has as many levels as there are names."""
    return len(names) == 1 or (bool(names) and all(isinstance(row, list) and len(row) == len(names) for row in index))


def moment_of(text: str) -> datetime | None:
    """The time that ISO text names, if it does."""
    try:
        return datetime.fromisoformat(text.strip())
    except ValueError:
        return None


def is_missing(data: object) -> bool:
    """Whether it is None or NaN."""
    return data is None or (isinstance(data, float) and data != data)


def is_number(data: object) -> bool:
    """Whether it is a number or a missing value."""
    return isinstance(data, int | float | None)


def are_numbers(items: list[Data]) -> bool:
    """Whether each is a number or a missing value."""
    return set(map(type, items)) <= {float, int, bool, type(None)}


def items_of(data: Data) -> list[Any] | None:
    """What a collection holds, without its labels: for a table, its rows. None for a single value."""
    match data:
        case list():
            return data
        case {"index": _, "labels": labels, "values": columns}:
            return [{"labels": labels, "values": list(row)} for row in zip(*columns, strict=True)]
        case {"values": list(items)} | {"set": list(items)}:
            return items
        case {"magnitude": list(items), **unit}:
            return [{"magnitude": item, **unit} for item in items]
    return None


def dicts_in(data: Data) -> Iterator[Compound]:
    """All that it is or holds, labels aside, that is not a number, text or a list."""
    if isinstance(data, dict):
        yield data
        for field in data.keys() & {"values", "set", "magnitude"}:
            yield from dicts_in(data[field])
    elif isinstance(data, list) and not {list, dict}.isdisjoint(map(type, items := _flattened(data))):
        for item in items:
            yield from dicts_in(item)


def singles_in(data: Data) -> Iterator[Data]:
    """The single values that it is or holds."""
    items = items_of(data)
    if items is None:
        yield data
    elif {list, dict}.isdisjoint(map(type, items := _flattened(items))):
        yield from items
    else:
        for item in items:
            yield from singles_in(item)


def _flattened(items: list[Any]) -> list[Data]:
    """The entries of an array's rows, which are far quicker to go through as one list."""
    while set(map(type, items)) == {list}:
        items = list(chain.from_iterable(items))
    return items


def holds(data: Data, *fields: str) -> bool:
    """Whether it is, or holds, data with one of these fields."""
    return any(not each.keys().isdisjoint(fields) for each in dicts_in(data))


def numbers_in(data: Data) -> list[float]:
    """Every number that the data holds, among whatever else."""
    singles = (each["magnitude"] if has(each, "magnitude") else each for each in singles_in(data))
    return [float(each) for each in singles if isinstance(each, int | float)]


def as_numbers(data: Data) -> Array | None:
    """The data as an array of floats, with NaN for what is missing; None if it is not such an array."""
    try:
        is_bare = isinstance(data, list) and are_numbers(_flattened(data))
        return np.array(data, dtype=float) if is_bare else as_array(data, missing=True)
    except ValueError:
        return None


def uniform_array(data: Data) -> Array | None:
    """A regular list of floats with no NaN, or of integers that floats hold exactly, as an array. Otherwise None."""
    if not isinstance(data, list) or (types := set(map(type, _flattened(data)))) not in ({float}, {int}):
        return None
    try:
        array: Array = np.array(data, dtype=types.pop())
    except (ValueError, OverflowError):
        return None
    if array.dtype.kind == "f":
        return None if np.isnan(array).any() else array
    return array if np.all(np.abs(array, dtype=float) < EXACT_INTEGERS) else None


def as_complex(items: list[Data]) -> Array | None:
    """A flat list of numbers, real or not, as a complex array. None if it holds anything else."""
    if not all(has(each, "complex") or isinstance(each, int | float) for each in items):
        return None
    return np.array([complex(*each["complex"]) if has(each, "complex") else each for each in items], dtype=complex)


def without_labels(data: Data) -> Data:
    """The data as nested lists."""
    items = items_of(data)
    return data if items is None else [item if is_number(item) else without_labels(item) for item in items]


def in_brief(values: ArrayLike) -> str:
    """Numbers as short text, which is equal for answers that agree to four digits."""
    return _shortened([_number_text(value) for value in np.ravel(values).tolist()])


def summary(data: Data) -> str:
    """Any data as short text, which is equal for like answers. It is never empty."""
    return _shortened(_texts(data)) or "nothing"


def _texts(data: Data) -> list[str]:
    items = items_of(data)
    if items is None:
        return [_single_text(data)]
    if isinstance(data, list) and set(map(type, data)) <= {float, int}:
        return list(map(_number_text, data))
    if has(data, "labels"):
        labels = data["index" if "index" in data else "labels"]
        if not all(isinstance(label, int) for label in labels) or "names" not in data or any(data["names"]):
            pairs = zip(labels, items, strict=False)
            return sorted(f"{' '.join(_texts(label))}: {' '.join(_texts(item))}" for label, item in pairs)
    return [text for item in items for text in _texts(item)]


def _single_text(data: Data) -> str:
    if isinstance(data, int | float | None):
        return _number_text(float("nan") if data is None else data)
    if has(data, "magnitude"):
        return f"{summary(data['magnitude'])} {data['unit']}"
    if has(data, "date"):
        return str(data["date"]).removesuffix("T00:00:00")
    if has(data, "seconds"):
        return f"{_number_text(data['seconds'])} s"
    return str(next(iter(data.values()))) if isinstance(data, dict) else str(data)


def _number_text(value: float) -> str:
    return f"{value:.0f}" if value % 1 == 0 and abs(value) < LARGEST_IN_FULL else f"{value:.4g}"


def _shortened(texts: list[str]) -> str:
    """The first few texts, with a digest of them all if any is left out or cut short."""
    shown = [text[:BRIEF_CHARACTERS].encode(errors="replace").decode() for text in texts[:BRIEF_VALUES]]
    rest = f", ... #{zlib.crc32(' '.join(texts).encode(errors='replace')):08x}" if shown != texts else ""
    return ", ".join(shown) + rest
