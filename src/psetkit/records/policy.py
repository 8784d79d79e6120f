"""Decide every score and grade. This is pure: records in, grades out, afresh each time.

Nothing else says what is pending, stale, doubtful, late, shared, remedied or held.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from psetkit.course.settings import LatePolicy
from psetkit.grading.result import Answer, Doubt, DoubtKind, Result, answers_differ
from psetkit.records.attempts import BY_HAND
from psetkit.records.circumstances import Circumstances
from psetkit.records.decisions import Extension, NotebookChoice, RemedyKind, Repair, Settlement
from psetkit.records.given_out import GivenOut
from psetkit.records.grades import Grade, Lateness, Review, Score, State
from psetkit.records.ledger import Ledger, Submission
from psetkit.records.marks import Mark, StoredMark
from psetkit.records.questions import Question
from psetkit.records.remedies import overruling, remedied

DAY = timedelta(days=1)
ROUNDING = 1e-5
"""Points are rounded to six places, so sums of them that differ by less than this are equal."""

_NO_MARK, _NO_ANSWER = Mark(), Answer()


def grade(student: str, ledger: Ledger, circumstances: Circumstances) -> Grade:
    """A student's grade on an assignment."""
    result, folder = ledger.result(student), circumstances.folders.get(student)
    state, reason = _progress(student, ledger, circumstances)
    handed_in = state is not State.MISSING
    own = scores(student, ledger) if handed_in else []
    digest = result.digest if result and handed_in else ""
    extension = _extension(student, ledger)
    repairs = ledger.decided(Repair, student, digest)
    points = round(sum(score.points for score in own), 6)
    settled = settled_texts(student, ledger, digest)
    graded = Grade(
        student=circumstances.students[student],
        state=state,
        reason=reason,
        result=result if handed_in else None,
        handed_in=handed_in,
        scores=own,
        doubts=[],
        notes=[note for note in result.notes if note not in settled] if result and handed_in else [],
        extension=extension,
        lateness=_lateness(student, extension, result if handed_in else None, circumstances),
        repairs=repairs,
        possible=possible_points(ledger) if ledger.questions else circumstances.stated_points,
        points=points,
        deduction=min(sum(repair.deduction for repair in repairs), max(points, 0.0)),
        penalty=0.0,
        given_out=circumstances.given_out.get(student),
    )
    graded = replace(graded, penalty=_penalty(graded, points - graded.deduction, circumstances))
    if folder and folder.problem:
        return replace(graded, state=State.FAILED, reason=folder.problem)
    if reason:
        return graded
    doubts = [] if extension.excused else _doubts(graded, ledger, circumstances)
    graded = replace(graded, doubts=[doubt for doubt in doubts if doubt.text not in settled])
    unmarked = sum(score.needs_mark for score in own)
    if result and result.problem and (unmarked or not own):
        attempt = circumstances.attempts.chosen(student)
        return replace(graded, state=State.FAILED, reason=(attempt and attempt.problem) or result.problem)
    if unmarked:
        return replace(graded, state=State.UNMARKED, reason=f"{unmarked} to mark")
    if graded.doubts:
        return replace(graded, state=State.DOUBTFUL, reason=", ".join(sorted({each.kind for each in graded.doubts})))
    return graded if extension.excused else _held_if_fallen(graded, ledger, circumstances)


def scores(student: str, ledger: Ledger) -> list[Score]:
    """A student's score on each of the ledger's questions, in the attempt that was graded last."""
    if (result := ledger.result(student)) is None:
        return []
    settled, team = settled_texts(student, ledger, result.digest), ledger.team(student)
    doubts = [doubt for doubt in result.doubts if doubt.text not in settled]
    return [_score(student, team, question, result, doubts, ledger) for question in ledger.questions]


def counted(question: Question, ledger: Ledger) -> Question:
    """The question as it counts: for no points, if it has been dropped."""
    return replace(question, points=0.0) if overruling(ledger.remedies(question)) is RemedyKind.DROP else question


def possible_points(ledger: Ledger) -> float:
    return round(sum(counted(question, ledger).points for question in ledger.questions), 6)


def settled_texts(student: str, ledger: Ledger, digest: str) -> set[str]:
    return {each.text for each in ledger.decided(Settlement, student, digest)}


def edits(student: str, ledger: Ledger, digest: str) -> list[Repair | NotebookChoice]:
    """The decisions that change how an attempt is run."""
    return [*ledger.decided(Repair, student, digest), *ledger.decided(NotebookChoice, student, digest)]


def days_late(late_by: timedelta, policy: LatePolicy) -> int:
    return math.ceil(late_by / DAY) if late_by > timedelta(minutes=policy.grace_minutes) else 0


def late_penalty(late_by: timedelta, policy: LatePolicy, raw: float, possible: float) -> float:
    days, earned = days_late(late_by, policy), max(raw, 0.0)
    if days and policy.zero_after_days is not None and late_by / DAY > policy.zero_after_days:
        return earned
    return min(earned, round(days * policy.percent_per_day / 100 * possible, 6))


def _score(
    student: str, team: list[str], question: Question, result: Result, doubts: list[Doubt], ledger: Ledger
) -> Score:
    answer = result.answers.get(question.path, _NO_ANSWER)
    verdicts, auto, remedy = answer.verdicts, answer.score, None
    if remedies := ledger.remedies(question):
        remedy, question = overruling(remedies), counted(question, ledger)
        verdicts = tuple(remedied(verdicts, question.points, remedies))
        auto = min(round(sum(each.earned for each in verdicts), 6), question.points) if verdicts else auto

    def review(mark: Mark) -> Review | None:
        if mark.digest != answer.digest:
            return Review.ANSWER
        if question.automatic and mark.auto != auto:
            return Review.AUTOMATIC_SCORE
        return Review.POINTS if mark.out_of not in (None, question.points) else None

    def fitness(stored: StoredMark) -> tuple[bool, bool, bool, datetime]:
        """A mark of this very answer comes first, then one that stands, then the student's own, then the newest."""
        mark = stored.mark
        return mark.digest == answer.digest, mark.marked and not review(mark), stored.student == student, stored.at

    marks = [stored for member in team for stored in ledger.marks.get((member, question.id), ())]
    mark, rubric = max(marks, key=fitness).mark if marks else _NO_MARK, ledger.rubrics[question.id]
    for own in (each.mark for each in marks if each.student == student and each.mark.digest == answer.digest):
        if own is not mark:  # The formgrader's comment or extra credit for one member goes on top of the team's mark.
            mark = replace(
                mark, comment=own.comment or mark.comment, outside_extra=own.outside_extra or mark.outside_extra
            )
    manual = None if remedy else mark.score(question, rubric)
    reason_to_review = review(mark) if manual is not None else None
    # Extra credit for another answer counts only within a mark that is waiting to be looked at again.
    has_extra = remedy is not RemedyKind.DROP and (mark.digest == answer.digest or manual is not None)
    is_accepted = auto != answer.score and auto == question.points
    is_decided = remedy or is_accepted or (manual is not None and not reason_to_review)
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


def _progress(student: str, ledger: Ledger, circumstances: Circumstances) -> tuple[State, str]:
    """Whether the student's result is of the work that they have in place, and of today's master."""
    result, folder, attempts = ledger.result(student), circumstances.folders.get(student), circumstances.attempts
    choice = attempts.choices.get(student)
    if choice and (not choice.placed or (choice.attempt_id and not folder)):
        return State.UNGRADED, f"its attempt is not in place; run `psetkit collect {ledger.assignment}`"
    if not folder and (choice or not result):
        return State.MISSING, _why_no_zero(student, ledger, circumstances)
    if not result:
        return State.UNGRADED, "it has not been graded"
    if not result.digest:  # Stock nbgrader does not record which files it graded.
        return State.FINAL, ""
    graded = {each.digest for each in ledger.results[student]}
    applied, needed = set(result.decisions), [each.id for each in edits(student, ledger, result.digest)]
    if not folder:
        reason = "the files that were graded are gone from submitted/"
    elif result.digest != folder.digest:
        reason = "its files have changed since it was graded"
    elif result.master_digest != circumstances.master_digest:
        reason = "the master has changed since it was graded"
    elif not applied.issuperset(needed) or not applied.issubset(ledger.decision_ids):
        reason = "a repair, a remedy or a choice of notebook has changed since it was graded"
    elif result.doubts_sought and any(rival.digest not in graded for rival in attempts.rivals(student)):
        reason = "another attempt, which may be later, has not been graded"
    else:
        return State.FINAL, ""
    return State.STALE, reason


def _why_no_zero(student: str, ledger: Ledger, circumstances: Circumstances) -> str:
    """Why a student who has handed in nothing cannot be given 0 yet; empty if they can."""
    extension = _extension(student, ledger)
    if circumstances.unmatched:
        return "one of the unmatched files may be theirs"
    if extension.due and extension.due > circumstances.now:
        return "their extension has not run out"
    return "" if circumstances.folders or circumstances.submissions else "nobody's work has been collected"


def _doubts(graded: Grade, ledger: Ledger, circumstances: Circumstances) -> Iterator[Doubt]:
    """The doubts that could change a grade, whether or not they have been settled."""
    student, result, attempts = graded.student, graded.result, circumstances.attempts
    if result is None:
        if student.is_enrolled and not student.has_left and circumstances.unlisted:
            ids = ", ".join(circumstances.unlisted[:5]) + (" and others" if circumstances.unlisted[5:] else "")
            yield Doubt(DoubtKind.UNLISTED, f"They would get 0, but there is work under {ids}, on no class list.", ids)
        return
    chosen = attempts.chosen(student.id)
    best = graded.possible + sum(score.extra or 0.0 for score in graded.scores)
    # Work that is too late to earn anything scores 0, however a doubt about its answers is settled.
    if not best or _penalty(graded, best, circumstances) < best:
        yield from dict.fromkeys(doubt for score in graded.scores for doubt in score.doubts)
        yield from (doubt for doubt in result.doubts if not doubt.questions)
        if chosen and chosen.left_out and result.doubts_sought and not result.problem and graded.points < best:
            yield Doubt(DoubtKind.LEFT_OUT, f"Left out of attempt {chosen.id}: {'; '.join(chosen.left_out[:3])}.")
    for rival in attempts.rivals(student.id) if chosen and result.doubts_sought else ():
        other = next(each for each in ledger.results[student.id] if each.digest == rival.digest)
        lateness = _late_from(
            rival.time, rival.marked_late, graded.lateness.due, graded.lateness.extended, circumstances
        )
        penalty = _penalty(replace(graded, lateness=lateness), graded.points - graded.deduction, circumstances)
        if other.problem or penalty != graded.penalty or answers_differ(result.answers, other.answers):
            yield Doubt(DoubtKind.ORDER, f"It is not known whether {chosen}, which is graded, is later than {rival}.")


def _extension(student: str, ledger: Ledger, as_of: datetime | None = None) -> Extension:
    """The student's extension, today or at an earlier time."""
    earlier = [each for each in ledger.decided(Extension, student) if not as_of or each.at <= as_of]
    return earlier[-1] if earlier else Extension(student)


def _lateness(student: str, extension: Extension, result: Result | None, circumstances: Circumstances) -> Lateness:
    folder, attempt = circumstances.folders.get(student), circumstances.attempts.chosen(student)
    stock, class_due = circumstances.submissions.get(student, Submission()), circumstances.due
    submitted_at = folder.submitted_at if folder else None
    # With nbgrader alone, a time may have been set in the gradebook and nowhere else.
    if result and not result.digest and (not attempt or attempt.source == BY_HAND):
        submitted_at = submitted_at or stock.timestamp
    due = extension.due
    if not due and class_due:
        due = class_due + (stock.extension or timedelta())
    if due and class_due:
        due = max(due, class_due)  # The class's date may have moved past an extension.
    return _late_from(submitted_at, bool(attempt and attempt.marked_late), due, due != class_due, circumstances)


def _late_from(
    submitted_at: datetime | None, marker: bool, due: datetime | None, extended: bool, circumstances: Circumstances
) -> Lateness:
    policy, marked_late = circumstances.late_policy or LatePolicy(), marker and not submitted_at
    late_by = submitted_at - due if submitted_at and due else timedelta()
    if marked_late and not extended:
        # A marker doesn't say by how much, so it counts as the least lateness that costs anything.
        late_by = timedelta(minutes=policy.grace_minutes, seconds=1)
    return Lateness(submitted_at, due, extended, marked_late, late_by, days_late(late_by, policy))


def _penalty(graded: Grade, raw: float, circumstances: Circumstances) -> float:
    lateness = graded.lateness
    if graded.extension.waived or (lateness.extended and not lateness.days):
        return 0.0
    if circumstances.late_policy:
        return late_penalty(lateness.late_by, circumstances.late_policy, raw, graded.possible)
    return min(circumstances.submissions.get(graded.student.id, Submission()).penalty or 0.0, max(raw, 0.0))


def _held_if_fallen(graded: Grade, ledger: Ledger, circumstances: Circumstances) -> Grade:
    """Hold a grade that is lower than it was given out, by more than staff have since taken off on purpose.

    The earlier grade stands meanwhile. Where it cannot, being for other work or another maximum, there is no score.
    """
    # An id that is on no class list, and whose work has gone to its owner, is nobody.
    if (given := graded.given_out) is None or not (graded.handed_in or graded.student.is_enrolled):
        return graded
    dropped = [each for each in ledger.questions if each.id in given.points and counted(each, ledger) is not each]
    out_of = given.possible - sum(question.points for question in dropped)
    floor = (given.kept_from or given.score) - sum(given.points[question.id] for question in dropped)
    is_same_work = graded.result is not None and given.digest in ("", graded.result.digest)
    if is_same_work:
        floor -= _taken_off_since(given, graded, ledger, circumstances)
    has_same_maximum = abs(graded.possible - out_of) < ROUNDING
    share_fell = not has_same_maximum and graded.earned * out_of < min(floor, out_of) * graded.possible - ROUNDING
    if graded.earned > floor - ROUNDING and not share_fell:
        return graded
    before, now = f"{given.score:g} / {given.possible:g}", f"{graded.earned:g} / {graded.possible:g}"
    text = f"It was given out as {before}, and comes to {now}."
    highest = graded.possible + sum(score.extra or 0.0 for score in graded.scores)
    if is_same_work and has_same_maximum and floor < highest + ROUNDING:
        return replace(graded, kept=round(floor - graded.earned, 6), doubts=[Doubt(DoubtKind.FALL, text)])
    kind = DoubtKind.FALL_BY_MAXIMUM if is_same_work else DoubtKind.FALL_BY_ATTEMPT
    return replace(graded, state=State.HELD, reason="it is lower than was given out", doubts=[Doubt(kind, text)])


def _taken_off_since(given: GivenOut, graded: Grade, ledger: Ledger, circumstances: Circumstances) -> float:
    """What a student has lost by staff's acts on this very work: a new mark, a deduction, a shortened extension."""
    since, by_marks = given.at, 0.0
    for score in graded.scores:
        old, rubric = given.marks.get(score.question.id, _NO_MARK), ledger.rubrics[score.question.id]
        # By today's key and rubric, so that what those have changed is not put down to the marker.
        unchanged = replace(score, manual=old.score(score.question, rubric), extra=old.extra(rubric))
        by_marks += 0.0 if score.remedy else max(0.0, unchanged.points - score.points)
    by_repairs = sum(repair.deduction for repair in graded.repairs if repair.at > since)
    extension = _extension(graded.student.id, ledger, since)
    then = replace(
        graded, extension=extension, lateness=_lateness(graded.student.id, extension, graded.result, circumstances)
    )
    by_extension = graded.penalty - _penalty(then, graded.points - graded.deduction, circumstances)
    return by_marks + by_repairs + max(0.0, by_extension)
