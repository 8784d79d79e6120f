"""Digests of what grading writes in the gradebook, which show whether anything has touched it since."""

import hashlib
from collections.abc import Collection

import sqlalchemy as sql
from sqlalchemy import Connection

from psetkit.records import schema
from psetkit.records.stock import nbgrader_tables as stock

_FROM_MASTERS = (
    schema.question.name,
    schema.rubric_item.name,
    *("assignment", "notebook", "base_cell", "grade_cells", "task_cells", "solution_cells", "source_cell"),
)


def of_questions(connection: Connection) -> str:
    """A digest of every table that follows the masters: questions, rubrics, and nbgrader's record of the cells."""
    queries = (sql.select(sql.text("*")).select_from(sql.table(name)) for name in _FROM_MASTERS)
    tables = [sorted(map(repr, connection.execute(query))) for query in queries]
    return hashlib.sha256(repr(tables).encode()).hexdigest()


def of_results(connection: Connection, assignment: str, students: Collection[str]) -> dict[str, str]:
    """By student, a digest of their results in their order, and of how many rows mirror them."""
    result, answer, owner = schema.result, schema.answer, stock.submission.c.student_id
    theirs = (result.c.assignment == assignment) & result.c.student_id.in_(students)
    queries = [
        sql.select(result.c.student_id, sql.cast(result.c.fields, sql.Text)).where(theirs).order_by(result.c.id),
        sql.select(result.c.student_id, answer.c.question_id + answer.c.fields)
        .where(theirs, answer.c.result_id == result.c.id)
        .order_by(result.c.id, answer.c.question_id),
        *(
            sql.select(owner, sql.func.count())
            .select_from(stock.submitted_notebooks.join(mirror))
            .where(stock.assignment.c.name == assignment, owner.in_(students))
            .group_by(owner)
            for mirror in (stock.grade, stock.comment)
        ),
    ]
    digests = {student: hashlib.sha256() for student in students}
    for place, query in enumerate(queries):
        for student, value in connection.execute(query):
            digests[student].update(f"{place}:{value}\0".encode())
    return {student: digest.hexdigest() for student, digest in digests.items()}
