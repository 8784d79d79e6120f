"""Check the class's drafts before the deadline, and leave no trace of them in the records."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from pathlib import Path

from psetkit.course.submissions import Refused, submitted_files
from psetkit.errors import PsetkitError
from psetkit.grading.drafts import DraftGrader, Finding, Status
from psetkit.lms.contents import Contents
from psetkit.notebooks.masters import Assignment
from psetkit.records.attempt_files import AttemptFiles, attempts_folder
from psetkit.records.attempts import Attempt, Attempts, latest
from psetkit.records.forms import given_forms
from psetkit.records.gradebook import Gradebook
from psetkit.records.ledger import Student, read_ledger, read_students
from psetkit.sandbox.backend import CannotConfine
from psetkit.workflows.intake.collecting import laid_out, rehearse

TAKE_DRAFTS = ("brightspace", "canvas", "moodle")
"""The LMSs that take a zip of pages back."""


@dataclass
class Draft:
    """The latest work of a student, a team, or a sender who matches no student."""

    owners: list[Student]
    sender: str
    """What the download calls it."""
    handed_in: datetime | None
    read: Callable[[], dict[str, bytes]]
    routes: dict[str, Attempt] = field(default_factory=dict)
    """By owner, the attempt beside which an LMS takes their page back. With no owner, the key is empty."""
    findings: dict[str, list[Finding]] = field(default_factory=dict)
    """By the question's path."""
    problem: str = ""
    """Why it could not be checked, for the student."""
    failure: str = ""
    """What went wrong in psetkit itself, for staff alone."""


@contextmanager
def drafts_of(gradebook: Gradebook, assignment: str, paths: Sequence[Path]) -> Iterator[list[Draft]]:
    """The drafts in some downloads, which are unpacked for the while; or with none, the work in submitted/."""
    if not paths:
        yield _collected(gradebook, assignment)
        return
    course = gradebook.course
    scratch, config = course.private("drafts") / assignment, deepcopy(course.config)
    config.CourseDirectory.submitted_directory = str(scratch)
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        yield _downloaded(gradebook, AttemptFiles(replace(course, config=config), assignment), paths)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _downloaded(gradebook: Gradebook, store: AttemptFiles, paths: Sequence[Path]) -> list[Draft]:
    """The latest draft of each sender in some downloads."""
    contents = Contents(gradebook.course, store.assignment)
    history, received, students = rehearse(gradebook, store, contents, paths)
    # An unknown sender's attempts are told from others' as a student's are.
    by_sender: dict[tuple[str, str], list[Attempt]] = defaultdict(list)
    for attempt in (each for each in received if not each.ignored):
        sender = attempt.entry if attempt.source == "files" else repr(attempt.submitters)
        for key in [(student, "") for student in history.owners(attempt)] or [("", sender)]:
            by_sender[key].append(attempt)
    routes = _routes(history, received, store.root)
    drafts: dict[int, Draft] = {}
    for (student, _), attempts in sorted(by_sender.items()):
        attempt = latest([each for each in attempts if not each.stray] or attempts)
        new = Draft([], attempt.entry, attempt.time, partial(_files, attempt, store, contents))
        draft = drafts.setdefault(attempt.id, new)
        draft.owners += [students.get(student, Student(student))] if student else []
        if student in routes:
            draft.routes[student] = routes[student]
        # A Moodle folder that matches nobody may be a group's, whose number is some other student's.
        elif not student and attempt.source != "moodle" and _takes_a_page(attempt, store.root):
            draft.routes[student] = attempt
    return list(drafts.values())


def _collected(gradebook: Gradebook, assignment: str) -> list[Draft]:
    """The work in submitted/, as drafts."""
    course = gradebook.course
    with gradebook.reading() as connection:
        history, students = Attempts(connection, assignment), read_students(connection)
    routes = _routes(history, list(history.attempts.values()), attempts_folder(course))
    drafts: dict[int | str, Draft] = {}
    for student in course.students_who_submitted(assignment):
        attempt = history.chosen(student)
        read = partial(submitted_files, course, assignment, student)
        new = Draft([], student, attempt.time if attempt else None, read)
        draft = drafts.setdefault(attempt.id if attempt else student, new)
        draft.owners.append(students.get(student, Student(student)))
        draft.routes |= {student: routes[student]} if student in routes else {}
    if not drafts:
        raise PsetkitError(f"Nothing of {assignment} has been collected. Give the LMS's download as PATH.")
    return list(drafts.values())


def _routes(history: Attempts, among: Sequence[Attempt], store: Path) -> dict[str, Attempt]:
    """By student, the attempt beside which their LMS takes a page back."""
    found = {student: route for lms in TAKE_DRAFTS for student, route in history.routes(lms, among).items()}
    return {student: route for student, route in found.items() if _takes_a_page(route, store)}


def _takes_a_page(attempt: Attempt, store: Path) -> bool:
    """Whether the LMS takes a page back for this attempt. Canvas does so only in answer to a notebook."""
    if attempt.source == "canvas":
        return any((store / attempt.folder).glob("*.ipynb"))
    return attempt.source in TAKE_DRAFTS


def _files(attempt: Attempt, store: AttemptFiles, contents: Contents) -> dict[str, bytes]:
    if attempt.problem or attempt.left_out:
        raise Refused(attempt.problem or "; ".join(attempt.left_out))
    return store.course.without_ignored(laid_out(attempt, store, contents))


def check_drafts(
    gradebook: Gradebook,
    grader: DraftGrader,
    drafts: Sequence[Draft],
    threads: int,
    on_progress: Callable[[int, int], None],
) -> None:
    """Fill in each draft's findings, or why it has none."""
    remedied = _remedied(gradebook, grader.assignment)
    with gradebook.reading() as connection:
        given = given_forms(connection, grader.assignment.name)

    def forms_of(draft: Draft) -> tuple[int, ...]:
        return given.ever([each.id for each in draft.owners])

    def check(draft: Draft) -> None:
        try:
            draft.findings = grader.findings(draft.read(), forms_of(draft))
        except CannotConfine:
            raise
        except Refused as problem:
            draft.problem = str(problem)
        except Exception as error:
            draft.failure = f"{type(error).__name__}: {error}"
        for path in remedied & draft.findings.keys():
            draft.findings[path] = [
                Finding(each.label, Status.UNSURE) if each.status in (Status.WRONG, Status.RESTS) else each
                for each in draft.findings[path]
            ]

    pool = ThreadPoolExecutor(threads)
    try:
        # Form by form, since few are kept loaded.
        for done, _ in enumerate(pool.map(check, sorted(drafts, key=forms_of)), start=1):
            on_progress(done, len(drafts))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _remedied(gradebook: Gradebook, assignment: Assignment) -> set[str]:
    """The paths of the questions in which staff have found the key at fault."""
    with gradebook.reading() as connection:
        ledger = read_ledger(connection, assignment.name, students=())
    return {question.path for question in ledger.questions if ledger.remedies(question)}
