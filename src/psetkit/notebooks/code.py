"""What a cell's code defines and uses, found without running it."""

import ast
import builtins
import io
import re
import textwrap
import traceback
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate, zip_longest
from typing import cast

from psetkit.checks.syntax import parse

EVERYTHING = "*"
"""Among a cell's names when it may define any, as `from numpy import *` does."""

IMPORTS = (ast.Import, ast.ImportFrom)

_IPYTHON_LINE = re.compile(r"^(?P<indent>[ \t]*+)(?:(?P<target>[\w, ]++= *+)[!%]|%time |[!%?])(?P<rest>.*)$", re.M)
_MAY_DEFINE_ANYTHING = re.compile(r"^%(run|pylab|load)\b", re.MULTILINE)
_BUILTINS = frozenset(dir(builtins))
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_WITH_OWN_SCOPE = (*_FUNCTIONS, *_COMPREHENSIONS, ast.ClassDef)
_WITH_BODIES = (ast.For, ast.While, ast.With, ast.If)
_WITHOUT_PARTS_IN_SCOPE = (ast.Name, ast.Constant, ast.expr_context, ast.operator, *_WITH_OWN_SCOPE)

# Parsing a student's "\\sigma" would otherwise warn on the TA's terminal.
warnings.filterwarnings("ignore", module="<cell>")


@dataclass(frozen=True)
class Statement:
    """One top-level statement of a cell, with the names that it sets and reads."""

    text: str
    """The whole lines that it stands on, as typed."""
    python: str
    """Itself alone, without IPython's syntax or any statement that shares a line with it."""
    last_line: int
    end: int
    """The place in the cell's source where what follows it starts."""
    kind: type[ast.stmt]
    binds: frozenset[str]
    reads: frozenset[str]
    reads_when_called: frozenset[str]
    alters: frozenset[str]
    """The names whose values it may change in place, as `x[0] = 1` and `x.sort()` do."""
    carries: frozenset[str]
    """Those of `binds` whose earlier values may still matter, as that of a total which a loop adds to."""

    @property
    def is_import(self) -> bool:
        return self.kind in IMPORTS


@dataclass(frozen=True)
class Code:
    """A cell's statements, with the names that they set and read between them."""

    statements: tuple[Statement, ...] = ()
    parses: bool = True
    """False also for a cell that is indented throughout: it runs, but may be the rest of the cell before it."""
    binds: frozenset[str] = frozenset()
    needs: frozenset[str] = frozenset()
    """Read before the cell itself defines them."""
    calls_need: dict[str, frozenset[str]] = field(default_factory=dict)
    """For each function or class, the global names that its body reads."""
    reads: frozenset[str] = frozenset()


@lru_cache(maxsize=2048)
def analyse(source: str) -> Code:
    """Find what a cell's code sets and reads. IPython's own syntax is allowed."""
    python, is_indented = source, False
    if (tree := _parse(python)) is None:
        typed = re.sub(r"\r\n?", "\n", source)
        is_indented = all(line[0].isspace() for line in typed.split("\n") if line)
        python = _IPYTHON_LINE.sub(_as_python, textwrap.dedent(typed))
        if (tree := _parse(python)) is None:
            return Code(parses=False)
    try:
        statements = tuple(_statements(tree, source, python))
    except RecursionError:
        return Code(parses=False)
    binds: set[str] = {EVERYTHING} if _MAY_DEFINE_ANYTHING.search(source) else set()
    needs: set[str] = set()
    calls_need: dict[str, frozenset[str]] = {}
    for statement in statements:
        needs |= statement.reads - binds
        binds |= statement.binds
        if statement.reads_when_called:
            calls_need |= dict.fromkeys(statement.binds, statement.reads_when_called)
    reads = frozenset().union(*(statement.reads for statement in statements))
    return Code(statements, not is_indented, frozenset(binds), frozenset(needs - _BUILTINS), calls_need, reads)


def _parse(source: str) -> ast.Module | None:
    try:
        return cast(ast.Module, parse(source))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _as_python(line: re.Match[str]) -> str:
    """Python in place of a line of IPython's: the statement that `%time` times, or else a string."""
    if line[0].lstrip().startswith("%time "):
        return line["indent"] + line["rest"]
    return f"{line['indent']}{line['target'] or ''}{line['rest']!r}"


def _statements(tree: ast.Module, source: str, python: str) -> Iterator[Statement]:
    """Cut a cell into its statements.

    The tree is that of `python`, which differs from the source at most in how its lines start.
    """
    typed = io.StringIO(source, newline="").readlines()
    line_ends = list(accumulate(map(len, typed)))
    # The tree's columns count bytes.
    lines = python.encode().splitlines(keepends=True)
    for node, following in zip_longest(tree.body, tree.body[1:]):
        first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        last = node.end_lineno or first
        text = "".join(typed[first - 1 : last]).removesuffix("\n")
        *earlier_lines, last_line = lines[first - 1 : last]
        own = b"".join([*earlier_lines, last_line[: node.end_col_offset]])[node.col_offset :]
        rest_of_line = last_line[following.col_offset :] if following and following.lineno == last else b""
        end = line_ends[last - 1] - len(rest_of_line.decode())
        yield _statement(node, text, own.decode(), last, end)


def _statement(node: ast.stmt, text: str, python: str, last_line: int, end: int) -> Statement:
    binds, reads, reads_when_called = _scope([node])
    fresh = _set_afresh([node]) if isinstance(node, _WITH_BODIES) else binds - reads
    if not isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign):
        reads -= binds  # A loop's own variables, say.
    return Statement(
        text,
        python,
        last_line,
        end,
        kind=type(node),
        binds=frozenset(binds),
        reads=frozenset(reads),
        reads_when_called=frozenset(reads_when_called - _BUILTINS),
        alters=frozenset(_altered(node)),
        carries=frozenset(binds - fresh),
    )


def _altered(statement: ast.stmt) -> set[str]:
    """The names whose items or attributes a statement sets, or whose methods it calls for their effect."""
    names = set()
    for node in _in_scope([statement]):
        part: ast.AST | None = None
        if isinstance(node, ast.Subscript | ast.Attribute) and not isinstance(node.ctx, ast.Load):
            part = node
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            part = node.value.func if isinstance(node.value.func, ast.Attribute) else None
        while isinstance(part, ast.Subscript | ast.Attribute):
            part = part.value
        if isinstance(part, ast.Name):
            names.add(part.id)
    return names


def _set_afresh(body: Sequence[ast.AST]) -> set[str]:
    """The names that a run of statements is sure to set before it reads them."""
    fresh: set[str] = set()
    read: set[str] = set()
    for node in body:
        binds, reads, _ = _scope([node])
        if isinstance(node, ast.For):
            binds = _set_afresh([node.iter, node.target, *node.body])
        elif isinstance(node, ast.While):
            binds = _set_afresh([node.test, *node.body])
        elif isinstance(node, ast.With):
            binds = _set_afresh([*node.items, *node.body])
        elif isinstance(node, ast.If):
            binds = _set_afresh([node.test, *node.body]) & _set_afresh([node.test, *node.orelse])
        else:
            binds -= reads
        fresh |= binds - read
        read |= reads
    return fresh


def _scope(nodes: list[ast.AST]) -> tuple[set[str], set[str], set[str]]:
    """Names that the nodes bind, read now, and read once their functions are called."""
    binds: set[str] = set()
    reads: set[str] = set()
    later: set[str] = set()
    for node in _in_scope(nodes):
        if isinstance(node, ast.Name):
            (binds if isinstance(node.ctx, ast.Store) else reads).add(node.id)
        elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            reads.add(node.target.id)
        elif isinstance(node, ast.alias):
            binds.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.arg):
            binds.add(node.arg)
        elif isinstance(node, _WITH_OWN_SCOPE):
            own, inner_reads, inner_later = _scope(list(ast.iter_child_nodes(node)))
            (later if isinstance(node, _FUNCTIONS) else reads).update(inner_reads - own)
            later |= inner_later - own
            if isinstance(node, _FUNCTIONS):
                _, read_at_definition, _ = _scope([*node.args.defaults, *getattr(node, "decorator_list", ())])
                reads |= read_at_definition
            if hasattr(node, "name"):
                binds.add(node.name)
    return binds, reads, later


def _in_scope(nodes: list[ast.AST]) -> Iterator[ast.AST]:
    """The nodes and all their parts, without going into functions, classes or comprehensions."""
    pending = list(nodes)
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, _WITHOUT_PARTS_IN_SCOPE):
            pending.extend(ast.iter_child_nodes(node))


def through_calls(names: Iterable[str], calls_need: Mapping[str, frozenset[str]]) -> set[str]:
    """These names, and all that the functions among them read when they are called."""
    reached, pending = set(), list(names)
    while pending:
        if (name := pending.pop()) not in reached:
            reached.add(name)
            pending += calls_need.get(name, ())
    return reached


def line_that_raised(error: Exception, file_name: str) -> int | None:
    """The number of the top-level line at which the code that was compiled under this name raised the error."""
    frames = traceback.extract_tb(error.__traceback__)
    return next((frame.lineno for frame in frames if frame.filename == file_name), None)


def squeezed(text: str) -> str:
    """The text with each run of white space as one space, for comparing texts whose spacing may have changed."""
    return " ".join(text.split())
