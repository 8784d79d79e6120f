import os
from pathlib import Path

import click

from psetkit import web
from psetkit.cli import open_course, say


@click.command()
@click.argument("assignment")
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), help="Default: ASSIGNMENT-report.html.")
def report(assignment: str, output: Path | None) -> None:
    """Write the instructor's page about the class.

    Read it before you mark: many students with the same wrong value may mean a wrong answer key.
    """
    path, groups = web.write_report(open_course(), assignment, output)
    if suspect := dict.fromkeys(group.question for group in groups if group.outnumbers):
        say(f"Check the answer key: more students gave one wrong value than passed in {', '.join(suspect)}.")
    say(f"Wrote {os.path.relpath(path)}.")
