"""Find the cells of a master that are written wrongly, and set them aside so that `verify` can go on without them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from nbformat import NotebookNode
from nbgrader import utils

from psetkit.errors import PsetkitError
from psetkit.notebooks.cell_kinds import grade_id, is_code_answer, is_marked_by_hand, is_test, points_of
from psetkit.notebooks.declared_checks import declared_checks
from psetkit.notebooks.regions import RUBRIC, VARIANTS, WORKING, Markers, RegionError, read_rubric, read_variants


@dataclass(frozen=True)
class CellFault:
    """A mistake in one cell of a master."""

    notebook: str
    cell: str
    """Its grade id."""
    text: str


@contextmanager
def naming_the_cell(cell: NotebookNode, position: int, notebook: str) -> Iterator[None]:
    """Turn a RegionError into an error that names the cell which holds the mistake."""
    try:
        yield
    except RegionError as error:
        name = grade_id(cell) or f"{position + 1}, which starts {cell.source.strip()[:30]!r}"
        raise PsetkitError(f"{notebook}.ipynb, cell {name}: {error}.") from None


def guard_markers(cell: NotebookNode, markers: Markers) -> None:
    """Raise RegionError for a marker that is misspelt, unpaired, or in the wrong kind of cell."""
    for line in cell.source.split("\n"):
        if marker := markers.misspelt(line):
            raise RegionError(f"{line.strip()!r} looks like a misspelt {marker}")
    for region in markers.regions:
        region.inside(cell.source)  # Raises if its markers are not paired.
    # nbgrader lets a mark scheme stand in a solution, with which it is removed.
    kept = markers.solution.outside(cell.source) if markers.solution.begin in cell.source else ""
    goes_with_solution = utils.is_solution(cell) and markers.mark_scheme.begin not in kept
    homes = [
        (markers.solution, utils.is_solution(cell), "an answer cell"),
        (markers.hidden_tests, utils.is_grade(cell), "a test cell"),
        (markers.mark_scheme, utils.is_task(cell) or goes_with_solution, "a task cell"),
        (VARIANTS, is_code_answer(cell), "a code answer cell"),
        (WORKING, is_code_answer(cell), "a code answer cell"),
        (RUBRIC, is_marked_by_hand(cell), "a manually graded cell"),
    ]
    for region, at_home, home in homes:
        if region.begin in cell.source and not at_home:
            raise RegionError(f"{region.begin} belongs in {home}; set this cell's type in nbgrader")


def set_aside_faults(document: NotebookNode, notebook: str, markers: Markers) -> list[CellFault]:
    """Empty each faulty part of the notebook, and return the faults.

    Faulty markers hide what the parts are, so those end in an error.
    """
    faults, has_bad_markers = [], False
    for position, cell in enumerate(document.cells):
        try:
            with naming_the_cell(cell, position, notebook):
                guard_markers(cell, markers)
        except PsetkitError as error:
            faults.append(CellFault(notebook, grade_id(cell), str(error)))
            has_bad_markers = True
            continue
        is_code_test = is_test(cell) and cell.cell_type == "code"
        try:
            with naming_the_cell(cell, position, notebook):
                if is_code_test:
                    declared_checks(cell.source, markers.hidden_tests, points_of(cell))
                read_rubric(cell.source)
                read_variants(cell.source, markers.solution)
        except PsetkitError as error:
            faults.append(CellFault(notebook, grade_id(cell), str(error)))
            cell.source = "pass" if is_code_test else VARIANTS.outside(RUBRIC.outside(cell.source))
    if has_bad_markers:
        raise PsetkitError("\n".join(fault.text for fault in faults))
    return faults
