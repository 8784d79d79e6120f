"""Tell a placeholder from a mistake. Work that rests on a placeholder gets no follow-through."""

import ast
import re
from collections.abc import Sequence

import numpy as np

from psetkit.checks.reading import Array, Data
from psetkit.checks.syntax import parse
from psetkit.grading.flow import Line

_FILLERS = {"zeros", "ones", "empty", "full", "zeros_like", "ones_like", "empty_like", "full_like"}


def as_floats(data: Data) -> Array | None:
    """Workable data as an array of floats, a table's by column. None if it is text, other than a formula's 0 or 1."""
    try:
        return np.array(list(data.values()) if isinstance(data, dict) else data, dtype=float)
    except (TypeError, ValueError):
        return None


def is_all(number: float, data: Data) -> bool:
    """Whether data is numbers, all of which are this one."""
    numbers = as_floats(data)
    return numbers is not None and numbers.size > 0 and bool(np.all(numbers == number))


def is_typed(line: Line) -> bool:
    """Whether it sets a value that it works out from nothing else in the notebook."""
    return all(source.is_import for source in line.sources) and not line.statement.reads_when_called


def has_any_word(line: Line, *words: str) -> bool:
    """Whether a statement has any of these words."""
    return not set(words).isdisjoint(re.findall(r"\w+", line.statement.python))


def is_impossible(data: Data, right: Data, within: Sequence[float | None] | None) -> bool:
    """Whether numbers are zero or infinite where the right ones are not, or lie outside the stated range."""
    numbers, expected = as_floats(data), as_floats(right)
    if numbers is None:
        return False
    low, high = within or (None, None)
    outside = (low is not None and (numbers < low).any()) or (high is not None and (numbers > high).any())
    infinite = np.isinf(numbers).any() and not (expected is not None and np.isinf(expected).any())
    return bool(outside or infinite or is_all(0, data))


def is_stub(line: Line) -> bool:
    """Whether it sets None, NaN or an array of one number, or defines a function that ignores its arguments."""
    try:
        tree = parse(line.statement.python)
        assert isinstance(tree, ast.Module)
        return _is_stub(tree.body[-1], line)
    except (SyntaxError, ValueError, RecursionError):
        return False


def _is_stub(statement: ast.AST, line: Line) -> bool:
    if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
        statement = statement.value
    if not isinstance(statement, ast.FunctionDef | ast.Lambda):
        return _is_filler(statement)
    nodes = list(ast.walk(statement))
    parameters = {node.arg for node in ast.walk(statement.args) if isinstance(node, ast.arg)}
    if parameters and parameters.isdisjoint(node.id for node in nodes if isinstance(node, ast.Name)):
        # One that uses the notebook's own data in their place has made a mistake.
        return not line.statement.reads_when_called - {"np", "math"}
    results = [node.value for node in nodes if isinstance(node, ast.Return) and node.value]
    return bool(results) and all(map(_is_filler, results))


def _is_filler(node: ast.AST) -> bool:
    """Whether an expression is empty, NaN, or an array of one number."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        return node.func.attr in _FILLERS
    return ast.unparse(node) in ("None", "...", "''", "[]", "np.nan", "math.nan", "float('nan')")
