"""Find the values of an assignment's answers in words that are meant for students."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from psetkit.checks.calls import Calls
from psetkit.checks.compared import Compared
from psetkit.checks.comparison.evidence import numbers_in
from psetkit.checks.figures import Figure
from psetkit.checks.formulas import Formula
from psetkit.grading.given_away import shown_text
from psetkit.grading.key import Key
from psetkit.grading.solution_signs import MOST_VALUES
from psetkit.notebooks.masters import Master, MasterCell, Role
from psetkit.notebooks.titles import titles
from psetkit.notebooks.written_numbers import WrittenNumber, written_numbers

UNMISTAKABLE_DIGITS = 3
"""A number with fewer is like some answer by chance, so it is compared only with those of its own problem."""
SHORTEST_FORMULA = 8
"""In characters, not counting spaces."""
FLOAT_ERROR = 1e-9

_CODE_OR_MATHS = re.compile(r"\$\$.*?\$\$|\$[^$\n]*\$|`[^`]*`", re.DOTALL)
_HEADING_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_REFERS = re.compile(r"(?:\b(?:in|from|see|as|for|questions?|problems?|parts?|exercises?|sections?)|§) ?$", re.I)


@dataclass(frozen=True)
class Leak:
    """A stretch of a text that gives an answer away."""

    start: int
    end: int
    source: str
    """For staff: what it gives away."""


@dataclass(frozen=True)
class _Secret:
    """A number that students must not be told."""

    value: float
    unit: float
    """The size of its last digit, if a model answer has it rounded; otherwise 0."""
    source: str
    problem: str | None
    """The problem that it is an answer in. None if only an unmistakable number gives it away."""


class AnswerValues:
    """The numbers in the keys, hidden tests and written model answers, and the formulas, that no release states."""

    def __init__(self, masters: Sequence[Master], keys: Mapping[Master, Key]) -> None:
        called = titles(masters)
        self._problems = {path: title.problem for path, title in called.items()}
        self._headings = {number for title in called.values() for number in _HEADING_NUMBER.findall(title.text)}
        self._stated = {
            _normalised(value)
            for master in masters
            for cell in master.cells
            for number in self._stated_in(cell)
            for value, _ in number.readings()
        }
        self._secrets = [
            secret
            for master in masters
            for cell in master.questions
            for secret in self._secrets_of(cell, self._problems[master.path_of(cell)], keys.get(master))
        ]
        shown = "\n".join(map(shown_text, masters))
        self._formulas = [
            (formula, title) for master in masters for formula, title in _formulas(master) if not formula.search(shown)
        ]

    def unstated(self, text: str) -> list[WrittenNumber]:
        """The numbers in a text that could be an answer, whatever the keys hold."""
        return [
            number
            for number in _numbers_in_prose(text)
            if _is_telling(number)
            and _normalised(number.plain_reading()[0]) not in self._stated
            and not (number.text in self._headings and _is_reference(number, text))
        ]

    def leaks(self, text: str, path: str | None = None) -> list[Leak]:
        """What a text gives away, in its order. It is about the question with this path, or else about any."""
        found = [Leak(*match.span(), source) for formula, source in self._formulas for match in formula.finditer(text)]
        for number in self.unstated(text):
            near = (
                secret
                for secret in self._secrets
                if number.digits >= UNMISTAKABLE_DIGITS
                or (secret.problem is not None and self._problems.get(path or "") in (None, secret.problem))
            )
            secret = next((secret for secret in near if _stands_for(number, secret)), None)
            if secret and not any(leak.start <= number.start < leak.end for leak in found):
                found.append(Leak(number.start, number.end, secret.source))
        return sorted(found, key=lambda leak: leak.start)

    def _stated_in(self, cell: MasterCell) -> Iterator[WrittenNumber]:
        """The numbers that a released cell tells students."""
        if cell.is_generated:
            return
        exact = cell.released if cell.is_code else "\n".join(_CODE_OR_MATHS.findall(cell.released))
        yield from _numbers_in_prose(exact)
        # A heading "1.2" does not state the number 1.2.
        yield from (number for number in _numbers_in_prose(cell.released) if number.text not in self._headings)

    def _secrets_of(self, cell: MasterCell, problem: str, key: Key | None) -> Iterator[_Secret]:
        """The numbers in a question's key, hidden tests or model answer."""
        for check in cell.checks:
            is_stated = isinstance(check, Compared) and check.stated
            if key and check.id in key.evidence and not is_stated and not isinstance(check, Figure | Formula):
                values = [value for each in key.of(check) for value in numbers_in(each.get("value"))]
                for value in filter(math.isfinite, values if len(values) <= MOST_VALUES else ()):
                    yield _Secret(abs(value), 0.0, check.title, None if isinstance(check, Calls) else problem)
        if cell.role is Role.TEST:
            hidden = [] if cell.checks else [line for line in cell.source.split("\n") if line not in cell.released]
            text, source = "\n".join(hidden), f"a number in the test {cell.name}"
        else:
            text, source = cell.hidden_solution, f"a number in the model answer of {cell.name}"
        for number in self.unstated(text):
            if number.digits > 1 or cell.role is Role.TEST:
                value, unit = number.plain_reading()
                yield _Secret(value, unit if value % 1 else 0.0, source, problem)


def _numbers_in_prose(text: str) -> Iterator[WrittenNumber]:
    """Each number but those that count points. One that may be a list, as in Beta(23,17), is read both ways."""
    for number in written_numbers(text):
        if not number.counts_points:
            yield number
            yield from () if number.is_fraction else number.parts


def _formulas(master: Master) -> Iterator[tuple[re.Pattern[str], str]]:
    """The formulas that the solution sets, to be found however they are spaced."""
    solutions = "\n".join(cell.hidden_solution for cell in master.cells if cell.role is Role.ANSWER)
    for check in (each for each in master.checks if isinstance(each, Formula)):
        for _, formula in re.findall(rf"^{re.escape(check.expression)} *= *r?([\"'])(.+?)\1", solutions, re.MULTILINE):
            if len(signs := "".join(formula.replace("**", "^").split())) >= SHORTEST_FORMULA:
                spaced = " *".join(r"(?:\^|\*\*)" if sign == "^" else re.escape(sign) for sign in signs)
                yield re.compile(rf"(?<!\w){spaced}(?!\w)"), check.title


def _normalised(value: float) -> str:
    return f"{value:.10g}"


def _is_telling(number: WrittenNumber) -> bool:
    """Whether a number could be an answer. A small whole one is everywhere, unless put forward as a result."""
    if number.value in (0, 1) and not number.is_percent:
        return False
    return number.digits > 1 or number.unit != 1 or number.is_percent or number.is_claimed


def _is_reference(number: WrittenNumber, text: str) -> bool:
    """Whether it names a question, as in "see 1.2" or "1.2 (b)"."""
    return bool(_REFERS.search(text[: number.start][-12:]) or re.match(r" ?\([a-z]\)", text[number.end :]))


def _stands_for(number: WrittenNumber, secret: _Secret) -> bool:
    """Whether it is the secret, exactly or rounded. A short number must be exact, unless it is said to be rough."""
    is_short = number.digits < (2 if number.unit < 1 or number.is_percent else UNMISTAKABLE_DIGITS)
    readings = number.readings()
    if number.digits >= UNMISTAKABLE_DIGITS and number.unit < 1:
        readings.append((number.value / 100, number.unit / 100))  # The % may be left out.
    for value, unit in readings:
        if not unit or (is_short and not number.is_rough):
            slack = 0.0
        else:
            # A long number may have been cut off, and not rounded.
            slack = max(unit * (0.999 if number.digits >= UNMISTAKABLE_DIGITS else 0.5), secret.unit / 2)
        if abs(value - secret.value) <= slack + FLOAT_ERROR * secret.value:
            return True
    return False
