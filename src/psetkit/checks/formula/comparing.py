"""Whether two formulas agree: at many drawn points, and at the edges of their steps and branches."""

import hashlib
import json
import math
import zlib
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..reading import Array
from .edges import Edge, edges_of, just_off_a_step, points_at
from .parsing import Tree
from .values import Scope, Values, draw, evaluate, leaves, with_meanings, written_out

FEWEST_PAIRS = 50
"""At how many pairs of points the reference must be usable."""
TOLERANCE = 1e-9
"""How far two formulas may differ at a point, as a share of the target's value."""
NUDGE = 1e-13
"""By what share each symbol is moved, to see how far rounding error can move the target."""
EDGE_TOLERANCE = 1e-6
"""The same at an edge, where terms cancel. It is a share of the target's typical value too."""
FEWEST_EDGE_FAULTS = 3
"""At how many points of an edge a formula must differ, to be wrong there."""
MOST_DECIMALS = 8
"""In a formula with more decimals than this, what they stand for is not looked for."""
TYPED_DIGITS = 4
"""To how many digits a rounded constant must be right."""
FEWEST_ROUNDED_DIGITS = 3
"""In a step, a decimal with fewer digits, such as 0.5, is taken to be exact."""
MOST_FITTING_STEPS = 8
LARGEST_ERROR = 1e100
"""Past this, fitting the constants would overflow."""

Decimals = Mapping[float, float]
"""Each decimal that was typed, and the number that it stands for."""


class FormulaTarget(NamedTuple):
    """What a formula has to equal."""

    numbers: Array
    noise: Array
    """How far rounding error can move each number."""
    usable: Array
    """The pairs at which both numbers are finite, and nothing overflowed on the way."""
    scope: Scope
    """What the symbols mean in the formula that is compared with it."""
    tree: Tree
    meanings: dict[str, Tree]
    fixed: Mapping[str, float]


class FormulaComparison:
    """The points of one check, and the rule by which formulas agree at them."""

    def __init__(self, over: Mapping[str, Sequence[float]], up_to: str | None, variables: Sequence[str]) -> None:
        self.over, self.up_to = over, up_to
        self.shared = [name for name in over if up_to and name not in variables]
        """The symbols that have the same value at both points of a pair."""
        self.points: Scope = {}
        # A formula with no symbols is still compared at every point.
        for name, domain in (over or {"_": [0]}).items():
            draws = draw(domain, np.random.default_rng(zlib.crc32(name.encode())))
            self.points[name] = Values(draws[[0, 0]] if name in self.shared else draws)
        # A whole class is compared with the same reference and the same few slips.
        self._cached_target = lru_cache(maxsize=64)(lambda text: self._target_at(self.points, *json.loads(text)))
        self._cached_edge = lru_cache(maxsize=64)(lambda text: self._pairs_at(Edge(*json.loads(text))))

    def target(self, tree: Tree, meanings: dict[str, Tree], fixed: Mapping[str, float]) -> FormulaTarget:
        """A tree as a target, with these meanings of its shorthand symbols, and these symbols held at a value."""
        return self._cached_target(json.dumps([tree, meanings, {name: float(fixed[name]) for name in fixed}]))

    def _target_at(
        self, drawn: Scope, tree: Tree, meanings: dict[str, Tree], fixed: Mapping[str, float]
    ) -> FormulaTarget:
        points = drawn | {name: Values(np.full_like(drawn[name].numbers, value)) for name, value in fixed.items()}
        scope = with_meanings(points, meanings)
        numbers, lost = evaluate(tree, scope)
        noise = np.zeros_like(numbers)
        for name, values in points.items():
            nudged = with_meanings(points | {name: Values(values.numbers * (1 + NUDGE))}, meanings)
            noise += np.nan_to_num(abs(evaluate(tree, nudged).numbers - numbers), posinf=0.0)
        usable = np.all(np.isfinite(numbers) & ~lost, axis=0)
        # A fixed symbol still varies in the other formula, or sigma would pass for sigma^2 at sigma = 1.
        return FormulaTarget(numbers, noise, usable, scope | drawn, tree, meanings, fixed)

    def matches(self, tree: Tree, target: FormulaTarget) -> bool:
        """Whether a tree equals the target, but for rounded constants and whatever `up_to` allows."""
        decimals = self._decimals_that_fit(tree, target)
        return decimals is not None and self._agrees_at_edges(tree, target, decimals)

    def may_be_rounded(self, tree: Tree, target: FormulaTarget) -> bool:
        """Whether a tree that does not match may differ by rounding alone, in decimals that cannot be fitted.

        They cannot where there are too many, nor in a step, which has no slope to follow.
        """
        if len(_decimals_in(tree)) > MOST_DECIMALS:
            return True
        rounded = [each for each in _decimals_in(tree) if float(f"{each:.{FEWEST_ROUNDED_DIGITS - 1}g}") != each]
        if not any(each in rounded for edge in edges_of(tree) for each in _decimals_in(edge.argument)):
            return False

        def errors_with(decimals: Decimals) -> Array:
            return self._errors(evaluate(tree, target.scope, decimals).numbers, target)[:, target.usable]

        errors, allowed = errors_with({}), np.ones(1)
        # Each may have to cross a step alone that all of them would cross together.
        for decimal, move in zip(rounded, len(rounded) * _units(rounded), strict=True):
            changes = [abs(errors_with({decimal: decimal + each}) - errors) for each in (-move, move)]
            allowed = allowed + np.fmax(*changes)
        # What is right at every drawn point has failed at an edge, where rounding is allowed for already.
        return bool((abs(errors) <= allowed).all() and (abs(errors) > 1).any())

    def _decimals_that_fit(self, tree: Tree, target: FormulaTarget) -> Decimals | None:
        """What the tree's rounded decimals stand for, if it equals the target at the drawn points; else None."""
        if target.usable.sum() < FEWEST_PAIRS:
            return None
        found = evaluate(tree, target.scope)
        if (abs(self._errors(found.numbers, target)[:, target.usable]) <= 1).all():
            return {}
        # A right formula in another arrangement can overflow where the reference does not.
        kept = target.usable & ~found.lost.any(axis=0)
        telling = target.usable & (target.numbers != 0).any(axis=0)
        if not kept.any() or (kept & telling).sum() < telling.sum() / 2:
            return None

        def errors_with(decimals: Decimals) -> Array:
            return self._errors(evaluate(tree, target.scope, decimals).numbers, target)[:, kept].ravel()

        typed = _decimals_in(tree)
        return _unrounded(errors_with, typed if len(typed) <= MOST_DECIMALS else [])

    def _agrees_at_edges(self, tree: Tree, target: FormulaTarget, decimals: Decimals) -> bool:
        """Whether it is right too where no drawn point falls, such as where ceil(x) is not floor(x) + 1."""
        meanings = {name: written_out(meaning, target.fixed) for name, meaning in target.meanings.items()}
        edges = edges_of(written_out(target.tree, {**meanings, **target.fixed}))
        edges += [edge for edge in edges_of(written_out(tree, meanings)) if edge not in edges]
        for edge in edges:
            if not (points := self._cached_edge(json.dumps(edge))):
                continue
            there = self._target_at(points, target.tree, target.meanings, target.fixed)
            found = evaluate(tree, there.scope, decimals)
            usable = there.usable & ~(found.lost | just_off_a_step(edges, points)).any(axis=0)
            if usable.any():
                typical = np.median(abs(target.numbers[:, target.usable]))
                there = there._replace(noise=there.noise + EDGE_TOLERANCE * (abs(there.numbers) + typical))
                # NaN is no fault here: x^2/|x| is a fair way to write |x|.
                if (abs(self._errors(found.numbers, there)[:, usable]) > 1).sum() >= FEWEST_EDGE_FAULTS:
                    return False
        return True

    def _pairs_at(self, edge: Edge) -> Scope:
        """Pairs of which the first point is at the edge. There are none if it lies outside the ranges."""
        starts = {name: values.numbers[0] for name, values in self.points.items()}
        columns, moved = points_at(edge, starts, self.over)
        pairs = {}
        for name, first in moved.items():
            second = first if name in self.shared else self.points[name].numbers[1, columns]
            pairs[name] = Values(np.array([first, second]))
        return pairs

    def _errors(self, found: Array, target: FormulaTarget) -> Array:
        """Each disagreement as a multiple of what is allowed, which only the target decides."""
        expected = target.numbers
        allowed = TOLERANCE * abs(expected) + target.noise + np.finfo(float).tiny
        if self.up_to == "factor":
            log_ratio = np.log(abs(found)) - np.log(abs(expected))
            errors: Array = (log_ratio[:1] - log_ratio[1:]) / (allowed / abs(expected)).sum(axis=0)
            errors = np.where((expected == 0).any(axis=0), 0.0, errors)
            return np.where((np.sign(found) == np.sign(expected)).all(axis=0), errors, np.nan)
        if self.up_to == "constant":
            change = expected[:1] - expected[1:]
            # The student's own constant brings rounding error, even where the target is near zero.
            floor = TOLERANCE * np.median(abs(change[:, target.usable]))
            errors_of_change: Array = (found[:1] - found[1:] - change) / (allowed.sum(axis=0) + floor)
            return errors_of_change
        errors_of_value: Array = (found - expected) / allowed
        return errors_of_value

    def fingerprint(self, tree: Tree, target: FormulaTarget) -> str:
        """A short text that is the same for formulas that agree with each other."""
        found = evaluate(tree, target.scope).numbers[:, target.usable][:, :FEWEST_PAIRS]
        if self.up_to:
            found = found[0] / abs(found[1]) if self.up_to == "factor" else found[0] - found[1]
        # Scaling keeps round numbers off the boundary between two roundings; adding zero turns -0 into 0.
        text = " ".join(f"{number:.4e}" for number in found.ravel() * math.e + 0.0)
        return f"formula {hashlib.sha256(text.encode()).hexdigest()[:8]}"


def _decimals_in(tree: Tree) -> list[float]:
    return sorted({leaf for leaf in leaves(tree) if isinstance(leaf, float)})


def _units(decimals: list[float]) -> Array:
    """One unit in the last digit to which each decimal must be right."""
    units: Array = 10.0 ** (np.floor(np.log10(np.abs(decimals))) - TYPED_DIGITS + 1)
    return units


def _unrounded(errors_with: Callable[[Decimals], Array], typed: list[float]) -> Decimals | None:
    """Values for the decimals, each within a unit in its fourth digit, that remove every error; or None.

    A looser tolerance would also let in formulas that are merely close. This is Gauss-Newton.
    """
    units = _units(typed)

    def moved(moves: Array) -> Decimals:
        return dict(zip(typed, typed + moves * units, strict=True))

    def errors_at(moves: Array) -> Array:
        return errors_with(moved(moves))

    moves, step = np.zeros(len(typed)), 0.01
    for _ in range(MOST_FITTING_STEPS):
        errors = errors_at(moves)
        if (abs(errors) <= 1).all():
            return moved(moves) if (abs(moves) <= 1.001).all() else None
        slopes = np.array([errors_at(moves + nudge) - errors for nudge in step * np.eye(len(typed))]) / step
        if not (typed and (abs(slopes) < LARGEST_ERROR).all() and (abs(errors) < LARGEST_ERROR).all()):
            return None
        moves = moves - np.linalg.lstsq(slopes.T, errors, rcond=1e-8)[0]
        if not (abs(moves) <= 2).all():
            return None
    return None
