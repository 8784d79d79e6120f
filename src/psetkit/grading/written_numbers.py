"""Read the numbers in prose, however they are spelt: 0.082, 8.2%, $8.2 \\times 10^{-2}$, 11/3 or \\frac{11}{3}."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

_GAP = r"(?:[ \u00a0\u2009\u202f~$]|\\[,;:! ]){0,4}"
_PERCENT = rf"{_GAP}(?:\\?%|\\(?:text|mathrm)\{{ ?\\?%\}}|per ?cent)"
_THOUSANDS = r"(?:,|\{,\}|\\,|[\u2009\u202f])"
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻−", "0123456789--")
_NUMBER = re.compile(
    rf"""
    \\[dt]?frac\ ?(?:\{{(?P<top>\d{{1,9}})\}}|(?P<top_digit>\d))\ ?(?:\{{(?P<bottom>\d{{1,9}})\}}|(?P<bottom_digit>\d))
    | (?:(?<![\w.])|(?<=\\approx)|(?<=\\sim)|(?<=\\le)|(?<=\\ge)|(?<=\\pm))
      (?: (?P<over>\d{{1,9}})\ ?/\ ?(?P<under>\d{{1,9}})(?!\.?\d)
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
_ROUGHLY = re.compile(rf"(?:about|around|roughly|approximately|nearly|near|close to|[≈~]|\\approx|\\sim){_GAP}$", re.I)
_CLAIMED = re.compile(rf"(?:=|\b(?:is|are|be|was|gets?|gives?|equals?|expected|answer:)){_GAP}$", re.I)


@dataclass(frozen=True)
class WrittenNumber:
    text: str
    start: int
    value: float
    """Without its sign. A percentage is as written: 8.2 for 8.2%."""
    unit: float
    """Of its last digit; 0 for a fraction, which is exact."""
    digits: int
    """How many are significant."""
    is_percent: bool = False
    is_rough: bool = False
    """It follows a word such as "about"."""
    is_claimed: bool = False
    """It follows a word such as "is"."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    def readings(self) -> list[tuple[float, float]]:
        """What it may stand for, each with its unit. An answer may itself be in percent."""
        return [(self.value, self.unit), *([(self.value / 100, self.unit / 100)] if self.is_percent else [])]


def written_numbers(text: str) -> Iterator[WrittenNumber]:
    """Every number but those that count points."""
    for found in _NUMBER.finditer(text):
        start, end = found.span()
        if _POINTS.match(text, end):
            continue
        if top := found["top"] or found["top_digit"] or found["over"]:
            if bottom := int(found["bottom"] or found["bottom_digit"] or found["under"]):
                yield WrittenNumber(found[0], start, int(top) / bottom, 0.0, len(f"{top}{bottom}") - 1)
            continue
        figures = re.sub(_THOUSANDS, "", found["grouped"] or "") or re.sub(r"\{,\}|,", ".", found["plain"])
        power = int((found["e"] or found["power"] or found["raised"] or "0").translate(_SUPERSCRIPTS))
        whole, _, decimals = figures.partition(".")
        before = text[max(0, start - 24) : start]
        is_rough = bool(_ROUGHLY.search(before))
        # "About 1200" may be 1234.
        zeros = len(whole) - len(whole.rstrip("0")) if is_rough and not decimals else 0
        yield WrittenNumber(
            found[0],
            start,
            value=float(f"{figures}e{power}"),
            unit=math.pow(10, power - len(decimals) + zeros),
            digits=len((whole + decimals).lstrip("0")) - zeros,
            is_percent=bool(found["percent"] or _PERCENT_RANGE.match(text, end)),
            is_rough=is_rough,
            is_claimed=is_rough or bool(_CLAIMED.search(before)),
        )
