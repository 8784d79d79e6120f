"""What a release's self-checks are told of its cells, so that they take nothing supplied for the student's work."""

import ast
from collections.abc import Iterator, Sequence

from nbformat import NotebookNode
from nbgrader import utils

from psetkit.checks.base import Check
from psetkit.checks.selfcheck.cell_history import Layout, code_digest
from psetkit.notebooks.cell_kinds import is_code_answer, is_test
from psetkit.notebooks.code import analyse
from psetkit.notebooks.regions import RUBRIC, VARIANTS, Markers, Region, without_own_regions


def layout_of(cells: Sequence[NotebookNode], markers: Markers, checks: Sequence[Check]) -> Layout:
    """The argument of `start_self_checks`. It is made only of what students are given."""
    answers = [cell for cell in cells if is_code_answer(cell)]
    layout: Layout = {
        "placeholders": sorted({digest for cell in answers for digest in _placeholders(cell, markers.solution)})
    }
    if not any("figure" in form for check in checks for form in check.form().values()):
        return layout
    questions: dict[str, int] = {}
    sections: dict[str, int | None] = {}
    supplied = set()
    section, after_a_test = 0, False
    last_answer: NotebookNode | None = None
    for cell in cells:
        if after_a_test and not is_test(cell):
            section += 1
        after_a_test = is_test(cell)
        if is_test(cell):
            questions[cell.metadata.nbgrader.grade_id] = section
        if cell.cell_type == "code":
            sections[cell.id] = None if utils.is_locked(cell) else section
            if cell in answers:
                # What a hand-marked cell draws is for a self-check only if no other answer stands before that.
                if last_answer and utils.is_grade(last_answer) and sections[last_answer.id] == section:
                    sections[last_answer.id] = None
                last_answer = cell
            given = _stub(cell, markers.solution) if cell in answers else markers.hidden_tests.outside(cell.source)
            supplied.add(code_digest(given))
    return layout | {"questions": questions, "sections": sections, "supplied": sorted(supplied)}


def _stub(cell: NotebookNode, solution: Region) -> str:
    """An answer cell as it is handed out, with `pass` in place of each solution."""
    source = without_own_regions(cell.source)
    if solution.begin not in source:
        return ""
    lines = []
    for line, inside in solution.walk(source):
        if solution.begin in line:
            lines.append(f"{line[: len(line) - len(line.lstrip())]}pass")
        elif inside is False:
            lines.append(line)
    return "\n".join(lines)


def _placeholders(cell: NotebookNode, solution: Region) -> Iterator[str]:
    """Digests of the statements that the student must change: unfinished definitions, and lines like `total = 0`."""
    model = analyse(solution.unmarked(VARIANTS.outside(RUBRIC.outside(cell.source)))).statements
    last_to_set = {name: code_digest(statement.text) for statement in model for name in statement.binds}
    for statement in analyse(_stub(cell, solution)).statements:
        is_definition = statement.kind in (ast.FunctionDef, ast.ClassDef)
        is_constant = statement.kind is ast.Assign and statement.reads <= {"np"}
        is_final = any(last_to_set.get(name) == code_digest(statement.text) for name in statement.binds)
        if (is_definition or is_constant) and not is_final:
            yield code_digest(statement.text)
