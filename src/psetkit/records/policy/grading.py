"""Put a student's grade on an assignment together."""

from dataclasses import replace

from psetkit.records.circumstances import Circumstances
from psetkit.records.decisions import Repair
from psetkit.records.grades import Grade, State
from psetkit.records.ledger import Ledger
from psetkit.records.policy.doubts import doubts_about
from psetkit.records.policy.falls import held_if_fallen
from psetkit.records.policy.lateness import extension_of, lateness_of, penalty_on
from psetkit.records.policy.progress import progress
from psetkit.records.policy.scoring import possible_points, scores, settled_texts


def grade(student: str, ledger: Ledger, circumstances: Circumstances) -> Grade:
    """A student's grade on an assignment."""
    result, folder = ledger.result(student), circumstances.folders.get(student)
    state, reason = progress(student, ledger, circumstances)
    handed_in = state is not State.MISSING
    own = scores(student, ledger) if handed_in else []
    digest = result.digest if result and handed_in else ""
    extension = extension_of(student, ledger)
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
        lateness=lateness_of(student, extension, result if handed_in else None, circumstances),
        repairs=repairs,
        possible=possible_points(ledger) if ledger.questions else circumstances.stated_points,
        points=points,
        deduction=min(sum(repair.deduction for repair in repairs), max(points, 0.0)),
        penalty=0.0,
        given_out=circumstances.given_out.get(student),
    )
    graded = replace(graded, penalty=penalty_on(graded, points - graded.deduction, circumstances))
    if folder and folder.problem:
        return replace(graded, state=State.FAILED, reason=folder.problem)
    if reason:
        return graded
    doubts = [] if extension.excused else doubts_about(graded, ledger, circumstances)
    graded = replace(graded, doubts=[doubt for doubt in doubts if doubt.text not in settled])
    unmarked = sum(score.needs_mark for score in own)
    if result and result.problem and (unmarked or not own):
        attempt = circumstances.attempts.chosen(student)
        return replace(graded, state=State.FAILED, reason=(attempt and attempt.problem) or result.problem)
    if unmarked:
        return replace(graded, state=State.UNMARKED, reason=f"{unmarked} to mark")
    if graded.doubts:
        return replace(graded, state=State.DOUBTFUL, reason=", ".join(sorted({each.kind for each in graded.doubts})))
    return graded if extension.excused else held_if_fallen(graded, ledger, circumstances)
