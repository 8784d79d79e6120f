"""Run one call, or a scenario of several statements, and take what its last statement gives, prints or raises.

This file is also copied into releases.
"""

import ast
import builtins
import importlib
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from io import StringIO
from types import CodeType

from .reading import Unreadable
from .syntax import parse

LONGEST_PRINTED = 20_000

LIBRARY_NAMES = {"np": "numpy", "pd": "pandas", "stats": "scipy.stats"}
"""Inside a check's expression these always mean the libraries, whatever the notebook did with them."""


def scope_for(source: str, namespace: dict[str, object]) -> dict[str, object]:
    """A copy of the notebook's variables, in which a student's `sum = 0` or `stats = {...}` breaks no check."""
    scope = dict(namespace)
    if not source.isidentifier():
        for node in ast.walk(parse(source.strip())):
            if isinstance(node, ast.Name) and node.id in LIBRARY_NAMES:
                scope[node.id] = importlib.import_module(LIBRARY_NAMES[node.id])
            elif isinstance(node, ast.Name) and hasattr(builtins, node.id):
                scope.pop(node.id, None)
    return scope


def _up_to_last_statement(source: str, scope: dict[str, object]) -> CodeType:
    """Run all but the last statement, and return that one's code."""
    *first, last = getattr(parse(source.strip()), "body", [])
    exec(compile(ast.Module(first, []), "<check>", "exec"), scope)
    if isinstance(last, ast.Expr):
        return compile(ast.Expression(last.value), "<check>", "eval")
    return compile(ast.Module([last], []), "<check>", "exec")


def value_from(source: str, scope: dict[str, object]) -> object:
    """The value of an expression, or of a scenario's last statement."""
    return eval(_up_to_last_statement(source, scope) if "\n" in source else source, scope)


def raised_by(source: str, scope: dict[str, object], errors: Sequence[str]) -> str | None:
    """The message of the error, if it is of a class so named or a subclass; None if there is none. Others escape."""
    last = _up_to_last_statement(source, scope)
    try:
        eval(last, scope)
    except Exception as error:
        if not any(kind.__name__ in errors for kind in type(error).__mro__):
            raise
        return str(error)[:LONGEST_PRINTED]
    return None


class _CappedOutput(StringIO):
    """Keeps what is printed, up to a little past LONGEST_PRINTED."""

    def write(self, text: str) -> int:
        if self.tell() > LONGEST_PRINTED:
            return len(text)
        return super().write(text)


def printed_by(source: str, scope: dict[str, object]) -> str:
    """What the last statement prints."""
    last, printed, stream = _up_to_last_statement(source, scope), _CappedOutput(), sys.stdout
    # A function may hold the stream itself, as after `def report(file=sys.stdout)`.
    own_attributes = getattr(stream, "__dict__", {})
    earlier = {"write": own_attributes["write"]} if "write" in own_attributes else {}
    own_attributes["write"] = printed.write
    try:
        with redirect_stdout(printed):
            eval(last, scope)
    finally:
        own_attributes.pop("write", None)
        own_attributes.update(earlier)
    if printed.tell() > LONGEST_PRINTED:
        raise Unreadable("prints far too much", f"prints more than {LONGEST_PRINTED:,} characters")
    return printed.getvalue()


def printed_lines(text: str, loose: bool) -> list[str]:
    """Printed text without what cannot be seen of it; if `loose`, without case, blank lines or alignment either."""
    if loose:
        return [" ".join(line.casefold().split()) for line in text.splitlines() if line.strip()]
    return "\n".join(line.rstrip() for line in text.splitlines()).strip("\n").splitlines()
