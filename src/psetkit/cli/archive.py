from datetime import date
from pathlib import Path

import click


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
@click.option(
    "--restore",
    type=(click.Path(exists=True, dir_okay=False, path_type=Path), click.Path(file_okay=False, path_type=Path)),
    metavar="FILE DIR",
    help="Unpack an archive into an empty folder. This needs no course folder.",
)
def archive(output: Path | None, new_term: str | None, restore: tuple[Path, Path] | None) -> None:
    """Write the term's records to one verified zip file.

    It is safe to stop at any moment and run again.
    """
    if restore and (output or new_term is not None):
        raise click.UsageError("--restore takes no other option.")

    from psetkit.course.folder import Course
    from psetkit.lms.progress import printable
    from psetkit.workflows.term.archiving import archive_path, restore_archive, write_archive
    from psetkit.workflows.term.dates import KEEP
    from psetkit.workflows.term.files import held_still
    from psetkit.workflows.term.new_term import describe, link_lines, start_new_term

    if restore:
        manifest = restore_archive(*restore)
        lines = [f"Restored and verified {len(manifest.files):,} files in {restore[1]}.", *link_lines(manifest)]
        click.echo(printable(lines))
    elif new_term is not None:
        try:
            start = None if new_term == KEEP else date.fromisoformat(new_term)
        except ValueError:
            raise click.UsageError(f"--new-term takes a date like 2027-09-06, or {KEEP}.") from None
        for line in start_new_term(Course.open(), start, output):
            click.echo(printable([line]))
    else:
        course = Course.open()
        with held_still(course):
            manifest = write_archive(course, path := archive_path(course, output))
        click.echo(printable(describe(path, manifest)))
