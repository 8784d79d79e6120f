"""Compare a student's value with the reference's, whatever its type. Other checks call `compare`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .arranging import Arranged, by_label, counts_from_zero, in_sequence, is_labelled
from .base import CheckError
from .evidence import as_numbers, has, is_missing, is_number, items_of, require_well_formed, walk, without_labels
from .pairing import TooAlike, pair_rows, perfect_matching, seconds_of, shared_column
from .quantities import compare_quantities
from .reading import Unreadable, WrongShape, as_array, kind_of, shaped
from .rules import WRONG, Fault, Rules, worst
from .spelling import spellings
from .table_matching import MISSING, TableMatch, without_labels_fault
from .tolerance import compare_numbers, counts_among, last_digit

MOST_NESTED_MEMBERS = 100
"""Members that are collections themselves are tried each against each, up to this many."""
WRONG_SHAPE = Fault("has the wrong shape", of_form=True)
WRONG_COUNT = Fault("has the wrong number of values")
WRONG_ORDER = Fault("has its values in the wrong order")
WRONG_CASE = Fault("has the wrong letter case or spacing")
DEFAULT_RULES = Rules()


def compare(expected: Any, found: Any, rules: Rules = DEFAULT_RULES) -> Fault | None:
    """How the student's plain data differs from the reference's; None if it is right.

    `found` may be forged. Raises CheckError if the reference's data cannot be judged.
    """
    require_judgeable(expected)
    try:
        require_well_formed(found)
        return _compare(expected, found, rules)
    except Unreadable as problem:
        return Fault(str(problem), of_form=True)


def require_judgeable(expected: Any) -> None:
    for part in walk(expected):
        for each in (part, *walk(part["labels"])) if has(part, "labels") else (part,):
            if has(each, "type"):
                raise CheckError(
                    f"the reference gives a {each['type']}, which cannot be compared. Check an expression that turns "
                    "it into numbers, text, dates or a collection of them, such as `model.coef_`, `list(x)` or `str(x)`"
                )


def arrange(expected: Any, found: Any, rules: Rules) -> Arranged:
    """The entries of a well-formed collection in the order of the reference's: for a table, its rows."""
    if is_labelled(expected) and not has(expected, "index"):
        return by_label(expected, found, rules)
    if is_labelled(expected) and _is_table(found):
        columns = TableMatch(expected, found, None, rules, compare_entries).columns()[: len(expected["labels"])]
        if lost := [each.fault for each in columns if each.cells is None or len(each.cells) != len(expected["index"])]:
            return Arranged(None, Fault("lacks a column", of_form=True) if MISSING in lost else lost[0])
        return Arranged([list(row) for row in zip(*(each.cells or () for each in columns), strict=True)])
    size = len(items_of(expected) or ())
    if has(found, "set") and size > 1 and not has(expected, "set") and rules.ordered is not False:
        raise Unreadable("is a set, which has no order")
    items = in_sequence(size, found)
    if len(items) != size:
        return Arranged(None, WRONG_COUNT)
    return Arranged(items, without_labels_fault(rules) if is_labelled(expected) else None)


def compare_entries(expected: list[Any], found: list[Any], rules: Rules) -> Fault | None:
    """The fault in a list of entries that are already in the reference's order."""
    if all(map(is_number, expected)) and all(map(is_number, found)):
        fault = compare_numbers(as_numbers(expected), as_numbers(found), rules, counts_among(expected))
        return fault or _integers_fault(expected, found, rules)
    # Floats are left to their tolerance, and collections to their own rules.
    are_single = all(not isinstance(each, list) and items_of(each) is None for each in expected)
    if are_single and any(ours == theirs for ours, theirs in spellings(expected, found, rules, as_labels=False)):
        return None
    inner = replace(rules, shape=None if rules.shape is None else (), key=(), ordered=rules.ordered is True or None)
    fault = worst(_compare_entry(ours, theirs, inner) for ours, theirs in zip(expected, found, strict=True))
    if fault and fault.reason != WRONG and not fault.reason.startswith("has an entry"):
        return replace(fault, reason=f"has an entry that {fault.reason}")
    return fault


def _compare_entry(expected: Any, found: Any, rules: Rules) -> Fault | None:
    try:
        return _compare(expected, found, rules)
    except Unreadable as problem:
        return Fault(str(problem), of_form=True)


def _compare(expected: Any, found: Any, rules: Rules) -> Fault | None:
    if items_of(expected) is None:
        return _compare_single(expected, found, rules)
    if found is None:
        raise Unreadable("is None")
    if has(expected, "magnitude") and (has(found, "magnitude") or _is_bare_array(found)):
        return compare_quantities(expected, found, rules, _compare)
    if has(expected, "set") or (rules.ordered is False and not is_labelled(expected)):
        return _compare_unordered(expected, found, rules)
    if not is_labelled(expected):
        return _compare_sequence(expected, found, rules)
    if has(expected, "index"):
        return _compare_table(expected, found, rules)
    arranged = by_label(expected, found, rules)
    if arranged.items is None:
        return arranged.fault
    fault = worst([compare_entries(expected["values"], arranged.items, rules), arranged.fault])
    if rules.ordered and arranged.as_given and not _is_sorted_alike(expected["values"], arranged.as_given, rules):
        return worst([fault, WRONG_ORDER])
    return fault


def _compare_single(expected: Any, found: Any, rules: Rules) -> Fault | None:
    while (items := items_of(found)) is not None:
        if len(items) != 1:
            wanted = "number" if isinstance(expected, int | float) else "value"
            raise WrongShape(f"has the wrong shape: it should be a single {wanted}")
        [found] = items
    if is_missing(expected):
        return None if is_missing(found) else Fault("has a value where none should be")
    if has(expected, "magnitude") or (has(found, "magnitude") and is_number(expected)):
        return compare_quantities(expected, found, rules, _compare)
    if has(expected, "complex") and (has(found, "complex") or isinstance(found, int | float)):
        ours, theirs = complex(*expected["complex"]), complex(*found["complex"]) if has(found, "complex") else found
        allowed = max(float(last_digit(np.abs(ours), rules.digits)), rules.atol or 0.0)
        return None if np.abs(theirs - ours) <= allowed else Fault(WRONG)
    if has(expected, "seconds") and has(found, "seconds"):
        expected, found = seconds_of(expected), seconds_of(found)
    if is_number(expected):
        fault = compare_numbers(as_array(expected), as_array(found), rules, isinstance(expected, int))
        return fault or _integers_fault([expected], [found], rules)
    if any(ours == theirs for ours, theirs in spellings([expected], [found], rules, as_labels=False)):
        return None
    return _single_fault(expected, found, rules)


def _single_fault(expected: Any, found: Any, rules: Rules) -> Fault:
    """Why a text, a date or the like is not the reference's."""
    kinds = {kind_of(expected), kind_of(found)}
    if kinds == {"text"} and expected.casefold().split() == found.casefold().split():
        return WRONG_CASE
    if has(expected, "date") and has(found, "date") and expected["date"][:19] == found["date"][:19]:
        is_zoned = any(len(each["date"]) > 19 and each["date"][-6] in "+-" for each in (expected, found))
        return Fault("has the wrong time zone, or lacks one" if is_zoned else WRONG)
    if len(kinds) == 1 or kinds == {"a huge integer", "a number"} or (kinds == {"text", "a date"} and not rules.typed):
        return Fault(WRONG)
    return Fault(f"is {'NaN' if found != found else kind_of(found)}, not {kind_of(expected)}", of_form=True)


def _integers_fault(expected: list[Any], found: list[Any], rules: Rules) -> Fault | None:
    """Integers that are too long for a float must be exact too."""
    pairs = zip(expected, found, strict=True)
    differ = any(type(ours) is type(theirs) is int and abs(ours - theirs) > (rules.atol or 0) for ours, theirs in pairs)
    return Fault(WRONG) if differ else None


def _is_bare_array(data: Any) -> bool:
    return as_numbers(data) is not None and not any(has(each, "magnitude") for each in walk(data))


def _compare_sequence(expected: Any, found: Any, rules: Rules) -> Fault | None:
    fault = _compare_in_order(expected, found, rules)
    if fault and not rules.ordered and has(found, "names") and not has(found, "index"):
        # A Series that was sorted on the way still says where each value belongs.
        is_unsorted = not has(expected, "labels") or expected["labels"] == sorted(expected["labels"])
        if is_unsorted and counts_from_zero(found["labels"]):
            restored = [found["values"][place] for place in np.argsort(found["labels"]).tolist()]
            return fault if _compare_in_order(expected, restored, rules) else None
    return fault


def _compare_in_order(expected: Any, found: Any, rules: Rules) -> Fault | None:
    is_array = _is_bare_array(expected) and not any(map(is_labelled, walk(expected)))
    if is_array and has(found, "magnitude"):
        return compare_quantities(expected, found, rules, _compare)
    if is_array and not any(has(each, "magnitude") or has(each, "set") for each in walk(found)):
        return _compare_array(expected, found, rules)
    arranged = arrange(expected, found, rules)
    if arranged.items is None:
        return arranged.fault
    ours = items_of(expected) or []
    fault = compare_entries(ours, arranged.items, rules)
    return WRONG_ORDER if fault and fault.reason == WRONG and shared_column(ours, arranged.items, rules) else fault


def _compare_array(expected: Any, found: Any, rules: Rules) -> Fault | None:
    ours = as_numbers(expected)
    theirs = as_array(found, missing=bool(np.isnan(ours).any()))
    try:
        shaped(theirs, ours.shape)
    except WrongShape:
        if not rules.shape:
            # The right shape may follow from a hidden input, so only one that the author has stated is given.
            return WRONG_COUNT if theirs.ndim == ours.ndim == 1 else WRONG_SHAPE
        shaped(theirs, rules.shape)
        return WRONG_COUNT
    flat = [[each for each in walk(without_labels(side)) if is_number(each)] for side in (expected, found)]
    return compare_entries(flat[0], flat[1], rules)


def _is_sorted_alike(values: list[Any], as_given: list[Any], rules: Rules) -> bool:
    """Whether the reference is sorted by its values, and the student's order differs only among ties."""
    numbers = as_numbers(values)
    if numbers is None or numbers.ndim != 1 or not (np.all(np.diff(numbers) >= 0) or np.all(np.diff(numbers) <= 0)):
        return False
    return compare_entries(values, as_given, rules) is None


def _is_table(data: Any) -> bool:
    """Whether it names its columns."""
    if isinstance(data, list):
        return bool(data) and all(is_labelled(row) for row in data)
    return is_labelled(data) and not (has(data, "index") and counts_from_zero(data["labels"]))


def _compare_table(expected: Any, found: Any, rules: Rules) -> Fault | None:
    if len(expected["labels"]) == 1 and has(found, "labels") and not has(found, "index"):
        series = {"labels": expected["index"], "values": expected["values"][0], "names": expected["names"]}
        if _compare_entry(series | {"name": expected["labels"][0]}, found, rules) is None:
            return None
    if not _is_table(found) and not (has(found, "index") and counts_from_zero(expected["labels"])):
        fault = without_labels_fault(rules)
        if items_of(found) is None or (fault and not fault.unsure):
            raise Unreadable("is not a table: use a DataFrame or a dict of columns")
        return worst([_compare(without_labels(expected), found, rules), fault])
    match = TableMatch(expected, found, None, rules, compare_entries)
    faults = [column.fault for column in match.columns()]
    if MISSING in faults:
        return Fault("lacks a column, or has one under the wrong name")
    if match.has_extra_columns():
        return Fault("has a column that it should not have")
    fault = worst(faults)
    is_of_all = fault is None or (faults.count(fault) == len(faults) and fault.reason != WRONG)
    return fault if fault is None or is_of_all else replace(fault, reason=f"has a column that {fault.reason}")


def _compare_unordered(expected: Any, found: Any, rules: Rules) -> Fault | None:
    ours = items_of(expected) or []
    theirs = in_sequence(len(ours), found)
    if len(ours) != len(theirs):
        return WRONG_COUNT
    if (fault := compare_entries(ours, theirs, rules)) is None:
        return None
    try:
        places = _pair_members(ours, theirs, rules)
    except TooAlike:
        return Fault("has too many nearly equal values to be paired", unsure=True)
    if places is None:
        is_alike = {kind_of(each) for each in ours} >= {kind_of(each) for each in theirs}
        return Fault(WRONG) if is_alike or fault.unsure else fault
    return compare_entries(ours, [theirs[place] for place in places], rules)


def _pair_members(ours: list[Any], theirs: list[Any], rules: Rules) -> list[int] | None:
    sides: Sequence[Any] = [(ours, theirs)]
    if all(isinstance(each, list) and len(each) == len(ours[0]) > 0 for each in (*ours, *theirs)):
        sides = list(zip(map(list, zip(*ours, strict=True)), map(list, zip(*theirs, strict=True)), strict=True))
    columns = [column for side in sides if (column := shared_column(side[0], side[1], rules))]
    if len(columns) == len(sides):
        return pair_rows(columns)
    if all(items_of(each) is None and kind_of(each) in ("a number", "text", "a date") for side in sides for part in side for each in part):
        return None
    if len(ours) > MOST_NESTED_MEMBERS:
        raise TooAlike
    inner = replace(rules, ordered=None)
    fits = np.array([[_compare_entry(member, each, inner) is None for each in theirs] for member in ours])
    rows, candidates = np.nonzero(fits)
    return perfect_matching(rows, candidates, len(ours))
