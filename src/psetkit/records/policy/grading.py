"""Put a student's grade on an assignment together."""

from collections.abc import Iterable
from dataclasses import replace

from psetkit.grading.result import Doubt
from psetkit.records.circumstances import Circumstances
from psetkit.records.decisions import Repair
from psetkit.records.grades import Grade, Resubmitted, SlipDays, State
from psetkit.records.ledger import Ledger
from psetkit.records.policy.counting import Counting
from psetkit.records.policy.deadlines import Terms, deadline_of, extension_of
from psetkit.records.policy.doubts import doubts_about, doubts_about_zero
from psetkit.records.policy.falls import held_if_fallen
from psetkit.records.policy.hand_ins import hand_ins, scale_of
from psetkit.records.policy.lateness import lateness_of, penalty_on
from psetkit.records.policy.progress import progress, why_no_zero
from psetkit.records.policy.scoring import possible_points, scores, settled_texts
from psetkit.records.policy.slip_days import slip_days_of


def grade(student: str, ledger: Ledger, circumstances: Circumstances) -> Grade:
    """A student's grade on an assignment."""
    slip_days = slip_days_of(student, circumstances)
    extension = extension_of(student, ledger)
    terms = Terms(student, extension, slip_days.usable if slip_days and not extension.excused else 0)
    if not circumstances.has_work(student, ledger):
        missing = _missing(terms, slip_days, ledger, circumstances)
        if missing.reason:
            return missing
        return _checked(missing, doubts_about_zero(missing.student, circumstances), None, ledger, circumstances)
    counting = Counting(hand_ins(student, ledger, circumstances), terms, scale_of(ledger, circumstances), circumstances)
    graded, folder = _as_it_stands(counting, slip_days, ledger, circumstances), circumstances.folders.get(student)
    if folder and folder.problem:
        return replace(graded, state=State.FAILED, reason=folder.problem, wanted=None)
    if graded.reason:
        return graded
    if graded.wanted:
        return replace(
            graded, state=State.STALE, reason=f"another attempt is next; run `psetkit grade {ledger.assignment}`"
        )
    return _checked(graded, doubts_about(graded, counting, circumstances), counting, ledger, circumstances)


def _missing(terms: Terms, slip_days: SlipDays | None, ledger: Ledger, circumstances: Circumstances) -> Grade:
    deadline = deadline_of(terms, None, circumstances)
    return Grade(
        student=circumstances.students[terms.student],
        state=State.MISSING,
        reason=why_no_zero(deadline, slip_days.possibly_usable if slip_days else 0, circumstances),
        result=None,
        handed_in=False,
        scores=[],
        doubts=[],
        notes=[],
        extension=terms.extension,
        lateness=lateness_of(None, False, deadline, circumstances),
        repairs=[],
        possible=_possible(ledger, circumstances),
        points=0.0,
        deduction=0.0,
        penalty=0.0,
        given_out=circumstances.given_out.get(terms.student),
        slip_days=slip_days,
    )


def _as_it_stands(
    counting: Counting, slip_days: SlipDays | None, ledger: Ledger, circumstances: Circumstances
) -> Grade:
    """The grade that the attempt in place comes to so far."""
    terms, in_place, way = counting.terms, counting.in_place, counting.way_in_place
    student, result = terms.student, ledger.result(terms.student)
    state, reason = progress(student, ledger, circumstances)
    own = in_place.scores if in_place.result else scores(student, ledger)
    digest = result.digest if result else ""
    repairs, settled = ledger.decided(Repair, student, digest), settled_texts(student, ledger, digest)
    points = round(sum(score.points for score in own), 6)
    deduction = min(sum(repair.deduction for repair in repairs), max(points, 0.0))
    raw, resubmitted, possible = points - deduction, None, _possible(ledger, circumstances)
    if way.again and circumstances.resubmission:
        raw = counting.with_regained(way.first.high, raw)
        percent = circumstances.resubmission.regain_percent
        resubmitted = Resubmitted(in_place.time, way.first.high, percent, round(raw - way.first.high, 6))
    lateness, wanted = way.high.lateness, counting.wanted
    return Grade(
        student=circumstances.students[student],
        state=state,
        reason=reason,
        result=result,
        handed_in=True,
        scores=own,
        doubts=[],
        notes=[note for note in result.notes if note not in settled] if result else [],
        extension=terms.extension,
        lateness=lateness,
        repairs=repairs,
        possible=possible,
        points=points,
        deduction=deduction,
        penalty=penalty_on(raw, possible, lateness, terms, circumstances),
        given_out=circumstances.given_out.get(student),
        slip_days=slip_days,
        resubmitted=resubmitted,
        passed_over=counting.passed_over(),
        wanted=None if wanted is in_place else wanted.number,
    )


def _checked(
    graded: Grade, doubts: Iterable[Doubt], counting: Counting | None, ledger: Ledger, circumstances: Circumstances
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
    return graded if is_excused else held_if_fallen(graded, counting, ledger)


def _possible(ledger: Ledger, circumstances: Circumstances) -> float:
    return possible_points(ledger) if ledger.questions else circumstances.stated_points
