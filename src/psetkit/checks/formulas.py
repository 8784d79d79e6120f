"""The check of a typed formula: equal to the reference's at many points. docs/formulas.md has the rules."""

import hashlib
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from graphlib import CycleError
from itertools import combinations
from numbers import Real
from typing import Literal

import numpy as np

from .base import Check, CheckError, Evidence, Probe, in_reference, sentence
from .formula.ambiguity import readings, readings_as_functions
from .formula.comparing import FEWEST_PAIRS, TOLERANCE, FormulaComparison, FormulaTarget
from .formula.parsing import AmbiguityKind, Tree
from .formula.reading import NoAttempt
from .formula.values import PAIRS, Scope, Values, evaluate, in_working_order, leaves, with_meanings, written_out
from .formula.writing import explicit_text
from .reading import Form, Unreadable
from .reasons import fault_of_form
from .verdicts import Outcome, Verdict

LONGEST_GIVEN = 120
"""Of the text by which staff group the formulas that could not be read."""
LEAST_VARIATION = 1000 * TOLERANCE
"""By what share of its size a formula must differ within a pair of points, if it is to vary."""
_ESCAPES = {"\a": r"\a", "\b": r"\b", "\f": r"\f", "\v": r"\v"}
LACKS_BRACKETS = "can be read in more than one way, for lack of brackets"
MAY_BE_A_FUNCTION = "has a symbol before a bracket, which may or may not be a product"
MAY_BE_ROUNDED = "has decimals that may be rounded"
WRONG = {
    None: "is not the right formula",
    "factor": "is not the right formula, even up to a positive constant factor",
    "constant": "is not the right formula, even up to an added constant",
}


@dataclass(frozen=True, kw_only=True)
class Formula(Check):
    """`check.formula`: a typed formula must equal the reference's wherever its symbols range `over`."""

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

    def form_of_answer(self) -> Form:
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
            text = self._text(evidence[0])
        except Unreadable as problem:
            return [self.verdict(str(problem))]
        try:
            tree, departures = self._best_reading(text, targets)
        except NoAttempt as problem:
            return [self.verdict(str(problem))]
        except Unreadable as problem:
            return [self._for_a_person(fault_of_form(str(problem)), text)]
        if departures is not None:
            return [self._for_a_person(LACKS_BRACKETS, text) if "brackets" in departures else self.verdict(None)]
        for own in self._own_meanings(evidence, meanings):
            if self._follows(tree, reference, meanings | own, targets):
                earlier = " and ".join(f"`{self.where[symbol]}`" for symbol in own)
                reason = sentence(self.title, f"follows from your earlier formula for {earlier}")
                return [replace(self.verdict(None), followed=True, reason=reason)]
        if doubt := self._why_it_may_be_right(text, tree, targets):
            return [self._for_a_person(doubt, text)]
        return [self.verdict(WRONG[self.up_to], given=self._comparison.fingerprint(tree, targets[0]))]

    @np.errstate(all="ignore")
    def fingerprint_of_key(self, key: list[Evidence]) -> str:
        """The `given` that the reference's own formula would have, if it were handed in where it is wrong."""
        reference, meanings = self._read_key(key)
        return self._comparison.fingerprint(reference, self._targets(reference, meanings)[0])

    def _best_reading(self, text: str, targets: list[FormulaTarget]) -> tuple[Tree, frozenset[AmbiguityKind] | None]:
        """The first reading that is right, and how it departs from the usual one; or else the usual one, and None."""
        for reading in readings(text, self.symbols):
            if any(self._comparison.matches(reading.tree, target) for target in targets):
                return reading
        return next(readings(text, self.symbols)).tree, None

    def _why_it_may_be_right(self, text: str, tree: Tree, targets: list[FormulaTarget]) -> str | None:
        """What a person must look at, in a formula that is wrong as it is read."""
        for other in readings_as_functions(text, self.symbols):
            if any(self._comparison.matches(other, target) for target in targets):
                return MAY_BE_A_FUNCTION
        return MAY_BE_ROUNDED if any(self._comparison.may_be_rounded(tree, target) for target in targets) else None

    def _for_a_person(self, fault: str, text: str) -> Verdict:
        """The verdict on a formula that a person must read. Those that differ only in spacing share a `given`."""
        visible = "".join(sign if sign.isprintable() else _ESCAPES.get(sign, ascii(sign)[1:-1]) for sign in text)
        typed = re.sub(r" ?([^\w ]) ?", r"\1", " ".join(visible.split()))
        if len(typed) > LONGEST_GIVEN:
            typed = f"{typed[:LONGEST_GIVEN]}... {hashlib.sha256(typed.encode()).hexdigest()[:8]}"
        return self.undecided(f"{fault}. A person will look at it", given=f"typed {typed}")

    def may_follow(self, verdict: Verdict) -> bool:
        return verdict.outcome is Outcome.FAILED and bool(verdict.given)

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
        return any(self._comparison.matches(tree, target) for target in self._targets(slipped, meanings)) or (
            self._comparison.matches(slipped, self._comparison.target(tree, meanings, {}))
        )

    @np.errstate(all="ignore")
    def workable(self, evidence: list[Evidence], key: list[Evidence]) -> str | None:
        """The formula as explicit text, without any shorthand symbol that the reference's own formula does without."""
        reference, meanings = self._read_key(key)
        targets = self._targets(reference, meanings)
        try:
            tree, _ = self._best_reading(self._text(evidence[0]), targets)
        except Unreadable:
            return None
        numbers, lost = evaluate(tree, targets[0].scope)
        # SymPy would never finish working out 9^9^9.
        if lost.all():
            return None
        for constant in (0, 1):
            if np.allclose(numbers, constant, rtol=1e-14, atol=0):
                return str(constant)
        unused = {name: meaning for name, meaning in meanings.items() if name not in leaves(reference)}
        return explicit_text(written_out(tree, unused), self.symbols)

    def _text(self, evidence: Evidence) -> str:
        if not isinstance(text := self.given(evidence), str):
            raise Unreadable("should be a formula in quotes")
        return text

    def _read(self, evidence: Evidence) -> Tree:
        """The usual reading of the formula in some evidence."""
        return next(readings(self._text(evidence), self.symbols)).tree

    def _read_key(self, key: list[Evidence]) -> tuple[Tree, dict[str, Tree]]:
        """The reference's formula, and what each symbol of `where` and `define` means in it."""
        titles = [self.title, *(f"`{name}`" for name in (*self.where.values(), *self.define))]
        trees = []
        for title, evidence in zip(titles, key, strict=True):
            with in_reference(title):
                trees.append(self._read(evidence))
                if "a" in self.symbols and (word := re.search(r"\ba(sin|cos|tan)h?\b", self._text(evidence))):
                    raise Unreadable(f"has `{word[0]}`: write arc{word[0][1:]} or a*{word[0][1:]}")
        meanings = dict(zip([*self.where, *self.define], trees[1:], strict=True))
        try:
            in_working_order(meanings)
        except CycleError:
            raise CheckError(f"the symbols of {self.title} are defined by each other in a circle") from None
        return trees[0], meanings

    @cached_property
    def _comparison(self) -> FormulaComparison:
        return FormulaComparison(self.over, self.up_to, self.variables)

    def _targets(self, tree: Tree, meanings: dict[str, Tree]) -> list[FormulaTarget]:
        """What a right formula may equal: the tree as it is, and with each set of values in `also_with`."""
        return [self._comparison.target(tree, meanings, fixed) for fixed in ({}, *self.also_with)]

    def _require_sound(self, target: FormulaTarget) -> None:
        """Refuse a reference that has too few usable points, or that does not vary with `variables`."""
        if target.usable.sum() < FEWEST_PAIRS:
            raise CheckError(
                f"in the reference solution, {self.title} is undefined, too large or too small "
                "nearly everywhere: narrow the ranges in over"
            )
        first, second = target.numbers
        varies = abs(first - second) > LEAST_VARIATION * abs(first)
        if self.up_to and (varies & target.usable).sum() < FEWEST_PAIRS:
            names = ", ".join(self.variables)
            raise CheckError(f"in the reference solution, {self.title} does not vary with {names}")

    def _own_meanings(self, evidence: list[Evidence], meanings: dict[str, Tree]) -> Iterator[dict[str, Tree]]:
        """Each choice among the student's earlier formulas that they may have carried forward."""
        scope, own = with_meanings(self._comparison.points, meanings), {}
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

    def _follows(self, tree: Tree, reference: Tree, meanings: dict[str, Tree], right: list[FormulaTarget]) -> bool:
        """Whether the tree is the reference worked from these meanings, which must make a telling difference."""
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
        return any(self._comparison.matches(tree, target) for target in targets)


def _is_finite(number: object) -> bool:
    return isinstance(number, Real) and math.isfinite(number)


def _is_domain(domain: object) -> bool:
    if isinstance(domain, tuple):
        return len(domain) == 2 and all(map(_is_finite, domain)) and domain[0] < domain[1]
    if isinstance(domain, list):
        return bool(domain) and all(map(_is_finite, domain))
    return isinstance(domain, range) and len(domain) > 0
