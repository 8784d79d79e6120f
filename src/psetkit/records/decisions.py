"""What staff decided about an assignment. A decision is never changed: it is superseded or withdrawn."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum

from pydantic import TypeAdapter
from sqlalchemy import Connection

from psetkit.records import schema

WHOLE_TERM = ""
"""In place of an assignment's name, for standing decisions."""


@dataclass(frozen=True, kw_only=True)
class Decision:
    """What every kind of decision has. It gets its `id` when it is stored."""

    id: int = 0
    at: datetime = field(default_factory=lambda: datetime.now(UTC))


@dataclass(frozen=True)
class Extension(Decision):
    """A student's own due date, excusal or waiver. Their latest is in force."""

    student: str
    due: datetime | None = None
    excused: bool = False
    waived: bool = False
    note: str = ""
    """For staff only."""
    adds_to_accommodation: bool = False
    """It was given as a number of days, so an accommodation's days come on top of `due`."""


@dataclass(frozen=True)
class StandingDecision(Decision):
    """A decision about one student that holds for every assignment."""

    student: str


@dataclass(frozen=True)
class Accommodation(StandingDecision):
    """More days on everything."""

    days: float
    since: datetime | None = None
    """It is for assignments that are due from then."""
    note: str = ""

    def replaces(self, old: StandingDecision) -> bool:
        """Whether this leaves no assignment to an older one."""
        return isinstance(old, Accommodation) and (not self.since or bool(old.since and self.since <= old.since))


@dataclass(frozen=True)
class ExtraSlipDays(StandingDecision):
    days: int
    note: str = ""

    def replaces(self, old: StandingDecision) -> bool:
        return isinstance(old, ExtraSlipDays)


@dataclass(frozen=True)
class SectionChange(StandingDecision):
    """A class list has moved the student."""

    left: tuple[str, ...]
    """All of the sections that they were in until then."""


class RemedyKind(StrEnum):
    ACCEPT = "accept"
    FULL_MARKS = "full marks"
    DROP = "drop"


@dataclass(frozen=True)
class Remedy(Decision):
    """What is done, for everyone, about a flawed question."""

    question_id: str
    kind: RemedyKind
    part: int = 0
    label: str = ""
    """With `part`, which verdict is meant. Either may change when the master does."""
    given: str = ""
    """The answer that is accepted as well."""
    evidence: str = ""
    release: str = ""
    key: str = ""
    form: int = 1
    whole_key: str = ""
    """With `given`, these are the fields of an `AcceptedAnswer`."""


@dataclass(frozen=True)
class AttemptDecision(Decision):
    """A decision about one attempt, which does not carry over to another."""

    students: tuple[str, ...]
    digest: str


@dataclass(frozen=True)
class Repair(AttemptDecision):
    """The fix of a trivial slip. It is made in a copy at grading, and the original stays as it is."""

    old: str
    new: str
    note: str
    deduction: float


@dataclass(frozen=True)
class NotebookChoice(AttemptDecision):
    """Which of several copies of a notebook is graded."""

    file: str


@dataclass(frozen=True)
class Settlement(AttemptDecision):
    """A person has looked at the doubt or the note with this text, and the scores stand."""

    text: str
    who: str


@dataclass(frozen=True)
class MeantDifference(Decision):
    """A marker has looked at near-identical answers, and their different marks stand."""

    question_id: str
    marks: tuple[str, ...]
    """A digest of each answer with its mark."""
    who: str


@dataclass(frozen=True)
class ConfirmedKey(Decision):
    """Staff have looked at a part on which the class agrees against the key, and the key is right."""

    question_id: str
    label: str
    key: str
    """Its value in brief. Another value raises the alert again."""


_KINDS = {
    kind.__name__: TypeAdapter(kind)
    for kind in (
        Extension,
        Remedy,
        Repair,
        NotebookChoice,
        Settlement,
        Accommodation,
        ExtraSlipDays,
        SectionChange,
        MeantDifference,
        ConfirmedKey,
    )
}


def read_decisions(connection: Connection, assignment: str) -> list[Decision]:
    """Those that have not been withdrawn, the oldest first."""
    rows = connection.execute(schema.decision.select().filter_by(assignment=assignment, withdrawn=False).order_by("id"))
    return [_KINDS[row.kind].validate_python(row.fields | {"id": row.id}) for row in rows]


def decide(connection: Connection, assignment: str, decisions: Iterable[Decision]) -> None:
    """Record new decisions."""
    rows = []
    for decision in decisions:
        kind = type(decision).__name__
        fields = _KINDS[kind].dump_python(decision, mode="json", exclude={"id"})
        rows.append({"assignment": assignment, "kind": kind, "fields": fields, "withdrawn": False})
    schema.insert(connection, schema.decision, rows)


def withdraw(connection: Connection, decisions: Iterable[Decision]) -> None:
    table = schema.decision
    connection.execute(table.update().where(table.c.id.in_([each.id for each in decisions])).values(withdrawn=True))
