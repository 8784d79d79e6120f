import click

from psetkit import workflows
from psetkit.cli import open_course
from psetkit.cli._verification import show_changes


@click.command()
@click.argument("assignments", nargs=-1)
def verify(assignments: tuple[str, ...]) -> None:
    """Prove assignments sound before students see them.

    With no ASSIGNMENTS, verifies every one.
    """
    workflows.verify(open_course(), *assignments, on_verified=show_changes)
