"""Raising, printing, scenarios and forbidden functions: in the sandbox, in an ordinary kernel, and in self-checks."""

import sys

import pytest
from building import Scratch, answer, judged, mentions, supplied

from psetkit.course.folder import Course
from psetkit.grading.cells import reference_cells
from psetkit.grading.execution import execute
from psetkit.grading.judge import judge
from psetkit.grading.reference import Reference
from psetkit.notebooks.loading import load_assignment
from psetkit.sandbox.kernels import Kernels
from psetkit.sandbox.protocol import Job, Step
from psetkit.sandbox.runner import Runner
from psetkit.sandbox.start import course_runner

RIGHT = """\
def middle(x):
    if not len(x):
        raise ValueError("empty")
    return sorted(x)[len(x) // 2]
class Tally:
    count = 0
    def add(self, number):
        self.count += number
def report(name):
    print("Hello,", name)"""
WRONG = """\
from numpy import median as m
def middle(x):
    print(x)
    return m(x) if len(x) else None
class Tally:
    def add(self, number):
        raise KeyError(number)
def report(name):
    print("Hi,", name)"""
CHECKS = """\
check.calls("middle", cases=[([7654, 1, 2],)], example=([3, 1, 2],), gives=2,
            without=["np.median"], keeps_arguments=True)
check.raises("middle", error=ValueError, cases=[(np.array([]),)], accepts=[([7654],)], example=([],))
check.calls("Tally", cases=["t = Tally(); t.add(7654); t.count"], example="t = Tally()\\nt.add(2)\\nt.count", gives=2)
check.prints("report", cases=[("7654",)], example=("Ada",), gives="Hello, Ada")"""
REASONS = [
    ("`middle`", "input 1", "uses `np.median`"),
    ("`middle`", "input 2", "raises nothing", "ValueError"),
    ("`Tally`", "scenario 1", "KeyError"),
    ("`report`", "input 1", "wrong text"),
]


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    cells = [supplied("imports", "import numpy as np"), answer("code", RIGHT), judged("t", 4, CHECKS)]
    return Course.open(Scratch(tmp_path_factory.mktemp("functions"), cells).root)


@pytest.fixture(scope="module")
def master(course):
    return load_assignment(course, "ps").masters[0]


@pytest.fixture(scope="module")
def sandbox(course):
    with course_runner(course, ["ps"]) as runner:
        yield runner


def answered(master, source):
    return reference_cells(master, {master.cells[master.position_by_name["code"]]: source})


def assert_each_mentions(lines, facts):
    for line, own in zip(lines, facts, strict=True):
        assert mentions(line, *own)


def test_both_routes_give_the_same_reasons_and_show_no_hidden_input(course, master, sandbox, tmp_path):
    key = Reference(master, sandbox, {}).key
    for runner in (sandbox, Runner(Kernels(course.limits, sys.executable), tmp_path, jobs=1)):
        execution = execute(runner, answered(master, WRONG), {})
        reasons = [each.reason for each in judge(execution, key)["t"]]
        assert_each_mentions(reasons, REASONS)
        assert "7654" not in str(reasons)
        assert not any(reply.outputs for reply in execution.replies.values())
        assert all(each.passed for each in judge(execute(runner, answered(master, RIGHT), {}), key)["t"])
    assert "7654" not in str(master.release)


def test_each_has_a_self_check(master, sandbox):
    def printed(source):
        cells = [cell for cell in answered(master, source) if cell.is_code]
        steps = sandbox.run(Job(tuple(Step(cell.source) for cell in cells), {})).steps
        return "".join(output.text for output in steps[-2].outputs)

    assert_each_mentions(
        printed(RIGHT).splitlines(),
        [
            ("ok   middle is right", "([3, 1, 2])", "other inputs"),
            ("ok   middle is right", "([])"),
            ("ok   Tally is right", "`t = Tally(); t.add(2); t.count`"),
            ("ok   report is right", "('Ada')"),
        ],
    )
    assert_each_mentions(
        printed(WRONG).splitlines()[-3:],
        [
            ("FIX  middle", "`np.median`", "([3, 1, 2])"),
            ("FIX  Tally", "KeyError", "`t = Tally(); t.add(2); t.count`", 2),
            ("FIX  report", "'Hi, Ada'", "('Ada')", "'Hello, Ada'"),
        ],
    )
    assert mentions(printed(RIGHT.replace("raise", "return")), "FIX  middle", "raises nothing", "([])")
