"""Evaluate a probe among a notebook's variables. This runs beside student code and knows no answers."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from .base import Evidence, Probe, names_in
from .call_rules import obeying
from .packing import pack
from .plots.asked import asked_data
from .reading import Unreadable, plain
from .scenarios import printed_by, raised_by, scope_for, value_from
from .sketching import sketch
from .unit_reading import unit_of


def _formula(value: object, symbols: list[str]) -> str:
    """A formula's text, which the judge parses. Of one that is too long, enough to tell that it is."""
    from .formula.reading import LONGEST_FORMULA, formula_text  # Few probes need it.

    return formula_text(value, symbols)[: LONGEST_FORMULA + 1]


READERS: dict[str, Callable[..., Any]] = {
    "plain": partial(plain, unit_of=unit_of),
    "sketch": sketch,
    "packed": pack,
    "formula": _formula,
    "plot": asked_data,
}
WATCHERS: dict[str, Callable[..., str | None]] = {"raised": raised_by, "printed": printed_by}
"""Readers that run the expression themselves, because they want something other than its value."""


def take_evidence(
    probe: Probe, namespace: dict[str, object], on_error: Callable[[BaseException], None] = lambda _: None
) -> Evidence:
    """What a probe finds among these variables, or why it finds nothing. `on_error` is shown what it raises."""
    for name in names_in(probe.expression):
        if name not in namespace:
            return {"problem": "missing", "detail": "" if probe.expression == name else name}
    try:
        with _own_random_state():
            scope = scope_for(probe.expression, namespace)
            with obeying(probe.rules, names_in(probe.expression), scope):
                if probe.reader in WATCHERS:
                    return {"value": WATCHERS[probe.reader](probe.expression, scope, **probe.options)}
                value = value_from(probe.expression, scope)
            return {"value": READERS[probe.reader](value, **probe.options)}
    except Unreadable as problem:
        return {"problem": "unreadable", "reason": str(problem), "detail": problem.detail}
    except (Exception, SystemExit) as error:
        on_error(error)
        # The type alone: the message could quote a hidden input.
        return {"problem": "error", "detail": type(error).__name__}


@contextmanager
def _own_random_state() -> Iterator[None]:
    """Restore the random state, so that later cells draw what they did for the student, who never ran the probe."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
