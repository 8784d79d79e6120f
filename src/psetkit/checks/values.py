"""Checks of numbers, arrays, tables and functions, to a number of significant digits."""

import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .base import Check, CheckError, Evidence, Probe, in_reference, key_value
from .reading import Unreadable, WrongShape, as_array, read_column, read_numbers, read_table, shaped, simplified
from .verdicts import Verdict

Range = Sequence[float | None]
WRONG = "is not the right value"


@dataclass(frozen=True, kw_only=True)
class Numeric(Check):
    digits: int = 4
    atol: float = 0.0
    stated: bool = False
    """The problem's text gives this value on purpose, so `verify` does not call it a leak."""

    def agree(self, found: Any, expected: Any, counts: bool = False) -> Any:
        """Which values are within one unit in the last required digit. Counts must be exact."""
        size = np.where(np.isfinite(expected), np.abs(expected), 0.0)
        with np.errstate(divide="ignore", invalid="ignore"):
            unit = 10.0 ** (np.floor(np.log10(size) + 1e-12) - self.digits + 1)
            # A true zero can come out as rounding error, on either side.
            noise = np.where(size == 0, 1e-12, 1e-14 * size.max(initial=0.0))
            tolerance = np.maximum(1e-9 if counts else unit * (1 + 1e-9), np.maximum(noise, self.atol))
            return (found == expected) | (np.abs(found - expected) <= tolerance)

    def expected(self, data: Any, shape: Sequence[int | None], within: Range | None = None) -> Any:
        with in_reference(self.title):
            return read_numbers(data, shape, within)

    def resembles(self, evidence: list[Evidence], slip: list[Evidence], key: list[Evidence]) -> bool:
        return all(
            self._same(found, slipped, right) for found, slipped, right in zip(evidence, slip, key, strict=False)
        )

    def _same(self, evidence: Evidence, slip: Evidence, key: Evidence) -> bool:
        if "value" not in evidence or "value" not in slip:
            return evidence == slip
        try:
            found, slipped = (self.numbers_of(each["value"], key["value"]) for each in (evidence, slip))
        except Unreadable:
            return False
        return found.shape == slipped.shape and bool(
            np.all(self.agree(found, slipped, _all_counts(slip["value"])) | (np.isnan(found) & np.isnan(slipped)))
        )

    def numbers_of(self, data: Any, key: Any) -> Any:
        return as_array(_in_order_of(key, data)).squeeze()


@dataclass(frozen=True, kw_only=True)
class Value(Numeric):
    shape: Sequence[int | None] = ()
    within: Range | None = None
    by_row: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.by_row and not (self.shape and self.shape[0]):
            raise CheckError("by_row needs a shape= whose first entry is the number of rows")

    def form_of_answer(self) -> dict[str, Any]:
        return {"shape": tuple(self.shape)} | ({"within": tuple(self.within)} if self.within else {})

    def judge(self, evidence: list[Evidence], key: list[Evidence]) -> list[Verdict]:
        right = key_value(key[0], self.title)
        expected = self.expected(right, self.shape, self.within)
        rows = len(expected) if self.by_row else 1
        labels = [f"entry {row} of {self.title}" for row in range(rows)] if self.by_row else [self.title]
        try:
            data = _in_order_of(right, self.given(evidence[0]))
            # Row by row, a NaN costs only the row that holds it.
            found = shaped(as_array(data), self.shape) if self.by_row else read_numbers(data, self.shape)
            if found.shape != expected.shape:
                raise Unreadable("has the wrong number of values")
        except Unreadable as problem:
            return [self.verdict(str(problem), parts=rows)] * rows
        agreed = self.agree(found, expected, _all_counts(right))
        parts = zip(labels, agreed, found, strict=True) if self.by_row else [(labels[0], agreed, found)]
        return [
            self.verdict(None if np.all(good) else WRONG, label=label, parts=rows, given=in_brief(values))
            for label, good, values in parts
        ]

    def workable_numbers(self, evidence: list[Evidence], key: list[Evidence]) -> Any:
        right = key_value(key[0], self.title)
        try:
            data = _in_order_of(right, self.given(evidence[0]))
            return read_numbers(data, self.expected(right, self.shape).shape, self.within)
        except Unreadable:
            return None


@dataclass(frozen=True, kw_only=True)
class Table(Numeric):
    columns: Sequence[str]
    rows: int | None = None

    def form_of_answer(self) -> dict[str, Any]:
        return {"columns": list(self.columns), "rows": self.rows}

    def judge(self, evidence: list[Evidence], key: list[Evidence]) -> list[Verdict]:
        return [self._judge_column(name, evidence[0], key[0]) for name in self.columns]

    def _judge_column(self, name: str, evidence: Evidence, key: Evidence) -> Verdict:
        label, parts = f"column `{name}` of {self.title}", len(self.columns)
        right = key_value(key, self.title)
        with in_reference(label):
            expected = read_column(read_table(right), name, self.rows)
        try:
            table = read_table(_in_order_of(right, self.given(evidence)))
        except Unreadable as problem:
            return self.verdict(str(problem), parts=parts)
        try:
            found = read_column(table, name, self.rows)
            if len(found) != len(expected):
                raise Unreadable("has the wrong number of rows")
        except Unreadable as problem:
            return self.verdict(str(problem), label=label, parts=parts)
        good = np.all(self.agree(found, expected, _all_counts(read_table(right)[simplified(name)])))
        return self.verdict(None if good else WRONG, label=label, parts=parts, given=in_brief(found))

    def numbers_of(self, data: Any, key: Any) -> Any:
        table = read_table(_in_order_of(key, data))
        return as_array([table.get(simplified(name)) for name in self.columns])


@dataclass(frozen=True, kw_only=True)
class Calls(Numeric):
    cases: Sequence[Any]
    example: Any = None
    returns: Sequence[int | None] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.cases:
            raise CheckError("calls needs at least one case")
        if self.example is not None and self._call(self.example) in map(self._call, self.cases):
            raise CheckError("the example is shown to students, so it cannot be one of the hidden cases")

    def probes(self) -> list[Probe]:
        return list(self._probes)

    @cached_property
    def _probes(self) -> list[Probe]:
        return [Probe(self._call(case)) for case in self.cases]

    def _call(self, case: Any) -> str:
        return f"({self.expression})({_arguments(case)})"

    def form_of_answer(self) -> dict[str, Any]:
        form: dict[str, Any] = {"function": True}
        if self.example is not None:
            form["example"] = _arguments(self.example)
        if self.returns is not None:
            form["shape"] = tuple(self.returns)
        return form

    def judge(self, evidence: list[Evidence], key: list[Evidence]) -> list[Verdict]:
        verdicts = []
        for number, (reply, right) in enumerate(zip(evidence, key, strict=True), start=1):
            label = f"{self.title} on hidden input {number}"
            data = key_value(right, label)
            with in_reference(f"the result of {label}"):
                expected = self.expected(data, as_array(data).shape)
            try:
                found = self._result(_in_order_of(data, self.given(reply)), expected.shape)
                good = np.all(self.agree(found, expected, _all_counts(data)))
                fault, given = None if good else "returns the wrong value", in_brief(found)
            except Unreadable as problem:
                fault, given = str(problem), ""
            verdicts.append(self.verdict(fault, label=label, parts=len(self.cases), given=given))
        return verdicts

    def _result(self, data: Any, shape: tuple[int, ...]) -> Any:
        try:
            return read_numbers(data, shape)
        except Unreadable as problem:
            # The right shape often follows from the hidden input, so only one that the author has stated is given.
            is_stated = not shape or (self.returns is not None and tuple(self.returns) == shape)
            fault = "has the wrong shape" if isinstance(problem, WrongShape) and not is_stated else problem
            raise Unreadable(f"returns something that {fault}") from None


@dataclass(frozen=True, kw_only=True)
class Expect(Check):
    """Adds a name to the self-check, where only an expression on it is judged. It earns nothing."""

    shape: Sequence[int | None] | None = None
    within: Range | None = None
    function: bool = False

    def probes(self) -> list[Probe]:
        return []

    def judge(self, evidence: list[Evidence], key: list[Evidence]) -> list[Verdict]:
        return []

    def form_of_answer(self) -> dict[str, Any]:
        form = {"function": self.function or None, "shape": self.shape, "within": self.within}
        return {name: value for name, value in form.items() if value is not None}


def in_brief(values: Any) -> str:
    """Numbers as short text, which is equal for answers that agree to four digits."""
    flat = np.ravel(values)
    texts = [f"{value:.0f}" if value % 1 == 0 and abs(value) < 1e15 else f"{value:.4g}" for value in flat.tolist()]
    rest = f", ... #{zlib.crc32(' '.join(texts).encode()):08x}" if len(texts) > 12 else ""
    return ", ".join(texts[:12]) + rest


def _all_counts(data: Any) -> bool:
    if isinstance(data, dict):
        return _all_counts(data.get("values"))
    return all(map(_all_counts, data)) if isinstance(data, list) else isinstance(data, int)


def _in_order_of(key: Any, data: Any) -> Any:
    """Labelled values in the key's order, where both carry the same meaningful labels."""
    if not (isinstance(key, dict) and isinstance(data, dict)):
        return data
    with suppress(KeyError, TypeError, IndexError):
        if order := _order(key["labels"], data["labels"]):
            data = data | {"labels": key["labels"], "values": [data["values"][place] for place in order]}
        if order := _order(key["index"], data["index"]):
            data = data | {"values": [[column[place] for place in order] for column in data["values"]]}
    return data


def _order(wanted: list[str], found: list[str]) -> list[int] | None:
    places = {simplified(label): place for place, label in enumerate(found)}
    labels = [simplified(label) for label in wanted]
    positions = set(labels) == set(map(str, range(len(labels))))
    if positions or len(found) != len(labels) or sorted(places) != sorted(labels):
        return None
    return [places[label] for label in labels]


def _arguments(case: Any) -> str:
    if isinstance(case, Mapping):
        return ", ".join(f"{name}={source_of(value)}" for name, value in case.items())
    if not isinstance(case, tuple):
        raise CheckError(f"each case is a tuple of arguments or a dict of them: write ({case!r},)")
    return ", ".join(map(source_of, case))


def source_of(value: Any) -> str:
    """Python source that makes a fresh copy of a hidden input, so that no call sees another's changes."""
    if isinstance(value, np.ndarray):
        return f"np.array({source_of(value.tolist())})"
    if isinstance(value, np.generic):
        return source_of(value.item())
    if isinstance(value, list):
        return f"[{', '.join(map(source_of, value))}]"
    if isinstance(value, tuple):
        return f"({''.join(source_of(item) + ', ' for item in value)})"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{source_of(name)}: {source_of(item)}' for name, item in value.items())}}}"
    if isinstance(value, float) and not np.isfinite(value):
        return f"float('{value}')"
    if value is None or isinstance(value, str | int | float | range):
        return repr(value)
    raise CheckError(f"a hidden input cannot be a {type(value).__name__}: use numbers, text, lists or arrays")
