"""The check of a result that must be worked from the student's own sample."""

import copy
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from .author_functions import AuthorFunction, ByFunction, Undecided, call
from .base import CheckError, Evidence
from .comparison.criteria import Criteria
from .comparison.evidence import in_brief
from .comparison.tolerance import agree
from .draws import SMALLEST_SHARE
from .misses import located
from .packing import unpack
from .reading import Array, HoldsNaN, Unreadable, WrongShape, read_large, shaped
from .sketching import FLOAT32_ERROR
from .table_reading import NOT_A_TABLE
from .verdicts import Miss, Verdict

if TYPE_CHECKING:
    import pandas as pd

SAME_MISTAKE = 0.05
"""How far two errors may differ, as a share of their size, if they come of one slip made on two samples."""
FEWEST_IN_A_SAMPLE = 10
"""Fewer values than this may all be equal in good faith."""


@dataclass(frozen=True, kw_only=True)
class Derived(ByFunction):
    """`check.derived`: the answer must be what `by` makes of the student's own values, or lie from `low` to `high`."""

    by: AuthorFunction | None = None
    low: AuthorFunction | None = None
    high: AuthorFunction | None = None
    digits: int = 4
    atol: float = 0.0

    def __post_init__(self) -> None:
        given = {name for name in ("by", "low", "high") if getattr(self, name) is not None}
        if given not in ({"by"}, {"low", "high"}):
            raise CheckError("derived needs by=, or else both low= and high=")
        if not self.own or self.expression in self.own:
            raise CheckError("derived needs own=[...]: the student's other values, from which this one is worked")
        if self.shape is None:
            object.__setattr__(self, "shape", ())
        super().__post_init__()

    def functions(self) -> list[AuthorFunction]:
        return [each for each in (self.by, self.low, self.high) if each is not None]

    def decide(self, evidence: list[Evidence], key: list[Evidence]) -> Verdict:
        found, nearest, is_count = self._compared(evidence, key)
        criteria = Criteria(digits=self.digits, atol=max(self.atol, self._noise(evidence, key)))
        if np.all(agree(found, nearest, criteria, is_count)):
            return self.verdict(None)
        own = " and ".join(f"`{name}`" for name in self.own)
        return self.verdict(f"is not what follows from your own {own}", given=in_brief(found))

    def _noise(self, evidence: list[Evidence], key: list[Evidence]) -> float:
        """The error that a sample in single precision leaves in a result, however near to zero that is."""
        sizes = [0.0]
        for name, own, model in zip(self.own, evidence[1:], key[1:], strict=False):
            sample = self.value(own, name)
            if hasattr(sample, "__array__") and np.asarray(sample).dtype == np.float32:
                # The reference's size, so that a huge sample buys no tolerance.
                with suppress(TypeError, ValueError):
                    sizes.append(float(np.nanmedian(np.abs(np.asarray(unpack(model["value"]), dtype=float)))))
        return FLOAT32_ERROR * max(sizes)

    def resembles(self, evidence: list[Evidence], slip: list[Evidence], key: list[Evidence]) -> bool:
        if evidence == slip:
            return True
        try:
            error, slips_error = self._error(evidence, key), self._error(slip, key)
        except (Unreadable, Undecided):
            return False
        return bool(np.abs(error - slips_error).max() <= SAME_MISTAKE * np.abs(slips_error).max())

    def miss(self, place: int, evidence: list[Evidence], key: list[Evidence]) -> Miss:
        try:
            (found, nearest, _), error = self._compared(evidence, key), self._error(evidence, key)
        except (Unreadable, Undecided):
            return super().miss(place, evidence, key)
        return located(in_brief(nearest), in_brief(found), error, 2 * SAME_MISTAKE * np.abs(error).max())

    @np.errstate(all="ignore")
    def _error(self, evidence: list[Evidence], key: list[Evidence]) -> Array:
        """How a result is wrong, in numbers that depend little on the sample."""
        found, nearest, _ = self._compared(evidence, key)
        errors = np.ravel(found - nearest)
        is_sample = None in (self.shape or ()) or errors.size > FEWEST_IN_A_SAMPLE
        return np.array([errors.mean(), errors.std()]) if is_sample else errors

    def _compared(self, evidence: list[Evidence], key: list[Evidence]) -> tuple[Array, Array, bool]:
        """The answer, the acceptable result that is nearest to it, and whether that is a count."""
        found = self.numbers(evidence, key)
        models = dict(zip(self.own, key[1:], strict=False))
        values = self.own_values(evidence, lambda name, value: _like(_model(name, models[name]), value))
        values |= self.reference_values(key)
        results = [self._result(function, copy.deepcopy(values)) for function in self.functions()]
        low, high = results[0], results[-1]
        if low.shape != high.shape or np.any(low > high):
            raise Undecided("gives a low that is not below its high")
        if found.shape != low.shape:
            raise Unreadable("has the wrong number of values")
        return found, np.clip(found, low, high), all(each.dtype.kind in "biu" for each in results)

    def _result(self, function: AuthorFunction, values: dict[str, object]) -> Array:
        """What one of the author's functions gives, as an array. Raises Undecided if it is no such thing."""
        result = call(function, values)
        try:
            # A sample that is a little short, or long, gives a result that is too.
            shape = self.shape or ()
            return read_large(result, [None] * len(shape) if np.ndim(result) == len(shape) else shape)
        except (Unreadable, ValueError) as problem:
            raise Undecided(f"returns something that {getattr(problem, 'detail', 'is not an array')}") from None


def _model(name: str, key: Evidence) -> "str | Array | pd.DataFrame":
    """The reference's sample as text, an array or a DataFrame."""
    value = unpack(key["value"])
    try:
        if isinstance(value, dict):
            import pandas as pd  # It is slow to import, and few samples are tables.

            return pd.DataFrame(value)
        return value if isinstance(value, str) or hasattr(value, "columns") else np.asarray(value)
    except ValueError:
        raise CheckError(f"in the reference solution, `{name}` is not an array or a table: use check.judge") from None


def _like(model: "str | Array | pd.DataFrame", value: object) -> object:
    """A student's sample in the form of the reference's. Raises Unreadable if nothing should follow from it."""
    if isinstance(model, str):
        if not isinstance(value, str):
            raise Unreadable("should be text in quotes")
        return value
    if hasattr(model, "columns"):
        return _table_like(model, value)
    sample = _array_like(model, value)
    if model.ndim and len(sample) < SMALLEST_SHARE * len(model):
        raise Unreadable("has too few values")
    if model.ndim and len(model) >= FEWEST_IN_A_SAMPLE and _is_constant(sample) and not _is_constant(model):
        raise Unreadable("is the same throughout")
    return sample[()]


def _array_like(model: Array, value: object) -> Array:
    """A student's sample as an array with the model's kind of value and shape of row."""
    if model.dtype.kind not in "biuf":
        try:
            sample = np.asarray(value, dtype=model.dtype if model.dtype.kind in "Mmc" else object)
        except (TypeError, ValueError):
            raise Unreadable("holds the wrong kind of value") from None
        if sample.ndim != model.ndim or sample.shape[1:] != model.shape[1:]:
            raise Unreadable("has the wrong shape")
        return sample
    try:
        sample = _numbers(value, (None, *model.shape[1:]) if model.ndim else (), bool(np.isnan(model).any()))
    except WrongShape:
        raise Unreadable("has the wrong shape") from None
    if np.isinf(sample).any() and not np.isinf(model).any():
        raise Unreadable("is not finite")
    # The author's function may index or count with what the reference holds as integers or booleans.
    kind = {"b": bool, "f": float}.get(model.dtype.kind, np.int64)
    with np.errstate(invalid="ignore"):
        return sample.astype(kind if np.all(sample.astype(kind) == sample) else float)


def _numbers(value: object, shape: tuple[int | None, ...], may_hold_nan: bool) -> Array:
    try:
        return read_large(value, shape)
    except HoldsNaN:
        if not may_hold_nan:
            raise
        return shaped(np.asarray(value, dtype=float), shape)


def _table_like(model: "pd.DataFrame", value: object) -> "pd.DataFrame":
    """A student's sample as a DataFrame with the model's columns."""
    import pandas as pd

    try:
        table = pd.DataFrame(value)
    except (TypeError, ValueError):
        raise Unreadable(NOT_A_TABLE) from None
    if isinstance(table.columns, pd.RangeIndex) and table.shape[1] == model.shape[1]:
        table.columns = model.columns
    if not set(model.columns) <= set(table.columns):
        raise Unreadable("lacks a column")
    return pd.DataFrame({name: _like(column.to_numpy(), table[name]) for name, column in model.items()})


def _is_constant(sample: Array) -> bool:
    return bool(np.all(sample == sample[0]))
