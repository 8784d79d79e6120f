"""Try a student's function on the visible example. This file is copied into each release."""

import math
from collections.abc import Collection

from ..call_rules import obeying
from ..reading import Data, Form, NotebookValue, Unreadable, has, is_quantity, plain
from ..scenarios import printed_by, printed_lines, raised_by, scope_for, value_from
from ..value_forms import describe_value

_ZERO_SLACK = 1e-12
"""How far from a stated zero a result may be, as in grading."""


def try_example(name: str, form: Form, namespace: dict[str, object]) -> tuple[object, str]:
    """What the example gives, and what may be said of that. Raises Unreadable if something is wrong."""
    if form.get("scenario"):
        source, call = form["example"], f"in the example `{'; '.join(form['example'].splitlines())}`"
    else:
        source, call = f"{name}({form['example']})", f"when called with ({form['example']})"
    scope = scope_for(source, namespace) | {name: namespace[name]}
    result: NotebookValue
    try:
        with obeying(form.get("rules", {}), [name], scope):
            if "raises" in form:
                result = raised_by(source, scope, form["raises"])
            elif "prints" in form:
                result = printed_by(source, scope)
            else:
                result = value_from(source, scope)
    except Unreadable as problem:
        raise Unreadable(f"{problem.detail}, {call}") from None
    except Exception as error:
        raise Unreadable(f"raises {type(error).__name__} {call}: {error}") from None
    if "raises" in form:
        _require_error(result, form, call)
    elif "prints" in form:
        _require_text(result, form, call)
    else:
        _require_value(result, form, call)
    # `gives` has no unit with which to compare a quantity.
    if ("gives" in form and not is_quantity(result)) or "raises" in form:
        return result, f"is right {call}. Grading tries other inputs"
    return result, f"runs {call}. Its result is not checked here"


def _require_error(message: str | None, form: Form, call: str) -> None:
    if message is None:
        raise Unreadable(f"raises nothing {call}, but it should raise {' or '.join(form['raises'])}")
    if form["message"].casefold() not in message.casefold():
        raise Unreadable(f"says {message!r} {call}, but its message should hold {form['message']!r}")


def _require_text(text: str, form: Form, call: str) -> None:
    if not text.strip():
        raise Unreadable(f"prints nothing {call}")
    if "gives" in form and printed_lines(text, form["loose"]) != printed_lines(form["gives"], form["loose"]):
        raise Unreadable(f"prints {text.rstrip()!r} {call}, but it should print {form['gives']!r}")


def _require_value(result: object, form: Form, call: str) -> None:
    if result is None:
        raise Unreadable(f"returns None {call}. It needs a return statement")
    try:
        if "shape" in form:
            describe_value(result, {"shape": form["shape"], "missing": "nan" in form.get("gives", "")})
    except Unreadable as problem:
        raise Unreadable(f"{call} returns something that {problem.detail}") from None
    if "gives" in form and not is_quantity(result):
        found, stated = plain(result), plain(eval(form["gives"], scope_for(form["gives"], {})))
        if not _is_right(_in_form_of(stated, found), stated, form):
            given = _literal(found, form["digits"] + 2)
            raise Unreadable(f"gives {given} {call}, but it should give {form['gives']}")


def _in_form_of(stated: Data, found: Data) -> Data:
    """Labelled values as the example holds them, where they are in another form that grading accepts."""
    if has(stated, "index"):
        if len(stated["labels"]) == 1 and has(found, "name"):
            return stated | {"values": [found["values"]], "index": found["labels"]}
        return found
    if not has(stated, "labels") or any(isinstance(each, list | dict) for each in stated["values"]):
        return found
    if has(found, "index") and len(found["labels"]) in (1, 2):
        return dict(zip(("labels", "values"), [found["index"], *found["values"]][-2:], strict=True))
    if isinstance(found, list) and all(isinstance(pair, list) and len(pair) == 2 for pair in found):
        return {"labels": [label for label, _ in found], "values": [value for _, value in found]}
    return found


def _is_right(found: Data, stated: Data, form: Form) -> bool:
    """Whether a result is the stated one, in whichever order the check's options allow."""
    ordered, is_table = form.get("ordered"), has(stated, "index")
    if form.get("labels") and has(stated, "labels") and not is_table and not has(found, "labels"):
        return False
    if is_table and isinstance(ordered, list):
        # Rows that tie may fall either way.
        ours, theirs = ([_cells_named(row, ordered) for row in _members(each)] for each in (stated, found))
        return _is_as_stated(theirs, ours, form) and _has_the_same(found, stated, form)
    if has(stated, "set") or ordered is False or (is_table and not ordered):
        return _has_the_same(found, stated, form)
    if ordered and not _is_as_stated(_entries(found), _entries(stated), form):
        return False
    return _is_as_stated(found, stated, form)


def _cells_named(row: Data, names: list[str]) -> Data:
    """A row's cells in the columns of those names."""
    if not has(row, "labels"):
        return None
    cells = dict(zip(map(_label, row["labels"]), row["values"], strict=True))
    return [cells.get(_label(name)) for name in names]


def _is_as_stated(found: Data, stated: Data, form: Form) -> bool:
    """Whether two pieces of plain data agree, each number within one unit in its last required digit."""
    if has(found, "labels") and has(stated, "labels"):
        ours, theirs = (
            {_label(label, form): value for label, value in zip(each["labels"], each["values"], strict=True)}
            for each in (stated, found)
        )
        return ours.keys() == theirs.keys() and all(_is_as_stated(theirs[label], ours[label], form) for label in ours)
    found, stated = _entries(found), _entries(stated)
    if isinstance(found, list) and isinstance(stated, list):
        pairs = zip(found, stated, strict=False)
        return len(found) == len(stated) and all(_is_as_stated(*pair, form) for pair in pairs)
    singles = [complex(*each["complex"]) if has(each, "complex") else each for each in (found, stated)]
    return _is_same_single(singles[0], singles[1], form)


def _is_same_single(found: object, stated: object, form: Form) -> bool:
    """Whether two numbers are near enough, or anything else reads alike."""
    number = (int, float, complex)
    if not (isinstance(found, number) and isinstance(stated, number) and math.isfinite(abs(stated))):
        return _label(found, form) == _label(stated, form)
    unit = 10.0 ** (math.floor(math.log10(abs(stated))) - form["digits"] + 1) if stated else _ZERO_SLACK
    allowed = min(unit, 0.5) if isinstance(stated, int) else unit * (1 + 1e-9)
    return bool(abs(found - stated) <= max(allowed, form["atol"]))


def _has_the_same(found: Data, stated: Data, form: Form) -> bool:
    """Whether two collections agree in some order of their members, or two tables in some order of their rows."""
    left, wanted = _members(found, stated), _members(stated)
    for member in wanted:
        place = next((place for place, each in enumerate(left) if _is_as_stated(each, member, form)), None)
        if place is None:
            # A dict of columns has no rows to pair.
            return not (has(found, "index") and has(stated, "index")) and _is_as_stated(found, stated, form)
        del left[place]
    return not left


def _members(data: Data, model: Data = None) -> list[Data]:
    """A collection's members or a table's rows, without the row numbers that `reset_index` adds to the model's."""
    if not isinstance(data, dict):
        return list(data) if isinstance(data, list) else [data]
    if "index" not in data:
        return list(data.get("set", [data]))
    labels, columns = data["labels"], data["values"]
    if labels[:1] == ["index"] and has(model, "labels") and "index" not in model["labels"]:
        labels, columns = labels[1:], columns[1:]
    if len(data["names"]) == 1 and data["names"][0] is not None:
        labels, columns = [*labels, *data["names"]], [*columns, data["index"]]
    elif None not in data["names"]:
        labels, columns = [*labels, *data["names"]], [*columns, *zip(*data["index"], strict=True)]
    return [{"labels": labels, "values": list(row)} for row in zip(*columns, strict=True)]


def _label(data: object, options: Collection[str] = ()) -> str:
    """A label or a single value as text, in which None is NaN and, unless it is `typed`, a date is its midnight."""
    if isinstance(data, dict) and "typed" not in options:
        data = str(data.get("date", data.get("period", data))).removesuffix("T00:00:00")
    if isinstance(data, str) and "any_case" in options:
        data = " ".join(data.casefold().split())
    if isinstance(data, float) and data % 1 == 0:
        data = int(data)
    return repr(None if data != data else data)


def _entries(data: Data) -> Data:
    """Plain data without its labels, or a spare axis of length one."""
    if isinstance(data, dict) and "values" in data:
        data = [list(row) for row in zip(*data["values"], strict=True)] if "index" in data else data["values"]
    return _entries(data[0]) if isinstance(data, list) and len(data) == 1 else data


def _literal(data: Data, digits: int) -> str:
    """Plain data as Python, which an author can paste into `gives=`."""
    if isinstance(data, dict) and "labels" in data:
        pairs = zip(data["labels"], data["values"], strict=True)
        return f"{{{', '.join(f'{label!r}: {_literal(item, digits)}' for label, item in pairs)}}}"
    if has(data, "complex"):
        return f"complex({_literal(data['complex'], digits)[1:-1]})"
    if isinstance(data, dict):
        return f"{{{_literal(data['set'], digits)[1:-1]}}}" if "set" in data else _label(data)
    if isinstance(data, list):
        return f"[{', '.join(_literal(item, digits) for item in data)}]"
    if isinstance(data, float):
        return repr(float(f"{data:.{digits}g}")) if math.isfinite(data) else f"float('{data}')"
    return repr(data)
