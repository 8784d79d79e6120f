"""Evaluate a probe among a notebook's variables. This runs beside student code and knows no answers."""

import ast
import builtins
import importlib
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .base import LIBRARY_NAMES, Evidence, Probe, names_in
from .call_rules import obeying
from .plots.asked import asked_data
from .reading import Unreadable, WrongShape, plain, read_large

SKETCH_SIZE = 1000


def sketch(value: Any, size: int | None) -> dict[str, Any]:
    """A sample's size and evenly spaced order statistics: its distribution, to one part in SKETCH_SIZE."""
    try:
        draws = np.sort(read_large(value, (size,)))
    except WrongShape as problem:
        raise Unreadable("has the wrong number of draws, or is not a flat array", problem.detail) from None
    kept = min(len(draws), SKETCH_SIZE)
    ranks = ((np.arange(kept) + 0.5) * len(draws) / max(kept, 1)).astype(int)
    return {"size": len(draws), "quantiles": draws[ranks].astype(float).tolist()}


def formula(value: Any, **options: Any) -> Any:
    from .formula_reading import formula_tree  # SymPy is slow to import, and few probes need it.

    return formula_tree(value, **options)


READERS: dict[str, Callable[..., Any]] = {"plain": plain, "sketch": sketch, "formula": formula}
READERS["plot"] = asked_data


def take_evidence(
    probe: Probe, namespace: dict[str, Any], on_error: Callable[[BaseException], None] = lambda _: None
) -> Evidence:
    for name in names_in(probe.expression):
        if name not in namespace:
            return {"problem": "missing", "detail": "" if probe.expression == name else name}
    try:
        with _own_random_state():
            scope = _scope(probe.expression, namespace)
            with obeying(probe.rules, names_in(probe.expression), scope):
                value = eval(probe.expression, scope)
            return {"value": READERS[probe.reader](value, **probe.options)}
    except Unreadable as problem:
        return {"problem": "unreadable", "reason": str(problem), "detail": problem.detail}
    except (Exception, SystemExit) as error:
        on_error(error)
        # The type alone: the message could quote a hidden input.
        return {"problem": "error", "detail": type(error).__name__}


def _scope(expression: str, namespace: dict[str, Any]) -> dict[str, Any]:
    """The notebook's variables, but a student's `sum = 0` or `stats = {...}` does not break the check."""
    scope = dict(namespace)
    if not expression.isidentifier():
        for node in ast.walk(ast.parse(expression)):
            if isinstance(node, ast.Name) and node.id in LIBRARY_NAMES:
                scope[node.id] = importlib.import_module(LIBRARY_NAMES[node.id])
            elif isinstance(node, ast.Name) and hasattr(builtins, node.id):
                scope.pop(node.id, None)
    return scope


@contextmanager
def _own_random_state() -> Iterator[None]:
    """Restore the random state, so that later cells draw what they did for the student, who never ran the probe."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
