"""Keep the answers' values out of what staff have written for students, while work can still be handed in."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property, lru_cache
from itertools import chain
from typing import TYPE_CHECKING

from psetkit.course.folder import Course
from psetkit.records.decisions import Repair
from psetkit.records.ledger import Ledger
from psetkit.workflows.their_numbers import TheirNumbers

if TYPE_CHECKING:
    from psetkit.grading.answer_values import AnswerValues
    from psetkit.notebooks.masters import Assignment

GAP = "[…]"
"""Stands where a value was."""


class Withholder:
    """Takes values out of the `texts` that it is made with. Only if they need it is the master read, or run."""

    def __init__(self, course: Course, assignment: str, texts: Collection[str], release: str = "") -> None:
        """The values are those of today's numbers, or of an earlier `release` that has others."""
        self._release = release
        self._course, self._assignment, self._has_keys = course, assignment, False
        self._values: AnswerValues | None = None
        self.without_values = lru_cache(maxsize=4096)(self._without_values)
        self.prepare_for(texts)

    def prepare_for(self, texts: Collection[str]) -> None:
        """Get ready for more texts."""
        if self._has_keys or not any(re.search(r"[\d*/^+]", text) for text in texts):
            return
        # These are slow to import.
        from psetkit.grading.answer_values import AnswerValues
        from psetkit.grading.reference import Reference
        from psetkit.sandbox.start import Confinement, course_runner

        masters = self._loaded.masters
        self._values = self._values or AnswerValues(masters, {})
        if any(master.checks for master in masters) and any(map(self._values.unstated, texts)):
            with course_runner(self._course, [self._assignment], confinement=Confinement.IF_POSSIBLE) as runner:
                supplied = runner.backend.supply(self._loaded.files)
                keys = {each: Reference(each, runner, supplied, must_be_sound=False).key for each in masters}
            self._values, self._has_keys = AnswerValues(masters, keys), True

    @cached_property
    def _loaded(self) -> "Assignment":
        return TheirNumbers(self._course, self._assignment).assignment(self._release)

    def _without_values(self, text: str, path: str | None = None) -> str:
        """The text, which is about the question with this path, with a gap for each value that it gives away."""
        pieces, done = [], 0
        for leak in self._values.leaks(text, path) if self._values else ():
            pieces += [text[done : leak.start], GAP if leak.start >= done else ""]
            done = max(done, leak.end)
        return "".join([*pieces, text[done:]])


def staffs_words(ledger: Ledger) -> Iterator[str]:
    """All that authors and markers have written, and that may go to a student with their grade."""
    for item in chain.from_iterable(ledger.rubrics.values()):
        yield from (item.text, item.missed)
    for stored in chain.from_iterable(ledger.marks.values()):
        yield from (stored.mark.comment, stored.mark.reason)
    for results in ledger.results.values():
        yield from (verdict.hint for answer in results[-1].answers.values() for verdict in answer.verdicts)
    yield from (each.note for each in ledger.decisions if isinstance(each, Repair))
