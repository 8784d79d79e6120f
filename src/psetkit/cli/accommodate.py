from typing import Any

import click

from psetkit import workflows
from psetkit.cli import open_course, say


@click.command()
@click.argument("students", metavar="[STUDENT]...", nargs=-1)
@click.option("--days", type=float, help="This many more days on every assignment.")
@click.option("--from", "since", metavar="DATE", help="--days is only for assignments that are due from this date.")
@click.option("--slip-days", type=int, help="This many more slip days than the class has.")
@click.option("--clear", is_flag=True, help="Withdraw what was recorded before.")
@click.option("--note", default="", help="The reason. It stays in the gradebook.")
def accommodate(students: tuple[str, ...], **options: Any) -> None:
    """Give students more time for the whole term. With no STUDENT, list those who have it."""
    from psetkit.cli._deadlines import allowance_words, follow_up_lines

    course = open_course()
    done = workflows.accommodate(course, *students, **options)
    lines = [f"{student}: {allowance_words(course, own)}" for student, own in done.allowances.items()]
    lines += [line for name, grades in done.grades.items() for line in follow_up_lines(name, grades)]
    say(*lines or ["Nobody has an accommodation, or more slip days than the class."])
