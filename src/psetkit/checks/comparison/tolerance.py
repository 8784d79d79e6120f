"""When two numbers count as the same."""

import math
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from .criteria import WRONG, Criteria, Fault

ROUNDING_ERROR = 1e-12
"""How far from a true zero a calculation with ordinary numbers may land."""
SMALLEST_RESIDUE = 1e-19
LAST_BITS = (1e-17, 1e-15)
"""The size of the last few bits of a number near one."""
ORDINARY_RESIDUES = (2.0**-56, 2.0**-51)
"""The powers of two that are far more often rounding error than an answer."""
SIMPLE_DENOMINATOR = 100_000
EXACT = 1e-9
LARGEST_COUNT = 2**63
MAYBE_ROUNDING = Fault("is so small that it may differ only by rounding error", unsure=True)


def last_digit(expected: Any, digits: int) -> Any:
    """One unit in the last required digit of each number."""
    size = np.where(np.isfinite(expected), np.abs(expected), 0.0)
    with np.errstate(divide="ignore"):
        return 10.0 ** (np.floor(np.log10(size) + 1e-12) - digits + 1) * (1 + 1e-9)


def slack(expected: Any, criteria: Criteria, counts: Any = False) -> Any:
    """How far from each number an answer may be. `counts` says which of them are integers in the reference."""
    size = np.where(np.isfinite(expected), np.abs(expected), 0.0)
    allowed = last_digit(expected, criteria.digits)
    counts = counts & (size < LARGEST_COUNT)
    is_exact = np.all(counts | np.isnan(expected))
    # Among decimals, an integer may be a measurement that happens to be whole. It must still round to itself.
    allowed = np.where(counts, EXACT if is_exact else np.minimum(allowed, 0.49), allowed)
    is_zero = size == 0 if criteria.atol is not None else is_zero_but_for_rounding(size)
    noise = np.where(is_zero, 2 * size + ROUNDING_ERROR, 0.0 if is_exact else 1e-14 * size.max(initial=0.0))
    return np.maximum(allowed, np.maximum(noise, criteria.atol or 0.0))


def agree(found: Any, expected: Any, criteria: Criteria, counts: Any = False) -> Any:
    """Which numbers are right. A missing one matches only a missing one."""
    found, expected = np.asarray(found, dtype=float), np.asarray(expected, dtype=float)
    with np.errstate(invalid="ignore", over="ignore"):
        good = (found == expected) | (np.abs(found - expected) <= slack(expected, criteria, counts))
    if criteria.atol is None and np.any(may_be_zero := _in_last_bits(expected)):
        good |= may_be_zero & is_zero_but_for_rounding(np.abs(found))
    return good | (np.isnan(found) & np.isnan(expected))


def compare_numbers(expected: Any, found: Any, criteria: Criteria, counts: Any = False) -> Fault | None:
    """The fault in an array of the right shape."""
    wrong = ~agree(found, expected, criteria, counts)
    if not wrong.any():
        is_open = criteria.atol is None and np.size(expected) == 1 and _may_be_halvings(np.asarray(expected).item())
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


def compare_complex(expected: Any, found: Any, criteria: Criteria, counts: Any) -> Fault | None:
    """The fault in complex numbers, each of which has the tolerance of its modulus."""
    with np.errstate(invalid="ignore", over="ignore"):
        good = (found == expected) | (np.abs(found - expected) <= slack(np.abs(expected), criteria, counts))
    return None if good.all() else Fault(WRONG)


def may_be_rounding_error(numbers: Any) -> Any:
    """Which numbers are not zero, but accept zero."""
    return (numbers != 0) & (is_zero_but_for_rounding(np.abs(numbers)) | _in_last_bits(numbers))


def _may_be_halvings(number: float) -> bool:
    """Whether it may as well be the chance of a run of heads, such as 0.5**50, as a bit that a subtraction left."""
    is_tiny = SMALLEST_RESIDUE < number < ROUNDING_ERROR
    return is_tiny and math.frexp(number)[0] == 0.5 and not ORDINARY_RESIDUES[0] <= number <= ORDINARY_RESIDUES[1]


def counts_among(numbers: list[Any]) -> Any:
    """Which of a flat list's numbers are integers. A missing value turns a column of them into whole floats."""
    if set(map(type, numbers)) == {float} and not np.isnan(numbers).any():
        return np.zeros(len(numbers), dtype=bool)
    present = [number for number in numbers if number is not None and number == number]
    if len(present) < len(numbers) and all(number % 1 == 0 for number in present):
        return np.ones(len(numbers), dtype=bool)
    return np.array([isinstance(number, int) for number in numbers], dtype=bool)


def _in_last_bits(numbers: Any) -> Any:
    return (np.abs(numbers) >= LAST_BITS[0]) & (np.abs(numbers) < LAST_BITS[1])


def is_zero_but_for_rounding(sizes: Any) -> Any:
    sizes = np.asarray(sizes)
    is_zero = np.array(sizes == 0)
    tiny = (sizes > SMALLEST_RESIDUE) & (sizes < ROUNDING_ERROR)
    if tiny.any():
        distinct, places = np.unique(sizes[tiny], return_inverse=True)
        is_zero[tiny] = np.array([_is_residue(size) for size in distinct.tolist()])[places]
    return is_zero


def _is_residue(size: float) -> bool:
    """Whether a tiny number is a few bits that a subtraction left, perhaps divided by a count, as in a mean.

    A truly tiny number uses all of its 53 bits, so it is this close to so simple a fraction twice in a million.
    """
    mantissa = math.frexp(size)[0]
    return abs(float(Fraction(mantissa).limit_denominator(SIMPLE_DENOMINATOR)) - mantissa) <= math.ulp(mantissa)
