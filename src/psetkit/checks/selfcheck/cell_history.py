"""What a notebook's cells did when they ran, so that a self-check can tell an answer from a leftover.

This file is copied into each release.
"""

import ast
import re
import traceback
import zlib
from contextlib import suppress
from dataclasses import dataclass
from typing import TypedDict

from ..syntax import parse

BROKEN = "comes from a cell that stopped with an error. Fix that cell and run it again"
LEFT_OVER = "is left over from code that has been changed or deleted. Run the cell that sets it"

_NOT_CODE = re.compile(r"^\s*(#.*|pass|raise NotImplementedError(\(\))?)\s*$", re.MULTILINE)
_LOOKS_SET = re.compile(r"^\s*(?:(?:def|class)\s+(\w+)|([\w, ()]+?)\s*=(?!=))", re.MULTILINE)
_OWN_SCOPE = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda, ast.comprehension)
_CHANGING_METHODS = ("append", "extend", "insert", "update", "add")
_LIBRARIES = {"np", "math"}


class Layout(TypedDict, total=False):
    """What the self-checks know of a release's cells. `notebooks/layout.py` makes it.

    The last three fields are there only if some question asks for a figure.
    """

    values: list[str]
    """The names that may hold a value of any type."""
    placeholders: list[str]
    """Digests of the statements that the student must change."""
    questions: dict[str, int]
    """The section of each self-check."""
    sections: dict[str, int | None]
    """The section of each code cell, by its id. None if its figures are for no self-check."""
    supplied: list[str]
    """Digests of the code cells as they are handed out."""


def code_digest(source: str) -> str:
    """A short name for some code, whatever its spacing and its lines of comment."""
    return f"{zlib.crc32(''.join(_NOT_CODE.sub('', source).split()).encode()):08x}"


def _statement_digest(statement: ast.stmt, lines: list[str]) -> str:
    first = min(each.lineno for each in (statement, *getattr(statement, "decorator_list", ())))
    return code_digest("\n".join(lines[first - 1 : statement.end_lineno]))


def _names_set(node: ast.AST, *, or_changed: bool = False) -> set[str]:
    """The notebook's names that a statement sets; with `or_changed`, also by `x[i] = ...` or `x.append(...)`."""
    if isinstance(node, _OWN_SCOPE):
        return {node.name} if hasattr(node, "name") else set()
    if isinstance(node, ast.alias):
        return {node.asname or node.name.partition(".")[0]}
    is_target = isinstance(getattr(node, "ctx", None), ast.Store)
    if isinstance(node, ast.Name):
        return {node.id} if is_target else set()
    if or_changed and (is_target or getattr(node, "attr", "") in _CHANGING_METHODS):
        owner = node
        while isinstance(owner, ast.Subscript | ast.Attribute):
            owner = owner.value
        if isinstance(owner, ast.Name):
            return {owner.id}
    return {name for part in ast.iter_child_nodes(node) for name in _names_set(part, or_changed=or_changed)}


@dataclass
class ValueOrigin:
    """How a name came by its value."""

    cell_id: str | None
    digest: str = ""
    """The `code_digest` of the statement that set it."""
    is_typed: bool = False
    """Whether that statement read no variable, so that the value was typed in."""
    fault: str = ""
    """Why running the notebook afresh would not give this value."""


class ValueOrigins:
    """Keeps track of how each of the notebook's names came by its value."""

    def __init__(self, namespace: dict[str, object]) -> None:
        self._namespace = namespace
        self._identities = {name: id(value) for name, value in namespace.items()}
        self._origins: dict[str, ValueOrigin] = {}

    def of(self, name: str) -> ValueOrigin:
        """A name's origin. It is unknown if the running cell set it, or one that ran before the self-checks were on."""
        is_known = name in self._origins and not self._has_changed(name)
        return self._origins[name] if is_known else ValueOrigin(None)

    def _has_changed(self, name: str) -> bool:
        return self._identities.get(name) != id(self._namespace.get(name))

    def note_gone(self, cell_id: str, fault: str = LEFT_OVER) -> None:
        """Note that a cell was deleted or run again, which leaves the names that it set without a source."""
        for origin in self._origins.values():
            # A name that no statement set, as by %run, may be set to the same object again without a sign.
            if origin.cell_id == cell_id and (origin.digest or origin.fault):
                origin.fault = fault

    def note_run(self, cell_id: str | None, source: str, error: BaseException | None) -> None:
        """Note which names a cell has set, and which it failed to set because of an error."""
        if cell_id:
            self.note_gone(cell_id, BROKEN if error else LEFT_OVER)
        finished, unfinished = _progress(source, error, self._namespace)
        self._origins |= {name: ValueOrigin(cell_id) for name in list(self._namespace) if self._has_changed(name)}
        lines = source.split("\n")
        for statement in finished:
            read = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)} - _names_set(statement)
            for name in _names_set(statement):
                self._origins[name] = ValueOrigin(cell_id, _statement_digest(statement, lines), read <= _LIBRARIES)
        for name in unfinished & self._namespace.keys():
            # Without the cell's id, it may be the very cell that set the name before.
            if (origin := self._origins.setdefault(name, ValueOrigin(cell_id))).cell_id == cell_id:
                origin.fault = BROKEN
        self._identities = {name: id(value) for name, value in list(self._namespace.items())}


def _progress(
    source: str, error: BaseException | None, namespace: dict[str, object]
) -> tuple[list[ast.stmt], set[str]]:
    """A cell's statements that ran to their end, and the names that the others were to set."""
    with suppress(SyntaxError, ValueError, RecursionError):
        statements = getattr(parse(source), "body", [])
        if error is None:
            return statements, set()
        frames = traceback.walk_tb(error.__traceback__)
        stopped_at = next((line for frame, line in frames if frame.f_globals is namespace), 0)
        finished = [each for each in statements if each.end_lineno < stopped_at]
        return finished, {name for each in statements[len(finished) :] for name in _names_set(each, or_changed=True)}
    targets = " ".join(" ".join(match) for match in _LOOKS_SET.findall(source))
    return [], set(re.findall(r"\w+", targets)) if error else set()
