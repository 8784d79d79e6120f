import click

from psetkit import workflows
from psetkit.cli import open_course
from psetkit.cli._grading import grade_and_show, unconfined_option


@click.command()
@click.argument("assignment")
@click.argument("student")
@click.option("--replace", nargs=2, metavar="OLD NEW", help="Text that occurs once in the student's code, and its fix.")
@click.option("--note", help="Why. The student reads this.")
@click.option("--deduct", type=float, default=0.0, metavar="POINTS", help="Points to take off for the repair.")
@click.option("--undo", is_flag=True, help="Withdraw the student's repairs and their deductions.")
@unconfined_option
def repair(
    assignment: str,
    student: str,
    replace: tuple[str, str] | None,
    note: str | None,
    deduct: float,
    undo: bool,
    unconfined: bool,
) -> None:
    """Fix a trivial slip in a copy of a submission, and regrade it.

    The original stays as it is, and the student's feedback shows the change.
    """
    if undo == bool(replace) or (replace and not (replace[0] and note)):
        raise click.UsageError("Give --replace OLD NEW with a --note, or --undo.")
    course = open_course()
    if replace and note:
        workflows.repair(course, assignment, student, *replace, note, deduct)
    else:
        workflows.undo_repairs(course, assignment, student)
    grade_and_show(course, assignment, [student], unconfined=unconfined)
