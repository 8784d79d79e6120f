"""What a grade depends on besides its scores: the class, the settings, the time, and what lies in submitted/."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

import sqlalchemy as sql
from sqlalchemy import Connection

from psetkit.course.data import master_digest
from psetkit.course.folder import Course
from psetkit.course.settings import LatePolicy
from psetkit.course.submissions import Refused, digest_of, submitted_at, submitted_files
from psetkit.records import nbgrader_tables as stock
from psetkit.records.attempts import Attempts
from psetkit.records.given_out import GivenOut, read_given_out
from psetkit.records.ledger import Student, Submission, read_students, read_submissions
from psetkit.records.people import People

TOO_LARGE = "too large"
"""In place of the digest of files that are past the limits, and so are not read."""


@dataclass(frozen=True)
class Folder:
    """A student's folder in submitted/."""

    digest: str = ""
    submitted_at: datetime | None = None
    problem: str | None = None
    """Why its time cannot be read."""


@dataclass(frozen=True)
class Circumstances:
    now: datetime
    due: datetime | None
    late_policy: LatePolicy | None
    """None where the penalties are those that nbgrader has stored."""
    stated_points: float
    master_digest: str
    students: dict[str, Student]
    """Everyone who is in the gradebook or has a folder, in order of id."""
    folders: dict[str, Folder]
    attempts: Attempts
    unmatched: dict[int, list[str]]
    """The attempts that are nobody's yet, by number, each with whose it may be."""
    submissions: dict[str, Submission]
    given_out: dict[str, GivenOut]

    @cached_property
    def unlisted(self) -> list[str]:
        """The ids that have work but are on no class list."""
        return [student for student in self.folders if not self.students[student].is_enrolled]


def read_circumstances(connection: Connection, course: Course, assignment: str, only: str | None) -> Circumstances:
    """For the whole class, or reading the files of `only` one student."""
    folders = {
        student: _read_folder(course, assignment, student) if only in (None, student) else Folder()
        for student in course.students_who_submitted(assignment)
    }
    students = {student: Student(student) for student in folders} | read_students(connection)
    attempts, unmatched = Attempts(connection, assignment), {}
    if attempts.unmatched():
        people = People(connection, course, [assignment])
        for attempt in attempts.unmatched():
            unmatched[attempt.id] = sorted(
                {student for sender in attempt.senders for student in people.matching(sender)}
            )
    return Circumstances(
        now=datetime.now(UTC),
        due=class_due_date(connection, course, assignment),
        late_policy=late_policy(course),
        stated_points=course.settings.of(assignment).points or 0.0,
        master_digest=master_digest(course, assignment),
        students=dict(sorted(students.items())),
        folders=folders,
        attempts=attempts,
        unmatched=unmatched,
        submissions=read_submissions(connection, assignment),
        given_out=read_given_out(connection, assignment),
    )


def late_policy(course: Course) -> LatePolicy | None:
    if not course.is_plain:
        return course.settings.late_policy
    return LatePolicy(zero_after_days=0) if course.config.LateSubmissionPlugin.get("penalty_method") == "zero" else None


def class_due_date(connection: Connection, course: Course, assignment: str) -> datetime | None:
    if course.is_plain:
        due: datetime | None = connection.scalar(sql.select(stock.assignment.c.duedate).filter_by(name=assignment))
    else:
        due = course.settings.due(assignment)
    return due and due.astimezone(UTC)


def _read_folder(course: Course, assignment: str, student: str) -> Folder:
    try:
        digest = digest_of(submitted_files(course, assignment, student))
    except Refused:
        digest = TOO_LARGE
    try:
        return Folder(digest, submitted_at(course.folder("submitted", assignment, student)))
    except Refused as problem:
        return Folder(digest, problem=str(problem))
