"""Find every cell of a master that is written wrongly, and set it aside so that `verify` can go on without it."""

from dataclasses import dataclass

from nbformat import NotebookNode
from nbgrader import utils

from psetkit.errors import PsetkitError
from psetkit.notebooks.declared_checks import declared_checks
from psetkit.notebooks.preprocessors import grade_id, guard_markers, naming
from psetkit.notebooks.regions import RUBRIC, VARIANTS, Markers, read_rubric, read_variants


@dataclass(frozen=True)
class CellFault:
    notebook: str
    cell: str
    """Its grade id."""
    text: str


def set_aside_faults(document: NotebookNode, notebook: str, markers: Markers) -> list[CellFault]:
    """Empty each faulty part of the notebook. Faulty markers hide what the parts are, so those end in an error."""
    faults, has_bad_markers = [], False
    for position, cell in enumerate(document.cells):
        try:
            with naming(cell, position, notebook):
                guard_markers(cell, markers)
        except PsetkitError as error:
            faults.append(CellFault(notebook, grade_id(cell), str(error)))
            has_bad_markers = True
            continue
        is_test = utils.is_grade(cell) and not utils.is_solution(cell) and cell.cell_type == "code"
        try:
            with naming(cell, position, notebook):
                if is_test:
                    declared_checks(cell.source, markers.hidden_tests, cell.metadata.nbgrader.get("points", 0))
                read_rubric(cell.source)
                read_variants(cell.source, markers.solution)
        except PsetkitError as error:
            faults.append(CellFault(notebook, grade_id(cell), str(error)))
            cell.source = "pass" if is_test else VARIANTS.outside(RUBRIC.outside(cell.source))
    if has_bad_markers:
        raise PsetkitError("\n".join(fault.text for fault in faults))
    return faults
