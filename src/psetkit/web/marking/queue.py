"""Which answers are marked together, and which comes next."""

import time
from collections.abc import Callable, Hashable, Iterable, Sequence

from psetkit.course.marks import Answer

AWAY_SECONDS = 90
"""An open page reports more often than this, even in a background tab."""

Group = list[Answer]


def likeness(answer: Answer, has_files: Callable[[Answer], bool]) -> Hashable:
    """Equal only for answers that must get the same mark. The digest covers what was typed, and nothing else."""
    if answer.score.question.automatic or not answer.digest or answer.problem or has_files(answer):
        return answer.id
    # An added cell may show output of its own.
    if answer.score.auto is None and (len(answer.cells) != 1 or answer.cells[0].startswith("psetkit-added")):
        return answer.id
    return answer.digest, answer.score.auto


def grouped(answers: Iterable[Answer], key: Callable[[Answer], Hashable]) -> list[Group]:
    """Identical answers that have been given different marks stay apart."""
    groups: dict[Hashable, Group] = {}
    for answer in answers:
        groups.setdefault((key(answer), answer.mark), []).append(answer)
    return list(groups.values())


def waiting_after(groups: Sequence[Group], place: int) -> list[Group]:
    """Those that need a person, from the one after `place` round to the one before it."""
    return [group for group in (*groups[place + 1 :], *groups[: max(place, 0)]) if group[0].pending]


def progress(answers: Sequence[Answer]) -> dict[str, int]:
    """Automatic scores that nobody needs to look at are not counted."""
    total = sum(answer.pending or answer.mark.marked or not answer.score.question.automatic for answer in answers)
    return {"done": total - sum(answer.pending for answer in answers), "total": total}


class Presence:
    """Who has which answers open."""

    def __init__(self) -> None:
        self._open: dict[str, tuple[frozenset[str], float]] = {}

    def note(self, who: str, ids: Iterable[str]) -> None:
        self._open[who] = (frozenset(ids), time.monotonic())

    def others(self, who: str, ids: Iterable[str]) -> list[str]:
        wanted, recently = set(ids), time.monotonic() - AWAY_SECONDS
        return [
            name for name, (held, at) in self._open.copy().items() if name != who and at > recently and held & wanted
        ]
