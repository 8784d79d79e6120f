import json

import nbclient
import nbformat
import pytest
from building import (
    Scratch,
    answer,
    cell,
    code,
    judged,
    mentions,
    named,
    plain_test,
    printed_by,
    read,
    supplied,
    text,
    written,
)

from psetkit.course.folder import Course
from psetkit.errors import PsetkitError
from psetkit.notebooks.loading import load_assignment


def master():
    solution = answer(
        "code",
        "p = 0.25  # SECRET\nv = [1.5, 2.5]\nf = 'x^2'\npick = 'b'\ndef g(x):\n    return x",
        "# slip: SECRET hint\n# - 0.25\n# + 0.5",
    )
    solution["metadata"] |= {"tags": ["SECRET"], "note": "SECRET"}
    solution["outputs"] = [{"output_type": "stream", "name": "stdout", "text": "SECRET"}]
    essay = written("essay", 2, "SECRET ![](attachment:model.png)", "- (2) SECRET item")
    essay["attachments"] = {"model.png": {"image/png": "SECRET"}}
    outside = written("outside", 1, "Keep this.\n=== BEGIN SOLUTION ===\nSECRET\n=== END SOLUTION ===", "- (1) SECRET")
    checks = """\
check.value('p', within=(0, 1))  # SECRET
check.value('v', shape=(2,))
check.formula('f', over={'x': (1, 7654)})
check.choice('pick', options=['a', 'b'])
check.calls('g', cases=[(7654,)], example=(1,), returns=())"""
    return [
        text("Due {{due}}"),
        supplied("setup", "import matplotlib.pyplot as plt"),
        solution,
        judged("values", 5, checks),
        answer("plot", "plt.plot([0, 1])\nplt.xlabel('x')\nplt.ylabel('y')"),
        judged("figure", 1, "check.figure()"),
        plain_test("hidden_only", 1, "### BEGIN HIDDEN TESTS\nassert p == 0.25, 'SECRET'\n### END HIDDEN TESTS"),
        essay,
        outside,
    ]


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    settings = "ASSIGNMENTS['ps']['due'] = '2027-02-19 23:59'\nCOURSE = {'time_zone': 'America/Chicago'}"
    course = Scratch(tmp_path_factory.mktemp("release"), master(), settings=settings)
    path = course.root / "source/ps/ps.ipynb"
    path.write_text(json.dumps(read(path) | {"metadata": read(path)["metadata"] | {"widgets": {"state": "SECRET"}}}))
    course.run("release")
    return course


def test_nothing_hidden_survives(course):
    released = course.released()
    nbformat.validate(nbformat.from_dict(released))
    for secret in ("SECRET", "7654", "0.25", "import psetkit", "from psetkit", "BEGIN"):
        assert secret not in json.dumps(released)
    assert named(released, "outside")["source"].strip() == "Keep this.\nYOUR ANSWER HERE"
    assert named(released, "hidden_only")["source"].startswith("# This cell holds hidden tests")
    assert released["cells"][0]["source"] == "Due Friday 19 February 2027, 23:59 CST"


def test_stock_nbgrader_writes_the_same_bytes(course):
    path = course.root / "release/ps/ps.ipynb"
    ours = path.read_bytes()
    course.command("nbgrader", "generate_assignment", "ps", "--force")
    assert path.read_bytes() == ours


def self_checks(course, **answers):
    notebook = nbformat.from_dict(course.filled(**answers))
    nbclient.execute(notebook, cwd=course.root)
    return {name: printed_by(named(notebook, name)) for name in ("values", "figure", "psetkit-checklist")}


def test_the_blank_release_runs_and_says_what_is_missing(course):
    printed = self_checks(course)
    assert mentions(printed["values"], "FIX", "p", "not defined")
    assert mentions(printed["figure"], "FIX", "not been shown")
    assert "Not ready: values, figure" in printed["psetkit-checklist"]


def test_self_checks_name_the_fault_of_form(course):
    wrong = "p = 1.5\nv = [1, 2, 3]\nf = 'y^2'\npick = 'c'\ndef g(x):\n    print(x)"
    printed = self_checks(course, code=wrong, plot="plt.plot([0, 1])\nplt.xlabel('x')")
    for fault in ("p goes above 1", "v has shape (3,), but it should have shape (2,)", "`y`", "one of 'a', 'b'"):
        assert fault in printed["values"]
    assert "g returns None" in printed["values"]
    assert "lacks a y-axis label" in printed["figure"]


def test_self_checks_say_nothing_of_whether_an_answer_is_right(course):
    wrong = "p = 0.9\nv = (7, 7)\nf = '2x'\npick = 'a'\ndef g(x):\n    return 0"
    printed = self_checks(course, code=wrong, plot="plt.bar([1], [2])\nplt.xlabel('a')\nplt.ylabel('b')")
    assert "FIX" not in "".join(printed.values())
    assert "f is read as 2*x" in printed["values"]
    assert printed["psetkit-checklist"].startswith("Every")


def hidden(begin, end):
    return plain_test("t", 1, f"{begin}\nassert x == 1\n{end}")


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (hidden("### BEGIN HIDEN TESTS", "### END HIDEN TESTS"), "cell t: .*misspelt BEGIN HIDDEN TESTS"),
        (hidden("### BEGIN HIDDEN TEST", "### END HIDDEN TEST"), "cell t: .*misspelt"),
        (hidden("# begin hidden tests", "# end hidden tests"), "cell t: .*misspelt"),
        (hidden("### BEGIN  HIDDEN TESTS", "### END HIDDEN TESTS"), "cell t: .*misspelt"),
        (hidden("### START HIDDEN", "### STOP HIDDEN"), "cell t: .*misspelt"),
        (hidden("### BEGIN_HIDDEN_TESTS", "### END_HIDDEN_TESTS"), "cell t: .*misspelt"),
        (hidden("### BEGIN HIDDEN TESTS", ""), "cell t: BEGIN HIDDEN TESTS is never closed"),
        (hidden("", "### END HIDDEN TESTS"), "cell t: no BEGIN HIDDEN TESTS comes before"),
        (code("### BEGIN SOLUTION\nx = 1\n### END SOLUTION"), "cell 1, which starts .*belongs in an answer cell"),
        (code("### BEGIN SOLUTOIN\nx = 1\n### END SOLUTOIN"), "misspelt BEGIN SOLUTION"),
        (text("=== BEGIN RUBRIC ===\n- (1) x\n=== END RUBRIC ==="), "belongs in a manually graded cell"),
        (plain_test("t", 1, "from psetkit import check\ncheck.value('x')"), "cell t: .*must come after"),
        (judged("t", 1, "check.valu('x')"), "cell t: in `check.valu.*no attribute 'valu'"),
        (judged("t", 1, "check.value('x', digit=3)"), "cell t: .*unexpected keyword argument 'digit'"),
        (judged("t", 1, "check.value(x)"), "cell t: .*put an expression in quotes"),
        (judged("t", 1, "check.value('x', points=2)"), "cell t: the cell is worth 1 points"),
        (written("w", 1, "Model", "1 point for it"), "cell w: the rubric line"),
        (answer("a", "x = 1", "# slip: Hint\n# - y\n# + z"), "cell a: a variant replaces 'y'"),
        (cell("markdown", "Text", "w", grade=True, points=1), "'w' is not marked as a solution cell"),
    ],
)
def test_a_mistake_in_a_master_names_the_cell(tmp_path, bad, message):
    Scratch(tmp_path, [bad])
    with pytest.raises(PsetkitError, match=message):
        load_assignment(Course.open(tmp_path), "ps", guarded=True)


def test_ordinary_prose_is_not_taken_for_a_marker(tmp_path):
    prose = "## Solution\n### The solution\n# Hidden tests\nBegin with the solution of 1.\n# Rubric\nNo solution"
    Scratch(tmp_path, [text(prose)])
    assert load_assignment(Course.open(tmp_path), "ps", guarded=True).masters[0].cells[0].released == prose


def test_a_refused_master_keeps_its_earlier_release(tmp_path):
    course = Scratch(tmp_path, [answer("a", "x = 1"), hidden("### BEGIN HIDDEN TESTS", "### END HIDDEN TESTS")])
    course.run("release")
    before = course.released()
    course.write_master([answer("a", "x = 1"), hidden("### BEGIN HIDEN TESTS", "### END HIDEN TESTS")])
    assert "misspelt" in course.run("release", succeeds=False)
    assert course.released() == before
