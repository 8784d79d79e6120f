"""`without=`: a function that the question rules out, under any name."""

import sys
from types import ModuleType

import numpy as np
import pytest
from functions import declare, faults

from psetkit.checks.base import CheckError

OWN = "def f(x):\n    return (min(x) + max(x)) / 2"


def fault(answer, *forbidden):
    return faults(declare("calls", cases=[([1.0, 3.0],)], without=forbidden or ["np.median"]), OWN, answer)[0]


@pytest.mark.parametrize(
    "answer",
    [
        "f = lambda x: np.median(x)",
        "f = np.median",
        "from numpy import median as m\nf = lambda x: m(x)",
        "from numpy import *\nf = lambda x: median(x)",
        "import numpy as other\nf = lambda x: other.median(x)",
        "def f(x):\n    from numpy import median as m\n    return m(x)",
        "f = lambda x: getattr(np, 'med' + 'ian')(x)",
        "f = lambda x: vars(np)['median'](x)",
        "f = lambda x: eval('np.median(x)')",
        "helper = lambda x: np.median(x)\nf = lambda x: helper(x)",
        "def f(x, m=np.median):\n    return np.apply_along_axis(m, 0, x)",
        "f = (lambda m: lambda x: m(x))(np.median)",
        "import functools\nf = functools.partial(np.median, axis=0)",
        "m = np.vectorize(np.median, signature='(n)->()')\nf = lambda x: m(x)",
        "f = lambda x: np.apply_along_axis(np.median, 0, x)",
        "import pandas as pd\nf = lambda x: pd.Series(x).groupby([0, 0]).agg(np.median)[0]",
        "ways = {'m': np.median}\nf = lambda x: np.apply_along_axis(ways['m'], 0, x)",
        "class Tools:\n    m = staticmethod(np.median)\nf = lambda x: Tools.m(x)",
        "from concurrent.futures import *\nf = lambda x: ThreadPoolExecutor().submit(lambda: np.median(x)).result()",
    ],
)
def test_it_is_seen_through_any_alias(answer):
    assert "uses `np.median`" in fault(answer)
    assert type(np) is ModuleType
    assert sys.getprofile() is None


@pytest.mark.parametrize(
    "answer",
    [
        f"{OWN}  # Not np.median(x).",
        f"{OWN}\nother = lambda x: np.median(x)\nassert f([1, 3]) == np.median([1, 3])",
        f"from numpy import median\n{OWN}",
        "def median(x):\n    'Like np.median.'\n    return sum(x) / 2\nf = lambda x: median(x)",
        "def f(x):\n    median = np.sort(x).mean()\n    return median",
        "f = lambda x: min(x) + stats.median_abs_deviation(x)",
        "ways = {'mean': np.mean, 'median': np.median}\nf = lambda x: ways['mean'](x)",
    ],
)
def test_a_mention_another_questions_use_and_a_librarys_own_use_are_allowed(answer):
    assert fault(answer) == ""


@pytest.mark.parametrize(
    ("name", "uses", "does_not"),
    [
        ("sorted", "next(map(sorted, [x]))[0] + 1", "np.sort(x)[0] + 1"),
        ("list.sort", "x.sort() or 2", "np.array(x).sort() or 2"),
        ("np.ndarray.mean", "np.array(x).mean()", "np.mean(x)"),
        ("np.add", "alias(1, 1)", "np.sum(x) / 2"),
        ("np.linalg.solve", "np.linalg.solve([[1]], [2])", "np.linalg.inv([[0.5]])"),
        ("pd.Series.median", "pd.Series(x).median()", "pd.Series(x).mean()"),
        ("stats.norm.mean", "stats.norm.mean(2)", "stats.expon.mean(1)"),
        ("collections.Counter", "len(collections.Counter(x))", "len(set(x))"),
    ],
)
def test_built_ins_methods_and_classes_can_be_ruled_out(name, uses, does_not):
    start = "import collections, pandas as pd\nalias = np.add\nf = lambda x: "
    assert "which it must not" in fault(start + uses, "np.median", name)
    assert fault(start + does_not, "np.median", name) == ""


def test_a_module_beside_the_notebook_is_the_students_code(tmp_path, monkeypatch):
    (tmp_path / "my_tools.py").write_text("from numpy import median\ndef middle(x):\n    return median(x)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    assert "which it must not" in fault("from my_tools import middle as f")


def test_keeping_the_rule_earns_nothing_by_itself():
    assert fault("def f(x):\n    pass")
    assert fault("f = lambda x: 0")


@pytest.mark.parametrize(
    ("without", "message"),
    [
        (["np.medain"], "no library's function"),
        (["np.linalg"], "cannot be seen"),
        (["np.ndarray.__matmul__"], "cannot be seen"),
        (["min"], "in the reference solution.*`min`"),
        ("np.median", "takes a list"),
    ],
)
def test_a_rule_that_cannot_be_held_is_refused(without, message):
    with pytest.raises(CheckError, match=message):
        faults(declare("calls", cases=[([1.0, 3.0],)], without=without), OWN, OWN)


def test_a_value_that_is_already_worked_out_cannot_be_watched():
    with pytest.raises(CheckError, match="watches a function run"):
        declare("value", without=["np.median"])
    with pytest.raises(CheckError, match="calls no function"):
        faults(declare("value", "f + 1", label="It", without=["np.median"]), "f = 1", "f = 1")
