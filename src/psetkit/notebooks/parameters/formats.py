"""Write a value as it reads in a sentence or in mathematics."""

import re
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction

from psetkit.notebooks.parameters.values import ParameterError, Value, plain

EXACT_DIGITS = 6
"""A number with no more digits than this is written whole."""
ROUNDED_DIGITS = 4
LARGEST_DENOMINATOR = 100_000
WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905


def written(value: Value, form: str, *, in_mathematics: bool, is_exact: bool) -> str:
    """`form` is what follows the colon of a placeholder. A value that `is_exact` loses no digit unless that says so."""
    if "|" in form:
        one, _, several = form.partition("|")
        count = len(value) if isinstance(value, list | tuple | dict) else value
        words = one if count == 1 else several
        number = written(count, "", in_mathematics=in_mathematics, is_exact=is_exact)
        return words.replace("#", number)
    if isinstance(value, list | tuple):
        layout, form = re.fullmatch(r"(?:(row|commas)\b *)?(.*)", form).groups()  # type: ignore[union-attr]
        items = [written(each, form, in_mathematics=in_mathematics, is_exact=is_exact) for each in value]
        if any(isinstance(each, list | tuple) for each in value):
            raise ParameterError("it is a list of lists. Take one of them, as in {{name[0]}}")
        if layout == "row":
            return (" & " if in_mathematics else " | ").join(items)
        if in_mathematics or layout or len(items) < 2:
            return ", ".join(items)
        return f"{', '.join(items[:-1])} and {items[-1]}"
    if isinstance(value, dict) or value is None:
        raise ParameterError(f"{value} cannot be written in text")
    if isinstance(value, str | bool):
        return format(str(value), form)
    if form in ("words", "Words") and value in range(len(WORDS)):
        return WORDS[int(value)].title() if form == "Words" else WORDS[int(value)]
    if form == "fraction":
        return _fraction(value, in_mathematics=in_mathematics)
    return _typeset(_digits(value, form, is_exact=is_exact), in_mathematics=in_mathematics)


def _digits(number: float, form: str, *, is_exact: bool) -> str:
    if form == "%":
        return _digits(float(str(plain(number * 100))), "", is_exact=is_exact) + "%"
    exact = Decimal(str(number)).normalize()
    if form in ("", "words", "Words"):
        if not is_exact and number % 1 and len(exact.as_tuple().digits) > EXACT_DIGITS:
            exact = _rounded(exact, min(exact.adjusted() - ROUNDED_DIGITS + 1, 0))
        return format(exact, "e" if number and not 1e-6 <= abs(number) < 1e15 else ",f" if abs(number) >= 1e4 else "f")
    if places := re.fullmatch(r",?\.(\d+)([f%])", form):
        # As a person rounds: Python alone writes 0.125 as 0.12.
        return format(_rounded(exact, -int(places[1]) - 2 * (places[2] == "%")) + 0, form)
    try:
        return format(int(number) if number % 1 == 0 else number, form)
    except ValueError:
        raise ParameterError(f"`{form}` is not a format for {number}. Try .2f, .3g, %, fraction or words") from None


def _rounded(number: Decimal, exponent: int) -> Decimal:
    return number.quantize(Decimal(1).scaleb(exponent), ROUND_HALF_UP)


def _typeset(digits: str, *, in_mathematics: bool) -> str:
    digits = re.sub(r"e\+?(-?)0*(\d+)$", r"e\1\2", digits)
    if not in_mathematics:
        return digits.replace("-", "\N{MINUS SIGN}", digits.startswith("-"))
    digits = re.sub(r"e(-?\d+)$", r" \\times 10^{\1}", digits)
    return digits.replace(",", "{,}").replace("%", r"\%")


def _fraction(number: float, *, in_mathematics: bool) -> str:
    """A decimal where no fraction is exact, since a fraction that is only close would read as if it were."""
    fraction = Fraction(number).limit_denominator(LARGEST_DENOMINATOR)
    # Among large denominators, some fraction fits twelve digits by chance.
    if plain(float(fraction)) != plain(float(number)) or abs(fraction.numerator) * fraction.denominator > 10**8:
        return written(number, "", in_mathematics=in_mathematics, is_exact=False)
    return _typeset(str(fraction), in_mathematics=in_mathematics)
