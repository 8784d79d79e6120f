import os
from pathlib import Path

import click


@click.command()
@click.argument("assignment")
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), help="Default: ASSIGNMENT-report.html.")
def report(assignment: str, output: Path | None) -> None:
    """Write the instructor's page about the class.

    Read it before you mark: many students with the same wrong value may mean a wrong answer key.
    """
    from psetkit.course.folder import Course, write_atomically
    from psetkit.course.gradebook import Gradebook
    from psetkit.web.reports.class_page import class_report

    course = Course.open()
    course.master_paths(assignment)
    output = output or course.root / f"{assignment}-report.html"
    with Gradebook(course) as gradebook:
        content, groups = class_report(gradebook, assignment)
    # A device such as /dev/stdout must not be replaced.
    (Path.write_bytes if output.exists() and not output.is_file() else write_atomically)(output, content)
    if suspect := dict.fromkeys(group.question for group in groups if group.outnumbers):
        click.echo(f"Check the answer key: more students gave one wrong value than passed in {', '.join(suspect)}.")
    click.echo(f"Wrote {os.path.relpath(output)}.")
