"""Put a student's grade on an assignment together."""

from collections.abc import Iterable
from dataclasses import replace

from psetkit.grading.result import Doubt
from psetkit.records.circumstances import Circumstances
from psetkit.records.decisions import Repair
from psetkit.records.grades import Grade, Resubmitted, SlipDays, State
from psetkit.records.ledger import Ledger
from psetkit.records.policy.deadlines import Allowance, deadline_of, extension_of
from psetkit.records.policy.doubts import doubts_about, doubts_about_zero
from psetkit.records.policy.falls import held_if_fallen
from psetkit.records.policy.hand_ins import hand_ins, scale_of
from psetkit.records.policy.lateness import lateness_of, penalty_on
from psetkit.records.policy.progress import progress, why_no_zero
from psetkit.records.policy.ranking import Ranking
from psetkit.records.policy.scoring import possible_points, scores, settled_texts
from psetkit.records.policy.slip_days import slip_days_of


def grade(student: str, ledger: Ledger, circumstances: Circumstances) -> Grade:
    """A student's grade on an assignment."""
    slip_days = slip_days_of(student, circumstances)
    extension = extension_of(student, ledger)
    allowance = Allowance(student, extension, slip_days.usable if slip_days and not extension.excused else 0)
    if not circumstances.has_work(student, ledger):
        missing = _missing(allowance, slip_days, ledger, circumstances)
        if missing.reason:
            return missing
        return _withheld_unless_final(
            missing, doubts_about_zero(missing.student, circumstances), None, ledger, circumstances
        )
    ranking = Ranking(
        hand_ins(student, ledger, circumstances), allowance, scale_of(ledger, circumstances), circumstances
    )
    graded, folder = _of_attempt_in_place(ranking, slip_days, ledger, circumstances), circumstances.folders.get(student)
    if folder and folder.problem:
        return replace(graded, state=State.FAILED, reason=folder.problem, wanted=None)
    if graded.reason:
        return graded
    if graded.wanted:
        return replace(
            graded, state=State.STALE, reason=f"another attempt is next; run `psetkit grade {ledger.assignment}`"
        )
    return _withheld_unless_final(graded, doubts_about(graded, ranking, circumstances), ranking, ledger, circumstances)


def _missing(allowance: Allowance, slip_days: SlipDays | None, ledger: Ledger, circumstances: Circumstances) -> Grade:
    """The grade of a student who has handed in nothing."""
    deadline = deadline_of(allowance, None, circumstances)
    return Grade(
        student=circumstances.students[allowance.student],
        state=State.MISSING,
        reason=why_no_zero(deadline, slip_days.possibly_usable if slip_days else 0, circumstances),
        result=None,
        handed_in=False,
        scores=[],
        doubts=[],
        notes=[],
        extension=allowance.extension,
        lateness=lateness_of(None, False, deadline, circumstances),
        repairs=[],
        possible=_possible(ledger, circumstances),
        points=0.0,
        deduction=0.0,
        penalty=0.0,
        given_out=circumstances.given_out.get(allowance.student),
        slip_days=slip_days,
    )


def _of_attempt_in_place(
    ranking: Ranking, slip_days: SlipDays | None, ledger: Ledger, circumstances: Circumstances
) -> Grade:
    """The grade that the attempt in place comes to so far."""
    allowance, in_place, candidate = ranking.allowance, ranking.in_place, ranking.candidate_in_place
    student, result = allowance.student, ledger.result(allowance.student)
    state, reason = progress(student, ledger, circumstances)
    own = in_place.scores if in_place.result else scores(student, ledger)
    digest = result.digest if result else ""
    repairs, settled = ledger.decided(Repair, student, digest), settled_texts(student, ledger, digest)
    points = round(sum(score.points for score in own), 6)
    deduction = min(sum(repair.deduction for repair in repairs), max(points, 0.0))
    raw, resubmitted, possible = points - deduction, None, _possible(ledger, circumstances)
    if candidate.resubmission and circumstances.resubmission:
        raw = ranking.with_regained(candidate.first.high, raw)
        percent = circumstances.resubmission.regain_percent
        resubmitted = Resubmitted(in_place.time, candidate.first.high, percent, round(raw - candidate.first.high, 6))
    lateness, wanted = candidate.high.lateness, ranking.wanted
    return Grade(
        student=circumstances.students[student],
        state=state,
        reason=reason,
        result=result,
        handed_in=True,
        scores=own,
        doubts=[],
        notes=[note for note in result.notes if note not in settled] if result else [],
        extension=allowance.extension,
        lateness=lateness,
        repairs=repairs,
        possible=possible,
        points=points,
        deduction=deduction,
        penalty=penalty_on(raw, possible, lateness, allowance, circumstances),
        given_out=circumstances.given_out.get(student),
        slip_days=slip_days,
        resubmitted=resubmitted,
        passed_over=ranking.passed_over(),
        wanted=None if wanted is in_place else wanted.number,
    )


def _withheld_unless_final(
    graded: Grade, doubts: Iterable[Doubt], ranking: Ranking | None, ledger: Ledger, circumstances: Circumstances
) -> Grade:
    """Withhold a grade that is unmarked, in doubt, or lower than it was given out."""
    student, result, is_excused = graded.student.id, graded.result, graded.extension.excused
    settled = settled_texts(student, ledger, result.digest if result else "")
    if not is_excused and (unsettled := [doubt for doubt in doubts if doubt.text not in settled]):
        graded = replace(graded, doubts=unsettled)
    unmarked = sum(score.needs_mark for score in graded.scores)
    if result and result.problem and (unmarked or not graded.scores):
        attempt = circumstances.attempts.chosen(student)
        return replace(graded, state=State.FAILED, reason=(attempt and attempt.problem) or result.problem)
    if unmarked:
        return replace(graded, state=State.UNMARKED, reason=f"{unmarked} to mark")
    if graded.doubts:
        return replace(graded, state=State.DOUBTFUL, reason=", ".join(sorted({each.kind for each in graded.doubts})))
    return graded if is_excused else held_if_fallen(graded, ranking, ledger)


def _possible(ledger: Ledger, circumstances: Circumstances) -> float:
    """The assignment's maximum: by its questions once they are known, and until then by the settings."""
    return possible_points(ledger) if ledger.questions else circumstances.stated_points
