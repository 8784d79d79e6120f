from pathlib import Path

import click

from psetkit import workflows
from psetkit.cli import say


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--blank", is_flag=True, help="One small example, in place of the Bayesian course.")
def init(folder: Path, blank: bool) -> None:
    """Make a new course folder that holds the Bayesian course."""
    workflows.new_course(folder, blank=blank)
    say(f"Made a course in {folder}. It holds the solutions, so keep it private.")
    say("Set its dates in course_config.py, then run `psetkit release` there.")
