"""Tell the errors that must stop the release of a plain nbgrader course from those that only deserve a note."""

from psetkit.grading.cells import Cell
from psetkit.grading.reference import Reference
from psetkit.notebooks.masters import Role
from psetkit.sandbox.colab import InputNotAvailable
from psetkit.sandbox.results import StepResult

_NO_FAULT_OF_AN_ANSWER = {InputNotAvailable.__name__, "NotImplementedError"}
"""A hand-marked answer may ask for input, or be left out of the master."""


def faults_cost_points(reference: Reference) -> bool:
    """Whether the reference fails a test that is worth points, or breaks down in an answer that is."""
    return any(
        cell.id in reference.failed_plain_tests or _is_broken_answer(cell, result)
        for cell, result in reference.execution.results.items()
        if cell.master and cell.master.points
    )


def _is_broken_answer(cell: Cell, result: StepResult | None) -> bool:
    if cell.role is not Role.WRITTEN or result is None or (cell.master and "tags" in cell.master.node["metadata"]):
        return False
    return bool(result.limit or (result.error and result.error.name not in _NO_FAULT_OF_AN_ANSWER))
