import getpass

import click

from psetkit import workflows
from psetkit.cli import open_course, say
from psetkit.cli._grading import grade_and_show, unconfined_option


@click.command()
@click.argument("assignment")
@click.argument("groups", metavar="[GROUP]...", nargs=-1)
@click.option("--student", "students", metavar="ID", multiple=True, help="Only this student. May be repeated.")
@click.option(
    "--notebook", "notebooks", metavar="FILE", multiple=True, help="Grade this copy of the student's notebook."
)
@unconfined_option
def settle(
    assignment: str, groups: tuple[str, ...], students: tuple[str, ...], notebooks: tuple[str, ...], unconfined: bool
) -> None:
    """List the doubts that hold grades, or settle GROUPs of them.

    Settling lets the scores stand as they are now, and lets a held grade fall.
    """
    from psetkit.cli._wording import doubt_lines

    course = open_course()
    if notebooks:
        if len(students) != 1:
            raise click.UsageError("--notebook needs one --student.")
        workflows.choose_notebook(course, assignment, students[0], *notebooks)
        grade_and_show(course, assignment, students, unconfined=unconfined)
        return
    for group in groups:
        settled = workflows.settle(course, assignment, group, students, who=getpass.getuser())
        say(f"Settled {group} for {', '.join(settled.students)}.")
    lines = doubt_lines(workflows.status(course, assignment))
    say(*(["Waiting for a decision", *lines] if lines else [f"Nothing in {assignment} waits for a decision."]))
