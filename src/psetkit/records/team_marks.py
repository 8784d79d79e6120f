"""Share a team's marks among members who have different attempts in place, as their own deadlines can make them."""

from psetkit.records.attempts import Attempts
from psetkit.records.book import changing
from psetkit.records.gradebook import Gradebook
from psetkit.records.ledger import Ledger, read_ledger
from psetkit.records.marks import StoredMark, write_marks
from psetkit.records.questions import Question


def share_marks(gradebook: Gradebook, assignment: str) -> None:
    """Give each member the marks that teammates have for answers of theirs, so that none is marked twice."""
    with gradebook.reading() as connection:
        attempts = Attempts(connection, assignment)
    teammates = {
        student: others
        for student, own in attempts.by_student().items()
        if len(own) > 1 and (others := {member for each in own for member in attempts.owners(each)} - {student})
    }
    if not teammates:
        return
    students = set(teammates).union(*teammates.values())
    with changing(gradebook, assignment, students=students) as connection:
        ledger = read_ledger(connection, assignment, students=students)
        for question in ledger.questions:
            new = [mark for each, others in teammates.items() for mark in _lacking(each, others, question, ledger)]
            write_marks(connection, question, new)


def _lacking(student: str, teammates: set[str], question: Question, ledger: Ledger) -> list[StoredMark]:
    """The newest comes last."""
    results = (each for each in ledger.results.get(student, ()) if question.path in each.answers)
    unmarked = {each.answers[question.path].digest for each in results}
    unmarked -= {each.mark.digest for each in ledger.marks.get((student, question.id), ())}
    theirs = (each for member in teammates for each in ledger.marks.get((member, question.id), ()))
    return [
        StoredMark(student, each.mark, each.at)
        for each in sorted(theirs, key=lambda stored: stored.at)
        if each.mark.digest in unmarked and not each.mark.unfinished_by
    ]
