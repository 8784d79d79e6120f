"""The check of a table, column by column."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from .base import CheckError, Evidence, in_reference, key_value
from .compared import Compared
from .comparison.binding import bindable_columns
from .comparison.comparing import compare_entries, require_judgeable
from .comparison.criteria import names_of
from .comparison.evidence import has, require_well_formed
from .comparison.table_matching import TableMatch, fault_of_table
from .reading import Data, Form, Unreadable
from .table_reading import column_name, read_column, read_table
from .verdicts import Miss, Verdict


@dataclass(frozen=True, kw_only=True)
class Table(Compared):
    """`check.table`: a part for each of `columns`, or else one for the whole table."""

    columns: Sequence[object] | None = None
    rows: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.columns, str) or (self.columns is not None and not self.columns):
            raise CheckError('columns takes a list of names, such as columns=["mean"]')

    def form_of_answer(self) -> Form:
        columns = [*map(column_name, self.columns or ()), *names_of(self.key), *names_of(self.ordered)]
        form: Form = {"columns": list(dict.fromkeys(columns)), "rows": self.rows}
        return form | {"key": names_of(self.key)} if self.key else form

    def judge(self, evidence: list[Evidence], key: list[Evidence]) -> list[Verdict]:
        right = self._reference(key)
        parts = len(self.columns) if self.columns else 1
        try:
            data = self.given(evidence[0])
            matched = self._match(right, data).columns()
        except Unreadable as problem:
            return [self.verdict(str(problem), parts=parts)] * parts
        if self.columns is None:
            return [self.verdict_on(fault_of_table(matched), data)]
        return [
            self.verdict_on(
                each.fault, each.cells or data, label=f"column `{column_name(name)}` of {self.title}", parts=parts
            )
            for name, each in zip(self.columns, matched, strict=True)
        ]

    def _reference(self, key: list[Evidence]) -> Data:
        """The reference's table. Raises CheckError if it lacks what the check asks for."""
        right: Data = key_value(key[0], self.title)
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

    def _wanted(self, right: Data) -> Sequence[object]:
        """The labels of the columns that are judged."""
        return self.columns or [each.label for each in read_table(right) if not (each.in_index or each.label is None)]

    def _match(self, right: Data, data: Data) -> TableMatch:
        require_well_formed(data)
        criteria = self.criteria()
        if self.columns is None:
            # The whole table is asked for: its row labels too, and its rows in any order.
            is_open = criteria.ordered is None
            criteria = replace(
                criteria, labels=criteria.labels is not False, ordered=False if is_open else criteria.ordered
            )
        return TableMatch(right, data, self._wanted(right), criteria, compare_entries)

    def is_same_answer(self, slipped: Data, found: Data) -> bool:
        return not any(each.fault for each in self._match(slipped, found).columns())

    def miss(self, place: int, evidence: list[Evidence], key: list[Evidence]) -> Miss:
        right = self._reference(key)
        if self.columns:
            with suppress(Unreadable):
                cells = [self._match(right, data).columns()[place].cells for data in (self.given(evidence[0]), right)]
                if all(cells):
                    return self.miss_between({"value": cells[0]}, {"value": cells[1]})
        return super().miss(place, evidence, key)

    def workable(self, evidence: list[Evidence], key: list[Evidence]) -> Data:
        right = key_value(key[0], self.title)
        if isinstance(right, list) or has(right, "name"):
            return None  # A list of rows, or a Series, has no columns to replace.
        try:
            return bindable_columns(self._wanted(right), self._match(right, self.given(evidence[0])))
        except Unreadable:
            return None
