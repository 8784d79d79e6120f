"""What the self-check says of a value. This file is copied into each release, so it knows forms and no answers."""

import re

import numpy as np

from .reading import (
    UNSURE_OF_KIND,
    Array,
    Data,
    Form,
    Unreadable,
    as_array,
    has,
    is_quantity,
    kind_of,
    plain,
    require_data,
    require_range,
    shaped,
)

KINDS_ASKED = {
    "number": ("a number", "a quantity"),
    "text": ("text",),
    "date": ("a date", "text"),
    "duration": ("a duration",),
    "list": ("a list", "a collection with labels"),
    "set": ("a set", "a list", "a collection with labels"),
    "labelled": ("a collection with labels", "a table"),
    "table": ("a table", "a collection with labels", "a list"),
}
"""For each `kind=`, what is asked for, and then what else may pass for it."""
KINDS_WITHOUT_DATA = ("None", "a function", "a distribution", "some other object")
_NUMERAL = re.compile(r"\s*[-+]?\d*\.?\d+([eE][-+]?\d+)?\s*%?\s*")


def describe_value(value: object, form: Form) -> str:
    """Describe a value, or raise Unreadable. A form may give its `kind`, `shape` and range, and allow `missing`."""
    if is_quantity(value):
        form = form.copy()
        form.pop("within", None)  # Its unit is not known here.
    if getattr(value, "size", 0) and isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and "shape" in form:
        return _describe_numbers(np.asarray(value), form)
    return describe_data(plain(value), form)


def describe_data(data: Data, form: Form) -> str:
    """Like `describe_value`, for a value that has been made plain."""
    if isinstance(data, dict) and "magnitude" in data:
        data = data["magnitude"]
    kind, asked = kind_of(data), KINDS_ASKED.get(form.get("kind", ""))
    if kind in KINDS_WITHOUT_DATA:
        raise Unreadable(f"is {'a ' + data['type'] if isinstance(data, dict) and data else 'None'}, not a value")
    cells = _as_objects(data)
    require_data(cells.ravel().tolist())
    if cells.size and not form.get("missing") and all(cell is None for cell in cells.flat):
        raise Unreadable("holds only None")
    if form.get("kind") == "labelled" and isinstance(data, list) and cells.shape[1:] == (2,):
        return "is a list of pairs"
    if asked and form.get("shape"):
        kinds = {kind_of(cell) for cell in cells.flat if cell is not None and cell == cell}
        is_single_kind = form["kind"] in ("number", "text", "date", "duration")
        if is_single_kind and (others := sorted(kinds - set(asked))):
            raise Unreadable(f"contains {others[0]}, not {asked[0]}")
    elif asked and kind not in asked and not (cells.size == 1 and kind_of(cells.flat[0]) in asked):
        raise Unreadable(f"is {kind}, but it should be {asked[0]}")
    if "shape" not in form and form.get("kind", "number") != "number":
        return f"is {kind}"
    if "within" in form or form.get("kind") == "number" or _is_meant_as_numbers(cells, form):
        return _describe_any_numbers(data, cells, form)
    if form.get("shape") or ("shape" in form and cells.size != 1):
        is_reset_index = kind == "a table" and len(form["shape"]) == 1
        return f"has shape {shaped(cells[:, -1] if is_reset_index else cells, form['shape']).shape}"
    return _as_found(kind, form)


def _as_found(kind: str, form: Form) -> str:
    """Say what kind of thing it is. With no `kind`, the self-check cannot tell whether a number was wanted instead."""
    return f"is {kind}" if "kind" in form else f"is {kind}. {UNSURE_OF_KIND}"


def _describe_any_numbers(data: Data, cells: Array, form: Form) -> str:
    """Describe data that should be numbers, whatever holds them."""
    if kind_of(data) == "a table" and len(form.get("shape", ())) == 1 and cells.shape[0] == form["shape"][0]:
        data = cells[:, -1].tolist()  # The labels may be in columns of their own.
    array = as_array(data["set"] if has(data, "set") else data, missing=form.get("missing", False))
    if "shape" in form or array.size == 1:
        return _describe_numbers(array, {"shape": (), **form})
    if isinstance(data, list) or form.get("kind") == "number":
        raise Unreadable(f"has shape {array.shape}, but the question asks for no such array")
    require_range(array[~np.isnan(array)], form.get("within"))
    return _as_found(kind_of(data), form)


def _describe_numbers(array: Array, form: Form) -> str:
    array = shaped(array, form["shape"])
    require_range(array[~np.isnan(array)] if form.get("missing") else array, form.get("within"))
    return f"has shape {array.shape}" if array.ndim else "is a single value"


def _is_meant_as_numbers(cells: Array, form: Form) -> bool:
    """Whether it holds only numbers, or numbers in quotes, where the form does not ask for text."""
    if form.get("kind") in ("text", "date", "duration") or not cells.size:
        return False
    if (cells.size == 1 or "shape" in form) and all(isinstance(cell, str) for cell in cells.flat):
        return all(map(_NUMERAL.fullmatch, cells.flat))
    types = set(map(type, cells.flat))
    if "shape" in form:
        types.discard(type(None))
    return types <= {float, int, bool}


def _as_objects(data: Data) -> Array:
    """The values as an array of objects, with as many axes as are regular."""

    def bare(part: Data) -> Data:
        if isinstance(part, dict) and "index" in part:
            return list(map(list, zip(*part["values"], strict=True)))
        part = part.get("values", part.get("set", part.get("magnitude", part))) if isinstance(part, dict) else part
        return [each if type(each) is float else bare(each) for each in part] if isinstance(part, list) else part

    return np.array(bare(data), dtype=object)
