"""Checks of what a function does besides returning a value: the errors that it raises, and what it prints."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from .base import CheckError, Evidence, Probe, in_reference
from .calls import HiddenCase, WithCases, case_source, example_form, require_cases
from .misses import brief
from .reading import Form, Unreadable
from .scenarios import printed_lines
from .verdicts import Miss, Verdict


@dataclass(frozen=True, kw_only=True)
class Raises(WithCases):
    """`check.raises`: a function must raise an error on each invalid case, and on none of the valid ones."""

    error: type[Exception] | str | Sequence[type[Exception] | str]
    accepts: Sequence[HiddenCase] = ()
    """Valid cases. Without them, a function that raises whatever it is given would pass."""
    message: str = ""

    def __post_init__(self) -> None:
        if not self.accepts:
            raise CheckError("raises needs accepts=[...]: valid cases, or a function that always raises would pass")
        require_cases(self.expression, self.accepts, self.example)
        super().__post_init__()

    @cached_property
    def _errors(self) -> list[str]:
        """The names of the classes of error that are right."""
        errors = self.error if isinstance(self.error, list | tuple) else [self.error]
        names = [each.__name__ if isinstance(each, type) and issubclass(each, Exception) else each for each in errors]
        if not (names and all(isinstance(name, str) and name.isidentifier() for name in names)):
            raise CheckError("error= is a class such as ValueError, or in quotes the name of one in the notebook")
        return list(map(str, names))

    def _make_probes(self) -> list[Probe]:
        # Valid and invalid cases are asked alike, so that a probe does not give away which it is.
        sources = [case_source(self.expression, case) for case in (*self.cases, *self.accepts)]
        return [Probe(source, "raised", {"errors": self._errors}, self.rules) for source in sources]

    def form_of_answer(self) -> Form:
        form = example_form(self.cases, self.example, self.rules)
        return form if self.example is None else form | {"raises": self._errors, "message": self.message}

    def judge(self, evidence: list[Evidence], key: list[Evidence]) -> list[Verdict]:
        for label, problem in zip(self._labels, self._problems(key), strict=True):
            with in_reference(label):
                if problem:
                    raise problem
        return [
            self.verdict(str(problem) if problem else None, label=label, parts=len(self.cases))
            for label, problem in zip(self._labels, self._problems(evidence), strict=True)
        ]

    def resembles(self, evidence: list[Evidence], slip: list[Evidence], key: list[Evidence]) -> bool:
        return list(map(str, self._problems(evidence))) == list(map(str, self._problems(slip)))

    def miss(self, place: int, evidence: list[Evidence], key: list[Evidence]) -> Miss:
        found = "" if "value" in evidence[place] else brief(evidence[place])
        return Miss(f"raises {' or '.join(self._errors)}", found)

    def _problems(self, evidence: list[Evidence]) -> list[Unreadable | None]:
        """What is wrong on each invalid case. A failure on a valid case spoils them all."""
        invalid, valid = evidence[: len(self.cases)], evidence[len(self.cases) :]
        on_valid_input = None
        if not all("value" in reply and reply["value"] is None for reply in valid):
            fault = "raises as it should, but also fails on valid input"
            on_valid_input = Unreadable(fault, f"{fault}: see accepts=")
        return [self._problem(reply) or on_valid_input for reply in invalid]

    def _problem(self, reply: Evidence) -> Unreadable | None:
        wanted = " or ".join(self._errors)
        try:
            message = self.given(reply)
        except Unreadable as problem:
            if reply.get("problem") != "error":
                return problem
            is_too_early = reply.get("detail") in self._errors
            ending = " too early" if is_too_early else f", but should raise {wanted}"
            return Unreadable(f"{problem}{ending}", f"{problem.detail}{ending}")
        if not isinstance(message, str):
            return Unreadable(f"raises nothing, but should raise {wanted}")
        if self.message.casefold() not in message.casefold():
            return Unreadable(f"raises {wanted}, but its message lacks {self.message!r}")
        return None


@dataclass(frozen=True, kw_only=True)
class Prints(WithCases):
    """`check.prints`: a function must print what the reference prints, on each hidden case."""

    gives: str | None = None
    """What the example prints."""
    loose: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.gives is not None and (self.example is None or not isinstance(self.gives, str)):
            raise CheckError("gives= is the text that the example prints, so it needs quotes and an example=")

    def _make_probes(self) -> list[Probe]:
        return [Probe(case_source(self.expression, case), "printed", rules=self.rules) for case in self.cases]

    def form_of_answer(self) -> Form:
        form = example_form(self.cases, self.example, self.rules)
        if self.example is not None:
            form["prints"] = True
        if self.gives is not None:
            form |= {"gives": self.gives, "loose": self.loose}
        return form

    def judge(self, evidence: list[Evidence], key: list[Evidence]) -> list[Verdict]:
        verdicts = []
        for label, reply, right in zip(self._labels, evidence, key, strict=True):
            with in_reference(label):
                expected = self._lines(right)
            try:
                found = self._lines(reply)
                # The text may quote a hidden input, so like answers are grouped by a digest of it.
                fault, given = _difference(found, expected), f"text #{zlib.crc32(ascii(found).encode()):08x}"
            except Unreadable as problem:
                fault, given = str(problem), ""
            verdicts.append(self.verdict(fault, label=label, parts=len(self.cases), given=given))
        return verdicts

    def miss(self, place: int, evidence: list[Evidence], key: list[Evidence]) -> Miss:
        return Miss(brief(key[place]), brief(evidence[place]))

    def _lines(self, reply: Evidence) -> list[str]:
        text = self.given(reply)
        if not (isinstance(text, str) and (lines := printed_lines(text, self.loose))):
            raise Unreadable("prints nothing", "prints nothing, as a blank answer would: choose another case")
        return lines


def _difference(found: list[str], expected: list[str]) -> str | None:
    """The kind of fault in printed lines."""
    if found == expected:
        return None
    if _run_together(found) == _run_together(expected):
        return "prints the right words, but with the wrong spacing or capitals"
    return "prints the wrong text" if len(found) == len(expected) else "prints the wrong number of lines"


def _run_together(lines: list[str]) -> str:
    return "".join("".join(lines).casefold().split())
