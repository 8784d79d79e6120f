"""Parse Python from any thread."""

import ast
import threading

# Some releases of Python 3.11 and 3.12 raise SystemError when two threads build a tree at once: CPython issue 106905.
_parsing = threading.Lock()


def parse(source: str, mode: str = "exec") -> ast.AST:
    """`ast.parse`, in one thread at a time."""
    with _parsing:
        return ast.parse(source, "<cell>", mode)
