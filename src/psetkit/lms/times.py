"""Read times as people and systems write them. One that names no zone is in the course's."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from dateutil import parser

from psetkit.errors import PsetkitError
from psetkit.lms.foreign_dates import foreign_time
from psetkit.lms.people import Person, squashed
from psetkit.lms.sheets import Sheet

_TIME_HEADING = (
    "(?=.)(submission|submitted|completion|lastmodified)?(time(stamp)?|date(time)?|at|on)?(submitted)?(utc)?|when"
)
_COUNT_OF_DAYS = re.compile(r"[45]\d{4}[.,]\d+")
"""How a spreadsheet stores a time."""
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_SECONDS_A_DAY = 86_400
_LIKELY_YEARS = range(1991, 2200)
_NUMERIC_DATE = re.compile(r"(?<![\d:./-])(\d{1,2})([./-])(\d{1,2})\2(\d{4}|\d{2})(?!\d)")


class AmbiguousDate(ValueError):
    """A date, such as 02/03/2027, that could have its day or its month first."""


def read_time(text: str, zone: ZoneInfo, *, day_first: bool | None = None, bare_day: time | None = None) -> datetime:
    """The time that a text names, in UTC. A date alone is refused, unless `bare_day` gives its time of day.

    A ValueError says what is wrong, as the end of a sentence.
    """
    if _COUNT_OF_DAYS.fullmatch(text):
        text = str(_SPREADSHEET_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * _SECONDS_A_DAY)))
    numeric = _NUMERIC_DATE.search(text)
    day_first = _order_shown_by(text) if day_first is None else day_first
    if numeric and day_first is None and int(numeric[1]) != int(numeric[3]):
        raise AmbiguousDate("could have the day or the month first; write it like 2027-02-19 22:35")
    if numeric and _order_shown_by(text) not in (None, day_first):
        raise ValueError(f"does not have the {'day' if day_first else 'month'} first")

    def named_zone(name: str | None, offset: int | None) -> tzinfo:
        """The zone that the text gives. An abbreviation must be the course's own, in winter or in summer."""
        if offset is not None:
            return timezone(timedelta(seconds=offset))
        if not name:
            return zone
        for month in (1, 7):
            if (sample := datetime(datetime.now().year, month, 1, tzinfo=zone)).tzname() == name:
                return timezone(sample.utcoffset() or timedelta())
        raise LookupError(name)

    # dateutil reads "GMT-8" as eight hours ahead.
    cleaned = re.sub(r"(GMT|UTC) ?(?=[+-]\d)", "", " ".join(text.split()))
    cleaned = re.sub(r"\b([ap])\. m\.?", r"\1m", re.sub(r"(?<=\d) ?h ?(?=\d\d\b)", ":", cleaned))
    try:
        # Whatever the text leaves out differs between these two readings.
        one, other = (
            parser.parse(cleaned, default=default, dayfirst=bool(numeric and day_first), tzinfos=named_zone)
            for default in (datetime(2000, 1, 1, 0), datetime(2004, 3, 2, 1))
        )
    except LookupError as error:
        raise ValueError(f"is in {error.args[0]}, not the course's time zone; write an offset like -05:00") from None
    except (ValueError, OverflowError):
        if numeric or not (foreign := foreign_time(cleaned)):
            raise ValueError("is not a time like 2027-02-19 22:35") from None
        one = other = foreign.replace(tzinfo=zone)
    if one.date() != other.date() or one.year not in _LIKELY_YEARS:
        raise ValueError("is not a full date like 2027-02-19 22:35")
    if one.hour != other.hour:
        if bare_day is None:
            raise ValueError("has no time of day; write it like 2027-02-19 22:35")
        one = datetime.combine(one.date(), bare_day, zone)
    moment: datetime = one.astimezone(UTC)
    return moment


def listed_times(sheet: Sheet, file_name: str, zone: ZoneInfo, day_first: bool | None) -> list[tuple[Person, datetime]]:
    """Each student's time of submission in a sheet. Rows that have none are left out."""
    columns = [sheet.roles["time"]] if "time" in sheet.roles else _time_columns(sheet, file_name)
    if squashed(sheet.header[columns[-1]]).endswith("utc"):
        zone = ZoneInfo("UTC")
    texts = [
        (line, person, text)
        for line, row, person in sheet.people()
        if re.search(r"\d", text := " ".join(row[column] for column in columns).strip())
    ]
    if day_first is None:
        day_first = order_shown_in(text for *_, text in texts)
    if any(_COUNT_OF_DAYS.fullmatch(text) for *_, text in texts):  # Among those, a whole number is midnight.
        texts = [(line, person, f"{text}.0" if text.isdigit() else text) for line, person, text in texts]
    times = []
    for line, person, text in texts:
        try:
            times.append((person, read_time(text, zone, day_first=day_first)))
        except ValueError as error:
            option = ", or pass --day-first or --month-first" if isinstance(error, AmbiguousDate) else ""
            raise PsetkitError(f"{file_name}, line {line}: {text!r} {error}{option}.") from None
    return times


def order_shown_in(texts: Iterable[str]) -> bool | None:
    """Whether the day comes first, if any of these dates settles it."""
    return next((order for order in map(_order_shown_by, texts) if order is not None), None)


def has_times(sheet: Sheet) -> bool:
    """Whether a sheet has a column of times of submission."""
    return "time" in sheet.roles or bool(sheet.columns(_TIME_HEADING))


def _time_columns(sheet: Sheet, file_name: str) -> list[int]:
    """The one column of times, or a column of dates and one of times of day."""
    keys, columns = [squashed(heading) for heading in sheet.header], sheet.columns(_TIME_HEADING)
    if len(columns) == 2 and {keys[column][-4:] for column in columns} == {"date", "time"}:
        return sorted(columns, key=lambda column: keys[column][-4:])
    if len(columns) != 1:
        found = " and ".join(sheet.header[column] for column in columns) or "none"
        raise PsetkitError(f'{file_name} needs one column of times, headed "submitted" or "time". It has {found}.')
    return columns


def _order_shown_by(text: str) -> bool | None:
    """Whether the day comes first, if the text settles it. Dates with dots always have it first."""
    match = _NUMERIC_DATE.search(text)
    if match and int(match[3]) > 12:
        return False
    return True if match and (int(match[1]) > 12 or match[2] == ".") else None
