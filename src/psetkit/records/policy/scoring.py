"""Each question's score, from its answer, its marks and any remedy."""

from dataclasses import replace
from datetime import datetime

from psetkit.grading.result import Answer, Doubt, Result
from psetkit.records.decisions import NotebookChoice, Remedy, RemedyKind, Repair, Settlement
from psetkit.records.grades import Review, Score
from psetkit.records.ledger import Ledger
from psetkit.records.marks import Mark, StoredMark
from psetkit.records.questions import Question
from psetkit.records.remedies import overruling, remedied

ROUNDING = 1e-5
"""Points are rounded to six places, so sums of them that differ by less than this are equal."""

NO_MARK, _NO_ANSWER = Mark(), Answer()


def scores(student: str, ledger: Ledger, result: Result | None = None) -> list[Score]:
    """A student's score on each of the ledger's questions, in this result or else the one that was graded last."""
    if (result := result or ledger.result(student)) is None:
        return []
    settled, team = settled_texts(student, ledger, result.digest), ledger.team(student)
    doubts = [doubt for doubt in result.doubts if doubt.text not in settled]
    return [_score(student, team, question, result, doubts, ledger) for question in ledger.questions]


def counted(question: Question, ledger: Ledger) -> Question:
    """The question as it counts: for no points, if it has been dropped."""
    return replace(question, points=0.0) if overruling(ledger.remedies(question)) is RemedyKind.DROP else question


def possible_points(ledger: Ledger) -> float:
    """The assignment's maximum, less any dropped questions."""
    return round(sum(counted(question, ledger).points for question in ledger.questions), 6)


def settled_texts(student: str, ledger: Ledger, digest: str) -> set[str]:
    """The texts of the doubts and notes that staff have settled for these files."""
    return {each.text for each in ledger.decided(Settlement, student, digest)}


def edits(student: str, ledger: Ledger, digest: str) -> list[Repair | NotebookChoice | Remedy]:
    """The decisions that change how an attempt is run or judged."""
    own: list[Repair | NotebookChoice] = [
        *ledger.decided(Repair, student, digest),
        *ledger.decided(NotebookChoice, student, digest),
    ]
    return [*own, *ledger.acceptances]


def _score(
    student: str, team: list[str], question: Question, result: Result, doubts: list[Doubt], ledger: Ledger
) -> Score:
    """One answer's score, once any remedy and the best-fitting mark have been applied."""
    answer = result.answers.get(question.path, _NO_ANSWER)
    verdicts, auto = answer.verdicts, answer.score
    if remedy := overruling(remedies := ledger.remedies(question)):
        question = counted(question, ledger)
        verdicts, auto = tuple(remedied(verdicts, question.points, remedies)), question.points

    def review(mark: Mark) -> Review | None:
        """Why a mark must be looked at again; None if it stands."""
        if mark.digest != answer.digest:
            return Review.ANSWER
        if question.automatic and mark.auto != auto:
            return Review.AUTOMATIC_SCORE
        if mark.out_of not in (None, question.points):
            return Review.POINTS
        if mark.teammates_differs:
            return Review.TEAMMATE
        return Review.UNFINISHED if mark.unfinished_by else None

    def fitness(stored: StoredMark) -> tuple[bool, bool, bool, datetime]:
        """Rank marks: one of this very answer first, then one that stands, the student's own, the newest."""
        mark = stored.mark
        return mark.digest == answer.digest, mark.marked and not review(mark), stored.student == student, stored.at

    marks = [stored for member in team for stored in ledger.marks.get((member, question.id), ())]
    if marks and answer.is_blank and answer.score == 0 and not question.automatic:
        # What was written in another attempt is no reason to have a blank marked.
        elsewhere = {each.answers.get(question.path, answer).digest for each in ledger.results[student]}
        marks = [each for each in marks if each.mark.digest == answer.digest or each.mark.digest not in elsewhere]
    mark, rubric = max(marks, key=fitness).mark if marks else NO_MARK, ledger.rubrics[question.id]
    for own in (each.mark for each in marks if each.student == student and each.mark.digest == answer.digest):
        if own is not mark:  # The formgrader's comment or extra credit for one member goes on top of the team's mark.
            mark = replace(
                mark, comment=own.comment or mark.comment, outside_extra=own.outside_extra or mark.outside_extra
            )
    manual = None if remedy else mark.score(question, rubric)
    reason_to_review = review(mark) if manual is not None else None
    if remedy is RemedyKind.FULL_MARKS and mark.digest == answer.digest and mark.unfinished_by:
        # Only extra credit still depends on it.
        reason_to_review = Review.UNFINISHED if any(item.extra and not item.removed for item in rubric) else None
    # Extra credit for another answer counts only within a mark that is waiting to be looked at again.
    has_extra = remedy is not RemedyKind.DROP and (mark.digest == answer.digest or manual is not None)
    is_decided = remedy or (manual is not None and not reason_to_review)
    return Score(
        student=student,
        question=question,
        answer=answer,
        verdicts=verdicts,
        auto=auto,
        remedy=remedy,
        mark=mark,
        manual=manual,
        extra=mark.extra(rubric) if has_extra else None,
        review=reason_to_review,
        doubts=() if is_decided else tuple(doubt for doubt in doubts if question.path in doubt.questions),
    )
