"""The grades that have been given out, in a grade file or in feedback. None may fall unasked."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

import sqlalchemy as sql
from pydantic import TypeAdapter
from sqlalchemy import Connection

from psetkit.records import schema
from psetkit.records.marks import Mark


@dataclass(frozen=True)
class GivenOut:
    """A grade as it went out, with enough to tell later why it has changed."""

    score: float
    possible: float
    digest: str = ""
    """Of the attempt's files."""
    master_digest: str = ""
    points: dict[str, float] = field(default_factory=dict)
    """By the id of each question that counted."""
    marks: dict[str, Mark] = field(default_factory=dict)
    """By question id, to tell what markers have changed since."""
    kept_from: float | None = None
    """While a grade is kept from falling: the score at which that began. The other fields are from then too."""
    at: datetime = field(kw_only=True, compare=False)


@dataclass(frozen=True)
class GradeChange:
    """A grade that goes out differently than it last did."""

    student: str
    assignment: str
    before: float
    after: float


_GIVEN_OUT = TypeAdapter(GivenOut)


def read_given_out(connection: Connection, assignment: str, *, accepted_too: bool = True) -> dict[str, GivenOut]:
    """Each student's latest grade that went out, or that staff accepted in its place."""
    table = schema.given_out
    latest = sql.select(sql.func.max(table.c.id)).filter_by(assignment=assignment).group_by(table.c.student_id)
    if not accepted_too:
        latest = latest.filter_by(accepted=False)
    rows = connection.execute(table.select().where(table.c.id.in_(latest)))
    return {row.student_id: _GIVEN_OUT.validate_python(row.fields) for row in rows}


def ever_given_out(connection: Connection, assignment: str) -> dict[str, list[GivenOut]]:
    """Every grade of each student's that has gone out, the oldest first. An LMS may have any of them."""
    table, found = schema.given_out, defaultdict(list)
    for row in connection.execute(table.select().filter_by(assignment=assignment, accepted=False).order_by(table.c.id)):
        found[row.student_id].append(_GIVEN_OUT.validate_python(row.fields))
    return dict(found)


def give_out(connection: Connection, assignment: str, grades: Mapping[str, GivenOut]) -> list[GradeChange]:
    """Record that these grades, by student, have gone out."""
    out, latest = read_given_out(connection, assignment, accepted_too=False), read_given_out(connection, assignment)
    new = {
        student: grade for student, grade in grades.items() if (out.get(student), latest.get(student)) != (grade, grade)
    }
    add_given_out(connection, assignment, new, accepted=False)
    return [
        GradeChange(student, assignment, out[student].score, grade.score)
        for student, grade in new.items()
        if student in out and out[student].score != grade.score
    ]


def add_given_out(connection: Connection, assignment: str, grades: Mapping[str, GivenOut], *, accepted: bool) -> None:
    """Store these grades, by student, as having gone out or as `accepted` in place of those that did."""
    shared = {"assignment": assignment, "accepted": accepted}
    rows = [
        shared | {"student_id": student, "fields": _GIVEN_OUT.dump_python(grade, mode="json", exclude_defaults=True)}
        for student, grade in grades.items()
    ]
    schema.insert(connection, schema.given_out, rows)
