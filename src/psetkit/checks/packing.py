"""Send a value out of a sandbox whole, for an author's function: exactly, compactly, and as the type that it is.

A packed value is None, a boolean, a number or text, or else a list that starts with its kind. Nothing is pickled.
"""

import base64
import datetime
import math
import numbers
import re
from collections.abc import Callable, Collection, Iterable, KeysView, Mapping, Sequence, Set, ValuesView
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from .reading import Array, Data, NotebookValue, Unreadable

if TYPE_CHECKING:
    import pandas as pd

MOST_PACKED = 2_000_000
"""How many values or characters one packed value may hold."""
DEEPEST = 12
LONG_LIST = 1000
"""From this length, a list of numbers or of rows of them travels as an array does."""
NOT_DATA = "holds an object that is not ordinary data"
_RAW_TYPE = re.compile(r"[<>|](b1|[iu][1248]|f[248]|c8|c16|[Mm]8\[[A-Za-z]{1,2}\])")


def pack(value: object) -> Data:
    """A value as JSON from which `unpack` makes a copy. Raises Unreadable if it is too large, or is not data."""
    return _Packer().pack(value, depth=0)


class _Packer:
    """Packs one value, and keeps count of the room that is left."""

    def __init__(self) -> None:
        self._room = MOST_PACKED

    def pack(self, value: object, depth: int) -> Data:
        if depth > DEEPEST:
            raise Unreadable("is nested too deeply")
        self._take(len(value) if isinstance(value, str) else 1)
        library, name = type(value).__module__.partition(".")[0], type(value).__name__
        if value is None or value is Ellipsis or (library == "pandas" and name in ("NAType", "NaTType")):
            return None
        if library == "pandas" and hasattr(value, "index"):
            return self._labelled(value, depth)
        if isinstance(value, np.datetime64 | np.timedelta64):
            return self._array(np.asarray(value), depth)
        if isinstance(value, str | np.generic):
            return _single(value)
        if isinstance(value, Mapping):
            return ["dict", self._each(value.keys(), depth), self._each(value.values(), depth)]
        # An array that carries units would lose them.
        if hasattr(value, "__array__") and not _has_unit(value):
            return self._array(np.asanyarray(value), depth)
        if isinstance(value, Set) and not isinstance(value, KeysView):
            return ["set", sorted(self._each(value, depth), key=str)]
        if isinstance(value, tuple):
            return ["tuple", self._each(value, depth)]
        if isinstance(value, Sequence | KeysView | ValuesView):
            return self._list(value, depth)
        return _single(value)

    def _each(self, values: Iterable[object], depth: int) -> list[Data]:
        return [self.pack(each, depth + 1) for each in values]

    def _list(self, values: Collection[object], depth: int) -> list[Data]:
        _require_room(len(values), self._room)
        array = None
        with suppress(ValueError, TypeError):
            array = np.asarray(values) if len(values) >= LONG_LIST else None
        if array is not None and array.dtype.kind in "biuf":
            return ["long list", self._array(array, depth)]
        return ["list", self._each(values, depth)]

    def _array(self, array: Array, depth: int) -> list[Data]:
        _require_room(array.size, self._room)
        if np.ma.is_masked(array):
            array = np.ma.filled(array.astype(float), np.nan)
        array = np.asarray(array)
        if not _RAW_TYPE.fullmatch(array.dtype.str):
            return ["objects", list(array.shape), self._each(array.ravel().tolist(), depth)]
        self._take(array.size)
        return ["array", list(array.shape), array.dtype.str, base64.b64encode(array.tobytes()).decode()]

    def _labelled(self, value: "pd.Series | pd.DataFrame", depth: int) -> list[Data]:
        index = self._index(value.index, depth)
        if value.ndim == 1:
            return ["series", self._array(value.to_numpy(), depth), index, self.pack(value.name, depth + 1)]
        columns = [self._array(column.to_numpy(), depth) for _, column in value.items()]
        return ["table", columns, index, self._index(value.columns, depth)]

    def _index(self, index: "pd.Index", depth: int) -> list[Data]:
        if type(index).__name__ == "RangeIndex" and (index.start, index.step, index.name) == (0, 1, None):
            return ["positions", len(index)]
        levels = [self._array(index.get_level_values(level).to_numpy(), depth) for level in range(index.nlevels)]
        return ["index", levels, self._each(index.names, depth)]

    def _take(self, size: int) -> None:
        _require_room(size, self._room)
        self._room -= size


def _require_room(size: int, room: int) -> None:
    if size > room:
        raise Unreadable("has far more values than the question asks for", f"has more than {MOST_PACKED:,} values")


def _has_unit(value: object) -> bool:
    """Whether a value is a quantity. In pandas, `unit` is only the precision of times."""
    return not type(value).__module__.startswith("pandas") and (hasattr(value, "units") or hasattr(value, "unit"))


def _single(value: NotebookValue) -> Data:
    """A value that is no collection, packed."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, numbers.Integral):
        return int(value) if abs(int(value)) < 2**63 else ["integer", hex(int(value))]
    if isinstance(value, Decimal):
        return ["decimal", str(value)]
    if isinstance(value, Fraction):
        return ["fraction", hex(value.numerator), hex(value.denominator)]
    if isinstance(value, datetime.date):
        return ["datetime" if isinstance(value, datetime.datetime) else "date", value.isoformat()]
    if isinstance(value, datetime.timedelta):
        return ["duration", value.days, value.seconds, value.microseconds]
    if isinstance(value, datetime.time):
        return ["time", value.isoformat()]
    if type(value).__module__.startswith("pandas") and type(value).__name__ == "Period":
        return ["period", int(value.ordinal), value.freqstr]
    if type(value).__module__.startswith("pandas") and type(value).__name__ == "Interval":
        return ["interval", _single(value.left), _single(value.right), value.closed]
    if not _has_unit(value):
        with suppress(TypeError, ValueError):
            number = complex(value)
            return ["complex", number.real, number.imag] if number.imag else number.real
    if callable(value):
        raise Unreadable("is a function, not a number", "is a function, which cannot leave the sandbox")
    raise Unreadable(NOT_DATA, f"holds a {type(value).__name__}, which cannot leave the sandbox")


def unpack(data: Data) -> object:
    """A fresh copy of the value. The data may be forged."""
    try:
        return _unpacked(data)
    except (ArithmeticError, AttributeError, LookupError, NotImplementedError, RecursionError, TypeError, ValueError):
        raise Unreadable("could not be read") from None


def _unpacked(data: Any) -> NotebookValue:
    if data is None or isinstance(data, str | int | float):
        return data
    return _UNPACKERS[data[0]](*data[1:])


def _each(items: list[Data]) -> list[object]:
    return list(map(_unpacked, items))


def _bounded(shape: list[int]) -> list[int]:
    """The shape, unless it is too large. An empty array could otherwise claim any number of rows at no cost."""
    _require_room(math.prod(max(int(length), 1) for length in shape), MOST_PACKED)
    return shape


def _array(shape: list[int], kind: str, text: str) -> Array:
    if not _RAW_TYPE.fullmatch(kind):
        raise ValueError(kind)
    return np.frombuffer(base64.b64decode(text), kind).reshape(_bounded(shape)).copy()


def _objects(shape: list[int], items: list[Data]) -> Array:
    return np.fromiter(_each(items), object, len(items)).reshape(_bounded(shape))


def _pandas() -> Any:
    import pandas  # It is slow to import, and few values need it.

    return pandas


def _index(levels: list[Data], names: list[Data]) -> "pd.Index":
    if len(levels) == 1:
        return _pandas().Index(_unpacked(levels[0]), name=_unpacked(names[0]))
    return _pandas().MultiIndex.from_arrays(_each(levels), names=_each(names))


def _interval(left: Data, right: Data, closed: str) -> "pd.Interval":
    # An index turns dates and durations into the types that pandas wants for an interval's ends.
    return _pandas().Interval(*_pandas().Index(_each([left, right])), closed)


def _table(columns: list[Data], index: Data, names: Data) -> "pd.DataFrame":
    table = _pandas().DataFrame(dict(enumerate(_each(columns))) or None)
    return table.set_axis(_unpacked(index)).set_axis(_unpacked(names), axis=1) if columns else table


_UNPACKERS: dict[str, Callable[..., object]] = {
    "array": _array,
    "objects": _objects,
    "list": _each,
    "long list": lambda array: _unpacked(array).tolist(),
    "tuple": lambda items: tuple(_each(items)),
    "set": lambda items: frozenset(_each(items)),
    "dict": lambda keys, values: dict(zip(_each(keys), _each(values), strict=True)),
    "positions": lambda length: _pandas().RangeIndex(*_bounded([length])),
    "index": _index,
    "series": lambda values, index, name: _pandas().Series(_unpacked(values), _unpacked(index), name=_unpacked(name)),
    "table": _table,
    "integer": lambda digits: int(digits, 16),
    "fraction": lambda above, below: Fraction(int(above, 16), int(below, 16)),
    "decimal": Decimal,
    "complex": complex,
    "date": datetime.date.fromisoformat,
    "datetime": datetime.datetime.fromisoformat,
    "duration": datetime.timedelta,
    "time": datetime.time.fromisoformat,
    "period": lambda ordinal, frequency: _pandas().Period(ordinal=ordinal, freq=frequency),
    "interval": _interval,
}
