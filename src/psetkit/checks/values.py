"""Checks of values and tables, of any ordinary type."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .arranging import has_row_numbers, is_labelled
from .base import Check, CheckError, Evidence, Probe, in_reference, key_value
from .comparing import WRONG_CASE, arrange, compare, compare_entries, require_judgeable
from .evidence import (
    as_numbers,
    has,
    is_missing,
    is_number,
    items_of,
    require_well_formed,
    summary,
    walk,
    without_labels,
)
from .evidence import in_brief as in_brief
from .reading import Unreadable, as_array, shaped
from .rules import Fault, Rules, names_of, worst
from .table_matching import MISSING, WRONG_COUNT, Matched, TableMatch
from .table_reading import column_name, read_column, read_table
from .value_forms import KINDS_ASKED, describe_data
from .verdicts import Outcome, Verdict

Range = Sequence[float | None]


@dataclass(frozen=True, kw_only=True)
class Compared(Check):
    """A check whose evidence is compared with the reference's. `Rules` has the same options."""

    digits: int = 4
    atol: float | None = None
    ordered: bool | str | Sequence[str] | None = None
    labels: bool | None = None
    key: str | Sequence[str] = ()
    any_case: bool | None = None
    typed: bool = False
    stated: bool = False
    """The problem's text gives this value on purpose, so `verify` does not call it a leak."""

    def rules(self, shape: Sequence[int | None] | None = None) -> Rules:
        return Rules(
            digits=self.digits,
            atol=self.atol,
            ordered=self.ordered,
            labels=self.labels,
            key=self.key,
            any_case=self.any_case,
            typed=self.typed,
            shape=shape,
        )

    def verdict_on(self, fault: Fault | None, data: Any, *, label: str = "", parts: int = 1) -> Verdict:
        """The verdict on a part that was compared. `data` is the student's, by which like answers are grouped."""
        if fault is None or fault.of_form:
            return self.verdict(fault.reason if fault else None, label=label, parts=parts)
        verdict = self.verdict(fault.reason, label=label, parts=parts, given=summary(data))
        return replace(verdict, outcome=Outcome.NEEDS_PERSON) if fault.unsure else verdict

    def resembles(self, evidence: list[Evidence], slip: list[Evidence], key: list[Evidence]) -> bool:
        return all(self._same(found, slipped) for found, slipped in zip(evidence, slip, strict=False))

    def _same(self, evidence: Evidence, slip: Evidence) -> bool:
        if "value" not in evidence or "value" not in slip:
            return evidence == slip
        try:
            return slip["value"] is not None and self.is_same_answer(slip["value"], evidence["value"])
        except (CheckError, Unreadable):
            return False

    def is_same_answer(self, slipped: Any, found: Any) -> bool:
        return compare(slipped, found, self.rules(shape=())) is None

    @contextmanager
    def naming_the_check(self) -> Iterator[None]:
        """Say which check it is that cannot judge its reference."""
        try:
            yield
        except CheckError as error:
            raise CheckError(f"for {self.title}, {error}") from None


Numeric = Compared


@dataclass(frozen=True, kw_only=True)
class Value(Compared):
    shape: Sequence[int | None] | None = None
    within: Range | None = None
    by_row: bool = False
    kind: str | None = None
    missing: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.by_row and not (self.shape and self.shape[0]):
            raise CheckError("by_row needs a shape= whose first entry is the number of rows")
        if self.by_row and self.ordered is False:
            raise CheckError("by_row gives each place a part of its own, so it cannot go with ordered=False")
        if self.kind not in (None, *KINDS_ASKED):
            raise CheckError(f"kind is one of {', '.join(map(repr, KINDS_ASKED))}")

    def form_of_answer(self) -> dict[str, Any]:
        form = {
            "shape": None if self.shape is None else tuple(self.shape),
            "within": tuple(self.within) if self.within else None,
            "kind": self.kind,
            "missing": self.missing or None,
        }
        return {name: value for name, value in form.items() if value is not None} | {"value": True}

    def judge(self, evidence: list[Evidence], key: list[Evidence]) -> list[Verdict]:
        right = self._reference(key)
        parts = self.shape[0] if self.by_row and self.shape and self.shape[0] else 1
        try:
            data = self.given(evidence[0])
            with self.naming_the_check():
                if self.by_row:
                    return self._judge_rows(right, data, parts)
                fault = compare(right, data, self._rules_for(right))
        except Unreadable as problem:
            return [self.verdict(str(problem), parts=parts)] * parts
        if fault == WRONG_CASE and self.any_case is None:
            fault = Fault("differs only in letter case or spacing, which may not matter", unsure=True)
        if fault and not fault.of_form and (arranged := self._arranged(right, data)) is not None:
            data = arranged
        return [self.verdict_on(fault, data)]

    def _reference(self, key: list[Evidence]) -> Any:
        """The reference's value, which must pass the self-check that students get."""
        right = key_value(key[0], self.title)
        with self.naming_the_check():
            require_judgeable(right)
        singles = [each for each in walk(right) if items_of(each) is None]
        if singles and all(map(is_missing, singles)):
            raise CheckError(f"in the reference solution, {self.title} is {'None' if right is None else 'NaN'}")
        # Only a bare name has a self-check.
        if self.expression.isidentifier() or self.shape is not None or self.within:
            try:
                describe_data(right, self.form_of_answer())
            except Unreadable as problem:
                raise CheckError(f"in the reference solution, {self.title} {self._advice(right, problem)}") from None
        return right

    def _advice(self, right: Any, problem: Unreadable) -> str:
        numbers = as_numbers(right)
        if numbers is None:
            return f'{problem.detail}. If that is meant, give it a kind=, such as "text", and no within='
        if self.shape is None and numbers.size > 1 and self.kind is None:
            return f'has shape {numbers.shape}. Give it that shape=, with None for any length, or kind="list"'
        return problem.detail + (". If that is meant, give it missing=True" if np.isnan(numbers).any() else "")

    def _rules_for(self, right: Any) -> Rules:
        if self.shape is not None:
            return self.rules(self.shape)
        if sum(items_of(each) is None for each in walk(right)) == 1:
            return self.rules(shape=())
        # With no shape, students have been told no order, so the labels are part of the answer.
        is_needed = self.labels is None and not (has_row_numbers(right) and not has(right, "index"))
        return replace(self.rules(), labels=True) if is_needed else self.rules()

    def _judge_rows(self, right: Any, data: Any, parts: int) -> list[Verdict]:
        require_well_formed(data)
        rules, shape = self.rules(self.shape), self.shape or ()
        if not any(has(each, "magnitude") or is_labelled(each) for each in walk(right)):
            if as_numbers(right) is not None and not any(has(each, "magnitude") for each in walk(data)):
                right, data = (_reshaped(side, shape) for side in (right, data))
        arranged, rows = arrange(right, data, rules), items_of(right) or []
        if len(rows) != parts:
            raise CheckError(f"by_row needs {parts} rows, but the reference has {len(rows)}")
        if arranged.items is None:
            return [self.verdict_on(arranged.fault, data, parts=parts)] * parts
        inner = replace(rules, shape=(), key=(), ordered=None)
        order = compare(right, data, rules) if self.ordered else None
        verdicts = []
        for place, (ours, theirs) in enumerate(zip(rows, arranged.items, strict=True)):
            fault = worst([compare(ours, theirs, inner), arranged.fault, order if "order" in str(order) else None])
            verdicts.append(self.verdict_on(fault, theirs, label=f"entry {place} of {self.title}", parts=parts))
        return verdicts

    def _arranged(self, right: Any, data: Any) -> Any:
        """Well-formed data as nested lists in the reference's order; None if it cannot be put in that order."""
        try:
            return _in_order(right, data, self._rules_for(right))
        except Unreadable:
            return None

    def workable(self, evidence: list[Evidence], key: list[Evidence]) -> Any:
        right = key_value(key[0], self.title)
        try:
            data = self.given(evidence[0])
            require_well_formed(data)
            if any(has(each, "set") or has(each, "magnitude") for each in walk([right, data])):
                return None
            if has(right, "index") and is_labelled(right) and self.shape is None:
                match = TableMatch(right, data, None, self.rules(), compare_entries)
                return _bindable_columns([each.label for each in match.expected], match)
            values = self._arranged(right, data)
            if (numbers := as_numbers(right)) is None:
                return values if _is_like(without_labels(right), values) else None
            found = shaped(as_array(values, missing=True), shaped(numbers, self._shape_of(right, numbers)).shape)
        except Unreadable:
            return None
        return None if np.isnan(found).any() and not np.isnan(numbers).any() else found.tolist()

    def _shape_of(self, right: Any, numbers: Any) -> Sequence[int | None]:
        if self.shape is not None:
            return self.shape
        return () if numbers.size == 1 else tuple(numbers.shape)


def _reshaped(data: Any, shape: Sequence[int | None]) -> Any:
    """Numbers as nested lists of that shape, with integers kept."""
    wanted = shaped(as_array(data, missing=items_of(data) is not None), shape).shape
    return np.array(without_labels(data), dtype=object).reshape(wanted).tolist()


def _in_order(right: Any, data: Any, rules: Rules) -> Any:
    if not any(map(is_labelled, walk(right))):
        return without_labels(data)
    items = arrange(right, data, rules).items
    if items is None:
        raise Unreadable("cannot be put in order")
    arranged = [_in_order(ours, theirs, replace(rules, shape=(), labels=None)) for ours, theirs in zip(items_of(right) or (), items, strict=True)]
    # A table with one column stands for a Series.
    pairs = zip(items_of(right) or (), arranged, strict=True)
    return [each[0] if items_of(ours) is None and isinstance(each, list) and len(each) == 1 else each for ours, each in pairs]


def _is_like(right: Any, values: Any) -> bool:
    """Whether both are numbers, or text, or lists of such. Lists may differ in length."""
    if isinstance(right, list) and isinstance(values, list):
        if len(right) == len(values):
            return all(map(_is_like, right, values))
        return bool(right) and all(_is_like(right[0], each) for each in values)
    if is_missing(right) or is_missing(values):
        return is_missing(right) and not isinstance(values, list | dict)
    return (isinstance(right, str) and isinstance(values, str)) or (is_number(right) and is_number(values))


def _bindable_columns(names: Sequence[Any], match: TableMatch) -> dict[str, Any] | None:
    columns = {}
    for name, ours, theirs in zip(names, match.expected, match.columns(), strict=True):
        if not isinstance(name, str) or theirs.cells is None or (theirs.fault == WRONG_COUNT and match.index):
            return None
        kinds = {"text" if isinstance(cell, str) else "missing" if is_missing(cell) else "number" for cell in ours.cells}
        for cell in (*ours.cells, *theirs.cells):
            kind = "text" if isinstance(cell, str) else "missing" if is_missing(cell) else "number"
            if isinstance(cell, list | dict) or kind not in kinds:
                return None
        columns[name] = theirs.cells
    return columns if len(set(map(len, columns.values()))) == 1 else None


@dataclass(frozen=True, kw_only=True)
class Table(Compared):
    columns: Sequence[Any] | None = None
    rows: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.columns, str) or (self.columns is not None and not self.columns):
            raise CheckError('columns takes a list of names, such as columns=["mean"]')

    def form_of_answer(self) -> dict[str, Any]:
        columns = [*map(column_name, self.columns or ()), *names_of(self.ordered)]
        return {"columns": list(dict.fromkeys(columns)), "rows": self.rows}

    def judge(self, evidence: list[Evidence], key: list[Evidence]) -> list[Verdict]:
        right = self._reference(key)
        parts = len(self.columns or [None])
        try:
            data = self.given(evidence[0])
            matched = self._match(right, data).columns()
        except Unreadable as problem:
            return [self.verdict(str(problem), parts=parts)] * parts
        if self.columns is None:
            return [self.verdict_on(_of_any_column(matched), data)]
        return [
            self.verdict_on(each.fault, each.cells or data, label=f"column `{column_name(name)}` of {self.title}", parts=parts)
            for name, each in zip(self.columns, matched, strict=True)
        ]

    def _reference(self, key: list[Evidence]) -> Any:
        right = key_value(key[0], self.title)
        with in_reference(self.title):
            table = read_table(right)
        for name in [*self._wanted(right), *names_of(self.key), *names_of(self.ordered)]:
            with in_reference(f"column `{column_name(name)}` of {self.title}"):
                cells = read_column(table, name, self.rows).cells
            with self.naming_the_check():
                require_judgeable(cells)
        if not self._wanted(right):
            raise CheckError(f"in the reference solution, {self.title} has no named column. Use check.value")
        with self.naming_the_check():
            if self.key:
                self._match(right, right).columns()
        return right

    def _wanted(self, right: Any) -> Sequence[Any]:
        return self.columns or [each.label for each in read_table(right) if not (each.in_index or each.label is None)]

    def _match(self, right: Any, data: Any) -> TableMatch:
        require_well_formed(data)
        rules = self.rules()
        if self.columns is None:
            # The whole table is asked for: its row labels too, and its rows in any order.
            is_open = rules.ordered is None
            rules = replace(rules, labels=rules.labels is not False, ordered=False if is_open else rules.ordered)
        return TableMatch(right, data, self._wanted(right), rules, compare_entries)

    def is_same_answer(self, slipped: Any, found: Any) -> bool:
        return not any(each.fault for each in self._match(slipped, found).columns())

    def workable(self, evidence: list[Evidence], key: list[Evidence]) -> Any:
        right = key_value(key[0], self.title)
        try:
            return _bindable_columns(self._wanted(right), self._match(right, self.given(evidence[0])))
        except Unreadable:
            return None


def _of_any_column(matched: Sequence[Matched]) -> Fault | None:
    """A table's fault, without the column's name: only the author's words may be quoted."""
    faults = [each.fault for each in matched]
    if MISSING in faults:
        return Fault("lacks a column, or has one under the wrong name")
    fault = worst(faults)
    return fault if fault is None or "row" in fault.reason else replace(fault, reason=f"has a column that {fault.reason}")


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
