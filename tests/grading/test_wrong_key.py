"""A class that is right where the master is wrong: the alert, the report, and accepting their answer."""

import json
import shlex
import shutil

import pytest
from bs4 import BeautifulSoup
from building import Scratch, answer, judged, mentions, plain_test, scores, write
from click.testing import CliRunner
from functions import declare, evidence

from psetkit import web, workflows
from psetkit.cli import psetkit
from psetkit.course.folder import Course
from psetkit.grading.acceptance import Acceptance, AcceptedAnswer
from psetkit.grading.key import Comparer, Key
from psetkit.notebooks.loading import load_assignment
from psetkit.records.decisions import ConfirmedKey
from psetkit.records.grades import State
from psetkit.records.key_alerts import key_alert, key_alerts

ASKED = "assert triple(2) == {0}\nassert triple(0.5) == {0} / 4"


def master(rate="0.5", power=3, times=2):
    return [
        answer("rate_code", f"rate = {rate}"),
        judged("rate", 1, "check.value('rate', digits=2)"),
        answer("uses_code", "cost = 8 * rate\nsize = 'high' if cost > 3 else 'low'"),
        judged("uses", 2, "check.value('cost')\ncheck.choice('size', options=['high', 'low'])"),
        answer("total_code", "total = cost + 1"),
        plain_test("total", 1, f"assert abs(total - 8 * {rate} - 1) < 0.05"),
        answer("grow_code", f"def grow(x):\n    return x ** {power}"),
        judged("grow", 2, "check.calls('grow', cases=[(2.5,), (3.5,)])"),
        answer("grown_code", "grown = grow(1.5) + 1"),
        judged("grown", 1, "check.value('grown')"),
        answer("triple_code", f"def triple(x):\n    return {times} * x"),
        plain_test("triple", 1, ASKED.format(2 * times)),
        answer("hard_code", "def hard(x):\n    return x + 0.5"),
        plain_test("hard", 1, "assert hard(1) == 1.5"),
    ]


RIGHT = {
    "rate_code": "rate = 0.25",
    "uses_code": "cost = 8 * rate\nsize = 'high' if cost > 3 else 'low'",
    "total_code": "total = cost + 1",
    "grow_code": "def grow(x):\n    return x * x",
    "grown_code": "grown = grow(1.5) + 1",
    "triple_code": "def triple(x):\n    return 3 * x",
}
FULL = {"rate": 1, "uses": 2, "total": 1, "grow": 2, "grown": 1}
# What differs from the right answers. Once those are accepted: the points that differ, and what goes to a person.
CLASS = {
    "a-right": ({}, {}, []),
    "b-roughly": ({"rate_code": "rate = 0.2519"}, {}, []),
    "c-retyped": (
        {"uses_code": "cost, size = 2.0, 'low'", "total_code": "total = 3", "grown_code": "grown = 3.25"},
        {"total": 0, "grown": 0},
        ["total", "grown"],
    ),
    "d-second-mistake": ({"uses_code": "cost = 9 * rate\nsize = 'low'"}, {"uses": 1, "total": 0}, []),
    "e-skipped": (
        {"rate_code": "", "uses_code": "cost, size = 2.0, 'low'", "grow_code": "def grow(x):\n    return 7 * x"},
        {"rate": 0, "grow": 0},
        [],
    ),
    "f-as-the-key": (
        {"rate_code": "rate = 0.5", "uses_code": "cost, size = 8 * rate, 'low'", "grown_code": "grown = grow(1.5) + 1"},
        {"uses": 1},
        ["uses"],
    ),
}


def alerts(course):
    return {each.question.name: each for each in key_alerts(workflows.status(Course.open(course.root), "ps"))}


def points(grade):
    return {name: value for name, value in scores(grade).items() if name in FULL}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    course = Scratch(tmp_path_factory.mktemp("wrong-key"), master())
    release = load_assignment(Course.open(course.root), "ps").masters[0].release
    write(course.root / "release" / "ps" / "ps.ipynb", release)
    for number, (student, (changes, _, _)) in enumerate(CLASS.items()):
        course.submit(student, course.filled(**RIGHT | changes, hard_code=f"def hard(x):\n    return x + {number}"))
    course.printed = course.run("grade", "ps")
    path = web.write_report(Course.open(course.root), "ps").path
    course.report = BeautifulSoup(path.read_bytes(), "html.parser")
    return course


@pytest.fixture(scope="module")
def accepted(graded, tmp_path_factory):
    course = Scratch(shutil.copytree(graded.root, tmp_path_factory.mktemp("accepted") / "course"))
    workflows.remedy(Course.open(course.root), "ps", "rate", "accept", student="a-right")
    course.state_before_grading = course.grades()["b-roughly"].state
    [command] = [each.text for each in graded.report.select(".suspect .command") if "grow --accept" in each.text]
    course.run(*shlex.split(command)[1:])
    course.by_student = course.grades()
    return course


@pytest.mark.parametrize(("theirs", "is_accepted"), [(3.14159265, True), (3.1415927, True), (3.1425, False)])
def test_an_accepted_answer_is_held_to_its_checks_own_digits(theirs, is_accepted):
    check = declare("value", "x", digits=7)
    [probe] = check.probes()
    [right], [accepted], found = (evidence([probe], f"x = {x}") for x in (2.718281828, 3.14159265, theirs))
    comparer = Comparer(Key(evidence={check.id: {probe.id: right}}, failed_plain_tests=()))
    answer = AcceptedAnswer(1, "`x`", "3.142", json.dumps({probe.id: accepted}))
    places = Acceptance(check, comparer, [[answer]]).places_given(found, comparer.judge(check, found))
    assert bool(places) == is_accepted


def test_the_alert_names_each_wrong_key_and_not_the_hard_question(graded):
    found = alerts(graded)
    assert list(found) == ["rate", "grow", "triple"]
    miss = found["triple"].largest.example.miss
    assert (miss.key, miss.answer) == ("triple(2): 4; triple(0.5): 1", "triple(2): 6; triple(0.5): 1.5")


def test_it_reaches_whoever_gives_grades_out(graded, tmp_path, monkeypatch):
    course = Scratch(shutil.copytree(graded.root, tmp_path / "course"))
    monkeypatch.chdir(course.root)
    status, exported = (CliRunner().invoke(psetkit, command).output for command in ("status ps", "export ps --partial"))
    assert "Wrote" in exported
    for printed in (graded.printed, status, exported.partition("Wrote")[0]):
        assert "THE KEY MAY BE WRONG" in printed
        assert mentions(printed, "4 of 5", "1 passed")
        assert mentions(printed, "The key", 0.5) and mentions(printed, "The class", 0.25)


def test_the_report_shows_both_values_and_leads_with_the_master(graded):
    section = graded.report.select_one(".suspect")
    assert [each.text for each in section.select(".given")] == ["0.5", "0.25"]
    assert [each.text for each in section.select(".command")] == [
        "psetkit release ps",
        "psetkit grade ps",
        "psetkit remedy ps rate --accept a-right",
        "psetkit remedy ps rate --key-is-right",
    ]


def test_a_key_that_is_said_to_be_right_raises_no_alert_until_that_is_undone(graded, tmp_path, monkeypatch):
    course = Scratch(shutil.copytree(graded.root, tmp_path / "course"))
    monkeypatch.chdir(course.root)
    before, scores = course.grades(), [case.score for case in alerts(course)["rate"].largest.cases]
    assert CliRunner().invoke(psetkit, "remedy ps rate --key-is-right").exit_code == 0
    assert list(alerts(course)) == ["grow", "triple"]
    assert [each.score for each in course.grades().values()] == [each.score for each in before.values()]
    assert key_alert(scores, [ConfirmedKey(scores[0].question.id, "`rate`", "0.75")])
    assert "no alert" in CliRunner().invoke(psetkit, "remedy ps hard --key-is-right").output
    workflows.remedy(Course.open(course.root), "ps", "rate", "undo")
    assert "rate" in alerts(course)


@pytest.mark.parametrize("student", CLASS)
def test_an_accepted_answer_carries_into_later_questions(accepted, student):
    _, lost, to_a_person = CLASS[student]
    grade = accepted.by_student[student]
    assert points(grade) == FULL | lost
    assert [each.question.name for each in grade.scores if each.pending] == to_a_person


def test_only_a_real_mistake_is_called_one(accepted):
    [(student, verdict)] = [
        (student, verdict)
        for student, grade in accepted.by_student.items()
        for score in grade.scores
        for verdict in score.verdicts
        if verdict.followed or "follow" in verdict.reason
    ]
    assert (student, verdict.label, verdict.followed) == ("e-skipped", "`grown`", True)
    assert "your `grow`" in verdict.reason
    assert list(alerts(accepted)) == ["triple"]


def test_no_grade_is_final_between_a_remedy_and_its_regrade(accepted):
    assert accepted.state_before_grading is State.STALE


def test_undoing_it_undoes_all_that(graded, accepted, tmp_path):
    course = Scratch(shutil.copytree(accepted.root, tmp_path / "course"))
    workflows.remedy(Course.open(course.root), "ps", "rate", "undo")
    assert course.grades()["a-right"].state is State.STALE
    course.run("remedy", "ps", "grow", "--undo")
    after, before = ([grade.result.answers for grade in each.grades().values()] for each in (course, graded))
    assert after == before
