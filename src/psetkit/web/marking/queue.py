"""Which answer comes next, and who has which open."""

import time
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Literal, TypedDict

from psetkit.records.grades import Score

AWAY_SECONDS = 90
"""An open page reports more often than this, even in a background tab."""

Group = list[Score]
"""Identical answers, which are marked together."""
Move = Literal["next", "resume", "after", "before", "group", "only"]
"""Where to go from some answers.

next: the next group that waits, and that nobody else has open.
resume: the same, but starting with their own group.
after, before: the group beside theirs, marked or not.
group: their own group.
only: themselves alone.
"""


class Progress(TypedDict):
    """How many answers are marked, of how many that a person must look at."""

    done: int
    total: int


class OwnProgress(Progress):
    elsewhere: int
    """How many answers wait in other markers' shares."""


def waits(score: Score) -> bool:
    """Whether an answer is in its question's queue. Doubts about automatic scores are settled in groups instead."""
    return score.needs_mark if score.question.automatic else score.pending


def waiting_after(groups: Sequence[Group], place: int) -> list[Group]:
    """The groups that need a person, from the one after `place` round to the one before it."""
    return [group for group in (*groups[place + 1 :], *groups[: max(place, 0)]) if waits(group[0])]


def progress(scores: Sequence[Score]) -> Progress:
    """How many are marked, of how many. Automatic scores that nobody needs to look at are not counted."""
    total = sum(waits(score) or score.mark.marked or not score.question.automatic for score in scores)
    return {"done": total - sum(map(waits, scores)), "total": total}


def own_progress(scores: Collection[Score], own: Collection[str]) -> OwnProgress:
    """The progress on a marker's own students, and how many answers wait `elsewhere`."""
    elsewhere = sum(waits(score) for score in scores if score.student not in own)
    return {**progress([score for score in scores if score.student in own]), "elsewhere": elsewhere}


class Presence:
    """Who has which answers open."""

    def __init__(self) -> None:
        self._open: dict[str, tuple[frozenset[Hashable], float]] = {}

    def note(self, who: str, ids: Iterable[Hashable]) -> None:
        """Note that a marker now has these answers open, and no others."""
        self._open[who] = (frozenset(ids), time.monotonic())

    def others(self, who: str, ids: Iterable[Hashable]) -> list[str]:
        """The other markers who have any of these answers open."""
        wanted, recently = set(ids), time.monotonic() - AWAY_SECONDS
        return [
            name for name, (held, at) in self._open.copy().items() if name != who and at > recently and held & wanted
        ]
