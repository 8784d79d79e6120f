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
from psetkit.notebooks.regions import VARIANTS

_DIGITS = r"(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
_IN_CODE = re.compile(rf"(?<![\w.])(?P<digits>\d+(?:_\d+)+|{_DIGITS})(?P<scale>)")
_IN_TEXT = re.compile(
    rf"(?:(?<![\w.])|(?<=\\times)|(?<=\\cdot))(?P<digits>\d{{1,3}}(?:(?:,|\{{,\}}|\\,|_|[\u00a0\u202f])\d{{3}})+(?!\d)(?:\.\d+)?|{_DIGITS})"
    rf"(?P<scale>\$? ?(?:\\?%|percent|thousand|million))?|\b(?P<word>(?i:{'|'.join(WORDS[3:])}))\b"
)
_SCALES = {"%": -2, "percent": -2, "thousand": 3, "million": 6}
_NOT_A_QUANTITY = re.compile(
    r"^#+ *\d+(\.\d+)*|^[ \t#]*(\d+[.)] |[-*] \((extra )?[\d.]+\))|\([\d.]+ (extra )?points?\b|https?://\S+|\]\([^)]*\)"
    r"|\b(problem|question|exercise|part|section|step|homework|figure|table|chapter)s? \d+(\.\d+)*( and \d+(\.\d+)*)?"
    r"|\b(four|\d) significant|(?<=[a-z_]{3})\[\d\]",
    re.IGNORECASE | re.MULTILINE,
)
_LOOKS = re.compile(r"\b(figsize|linewidth|lw|markersize|ms|fontsize|dpi|color|alpha(?==0?\.))=(\([^)]*\)|[^,)]+)")


class Where(Enum):
    PROSE = auto()
    MATHEMATICS = auto()
    QUOTED = auto()
    """In a string of code, such as a formula's key or a check's expression."""
    CODE = auto()


@dataclass(frozen=True)
class Typed:
    value: Decimal
    """Without its sign, and with as many digits as were typed."""
    where: Where
    before: str
    text: str
    after: str
    """`before` and `after` are the rest of its line."""

    @property
    def excerpt(self) -> str:
        start = self.before if len(self.before) <= 25 else self.before[-25:].partition(" ")[2] or self.before[-25:]
        end = self.after if len(self.after) <= 25 else self.after[:25].rpartition(" ")[0] or self.after[:25]
        return squeezed(start + self.text + end)


def fixed_in(source: str) -> set[Decimal]:
    """The numbers that a cell's `fixed:` comments name."""
    listed = " ".join(found["in_text"] or found["in_code"] or "" for found in FIXED.finditer(source))
    return {_value(found) for found in _IN_TEXT.finditer(listed)}


def typed_in(source: str, *, is_code: bool) -> Iterator[Typed]:
    source = FIXED.sub("", source)
    if not is_code:
        yield from _in_text(source)
        return
    for line in VARIANTS.inside(source).split("\n"):
        text = re.sub(r"^\s*# ?", "", line)
        if text.startswith("+"):
            yield from _found(_IN_CODE, text, _blanked(_LOOKS, text), Where.CODE)
        elif text.startswith(("slip:", "  ")):
            yield from _in_text(text)
    code = VARIANTS.outside(source)
    searched = _blanked(_LOOKS, code)
    yield from _found(_IN_CODE, code, _blanked(COMMENT_OR_STRING, searched), Where.CODE)
    for found in COMMENT_OR_STRING.finditer(code):
        if found["comment"] or found["long"]:
            yield from _in_text(found["lines"] or found[0].lstrip("# "))
        elif searched[found.start()] != " ":
            yield from _found(_IN_CODE, found[0], _blanked(re.compile(r":[^{}]*\}"), found[0]), Where.QUOTED)


def _in_text(text: str) -> Iterator[Typed]:
    searched = _blanked(_NOT_A_QUANTITY, _blanked(PLACEHOLDER, text, unless_a_number=True))
    formulas = [range(each.start, each.end) for each in formulas_and_code(text)]
    for found in _IN_TEXT.finditer(searched):
        is_formula = any(found.start() in each for each in formulas)
        yield _typed(found, text, Where.MATHEMATICS if is_formula else Where.PROSE)


def _found(pattern: re.Pattern[str], text: str, searched: str, where: Where) -> Iterator[Typed]:
    return (_typed(found, text, where) for found in pattern.finditer(searched))


def _typed(found: re.Match[str], text: str, where: Where) -> Typed:
    before, after = text[: found.start()].rpartition("\n")[2], text[found.end() :].partition("\n")[0]
    return Typed(_value(found), where, before, found[0], after)


def _value(found: re.Match[str]) -> Decimal:
    if not found["digits"]:
        return Decimal(WORDS.index(found[0].lower()))
    scale = _SCALES.get((found["scale"] or "").strip("$ \\"), 0)
    return Decimal(re.sub(r"[^-+\d.eE]", "", found["digits"])).scaleb(scale)


def _blanked(pattern: re.Pattern[str], text: str, *, unless_a_number: bool = False) -> str:
    """With spaces in place of each match, so that all else keeps its place."""

    def blank(found: re.Match[str]) -> str:
        is_number = unless_a_number and not re.search(r"[^\W\d]", found["expression"])
        return found[0] if is_number else re.sub(r"[^\n]", " ", found[0])

    return pattern.sub(blank, text)
