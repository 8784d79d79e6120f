"""Find the numbers that are typed into a cell, less those that only number its parts or give its points."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto

from psetkit.notebooks.code import squeezed
from psetkit.notebooks.delimiters import formulas_and_code
from psetkit.notebooks.parameters.code import COMMENT_OR_STRING
from psetkit.notebooks.parameters.filling import FIXED
from psetkit.notebooks.parameters.formats import WORDS
from psetkit.notebooks.parameters.prose import PLACEHOLDER
from psetkit.notebooks.regions import VARIANTS, variant_lines
from psetkit.notebooks.written_numbers import written_numbers

_EXCERPT_REACH = 25
"""How many characters on each side of a number a message quotes."""
_IN_CODE = re.compile(r"(?<![\w.])(?:\d+(?:_\d+)+|(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?)")
# "Zero", "one" and "two" are in too many sentences to tell.
_NUMBER_WORD = re.compile(rf"\b(?:{'|'.join(WORDS[3:])})\b", re.IGNORECASE)
_SCALE_WORD = re.compile(r"\$? ?(thousand|million)")
_POWERS_OF_TEN = {"thousand": 3, "million": 6}
_BEFORE_A_POWER_OF_TEN = re.compile(r"\d*\.?\d+(?=\D*(\\times|\\cdot|[x×*·]))")
"""The 2.5 of 2.5 × 10⁻⁸, which may be a parameter by itself."""
_FORMAT_SPEC = re.compile(r":[^{}]*\}")
_NOT_A_QUANTITY = re.compile(
    r"^#+ *\d+(\.\d+)*|^[ \t#]*(\d+[.)] |[-*] \((extra )?[\d.]+\))|\([\d.]+ (extra )?points?\b|https?://\S+|\]\([^)]*\)"
    r"|\b(problem|question|exercise|part|section|step|homework|figure|table|chapter)s? \d+(\.\d+)*( and \d+(\.\d+)*)?"
    r"|\b(four|\d) significant|(?<=[a-z_]{3})\[\d\]",
    re.IGNORECASE | re.MULTILINE,
)
_PLOT_STYLE = re.compile(r"\b(figsize|linewidth|lw|markersize|ms|fontsize|dpi|color|alpha(?==0?\.))=(\([^)]*\)|[^,)]+)")


class Where(Enum):
    """What kind of text a number is typed in."""

    PROSE = auto()
    MATHEMATICS = auto()
    QUOTED = auto()
    """In a string of code, such as a formula's key or a check's expression."""
    CODE = auto()


@dataclass(frozen=True)
class Typed:
    """A number that is typed into a cell."""

    value: Decimal
    """Without its sign, and with as many digits as were typed."""
    where: Where
    before: str
    text: str
    after: str
    """`before` and `after` are the rest of its line."""

    @property
    def excerpt(self) -> str:
        """The number, with the nearest whole words of its line."""
        start, end = self.before[-_EXCERPT_REACH:], self.after[:_EXCERPT_REACH]
        if start != self.before:
            start = start.partition(" ")[2] or start
        if end != self.after:
            end = end.rpartition(" ")[0] or end
        return squeezed(start + self.text + end)


def fixed_in(source: str) -> set[Decimal]:
    """The numbers that a cell's `fixed:` comments name."""
    listed = " ".join(found["in_text"] or found["in_code"] or "" for found in FIXED.finditer(source))
    return {value for value, _, _ in _quantities(listed)}


def typed_in(source: str, *, is_code: bool) -> Iterator[Typed]:
    """Each number in a cell's text, or in its code, comments, strings and variants."""
    source = FIXED.sub("", source)
    if not is_code:
        yield from _in_text(source)
        return
    for line in variant_lines(source):
        if line.startswith("+"):
            yield from _in_code(line, _blanked(_PLOT_STYLE, line), Where.CODE)
        elif line.startswith(("slip:", "  ")):
            yield from _in_text(line)
    code = VARIANTS.outside(source)
    searched = _blanked(_PLOT_STYLE, code)
    yield from _in_code(code, _blanked(COMMENT_OR_STRING, searched), Where.CODE)
    for found in COMMENT_OR_STRING.finditer(code):
        if found["comment"] or found["long"]:
            yield from _in_text(found["lines"] or found[0].lstrip("# "))
        elif searched[found.start()] != " ":
            yield from _in_code(found[0], _blanked(_FORMAT_SPEC, found[0]), Where.QUOTED)


def _in_text(text: str) -> Iterator[Typed]:
    searched = _blanked(_NOT_A_QUANTITY, _blanked(PLACEHOLDER, text, unless_a_number=True))
    formulas = [range(each.start, each.end) for each in formulas_and_code(text)]
    for value, start, end in sorted(_quantities(searched), key=lambda quantity: quantity[1]):
        is_formula = any(start in each for each in formulas)
        yield _typed(value, text, start, end, Where.MATHEMATICS if is_formula else Where.PROSE)


def _in_code(code: str, searched: str, where: Where) -> Iterator[Typed]:
    """The literals in `searched`, which is the code with some of it blanked."""
    return (_typed(Decimal(found[0]), code, found.start(), found.end(), where) for found in _IN_CODE.finditer(searched))


def _typed(value: Decimal, text: str, start: int, end: int, where: Where) -> Typed:
    before, after = text[:start].rpartition("\n")[2], text[end:].partition("\n")[0]
    return Typed(value, where, before, text[start:end], after)


def _quantities(text: str) -> Iterator[tuple[Decimal, int, int]]:
    """The value, start and end of each number in prose, in figures or in words. A fraction counts as its two parts."""
    for whole in written_numbers(text):
        for number in whole.parts if whole.is_fraction else (whole, *whole.parts):
            if number.has_percent_sign:
                yield number.exact.scaleb(-2), number.start, number.end
            elif scale := _SCALE_WORD.match(text, number.end):
                yield number.exact.scaleb(_POWERS_OF_TEN[scale[1]]), number.start, scale.end()
            else:
                yield number.exact, number.start, number.end
            if factor := _BEFORE_A_POWER_OF_TEN.match(number.text):
                yield Decimal(factor[0]), number.start, number.start + factor.end()
    for word in _NUMBER_WORD.finditer(text):
        yield Decimal(WORDS.index(word[0].lower())), word.start(), word.end()


def _blanked(pattern: re.Pattern[str], text: str, *, unless_a_number: bool = False) -> str:
    """The text with spaces in place of each match, so that all else keeps its place."""

    def blank(found: re.Match[str]) -> str:
        is_number = unless_a_number and not re.search(r"[^\W\d]", found["expression"])
        return found[0] if is_number else re.sub(r"[^\n]", " ", found[0])

    return pattern.sub(blank, text)
