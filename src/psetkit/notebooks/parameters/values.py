"""The values that parameters take: plain data that is the same on every machine, and can be written as a literal."""

import math
from collections.abc import Iterator, Mapping
from numbers import Integral, Real
from typing import TypeAlias

ParameterValue: TypeAlias = (
    "int | float | str | list[ParameterValue] | tuple[ParameterValue, ...]"
    " | dict[ParameterValue, ParameterValue] | None"
)

DIGITS = 12
"""Further digits are rounding error, as in 0.30000000000000004, and may differ between machines."""


class ParameterError(ValueError):
    """The author's mistake in declaring or using a parameter. Whoever catches it names the cell."""


def plain(value: object) -> ParameterValue:
    """A value as built-in types, without rounding error."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real):
        if not math.isfinite(value):
            raise ParameterError(f"a parameter cannot be {value}")
        return float(f"{float(value):.{DIGITS}g}") + 0.0  # Adding zero turns -0.0 into 0.0.
    if isinstance(value, list | range):
        return [plain(each) for each in value]
    if isinstance(value, tuple):
        return tuple(map(plain, value))
    if isinstance(value, Mapping):
        return {plain(key): plain(each) for key, each in value.items()}
    raise ParameterError(f"a parameter is a number, text, or a list or dict of them, not a {type(value).__name__}")


def numbers_of(value: ParameterValue) -> Iterator[float]:
    """Every number in a value, in order."""
    if isinstance(value, list | tuple | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from numbers_of(each)
    elif isinstance(value, int | float) and not isinstance(value, bool):
        yield value


def is_negative(value: ParameterValue) -> bool:
    return isinstance(value, int | float) and value < 0


def literal(value: ParameterValue) -> str:
    """The value as Python, as an author would type it."""
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    return f"{value:_}" if type(value) is int and abs(value) >= 10_000 else repr(value)


def in_f_string(value: ParameterValue, spec: str) -> str:
    """A value as an f-string shows it.

    A negative number has brackets unless a format is given, so that f"x - {given.a}^2" is the formula meant.
    """
    text = format(value, spec)
    return f"({text})" if is_negative(value) and not spec else text


class _NegativeInt(int):
    def __format__(self, spec: str) -> str:
        return in_f_string(int(self), spec)


class _NegativeFloat(float):
    def __format__(self, spec: str) -> str:
        return in_f_string(float(self), spec)


def for_the_author(value: ParameterValue) -> ParameterValue:
    """A copy for the author's running code, in whose f-strings it then reads as it will once it is filled in."""
    if isinstance(value, int | float) and value < 0:
        return _NegativeInt(value) if isinstance(value, int) else _NegativeFloat(value)
    return plain(value)
