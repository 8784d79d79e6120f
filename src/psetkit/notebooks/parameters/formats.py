"""Write a value as it reads in a sentence or in mathematics."""

import re
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction

from psetkit.errors import listed
from psetkit.notebooks.parameters.values import ParameterError, ParameterValue, plain

EXACT_DIGITS = 6
"""A number with no more digits than this is written whole."""
ROUNDED_DIGITS = 4
SMALLEST_WITHOUT_EXPONENT, LARGEST_WITHOUT_EXPONENT = 1e-6, 1e15
SMALLEST_WITH_COMMAS = 10_000
LARGEST_DENOMINATOR = 100_000
LARGEST_FRACTION_PRODUCT = 10**8
"""Where numerator times denominator is larger, some fraction fits twelve digits by chance."""
WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905


def written(value: ParameterValue, form: str, *, in_mathematics: bool, is_exact: bool) -> str:
    """Write a value in the `form` that follows the colon of its placeholder.

    A value that `is_exact` loses no digit unless the form says so.
    """
    if "|" in form:
        one, _, several = form.partition("|")
        count = len(value) if isinstance(value, list | tuple | dict) else value
        words = one if count == 1 else several
        number = written(count, "", in_mathematics=in_mathematics, is_exact=is_exact)
        return words.replace("#", number)
    if isinstance(value, list | tuple):
        return _listed(value, form, in_mathematics=in_mathematics, is_exact=is_exact)
    if isinstance(value, dict) or value is None:
        raise ParameterError(f"{value} cannot be written in text")
    if isinstance(value, str | bool):
        return format(str(value), form)
    if form in ("words", "Words") and value in range(len(WORDS)):
        return WORDS[int(value)].title() if form == "Words" else WORDS[int(value)]
    if form == "fraction":
        return _fraction(value, in_mathematics=in_mathematics)
    return _typeset(_digits(value, form, is_exact=is_exact), in_mathematics=in_mathematics)


def _listed(values: Sequence[ParameterValue], form: str, *, in_mathematics: bool, is_exact: bool) -> str:
    """Write a list. Its form may start with a layout, and the rest is each item's."""
    layout = re.match(r"(row|commas)\b *", form)
    item_form = form[layout.end() :] if layout else form
    items = [written(each, item_form, in_mathematics=in_mathematics, is_exact=is_exact) for each in values]
    if any(isinstance(each, list | tuple) for each in values):
        raise ParameterError("it is a list of lists. Take one of them, as in {{name[0]}}")
    if layout and layout[1] == "row":
        return (" & " if in_mathematics else " | ").join(items)
    return ", ".join(items) if in_mathematics or layout else listed(items)


def _digits(number: float, form: str, *, is_exact: bool) -> str:
    """A number in this form, as plain text that is not yet typeset."""
    if form == "%":
        return _digits(float(str(plain(number * 100))), "", is_exact=is_exact) + "%"
    exact = Decimal(str(number)).normalize()
    if form in ("", "words", "Words"):
        if not is_exact and number % 1 and len(exact.as_tuple().digits) > EXACT_DIGITS:
            exact = _rounded(exact, min(exact.adjusted() - ROUNDED_DIGITS + 1, 0))
        if number and not SMALLEST_WITHOUT_EXPONENT <= abs(number) < LARGEST_WITHOUT_EXPONENT:
            return format(exact, "e")
        return format(exact, ",f" if abs(number) >= SMALLEST_WITH_COMMAS else "f")
    if fixed := re.fullmatch(r",?\.(?P<places>\d+)[f%]", form):
        places = int(fixed["places"]) + (2 if form.endswith("%") else 0)
        return format(_rounded(exact, -places) + 0, form)  # Adding zero turns -0 into 0.
    try:
        return format(int(number) if number % 1 == 0 else number, form)
    except ValueError:
        raise ParameterError(f"`{form}` is not a format for {number}. Try .2f, .3g, %, fraction or words") from None


def _rounded(number: Decimal, exponent: int) -> Decimal:
    """Round to a power of ten as a person does. Python alone writes 0.125 as 0.12."""
    return number.quantize(Decimal(1).scaleb(exponent), ROUND_HALF_UP)


def _typeset(digits: str, *, in_mathematics: bool) -> str:
    """Give a number its proper minus sign, or put it in LaTeX."""
    digits = re.sub(r"e\+?(-?)0*(\d+)$", r"e\1\2", digits)
    if not in_mathematics:
        return re.sub("^-", "\N{MINUS SIGN}", digits)
    digits = re.sub(r"e(-?\d+)$", r" \\times 10^{\1}", digits)
    return digits.replace(",", "{,}").replace("%", r"\%")


def _fraction(number: float, *, in_mathematics: bool) -> str:
    """Write a number as a fraction, or as a decimal if none is exact: a close one would read as if it were."""
    fraction = Fraction(number).limit_denominator(LARGEST_DENOMINATOR)
    fits = plain(float(fraction)) == plain(float(number))
    if not fits or abs(fraction.numerator) * fraction.denominator > LARGEST_FRACTION_PRODUCT:
        return written(number, "", in_mathematics=in_mathematics, is_exact=False)
    return _typeset(str(fraction), in_mathematics=in_mathematics)
