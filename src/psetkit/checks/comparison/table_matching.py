"""Line a student's table up with the reference's, column by column and row by row, and find each column's fault."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from ..base import CheckError
from ..reading import Data, Unreadable, simplified
from ..table_reading import Column, column_name, find_column, is_row_numbers, read_table
from .criteria import WRONG, Criteria, Fault, names_of, worst
from .evidence import is_number
from .pairing import SharedColumn, TooAlike, pair_rows, shared_column
from .spelling import are_distinct, places_of
from .tolerance import EXACT

CompareCells = Callable[[list[Data], list[Data], Criteria], Fault | None]
MOST_SEEDS = 3
"""How many columns are tried as the one that tells the rows apart."""
LEFT_BY_RESET_INDEX = ("index", "level_0")

MISSING = Fault("is missing", of_form=True)
WRONG_ROW_COUNT = Fault("has the wrong number of rows")
WRONG_LABELS = Fault("has the wrong row labels")
WRONG_ROW_ORDER = Fault("has its rows in the wrong order")
WRONG_ROWS = Fault("has its values in the wrong rows")
MAYBE_ORDER = Fault("has its rows in another order, which is right unless the question asks for one", unsure=True)
NO_LABELS = Fault("has no labels, but it should say what each value belongs to", of_form=True)
MAYBE_LABELS = Fault("has no labels, which is right only if the question asks for an order", unsure=True)


def without_labels_fault(criteria: Criteria) -> Fault | None:
    """What it costs to give values in the reference's order, without its labels."""
    if criteria.labels is None:
        return MAYBE_LABELS if criteria.shape is None else None
    return NO_LABELS if criteria.labels else None


@dataclass(frozen=True)
class MatchedColumn:
    """What became of one of the columns that were asked for."""

    fault: Fault | None
    cells: list[Data] | None = None
    """The student's, in the reference's order of rows as far as that can be told."""


class TableMatch:
    """Two tables side by side. Raises Unreadable if either is no table, or the student's lacks a key."""

    def __init__(
        self, expected: Data, found: Data, wanted: Sequence[object] | None, criteria: Criteria, compare: CompareCells
    ):
        self.criteria, self.compare, self.is_whole = criteria, compare, wanted is None
        self.ours, self.theirs = read_table(expected), read_table(found)
        self.index = [level for level in self.ours if level.in_index and not is_row_numbers(level)]
        if wanted is None:
            self.expected = [column for column in self.ours if not column.in_index]
            if not are_distinct([level.cells for level in self.index]) and criteria.labels is not False:
                self.expected += [level for level in self.index if level.label is not None]
            self.found = self._all_columns()
        else:
            self.expected = [self._in_reference(label, wanted) for label in wanted]
            self.found = [self._counterpart(column, wanted) for column in self.expected]
        self.size = len(self.expected[0].cells) if self.expected else 0

    def has_extra_columns(self) -> bool:
        """Whether the student's table has a column that stands for nothing in the reference's."""
        used = [*self.found, *(self._their_index() or ())]
        spare = [column for column in self.theirs if not column.in_index and not any(column is each for each in used)]
        return any(column.label not in LEFT_BY_RESET_INDEX for column in spare)

    def columns(self) -> list[MatchedColumn]:
        """Each wanted column's fault."""
        present = [
            place for place, column in enumerate(self.found) if column is not None and len(column.cells) == self.size
        ]
        pairs = [(self.expected[place].cells, column.cells) for place in present if (column := self.found[place])]
        matched = dict(zip(present, self._match(pairs) if pairs else (), strict=True))
        return [
            matched.get(place) or (MatchedColumn(WRONG_ROW_COUNT, column.cells) if column else MatchedColumn(MISSING))
            for place, column in enumerate(self.found)
        ]

    def _in_reference(self, label: object, rivals: Sequence[object] = ()) -> Column:
        """The reference's column of that name. Raises CheckError if it has none."""
        if column := find_column(self.ours, label, rivals):
            return column
        names = [column_name(each.label) for each in self.ours if each.label is not None]
        raise CheckError(f"the reference's table has no column `{column_name(label)}`, only {', '.join(names)[:200]}")

    def _counterpart(self, column: Column, wanted: Sequence[object] = ()) -> Column | None:
        """The student's column, or level of their index, that stands for one of the reference's."""
        rivals = [*wanted, *(each.label for each in self.ours)]
        if column.label is not None and (found := find_column(self.theirs, column.label, rivals)):
            ours, theirs = column_name(column.label), column_name(found.label)
            is_misspelt = ours != theirs and simplified(ours) == simplified(theirs)
            return None if is_misspelt and self.criteria.any_case is False else found
        # An index may hold the column without bearing its name.
        unnamed = [level for level in self.theirs if level.in_index and level.label is None]
        is_label = column.in_index or not all(map(is_number, column.cells))
        same = (level for level in unnamed if places_of([column.cells], [level.cells], self.criteria) is not None)
        return next((level for level in same if is_label and not is_row_numbers(level)), None)

    def _all_columns(self) -> list[Column | None]:
        """The student's column for each of the reference's, where the whole table is asked for."""
        found = [self._counterpart(column) for column in self.expected]
        theirs = [column for column in self.theirs if not column.in_index]
        if all(found):
            return found
        if self.criteria.labels is False and len(theirs) == len(found):
            return list(theirs)
        # The columns of a pivot table are labels, such as months.
        places = places_of([[each.label for each in self.expected]], [[each.label for each in theirs]], self.criteria)
        return found if places is None else [theirs[place] for place in places]

    def _their_index(self) -> list[Column] | None:
        """What stands for the reference's index in the student's table."""
        named = [column for level in self.index if (column := self._counterpart(level))]
        if len(named) == len(self.index) and len({id(column) for column in named}) == len(named):
            return named
        spare = [column for column in self.theirs if not any(column is each for each in self.found)]
        if len(self.index) == 1:
            for column in spare:
                if places_of([self.index[0].cells], [column.cells], self.criteria) is not None:
                    return [column]
        levels = [column for column in spare if column.in_index and not is_row_numbers(column)]
        return levels if len(levels) == len(self.index) else None

    def _match(self, pairs: list[tuple[list[Data], list[Data]]]) -> list[MatchedColumn]:
        """Pair the rows, and then compare each pair of the reference's cells and the student's."""
        places, fault = self._places_by_key() if self.criteria.key else self._places_by_index()
        if fault and not fault.unsure:
            return [MatchedColumn(fault)] * len(pairs)
        in_place = list(range(self.size))
        if places is None:
            try:
                places, doubt = self._places_by_values(pairs)
            except TooAlike:
                return [MatchedColumn(Fault("has too many nearly equal rows to be paired", unsure=True))] * len(pairs)
            fault = fault or doubt
        if places != in_place and not self._is_in_order():
            fault = WRONG_ROW_ORDER
        matched = []
        for expected, found in pairs:
            cells = [found[place] for place in places]
            own = self.compare(expected, cells, self.criteria)
            if own and own.reason == WRONG and shared_column(expected, found, self.criteria):
                own = WRONG_ROWS
            matched.append(MatchedColumn(worst([own, fault]), cells))
        return matched

    def _places_by_key(self) -> tuple[list[int] | None, Fault | None]:
        """Where each of the reference's rows is among the student's, going by the columns in `key`."""
        names = names_of(self.criteria.key)
        ours = [self._in_reference(name, names) for name in names]
        if not are_distinct([column.cells for column in ours]):
            raise CheckError(f"key={names} does not tell the reference's rows apart: add a column, or leave key= out")
        theirs = []
        for name, column in zip(names, ours, strict=True):
            counterpart = self._counterpart(column._replace(in_index=True), names)
            if counterpart is None:
                raise Unreadable(f"needs `{name}`, as a column or as its index")
            theirs.append(counterpart.cells)
        places = places_of([column.cells for column in ours], theirs, self.criteria)
        wrong = Fault(f"does not have the right rows, going by {' and '.join(f'`{name}`' for name in names)}")
        return places, wrong if places is None else None

    def _places_by_index(self) -> tuple[list[int] | None, Fault | None]:
        """The same, going by the index. With neither places nor a sure fault, the values must tell."""
        ours = [level.cells for level in self.index]
        if not ours or not are_distinct(ours) or self.criteria.labels is False:
            return None, None
        if (levels := self._their_index()) is None:
            fault = without_labels_fault(self.criteria) if self.is_whole or self.criteria.labels else None
            return self._in_place_unless_told_apart(), fault
        theirs = [level.cells for level in levels]
        if (places := places_of(ours, theirs, self.criteria)) is not None:
            return places, None
        # Names that the author typed for the rows may not be in the text. Those that a student shares must fit.
        are_typed = all(level.label is None for level in self.index) and not self.is_whole and not self.criteria.labels
        wanted, given = ([simplified(row) for row in zip(*side, strict=False)] for side in (ours, theirs))
        shared = set(wanted)
        fit = all(label == right or label not in shared for label, right in zip(given, wanted, strict=False))
        if are_typed and fit:
            return self._in_place_unless_told_apart(), None
        return None, WRONG_LABELS

    def _in_place_unless_told_apart(self) -> list[int] | None:
        """The rows as they stand, if they are bare numbers, which only their order tells apart. Otherwise None."""
        return list(range(self.size)) if self._is_all_numbers() and self.criteria.ordered is None else None

    def _is_all_numbers(self) -> bool:
        return all(is_number(cell) for column in self.expected for cell in column.cells)

    def _places_by_values(self, pairs: list[tuple[list[Data], list[Data]]]) -> tuple[list[int], Fault | None]:
        """The pairing of rows under which most columns are right."""

        def right_under(places: list[int]) -> int:
            """How many columns are right under this pairing. -1 if it parts a row from its labels."""
            if not all(np.array_equal(anchor.expected, anchor.found[places]) for anchor in anchors):
                return -1
            return sum(
                not self.compare(ours, [theirs[each] for each in places], self.criteria) for ours, theirs in pairs
            )

        anchors, say_what_rows_are = self._anchors()
        best = list(range(self.size))
        if (most := right_under(best)) == len(pairs):
            return best, None
        if (numbered := self._places_by_row_number()) and right_under(numbered) > most:
            best, most = numbered, right_under(numbered)
        columns = [column for ours, theirs in pairs if (column := shared_column(ours, theirs, self.criteria))]
        columns.sort(key=lambda column: (column.is_numeric, -column.distinct))
        # Nothing but its place may say what a row of bare numbers is about.
        is_open = self.criteria.ordered is None and self._is_all_numbers() and not say_what_rows_are
        doubt = None
        for seed in range(max(1, min(len(columns), MOST_SEEDS))):
            if most == len(pairs) or (seed and most >= len(columns)) or not (anchors or columns):
                break
            places = _pair_most([*anchors, *columns[seed:], *columns[:seed]])
            if places and (right := right_under(places)) > most:
                best, most = places, right
                doubt = MAYBE_ORDER if is_open and (not self.is_whole or self.criteria.shape) else None
        return best, doubt

    def _anchors(self) -> tuple[list[SharedColumn], bool]:
        """Columns of labels that earn nothing but that both tables have, and whether they leave the order free.

        They do if they are an index, or sorted as `groupby` leaves them. Any other order may be one that was asked for.
        """
        if self.is_whole or self.criteria.labels is False:
            return [], False
        is_all_numbers = self._is_all_numbers()
        ours: list[Column] = []
        anchors: list[SharedColumn] = []
        for column in sorted(self.ours, key=lambda column: not column.in_index):
            if column.label is None or any(column is each for each in self.expected):
                continue
            is_text = all(isinstance(cell, str) for cell in column.cells)
            if (column.in_index or (is_all_numbers and is_text)) and (theirs := self._counterpart(column)):
                shared = shared_column(column.cells, theirs.cells, self.criteria)
                if shared and shared.slack.max(initial=0) <= EXACT and pair_rows([*anchors, shared]):
                    ours.append(column)
                    anchors.append(shared)
        return anchors, any(column.in_index or column.cells == sorted(column.cells, key=str) for column in ours)

    def _places_by_row_number(self) -> list[int] | None:
        """Where each row is, if the rows were picked from a larger table and have kept their numbers."""
        ours, theirs = ([each.cells for each in side if is_row_numbers(each)] for side in (self.ours, self.theirs))
        if len(ours) != 1 or sorted(cast(list[int], ours[0])) == list(range(self.size)):
            return None
        return places_of(ours, theirs, self.criteria)

    def _is_in_order(self) -> bool:
        """Whether rows that are not in the reference's places are in the order asked for. Ties may fall either way."""
        names = names_of(self.criteria.ordered)
        for name in names:
            ours = self._in_reference(name, names)
            theirs = self._counterpart(ours, names)
            if not theirs or len(theirs.cells) != self.size or self.compare(ours.cells, theirs.cells, self.criteria):
                return False
        return self.criteria.ordered is not True


def fault_of_table(matched: Sequence[MatchedColumn]) -> Fault | None:
    """One fault for a whole table. It names no column, since only the author's words may be quoted."""
    faults = [each.fault for each in matched]
    if MISSING in faults:
        return Fault("lacks a column, or has one under the wrong name")
    fault = worst(faults)
    if fault is None or (fault.reason != WRONG and faults.count(fault) == len(faults)):
        return fault
    return replace(fault, reason=f"has a column that {fault.reason}", of_entry=False)


def _pair_most(columns: list[SharedColumn]) -> list[int] | None:
    """Pair the rows by all of the columns, or else by the first and as many others as fit with it."""
    if places := pair_rows(columns):
        return places
    kept: list[SharedColumn] = []
    for column in columns:
        if better := pair_rows([*kept, column]):
            kept, places = [*kept, column], better
    return places
