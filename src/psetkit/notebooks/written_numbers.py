"""Read the numbers in prose, however they are spelt: 0.082, 8.2%, $8.2 \\times 10^{-2}$, 11/3 or \\frac{11}{3}."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal

_GAP = r"(?:[ \u00a0\u2009\u202f~$]|\\[,;:! ]){0,4}"
_PERCENT = rf"{_GAP}(?:\\?%|\\(?:text|mathrm)\{{ ?\\?%\}}|per ?cent)"
_THOUSANDS = r"(?:,|\{,\}|\\,|[_\u00a0\u2009\u202f])"
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻−", "0123456789--")
_NUMBER = re.compile(
    rf"""
    \\[dt]?frac\ ?(?:\{{(?P<top>\d{{1,9}})\}}|(?P<top_digit>\d))\ ?(?:\{{(?P<bottom>\d{{1,9}})\}}|(?P<bottom_digit>\d))
    | (?:(?<![\w.])|(?<=\\approx)|(?<=\\sim)|(?<=\\le)|(?<=\\ge)|(?<=\\pm)|(?<=\\times)|(?<=\\cdot))
      (?: (?P<over>\d{{1,9}})\ ?/\ ?(?P<under>\d{{1,9}})(?!\.?\d|{_THOUSANDS}\d{{3}}(?!\d)|e[-+−]?\d)
        | (?: (?P<grouped>[1-9]\d{{0,2}}(?:{_THOUSANDS}\d{{3}}){{1,6}}(?!\d)(?:\.\d{{1,20}})?)
            | (?P<plain>\d{{0,20}}\.\d{{1,20}}|0,\d{{2,20}}
              | \d{{1,20}}(?:\{{,\}}\d{{1,20}}|(?<![(\[,]\d),\d{{1,20}}(?!\.\d))?  # (3,2) is a pair.
              )
          )
          (?: e(?P<e>[-+−]?\d{{1,2}})
            | {_GAP}(?:\\times|\\cdot|[x×*·]){_GAP}10
              (?:(?:\^|\*\*)[{{(]?(?P<power>[-+−]?\d{{1,2}})[}})]?|(?P<raised>⁻?[⁰¹²³⁴⁵⁶⁷⁸⁹]{{1,2}}))
          )?
          (?P<percent>{_PERCENT})?
      )(?!\.?\d)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_PERCENT_RANGE = re.compile(rf"{_GAP}(?:-+|[\u2013—]|to|and|or){_GAP}[\d.]+{_PERCENT}")
_POINTS = re.compile(r" (?:more )?(?:points?|pts?|marks?)\b(?![²^])")
_BEFORE_A_LISTED_ITEM = re.compile(r"[(\[{,] ?$")
_AFTER_A_LISTED_ITEM = re.compile(r" ?(?:\\right)?\\?[)\]},]")
_LONGEST_LEAD_IN = 24
"""How many characters before a number are searched for a word such as "about"."""
_ROUGHLY = re.compile(rf"(?:about|around|roughly|approximately|nearly|near|close to|[≈~]|\\approx|\\sim){_GAP}$", re.I)
_CLAIMED = re.compile(rf"(?:=|\b(?:is|are|be|was|gets?|gives?|equals?|expected|answer:)){_GAP}$", re.I)


@dataclass(frozen=True)
class WrittenNumber:
    """A number in a text, with what its spelling and its neighbours say of it."""

    text: str
    start: int
    exact: Decimal
    """Without its sign, and with as many digits as were written. A percentage is as written: 8.2 for 8.2%."""
    unit: float
    """The size of its last digit; 0 for a fraction, which is not rounded."""
    digits: int
    """How many are significant."""
    has_percent_sign: bool = False
    is_percent: bool = False
    """It has the sign, or starts a range that ends in it."""
    is_rough: bool = False
    """It follows a word such as "about"."""
    is_claimed: bool = False
    """It follows a word such as "is"."""
    counts_points: bool = False
    parts: tuple["WrittenNumber", ...] = ()
    """A fraction's top and bottom, or the numbers that it may be a list of, as in Beta(23,17)."""

    @property
    def value(self) -> float:
        return float(self.exact)

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_fraction(self) -> bool:
        return not self.unit

    def readings(self) -> list[tuple[float, float]]:
        """The values that it may stand for, each with its unit. An answer may itself be in percent."""
        as_written = (self.value, self.unit)
        return [as_written, self.plain_reading()] if self.is_percent else [as_written]

    def plain_reading(self) -> tuple[float, float]:
        """Its value and its unit, with a percentage as a share of 1."""
        return (self.value / 100, self.unit / 100) if self.is_percent else (self.value, self.unit)


def written_numbers(text: str) -> Iterator[WrittenNumber]:
    """Each number in a text, in order."""
    for found in _NUMBER.finditer(text):
        number = _decimal(found) if found["grouped"] or found["plain"] else _fraction(found)
        if number:
            yield replace(number, counts_points=bool(_POINTS.match(text, found.end())))


def _fraction(found: re.Match[str]) -> WrittenNumber | None:
    """None if it divides by zero."""
    groups = [name for name in ("top", "top_digit", "over", "bottom", "bottom_digit", "under") if found[name]]
    top, bottom = (part for name in groups for part in _read_alone(found[name], found.start(name)))
    if not bottom.exact:
        return None
    digits = len(top.text) + len(bottom.text) - 1
    return WrittenNumber(found[0], found.start(), top.exact / bottom.exact, 0.0, digits, parts=(top, bottom))


def _decimal(found: re.Match[str]) -> WrittenNumber:
    text, (start, end) = found.string, found.span()
    figures = re.sub(_THOUSANDS, "", found["grouped"] or "") or re.sub(r"\{,\}|,", ".", found["plain"])
    power = int((found["e"] or found["power"] or found["raised"] or "0").translate(_SUPERSCRIPTS))
    whole, _, decimals = figures.partition(".")
    before = text[max(0, start - _LONGEST_LEAD_IN) : start]
    is_rough = bool(_ROUGHLY.search(before))
    # "About 1200" may be 1234.
    zeros = len(whole) - len(whole.rstrip("0")) if is_rough and not decimals else 0
    return WrittenNumber(
        found[0],
        start,
        exact=Decimal(f"{figures}e{power}"),
        unit=10.0 ** (power - len(decimals) + zeros),
        digits=len((whole + decimals).lstrip("0")) - zeros,
        has_percent_sign=bool(found["percent"]),
        is_percent=bool(found["percent"] or _PERCENT_RANGE.match(text, end)),
        is_rough=is_rough,
        is_claimed=is_rough or bool(_CLAIMED.search(before)),
        parts=_read_alone(found[0].replace(",", ";"), start) if _may_be_a_list(found, before) else (),
    )


def _may_be_a_list(found: re.Match[str], before: str) -> bool:
    """Whether its commas may part several numbers. Those of 1,234 may only in brackets, and that of 0,082 cannot."""
    if not re.search(r"\d,\d", found[0]) or re.search(r",0\d", found[0]):
        return False
    is_listed = _BEFORE_A_LISTED_ITEM.search(before) and _AFTER_A_LISTED_ITEM.match(found.string, found.end())
    return bool(is_listed or not found["grouped"])


def _read_alone(piece: str, start: int) -> tuple[WrittenNumber, ...]:
    """The numbers in a piece of a text, which starts at this place in it."""
    return tuple(replace(number, start=start + number.start) for number in written_numbers(piece))
