"""Say who is in the class."""

from collections.abc import Sequence
from pathlib import Path

from psetkit.course.folder import Course
from psetkit.errors import PsetkitError
from psetkit.lms.sheets import read_sheet
from psetkit.records.attempts import Attempts
from psetkit.records.gradebook import Gradebook
from psetkit.records.people import People
from psetkit.records.roster import Enrolment, enrol, record_leaving
from psetkit.workflows.intake.owners import note_groups


def roster(
    course: Course,
    file: str | Path | None = None,
    *,
    sheet: str | None = None,
    whole_class: bool = False,
    left: Sequence[str] = (),
) -> Enrolment:
    """Read a class list or an LMS's export. Only those named as `left`, or missing from a `whole_class`, leave."""
    if not file and (whole_class or not left):
        raise PsetkitError("Give a class list as FILE, or name a student who has left with --left.")
    table = read_sheet(Path(file), sheet, fits=lambda each: each.lms) if file else None
    with Gradebook(course) as gradebook, gradebook.writing() as connection:
        people = People(connection, course, course.assignments())
        unlisted = people.names.keys() - people.enrolled
        done = enrol(people, connection, table, Path(file).name) if table and file else Enrolment()
        if newly_named := unlisted.intersection(done.listed):
            people = People(connection, course, course.assignments())  # Without the names that downloads gave them.
            for assignment in course.assignments():
                note_groups(attempts := Attempts(connection, assignment), people, newly_named)
                attempts.save(connection)
        leaving = {people.one(typed) for typed in ([left] if isinstance(left, str) else left)}
        if whole_class:
            leaving |= people.enrolled.intersection(done.unlisted)
        done.left = record_leaving(people, connection, leaving)
        done.unlisted = [student for student in done.unlisted if student not in leaving]
        return done
