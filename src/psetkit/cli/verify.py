import click

from psetkit import workflows
from psetkit.cli import open_course, say
from psetkit.cli._verification import draws_option, progress_of_forms, show_changes, soundness, trials
from psetkit.workflows.defaults import FURTHER_DRAWS


@click.command()
@click.argument("assignments", nargs=-1)
@click.option("--question", metavar="ID", help="Verify only the question that holds this cell, which is much quicker.")
@draws_option(default=FURTHER_DRAWS)
def verify(assignments: tuple[str, ...], question: str | None, draws: int) -> None:
    """Prove assignments sound before students see them.

    With no ASSIGNMENTS, verifies every one.
    """
    if question is None:
        with progress_of_forms() as progress:
            workflows.verify(open_course(), *assignments, draws=draws, on_verified=show_changes, on_progress=progress)
    elif len(assignments) == 1:
        findings = workflows.verify_question(open_course(), assignments[0], question)
        say(*findings.notes, f"{question} {soundness(findings)}: {trials(findings)}.")
    else:
        raise click.UsageError("--question is about one assignment. Name it.")
