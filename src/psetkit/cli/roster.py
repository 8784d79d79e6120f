from pathlib import Path

import click

from psetkit import workflows
from psetkit.cli import open_course, say


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def roster(file: Path) -> None:
    """Read the class list: a CSV file with ids and names, or an LMS's gradebook export.

    Run it again when the class changes. Nobody is ever removed.
    """
    enrolment = workflows.roster(open_course(), file)
    kind = f"{enrolment.lms.title()}'s export" if enrolment.lms else "a class list"
    count, ids = len(enrolment.listed), ", ".join(enrolment.listed[:3])
    say(f"Read {kind}: {count} student{'' if count == 1 else 's'}, {len(enrolment.added)} new, with ids such as {ids}.")
    if enrolment.unlisted:
        say(f"Not in this list, but kept: {', '.join(enrolment.unlisted)}")
