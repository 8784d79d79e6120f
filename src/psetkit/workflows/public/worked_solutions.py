"""The worked notebook that students get once an assignment has closed."""

import json

import nbformat

from psetkit.course.folder import Course
from psetkit.course.notebook_json import NotebookJson
from psetkit.errors import PsetkitError
from psetkit.grading.cells import Cell
from psetkit.grading.execution import describe_limit, execute
from psetkit.grading.graded_notebook import graded_notebook
from psetkit.notebooks import generated_cells as generated
from psetkit.notebooks.code import analyse
from psetkit.notebooks.generation import generate
from psetkit.notebooks.masters import Assignment, Master, MasterCell, Role
from psetkit.notebooks.regions import Markers
from psetkit.records.book import ClassGrades
from psetkit.sandbox.runner import Runner

ENDING = "-solutions.ipynb"
_KEPT_METADATA = {"cellView", "jupyter", "tags"}


def require_class_records(grades: ClassGrades) -> None:
    """Refuse in a fresh clone, which knows of no extensions: that is not to know that there are none."""
    if not grades.grades:
        raise PsetkitError(
            "Extensions are kept in the gradebook, and there is none here with submissions or a class list. "
            "Publish solutions from the folder where the class is graded."
        )


def solution_files(course: Course, assignment: Assignment, runner: Runner) -> dict[str, bytes]:
    """Each master's worked notebook, run, by its file's name."""
    supplied, markers = runner.backend.supply(assignment.files), Markers.of(course.config)
    has_forms = course.settings.of(assignment.name).forms != 1
    title = f"Worked solutions to form {assignment.form}" if has_forms else "Worked solutions"
    files = {}
    for master, path in zip(assignment.masters, course.master_paths(assignment.name), strict=True):
        # The release has lost the pictures that were pasted into model answers.
        whole = generate(course, assignment.name, path, [], assignment.numbers)[0]
        pictures = {node.id: node.get("attachments", {}) for node in whole.cells}
        cells = [Cell("psetkit-solutions", "markdown", f"**{title}.** Other ways can be right too.", 0)]
        for original in master.cells:
            if source := _worked(original, markers):
                shown = _shown_in(source, pictures.get(original.id, {}))
                cells.append(Cell(original.id, original.cell_type, source, original.section, attachments=shown))
        files[master.name + ENDING] = _executed(master, cells, runner, supplied)
    return files


def _worked(cell: MasterCell, markers: Markers) -> str:
    """The cell's text in the solutions; empty if it has no place there."""
    if cell.is_generated and cell.id != generated.DATA_CELL:
        return ""
    if cell.is_answer:
        return markers.mark_scheme.outside(markers.hidden_tests.outside(cell.model_answer)).strip("\n")
    if cell.role is Role.TEST:
        # Students have seen this part, and later cells may need what it sets.
        visible = generated.SELF_CHECK_CALL.sub("", cell.released).strip("\n")
        return visible if analyse(visible).statements else ""
    return cell.released


def _shown_in(source: str, pictures: NotebookJson) -> NotebookJson:
    """Those of the pictures that the text refers to."""
    text = source.replace("%20", " ")
    return {name: content for name, content in pictures.items() if f"attachment:{name}" in text}


def _executed(master: Master, cells: list[Cell], runner: Runner, supplied: dict[str, str]) -> bytes:
    """Run the cells, and give them with their outputs as a notebook. That proves they need nothing hidden."""
    metadata = {cell.id: cell.node["metadata"] for cell in master.cells}
    execution = execute(runner, cells, supplied, render=True)
    for cell, result in execution.results.items():
        if result is None or result.limit:
            fault = describe_limit((result and result.limit) or "crash", execution.limits)
        elif result.error and "raises-exception" not in metadata[cell.id].get("tags", ()):
            fault = f"raised {result.error.name}: {result.error.message}"
        else:
            continue
        raise PsetkitError(
            f"The solutions to {master.name}.ipynb do not run without the hidden checks: cell "
            f"{master.cells[master.position_by_id[cell.id]].name or cell.id} {fault}. Correct the master."
        )
    notebook = json.loads(graded_notebook(master, execution, {}))
    del notebook["metadata"]["psetkit"]
    for node in notebook["cells"]:
        node["metadata"] = {key: value for key, value in metadata.get(node["id"], {}).items() if key in _KEPT_METADATA}
    return f"{nbformat.writes(nbformat.from_dict(notebook))}\n".encode()
