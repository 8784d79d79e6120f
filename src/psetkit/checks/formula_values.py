"""Evaluate a formula's tree at many points. The tree comes from a student, so only listed operations run."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from graphlib import TopologicalSorter
from typing import Any, NamedTuple

import numpy as np

from .formula_reading import DEEPEST_FORMULA, LONGEST_FORMULA
from .reading import Unreadable

Tree = Any
"""A number, a name, or [operation, operand, ...]."""

PAIRS = 1000
"""Points come in pairs, which differ only in the check's `variables`."""
MOST_NODES = 4 * LONGEST_FORMULA
CONSTANTS = {"pi": math.pi, "e": math.e}


class Values(NamedTuple):
    """A formula at every point."""

    numbers: Any
    lost: Any = False
    """Where some step overflowed or underflowed, so that the number may say nothing about the formula."""


Scope = dict[str, Values]


def draw(domain: Sequence[float], generator: np.random.Generator) -> Any:
    """Values spread evenly, near each end, and on a log scale: a small term has to show somewhere."""
    low, high = domain if isinstance(domain, tuple) else (1, len(domain) + 1)
    fraction, kind = generator.random((2, 2, PAIRS))
    even, margin = low + (high - low) * fraction, (high - low) * 0.001**fraction
    logarithmic = low * (high / low) ** fraction if low > 0 else even
    draws = np.choose((kind * 4).astype(int), [even, logarithmic, low + margin, high - margin])
    if isinstance(domain, tuple):
        return draws
    return np.array([[domain[int(place) - 1] for place in row] for row in draws], dtype=float)


def _gamma_of(number: float) -> float:
    try:
        return math.gamma(number)
    except (OverflowError, ValueError):
        return math.inf if math.isfinite(number) else math.nan


def _snapped(numbers: Any) -> Any:
    """Round numbers that are all but whole, so that rounding error does not carry ceil(15) to 16."""
    nearest = np.round(numbers)
    return np.where(abs(numbers - nearest) <= 1e-10 * np.maximum(1, abs(nearest)), nearest, numbers)


_gamma = np.vectorize(_gamma_of, otypes=[float])
UNARY: dict[str, Callable[[Any], Any]] = {
    "exp": np.exp,
    "log": np.log,
    "sin": np.sin,
    "cos": np.cos,
    "abs": np.abs,
    "ceil": lambda numbers: np.ceil(_snapped(numbers)),
    "floor": lambda numbers: np.floor(_snapped(numbers)),
    "gamma": _gamma,
    "factorial": lambda numbers: _gamma(numbers + 1),
}
BINARY: dict[str, Callable[[Any, Any], Any]] = {
    "add": np.add,
    "mul": np.multiply,
    "div": np.divide,
    "pow": np.power,
    "max": np.maximum,
    "min": np.minimum,
}
CAN_LEAVE_RANGE = {"exp", "mul", "pow", "gamma", "factorial"}


def require_well_formed(tree: Tree, names: set[str]) -> None:
    waiting, seen = [(tree, 0)], 0
    while waiting:
        node, depth = waiting.pop()
        if isinstance(node, list) and node and isinstance(node[0], str):
            fine = len(node) == 2 if node[0] in UNARY else node[0] in BINARY and len(node) > 2
            waiting += [(operand, depth + 1) for operand in node[1 : MOST_NODES + 1]]
        else:
            fine = node in names if isinstance(node, str) else type(node) in (int, float) and abs(node) < 1e301
        seen += 1
        if not fine or depth > DEEPEST_FORMULA or seen + len(waiting) > MOST_NODES:
            raise Unreadable("could not be read as a formula")


def leaves(tree: Tree) -> list[Any]:
    return [leaf for operand in tree[1:] for leaf in leaves(operand)] if isinstance(tree, list) else [tree]


def written_out(tree: Tree, meanings: Mapping[str, Tree]) -> Tree:
    """The tree with each of these symbols, which must not be defined in a circle, replaced by what it means."""
    if isinstance(tree, list):
        return [tree[0], *(written_out(operand, meanings) for operand in tree[1:])]
    return written_out(meanings[tree], meanings) if tree in meanings else tree


def in_working_order(meanings: dict[str, Tree]) -> list[str]:
    needs = {name: [leaf for leaf in leaves(tree) if leaf in meanings] for name, tree in meanings.items()}
    return list(TopologicalSorter(needs).static_order())


def with_meanings(points: Scope, meanings: dict[str, Tree]) -> Scope:
    scope = dict(points)
    for name in in_working_order(meanings):
        scope[name] = evaluate(meanings[name], scope)
    return scope


def evaluate(tree: Tree, scope: Scope, decimals: Mapping[float, float] | None = None) -> Values:
    """A well-formed tree at every point, with each of `decimals` replaced by the number that it maps to."""
    return Values(*(np.broadcast_to(part, (2, PAIRS)) for part in values_of(tree, scope, decimals)))


def values_of(tree: Tree, scope: Scope, decimals: Mapping[float, float] | None = None) -> Values:
    """As `evaluate`, in whatever shape the symbols that it uses have."""
    if isinstance(tree, str):
        return scope[tree] if tree in scope else Values(np.float64(CONSTANTS[tree]))
    if not isinstance(tree, list):
        return Values(np.float64((decimals or {}).get(tree, tree)))
    operands = [values_of(operand, scope, decimals) for operand in tree[1:]]
    if tree[0] in UNARY:
        return _apply(tree[0], *operands)
    return reduce(lambda left, right: _apply(tree[0], left, right), operands)


def _apply(operation: str, *operands: Values) -> Values:
    inputs = [operand.numbers for operand in operands]
    numbers = UNARY[operation](*inputs) if operation in UNARY else BINARY[operation](*inputs)
    lost = operands[0].lost | operands[-1].lost
    if operation in CAN_LEAVE_RANGE:
        # Zero times x is truly zero, and one over zero is truly infinite.
        ordinary = reduce(np.logical_and, [np.isfinite(each) & (each != 0) for each in inputs])
        if operation in ("gamma", "factorial"):
            ordinary = ordinary & (inputs[0] > 0)
        lost = lost | (ordinary & ((abs(numbers) < 1e-300) | (abs(numbers) > 1e300)))
    return Values(numbers, lost)
