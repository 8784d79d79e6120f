import os
from pathlib import Path

import click

from psetkit import web
from psetkit.cli import open_course, say


@click.command()
@click.argument("assignment")
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), help="Default: ASSIGNMENT-report.html.")
@click.option(
    "--earlier",
    metavar="ARCHIVE",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="An earlier term's archive, whose work is compared with this term's too. Give it once for each.",
)
def report(assignment: str, output: Path | None, earlier: tuple[Path, ...]) -> None:
    """Write the instructor's page about the class.

    Read it before you mark: many students with the same wrong value may mean a wrong answer key.
    """
    from psetkit.cli._second_look import KEYS, alert_lines

    done = web.write_report(open_course(), assignment, output, earlier=earlier)
    if done.alerts:
        say(KEYS, *(line for alert in done.alerts for line in alert_lines(alert)), "")
    if done.not_compared:
        say("Left out of the search for leads on copying", *(f"  {each}" for each in done.not_compared), "")
    say(f"Wrote {os.path.relpath(done.path)}.")
