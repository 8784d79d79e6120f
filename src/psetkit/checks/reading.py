"""Turn whatever holds a student's answer into plain data, and say what is wrong with its form.

This file is also copied into each release, so that the self-check and the judge read an answer alike.
"""

import datetime
import numbers
import re
import zlib
from collections.abc import Callable, Mapping, MappingView, Sequence
from typing import Any

import numpy as np

MOST_VALUES = 250_000
LONGEST_TEXT = 20_000
DEEPEST = 20
KINDS = {"function": "a function", "method": "a function", "rv_": "a distribution"}
KINDS_BY_FIELD = {
    "index": "a table",
    "labels": "a collection with labels",
    "set": "a set",
    "date": "a date",
    "period": "a date",
    "seconds": "a duration",
    "complex": "a complex number",
    "huge": "a huge integer",
    "magnitude": "a quantity",
}


class Unreadable(ValueError):
    """An answer of the wrong form. The message goes on from the answer's name: "is None".

    It goes into feedback, so it quotes nothing of the answer. `detail` may, for the self-check and for the author.
    """

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(message)
        self.detail = detail or message


class WrongShape(Unreadable):
    """Its message gives the shape that was asked for."""


def plain(value: Any, unit_of: Callable[[Any], dict[str, Any]] | None = None, depth: int = 0) -> Any:
    """A value as JSON: None, numbers, text, lists, and the dicts that `comparison/evidence.py` lists for all else.

    Without `unit_of`, which describes a quantity's unit, a quantity is read as its bare numbers.
    """
    if depth > DEEPEST:
        raise Unreadable("is nested too deeply")

    def each(items: Any) -> list[Any]:
        _require_small(len(items))
        return [item if type(item) is float else plain(item, unit_of, depth + 1) for item in items]

    library = type(value).__module__.partition(".")[0]
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, str):
        rest = value[LONGEST_TEXT:].encode(errors="replace")
        return str(value)[:LONGEST_TEXT] + (f"#{zlib.crc32(rest)}" if rest else "")
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, numbers.Integral) and not isinstance(value, np.timedelta64):
        return int(value) if int(value).bit_length() < 1000 else {"huge": hex(int(value))}
    if is_quantity(value):
        magnitude = plain(value.magnitude if library == "pint" else value.value, None, depth + 1)
        return {"magnitude": magnitude, **unit_of(value)} if unit_of else magnitude
    if library == "pandas" and hasattr(value, "iloc"):
        _require_small(value.size)
        index, names = each(value.index), each(value.index.names)
        if value.ndim == 1:
            return {"labels": index, "values": each(value.tolist()), "names": names, "name": plain(value.name)}
        columns = [each(column.tolist()) for _, column in value.items()]
        return {"labels": each(value.columns), "values": columns, "index": index, "names": names}
    if library == "polars" and hasattr(value, "columns"):
        _require_small(value.height * value.width)
        columns = [each(column.to_list()) for column in value.get_columns()]
        return {"labels": value.columns, "values": columns, "index": list(range(value.height)), "names": [None]}
    if library in ("pandas", "polars") and hasattr(value, "dtype") and hasattr(value, "__len__"):
        return each(value)
    if isinstance(value, Mapping):
        return {"labels": each(value.keys()), "values": each(value.values())}
    if library == "scipy" and hasattr(value, "toarray"):
        _require_small(np.prod(value.shape))
        value = value.toarray()
    if hasattr(value, "__array__") and not isinstance(value, type):
        array = np.asanyarray(value)
        _require_small(array.size)
        if array.dtype.kind in "biuf" and array.dtype.itemsize <= 8:
            return array.tolist()
        simpler = {"f": float, "c": complex, "M": "datetime64[us]", "m": "timedelta64[us]"}.get(array.dtype.kind)
        return plain((array.astype(simpler) if simpler else array).tolist(), unit_of, depth + 1)
    if isinstance(value, set | frozenset):
        return {"set": sorted(each(value), key=str)}
    if isinstance(value, Sequence | MappingView):
        return each(value)
    return _plain_single(value, library)


def is_quantity(value: Any) -> bool:
    library = type(value).__module__.partition(".")[0]
    return library in ("pint", "astropy") and (hasattr(value, "magnitude") or hasattr(value, "to_value"))


def _plain_single(value: Any, library: str) -> Any:
    if isinstance(value, datetime.date):
        return {"date": value.isoformat()}
    if isinstance(value, datetime.timedelta):
        return {"seconds": value.total_seconds()}
    if isinstance(value, datetime.time):
        return value.isoformat()
    if library == "pandas" and type(value).__name__ == "Period":
        return {"period": str(value)}
    if library == "pandas" and type(value).__name__ == "Interval":
        return re.sub(r"\.0\b", "", str(value))
    try:
        # Fractions, decimals and SymPy's exact numbers count too.
        number = complex(value)
    except (TypeError, ValueError):
        return {"type": type(value).__name__}
    return {"complex": [number.real, number.imag]} if number.imag else number.real


def _require_small(size: int) -> None:
    if size > MOST_VALUES:
        raise Unreadable(
            "has far more values than the question asks for",
            f"has {size:,} values, far more than the question asks for",
        )


def kind_of(data: Any) -> str:
    """What plain data is, in fixed words that go on from "is"."""
    if isinstance(data, dict):
        kinds = [kind for field, kind in KINDS_BY_FIELD.items() if field in data]
        kinds += [kind for word, kind in KINDS.items() if word in str(data.get("type"))]
        return kinds[0] if kinds else "some other object"
    return {type(None): "None", str: "text", list: "a list"}.get(type(data), "a number")


def require_data(entries: Sequence[Any]) -> None:
    """Refuse entries of plain data that no check can compare, such as a `...` that was never filled in."""
    if other := next((each["type"] for each in entries if isinstance(each, dict) and "type" in each), None):
        name = "`...`" if other == "ellipsis" else f"a {other}"
        raise Unreadable("holds an object that is not ordinary data", f"holds {name}, not a value")


def as_array(data: Any, missing: bool = False) -> Any:
    """Plain data as an array of floats. With `missing`, None is read as NaN."""
    try:
        return np.array(_unlabelled(data, "is", missing), dtype=float)
    except Unreadable:
        raise
    except (ValueError, OverflowError):
        raise Unreadable("has rows of different lengths") from None


def _unlabelled(data: Any, verb: str, missing: bool) -> Any:
    if isinstance(data, int | float) or (missing and data is None):
        return data
    if isinstance(data, list):
        return [item if type(item) is float else _unlabelled(item, "contains", missing) for item in data]
    if isinstance(data, dict) and isinstance(data.get("values"), list):
        values = _unlabelled(data["values"], verb, missing)
        return np.transpose(values) if "index" in data else values
    if isinstance(data, dict) and "magnitude" in data:
        return _unlabelled(data["magnitude"], verb, missing)
    kind = f"a {str(data['type'])[:60]}" if isinstance(data, dict) and "type" in data else kind_of(data)
    raise Unreadable(f"{verb} {kind_of(data)}, not a number", f"{verb} {kind}, not a number")


def shaped(array: Any, shape: Sequence[int | None]) -> Any:
    """The array in the shape asked for, where None is any length. Spare axes of length one are forgiven."""
    for candidate in (array, array.squeeze(), np.atleast_1d(array.squeeze())):
        if candidate.ndim == len(shape) and all(
            wanted in (None, length) for wanted, length in zip(shape, candidate.shape, strict=True)
        ):
            return candidate
    if None not in shape and array.squeeze().shape == tuple(length for length in shape if length != 1):
        return array.reshape(shape)
    found = f"has shape {array.shape}" if array.ndim else "is a single number"
    wanted = f"have shape {tuple(shape)}".replace("None", "any") if shape else "be a single number"
    fault = f"has the wrong shape: it should {wanted}" if array.ndim else f"{found}, but it should {wanted}"
    raise WrongShape(fault, f"{found}, but it should {wanted}")


def require_range(array: Any, within: Sequence[float | None] | None) -> None:
    if np.isnan(array).any():
        raise Unreadable("contains NaN" if array.ndim else "is NaN")
    low, high = within or (None, None)
    # Rounding error can put an honest probability a hair past 0 or 1.
    if low is not None and (array < low - 1e-9).any():
        raise Unreadable(f"goes below {low:g}, which it cannot")
    if high is not None and (array > high + 1e-9).any():
        raise Unreadable(f"goes above {high:g}, which it cannot")


def read_numbers(data: Any, shape: Sequence[int | None], within: Sequence[float | None] | None = None) -> Any:
    array = shaped(as_array(data), shape)
    require_range(array, within)
    return array


def read_large(value: Any, shape: Sequence[int | None], within: Sequence[float | None] | None = None) -> Any:
    """Like `read_numbers`, straight from a notebook's value, which may be too large to make plain."""
    if is_quantity(value):
        return read_numbers(plain(value), shape)  # The range is in a unit that is not known here.
    try:
        array = np.asarray(value)
    except ValueError:
        raise Unreadable("has rows of different lengths") from None
    array = shaped(array if array.dtype.kind in "biuf" else as_array(plain(value)), shape)
    require_range(array, within)
    return array


def simplified(text: Any, keep_case: bool = False) -> str:
    words = " ".join(str(text).replace("_", " ").split()).strip(" .()'\"")
    return words if keep_case else words.casefold()


def place_among(text: str, names: Sequence[str]) -> int | None:
    """Which name a text means. Letter case and spacing are forgiven, except where they tell two names apart."""
    for spell in (str, lambda name: simplified(name, keep_case=True), simplified):
        places = [place for place, name in enumerate(names) if spell(name) == spell(text)]
        if places:
            return places[0] if len({names[place] for place in places}) == 1 else None
    return None


def read_choice(data: Any, options: Sequence[str], many: bool = False) -> list[str]:
    """The options that were chosen, in the order of `options`."""
    twins = {"true": "yes", "yes": "true", "false": "no", "no": "false"}
    names = list(map(str, options))

    def place_of(item: Any) -> int | None:
        place = place_among(str(item), names)
        return place_among(twins[simplified(item)], names) if place is None and simplified(item) in twins else place

    if isinstance(data, dict):
        data = data.get("set", data.get("values") if "names" in data else None)
    if many and isinstance(data, str) and place_of(data) is None:
        data = data.split(",")
    chosen = [place_of(item) for item in (data if isinstance(data, list) else [data])]
    if data is None or None in chosen or (len(chosen) != 1 and not many):
        wanted = "a list drawn from" if many else "one of"
        raise Unreadable(f"should be {wanted} {', '.join(map(repr, options))}")
    return [option for place, option in enumerate(options) if place in chosen]


def count_words(data: Any) -> int:
    """Runs of characters between spaces that hold a letter or a digit."""
    if not isinstance(data, str):
        raise Unreadable("should be text in quotes")
    return sum(any(character.isalnum() for character in word) for word in data.split())
