"""Grading in the real environment with Colab's versions."""

import shutil

import pytest
from building import PROJECT, Scratch, answer, doubts, judged, named, printed_by, write
from idioms import OF_SMALL_LIBRARIES, OF_THE_STAND_IN, OF_VERSIONS, solved_hw3

from psetkit import workflows
from psetkit.course.folder import Course
from psetkit.errors import PsetkitError
from psetkit.sandbox.backend import REPEATABLE
from psetkit.sandbox.environments.pins import FILE_NAME
from psetkit.sandbox.environments.store import VARIABLE


def test_colabs_idioms_cost_nothing_in_a_course_that_has_no_list(tmp_path):
    workflows.new_course(tmp_path, only=["hw3"])
    (tmp_path / FILE_NAME).unlink()
    course = Scratch(tmp_path, assignment="hw3")
    course.submit("s", solved_hw3((OF_VERSIONS | OF_THE_STAND_IN | OF_SMALL_LIBRARIES).values()))
    grade = course.grade()["s"]
    assert (round(grade.points, 6), grade.doubts) == (70, []), printed_by(named(course.graded("s"), "q1_1_eta_code"))


def test_the_everyday_libraries_start_no_thread_as_they_load(tmp_path):
    python = workflows.environment_status(Course.open(PROJECT)).interpreter
    code = "import os, pandas, seaborn\nprint(len(os.listdir('/proc/self/task')))"
    assert Scratch(tmp_path).command(python, "-c", code, env=REPEATABLE) == "1\n"


def test_a_library_is_added_for_those_who_import_it_and_what_cannot_be_is_a_doubt(index, tmp_path, monkeypatch):
    real = workflows.environment_status(Course.open(PROJECT)).interpreter.parents[1]
    home = tmp_path / "home"
    copy = home / "environments" / real.name
    # The same libraries, with none added yet.
    shutil.copytree(real, copy, symlinks=True, ignore=lambda folder, names: {"added", "lib"} & {*names})
    (copy / "lib").symlink_to(real / "lib")
    (copy / "added").mkdir()
    monkeypatch.setenv(VARIABLE, str(copy.parent))
    monkeypatch.setenv("HOME", str(home))
    private = [str(write(folder / "private.txt", "")) for folder in (home, copy.parent)]
    index.publish("tiny", code="two = 2")
    index.publish("broken", code="raise ImportError('libGL.so.1: cannot open shared object file')")
    index.publish("unlisted", code="two = 2")

    cells = [answer("a", "def f():\n    return 2"), judged("t", 1, "check.value('f()', label='f')")]
    course = Scratch(
        tmp_path / "course", cells, settings="COURSE = {'libraries': ['tiny==1.0', 'broken==1.0', 'late==1.0']}"
    )
    opened = Course.open(course.root)
    workflows.release(opened)

    def grade(*students, **options):
        return workflows.grade(opened, "ps", students, **options).grades.grades

    def submit(student, before, result="2"):
        course.submit(student, course.filled(a=f"{before}\ndef f():\n    return {result}"))

    looks = "import importlib.util, os\nname = 'tiny'\nprint(importlib.util.find_spec(name), os.urandom(8))"
    submit("bystander", looks)
    grade()
    before = printed_by(named(course.graded("bystander"), "a"))

    submit("top", f"import os, tiny\nassert all(os.system('cat ' + path) for path in {private})", "tiny.two")
    submit("inside", "", "__import__('tiny').two")
    submit("computed", "name = 'tiny'\nmodule = __import__(name)", "module.two")
    submit("script", "import mine", "mine.two()")
    course.submit("script", "def two():\n    import tiny\n    return tiny.two", "mine.py")
    for name in ("unlisted", "tensorflow", "late", "broken"):
        submit(name, f"import {name}")
    submit("broken_inside", "", "__import__('broken').two")
    submit("misspelt", "from tiny import too")
    grades = grade()
    assert all(grades[student].score == 1 for student in ("bystander", "top", "inside", "computed", "script"))
    for student in ("unlisted", "tensorflow", "late", "broken", "broken_inside"):
        assert (grades[student].score, doubts(grades[student])) == (None, [("missing-library", ["t"])]), student
    assert (grades["misspelt"].score, doubts(grades["misspelt"])) == (0, [])
    assert printed_by(named(course.graded("bystander"), "a")) == before  # The same random bytes: it was not run again.

    # Nor does a library that only the solution lacks cost anyone a point.
    course.write_master([answer("a", "import late\ndef f():\n    return 2"), cells[1]])
    with pytest.raises(PsetkitError, match="No module named 'late'"):
        grade()
    course.write_master(cells)

    index.publish("late")
    grades = grade("late", "top", "bystander", force=True)
    assert (grades["late"].score, grades["top"].score) == (1, 1)
    assert printed_by(named(course.graded("bystander"), "a")).startswith("None ")
    assert grade("script", unconfined=True)["script"].score == 1
