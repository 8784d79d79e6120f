"""A grade that `nbgrader autograde` made does not go out for work that it has not seen."""

import copy
import os
import shutil
import time

import pytest
from building import Scratch, answer, code, formgrade, named, plain_test, scores, write, written

from psetkit import Course, workflows
from psetkit.records.grades import Review, State
from psetkit.workflows.class_grading import batch

MASTER = [answer("a", "x = 1"), plain_test("t", 2, "assert x == 1"), written("w", 3, "A reason.")]
FILES = {"data.txt": "theirs", "mine.py": "y = 1", "out.txt": "as written at home", "timestamp.txt": "2027-02-18 10:00"}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    course = Scratch(tmp_path_factory.mktemp("stock"), MASTER, plain=True)
    write(course.root / "source/ps/data.txt", "ours")
    course.command("nbgrader", "generate_assignment", "ps")
    work = course.filled(a="x = 2", t="tampered = True", w="My reason.")
    work["cells"] += [code("first = 1") | {"id": "first"}, code("open('out.txt', 'w').close()") | {"id": "out"}]
    course.submit("s", work)
    for name, content in FILES.items():
        course.submit("s", content, name)
    course.command("nbgrader", "autograde", "ps")
    formgrade(course.course, "ps", "s", "w", 3)
    return course, work


def copied(graded, folder):
    """All of its submitted files are then newer than nbgrader's copy, although their times of writing are not."""
    return Scratch(shutil.copytree(graded[0].root, folder / "course"))


def test_the_same_work_stays_final_in_a_copy_of_the_course_and_with_a_new_time(graded, tmp_path):
    course = copied(graded, tmp_path)
    assert course.grades()["s"].state is State.FINAL  # Although its code has written out.txt anew in the copy.
    course.submit("s", "", "out.txt")
    course.submit("s", "2027-02-19 22:35:00 UTC", "timestamp.txt")
    assert course.grades()["s"].state is State.FINAL


@pytest.mark.parametrize("has_times", [True, False])
def test_other_work_is_stale_although_autograded_was_copied_later(graded, tmp_path, has_times):
    course = copied(graded, tmp_path)
    course.submit("s", course.filled(a="x = 1"))
    course.submit("s", "2027-02-19 22:35:00 UTC", "timestamp.txt")
    for path in [] if has_times else list(course.root.glob("*/s/ps/timestamp.txt")):
        path.unlink()
    for path in (course.root / "autograded/s/ps").iterdir():
        os.utime(path, (time.time() + 1,) * 2)
    assert course.grades()["s"].state is State.STALE


def test_grades_whose_copies_were_not_kept_stay_final_when_another_assignment_is_graded(graded, tmp_path):
    course = copied(graded, tmp_path)
    (course.root / "autograded/s/ps").rename(course.root / "autograded/s/another")
    assert course.grades()["s"].state is State.FINAL


@pytest.mark.parametrize("day", [17, 19])
def test_an_earlier_or_later_hand_in_is_stale_although_no_copy_was_kept(graded, tmp_path, day):
    course = copied(graded, tmp_path)
    shutil.rmtree(course.root / "autograded")
    course.submit("s", course.filled(a="x = 1"))
    course.submit("s", f"2027-02-{day} 22:35:00 UTC", "timestamp.txt")
    course.do("extend", "ps", "s", "--waive")  # This copies times to nbgrader's tables.
    assert course.grades()["s"].state is State.STALE
    assert scores(course.grade()["s"])["t"] == 2


def test_a_zone_that_nbgrader_misreads_does_not_make_its_scores_stale(graded, tmp_path):
    course = copied(graded, tmp_path)
    course.submit("s", "2027-02-18 10:00:00.123456 PST", "timestamp.txt")
    course.command("nbgrader", "autograde", "ps", "--force")
    shutil.rmtree(course.root / "autograded")
    assert course.sql("SELECT timestamp FROM submitted_assignment") == [("2027-02-18 10:00:00.123456",)]
    assert course.grades()["s"].score == 3


def test_new_work_stays_stale_if_grading_stops_before_its_scores_are_stored(graded, tmp_path, monkeypatch):
    def stop(*arguments):
        raise KeyboardInterrupt

    course = copied(graded, tmp_path)
    course.submit("s", course.filled(a="x = 1"))
    monkeypatch.setattr(batch._Batch, "_store", stop)
    with pytest.raises(KeyboardInterrupt):
        workflows.grade(Course.open(course.root), "ps")
    assert course.grades()["s"].state is State.STALE


@pytest.mark.parametrize("change", ["order", "deleted cell", "module", "new file", "renamed", "failed"])
def test_other_work_is_stale(graded, tmp_path, change):
    course, work = copied(graded, tmp_path), graded[1]
    cells, folder = work["cells"], course.root / "submitted/s/ps"
    {
        "order": lambda: course.submit("s", work | {"cells": cells[::-1]}),
        "deleted cell": lambda: course.submit("s", work | {"cells": cells[:-1]}),
        "module": lambda: course.submit("s", "y = 2", "mine.py"),
        "new file": lambda: course.submit("s", "A scan", "scan.txt"),
        "renamed": lambda: (folder / "ps.ipynb").rename(folder / "other.ipynb"),
        "failed": lambda: shutil.rmtree(course.root / "autograded/s/ps"),
    }[change]()
    assert course.grades()["s"].state is State.STALE


def test_a_new_attempt_is_stale_until_nbgrader_has_graded_it(graded, tmp_path):
    course = copied(graded, tmp_path)
    work = course.filled(a="x = 1")
    os.utime(course.submit("s", work), (1, 1))  # `nbgrader collect` keeps the time at which the student saved it.
    assert course.grades()["s"].state is State.STALE
    course.run("collect", "ps", write(tmp_path / "later.ipynb", work), "--student", "s")
    assert "not those that nbgrader graded" in course.run("export", "ps", succeeds=False)
    course.command("nbgrader", "autograde", "ps", "--force")
    grade = course.grades()["s"]
    assert (grade.state, grade.points) == (State.FINAL, 5)


@pytest.mark.parametrize(("reason", "review"), [("My reason.", None), ("Another.", Review.ANSWER)])
def test_the_earlier_works_mark_does_not_pass_to_a_new_answer(graded, tmp_path, reason, review):
    course, work = copied(graded, tmp_path), copy.deepcopy(graded[1])
    named(work, "w")["source"] = reason
    course.submit("s", work)
    [score] = (each for each in course.grade()["s"].scores if each.question.name == "w")
    assert (score.manual, score.review) == (3, review)
