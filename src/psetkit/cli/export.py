import os
from pathlib import Path

import click

from psetkit.errors import PsetkitError

_FORMATS = click.Choice(["csv", "canvas", "brightspace", "moodle", "blackboard"], case_sensitive=False)


@click.command()
@click.argument("assignment", required=False)
@click.option("--to", "lms", type=_FORMATS, default="csv", help="The kind of file. Default: csv.")
@click.option(
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Default: ASSIGNMENT-FORMAT.csv, or term-FORMAT.csv.",
)
@click.option("--partial", is_flag=True, help="Leave grades that are not final blank, rather than stop.")
@click.option(
    "--template",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The LMS's own export, if `psetkit roster` has not read it.",
)
@click.option("--column", metavar="TITLE", help="The assignment's title in the LMS.")
@click.option("--out-of", type=click.FloatRange(0, 1e6, min_open=True), help="Scale to the LMS's maximum.")
def export(
    assignment: str | None,
    lms: str,
    output: Path | None,
    partial: bool,
    template: Path | None,
    column: str | None,
    out_of: float | None,
) -> None:
    """Write the grade file, with late penalties as they stand now.

    With no ASSIGNMENT, writes the term's grades. Work that is ungraded, unmarked or unmatched is never written
    as a zero.
    """
    from psetkit.course.folder import Course, write_atomically
    from psetkit.course.gradebook import Gradebook
    from psetkit.course.published import record_published
    from psetkit.lms.exporting import Options, grade_file
    from psetkit.lms.progress import printable
    from psetkit.workflows.term.exporting import term_file

    if lms == "csv" and (template or column or out_of):
        raise PsetkitError("--template, --column and --out-of are for an LMS's file. Name the LMS with --to.")
    course = Course.open()
    if assignment is not None:
        course.master_paths(assignment)
    output = output or course.root / f"{assignment or 'term'}-{lms}.csv"
    if template and output.resolve() == template.resolve():
        raise PsetkitError(f"The grade file would replace the template, {template}. Give another --output.")
    options = Options(lms, partial, template, column, out_of)
    with Gradebook(course) as gradebook:
        try:
            if assignment:
                content, grades, notes = grade_file(gradebook, assignment, options)
                given_out = {assignment: {grade.student: grade.score for grade in grades}}
            else:
                content, given_out, notes = term_file(gradebook, options)
        except PsetkitError as error:
            raise PsetkitError(printable(str(error).split("\n"))) from None
        if output.exists() and not output.is_file():
            output.write_bytes(content)  # Such as /dev/stdout, which must not be replaced.
        else:
            write_atomically(output, content)
        for name, scores in given_out.items():
            notes += record_published(gradebook, name, scores)
    click.echo(printable([*notes, f"Wrote {os.path.relpath(output)}."]))
