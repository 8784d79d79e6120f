"""Hold a student's functions to an author's rules while they run. This file is also copied into releases."""

import functools
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext

import numpy as np

from .forbidden import doing_without
from .reading import NotebookValue, Rules, Unreadable

DEEPEST_ARGUMENT = 8


@contextmanager
def obeying(rules: Rules, names: Sequence[str], scope: dict[str, NotebookValue]) -> Iterator[None]:
    """Raise Unreadable if the functions among `names` break a rule in the block. `scope` must be a copy."""
    changed: list[bool] = []
    values = [scope[name] for name in names] if rules else []
    if rules.get("keeps_arguments"):
        functions = [name for name in names if callable(scope[name]) and not isinstance(scope[name], type)]
        if not functions:
            raise Unreadable("should be a function", "calls no function of the notebook's, whose arguments to watch")
        scope.update({name: _noting_changes(scope[name], changed) for name in functions})
    if rules.get("without") and not any(_has_code(scope[name]) for name in names):
        raise Unreadable("should be a function", "calls no function of the notebook's, so without= has none to watch")
    with doing_without(rules["without"], values, scope) if rules.get("without") else nullcontext():
        yield
    if any(changed):
        raise Unreadable("changes its arguments, which it must not")


def _has_code(value: object) -> bool:
    """Whether a value is a function, or an object of a class that the notebook defines."""
    return callable(value) or type(value).__module__ == "__main__"


def _noting_changes(function: Callable[..., object], changed: list[bool]) -> Callable[..., object]:
    """Wrap a function, so that each call adds to `changed` whether it changed its arguments."""

    @functools.wraps(function)
    def call(*arguments: object, **keywords: object) -> object:
        before = _contents((arguments, keywords))
        try:
            return function(*arguments, **keywords)
        finally:
            changed.append(_contents((arguments, keywords)) != before)

    return call


def _contents(value: NotebookValue, depth: int = 0) -> object:
    """A record of all that a value holds, which is equal to a later one unless the value has been changed."""
    if depth > DEEPEST_ARGUMENT:
        return None
    if isinstance(value, np.ndarray):
        entries = _contents(value.tolist(), depth + 1) if value.dtype.hasobject else value.tobytes()
        return value.shape, str(value.dtype), entries
    if hasattr(value, "iloc"):
        columns = [column for _, column in value.items()] if value.ndim == 2 else [value]
        labels = [(axis.names, repr(axis.tolist())) for axis in value.axes]
        return labels, [(str(column.dtype), repr(column.tolist())) for column in columns]
    if isinstance(value, Mapping):
        return {key: _contents(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | deque):
        return [_contents(item, depth + 1) for item in value]
    if isinstance(value, set):
        return frozenset(value)
    if isinstance(value, str | bytes | bytearray | int | float | np.generic):
        return repr(value)
    if type(value).__module__ == "__main__" and hasattr(value, "__dict__"):
        return _contents(vars(value), depth + 1)
    return id(value)  # Such as a random generator, which is there to be drawn from.
