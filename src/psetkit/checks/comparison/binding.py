"""A student's answer as data that can take the place of the reference's, for follow-through."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..reading import Data, Unreadable, as_array, kind_of, shaped
from .arranging import is_labelled
from .comparing import arrange, compare_entries
from .criteria import Criteria
from .evidence import (
    as_numbers,
    dicts_in,
    has,
    holds,
    is_missing,
    items_of,
    require_well_formed,
    singles_in,
    without_labels,
)
from .table_matching import WRONG_ROW_COUNT, TableMatch


def bindable(expected: Data, found: Data, criteria: Criteria, shape: Sequence[int | None] | None) -> Data:
    """Numbers, text or nested lists of them, in the reference's order; for a table, a dict of columns.

    Returns None or raises Unreadable if the answer is not such data, or is of another kind than the reference's.
    """
    require_well_formed(found)
    if holds([expected, found], "set", "magnitude"):
        return None
    if has(expected, "index") and is_labelled(expected) and shape is None:
        return bindable_columns(expected["labels"], TableMatch(expected, found, None, criteria, compare_entries))
    values = in_order(expected, found, criteria)
    if (numbers := as_numbers(expected)) is None:
        # Text among numbers would not survive being put into one array.
        ours, theirs = (np.array(each, dtype=object) for each in (without_labels(expected), values))
        is_like = ours.shape == theirs.shape and all(isinstance(each, str) for each in (*ours.flat, *theirs.flat))
        return values if is_like else None
    if shape is None:
        shape = () if numbers.size == 1 else numbers.shape
    array = shaped(as_array(values, missing=True), shaped(numbers, shape).shape)
    return None if np.isnan(array).any() and not np.isnan(numbers).any() else array.tolist()


def bindable_columns(names: Sequence[object], match: TableMatch) -> dict[str, list[Data]] | None:
    """The student's columns of those names, if they hold the kinds of value that the reference's do."""
    columns, has_index = {}, any(column.in_index for column in match.ours)
    for name, ours, theirs in zip(names, match.expected, match.columns(), strict=False):
        if not isinstance(name, str) or theirs.cells is None or (has_index and theirs.fault == WRONG_ROW_COUNT):
            return None
        if any(isinstance(cell, list | dict) for cell in (*ours.cells, *theirs.cells)):
            if theirs.fault:
                return None
            continue  # Dates cannot be bound, but these are the reference's own.
        if not _kinds(theirs.cells) <= _kinds(ours.cells):
            return None
        gap = None if "text" in _kinds(ours.cells) else float("nan")
        columns[name] = [gap if is_missing(cell) else cell for cell in theirs.cells]
    return columns if len(set(map(len, columns.values()))) == 1 else None


def in_order(expected: Data, found: Data, criteria: Criteria) -> Data:
    """Well-formed data as nested lists in the reference's order. Raises Unreadable if the labels do not allow that."""
    if items_of(expected) is None:
        # A table with one column stands for a Series.
        while (items := items_of(found)) and len(items) == 1:
            [found] = items
    if not any(map(is_labelled, dicts_in(expected))):
        return without_labels(found)
    items = arrange(expected, found, criteria).items
    if items is None:
        raise Unreadable("has the wrong labels")
    inner = replace(criteria, shape=(), labels=None, key=(), ordered=None)
    return [in_order(ours, theirs, inner) for ours, theirs in zip(items_of(expected) or (), items, strict=True)]


def _kinds(values: list[Data]) -> set[str]:
    """The kinds of single value that they hold, where NaN is None."""
    return {"None" if is_missing(each) else kind_of(each) for each in singles_in(values)}
