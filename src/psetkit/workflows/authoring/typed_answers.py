"""The answers that a student could type from a neighbour's screen, to compare one form's with another's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from psetkit.checks.base import Check, Evidence
from psetkit.checks.comparison.evidence import numbers_in
from psetkit.checks.formulas import Formula
from psetkit.checks.values import Value
from psetkit.grading.reference import Reference


@dataclass(frozen=True)
class _TypedAnswer:
    check: Check
    evidence: Evidence
    numbers: list[float]

    def accepts(self, other: "_TypedAnswer") -> bool:
        if isinstance(self.check, Value) and self.numbers and len(self.numbers) == len(other.numbers):
            return bool(np.all(self.check.agree(np.array(other.numbers), np.array(self.numbers))))
        return self.evidence == other.evidence


@dataclass(frozen=True)
class TypedAnswers:
    """One form's right values and formulas, by the question's path and the check's place in it."""

    by_place: dict[str, _TypedAnswer]

    def __len__(self) -> int:
        return len(self.by_place)

    def updated(self, changed: "TypedAnswers") -> "TypedAnswers":
        return TypedAnswers(self.by_place | changed.by_place)

    def title(self, place: str) -> str:
        return self.by_place[place].check.title

    def shared_with(self, other: "TypedAnswers") -> set[str]:
        """The places where one form's answer would pass on the other."""
        pairs = ((place, own, other.by_place.get(place)) for place, own in self.by_place.items())
        return {place for place, own, theirs in pairs if theirs and (own.accepts(theirs) or theirs.accepts(own))}

    def same_in_all(self, others: Sequence["TypedAnswers"]) -> list[str]:
        """The places where each of the other forms has the same answer as this one."""
        same = self
        for other in others:
            shared = same.shared_with(other)
            same = TypedAnswers({place: each for place, each in same.by_place.items() if place in shared})
        return list(same.by_place)


def typed_answers(references: Sequence[Reference]) -> TypedAnswers:
    answers = {}
    for reference in references:
        master = reference.master
        for check in (each for each in master.checks if each.points and isinstance(each, Value | Formula)):
            evidence = reference.key.of(check)[0]
            place = f"{master.path_of(master.test_of(check))}/{check.place_in_test}"
            answers[place] = _TypedAnswer(check, evidence, numbers_in(evidence.get("value")))
    return TypedAnswers(answers)
