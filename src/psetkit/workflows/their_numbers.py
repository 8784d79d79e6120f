"""Today's model answers and rubrics, with the numbers of the form or release that a student started from."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import lru_cache
from typing import TYPE_CHECKING

from psetkit.course.folder import Course
from psetkit.notebooks.phrases import FILLED_NUMBER
from psetkit.records.grades import Score
from psetkit.records.marks import Item

if TYPE_CHECKING:
    from psetkit.notebooks.masters import Assignment, Master, MasterCell

MOST_KEPT = 16
"""Of the filled-in assignments. A class may have one form each."""
_WORDING = ("text", "missed", "note")
_PIECE = re.compile(rf"{FILLED_NUMBER.pattern}|[^\W\d]+|.", re.DOTALL)


class TheirNumbers:
    """Fills in today's masters with each student's numbers. That is slow, so it waits until it is asked."""

    def __init__(self, course: Course, assignment: str) -> None:
        self._course, self._assignment = course, assignment
        self.assignment = lru_cache(MOST_KEPT)(self._filled_in)

    def question(self, score: Score) -> tuple["Master", "MasterCell"]:
        """The question as it reads with this student's numbers."""
        masters, path = self.assignment(score.answer.other_numbers).masters, score.question.path
        return next((master, cell) for master in masters for cell in master.questions if master.path_of(cell) == path)

    def rubric(self, score: Score, items: Sequence[Item]) -> list[Item]:
        """The items in this student's numbers. What a marker has added stays as it is."""
        if not score.answer.other_numbers:
            return list(items)
        theirs = dict(enumerate(self.question(score)[1].rubric))

        def reworded(item: Item) -> Item:
            if item.position is None or item.position not in theirs or not item.seed:
                return item
            own, seed = theirs[item.position], item.seed
            text, missed, note = (
                _renumbered(getattr(item, name), seed.get(name, ""), getattr(own, name)) for name in _WORDING
            )
            return replace(item, text=text, missed=missed, note=note)

        return list(map(reworded, items))

    def _filled_in(self, version: str) -> "Assignment":
        """The assignment with the numbers of this release, or with today's if none is named."""
        from psetkit.notebooks.loading import load_assignment
        from psetkit.notebooks.releases import release_stamped

        release = release_stamped(self._course, self._assignment, version) if version else None
        return load_assignment(self._course, self._assignment, draw=release.draw if release else None)


def _renumbered(text: str, masters: str, theirs: str) -> str:
    """A rubric's words for a student. If a marker has changed the master's, each value that they kept is exchanged."""
    if text == masters:
        return theirs
    old, edited = _PIECE.findall(masters), _PIECE.findall(text)
    new = _in_places_of(old, _PIECE.findall(theirs))
    meanings = defaultdict(set)
    for piece, own in zip(old, new, strict=True):
        meanings[piece].add(own)
    # A number may have been moved. A word, or a number that stands for two things, is known only by its place.
    numbers = {piece: own.pop() for piece, own in meanings.items() if FILLED_NUMBER.fullmatch(piece) and len(own) == 1}
    told = [numbers.get(piece, piece) for piece in edited]
    for start, place, size in SequenceMatcher(None, old, edited, autojunk=False).get_matching_blocks():
        told[place : place + size] = new[start : start + size]
    return "".join(told)


def _in_places_of(old: list[str], new: list[str]) -> list[str]:
    """What one form's text has in the place of each of the pieces of another's."""
    old_shapes, new_shapes = ([FILLED_NUMBER.sub("0", piece) for piece in each] for each in (old, new))
    found = [""] * len(old)
    for _, start, end, first, last in SequenceMatcher(None, old_shapes, new_shapes, autojunk=False).get_opcodes():
        if end - start == last - first:
            found[start:end] = new[first:last]
        elif found:
            found[start if start < end else max(start - 1, 0)] += "".join(new[first:last])
    return found
