from typing import TYPE_CHECKING

import click

from psetkit import workflows
from psetkit.cli import open_course, say

if TYPE_CHECKING:
    from psetkit.workflows.environments import EnvironmentStatus, Refreshed


@click.command()
@click.option(
    "--refresh",
    "source",
    metavar="[FILE|URL]",
    is_flag=False,
    flag_value="",
    help="Rewrite colab-versions.txt from Colab's pip-freeze.txt: the published one, or this copy.",
)
@click.option("--python", metavar="3.X", help="With --refresh: Colab's Python, if the file does not show it.")
def environment(source: str | None, python: str | None) -> None:
    """Build and show the environment that students' code runs in."""
    if python and source is None:
        raise click.UsageError("--python goes with --refresh.")
    course = open_course()
    if source is None:
        _show(workflows.environment_status(course))
        return
    refreshed = workflows.refresh_versions(course, source or None, python=python)
    status = workflows.environment_status(course)
    _show(status)
    _show_changes(refreshed, status)


def _show(status: "EnvironmentStatus") -> None:
    """Print the Python and the libraries that students' code gets."""
    if not status.pinned_list:
        say(f"Students' code runs in the course's own environment: {status.interpreter}")
        return
    if status.python == status.colabs_python:
        say(f"Python {status.python}, as on Colab: {status.interpreter}")
    else:
        say(f"Python {status.python}, the nearest here to Colab's {status.colabs_python}: {status.interpreter}")
        say(f"`uv python install {status.colabs_python}` installs Colab's, which psetkit then uses.")
    say(f"Versions from {status.pinned_list}")
    say("Installed: " + ", ".join(f"{name} {version}" for name, version in status.everyday.items()))
    if status.added:
        say(f"Added for the code that imports them: {', '.join(status.added)}")
    for name, (listed, installed) in sorted(status.departures.items()):
        say(f"{name} is {installed}, since the listed {listed} cannot be installed here.")


def _show_changes(refreshed: "Refreshed", status: "EnvironmentStatus") -> None:
    """Print what a refresh changed, naming only the everyday libraries."""
    before, after = refreshed.before, refreshed.after
    if before == after:
        say("No version changed.")
        return
    say(f"Libraries that changed: {len(refreshed.changed)}")
    if before.python != after.python:
        say(f"  Python {before.python} -> {after.python}")
    for name in refreshed.changed:
        if name in status.everyday:
            say(f"  {name} {before.versions.get(name, 'none')} -> {after.versions[name]}")
    say(
        "Run `psetkit verify`, and commit the list. Work that is already graded keeps its scores until you grade again."
    )
