"""The check of a value of any ordinary type."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from .base import Check, CheckError, Evidence, Probe, key_value
from .compared import Compared
from .comparison.arranging import has_row_numbers, is_plain_array
from .comparison.binding import bindable, in_order
from .comparison.comparing import WRONG_CASE, WRONG_ORDER, arrange, compare, require_judgeable
from .comparison.criteria import Criteria, Fault, worst
from .comparison.evidence import (
    as_numbers,
    has,
    holds,
    is_missing,
    items_of,
    require_well_formed,
    singles_in,
    uniform_array,
    without_labels,
)
from .comparison.table_matching import WRONG_ROW_ORDER
from .reading import Data, Form, Unreadable, as_array, shaped
from .value_forms import KINDS_ASKED, describe_data, describe_value
from .verdicts import Miss, Verdict

Range = Sequence[float | None]
"""The least and the most that a number can be. Either may be None."""


def form_of_numbers(shape: Sequence[int | None] | None, within: Range | None) -> Form:
    """The form of an answer that has this shape and range, of which either may be left open."""
    form: Form = {} if shape is None else {"shape": tuple(shape)}
    return form | {"within": tuple(within)} if within else form


@dataclass(frozen=True, kw_only=True)
class Value(Compared):
    """`check.value`: the answer must equal the reference's. With `by_row`, each row is a part."""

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

    def form_of_answer(self) -> Form:
        form = form_of_numbers(self.shape, self.within)
        if self.kind is not None:
            form["kind"] = self.kind
        if self.missing:
            form["missing"] = self.missing
        return form | {"value": True}

    def judge(self, evidence: list[Evidence], key: list[Evidence]) -> list[Verdict]:
        right = self._reference(key)
        parts = self.shape[0] if self.by_row and self.shape and self.shape[0] else 1
        try:
            data = self.given(evidence[0])
            with self.naming_the_check():
                if self.by_row:
                    return self._judge_rows(right, data, parts)
                fault = compare(right, data, self._criteria_for(right))
        except Unreadable as problem:
            return [self.verdict(str(problem), parts=parts)] * parts
        if fault == WRONG_CASE and self.any_case is None:
            fault = Fault("differs only in letter case or spacing, which may not matter", unsure=True)
        is_bare = isinstance(right, list) and isinstance(data, list)
        if fault and not (fault.of_form or is_bare or has(data, "magnitude")) and as_numbers(right) is not None:
            with suppress(Unreadable):
                data = in_order(right, data, self._criteria_for(right))
        return [self.verdict_on(fault, data)]

    def _reference(self, key: list[Evidence]) -> Data:
        """The reference's value, which must pass the self-check that students get."""
        right: Data = key_value(key[0], self.title)
        if self.shape is not None and self.kind is None and (array := uniform_array(right)) is not None:
            with suppress(Unreadable):  # The slower way, below, gives the advice.
                describe_value(array, self.form_of_answer())
                return right
        with self.naming_the_check():
            require_judgeable(right)
        singles = list(singles_in(right))
        if singles and all(map(is_missing, singles)):
            raise CheckError(f"in the reference solution, {self.title} is {'None' if right is None else 'NaN'}")
        # Only a bare name has a self-check.
        if self.expression.isidentifier() or self.shape is not None or self.within:
            try:
                describe_data(right, self.form_of_answer())
            except Unreadable as problem:
                raise CheckError(f"in the reference solution, {self.title} {self._advice(right, problem)}") from None
        return right

    def _advice(self, right: Data, problem: Unreadable) -> str:
        """What to tell an author whose reference fails its own self-check."""
        numbers = as_numbers(right)
        if numbers is None:
            return f'{problem.detail}. If that is meant, give it a kind=, such as "text", and no within='
        if self.shape is None and numbers.size > 1 and self.kind is None:
            return f'has shape {numbers.shape}. Give it that shape=, with None for any length, or kind="list"'
        return problem.detail + (". If that is meant, give it missing=True" if np.isnan(numbers).any() else "")

    def _criteria_for(self, right: Data) -> Criteria:
        """The criteria, with what the author left open settled by the reference's form."""
        if self.shape is not None:
            return self.criteria(self.shape)
        if len(list(singles_in(right))) == 1:
            return self.criteria(shape=())
        # With no shape, students have been told no order, so the labels are part of the answer.
        is_numbered = has_row_numbers(right) and not has(right, "index") and self.kind != "labelled"
        is_needed = self.labels is None and not is_numbered
        return replace(self.criteria(), labels=True) if is_needed else self.criteria()

    def _judge_rows(self, right: Data, data: Data, parts: int) -> list[Verdict]:
        """A verdict for each row. A fault in the rows' labels or order counts against them all."""
        require_well_formed(data)
        criteria, shape = self.criteria(self.shape), self.shape or ()
        if is_plain_array(right) and not holds(data, "magnitude", "set"):
            right, data = (_reshaped(side, shape) for side in (right, data))
        arranged, rows = arrange(right, data, criteria), items_of(right) or []
        if len(rows) != parts:
            raise CheckError(f"by_row needs {parts} rows, but the reference has {len(rows)}")
        if arranged.items is None:
            return [self.verdict_on(arranged.fault, data, parts=parts)] * parts
        inner = replace(criteria, shape=(), key=(), ordered=None)
        order = compare(right, data, criteria) if self.ordered else None
        shared = worst([arranged.fault, order if order in (WRONG_ORDER, WRONG_ROW_ORDER) else None])
        verdicts = []
        for place, (ours, theirs) in enumerate(zip(rows, arranged.items, strict=True)):
            fault = worst([compare(ours, theirs, inner), shared])
            verdicts.append(self.verdict_on(fault, theirs, label=f"entry {place} of {self.title}", parts=parts))
        return verdicts

    def miss(self, place: int, evidence: list[Evidence], key: list[Evidence]) -> Miss:
        right, found = self.workable(key, key), self.workable(evidence, key)
        if not (isinstance(right, list) and isinstance(found, list)):
            return super().miss(place, evidence, key)
        if self.by_row:
            right, found = right[place], found[place]
        return self.miss_between({"value": found}, {"value": right})

    def workable(self, evidence: list[Evidence], key: list[Evidence]) -> Data:
        right = key_value(key[0], self.title)
        try:
            return bindable(right, self.given(evidence[0]), self._criteria_for(right), self.shape)
        except Unreadable:
            return None


def _reshaped(data: Data, shape: Sequence[int | None]) -> Data:
    """Numbers as nested lists of that shape, with integers kept."""
    wanted = shaped(as_array(data, missing=items_of(data) is not None), shape).shape
    nested: Data = np.array(without_labels(data), dtype=object).reshape(wanted).tolist()
    return nested


@dataclass(frozen=True, kw_only=True)
class Expect(Check):
    """`check.expect`: adds a name to the self-check, where only an expression on it is judged. It earns nothing."""

    shape: Sequence[int | None] | None = None
    within: Range | None = None
    function: bool = False

    def probes(self) -> list[Probe]:
        return []

    def judge(self, evidence: list[Evidence], key: list[Evidence]) -> list[Verdict]:
        return []

    def form_of_answer(self) -> Form:
        form: Form = {"function": self.function} if self.function else {}
        if self.shape is not None:
            form["shape"] = self.shape
        if self.within is not None:
            form["within"] = self.within
        return form
