"""Put the entries of a student's list or labelled collection in the reference's order."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeGuard

from ..reading import Compound, Data, Unreadable, kind_of
from ..table_reading import Column, column_name, find_column, index_levels, read_table
from .criteria import Criteria, Fault
from .evidence import as_numbers, dicts_in, has, holds, items_of
from .spelling import places_of
from .table_matching import without_labels_fault

COUNTED = ("count", "proportion")
"""What `value_counts` names its result, whose labels matter even when they are 0, 1, 2."""
OTHER_LABELS = Fault("has other labels, which is right only if they are just row numbers", unsure=True)


@dataclass(frozen=True)
class Arranged:
    """A student's collection, once its entries have been paired with the reference's."""

    items: list[Data] | None
    """The student's entries, in the reference's order. None if they cannot be put in it."""
    fault: Fault | None = None
    as_given: list[Data] | None = None
    """The same entries, if the student had them in another order."""


def has_row_numbers(data: Data) -> bool:
    """Whether a Series or table has an index of whole numbers that has no name."""
    if not has(data, "names") or data["names"] != [None] or data.get("name") in COUNTED:
        return False
    labels = data["index" if "index" in data else "labels"]
    return all(type(label) is int for label in labels)


def has_sorted_rows(data: Data) -> bool:
    """Whether a table's row numbers show that its rows have been put in another order."""
    return has(data, "index") and has_row_numbers(data) and data["index"] != sorted(data["index"])


def is_labelled(data: Data) -> TypeGuard[Compound]:
    """Whether labels say what its values are. A Series that is numbered from 0 is a plain sequence."""
    if not has(data, "labels"):
        return False
    if has(data, "index"):
        return not has_row_numbers(data) or data["labels"] != list(range(len(data["labels"])))
    return not (has_row_numbers(data) and counts_from_zero(data["labels"]))


def is_plain_array(data: Data) -> bool:
    """Whether it is a regular array of numbers, with no labels or units."""
    return not holds(data, "magnitude") and not any(map(is_labelled, dicts_in(data))) and as_numbers(data) is not None


def counts_from_zero(labels: list[Data]) -> bool:
    """Whether the labels are 0, 1, 2 and so on, in any order."""
    return all(type(label) is int for label in labels) and set(labels) == set(range(len(labels)))


def in_sequence(size: int, found: Data) -> list[Data]:
    """The entries of what should be a sequence of that size. Spare axes of length one are forgiven."""
    items = items_of(found)
    if items is None and size != 1:
        raise Unreadable(f"is {kind_of(found)}, not a collection of values")
    if items is None or (size == 1 and len(items) > 1):
        return [found]
    while len(items) == 1 != size and (inner := items_of(items[0])) is not None:
        items = inner
    return items


def by_label(expected: Compound, found: Data, criteria: Criteria) -> Arranged:
    """Arrange the entries of what should match a dict or a Series."""
    levels = _levels(expected)
    for their_levels, values in _labellings(found, levels, needs_labels=bool(criteria.labels)):
        places = places_of([level.cells for level in levels], their_levels, criteria)
        if places is not None:
            return Arranged([values[place] for place in places], as_given=None if places == sorted(places) else values)
    return _by_position(expected, found, criteria)


def _by_position(expected: Compound, found: Data, criteria: Criteria) -> Arranged:
    """Arrange entries that do not have the reference's labels, where their order may stand for those."""
    size = len(expected["values"])
    if has(found, "set") and size > 1:
        raise Unreadable("is a set, but it should have labels")
    if items_of(found) is None and size != 1:
        raise Unreadable(f"is {kind_of(found)}, not a collection with labels")
    items = in_sequence(size, found)
    is_numbered = has_row_numbers(expected) and not criteria.labels
    labels_are_numbers = all(isinstance(label, int | float) for label in expected["labels"])
    is_only_numbered = has_row_numbers(found) and not has(found, "index") and not labels_are_numbers
    is_bare = (is_only_numbered or not is_labelled(found)) and not _are_pairs(items, expected["values"])
    if len(items) == size and (criteria.labels is False or (is_bare and is_numbered)):
        return Arranged(items)
    if len(items) == size and is_numbered and has_row_numbers(found):
        # A column of a table has a name, and its row numbers depend on when an index was last reset.
        return Arranged(items, OTHER_LABELS if expected["name"] is None else None)
    if not is_bare:
        their_size = len(items_of(found) or ())
        if their_size == size:
            return Arranged(None, Fault("has the wrong labels"))
        return Arranged(None, Fault(f"has too {'few' if their_size < size else 'many'} labels"))
    if len(items) != size:
        return Arranged(None, Fault("has the wrong number of values"))
    if criteria.shape is None and counts_from_zero(expected["labels"]):
        return Arranged([items[label] for label in expected["labels"]])
    fault = without_labels_fault(criteria) if size else None
    return Arranged(items if fault is None or fault.unsure else None, fault)


def relabelling_fault(expected: Data, found: Data, criteria: Criteria) -> Fault | None:
    """What it costs to give other labels to the values of a Series that is numbered from 0."""
    if not (has(expected, "name") and has(found, "labels")) or "index" in found:
        return None
    in_place = list(range(len(found["labels"])))
    if places_of([expected["labels"]], [found["labels"]], criteria) == in_place:
        return None
    if has_row_numbers(found):
        return OTHER_LABELS if criteria.labels else None
    if criteria.labels:
        return Fault("has the wrong labels")
    return OTHER_LABELS if criteria.labels is None and criteria.shape is None else None


def _levels(data: Compound) -> list[Column]:
    """The labels of a dict or Series, level by level. Tuples as keys are levels too."""
    labels, names = data["labels"], data.get("names", [None])
    depths = {len(label) if isinstance(label, list) else 1 for label in labels}
    if len(names) == 1 and len(depths) == 1 and max(depths) > 1:
        names = [None] * max(depths)
    return index_levels(labels, names)


def _labellings(found: Data, levels: list[Column], needs_labels: bool) -> Iterator[tuple[list[list[Data]], list[Data]]]:
    """Each way to read the student's data as labels, level by level, and their values."""
    if has(found, "index"):
        table = read_table(found)
        columns, index = table[: len(found["labels"])], table[len(found["labels"]) :]
        yield _in_order(index, levels), items_of(found) or []
        if len(columns) == len(levels) + 1:
            # As `reset_index` leaves it: one column holds the values, most likely the last.
            for values in reversed(columns):
                yield _in_order([each for each in columns if each is not values], levels), values.cells
        down = {"labels": found["index"], "names": found["names"], "name": None}
        yield [each.cells for each in _levels(found | {"names": [None]})], [down | {"values": c.cells} for c in columns]
    elif is_labelled(found):
        yield _in_order(_levels(found), levels), found["values"]
        joined: list[Data] = [column_name(label) for label in found["labels"]]
        if joined != found["labels"]:
            yield [joined], found["values"]
    elif has(found, "labels") and (needs_labels or found["labels"] != sorted(found["labels"])):
        yield [found["labels"]], found["values"]
    elif isinstance(found, list) and found and all(isinstance(pair, list) and len(pair) == 2 for pair in found):
        labels, entries = map(list, zip(*found, strict=True))
        yield [level.cells for level in _levels({"labels": labels})], entries


def _in_order(theirs: list[Column], ours: list[Column]) -> list[list[Data]]:
    """The student's levels in the order of the reference's, where their names tell."""
    named = [column for level in ours if (column := find_column(theirs, level.label))]
    is_complete = len({id(column) for column in named}) == len(ours) == len(theirs)
    return [column.cells for column in (named if is_complete else theirs)]


def _are_pairs(items: list[Data], values: list[Data]) -> bool:
    """Whether the entries are pairs of a label and a value, as `most_common` gives."""
    are_single = all(items_of(value) is None for value in values)
    return bool(items) and are_single and all(isinstance(item, list) and len(item) == 2 for item in items)
