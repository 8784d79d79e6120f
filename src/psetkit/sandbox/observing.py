"""What is done to and noted of a running notebook, alike in the sandbox and in an ordinary kernel."""

import numbers
import random
import sys
from contextlib import suppress
from typing import Any

import numpy as np

from psetkit.checks.plots.matplotlib_reading import describe_figure

SEED = 20_270_101


def seed() -> None:
    """Seed every generator, so that a submission draws the same numbers on every run, even if it sets no seed."""
    random.seed(SEED)
    np.random.seed(SEED)
    # NumPy asks this function for the seed of each unseeded generator. Successive seeds differ.
    vars(np.random.bit_generator)["randbits"] = random.Random(SEED + 1).getrandbits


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
