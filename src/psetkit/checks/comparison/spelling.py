"""When two labels, texts or dates count as the same. Each is spelled as a token, in ways of falling strictness."""

import calendar
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import suppress
from datetime import datetime, time, timedelta

from ..reading import Data, simplified
from .criteria import Criteria
from .evidence import has, is_missing, moment_of

Tokens = list[Hashable]
LABEL_DIGITS = 12
"""Floats that agree to this many digits are the same label."""
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}


def token(data: Data) -> Hashable:
    """The strictest spelling: 2 is 2.0, every missing value is None, and a date is its midnight."""
    if isinstance(data, str | int):
        return data
    if data is None or is_missing(data):
        return None
    if isinstance(data, float):
        return data if data % 1 == 0 else float(f"{data:.{LABEL_DIGITS}g}")
    if isinstance(data, list):
        return token(data[0]) if len(data) == 1 else tuple(map(token, data))
    if "date" in data:
        moment = datetime.fromisoformat(data["date"].strip())
        return moment, moment.utcoffset()
    if "labels" in data:
        return frozenset(zip(map(token, data["labels"]), map(token, data["values"]), strict=True))
    if "set" in data:
        return frozenset(map(token, data["set"]))
    return tuple((field, token(value)) for field, value in data.items())


def spellings(
    expected: list[Data], found: list[Data], criteria: Criteria, *, as_labels: bool
) -> Iterator[tuple[Tokens, Tokens]]:
    """Both lists as tokens, in each way that the criteria allow."""
    yield list(map(token, expected)), list(map(token, found))
    if as_labels or criteria.any_case:
        yield _loose(expected, expected, criteria, as_labels), _loose(found, expected, criteria, as_labels)
    both = [*expected, *found]
    has_periods = any(has(each, "period") for each in both)
    if criteria.typed or not (has_periods or any(has(each, "date") for each in both)):
        return
    times = [[_as_time(each) for each in side] for side in (expected, found)]
    yield _instants(times[0]), _instants(times[1])
    # One date on the first of a month is just a date. A column of them stands for months.
    for grain in ("day", *(MONTHS_IN if has_periods or len(expected) > 1 else ())):
        ours, theirs = (_periods(side, grain) for side in times)
        if ours is not None and theirs is not None:
            yield ours, theirs


def shared_spelling(
    expected: list[Data], found: list[Data], criteria: Criteria, *, as_labels: bool
) -> tuple[Tokens, Tokens] | None:
    """Both lists as tokens, if in some spelling they hold the same ones."""
    ways = spellings(expected, found, criteria, as_labels=as_labels)
    return next(((ours, theirs) for ours, theirs in ways if Counter(ours) == Counter(theirs)), None)


def places_of(expected: list[list[Data]], found: list[list[Data]], criteria: Criteria) -> list[int] | None:
    """Where each of the reference's labels is among the student's, if they are the same. Each is given by level."""
    if len(expected) != len(found):
        return None
    levels = []
    for ours, theirs in zip(expected, found, strict=True):
        if (level := shared_spelling(ours, theirs, criteria, as_labels=True)) is None:
            return None
        levels.append(level)
    wanted, given = (list(zip(*side, strict=True)) for side in zip(*levels, strict=True))
    if Counter(wanted) != Counter(given):
        return None
    places: dict[Hashable, list[int]] = {}
    for place, label in reversed(list(enumerate(given))):
        places.setdefault(label, []).append(place)
    return [places[label].pop() for label in wanted]


def are_distinct(levels: list[list[Data]]) -> bool:
    """Whether no two rows have the same labels, which are given by level."""
    rows = list(zip(*(map(token, level) for level in levels), strict=True))
    return len(set(rows)) == len(rows)


def _loose(items: list[Data], expected: list[Data], criteria: Criteria, as_labels: bool) -> Tokens:
    """Text in any letter case, unless that tells two of the reference's apart. As a label, "7" is 7."""

    def spell(text: str) -> Hashable:
        if as_labels and not criteria.typed and text.strip()[-1:].isdigit():
            with suppress(ValueError):
                return token(float(text))
        if criteria.any_case is False:
            return text
        return simplified(text) if as_labels else " ".join(text.casefold().split())

    uses = Counter(spell(each) for each in {each for each in expected if isinstance(each, str)})
    return [spell(each) if isinstance(each, str) and uses[spell(each)] < 2 else token(each) for each in items]


def _as_time(data: Data) -> Hashable:
    """A date, or text that names one, as a datetime; a period as its text."""
    text = data.get("date", data.get("period")) if isinstance(data, dict) else data
    if not isinstance(text, str):
        return token(data)
    return int(text) if len(text) == 4 and text.isdecimal() else moment_of(text) or text


def _instants(times: Tokens) -> Tokens:
    """Each datetime as an instant, whatever its zone. One without a zone is read as UTC, as NumPy holds it."""
    return [
        ("since", each.replace(tzinfo=None) - datetime.min - (each.utcoffset() or timedelta()))
        if isinstance(each, datetime)
        else each
        for each in times
    ]


def _periods(times: Tokens, grain: str) -> Tokens | None:
    """Dates as the periods that they all begin or all end, written as pandas writes those."""
    dates = [each for each in times if isinstance(each, datetime)]
    if any(date.time() != time() for date in dates):
        return None
    if months := MONTHS_IN.get(grain):
        begin = all(date.day == 1 and (date.month - 1) % months == 0 for date in dates)
        end = all(
            date.day == calendar.monthrange(date.year, date.month)[1] and date.month % months == 0 for date in dates
        )
        if not (begin or end):
            return None
    return [_period(each, grain) if isinstance(each, datetime) else each for each in times]


def _period(date: datetime, grain: str) -> Hashable:
    month, quarter = f"{date.year}-{date.month:02}", f"{date.year}Q{(date.month + 2) // 3}"
    return {"day": date.date(), "month": month, "quarter": quarter, "year": date.year}[grain]
