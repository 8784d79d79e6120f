import click

from psetkit import workflows
from psetkit.cli import open_course, say
from psetkit.cli._grading import grade_and_show, unconfined_option


@click.command()
@click.argument("assignment")
@click.argument("question")
@click.option("--accept", metavar="STUDENT", help="Accept this student's answer too, from everyone who gave it.")
@click.option("--part", type=click.IntRange(1), help="With --accept: only this part of the question.")
@click.option("--full-marks", is_flag=True, help="Give full marks to everyone who submitted.")
@click.option("--drop", is_flag=True, help="Take the question out of every score and out of the total.")
@click.option("--undo", is_flag=True, help="Withdraw the question's remedies.")
@unconfined_option
def remedy(
    assignment: str,
    question: str,
    accept: str | None,
    part: int | None,
    full_marks: bool,
    drop: bool,
    undo: bool,
    unconfined: bool,
) -> None:
    """Make up for a flawed question, and regrade.

    Marks that a remedy overrules are kept, and count again after --undo.
    """
    if [bool(accept), full_marks, drop, undo].count(True) != 1 or (part and not accept):
        raise click.UsageError("Give exactly one of --accept, --full-marks, --drop and --undo.")

    course, action = open_course(), "accept" if accept else "full marks" if full_marks else "drop" if drop else "undo"
    for each in workflows.remedy(
        course, assignment, question, action, student=accept, part=part, unconfined=unconfined
    ):
        if accept:
            say(f"Accepting {each.given} for {each.label}.")
    grade_and_show(course, assignment, unconfined=unconfined)
