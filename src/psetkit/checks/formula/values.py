"""Evaluate a formula's tree at many points."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from graphlib import TopologicalSorter
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from ..reading import Array
from .parsing import Tree

PAIRS = 1000
"""Points come in pairs, which differ only in the check's `variables`."""
CONSTANTS = {"pi": math.pi}
NEAREST_TO_AN_END = 0.001
"""How near to an end of its range a value is drawn on purpose, as a share of the range."""
ALL_BUT_WHOLE = 1e-10
SMALLEST_RESULT, LARGEST_RESULT = 1e-300, 1e300
"""Beyond these, a step has underflowed or overflowed."""


class Values(NamedTuple):
    """A formula at every point."""

    numbers: Array
    lost: Array = np.array(False)
    """Where some step overflowed or underflowed, so that the number may say nothing about the formula."""


Scope = dict[str, Values]
"""Each symbol at every point."""


def draw(domain: Sequence[float], generator: np.random.Generator) -> Array:
    """Values spread evenly, near each end, and on a log scale: a small term has to show somewhere."""
    low, high = domain if isinstance(domain, tuple) else (1, len(domain) + 1)
    fraction, kind = generator.random((2, 2, PAIRS))
    even, margin = low + (high - low) * fraction, (high - low) * NEAREST_TO_AN_END**fraction
    logarithmic = low * (high / low) ** fraction if low > 0 else even
    draws: Array = np.choose((kind * 4).astype(int), [even, logarithmic, low + margin, high - margin])
    if isinstance(domain, tuple):
        return draws
    return np.array([[domain[int(place) - 1] for place in row] for row in draws], dtype=float)


def _gamma_of(number: float) -> float:
    try:
        return math.gamma(number)
    except (OverflowError, ValueError):
        return math.inf if math.isfinite(number) else math.nan


def _snapped(numbers: Array) -> Array:
    """Round numbers that are all but whole, so that rounding error does not carry ceil(15) to 16."""
    nearest = np.round(numbers)
    return np.where(abs(numbers - nearest) <= ALL_BUT_WHOLE * np.maximum(1, abs(nearest)), nearest, numbers)


def _special(name: str) -> Callable[..., Array]:
    """One of SciPy's special functions. SciPy is slow to import, and few formulas need it."""
    return lambda *numbers: getattr(import_module("scipy.special"), name)(*numbers)


def _lambert_w(numbers: Array) -> Array:
    values = _special("lambertw")(numbers)
    return np.where(values.imag == 0, values.real, np.nan)


_gamma = np.vectorize(_gamma_of, otypes=[float])
_AS_IN_NUMPY = (
    *("exp", "expm1", "log1p", "sqrt", "cbrt", "abs", "sign", "hypot", "sin", "cos", "tan", "sinh", "cosh", "tanh"),
    *("arcsin", "arccos", "arctan", "arctan2", "arcsinh", "arccosh", "arctanh"),
)
_AS_IN_SCIPY = ("erf", "erfc", "erfi", "erfinv", "logit", "expit", "digamma", "polygamma", "zeta")
_SCIPY_NAMES = {"binomial": "binom", "Beta": "beta", "loggamma": "gammaln", "Phi": "ndtr", "probit": "ndtri"}
_SCIPY_NAMES |= {"Ei": "expi", "besselj": "jv", "bessely": "yv", "besseli": "iv", "besselk": "kv"}
CHAINS: dict[str, Callable[..., Array]] = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}
"""The operations that take any number of operands, two at a time."""
OPERATIONS: dict[str, Callable[..., Any]] = {
    **CHAINS,
    **{name: getattr(np, name) for name in _AS_IN_NUMPY},
    **{name: _special(_SCIPY_NAMES.get(name, name)) for name in (*_AS_IN_SCIPY, *_SCIPY_NAMES)},
    "neg": np.negative,
    "div": np.divide,
    "pow": np.power,
    "log": lambda numbers, base=math.e: np.log(numbers) / np.log(base),
    "sec": lambda numbers: 1 / np.cos(numbers),
    "csc": lambda numbers: 1 / np.sin(numbers),
    "cot": lambda numbers: 1 / np.tan(numbers),
    "sech": lambda numbers: 1 / np.cosh(numbers),
    "csch": lambda numbers: 1 / np.sinh(numbers),
    "coth": lambda numbers: 1 / np.tanh(numbers),
    "ceil": lambda numbers: np.ceil(_snapped(numbers)),
    "floor": lambda numbers: np.floor(_snapped(numbers)),
    "Heaviside": lambda numbers, at_zero=0.5: np.heaviside(numbers, at_zero),
    "ifpositive": lambda test, then, otherwise: np.where(test > 0, then, otherwise),
    "Gamma": _gamma,
    "factorial": lambda numbers: _gamma(numbers + 1),
    "lowergamma": lambda shape, end: _gamma(shape) * _special("gammainc")(shape, end),
    "uppergamma": lambda shape, start: _gamma(shape) * _special("gammaincc")(shape, start),
    "LambertW": _lambert_w,
}
CAN_LEAVE_RANGE = {"exp", "expm1", "mul", "div", "pow", "sinh", "cosh", "sech", "csch", "erfc", "Phi", "expit"}
CAN_LEAVE_RANGE |= {"Gamma", "factorial", "Beta", "besseli", "besselk"}


def leaves(tree: Tree) -> list[Tree]:
    """The numbers and names in a tree."""
    return [leaf for operand in tree[1:] for leaf in leaves(operand)] if isinstance(tree, list) else [tree]


def written_out(tree: Tree, meanings: Mapping[str, Tree]) -> Tree:
    """The tree with each of these symbols, which must not be defined in a circle, replaced by what it means."""
    if isinstance(tree, list):
        return [tree[0], *(written_out(operand, meanings) for operand in tree[1:])]
    return written_out(meanings[tree], meanings) if isinstance(tree, str) and tree in meanings else tree


def in_working_order(meanings: dict[str, Tree]) -> list[str]:
    """The symbols, each after those that its meaning uses. Raises CycleError if there is no such order."""
    needs = {name: [leaf for leaf in leaves(tree) if leaf in meanings] for name, tree in meanings.items()}
    return list(TopologicalSorter(needs).static_order())


def with_meanings(points: Scope, meanings: dict[str, Tree]) -> Scope:
    """The points, with the value there of each shorthand symbol too."""
    scope = dict(points)
    for name in in_working_order(meanings):
        scope[name] = evaluate(meanings[name], scope)
    return scope


def evaluate(tree: Tree, scope: Scope, decimals: Mapping[float, float] | None = None) -> Values:
    """A tree at every point of the scope, with each of `decimals` replaced by the number that it maps to."""

    def values_of(node: Tree) -> Values:
        if isinstance(node, str):
            return scope[node] if node in scope else Values(np.array(CONSTANTS[node]))
        if not isinstance(node, list):
            return Values(np.array((decimals or {}).get(node, node), dtype=float))
        operation, operands = str(node[0]), map(values_of, node[1:])
        if operation in CHAINS:
            return reduce(lambda left, right: _apply(operation, left, right), operands)
        return _apply(operation, *operands)

    shape = np.broadcast_shapes(*(np.shape(values.numbers) for values in scope.values()))
    return Values(*(np.broadcast_to(part, shape) for part in values_of(tree)))


def _apply(operation: str, *operands: Values) -> Values:
    inputs = [operand.numbers for operand in operands]
    numbers = OPERATIONS[operation](*inputs)
    lost = reduce(np.logical_or, [operand.lost for operand in operands])
    if operation in CAN_LEAVE_RANGE:
        # Zero times x is truly zero, and one over zero is truly infinite.
        ordinary = reduce(np.logical_and, [np.isfinite(each) & (each != 0) for each in inputs])
        if operation in ("Gamma", "factorial"):
            ordinary = ordinary & (inputs[0] > 0)
        lost = lost | (ordinary & ((abs(numbers) < SMALLEST_RESULT) | (abs(numbers) > LARGEST_RESULT)))
    return Values(numbers, lost)
