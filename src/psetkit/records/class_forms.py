"""The forms that the settings ask for, for the class as it stands."""

from sqlalchemy import Connection

from psetkit.course import settings
from psetkit.course.folder import Course
from psetkit.errors import PsetkitError
from psetkit.records import nbgrader_tables, schema
from psetkit.records.forms import allot, given_forms, groups_of
from psetkit.records.gradebook import Gradebook
from psetkit.records.teams import teams_for


def forms_of_class(connection: Connection, course: Course, assignment: str) -> dict[str, int]:
    """The form of each student who has not left."""
    known = {row.id for row in connection.execute(nbgrader_tables.student.select())}
    students = known - set(connection.scalars(schema.departed.select()))
    if not students:
        raise PsetkitError(
            f'{assignment} has "forms" in {settings.FILE_NAME}, which go by the class list, and there is none here. '
            "Load it with `psetkit roster FILE`, or work in the folder where the class is graded."
        )
    groups = groups_of(students, teams_for(connection, assignment))
    return allot(course.settings, assignment, groups, given_forms(connection, assignment))


def wanted_count(course: Course, assignment: str) -> int:
    """How many forms a release must have."""
    wanted = course.settings.of(assignment).forms
    if wanted != settings.EACH:
        return wanted
    with Gradebook(course) as gradebook, gradebook.reading() as connection:
        return max(forms_of_class(connection, course, assignment).values())
