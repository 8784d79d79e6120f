"""Record what a student is allowed all term: more days on every assignment, and more slip days."""

from dataclasses import dataclass
from datetime import datetime, time

from psetkit.course.folder import Course
from psetkit.course.settings import MOST_SLIP_DAYS
from psetkit.errors import PsetkitError
from psetkit.lms.people import Person
from psetkit.lms.times import read_time
from psetkit.records.book import class_grades
from psetkit.records.decisions import WHOLE_TERM, Accommodation, ExtraSlipDays, decide, read_decisions, withdraw
from psetkit.records.gradebook import Connection, Gradebook
from psetkit.records.grades import Grade
from psetkit.records.people import People

LONGEST_ACCOMMODATION_DAYS = 100

ExtraTime = Accommodation | ExtraSlipDays


@dataclass(frozen=True)
class Accommodated:
    """What `accommodate` left in force."""

    allowances: dict[str, list[ExtraTime]]
    """Those in force, by student, the oldest first."""
    grades: dict[str, list[Grade]]
    """By assignment, the grades of the students who were named."""


def accommodate(
    course: Course,
    *students: str,
    days: float | None = None,
    since: str | datetime | None = None,
    slip_days: int | None = None,
    note: str = "",
    clear: bool = False,
) -> Accommodated:
    """Give students `days` more on everything that is due from `since`, or `slip_days` more than the class has.

    Each replaces what they had of its kind. With no students, this only lists what everyone has.
    """
    _require_valid_options(course, bool(students), days, since, slip_days, clear)
    try:
        start = read_time(str(since), course.settings.zone, bare_day=time.min) if since else None
    except ValueError as error:
        raise PsetkitError(f"{since!r} {error}.") from None
    with Gradebook(course) as gradebook:
        if not students:
            with gradebook.reading() as connection:
                return Accommodated(_allowances(connection), {})
        with gradebook.writing() as connection:
            people, before = People(connection, course, course.assignments()), _allowances(connection)
            chosen = sorted({people.one(typed) for typed in students})
            for student in chosen:
                people.update(student, Person())
                new: list[ExtraTime] = [] if days is None else [Accommodation(student, days, start, note)]
                new += [] if slip_days is None else [ExtraSlipDays(student, slip_days, note)]
                had = before.get(student, [])
                withdraw(connection, [old for old in had if clear or any(each.replaces(old) for each in new)])
                decide(connection, WHOLE_TERM, new)
            after = _allowances(connection)
        grades = {
            name: [class_grades(gradebook, name, each, to_mirror=True).grades[each] for each in chosen]
            for name in course.assignments()
        }
    return Accommodated({student: after.get(student, []) for student in chosen}, grades)


def _require_valid_options(
    course: Course, has_students: bool, days: float | None, since: object, slip_days: int | None, clear: bool
) -> None:
    if since and days is None:
        raise PsetkitError("--from says when --days begins, so give --days too.")
    if has_students != (days is not None or slip_days is not None or clear):
        raise PsetkitError("Name the students, and say what to record: --days N, --slip-days N or --clear.")
    if days is not None and not 0 <= days <= LONGEST_ACCOMMODATION_DAYS:
        raise PsetkitError(f"An accommodation is of 0 to {LONGEST_ACCOMMODATION_DAYS} days.")
    if slip_days is not None and slip_days not in range(MOST_SLIP_DAYS + 1):
        raise PsetkitError(f"Slip days are a whole number from 0 to {MOST_SLIP_DAYS}.")
    if slip_days and course.is_plain:
        raise PsetkitError("Slip days need the LATE_POLICY of a course_config.py. Give --days, or use `extend`.")


def _allowances(connection: Connection) -> dict[str, list[ExtraTime]]:
    found: dict[str, list[ExtraTime]] = {}
    for decision in read_decisions(connection, WHOLE_TERM):
        if isinstance(decision, ExtraTime):
            found.setdefault(decision.student, []).append(decision)
    return dict(sorted(found.items()))
