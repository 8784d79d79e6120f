"""Generic wrong answers, which `verify` makes of the reference's right ones inside the sandbox."""

import numbers
from collections.abc import Callable, Mapping

import numpy as np

from .comparison.tolerance import may_be_rounding_error
from .reading import Array, NotebookValue, Unreadable, plain

FACTOR = 1.7
"""By which a "scaled" answer is wrong."""
TOO_CLOSE = 1e-3
"""A check may rightly pass numbers that differ by less than this share."""

_CHANGES: dict[str, Callable[[Array], Array]] = {
    "scaled": lambda values: values * FACTOR,
    "shifted": lambda values: values + (np.nanmax(np.abs(values[np.isfinite(values)]), initial=0.0) or 1.0) / 2,
    "shuffled": lambda values: np.roll(values, 1),
    "constant": lambda values: np.full_like(values, values.flat[0]),
}
KINDS = (*_CHANGES, "relabelled")


def spoil(namespace: dict[str, object], name: str, kind: str) -> bool:
    """Make a notebook's variable wrong. Returns whether it is data that has changed, which a function never is."""
    right = namespace[name]
    namespace[name] = spoilt(right, kind)
    try:
        return (
            not callable(right)
            and repr(plain(right)) != repr(plain(namespace[name]))
            and not _is_close(right, namespace[name])
        )
    except Unreadable:
        return False


def _is_close(right: NotebookValue, wrong: NotebookValue) -> bool:
    """Whether unlabelled numbers differ by so little that a check may rightly pass both."""
    if hasattr(right, "keys"):
        return False
    try:
        return bool(np.allclose(right, wrong, rtol=TOO_CLOSE, atol=0, equal_nan=True))
    except (TypeError, ValueError):
        return False


def spoilt(value: NotebookValue, kind: str) -> NotebookValue:
    """A copy that is wrong in one of the KINDS of way, or the value itself if that way means nothing for it."""
    if callable(value) and not isinstance(value, type):
        return lambda *arguments, **options: spoilt(value(*arguments, **options), kind)
    if kind == "relabelled":
        return _relabelled(value)
    if hasattr(value, "columns") and hasattr(value, "select_dtypes"):
        # One column alone, since whole rows in another order may be right.
        table = value.copy()
        for label in value.select_dtypes("number").columns[-1:]:
            table[label] = spoilt(value[label].to_numpy(), kind)
        return table
    if hasattr(value, "iloc"):
        return type(value)(spoilt(value.to_numpy(), kind), index=value.index, name=value.name)
    if isinstance(value, Mapping):
        return dict(zip(value, spoilt(list(value.values()), kind), strict=True))
    return _with_numbers_changed(value, kind)


def _with_numbers_changed(value: object, kind: str) -> object:
    """A number, or a sequence or array of them, changed in that way. Anything else stays as it is."""
    if not isinstance(value, numbers.Real | list | tuple | np.ndarray):
        return value
    try:
        array = np.array(value)
    except ValueError:
        array = np.array(None)
    if array.dtype.kind == "f" and array.any() and np.all((array == 0) | may_be_rounding_error(array)):
        # It stands for zero, which only a shift makes wrong.
        return _CHANGES[kind](np.zeros_like(array))[()] if kind == "shifted" else value
    if array.dtype.kind in "iuf" and array.size:
        changed = np.asarray(_CHANGES[kind](array.astype(float)))
        return value if np.array_equal(changed, array, equal_nan=True) else changed[()]
    return [spoilt(item, kind) for item in value] if isinstance(value, list | tuple) else value


def _relabelled(value: NotebookValue) -> object:
    """A copy with other labels or other text, if it has any."""
    if isinstance(value, str):
        return "something else"
    if isinstance(value, Mapping):
        return {f"other {label}": item for label, item in value.items()}
    if hasattr(value, "columns") and hasattr(value, "rename"):
        return value.rename(columns="other {}".format)
    if hasattr(value, "iloc") and value.index.dtype.kind not in "iu":
        return value.rename(index="other {}".format)
    if isinstance(value, list | tuple | set) and any(isinstance(item, str) for item in value):
        return [f"other {item}" for item in value]
    return value
