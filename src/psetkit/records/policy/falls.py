"""Keep a grade that has been given out from falling unasked."""

from dataclasses import replace

from psetkit.grading.result import Doubt, DoubtKind
from psetkit.records.given_out import GivenOut
from psetkit.records.grades import Grade, Score, State
from psetkit.records.ledger import Ledger
from psetkit.records.policy.deadlines import extension_of
from psetkit.records.policy.ranking import Ranking
from psetkit.records.policy.scoring import NO_MARK, ROUNDING, counted


def held_if_fallen(graded: Grade, ranking: Ranking | None, ledger: Ledger) -> Grade:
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
    if is_same_work and ranking:
        floor -= _taken_off_since(given, graded, ranking, ledger)
    has_same_maximum = abs(graded.possible - out_of) < ROUNDING
    share_fell = not has_same_maximum and graded.earned * out_of < min(floor, out_of) * graded.possible - ROUNDING
    if graded.earned > floor - ROUNDING and not share_fell:
        return graded
    before, now = f"{given.score:g} / {given.possible:g}", f"{graded.earned:g} / {graded.possible:g}"
    text = f"It was given out as {before}, and comes to {now}."
    if graded.penalty and graded.slip_days and graded.slip_days.before < graded.slip_days.budget:
        text += f" Earlier assignments leave it {graded.slip_days.before} of {graded.slip_days.budget} slip days."
    highest = graded.possible + sum(score.extra or 0.0 for score in graded.scores)
    if is_same_work and has_same_maximum and floor < highest + ROUNDING:
        return replace(graded, kept=round(floor - graded.earned, 6), doubts=[Doubt(DoubtKind.FALL, text)])
    kind = DoubtKind.FALL_BY_MAXIMUM if is_same_work else DoubtKind.FALL_BY_ATTEMPT
    return replace(graded, state=State.HELD, reason="it is lower than was given out", doubts=[Doubt(kind, text)])


def _taken_off_since(given: GivenOut, graded: Grade, ranking: Ranking, ledger: Ledger) -> float:
    """What a student has lost by staff's acts on this very work: a new mark, a deduction, a shortened extension."""
    since = given.at
    by_staff = _lost_by_marks(given, graded.scores, ledger)
    by_staff += sum(repair.deduction for repair in graded.repairs if repair.at > since)
    if resubmission := graded.resubmitted:
        # An answer that the resubmission left as it was has one mark, which counts in both attempts.
        answers = {each.question.id: each.answer.digest for each in graded.scores}
        shared = [each for each in ranking.leader.first.scores if each.answer.digest == answers[each.question.id]]
        first = resubmission.first_points + _lost_by_marks(given, shared, ledger)
        by_staff = ranking.with_regained(first, graded.points - graded.deduction + by_staff) - graded.raw
    extension = extension_of(graded.student.id, ledger, since)
    by_extension = 0.0
    if extension != graded.extension:
        then = ranking.under(replace(ranking.allowance, extension=extension))
        by_extension = graded.penalty - then.net(ranking.leader.first, graded.raw).penalty
    return by_staff + max(0.0, by_extension)


def _lost_by_marks(given: GivenOut, scores: list[Score], ledger: Ledger) -> float:
    """The points that markers have taken off since the grade was given out."""
    lost = 0.0
    for score in scores:
        old, rubric = given.marks.get(score.question.id, NO_MARK), ledger.rubrics[score.question.id]
        # By today's key and rubric, so that what those have changed is not put down to the marker.
        unchanged = replace(score, manual=old.score(score.question, rubric), extra=old.extra(rubric))
        lost += 0.0 if score.remedy else max(0.0, unchanged.points - score.points)
    return lost
