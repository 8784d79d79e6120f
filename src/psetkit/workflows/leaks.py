"""Look for solutions and answers in the text that students get."""

import ast
import re
from collections.abc import Iterator

from psetkit.checks.reading import Unreadable, as_array
from psetkit.checks.values import Calls, Numeric
from psetkit.course.data import support_files
from psetkit.course.folder import Course
from psetkit.grading.key import Key
from psetkit.notebooks.code import analyse, squeezed
from psetkit.notebooks.masters import Assignment, Master, MasterCell, Role
from psetkit.notebooks.regions import Markers

TELLING_CHARACTERS = 50
"""Shorter runs of prose recur by chance."""
MOST_VALUES = 50
"""A longer answer, such as a curve, is bound to share a number with the text."""

_MEANT_FOR_STAFF = re.compile(r"^[ \t]*(# slip: .*|(from|import) psetkit\b.*)", re.MULTILINE)
_DECIMAL = re.compile(r"(?<![\w.])\d*\.\d+(?:[eE][-+]?\d+)?")


def leaks(master: Master, key: Key) -> Iterator[str]:
    shown = "\n".join(cell.released for cell in master.cells if not cell.id.startswith("psetkit-"))
    text = squeezed(shown)
    tested = {check.expression for check in master.checks}
    tested |= {name for cell in master.questions if cell.role is Role.TEST for name in analyse(cell.source).needs}
    for cell in master.cells:
        for secret in _secrets(cell, tested):
            if squeezed(secret) in text:
                yield f"cell {cell.name}: the release shows `{squeezed(secret)[:70]}`, which is meant to be hidden."
    for cell in master.cells:
        if cell.is_code and not cell.id.startswith("psetkit-") and (stray := _MEANT_FOR_STAFF.search(cell.released)):
            yield f"cell {cell.name or cell.id}: the release shows `{stray[0].strip()[:70]}`, meant for staff."
    numbers = [float(each) for each in _DECIMAL.findall(shown) if len(re.sub(r"\D|[eE].*", "", each).lstrip("0")) >= 4]
    for check in master.checks:
        if isinstance(check, Numeric) and not isinstance(check, Calls) and not check.stated:
            for value in _values(key.of(check)[0]["value"]):
                if any(check.agree(number, abs(value)) for number in numbers):
                    yield (
                        f"cell {master.test_of(check).name}: the release shows {value:.4g}, which is an answer to "
                        f"{check.title}. Remove it, or give the check stated=True if the text states it on purpose."
                    )


def leaks_beside(course: Course, assignment: Assignment) -> Iterator[str]:
    """Find files beside a master that seem to hold solutions, as an exported copy does. Every one is released."""
    markers = [region.begin.encode() for region in Markers.of(course.config).regions]
    exports = {f"{master.name}.{ending}" for master in assignment.masters for ending in ("pdf", "html")}
    for name in support_files(course, assignment.name):
        if name in exports or any(marker in assignment.files[name] for marker in markers):
            yield (
                f"{name} lies beside the master, so it would be released, and it seems to hold solutions. "
                "Move it away. If students are meant to have it, rename it and take out any markers."
            )


def lines_that_answer(master: Master) -> Iterator[str]:
    """Released lines that work out a checked value. They may be scaffolding, or a solution outside its markers."""
    checked = {check.expression for check in master.checks if check.points}
    for cell in master.cells:
        for statement in analyse(cell.released).statements if cell.role is Role.ANSWER else ():
            if statement.kind is ast.Assign and statement.reads and statement.binds & checked:
                yield f"Cell {cell.name} gives students `{squeezed(statement.text)[:70]}`, whose value is checked."


def _secrets(cell: MasterCell, tested: set[str]) -> Iterator[str]:
    prose = [item.text for item in cell.rubric] + [variant.text for variant in cell.variants if variant.is_slip]
    if cell.is_code:
        for statement in analyse(cell.model_answer).statements:
            if statement.binds & tested and statement.kind in (ast.Assign, ast.FunctionDef):
                lines = [line.strip() for line in statement.text.split("\n")]
                answers = [line for line in lines if line.startswith("return ") and len(line) > 30] or [statement.text]
                yield from (answer for answer in answers if answer in cell.hidden_solution)
    else:
        # Formulas are left out: a problem may well give the one that its answer starts from.
        prose += re.split(r"\$\$.*?\$\$|(?<=[.?!])\s", cell.hidden_solution, flags=re.DOTALL)
    yield from (sentence for sentence in prose if len(re.sub(r"\$.*?\$", "", sentence)) >= TELLING_CHARACTERS)


def _values(data: object) -> list[float]:
    try:
        values = as_array(data).ravel().tolist()
    except Unreadable:
        columns = data.get("values", []) if isinstance(data, dict) else []
        return [value for column in columns for value in _values(column)]
    return [value for value in values if value % 1] if len(values) <= MOST_VALUES else []
