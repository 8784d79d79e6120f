"""How an assignment's marking is shared out. Shares only guide the queues: anyone may still mark anything."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace

from sqlalchemy import Connection

from psetkit.records import schema
from psetkit.records.ledger import Student


@dataclass(frozen=True)
class Shares:
    """Who marks which answers. Every answer has exactly one marker, unless there are no markers at all."""

    markers: list[str] = field(default_factory=list)
    by_question: dict[str, str] = field(default_factory=dict)
    """The marker of all answers to a question, by its id. The other questions are shared by student."""
    by_section: dict[str, str] = field(default_factory=dict)
    """The marker of a section's students."""
    by_student: dict[str, str] = field(default_factory=dict)
    """The marker of each other student who had handed in when the shares were made."""

    def marker_called(self, name: str) -> str | None:
        return next((each for each in self.markers if each.casefold() == name.casefold()), None)

    def marker_of(self, question_id: str, student: Student) -> str | None:
        """Whose share an answer is in. For a team, ask about its first member."""
        if not self.markers:
            return None
        return (
            self.by_question.get(question_id)
            or self._of_section(student)
            or self.by_student.get(student.id)
            or min(self.markers, key=lambda marker: _lot(marker, student.id))
        )

    def dealt(self, students: Sequence[Student]) -> "Shares":
        """Deal evenly the students whose section has no marker. As few as possible change hands."""
        loose = sorted((each.id for each in students if not self._of_section(each)), key=_lot)
        if not self.markers:
            return Shares()
        even, spare = divmod(len(loose), len(self.markers))
        held = Counter(self.by_student.get(student) for student in loose)
        fullest_first = sorted(self.markers, key=lambda marker: -held[marker])
        room = Counter({marker: even + (place < spare) for place, marker in enumerate(fullest_first)})
        by_student = {}
        for student in loose:
            if room[marker := self.by_student.get(student, "")] > 0:
                by_student[student] = marker
                room[marker] -= 1
        rest = [student for student in loose if student not in by_student]
        return replace(self, by_student=by_student | dict(zip(rest, room.elements(), strict=True)))

    def _of_section(self, student: Student) -> str | None:
        return next((marker for section, marker in self.by_section.items() if student.is_in(section)), None)


def _lot(*names: str) -> bytes:
    """A key for an order that is always the same, and has nothing to do with the alphabet."""
    return hashlib.sha256(repr(names).encode()).digest()


def read_shares(connection: Connection, assignment: str) -> Shares:
    row = connection.execute(schema.shares.select().filter_by(assignment=assignment)).first()
    return Shares(**row.fields) if row else Shares()


def write_shares(connection: Connection, assignment: str, shares: Shares) -> None:
    connection.execute(schema.shares.delete().filter_by(assignment=assignment))
    schema.insert(connection, schema.shares, [{"assignment": assignment, "fields": asdict(shares)}])
