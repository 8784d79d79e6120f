"""Keep the answers' values out of what staff have written for students, while work can still be handed in."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from itertools import chain
from typing import TYPE_CHECKING

from psetkit.course.folder import Course
from psetkit.grading.result import Answer
from psetkit.records.decisions import Repair
from psetkit.records.ledger import Ledger
from psetkit.records.marks import Item
from psetkit.workflows.their_numbers import MOST_KEPT, TheirNumbers

if TYPE_CHECKING:
    from psetkit.grading.answer_values import AnswerValues
    from psetkit.notebooks.masters import Assignment

GAP = "[…]"
"""Stands where a value was."""
_MAY_HOLD_A_VALUE = re.compile(r"[\d*/^+]")


class Withholder:
    """Takes the answers' values out of texts. The master is read, or run, only if some text needs it."""

    def __init__(
        self, course: Course, assignment: str, texts: Collection[str], load: "Callable[[], Assignment] | None" = None
    ) -> None:
        """The values are those of today's first form, unless `load` gives the assignment with other numbers."""
        self._load = load or partial(TheirNumbers(course, assignment).assignment, "")
        self._course, self._assignment, self._has_keys = course, assignment, False
        self._values: AnswerValues | None = None
        self.without_values = lru_cache(maxsize=4096)(self._without_values)
        self.prepare_for(texts)

    def prepare_for(self, texts: Collection[str]) -> None:
        """Read the master, and run it, as far as is needed to find the values in these texts."""
        if self._has_keys or not any(map(_MAY_HOLD_A_VALUE.search, texts)):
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
        return self._load()

    def _without_values(self, text: str, path: str | None = None) -> str:
        """The text, which is about the question with this path, with a gap for each value that it gives away."""
        pieces, done = [], 0
        for leak in self._values.leaks(text, path) if self._values else ():
            pieces += [text[done : leak.start], GAP if leak.start >= done else ""]
            done = max(done, leak.end)
        return "".join([*pieces, text[done:]])


@dataclass(frozen=True)
class MarkersLines:
    """The lines that markers wrote, without any form's values."""

    told: dict[tuple[str, str], str] = field(default_factory=dict)
    """By the question's path and the line as it was written."""

    def in_text(self, text: str, path: str) -> str:
        """The text, with those lines in place of the markers' own."""
        return "\n".join(self.told.get((path, line.strip()), line) for line in text.split("\n"))

    def in_rubric(self, items: Sequence[Item], path: str) -> list[Item]:
        return [
            replace(each, text=self.in_text(each.text, path), missed=self.in_text(each.missed, path)) for each in items
        ]


class Withholders:
    """A `Withholder` for each form's or release's numbers, as `Answer.other_numbers` names them. Few are kept."""

    def __init__(self, course: Course, assignment: str, their_numbers: TheirNumbers | None = None) -> None:
        load = (their_numbers or TheirNumbers(course, assignment)).assignment
        self._of = lru_cache(MOST_KEPT)(lambda numbers: Withholder(course, assignment, (), partial(load, numbers)))

    def prepare_for(self, texts: Collection[str]) -> None:
        """Read and run the master now, if these texts need it, so that one that fails stops a run at its start."""
        self._of("").prepare_for(texts)

    def without_values(self, text: str, path: str | None, numbers: str) -> str:
        withholder = self._of(numbers)
        withholder.prepare_for([text])
        return withholder.without_values(text, path)

    def markers_lines(self, ledger: Ledger, only: Collection[str] | None = None) -> MarkersLines:
        """Take every form's values out of the lines that markers wrote. Of the comments, `only` these are wanted.

        A comment is used again for others, and a marker's rubric item is everyone's. Among many forms some value would
        fit any number, so there a comment loses only the values of the forms on which it was used.
        """
        by_numbers = defaultdict(list)
        for (path, line), forms in _numbers_by_line(ledger, only).items():
            if _MAY_HOLD_A_VALUE.search(line):
                for numbers in forms:
                    by_numbers[numbers].append((path, line))
        told: dict[tuple[str, str], str] = {}
        for numbers, places in sorted(by_numbers.items()):
            for path, line in places:
                told[path, line] = self.without_values(told.get((path, line), line), path, numbers)
        return MarkersLines(told)


def _numbers_by_line(ledger: Ledger, only: Collection[str] | None) -> dict[tuple[str, str], set[str]]:
    """Whose values to take out of each line that a marker wrote, by the question's path and the line."""
    paths = {question.id: question.path for question in ledger.questions}
    wanted = {line for text in only or () for line in _lines(text)}
    handed_in = {each.other_numbers for own in ledger.results.values() for each in own[-1].answers.values()}
    for_every_comment = {"", *handed_in} if len(handed_in) <= MOST_KEPT else {""}
    marked_on: dict[str, set[str]] = defaultdict(set)
    found: dict[tuple[str, str], set[str]] = defaultdict(set)
    for (student, question), marks in ledger.marks.items():
        result, path = ledger.result(student), paths.get(question, "")
        if result and (answer := result.answers.get(path)) and answer.form:
            marked_on[path].add(answer.other_numbers)
            for line in (line for each in marks for line in _lines(each.mark.comment, each.mark.reason)):
                if only is None or line in wanted:
                    found[path, line] |= {*for_every_comment, answer.other_numbers}
    for question, items in ledger.rubrics.items():
        if (path := paths[question]) in marked_on:
            for text in chain.from_iterable(map(_reworded, items)):
                found[path, text.strip()] |= {"", *marked_on[path]}
    return found


def _lines(*texts: str) -> list[str]:
    return [line.strip() for text in texts for line in text.split("\n")]


def numbers_to_withhold(answer: Answer) -> set[str]:
    """Whose values to take out of feedback on an answer. A further form may state what is an answer on the first."""
    return {answer.other_numbers} if answer.form > 1 else {"", answer.other_numbers}


def _reworded(item: Item) -> list[str]:
    """What students may read of a rubric item that is in a marker's words, and not the master's."""
    return [text for name in ("text", "missed") if (text := getattr(item, name)) != (item.seed or {}).get(name, "")]


def staffs_words(ledger: Ledger) -> Iterator[str]:
    """All that authors and markers have written, and that may go to a student with their grade."""
    for item in chain.from_iterable(ledger.rubrics.values()):
        yield from (item.text, item.missed)
    for stored in chain.from_iterable(ledger.marks.values()):
        yield from (stored.mark.comment, stored.mark.reason)
    for results in ledger.results.values():
        yield from (verdict.hint for answer in results[-1].answers.values() for verdict in answer.verdicts)
    yield from (each.note for each in ledger.decisions if isinstance(each, Repair))
