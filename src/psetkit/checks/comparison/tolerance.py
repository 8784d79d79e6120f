"""When two numbers count as the same."""

import math
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..reading import Array
from .criteria import WRONG, Criteria, Fault

ROUNDING_ERROR = 1e-12
"""How far from a true zero a calculation with ordinary numbers may land."""
SMALLEST_RESIDUE = 1e-19
"""No smaller number is taken for rounding error."""
LAST_BITS = (1e-17, 1e-15)
"""The size of the last few bits of a number near one."""
ORDINARY_RESIDUES = (2.0**-56, 2.0**-51)
"""The powers of two that are far more often rounding error than an answer. For other numbers, that is LAST_BITS."""
SIMPLE_DENOMINATOR = 100_000
"""The largest count by which a residue may have been divided."""
SIMPLE_CHANCE = 25
"""The largest odd denominator of a probability as people state them, such as 1/3 or 0.37."""
EXACT = 1e-9
"""How far from an integer a count may be."""
ROUNDS_TO_ITSELF = 0.49
ERROR_BESIDE_LARGEST = 1e-14
"""The rounding error in any entry of an array, as a share of its largest."""
LARGEST_COUNT = 2**63
MAYBE_ROUNDING = Fault("is so small that it may differ only by rounding error", unsure=True)


def last_digit(expected: Array, digits: int) -> Array:
    """One unit in the last required digit of each number."""
    size = np.where(np.isfinite(expected), np.abs(expected), 0.0)
    with np.errstate(divide="ignore"):
        # The small terms keep rounding error from taking 1000 for 999.9, or a whole unit for a little more.
        unit: Array = 10.0 ** (np.floor(np.log10(size) + 1e-12) - digits + 1) * (1 + 1e-9)
    return unit


def slack(expected: Array, criteria: Criteria, counts: Array | bool = False) -> Array:
    """How far from each number an answer may be. `counts` says which of them are integers in the reference."""
    size = np.where(np.isfinite(expected), np.abs(expected), 0.0)
    allowed = last_digit(expected, criteria.digits)
    counts = counts & (size < LARGEST_COUNT)
    is_exact = np.all(counts | np.isnan(expected))
    # Among decimals, an integer may be a measurement that happens to be whole. It must still round to itself.
    allowed = np.where(counts, EXACT if is_exact else np.minimum(allowed, ROUNDS_TO_ITSELF), allowed)
    is_zero = size == 0 if criteria.atol is not None else is_zero_but_for_rounding(size)
    noise = np.where(
        is_zero, 2 * size + ROUNDING_ERROR, 0.0 if is_exact else ERROR_BESIDE_LARGEST * size.max(initial=0.0)
    )
    return np.maximum(allowed, np.maximum(noise, criteria.atol or 0.0))


def agree(found: ArrayLike, expected: ArrayLike, criteria: Criteria, counts: Array | bool = False) -> Array:
    """Which numbers are right. A missing one matches only a missing one."""
    found, expected = np.asarray(found, dtype=float), np.asarray(expected, dtype=float)
    with np.errstate(invalid="ignore", over="ignore"):
        good: Array = (found == expected) | (np.abs(found - expected) <= slack(expected, criteria, counts))
    if criteria.atol is None and np.any(may_be_zero := _in_last_bits(expected)):
        good |= may_be_zero & is_zero_but_for_rounding(np.abs(found))
    good |= np.isnan(found) & np.isnan(expected)
    return good


def compare_numbers(expected: Array, found: Array, criteria: Criteria, counts: Array | bool = False) -> Fault | None:
    """The fault in an array of the right shape."""
    wrong = ~agree(found, expected, criteria, counts)
    if not wrong.any():
        is_open = criteria.atol is None and all(_may_be_a_chance(number) for number in np.ravel(expected))
        return MAYBE_ROUNDING if is_open and not agree(found, expected, replace(criteria, atol=0.0)).all() else None
    right, given = np.abs(np.asarray(expected)[wrong]), np.abs(np.asarray(found)[wrong])
    if np.isnan(given).any():
        return Fault("contains NaN" if np.ndim(found) else "is NaN", of_form=True)
    if np.isnan(right).any():
        return Fault("has a value where one should be missing")
    are_tiny = np.all((right >= LAST_BITS[0]) & (np.maximum(right, given) <= ROUNDING_ERROR))
    if criteria.atol is None and are_tiny and np.all(_in_last_bits(right) | is_zero_but_for_rounding(given)):
        return MAYBE_ROUNDING
    return Fault(WRONG)


def compare_complex(expected: Array, found: Array, criteria: Criteria, counts: Array | bool) -> Fault | None:
    """The fault in complex numbers, each of which has the tolerance of its modulus."""
    with np.errstate(invalid="ignore", over="ignore"):
        good = (found == expected) | (np.abs(found - expected) <= slack(np.abs(expected), criteria, counts))
    return None if good.all() else Fault(WRONG)


def may_be_rounding_error(numbers: Array) -> Array:
    """Which numbers are not zero, but accept zero."""
    accepts_zero: Array = (is_zero_but_for_rounding(np.abs(numbers)) | _in_last_bits(numbers)) & (numbers != 0)
    return accepts_zero


def _may_be_a_chance(number: float) -> bool:
    """Whether a number that is taken for zero may as well be a probability, such as 0.5**50 or 0.3 / 2**45."""
    if not SMALLEST_RESIDUE < number < ROUNDING_ERROR or (fraction := _simple_mantissa(number)) is None:
        return False
    denominator = fraction.denominator
    while denominator % 2 == 0:
        denominator //= 2
    low, high = ORDINARY_RESIDUES if fraction == Fraction(1, 2) else LAST_BITS
    return denominator <= SIMPLE_CHANCE and not low <= number <= high


def counts_among(numbers: list[Any]) -> Array:
    """Which of a flat list's numbers are integers. A missing value turns a column of them into whole floats."""
    if set(map(type, numbers)) == {float} and not np.isnan(numbers).any():
        return np.zeros(len(numbers), dtype=bool)
    present = [number for number in numbers if number is not None and number == number]
    if len(present) < len(numbers) and all(number % 1 == 0 for number in present):
        return np.ones(len(numbers), dtype=bool)
    return np.array([isinstance(number, int) for number in numbers], dtype=bool)


def _in_last_bits(numbers: Array) -> Array:
    return (np.abs(numbers) >= LAST_BITS[0]) & (np.abs(numbers) < LAST_BITS[1])


def is_zero_but_for_rounding(sizes: Array) -> Array:
    """Which of these absolute values are zero, or what rounding leaves of a zero."""
    sizes = np.asarray(sizes)
    is_zero = np.array(sizes == 0)
    tiny = (sizes > SMALLEST_RESIDUE) & (sizes < ROUNDING_ERROR)
    if tiny.any():
        distinct, places = np.unique(sizes[tiny], return_inverse=True)
        is_zero[tiny] = np.array([_simple_mantissa(size) is not None for size in distinct.tolist()])[places]
    return is_zero


def _simple_mantissa(size: float) -> Fraction | None:
    """A number's mantissa as a simple fraction, if it is one: a few bits, perhaps divided by a count, as in a mean.

    That is what a subtraction leaves. A truly tiny number uses all of its 53 bits, and is so simple twice in a million.
    """
    mantissa = math.frexp(size)[0]
    fraction = Fraction(mantissa).limit_denominator(SIMPLE_DENOMINATOR)
    return fraction if abs(float(fraction) - mantissa) <= math.ulp(mantissa) else None
