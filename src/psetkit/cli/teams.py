from collections import defaultdict
from pathlib import Path
from typing import Any

import click

from psetkit import workflows
from psetkit.cli import open_course, say
from psetkit.errors import quantity


@click.command()
@click.argument("file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--for", "assignments", metavar="A", multiple=True, help="Only for this assignment, even if it is graded."
)
@click.option("--solo", metavar="A", multiple=True, help="This assignment has no teams.")
@click.option("--alone", metavar="ID", multiple=True, help="With --for: this student worked apart from their team.")
@click.option("--column", metavar="HEADING", help="The column of FILE that names the teams.")
@click.option("--sheet", metavar="NAME", help="Which of a workbook's sheets to read.")
def teams(file: Path | None, **options: Any) -> None:
    """Read standing teams from a list or an LMS's groups, or show them.

    Any member's hand-in is the team's. A new list for the term leaves earlier homework as it was.
    """
    from psetkit.cli._wording import naming

    done, lines = workflows.teams(open_course(), file, **options), []
    alike = defaultdict(list)
    for assignment, each in done.teams.items():
        alike[repr(each.members)].append(assignment)
    for assignments in alike.values():
        each = done.teams[assignments[0]]
        count = quantity(len(each.members), "team") if each.members else "no teams"
        lines.append(f"{', '.join(assignments)}: {count}")
        if each.members and not set(assignments) <= set(done.kept):
            lines += naming({f"  {name}": members for name, members in each.members.items()})
            lines += naming({"  In no team": [student for student in done.students if not each.name_of(student)]})
    if done.kept:
        lines.append(
            f"Left as they were: {', '.join(done.kept)}. To give one these teams: psetkit teams --for {done.kept[-1]}"
        )
    for assignment, students in done.changed.items():
        if students:
            lines.append(f"The work of {', '.join(students)} has changed. Next: psetkit grade {assignment}")
    say(*lines)
