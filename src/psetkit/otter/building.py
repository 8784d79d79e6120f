"""Have `otter assign` write an assignment's student notebooks and Gradescope autograders."""

import copy
import json
import tempfile
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
from otter.assign import main as otter_assign

import psetkit
from psetkit.course.data import support_files
from psetkit.course.folder import Course, write_atomically
from psetkit.errors import PsetkitError
from psetkit.grading.reference import Reference
from psetkit.notebooks.generated_cells import LARGEST_EMBEDDED_BYTES
from psetkit.notebooks.masters import Assignment, Master
from psetkit.notebooks.parameters.draws import record_draw
from psetkit.notebooks.regions import Markers
from psetkit.otter.by_hand import marking_guide
from psetkit.otter.libraries import environment
from psetkit.otter.otter_master import BUNDLE, BY_HAND, otter_master
from psetkit.otter.plan import Plan, make_plan
from psetkit.sandbox.runner import Runner

GUIDE = "marking.md"
BUNDLED = (
    "*.py",
    "checks/**/*.py",
    "course/*.py",
    "grading/*.py",
    "notebooks/**/*.py",
    "otter/*.py",
    "sandbox/**/*.py",
)
"""Our own code, as it is, so that the autograder repairs, runs and judges a notebook as `psetkit grade` does."""


def output_folder(course: Course, assignment: str, chosen: Path | None) -> Path:
    folder = (chosen or course.root / "otter" / assignment).resolve()
    course.require_outside(folder)
    if folder.exists() and any(folder.iterdir()) and not (folder / GUIDE).exists():
        raise PsetkitError(f"{folder} already holds other files. Name a new or empty folder with --output.")
    return folder


def build(course: Course, assignment: Assignment, runner: Runner, folder: Path, *, feedback: bool) -> None:
    """Write the files for an assignment that has passed `verify`, or none unless every notebook succeeds."""
    python, requirements = environment(assignment, runner)
    supplied = runner.backend.supply(assignment.files)
    editable = list(course.config.Autograde.get("exclude_overwriting", {}).get(assignment.name, ()))
    for_students = _files_to_upload(course, assignment)
    uploads = list(for_students)
    for_staff = {GUIDE: marking_guide(assignment).encode(), ".gitignore": b"*\n"}
    for master in assignment.masters:
        if BY_HAND in master.position_by_name:
            raise PsetkitError(f"{master.name}.ipynb: the autograder needs the name {BY_HAND}. Rename that cell.")
        reference = Reference(master, runner, supplied)
        plan = make_plan(reference, Markers.of(course.config).hidden_tests, assignment, editable)
        settings: dict[str, Any] = {"python_version": python, "requirements": requirements}
        notebook = otter_master(master, plan["parts"], uploads, generate={"show_hidden": feedback}, **settings)
        student, autograder = _assign(master.name, notebook, _bundle(plan, assignment.files))
        _require_whole(master, student)
        for_students[f"{master.name}.ipynb"] = _as_bytes(student)
        for_staff[f"{master.name}-solved.ipynb"] = _as_bytes(_solved(master, student))
        for_staff[f"{master.name}-autograder.zip"] = autograder
    if assignment.numbers:
        record_draw(course, assignment.name, assignment.numbers.draw)
    if folder.parent == course.root / "otter":
        write_atomically(folder.parent / ".gitignore", b"*\n")
    for name, content in for_staff.items():
        write_atomically(folder / name, content)
    course.replace_files(folder / "student", for_students)


def _files_to_upload(course: Course, assignment: Assignment) -> dict[str, bytes]:
    """Support files, and data that the notebook can neither hold nor download."""
    files = {name: assignment.files[name] for name in support_files(course, assignment.name)}
    for name in course.settings.of(assignment.name).data:
        content = assignment.files[f"data/{name}"]
        if len(content) > LARGEST_EMBEDDED_BYTES and not course.settings.course.data_url:
            files[name] = content
    return files


def _bundle(plan: Plan, supplied: dict[str, bytes]) -> dict[str, bytes]:
    package = Path(psetkit.__file__).parent
    code = {path.relative_to(package.parent).as_posix(): path for pattern in BUNDLED for path in package.glob(pattern)}
    files = {name: path.read_bytes() for name, path in code.items()}
    files |= {f"supplied/{name}": content for name, content in supplied.items()}
    return files | {"__init__.py": files["psetkit/otter/cases.py"], "plan.json": json.dumps(plan).encode()}


def _assign(name: str, notebook: NotebookNode, bundle: dict[str, bytes]) -> tuple[NotebookNode, bytes]:
    with tempfile.TemporaryDirectory(prefix="psetkit-") as scratch:
        folder = Path(scratch).resolve()
        for path, content in bundle.items():
            write_atomically(folder / BUNDLE / path, content)
        write_atomically(folder / f"{name}.ipynb", _as_bytes(notebook))
        try:
            otter_assign(str(folder / f"{name}.ipynb"), str(folder / "dist"), no_pdfs=True, no_run_tests=True)
        except Exception as error:
            raise PsetkitError(
                f"otter assign cannot use {name}.ipynb: {str(error)[:300]}. "
                "Look for a comment that otter takes for one of its markers, such as # SEED."
            ) from error
        student = nbformat.read(folder / "dist" / "student" / f"{name}.ipynb", as_version=4)
        for cell in student.cells:
            cell.metadata.pop("otter", None)  # It would run a question's tests early, and its score must come last.
        return student, next((folder / "dist" / "autograder").glob("*.zip")).read_bytes()


def _require_whole(master: Master, student: NotebookNode) -> None:
    """Refuse a student notebook from which otter has silently removed a line that looks like its own markers."""
    sources = {cell.id: cell.source for cell in student.cells}
    for cell in master.cells:
        kept = sources.get(cell.id, "").splitlines()
        if lost := [line for line in cell.released.splitlines() if line.strip() and line not in kept]:
            raise PsetkitError(
                f"{master.name}.ipynb: otter takes `{lost[0].strip()[:60]}` for one of its markers, and leaves it out "
                "of the student notebook. Reword it."
            )


def _solved(master: Master, student: NotebookNode) -> NotebookNode:
    answers = {cell.id: cell.model_answer for cell in master.cells if cell.is_answer}
    solved = copy.deepcopy(student)
    for cell in solved.cells:
        cell.source = answers.get(cell.id, cell.source)
    return solved


def _as_bytes(notebook: NotebookNode) -> bytes:
    return f"{nbformat.writes(notebook)}\n".encode()
