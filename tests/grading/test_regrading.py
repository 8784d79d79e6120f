"""Marks survive every change, stored evidence never changes a result, and a killed run loses nothing."""

import os
import random
import shutil
import signal
import subprocess
import time

import pytest
from building import (
    BIN,
    Scratch,
    answer,
    formgrade,
    give_mark,
    judged,
    mentions,
    named,
    printed_by,
    scores,
    supplied,
    write,
    written,
)
from nbgrader.api import Gradebook as StockGradebook

from psetkit.course.folder import Course
from psetkit.grading.result import DoubtKind
from psetkit.records.gradebook import Gradebook
from psetkit.records.grades import Review
from psetkit.sandbox.start import course_runner
from psetkit.workflows.class_grading.batch import grade_class

WHY = written("why", 5, "Because.")


def master(check="check.value('x')", points=2, more=(WHY,), solution="x = 10 / 7", hint="Upside down."):
    return [answer("a", solution, f"# slip: {hint}\n# + x = 0.7"), judged("t", points, check), *more]


def stock(course):
    return StockGradebook(f"sqlite:///{course.root}/gradebook.db")


def stock_totals(course):
    with stock(course) as gradebook:
        return {each.student.id: (each.score, each.max_score) for each in gradebook.assignment_submissions("ps")}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    course = Scratch(tmp_path_factory.mktemp("graded"), master())
    course.run("release")
    for student, value in {"exact": "10 / 7", "near": "1.43", "near_too": "1.4304", "far": "3"}.items():
        course.submit(student, course.filled(a=f"x = {value}", why="My reason."))
    course.grade()
    formgrade(course.course, "ps", "exact", "why", 4, comment="Nicely put.")
    return course


@pytest.fixture
def course(graded, tmp_path):
    return Scratch(shutil.copytree(graded.root, tmp_path / "course"))


def test_marks_survive_a_corrected_master_a_new_release_and_a_regrade(course):
    renamed = written("reason", 6, "Because.") | {"id": "why"}
    course.write_master(master(points=3, more=[supplied("new", "y = 1"), renamed]))
    course.run("release")
    assert course.grade("--force")["exact"].points == 7

    course.write_master(master(points=3, more=[]))
    assert "reason is no longer in" in course.run("release")
    assert stock_totals(course)["exact"] == (3, 3)

    course.write_master(master(points=3, more=[renamed]))
    grade = course.grade()["exact"]
    # It was typed in as 4 out of 5, and only a person can say what that is out of 6.
    assert (grade.points, grade.scores[1].review) == (7, Review.POINTS)
    with stock(course) as gradebook:
        assert gradebook.find_comment("reason", "ps", "ps", "exact").comment == "Nicely put."


def test_a_new_attempt_flags_only_marks_whose_answer_changed(course):
    give_mark(course.course, "ps", "far", "why", adjustment=1)
    course.submit("exact", course.filled(a="x = 10 / 7", why="A better reason."))
    course.submit("far", course.filled(a="x = 10 / 7", why="My reason."))
    course.grade()
    grades = course.grade()
    assert [(grades[each].points, grades[each].scores[1].pending) for each in ("exact", "far")] == [
        (6, True),
        (3, False),
    ]


def test_remedies_apply_to_everyone_and_can_be_undone(course):
    course.run("remedy", "ps", "t", "--accept", "near")
    assert [score for score, _ in map(stock_totals(course).get, ("exact", "near", "near_too", "far"))] == [6, 2, 2, 0]
    course.write_master(master("check.value('x', label='your ratio')"))
    course.run("remedy", "ps", "why", "--full-marks")
    assert stock_totals(course)["near_too"] == (7, 7)
    assert stock_totals(course)["exact"] == (7, 7)
    assert not any(score.pending for score in course.grades()["far"].scores)
    course.run("remedy", "ps", "why", "--drop")
    assert stock_totals(course)["exact"] == (2, 2)
    course.run("remedy", "ps", "why", "--undo")
    assert stock_totals(course)["exact"] == (6, 7)
    assert "gave no wrong value" in course.run("remedy", "ps", "t", "--accept", "exact", succeeds=False)


def test_a_published_score_falls_only_when_accepted(course):
    give_mark(course.course, "ps", "far", "why")
    course.run("export", "ps", "--partial")
    course.write_master(master(solution="x = 3"))
    for _ in range(2):
        assert "exact: t, 2 -> 0, because the master" in course.run("grade", "ps")
        grade = course.grades()["exact"]
        assert (grade.earned, grade.kept, [doubt.kind for doubt in grade.doubts]) == (4, 2, [DoubtKind.FALL])
    assert [course.grades()[student].score for student in ("exact", "far")] == [6, 2]
    course.run("grade", "ps", "--accept-lower", "--student", "far")
    assert course.grades()["exact"].score == 6
    course.run("grade", "ps", "--accept-lower")
    assert (course.grades()["exact"].score, course.grades()["exact"].doubts) == (4, [])


def test_a_repair_changes_a_copy_and_belongs_to_one_attempt(course):
    path = course.root / "submitted/far/ps/ps.ipynb"
    original = path.read_bytes()
    assert "occurs 0 times" in course.run(
        "repair", "ps", "far", "--replace", "z = 3", "x = 3", "--note", "Typo", succeeds=False
    )
    course.run("repair", "ps", "far", "--replace", "= 3", "= 10 / 7", "--note", "Typo", "--deduct", "0.5")
    assert scores(course.grade("--force")["far"])["t"] == 2
    assert path.read_bytes() == original
    course.submit("far", course.filled(a="x = 3  # again"))
    grade = course.grade()["far"]
    assert scores(grade)["t"] == 0 and mentions(grade.notes[0], "repaired", "another attempt")


def regrade(course, *, force=False, jobs=None):
    """In this process, to see which jobs really ran."""
    opened = Course.open(course.root)
    with course_runner(opened, ["ps"], force=force, jobs=jobs) as runner, Gradebook(opened) as gradebook:
        grade_class(gradebook, "ps", opened.students_who_submitted("ps"), runner, lambda done, total: None, force=force)
    return {student: grade.result for student, grade in course.grades().items()}, len(runner.fresh)


def test_only_what_changed_is_run_again(course):
    assert regrade(course)[1] == 0
    course.write_master(master("check.value('x', digits=3)", points=5, hint="Reworded."))
    answers, runs = regrade(course)
    assert (answers["near"].answers["ps/t"].score, runs) == (5, 0)
    course.submit("far", course.filled(a="x = 4"))
    assert regrade(course)[1] == 1
    course.write_master(master("check.value('2 * x', label='twice `x`')"))
    assert regrade(course)[1] == 6  # The reference, its slip and four students.


@pytest.mark.slow
def test_any_series_of_changes_gives_what_force_gives(tmp_path):
    rng = random.Random(8)
    choices = {
        "check": ["check.value('x')", "check.value('x', digits=2)", "check.value('x + 1', label='more')"],
        "points": [1, 2, 3],
        "solution": ["x = k / 7", "x = k / 7 + float(open('extra.txt').read())"],
        "hint": ["One.", "Two."],
        "k": [10, 11],
        "file": ["0", "0.01"],
    }
    state = {name: options[0] for name, options in choices.items()}
    work = [
        "x = k / 7",
        "x = 1.43",
        "x = 0.7",
        "x = k / 7 + float(open('extra.txt').read())",
        "import random\nx = random.random()",
    ]
    course = Scratch(tmp_path, [])
    for step in range(8):
        for name in rng.sample(sorted(choices), 2):
            state[name] = rng.choice(choices[name])
        cells = master(state["check"], state["points"], [], state["solution"], state["hint"])
        course.write_master([supplied("numbers", f"k = {state['k']}"), *cells])
        write(tmp_path / "source/ps/extra.txt", state["file"])
        if step in (0, 4):
            course.run("release", "--correction", "t")
        for student in range(5) if step == 0 else [rng.randrange(5)]:
            course.submit(f"s{student}", course.filled(a=work[student] if step == 0 else rng.choice(work)))
        assert regrade(course)[0] == regrade(course, force=True, jobs=1 + step % 2)[0], state


def test_unseeded_randomness_and_set_order_repeat_but_generators_differ(tmp_path):
    course = Scratch(tmp_path, master())
    course.run("release")
    source = (
        "import random, numpy as np\nrng = np.random.default_rng\nassert rng().random() != rng().random()\n"
        "print(random.random(), np.random.rand(), rng().random(), set('abcdefgh'))"
    )
    for student in "abc":
        course.submit(student, course.filled(a=f"{source}  # {student}"))
    printed = set()
    for jobs in ("1", "2"):
        course.grade("--force", "--jobs", jobs)
        printed |= {printed_by(named(course.graded(student), "a")) for student in "abc"}
    assert len(printed) == 1
    assert printed.pop().startswith("0.")


def start_slow_class(course):
    for number in range(24):
        course.submit(f"slow-{number}", course.filled(a=f"import time\ntime.sleep(0.2)\nx = 10 / 7  # {number}"))
    process = subprocess.Popen([BIN / "psetkit", "grade", "ps"], cwd=course.root, stdout=subprocess.PIPE, text=True)
    while len(list(course.root.glob("autograded/slow-*"))) < 6:
        assert process.poll() is None
        time.sleep(0.02)
    return process


def assert_the_next_run_finishes(course):
    grades = course.grade()
    assert {each.points for student, each in grades.items() if student.startswith("slow")} == {2}
    assert (len(grades), grades["exact"].points) == (28, 6)
    assert all(course.graded(student)["cells"] for student in grades)


def test_a_killed_run_leaves_nothing_half_done_and_a_second_run_waits_its_turn(course):
    process = start_slow_class(course)
    process.send_signal(signal.SIGSTOP)
    assert "working on ps" in course.run("grade", "ps", succeeds=False)
    process.kill()
    process.communicate()
    assert all(scores(each)["t"] is not None for each in course.grades().values() if each.scores)
    assert_the_next_run_finishes(course)


def test_a_sandbox_that_is_killed_from_outside_gives_nobody_a_zero(course):
    process = start_slow_class(course)
    with open(f"/proc/{process.pid}/task/{process.pid}/children") as children:
        os.killpg(int(children.read().split()[0]), signal.SIGKILL)
    assert "NOT GRADED: the grader failed" in process.communicate()[0]
    slow = [each for student, each in course.grades().items() if student.startswith("slow")]
    assert {(scores(each)["t"], bool(each.result.problem)) for each in slow} == {(2, False), (None, True)}
    assert_the_next_run_finishes(course)


FILL_THE_DISK = """
import os, shutil, subprocess, sys
from psetkit.sandbox import linux
course, small, psetkit, room = sys.argv[1:]
linux.unshare(linux.NEW_MOUNTS | (linux.NEW_USERS if os.geteuid() else 0))
linux.mount_memory(small, "size=8m")
shutil.copytree(course, small, dirs_exist_ok=True)
with open(f"{small}/filler", "wb") as filler:
    filler.write(bytes(shutil.disk_usage(small).free - int(room)))
assert subprocess.run([psetkit, "grade", "ps"], cwd=small).returncode == 1
os.remove(f"{small}/filler")
shutil.copytree(small, course, dirs_exist_ok=True)
"""


@pytest.mark.parametrize("room", [0, 400_000])
def test_a_full_disk_stops_the_run_and_loses_nothing(course, tmp_path_factory, room):
    for number in range(24):
        course.submit(f"slow-{number}", course.filled(a=f"x = 10 / 7  # {number}"))
    printed = course.command(
        "python", "-c", FILL_THE_DISK, course.root, tmp_path_factory.mktemp("small"), BIN / "psetkit", room
    )
    assert "Traceback" not in printed
    assert "No space left" in printed or "disk is full" in printed
    assert_the_next_run_finishes(course)
