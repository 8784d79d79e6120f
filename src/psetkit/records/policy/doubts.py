"""The doubts that could change a grade."""

from collections.abc import Iterator
from dataclasses import replace

from psetkit.grading.result import Doubt, DoubtKind, answers_differ
from psetkit.records.circumstances import Circumstances
from psetkit.records.grades import Grade
from psetkit.records.ledger import Ledger
from psetkit.records.policy.lateness import late_from, penalty_on


def doubts_about(graded: Grade, ledger: Ledger, circumstances: Circumstances) -> Iterator[Doubt]:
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
    if not best or penalty_on(graded, best, circumstances) < best:
        yield from dict.fromkeys(doubt for score in graded.scores for doubt in score.doubts)
        yield from (doubt for doubt in result.doubts if not doubt.questions)
        if chosen and chosen.left_out and result.doubts_sought and not result.problem and graded.points < best:
            yield Doubt(DoubtKind.LEFT_OUT, f"Left out of attempt {chosen.id}: {'; '.join(chosen.left_out[:3])}.")
    for rival in attempts.rivals(student.id) if chosen and result.doubts_sought else ():
        other = next(each for each in ledger.results[student.id] if each.digest == rival.digest)
        lateness = late_from(
            rival.time, rival.marked_late, graded.lateness.due, graded.lateness.extended, circumstances
        )
        penalty = penalty_on(replace(graded, lateness=lateness), graded.points - graded.deduction, circumstances)
        if other.problem or penalty != graded.penalty or answers_differ(result.answers, other.answers):
            yield Doubt(DoubtKind.ORDER, f"It is not known whether {chosen}, which is graded, is later than {rival}.")
