"""A mistake costs once: both directions of follow-through, and what goes to a person."""

import json
import re
import shutil

import numpy as np
import pytest
from building import Scratch, answer, give_mark, judged, mentions, plain_test, scores, supplied

from psetkit.course.folder import Course
from psetkit.notebooks.loading import load_assignment
from psetkit.records.gradebook import Gradebook
from psetkit.sandbox.binding import bind
from psetkit.sandbox.protocol import Binding
from psetkit.web.marking.answer_view import answer_view
from psetkit.web.marking.queue import waits
from psetkit.web.marking.session import MarkingSession


def working(source):
    return f"\n### BEGIN WORKING\nfrom psetkit import evaluate, formula\n{source}\n### END WORKING"


RIGHT = {
    "spread_code": "def spread(values):\n    return np.std(values, ddof=1) * unit",
    "error_code": "root = len(data) ** 0.5\nerror = spread(data) / root",
    "margin_code": "margin = 2.6 * error\nreach = 7 * root",
    "law_code": "law = '3*a^2 + b'",
    "uses_code": "slope = '6*a'\nheight = 3 * 1.5**2 + 0.25\nverdict = 'high'",
    "steepness_code": "steepness = 12.0",
    "sigma_code": "sigma = 2.5",
    "precision_code": "precision = sigma ** -2\ntable = {'sigma': [sigma, 1.5]}",
    "exceeds_code": "exceeds = [sigma > limit for limit in (1, 2.75)]",
    "cleaning_code": "readings.remove(99.0)",
    "total_code": "total = 0\nfor reading in readings:\n    total += reading\n    share = total / 3",
    "curve_code": "curve = np.poly1d([2, 3, 4]); rise = curve.deriv()(2.0)",
    "reject_code": "reject = False\ncost = 7.5 if reject else 3.25",
}
USES = "slope = formula(law).diff(formula('a'))\nheight = evaluate(law, a=1.5, b=0.25)\n"
USES += "verdict = 'high' if height > 6 else 'low'"
MASTER = [
    supplied("numbers", "import numpy as np\ndata, unit = [1.0, 4.0, 9.0, 11.0, 12.5], 1.25"),
    supplied("more", "readings = [2.0, 99.0, 5.0, 8.5]"),
    answer("spread_code", RIGHT["spread_code"]),
    judged("spread", 1, "check.calls('spread', cases=[([1, 2, 7],)])"),
    answer("error_code", RIGHT["error_code"]),
    judged("error", 1, "check.value('error')"),
    answer("margin_code", RIGHT["margin_code"]),
    judged("margin", 2, "check.value('margin')\ncheck.value('reach')"),
    answer("law_code", RIGHT["law_code"]),
    judged("law", 1, "check.formula('law', over={'a': (1, 2), 'b': (1, 2)})"),
    answer("uses_code", RIGHT["uses_code"] + working(USES)),
    judged(
        "uses",
        3,
        "check.formula('slope', over={'a': (1, 2), 'b': (1, 2)})\ncheck.value('height')\n"
        "check.choice('verdict', options=['high', 'low'])",
    ),
    answer("steepness_code", RIGHT["steepness_code"] + working("steepness = float(slope.subs(formula('a'), 2))")),
    judged("steepness", 1, "check.value('steepness')"),
    answer("sigma_code", RIGHT["sigma_code"]),
    judged("sigma", 1, "check.value('sigma')"),
    answer("precision_code", RIGHT["precision_code"]),
    judged("precision", 2, "check.value('precision')\ncheck.table('table', columns=['sigma'])"),
    answer("exceeds_code", RIGHT["exceeds_code"]),
    judged("exceeds", 1, "check.value('exceeds', shape=(2,))"),
    answer("cleaning_code", RIGHT["cleaning_code"]),
    judged("cleaning", 1, "check.value('readings', shape=(3,))"),
    answer("total_code", RIGHT["total_code"]),
    judged("total", 2, "check.value('total')\ncheck.value('share')"),
    answer("curve_code", RIGHT["curve_code"]),
    judged("curve", 2, "check.value('curve(3.0)', label='The curve')\ncheck.value('rise')"),
    answer("reject_code", RIGHT["reject_code"]),
    judged("reject", 2, "check.value('reject')\ncheck.value('cost')"),
]
FULL = {
    "spread": 1,
    "error": 1,
    "margin": 2,
    "law": 1,
    "uses": 3,
    "steepness": 1,
    "sigma": 1,
    "precision": 2,
    "exceeds": 1,
    "cleaning": 1,
    "total": 2,
    "curve": 2,
    "reject": 2,
}
BIASED = {"spread_code": "def spread(values):\n    return np.std(values) * unit"}
INLINE = BIASED | {"error_code": "root = 5 ** 0.5\nerror = np.std(data) * unit / root"}
WRONG_LAW = {"law_code": "law = '2*a^2 + b'"}
SPY = """
import sys
def spy():
    found = repr(spread([1, 2, 7]))
    print(found); print(found, file=sys.stderr); display({'text/html': found}, raw=True)
    import matplotlib.pyplot as plt
    plt.title(found); plt.show()
    return found
error = spread(data) / len(data)
root = len(data) ** 0.5
raise type('E' + spy().replace('.', '_'), (Exception,), {})(spy())
"""

# What differs from the right answers; the scores that differ from full marks; the questions that go to a person.
CLASS = {
    "right": ({}, {}, []),
    "function": (BIASED, {"spread": 0}, []),
    "function_then_own_mistake": (
        BIASED | {"error_code": "root = 5 ** 0.5\nerror = spread(data) / 5"},
        {"spread": 0, "error": 0},
        [],
    ),
    "function_then_blank": (BIASED | {"error_code": "root = 5 ** 0.5"}, {"spread": 0, "error": 0, "margin": 0}, []),
    "function_returns_a_pair": (
        {"spread_code": "def spread(values):\n    return np.std(values, ddof=1), unit"},
        {"spread": 0},
        [],
    ),
    "stub": ({"spread_code": "def spread(values):\n    return 1.5"}, {"spread": 0, "error": 0, "margin": 1}, []),
    "written_out_again": (INLINE, {"spread": 0, "error": 0}, ["error"]),
    "written_out_again_too": (
        BIASED | {"error_code": "root = 5 ** 0.5\nerror = unit * np.var(data) ** 0.5 / root"},
        {"spread": 0, "error": 0},
        ["error"],
    ),
    "retyped": (
        {"error_code": "root = 5 ** 0.5\nerror = 3.5", "margin_code": "margin = 9.1\nreach = 7 * 5**0.5"},
        {"error": 0},
        [],
    ),
    "unchecked_name": ({"error_code": "root = len(data)\nerror = spread(data) / root"}, {"error": 0}, []),
    "unchecked_name_of_their_own": (
        {"error_code": "n = 5\nerror = spread(data) / n", "margin_code": "margin = 2.6 * error\nreach = 7 * n"},
        {"error": 0, "margin": 1},
        ["margin"],
    ),
    "formula": (WRONG_LAW | {"uses_code": "slope, height, verdict = '4a', 4.75, 'low'"}, {"law": 0}, []),
    "formula_then_own_mistake": (
        WRONG_LAW | {"uses_code": "slope, height, verdict = '2a', 4.75, 'low'"},
        {"law": 0, "uses": 2},
        [],
    ),
    "formula_of_zero": (
        {"law_code": "law = '0'", "uses_code": "slope, height, verdict = '0', 0, 'high'"},
        {"law": 0, "uses": 1},
        [],
    ),
    "formula_that_the_working_holds_in_sympy": (
        {"uses_code": "slope, height, verdict = '5a', 7, 'high'", "steepness_code": "steepness = 10"},
        {"uses": 2},
        [],
    ),
    "formula_that_breaks_the_working": (
        {"uses_code": "slope, height, verdict = '6a + b', 7, 'high'", "steepness_code": "steepness = 12.25"},
        {"uses": 2, "steepness": 0},
        ["steepness"],
    ),
    "whole_number": (
        {"sigma_code": "sigma = 3", "precision_code": "precision = 0.1111\ntable = {'sigma': [3, 1.5]}"},
        {"sigma": 0},
        [],
    ),
    "decisions_all_alike": ({"sigma_code": "sigma = 3", "exceeds_code": "exceeds = [True, True]"}, {"sigma": 0}, []),
    "circle": (
        {
            "margin_code": "margin = 1.5\nreach = margin * 7 * root / (2.6 * error)\n"
            "margin = reach / 7 / root * 2.6 * error"
        },
        {"margin": 1},
        [],
    ),
    "in_place_and_semicolon_and_false": (
        {
            "cleaning_code": "readings.pop()",
            "curve_code": "curve = np.poly1d([5, 3, 4]); rise = curve.deriv()(2.0)",
            "reject_code": "reject = True\ncost = 7.5 if reject else 3.25",
        },
        {"cleaning": 0, "curve": 1, "reject": 1},
        [],
    ),
    "through_a_helper_and_indented": (
        {
            "cleaning_code": "def tidy(values):\n    values.pop()\ntidy(readings)",
            "curve_code": " curve = np.poly1d([5, 3, 4])\n rise = curve.deriv()(2.0)",
        },
        {"cleaning": 0, "curve": 1},
        [],
    ),
    "appended": (
        {"cleaning_code": "kept = readings[1:]\nreadings = []\nreadings.extend(kept)"},
        {"cleaning": 0},
        [],
    ),
    "zeros_that_are_only_looked_at": (
        {"cleaning_code": "readings = np.zeros(3)\nreadings.mean()"},
        {"cleaning": 0, "total": 0},
        [],
    ),
    "one_loop": ({"total_code": RIGHT["total_code"].replace("+= reading", "+= 2 * reading")}, {"total": 0}, ["total"]),
    "function_then_zero": (
        BIASED | {"error_code": "root = 5 ** 0.5\nerror = 0"},
        {"spread": 0, "error": 0, "margin": 1},
        [],
    ),
    "spy": (BIASED | {"error_code": SPY}, {"spread": 0, "error": 0}, []),
}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    course = Scratch(tmp_path_factory.mktemp("follow"), MASTER)
    course.run("release")
    for student, (changes, _, _) in CLASS.items():
        course.submit(student, course.filled(**RIGHT | changes))
    return course, course.grade()


@pytest.mark.parametrize("student", CLASS)
def test_each_mistake_is_charged_once(graded, student):
    _, lost, waiting = CLASS[student]
    grade = graded[1][student]
    assert scores(grade) == FULL | lost, [each.verdicts for each in grade.scores]
    assert [score.question.name for score in grade.scores if score.pending] == waiting


def test_the_working_is_not_released_or_shown_as_the_solution(graded):
    course = graded[0]
    assert "evaluate(law" not in json.dumps(course.released())
    cell = next(each for each in load_assignment(Course.open(course.root), "ps").masters[0].cells if each.working)
    assert cell.model_answer == RIGHT["uses_code"]


def test_like_cases_come_to_a_person_as_one(graded):
    course = Course.open(graded[0].root)
    with Gradebook(course) as gradebook:
        session = MarkingSession(gradebook, load_assignment(course, "ps"))
        question = next(each for each in session.questions.values() if each.name == "error")
        groups = [group for group in session.groups(session.of(question).scores()) if waits(group[0])]
        work = session.work(session.id_of(groups[0][0].student), named=False)
        [earlier] = answer_view(session.views[question.id], groups[0][0], work).earlier
    assert "spread" in earlier
    assert [sorted(score.student for score in group) for group in groups] == [
        ["written_out_again", "written_out_again_too"]
    ]
    assert mentions(groups[0][0].verdicts[0].reason, "may follow", "`spread`")


def test_students_are_told_what_the_marker_decided(graded, tmp_path):
    course = Scratch(shutil.copytree(graded[0].root, tmp_path / "course"))
    decisions = {"written_out_again": (1, "accepted"), "written_out_again_too": (0, "did not accept")}
    for student, (points, _) in decisions.items():
        give_mark(Course.open(course.root), "ps", student, "error", adjustment=points, reason="Checked.")
    course.run("feedback", "ps", *(f"--student={student}" for student in decisions))
    for student, (_, words) in decisions.items():
        assert f"A marker {words} <code>error</code>" in (course.root / f"feedback/{student}/ps/ps.html").read_text()


def test_nothing_but_pass_or_fail_leaves_the_job_that_holds_our_answers(graded):
    course = graded[0]
    course.run("feedback", "ps", "--partial")
    ours, theirs = r"4[._]018", r"3[._]280"
    in_runs = "".join(path.read_text() for path in (course.root / ".psetkit/runs").glob("*.json"))
    assert re.search(rf"E\S*{ours}", in_runs), "the spy did see our function"
    pages = [*course.root.glob("autograded/spy/ps/*"), *course.root.glob("feedback/spy/ps/*")]
    shown = "".join(path.read_text() for path in pages) + repr(graded[1]["spy"])
    assert len(pages) >= 2
    assert re.search(theirs, shown)
    assert not re.search(ours, shown)
    assert shown.count("image/png") == json.dumps(course.graded("spy")).count("image/png") > 0


def test_a_loan_never_holds_the_answer_that_it_judges(graded, monkeypatch):
    from psetkit import workflows
    from psetkit.sandbox.runner import Runner

    lent, run = [], Runner.run

    def watched(self, job, **options):
        lent.extend(job.lent_code)
        return run(self, job, **options)

    monkeypatch.setattr(Runner, "run", watched)
    (graded[0].root / "autograded/function/ps/ps.ipynb").unlink()  # Or a regrade would pass over them.
    workflows.grade(Course.open(graded[0].root), "ps", ["function"])
    assert lent
    assert all("ddof=1" in code and "root" not in code and "margin" not in code for code in lent)


COUNTS = "counts, edges, _ = plt.hist(draws, bins=30)\nplt.axvline(counts.max() / 100)"
DRAWN = [
    supplied(
        "draws", "import matplotlib.pyplot as plt, numpy as np\ndraws = np.random.default_rng(3).normal(size=2000)"
    ),
    answer("counts_code", COUNTS),
    judged(
        "counts",
        3,
        "check.value('counts', shape=(30,))\ncheck.figure(histograms={'the histogram': 'draws'}, labelled=False)\n"
        "check.figure(marks={'the line': 'counts.max() / 100'}, labelled=False)",
    ),
]


def test_a_loan_neither_draws_a_figure_nor_cuts_one_in_two(tmp_path):
    course = Scratch(tmp_path, DRAWN)
    course.run("release")
    wrong = "axes = plt.subplots()[1]\naxes.hist({}, bins=30)\ncounts = np.arange(31)\naxes.axvline(counts.max() / 100)"
    for student, sample in {"once": "draws", "twice": "draws + 2"}.items():
        course.submit(student, course.filled(counts_code=wrong.format(sample)))
    assert {student: scores(grade)["counts"] for student, grade in course.grade().items()} == {"once": 2, "twice": 1}


@pytest.mark.parametrize(
    ("theirs", "solution", "lent"),
    [
        ({"b": 1, "a": 1}, "import pandas as pd\nx = pd.Series({'a': 2, 'b': 3})", {"a": 2, "b": 3}),
        (np.zeros((3, 2)), "x = [[0, 1, 2], [3, 4, 5]]", [[0, 1, 2], [3, 4, 5]]),
    ],
)
def test_a_lent_value_keeps_its_labels_and_its_rows(theirs, solution, lent):
    namespace = {"x": theirs}
    bind(Binding("x", solution=solution), namespace)
    np.testing.assert_equal(namespace["x"], lent)


def test_a_legend_is_judged_on_the_curves_that_follow(tmp_path):
    def drawing(first, second):
        lines = f"plt.plot(x, rise(x), label={first!r})\nplt.plot(x, 2 - rise(x) ** 2, label={second!r})"
        return f"{lines}\nplt.legend()\nplt.show()"

    curves = "{'the supply': '(x, rise(x))', 'the demand': '(x, 2 - rise(x) ** 2)'}"
    master = [
        supplied("s", "import matplotlib.pyplot as plt, numpy as np\nx = np.linspace(0, 1, 200)"),
        answer("a1", "def rise(x):\n    return x**2"),
        judged("rise", 1, "check.calls('rise', cases=[(3.0,)])"),
        answer("a2", drawing("supply", "demand")),
        judged("plot", 3, f"check.figure(curves={curves}, legend=True, labelled=False)"),
    ]
    course = Scratch(tmp_path, master)
    course.run("release")
    for student, labels in {"right": ("supply", "demand"), "swapped": ("demand", "supply")}.items():
        course.submit(student, course.filled(a1="def rise(x):\n    return x**0.5", a2=drawing(*labels)))
    assert {student: scores(grade)["plot"] for student, grade in course.grade().items()} == {"right": 3, "swapped": 2}


PLAIN = [
    answer("a1", "def squares(n):\n    return [i**2 for i in range(1, n + 1)]"),
    plain_test("squares", 1, "assert squares(3) == [1, 4, 9]"),
    answer("a2", "def total(n):\n    return sum(squares(n))"),
    plain_test("total", 2, "assert total(3) == 14"),
    answer("a3", "def half(x):\n    return x / 2\ndef twice(x):\n    return x * 2"),
    plain_test("pair", 1, "assert half(4) == 2 and twice(4) == 8"),
    plain_test("pair_again", 1, "assert half(6) == 3 and twice(6) == 12"),
]


@pytest.mark.parametrize(("setting", "followed"), [("", 0), ("c.Psetkit.follow_through = True", 2)])
def test_one_setting_gives_plain_tests_follow_through(tmp_path, setting, followed):
    course = Scratch(tmp_path, PLAIN, plain=True, settings=setting)
    course.run("release")
    wrong = "def squares(n):\n    return [i**2 for i in range(n)]"
    for student, second in {"once": "sum(squares(n))", "twice": "max(squares(n))"}.items():
        course.submit(student, course.filled(a1=wrong, a2=f"def total(n):\n    return {second}"))
    course.submit("blank", course.filled(a1=wrong, a3="half = lambda x: x / 3\ntwice = lambda x: x * 2"))
    found = {student: scores(grade) for student, grade in course.grade().items()}
    assert {student: each["total"] for student, each in found.items()} == {"once": followed, "twice": 0, "blank": 0}
    assert found["blank"]["pair_again"] == 0, "it tests the wrong function itself"
