"""The self-check's modules are pasted into one function, where they share a namespace."""

import ast
from collections import Counter
from importlib import resources

from psetkit.checks.selfcheck.cell_history import _names_set
from psetkit.checks.selfcheck.embedding import modules_needed

EVERY_FORM = dict.fromkeys(["value", "columns", "symbols", "figure", "example"]) | {"rules": {"without": ["sorted"]}}


def statements():
    for module in modules_needed([EVERY_FORM]):
        yield from ast.parse(resources.files("psetkit.checks").joinpath(f"{module}.py").read_text("utf-8")).body


def names_defined(statement):
    return set() if isinstance(statement, ast.Import | ast.ImportFrom | ast.AugAssign) else _names_set(statement)


def test_no_module_takes_a_name_from_another():
    counts = Counter(name for statement in statements() for name in names_defined(statement))
    assert len(counts) > 100
    assert [name for name, count in counts.items() if count > 1] == []


def test_all_that_they_import_of_ours_is_pasted_too():
    ours = [each for each in statements() if isinstance(each, ast.ImportFrom) and each.level]
    imported = {alias.asname or alias.name for each in ours for alias in each.names}
    assert imported and imported <= {name for statement in statements() for name in names_defined(statement)}
