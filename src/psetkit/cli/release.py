import os
from typing import TYPE_CHECKING

import click

from psetkit import workflows
from psetkit.cli import open_course, say
from psetkit.cli._grading import leftover_lines
from psetkit.cli._verification import draws_option, progress_of_forms, show_changes

if TYPE_CHECKING:
    from psetkit.workflows.authoring.releasing import Verified


@click.command()
@click.argument("assignments", nargs=-1)
@click.option(
    "--correction",
    "corrections",
    metavar="QUESTION",
    multiple=True,
    help="Its new answer counts for everyone, though its text changed too.",
)
@click.option(
    "--new-problem",
    "new_problems",
    metavar="QUESTION",
    multiple=True,
    help="Students who have its old text are judged by its old answer.",
)
@draws_option(default=0)
def release(
    assignments: tuple[str, ...], corrections: tuple[str, ...], new_problems: tuple[str, ...], draws: int
) -> None:
    """Verify assignments and write their student versions.

    With no ASSIGNMENTS, releases every one. A master that fails keeps its earlier release.
    """
    from psetkit.course.data import support_files
    from psetkit.workflows.authoring.releasing import forms_folder

    course = open_course()

    def show(released: "Verified") -> None:
        name = released.assignment.name
        show_changes(released)
        lines = leftover_lines(released.leftovers) if released.leftovers else []
        if beside := support_files(course, name):
            lines.append(f"Released along with the notebooks: {', '.join(beside)}")
        if released.further_forms:
            others = os.path.relpath(forms_folder(course, name))
            lines.append(f"Forms 2 and up are in {others}. `psetkit publish` gives each student theirs.")
        folder = os.path.relpath(course.folder("release", name))
        snapshots = os.path.relpath(course.versions_folder(name))
        say(
            *lines, f"Released {name} to {folder}. Commit {snapshots} too: students are judged by the release they had."
        )

    with progress_of_forms() as progress:
        workflows.release(
            course,
            *assignments,
            corrections=corrections,
            new_problems=new_problems,
            draws=draws,
            on_released=show,
            on_progress=progress,
        )
