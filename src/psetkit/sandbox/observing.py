"""What is done to and noted of a running notebook, alike in the sandbox and in an ordinary kernel."""

import numbers
import random
import sys
from contextlib import suppress

import numpy as np

from psetkit.checks.plots.matplotlib_reading import describe_figure

SEED = 20_270_101


def seed_generators() -> None:
    """Seed every generator, so that a submission draws the same numbers on every run, even if it sets no seed."""
    random.seed(SEED)
    np.random.seed(SEED)
    # NumPy asks this function for the seed of each unseeded generator. Successive seeds differ.
    vars(np.random.bit_generator)["randbits"] = random.Random(SEED + 1).getrandbits


def as_number(value: object) -> bool | float | None:
    """A cell's last value, if it is a number. That of a plain test may be partial credit."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    with suppress(OverflowError):
        return float(value) if isinstance(value, numbers.Real) else None
    return None


def is_figure(shown: object) -> bool:
    """Whether this is a Matplotlib figure. Asking never imports Matplotlib."""
    return isinstance(shown, getattr(sys.modules.get("matplotlib.figure"), "Figure", ()))


def is_table(shown: object) -> bool:
    """Whether this is a plain pandas table or column, which cannot show a picture. Asking never imports pandas."""
    pandas = sys.modules.get("pandas")
    return type(shown) in (getattr(pandas, "DataFrame", None), getattr(pandas, "Series", None))


def figure_description(figure: object) -> object:
    """Describe a figure for the checks; None if that fails."""
    try:
        return describe_figure(figure)
    except Exception:
        return None  # The judge sends a figure that it cannot read to a person.
