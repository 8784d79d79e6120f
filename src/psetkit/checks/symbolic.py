"""`formula` and `evaluate`, with which a reference solution works from an earlier formula."""

import numbers
from collections.abc import Collection, Mapping
from functools import reduce
from typing import Any

import numpy as np

from .base import CheckError
from .formula_reading import formula_tree, symbols_in
from .formula_values import CONSTANTS, Tree, Values, leaves, values_of
from .reading import Unreadable

SYMPY_NAMES = {"add": "Add", "mul": "Mul", "pow": "Pow", "abs": "Abs", "max": "Max", "min": "Min", "ceil": "ceiling"}
"""The operations that SymPy calls something else."""


def formula(text: Any, /, **meanings: Any) -> Any:
    """A formula as a SymPy expression in real symbols, with all the named symbols replaced at once.

    A meaning is a number, a formula's text or a SymPy expression. `lambda_=` stands for `lambda`.
    """
    meanings = _by_symbol(meanings)
    expression = _expression(text, meanings)
    named = [symbol for symbol in expression.free_symbols if symbol.name in meanings]
    return expression.subs({symbol: _expression(meanings[symbol.name]) for symbol in named}, simultaneous=True)


@np.errstate(all="ignore")
def evaluate(formula: Any, /, **values: Any) -> Any:
    """A formula's value, in the shape to which all of `values` broadcast, whether or not it uses them."""
    arrays = {name: np.asarray(value, dtype=float) for name, value in _by_symbol(values).items()}
    tree, symbols = _read(formula, arrays)
    if missing := sorted({leaf for leaf in leaves(tree) if leaf in symbols} - set(arrays)):
        raise CheckError(f"evaluate needs a value for {', '.join(missing)} in {str(formula)!r}")
    shape = np.broadcast_shapes(*(array.shape for array in arrays.values()))
    result = values_of(tree, {name: Values(array) for name, array in arrays.items()}).numbers
    return np.broadcast_to(result, shape).copy()[()]


def _by_symbol(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {"lambda" if name == "lambda_" else name: value for name, value in arguments.items()}


def _read(value: Any, named: Collection[str]) -> tuple[Tree, list[str]]:
    """A formula's tree, and the names in it that are symbols."""
    try:
        symbols = symbols_in(value, named)
        return formula_tree(value, symbols), symbols
    except Unreadable as problem:
        raise CheckError(f"{value!r} {problem.detail}") from None


def _expression(value: Any, named: Collection[str] = ()) -> Any:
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


def _built(tree: Tree, symbols: list[str]) -> Any:
    import sympy

    if isinstance(tree, str):
        if tree in CONSTANTS and tree not in symbols:
            return sympy.pi if tree == "pi" else sympy.E
        return sympy.Symbol(tree, real=True)
    if not isinstance(tree, list):
        return sympy.Rational(repr(tree))
    operands = [_built(operand, symbols) for operand in tree[1:]]
    operation: str = tree[0]
    if operation == "div":
        return reduce(lambda above, below: above / below, operands)
    return getattr(sympy, SYMPY_NAMES.get(operation, operation))(*operands)
