"""What is done to and noted of a running notebook, alike in the sandbox and in an ordinary kernel."""

import numbers
import random
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from psetkit.checks.plots.matplotlib_reading import describe_figure
from psetkit.sandbox.protocol import Binding

SEED = 20_270_101


def seed() -> None:
    """Seed every generator, so that a submission draws the same numbers on every run, even if it sets no seed."""
    random.seed(SEED)
    np.random.seed(SEED)
    # NumPy asks this function for the seed of each unseeded generator. Successive seeds differ.
    vars(np.random.bit_generator)["randbits"] = random.Random(SEED + 1).getrandbits


def bind(binding: Binding, namespace: dict[str, Any]) -> None:
    name, data = binding.name, binding.data
    namespace[name] = _held_like(namespace[name], data) if binding.keep_container else data


def _held_like(model: Any, values: Any) -> Any:
    """Numbers in the same kind of container as `model`, which is what the code that follows expects."""
    array = np.array(values)
    if isinstance(model, Mapping):
        return dict(zip(model, array.tolist(), strict=True))
    if hasattr(model, "columns"):
        return type(model)(array, index=model.index, columns=model.columns)
    if hasattr(model, "iloc"):
        return type(model)(array, index=model.index)
    if isinstance(model, list | tuple):
        return list(array) if isinstance(model, list) else tuple(array)
    return array.reshape(np.shape(model))[()]


def number(value: Any) -> bool | float | None:
    """A plain test cell's last value, which may be partial credit."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    with suppress(OverflowError):
        return float(value) if isinstance(value, numbers.Real) else None
    return None


def is_figure(shown: Any) -> bool:
    return isinstance(shown, getattr(sys.modules.get("matplotlib.figure"), "Figure", ()))


def description(figure: Any) -> Any:
    try:
        return describe_figure(figure)
    except Exception:
        return None  # The judge sends a figure that it cannot read to a person.
