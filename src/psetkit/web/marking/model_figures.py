"""The figures that a master's own solution draws, to show with its model answers."""

import json
import threading

from psetkit.course.folder import Course, write_atomically
from psetkit.course.submissions import digest_of
from psetkit.notebooks.masters import Assignment
from psetkit.notebooks.reading import SavedCell
from psetkit.records.book import fingerprint
from psetkit.web.marking.answer_view import QuestionView
from psetkit.web.rendering.cells import figures_in
from psetkit.workflows.authoring.reference_outputs import Outputs, reference_outputs

_running = threading.Lock()


def model_figures(course: Course, assignment: Assignment, view: QuestionView) -> list[str]:
    """The solution's figures that match those shown with a student's answer to this question, as data: URIs."""
    outputs = _outputs(course, assignment, view)
    cells = [
        SavedCell(cell.cell_type, "", id=cell.id, grade_id=cell.name, outputs=outputs.get(cell.id, []))
        for cell in view.master.cells
    ]
    own = [figure for cell in cells if cell.id == view.cell.id for figure in figures_in(cell)]
    return own or view.figures_before(cells)


def _outputs(course: Course, assignment: Assignment, view: QuestionView) -> Outputs:
    """What the solution's cells show. It is run when they are first wanted, and again only when the master changes."""
    name = fingerprint(
        [(cell.id, cell.source) for cell in view.master.cells if cell.is_code], digest_of(assignment.files)
    )
    path = course.private("figures") / f"{name}.json"
    with _running:
        if not path.exists():
            write_atomically(path, json.dumps(reference_outputs(course, assignment, view.master)).encode())
    outputs: Outputs = json.loads(path.read_bytes())
    return outputs
