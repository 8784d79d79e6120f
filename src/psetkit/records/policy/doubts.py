"""The doubts that could change a grade, whether or not they have been settled."""

from collections.abc import Iterator
from dataclasses import replace

from psetkit.errors import did_you_mean
from psetkit.grading.result import Doubt, DoubtKind, answers_differ
from psetkit.records.circumstances import Circumstances
from psetkit.records.grades import Grade, SlipDays
from psetkit.records.ledger import Student
from psetkit.records.policy.arrival import possible_teams, strangers_work, time_doubts, unshared_work
from psetkit.records.policy.counting import Counting
from psetkit.records.policy.hand_ins import HandIn, doubts_on_whole


def doubts_about_zero(student: Student, circumstances: Circumstances) -> Iterator[Doubt]:
    if student.is_enrolled and not student.has_left and circumstances.unlisted:
        ids = ", ".join(circumstances.unlisted[:5]) + (" and others" if circumstances.unlisted[5:] else "")
        yield Doubt(DoubtKind.UNLISTED, f"They would get 0, but there is work under {ids}, on no class list.", ids)
    yield from unshared_work(student.id, circumstances)
    yield from possible_teams(student, circumstances)


def doubts_about(graded: Grade, counting: Counting, circumstances: Circumstances) -> Iterator[Doubt]:
    best = graded.possible + sum(score.extra or 0.0 for score in graded.scores)
    # Work that is too late to earn anything scores 0, however a doubt about its answers is settled.
    if graded.result and (not best or counting.outcome(counting.way.first, best).earned > 0):
        yield from dict.fromkeys(doubt for score in graded.scores for doubt in score.doubts)
        yield from doubts_on_whole(counting.in_place.attempt, graded.result, graded.points < best)
    yield from (doubt for doubt, _ in doubts_about_order(counting, circumstances))
    yield from unshared_work(graded.student.id, circumstances)
    yield from strangers_work(counting, circumstances)
    yield from doubts_about_lateness(counting, circumstances)
    if graded.slip_days:
        yield from _about_slip_days(graded.slip_days, counting)


def doubts_about_lateness(counting: Counting, circumstances: Circumstances) -> Iterator[Doubt]:
    """Those about when work came or was due. They bear on the slip days that it takes, as well as on its grade."""
    yield from time_doubts(counting, circumstances)
    yield from _about_resubmissions(counting, circumstances)
    yield from _about_sections(circumstances.students[counting.terms.student], counting, circumstances)


def doubts_about_order(counting: Counting, circumstances: Circumstances) -> Iterator[tuple[Doubt, HandIn]]:
    """Each with the other attempt that may be the one to count."""
    first, student = counting.way.first, counting.terms.student
    if circumstances.seeks_best or not (first.attempt and first.result and first.result.doubts_sought):
        return
    rivals = circumstances.attempts.rivals(student, first.attempt)
    for rival in (each for each in counting.ordinary if each.attempt in rivals):
        if counting.is_zeroed(counting.outcome(rival, rival.high)):
            continue
        other = rival.result
        costs_otherwise = counting.outcome(rival, first.high).merit != counting.outcome(first, first.high).merit
        if not other or other.problem or costs_otherwise or answers_differ(first.result.answers, other.answers):
            if rival.attempt and rival.attempt.is_apart_from(first.attempt):
                text = f"One member's {first.attempt} is graded, and another's {rival.attempt} would score otherwise."
                yield Doubt(DoubtKind.MEMBER, text), rival
            else:
                text = f"It is not known whether {first.attempt}, which is graded, is later than {rival.attempt}."
                yield Doubt(DoubtKind.ORDER, text), rival


def _about_resubmissions(counting: Counting, circumstances: Circumstances) -> Iterator[Doubt]:
    rule = circumstances.resubmission
    if not rule or circumstances.now < circumstances.settings.zoned(rule.opens):
        return
    for each in counting.ordinary:
        # That Canvas did not mark it late says nothing: the resubmission may have its own due date there.
        if each.time or each is counting.hand_ins[0] or counting.is_chosen(each):
            continue
        # The least counts too: full marks are worth less as a resubmission, unless the first attempt has them as well.
        ours, supposed = counting.way, counting.supposing(each, circumstances.settings.zoned(rule.due)).way
        if (supposed.low.merit, supposed.high.merit) != (ours.low.merit, ours.high.merit):
            yield Doubt(DoubtKind.TIME, f"No time is known for {each.attempt}, which may be a resubmission.")


def _about_sections(student: Student, counting: Counting, circumstances: Circumstances) -> Iterator[Doubt]:
    """A section that has a date and no students may be misspelt, and be this student's."""
    if not circumstances.unknown_sections or circumstances.date_of(student.sections):
        return
    for name, due in circumstances.unknown_sections.items():
        terms = replace(counting.terms, supposed_due=due)
        if counting.would_differ(terms) or counting.under(terms).way.high.merit != counting.way.high.merit:
            offer = did_you_mean(name, student.sections)
            yield Doubt(DoubtKind.SECTION, f"The due date of {name} would change this grade.{offer}", name)


def _about_slip_days(slip_days: SlipDays, counting: Counting) -> Iterator[Doubt]:
    others = {min(days, slip_days.most) for days in slip_days.possibly_before} - {counting.terms.slip_days}
    for days in others:
        if counting.would_differ(replace(counting.terms, slip_days=days)):
            names = " and ".join(slip_days.unknown)
            yield Doubt(DoubtKind.SLIP_DAYS, f"This grade depends on the slip days spent on {names}.", names)
            return
