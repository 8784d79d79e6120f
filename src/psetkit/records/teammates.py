"""Find the members of a team who may have different attempts in place, and tell them of each other's marks."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection

from psetkit.records.attempts import Attempts
from psetkit.records.ledger import read_ledger
from psetkit.records.marks import Mark, StoredMark, write_marks
from psetkit.records.questions import Question
from psetkit.records.stock.mirror import write_scores


def teammates_in(attempts: Attempts) -> dict[str, set[str]]:
    """By student, those with whom they own an attempt, where either of the two has another."""
    by_student = attempts.by_student()
    return {
        student: others
        for student, own in by_student.items()
        for owners in [{member for each in own for member in attempts.owners(each)} - {student}]
        if (others := {member for member in owners if len(own) > 1 or len(by_student[member]) > 1})
    }


def query_marks_left_behind(
    connection: Connection,
    assignment: str,
    question: Question,
    changes: Sequence[tuple[str, Mark, Mark]],
    teammates: dict[str, set[str]],
) -> None:
    """Put back in the queue each teammate's mark that was the same as one that has changed without it.

    Each change is a student, their old mark and their new one. A change that is taken back withdraws the query.
    The teammates' scores are then copied to nbgrader's tables.
    """
    if not (others := {member for student, _, _ in changes for member in teammates.get(student, ())}):
        return
    ledger, queried = read_ledger(connection, assignment, question_id=question.id, students=others), []
    for student, old, new in changes:
        if new.digest not in (old.digest, ""):
            continue  # A mark for another answer leaves the old one as it is.
        for member in (each for each in teammates.get(student, ()) if student not in ledger.team(each)):
            for stored in ledger.marks.get((member, question.id), ()):
                own = stored.mark
                if own.marked and own.digest == old.digest and (own.teammates_differs or _agree(own, old)):
                    queried.append(StoredMark(member, replace(own, teammates_differs=not _agree(own, new)), stored.at))
    write_marks(connection, question, queried)
    write_scores(connection, read_ledger(connection, assignment, question_id=question.id, students=others), question)


def _agree(one: Mark, other: Mark) -> bool:
    """Whether two marks give the same points, extra credit from the formgrader aside, which is each member's own."""
    first, second = (
        replace(each.finished().without_words(), outside_extra=0.0, teammates_differs=False) for each in (one, other)
    )
    return first == second
