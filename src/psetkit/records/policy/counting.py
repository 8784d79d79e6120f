"""Which of a student's attempts counts: the latest, the best, or one with a resubmission.

Attempts are marked one at a time, in submitted/. The one that may yet come to the most goes first, so an attempt that
cannot count is never marked.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from psetkit.records.circumstances import Circumstances
from psetkit.records.grades import Fate, Lateness, PassedOver
from psetkit.records.policy.deadlines import Terms, deadline_of
from psetkit.records.policy.hand_ins import HandIn
from psetkit.records.policy.lateness import charge, lateness_of, penalty_on


@dataclass(frozen=True, slots=True)
class Outcome:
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
class Way:
    """One way to reach a grade: from an attempt, or from an attempt and a resubmission."""

    first: HandIn
    again: HandIn | None
    low: Outcome
    high: Outcome

    @property
    def parts(self) -> list[HandIn]:
        return [self.first, self.again] if self.again else [self.first]

    @property
    def is_finished(self) -> bool:
        return all(each.is_finished for each in self.parts)

    @property
    def shown(self) -> HandIn:
        """The attempt to have in place: the first that needs work, or else the last."""
        return next((each for each in self.parts if not each.is_finished), self.parts[-1])


class Counting:
    """One student's attempts, under one set of terms."""

    def __init__(self, hand_ins: list[HandIn], terms: Terms, possible: float, circumstances: Circumstances) -> None:
        self.hand_ins, self.terms, self._possible, self._circumstances = hand_ins, terms, possible, circumstances
        self.in_place = next(each for each in hand_ins if each.is_in_place)
        self._deadlines = {each: deadline_of(terms, each.attempt, circumstances) for each in hand_ins}
        self._passed_over: dict[HandIn, Fate] = {}
        self.ordinary, self.resubmissions = self._sorted_out()
        self.ways = self._live_ways()
        """Those that may turn out to count. The first is the one that does, as things stand."""

    @property
    def way(self) -> Way:
        return self.ways[0]

    @property
    def wanted(self) -> HandIn:
        """The attempt that should be in place. All that may count are graded before any is marked."""
        ungraded = [each for way in self.ways for each in way.parts if not each.result]
        if ungraded and self._circumstances.compares_attempts:
            return self.in_place if self.in_place in ungraded else ungraded[0]
        if not self.way.is_finished and not self.in_place.is_finished and self._circumstances.seeks_best:
            # Marking that has begun goes on for as long as it can matter.
            return self.in_place if any(way.shown is self.in_place for way in self.ways) else self.way.shown
        return self.way.shown

    @property
    def way_in_place(self) -> Way:
        """The way that the attempt in place is part of, or else that attempt alone."""
        return next((way for way in self.ways if way.shown is self.in_place), None) or self._way(self.in_place)

    def passed_over(self) -> list[PassedOver]:
        """The attempts that are no part of the grade, once that is known."""
        if len(self.hand_ins) == 1 or len(self.ways) > 1:
            return []
        fates = dict.fromkeys(self.ordinary, Fate.NO_BETTER if self._circumstances.seeks_best else Fate.REPLACED)
        fates |= dict.fromkeys(self.resubmissions, Fate.REGAINS_NOTHING) | self._passed_over
        return [PassedOver(each.number, each.time, fates[each]) for each in self.hand_ins if each not in self.way.parts]

    def would_differ(self, terms: Terms) -> bool:
        """Whether other terms could give another grade."""
        ours, theirs = self.way, self.under(terms).way
        return (ours.low.earned, ours.high.earned) != (theirs.low.earned, theirs.high.earned)

    def under(self, terms: Terms) -> "Counting":
        return Counting(self.hand_ins, terms, self._possible, self._circumstances)

    def supposing(self, hand_in: HandIn, time: datetime) -> "Counting":
        """As it would be if an attempt had come at another time."""
        moved = [replace(each, time=time) if each is hand_in else each for each in self.hand_ins]
        return Counting(moved, self.terms, self._possible, self._circumstances)

    def usual_due(self, hand_in: HandIn) -> datetime | None:
        """Before any accommodation, extension or slip day."""
        return self._deadlines[hand_in].usual

    def is_chosen(self, hand_in: HandIn) -> bool:
        """By staff."""
        choice = self._circumstances.attempts.choices.get(self.terms.student)
        return bool(choice and choice.pinned == hand_in.number)

    def outcome(self, hand_in: HandIn, raw: float) -> Outcome:
        """What these points come to, if they were handed in when this attempt was."""
        deadline, circumstances = self._deadlines[hand_in], self._circumstances
        lateness = lateness_of(hand_in.time, hand_in.marked_late, deadline, circumstances)
        return Outcome(raw, *charge(raw, self._possible, lateness, deadline, self.terms, circumstances))

    def with_regained(self, first: float, again: float) -> float:
        """A resubmission regains a share of what it adds, up to full marks."""
        rule = self._circumstances.resubmission
        share = rule.regain_percent / 100 if rule else 0.0
        return round(first + share * max(0.0, min(again, self._possible) - first), 6)

    def is_zeroed(self, outcome: Outcome) -> bool:
        """Whether work that lateness costs something comes to nothing."""
        if outcome.earned > 0 or not self._circumstances.late_policy:
            return False
        return penalty_on(self._possible, self._possible, outcome.lateness, self.terms, self._circumstances) > 0

    def _sorted_out(self) -> tuple[list[HandIn], list[HandIn]]:
        """The ordinary attempts and the resubmissions that are in the running."""
        choice = self._circumstances.attempts.choices.get(self.terms.student)
        pinned = next(filter(self.is_chosen, self.hand_ins), None)
        later = [each for each in self.hand_ins[1:] if self._is_resubmission(each)]
        ordinary = [each for each in self.hand_ins if each not in later] if later else self.hand_ins
        again = [each for each in later if each is pinned or self._is_in_time(each)]
        self._passed_over |= {each: Fate.AFTER_RESUBMISSIONS for each in later if each not in again}
        if pinned and choice:
            # Staff's choice sets aside all that it was made among, but no resubmission that has come since.
            others = [each for each in again if each.number <= (choice.chosen_after or 0)]
            others += [] if pinned in later else ordinary
            self._passed_over |= {each: Fate.NOT_CHOSEN for each in others if each is not pinned}
        return (
            [each for each in ordinary if each not in self._passed_over],
            [each for each in again if each not in self._passed_over],
        )

    def _is_resubmission(self, hand_in: HandIn) -> bool:
        rule, due = self._circumstances.resubmission, self._deadlines[hand_in].due
        if not (rule and due and hand_in.time):
            return False
        return hand_in.time >= self._circumstances.settings.zoned(rule.opens) and hand_in.time > due + self._grace

    def _is_in_time(self, hand_in: HandIn) -> bool:
        due = resubmission_due(self._deadlines[hand_in].accommodation, self._circumstances)
        return bool(due and hand_in.time and hand_in.time <= due + self._grace)

    @property
    def _grace(self) -> timedelta:
        policy = self._circumstances.late_policy
        return timedelta(minutes=policy.grace_minutes if policy else 0)

    def _way(self, first: HandIn, again: HandIn | None = None) -> Way:
        low, high = first.low, first.high
        if again:
            low, high = self.with_regained(low, again.low), self.with_regained(high, again.high)
        at_most = self.outcome(first, high)
        return Way(first, again, at_most if low == high else self.outcome(first, low), at_most)

    def _live_ways(self) -> list[Way]:
        if len(self.hand_ins) == 1:
            return [self._way(self.in_place)]
        if self._circumstances.seeks_best:
            return self._highest([way for first in self.ordinary for way in self._ways_from(first)])
        return [way for first in self._latest() for way in self._highest(list(self._ways_from(first)))]

    def _ways_from(self, first: HandIn) -> Iterator[Way]:
        yield self._way(first)
        for again in self.resubmissions:
            if self.with_regained(first.low, again.high) > first.low:
                yield self._way(first, again)

    def _highest(self, ways: list[Way]) -> list[Way]:
        """Those that may come to the most, the likeliest first."""

        def promise(way: Way) -> tuple[tuple[float, int], bool, bool, bool]:
            """A tie is settled so as to spare marking, and then another grading."""
            return way.high.merit, way.is_finished, not way.again, way.shown.is_in_place

        ranked = sorted(ways, key=promise)[::-1]  # Of equals, the latest comes first.
        surest = max(ranked, key=lambda way: way.low.merit)
        return [way for way in ranked if way in (ranked[0], surest) or way.high.merit > surest.low.merit]

    def _latest(self) -> list[HandIn]:
        """The latest attempt that lateness does not zero, then those that would count if its marks showed it did."""
        found: list[Way] = []
        zeroed: list[HandIn] = []
        for way in map(self._way, reversed(self.ordinary)):
            if self.is_zeroed(way.high):
                zeroed.append(way.first)
                continue
            found.append(way)
            if not self.is_zeroed(way.low):
                break
        if not found or (self.in_place in zeroed and not any(way.high.earned for way in found)):
            found = [self._way(self.in_place if self.in_place in zeroed else zeroed[0])]
        self._passed_over |= dict.fromkeys(zeroed, Fate.TOO_LATE)
        return [way.first for way in found]


def resubmission_due(accommodation: float, circumstances: Circumstances) -> datetime | None:
    """Days of accommodation move it. Sections, extensions and slip days do not."""
    rule, settings = circumstances.resubmission, circumstances.settings
    return settings.days_after(settings.zoned(rule.due), accommodation) if rule else None
