"""Find the points at which a formula steps or changes branch, which no drawn point is likely to hit."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from ..reading import Array
from .parsing import Tree
from .values import Scope, Values, evaluate, leaves

MOST_EDGES = 12
SEARCHES = 300
"""From how many of the drawn points an edge is looked for."""
HALVINGS_TO_A_STEP, HALVINGS_TO_A_BRANCH = 64, 24
ON_A_STEP, NEAR_A_STEP = 1e-11, 1e-3
"""The distances from a whole number, as a share of its size, within which a point is on it, and near it."""
OPEN_END = 1e-6
"""How far short of an interval's end a search stops, as a share of its width."""
BESIDE_A_BRANCH = (-1e-3, 1e-3, 0.5)
"""Where to look, as a share of the way back to the search's start (if negative) or on to the range's end."""


class Edge(NamedTuple):
    """Where a formula steps or changes branch."""

    argument: Tree
    is_step: bool
    """A step is wherever the argument is whole. Otherwise the formula changes branch where it is zero."""


def edges_of(tree: Tree) -> list[Edge]:
    """The first few edges of a tree, outermost first."""
    if not isinstance(tree, list):
        return []
    operation, *operands = tree
    edges = []
    if operation in ("ceil", "floor", "abs", "sign", "Heaviside", "ifpositive"):
        edges = [Edge(operands[0], operation in ("ceil", "floor"))]
    elif operation in ("max", "min"):
        pairs = islice(combinations(operands, 2), MOST_EDGES)
        edges = [Edge(["add", left, ["neg", right]], False) for left, right in pairs]
    return [*edges, *(edge for operand in operands for edge in edges_of(operand))][:MOST_EDGES]


def points_at(
    edge: Edge, starts: dict[str, Array], over: Mapping[str, Sequence[float]]
) -> tuple[Array, dict[str, Array]]:
    """Move one symbol of each start towards an end of its range, until it meets the edge.

    Returns which starts met it, and the points: on a step, or to either side of a change of branch.
    """
    names = [name for name in over if name in leaves(edge.argument)]
    if not names:
        return np.array([], dtype=int), {}
    generator = np.random.default_rng(0)
    moving, towards = generator.integers(len(names), size=SEARCHES), generator.integers(2, size=SEARCHES)
    start = np.array([starts[names[which]][search] for search, which in enumerate(moving)])
    end = np.array([_ends(over[name]) for name in names])[moving, towards]

    def placed(position: Array) -> dict[str, Array]:
        points = {name: values[:SEARCHES] for name, values in starts.items()}
        return points | {name: np.where(moving == which, position, points[name]) for which, name in enumerate(names)}

    def side_at(position: Array) -> Array:
        numbers = evaluate(edge.argument, {name: Values(values) for name, values in placed(position).items()}).numbers
        side: Array = np.floor(numbers) if edge.is_step else np.sign(numbers)
        return side

    home = side_at(start)
    met = np.flatnonzero(abs(side_at(end) - home) > 0)
    if not met.size:
        return met, {}
    near, far = start, end
    for _ in range(HALVINGS_TO_A_STEP if edge.is_step else HALVINGS_TO_A_BRANCH):
        middle = (near + far) / 2
        still_home = side_at(middle) == home
        near, far = np.where(still_home, middle, near), np.where(still_home, far, middle)
    if not edge.is_step:
        share = generator.choice(BESIDE_A_BRANCH, SEARCHES)
        far = far + abs(share) * (np.where(share < 0, start, end) - far)
    return met, {name: _allowed(values[met], over.get(name, ())) for name, values in placed(far).items()}


def just_off_a_step(edges: list[Edge], points: Scope) -> Array | np.bool_:
    """Where some step is near but not at the point. Rounding decides the side there, so it shows nothing."""
    off: Array | np.bool_ = np.False_
    for edge in edges:
        if edge.is_step:
            numbers = evaluate(edge.argument, points).numbers
            distance = abs(numbers - np.round(numbers)) / np.maximum(1, abs(numbers))
            off = off | ((distance > ON_A_STEP) & (distance < NEAR_A_STEP))
    return off


def _ends(domain: Sequence[float]) -> tuple[float, float]:
    """The least and greatest values. An interval is open, since a right formula may fail at its very end."""
    if isinstance(domain, tuple):
        margin = OPEN_END * (domain[1] - domain[0])
        return domain[0] + margin, domain[1] - margin
    ordered = _ordered(domain)
    return ordered[0], ordered[-1]


def _ordered(domain: Sequence[float]) -> Sequence[float]:
    if isinstance(domain, range):
        return domain if domain.step > 0 else domain[::-1]
    return sorted(domain)


def _allowed(numbers: Array, domain: Sequence[float]) -> Array:
    """The nearest values that the symbol can take."""
    if isinstance(domain, tuple):
        return numbers
    ordered = _ordered(domain)

    def nearest(number: float) -> float:
        above = bisect_left(ordered, number)
        return min(ordered[max(above - 1, 0) : above + 1], key=lambda value: abs(value - number))

    return np.array([nearest(number) for number in numbers.tolist()], dtype=float)
