"""Read an assignment's masters and files from the course folder."""

from dataclasses import replace
from pathlib import Path

from nbformat import NotebookNode
from nbgrader import utils

from psetkit.course.data import assignment_data, support_files
from psetkit.course.folder import Course
from psetkit.errors import PsetkitError
from psetkit.notebooks.cell_faults import CellFault, naming_the_cell
from psetkit.notebooks.declared_checks import declared_checks
from psetkit.notebooks.generation import generate
from psetkit.notebooks.masters import Assignment, Master, MasterCell, Role
from psetkit.notebooks.parameters.declarations import Declarations, Numbers
from psetkit.notebooks.parameters.draws import Draw, latest_draw
from psetkit.notebooks.parameters.filling import TEMPLATE
from psetkit.notebooks.preprocessors import BEFORE_SETTINGS
from psetkit.notebooks.regions import RUBRIC, VARIANTS, WORKING, Markers, read_rubric, read_variants
from psetkit.notebooks.titles import with_titles


def load_assignment(course: Course, name: str, *, guarded: bool = False, draw: Draw | None = None) -> Assignment:
    """Load an assignment, with its parameters filled in from the `draw`, or else from its latest release.

    If `guarded`, refuse whatever must stop a release, naming every faulty cell.
    """
    faults: list[CellFault] = []
    assignment = load_sound_cells(course, name, faults if guarded else None, draw)
    if faults:
        raise PsetkitError("\n".join(fault.text for fault in faults))
    return assignment


def load_sound_cells(course: Course, name: str, faults: list[CellFault] | None, draw: Draw | None = None) -> Assignment:
    """Load an assignment without its faulty cells, each of which is added to `faults`."""
    paths = course.master_paths(name)
    declarations = Declarations(course, name)
    numbers = declarations.numbers(draw or latest_draw(course, name)) if declarations.sources else None
    data = assignment_data(course, name, numbers.draw.files if numbers else None)
    files = {relative: path.read_bytes() for relative, path in support_files(course, name).items()}
    files |= {f"data/{file}": content for file, content in data.items()}
    return Assignment(name, tuple(_load_master(course, name, path, faults, numbers) for path in paths), files, numbers)


def refilled(course: Course, assignment: Assignment, draw: Draw) -> Assignment:
    """The assignment with another draw's numbers, simulated data and form; itself, if they are the same."""
    if not assignment.numbers:
        return assignment
    now, then = assignment.numbers.draw, Declarations(course, assignment.name).numbers(draw).draw
    if (then.values, then.files, then.form) == (now.values, now.files, now.form):
        return assignment
    other = load_assignment(course, assignment.name, draw=then)
    return replace(other, files={path: other.files[path] for path in assignment.files})


def sharing_files(form: Assignment, other: Assignment) -> Assignment:
    """The form with the other's copy of each file that is the same in both, so that hundreds fit in memory."""
    common = {path: content for path, content in other.files.items() if content == form.files.get(path)}
    return replace(form, files=form.files | common)


def _load_master(
    course: Course, assignment: str, path: Path, faults: list[CellFault] | None, numbers: Numbers | None
) -> Master:
    full, release = generate(course, assignment, path, faults, numbers)
    master = master_from(path.stem, release, {cell.id: cell.source for cell in full.cells}, Markers.of(course.config))
    return replace(
        master,
        templates=_texts_kept_under(TEMPLATE, full),
        before_settings=_texts_kept_under(BEFORE_SETTINGS, full),
        follows_plain_tests=course.follows_plain_tests,
    )


def _texts_kept_under(key: str, notebook: NotebookNode) -> dict[str, str]:
    """What the cells' metadata holds under a key, by cell id."""
    return {cell.id: cell.metadata[key] for cell in notebook.cells if key in cell.metadata}


def master_from(name: str, release: NotebookNode, sources: dict[str, str], markers: Markers) -> Master:
    """Build a master from its release and, by cell id, the full text of the cells."""
    cells: list[MasterCell] = []
    section = 0
    for position, node in enumerate(release.cells):
        role = _role(node)
        if cells and cells[-1].role is Role.TEST and role is not Role.TEST:
            section += 1
        with naming_the_cell(node, position, name):
            cells.append(_cell(node, role, sources.get(node.id, node.source), section, markers))
    return with_titles(Master(name, tuple(cells), release))


def _cell(node: NotebookNode, role: Role, source: str, section: int, markers: Markers) -> MasterCell:
    if role is Role.TEST:
        checks = declared_checks(source, markers.hidden_tests, node.metadata.nbgrader["points"], node.id)
        return MasterCell(role, node, source, section, checks=checks)
    if role not in (Role.ANSWER, Role.WRITTEN, Role.TASK):
        return MasterCell(role, node, source, section)
    with_working = VARIANTS.outside(RUBRIC.outside(source))
    answer = WORKING.outside(with_working)
    if role is Role.TASK:
        region = markers.mark_scheme
        hidden = model_answer = region.inside(answer)
    else:
        region = markers.solution
        hidden = region.inside(answer) if region.begin in answer else answer
        model_answer = region.unmarked(answer)
    return MasterCell(
        role,
        node,
        source,
        section,
        rubric=read_rubric(source),
        variants=read_variants(source, markers.solution),
        model_answer=model_answer.strip("\n"),
        working=region.unmarked(WORKING.unmarked(with_working)).strip("\n") if with_working != answer else "",
        hidden_solution=hidden,
    )


def _role(cell: NotebookNode) -> Role:
    if utils.is_task(cell):
        return Role.TASK
    if utils.is_solution(cell):
        return Role.WRITTEN if utils.is_grade(cell) else Role.ANSWER
    if cell.cell_type != "code":
        return Role.TEXT
    if utils.is_grade(cell):
        return Role.TEST
    return Role.SUPPLIED if utils.is_locked(cell) else Role.OPEN
