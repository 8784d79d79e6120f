"""Try a student's function on the visible example. This file is copied into each release."""

import math
from typing import Any

from .call_rules import obeying
from .reading import Unreadable, plain
from .scenarios import printed_by, printed_lines, raised_by, scope_for, value_from
from .value_forms import describe_value


def try_example(name: str, form: dict[str, Any], namespace: dict[str, Any]) -> tuple[Any, str]:
    """What the example gives, and what may be said of that. Raises Unreadable if something is wrong."""
    if form.get("scenario"):
        source, call = form["example"], f"in the example `{'; '.join(form['example'].splitlines())}`"
    else:
        source, call = f"{name}({form['example']})", f"when called with ({form['example']})"
    scope = scope_for(source, namespace) | {name: namespace[name]}
    result: Any
    try:
        with obeying(form.get("rules", {}), [name], scope):
            if "raises" in form:
                result = raised_by(source, scope, form["raises"])
            else:
                result = printed_by(source, scope) if "prints" in form else value_from(source, scope)
    except Unreadable as problem:
        raise Unreadable(f"{problem.detail}, {call}") from None
    except Exception as error:
        raise Unreadable(f"raises {type(error).__name__} {call}: {error}") from None
    require = _require_error if "raises" in form else _require_text if "prints" in form else _require_value
    require(result, form, call)
    if "gives" in form or "raises" in form:
        return result, f"is right {call}. Grading tries other inputs"
    return result, f"runs {call}. Its result is not checked here"


def _require_error(message: str | None, form: dict[str, Any], call: str) -> None:
    if message is None:
        raise Unreadable(f"raises nothing {call}, but it should raise {' or '.join(form['raises'])}")
    if form["message"].casefold() not in message.casefold():
        raise Unreadable(f"says {message!r} {call}, but its message should hold {form['message']!r}")


def _require_text(text: str, form: dict[str, Any], call: str) -> None:
    if not text.strip():
        raise Unreadable(f"prints nothing {call}")
    if "gives" in form and printed_lines(text, form["loose"]) != printed_lines(form["gives"], form["loose"]):
        raise Unreadable(f"prints {text.rstrip()!r} {call}, but it should print {form['gives']!r}")


def _require_value(result: Any, form: dict[str, Any], call: str) -> None:
    if result is None:
        raise Unreadable(f"returns None {call}. It needs a return statement")
    try:
        if "shape" in form:
            describe_value(result, {"shape": form["shape"], "missing": "nan" in form.get("gives", "")})
    except Unreadable as problem:
        raise Unreadable(f"{call} returns something that {problem.detail}") from None
    if "gives" in form:
        found, stated = plain(result), plain(eval(form["gives"], scope_for(form["gives"], {})))
        is_table = isinstance(stated, dict) and "index" in stated
        is_unordered = not form.get("ordered", not is_table) or (isinstance(stated, dict) and "set" in stated)
        if not (_has_the_same if is_unordered else _is_as_stated)(found, stated, form["digits"], form["atol"]):
            given = _literal(found, form["digits"] + 2)
            raise Unreadable(f"gives {given} {call}, but it should give {form['gives']}")


def _is_as_stated(found: Any, stated: Any, digits: int, atol: float) -> bool:
    """Whether two pieces of plain data agree, each number within one unit in its last required digit."""
    if isinstance(found, dict) and isinstance(stated, dict) and "labels" in found and "labels" in stated:
        ours, theirs = (dict(zip(map(_label, each["labels"]), each["values"], strict=True)) for each in (stated, found))
        if ours.keys() != theirs.keys():
            return False
        return all(_is_as_stated(theirs[label], ours[label], digits, atol) for label in ours)
    found, stated = _entries(found), _entries(stated)
    if isinstance(found, list) and isinstance(stated, list):
        pairs = zip(found, stated, strict=False)
        return len(found) == len(stated) and all(_is_as_stated(*pair, digits, atol) for pair in pairs)
    if not (isinstance(found, int | float) and isinstance(stated, int | float) and math.isfinite(stated)):
        return _label(found) == _label(stated)
    unit = 10.0 ** (math.floor(math.log10(abs(stated))) - digits + 1) if stated else 1e-12
    return abs(found - stated) <= max(min(unit, 0.5) if isinstance(stated, int) else unit * (1 + 1e-9), atol)


def _has_the_same(found: Any, stated: Any, digits: int, atol: float) -> bool:
    """Whether two collections agree in some order of their members, or two tables in some order of their rows."""
    left, wanted = _members(found), _members(stated)
    for member in wanted:
        place = next((place for place, each in enumerate(left) if _is_as_stated(each, member, digits, atol)), None)
        if place is None:
            return _is_as_stated(found, stated, digits, atol)
        del left[place]
    return not left


def _members(data: Any) -> list[Any]:
    if not isinstance(data, dict):
        return list(data) if isinstance(data, list) else [data]
    if "index" not in data:
        return list(data.get("set", [data]))
    labels, columns = data["labels"], data["values"]
    if len(data["names"]) == 1 and data["names"][0] is not None:
        labels, columns = [*labels, *data["names"]], [*columns, data["index"]]
    return [{"labels": labels, "values": list(row)} for row in zip(*columns, strict=True)]


def _label(data: Any) -> str:
    """A label or a single value as text, in which None is NaN and a date is its midnight."""
    if isinstance(data, dict):
        data = str(data.get("date", data.get("period", data))).removesuffix("T00:00:00")
    return repr(None if data != data else int(data) if isinstance(data, float) and data % 1 == 0 else data)


def _entries(data: Any) -> Any:
    """Plain data without its labels, or a spare axis of length one."""
    if isinstance(data, dict) and "values" in data:
        data = [list(row) for row in zip(*data["values"], strict=True)] if "index" in data else data["values"]
    return _entries(data[0]) if isinstance(data, list) and len(data) == 1 else data


def _literal(data: Any, digits: int) -> str:
    """Plain data as Python, which an author can paste into `gives=`."""
    if isinstance(data, dict) and "labels" in data:
        pairs = zip(data["labels"], data["values"], strict=True)
        return f"{{{', '.join(f'{label!r}: {_literal(item, digits)}' for label, item in pairs)}}}"
    if isinstance(data, dict):
        return f"{{{_literal(data['set'], digits)[1:-1]}}}" if "set" in data else _label(data)
    if isinstance(data, list):
        return f"[{', '.join(_literal(item, digits) for item in data)}]"
    if isinstance(data, float):
        return repr(float(f"{data:.{digits}g}")) if math.isfinite(data) else f"float('{data}')"
    return repr(data)
