"""Which names a call changes in place, as `tidy(df)` may, found without running it."""

import ast
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from psetkit.checks.syntax import parse
from psetkit.notebooks.code import Statement, analyse

_CHANGE_THEIR_FIRST = ("shuffle", "fill_diagonal", "copyto", "putmask", "heappush", "heappop", "heapify", "insort")
_LIBRARY_CHANGE = re.compile(rf"\b(?:{'|'.join(_CHANGE_THEIR_FIRST)})\(|\bout ?=")


@dataclass(frozen=True)
class ChangingFunction:
    """A notebook's own function that changes something in place."""

    parameters: tuple[str, ...]
    changes: frozenset[str]
    """Parameters, and names of the notebook."""


Functions = Mapping[str, ChangingFunction]


def changed_by_calls(statement: Statement, functions: Functions) -> frozenset[str]:
    """The names that a statement changes by calling one of these functions, or a library's that is known to."""
    may_change = not statement.reads.isdisjoint(functions) or _mentions_library_change(statement.python)
    if not may_change or statement.kind in (ast.FunctionDef, ast.ClassDef) or (tree := _tree(statement)) is None:
        return frozenset()
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    return frozenset(name for call in calls for name in _changed_by(call, functions))


@lru_cache(maxsize=4096)
def _mentions_library_change(python: str) -> bool:
    """Search a statement's text, once: every flow holds the data loader, which is as long as the data."""
    return bool(_LIBRARY_CHANGE.search(python))


def changing_function(statement: Statement, functions: Functions) -> ChangingFunction | None:
    """What the function that a statement defines changes. None if nothing, or if it defines none."""
    if statement.kind is not ast.FunctionDef or (outline := _outline(statement)) is None:
        return None
    changes = set(outline.globals)
    local_names: set[str] = set()
    for step in outline.body:
        # `x *= 2` changes an array but not a number. If nothing is returned, it can only be meant to.
        if step.kind is ast.AugAssign and not outline.returns_a_value:
            changes |= step.binds - local_names
        else:
            local_names |= step.binds  # After `df = df.copy()`, the caller's is safe.
        changes |= (step.alters | changed_by_calls(step, functions)) - local_names
    return ChangingFunction(outline.parameters, frozenset(changes)) if changes else None


@dataclass(frozen=True)
class _Outline:
    """The parts of a function's definition that show what it changes."""

    parameters: tuple[str, ...]
    body: tuple[Statement, ...]
    globals: frozenset[str]
    """The notebook's names that it sets."""
    returns_a_value: bool


@lru_cache(maxsize=1024)
def _outline(definition: Statement) -> _Outline | None:
    if not isinstance(function := _tree(definition), ast.FunctionDef):
        return None
    try:
        code = analyse(ast.unparse(ast.Module(function.body, [])))
    except RecursionError:
        return None
    nodes, arguments = list(ast.walk(function)), function.args
    return _Outline(
        tuple(each.arg for each in (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs)),
        code.statements,
        code.binds & {name for node in nodes if isinstance(node, ast.Global) for name in node.names},
        any(isinstance(node, ast.Return) and node.value for node in nodes),
    )


def _tree(statement: Statement) -> ast.stmt | None:
    """The statement's syntax tree; None if it does not parse by itself."""
    try:
        tree = parse(statement.python)
    except (SyntaxError, ValueError, RecursionError):
        return None
    return tree.body[0] if isinstance(tree, ast.Module) and tree.body else None


def _changed_by(call: ast.Call, functions: Functions) -> Iterator[str]:
    """The names that one call changes in place."""
    keywords = {each.arg: each.value for each in call.keywords}
    if isinstance(call.func, ast.Name) and (function := functions.get(call.func.id)):
        yield from function.changes.difference(function.parameters)
        given = dict(zip(function.parameters, call.args, strict=False)) | keywords
        changed = [argument for name, argument in given.items() if name in function.changes]
    elif ast.unparse(call.func).rpartition(".")[2] in _CHANGE_THEIR_FIRST:
        changed = call.args[:1]
    else:
        changed = [keywords["out"]] if "out" in keywords else []
    for argument in changed:
        while isinstance(argument, ast.Subscript | ast.Attribute):
            argument = argument.value
        if isinstance(argument, ast.Name):
            yield argument.id
