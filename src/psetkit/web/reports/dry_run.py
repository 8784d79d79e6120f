"""Write the dry run's pages, and pack them as an LMS takes them back."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from psetkit.course.folder import DRY_RUNS, Course, write_atomically
from psetkit.errors import PsetkitError
from psetkit.grading.drafts import DraftGrader
from psetkit.notebooks.loading import load_assignment
from psetkit.notebooks.masters import Role
from psetkit.records.gradebook import Gradebook
from psetkit.sandbox.start import Confinement, course_runner
from psetkit.web.reports.draft_page import DraftPages
from psetkit.web.reports.feedback import new_zip
from psetkit.workflows.class_grading.drafts import TAKE_DRAFTS, Draft, check_drafts, drafts_of
from psetkit.workflows.giving_out.withholding import Withholders

LONGEST_NAME = 100


@dataclass
class DryRun:
    """What `write_dry_run` wrote."""

    folder: Path
    drafts: list[Draft]
    archives: dict[str, Path] = field(default_factory=dict)
    """By LMS."""
    not_packed: list[str] = field(default_factory=list)
    """The pages that are in no zip, by the names of their files."""


def write_dry_run(
    course: Course,
    assignment: str,
    *paths: str | Path,
    jobs: int | None = None,
    unconfined: bool = False,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> DryRun:
    """Write a page for each draft in these downloads, or else in submitted/. The records stay as they are."""
    course.master_paths(assignment)
    confinement = Confinement.NONE if unconfined else Confinement.REQUIRED
    with (
        course.lock(assignment),
        course_runner(course, [assignment], confinement=confinement, jobs=jobs) as runner,
        Gradebook(course) as gradebook,
    ):
        loaded = load_assignment(course, assignment)
        if not any(each.role is Role.TEST for master in loaded.masters for each in master.questions):
            raise PsetkitError(f"{assignment} has no automatic question, so a dry run would have nothing to say.")
        with drafts_of(gradebook, assignment, list(map(Path, paths))) as drafts:
            # One thread more than there are sandboxes, so that none waits while a draft is judged.
            check_drafts(gradebook, DraftGrader(course, loaded, runner), drafts, runner.jobs + 1, on_progress)
        done = DryRun(course.root / DRY_RUNS / assignment, drafts)
        _withhold_values(course, assignment, drafts)
        _write(done, DraftPages(course.settings, loaded))
    return done


def _withhold_values(course: Course, assignment: str, drafts: list[Draft]) -> None:
    """Blank any answer that a hint quotes, taking one form after another."""
    without_values = Withholders(course, assignment).without_values
    for draft in sorted(drafts, key=_numbers_of):
        for path, findings in draft.findings.items():
            findings[:] = [replace(each, hint=without_values(each.hint, path, each.other_numbers)) for each in findings]


def _numbers_of(draft: Draft) -> str:
    """The release whose numbers a draft has. Empty for the first form of today."""
    return max((each.other_numbers for findings in draft.findings.values() for each in findings), default="")


def _write(done: DryRun, pages: DraftPages) -> None:
    """Replace the last dry run's pages and zips, so that none is sent twice."""
    for old in list(done.folder.glob("*")):
        is_page = old.suffix == ".html" and old.is_file() and b"<title>Dry run of " in old.read_bytes()
        if is_page or old in [_archive(done, lms) for lms in TAKE_DRAFTS]:
            old.unlink()
    write_atomically(done.folder.parent / ".gitignore", b"*\n")
    # A folder in an LMS that two drafts share would show each the other's page.
    claims = Counter(place for draft in done.drafts for place in {each.prefix for each in draft.routes.values()})
    by_lms: dict[str, dict[str, Draft]] = defaultdict(dict)
    for number, draft in enumerate(done.drafts, start=1):
        page = pages.html(draft)
        for owner in [each.id for each in draft.owners] or [""]:
            name = owner or f"unmatched-{number}-{re.sub(r'[^A-Za-z0-9]+', '-', draft.sender)[:LONGEST_NAME]}"
            write_atomically(done.folder / f"{name}.html", page)
            if (route := draft.routes.get(owner)) and claims[route.prefix] == 1:
                by_lms[route.source][route.prefix] = draft
            else:
                done.not_packed.append(name)
    for lms in (each for each in TAKE_DRAFTS if each in by_lms):
        done.archives[lms] = _archive(done, lms)
        with new_zip(done.archives[lms]) as archive:
            for prefix, draft in by_lms[lms].items():
                if lms == "canvas":  # It shows the page under the name of the student's own notebook.
                    archive.writestr(f"{prefix}dry-run.ipynb", pages.notebook(draft))
                else:
                    archive.writestr(f"{prefix}dry-run.html", pages.html(draft))


def _archive(done: DryRun, lms: str) -> Path:
    return done.folder / f"{done.folder.name}-dry-run-{lms}.zip"
