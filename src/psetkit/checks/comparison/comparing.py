"""Compare a student's value with the reference's, whatever its type. Other checks call `compare`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..base import CheckError
from ..reading import Array, Compound, Data, Unreadable, WrongShape, as_array, kind_of, shaped
from ..table_reading import NOT_A_TABLE
from .arranging import Arranged, by_label, counts_from_zero, in_sequence, is_labelled, is_plain_array, relabelling_fault
from .criteria import WRONG, Criteria, Fault, worst
from .evidence import (
    are_numbers,
    as_complex,
    as_numbers,
    dicts_in,
    has,
    holds,
    is_missing,
    is_number,
    items_of,
    require_well_formed,
    singles_in,
    uniform_array,
    without_labels,
)
from .pairing import TooAlike, pair_rows, perfect_matching, seconds_of, shared_column
from .quantities import compare_quantities
from .spelling import spellings
from .table_matching import MISSING, TableMatch, fault_of_table, without_labels_fault
from .tolerance import compare_complex, compare_numbers, counts_among

MOST_NESTED_MEMBERS = 100
"""Members that are collections themselves are tried each against each, up to this many."""
TO_THE_SECOND = len("2027-02-19T22:35:00")
WRONG_SHAPE = Fault("has the wrong shape", of_form=True)
WRONG_COUNT = Fault("has the wrong number of values")
WRONG_ORDER = Fault("has its values in the wrong order")
WRONG_CASE = Fault("has the wrong letter case or spacing")
DEFAULT_CRITERIA = Criteria()


def compare(expected: Data, found: Data, criteria: Criteria = DEFAULT_CRITERIA) -> Fault | None:
    """How the student's plain data differs from the reference's; None if it is right.

    `found` may be forged. Raises CheckError if the reference's data cannot be judged.
    """
    ours = uniform_array(expected) if criteria.ordered is not False else None
    if ours is not None and (theirs := uniform_array(found)) is not None and theirs.shape == ours.shape:
        # Most large answers are such arrays, and need not be gone through entry by entry.
        return compare_numbers(ours.astype(float), theirs.astype(float), criteria, ours.dtype.kind == "i")
    require_judgeable(expected)
    try:
        require_well_formed(found)
        return _compare(expected, found, criteria)
    except Unreadable as problem:
        return Fault(str(problem), of_form=True)


def require_judgeable(expected: Data) -> None:
    """Raise CheckError if the reference holds an object that is not data."""
    for part in dicts_in(expected):
        for each in (part, *dicts_in(part["labels"])) if has(part, "labels") else (part,):
            if has(each, "type"):
                raise CheckError(
                    f"the reference gives a {each['type']}, which cannot be compared. Check an expression that turns "
                    "it into numbers, text, dates or a collection of them, such as `model.coef_`, `list(x)` or `str(x)`"
                )


def arrange(expected: Data, found: Data, criteria: Criteria) -> Arranged:
    """The entries of a well-formed collection in the order of the reference's: for a table, its rows."""
    if is_labelled(expected) and not has(expected, "index"):
        return by_label(expected, found, criteria)
    if is_labelled(expected) and _is_table(found):
        columns = TableMatch(expected, found, None, criteria, compare_entries).columns()[: len(expected["labels"])]
        if lost := [each.fault for each in columns if each.cells is None or len(each.cells) != len(expected["index"])]:
            return Arranged(None, Fault("lacks a column", of_form=True) if MISSING in lost else lost[0])
        rows: list[Data] = [list(row) for row in zip(*(each.cells or () for each in columns), strict=True)]
        return Arranged(rows, next((each.fault for each in columns if each.fault and each.fault.unsure), None))
    size = len(items_of(expected) or ())
    if has(found, "set") and size > 1 and not has(expected, "set") and criteria.ordered is not False:
        raise Unreadable("is a set, which has no order")
    items = in_sequence(size, found)
    if len(items) != size:
        return Arranged(None, WRONG_COUNT)
    return Arranged(items, without_labels_fault(criteria) if is_labelled(expected) else None)


def compare_entries(expected: list[Data], found: list[Data], criteria: Criteria) -> Fault | None:
    """The fault in a list of entries that are already in the reference's order."""
    if are_numbers(expected) and are_numbers(found):
        ours, theirs = np.array(expected, dtype=float), np.array(found, dtype=float)
        fault = compare_numbers(ours, theirs, criteria, counts_among(expected))
        return fault or _integers_fault(expected, found, criteria)
    if (right := as_complex(expected)) is not None and (given := as_complex(found)) is not None:
        return compare_complex(right, given, criteria, np.array([isinstance(each, int) for each in expected]))
    # Floats are left to their tolerance, and collections to their own criteria.
    are_single = all(not isinstance(each, list) and items_of(each) is None for each in expected)
    if are_single and any(ours == theirs for ours, theirs in spellings(expected, found, criteria, as_labels=False)):
        return None
    shape = None if criteria.shape is None else ()
    inner = replace(criteria, shape=shape, key=(), ordered=True if criteria.ordered is True else None)
    fault = worst(_compare_entry(ours, theirs, inner) for ours, theirs in zip(expected, found, strict=True))
    if fault and fault.reason != WRONG and not fault.of_entry:
        return replace(fault, reason=f"has an entry that {fault.reason}", of_entry=True)
    return fault


def _compare_entry(expected: Data, found: Data, criteria: Criteria) -> Fault | None:
    """Like `_compare`, but a fault of form is returned and not raised."""
    try:
        return _compare(expected, found, criteria)
    except Unreadable as problem:
        return Fault(str(problem), of_form=True)


def _compare(expected: Data, found: Data, criteria: Criteria) -> Fault | None:
    """Compare well-formed data in the way that suits the reference's. Raises Unreadable for a fault of form."""
    if items_of(expected) is None:
        return _compare_single(expected, found, criteria)
    if found is None:
        raise Unreadable("is None")
    if has(expected, "magnitude") and (has(found, "magnitude") or is_plain_array(found)):
        return compare_quantities(expected, found, criteria, _compare)
    if has(expected, "set") or (criteria.ordered is False and not is_labelled(expected)):
        return _compare_unordered(expected, found, criteria)
    if not is_labelled(expected):
        return _compare_sequence(expected, found, criteria)
    if has(expected, "index"):
        return _compare_table(expected, found, criteria)
    arranged = by_label(expected, found, criteria)
    if arranged.items is None:
        return arranged.fault
    fault = worst([compare_entries(expected["values"], arranged.items, criteria), arranged.fault])
    if criteria.ordered and arranged.as_given and not _is_sorted_alike(expected["values"], arranged.as_given, criteria):
        return worst([fault, WRONG_ORDER])
    return fault


def _compare_single(expected: Data, found: Data, criteria: Criteria) -> Fault | None:
    """Compare with a reference that is one value. A collection of just one passes for that one."""
    while (items := items_of(found)) is not None:
        if len(items) != 1:
            wanted = "number" if isinstance(expected, int | float) else "value"
            raise WrongShape(f"has the wrong shape: it should be a single {wanted}")
        [found] = items
    if is_missing(expected):
        return None if is_missing(found) else Fault("has a value where none should be")
    if has(expected, "magnitude") or (has(found, "magnitude") and is_number(expected)):
        return compare_quantities(expected, found, criteria, _compare)
    if (has(expected, "complex") or has(found, "complex")) and (pair := as_complex([expected, found])) is not None:
        fault = compare_complex(pair[:1], pair[1:], criteria, isinstance(expected, int))
        if has(expected, "complex") or fault is None:
            return fault
    if has(expected, "seconds") and has(found, "seconds"):
        expected, found = seconds_of(expected), seconds_of(found)
    if is_number(expected):
        fault = compare_numbers(as_array(expected), _read_like(expected, found), criteria, isinstance(expected, int))
        return fault or _integers_fault([expected], [found], criteria)
    if any(ours == theirs for ours, theirs in spellings([expected], [found], criteria, as_labels=False)):
        return None
    return _single_fault(expected, found, criteria)


def _single_fault(expected: Data, found: Data, criteria: Criteria) -> Fault:
    """Why a text, a date or the like is not the reference's."""
    kinds = {kind_of(expected), kind_of(found)}
    if isinstance(expected, str) and isinstance(found, str) and expected.casefold().split() == found.casefold().split():
        return WRONG_CASE
    if (
        has(expected, "date")
        and has(found, "date")
        and expected["date"][:TO_THE_SECOND] == found["date"][:TO_THE_SECOND]
    ):
        is_zoned = any(len(text) > TO_THE_SECOND and text[-6] in "+-" for text in (expected["date"], found["date"]))
        return Fault("has the wrong time zone, or lacks one" if is_zoned else WRONG)
    is_date_as_text = kinds == {"text", "a date"} and not criteria.typed
    if len(kinds) == 1 or kinds == {"a huge integer", "a number"} or is_date_as_text:
        return Fault(WRONG)
    return Fault(f"is {'NaN' if found != found else kind_of(found)}, not {kind_of(expected)}", of_form=True)


def _integers_fault(expected: list[Data], found: list[Data], criteria: Criteria) -> Fault | None:
    """The fault in integers that differ, though as floats they may be equal."""
    if int not in set(map(type, expected)):
        return None
    pairs = zip(expected, found, strict=True)
    differ = any(
        type(ours) is type(theirs) is int and abs(ours - theirs) > (criteria.atol or 0) for ours, theirs in pairs
    )
    return Fault(WRONG) if differ else None


def _compare_sequence(expected: Data, found: Data, criteria: Criteria) -> Fault | None:
    """Compare with a reference that has no labels, but whose order counts."""
    fault = _compare_in_order(expected, found, criteria)
    if fault and not criteria.ordered and has(found, "labels") and not has(found, "index"):
        # A Series or dict that was sorted on the way still says where each value belongs.
        is_unsorted = not has(expected, "labels") or expected["labels"] == sorted(expected["labels"])
        if is_unsorted and counts_from_zero(found["labels"]):
            restored = [found["values"][place] for place in np.argsort(found["labels"]).tolist()]
            return fault if _compare_in_order(expected, restored, criteria) else None
    return fault or relabelling_fault(expected, found, criteria)


def _compare_in_order(expected: Data, found: Data, criteria: Criteria) -> Fault | None:
    is_array = is_plain_array(expected)
    if is_array and has(found, "magnitude"):
        return compare_quantities(expected, found, criteria, _compare)
    if is_array and not holds(found, "magnitude", "set", "complex"):
        return _compare_array(expected, found, criteria)
    arranged = arrange(expected, found, criteria)
    if arranged.items is None:
        return arranged.fault
    ours = items_of(expected) or []
    fault = compare_entries(ours, arranged.items, criteria)
    return WRONG_ORDER if fault and fault.reason == WRONG and shared_column(ours, arranged.items, criteria) else fault


def _compare_array(expected: Data, found: Data, criteria: Criteria) -> Fault | None:
    """Compare with a reference that is a regular array of numbers."""
    ours = as_array(expected, missing=True)
    theirs = as_numbers(found)
    if theirs is None or np.isnan(theirs).any():
        theirs = _read_like(expected, found, bool(np.isnan(ours).any()))  # This says what is wrong with its form.
    try:
        shaped(theirs, ours.shape)
    except WrongShape:
        if not criteria.shape:
            # The right shape may follow from a hidden input, so only one that the author has stated is given.
            return WRONG_COUNT if theirs.ndim == ours.ndim == 1 else WRONG_SHAPE
        shaped(theirs, criteria.shape)
        return WRONG_COUNT
    return compare_entries(list(singles_in(expected)), list(singles_in(found)), criteria)


def _read_like(expected: Data, found: Data, missing: bool = False) -> Array:
    """The student's data as an array. True and False are compared as numbers, but a reason calls them by name."""
    try:
        return as_array(found, missing)
    except Unreadable as problem:
        if bool not in (types := set(map(type, singles_in(expected)))):
            raise
        wanted = "True or False" if types == {bool} else "True, False or a number"
        raise Unreadable(str(problem).replace("not a number", f"not {wanted}")) from None


def _is_sorted_alike(values: list[Data], as_given: list[Data], criteria: Criteria) -> bool:
    """Whether the reference is sorted by its values, and the student's order differs only among ties."""
    numbers = as_numbers(values)
    if numbers is None or numbers.ndim != 1 or not (np.all(np.diff(numbers) >= 0) or np.all(np.diff(numbers) <= 0)):
        return False
    return compare_entries(values, as_given, criteria) is None


def _is_table(data: Data) -> bool:
    """Whether it names its columns."""
    if isinstance(data, list):
        return bool(data) and all(is_labelled(row) for row in data)
    return is_labelled(data) and not (has(data, "index") and counts_from_zero(data["labels"]))


def _compare_table(expected: Compound, found: Data, criteria: Criteria) -> Fault | None:
    if len(expected["labels"]) == 1 and has(found, "labels") and not has(found, "index"):
        series = {"labels": expected["index"], "values": expected["values"][0], "names": expected["names"]}
        if _compare_entry(series | {"name": expected["labels"][0]}, found, criteria) is None:
            return None
    if not _is_table(found) and not (has(found, "index") and counts_from_zero(expected["labels"])):
        fault = without_labels_fault(criteria)
        if items_of(found) is None or (fault and not fault.unsure):
            raise Unreadable(NOT_A_TABLE)
        return worst([_compare(without_labels(expected), found, criteria), fault])
    match = TableMatch(expected, found, None, criteria, compare_entries)
    matched = match.columns()
    if all(match.found) and match.has_extra_columns():
        return Fault("has a column that it should not have")
    return fault_of_table(matched)


def _compare_unordered(expected: Data, found: Data, criteria: Criteria) -> Fault | None:
    """Compare two collections whose members may come in any order."""
    ours = items_of(expected) or []
    theirs = in_sequence(len(ours), found)
    if len(ours) != len(theirs):
        return WRONG_COUNT
    if (fault := compare_entries(ours, theirs, criteria)) is None:
        return None
    try:
        places = _pair_members(ours, theirs, criteria)
    except TooAlike:
        return Fault("has too many nearly equal values to be paired", unsure=True)
    if places is None:
        is_alike = {kind_of(each) for each in ours} >= {kind_of(each) for each in theirs}
        return Fault(WRONG) if is_alike or fault.unsure else fault
    return compare_entries(ours, [theirs[place] for place in places], criteria)


def _pair_members(ours: list[Any], theirs: list[Data], criteria: Criteria) -> list[int] | None:
    """For each of the reference's members, the place of one of the student's that equals it. None if some has none."""
    sides: Sequence[tuple[list[Data], list[Data]]] = [(ours, theirs)]
    if all(isinstance(each, list) and len(each) == len(ours[0]) > 0 for each in (*ours, *theirs)):
        sides = list(zip(map(list, zip(*ours, strict=True)), map(list, zip(*theirs, strict=True)), strict=True))
    columns = [column for side in sides if (column := shared_column(side[0], side[1], criteria))]
    if len(columns) == len(sides):
        return pair_rows(columns)
    if {kind_of(each) for side in sides for each in (*side[0], *side[1])} <= {"a number", "text", "a date", "None"}:
        return None
    if len(ours) > MOST_NESTED_MEMBERS:
        raise TooAlike
    inner = replace(criteria, ordered=None)
    fits = np.array([[_compare_entry(member, each, inner) is None for each in theirs] for member in ours])
    rows, candidates = np.nonzero(fits)
    return perfect_matching(rows, candidates, len(ours))
