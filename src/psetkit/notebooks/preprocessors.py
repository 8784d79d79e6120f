"""Our steps in nbgrader's assignment generation."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from nbformat import NotebookNode, v4
from nbgrader import utils
from nbgrader.preprocessors import NbGraderPreprocessor
from traitlets.config import Config

from psetkit.checks.base import Check
from psetkit.course.data import is_versioned, support_files
from psetkit.course.folder import Course
from psetkit.course.paired_copies import is_paired
from psetkit.errors import PsetkitError
from psetkit.notebooks import generated_cells as generated
from psetkit.notebooks import steady_cells
from psetkit.notebooks.code import analyse
from psetkit.notebooks.declared_checks import declared_checks
from psetkit.notebooks.layout import layout_of
from psetkit.notebooks.regions import RUBRIC, VARIANTS, WORKING, Markers, RegionError

Resources = dict[str, Any]

DATA_IMPORT = re.compile(r"^from psetkit import data_file[ \t]*\n*", re.MULTILINE)
EMPTY_TEST = "# This cell holds hidden tests. Please leave it in place."
KEPT_CELL_METADATA = {"nbgrader", "deletable", "editable", "cellView", "jupyter", "slideshow"}
KEPT_TAGS = {"raises-exception"}
BEFORE_SETTINGS = "psetkit_before_settings"
"""The key, in a cell's metadata, of its text before settings were filled in. A release keeps no such key."""
SIMULATED = "psetkit_simulated"
"""The key, among nbgrader's resources, of the data files that a draw has simulated."""
FORM = "psetkit_form"
"""The key of the form's number. Only an assignment with parameters has it."""


def course_of(config: Config, resources: Resources) -> Course:
    """The course that psetkit passed in, or the one that set up the stock nbgrader command that is running."""
    return resources.get("course") or Course.open(config.Psetkit.home)


def grade_id(cell: NotebookNode) -> str:
    return str(cell.metadata.get("nbgrader", {}).get("grade_id", ""))


@contextmanager
def naming(cell: NotebookNode, position: int, notebook: str) -> Iterator[None]:
    """Report a mistake in a master with the cell that holds it."""
    try:
        yield
    except RegionError as error:
        name = grade_id(cell) or f"{position + 1}, which starts {cell.source.strip()[:30]!r}"
        raise PsetkitError(f"{notebook}.ipynb, cell {name}: {error}.") from None


class GuardMarkers(NbGraderPreprocessor):  # type: ignore[misc]
    """Stop at any marker that would let hidden text through. nbgrader passes over most of them."""

    def preprocess_cell(self, cell: NotebookNode, resources: Resources, index: int) -> tuple[Any, Resources]:
        with naming(cell, index, resources["nbgrader"]["notebook"]):
            guard_markers(cell, Markers.of(self.config))
        return cell, resources


def guard_markers(cell: NotebookNode, markers: Markers) -> None:
    for line in cell.source.split("\n"):
        if marker := markers.misspelt(line):
            raise RegionError(f"{line.strip()!r} looks like a misspelt {marker}")
    for region in markers.regions:
        region.inside(cell.source)
    # nbgrader lets a mark scheme stand in a solution, with which it is removed.
    kept = markers.solution.outside(cell.source) if markers.solution.begin in cell.source else ""
    goes_with_solution = utils.is_solution(cell) and markers.mark_scheme.begin not in kept
    homes = [
        (markers.solution, utils.is_solution(cell), "an answer cell"),
        (markers.hidden_tests, utils.is_grade(cell), "a test cell"),
        (markers.mark_scheme, utils.is_task(cell) or goes_with_solution, "a task cell"),
        (VARIANTS, utils.is_solution(cell) and cell.cell_type == "code", "a code answer cell"),
        (WORKING, utils.is_solution(cell) and cell.cell_type == "code", "a code answer cell"),
        (RUBRIC, _is_marked_by_hand(cell), "a manually graded cell"),
    ]
    for region, at_home, home in homes:
        if region.begin in cell.source and not at_home:
            raise RegionError(f"{region.begin} belongs in {home}; set this cell's type in nbgrader")


class PrepareMaster(NbGraderPreprocessor):  # type: ignore[misc]
    """Fill in settings and add the cells that replace psetkit for a student."""

    def preprocess(self, nb: NotebookNode, resources: Resources) -> tuple[NotebookNode, Resources]:
        course = course_of(self.config, resources)
        assignment, notebook = resources["nbgrader"]["assignment"], resources["nbgrader"]["notebook"]
        hidden_tests = Markers.of(self.config).hidden_tests
        if paired := _is_paired(course, resources):
            steady_cells.tidy(nb)
        judged: dict[str, tuple[Check, ...]] = {}
        supplied: set[str] = set()
        for position, cell in enumerate(nb.cells):
            with naming(cell, position, notebook):
                if cell.cell_type == "markdown" and not course.is_plain:
                    if (filled := _fill_in(cell.source, course, assignment)) != cell.source:
                        cell.metadata[BEFORE_SETTINGS], cell.source = cell.source, filled
                elif cell.cell_type == "code":
                    cell.source = DATA_IMPORT.sub("", cell.source)
                    supplied |= analyse(cell.source).binds if utils.is_locked(cell) else set()
                if utils.is_grade(cell) and not utils.is_solution(cell):
                    points = cell.metadata.nbgrader.get("points", 0)
                    if checks := declared_checks(cell.source, hidden_tests, points):
                        judged[grade_id(cell)] = checks
                        cell.source += "\n" + generated.self_check_call(grade_id(cell), checks, supplied)
                    elif not hidden_tests.outside(cell.source).strip():
                        # Students delete a cell that looks empty.
                        cell.source = f"{EMPTY_TEST}\n{cell.source}"
        setup = []
        if course.settings.of(assignment).data:
            loader = generated.data_cell(course, assignment, resources.get(SIMULATED))
            setup.append(_locked(generated.DATA_CELL, loader, folded=True))
        if judged:
            setup.append(_locked(generated.SELF_CHECK_CELL, "", folded=True))
            nb.cells.append(v4.new_markdown_cell(generated.CHECKLIST_TEXT, id="psetkit-before-you-submit"))
            nb.cells.append(_locked(generated.CHECKLIST_CELL, generated.checklist_cell(list(judged))))
        first_code = next((place for place, cell in enumerate(nb.cells) if cell.cell_type == "code"), 0)
        nb.cells[first_code:first_code] = setup
        if paired:
            steady_cells.take_released_ids(nb, steady_cells.released_cells(course, assignment, notebook))
        _give_ids(nb)
        if judged:  # Only now, since the self-checks know the cells by their ids.
            every_check = [check for checks in judged.values() for check in checks]
            layout = layout_of(nb.cells, Markers.of(self.config), every_check)
            setup[-1].source = generated.self_check_cell(every_check, layout)
        return nb, resources


class SealRelease(NbGraderPreprocessor):  # type: ignore[misc]
    """Keep only what is known to be harmless, and stamp the release with its version."""

    def preprocess(self, nb: NotebookNode, resources: Resources) -> tuple[NotebookNode, Resources]:
        for cell in nb.cells:
            _seal(cell)
        course, assignment = course_of(self.config, resources), resources["nbgrader"]["assignment"]
        if _is_paired(course, resources):
            releases = steady_cells.released_cells(course, assignment, resources["nbgrader"]["notebook"])
            steady_cells.take_released_texts(nb, releases)
        form = resources.get(FORM)
        if form and form > 1:  # Form 1 must stay what went out before there were forms.
            nb.cells.insert(0, v4.new_markdown_cell(f"**Form {form}**", id=generated.FORM_CELL))
        # An upgrade of psetkit changes the self-check's code, but not the homework.
        sources = [cell.source for cell in nb.cells if cell.id != generated.SELF_CHECK_CELL]
        for name, path in support_files(course, assignment).items():
            sources += [hashlib.sha256(path.read_bytes()).hexdigest()] if is_versioned(name) else []
        version = hashlib.sha256(json.dumps(sources).encode()).hexdigest()[:8]
        kernel = nb.metadata.get("kernelspec", {})
        nb.metadata = NotebookNode(language_info={"name": kernel.get("language", "python")})
        if kernel:
            nb.metadata.kernelspec = {key: kernel[key] for key in kernel.keys() & {"name", "display_name", "language"}}
        nb.metadata.psetkit = {"assignment": assignment, "version": version}
        if not course.is_plain:
            # In the text as well, because a student's copy can lose its metadata.
            name = f"{assignment}, form {form}" if form else assignment
            stamp = f"<sub>{name}, release {version}</sub>"
            nb.cells.append(v4.new_markdown_cell(stamp, id=generated.STAMP_CELL))
        return nb, resources


def _is_paired(course: Course, resources: Resources) -> bool:
    names = resources["nbgrader"]
    return is_paired(course, course.folder("source", names["assignment"]) / f"{names['notebook']}.ipynb")


def _seal(cell: NotebookNode) -> None:
    source = WORKING.outside(VARIANTS.outside(RUBRIC.outside(cell.source)))
    if source != cell.source:
        cell.source = source
        cell.metadata.nbgrader["checksum"] = utils.compute_checksum(cell)
    tags = sorted(KEPT_TAGS.intersection(cell.metadata.get("tags", ())))
    cell.metadata = NotebookNode({key: cell.metadata[key] for key in KEPT_CELL_METADATA & cell.metadata.keys()})
    if tags:
        cell.metadata.tags = tags
    # A picture that was pasted into a model answer outlives the text that showed it.
    shown = {
        name: content
        for name, content in cell.pop("attachments", {}).items()
        if any(f"attachment:{spelling}" in source for spelling in (name, name.replace(" ", "%20")))
    }
    if shown:
        cell.attachments = shown


def _is_marked_by_hand(cell: NotebookNode) -> bool:
    return bool(utils.is_task(cell) or (utils.is_solution(cell) and utils.is_grade(cell)))


def _fill_in(text: str, course: Course, assignment: str) -> str:
    values = {
        "course": course.settings.course.title,
        "points": f"{course.settings.of(assignment).points or 0:g}",
        "due": course.settings.due_in_words(assignment) or "to be announced",
        "cell_seconds": f"{course.limits.cell_seconds:g}",
    }
    return re.sub(r"\{\{ *(course|points|due|cell_seconds) *\}\}", lambda match: values[match[1]], text)


def _locked(name: str, source: str, *, folded: bool = False) -> NotebookNode:
    nbgrader = {"grade": False, "grade_id": name, "locked": True, "schema_version": 3, "solution": False}
    folding = {"cellView": "form", "jupyter": {"source_hidden": True}} if folded else {}
    return v4.new_code_cell(source, id=name, metadata={"nbgrader": nbgrader, **folding})


def _give_ids(nb: NotebookNode) -> None:
    """Ids that are the same on every release and say nothing of a cell's solution."""
    nb.nbformat_minor = max(nb.nbformat_minor, 5)
    taken: set[str] = set()
    for cell in nb.cells:
        name = cell.get("id") or hashlib.sha256((grade_id(cell) or cell.source).encode()).hexdigest()[:8]
        while name in taken:
            name = hashlib.sha256(name.encode()).hexdigest()[:8]
        cell.id = name
        taken.add(name)
