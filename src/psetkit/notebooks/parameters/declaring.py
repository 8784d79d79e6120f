"""`Parameters`, the object with which a master declares its numbers."""

import csv
import hashlib
import io
import keyword
import sys
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

import numpy as np

from psetkit.course import settings
from psetkit.course.data import course_around, data_file
from psetkit.course.folder import write_atomically
from psetkit.errors import did_you_mean
from psetkit.notebooks.parameters.values import ParameterError, ParameterValue, for_the_author, plain

SETTINGS = ("course", "points", "due", "cell_seconds")
"""The placeholders that the course's settings fill."""

Sampler = Callable[[int], ParameterValue]
"""From a seed to a parameter's value."""
Simulator = Callable[[np.random.RandomState], Mapping[str, Sequence[object]] | str | bytes]


class Chooser:
    """Says what value each parameter takes. This one gives the master's own, as in the author's Jupyter."""

    def value(self, name: str, own: ParameterValue, sample: Sampler, was: str) -> ParameterValue:
        """The value of a parameter. `was` is any name that it had before."""
        return own

    def file(self, name: str, simulate: Callable[[int], bytes]) -> bytes:
        """The content of a simulated data file. The master's own copy is written if there is none yet."""
        path = course_around(Path.cwd()).root / "data" / name
        if path.exists():
            return data_file(name).read_bytes()
        write_atomically(path, content := simulate(0))
        print(
            f'Wrote data/{name}. In {settings.FILE_NAME}, list it in the assignment\'s "data", and add to DATA:\n'
            f'"{name}": "{hashlib.sha256(content).hexdigest()}"'
        )
        return content

    def condition(self, holds: bool, line: int) -> None:
        """Note whether the condition on a line holds. The master's own values need not meet any."""


@dataclass
class Declared:
    """What one declaration has come to."""

    values: dict[str, ParameterValue] = field(default_factory=dict)
    hidden: set[str] = field(default_factory=set)
    """The names whose values may be answers, and so must reach neither the release nor a hint."""


CHOOSER: ContextVar[Chooser] = ContextVar("chooser")


class Parameters:
    """A master's numbers. Each is an attribute, and setting a new attribute declares a hidden computed value."""

    _chooser: Chooser
    _declared: Declared

    def __init__(self) -> None:
        vars(self).update(_chooser=CHOOSER.get(Chooser()), _declared=Declared())

    def vary(
        self,
        name: str,
        own: object,
        *,
        among: Sequence[object] | None = None,
        between: tuple[float, float] | None = None,
        step: float | None = None,
        by: Callable[[np.random.RandomState], object] | None = None,
        hidden: bool = False,
        was: str = "",
    ) -> None:
        """Declare a parameter, with the master's `own` value and one way of drawing others."""
        ways = [way for way in (among, between, by) if way is not None]
        if len(ways) != 1 or (step is not None and between is None):
            raise ParameterError(f"give `{name}` one of among=[...], between=(low, high) with its step=, or by=")
        if isinstance(among, str | set | frozenset | dict):
            raise ParameterError(f"among= takes a list or a range of the values of `{name}`")
        own = plain(own)

        def sample(seed: int) -> ParameterValue:
            if by:
                return plain(by(_generator(seed)))
            if between:
                return _stepped(between, step, seed, own)
            if among is None or not len(among):
                raise ParameterError(f"`{name}` has no value to take")
            return plain(among[seed % len(among)])

        if between:
            sample(0)  # So that a faulty range shows when the cell is first run.
        self._add(name, self._chooser.value(name, own, sample, was), hidden=hidden)

    def show(self, **values: object) -> None:
        """Declare computed values that students may see."""
        for name, value in values.items():
            self._add(name, value, hidden=False)

    def require(self, condition: object) -> None:
        """Pass over the draws in which a condition on the parameters above does not hold."""
        if callable(condition) or isinstance(condition, str):
            raise ParameterError("require takes the condition itself, as in require(given.a < given.b)")
        self._chooser.condition(bool(np.all(np.asarray(condition))), sys._getframe(1).f_lineno)

    def simulate(self, name: str, by: Simulator) -> io.BytesIO:
        """Declare that each draw has its own copy of one of the assignment's data files. Returns the copy in use."""
        return io.BytesIO(self._chooser.file(name, lambda seed: _as_bytes(by(_generator(seed)))))

    def __setattr__(self, name: str, value: object) -> None:
        self._add(name, value, hidden=True)

    def __getattr__(self, name: str) -> ParameterValue:
        values = {} if name.startswith("_") else self._declared.values
        if name not in values:
            raise AttributeError(f"no parameter above is called `{name}`.{did_you_mean(name, values)}")
        return for_the_author(values[name])

    def __repr__(self) -> str:
        return "\n".join(f"{name} = {value!r}" for name, value in self._declared.values.items())

    def _add(self, name: str, value: object, *, hidden: bool) -> None:
        is_taken = name in SETTINGS or name in vars(Parameters) or keyword.iskeyword(name)
        if is_taken or not name.isidentifier() or name.startswith("_"):
            raise ParameterError(f"{name!r} cannot be the name of a parameter. Choose another")
        if name in self._declared.values:
            raise ParameterError(f"`{name}` is declared twice")
        self._declared.values[name] = plain(value)
        if hidden:
            self._declared.hidden.add(name)


def declared_by(parameters: Parameters) -> Declared:
    """What has been declared on the object. It is not a method, whose name no parameter could then have."""
    return parameters._declared


def _generator(seed: int) -> np.random.RandomState:
    """A generator whose numbers NumPy keeps the same in every version, as it does not promise of `default_rng`."""
    return np.random.RandomState(seed % 2**32)


def _stepped(between: tuple[float, float], step: float | None, seed: int, own: ParameterValue) -> ParameterValue:
    """One of low, low + step, ... up to high. In decimals, so that high itself is not lost to rounding."""
    is_whole = all(isinstance(plain(each), int) for each in (*between, own, step or 1))
    if step is None and not is_whole:
        raise ParameterError("between= needs a step=, such as 0.1, unless every number is whole")
    low, high, stride = (Decimal(str(plain(each))) for each in (*between, 1 if step is None else step))
    if low > high or stride <= 0:
        raise ParameterError(f"there is no value from {low} to {high} in steps of {stride}")
    value = low + stride * (seed % (int((high - low) / stride) + 1))
    return int(value) if is_whole else plain(float(value))


def _as_bytes(content: Mapping[str, Sequence[object]] | str | bytes) -> bytes:
    """A simulation's result as a file. Columns become CSV, written here so that no library's version changes it."""
    if isinstance(content, str | bytes):
        return content.encode() if isinstance(content, str) else content
    if not hasattr(content, "keys"):
        raise ParameterError('a simulation returns its columns, as {"t": times, "y": values}, or text or bytes')
    text, names = io.StringIO(), list(content)
    rows = zip(*(content[name] for name in names), strict=True)
    # NaN is a missing value, and differs from itself.
    cells = ([plain(each) if each == each else None for each in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows([names, *cells])
    return text.getvalue().encode()
