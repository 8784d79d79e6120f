"""A student's attempts, each with the least and the most that its questions can still come to."""

from dataclasses import dataclass
from datetime import datetime

from psetkit.grading.result import Doubt, DoubtKind, Result
from psetkit.records.attempts import BY_HAND, Attempt, in_order
from psetkit.records.circumstances import Circumstances
from psetkit.records.decisions import Repair
from psetkit.records.grades import Score
from psetkit.records.ledger import Ledger, StockSubmission
from psetkit.records.policy.progress import why_stale
from psetkit.records.policy.scoring import possible_points, scores, settled_texts

NOMINAL_POINTS = 100.0
"""Stands for the maximum of an assignment until that is known. Lateness costs the same share of any."""
MOST_FILES_NAMED = 3


@dataclass(frozen=True, slots=True, eq=False)
class HandIn:
    """An attempt or a folder in submitted/, with the range of points that it can still come to."""

    attempt: Attempt | None
    """None for work in submitted/ that `collect` has not seen."""
    is_in_place: bool
    time: datetime | None
    result: Result | None
    """None unless it is up to date."""
    scores: list[Score]
    low: float
    high: float
    """These are after repairs, and before lateness."""
    is_finished: bool
    """It needs no grading, mark or decision."""

    @property
    def marked_late(self) -> bool:
        return bool(self.attempt and self.attempt.marked_late)

    @property
    def number(self) -> int:
        return self.attempt.id if self.attempt else 0


def hand_ins(student: str, ledger: Ledger, circumstances: Circumstances) -> list[HandIn]:
    """The work in place and the other attempts that could count, the earliest first."""
    chosen, theirs = circumstances.attempts.chosen(student), circumstances.attempts.of(student)
    in_place = _in_place(student, chosen, ledger, circumstances)
    if len(theirs) < 2 or chosen not in theirs:
        return [in_place]
    results = {each.digest: each for each in ledger.results.get(student, ())}
    found: list[HandIn] = []
    for attempt in in_order(theirs):
        if attempt is chosen:
            hand_in = in_place
        elif attempt.stray:
            continue
        else:
            result = results.get(attempt.digest) if attempt.digest else None
            hand_in = _bounded(student, attempt, False, attempt.time, result, ledger, circumstances)
        if attempt.source == BY_HAND and hand_in.time:  # Staff's edit of an attempt keeps its time, and replaces it.
            found = [each for each in found if each.is_in_place or each.time != hand_in.time]
        found.append(hand_in)
    return found


def scale_of(ledger: Ledger, circumstances: Circumstances) -> float:
    """The points of which a late penalty is a share."""
    return possible_points(ledger) if ledger.questions else circumstances.stated_points or NOMINAL_POINTS


def doubts_on_whole(attempt: Attempt | None, result: Result, can_gain: bool) -> list[Doubt]:
    """The doubts that are about no question in particular, whether or not they have been settled."""
    doubts = [doubt for doubt in result.doubts if not doubt.questions]
    if attempt and attempt.left_out and result.doubts_sought and not result.problem and can_gain:
        doubts.append(
            Doubt(
                DoubtKind.LEFT_OUT,
                f"Left out of attempt {attempt.id}: {'; '.join(attempt.left_out[:MOST_FILES_NAMED])}.",
            )
        )
    return doubts


def _in_place(student: str, attempt: Attempt | None, ledger: Ledger, circumstances: Circumstances) -> HandIn:
    """The work that is in the student's folder in submitted/."""
    folder, result = circumstances.folders.get(student), ledger.result(student)
    time = folder.submitted_at if folder else None
    # With nbgrader alone, a time may have been set in the gradebook and nowhere else.
    if result and not result.digest and (not attempt or attempt.source == BY_HAND):
        time = time or circumstances.submissions.get(student, StockSubmission()).timestamp
    if result and result.digest and (not folder or folder.digest != result.digest):
        result = None
    if result and not result.digest and folder and folder.is_new_to_stock:
        result = None
    return _bounded(student, attempt, True, time, result, ledger, circumstances)


def _bounded(
    student: str,
    attempt: Attempt | None,
    is_in_place: bool,
    time: datetime | None,
    result: Result | None,
    ledger: Ledger,
    circumstances: Circumstances,
) -> HandIn:
    """A hand-in, with the least and the most that it can come to once it is graded, marked and settled."""
    if result is None or why_stale(student, result, ledger, circumstances):
        return HandIn(attempt, is_in_place, time, None, [], 0.0, _most(ledger, circumstances), False)
    own = scores(student, ledger, result)
    deduction = sum(repair.deduction for repair in ledger.decided(Repair, student, result.digest))
    pending = [score for score in own if score.pending]
    low = sum(score.points for score in own) - sum(score.points for score in pending)
    high = low + sum(_most_on(score, ledger) for score in pending)
    full = sum(score.question.points + (score.extra or 0.0) for score in own)
    settled = settled_texts(student, ledger, result.digest)
    is_in_doubt = any(each.text not in settled for each in doubts_on_whole(attempt, result, low < full))
    if is_in_doubt:
        low, high = 0.0, max(high, _most(ledger, circumstances))
    low, high = (max(0.0, round(points - deduction, 6)) for points in (low, high))
    return HandIn(attempt, is_in_place, time, result, own, low, high, not (pending or is_in_doubt))


def _most(ledger: Ledger, circumstances: Circumstances) -> float:
    """The most that any work can earn, with extra credit."""
    return scale_of(ledger, circumstances) + sum(_extra_credit(each.id, ledger) for each in ledger.questions)


def _most_on(score: Score, ledger: Ledger) -> float:
    return max(score.points, score.question.points + _extra_credit(score.question.id, ledger))


def _extra_credit(question_id: str, ledger: Ledger) -> float:
    return sum(item.points for item in ledger.rubrics[question_id] if item.extra and not item.removed)
