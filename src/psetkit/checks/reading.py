"""Turn whatever holds a student's answer into plain data, and say what is wrong with its form.

This file is also copied into each release, so that the self-check and the judge read an answer alike.
"""

import datetime
import numbers
import re
import zlib
from collections.abc import Callable, Mapping, MappingView, Sequence
from typing import Any, TypedDict, TypeGuard

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Compound = dict[str, Any]
"""Plain data that stands for a dict, a table, a date or the like. `comparison/evidence.py` lists their fields."""
Data = bool | int | float | str | list[Any] | Compound | None
"""A value as JSON, in which form it leaves the sandbox. `plain` makes it."""
NotebookValue = Any
"""Whatever a notebook's code made. Its attributes tell what it is, so that its library need not be imported."""

MOST_VALUES = 250_000
LONGEST_TEXT = 20_000
DEEPEST = 20
LONGEST_INTEGER_BITS = 1000
"""A longer integer is too near the end of what a float can hold."""
RANGE_SLACK = 1e-9
"""Rounding error can put an honest probability a hair past 0 or 1."""
KINDS_BY_TYPE_NAME = {"function": "a function", "method": "a function", "rv_": "a distribution"}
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
UNSURE_OF_KIND = "Make sure that the question asks for that"


class Rules(TypedDict, total=False):
    """What the functions that an expression calls must not do. `call_rules` holds them to it."""

    keeps_arguments: bool
    without: list[str]


class Form(TypedDict, total=False):
    """What the self-check expects of one answer, such as {"shape": (3,)}. Each check's `form_of_answer` writes it.

    Most fields are the check's options of the same name.
    """

    # A value. Without `value`, a `shape` asks for an array of numbers.
    value: bool
    shape: Sequence[int | None]
    within: Sequence[float | None]
    kind: str
    missing: bool
    interval: bool
    # A table.
    columns: list[str]
    rows: int | None
    key: list[str]
    # A formula, a choice, or a text of so many words.
    symbols: Sequence[str]
    options: list[str]
    many: bool
    words: tuple[int, ...]
    # A figure.
    figure: bool
    labelled: bool
    legend: bool
    # A function. The `example` is a call's arguments or a `scenario`, and `more` has its other checks' forms.
    function: bool
    example: str
    scenario: bool
    rules: Rules
    more: list["Form"]
    # What the example must do, and how its result is compared.
    raises: Sequence[str]
    message: str
    prints: bool
    loose: bool
    gives: str
    digits: int
    atol: float
    ordered: bool | list[str]
    any_case: bool
    typed: bool
    labels: bool


class Unreadable(ValueError):
    """An answer of the wrong form. The message goes on from the answer's name: "is None".

    It goes into feedback, so it quotes nothing of the answer. `detail` may, for the self-check and for the author.
    """

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(message)
        self.detail = detail or message


class WrongShape(Unreadable):
    """An array of the wrong shape. The message gives the shape that was asked for."""


class HoldsNaN(Unreadable):
    """An answer that is NaN, or holds one."""


def plain(value: NotebookValue, unit_of: Callable[[object], Compound] | None = None, depth: int = 0) -> Data:
    """A value as JSON: None, numbers, text, lists, and the dicts that `comparison/evidence.py` lists for all else.

    Without `unit_of`, which describes a quantity's unit, a quantity is read as its bare numbers.
    """
    if depth > DEEPEST:
        raise Unreadable("is nested too deeply")

    def each(items: NotebookValue) -> list[Data]:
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
        return int(value) if int(value).bit_length() < LONGEST_INTEGER_BITS else {"huge": hex(int(value))}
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
            entries: Data = array.tolist()
            return entries
        simpler = {"f": float, "c": complex, "M": "datetime64[us]", "m": "timedelta64[us]"}.get(array.dtype.kind)
        return plain((array.astype(simpler) if simpler else array).tolist(), unit_of, depth + 1)
    if isinstance(value, set | frozenset):
        return {"set": sorted(each(value), key=str)}
    if isinstance(value, Sequence | MappingView):
        return each(value)
    return _plain_single(value, library)


def is_quantity(value: object) -> bool:
    """Whether a value is a pint or astropy quantity."""
    library = type(value).__module__.partition(".")[0]
    return library in ("pint", "astropy") and (hasattr(value, "magnitude") or hasattr(value, "to_value"))


def _plain_single(value: NotebookValue, library: str) -> Data:
    """A value that is no collection, as plain data."""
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


def has(data: object, field: str) -> TypeGuard[Compound]:
    """Whether plain data is of a form that has this field."""
    return isinstance(data, dict) and field in data


def kind_of(data: Data) -> str:
    """What plain data is, in fixed words that go on from "is"."""
    if isinstance(data, dict):
        kinds = [kind for field, kind in KINDS_BY_FIELD.items() if field in data]
        kinds += [kind for word, kind in KINDS_BY_TYPE_NAME.items() if word in str(data.get("type"))]
        return kinds[0] if kinds else "some other object"
    return {type(None): "None", str: "text", list: "a list"}.get(type(data), "a number")


def require_data(entries: Sequence[Data]) -> None:
    """Refuse entries of plain data that no check can compare, such as a `...` that was never filled in."""
    if other := next((each["type"] for each in entries if isinstance(each, dict) and "type" in each), None):
        name = "`...`" if other == "ellipsis" else f"a {other}"
        raise Unreadable("holds an object that is not ordinary data", f"holds {name}, not a value")


def as_array(data: Data, missing: bool = False) -> Array:
    """Plain data as an array of floats. With `missing`, None is read as NaN."""
    try:
        return np.array(_unlabelled(data, "is", missing), dtype=float)
    except Unreadable:
        raise
    except (ValueError, OverflowError):
        raise Unreadable("has rows of different lengths") from None


def _unlabelled(data: Data, verb: str, missing: bool) -> object:
    """The numbers in plain data, as nested lists. `verb` starts the reason if it holds anything else."""
    if isinstance(data, int | float) or (missing and data is None):
        return data
    if isinstance(data, list):
        return [item if type(item) is float else _unlabelled(item, "contains", missing) for item in data]
    if isinstance(data, dict) and isinstance(data.get("values"), list):
        values = _unlabelled(data["values"], verb, missing)
        return np.asarray(values).T if "index" in data else values
    if isinstance(data, dict) and "magnitude" in data:
        return _unlabelled(data["magnitude"], verb, missing)
    kind = f"a {str(data['type'])[:60]}" if isinstance(data, dict) and "type" in data else kind_of(data)
    raise Unreadable(f"{verb} {kind_of(data)}, not a number", f"{verb} {kind}, not a number")


def shaped(array: Array, shape: Sequence[int | None]) -> Array:
    """The array in the shape asked for, where None is any length. Spare axes of length one are forgiven."""
    for candidate in (array, array.squeeze(), np.atleast_1d(array.squeeze())):
        if candidate.ndim == len(shape) and all(
            wanted in (None, length) for wanted, length in zip(shape, candidate.shape, strict=True)
        ):
            return candidate
    if None not in shape and array.squeeze().shape == tuple(length for length in shape if length != 1):
        return array.reshape([length for length in shape if length is not None])
    found = f"has shape {array.shape}" if array.ndim else "is a single number"
    wanted = f"have shape {tuple(shape)}".replace("None", "any") if shape else "be a single number"
    fault = f"has the wrong shape: it should {wanted}" if array.ndim else f"{found}, but it should {wanted}"
    raise WrongShape(fault, f"{found}, but it should {wanted}")


def require_range(array: Array, within: Sequence[float | None] | None) -> None:
    """Refuse NaN, and numbers outside `within`, of which either end may be None."""
    if np.isnan(array).any():
        raise HoldsNaN("contains NaN" if array.ndim else "is NaN")
    low, high = within or (None, None)
    if low is not None and (array < low - RANGE_SLACK).any():
        raise Unreadable(f"goes below {low:g}, which it cannot")
    if high is not None and (array > high + RANGE_SLACK).any():
        raise Unreadable(f"goes above {high:g}, which it cannot")


def read_numbers(data: Data, shape: Sequence[int | None], within: Sequence[float | None] | None = None) -> Array:
    """Plain data as an array of that shape and in that range. Raises Unreadable if it is not."""
    array = shaped(as_array(data), shape)
    require_range(array, within)
    return array


def read_large(
    value: NotebookValue, shape: Sequence[int | None], within: Sequence[float | None] | None = None
) -> Array:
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


def simplified(text: object, keep_case: bool = False) -> str:
    """Text without its letter case, its spacing, and the brackets, quotes or full stop around it."""
    words = " ".join(str(text).replace("_", " ").split())
    words = re.sub(r"^(?:[ ()'\"]|\.(?!\d))+", "", words).rstrip(" .()'\"")  # The point in .5 is part of the number.
    return words if keep_case else words.casefold()


def place_among(text: str, names: Sequence[str]) -> int | None:
    """Which name a text means. Letter case and spacing are forgiven, except where they tell two names apart."""
    for spell in (str, lambda name: simplified(name, keep_case=True), simplified):
        places = [place for place, name in enumerate(names) if spell(name) == spell(text)]
        if places:
            return places[0] if len({names[place] for place in places}) == 1 else None
    return None


def read_choice(data: Data, options: Sequence[str], many: bool = False) -> list[str]:
    """The options that were chosen, in the order of `options`."""
    names = list(map(str, options))
    if isinstance(data, dict):
        data = data.get("set", data.get("values") if "names" in data else None)
    if many and isinstance(data, str) and _place_of_option(data, names) is None:
        data = data.split(",")
    chosen = [_place_of_option(str(item), names) for item in (data if isinstance(data, list) else [data])]
    if data is None or None in chosen or (len(chosen) != 1 and not many):
        wanted = "a list drawn from" if many else "one of"
        raise Unreadable(f"should be {wanted} {', '.join(map(repr, options))}")
    return [option for place, option in enumerate(options) if place in chosen]


def _place_of_option(text: str, names: Sequence[str]) -> int | None:
    """Which option a text means. Failing its own words, True is "yes", and 2.0 is "2"."""
    if (place := place_among(text, names)) is not None:
        return place
    twins = {"true": "yes", "yes": "true", "false": "no", "no": "false"}
    if simplified(text) in twins:
        return place_among(twins[simplified(text)], names)
    number = _number_written(text)
    places = [place for place, name in enumerate(names) if number is not None and _number_written(name) == number]
    return places[0] if len(places) == 1 else None


def _number_written(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def count_words(data: Data) -> int:
    """Count the runs of characters between spaces that hold a letter or a digit."""
    if not isinstance(data, str):
        raise Unreadable("should be text in quotes")
    return sum(any(character.isalnum() for character in word) for word in data.split())
