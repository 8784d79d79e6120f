"""`formula` and `evaluate`, with which a reference solution works from an earlier formula."""

import numbers
import re
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING

import numpy as np

from .base import CheckError
from .formula.parsing import FormulaParser, Tree, has_comma
from .formula.reading import formula_text
from .formula.spelling import ALSO_LETTERS, FUNCTIONS, STRUCTURES, TOKEN, formula_tokens, plain_text
from .formula.values import Values, leaves
from .formula.values import evaluate as evaluate_tree
from .reading import Array, NotebookValue, Unreadable

if TYPE_CHECKING:
    from sympy import Expr

LARGEST_EXACT_POWER = 1000
SYMPY_NAMES = {"add": "Add", "mul": "Mul", "abs": "Abs", "max": "Max", "min": "Min", "ceil": "ceiling"}
SYMPY_NAMES |= {"Gamma": "gamma", "Beta": "beta"}
"""The operations that SymPy calls something else."""


def formula(text: object, /, **meanings: object) -> "Expr":
    """A formula as a SymPy expression in real symbols, with all the named symbols replaced at once.

    A meaning is a number, a formula's text or a SymPy expression. `lambda_=` stands for `lambda`.
    """
    meanings = _by_symbol(meanings)
    expression = _expression(text, meanings)
    named = [symbol for symbol in expression.free_symbols if symbol.name in meanings]
    return expression.subs({symbol: _expression(meanings[symbol.name]) for symbol in named}, simultaneous=True)


@np.errstate(all="ignore")
def evaluate(formula: object, /, **values: object) -> Array | np.float64:
    """A formula's value, in the shape to which all of `values` broadcast, whether or not it uses them."""
    arrays = {name: np.asarray(value, dtype=float) for name, value in _by_symbol(values).items()}
    tree, symbols = _read(formula, arrays)
    if missing := sorted({leaf for leaf in leaves(tree) if leaf in symbols} - set(arrays)):
        raise CheckError(f"evaluate needs a value for {', '.join(missing)} in {str(formula)!r}")
    return evaluate_tree(tree, {name: Values(array) for name, array in arrays.items()}).numbers.copy()[()]


def _by_symbol(arguments: Mapping[str, object]) -> dict[str, object]:
    return {"lambda" if name == "lambda_" else name: value for name, value in arguments.items()}


def _read(value: object, named: Collection[str]) -> tuple[Tree, list[str]]:
    """A formula's tree, and the names in it that are symbols. Raises CheckError if it cannot be read."""
    try:
        own = [symbol.name for symbol in getattr(value, "free_symbols", ())]
        named = [*named, *own]
        text = plain_text(formula_text(value, named), [*named, "nu"])
        symbols = _symbols_in(text, named)
        return FormulaParser(formula_tokens(text, symbols), symbols).tree(), symbols
    except Unreadable as problem:
        raise CheckError(f"{value!r} {problem.detail}") from None


def _symbols_in(text: str, named: Collection[str]) -> list[str]:
    """Every word that is neither a function nor a constant, or that is `named`."""
    symbols = []
    tokens = [*re.findall(TOKEN, text, re.ASCII), ""]
    for place, token in enumerate(tokens):
        word = token.lstrip("\\")
        if word.isidentifier() and token not in STRUCTURES:
            is_builtin = word in ("pi", "e") or _is_called(word, tokens[place + 1 :])
            if word in named or not is_builtin:
                symbols.append(word)
    return list(dict.fromkeys(symbols))


def _is_called(word: str, following: list[str]) -> bool:
    """Whether a word is used as a function, going by the tokens that follow it."""
    if word in ALSO_LETTERS:
        return has_comma(following) if FUNCTIONS[word] in ("Beta", "binomial") else following[0] == "("
    if len(word) <= 2 and word != "ln":
        return word in FUNCTIONS and following[0] == "("
    is_function = word in FUNCTIONS or word.lower() in FUNCTIONS
    return is_function and following[0] not in ("", "+", "-", "*", "/", ",", ")")


def _expression(value: NotebookValue, named: Collection[str] = ()) -> "Expr":
    """A number, a formula's text or a SymPy expression, as an expression in real symbols."""
    import sympy  # It is slow to import, and `evaluate` can do without.

    if isinstance(value, sympy.Expr):
        # A symbol about which the author assumes something, such as that it is positive, stays as it is.
        plain = [symbol for symbol in value.free_symbols if symbol == sympy.Symbol(symbol.name)]
        return value.xreplace({symbol: sympy.Symbol(symbol.name, real=True) for symbol in plain})
    if isinstance(value, np.ndarray | np.generic) and value.ndim == 0:
        value = value.item()
    if isinstance(value, numbers.Real):
        return sympy.sympify(str(value + 0), rational=True, locals={"inf": sympy.oo})
    return _built(*_read(value, named))


def _built(tree: Tree, symbols: list[str]) -> "Expr":
    """A tree as a SymPy expression."""
    import sympy

    if isinstance(tree, str):
        return sympy.Symbol(tree, real=True) if tree in symbols else sympy.pi
    if not isinstance(tree, list):
        return sympy.Rational(repr(tree))
    return _sympy_function(str(tree[0]))(*(_built(operand, symbols) for operand in tree[1:]))


def _sympy_function(operation: str) -> "Callable[..., Expr]":
    import sympy

    def power(base: "Expr", exponent: "Expr") -> "Expr":
        too_large = base.is_number and exponent.is_Rational and abs(exponent) > LARGEST_EXACT_POWER
        return (base.evalf(30) if too_large else base) ** exponent

    composed: dict[str, Callable[..., Expr]] = {
        "neg": lambda x: -x,
        "div": lambda above, below: above / below,
        "pow": power,
        "cbrt": lambda x: sympy.sign(x) * sympy.cbrt(abs(x)),
        "hypot": lambda x, y: sympy.sqrt(x**2 + y**2),
        "expm1": lambda x: sympy.exp(x) - 1,
        "log1p": lambda x: sympy.log(1 + x),
        "logit": lambda p: sympy.log(p / (1 - p)),
        "expit": lambda x: 1 / (1 + sympy.exp(-x)),
        "Phi": lambda x: sympy.erfc(-x / sympy.sqrt(2)) / 2,
        "probit": lambda p: sympy.sqrt(2) * sympy.erfinv(2 * p - 1),
        "ifpositive": lambda test, then, otherwise: sympy.Piecewise((then, test > 0), (otherwise, True)),
    }
    return composed.get(operation) or getattr(sympy, SYMPY_NAMES.get(operation, operation.replace("arc", "a")))
