from pathlib import Path

import click

from psetkit import workflows
from psetkit.cli import say
from psetkit.errors import quantity


@click.command()
@click.argument("folder", metavar="DIR", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.option("--blank", is_flag=True, help="Three small examples, in place of the Bayesian course.")
@click.option(
    "--from-otter",
    "masters",
    metavar="MASTER",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Turn a master for `otter assign` into an assignment. May be repeated. DIR is then MASTER-course by default.",
)
def init(folder: Path | None, blank: bool, masters: tuple[Path, ...]) -> None:
    """Make a new course folder that holds the Bayesian course, three examples, or your otter masters."""
    if masters and blank:
        raise click.UsageError("Give --blank or --from-otter, not both.")
    if masters:
        folder = folder or Path(f"{masters[0].stem}-course")
        for assignment in workflows.course_from_otter(folder, masters):
            heading = "Not carried over as it was:" if assignment.notes else "All of it was carried over."
            notes = (f"  {note}" for note in assignment.notes)
            say(f"{assignment.name}: {quantity(assignment.points, 'point')}. {heading}", *notes)
    elif folder:
        workflows.new_course(folder, blank=blank)
    else:
        raise click.UsageError("Missing argument 'DIR'.")
    say(f"Made a course in {folder}. It holds the solutions, so keep it private.")
    say("Set its dates in course_config.py, then run `psetkit release` there.")
