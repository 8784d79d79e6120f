"""Find and make the rows of nbgrader's tables that mirror an assignment's answers."""

import uuid
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection, Table

from psetkit.records import schema
from psetkit.records.questions import Question, read_questions, short_names
from psetkit.records.stock import nbgrader_tables as stock

_QUESTION_CELLS, _COMMENTED_CELLS = ("GradeCell", "TaskCell"), ("SolutionCell", "TaskCell")


class Entry(NamedTuple):
    """What nbgrader's tables hold for one answer."""

    auto: float | None = None
    manual: float | None = None
    extra: float | None = None
    comment: str | None = None


class MirrorRow(NamedTuple):
    """One answer in nbgrader's tables: what is `found` there, and what psetkit had last `written`."""

    student: str
    path: str
    grade_id: str
    comment_id: str | None
    needs_mark: bool
    found: Entry
    written: Entry | None


def mirror_rows(
    connection: Connection,
    assignment: str,
    question: Question | None,
    students: Collection[str] | None = None,
    *,
    edited_only: bool = False,
    most: int | None = None,
) -> list[MirrorRow]:
    """Read an assignment's answers from nbgrader's tables, or with `edited_only` those that nbgrader has changed."""
    grade, comment, cell, twin, mirrored = stock.grade, stock.comment, stock.cell, stock.cell.alias(), schema.mirrored
    found = (grade.c.auto_score, grade.c.manual_score, grade.c.extra_credit, comment.c.manual_comment)
    written = [mirrored.c[name] for name in Entry._fields]
    # A written answer's points and its comment belong to two cells of one name.
    is_twin = (
        (twin.c.notebook_id == cell.c.notebook_id) & (twin.c.name == cell.c.name) & twin.c.type.in_(_COMMENTED_CELLS)
    )
    query = _by_student_and_cell(assignment, grade).add_columns(grade.c.id, comment.c.id, grade.c.needs_manual_grade)
    query = (
        query.add_columns(mirrored.c.grade_id, *found, *written)
        .outerjoin(twin, is_twin)
        .outerjoin(comment, (comment.c.cell_id == twin.c.id) & (comment.c.notebook_id == grade.c.notebook_id))
        .outerjoin(mirrored, mirrored.c.grade_id == grade.c.id)
    )
    if question:
        query = query.where(stock.notebook.c.name == question.notebook, cell.c.name == question.name)
    if students is not None:
        query = query.where(stock.submission.c.student_id.in_(students))
    if edited_only:
        differences = [one.is_distinct_from(other) for one, other in zip(found, written, strict=True)]
        query = query.where(sql.or_(mirrored.c.grade_id.is_(None), *differences))
    rows = connection.execute(query.limit(most))
    return [
        MirrorRow(
            student,
            f"{notebook}/{name}",
            grade_id,
            comment_id,
            needs_mark,
            Entry(*values[: len(found)]),
            Entry(*values[len(found) :]) if known else None,
        )
        for student, notebook, name, grade_id, comment_id, needs_mark, known, *values in rows
    ]


def add_rows(connection: Connection, assignment: str, students: Sequence[str]) -> None:
    """Make sure that each student has a submission, with a row for each of its notebooks, grades and comments."""
    people, submission, copy, cell = stock.student, stock.submission, stock.submitted_notebook, stock.cell
    assignment_id = connection.scalar(sql.select(stock.assignment.c.id).filter_by(name=assignment))
    if not students or not assignment_id:
        return
    known = set(connection.scalars(sql.select(people.c.id).where(people.c.id.in_(students))))
    schema.insert(connection, people, [{"id": student} for student in students if student not in known])

    def add(table: Table, lacking: sql.Select[Any, Any], **values: object) -> None:
        rows = connection.execute(lacking).mappings()
        schema.insert(connection, table, [{**row, **values, "id": uuid.uuid4().hex} for row in rows])

    ours = submission.c.assignment_id == assignment_id
    has_one = sql.exists().where(ours, submission.c.student_id == people.c.id)
    add(
        submission,
        sql.select(people.c.id.label("student_id")).where(people.c.id.in_(students), ~has_one),
        assignment_id=assignment_id,
    )
    theirs = ours & submission.c.student_id.in_(students)
    has_one = sql.exists().where(copy.c.assignment_id == submission.c.id, copy.c.notebook_id == stock.notebook.c.id)
    pairs = sql.select(submission.c.id.label("assignment_id"), stock.notebook.c.id.label("notebook_id"))
    add(
        copy, pairs.where(theirs, stock.notebook.c.assignment_id == submission.c.assignment_id, ~has_one), flagged=False
    )
    pairs = sql.select(copy.c.id.label("notebook_id"), cell.c.id.label("cell_id"))
    pairs = pairs.select_from(submission.join(copy).join(cell, cell.c.notebook_id == copy.c.notebook_id)).where(theirs)
    for table, kinds, values in (
        (stock.grade, _QUESTION_CELLS, {"needs_manual_grade": True}),
        (stock.comment, _COMMENTED_CELLS, {}),
    ):
        has_one = sql.exists().where(table.c.notebook_id == copy.c.id, table.c.cell_id == cell.c.id)
        add(table, pairs.where(cell.c.type.in_(kinds), ~has_one), **values)


def stock_questions(connection: Connection, assignment: str) -> list[Question]:
    """The questions that nbgrader's tables have, each with its cell's id there."""
    graded, task, cell = stock.grade_cell, stock.task_cell, stock.cell
    points = sql.func.coalesce(graded.c.max_score, task.c.max_score)
    query = sql.select(stock.notebook.c.name, cell.c.name, points, graded.c.cell_type, cell.c.id).select_from(
        stock.cells.outerjoin(graded, graded.c.id == cell.c.id).outerjoin(task, task.c.id == cell.c.id)
    )
    rows = connection.execute(query.where(stock.assignment.c.name == assignment, cell.c.type.in_(_QUESTION_CELLS)))
    found = [
        Question(notebook, name, worth, kind == "code", id=own) for notebook, name, worth, kind, own in sorted(rows)
    ]
    return [replace(each, title=title) for each, title in zip(found, short_names(found), strict=True)]


def answer_cells(connection: Connection, assignment: str) -> set[str]:
    """The paths of the cells in which students answer."""
    query = sql.select(stock.notebook.c.name, stock.cell.c.name).select_from(stock.cells)
    rows = connection.execute(query.where(stock.assignment.c.name == assignment, stock.cell.c.type == "SolutionCell"))
    return {f"{notebook}/{cell}" for notebook, cell in rows}


def comments_on_code(connection: Connection, assignment: str, only: str | None = None) -> dict[str, dict[str, str]]:
    """The formgrader's comments on answer cells that carry no points, by student and by the cell's path."""
    questions = {each.path for each in read_questions(connection, assignment)}
    found: dict[str, dict[str, str]] = defaultdict(dict)
    query = comment_query(assignment, stock.comment.c.manual_comment).where(stock.comment.c.manual_comment != "")
    if only:
        query = query.where(stock.submission.c.student_id == only)
    for student, notebook, cell, text in sorted(connection.execute(query)):
        if f"{notebook}/{cell}" not in questions:
            found[student][f"{notebook}/{cell}"] = text
    return found


def comment_query(assignment: str, *columns: sql.Column[Any]) -> Any:
    """A query for these columns of an assignment's comments, after the student, notebook and cell."""
    return _by_student_and_cell(assignment, stock.comment).add_columns(*columns)


def _by_student_and_cell(assignment: str, table: Table) -> Any:
    """A query for the student, notebook and cell of each of an assignment's grades or comments."""
    rows = stock.cells.join(table).join(stock.submitted_notebook)
    rows = rows.join(stock.submission, stock.submission.c.id == stock.submitted_notebook.c.assignment_id)
    query = sql.select(stock.submission.c.student_id, stock.notebook.c.name, stock.cell.c.name).select_from(rows)
    return query.where(stock.assignment.c.name == assignment)
