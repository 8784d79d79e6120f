"""What a marker can do: mark, edit the rubric, undo and dismiss a flag. Each is one transaction."""

from dataclasses import replace
from typing import Annotated

import sqlalchemy as sql
from pydantic import BaseModel, ConfigDict, Field, StringConstraints
from sqlalchemy import Connection

from psetkit.course import schema
from psetkit.course.gradebook import Gradebook, Question, utc_now
from psetkit.course.marks import (
    Answer,
    Change,
    Item,
    Mark,
    dismissed_flags,
    fingerprint,
    read_answers,
    read_history,
    read_rubric,
    write_marks,
)
from psetkit.course.rubrics import new_item, rescore, write_item
from psetkit.errors import PsetkitError


class Stale(PsetkitError):
    """The marker decided on the strength of something that has changed since."""


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    rubric_version: str


class MarkRequest(Request):
    versions: Annotated[dict[str, str], Field(min_length=1)]
    """Of each answer to be marked, as the marker saw it."""
    marked: bool
    full: bool = False
    items: list[int] = []
    adjustment: float = 0
    comment: Annotated[str, StringConstraints(max_length=20_000)] = ""
    reason: Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)] = ""
    outside: bool = False


class ItemRequest(Request):
    id: int | None = None
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]
    points: float
    extra: bool = False
    removed: bool = False


def save_mark(gradebook: Gradebook, question: Question, who: str, request: MarkRequest) -> list[Answer]:
    """Mark all of the answers or none. The result is how they stand now."""
    with gradebook.writing() as connection:
        answers = read_answers(connection, question, ids=request.versions)
        if len(answers) != len(request.versions):
            raise Stale("This answer is no longer in the gradebook.")
        for answer in answers:
            if answer.version != request.versions[answer.id]:
                raise Stale(f"This answer or its mark changed while you had it open. {_latest(connection, answer)}")
        rubric = _current_rubric(connection, question, request)
        marks = [(answer, _mark(answer, rubric, request)) for answer in answers]
        write_marks(gradebook, connection, rubric, marks, Change(who))
        return read_answers(connection, question, ids=request.versions)


def _mark(answer: Answer, rubric: list[Item], request: MarkRequest) -> Mark:
    old, question = answer.mark, answer.score.question
    if not request.marked:
        return Mark(comment=request.comment, outside_extra=0.0 if old.marked else old.outside_extra)
    auto = answer.score.auto if question.automatic else None
    if request.outside and old.outside:
        return replace(old, comment=request.comment, digest=answer.digest, auto=auto)
    if not {item.id for item in rubric}.issuperset(request.items):
        raise PsetkitError(f"{question.name} has no such rubric item. Reload the page.")
    lowest = 0 if question.automatic and not request.full else -question.points
    if request.adjustment != old.adjustment and not lowest <= request.adjustment <= question.points:
        raise PsetkitError(f"{question.name} is out of {question.points:g}, so {request.adjustment:g} cannot be right.")
    if auto is not None and not request.reason:
        raise PsetkitError("Give a reason for overriding the automatic score.")
    return Mark(
        marked=True,
        full=request.full,
        items=tuple(sorted(set(request.items))),
        adjustment=request.adjustment,
        comment=request.comment,
        reason=request.reason,
        outside_extra=old.outside_extra,
        digest=answer.digest,
        auto=auto,
    )


def save_item(gradebook: Gradebook, question: Question, who: str, request: ItemRequest) -> int:
    """Add, change or remove a rubric item. The result is how many marks followed."""
    if request.extra and request.points < 0:
        raise PsetkitError("Extra credit cannot be negative.")
    if not request.extra and not request.removed and abs(request.points) > question.points:
        raise PsetkitError(f"{question.name} is out of {question.points:g}, so no item can be {request.points:g}.")
    fields = request.model_dump(include={"points", "extra", "removed"})
    fields["text"] = " ".join(request.text.split())
    with gradebook.writing() as connection:
        rubric = {item.id: item for item in _current_rubric(connection, question, request)}
        old = new_item(connection, question, fields) if request.id is None else rubric.get(request.id)
        if old is None:
            raise PsetkitError(f"{question.name} has no such rubric item. Reload the page.")
        write_item(connection, question, old, replace(old, **fields), Change(who))
        return rescore(gradebook, connection, question, Change(who, "The rubric changed:", undoable=False))


def undo(gradebook: Gradebook, question: Question, who: str) -> tuple[str, list[str]]:
    """Take back this marker's latest change to the question. The result is a message, and the answers concerned."""
    history = schema.history
    mine = sql.select(history.c.change).filter_by(cell_id=question.cell_id, who=who, undoable=True)
    with gradebook.writing() as connection:
        latest = connection.scalar(mine.order_by(history.c.id.desc()).limit(1))
        if latest is None:
            return "You have nothing to undo in this question.", []
        rows = connection.execute(history.select().filter_by(change=latest)).all()
        # Even if it is refused below, so that it does not bar the way to earlier changes.
        connection.execute(history.update().filter_by(change=latest).values(undoable=False))
        change, rubric = Change(who, "Undo:", undoable=False), read_rubric(connection, question)
        if rows[0].grade_id is None:
            before, after = Item(**rows[0].before), Item(**rows[0].after)
            if after not in rubric:
                return "Not undone: that rubric item has been changed since.", []
            write_item(connection, question, after, before, change)
            rescore(gradebook, connection, question, Change(who, "The rubric changed:", undoable=False))
            return f"Undone: {rows[0].summary}", []
        by_answer = {row.grade_id: row for row in rows}
        answers = read_answers(connection, question, ids=by_answer)
        for answer in answers:
            if answer.mark != Mark.of(by_answer[answer.id].after):
                return f"Not undone: this mark has been changed since. {_latest(connection, answer)}", [answer.id]
        marks = [(answer, Mark.of(by_answer[answer.id].before)) for answer in answers]
        write_marks(gradebook, connection, rubric, marks, change)
        return f"Undone: {rows[0].summary}", [answer.id for answer in answers]


def dismiss_flag(gradebook: Gradebook, assignment: str, student: str, flag_key: str, who: str) -> None:
    """Or restore it, if the key says that it was dismissed."""
    table, whose = schema.dismissed_flag, {"assignment": assignment, "student_id": student}
    with gradebook.writing() as connection:
        result = connection.execute(schema.result.select().filter_by(**whose)).first()
        dismissed = dismissed_flags(connection, assignment)
        for flag in result.flags if result else ():
            if result and fingerprint(flag, (student, flag) in dismissed) == flag_key:
                connection.execute(table.delete().filter_by(**whose, flag=flag))
                if (student, flag) not in dismissed:
                    connection.execute(
                        table.insert().values(**whose, digest=result.digest, flag=flag, who=who, at=utc_now())
                    )
                return
    raise Stale("That flag changed while you had it open. Reload the page.")


def _current_rubric(connection: Connection, question: Question, request: Request) -> list[Item]:
    rubric = read_rubric(connection, question)
    if request.rubric_version != fingerprint(rubric):
        raise Stale("The rubric changed while you had this open.")
    return rubric


def _latest(connection: Connection, answer: Answer) -> str:
    rows = read_history(connection, [answer.id])
    if rows and Mark.of(rows[0].after) == answer.mark and not answer.pending:
        return f"The last change was by {rows[0].who}: {rows[0].summary}"
    return ""
