"""Keep out of the term's totals any grade that staff have excused or raised in the LMS alone."""

from dataclasses import replace

from psetkit.errors import PsetkitError
from psetkit.lms.grade_files import grade_columns
from psetkit.lms.sheets import Sheet
from psetkit.records.book import ClassGrades
from psetkit.records.given_out import ever_given_out
from psetkit.records.gradebook import Gradebook
from psetkit.records.people import People
from psetkit.records.roster import stored_sheets
from psetkit.workflows.giving_out.lms_grades import ForeignGrades, row_owners

_WHOLE_GRADEBOOKS = ("canvas", "brightspace", "blackboard")
"""Their exports have a column for each assignment."""


def without_overruled(
    gradebook: Gradebook, counted: dict[str, ClassGrades], sheet: Sheet | None, *, partial: bool
) -> dict[str, ClassGrades]:
    """Refuse grades that the LMS has higher or excused, or with `partial` withhold them.

    With no `sheet`, it goes by the exports that `roster` read.
    """
    course, counted, lines = gradebook.course, dict(counted), []
    with gradebook.reading() as connection:
        people = People(connection, course, course.assignments())
        sheets = [sheet] if sheet else [each for lms in _WHOLE_GRADEBOOKS for each in stored_sheets(connection, lms)]
    for export in (each for each in sheets if each.lms in _WHOLE_GRADEBOOKS):
        owners, _ = row_owners(export, people, {})
        for name, grades in counted.items():
            columns = grade_columns(export, export.lms, name)
            possible = max((grade.possible for grade in grades), default=0.0)
            if len(columns) != 1 or not possible:
                continue
            out_of = columns[0].out_of or possible
            with gradebook.reading() as connection:
                foreign = ForeignGrades(export, owners, columns[0], out_of, ever_given_out(connection, name))
            withheld = {
                student: replace(grade, reason=f"{export.lms.title()} has {foreign.texts[student]}, not {ours:g}")
                for student, grade in grades.grades.items()
                if grade.score is not None and not grade.student.has_left
                if foreign.outranks(student, ours := grade.score * out_of / possible)
            }
            lines += [f"  {name}, {student}: {grade.reason}" for student, grade in withheld.items()]
            counted[name] = replace(grades, grades=grades.grades | withheld)
    if lines and not partial:
        advice = (
            "Make psetkit agree, as `psetkit extend ASSIGNMENT STUDENT --excuse` does for EX. Or pass --partial to "
            "leave these totals blank, or --overwrite to count psetkit's grades."
        )
        heading = "The LMS has excusals or higher grades that the term's totals would leave out."
        raise PsetkitError("\n".join([heading, *lines, advice]))
    return counted
