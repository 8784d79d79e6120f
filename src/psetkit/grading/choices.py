"""Find the answers that a master's solution picks from a few options, although no `check.choice` says so."""

import ast
import re
from collections.abc import Iterator, Set
from contextlib import suppress

from psetkit.notebooks.code import Statement, analyse
from psetkit.notebooks.masters import Master, MasterCell, Role

_ONE_OF_A_FEW = re.compile(r"[a-z]|yes|no|true|false", re.IGNORECASE)
_NUMBERED_OPTION = re.compile(r"(?:^[ \t#*-]*\(?|(?<!\S)\**\()(\d)[.)]\** ", re.MULTILINE)
"""The number of an item in a list, or one in brackets within a sentence."""


def picked_names(master: Master) -> set[str]:
    """The names that the solution sets to options: True or False, letters, or what the question's text offers."""
    names, prompt = set(), ""
    for cell in master.cells:
        prompt = "" if cell.is_question else f"{prompt}\n{cell.released}"
        if cell.role is Role.ANSWER:
            names |= {name for name, picks in _typed_values(cell) if all(_is_option(each, prompt) for each in picks)}
    return names


def asserts_truth(test: MasterCell) -> bool:
    """Whether a plain test asks for no more than that some name is true, or false."""
    asserts = (each.python for each in analyse(test.source).statements if each.kind is ast.Assert)
    return any(re.match(r"assert (not )?\w+( (is|==) (True|False))? *(,|$)", each) for each in asserts)


def _typed_values(cell: MasterCell) -> Iterator[tuple[str, list[object]]]:
    """Each name that a cell sets to a literal, with the values in that."""
    for statement in analyse(cell.model_answer).statements:
        if statement.kind in (ast.Assign, ast.AnnAssign):
            for names, value in _assigned(statement):
                with suppress(ValueError, TypeError):
                    if values := list(_singles(ast.literal_eval(value))):
                        yield from ((name, values) for name in names)


def _assigned(statement: Statement) -> Iterator[tuple[Set[str], ast.expr]]:
    """Each expression of an assignment, with the names that get it. `a, b = 1, 2` has two."""
    with suppress(SyntaxError):
        match ast.parse(statement.python).body[0]:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
                for target, each in zip(targets, values, strict=True):
                    yield {node.id for node in ast.walk(target) if isinstance(node, ast.Name)}, each
            case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
                yield statement.binds | statement.alters, value


def _singles(value: object) -> Iterator[object]:
    if isinstance(value, dict | list | tuple | set):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _singles(each)
    else:
        yield value


def _is_option(value: object, prompt: str) -> bool:
    if isinstance(value, str):
        is_offered = re.search(rf"(?<!\w){re.escape(value)}(?!\w)", prompt, re.IGNORECASE)
        return bool((value and is_offered) or _ONE_OF_A_FEW.fullmatch(value))
    return isinstance(value, bool) or str(value) in _NUMBERED_OPTION.findall(prompt)
