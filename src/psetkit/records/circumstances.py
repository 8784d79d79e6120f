"""What a grade depends on besides its scores: the class, the settings, the time, and what lies in submitted/."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property

import sqlalchemy as sql
from sqlalchemy import Connection

from psetkit.course.data import master_digest
from psetkit.course.folder import Course
from psetkit.course.settings import LatePolicy, Resubmission, Settings
from psetkit.course.submissions import Refused, digest_of, submitted_at, submitted_files
from psetkit.lms.sections import is_among
from psetkit.records.attempts import Attempts
from psetkit.records.decisions import WHOLE_TERM, ExtraSlipDays, SectionChange, StandingDecision, read_decisions
from psetkit.records.given_out import GivenOut, read_given_out
from psetkit.records.ledger import (
    DecisionKind,
    Ledger,
    StockSubmission,
    Student,
    read_ledger,
    read_stock_extensions,
    read_students,
    read_submissions,
)
from psetkit.records.people import People
from psetkit.records.stock import nbgrader_tables as stock
from psetkit.records.stock.stock_copies import outdated_among

TOO_LARGE = "too large"
"""In place of the digest of files that are past the limits, and so are not read."""


@dataclass(frozen=True)
class SubmittedFolder:
    """A student's folder in submitted/."""

    digest: str = ""
    submitted_at: datetime | None = None
    problem: str | None = None
    """Why its time cannot be read."""
    is_new_to_stock: bool = False
    """Stock nbgrader has graded this student, but not these files."""


@dataclass(frozen=True)
class Circumstances:
    """All that an assignment's grades depend on, besides its ledger."""

    assignment: str
    settings: Settings
    now: datetime
    due: datetime | None
    late_policy: LatePolicy | None
    """None where the penalties are those that nbgrader has stored."""
    stated_points: float
    master_digest: str
    students: dict[str, Student]
    """Everyone who is in the gradebook or has a folder, in order of id."""
    folders: dict[str, SubmittedFolder]
    attempts: Attempts
    unmatched: dict[int, list[str]]
    """The attempts that are nobody's yet, by number, each with whose it may be."""
    submissions: dict[str, StockSubmission]
    stock_extensions: dict[str, timedelta]
    """Those that were granted in nbgrader."""
    given_out: dict[str, GivenOut]
    standing_decisions: dict[str, list[StandingDecision]]
    """By student, the oldest first."""
    earlier: "list[tuple[Ledger, Circumstances]]" = field(default_factory=list)
    """The assignments that take slip days before this one does. Each has the results of those who `may_be_late`."""
    has_late_plugin: bool = False
    """The penalties are left to a plugin of the course's own, which only `nbgrader autograde` runs."""

    @cached_property
    def unlisted(self) -> list[str]:
        """The ids that have work but are on no class list."""
        return [student for student in self.folders if not self.students[student].is_enrolled]

    @cached_property
    def section_dates(self) -> dict[str, datetime]:
        return {name: due.astimezone(UTC) for name, due in self.settings.section_dates(self.assignment).items()}

    @cached_property
    def unknown_sections(self) -> dict[str, datetime]:
        """The sections that have a date, although no class list has put anyone in them."""
        known = {student.sections for student in self.students.values()}
        known |= {each.left for student in self.standing_decisions for each in self.standing(SectionChange, student)}
        return {name: due for name, due in self.section_dates.items() if not any(is_among(name, own) for own in known)}

    @cached_property
    def resubmission(self) -> Resubmission | None:
        return self.settings.of(self.assignment).resubmission

    @cached_property
    def most_slip_days(self) -> int:
        return most_slip_days(self.settings, self.assignment)

    @property
    def seeks_best(self) -> bool:
        """Whether a student's best attempt counts, and not their latest."""
        return bool(self.late_policy and self.late_policy.attempt == "best")

    @cached_property
    def compares_attempts(self) -> bool:
        return self.settings.compares_attempts(self.assignment)

    @property
    def is_collected(self) -> bool:
        return bool(self.folders or self.submissions)

    @cached_property
    def most_have_times(self) -> bool:
        """Whether more than half of the class's work has a time, or would have a late marker if it were late."""

        def is_known(student: str) -> bool:
            attempt, stored = self.attempts.chosen(student), self.submissions.get(student, StockSubmission())
            # The folders' times may have been read for one student only, so the records count too.
            times = (self.folders[student].submitted_at, attempt.time if attempt else stored.timestamp)
            return any(times) or bool(attempt and attempt.would_be_marked_late)

        return 2 * sum(map(is_known, self.folders)) > len(self.folders)

    def standing(self, kind: type[DecisionKind], student: str) -> list[DecisionKind]:
        """A student's decisions of one kind that hold for the whole term, the oldest first."""
        return [each for each in self.standing_decisions.get(student, ()) if isinstance(each, kind)]

    def date_of(self, sections: tuple[str, ...]) -> tuple[datetime, str] | None:
        """The latest of these sections' own dates, and whose it is."""
        if sections not in self._dates:
            dates = ((due, name) for name, due in self.section_dates.items() if is_among(name, sections))
            self._dates[sections] = max(dates, default=None)
        return self._dates[sections]

    def has_work(self, student: str, ledger: Ledger) -> bool:
        """Whether a student has handed something in, even if it is not yet in their folder."""
        if choice := self.attempts.choices.get(student):
            return student in self.folders or bool(choice.attempt_id) or not choice.placed
        return student in self.folders or student in ledger.results

    def has_outdated_penalty(self, student: str, submitted_at: datetime | None) -> bool:
        """Whether the course's late plugin stored a student's penalty for work that came at another time."""
        stored = self.submissions.get(student)
        if not (self.has_late_plugin and stored) or stored.penalty is None:
            return False
        return stored.has_another_time(submitted_at)

    def may_be_late(self, student: str) -> bool:
        """Whether a student may spend slip days here, as far as can be told without their results."""
        folder, attempts = self.folders.get(student), self.attempts.of(student)
        if not folder or folder.problem or len(attempts) > 1:
            return True
        if any(each.marked_late or not (each.time or each.serial) for each in attempts):
            return True
        time = folder.submitted_at or self.submissions.get(student, StockSubmission()).timestamp
        return time > self._first_date if time else not attempts and self.most_have_times

    @cached_property
    def _first_date(self) -> datetime:
        return min(self.settings.due_dates(self.assignment))

    @cached_property
    def _dates(self) -> dict[tuple[str, ...], tuple[datetime, str] | None]:
        return {}


def read_circumstances(
    connection: Connection,
    course: Course,
    assignment: str,
    only: str | None,
    known: Mapping[str, tuple[Ledger, Circumstances]],
) -> Circumstances:
    """Read an assignment's circumstances, with the files of the whole class or of `only` one student.

    Earlier assignments that are `known` are not read again.
    """
    students, standing = read_students(connection), defaultdict(list)
    for decision in read_decisions(connection, WHOLE_TERM):
        if isinstance(decision, StandingDecision):
            standing[decision.student].append(decision)
    found, earlier = _read_times(connection, course, assignment, only, students, dict(standing)), []
    has_slip_days = course.settings.late_policy.slip_days or any(
        found.standing(ExtraSlipDays, student) for student in standing
    )
    for name in due_earlier(course.settings, assignment) if has_slip_days else ():
        if name in known:
            earlier.append(known[name])
            continue
        other = _read_times(connection, course, name, only, students, dict(standing))
        late = [student for student in other.folders if only in (None, student) and other.may_be_late(student)]
        earlier.append((read_ledger(connection, name, students=late), _with_digests(connection, other, course, late)))
    found = replace(found, given_out=read_given_out(connection, assignment), earlier=earlier)
    return _with_digests(connection, found, course, [student for student in found.folders if only in (None, student)])


def _read_times(
    connection: Connection,
    course: Course,
    assignment: str,
    only: str | None,
    students: dict[str, Student],
    standing: dict[str, list[StandingDecision]],
) -> Circumstances:
    """Read the circumstances but for what is slow: the students' notebooks, and the grades given out."""
    folders = {
        student: _read_time(course, assignment, student) if only in (None, student) else SubmittedFolder()
        for student in course.students_who_submitted(assignment)
    }
    students = {student: Student(student) for student in folders} | students
    attempts, unmatched, submissions = Attempts(connection, assignment), {}, read_submissions(connection, assignment)
    if attempts.unmatched():
        people = People(connection, course, [assignment])
        for attempt in attempts.unmatched():
            unmatched[attempt.id] = sorted(
                {student for sender in attempt.senders for student in people.matching(sender)}
            )
    return Circumstances(
        assignment=assignment,
        settings=course.settings,
        now=datetime.now(UTC),
        due=class_due_date(connection, course, assignment),
        late_policy=late_policy(course, assignment),
        stated_points=course.settings.of(assignment).points or 0.0,
        master_digest=master_digest(course, assignment),
        students=dict(sorted(students.items())),
        folders=folders,
        attempts=attempts,
        unmatched=unmatched,
        submissions=submissions,
        stock_extensions=read_stock_extensions(connection, submissions),
        given_out={},
        standing_decisions=standing,
        has_late_plugin=not late_policy(course, assignment) and "plugin_class" in course.config.AssignLatePenalties,
    )


def most_slip_days(settings: Settings, assignment: str) -> int:
    """The most slip days that an assignment can take: none if they would buy nothing there."""
    policy = settings.late_policy_of(assignment)
    counts = settings.of(assignment).weight or assignment in settings.term.bonus
    return policy.most_slip_days if counts and policy.has_penalty and settings.due(assignment) else 0


def due_earlier(settings: Settings, assignment: str) -> Sequence[str]:
    """The assignments that take slip days before this one. Two with one date go in the order of the settings."""
    dated = {name: due for name in settings.assignments if (due := settings.due(name))}
    order = sorted(dated, key=dated.__getitem__)
    earlier = order[: order.index(assignment)] if assignment in dated else order
    return [name for name in earlier if most_slip_days(settings, name)]


def collected_later(course: Course, assignment: str) -> list[str]:
    """The assignments that have work, and get only the slip days that this one leaves."""
    return [
        name
        for name in course.assignments()
        if assignment in due_earlier(course.settings, name) and course.students_who_submitted(name)
    ]


def late_policy(course: Course, assignment: str) -> LatePolicy | None:
    """An assignment's late policy; None in a plain course that leaves penalties to nbgrader."""
    if not course.is_plain:
        return course.settings.late_policy_of(assignment)
    return LatePolicy(zero_after_days=0) if course.config.LateSubmissionPlugin.get("penalty_method") == "zero" else None


def class_due_date(connection: Connection, course: Course, assignment: str) -> datetime | None:
    """The due date in the settings, or for a plain course in nbgrader's tables."""
    if course.is_plain:
        due: datetime | None = connection.scalar(sql.select(stock.assignment.c.duedate).filter_by(name=assignment))
    else:
        due = course.settings.due(assignment)
    return due and due.astimezone(UTC)


def _read_time(course: Course, assignment: str, student: str) -> SubmittedFolder:
    try:
        return SubmittedFolder(submitted_at=submitted_at(course.folder("submitted", assignment, student)))
    except Refused as problem:
        return SubmittedFolder(problem=str(problem))


def _with_digests(
    connection: Connection, circumstances: Circumstances, course: Course, students: Collection[str]
) -> Circumstances:
    """Add the digests of these students' submitted files, and whether those are the files that nbgrader graded."""
    assignment, folders = circumstances.assignment, dict(circumstances.folders)
    outdated = outdated_among(connection, course, assignment, students)
    for student in students:
        try:
            digest = digest_of(submitted_files(course, assignment, student))
        except Refused:
            digest = TOO_LARGE
        folders[student] = replace(folders[student], digest=digest, is_new_to_stock=student in outdated)
    return replace(circumstances, folders=folders)
