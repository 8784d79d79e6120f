from typing import Any

import click

from psetkit import workflows
from psetkit.cli import open_course, say


@click.command()
@click.argument("assignment")
@click.argument("students", metavar="STUDENT...", nargs=-1, required=True)
@click.option("--until", metavar="TIME", help="The new due date, like '2027-02-22 17:00'. A bare date means its end.")
@click.option("--days", type=float, help="Days after the due date that they would otherwise have.")
@click.option("--excuse", is_flag=True, help="The assignment does not count for them.")
@click.option("--waive", is_flag=True, help="No late penalty, however late.")
@click.option("--shorten", is_flag=True, help="Allow a due date that is earlier than the one they have.")
@click.option("--clear", is_flag=True, help="Withdraw what was recorded before.")
@click.option("--note", default="", help="The reason. It stays in the gradebook.")
def extend(assignment: str, students: tuple[str, ...], **options: Any) -> None:
    """Record an extension, an excusal or a waiver. The next export uses it, with no regrade."""
    from psetkit.cli._deadlines import follow_up_lines
    from psetkit.cli._wording import extension_words
    from psetkit.records.circumstances import collected_later

    course = open_course()
    grades = workflows.extend(course, assignment, *students, **options)
    lines = [
        f"{assignment}, {each.student.id}: {extension_words(course, each) or 'nothing recorded'}" for each in grades
    ]
    lines += follow_up_lines(assignment, grades)
    with_slip_days = [each.student.id for each in grades if each.slip_days]
    for name in collected_later(course, assignment) if with_slip_days else ():
        later = workflows.status(course, name).grades
        lines += follow_up_lines(name, (later[student] for student in with_slip_days if student in later))
    say(*lines)
