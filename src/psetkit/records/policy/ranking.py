"""Which of a student's attempts counts: the latest, the best, or one with a resubmission.

Attempts are marked one at a time, in submitted/. The one that may yet come to the most goes first, so an attempt that
cannot count is never marked.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from psetkit.records.circumstances import Circumstances
from psetkit.records.grades import Fate, Lateness, PassedOver
from psetkit.records.policy.deadlines import Allowance, deadline_of
from psetkit.records.policy.hand_ins import HandIn
from psetkit.records.policy.lateness import charge, lateness_of, penalty_on, time_past


@dataclass(frozen=True, slots=True)
class NetPoints:
    """What some points come to, once lateness has been charged."""

    raw: float
    lateness: Lateness
    penalty: float

    @property
    def earned(self) -> float:
        return round(self.raw - self.penalty, 6)

    @property
    def merit(self) -> tuple[float, int]:
        """Of two that earn the same, the one that spends fewer slip days is the better."""
        return self.earned, -self.lateness.slip_days


@dataclass(frozen=True, slots=True, eq=False)
class Candidate:
    """What a grade may come from: an attempt, or an attempt and a resubmission."""

    first: HandIn
    resubmission: HandIn | None
    low: NetPoints
    high: NetPoints

    @property
    def parts(self) -> list[HandIn]:
        return [self.first, self.resubmission] if self.resubmission else [self.first]

    @property
    def is_finished(self) -> bool:
        return all(each.is_finished for each in self.parts)

    @property
    def shown(self) -> HandIn:
        """The attempt to have in place: the first that needs work, or else the last."""
        return next((each for each in self.parts if not each.is_finished), self.parts[-1])


class Ranking:
    """One student's attempts, ranked by which counts under one allowance."""

    def __init__(
        self, hand_ins: list[HandIn], allowance: Allowance, possible: float, circumstances: Circumstances
    ) -> None:
        self.hand_ins, self.allowance, self._possible, self._circumstances = (
            hand_ins,
            allowance,
            possible,
            circumstances,
        )
        self.in_place = next(each for each in hand_ins if each.is_in_place)
        self._deadlines = {each: deadline_of(allowance, each.attempt, circumstances) for each in hand_ins}
        self._passed_over: dict[HandIn, Fate] = {}
        self.ordinary, self.resubmissions = self._in_the_running()
        self.candidates = self._live_candidates()
        """The candidates that may turn out to count. The first is the one that does, as things stand."""

    @property
    def leader(self) -> Candidate:
        """The candidate that counts, as things stand."""
        return self.candidates[0]

    @property
    def wanted(self) -> HandIn:
        """The attempt that should be in place. All that may count are graded before any is marked."""
        ungraded = [each for candidate in self.candidates for each in candidate.parts if not each.result]
        if ungraded and self._circumstances.compares_attempts:
            return self.in_place if self.in_place in ungraded else ungraded[0]
        if not self.leader.is_finished and not self.in_place.is_finished and self._circumstances.seeks_best:
            # Marking that has begun goes on for as long as it can matter.
            return (
                self.in_place
                if any(candidate.shown is self.in_place for candidate in self.candidates)
                else self.leader.shown
            )
        return self.leader.shown

    @property
    def candidate_in_place(self) -> Candidate:
        """The candidate that the attempt in place is part of, or else that attempt alone."""
        return next(
            (candidate for candidate in self.candidates if candidate.shown is self.in_place), None
        ) or self._candidate(self.in_place)

    def passed_over(self) -> list[PassedOver]:
        """The attempts that are no part of the grade, once that is known."""
        if len(self.hand_ins) == 1 or len(self.candidates) > 1:
            return []
        fates = dict.fromkeys(self.ordinary, Fate.NO_BETTER if self._circumstances.seeks_best else Fate.REPLACED)
        fates |= dict.fromkeys(self.resubmissions, Fate.REGAINS_NOTHING) | self._passed_over
        return [
            PassedOver(each.number, each.time, fates[each]) for each in self.hand_ins if each not in self.leader.parts
        ]

    def would_differ(self, allowance: Allowance) -> bool:
        """Whether another allowance could give another grade."""
        ours, theirs = self.leader, self.under(allowance).leader
        return (ours.low.earned, ours.high.earned) != (theirs.low.earned, theirs.high.earned)

    def under(self, allowance: Allowance) -> "Ranking":
        """The ranking as it would be under another allowance."""
        return Ranking(self.hand_ins, allowance, self._possible, self._circumstances)

    def supposing(self, hand_in: HandIn, time: datetime) -> "Ranking":
        """The ranking as it would be if an attempt had come at another time."""
        moved = [replace(each, time=time) if each is hand_in else each for each in self.hand_ins]
        return Ranking(moved, self.allowance, self._possible, self._circumstances)

    def usual_due(self, hand_in: HandIn) -> datetime | None:
        """An attempt's due date, before any accommodation, extension or slip day."""
        return self._deadlines[hand_in].usual

    def is_chosen(self, hand_in: HandIn) -> bool:
        """Whether staff have chosen this attempt."""
        choice = self._circumstances.attempts.choices.get(self.allowance.student)
        return bool(choice and choice.pinned == hand_in.number)

    def net(self, hand_in: HandIn, raw: float) -> NetPoints:
        """What these points come to, if they were handed in when this attempt was."""
        deadline, circumstances = self._deadlines[hand_in], self._circumstances
        lateness = lateness_of(hand_in.time, hand_in.marked_late, deadline, circumstances)
        return NetPoints(raw, *charge(raw, self._possible, lateness, deadline, self.allowance, circumstances))

    def with_regained(self, first: float, resubmission: float) -> float:
        """The first attempt's points, plus a share of what the resubmission adds, up to full marks."""
        rule = self._circumstances.resubmission
        share = rule.regain_percent / 100 if rule else 0.0
        return round(first + share * max(0.0, min(resubmission, self._possible) - first), 6)

    def is_zeroed(self, net: NetPoints) -> bool:
        """Whether work that lateness costs something comes to nothing."""
        if net.earned > 0 or not self._circumstances.late_policy:
            return False
        return penalty_on(self._possible, self._possible, net.lateness, self.allowance, self._circumstances) > 0

    def _in_the_running(self) -> tuple[list[HandIn], list[HandIn]]:
        """The ordinary attempts and the resubmissions that are in the running."""
        choice = self._circumstances.attempts.choices.get(self.allowance.student)
        pinned = next(filter(self.is_chosen, self.hand_ins), None)
        later = [each for each in self.hand_ins[1:] if self._is_resubmission(each)]
        ordinary = [each for each in self.hand_ins if each not in later] if later else self.hand_ins
        resubmission = [each for each in later if each is pinned or self._is_in_time(each)]
        self._passed_over |= {each: Fate.AFTER_RESUBMISSIONS for each in later if each not in resubmission}
        if pinned and choice:
            # Staff's choice sets aside all that it was made among, but no resubmission that has come since.
            others = [each for each in resubmission if each.number <= (choice.chosen_after or 0)]
            others += [] if pinned in later else ordinary
            self._passed_over |= {each: Fate.NOT_CHOSEN for each in others if each is not pinned}
        return (
            [each for each in ordinary if each not in self._passed_over],
            [each for each in resubmission if each not in self._passed_over],
        )

    def _is_resubmission(self, hand_in: HandIn) -> bool:
        rule, due = self._circumstances.resubmission, self._deadlines[hand_in].due
        if not (rule and due and hand_in.time):
            return False
        opens = self._circumstances.settings.zoned(rule.opens)
        return hand_in.time >= opens and time_past(due, hand_in.time) > self._grace

    def _is_in_time(self, hand_in: HandIn) -> bool:
        """Whether a resubmission came before resubmissions were due."""
        due = resubmission_due(self._deadlines[hand_in].accommodation, self._circumstances)
        return bool(due and hand_in.time and time_past(due, hand_in.time) <= self._grace)

    @property
    def _grace(self) -> timedelta:
        policy = self._circumstances.late_policy
        return timedelta(minutes=policy.grace_minutes if policy else 0)

    def _candidate(self, first: HandIn, resubmission: HandIn | None = None) -> Candidate:
        low, high = first.low, first.high
        if resubmission:
            low, high = self.with_regained(low, resubmission.low), self.with_regained(high, resubmission.high)
        at_most = self.net(first, high)
        return Candidate(first, resubmission, at_most if low == high else self.net(first, low), at_most)

    def _live_candidates(self) -> list[Candidate]:
        if len(self.hand_ins) == 1:
            return [self._candidate(self.in_place)]
        if self._circumstances.seeks_best:
            return self._highest([candidate for first in self.ordinary for candidate in self._candidates_from(first)])
        return [
            candidate for first in self._latest() for candidate in self._highest(list(self._candidates_from(first)))
        ]

    def _candidates_from(self, first: HandIn) -> Iterator[Candidate]:
        """An attempt alone, and then with each resubmission that could add to it."""
        yield self._candidate(first)
        for resubmission in self.resubmissions:
            if self.with_regained(first.low, resubmission.high) > first.low:
                yield self._candidate(first, resubmission)

    def _highest(self, candidates: list[Candidate]) -> list[Candidate]:
        """The candidates that may come to the most, the likeliest first."""

        def promise(candidate: Candidate) -> tuple[tuple[float, int], bool, bool, bool]:
            """Rank by the most that it can earn. A tie goes to whichever spares marking, and then grading."""
            return candidate.high.merit, candidate.is_finished, not candidate.resubmission, candidate.shown.is_in_place

        ranked = sorted(candidates, key=promise)[::-1]  # Of equals, the latest comes first.
        surest = max(ranked, key=lambda candidate: candidate.low.merit)
        return [
            candidate
            for candidate in ranked
            if candidate in (ranked[0], surest) or candidate.high.merit > surest.low.merit
        ]

    def _latest(self) -> list[HandIn]:
        """The latest attempt that lateness does not zero, then those that would count if its marks showed it did."""
        found: list[Candidate] = []
        zeroed: list[HandIn] = []
        for candidate in map(self._candidate, reversed(self.ordinary)):
            if self.is_zeroed(candidate.high):
                zeroed.append(candidate.first)
                continue
            found.append(candidate)
            if not self.is_zeroed(candidate.low):
                break
        if not found or (self.in_place in zeroed and not any(candidate.high.earned for candidate in found)):
            found = [self._candidate(self.in_place if self.in_place in zeroed else zeroed[0])]
        self._passed_over |= dict.fromkeys(zeroed, Fate.TOO_LATE)
        return [candidate.first for candidate in found]


def resubmission_due(accommodation: float, circumstances: Circumstances) -> datetime | None:
    """When a student's resubmission is due. An accommodation moves that, and nothing else does."""
    rule, settings = circumstances.resubmission, circumstances.settings
    return settings.days_after(settings.zoned(rule.due), accommodation) if rule else None
