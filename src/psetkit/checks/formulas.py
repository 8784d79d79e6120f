"""The check of a typed formula: equal to the reference's at many points. docs/formulas.md has the rules."""

import hashlib
import json
import math
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from graphlib import CycleError
from itertools import combinations
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from .base import Check, CheckError, Evidence, Probe, in_reference
from .formula_reading import explicit_text
from .formula_values import (
    CONSTANTS,
    PAIRS,
    Scope,
    Tree,
    Values,
    draw,
    evaluate,
    in_working_order,
    leaves,
    require_well_formed,
    with_meanings,
    written_out,
)
from .reading import Unreadable
from .verdicts import Verdict

FEWEST_PAIRS = 50
TOLERANCE = 1e-9
MOST_DECIMALS = 8
WRONG = {
    None: "is not the right formula",
    "factor": "is not the right formula, even up to a positive constant factor",
    "constant": "is not the right formula, even up to an added constant",
}


class Target(NamedTuple):
    """What a formula has to equal."""

    numbers: Any
    noise: Any
    """How far rounding error can move each number."""
    usable: Any
    scope: Scope
    """What the symbols mean in the formula that is compared with it."""


@dataclass(frozen=True, kw_only=True)
class Formula(Check):
    over: Mapping[str, Sequence[float]]
    up_to: Literal["factor", "constant"] | None = None
    variables: Sequence[str] = ()
    where: Mapping[str, str] = field(default_factory=dict)
    define: Mapping[str, str] = field(default_factory=dict)
    also_with: Sequence[Mapping[str, float]] = ()

    def __post_init__(self) -> None:
        for name in self.symbols:
            if not (name.isascii() and name.isidentifier() and name[0].isalpha()):
                raise CheckError(f"{name!r} cannot be a symbol: spell it in ASCII, as in tau_0")
            if self.symbols.count(name) > 1:
                raise CheckError(f"`{name}` can be in only one of over, define and where")
        for name, domain in self.over.items():
            if not _is_domain(domain):
                raise CheckError(f"over gives `{name}` a (low, high) pair, or a range or list of its values")
        if self.up_to not in WRONG:
            raise CheckError('up_to is "factor" or "constant"')
        if bool(self.up_to) != bool(self.variables):
            raise CheckError("up_to and variables=[...] go together")
        if isinstance(self.variables, str) or not set(self.variables) <= set(self.over):
            raise CheckError("variables takes a list of symbols from over")
        if any(not name.isidentifier() or name == self.expression for name in self.where.values()):
            raise CheckError("where gives each symbol the name of another formula's variable")
        free = set(self.over) - set(self.variables)
        for fixed in self.also_with:
            if not (isinstance(fixed, Mapping) and set(fixed) <= free and all(map(_is_finite, fixed.values()))):
                raise CheckError("also_with is a list like [{'sigma': 1}], of symbols in over but not variables")
        super().__post_init__()

    @property
    def symbols(self) -> list[str]:
        return [*self.over, *self.define, *self.where]

    def form_of_answer(self) -> dict[str, Any]:
        return {"symbols": self.symbols}

    def probes(self) -> list[Probe]:
        earlier = [self._probe(variable, without=symbol) for symbol, variable in self.where.items()]
        return [self._probe(self.expression), *earlier]

    def key_probes(self) -> list[Probe]:
        return [self._probe(repr(text), without=symbol) for symbol, text in self.define.items()]

    def _probe(self, expression: str, without: str = "") -> Probe:
        return Probe(expression, "formula", {"symbols": [name for name in self.symbols if name != without]})

    @np.errstate(all="ignore")
    def judge(self, evidence: list[Evidence], key: list[Evidence]) -> list[Verdict]:
        reference, meanings = self._read_key(key)
        targets = self._targets(reference, meanings)
        for target in targets:
            self._require_sound(target)
        try:
            tree = self._read(evidence[0])
        except Unreadable as problem:
            return [self.verdict(str(problem))]
        if any(self._matches(tree, target) for target in targets):
            return [self.verdict(None)]
        for own in self._own_meanings(evidence, meanings):
            if self._follows(tree, reference, meanings | own, targets):
                earlier = " and ".join(f"`{self.where[symbol]}`" for symbol in own)
                reason = f"{self.title} follows from your earlier formula for {earlier}."
                return [replace(self.verdict(None), followed=True, reason=reason)]
        return [self.verdict(WRONG[self.up_to], given=self._fingerprint(tree, targets[0]))]

    @np.errstate(all="ignore")
    def resembles(self, evidence: list[Evidence], slip: list[Evidence], key: list[Evidence]) -> bool:
        if evidence[0] == slip[0]:
            return True
        _, meanings = self._read_key(key)
        try:
            tree, slipped = self._read(evidence[0]), self._read(slip[0])
        except Unreadable:
            return False
        # Either of the two may be the one with a rounded constant.
        return any(self._matches(tree, target) for target in self._targets(slipped, meanings)) or (
            self._matches(slipped, self._target(tree, meanings, {}))
        )

    def workable(self, evidence: list[Evidence], key: list[Evidence]) -> str | None:
        """The formula as explicit text, without any shorthand symbol that the reference's own formula does without."""
        reference, meanings = self._read_key(key)
        unused = {name: tree for name, tree in meanings.items() if name not in leaves(reference)}
        try:
            return explicit_text(written_out(self._read(evidence[0]), unused))
        except Unreadable:
            return None

    def _read(self, evidence: Evidence) -> Tree:
        tree = self.given(evidence)
        require_well_formed(tree, {*self.symbols, *CONSTANTS})
        return tree

    def _read_key(self, key: list[Evidence]) -> tuple[Tree, dict[str, Tree]]:
        """The reference's formula, and what each symbol of `where` and `define` means in it."""
        titles = [self.title, *(f"`{name}`" for name in (*self.where.values(), *self.define))]
        trees = []
        for title, evidence in zip(titles, key, strict=True):
            with in_reference(title):
                trees.append(self._read(evidence))
        meanings = dict(zip([*self.where, *self.define], trees[1:], strict=True))
        try:
            in_working_order(meanings)
        except CycleError:
            raise CheckError(f"the symbols of {self.title} are defined by each other in a circle") from None
        return trees[0], meanings

    @cached_property
    def _points(self) -> Scope:
        points = {}
        for name, domain in self.over.items():
            draws = draw(domain, np.random.default_rng(zlib.crc32(name.encode())))
            points[name] = Values(draws if name in self.variables or not self.up_to else draws[[0, 0]])
        return points

    def _targets(self, tree: Tree, meanings: dict[str, Tree]) -> list[Target]:
        return self._remembered_targets(json.dumps([tree, meanings]))

    @cached_property
    def _remembered_targets(self) -> Callable[[str], list[Target]]:
        """Cache the targets, since a whole class is compared with the same reference and the same few slips."""

        def targets(formula: str) -> list[Target]:
            tree, meanings = json.loads(formula)
            return [self._target(tree, meanings, fixed) for fixed in ({}, *self.also_with)]

        return lru_cache(maxsize=32)(targets)

    def _target(self, tree: Tree, meanings: dict[str, Tree], fixed: Mapping[str, float]) -> Target:
        points = self._points | {name: Values(np.float64(value)) for name, value in fixed.items()}
        scope = with_meanings(points, meanings)
        numbers, lost = evaluate(tree, scope)
        noise = np.zeros_like(numbers)
        for name, values in points.items():
            nudged = with_meanings(points | {name: Values(values.numbers * (1 + 1e-13))}, meanings)
            noise += np.nan_to_num(abs(evaluate(tree, nudged).numbers - numbers), posinf=0.0)
        # A fixed symbol still varies in the other formula, or sigma would pass for sigma^2 at sigma = 1.
        return Target(numbers, noise, (np.isfinite(numbers) & ~lost).all(axis=0), scope | self._points)

    def _require_sound(self, target: Target) -> None:
        if target.usable.sum() < FEWEST_PAIRS:
            raise CheckError(
                f"in the reference solution, {self.title} is undefined, too large or too small "
                "nearly everywhere: narrow the ranges in over"
            )
        first, second = target.numbers
        varies = abs(first - second) > 1000 * TOLERANCE * abs(first)
        if self.up_to and (varies & target.usable).sum() < FEWEST_PAIRS:
            names = ", ".join(self.variables)
            raise CheckError(f"in the reference solution, {self.title} does not vary with {names}")

    def _errors(self, found: Any, target: Target) -> Any:
        """Each disagreement as a multiple of what is allowed, which only the target decides."""
        expected = target.numbers
        allowed = TOLERANCE * abs(expected) + target.noise + np.finfo(float).tiny
        if self.up_to == "factor":
            log_ratio = np.log(abs(found)) - np.log(abs(expected))
            errors = (log_ratio[:1] - log_ratio[1:]) / (allowed / abs(expected)).sum(axis=0)
            errors = np.where((expected == 0).any(axis=0), 0.0, errors)
            return np.where((np.sign(found) == np.sign(expected)).all(axis=0), errors, np.nan)
        if self.up_to == "constant":
            change = expected[:1] - expected[1:]
            # The student's own constant brings rounding error, even where the target is near zero.
            floor = TOLERANCE * np.median(abs(change[:, target.usable]))
            return (found[:1] - found[1:] - change) / (allowed.sum(axis=0) + floor)
        return (found - expected) / allowed

    def _matches(self, tree: Tree, target: Target) -> bool:
        if target.usable.sum() < FEWEST_PAIRS:
            return False
        found = evaluate(tree, target.scope)
        if (abs(self._errors(found.numbers, target)[:, target.usable]) <= 1).all():
            return True
        # A right formula in another arrangement can overflow where the reference does not.
        kept = target.usable & ~found.lost.any(axis=0)
        telling = target.usable & (target.numbers != 0).any(axis=0)
        if not kept.any() or (kept & telling).sum() < telling.sum() / 2:
            return False

        def errors_with(decimals: Mapping[float, float]) -> Any:
            return self._errors(evaluate(tree, target.scope, decimals).numbers, target)[:, kept].ravel()

        typed = {leaf for leaf in leaves(tree) if isinstance(leaf, float) and not leaf.is_integer()}
        return _agrees_unrounded(errors_with, sorted(typed) if len(typed) <= MOST_DECIMALS else [])

    def _own_meanings(self, evidence: list[Evidence], meanings: dict[str, Tree]) -> Iterator[dict[str, Tree]]:
        """Each choice among the student's earlier formulas that they may have carried forward."""
        scope, own = with_meanings(self._points, meanings), {}
        for symbol, earlier in zip(self.where, evidence[1:], strict=False):
            with suppress(Unreadable):
                tree = self._read(earlier)
                if not self._is_degenerate(evaluate(tree, scope), scope):
                    own[symbol] = tree
        for count in range(1, len(own) + 1):
            yield from map(dict, combinations(own.items(), count))

    def _is_degenerate(self, values: Values, scope: Scope) -> bool:
        """Whether it is NaN, a constant or a copy of a symbol, so that working from it shows nothing."""
        known = np.isfinite(values.numbers) & ~values.lost
        if known.sum() < 2 * FEWEST_PAIRS or (np.isnan(values.numbers) & ~values.lost).any():
            return True
        numbers = values.numbers[known]
        copies = [scope[name].numbers[known] for name in (*self.over, *self.define)]
        return any(np.allclose(numbers, trivial, TOLERANCE, 1e-12) for trivial in (numbers[0], *copies))

    def _follows(self, tree: Tree, reference: Tree, meanings: dict[str, Tree], right: list[Target]) -> bool:
        try:
            targets = self._targets(reference, meanings)
            for target in targets:
                self._require_sound(target)
        except (CycleError, CheckError):
            return False
        carried = Values(targets[0].numbers, np.broadcast_to(~targets[0].usable, (2, PAIRS)))
        if self._is_degenerate(carried, targets[0].scope):
            return False
        if np.array_equal(carried.numbers, right[0].numbers, equal_nan=True):
            return False
        return any(self._matches(tree, target) for target in targets)

    def _fingerprint(self, tree: Tree, target: Target) -> str:
        found = evaluate(tree, target.scope).numbers[:, target.usable][:, :FEWEST_PAIRS]
        if self.up_to:
            found = found[0] / abs(found[1]) if self.up_to == "factor" else found[0] - found[1]
        # Scaling keeps round numbers off the boundary between two roundings; adding zero turns -0 into 0.
        text = " ".join(f"{number:.4e}" for number in found.ravel() * math.e + 0.0)
        return f"formula {hashlib.sha256(text.encode()).hexdigest()[:8]}"


def _agrees_unrounded(errors_with: Callable[[Mapping[float, float]], Any], typed: list[float]) -> bool:
    """Whether moving each decimal by at most a unit in its fourth digit removes every error.

    A looser tolerance would also let in formulas that are merely close. This is Gauss-Newton.
    """
    units = 10.0 ** (np.floor(np.log10(np.abs(typed))) - 3)

    def errors_at(moves: Any) -> Any:
        return errors_with(dict(zip(typed, typed + moves * units, strict=True)))

    moves, step = np.zeros(len(typed)), 0.01
    for _ in range(8):
        errors = errors_at(moves)
        if (abs(errors) <= 1).all():
            return bool((abs(moves) <= 1.001).all())
        slopes = np.array([errors_at(moves + nudge) - errors for nudge in step * np.eye(len(typed))]) / step
        if not (typed and (abs(slopes) < 1e100).all() and (abs(errors) < 1e100).all()):
            return False
        moves = moves - np.linalg.lstsq(slopes.T, errors, rcond=1e-8)[0]
        if not (abs(moves) <= 2).all():
            return False
    return False


def _is_finite(number: Any) -> bool:
    return isinstance(number, Real) and math.isfinite(number)


def _is_domain(domain: Any) -> bool:
    if isinstance(domain, tuple):
        return len(domain) == 2 and all(map(_is_finite, domain)) and domain[0] < domain[1]
    listed = isinstance(domain, list) and all(map(_is_finite, domain))
    return (listed or isinstance(domain, range)) and len(domain) > 0
