"""Read a date that is written in words of another language, where there is just one way to read it."""

import re
from datetime import datetime
from functools import cache
from typing import Any

LANGUAGES = "fr es pt de nl it ca sv da nb fi pl cs hr tr ru uk cy ar he hi ja ko zh zh-Hant"
LONGEST_DATE = 80

_CLOCK = re.compile(r"(?<!\d)(\d{1,2}):(\d\d)(?::(\d\d))?(?![\d:])")


def foreign_time(text: str) -> datetime | None:
    """The time on the clock, in no zone. The text must give the year in full, the day, the hour and the minute."""
    clock = _CLOCK.search(text)
    if not clock or len(text) > LONGEST_DATE:
        return None
    minute, second = int(clock[2]), int(clock[3] or 0)
    if minute >= 60 or second >= 60:
        return None
    hour = _whole_hour(text[: clock.start()], int(clock[1]), text[clock.end() :])
    return hour and hour.replace(minute=minute, second=second)


@cache
def _whole_hour(before: str, hour: int, after: str) -> datetime | None:
    """A time with its minutes left out. The library is slow, so a class's times are read once for each hour."""
    readings = {parser.get_date_data(f"{before}{hour}:00{after}").date_obj for parser in _parsers()} - {None}
    if len(readings) != 1:  # Listopad is October in Croatian, and November in Polish.
        return None
    moment: datetime = readings.pop()
    # The library fills in or reorders what it does not understand, so each number must be accounted for.
    numbers = [int(number) for number in re.findall(r"\d+", f"{before} {after}")]
    orders = [[moment.day, moment.year], [moment.year, moment.day], [moment.year, moment.month, moment.day]]
    return moment if numbers in orders and moment.hour % 12 == hour % 12 and not moment.tzinfo else None


@cache
def _parsers() -> list[Any]:
    from dateparser.date import DateDataParser  # type: ignore[import-untyped]

    settings = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
    return [DateDataParser(languages=[language], settings=settings) for language in LANGUAGES.split()]
