"""What a master's own solution prints and draws."""

import json

from psetkit.course.folder import Course
from psetkit.course.notebook_json import NotebookJson
from psetkit.grading.cells import reference_cells
from psetkit.grading.execution import execute
from psetkit.grading.graded_notebook import graded_notebook
from psetkit.notebooks.masters import Assignment, Master
from psetkit.sandbox.start import Confinement, course_runner

Outputs = dict[str, list[NotebookJson]]


def reference_outputs(course: Course, assignment: Assignment, master: Master) -> Outputs:
    """What each answer cell shows when it is right, by the cell's id."""
    with course_runner(course, [assignment.name], confinement=Confinement.IF_POSSIBLE) as runner:
        execution = execute(runner, reference_cells(master), runner.backend.supply(assignment.files), render=True)
    return {cell["id"]: cell.get("outputs", []) for cell in json.loads(graded_notebook(master, execution, {}))["cells"]}
