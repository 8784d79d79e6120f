import os
from pathlib import Path
from typing import Any

import click

from psetkit import web
from psetkit.cli import open_course, say
from psetkit.cli._grading import unconfined_option
from psetkit.cli._running import progress_bar, stop_as_on_ctrl_c
from psetkit.errors import PsetkitError, quantity


@click.command("dry-run")
@click.argument("assignment")
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--jobs", type=click.IntRange(1), help="Drafts to run at once, up to one per core (the default).")
@unconfined_option
def dry_run(assignment: str, paths: tuple[Path, ...], **options: Any) -> None:
    """Tell students, before the deadline, which automatic answers are right.

    Takes the LMS's download, or with no PATH what has been collected. It is not a grade, and records nothing.
    """
    from psetkit.cli._wording import naming

    stop_as_on_ctrl_c()
    with progress_bar(f"Checking drafts of {assignment}") as on_progress:
        done = web.write_dry_run(open_course(), assignment, *paths, on_progress=on_progress, **options)
    names = [" and ".join(each.id for each in draft.owners) or draft.sender for draft in done.drafts]
    drafts = list(zip(names, done.drafts, strict=True))
    count = sum(len(draft.owners) or 1 for draft in done.drafts)
    groups = {
        "Match no student": [name for name, draft in drafts if not draft.owners],
        "NOT IN THE ZIP, so send their pages yourself": done.not_packed if done.archives else [],
    }
    say(
        *(f"{name} is told that it could not be checked: {draft.problem}." for name, draft in drafts if draft.problem),
        *naming(groups),
        f"Wrote {quantity(count, 'page')} in {os.path.relpath(done.folder)}. No grade was recorded.",
        *(f"Wrote {os.path.relpath(path)}, to upload to {lms.title()}." for lms, path in done.archives.items()),
    )
    if paths:
        say(f"These drafts were not collected. After the deadline: psetkit collect {assignment} PATH")
    if failures := [f"  {name}: {draft.failure}" for name, draft in drafts if draft.failure]:
        raise PsetkitError("\n".join(["The checker failed on these drafts, as their pages say:", *failures]))
