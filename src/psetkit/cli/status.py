import click

from psetkit import workflows
from psetkit.cli import open_course, say


@click.command()
@click.argument("assignment", required=False)
@click.option("--student", metavar="ID", help="Show one student's scores, attempts and repairs.")
def status(assignment: str | None, student: str | None) -> None:
    """Show who is missing, late, ungraded or unmarked, what waits for a decision, and what needs a look."""
    from psetkit.cli._status import overview, student_detail, summary
    from psetkit.cli._storage import storage_warnings
    from psetkit.records.book import ClassGrades

    course = open_course()
    for warning in storage_warnings(course):
        say(warning)
    if not course.assignments():
        say("This course has no assignments in source/.")
    known: list[ClassGrades] = []
    for name in [assignment] if assignment else course.assignments():
        grades = workflows.status(course, name, student, known=known)
        if student:
            say(*(line for grade in grades for line in (*student_detail(course, grades, grade), "")))
        else:
            say(*(overview(course, grades) if assignment else [summary(grades)]))
        known.append(grades.in_brief())
        del grades  # Before the next assignment is read.
