"""Keep the answers' values out of what staff have written for students, while work can still be handed in."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import chain

from psetkit.course.folder import Course
from psetkit.records.decisions import Repair
from psetkit.records.ledger import Ledger

GAP = "[…]"
"""Stands where a value was."""


class Withholder:
    """Takes values out of the `texts` that it is made with. Only if they need it is the master read, or run."""

    def __init__(self, course: Course, assignment: str, texts: Collection[str]) -> None:
        self._values = None
        self.without_values = lru_cache(maxsize=4096)(self._without_values)
        if not any(re.search(r"[\d*/^+]", text) for text in texts):
            return
        # These are slow to import.
        from psetkit.grading.answer_values import AnswerValues
        from psetkit.grading.reference import Reference
        from psetkit.notebooks.loading import load_assignment
        from psetkit.sandbox.start import Confinement, course_runner

        loaded = load_assignment(course, assignment)
        self._values = AnswerValues(loaded.masters, {})
        if any(master.checks for master in loaded.masters) and any(map(self._values.unstated, texts)):
            with course_runner(course, [assignment], confinement=Confinement.IF_POSSIBLE) as runner:
                supplied = runner.backend.supply(loaded.files)
                keys = {each: Reference(each, runner, supplied, must_be_sound=False).key for each in loaded.masters}
            self._values = AnswerValues(loaded.masters, keys)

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
