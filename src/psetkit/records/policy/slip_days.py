"""What the assignments that were due earlier have left of a student's slip days."""

from collections.abc import Iterable

from psetkit.grading.result import Doubt
from psetkit.records.circumstances import Circumstances
from psetkit.records.decisions import ExtraSlipDays
from psetkit.records.grades import SlipDays
from psetkit.records.ledger import Ledger
from psetkit.records.policy.deadlines import Allowance, deadline_of, extension_of
from psetkit.records.policy.doubts import doubts_about_lateness, doubts_about_order, doubts_about_zero
from psetkit.records.policy.hand_ins import hand_ins, scale_of
from psetkit.records.policy.lateness import lateness_of
from psetkit.records.policy.ranking import Ranking
from psetkit.records.policy.scoring import settled_texts


def slip_days_of(student: str, circumstances: Circumstances) -> SlipDays | None:
    """The slip days that earlier assignments leave a student; None if they have none this term.

    They are spent in order of due date. Where that is not known yet, every number that may be left is kept.
    """
    budget = circumstances.settings.late_policy.slip_days
    if granted := circumstances.standing(ExtraSlipDays, student):
        budget += granted[-1].days
    if not budget:
        return None
    left, possibly, unknown = budget, {budget}, []
    for ledger, earlier in circumstances.earlier:
        if earlier.may_be_late(student):
            spent = {days: _spent(student, min(days, earlier.most_slip_days), ledger, earlier) for days in possibly}
            if any(len(set(each)) > 1 for each in spent.values()):
                unknown.append(ledger.assignment)
            left -= spent[left][0]
            possibly = {days - each for days in possibly for each in spent[days]}
    return SlipDays(budget, left, frozenset(possibly), tuple(unknown), circumstances.most_slip_days)


def _spent(student: str, usable: int, ledger: Ledger, circumstances: Circumstances) -> list[int]:
    """The days that an assignment takes as things stand, then any that it may turn out to take."""
    allowance = Allowance(student, extension_of(student, ledger), usable)
    if not usable or allowance.extension.excused or allowance.extension.waived:
        return [0]
    if not circumstances.has_work(student, ledger):
        who = circumstances.students.get(student)
        is_in_doubt = who and _any_open(doubts_about_zero(who, circumstances), student, "", ledger)
        may_have_work = is_in_doubt or circumstances.unmatched or not circumstances.is_collected
        return [0, *_for_unknown_time(allowance, circumstances)] if may_have_work else [0]
    ranking = Ranking(
        hand_ins(student, ledger, circumstances), allowance, scale_of(ledger, circumstances), circumstances
    )
    spent = [each.lateness.slip_days for candidate in ranking.candidates for each in (candidate.high, candidate.low)]
    result, folder = ledger.result(student), circumstances.folders.get(student)
    doubts, digest = doubts_about_lateness(ranking, circumstances), result.digest if result else ""
    if (folder and folder.problem) or _any_open(doubts, student, digest, ledger):
        spent += range(usable + 1)
    for doubt, rival in doubts_about_order(ranking, circumstances):
        if _any_open([doubt], student, digest, ledger):
            spent += [ranking.net(rival, raw).lateness.slip_days for raw in (rival.high, rival.low)]
    return spent


def _any_open(doubts: Iterable[Doubt], student: str, digest: str, ledger: Ledger) -> bool:
    """Whether any of these doubts has not been settled."""
    return any(doubt.text not in settled_texts(student, ledger, digest) for doubt in doubts)


def _for_unknown_time(allowance: Allowance, circumstances: Circumstances) -> range:
    """The days that work may take if it has come at any time until now."""
    deadline = deadline_of(allowance, None, circumstances)
    days = 0
    while days < allowance.slip_days and lateness_of(circumstances.now, False, deadline, circumstances, days).days:
        days += 1
    return range(1, days + 1)
