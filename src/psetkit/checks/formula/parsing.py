"""Parse a formula's tokens into a tree. This file is copied into each release."""

import re
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from ..reading import Unreadable
from .spelling import ALSO_LETTERS, FUNCTIONS, unknown_name

Tree = int | float | str | list["Tree"]
"""A number, a name, or [operation, operand, ...]. A float is a decimal that was typed, and so may be rounded."""

AmbiguityKind = Literal["brackets", "name", "word"]
"""What is open: how far an operand reaches, whether a name is a symbol, or whether a word is one name or two."""

DEEPEST_FORMULA = 60
LARGEST_NUMBER = 1e300
LARGEST_EXACT_DECIMAL = 1e4
"""A whole number up to this is exact, even if it is typed as 2.0. A larger one may have been rounded."""
EULER: Tree = ["exp", 1]
_TWO_VALUES = ("pow", "div", "binomial", "Beta", "arctan2", "hypot", "polygamma", "lowergamma", "uppergamma")
_VALUES_TAKEN: dict[str, Collection[int]] = {
    **dict.fromkeys((*_TWO_VALUES, "besselj", "bessely", "besseli", "besselk"), (2,)),
    **dict.fromkeys(("max", "min"), range(2, 100)),
    **dict.fromkeys(("log", "Heaviside"), (1, 2)),
    "ifpositive": (3,),
}
_INVERSES = {name[3:]: name for name in FUNCTIONS.values() if name.startswith("arc")}
_INVERSES |= {"Phi": "probit", "erf": "erfinv", "logit": "expit"}


class Ambiguity(NamedTuple):
    """Something that can be read in two ways, and the tokens that it spans."""

    kind: AmbiguityKind
    start: int
    stop: int


def _joined(operation: str, left: Tree, right: Tree) -> Tree:
    """A sum or product with one more operand."""
    return [*left, right] if isinstance(left, list) and left[0] == operation else [operation, left, right]


def _incomplete() -> Unreadable:
    return Unreadable("is not a complete formula: look for a stray or missing sign or bracket")


class FormulaParser:
    """Reads tokens in the usual way, except at the ambiguities that are `flipped`. It notes each one that it meets."""

    def __init__(self, tokens: list[str], symbols: Sequence[str], flipped: Collection[Ambiguity] = ()) -> None:
        self.tokens, self.symbols, self.flipped = tokens, symbols, flipped
        self.ambiguities: list[Ambiguity] = []
        self.place = 0
        self.within_bars = False

    def tree(self) -> Tree:
        """The tree of the whole formula. Raises Unreadable if the tokens do not make one."""
        try:
            tree = self._group()
        except RecursionError:
            raise Unreadable("is nested too deeply") from None
        if self._next():
            raise _incomplete()
        level = [tree]
        for _ in range(DEEPEST_FORMULA):
            level = [operand for node in level if isinstance(node, list) for operand in node[1:]]
        if level:
            raise Unreadable("is nested too deeply")
        return tree

    def _next(self, ahead: int = 0) -> str:
        return self.tokens[self.place + ahead] if self.place + ahead < len(self.tokens) else ""

    def _take(self, *wanted: str) -> str:
        """Move past the next token and return it, if it is one of these. Otherwise return nothing."""
        if (token := self._next()) not in wanted:
            return ""
        self.place += 1
        return token

    def _reads_otherwise(self, kind: AmbiguityKind, start: int) -> bool:
        """Whether to take the less usual reading here."""
        self.ambiguities.append(Ambiguity(kind, start, self.place))
        return self.ambiguities[-1] in self.flipped

    def _at_number(self, ahead: int = 0) -> bool:
        return bool(re.match(r"[0-9.]", self._next(ahead)))

    def _at_factor(self) -> bool:
        """Whether a factor starts here, with no sign before it."""
        if self._next() == "|" and self.within_bars:
            return "|" in self.tokens[self.place + 1 :] and self._reads_otherwise("brackets", 0)
        return self._next() not in ("", "+", "-", "*", "/", "^", "**", "!", ",", ")", r"\over", r"\choose")

    def _group(self) -> Tree:
        """What a pair of brackets holds: a sum, or two with one of TeX's infix commands between them."""
        tree = self._sum()
        if between := self._take(r"\over", r"\choose"):
            return ["div" if between == r"\over" else "binomial", tree, self._sum()]
        return tree

    def _sum(self) -> Tree:
        tree = self._product()
        while sign := self._take("+", "-"):
            tree = _joined("add", tree, self._product() if sign == "+" else ["neg", self._product()])
        return tree

    def _product(self) -> Tree:
        tree = self._signed()
        while True:
            if self._take("*"):
                tree = _joined("mul", tree, self._signed())
            elif self._take("/"):
                tree = ["div", tree, self._extended(self._signed())]
            elif self._at_factor():
                tree = _joined("mul", tree, self._adjacent())
            else:
                return tree

    def _adjacent(self) -> Tree:
        """A factor that follows another with no sign between them."""
        mixed_number = re.fullmatch(r"\\frac\(\d+\)\(\d+\)", "".join(self.tokens[self.place : self.place + 7]))
        is_exponent = self.tokens[self.place - 2] in ("^", "**")
        if self._at_number(-1) and (self._at_number() or mixed_number) and not is_exponent:
            raise Unreadable("has nothing between two numbers")
        return self._power()

    def _extended(self, tree: Tree, *, over_symbols: bool = False, over_slash: bool = False) -> Tree:
        """A divisor, exponent or argument that has no brackets, with the further factors that belong to it."""
        start = self.place
        while True:
            usually = over_symbols and self._next() in (*self.symbols, "pi")
            if self._at_factor() and usually != self._reads_otherwise("brackets", start):
                tree = _joined("mul", tree, self._adjacent())
            elif over_slash and self._next() == "/" and self._reads_otherwise("brackets", start):
                self.place += 1
                tree = ["div", tree, self._extended(self._signed())]
            else:
                return tree

    def _signed(self) -> Tree:
        if sign := self._take("+", "-"):
            return ["neg", self._signed()] if sign == "-" else self._signed()
        return self._power()

    def _power(self) -> Tree:
        base = self._atom()
        if self._take("!"):
            base = ["factorial", base]
        if not (sign := self._take("^", "**")):
            return base
        bracketed = self._next() == "("
        exponent = self._signed()
        if sign == "^" and not bracketed:
            exponent = self._extended(exponent, over_slash=base == EULER or exponent in (1, ["neg", 1]))
        return ["exp", exponent] if base == EULER else ["pow", base, exponent]

    def _atom(self) -> Tree:
        if self._at_number():
            return self._number()
        if self._next() == "(":
            return self._with_right_count("", self._bracketed())[0]
        if self._take("|"):
            outside, self.within_bars = self.within_bars, True
            tree = ["abs", self._sum()]
            self.within_bars = outside
            if not self._take("|"):
                raise _incomplete()
            return tree
        if command := self._take(r"\frac", r"\binom"):
            return ["div" if command == r"\frac" else "binomial", self._atom(), self._atom()]
        if self._take(r"\root"):
            index, radicand = self._atom(), self._atom()
            return ["cbrt", radicand] if index == 3 else ["pow", radicand, ["div", 1, index]]
        if self._take(r"\logbase"):
            return self._call("log", self._atom())
        if not self._next().isidentifier():
            raise _incomplete()
        return self._named(self._take(self._next()))

    def _number(self) -> Tree:
        token = self._take(self._next())
        if (number := float(token)) > LARGEST_NUMBER:
            raise Unreadable("holds a number that is too large")
        # With a symbol E, 2E-1 may be twice E, less one.
        if (parts := re.fullmatch(r"(?!1\D)[0-9]+([eE])[-+].*", token)) and parts[1] in self.symbols:
            raise Unreadable("has a word that can be read in two ways: put * between symbols")
        if token.isdigit():
            return int(token)
        return int(number) if number.is_integer() and number <= LARGEST_EXACT_DECIMAL else number

    def _named(self, name: str) -> Tree:
        """What starts with a name: a symbol, a constant, or a call of a function."""
        powered = self._next() in ("^", "**")
        if name in self.symbols:
            if name == "e" and powered and not self._at_number(1) and self._reads_otherwise("name", 0):
                return EULER
            if name not in FUNCTIONS or self._next() != "(":
                return name
            takes_several = FUNCTIONS[name] in _VALUES_TAKEN
            is_function = has_comma(self.tokens[self.place :]) if takes_several else self._reads_otherwise("name", 0)
            return self._call(FUNCTIONS[name]) if is_function else name
        if name == "pi":
            return name
        if name == "e" or (name == "E" and powered):
            return EULER
        if name == "E" or (name in ALSO_LETTERS and self._next() != "(" and not powered):
            raise unknown_name(name, self.symbols)
        if name[0] == "a" and "a" in self.symbols and name[1:] in _INVERSES and self._reads_otherwise("word", 0):
            self.tokens = [*self.tokens[: self.place], name[1:], *self.tokens[self.place :]]
            return "a"
        return self._call(FUNCTIONS[name])

    def _call(self, function: str, *base: Tree) -> Tree:
        """A function with its operands, and any power that is written on its name."""
        exponent = None
        if function != "exp" and self._take("^", "**"):
            exponent = ["neg", self._atom()] if self._take("-") else self._atom()
        if exponent == ["neg", 1]:
            if function not in _INVERSES:
                raise _incomplete()
            function, exponent = _INVERSES[function], None
        if self._next() == "(":
            operands = self._bracketed()
            # In print, log(1 - p)^n is often the logarithm of a power.
            is_compound = function == "log" and len(operands) == 1 and isinstance(operands[0], list)
            if is_compound and self._next() in ("^", "**") and self._reads_otherwise("brackets", 0):
                self.place += 1
                operands = [["pow", operands[0], self._signed()]]
        else:
            # As in print, sin 2x is sin(2x), but a root sign or a pair of bars covers no more than it shows.
            closed = function in ("sqrt", "cbrt") or self._next() in ("|", "abs")
            operands = [self._extended(self._signed(), over_symbols=not closed, over_slash=True)]
        tree = [function, *self._with_right_count(function, [*operands, *base])]
        return tree if exponent is None else ["pow", tree, exponent]

    def _bracketed(self) -> list[Tree]:
        self.place += 1
        outside, self.within_bars = self.within_bars, False
        operands = [self._group()]
        while self._take(","):
            operands.append(self._group())
        self.within_bars = outside
        if not self._take(")"):
            raise _incomplete()
        return operands

    def _with_right_count(self, function: str, operands: list[Tree]) -> list[Tree]:
        """The operands, if the function takes that many. Plain brackets take one."""
        if len(operands) not in _VALUES_TAKEN.get(function, (1,)):
            raise Unreadable("has a stray or missing comma")
        return operands


def has_comma(tokens: Sequence[str]) -> bool:
    """Whether the tokens start with a bracket that holds several values."""
    depth = 0
    for token in tokens:
        depth += (token == "(") - (token == ")")
        if depth <= 0 or (depth == 1 and token == ","):
            break
    return depth > 0
