"""Model answers and rubrics, for feedback that gives them out. Reading a master imports nbgrader, which is slow."""

from dataclasses import dataclass, replace

from psetkit.course.folder import Course
from psetkit.notebooks.masters import Assignment
from psetkit.notebooks.regions import Markers, RubricItem
from psetkit.web.marking.answer_view import QuestionView
from psetkit.web.rendering.pictures import inlined


@dataclass(frozen=True)
class Solution:
    """One question's model answer and rubric."""

    html: str
    rubric: tuple[RubricItem, ...]
    """The master's. The gradebook has none until `psetkit mark` has been run."""


def read_solutions(course: Course, assignment: Assignment) -> dict[str, Solution]:
    """Each question's model answer and rubric, by its path."""
    hidden = Markers.of(course.config).hidden_tests
    solutions = {}
    for master, path in zip(assignment.masters, course.master_paths(assignment.name), strict=True):
        # nbgrader allows hidden tests in a cell that is marked by hand.
        cells = tuple(replace(cell, model_answer=hidden.outside(cell.model_answer)) for cell in master.cells)
        shown = replace(master, cells=cells)
        for cell in shown.questions:
            html = QuestionView(shown, cell, path, inlined(assignment.files)).model_answer
            solutions[master.path_of(cell)] = Solution(html, cell.rubric)
    return solutions
