"""Give one of a running notebook's names another value, held in the way that the notebook's code expects."""

import copy
import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from psetkit.checks.reading import place_among
from psetkit.checks.symbolic import formula
from psetkit.checks.table_reading import column_name
from psetkit.sandbox import open_figures
from psetkit.sandbox.protocol import Binding

_LARGEST_EXACT = 2**53
"""Up to here, a float holds every integer."""


def bind(binding: Binding, namespace: dict[str, Any]) -> None:
    """Set the binding's name in the notebook's variables."""
    name = binding.name
    if binding.solution:
        namespace[name] = _lent(namespace.get(name), _variables_of(binding.solution)[name])
    else:
        namespace[name] = _held_like(namespace[name], binding.data) if binding.keep_container else binding.data


@functools.cache
def _variables_of(solution: str) -> dict[str, Any]:
    """Run a solution apart from the notebook, once, and return its variables."""
    variables: dict[str, Any] = {"__name__": "__main__"}
    # `counts, edges, _ = plt.hist(x)` would otherwise draw the student's figure for them.
    with open_figures.set_aside():
        exec(solution, variables)
    return variables


def _lent(theirs: Any, ours: Any) -> Any:
    """Our value, in their kind of container if it fits."""
    if callable(ours):
        return _lent_function(theirs, ours) if callable(theirs) and inspect.isfunction(ours) else ours
    if isinstance(theirs, Mapping) and hasattr(ours, "iloc"):
        return dict(ours.items())
    is_same_kind = type(theirs) is type(ours) and not isinstance(ours, np.ndarray)
    if is_same_kind or (not isinstance(ours, list | tuple | np.ndarray) and not hasattr(ours, "iloc")):
        return copy.copy(ours)
    try:
        values = np.array(ours)
        # Reshaping would scramble an array that they hold the other way round.
        is_unlike = isinstance(theirs, np.ndarray) and theirs.squeeze().shape != values.squeeze().shape
        return values if np.isscalar(theirs) or is_unlike else _held_like(theirs, values)
    except (TypeError, ValueError):
        return np.array(ours) if isinstance(theirs, np.ndarray) else copy.copy(ours)


def _lent_function(theirs: Callable[..., Any], ours: Callable[..., Any]) -> Callable[..., Any]:
    """Our function, returning its results in the kind of container that theirs does."""
    example: list[Any] = []  # What theirs returned for the first call, once that has been made.

    @functools.wraps(ours)
    def lent(*arguments: Any, **options: Any) -> Any:
        if not example:
            try:
                example.append(theirs(*copy.deepcopy(arguments), **copy.deepcopy(options)))
            except Exception:
                example.append(None)
        result = ours(*arguments, **options)
        return result if example[0] is None or type(example[0]) is type(result) else _lent(example[0], result)

    return lent


def _held_like(model: Any, values: Any) -> Any:
    """Data in the same kind of container as `model`."""
    if isinstance(values, dict):
        table = model.copy()
        labels = list(model)
        for name, column in values.items():
            if (place := place_among(name, list(map(column_name, labels)))) is not None:
                label = labels[place]
                table[label] = column if isinstance(model[label], list) else np.array(column)
        return table
    if isinstance(values, str):
        if isinstance(model, bool | np.bool_):
            raise TypeError("any text would count as true")
        # A working may hold a formula as a SymPy expression, and go on to use it as one.
        return formula(values) if hasattr(model, "free_symbols") else values
    array = np.array(values)
    if array.dtype.kind in "biuf":
        array = array.astype(_number_type(model, array))
    if isinstance(model, Mapping):
        return dict(zip(model, array.tolist(), strict=True))
    if hasattr(model, "columns"):
        return type(model)(array, index=model.index, columns=model.columns)
    if hasattr(model, "iloc"):
        return type(model)(array, index=model.index)
    if isinstance(model, list | tuple | set):
        items = list(array) if len(model) and isinstance(next(iter(model)), np.ndarray) else array.tolist()
        return getattr(model, "_make", type(model))(items)
    if type(model) in (bool, int, float):
        return array.item()
    return array.reshape(np.shape(model))[()]


def _number_type(model: Any, numbers: Any) -> type:
    """The type to give the numbers: bool or int only where the model has them and they fit, and otherwise float.

    NumPy refuses an integer to a negative power, and a float as an index.
    """
    kind = np.asarray(list(model.values()) if isinstance(model, Mapping) else model).dtype.kind
    if kind == "b" and np.isin(numbers, (0, 1)).all():
        return bool
    if kind in "iu" and np.all((numbers == np.round(numbers)) & (np.abs(numbers) < _LARGEST_EXACT)):
        return int
    return float
