import os

import click


@click.command()
@click.argument("assignments", nargs=-1)
def release(assignments: tuple[str, ...]) -> None:
    """Verify assignments and write their student versions.

    With no ASSIGNMENTS, releases every one. A master that fails keeps its earlier release.
    """
    from psetkit.cli._verification import verified
    from psetkit.course.folder import Course

    course = Course.open()
    for assignment in verified(course, assignments, show_changes=True):
        from psetkit.workflows.releasing import write_release

        folder, notes = write_release(course, assignment)
        for note in notes:
            click.echo(f"{assignment.name}: {note}")
        click.echo(f"Released {assignment.name} to {os.path.relpath(folder)}")
