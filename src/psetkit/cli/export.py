import os
from functools import partial
from pathlib import Path
from typing import Any

import click

from psetkit import workflows
from psetkit.cli import open_course, say

_FORMATS = click.Choice(["csv", "canvas", "brightspace", "moodle", "blackboard"], case_sensitive=False)


@click.command()
@click.argument("assignment", required=False)
@click.option("--to", type=_FORMATS, default="csv", help="The kind of file. Default: csv.")
@click.option(
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Default: ASSIGNMENT-FORMAT.csv, or term-FORMAT.csv.",
)
@click.option("--partial", is_flag=True, help="Leave out grades that are not final, rather than stop.")
@click.option(
    "--template",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A new export from the LMS, which shows the grades that it has now.",
)
@click.option("--column", metavar="TITLE", help="The assignment's title in the LMS.")
@click.option("--out-of", type=click.FloatRange(0, 1e6, min_open=True), help="Scale to the LMS's maximum.")
@click.option("--overwrite", is_flag=True, help="Replace excusals and higher grades that someone entered in the LMS.")
def export(assignment: str | None, to: str, **options: Any) -> None:
    """Write the grade file, with late penalties as they stand now.

    With no ASSIGNMENT, writes the term's grades. Work that is ungraded, unmarked, unmatched or in doubt is never
    written as a number.
    """
    from psetkit.cli._export_notes import assignment_notes, term_notes
    from psetkit.cli._second_look import after_second_look

    course = open_course()
    if assignment is None:
        term = after_second_look(course, partial(workflows.export_term, course, to, **options))
        say(*term_notes(course, term), f"Wrote {os.path.relpath(term.path)}.")
    else:
        exported = after_second_look(course, partial(workflows.export, course, assignment, to, **options))
        say(*assignment_notes(course, exported), f"Wrote {os.path.relpath(exported.path)}.")
