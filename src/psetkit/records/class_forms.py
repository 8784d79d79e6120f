"""The forms that the settings ask for, for the class as it stands."""

from collections.abc import Sequence
from dataclasses import dataclass

from psetkit.course import settings
from psetkit.course.folder import Course
from psetkit.errors import PsetkitError
from psetkit.records import schema
from psetkit.records.forms import EVERYONE, allot, given_forms, groups_of, write_given_forms
from psetkit.records.gradebook import Gradebook
from psetkit.records.people import INTERNAL, People
from psetkit.records.teams import teams_for


class NoClassList(PsetkitError):
    pass


@dataclass(frozen=True)
class Recipient:
    """A student, with their form."""

    id: str
    name: str
    email: str
    team: str
    other_ids: tuple[str, ...]
    """Those that a student knows, such as their user name."""
    form: int
    earlier_form: int | None


def recipients(course: Course, assignment: str) -> list[Recipient]:
    """Each student who has not left, in order of id."""
    with Gradebook(course) as gradebook, gradebook.reading() as connection:
        people, teams = People(connection, course), teams_for(connection, assignment)
        students = people.names.keys() - set(connection.scalars(schema.departed.select()))
        given = given_forms(connection, assignment)
    if not students:
        raise NoClassList(
            f'{assignment} has "forms" in {settings.FILE_NAME}, which go by the class list, and there is none here. '
            "Load it with `psetkit roster FILE`, or work in the folder where the class is graded."
        )
    forms = allot(course.settings, assignment, groups_of(students, teams), given)
    return [
        Recipient(
            student,
            people.names[student],
            people.ids[student].get("email", ""),
            teams.name_of(student) or "",
            tuple(value for kind, value in people.ids[student].items() if kind not in INTERNAL),
            forms[student],
            given.of(student),
        )
        for student in sorted(students)
    ]


def wanted_count(course: Course, assignment: str) -> int:
    """How many forms a release must have."""
    wanted = course.settings.of(assignment).forms
    return max(each.form for each in recipients(course, assignment)) if wanted == settings.EACH else wanted


def record_given(course: Course, assignment: str, students: Sequence[Recipient], *, was_out_before: bool) -> None:
    """Note who was sent to which form. If no form is on record of what `was_out_before`, everyone had the first."""
    forms, wanted = {each.id: each.form for each in students}, course.settings.of(assignment).forms
    out_of = max(forms.values()) if wanted == settings.EACH else wanted
    with Gradebook(course) as gradebook, gradebook.writing() as connection:
        given = given_forms(connection, assignment)
        if was_out_before and not given.history:
            given = given.after({EVERYONE: 1})
        write_given_forms(connection, assignment, given.after(forms, out_of))


def record_first_form_for_all(course: Course, assignment: str) -> None:
    """Note that an assignment that had forms has gone out without."""
    with Gradebook(course) as gradebook, gradebook.writing() as connection:
        write_given_forms(connection, assignment, given_forms(connection, assignment).after({EVERYONE: 1}))
