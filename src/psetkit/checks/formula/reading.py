"""Read a formula as a student types it. This file is copied into each release, so it knows no answers."""

import numbers
import re
from collections.abc import Sequence
from itertools import repeat

from ..reading import NotebookValue, Unreadable
from .parsing import FormulaParser
from .spelling import FUNCTIONS, formula_tokens, plain_text
from .writing import explicit_text, sympy_tree

LONGEST_FORMULA = 2000
MOST_FUNCTIONS = 50
"""How many calls a formula may have. Some take the judge a thousand times as long as a sum does."""
_NO_ATTEMPT = (
    r"[\W_]*(|none|nan|n/a|todo|tbd|skip(ped)?|idk|no idea|not sure|(i )?do(n.?t| not) know"
    r"|(your )?(formula|answer)( here)?)[\W_]*"
)


class NoAttempt(Unreadable):
    """An answer that is blank, or says that it is."""


def formula_text(value: NotebookValue, symbols: Sequence[str]) -> str:
    """The text of whatever holds a formula: a string, a number, or a SymPy expression, equation or only solution."""
    if isinstance(value, list | tuple) and len(value) == 1:
        value = value[0]
    if getattr(value, "is_Equality", False) is True and value.lhs.is_Symbol:
        value = value.rhs
    if type(value).__module__.startswith("sympy") and hasattr(value, "is_Symbol"):
        return explicit_text(sympy_tree(value, symbols), symbols)
    if isinstance(value, bool) or not isinstance(value, str | numbers.Real):
        raise Unreadable("should be a formula in quotes")
    return str(value)


def read_tokens(text: str, symbols: Sequence[str]) -> list[str]:
    """The tokens of a formula's text. Raises NoAttempt if it is blank, and Unreadable if it is too long or odd."""
    if len(text) > LONGEST_FORMULA:
        raise Unreadable("is too long", f"is longer than {LONGEST_FORMULA} characters")
    text = plain_text(text, symbols)
    try:
        tokens = formula_tokens(text, symbols)
    except Unreadable:
        if not re.fullmatch(_NO_ATTEMPT, text, re.IGNORECASE):
            raise
        tokens = []
    if not tokens:
        raise NoAttempt("is empty")
    if tokens.count("!") + sum(map(_is_call, tokens, tokens[1:], repeat(symbols))) > MOST_FUNCTIONS:
        raise Unreadable("is too long", f"uses functions more than {MOST_FUNCTIONS} times")
    return tokens


def _is_call(token: str, following: str, symbols: Sequence[str]) -> bool:
    return token in FUNCTIONS and (token not in symbols or following == "(")


def describe_formula(value: object, symbols: Sequence[str]) -> str:
    """How a formula is read, as the self-check says it. Raises Unreadable if it cannot be."""
    tree = FormulaParser(read_tokens(formula_text(value, symbols), symbols), symbols).tree()
    return f"is read as {explicit_text(tree, symbols)}"
