"""A master is corrected while students work. Nobody loses a point for it."""

import hashlib
import shutil

import awkward
import pytest
from building import Scratch, answer, judged, mentions, named, plain_test, scores, supplied, text, write, written


def master(*, prior=2, name="post", level=90, half="/ 2", tolerance="", points=1, more=()):
    return [
        supplied(
            "numbers", f"from psetkit import data_file\nprior = {prior}\nseen = int(data_file('d.txt').read_text())"
        ),
        text(f"Set `{name}`."),
        answer("a1", f"{name} = prior + seen"),
        judged("update", points, f"check.value('{name}')"),
        text("Set `half` to a third of it."),
        answer("a2", f"half = {name} {half}"),
        judged("third", 2, f"check.value('half', follows=['{name}']{tolerance})"),
        text(f"Set `tail` for a {level}% interval."),
        answer("a3", f"tail = (1 - {level} / 100) / 2"),
        judged("interval", 4, "check.value('tail')"),
        written("why", 8, "Because."),
        *more,
    ]


def set_data(course, content):
    write(course.root / "data/d.txt", content)
    settings = (
        f"ASSIGNMENTS = {{'ps': {{'data': ['d.txt']}}}}\nDATA = {{'d.txt': '{hashlib.sha256(content).hexdigest()}'}}"
    )
    write(course.root / "course_config.py", settings)


def without_a_trace(document):
    awkward.forget_all(document)
    return document | {"metadata": {}, "cells": document["cells"][:-1]}


def corrected_course(root):
    course = Scratch(root, master())
    set_data(course, b"10")
    course.run("release")
    old = {"a1": "post = 12", "a2": "half = 4", "a3": "tail = 0.05"}
    course.submit("old", course.filled(**old))
    course.submit("old_no_metadata", without_a_trace(course.filled(**old)))
    course.submit("old_computed", course.filled(**old | {"a1": "post = prior + seen", "a2": "half = post / 3"}))
    course.submit("old_wrong_key", course.filled(**old | {"a2": "half = 6"}))
    course.submit("old_followed", course.filled(**old | {"a1": "post = 15", "a2": "half = 5"}))
    patched = course.filled(a1="posterior = 25", a2="half = 25 / 3", a3="tail = 0.025")

    shutil.rmtree(root / ".psetkit")
    course.write_master(master(prior=5, name="posterior", level=95, half="/ 3", points=16))
    set_data(course, b"20")
    refusal = course.run("release", succeeds=False)
    assert mentions(refusal, "Both", "changed in interval")
    printed = course.run("release", "--new-problem", "interval", "--correction", "third", "--correction", "update")
    new = {"a1": "posterior = 25", "a2": "half = 25 / 3", "a3": "tail = 0.025"}
    course.submit("new", course.filled(**new))
    course.submit("new_no_metadata", without_a_trace(course.filled(**new)))
    course.submit("new_with_old_answers", course.filled(a1="posterior = 12", a2="half = 6", a3="tail = 0.05"))
    named(patched, "numbers")["source"] = named(course.released(), "numbers")["source"]
    course.submit("patched_by_hand", patched)

    # As on a fresh clone: only what git tracks, and the submissions.
    shutil.rmtree(root / ".psetkit")
    (root / "gradebook.db").unlink()
    return course, printed, course.grade()


@pytest.fixture(scope="module")
def corrected(tmp_path_factory):
    return corrected_course(tmp_path_factory.mktemp("versions"))


def test_each_student_is_judged_by_their_own_release_with_todays_key_and_points(corrected):
    found = {student: tuple(scores(grade).values())[:3] for student, grade in corrected[2].items()}
    full = ["old", "old_no_metadata", "old_computed", "new", "new_no_metadata", "patched_by_hand"]
    assert found == dict.fromkeys(full, (16, 2, 4)) | {
        "old_wrong_key": (16, 0, 4),
        "old_followed": (0, 2, 4),
        "new_with_old_answers": (0, 0, 0),
    }
    assert "It mixes releases" in corrected[2]["patched_by_hand"].notes[0]
    assert [student for student, grade in corrected[2].items() if grade.notes or grade.doubts] == ["patched_by_hand"]


def test_release_shows_what_changed_and_puts_no_answer_in_release(corrected):
    course, printed, _ = corrected
    for line in (
        "-prior = 2",
        "+prior = 5",
        "`post` is now called `posterior`.",
        "Cell update goes from 1 to 16 points.",
        "data/d.txt has changed.",
        "This changes the answers to update; third; interval.",
    ):
        assert line in printed
    assert [path.name for path in (course.root / "release").rglob("*") if path.is_file()] == ["ps.ipynb"]
    assert "is unchanged for students" in course.run("release")


def test_a_question_that_a_student_never_saw_is_not_a_zero(tmp_path):
    course = Scratch(tmp_path, master())
    set_data(course, b"10")
    course.run("release")
    course.submit("old", course.filled(a1="post = 12"))
    course.write_master(
        master(more=[answer("a4", "z = 1"), judged("added", 1, "check.value('z')"), written("w", 1, "X")])
    )
    assert mentions(course.run("release"), "added", "new")
    assert [score.question.name for score in course.grade()["old"].scores if score.pending] == ["added", "w"]


def test_a_plain_course_keeps_the_tests_that_fit_the_old_numbers(tmp_path):
    def plain(number):
        hidden = f"### BEGIN HIDDEN TESTS\nassert y == {2 * number}\n### END HIDDEN TESTS"
        return [supplied("numbers", f"x = {number}"), answer("a", "y = 2 * x"), plain_test("t", 1, hidden)]

    course = Scratch(tmp_path, plain(3), plain=True)
    course.run("release")
    course.submit("old", course.filled(a="y = 6"))
    course.submit("old_wrong", course.filled(a="y = 8"))
    course.write_master(plain(4))
    assert mentions(course.run("release"), "changes", "answers", "t")
    course.submit("new", course.filled(a="y = 8"))
    assert {student: each.points for student, each in course.grade().items()} == {"old": 1, "old_wrong": 0, "new": 1}


def restated(numbers, prompt, solution, call="k=1"):
    return [
        supplied("numbers", numbers),
        text(prompt),
        answer("a1", solution),
        judged("first", 1, f"check.value('f({call})', label='`f`')"),
        answer("a2", "z = f(2)"),
        judged("later", 2, "check.value('z')"),
    ]


BEFORE = ("sd = 3", "Scale it.", "f = lambda k: k * sd**2")
RESTATEMENTS = {
    "renamed and changed": ("noise = 5  # once called sd", "Scale it.", "f = lambda k: k * noise**2"),
    "another quantity": ("variance = 4", "Scale it.", "f = lambda k: k * variance"),
    "a new factor": ("sd = 3\nyears = 2", "Scale it.", "f = lambda k: k * sd**2 * years"),
    "reworded": ("sd = 3", "Scale it by the spread.", "f = lambda k: k * sd"),
    "renamed argument": ("sd = 3", "Scale it, given n.", "f = lambda n: n * sd**2", "n=1"),
}


@pytest.mark.parametrize("change", RESTATEMENTS)
def test_a_restated_problem_never_costs_a_right_answer_even_in_a_fresh_clone(tmp_path, change):
    course = Scratch(tmp_path, restated(*BEFORE))
    course.run("release")
    course.submit("right", course.filled(a1="f = lambda k: 9 * k", a2="z = 18"))
    course.submit("wrong", course.filled(a1="f = lambda k: 7 * k", a2="z = f(3)"))
    course.submit("blank", course.released())
    shutil.rmtree(tmp_path / ".psetkit")
    course.write_master(restated(*RESTATEMENTS[change]))

    def outcome():
        return {who: grade.score for who, grade in course.grade().items()}

    # Until the author has said what the change is, the one answer that it matters for is in doubt.
    assert outcome() == {"right": None, "wrong": 0, "blank": 0}
    assert "--new-problem first" in course.run("release", succeeds=False)
    course.run("release", "--new-problem", "first")
    assert outcome() == {"right": 3, "wrong": 0, "blank": 0}
