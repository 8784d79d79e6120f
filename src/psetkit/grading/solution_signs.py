"""What an assignment keeps from students, and finding it in a text."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from psetkit.checks.compared import Compared
from psetkit.checks.comparison.evidence import numbers_in
from psetkit.checks.reading import Array
from psetkit.grading.key import Key
from psetkit.notebooks.code import analyse, squeezed
from psetkit.notebooks.masters import Master, MasterCell, Role

TELLING_CHARACTERS = 50
"""Shorter runs of prose recur by chance."""
TELLING_CODE = 20
"""A shorter statement, not counting its spaces, tells only as a whole line at the top level."""
TELLING_DIGITS = 4
MOST_VALUES = 50
"""A longer answer, such as a curve, is bound to share a number with the text."""
BY_CHANCE = 0.002
"""A match that a file's other numbers make likelier than this is no sign of a leak."""
TELLING_RETURN = 30
"""A `return` line of more characters than this gives its function away by itself."""
FIRST_YEAR, LAST_YEAR = 1900, 2100
NEIGHBOURHOOD = 0.2
"""The numbers within this share of a value show how densely a file's numbers lie around it."""
SAMPLED_VALUES = 20
"""How many of a long answer's values are looked for. More than half of them must be there."""
FLOAT_ERROR = 1e-12

_DECIMAL = re.compile(r"(?<![\w.])\d*\.\d+(?:[eE][-+]?\d+)?")
_WHOLE = re.compile(rf"(?<![\w.])\d{{{TELLING_DIGITS},20}}(?!\.?\w)")
_LABEL_START = r"(?:^|[\"'#`|*]|the |[-:.)\d] )\s?"
_NUMBER = r"-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


def tested_names(master: Master) -> set[str]:
    """The names and expressions that a master's tests look at."""
    tested = {check.expression for check in master.checks}
    return tested | {name for cell in master.questions if cell.role is Role.TEST for name in analyse(cell.source).needs}


def hidden_prose(cell: MasterCell) -> list[str]:
    """The longer sentences of a cell's rubric, hints and model answer."""
    prose = [text for item in cell.rubric for text in (item.text, item.note)]
    prose += [variant.text for variant in cell.variants if variant.is_slip]
    if not cell.is_code:
        # Formulas are left out: a problem may well give the one that its answer starts from.
        prose += re.split(r"\$\$.*?\$\$|(?<=[.?!])\s", cell.hidden_solution, flags=re.DOTALL)
    return [sentence for sentence in prose if len(re.sub(r"\$.*?\$", "", sentence)) >= TELLING_CHARACTERS]


def hidden_answers(cell: MasterCell, tested: set[str]) -> Iterator[str]:
    """The statements of a solution that set a tested name, or their longer `return` lines."""
    for statement in analyse(cell.model_answer).statements if cell.is_code else ():
        if statement.binds & tested and statement.kind in (ast.Assign, ast.FunctionDef):
            lines = [line.strip() for line in statement.text.split("\n")]
            answers = [line for line in lines if line.startswith("return ") and len(line) > TELLING_RETURN] or [
                statement.text
            ]
            yield from (answer for answer in answers if answer in cell.hidden_solution)


def shows(text: str, secret: str) -> bool:
    """Whether a text holds the secret, however it is spaced. `t = 5` is no part of `count = 5` or `t = 5.5`."""
    text, secret = squeezed(text), squeezed(secret)
    start = r"(?<!\w)" if re.match(r"\w", secret) else ""
    end = r"(?!\w|\.\d)" if re.search(r"\w$", secret) else ""
    return secret in text and bool(re.search(start + re.escape(secret) + end, text))


def decimals_in(text: str) -> list[str]:
    """The numbers that are written with enough digits to give an answer away."""
    return [each for each in _DECIMAL.findall(text) if len(_digits(each)) >= TELLING_DIGITS]


class SolutionText:
    """A master's hidden code and prose, to be found however it has been spaced, quoted or commented."""

    def __init__(self, master: Master) -> None:
        tested = tested_names(master)
        shown = "\n".join(cell.released for cell in master.cells)
        shown_code, shown_words = _bare(shown), _letters(shown)
        self._lines: dict[str, str] = {}
        self._code: dict[str, str] = {}
        self._prose: dict[str, str] = {}
        self.functions: set[str] = set()
        """The tested functions that students must write."""
        for cell in master.cells:
            name = f"cell {cell.name}"
            for piece in map(_bare, _hidden_code(cell, tested)):
                if len(piece) < TELLING_CODE:
                    self._lines[piece] = name
                elif piece not in shown_code:
                    self._code[piece] = name
            self._prose |= {words: name for words in map(_letters, hidden_prose(cell)) if words not in shown_words}
            if cell.role is Role.ANSWER:
                defining = (ast.FunctionDef, ast.ImportFrom)
                statements = analyse(cell.model_answer).statements
                self.functions |= {name for each in statements if each.kind in defining for name in each.binds & tested}
        for line in shown.split("\n"):
            self._lines.pop(_bare(line), None)

    def found_in(self, text: str) -> str | None:
        """The name of a cell whose hidden text is there."""
        code, words = _bare(text), _letters(text) if self._prose else ""
        found = [name for piece, name in self._code.items() if piece in code]
        found += [name for piece, name in self._prose.items() if piece in words]
        for piece, name in self._lines.items():
            spaced = r"\s*".join(map(re.escape, piece)).replace('"', "[\"']")
            if piece in code and re.search(rf"^{spaced}[ \t;]*(#.*)?\r?$", text, re.MULTILINE):
                found.append(name)
        return found[0] if found else None


def _hidden_code(cell: MasterCell, tested: set[str]) -> Iterator[str]:
    """The pieces of a cell's hidden tests or solution that would give an answer away."""
    if cell.role is Role.TEST:
        lines = [line.strip() for line in cell.source.split("\n") if line not in cell.released]
        yield from (line for line in lines if line.startswith(("assert", "check.")) and len(line) > TELLING_CODE)
    for statement in analyse(cell.model_answer).statements if cell.is_code else ():
        if statement.binds & tested and statement.kind in (ast.Assign, ast.AnnAssign, ast.FunctionDef, ast.ClassDef):
            yield statement.text
            # The same working under another name.
            working = re.split(r":\s*\n" if statement.kind is ast.FunctionDef else "=", statement.text, maxsplit=1)[-1]
            if len(_bare(working)) >= TELLING_CHARACTERS:
                yield working
            elif formula := re.fullmatch(r"\s*r?([\"'])(.*[/*^].*)\1\s*", working):
                yield formula[2]


@dataclass(frozen=True)
class KeyValue:
    """One answer in the key."""

    name: str
    title: str
    values: Array


class SolutionValues:
    """The numbers in the key, to be told from the numbers of an ordinary data file."""

    def __init__(self, masters: Sequence[Master], keys: Mapping[Master, Key]) -> None:
        self._answers = []
        self._shown = set(re.findall(_NUMBER, "\n".join(cell.released for each in masters for cell in each.cells)))
        for master in masters:
            for cell in master.questions:
                asserts = "\n".join(line for line in cell.source.split("\n") if line.lstrip().startswith("assert"))
                if hidden := [float(each) for each in decimals_in(asserts) if each not in self._shown]:
                    self._answers.append(KeyValue("", f"a number in the test {cell.name}", np.array(hidden)))
        for master, key in keys.items():
            for check in master.checks:
                if isinstance(check, Compared) and not check.stated:
                    values = np.array([value for each in key.of(check) for value in numbers_in(each.get("value"))])
                    values = values[np.isfinite(values)]
                    self._answers.append(KeyValue(check.expression, check.title, values))

    def named_in(self, text: str) -> str | None:
        """The title of an answer that follows its own name, as in `mean = 0.43`."""
        for answer in self._answers:
            if len(answer.name) > 1 and answer.name.isidentifier() and 0 < len(answer.values) <= MOST_VALUES:
                name = re.escape(answer.name).replace("_", "[_ ]")
                pattern = rf"{_LABEL_START}{name}[\"'`*]* *(?:[:=,|\t]| is) *[\[(]*({_NUMBER})(?![\w.]*\w)"
                written = [match[1] for match in re.finditer(pattern, text, re.IGNORECASE | re.MULTILINE)]
                # A name that comes with many values is a label in a table of data.
                if len(set(written)) == 1 and _rounds_to(answer.values[0], written[0]):
                    return answer.title
        return None

    def found_in(self, text: str) -> str | None:
        """The title of an answer whose digits are there, where the other numbers do not make that likely anyway."""
        return self._whole_number_in(text) or self._decimal_in(text)

    def _whole_number_in(self, text: str) -> str | None:
        """The title of an answer that is there as a long whole number, among few others."""
        written = set(_WHOLE.findall(text)) - self._shown
        for answer in self._answers:
            for value in answer.values if len(answer.values) <= MOST_VALUES else ():
                digits = f"{abs(value):.0f}"
                # Years and round numbers turn up anywhere.
                is_telling = len(digits.rstrip("0")) >= TELLING_DIGITS and not FIRST_YEAR <= value <= LAST_YEAR
                if value % 1 == 0 and is_telling and digits in written and len(written) < BY_CHANCE * abs(value):
                    return answer.title
        return None

    def _decimal_in(self, text: str) -> str | None:
        """The title of an answer that is there as a decimal, where the text's other numbers are too sparse to fit."""
        decimals = _Decimals(text)
        if not decimals.written:
            return None
        tries = sum(min(int(np.count_nonzero(answer.values % 1)), MOST_VALUES) for answer in self._answers)
        for answer in self._answers:
            values = np.abs(answer.values[answer.values % 1 != 0])
            if len(values) > MOST_VALUES:
                sample = values[np.linspace(0, len(values) - 1, SAMPLED_VALUES).astype(int)]
                if 2 * sum(decimals.hold(value, tries=1) for value in sample) > SAMPLED_VALUES:
                    return answer.title
            elif any(decimals.hold(value, tries=tries) for value in values):
                return answer.title
        return None


class _Decimals:
    """The long decimals in a text, sorted for searching."""

    def __init__(self, text: str) -> None:
        self.written = decimals_in(text)
        numbers = np.array(self.written, dtype=float)
        self._order = np.argsort(numbers)
        self._sorted = numbers[self._order]

    def hold(self, value: float, *, tries: int) -> bool:
        """Whether one of them is this value, more closely than is likely by chance when so many values are tried."""
        numbers, spread = self._sorted, 1 + NEIGHBOURHOOD
        unit = 10 ** (np.floor(np.log10(value)) - TELLING_DIGITS + 1)
        start, stop, low, high = np.searchsorted(numbers, [value - unit, value + unit, value / spread, value * spread])
        place = int(np.searchsorted(numbers, value))
        for each in range(max(start, place - 2), min(stop, place + 2)):
            text = self.written[self._order[each]]
            if _rounds_to(value, text):
                neighbours = high - low - np.count_nonzero(numbers[start:stop] == numbers[each])
                chance_of_each = _last_place(text) / (NEIGHBOURHOOD * value)
                if tries * neighbours * chance_of_each < BY_CHANCE:
                    return True
        return False


def _rounds_to(value: float, written: str) -> bool:
    """Whether a number was written as this value, exactly or to three digits or more."""
    error = abs(float(written) - value)
    may_be_rounded = "." in written and len(_digits(written)) > 2
    return bool(error <= FLOAT_ERROR * abs(value) or (may_be_rounded and error <= _last_place(written)))


def _last_place(written: str) -> float:
    """One unit in a number's last digit, but no less than rounding error."""
    mantissa, _, exponent = written.lower().partition("e")
    with suppress(OverflowError):
        return max(10.0 ** (int(exponent or 0) - len(mantissa.partition(".")[2])), FLOAT_ERROR * abs(float(written)))
    return 0.0


def _digits(written: str) -> str:
    """A written number's significant digits."""
    return re.sub(r"[eE].*|\D", "", written).lstrip("0")


def _bare(code: str) -> str:
    """Code without its spaces or the comments that end its lines, and with one kind of quote."""
    return re.sub(r"\s+", "", re.sub(r"[ \t]#[^\n]*", "", code)).replace("'", '"')


def _letters(prose: str) -> str:
    """Prose as only its letters and digits, in lower case."""
    return re.sub(r"[\W_]+", "", prose).lower()
