"""Have `otter assign` write an assignment's student notebooks and Gradescope autograders."""

import copy
import json
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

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
from psetkit.notebooks.releases import keep_new_snapshots
from psetkit.otter.by_hand import marking_guide
from psetkit.otter.editions import Editions
from psetkit.otter.libraries import environment
from psetkit.otter.otter_master import BUNDLE, BY_HAND, otter_master
from psetkit.otter.plan import INDEX, make_plan, plan_file, stored_file
from psetkit.records.class_forms import NoClassList, recipients, record_given
from psetkit.sandbox.runner import Runner
from psetkit.workflows.authoring.releasing import has_gone_out, in_form_folder
from psetkit.workflows.public.form_handout import notes_on_moves, staff_table

GUIDE = "marking.md"
TABLE = "forms.csv"
_LONGEST_ERROR = 300
_LONGEST_QUOTE = 60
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
    """The folder to write. One that holds anything but an earlier run's files is refused."""
    folder = (chosen or course.root / "otter" / assignment).resolve()
    course.require_outside(folder)
    if folder.exists() and any(folder.iterdir()) and not (folder / GUIDE).exists():
        raise PsetkitError(f"{folder} already holds other files. Name a new or empty folder with --output.")
    return folder


def build(
    course: Course,
    assignment: Assignment,
    runner: Runner,
    folder: Path,
    *,
    feedback: bool,
    further_forms: Sequence[Assignment] = (),
) -> list[str]:
    """Write the files for an assignment that has passed `verify`, or none unless every notebook succeeds.

    Returns notes on its forms.
    """
    python, requirements = environment(assignment, runner)
    editions = Editions(course, [assignment, *further_forms], runner)
    for_students = _files_to_upload(course, assignment)
    uploads = list(for_students)
    for_staff = {GUIDE: marking_guide(assignment).encode(), ".gitignore": b"*\n"}
    parts = {}
    for master in assignment.masters:
        if BY_HAND in master.position_by_name:
            raise PsetkitError(f"{master.name}.ipynb: the autograder needs the name {BY_HAND}. Rename that cell.")
        bundle = _bundle(course, editions, master.name, runner)
        parts[master.name] = json.loads(bundle[plan_file(0)])["parts"]
        settings: dict[str, object] = {
            "python_version": python,
            "requirements": requirements,
            "autograder_files": [BUNDLE],
        }
        notebook = otter_master(master, parts[master.name], uploads, generate={"show_hidden": feedback}, **settings)
        student, autograder = _assign(master, notebook, bundle)
        for_students[f"{master.name}.ipynb"] = _as_bytes(student)
        for_staff[f"{master.name}-solved.ipynb"] = _as_bytes(_solved(master, student))
        for_staff[f"{master.name}-autograder.zip"] = autograder
    has_forms = course.settings.of(assignment.name).forms != 1
    of_forms: dict[str, bytes] = {}
    for_students = in_form_folder(1, for_students) if has_forms else for_students
    for form in further_forms:
        own_for_students, own_for_staff = _files_of_form(course, form, parts)
        for_students |= in_form_folder(form.form, own_for_students)
        of_forms |= in_form_folder(form.form, own_for_staff)
    was_out_before = has_gone_out(course, assignment.name) or any((folder / "student").glob("*.ipynb"))
    if assignment.numbers:
        keep_new_snapshots(course, [assignment, *further_forms])
        draws = [form.numbers.draw for form in further_forms if form.numbers]
        record_draw(course, assignment.name, assignment.numbers.draw, draws)
    if folder.parent == course.root / "otter":
        write_atomically(folder.parent / ".gitignore", b"*\n")
    for name, content in for_staff.items():
        write_atomically(folder / name, content)
    course.replace_files(folder / "student", for_students)
    course.replace_files(folder / "forms", of_forms)
    (folder / TABLE).unlink(missing_ok=True)
    return _give_forms(course, assignment, folder, was_out_before=was_out_before) if has_forms else []


def _files_of_form(
    course: Course, form: Assignment, parts: dict[str, dict[str, list[float]]]
) -> tuple[dict[str, bytes], dict[str, bytes]]:
    """A further form's files for students, and for staff."""
    for_students, for_staff = _files_to_upload(course, form), {GUIDE: marking_guide(form).encode()}
    uploads = list(for_students)
    for master in form.masters:
        student, _ = _assign(master, otter_master(master, parts[master.name], uploads, generate=False), {})
        for_students[f"{master.name}.ipynb"] = _as_bytes(student)
        for_staff[f"{master.name}-solved.ipynb"] = _as_bytes(_solved(master, student))
    return for_students, for_staff


def _give_forms(course: Course, assignment: Assignment, folder: Path, *, was_out_before: bool) -> list[str]:
    """Record who gets which form, write the staff's table of that, and return notes."""
    try:
        students = recipients(course, assignment.name)
    except NoClassList:
        return ["For a table of who gets which form, load the class with `psetkit roster FILE` and run this again."]
    record_given(course, assignment.name, students, was_out_before=was_out_before)
    notebooks = {f"{master.name}.ipynb": b"" for master in assignment.masters}
    files = {each.form: [f"student/{path}" for path in in_form_folder(each.form, notebooks)] for each in students}
    write_atomically(folder / TABLE, staff_table(students, {"file": files}))
    return [*notes_on_moves(assignment.name, students), f"Who gets which form: {os.path.relpath(folder / TABLE)}"]


def _files_to_upload(course: Course, assignment: Assignment) -> dict[str, bytes]:
    """Support files, and data that the notebook can neither hold nor download."""
    files = {name: assignment.files[name] for name in support_files(course, assignment.name)}
    for name in course.settings.of(assignment.name).data:
        content = assignment.files[f"data/{name}"]
        if len(content) > LARGEST_EMBEDDED_BYTES and not course.settings.course.data_url:
            files[name] = content
    return files


def _bundle(course: Course, editions: Editions, notebook: str, runner: Runner) -> dict[str, bytes]:
    """The files that the autograder holds for one notebook: our code, the plans and the supplied files."""
    package, first = Path(psetkit.__file__).parent, editions.assignments[0]
    code = {path.relative_to(package.parent).as_posix(): path for pattern in BUNDLED for path in package.glob(pattern)}
    files = {name: path.read_bytes() for name, path in code.items()}
    editable = list(course.config.Autograde.get("exclude_overwriting", {}).get(first.name, ()))
    for place, edition in enumerate(editions.assignments):
        master = next(each for each in edition.masters if each.name == notebook)
        reference = Reference(master, runner, runner.backend.supply(edition.files))
        plan = make_plan(reference, Markers.of(course.config).hidden_tests, edition, editable)
        files[plan_file(place)] = json.dumps(plan).encode()
        files |= {stored_file(place, plan, name): content for name, content in edition.files.items()}
    if first.numbers:
        files[INDEX] = editions.index(notebook).model_dump_json().encode()
    return files | {"__init__.py": files["psetkit/otter/cases.py"]}


def _assign(master: Master, notebook: NotebookNode, bundle: dict[str, bytes]) -> tuple[NotebookNode, bytes]:
    """otter's student notebook, and its autograder if there is a `bundle` for one."""
    name = master.name
    with tempfile.TemporaryDirectory(prefix="psetkit-") as scratch:
        folder = Path(scratch).resolve()
        for path, content in bundle.items():
            write_atomically(folder / BUNDLE / path, content)
        write_atomically(folder / f"{name}.ipynb", _as_bytes(notebook))
        try:
            otter_assign(str(folder / f"{name}.ipynb"), str(folder / "dist"), no_pdfs=True, no_run_tests=True)
        except Exception as error:
            raise PsetkitError(
                f"otter assign cannot use {name}.ipynb: {str(error)[:_LONGEST_ERROR]}. "
                "Look for a comment that otter takes for one of its markers, such as # SEED."
            ) from error
        student = nbformat.read(folder / "dist" / "student" / f"{name}.ipynb", as_version=4)
        for cell in student.cells:
            cell.metadata.pop("otter", None)  # It would run a question's tests early, and its score must come last.
        _require_whole(master, student)
        return student, next((folder / "dist" / "autograder").glob("*.zip")).read_bytes() if bundle else b""


def _require_whole(master: Master, student: NotebookNode) -> None:
    """Refuse a student notebook from which otter has silently removed a line that looks like its own markers."""
    sources = {cell.id: cell.source for cell in student.cells}
    for cell in master.cells:
        kept = sources.get(cell.id, "").splitlines()
        if lost := [line for line in cell.released.splitlines() if line.strip() and line not in kept]:
            quote = lost[0].strip()[:_LONGEST_QUOTE]
            raise PsetkitError(
                f"{master.name}.ipynb: otter takes `{quote}` for one of its markers, and leaves it out "
                "of the student notebook. Reword it."
            )


def _solved(master: Master, student: NotebookNode) -> NotebookNode:
    """The student notebook with the model answers filled in."""
    answers = {cell.id: cell.model_answer for cell in master.cells if cell.is_answer}
    solved = copy.deepcopy(student)
    for cell in solved.cells:
        cell.source = answers.get(cell.id, cell.source)
    return solved


def _as_bytes(notebook: NotebookNode) -> bytes:
    return f"{nbformat.writes(notebook)}\n".encode()
