"""Points that are not the student's to lose: to what only Colab has, and to one mistake that spoils two answers."""

import pytest
from building import Scratch, answer, judged, scores, supplied

RIGHT = {
    "a_size": "size = 2 / 3",
    "a_power": "power = size ** 40 * 1e7\nmore = power + 0.001",
    "a_moments": "squares = [x**2 for x in data]\ntotal = sum(squares) / 7\nlargest = max(squares) / 7",
    "a_plot": "ys = 2 * xs\ntop = ys.max()\nplt.plot(xs, ys)\nplt.show()",
    "a_tidy": "def tidy(values):\n    values.pop()\ntidy(rows)",
    "a_mean": "mean = sum(rows) / len(rows)",
}
MASTER = [
    supplied("given", "import matplotlib.pyplot as plt, numpy as np\nxs = np.linspace(0, 1, 50)"),
    supplied(
        "more",
        "data, rows = [1.5, 2.5, 4.0], [2.0, 5.5, 8.0, 99.0]\nADDRESS = 'https://data.invalid/rows.txt'",
    ),
    answer("a_size", RIGHT["a_size"]),
    judged("size", 1, "check.value('size')"),
    answer("a_power", RIGHT["a_power"]),
    judged("power", 2, "check.value('power')\ncheck.value('more')"),
    answer("a_moments", RIGHT["a_moments"], "# slip: Square them.\n# - x**2\n# + x**3"),
    judged("moments", 2, "check.value('total')\ncheck.value('largest')"),
    answer("a_plot", RIGHT["a_plot"]),
    judged("plot", 2, "check.value('top')\ncheck.figure(curves={'the line': '(xs, ys)'}, labelled=False)"),
    answer("a_tidy", RIGHT["a_tidy"]),
    judged("tidy", 1, "check.value('rows', shape=(3,))"),
    answer("a_mean", RIGHT["a_mean"]),
    judged("mean", 1, "check.value('mean')"),
]
FULL = {"size": 1, "power": 2, "moments": 2, "plot": 2, "tidy": 1, "mean": 1}
CUBES = RIGHT["a_moments"].replace("**2", "**3")
# Nothing here opens a connection, and no program is found, whatever the machine has.
OFFLINE = "from urllib.error import URLError\ndef urlopen(address):\n    raise URLError('offline')\n"
CATCHING = (
    "def load(path):\n    try:\n        return float(open(path).read())\n    except OSError:\n        return 1.5\n"
)
# With this flag, the name is refused without being looked up.
LOOKUP = "import socket\ntry:\n    socket.getaddrinfo('no number', 0, flags=socket.AI_NUMERICHOST)\nexcept:\n    pass\n"
NO_PROGRAMS = "import os\nos.environ['PATH'] = ''\n"

# What differs from the right answers; the scores that differ from full marks; the questions that go to a person.
CLASS = {
    "rounded": ({"a_size": "size = 0.6667"}, {}, []),
    "shared_name": ({"a_moments": CUBES}, {"moments": 1}, []),
    "shared_name_of_their_own": ({"a_moments": CUBES.replace("squares", "s")}, {"moments": 0}, ["moments"]),
    "shared_with_a_figure": ({"a_plot": RIGHT["a_plot"].replace("2 *", "3 *")}, {"plot": 1}, []),
    "not_drawn": ({"a_plot": "z = 3 * xs\ntop = z.max()\nplt.plot(xs, 4 * xs)"}, {"plot": 0}, []),
    "two_mistakes": ({"a_moments": RIGHT["a_moments"].replace("7", "8")}, {"moments": 0}, []),
    "two_typed_in": ({"a_moments": "total, largest = 2.5, 3.5"}, {"moments": 0}, []),
    "shared_placeholder": ({"a_moments": RIGHT["a_moments"].replace("[x**2 for x in data]", "[]")}, {"moments": 0}, []),
    "changed_by_a_call": ({"a_tidy": "rows = [5.5, 8.0, 99.0]", "a_mean": "mean = 37.5"}, {"tidy": 0}, []),
    "network": ({"a_mean": f"{OFFLINE}mean = urlopen('x')"}, {"mean": 0}, ["mean"]),
    "network_caught": (
        {"a_mean": f"{OFFLINE}try:\n    mean = urlopen('x')\nexcept OSError:\n    mean = 1.5"},
        {"mean": 0},
        ["mean"],
    ),
    "lookup_caught": ({"a_mean": f"{LOOKUP}mean = 1.5"}, {"mean": 0}, ["mean"]),
    "lookup_of_no_matter": ({"a_size": f"{LOOKUP}size = 2 / 3", "a_mean": "mean = 1.5"}, {"mean": 0}, []),
    "address_passed_in": ({"a_mean": f"{CATCHING}mean = load('https://data.invalid')"}, {"mean": 0}, ["mean"]),
    "address_supplied": ({"a_mean": f"{CATCHING}mean = load(ADDRESS)"}, {"mean": 0}, ["mean"]),
    "no_address": ({"a_mean": f"{CATCHING}mean = load('rows.txt')"}, {"mean": 0}, []),
    "pandas_own_engine": (
        {"a_mean": "try:\n    mean = pd.read_csv('x', engine='python')\nexcept Exception:\n    mean = 1.5"},
        {"mean": 0},
        [],
    ),
    "library_caught": (
        {"a_mean": "def f():\n    return pd.read_html('')\ntry:\n    mean = f()\nexcept Exception:\n    mean = 1.5"},
        {"mean": 0},
        ["mean"],
    ),
    "rare_library_caught": (
        {"a_mean": "try:\n    mean = pd.read_iceberg('x')\nexcept (AttributeError, ImportError):\n    mean = 1.5"},
        {"mean": 0},
        ["mean"],
    ),
    "import_met": (
        {"a_mean": "try:\n    import math\n    mean = 1.5\nexcept ImportError:\n    mean = 2.5"},
        {"mean": 0},
        [],
    ),
    "download": ({"a_mean": "!wget rows.txt\nmean = float(open('rows.txt').read())"}, {"mean": 0}, ["mean"]),
    "latex": (
        {"a_mean": f"{NO_PROGRAMS}plt.title('x', usetex=True)\nplt.tight_layout()\n{RIGHT['a_mean']}"},
        {"mean": 0},
        ["mean"],
    ),
    "film": (
        {
            "a_mean": f"{NO_PROGRAMS}from matplotlib.animation import FuncAnimation\n"
            f"FuncAnimation(plt.figure(), print, 2).to_html5_video()\n{RIGHT['a_mean']}"
        },
        {"mean": 0},
        ["mean"],
    ),
    "own_errors": ({"a_mean": "try:\n    1 / 0\nexcept ArithmeticError:\n    mean = latex"}, {"mean": 0}, []),
}


@pytest.fixture(scope="module")
def grades(tmp_path_factory):
    course = Scratch(tmp_path_factory.mktemp("losses"), MASTER)
    course.command("nbgrader", "generate_assignment", "ps")
    for student, (changes, _, _) in CLASS.items():
        course.submit(student, course.filled(**RIGHT | changes))
    return course.grade()


@pytest.mark.parametrize("student", CLASS)
def test_what_is_lost_and_what_waits(grades, student):
    grade = grades[student]
    waiting = [score.question.name for score in grade.scores if score.pending]
    lost = {name: points for name, points in scores(grade).items() if points != FULL[name]}
    assert (lost, waiting) == CLASS[student][1:], ([each.verdicts for each in grade.scores], grade.doubts)


def test_a_slip_in_a_shared_name_keeps_its_hint(grades):
    [moments] = (score for score in grades["shared_name"].scores if score.question.name == "moments")
    assert [(each.hint, each.followed) for each in moments.verdicts] == [("Square them.", False), ("", True)]


def test_rounding_is_not_called_a_mistake(grades):
    assert not any(each.reason or each.followed for score in grades["rounded"].scores for each in score.verdicts)
