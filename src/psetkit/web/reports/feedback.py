"""Write the class's feedback pages, and pack them as an LMS takes them back."""

import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from psetkit.course.folder import Course
from psetkit.errors import PsetkitError, did_you_mean
from psetkit.records.book import ClassGrades, class_grades, mirror_lateness
from psetkit.records.concurrent_changes import require_unchanged
from psetkit.records.given_out import GradeChange, give_out
from psetkit.records.gradebook import Gradebook
from psetkit.records.grades import Grade, State
from psetkit.records.questions import Question
from psetkit.web.reports.exchange import receipt_of, remove_page, write_page
from psetkit.web.reports.student_page import StudentPages
from psetkit.workflows.giving_out.closing import require_closed
from psetkit.workflows.giving_out.early_feedback import require_due, too_early
from psetkit.workflows.giving_out.obstacles import by_reason, obstacles
from psetkit.workflows.giving_out.preview import NO_PREVIEW, GradePreview

TAKE_ZIPS = ("brightspace", "moodle")


@dataclass
class Feedback:
    """What was written, and for whom nothing was."""

    grades: ClassGrades
    ready: list[Grade]
    skipped: list[Grade]
    early: list[Grade]
    """Final, but skipped until their deadline."""
    lms: str | None
    archive: Path
    changes: list[GradeChange] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    """Students whose earlier pages were out of date."""
    from_elsewhere: list[str] = field(default_factory=list)
    """Students who are not in the zip, as their work came another way."""
    unlike_teammates: list[str] = field(default_factory=list)
    """Students who are not in the zip, as each would see the other's grade in their shared folder."""
    through_exchange: list[str] = field(default_factory=list)
    """Students who can fetch their pages after `nbgrader release_feedback`."""
    unexplained: dict[Question, dict[str, float]] = field(default_factory=dict)
    """The lost points that have no reason, by question and student."""
    withheld: dict[Question, set[str]] = field(default_factory=dict)
    """By question, the students whose pages have a gap where staff's words gave an answer's value."""


def write_feedback(
    course: Course,
    assignment: str,
    students: Sequence[str] = (),
    *,
    partial: bool = False,
    solutions: bool = False,
    despite_late_work: bool = False,
    lms: str | None = None,
    preview: GradePreview = NO_PREVIEW,
) -> Feedback:
    """Write a page for everyone, or for some students, and record that their grades have been given out."""
    course.master_paths(assignment)
    with course.lock(assignment), Gradebook(course) as gradebook:
        everyone = class_grades(gradebook, assignment)
        preview.show(everyone)
        ready, skipped = _ready(everyone, students, partial=partial)
        early = [] if despite_late_work else too_early(course, everyone, ready)
        if not partial or len(early) == len(ready):
            require_due(course, everyone, early)
        waiting = {grade.student.id for grade in early}
        ready = [grade for grade in ready if grade.student.id not in waiting]
        lms = lms or _usual_lms(everyone, ready)
        prefixes = everyone.circumstances.attempts.feedback_prefixes(lms) if lms else {}
        if lms and not any(grade.student.id in prefixes for grade in ready):
            raise PsetkitError(
                f"None of this work was collected from {lms.title()} under a name that leads back there. Drop --zip."
            )
        if solutions:
            require_closed(course, everyone, despite_late_work=despite_late_work)
        preview.approve()
        # A zip for a few students must not replace the class's.
        archive = course.root / f"{assignment}-feedback-{lms}{'-chosen' if students else ''}.zip"
        done = Feedback(everyone, ready, skipped, early, lms, archive)
        pages = StudentPages(gradebook, everyone.ledger, solutions=solutions)
        # Recorded first, since a run that is stopped leaves pages that can be sent.
        with gradebook.writing() as connection:
            going_out = replace(everyone, grades={each.student.id: each for each in ready})
            require_unchanged(gradebook, connection, [going_out])
            given = {each.student.id: each.recorded_as(each.score) for each in ready if each.score is not None}
            done.changes = give_out(connection, assignment, given)
        mirror_lateness(gradebook, everyone)
        with new_zip(archive) if lms else nullcontext() as packed:
            _write(done, pages, course, prefixes, packed)
        done.unexplained, done.withheld = pages.unexplained, pages.withheld
    for student in (grade.student.id for grade in skipped):
        if remove_page(page_path(course, assignment, student)):
            done.removed.append(student)
    return done


def page_path(course: Course, assignment: str, student: str) -> Path:
    return course.folder("feedback", assignment, student) / f"{assignment}.html"


def _ready(everyone: ClassGrades, students: Sequence[str], *, partial: bool) -> tuple[list[Grade], list[Grade]]:
    """The grades that get a page, and the others."""
    assignment, submitted = everyone.assignment, [grade.student.id for grade in everyone if grade.handed_in]
    if (unknown := min(set(students) - set(submitted), default=None)) is not None:
        raise PsetkitError(f"{unknown} has no submission of {assignment}.{did_you_mean(unknown, submitted)}")
    grades = [grade for grade in everyone if not students or grade.student.id in students]
    lines = by_reason(grade for grade in grades if grade.unfinished) if students else obstacles(everyone, grades)
    if lines and not partial:
        advice = "Finish these, or pass --partial to skip the students whom they affect."
        raise PsetkitError("\n".join([f"Not every grade for {assignment} is final.", *lines, advice]))
    if not (ready := [grade for grade in grades if grade.state is State.FINAL]):
        advice = f"`psetkit status {assignment}` says what to do next."
        raise PsetkitError("\n".join([f"No work on {assignment} has a final grade. {advice}", *lines]))
    return ready, [grade for grade in grades if grade.state is not State.FINAL]


def _usual_lms(everyone: ClassGrades, grades: list[Grade]) -> str | None:
    """The LMS that most of this work came from, of those that take feedback back as a zip."""
    attempts = everyone.circumstances.attempts
    routes = {lms: attempts.routes(lms) for lms in TAKE_ZIPS}
    sources = Counter(
        attempt.source
        for student in (grade.student.id for grade in grades)
        if (attempt := attempts.chosen(student)) and student in routes.get(attempt.source, ())
    )
    return max(sources, key=lambda lms: sources[lms], default=None)


def _write(
    done: Feedback, pages: StudentPages, course: Course, prefixes: dict[str, str], packed: zipfile.ZipFile | None
) -> None:
    """Write each student's page, and add it to the zip.

    A place that a team shares gets a page only if it suits all of them.
    """
    assignment, attempts = done.grades.assignment, done.grades.circumstances.attempts
    handed_in = [grade.student.id for grade in done.grades if grade.handed_in]
    receipts = {student: receipt_of(course, assignment, student, attempts.chosen(student)) for student in handed_in}
    sharers = Counter(receipt.secret for receipt in receipts.values() if receipt)

    def place_of(grade: Grade) -> tuple[str, bytes]:
        """Where their page is sent. A team has one place, in an LMS or in the exchange."""
        receipt = receipts[grade.student.id]
        return prefixes.get(grade.student.id, ""), receipt.secret if receipt else b""

    for (prefix, secret), sharing in groupby(sorted(done.ready, key=place_of), key=place_of):
        grades = list(sharing)
        teams = [grades] if prefix or secret else [[grade] for grade in grades]
        for team in teams:
            bodies = {grade.student.id: pages.body(grade, team) for grade in team}
            are_alike = len(set(bodies.values())) == 1
            is_fetched = are_alike and len(team) == sharers[secret]
            for grade in team:
                student = grade.student.id
                body = bodies[student] if is_fetched or len(team) == 1 else pages.body(grade)
                page = pages.page(team if is_fetched else [grade], body)
                write_page(page_path(course, assignment, student), page, receipts[student] if is_fetched else None)
            if is_fetched:
                done.through_exchange.extend(bodies)
            if packed and prefix and are_alike:
                packed.writestr(f"{prefix}feedback.html", pages.page(team, bodies[team[0].student.id]))
            elif packed and prefix:
                done.unlike_teammates.extend(bodies)
            elif packed:
                done.from_elsewhere.extend(bodies)


@contextmanager
def new_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    """Open a zip that is put in place only when it is whole.

    It is written as it goes, since a class's pages need not fit in memory.
    """
    partial = path.with_name(f".partial-{path.name}")
    try:
        with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            yield archive
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
