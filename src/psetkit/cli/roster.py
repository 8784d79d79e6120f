from collections import Counter
from pathlib import Path
from typing import Any

import click

from psetkit import workflows
from psetkit.cli import open_course, say
from psetkit.errors import quantity

MOST_IDS_SHOWN = 3


@click.command()
@click.argument("file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--sheet", metavar="NAME", help="Which of a workbook's sheets to read.")
@click.option("--whole-class", is_flag=True, help="Whoever is not in FILE has left the class.")
@click.option("--left", metavar="ID", multiple=True, help="This student has left the class.")
def roster(file: Path | None, **options: Any) -> None:
    """Read the class list: a CSV file or workbook with ids and names, or an LMS's gradebook export.

    Run it again when the class changes. Nobody leaves unless you say so, and their work is always kept.
    """
    from psetkit.cli._wording import naming

    done, lines = workflows.roster(open_course(), file, **options), []
    if file:
        kind = f"{done.lms.title()}'s export" if done.lms else "a class list"
        students, ids = quantity(len(done.listed), "student"), ", ".join(done.listed[:MOST_IDS_SHOWN])
        lines.append(f"Read {kind}: {students}, {len(done.added)} new, with ids such as {ids}.")
    sizes = Counter(name for names in done.sections.values() for name in set(names))
    lines += naming(
        {
            "Sections": [f"{name} ({size})" for name, size in sorted(sizes.items())],
            "Back in the class": done.returned,
            "Left the class": done.left,
            "Not in this list, but kept": done.unlisted,
        }
    )
    if done.unlisted:
        lines.append("If they have left, run this again with --whole-class, or name each with --left ID.")
    say(*lines or ["They had already left."])
