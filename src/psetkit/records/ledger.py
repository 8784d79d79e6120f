"""All that is recorded about one assignment, as plain data from which `policy` works out scores and grades."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import TypeVar

import sqlalchemy as sql
from sqlalchemy import Connection

from psetkit.grading.result import Result
from psetkit.lms.sections import is_among
from psetkit.records import schema
from psetkit.records.decisions import AttemptDecision, Decision, Extension, Remedy, RemedyKind, read_decisions
from psetkit.records.marks import Item, StoredMark, read_marks
from psetkit.records.questions import Question, read_questions
from psetkit.records.results import read_results
from psetkit.records.rubrics import read_rubrics
from psetkit.records.stock import nbgrader_tables as stock

DecisionKind = TypeVar("DecisionKind", bound=Decision)


@dataclass(frozen=True)
class Student:
    """Someone in the gradebook, whether or not a class list has had them."""

    id: str
    first_name: str | None = None
    last_name: str | None = None
    email: str | None = None
    is_enrolled: bool = False
    """They have been on a class list."""
    has_left: bool = False
    sections: tuple[str, ...] = ()
    """As the class list names them. Compare with `is_in`."""

    def is_in(self, section: str) -> bool:
        return is_among(section, self.sections)

    @property
    def name(self) -> str:
        return " ".join(filter(None, (self.first_name, self.last_name)))


@dataclass(frozen=True)
class StockSubmission:
    """What nbgrader's own tables say of a student's work."""

    id: str = ""
    """Random, so that it can stand for the student where their name is hidden."""
    timestamp: datetime | None = None
    extension: timedelta | None = None
    penalty: float | None = None

    def has_another_time(self, time: datetime | None) -> bool:
        """Whether it has a time, and not this one."""
        if not (self.timestamp and time):
            return bool(self.timestamp)
        gap = abs(time - self.timestamp)
        # nbgrader reads a zone such as PST as UTC. The exchange's microseconds show that it is the same time.
        is_misread = bool(time.microsecond) and gap < timedelta(days=1) and not gap % timedelta(hours=1)
        return gap >= timedelta(seconds=1) and not is_misread  # A copy may lack the fraction of a second.


@dataclass(frozen=True)
class Ledger:
    """An assignment's questions, rubrics, results, marks and decisions."""

    assignment: str
    questions: list[Question]
    rubrics: dict[str, list[Item]]
    """By question id."""
    results: dict[str, list[Result]]
    """By student, with the one that was graded last at the end."""
    marks: dict[tuple[str, str], list[StoredMark]]
    """By student and question id."""
    decisions: list[Decision]
    teams: dict[str, list[str]]
    """For each student whose attempt is shared, all who share it."""

    def result(self, student: str) -> Result | None:
        """The student's result that was graded last."""
        return self.results[student][-1] if student in self.results else None

    def team(self, student: str) -> list[str]:
        """The student, and the teammates whose result is of the same attempt and files."""
        if student not in self.teams:
            return [student]
        digests = {member: (self.result(member) or Result()).digest for member in self.teams[student]}
        return [member for member, digest in digests.items() if digest == digests[student]]

    def of(self, students: Iterable[str]) -> "Ledger":
        """The ledger with only the results and marks of these students and their teammates."""
        kept = with_teammates(students, self.teams)
        return replace(
            self,
            results={student: own for student, own in self.results.items() if student in kept},
            marks={(student, question): own for (student, question), own in self.marks.items() if student in kept},
        )

    def remedies(self, question: Question) -> list[Remedy]:
        return self.decided(Remedy, question.id)

    def decided(self, kind: type[DecisionKind], about: str, digest: str | None = None) -> list[DecisionKind]:
        """The decisions of one kind about a student or a question id, and with a `digest` about those files alone."""
        found = [each for each in self._by_subject.get(about, ()) if isinstance(each, kind)]
        return [each for each in found if digest is None or getattr(each, "digest", None) == digest]

    @cached_property
    def acceptances(self) -> list[Remedy]:
        """The remedies that accept an answer, on any question."""
        return [each for each in self.decisions if isinstance(each, Remedy) and each.kind is RemedyKind.ACCEPT]

    @cached_property
    def decision_ids(self) -> set[int]:
        return {each.id for each in self.decisions}

    @cached_property
    def _by_subject(self) -> dict[str, list[Decision]]:
        found: dict[str, list[Decision]] = defaultdict(list)
        for decision in self.decisions:
            match decision:
                case Extension():
                    found[decision.student].append(decision)
                case Remedy():
                    found[decision.question_id].append(decision)
                case AttemptDecision():
                    for student in decision.students:
                        found[student].append(decision)
        return found


def read_ledger(
    connection: Connection, assignment: str, *, question_id: str | None = None, students: Collection[str] | None = None
) -> Ledger:
    """The whole ledger, or just what bears on one question, or on some students and their teammates."""
    questions = [each for each in read_questions(connection, assignment) if question_id in (None, each.id)]
    teams = read_teams(connection, assignment)
    if students is not None:
        students = with_teammates(students, teams)
    return Ledger(
        assignment,
        questions,
        read_rubrics(connection, questions),
        read_results(connection, assignment, questions, students),
        read_marks(connection, questions, students),
        read_decisions(connection, assignment),
        teams,
    )


def with_teammates(students: Iterable[str], teams: Mapping[str, list[str]]) -> set[str]:
    """These students, and all who share their chosen attempts."""
    return {member for student in students for member in teams.get(student, [student])}


def read_teams(connection: Connection, assignment: str) -> dict[str, list[str]]:
    """For each student whose chosen attempt is shared, all who share it."""
    choice, owners = schema.choice, defaultdict(list)
    ours = sql.select(choice.c.attempt_id).filter_by(assignment=assignment)
    shared = ours.group_by(choice.c.attempt_id).having(sql.func.count() > 1).correlate(None)
    query = ours.add_columns(choice.c.student_id).where(choice.c.attempt_id.in_(shared))
    for attempt_id, student in connection.execute(query.order_by(choice.c.student_id)):
        owners[attempt_id].append(student)
    return {student: team for team in owners.values() for student in team}


def read_students(connection: Connection) -> dict[str, Student]:
    """Everyone in the gradebook, by id."""
    enrolled, departed = (set(connection.scalars(table.select())) for table in (schema.enrolled, schema.departed))
    sections = {student: tuple(names) for student, names in connection.execute(schema.sections.select())}
    return {
        row.id: Student(
            **row._asdict(),
            is_enrolled=row.id in enrolled,
            has_left=row.id in departed,
            sections=sections.get(row.id, ()),
        )
        for row in connection.execute(stock.student.select())
    }


def read_submissions(connection: Connection, assignment: str) -> dict[str, StockSubmission]:
    """nbgrader's own record of each student's submission, by student."""
    columns = [stock.submission.c[name] for name in ("student_id", "id", "timestamp", "extension")]
    query = sql.select(*columns, sql.func.sum(stock.submitted_notebook.c.late_submission_penalty))
    query = query.select_from(stock.submitted_notebooks).where(stock.assignment.c.name == assignment)
    return {student: StockSubmission(*fields) for student, *fields in connection.execute(query.group_by(*columns))}


def read_stock_extensions(connection: Connection, submissions: dict[str, StockSubmission]) -> dict[str, timedelta]:
    """The extensions that were granted in nbgrader, by student. psetkit copies its own to the same column."""
    ours, granted = {row.submission_id: row for row in connection.execute(schema.mirrored_extension.select())}, {}
    for student, submission in submissions.items():
        row = ours.get(submission.id)
        if extension := row.granted if row and row.written == submission.extension else submission.extension:
            granted[student] = extension
    return granted
