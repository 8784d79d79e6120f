"""Turn whatever holds a student's answer into plain data, and say what is wrong with its form.

This file is also copied into each release, so that the self-check and the judge read an answer alike.
"""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

MOST_VALUES = 250_000
KINDS = {"complex": "a complex number", "function": "a function", "method": "a function", "rv_": "a distribution"}


class Unreadable(ValueError):
    """An answer of the wrong form. The message goes on from the answer's name: "is None".

    It goes into feedback, so it quotes nothing of the answer. `detail` may, for the self-check and for the author.
    """

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(message)
        self.detail = detail or message


class WrongShape(Unreadable):
    """Its message gives the shape that was asked for."""


def plain(value: Any, depth: int = 0) -> Any:
    """Numbers, text and lists, with {"labels", "values"} for a Series or dict, and "index" too for a table."""
    if depth > 8:
        raise Unreadable("is nested too deeply")
    if value is None:
        return None
    if isinstance(value, str):
        return str(value)[:20_000]
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, numbers.Integral):
        return int(value) if abs(int(value)) < 2**63 else float(int(value))
    library = type(value).__module__.partition(".")[0]
    if library == "pandas" and hasattr(value, "columns"):
        _require_small(value.size)
        columns = [plain(column.to_numpy(), depth + 1) for _, column in value.items()]
        return {"labels": _texts(value.columns), "values": columns, "index": _texts(value.index)}
    if isinstance(value, Mapping) or (library == "pandas" and hasattr(value, "items")):
        _require_small(len(value))
        items = list(value.items())
        values = [plain(item, depth + 1) for _, item in items]
        return {"labels": _texts(label for label, _ in items), "values": values}
    if hasattr(value, "__array__"):
        array = np.asanyarray(value)
        _require_small(array.size)
        if array.dtype.kind in "biuf" and array.dtype.itemsize <= 8:
            return array.tolist()
        return plain((array.astype(float) if array.dtype.kind == "f" else array).tolist(), depth + 1)
    if isinstance(value, set | frozenset | Sequence | type({}.keys()) | type({}.values())):
        _require_small(len(value))
        members: Any = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        return [plain(item, depth + 1) for item in members]
    try:
        # Fractions, decimals and SymPy's exact numbers count; a complex number only if it is real.
        number = complex(value)
    except (TypeError, ValueError):
        return {"type": type(value).__name__}
    return {"type": "complex number"} if number.imag else number.real


def _texts(labels: Any) -> list[str]:
    return [str(label) for label in labels]


def _require_small(size: int) -> None:
    if size > MOST_VALUES:
        raise Unreadable(
            "has far more values than the question asks for",
            f"has {size:,} values, far more than the question asks for",
        )


def as_array(data: Any) -> Any:
    """Plain data as an array of floats."""
    try:
        return np.array(_unlabelled(data, "is"), dtype=float)
    except Unreadable:
        raise
    except (ValueError, OverflowError):
        raise Unreadable("has rows of different lengths") from None


def _unlabelled(data: Any, verb: str) -> Any:
    if isinstance(data, int | float):
        return data
    if isinstance(data, list):
        return [item if type(item) is float else _unlabelled(item, "contains") for item in data]
    if isinstance(data, dict) and isinstance(data.get("values"), list):
        values = _unlabelled(data["values"], verb)
        return np.transpose(values) if "index" in data else values
    if isinstance(data, dict):
        name = str(data.get("type"))[:60]
        kind = next((kind for word, kind in KINDS.items() if word in name), "some other object")
        raise Unreadable(f"{verb} {kind}, not a number", f"{verb} a {name}, not a number")
    raise Unreadable(f"{verb} {'None' if data is None else 'text'}, not a number")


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
    try:
        array = np.asarray(value)
    except ValueError:
        raise Unreadable("has rows of different lengths") from None
    array = shaped(array if array.dtype.kind in "biuf" else as_array(plain(value)), shape)
    require_range(array, within)
    return array


def read_table(data: Any) -> dict[str, Any]:
    """A table's columns by their simplified names, from a DataFrame, a dict of columns or a list of rows."""
    if isinstance(data, list) and data and all(isinstance(row, dict) and "labels" in row for row in data):
        rows = [read_table(row) for row in data]
        return {name: [row.get(name) for row in rows] for name in rows[0]}
    if not (isinstance(data, dict) and all(isinstance(data.get(part), list) for part in ("labels", "values"))):
        raise Unreadable("is not a table: use a DataFrame or a dict of columns")
    return dict(zip(map(simplified, data["labels"]), data["values"], strict=False))


def read_column(table: dict[str, Any], name: str, rows: int | None) -> Any:
    if simplified(name) not in table:
        raise Unreadable("is missing")
    return read_numbers(table[simplified(name)], (rows,))


def simplified(text: Any) -> str:
    return " ".join(str(text).casefold().replace("_", " ").split()).strip(" .()'\"")


def read_choice(data: Any, options: Sequence[str], many: bool = False) -> list[str]:
    """The options that were chosen, in the order of `options`."""
    spellings = {simplified(option): option for option in options}
    for pair in (("true", "yes"), ("false", "no")):
        for word, twin in (pair, pair[::-1]):
            if word in spellings:
                spellings.setdefault(twin, spellings[word])
    if many and isinstance(data, str) and simplified(data) not in spellings:
        data = data.split(",")
    given = [simplified(item) for item in (data if isinstance(data, list) else [data])]
    if data is None or any(item not in spellings for item in given) or (len(given) != 1 and not many):
        wanted = "a list drawn from" if many else "one of"
        raise Unreadable(f"should be {wanted} {', '.join(map(repr, options))}")
    chosen = {spellings[item] for item in given}
    return [option for option in options if option in chosen]


def count_words(data: Any) -> int:
    """Runs of characters between spaces that hold a letter or a digit."""
    if not isinstance(data, str):
        raise Unreadable("should be text in quotes")
    return sum(any(character.isalnum() for character in word) for word in data.split())
