"""A regrade passes over the students for whom nothing has changed, and still gives what grading from nothing does."""

import builtins
import io
import json
import os
import random
import shutil
import sys
import time
import types
import zipfile
from dataclasses import asdict
from pathlib import Path

import pytest
from building import Scratch, answer, formgrade, give_mark, judged, plain_test, read, text, write, written
from nbgrader.api import Gradebook as StockGradebook

from psetkit import workflows
from psetkit.records.gradebook import Gradebook
from psetkit.records.ledger import read_ledger
from psetkit.sandbox.backend import GraderFailed
from psetkit.sandbox.results import Run, StepResult
from psetkit.sandbox.start import course_runner
from psetkit.workflows.class_grading import last_grading
from psetkit.workflows.class_grading.batch import grade_class
from psetkit.workflows.class_grading.grading_inputs import course_files
from psetkit.workflows.class_grading.student_grading import StudentGrader

SETTINGS = "ASSIGNMENTS = {'ps': {'due': '2020-02-19 23:59'}}\n"
ANSWERS = {"sone": (1.5, 2), "stwo": (0.5, 7), "sthree": (0.5, 8), "sfour": (1.5, 9)}
EVERYONE = set(ANSWERS)
MIRROR = """
    SELECT student_id, base_cell.name, auto_score, max_score, source FROM grade
    JOIN base_cell ON base_cell.id = cell_id
    JOIN grade_cells ON grade_cells.id = cell_id
    JOIN source_cell ON source_cell.name = base_cell.name
    JOIN submitted_notebook ON submitted_notebook.id = grade.notebook_id
    JOIN submitted_assignment ON submitted_assignment.id = submitted_notebook.assignment_id
    ORDER BY 1, 2
"""


def master(points=2, prompt="Set `x`."):
    return [
        text(prompt),
        answer("x_code", "x = 1.5"),
        judged("first", points, "check.value('x')"),
        answer("y_code", "y = 2"),
        plain_test("second", 1, "assert y == int(open('offset.txt').read())"),
        written("why", 5, "Because."),
    ]


class Class(Scratch):
    """Graded in this process, with one sandbox. Most of it fails the plain test, which takes a second pass."""

    def work(self, x, y):
        return self.filled(x_code=f"x = {x}", y_code=f"y = {y}")

    def regrade(self, students=None, **options):
        """Returns who was really graded."""
        course, graded, original = self.course, set(), StudentGrader.grade

        def grade(grader, work, paths):
            graded.add(work.student)
            return original(grader, work, paths)

        with pytest.MonkeyPatch.context() as patch, Gradebook(course) as gradebook:
            patch.setattr(StudentGrader, "grade", grade)
            students = students or course.students_who_submitted("ps")
            grade_class(gradebook, "ps", students, self.runner, lambda done, total: None, **options)
        return graded

    def copy(self, folder, *left_out):
        other = Class(shutil.copytree(self.root, folder, ignore=shutil.ignore_patterns(*left_out)))
        other.runner = self.runner
        return other

    def outcome(self):
        with Gradebook(self.course) as gradebook, gradebook.reading() as connection:
            ledger = read_ledger(connection, "ps")
        results = {student: list(map(asdict, own)) for student, own in ledger.results.items()}
        folder = self.root / "autograded"
        files = {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
        return results, files, ledger.questions, self.sql(MIRROR)


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    course = Class(tmp_path_factory.mktemp("passing-over") / "course", master())
    write(course.root / "course_config.py", SETTINGS)
    write(course.root / "source/ps/offset.txt", "2")
    workflows.release(course.course)
    for student, answers in ANSWERS.items():
        course.submit(student, course.work(*answers))
    with course_runner(course.course, ["ps"]) as course.runner:
        yield course


@pytest.fixture
def course(released, tmp_path, monkeypatch):
    # Other tests write modules, and import them.
    monkeypatch.setattr(last_grading, "_IMPORTED_AT", time.time_ns())
    course = released.copy(tmp_path / "course")
    assert course.regrade() == EVERYONE
    return course


def edit_keeping_size_and_time(path, old, new):
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def changes(course):
    """Things that staff, students and stock nbgrader do, by name. Any order will do."""
    root, graded = course.root, lambda student: course.root / "autograded" / student / "ps"

    def stock(change):
        with StockGradebook(f"sqlite:///{root}/gradebook.db") as gradebook:
            change(gradebook)
            gradebook.db.commit()

    def add_header():
        write(root / "headers/top.ipynb", read(root / "source/ps/ps.ipynb") | {"cells": [text("Top.") | {"id": "top"}]})
        with (root / "nbgrader_config.py").open("a") as config:
            config.write("c = get_config()\nc.IncludeHeaderFooter.header = 'headers/top.ipynb'\n")
        course.regrade()
        edit_keeping_size_and_time(root / "headers/top.ipynb", b"Top.", b"Tip.")

    def hand_in_twice():
        for name, x in (("ps_sfive.ipynb", 1.5), ("ps_sfive_again.ipynb", 0.5)):
            with zipfile.ZipFile(download := root.parent / "download.zip", "w") as archive:
                archive.writestr(name, json.dumps(course.work(x, 2)))
            (attempt,) = workflows.collect(course.course, "ps", download).received
            workflows.collect(course.course, "ps", assign={attempt.id: ["sfive"]})
            course.regrade()
        course.sql("UPDATE psetkit_attempt SET digest = NULL")

    def choose_notebook():
        course.submit("sone", course.work(0.5, 2), "other.ipynb")
        course.regrade()
        workflows.choose_notebook(course.course, "ps", "sone", "other.ipynb")

    def mend_release():
        (root / "release/ps/ps.ipynb").unlink()
        shutil.rmtree(root / "source/.versions")
        course.regrade()
        for part in ("release", "source/.versions"):
            shutil.copytree(course.original / part, root / part, dirs_exist_ok=True)

    return {
        "answer": lambda: edit_keeping_size_and_time(root / "submitted/sfour/ps/ps.ipynb", b"y = 9", b"y = 2"),
        "attachment": lambda: course.submit("stwo", "A proof.", "proof.txt"),
        "time": lambda: course.submit("sthree", "2020-02-21 10:00:00 UTC", "timestamp.txt"),
        "newcomer": lambda: course.submit("ssix", course.work(1.5, 5)),
        "rival attempt": hand_in_twice,
        "master": lambda: course.write_master(master(points=3, prompt="Now set `x`.")),
        "supplied file": lambda: edit_keeping_size_and_time(root / "source/ps/offset.txt", b"2", b"7"),
        "header": add_header,
        "release": mend_release,
        "settings": lambda: write(root / "course_config.py", SETTINGS.replace("02-19", "02-20")),
        "repair": lambda: workflows.repair(course.course, "ps", "sthree", "x = 0.5", "x = 1.5", "A typo."),
        "choice": choose_notebook,
        "remedy": lambda: workflows.remedy(course.course, "ps", "second", "full marks"),
        "acceptance": lambda: workflows.remedy(course.course, "ps", "first", "accept", student="stwo"),
        "one student graded alone": lambda: course.regrade(["sthree"]),
        "deleted notebook": lambda: (graded("sone") / "ps.ipynb").unlink(),
        "edited notebook": lambda: edit_keeping_size_and_time(graded("stwo") / "ps.ipynb", b"y = 7", b"y = 2"),
        "added file": lambda: write(graded("sfour") / "stray.txt", "Left here."),
        "stock score": lambda: stock(
            lambda book: setattr(book.find_grade("first", "ps", "ps", "sone"), "auto_score", 1)
        ),
        "stock removal": lambda: stock(lambda book: book.remove_submission("ps", "sfour")),
        "stock cell": lambda: course.sql("UPDATE source_cell SET source = 'pass' WHERE name = 'second'"),
    }


@pytest.mark.parametrize(
    ("seed", "most"), [(0, 7), *(pytest.param(seed, None, marks=pytest.mark.slow) for seed in (1, 2))]
)
def test_a_regrade_after_any_change_equals_grading_from_nothing(course, released, tmp_path, seed, most):
    course.original = released.root
    steps = list(changes(course).items())
    random.Random(seed).shuffle(steps)
    for name, change in steps[:most]:
        change()
        afresh = course.copy(tmp_path / name, ".psetkit", "autograded")
        afresh.regrade(force=True)
        course.regrade()
        assert course.outcome() == afresh.outcome(), name
        assert course.regrade() == set(), name


def test_only_those_for_whom_something_changed_are_graded(course):
    write(course.root / "grades.csv", "An export.")
    workflows.extend(course.course, "ps", "stwo", days=2)
    give_mark(course.course, "ps", "sone", "first", adjustment=1, reason="Read.")
    formgrade(course.course, "ps", "stwo", "why", 1)
    assert course.regrade() == set()
    course.submit("sone", course.work(0.5, 2))
    assert course.regrade() == {"sone"}
    course.submit("stwo", course.work(0.5, 2))  # Now half of the class passes, so nobody's values are wanted.
    assert course.regrade() == {"stwo", "sthree", "sfour"}
    assert course.regrade(force=True) == EVERYONE


def test_nbgrader_stops_showing_the_mark_of_a_teammate_who_has_left(course):
    path = write(course.root.parent / "ps.ipynb", course.filled(why="Our reason."))
    (attempt,) = workflows.collect(course.course, "ps", path, student="sfive").received
    workflows.collect(course.course, "ps", assign={attempt.id: ["sfive", "ssix"]})
    course.regrade()
    formgrade(course.course, "ps", "ssix", "why", 3)
    course.regrade()
    assert course.sql("SELECT count(manual_score) FROM grade") == [(2,)]
    workflows.collect(course.course, "ps", assign={attempt.id: ["sfive"]})
    course.regrade()
    assert course.sql("SELECT count(manual_score) FROM grade") == [(1,)]


def test_another_sandbox_grades_everyone_again(course):
    backend = course.runner.backend
    same = {"kind": backend.kind, "environment": backend.environment, "limits": backend.limits}

    def remembered(**other):
        return last_grading.LastGrading(
            course.course, "ps", types.SimpleNamespace(**same | other), forget=False
        ).students

    assert remembered().keys() == EVERYONE
    assert [remembered(**{name: "another"}) for name in same] == [{}, {}, {}]


def test_a_change_to_any_code_that_was_imported_grades_everyone_again(course, tmp_path, monkeypatch):
    library = types.ModuleType("library")
    library.__file__ = str(write(tmp_path / "library.py", "VERSION = 1"))
    monkeypatch.setitem(sys.modules, "library", library)
    monkeypatch.setattr(last_grading, "_IMPORTED_AT", time.time_ns())
    course.regrade(force=True)
    assert course.regrade() == set()
    write(tmp_path / "library.py", "VERSION = 2")
    assert course.regrade() == EVERYONE
    assert course.regrade() == EVERYONE  # This process still has the old code.


@pytest.mark.parametrize(
    ("trouble", "is_the_students"),
    [
        (StepResult(limit="time"), True),
        (StepResult(unmet_imports=["absent"]), True),
        (None, True),
        (StepResult(limit="time"), False),
    ],
)
def test_a_run_that_could_go_otherwise_is_never_passed_over(course, monkeypatch, trouble, is_the_students):
    run, before = course.runner.run, course.outcome()

    def hindered(job, *, of_a_student=False):
        steps = run(job, of_a_student=of_a_student).steps
        is_chosen = any("y = 9" in step.source for step in job.steps) if is_the_students else not of_a_student
        if is_chosen and trouble is None:
            raise GraderFailed("the machine was too busy")
        return Run(steps=[trouble, *steps[1:]] if is_chosen else steps)

    with monkeypatch.context() as patch:
        patch.setattr(course.runner, "run", hindered)
        course.regrade(force=True)
    assert course.regrade() >= ({"sfour"} if is_the_students else EVERYONE)
    assert course.outcome() == before


def test_each_file_of_the_course_that_grading_reads_is_watched(course, monkeypatch):
    opened, plain_open = set(), io.open

    def noting(file, *arguments, **options):
        opened.update([os.path.abspath(file)] if isinstance(file, str | Path) else [])
        return plain_open(file, *arguments, **options)

    with monkeypatch.context() as patch:
        for module in (io, builtins):
            patch.setattr(module, "open", noting)
        StudentGrader(course.course, "ps", course.runner)
    in_course = {path for path in opened if path.startswith(str(course.root))}
    assert len(in_course) >= 4
    assert in_course <= set(course_files(course.course, "ps"))
