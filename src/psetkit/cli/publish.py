from pathlib import Path

import click

from psetkit import workflows
from psetkit.cli import open_course, say
from psetkit.cli.feedback import despite_late_work_option


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.argument("assignments", nargs=-1)
@click.option("--solutions", is_flag=True, help="Add the worked notebooks, once late work earns nothing.")
@despite_late_work_option
@click.option("--withdraw", is_flag=True, help="Take back the named assignments, or with --solutions just those.")
def publish(
    folder: Path, assignments: tuple[str, ...], solutions: bool, despite_late_work: bool, withdraw: bool
) -> None:
    """Write what students may see to DIR, ready to host.

    That is the student versions whose release date has come, or the ASSIGNMENTS named, with their data and an index.
    """
    course = open_course()
    if withdraw and not assignments:
        raise click.UsageError("Name the assignments to withdraw.")
    if str(folder) in course.assignments():
        raise click.UsageError(f"The folder comes first, as in `psetkit publish ../public {folder}`.")
    if withdraw:
        notes = workflows.withdraw(course, folder, *assignments, only_solutions=solutions)
    else:
        notes = workflows.publish(
            course, folder, *assignments, solutions=solutions, despite_late_work=despite_late_work
        )
    say(*notes, f"{folder} is ready to host.")
