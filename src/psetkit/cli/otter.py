import importlib.util
import os
from pathlib import Path

import click

from psetkit import workflows
from psetkit.cli import open_course
from psetkit.cli._verification import progress_of_forms, show_soundness
from psetkit.errors import PsetkitError


@click.command()
@click.argument("assignment")
@click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write. [default: otter/ASSIGNMENT]",
)
@click.option("--feedback", is_flag=True, help="Let students read the hidden results once you publish the grades.")
def otter(assignment: str, output: Path | None, feedback: bool) -> None:
    """Write otter's student notebook and the Gradescope autograder.

    Verifies ASSIGNMENT first, and lists what must be marked by hand. Only the folder student/ is for students.
    """
    # A course's own otter/ folder would pass for the package, but it has no origin.
    if not getattr(importlib.util.find_spec("otter"), "origin", None):
        raise PsetkitError(
            "This command needs otter-grader, which comes with the extra psetkit[otter]. "
            'Install it with: pip install "otter-grader>=7.0,<8"'
        )
    from psetkit.notebooks.masters import Role
    from psetkit.otter.building import GUIDE, build, output_folder
    from psetkit.otter.by_hand import summary
    from psetkit.sandbox.start import Confinement, course_runner

    course = open_course()
    folder = output_folder(course, assignment, output)
    with progress_of_forms() as progress:
        [verified] = workflows.verify(course, assignment, on_verified=show_soundness, on_progress=progress)
    sound, student = verified.assignment, folder / "student"
    if course.settings.of(assignment).forms != 1:
        student /= "form-*"
    with course_runner(course, [assignment], confinement=Confinement.IF_POSSIBLE) as runner:
        notes = build(course, sound, runner, folder, feedback=feedback, further_forms=verified.further_forms)
    for master in sound.masters:
        points = sum(cell.points for cell in master.questions if cell.role is Role.TEST)
        click.echo(f"For students: {os.path.relpath(student / f'{master.name}.ipynb')}")
        click.echo(f"For Gradescope, {points:g} points: {os.path.relpath(folder / f'{master.name}-autograder.zip')}")
        if lines := summary(master):
            click.echo(f"To mark by hand, with {os.path.relpath(folder / GUIDE)}:")
            click.echo("\n".join(f"  {line}" for line in lines))
    if verified.further_forms:
        click.echo(f"The model answers of forms 2 and up are in {os.path.relpath(folder / 'forms')}.")
    for note in notes:
        click.echo(note)
    if len(sound.masters) > 1:
        click.echo("otter grades one notebook at a time: make a Gradescope assignment for each.")
