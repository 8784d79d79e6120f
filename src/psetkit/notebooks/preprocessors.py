"""Our steps in nbgrader's assignment generation."""

import hashlib
import json
import re
from typing import Any

from nbformat import NotebookNode, v4
from nbgrader import utils
from nbgrader.preprocessors import NbGraderPreprocessor
from traitlets.config import Config

from psetkit.checks.base import Check
from psetkit.course.data import is_versioned, support_files
from psetkit.course.folder import Course
from psetkit.course.paired_copies import is_paired
from psetkit.notebooks import generated_cells as generated
from psetkit.notebooks import steady_cells
from psetkit.notebooks.cell_faults import guard_markers, naming_the_cell
from psetkit.notebooks.cell_kinds import grade_id, is_test, points_of
from psetkit.notebooks.code import analyse
from psetkit.notebooks.declared_checks import declared_checks
from psetkit.notebooks.layout import layout_of
from psetkit.notebooks.regions import Markers, without_own_regions

Resources = dict[str, Any]
"""What nbgrader hands from each step to the next, beside the notebook."""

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


class GuardMarkers(NbGraderPreprocessor):  # type: ignore[misc]
    """Stop at any marker that would let hidden text through. nbgrader passes over most of them."""

    def preprocess_cell(self, cell: NotebookNode, resources: Resources, index: int) -> tuple[NotebookNode, Resources]:
        with naming_the_cell(cell, index, resources["nbgrader"]["notebook"]):
            guard_markers(cell, Markers.of(self.config))
        return cell, resources


class PrepareMaster(NbGraderPreprocessor):  # type: ignore[misc]
    """Fill in settings and add the cells that replace psetkit for a student."""

    def preprocess(self, nb: NotebookNode, resources: Resources) -> tuple[NotebookNode, Resources]:
        course, markers = course_of(self.config, resources), Markers.of(self.config)
        assignment, notebook = resources["nbgrader"]["assignment"], resources["nbgrader"]["notebook"]
        if paired := _is_paired(course, resources):
            steady_cells.tidy(nb)
        judged: dict[str, tuple[Check, ...]] = {}
        supplied: set[str] = set()
        for position, cell in enumerate(nb.cells):
            if cell.cell_type == "markdown" and not course.is_plain:
                _fill_in_settings(cell, course, assignment)
            elif cell.cell_type == "code":
                cell.source = DATA_IMPORT.sub("", cell.source)
                if utils.is_locked(cell):
                    supplied |= analyse(cell.source).binds
            with naming_the_cell(cell, position, notebook):
                if is_test(cell) and (checks := _prepare_test(cell, markers, supplied)):
                    judged[grade_id(cell)] = checks
        setup = []
        if course.settings.of(assignment).data:
            loader = generated.data_cell(course, assignment, resources.get(SIMULATED))
            setup.append(_locked_cell(generated.DATA_CELL, loader, folded=True))
        if judged:
            setup.append(_locked_cell(generated.SELF_CHECK_CELL, "", folded=True))
            nb.cells.append(v4.new_markdown_cell(generated.CHECKLIST_TEXT, id=generated.CHECKLIST_TEXT_CELL))
            nb.cells.append(_locked_cell(generated.CHECKLIST_CELL, generated.checklist_cell(list(judged))))
        first_code = next((place for place, cell in enumerate(nb.cells) if cell.cell_type == "code"), 0)
        nb.cells[first_code:first_code] = setup
        if paired:
            steady_cells.take_released_ids(nb, steady_cells.released_cells(course, assignment, notebook))
        _give_ids(nb)
        if judged:  # Only now, since the self-checks know the cells by their ids.
            every_check = [check for checks in judged.values() for check in checks]
            setup[-1].source = generated.self_check_cell(every_check, layout_of(nb.cells, markers, every_check))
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
        version = _version(nb, course, assignment)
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


def _prepare_test(cell: NotebookNode, markers: Markers, supplied: set[str]) -> tuple[Check, ...]:
    """Add to a test cell what students see of it, and return its checks."""
    checks = declared_checks(cell.source, markers.hidden_tests, points_of(cell))
    if checks:
        cell.source += "\n" + generated.self_check_call(grade_id(cell), checks, supplied)
    elif not markers.hidden_tests.outside(cell.source).strip():
        # Students delete a cell that looks empty.
        cell.source = f"{EMPTY_TEST}\n{cell.source}"
    return checks


def _version(release: NotebookNode, course: Course, assignment: str) -> str:
    """The release's stamp: a digest of its text and its files."""
    # An upgrade of psetkit changes the self-check's code, but not the homework.
    sources = [
        cell.source.replace(generated.IF_ASKED, "") if cell.id == generated.CHECKLIST_TEXT_CELL else cell.source
        for cell in release.cells
        if cell.id != generated.SELF_CHECK_CELL
    ]
    files = [path for name, path in support_files(course, assignment).items() if is_versioned(name)]
    digests = [hashlib.sha256(path.read_bytes()).hexdigest() for path in files]
    return _short_digest(json.dumps(sources + digests))


def _is_paired(course: Course, resources: Resources) -> bool:
    """Whether jupytext keeps a copy of this master."""
    names = resources["nbgrader"]
    return is_paired(course, course.folder("source", names["assignment"]) / f"{names['notebook']}.ipynb")


def _seal(cell: NotebookNode) -> None:
    """Take our own regions out of a cell, with any metadata and pictures that students are not meant to get."""
    source = without_own_regions(cell.source)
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


def _fill_in_settings(cell: NotebookNode, course: Course, assignment: str) -> None:
    """Fill in placeholders such as {{due}}, and keep the text as it was in the cell's metadata."""
    values = {
        "course": course.settings.course.title,
        "points": f"{course.settings.of(assignment).points or 0:g}",
        "due": course.settings.due_in_words(assignment) or "to be announced",
        "cell_seconds": f"{course.limits.cell_seconds:g}",
    }
    filled = re.sub(rf"\{{\{{ *({'|'.join(values)}) *\}}\}}", lambda match: values[match[1]], cell.source)
    if filled != cell.source:
        cell.metadata[BEFORE_SETTINGS], cell.source = cell.source, filled


def _locked_cell(name: str, source: str, *, folded: bool = False) -> NotebookNode:
    nbgrader = {"grade": False, "grade_id": name, "locked": True, "schema_version": 3, "solution": False}
    folding = {"cellView": "form", "jupyter": {"source_hidden": True}} if folded else {}
    return v4.new_code_cell(source, id=name, metadata={"nbgrader": nbgrader, **folding})


def _give_ids(nb: NotebookNode) -> None:
    """Give each cell an id of its own. A new one is the same on every release, and says nothing of a solution."""
    nb.nbformat_minor = max(nb.nbformat_minor, 5)
    taken: set[str] = set()
    for cell in nb.cells:
        name = cell.get("id") or _short_digest(grade_id(cell) or cell.source)
        while name in taken:
            name = _short_digest(name)
        cell.id = name
        taken.add(name)


def _short_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]
