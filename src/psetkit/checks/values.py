"""Checks of numbers, arrays, and tables, to a number of significant digits."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from .base import Check, CheckError, Evidence, Probe, in_reference, key_value
from .reading import Unreadable, as_array, read_column, read_numbers, read_table, shaped, simplified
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
            np.all(self.agree(found, slipped, all_counts(slip["value"])) | (np.isnan(found) & np.isnan(slipped)))
        )

    def numbers_of(self, data: Any, key: Any) -> Any:
        return as_array(in_order_of(key, data)).squeeze()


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
            data = in_order_of(right, self.given(evidence[0]))
            # Row by row, a NaN costs only the row that holds it.
            found = shaped(as_array(data), self.shape) if self.by_row else read_numbers(data, self.shape)
            if found.shape != expected.shape:
                raise Unreadable("has the wrong number of values")
        except Unreadable as problem:
            return [self.verdict(str(problem), parts=rows)] * rows
        agreed = self.agree(found, expected, all_counts(right))
        parts = zip(labels, agreed, found, strict=True) if self.by_row else [(labels[0], agreed, found)]
        return [
            self.verdict(None if np.all(good) else WRONG, label=label, parts=rows, given=in_brief(values))
            for label, good, values in parts
        ]

    def workable(self, evidence: list[Evidence], key: list[Evidence]) -> Any:
        right = key_value(key[0], self.title)
        try:
            data = in_order_of(right, self.given(evidence[0]))
            return read_numbers(data, self.expected(right, self.shape).shape).tolist()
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
            table = read_table(in_order_of(right, self.given(evidence)))
        except Unreadable as problem:
            return self.verdict(str(problem), parts=parts)
        try:
            found = read_column(table, name, self.rows)
            if len(found) != len(expected):
                raise Unreadable("has the wrong number of rows")
        except Unreadable as problem:
            return self.verdict(str(problem), label=label, parts=parts)
        good = np.all(self.agree(found, expected, all_counts(read_table(right)[simplified(name)])))
        return self.verdict(None if good else WRONG, label=label, parts=parts, given=in_brief(found))

    def workable(self, evidence: list[Evidence], key: list[Evidence]) -> Any:
        try:
            table = read_table(in_order_of(key_value(key[0], self.title), self.given(evidence[0])))
            return {name: read_column(table, name, self.rows).tolist() for name in self.columns}
        except Unreadable:
            return None

    def numbers_of(self, data: Any, key: Any) -> Any:
        table = read_table(in_order_of(key, data))
        return as_array([table.get(simplified(name)) for name in self.columns])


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


def all_counts(data: Any) -> bool:
    if isinstance(data, dict):
        return all_counts(data.get("values"))
    return all(map(all_counts, data)) if isinstance(data, list) else isinstance(data, int)


def in_order_of(key: Any, data: Any) -> Any:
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
