"""Doubts about how work arrived: when it was handed in, and for whom."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from psetkit.errors import first_few
from psetkit.grading.result import Doubt, DoubtKind
from psetkit.records.attempts import BY_HAND, Attempt, latest
from psetkit.records.circumstances import Circumstances
from psetkit.records.ledger import Student
from psetkit.records.policy.hand_ins import HandIn
from psetkit.records.policy.lateness import time_past
from psetkit.records.policy.ranking import Ranking
from psetkit.records.teams import DEFAULT_GROUP

_DELAYS = [timedelta(days=days, seconds=1) for days in (365, *range(30))]
"""How late work may really be. Each day matters, since work that is too late gives way to an earlier attempt."""
_NAMES_HAVE_TIMES = ("brightspace", "blackboard", "gradescope")
_ALONE_WITHOUT_A_TIME = "No time is known for this work, although most of the class's has one."


def time_doubts(ranking: Ranking, circumstances: Circumstances) -> Iterator[Doubt]:
    """Doubt each time that is unknown or contradicted, if another would change the grade or the slip days spent."""
    if ranking.in_place.result and not ranking.in_place.result.doubts_sought:
        return
    texts = []
    for hand_in in ranking.hand_ins:
        due, attempt = ranking.usual_due(hand_in), hand_in.attempt
        if due is None:
            continue
        if attempt and (flaw := _flaw_in_time(hand_in, attempt, due, ranking, circumstances)):
            text, others = f"Attempt {attempt.id} {flaw[0]}.", flaw[1]
        elif not (hand_in.time or (attempt and attempt.would_be_marked_late)) and circumstances.most_have_times:
            text, others = _ALONE_WITHOUT_A_TIME, _after(due)
        else:
            continue
        if any(_cost(ranking.supposing(hand_in, time)) != _cost(ranking) for time in others):
            texts.append(text)
    yield from (Doubt(DoubtKind.TIME, text) for text in dict.fromkeys(texts))


def unshared_work(student: str, circumstances: Circumstances) -> Iterator[Doubt]:
    """Doubt a grade if work has reached submitted/, or teams have changed, since `collect` last shared work out."""
    attempts = circumstances.attempts
    team, chosen = attempts.team_with(student), attempts.chosen(student)
    is_unseen = len(team) > 1 and any(each in circumstances.folders and not attempts.chosen(each) for each in team)
    if is_unseen or (student not in attempts.owners(chosen) if chosen else attempts.of(student)):
        text = f"Their team's work has not been shared out. Run `psetkit collect {attempts.assignment}`."
        yield Doubt(DoubtKind.TEAM, text)


def strangers_work(ranking: Ranking, circumstances: Circumstances) -> Iterator[Doubt]:
    """Doubt work that counts for several students only because none of them is in a group."""
    theirs = circumstances.attempts.of(ranking.allowance.student)
    for attempt in (_before_edits(each.attempt, theirs) for each in ranking.leader.parts):
        if attempt and attempt.is_default_groups and attempt.group_name and len(attempt.students) > 1:
            text = f"Attempt {attempt.id} is from Moodle's {attempt.group_name}, so from anyone who is in no group."
            yield Doubt(DoubtKind.TEAM, text)
        elif attempt and attempt.is_default_groups_copy and len(circumstances.attempts.with_default_groups_copy) > 1:
            text = (
                f"Attempt {attempt.id} is a copy from Moodle's {DEFAULT_GROUP}, so from anyone who is in no group. "
                f"If it is not theirs, run `psetkit collect {attempt.assignment} --ignore {attempt.id}`."
            )
            yield Doubt(DoubtKind.TEAM, text)


def _before_edits(attempt: Attempt | None, theirs: list[Attempt]) -> Attempt | None:
    """The collected attempt that work in submitted/ may be an edit of. To edit it says nothing of whose it is."""
    if attempt is None or attempt.source != BY_HAND:
        return attempt
    collected = [each for each in theirs if each.id < attempt.id and each.source != BY_HAND]
    return latest(collected) if collected else attempt


def possible_teams(student: Student, circumstances: Circumstances) -> Iterator[Doubt]:
    """Doubt a zero for missing work, if someone else's work may count for the student."""
    attempts, teams = circumstances.attempts, circumstances.attempts.teams
    if student.has_left:
        return
    own = teams.name_of(student.id)
    groups = sorted(
        {each.group_name for each in attempts.unknown_groups if own in (None, teams.named(each.group_name))}
    )
    if groups:
        text = f"They would get 0, but may be in a group that handed in work: {first_few(groups)}."
        yield Doubt(DoubtKind.TEAM, text)
    elif busy := [each for each in attempts.team_with(student.id) if attempts.chosen(each)]:
        yield Doubt(DoubtKind.TEAM, f"They would get 0, but their teammate {busy[0]} has work apart from the team.")


def _cost(ranking: Ranking) -> tuple[float, int]:
    """What an attempt's time bears on: the points earned, and the slip days spent."""
    return ranking.leader.high.earned, ranking.leader.high.lateness.slip_days


def _after(moment: datetime) -> list[datetime]:
    """Later times to try in place of one that is in doubt."""
    return [moment + delay for delay in _DELAYS]


def _flaw_in_time(
    hand_in: HandIn, attempt: Attempt, due: datetime, ranking: Ranking, circumstances: Circumstances
) -> tuple[str, list[datetime]] | None:
    """What is wrong with an attempt's time, and when the attempt may really have come."""
    earlier = [
        each
        for each in circumstances.attempts.of(ranking.allowance.student)
        if each.id < attempt.id and each.source == attempt.source != BY_HAND and not each.is_apart_from(attempt)
    ]
    is_punctual = attempt.source == "canvas" and not attempt.marked_late
    if not hand_in.time:
        if attempt.marked_late:
            return "is marked late, and no time says by how much", _after(due)
        if attempt.source in _NAMES_HAVE_TIMES:
            return f"has a date that could not be read, in {attempt.entry}", _after(due)
        if not is_punctual and (timed := [each for each in earlier if each.time]):
            return f"has no time, although the earlier attempt {timed[-1].id} has one", _after(due)
        return None
    when = circumstances.settings.local(hand_in.time)
    is_late = time_past(due, hand_in.time) > timedelta()
    if is_punctual:
        return (f"is not marked late, but its time is {when}", [due]) if is_late else None
    if attempt.marked_late and not is_late:
        return f"is marked late, but its time is {when}", _after(due)
    for each in earlier:
        if each.listed_at == hand_in.time and not (each.serial and each.serial == attempt.serial):
            return f"has the time of the earlier attempt {each.id}, {when}", _after(max(due, hand_in.time))
    return None
