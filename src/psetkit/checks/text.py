"""Checks of choices and of word counts."""

from collections.abc import Sequence
from dataclasses import dataclass

from .base import Check, CheckError, Evidence, key_value
from .reading import Data, Form, Unreadable, count_words, read_choice
from .verdicts import Miss, Verdict


@dataclass(frozen=True, kw_only=True)
class MultipleChoice(Check):
    """`check.choice`: the student must choose what the reference does, or one of the answers in `also`."""

    options: Sequence[str]
    many: bool = False
    also: Sequence[Data] = ()

    def form_of_answer(self) -> Form:
        form: Form = {"options": list(self.options)}
        return form | {"many": True} if self.many else form

    def judge(self, evidence: list[Evidence], key: list[Evidence]) -> list[Verdict]:
        try:
            accepted = [self._read(answer) for answer in (key_value(key[0], self.title), *self.also)]
        except Unreadable as problem:
            raise CheckError(f"in the reference solution and in also=, {self.title} {problem.detail}") from None
        try:
            chosen = self._read(self.given(evidence[0]))
        except Unreadable as problem:
            return [self.verdict(str(problem))]
        fault = None if chosen in accepted else "is not the right choice"
        return [self.verdict(fault, given=", ".join(chosen))]

    def resembles(self, evidence: list[Evidence], slip: list[Evidence], key: list[Evidence]) -> bool:
        try:
            return self._read(self.given(evidence[0])) == self._read(self.given(slip[0]))
        except Unreadable:
            return False

    def _read(self, data: Data) -> list[str]:
        return read_choice(data, self.options, self.many)


@dataclass(frozen=True, kw_only=True)
class Words(Check):
    """`check.words`: a text must have a number of words that is `between` two limits."""

    between: tuple[int, int]

    def form_of_answer(self) -> Form:
        return {"words": tuple(self.between)}

    def judge(self, evidence: list[Evidence], key: list[Evidence]) -> list[Verdict]:
        fewest, most = self.between
        try:
            words = count_words(self.given(evidence[0]))
        except Unreadable as problem:
            return [self.verdict(str(problem))]
        fault = f"has too {'few' if words < fewest else 'many'} words: it should have {fewest} to {most}"
        return [self.verdict(None if fewest <= words <= most else fault)]

    def resembles(self, evidence: list[Evidence], slip: list[Evidence], key: list[Evidence]) -> bool:
        try:
            words, slipped = (count_words(self.given(each[0])) for each in (evidence, slip))
        except Unreadable:
            return False
        return words > 0 and (words < self.between[0]) == (slipped < self.between[0])

    def miss(self, place: int, evidence: list[Evidence], key: list[Evidence]) -> Miss:
        return Miss("{} to {} words".format(*self.between), "")
