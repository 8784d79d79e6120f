"""The answer key as plain data, and when the reference is run for it."""

import json

import pytest
from building import Scratch, answer, judged, plain_test

from psetkit.checks.values import Value
from psetkit.course.folder import Course
from psetkit.grading.cells import reference_cells
from psetkit.grading.execution import execute
from psetkit.grading.judge import judge
from psetkit.grading.key import Key
from psetkit.grading.reference import Reference
from psetkit.notebooks.loading import load_assignment
from psetkit.sandbox.start import course_runner

SOLUTION = "x = 2.5\ny = 2 * x\nz = [y + x, float('inf')]"
SLIPS = "# slip: Look again.\n# - 2.5\n# + 3.5\n# slip: Not a number.\n# - 2.5\n# + float('nan')"
CHECKS = "check.value('x')\ncheck.value('y', follows=['x'])\ncheck.value('z', shape=(2,), follows=['y', 'x'])"


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    cells = [answer("a", SOLUTION, SLIPS), judged("t", 3, CHECKS), plain_test("broken", 1, "assert False")]
    return Course.open(Scratch(tmp_path_factory.mktemp("key"), cells).root)


@pytest.fixture(scope="module")
def runner(course):
    with course_runner(course, ["ps"]) as runner:
        yield runner


def loaded(course):
    return load_assignment(course, "ps").masters[0]


def run(master, runner, source):
    return execute(runner, reference_cells(master, {master.cells[master.position_by_name["a"]]: source}), {})


def test_a_key_survives_json_and_judges_a_master_that_is_loaded_afresh(course, runner):
    shipped = json.dumps(Reference(loaded(course), runner, {}).key_with_slips().model_dump())
    key = Key.model_validate(json.loads(shipped))
    assert json.dumps(key.model_dump()) == shipped
    assert "Infinity" in shipped and "NaN" in shipped
    assert list(key.evidence) == ["t/0", "t/1", "t/2"]

    master = loaded(course)
    assert all(verdict.passed for verdict in judge(run(master, runner, SOLUTION), key)["t"])
    verdicts = judge(run(master, runner, SOLUTION.replace("2.5", "3.5")), key)
    assert [(each.passed, each.hint) for each in verdicts["t"]] == [(False, "Look again."), (False, ""), (False, "")]
    assert verdicts["broken"][0].undecided


def test_follow_through_binds_each_name_where_the_cell_sets_it(course, runner):
    master = loaded(course)
    verdicts = judge(run(master, runner, "x, y, z = 4, 9, [13, float('inf')]"), Reference(master, runner, {}))
    assert [each.followed for each in verdicts["t"]] == [False, False, True]


def test_slips_wait_for_a_wrong_answer_and_an_answer_is_judged_once(course, runner, monkeypatch):
    master = loaded(course)
    reference = Reference(master, runner, {})
    variants, compared = [], []
    run_variant, compare = reference.excerpt, Value.judge
    monkeypatch.setattr(reference, "excerpt", lambda *a, **k: variants.append(a) or run_variant(*a, **k))
    monkeypatch.setattr(Value, "judge", lambda *given: compared.append(given) or compare(*given))
    for _ in range(3):
        judge(run(master, runner, SOLUTION), reference)
    assert (len(variants), len(compared)) == (0, 3)
    for _ in range(2):
        judge(run(master, runner, "x = 9"), reference)
    assert len(variants) == 2
