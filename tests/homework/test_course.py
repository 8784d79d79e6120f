"""All five assignments, through the real commands and in real kernels."""

import csv
import functools
import json
import os
import random
import re
import shutil
from pathlib import Path

import nbclient
import nbformat
import pytest
from building import PROJECT, Scratch, named, printed_by, read, scores, write

from psetkit import workflows
from psetkit.course.folder import Course
from psetkit.demo.students import simulated_notebook
from psetkit.notebooks.masters import Role
from psetkit.notebooks.regions import Markers
from psetkit.workflows.authoring.releasing import release_files
from psetkit.workflows.shipped_course import new_course

ASSIGNMENTS = ["hw1", "hw2", "hw3", "hw4", "hw5"]


def newest_python():
    """An interpreter that has Colab's libraries in their newest versions, and no psetkit."""
    if not (python := PROJECT / ".venv-newest/bin/python").exists():
        pytest.skip("`make test-slow` builds .venv-newest")
    return python


def release_with(name, answers):
    document = read(PROJECT / "release" / name / f"{name}.ipynb")
    for cell, source in answers.items():
        named(document, cell)["source"] = source
    return document


def reference_answers(assignment):
    return {cell.name: cell.model_answer for cell in assignment.masters[0].cells if cell.is_answer}


def independent_answers(name):
    lines = json.loads((Path(__file__).parent / "independent" / f"{name}.json").read_text("utf-8"))
    return {cell: "\n".join(source) for cell, source in lines.items()}


@pytest.fixture(scope="module")
def verified(shipped_course, tmp_path_factory):
    """By an assignment's name: a copy of the course in which it has been verified from nothing, and the findings."""

    @functools.cache
    def verify(name):
        root = tmp_path_factory.mktemp(f"verified-{name}") / "course"
        shutil.copytree(shipped_course.root, root, ignore=shutil.ignore_patterns(".psetkit"))
        [sound] = workflows.verify(Course.open(root), name)
        return root, sound.findings

    return verify


@pytest.mark.slow
@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_every_slip_is_caught_and_every_right_way_accepted_as_the_docs_say(shipped, verified, name):
    _, findings = verified(name)
    assert not [note for note in findings.notes if "No slip exercises" in note]
    assert findings.slips >= 20
    assert findings.right_ways >= 8
    automatic = shipped(name).points(Role.TEST)
    figures = [automatic, shipped(name).points() - automatic, findings.slips, findings.right_ways]
    row = re.search(rf"^\| {name} .*", (PROJECT / "docs/course.md").read_text("utf-8"), re.MULTILINE)[0]
    assert [float(cell) for cell in row.strip("|").split("|")[-4:]] == pytest.approx(figures)


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_the_committed_release_is_fresh(shipped_course, shipped, name):
    committed = {path.name: path.read_bytes() for path in (PROJECT / "release" / name).iterdir() if path.is_file()}
    assert committed == release_files(shipped_course, shipped(name)), f"Run `psetkit release {name}`."
    assert not any(cell.get("outputs") for cell in read(PROJECT / "source" / name / f"{name}.ipynb")["cells"])


def with_a_small_class(folder, assignment, verified):
    new_course(folder)
    course, name = Scratch(folder, assignment=assignment.name), assignment.name
    verified_root, _ = verified(name)  # Its runs save running the slips a second time.
    shutil.copytree(verified_root / ".psetkit/runs", folder / ".psetkit/runs", ignore=shutil.ignore_patterns(".*"))
    solution = Markers.of(Course.open(folder).config).solution
    course.submit("reference", release_with(name, reference_answers(assignment)))
    course.submit("blank", release_with(name, {}))
    course.submit("partly", simulated_notebook(assignment.masters[0], solution, "Simulated", random.Random(1), 0.6, {}))
    return course


@pytest.mark.slow
@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_right_blank_and_partly_right_work_gets_the_fair_points(shipped, verified, tmp_path, name):
    course = with_a_small_class(tmp_path, shipped(name), verified)
    course.submit("independent", release_with(name, independent_answers(name)))
    grades = course.grade()
    automatic = shipped(name).points(Role.TEST)
    assert grades["reference"].points == grades["independent"].points == pytest.approx(automatic)
    assert (grades["blank"].points, any(score.pending for score in grades["blank"].scores)) == (0, False)
    assert 0 < grades["partly"].points < automatic


@pytest.mark.slow
def test_stock_nbgrader_gives_the_same_releases_and_points(shipped, verified, tmp_path):
    course = with_a_small_class(tmp_path, shipped("hw2"), verified)
    course.command("nbgrader", "generate_assignment", "*")
    for path in (f"release/{name}/{name}.ipynb" for name in ASSIGNMENTS):
        assert (tmp_path / path).read_bytes() == (PROJECT / path).read_bytes()
    course.command("nbgrader", "autograde", "hw2")
    course.command("nbgrader", "export")
    with (tmp_path / "grades.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["assignment"] == "hw2"]
    by_stock = {student: scores(grade) for student, grade in course.grades().items()}

    (tmp_path / "gradebook.db").unlink()
    for folder in ("autograded", "gradebook-backups"):
        shutil.rmtree(tmp_path / folder, ignore_errors=True)
    grades = course.grade()
    assert by_stock == {student: scores(grade) for student, grade in grades.items()}
    exported = {row["student_id"]: float(row["score"]) for row in rows}
    assert exported == pytest.approx({student: grade.points for student, grade in grades.items()})


@pytest.mark.slow
@pytest.mark.parametrize("versions", ["colab", "newest"])
@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_a_solved_release_runs_alone_with_only_colabs_libraries(
    shipped, colab_python, tmp_path, monkeypatch, name, versions
):
    python = colab_python if versions == "colab" else newest_python()
    kernel = {
        "argv": [str(python), "-m", "ipykernel", "-f", "{connection_file}"],
        "display_name": "x",
        "language": "python",
    }
    write(tmp_path / "jupyter/kernels/colab/kernel.json", kernel)
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    notebook = nbformat.from_dict(release_with(name, reference_answers(shipped(name))))
    absent = "from importlib.util import find_spec\nassert not any(map(find_spec, ['psetkit', 'nbgrader', 'otter']))"
    notebook.cells.append(nbformat.v4.new_code_cell(absent))
    nbclient.execute(notebook, cwd=tmp_path, kernel_name="colab")
    assert printed_by(named(notebook, "psetkit-checklist")).startswith("Every")
    assert not [
        output.text for cell in notebook.cells for output in cell.get("outputs", ()) if output.get("name") == "stderr"
    ]


@pytest.mark.slow
def test_students_code_can_run_in_another_environment(shipped, tmp_path):
    python = newest_python()
    newest = Scratch(tmp_path).command(python, "-c", "import pandas; print(pandas.__version__)").strip()
    new_course(tmp_path)
    with (tmp_path / "course_config.py").open("a") as settings:
        settings.write(f"\nCOURSE['python'] = {os.fspath(python)!r}\n")
    course, answers = Scratch(tmp_path, assignment="hw3"), independent_answers("hw3")
    first = next(iter(answers))
    course.submit("s", release_with("hw3", answers | {first: f"{answers[first]}\nprint(pd.__version__)"}))
    assert course.grade()["s"].points == shipped("hw3").points(Role.TEST)
    assert printed_by(named(course.graded("s"), first)).split("\n")[-2] == newest
