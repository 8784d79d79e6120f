"""Rubric items, the marks that are made from them, and the history of both."""

import uuid
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Self

import sqlalchemy as sql
from sqlalchemy import Connection

from psetkit.grading.result import Result
from psetkit.records import schema
from psetkit.records.questions import Question

StoredFields = dict[str, Any]
"""The fields of a `Mark` or an `Item` by name, as the gradebook holds them. An earlier format had fewer."""


@dataclass(frozen=True)
class Item:
    """A line of a question's rubric, as markers use it."""

    id: int
    text: str
    """Students read it when it is ticked."""
    points: float
    extra: bool
    removed: bool
    position: int | None
    """In the master's rubric; None if it is not there."""
    seed: StoredFields | None
    """What the master last said of it; None if a marker added it."""
    missed: str = ""
    """What a student is told who does not earn it."""
    note: str = ""
    """For markers only."""

    @property
    def in_full_marks(self) -> bool:
        """Whether giving full marks ticks it."""
        return self.position is not None and self.points > 0 and not self.extra


@dataclass(frozen=True)
class Mark:
    """What a person made of one answer. Its score follows from the rubric as that is now."""

    marked: bool = False
    """False if there is at most a comment."""
    full: bool = False
    """Starts from the question's points, whatever becomes of its rubric."""
    items: tuple[int, ...] = ()
    adjustment: float = 0.0
    comment: str = ""
    reason: str = ""
    """Why an automatic score was overridden. The student reads it."""
    private_reason: str = ""
    """An override's reason from the time when markers were promised that students would not see it."""
    outside: bool = False
    """Made in nbgrader's formgrader. The score is exactly `adjustment`."""
    outside_extra: float = 0.0
    digest: str = ""
    """Of the answer that was marked."""
    auto: float | None = None
    """The automatic score that was overridden."""
    out_of: float | None = None
    """The question's points, if the score was typed in and so cannot follow a change in them."""
    unfinished_by: str = ""
    """The marker who is entering it. Until they finish it is not final, since it may be half of what they mean."""
    teammates_differs: bool = False
    """A teammate's mark for this answer in another attempt was the same, and has been changed."""

    @classmethod
    def of(cls, stored: StoredFields) -> Self:
        """Read a stored mark. One of format 1 keeps its reason private, as its marker was promised."""
        fields: StoredFields = stored | {"items": tuple(stored["items"])}
        if "private_reason" not in stored:
            fields |= {"reason": "", "private_reason": stored.get("reason", "")}
        return cls(**fields)

    def finished(self) -> Self:
        return replace(self, unfinished_by="")

    def without_words(self) -> Self:
        """The mark with only what its score follows from."""
        return replace(self, comment="", reason="", private_reason="", digest="")

    def ticked(self, rubric: Sequence[Item]) -> list[Item]:
        """The rubric's items that it earns, by a tick or by full marks."""
        return [
            item
            for item in rubric
            if not item.removed and (item.id in self.items or (self.full and item.in_full_marks))
        ]

    def score(self, question: Question, rubric: Sequence[Item]) -> float | None:
        """Its points, without extra credit; None if nothing has been marked."""
        if not self.marked or self.outside:
            return self.adjustment if self.marked else None
        points = [item.points for item in self.ticked(rubric) if not item.extra]
        # Capped first, so that a deduction always costs something.
        earned = question.points if self.full else min(question.points, sum(each for each in points if each > 0))
        total = earned + sum(each for each in points if each < 0) + self.adjustment
        return round(min(question.points, max(0.0, total)), 6)

    def extra(self, rubric: Sequence[Item]) -> float | None:
        """Its extra credit; None if there is none."""
        total = self.outside_extra + sum(item.points for item in self.ticked(rubric) if item.extra)
        return (total if self.outside else round(max(0.0, total), 6)) or None

    def text(self, rubric: Sequence[Item]) -> str | None:
        """The ticked items and the comment, for nbgrader's comment box."""
        lines = [f"({item.points:+g}{' extra' if item.extra else ''}) {item.text}" for item in self.ticked(rubric)]
        return "\n".join(filter(None, [*lines, self.comment])) or None


@dataclass(frozen=True)
class StoredMark:
    """A mark, with whose it is and when it was made."""

    student: str
    """It also counts for any teammate who has no mark for that answer."""
    mark: Mark
    at: datetime = field(default_factory=lambda: datetime.now(UTC))


@dataclass(frozen=True)
class HistoryEntry:
    """One change to a student's mark or, with no student, to a rubric item."""

    student_id: str | None
    summary: str
    before: StoredFields
    after: StoredFields
    who: str = ""
    at: datetime = field(default_factory=lambda: datetime.now(UTC))


def read_marks(
    connection: Connection, questions: Sequence[Question], students: Collection[str] | None = None
) -> dict[tuple[str, str], list[StoredMark]]:
    """Read a mark for each answer that has one, by student and question id."""
    table, marks = schema.mark, defaultdict(list)
    query = table.select().where(table.c.question_id.in_([each.id for each in questions]))
    for row in connection.execute(query if students is None else query.where(table.c.student_id.in_(students))):
        marks[row.student_id, row.question_id].append(StoredMark(row.student_id, Mark.of(row.fields), row.at))
    return dict(marks)


def write_marks(connection: Connection, question: Question, marks: Sequence[StoredMark]) -> None:
    """Store marks, each in place of any that the student has for the same answer."""
    rows = {
        (each.student, each.mark.digest): {"student_id": each.student, "fields": vars(each.mark), "at": each.at}
        for each in marks
    }
    remove_marks(connection, question, marks)
    schema.insert(
        connection,
        schema.mark,
        [row | {"question_id": question.id, "digest": digest} for (_, digest), row in rows.items()],
    )


def remove_marks(connection: Connection, question: Question, marks: Sequence[StoredMark]) -> None:
    keys = {"question_id": question.id, "student_id": sql.bindparam("student"), "digest": sql.bindparam("answer")}
    if marks:
        rows = [{"student": each.student, "answer": each.mark.digest} for each in marks]
        connection.execute(schema.mark.delete().filter_by(**keys), rows)


def tie_loose_marks(connection: Connection, questions: Sequence[Question], results: Mapping[str, Result]) -> None:
    """Tie marks that were made on stock nbgrader's results, and so name no answer, to these students' answers."""
    for question, stored in loose_marks(connection, questions, results.keys()):
        tie_mark(connection, question, stored, results[stored.student].answers[question.path].digest)


def loose_marks(
    connection: Connection, questions: Sequence[Question], students: Collection[str]
) -> list[tuple[Question, StoredMark]]:
    """Read these students' marks that name no answer."""
    table, by_id = schema.mark, {each.id: each for each in questions}
    loose = table.select().where(table.c.digest == "", table.c.question_id.in_(by_id), table.c.student_id.in_(students))
    return [
        (by_id[row.question_id], StoredMark(row.student_id, Mark.of(row.fields), row.at))
        for row in connection.execute(loose)
    ]


def tie_mark(connection: Connection, question: Question, stored: StoredMark, digest: str) -> None:
    """Make a mark one of the answer with this digest."""
    remove_marks(connection, question, [stored])
    write_marks(connection, question, [replace(stored, mark=replace(stored.mark, digest=digest))])


def is_marked(connection: Connection, question: Question) -> bool:
    return connection.execute(schema.mark.select().filter_by(question_id=question.id).limit(1)).first() is not None


def add_history(
    connection: Connection, question: Question, entries: Sequence[HistoryEntry], *, undoable: bool = False
) -> None:
    """Record one action by one person."""
    shared = {"change": uuid.uuid4().hex, "question_id": question.id, "undoable": undoable}
    schema.insert(connection, schema.history, [vars(entry) | shared for entry in entries])


def read_history(connection: Connection, question: Question, students: Collection[str]) -> list[HistoryEntry]:
    """The changes to these students' marks, and those to the rubric since the first of them; the newest first."""
    table = schema.history
    theirs = (table.c.question_id == question.id) & table.c.student_id.in_(students)
    first = sql.select(sql.func.min(table.c.id)).where(theirs).correlate(None).scalar_subquery()
    to_rubric = (table.c.question_id == question.id) & table.c.student_id.is_(None) & (table.c.id > first)
    return _entries(connection, theirs | to_rubric)


def latest_change(connection: Connection, question: Question, who: str) -> str:
    """The id of a marker's latest action that can be undone; empty if there is none."""
    table = schema.history
    theirs = sql.select(table.c.change).filter_by(question_id=question.id, who=who, undoable=True)
    return connection.scalar(theirs.order_by(table.c.id.desc()).limit(1)) or ""


def take_back(connection: Connection, change: str) -> list[HistoryEntry]:
    """Record that an action is undone, so that the one before it can be, and return what it changed."""
    table = schema.history
    connection.execute(table.update().filter_by(change=change).values(undoable=False))
    return _entries(connection, table.c.change == change)


def marked_by_others_since(connection: Connection, question: Question, change: str, who: str) -> dict[str, str]:
    """Who else has changed each student's mark since an action, and has not taken that back."""
    table = schema.history
    then = sql.select(sql.func.max(table.c.id)).filter_by(change=change).correlate(None).scalar_subquery()
    query = sql.select(table.c.student_id, table.c.who).filter_by(question_id=question.id, undoable=True)
    query = query.where(table.c.id > then, table.c.who != who, table.c.student_id.is_not(None))
    return {row.student_id: row.who for row in connection.execute(query.order_by(table.c.id))}


def _entries(connection: Connection, condition: sql.ColumnElement[bool]) -> list[HistoryEntry]:
    table = schema.history
    query = sql.select(*(table.c[name] for name in HistoryEntry.__dataclass_fields__)).where(condition)
    return [HistoryEntry(*row) for row in connection.execute(query.order_by(table.c.id.desc()))]
