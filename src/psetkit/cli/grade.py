from typing import Any

import click

from psetkit.cli import open_course
from psetkit.cli._grading import grade_and_show, unconfined_option
from psetkit.cli._running import stop_as_on_ctrl_c


@click.command()
@click.argument("assignment")
@click.option("--student", "chosen", metavar="ID", multiple=True, help="Grade only this student. May be repeated.")
@click.option("--jobs", type=click.IntRange(1), help="Submissions to run at once, up to one per core (the default).")
@click.option("--timeout", type=click.FloatRange(0, min_open=True), metavar="SECONDS", help="Time limit for each cell.")
@click.option("--force", is_flag=True, help="Run every submission again, even if nothing has changed.")
@click.option("--accept-lower", is_flag=True, help="Let grades fall that have been exported or sent as feedback.")
@click.option("--scheduler", metavar="ADDRESS", help="Run the submissions on this Dask cluster.")
@unconfined_option
def grade(assignment: str, chosen: tuple[str, ...], **options: Any) -> None:
    """Autograde the submissions, each in its own sandbox.

    Marks and comments are kept. It is safe to stop at any moment and run again.
    """
    stop_as_on_ctrl_c()
    grade_and_show(open_course(), assignment, chosen, **options)
