"""Follow a failure through the names that cells set and read."""

import ast
from collections.abc import Sequence

from psetkit.checks.base import FIGURES
from psetkit.grading.cells import Cell
from psetkit.grading.execution import Execution
from psetkit.grading.ordering import names_tested_by
from psetkit.notebooks.code import EVERYTHING, IMPORTS, Statement, analyse, through_calls
from psetkit.notebooks.masters import Role

_DEFINITIONS = (ast.Assign, ast.AnnAssign, ast.FunctionDef, ast.ClassDef, *IMPORTS)


def affected_by(failed: Cell, lost: Sequence[Statement], execution: Execution) -> set[Cell]:
    """A failed cell, and the later ones that use what its lost statements would have made. If unsure, a cell counts."""
    cells = [cell for cell in execution.cells if cell.is_code and not cell.untouched]
    calls_need = {name: needs for cell in cells for name, needs in analyse(cell.source).calls_need.items()}
    names = _changed_by(lost) if analyse(failed.source).parses else {EVERYTHING}
    names |= analyse(failed.source).binds & {EVERYTHING}
    affected = {failed}
    drawing = [failed] if any(not each.is_import for each in lost) else []
    for cell in execution.cells[execution.cells.index(failed) + 1 :]:
        if not cell.is_code or cell.untouched:
            continue
        code, result = analyse(cell.source), execution.results.get(cell)
        reads = names_tested_by(cell) if cell.role is Role.TEST else code.reads
        lacks_a_file = result and result.error and result.error.name == "FileNotFoundError"
        if EVERYTHING in names or lacks_a_file or names & through_calls(reads, calls_need):
            affected.add(cell)
            if cell.role is not Role.TEST:
                names |= _changed_by(code.statements)
                drawing.append(cell)
    for test in cells:
        wants_figure = test.master and any(FIGURES in check.probes() for check in test.master.checks)
        if wants_figure and any(cell.master is None or cell.section == test.section for cell in drawing):
            affected.add(test)
    return affected


def _changed_by(statements: Sequence[Statement]) -> set[str]:
    """The names that statements set, and those whose values they may change in place."""
    names: set[str] = set()
    for statement in statements:
        only_defines = statement.binds and statement.kind in _DEFINITIONS
        only_shows = statement.text.startswith(("print(", "display("))
        names |= statement.binds if only_defines or only_shows else statement.binds | statement.reads
    return names
