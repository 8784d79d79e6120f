"""Run nbgrader's assignment generation on one master, in memory and without the gradebook."""

import copy
import logging
from difflib import get_close_matches
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbgrader import preprocessors as stock
from nbgrader.converters import GenerateAssignment
from nbgrader.coursedir import CourseDirectory
from traitlets.config import Config
from traitlets.utils.importstring import import_item

from psetkit.course import nbgrader_settings
from psetkit.course.folder import Course
from psetkit.errors import PsetkitError
from psetkit.notebooks.cell_faults import CellFault, set_aside_faults
from psetkit.notebooks.parameters.declarations import Numbers
from psetkit.notebooks.parameters.filling import fill_in
from psetkit.notebooks.preprocessors import PrepareMaster, Resources
from psetkit.notebooks.regions import Markers

_LEAST_LIKENESS_OF_A_TYPO = 0.85
_LONGEST_CAUSE = 300
_CLEARING = (stock.ClearSolutions, stock.ClearHiddenTests, stock.ClearMarkScheme)


def generate(
    course: Course, assignment: str, path: Path, faults: list[CellFault] | None, numbers: Numbers | None
) -> tuple[NotebookNode, NotebookNode]:
    """The master just before its solutions are cleared, and the release.

    With a list for `faults`, each faulty cell is added to it and set aside. Without one, doubtful markers pass: they
    must stop a release, but not the grading of one already out.
    """
    config = copy.deepcopy(course.config)
    _refuse_misspelt_options(config)
    config.merge(Config(SaveCells={"enabled": False}, GuardMarkers={"enabled": faults is not None}))
    if numbers and numbers.draw.form > 1:
        config.CheckCellMetadata.enabled = False  # It takes half of the time, and form 1 has the same metadata.
    config.CourseDirectory.root = str(course.root)
    _anchor_paths(config, course.root, path.parent)
    silent = logging.Logger("nbgrader", logging.CRITICAL)
    converter = GenerateAssignment(coursedir=CourseDirectory(config=config), config=config, log=silent)
    resources: Resources = {
        "nbgrader": {
            "student": ".",
            "assignment": assignment,
            "notebook": path.stem,
            "db_url": course.db_url,
        },
        "metadata": {"name": path.stem, "path": str(path.parent)},
        "course": course,
    }
    try:
        notebook = nbformat.reads(path.read_bytes().decode("utf-8-sig"), as_version=4)
        language = notebook.metadata.get("kernelspec", {}).get("language", "python")
        if language.lower() != "python":
            raise PsetkitError(
                f"{assignment}/{path.name} is written in {language}, and psetkit runs only Python. "
                "Use nbgrader itself for this assignment."
            )
        if numbers:
            fill_in(notebook, resources, numbers, Markers.of(config))
        if faults is not None:
            faults += set_aside_faults(notebook, path.stem, Markers.of(config))
        master = None
        for step in _steps(converter.preprocessors):
            if master is None and issubclass(step, _CLEARING):
                master = copy.deepcopy(notebook)
            notebook, resources = step(parent=converter, log=silent)(notebook, resources)
    except PsetkitError:
        raise
    except Exception as error:
        cause = str(error.__context__ or error).strip().split("\n")[0][:_LONGEST_CAUSE]
        raise PsetkitError(f"{assignment}/{path.name}: nbgrader cannot use this master: {cause}") from error
    return master or notebook, notebook


def _anchor_paths(config: Config, root: Path, masters: Path) -> None:
    """Make absolute the paths that nbgrader would open from within the course's root."""
    for option in ("header", "footer"):
        if name := config.IncludeHeaderFooter.get(option):
            config.IncludeHeaderFooter[option] = str(root / name)
    autotests = config.InstantiateTests.get("autotest_filename", "autotests.yml")
    if not (masters / autotests).exists():
        config.InstantiateTests.autotest_filename = str(root / autotests)


def _steps(configured: list[str | type]) -> list[type]:
    """The course's steps, with ours added where it is a plain nbgrader course."""
    configured = [step for step in configured if step not in nbgrader_settings.ONLY_IN_STOCK]
    steps = [import_item(step) if isinstance(step, str) else step for step in configured]
    if PrepareMaster in steps:
        return steps
    first = next((place for place, step in enumerate(steps) if issubclass(step, (stock.LockCells, *_CLEARING))), 0)
    before, after = nbgrader_settings.BEFORE_CLEARING, nbgrader_settings.AFTER_CLEARING
    return [*steps[:first], *map(import_item, before), *steps[first:], *map(import_item, after)]


def _refuse_misspelt_options(config: Config) -> None:
    """Stop at an option that is nearly one of nbgrader's.

    traitlets ignores an unknown option, and an ignored delimiter would release the solutions.
    """
    for owner in (CourseDirectory, *_CLEARING):
        known = owner.class_trait_names(config=True)
        for option in config.get(owner.__name__, {}):
            if option not in known and (
                close := get_close_matches(option, known, n=1, cutoff=_LEAST_LIKENESS_OF_A_TYPO)
            ):
                raise PsetkitError(
                    f"{nbgrader_settings.FILE_NAME}: c.{owner.__name__}.{option} is not a setting. "
                    f"Did you mean {close[0]}?"
                )
