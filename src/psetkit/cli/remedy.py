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
@click.option("--key-is-right", is_flag=True, help="End the alert that its key may be wrong. No score changes.")
@click.option("--undo", is_flag=True, help="Withdraw the question's remedies, and any --key-is-right.")
@unconfined_option
def remedy(
    assignment: str,
    question: str,
    accept: str | None,
    part: int | None,
    full_marks: bool,
    drop: bool,
    key_is_right: bool,
    undo: bool,
    unconfined: bool,
) -> None:
    """Make up for a flawed question, and regrade.

    Marks that a remedy overrules are kept, and count again after --undo.
    """
    if [bool(accept), full_marks, drop, key_is_right, undo].count(True) != 1 or (part and not accept):
        raise click.UsageError("Give exactly one of --accept, --full-marks, --drop, --key-is-right and --undo.")
    if key_is_right:
        workflows.confirm_key(open_course(), assignment, question)
        say(f"The key of {question} stands. Its alert returns if the key changes, or after --undo.")
        return

    course = open_course()
    options = {"accept": accept, "full marks": full_marks, "drop": drop, "undo": undo}
    [action] = (name for name, is_given in options.items() if is_given)
    has_forms = course.settings.of(assignment).forms != 1
    remedies = workflows.remedy(course, assignment, question, action, student=accept, part=part, unconfined=unconfined)
    if accept:
        for each in remedies:
            where = f", on form {each.form} and any other with the very same key" if has_forms else ""
            say(f"Accepting {each.given} for {each.label}{where}.")
    grade_and_show(course, assignment, unconfined=unconfined)
