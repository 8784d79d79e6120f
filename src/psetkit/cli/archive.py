from datetime import date
from pathlib import Path

import click

from psetkit import workflows
from psetkit.cli import open_course, say
from psetkit.errors import quantity


@click.command()
@click.option(
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A new file. Default: COURSE-archive-TIME.zip in the course folder.",
)
@click.option(
    "--new-term",
    metavar="DATE",
    help="Then remove the student records, and move the dates by whole weeks so that the first falls in the week "
    "from DATE. Write keep-dates to leave them.",
)
@click.option("--despite-unfinished", is_flag=True, help="With --new-term: go on although some grades are not final.")
@click.option(
    "--restore",
    type=(click.Path(exists=True, dir_okay=False, path_type=Path), click.Path(file_okay=False, path_type=Path)),
    metavar="FILE DIR",
    help="Unpack an archive into an empty folder. This needs no course folder.",
)
def archive(
    output: Path | None, new_term: str | None, despite_unfinished: bool, restore: tuple[Path, Path] | None
) -> None:
    """Write the term's records to one verified zip file.

    It is safe to stop at any moment and run again.
    """
    if restore and (output or new_term is not None):
        raise click.UsageError("--restore takes no other option.")
    if despite_unfinished and new_term is None:
        raise click.UsageError("--despite-unfinished goes with --new-term.")
    if restore:
        manifest = workflows.restore(*restore)
        say(f"Restored and verified {len(manifest.files):,} files in {restore[1]}.", *_link_lines(manifest.links))
        return
    try:
        start = None if new_term in (None, "keep-dates") else date.fromisoformat(str(new_term))
    except ValueError:
        raise click.UsageError("--new-term takes a date like 2027-09-06, or keep-dates.") from None
    course = open_course()
    begun = None
    if new_term is not None:
        begun = workflows.start_new_term(course, start, output, despite_unfinished=despite_unfinished)
    written = begun.archive if begun else workflows.archive(course, output)
    count = len(written.manifest.files)
    say(
        f"Wrote and verified {written.path} ({count:,} files). It holds student records and the solutions.",
        *_link_lines(written.manifest.links),
    )
    if not begun:
        return
    if begun.stopped_run not in (None, written.path):
        say(f"An earlier run was stopped. Keep its archive too, for what it removed: {begun.stopped_run}")
    say("Removed the student records, and the old term's releases.")
    if start:
        by = f" by {quantity(begun.weeks, 'week')}" if begun.weeks else ""
        say(f"Moved the dates in course_config.py{by}. Check them for holidays.")
    elif course.is_plain:
        say("The due dates were in the gradebook. Set new ones with `nbgrader db assignment add`.")
    if begun.has_new_numbers:
        say("Moved NUMBERS on in course_config.py, so each master with parameters gets new ones.")
    if begun.left_in_place:
        say(f"Left in place, though they may hold student records: {', '.join(begun.left_in_place)}")
    say("Next: psetkit release")


def _link_lines(links: dict[str, str]) -> list[str]:
    return [f"Not followed, so only noted: the link {name} -> {target}" for name, target in links.items()]
