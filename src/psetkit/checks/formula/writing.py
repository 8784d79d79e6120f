"""Write a tree or a SymPy expression as text that has only one reading. This file is copied into each release."""

from collections.abc import Collection

from ..reading import NotebookValue
from .parsing import Tree
from .spelling import ALSO_LETTERS, FUNCTIONS

_BINDING = {"add": 1, "neg": 2, "mul": 2, "div": 2, "pow": 3}
"""How tightly each operation holds its operands. A function holds them tighter still."""
_UNDEFINED: Tree = ["div", 0, 0]
_FOREIGN = "sympy_"
"""Starts the name that stands for something of SymPy's that a tree cannot hold."""


def explicit_text(tree: Tree, symbols: Collection[str] = ()) -> str:
    """A tree with every product written out, and each function spelled unlike any of `symbols`."""

    def written(node: Tree, binding: int = 0) -> str:
        """An operand's text, in brackets if it binds less tightly than its place demands."""
        text = explicit_text(node, symbols)
        return f"({text})" if isinstance(node, list) and _BINDING.get(str(node[0]), 4) < binding else text

    if isinstance(tree, float) and "." not in repr(tree):
        return repr(tree).replace("e", ".0e")
    if not isinstance(tree, list):
        return str(tree)
    operation, first, *others = tree
    if operation == "add":
        terms = [written(term, 2) for term in others]
        return written(first) + "".join(f" - {term[1:]}" if term[0] == "-" else f" + {term}" for term in terms)
    if operation == "neg":
        return f"-({text})" if (text := written(first, 2))[0] == "-" else f"-{text}"
    if operation == "mul":
        is_quotient = isinstance(first, list) and first[0] == "div"
        return "*".join([written(first, 3 if is_quotient else 2), *(written(factor, 3) for factor in others)])
    if operation == "div":
        return f"{written(first, 2)}/{written(others[0], 3)}"
    if operation == "pow":
        return f"{written(first, 4)}^{written(others[0], 4)}"
    spellings = [name for name, meant in FUNCTIONS.items() if meant == operation]
    name = operation if operation not in symbols else next(each for each in spellings if each not in ALSO_LETTERS)
    return f"{name}({', '.join(map(written, tree[1:]))})"


def sympy_tree(expression: NotebookValue, symbols: Collection[str] = ()) -> Tree:
    """A SymPy expression as a tree. What has no counterpart becomes a name that is not a symbol."""
    kind = type(expression).__name__
    if expression.is_Symbol:
        return str(expression.name)
    if expression.is_Rational or expression.is_Float:
        if expression < 0:
            return ["neg", sympy_tree(-expression)]
        if expression.is_Float or max(expression.p, expression.q) > 2**53:
            return float(expression)
        return int(expression) if expression.q == 1 else ["div", int(expression.p), int(expression.q)]
    if kind == "Piecewise":
        return _sympy_cases(expression.args, symbols)
    constants: dict[str, Tree] = {"Pi": ["arccos", ["neg", 1]] if "pi" in symbols else "pi", "Exp1": ["exp", 1]}
    constants |= {"NaN": _UNDEFINED, "EulerGamma": ["neg", ["digamma", 1]], "im": 0, "DiracDelta": 0, "BooleanTrue": 1}
    if kind in constants:
        return constants[kind]
    operands = [sympy_tree(operand, symbols) for operand in expression.args]
    if kind in ("re", "conjugate"):
        return operands[0]
    if kind == "arg":
        return ["ifpositive", ["neg", operands[0]], constants["Pi"], 0]
    if expression.is_Relational:
        # A condition becomes a number that is positive where it holds.
        side: Tree = ["sign", ["add", operands[0], ["neg", operands[1]]]]
        tests: dict[str, Tree] = {
            ">": side,
            "<": ["neg", side],
            "!=": ["abs", side],
            "==": ["add", 1, ["neg", ["abs", side]]],
        }
        return tests.get(expression.rel_op) or ["add", 1, tests[expression.rel_op[0]]]
    operation = {"Add": "add", "Mul": "mul", "And": "min", "Or": "max"}.get(kind)
    operation = operation or FUNCTIONS.get(kind) or FUNCTIONS.get(kind.lower())
    return [operation, *operands] if operation and operands else _FOREIGN + kind


def _sympy_cases(cases: NotebookValue, symbols: Collection[str]) -> Tree:
    """A Piecewise. It is undefined in a case that SymPy left open, such as where an integral diverges."""
    tree: Tree = _UNDEFINED
    for value, condition in reversed(cases):
        branch, test = sympy_tree(value, symbols), sympy_tree(condition, symbols)
        branch = _UNDEFINED if _FOREIGN in str(branch) else branch
        tree = branch if test == 1 else ["ifpositive", test, branch, tree]
    return tree
