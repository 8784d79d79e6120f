"""What nbgrader's metadata says that a cell is."""

from nbformat import NotebookNode
from nbgrader import utils


def grade_id(cell: NotebookNode) -> str:
    """The cell's name in nbgrader; empty if nbgrader does not track it."""
    return str(cell.metadata.get("nbgrader", {}).get("grade_id", ""))


def points_of(cell: NotebookNode) -> float:
    points: float = cell.metadata.get("nbgrader", {}).get("points", 0)
    return points


def is_test(cell: NotebookNode) -> bool:
    return bool(utils.is_grade(cell) and not utils.is_solution(cell))


def is_code_answer(cell: NotebookNode) -> bool:
    return bool(cell.cell_type == "code" and utils.is_solution(cell))


def is_marked_by_hand(cell: NotebookNode) -> bool:
    return bool(utils.is_task(cell) or (utils.is_solution(cell) and utils.is_grade(cell)))
