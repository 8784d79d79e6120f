"""Find work that holds the numbers of a form that is not its own. This is pure, and no grade reads it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from psetkit.checks.verdicts import Outcome, Verdict
from psetkit.grading.result import KeyRecord
from psetkit.records.grades import Score

FEW_FORMS = 10
"""Among more, some form's key fits one wrong value by chance, so it takes twice as much to make a lead."""
TELLING_WEIGHT = 3
"""A telling value counts as this many short numbers, or values that follow from an earlier one."""
_TELLING = re.compile(r"^formula |[1-9]\.?\d\.?\d*[1-9]")
_CHECKSUM = re.compile(r"#[0-9a-f]{8}$")
"""Ends the standard form of a long answer. Its digits are not the student's."""


def is_telling(given: str) -> bool:
    """Whether an answer is a formula, or has three significant digits. Anyone may hit on a choice or a round number."""
    return bool(_TELLING.search(_CHECKSUM.sub("", given)))


@dataclass(frozen=True)
class ForeignAnswer:
    """One that is wrong on its own form, and right on another."""

    question: str
    label: str
    answer: str
    own_key: str
    weight: int


@dataclass(frozen=True)
class ForeignNumbers:
    """The answers of one hand-in that fit the same other form."""

    forms: tuple[int, ...]
    """Several, if they all have these keys."""
    answers: tuple[ForeignAnswer, ...]


class FormKeys:
    """The keys of every form that was handed in."""

    def __init__(self, scores: Iterable[Score]) -> None:
        holders: dict[tuple[str, int], dict[KeyRecord, set[int]]] = defaultdict(lambda: defaultdict(set))
        for score in scores:
            for key in score.answer.key_values:
                holders[score.question.id, key.part][key].add(score.answer.form)
        self._parts = {part: _PartKeys(keys) for part, keys in holders.items()}
        forms = {form for keys in holders.values() for own in keys.values() for form in own}
        self._enough = TELLING_WEIGHT * (1 if len(forms) <= FEW_FORMS else 2)

    def foreign_numbers(self, scores: Sequence[Score]) -> ForeignNumbers | None:
        """The other form that best fits one hand-in's wrong answers, unless chance or a named slip explains that."""
        fitting = defaultdict(list)
        for score in (each for each in scores if not any(verdict.hint for verdict in each.verdicts)):
            for part, verdict in enumerate(score.verdicts, start=1):
                if verdict.miss and not verdict.accepted and (keys := self._parts.get((score.question.id, part))):
                    is_own_mistake = verdict.outcome is Outcome.FAILED and not verdict.earlier
                    weight = TELLING_WEIGHT if is_own_mistake and is_telling(verdict.given) else 1
                    miss = verdict.miss
                    found = ForeignAnswer(score.question.title, verdict.label, miss.answer, miss.key, weight)
                    for form in set(keys.forms_that_fit(verdict)) - {score.answer.form}:
                        fitting[form].append(found)
        weights = {form: sum(each.weight for each in answers) for form, answers in sorted(fitting.items())}
        best = max(weights, key=weights.__getitem__, default=None)
        if best is None or weights[best] < self._enough:
            return None
        return ForeignNumbers(tuple(form for form in weights if fitting[form] == fitting[best]), tuple(fitting[best]))


class _PartKeys:
    """One part's keys, laid out so that an answer is compared with thousands at once."""

    def __init__(self, holders: dict[KeyRecord, set[int]]) -> None:
        self._formulas = {key.given: forms for key, forms in holders.items() if key.given}
        by_size = defaultdict(list)
        for key in (each for each in holders if each.numbers):
            by_size[len(key.numbers)].append(key)
        self._numbers = {
            size: (np.array([[key.numbers, key.slack] for key in keys]), [holders[key] for key in keys])
            for size, keys in by_size.items()
        }

    def forms_that_fit(self, verdict: Verdict) -> Iterator[int]:
        yield from self._formulas.get(verdict.given, ())
        if verdict.miss and len(verdict.miss.numbers) in self._numbers:
            keys, forms = self._numbers[len(verdict.miss.numbers)]
            for place in np.flatnonzero((np.abs(keys[:, 0] - verdict.miss.numbers) <= keys[:, 1]).all(axis=1)):
                yield from forms[place]
