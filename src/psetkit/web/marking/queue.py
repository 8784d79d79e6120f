"""Which answer comes next, and who has which open."""

import time
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Literal

from psetkit.records.grades import Score

AWAY_SECONDS = 90
"""An open page reports more often than this, even in a background tab."""

Group = list[Score]
Move = Literal["next", "resume", "after", "before", "group", "only"]
"""From some answers to: the next that is free and waits; the same, but starting with their own group; the group after
or before, marked or not; their own group; and themselves alone."""


def waits(score: Score) -> bool:
    """Whether an answer is in its question's queue. Doubts about automatic scores are settled in groups instead."""
    return score.needs_mark if score.question.automatic else score.pending


def waiting_after(groups: Sequence[Group], place: int) -> list[Group]:
    """Those that need a person, from the one after `place` round to the one before it."""
    return [group for group in (*groups[place + 1 :], *groups[: max(place, 0)]) if waits(group[0])]


def progress(scores: Sequence[Score]) -> dict[str, int]:
    """How many are marked, of how many. Automatic scores that nobody needs to look at are not counted."""
    total = sum(waits(score) or score.mark.marked or not score.question.automatic for score in scores)
    return {"done": total - sum(map(waits, scores)), "total": total}


def own_progress(scores: Collection[Score], own: Collection[str]) -> dict[str, int]:
    """The progress on a marker's own students, and how many answers wait `elsewhere`."""
    elsewhere = sum(waits(score) for score in scores if score.student not in own)
    return progress([score for score in scores if score.student in own]) | {"elsewhere": elsewhere}


class Presence:
    """Who has which answers open."""

    def __init__(self) -> None:
        self._open: dict[str, tuple[frozenset[Hashable], float]] = {}

    def note(self, who: str, ids: Iterable[Hashable]) -> None:
        self._open[who] = (frozenset(ids), time.monotonic())

    def others(self, who: str, ids: Iterable[Hashable]) -> list[str]:
        wanted, recently = set(ids), time.monotonic() - AWAY_SECONDS
        return [
            name for name, (held, at) in self._open.copy().items() if name != who and at > recently and held & wanted
        ]
