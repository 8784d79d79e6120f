"""Share a team's marks among members who have different attempts in place, as their own deadlines can make them."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection

from psetkit.grading.result import Answer
from psetkit.records.attempts import Attempts
from psetkit.records.book import changing
from psetkit.records.gradebook import Gradebook
from psetkit.records.grades import Score
from psetkit.records.ledger import Ledger, read_ledger
from psetkit.records.marks import Mark, StoredMark, remove_marks, write_marks
from psetkit.records.questions import Question
from psetkit.records.stock import stock_edits
from psetkit.records.teammates import query_marks_left_behind, teammates_in


def share_marks(gradebook: Gradebook, assignment: str) -> None:
    """Give each member the marks that teammates have for answers of theirs, so that none is marked twice."""
    with gradebook.reading() as connection:
        teammates = teammates_in(Attempts(connection, assignment))
    if not teammates:
        return
    with changing(gradebook, assignment, students=teammates) as connection:
        ledger = read_ledger(connection, assignment, students=teammates)
        for question in ledger.questions:
            new = [mark for each, others in teammates.items() for mark in _lacking(each, others, question, ledger)]
            write_marks(connection, question, new)


def pass_on_marks(
    connection: Connection, assignment: str, question: Question, changes: Sequence[tuple[Score, Mark]]
) -> dict[str, str]:
    """Make a marker's changes, each a score as it was and its new mark, for teammates who have that answer too.

    Returns, for each of those teammates, whose change they got. A mark that cannot follow goes back in the queue.
    """
    teammates, marked = teammates_in(Attempts(connection, assignment)), {score.student for score, _ in changes}
    if not (others := {member for student in marked for member in teammates.get(student, ())} - marked):
        return {}
    stock_edits.read_back(connection, assignment, question, others)
    ledger, sources = read_ledger(connection, assignment, question_id=question.id, students=others), {}
    for score, mark in changes:
        for member in teammates.get(score.student, set()) - marked:
            if _follow(connection, member, score, mark, ledger):
                sources[member] = score.student
    left = [(score.student, score.mark, mark) for score, mark in changes]
    query_marks_left_behind(connection, assignment, question, left, teammates)
    return sources


def _answers(student: str, question: Question, ledger: Ledger) -> list[Answer]:
    """A student's answer to a question, in each of their attempts that has been graded."""
    return [each.answers[question.path] for each in ledger.results.get(student, ()) if question.path in each.answers]


def _lacking(student: str, teammates: set[str], question: Question, ledger: Ledger) -> list[StoredMark]:
    """Copies of teammates' marks for this student's answers that have none, the newest last."""
    unmarked = {answer.digest for answer in _answers(student, question, ledger)}
    unmarked -= {each.mark.digest for each in ledger.marks.get((student, question.id), ())}
    theirs = (each for member in teammates for each in ledger.marks.get((member, question.id), ()))
    return [
        StoredMark(student, each.mark, each.at)
        for each in sorted(theirs, key=lambda stored: stored.at)
        if each.mark.digest in unmarked and not each.mark.unfinished_by
        # Such a mark counts for them already, and a copy would not follow a correction in the formgrader.
        if not (each.mark.outside and each.student in ledger.team(student))
    ]


def _follow(connection: Connection, member: str, score: Score, mark: Mark, ledger: Ledger) -> bool:
    """Change a member's mark as a teammate's has changed from `score` to `mark`. Returns whether it applies to them."""
    question, answer = score.question, score.answer
    if score.student in ledger.team(member) or not _has_same_answer(member, score, ledger):
        return False
    stored = (each.mark for each in ledger.marks.get((member, question.id), ()))
    own = next((each for each in stored if each.digest == answer.digest), Mark())
    if own.marked and not (mark.marked or score.mark.marked):
        return False  # A comment alone takes nobody's mark away.
    if mark.digest == answer.digest:
        write_marks(connection, question, [StoredMark(member, replace(mark, outside_extra=own.outside_extra))])
    elif score.mark.digest == answer.digest:  # The answer's first mark has been undone.
        remove_marks(connection, question, [StoredMark(member, score.mark)])
    else:
        return False
    return True


def _has_same_answer(member: str, score: Score, ledger: Ledger) -> bool:
    """Whether a member has the answer in some attempt, and in none in which it may deserve another mark."""
    answers, answer = _answers(member, score.question, ledger), score.answer
    same = [each for each in answers if each.digest == answer.digest]
    # In another attempt the same code can show another figure, or pass other tests.
    if same and same[-1] is answers[-1] and any(passage.is_code for passage in answer.written):
        return False
    return {(each.score, each.other_numbers) for each in same} == {(answer.score, answer.other_numbers)}
