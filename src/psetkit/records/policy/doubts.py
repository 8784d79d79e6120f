"""The doubts that could change a grade, whether or not they have been settled."""

from collections.abc import Iterator
from dataclasses import replace

from psetkit.errors import did_you_mean, first_few
from psetkit.grading.result import Doubt, DoubtKind, answers_differ
from psetkit.records.circumstances import Circumstances
from psetkit.records.grades import Grade, SlipDays
from psetkit.records.ledger import StockSubmission, Student
from psetkit.records.policy.arrival import possible_teams, strangers_work, time_doubts, unshared_work
from psetkit.records.policy.hand_ins import HandIn, doubts_on_whole
from psetkit.records.policy.ranking import Ranking


def doubts_about_zero(student: Student, circumstances: Circumstances) -> Iterator[Doubt]:
    """The reasons to think that a student who has no work may have handed some in."""
    if student.is_enrolled and not student.has_left and circumstances.unlisted:
        ids = first_few(circumstances.unlisted)
        yield Doubt(DoubtKind.UNLISTED, f"They would get 0, but there is work under {ids}, on no class list.", ids)
    yield from unshared_work(student.id, circumstances)
    yield from possible_teams(student, circumstances)


def doubts_about(graded: Grade, ranking: Ranking, circumstances: Circumstances) -> Iterator[Doubt]:
    """Every doubt about the grade of a student who has work."""
    best = graded.possible + sum(score.extra or 0.0 for score in graded.scores)
    # Work that is too late to earn anything scores 0, however a doubt about its answers is settled.
    if graded.result and (not best or ranking.net(ranking.leader.first, best).earned > 0):
        yield from dict.fromkeys(doubt for score in graded.scores for doubt in score.doubts)
        yield from doubts_on_whole(ranking.in_place.attempt, graded.result, graded.points < best)
    yield from (doubt for doubt, _ in doubts_about_order(ranking, circumstances))
    yield from unshared_work(graded.student.id, circumstances)
    yield from strangers_work(ranking, circumstances)
    yield from doubts_about_lateness(ranking, circumstances)
    yield from _about_late_plugin(graded, circumstances)
    if graded.slip_days:
        yield from _about_slip_days(graded.slip_days, ranking)


def doubts_about_lateness(ranking: Ranking, circumstances: Circumstances) -> Iterator[Doubt]:
    """The doubts about when work came or was due. They bear on the slip days that it takes too."""
    yield from time_doubts(ranking, circumstances)
    yield from _about_resubmissions(ranking, circumstances)
    yield from _about_sections(circumstances.students[ranking.allowance.student], ranking, circumstances)


def doubts_about_order(ranking: Ranking, circumstances: Circumstances) -> Iterator[tuple[Doubt, HandIn]]:
    """The doubts about which attempt is the latest, each with the other attempt that may be."""
    first, student = ranking.leader.first, ranking.allowance.student
    if circumstances.seeks_best or not (first.attempt and first.result and first.result.doubts_sought):
        return
    rivals = circumstances.attempts.rivals(student, first.attempt)
    for rival in (each for each in ranking.ordinary if each.attempt in rivals):
        if ranking.is_zeroed(ranking.net(rival, rival.high)):
            continue
        other = rival.result
        costs_otherwise = ranking.net(rival, first.high).merit != ranking.net(first, first.high).merit
        if not other or other.problem or costs_otherwise or answers_differ(first.result.answers, other.answers):
            if rival.attempt and rival.attempt.is_apart_from(first.attempt):
                text = f"One member's {first.attempt} is graded, and another's {rival.attempt} would score otherwise."
                yield Doubt(DoubtKind.MEMBER, text), rival
            else:
                text = f"It is not known whether {first.attempt}, which is graded, is later than {rival.attempt}."
                yield Doubt(DoubtKind.ORDER, text), rival


def _about_resubmissions(ranking: Ranking, circumstances: Circumstances) -> Iterator[Doubt]:
    """Doubt each attempt that has no time, if it would count otherwise as a resubmission."""
    rule = circumstances.resubmission
    if not rule or circumstances.now < circumstances.settings.zoned(rule.opens):
        return
    for each in ranking.ordinary:
        # That Canvas did not mark it late says nothing: the resubmission may have its own due date there.
        if each.time or each is ranking.hand_ins[0] or ranking.is_chosen(each):
            continue
        # The least counts too: full marks are worth less as a resubmission, unless the first attempt has them as well.
        ours, supposed = ranking.leader, ranking.supposing(each, circumstances.settings.zoned(rule.due)).leader
        if (supposed.low.merit, supposed.high.merit) != (ours.low.merit, ours.high.merit):
            yield Doubt(DoubtKind.TIME, f"No time is known for {each.attempt}, which may be a resubmission.")


def _about_sections(student: Student, ranking: Ranking, circumstances: Circumstances) -> Iterator[Doubt]:
    """Doubt a grade that a dated section with no students would change, since its name may be misspelt."""
    if not circumstances.unknown_sections or circumstances.date_of(student.sections):
        return
    for name, due in circumstances.unknown_sections.items():
        allowance = replace(ranking.allowance, supposed_due=due)
        if ranking.would_differ(allowance) or ranking.under(allowance).leader.high.merit != ranking.leader.high.merit:
            offer = did_you_mean(name, student.sections)
            yield Doubt(DoubtKind.SECTION, f"The due date of {name} would change this grade.{offer}", name)


def _about_late_plugin(graded: Grade, circumstances: Circumstances) -> Iterator[Doubt]:
    """Doubt work that is or may be late, if the course's own plugin may never have seen it."""
    student, lateness = graded.student.id, graded.lateness
    if not circumstances.has_late_plugin or graded.extension.waived or lateness.is_on_time or graded.points <= 0:
        return
    stored = circumstances.submissions.get(student, StockSubmission())
    if stored.timestamp and circumstances.has_outdated_penalty(student, lateness.submitted_at):
        when = circumstances.settings.local(stored.timestamp)
        text = f"The late plugin's penalty of {stored.penalty:g} is for work that came at another time, {when}."
        yield Doubt(DoubtKind.LATE_PLUGIN, text)
    elif lateness.days and stored.penalty is None and graded.result and graded.result.digest:
        yield Doubt(DoubtKind.LATE_PLUGIN, "The work is late, and psetkit does not run the course's late plugin.")


def _about_slip_days(slip_days: SlipDays, ranking: Ranking) -> Iterator[Doubt]:
    """Doubt a grade that depends on how many slip days earlier assignments turn out to take."""
    others = {min(days, slip_days.most) for days in slip_days.possibly_before} - {ranking.allowance.slip_days}
    for days in others:
        if ranking.would_differ(replace(ranking.allowance, slip_days=days)):
            names = " and ".join(slip_days.unknown)
            yield Doubt(DoubtKind.SLIP_DAYS, f"This grade depends on the slip days spent on {names}.", names)
            return
