"""Follow a parameter through its declaration, to the values and the files that are worked out from it."""

import ast
from dataclasses import dataclass, field

from psetkit.checks.syntax import parse
from psetkit.notebooks.code import analyse
from psetkit.notebooks.parameters.code import reference_to
from psetkit.notebooks.parameters.declarations import Given


@dataclass
class Dependants:
    """What a declaration works out from one parameter."""

    names: set[str]
    """The parameter itself, and the computed values."""
    files: set[str] = field(default_factory=set)
    """The simulated data."""


def derived_from(name: str, declaration: str, given: Given) -> Dependants:
    """All that the statements which use a parameter declare, however indirectly they use it."""
    derived = Dependants({name})
    variables: set[str] = set()
    for statement in analyse(declaration).statements:
        uses_a_name = derived.names.intersection(reference_to(given).findall(statement.python))
        if not (uses_a_name or variables & (statement.reads | statement.reads_when_called)):
            continue
        variables |= (statement.binds | statement.alters) - {given.variable}
        for node in ast.walk(parse(statement.python)):
            match node:
                case ast.Attribute(ast.Name(given.variable), attribute, ast.Store()):
                    derived.names.add(attribute)
                case ast.Call(ast.Attribute(ast.Name(given.variable), "show"), keywords=keywords):
                    derived.names.update(each.arg for each in keywords if each.arg)
                case ast.Call(ast.Attribute(ast.Name(given.variable), "simulate"), [ast.Constant(str(file)), *_]):
                    derived.files.add(file)
    return derived
