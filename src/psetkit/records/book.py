"""Read and change one assignment's records, with nbgrader's mirror kept in step. Workflows come in here."""

import hashlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from psetkit.course.folder import Course
from psetkit.grading.result import Doubt, DoubtKind
from psetkit.records import policy
from psetkit.records.circumstances import Circumstances, collected_later, read_circumstances
from psetkit.records.gradebook import Gradebook
from psetkit.records.grades import Grade
from psetkit.records.ledger import Ledger, read_ledger, read_teams, with_teammates
from psetkit.records.questions import Question
from psetkit.records.stock import mirror, stock_edits


@dataclass(frozen=True)
class DoubtGroup:
    """Like cases, which one step settles."""

    name: str
    """The same from one run to the next, and safe to type."""
    kind: DoubtKind
    subject: str
    cases: list[tuple[Grade, Doubt]]

    @property
    def students(self) -> list[str]:
        return list(dict.fromkeys(grade.student.id for grade, _ in self.cases))


@dataclass(frozen=True)
class ClassGrades:
    """Everyone's grade on an assignment, with the records from which they were worked out."""

    grades: dict[str, Grade]
    """By student, in order of id."""
    ledger: Ledger
    circumstances: Circumstances

    @property
    def assignment(self) -> str:
        return self.ledger.assignment

    def __iter__(self) -> Iterator[Grade]:
        return iter(self.grades.values())

    def in_brief(self) -> "ClassGrades":
        """A copy small enough to keep for each assignment of a term. It serves for totals, and as `known`.

        Its grades have no `scores`, `result` or `given_out`, and its ledger is of those who may have spent slip days.
        """
        circumstances = replace(self.circumstances, given_out={}, earlier=[])
        holders = [each.student.id for each in self if each.slip_days and circumstances.most_slip_days]
        grades = {each.student.id: replace(each, scores=[], result=None, given_out=None) for each in self}
        return ClassGrades(grades, self.ledger.of(filter(circumstances.may_be_late, holders)), circumstances)

    def doubt_groups(self) -> list[DoubtGroup]:
        groups: dict[str, DoubtGroup] = {}
        for grade in self:
            for doubt in grade.doubts:
                name = f"{doubt.kind}-{fingerprint(doubt.subject)[:6]}" if doubt.subject else str(doubt.kind)
                groups.setdefault(name, DoubtGroup(name, doubt.kind, doubt.subject, [])).cases.append((grade, doubt))
        return sorted(groups.values(), key=lambda group: group.name)


def fingerprint(*values: object) -> str:
    """A short digest of some records, to tell whether they have changed."""
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]


def work_out(
    connection: Connection, course: Course, assignment: str, only: str | None = None, known: Iterable[ClassGrades] = ()
) -> ClassGrades:
    """Work out the class's grades, or `only` one student's, within a transaction."""
    ledger = read_ledger(connection, assignment, students=[only] if only else None)
    records = {each.assignment: (each.ledger, each.circumstances) for each in known}
    circumstances = read_circumstances(connection, course, assignment, only, records)
    grades = {
        each: policy.grade(each, ledger, circumstances) for each in circumstances.students if only in (None, each)
    }
    return ClassGrades(grades, ledger, circumstances)


def class_grades(
    gradebook: Gradebook,
    assignment: str,
    only: str | None = None,
    *,
    to_mirror: bool = False,
    known: Iterable[ClassGrades] = (),
) -> ClassGrades:
    """The grades as they stand, or `only` one student's. `to_mirror` copies their penalties for `nbgrader export`.

    Slip days depend on earlier assignments. Any that have just been read for the same students go in `known`.
    """
    with reading(gradebook, assignment) as connection:
        grades = work_out(connection, gradebook.course, assignment, only, known)
    if to_mirror:
        mirror_lateness(gradebook, grades)
    if to_mirror and not only:  # What this assignment leaves of slip days changes later ones' penalties.
        read = [grades]
        for name in collected_later(gradebook.course, assignment) if any(each.slip_days for each in grades) else ():
            read.append(class_grades(gradebook, name, known=read).in_brief())
            mirror_lateness(gradebook, read[-1])
    return grades


def mirror_lateness(gradebook: Gradebook, grades: ClassGrades) -> None:
    """Copy these grades' deadlines and penalties for `nbgrader export`."""
    with gradebook.writing() as connection:
        mirror.write_lateness(connection, grades.assignment, list(grades), grades.circumstances)


@contextmanager
def reading(gradebook: Gradebook, assignment: str, question: Question | None = None) -> Iterator[Connection]:
    """A view of the records that includes what stock nbgrader has done to the assignment, or to one question."""
    with gradebook.reading() as connection:
        if not stock_edits.has_edits(connection, assignment, question):
            yield connection
            return
    with gradebook.writing() as connection:
        stock_edits.read_back(connection, assignment, question)
    with gradebook.reading() as connection:
        yield connection


@contextmanager
def changing(
    gradebook: Gradebook, assignment: str, question: Question | None = None, students: Collection[str] | None = None
) -> Iterator[Connection]:
    """One transaction that changes scores, and their mirror. It may be limited to a question, or to some students."""
    with gradebook.writing() as connection:
        if students is not None:
            students = with_teammates(students, read_teams(connection, assignment))
        stock_edits.read_back(connection, assignment, question, students)
        yield connection
        ledger = read_ledger(connection, assignment, question_id=question.id if question else None, students=students)
        mirror.write_scores(connection, ledger, question)
