"""Store the newest result of each attempt, for each of its owners."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache

import sqlalchemy as sql
from pydantic import TypeAdapter
from sqlalchemy import Connection

from psetkit.grading.result import Answer, Result
from psetkit.records import schema
from psetkit.records.questions import Question

_RESULT, _ANSWER = TypeAdapter(Result), TypeAdapter(Answer)


def read_results(
    connection: Connection, assignment: str, questions: Sequence[Question], students: Collection[str] | None = None
) -> dict[str, list[Result]]:
    """Read results by student, the last graded at the end. Each has only its answers to these `questions`."""
    result, answer, paths = schema.result, schema.answer, {each.id: each.path for each in questions}
    theirs = [result.c.assignment == assignment]
    if students is not None:
        theirs.append(result.c.student_id.in_(students))
    by_student, by_id = defaultdict(list), {}
    for row in connection.execute(result.select().where(*theirs).order_by(result.c.id)):
        by_id[row.id] = _RESULT.validate_python(row.fields)
        by_student[row.student_id].append(by_id[row.id])
    query = answer.select().where(answer.c.result_id.in_(sql.select(result.c.id).where(*theirs)))
    decode = lru_cache(maxsize=4096)(_ANSWER.validate_json)  # Many answers are alike.
    for result_id, question_id, fields in connection.execute(query.where(answer.c.question_id.in_(paths))):
        by_id[result_id].answers[paths[question_id]] = decode(fields)
    return dict(by_student)


def write_results(
    connection: Connection, assignment: str, questions: Sequence[Question], results: Sequence[tuple[str, Result]]
) -> None:
    """Store each student's result, in place of any earlier one for the same files."""
    table, answers = schema.result, {}
    students = {student for student, _ in results}
    query = sql.select(table.c.id, table.c.student_id, table.c.digest).filter_by(assignment=assignment)
    earlier = {
        (row.student_id, row.digest): row.id
        for row in connection.execute(query.where(table.c.student_id.in_(students)))
    }
    newest: dict[tuple[str, str], Result] = {}
    for student, result in results:
        newest.pop((student, result.digest), None)
        newest[student, result.digest] = result
    replaced = [earlier[key] for key in newest if key in earlier]
    connection.execute(schema.answer.delete().where(schema.answer.c.result_id.in_(replaced)))
    connection.execute(table.delete().where(table.c.id.in_(replaced)))
    for (student, digest), result in newest.items():
        fields = _RESULT.dump_python(result, mode="json", exclude={"answers"})
        row = {"assignment": assignment, "student_id": student, "digest": digest, "fields": fields}
        answers[connection.scalar(table.insert().returning(table.c.id), row)] = result.answers
    rows = [
        {"result_id": result_id, "question_id": each.id, "fields": _encode(own[each.path])}
        for result_id, own in answers.items()
        for each in questions
        if each.path in own
    ]
    schema.insert(connection, schema.answer, rows)


def _encode(answer: Answer) -> str:
    return _ANSWER.dump_json(answer, exclude_defaults=True).decode()
