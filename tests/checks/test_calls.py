"""Checks of functions, judged in-process."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from building import mentions
from functions import declare, faults
from hypothesis import given, settings
from hypothesis import strategies as st

from psetkit.checks.base import CheckError
from psetkit.checks.call_rules import obeying
from psetkit.checks.reading import Unreadable, plain
from psetkit.checks.selfcheck.examples import try_example

MIDDLE = "def f(x):\n    return sorted(x)[1]"
SORTS = "def f(x):\n    x.sort()\n    return x[1]"


def test_a_function_may_change_its_arguments_unless_the_author_says_not():
    cases = [([3, 1, 2],), {"x": np.array([9.0, 7.0, 8.0])}]
    assert faults(declare("calls", cases=cases), MIDDLE, SORTS) == ["", ""]
    check = declare("calls", cases=cases, keeps_arguments=True)
    assert faults(check, MIDDLE, "def f(x):\n    x = x.copy()\n    x.sort()\n    return x[1]") == ["", ""]
    first, second = faults(check, MIDDLE, SORTS)
    assert mentions(first, "input 1", "changes its arguments") and mentions(second, "input 2", "changes its arguments")
    with pytest.raises(CheckError, match=r"in the reference solution.*changes its arguments"):
        faults(check, SORTS, MIDDLE)


def test_a_random_function_may_draw_from_its_generator_but_not_change_its_counts():
    mean = "np.mean([f(np.array([1, 2]), np.random.default_rng(seed)) for seed in range(9)])"
    check = declare("between", mean, low="0", high="9", label="It", keeps_arguments=True)
    right = "def f(counts, rng):\n    return rng.beta(*(counts + 1))"
    assert faults(check, right, right) == [""]
    assert (
        "changes its" in faults(check, right, "def f(counts, rng):\n    counts += 1\n    return rng.beta(*counts)")[0]
    )


@pytest.mark.parametrize(
    ("change", "is_change"),
    [
        ("x['table']['b'] = 1", True),
        ("x['table'].loc[0, 'a'] = 5", True),
        ("x['table'].index = [5, 6]", True),
        ("x['table'].columns = ['c']", True),
        ("x['rows'][0].append(1)", True),
        ("x['array'][1] = 1e-300", True),
        ("x.pop('rows')", True),
        ("x['table'].dropna().describe(), x['array'] + 1, sorted(x['rows'])", False),
        ("x['rows'].append(1); x['rows'].pop()", False),
    ],
)
def test_a_change_is_seen_at_any_depth(change, is_change):
    argument = {"table": pd.DataFrame({"a": [1, np.nan]}), "rows": [[np.nan]], "array": np.array([np.nan, 0])}
    scope, seen = {"f": lambda x: exec(change)}, False
    try:
        with obeying({"keeps_arguments": True}, ["f"], scope):
            scope["f"](argument)
    except Unreadable:
        seen = True
    assert seen == is_change


RATIO = "def f(a, b):\n    return stats.beta.pdf(b, 15, 7) / (stats.beta.pdf(a, 15, 7) + {})"


@pytest.mark.parametrize(
    ("right", "wrong", "easy", "hard"),
    [
        (RATIO.format(0), RATIO.format(1e-12), (0.7, 0.55), (0.02, 0.019)),
        ("f = stats.norm.logpdf", "f = lambda x: np.log(stats.norm.pdf(x))", (2.0,), (50.0,)),
        ("f = stats.norm.logpdf", "f = lambda x: np.log(stats.norm.pdf(x) + 1e-300)", (2.0,), (np.array([1, 50.0]),)),
        ("f = stats.expon.logpdf", "f = lambda x: np.log(stats.expon.pdf(x) + 1e-300)", (2.0,), (-1.0,)),
        ("f = stats.expon.logpdf", "f = lambda x: np.log(np.sign(x)) - x", (2.0,), (-1.0,)),
        ("f = stats.norm.pdf", "f = lambda x: stats.norm.pdf(x) + 1e-12", (2.0,), (9.0,)),
        ("f = stats.norm.sf", "f = lambda x: 1 - stats.norm.cdf(x)", (2.0,), (9.0,)),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_numerical_shortcut_fails_on_a_case_in_the_tail(right, wrong, easy, hard):
    check = declare("calls", cases=[easy, hard])
    assert faults(check, right, right) == ["", ""]
    assert [bool(fault) for fault in faults(check, right, wrong)] == [False, True]


RESULTS = st.recursive(
    st.floats(allow_subnormal=False) | st.integers(-(10**9), 10**9) | st.text("ab'", max_size=3) | st.booleans(),
    lambda parts: st.lists(parts, max_size=3) | st.dictionaries(st.text("xy", min_size=1), parts, max_size=2),
    max_leaves=5,
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(RESULTS)
def test_the_value_that_verify_prints_can_be_pasted(result):
    def remark(gives):
        form = declare("calls", cases=[(1,)], example=(), gives=gives).form()["f"]
        return try_example("f", form, {"f": lambda: result})[1]

    with pytest.raises(Unreadable) as refusal:
        remark("a guess")
    printed = str(refusal.value).removeprefix("gives ").partition(" when called")[0]
    assert remark(eval(printed)).startswith("is right")


COUNTS = pd.Series([2, 4], index=pd.Index([*"ab"], name="city"), name="n")
TIED = pd.DataFrame({"item": [*"uvw"], "n": [1, 1, 2]})


@pytest.mark.parametrize(
    ("gives", "options", "right", "wrong"),
    [
        ({"a": 2, "b": 4}, {}, [[("b", 4), ("a", 2)], COUNTS.reset_index(), COUNTS.to_frame()], [[("a", 4), ("b", 2)]]),
        ({"a": 2, "b": 4}, {"labels": True, "ordered": True}, [COUNTS], [[2, 4], COUNTS[::-1]]),
        (COUNTS.to_frame(), {}, [COUNTS, COUNTS.reset_index()], [COUNTS.set_axis([*"ba"]).rename_axis("city")]),
        (TIED, {"ordered": "n"}, [TIED.iloc[[1, 0, 2]], TIED.reset_index()], [TIED[::-1]]),
        ("Oslo", {"any_case": True}, ["OSLO"], ["Lima"]),
        (pd.Timestamp("2024-01-02"), {"typed": True}, [pd.Timestamp("2024-01-02")], ["2024-01-02"]),
        (0.333333 + 1j, {}, [1 / 3 + 1j], [1 / 3 - 1j]),
    ],
)
def test_the_self_check_and_the_judge_agree_on_the_example(gives, options, right, wrong):
    check = declare("calls", cases=[(1,)], example=(), gives=gives, **options)
    for result, is_right in [*((each, True) for each in right), *((each, False) for each in wrong)]:
        assert check.judge([{"value": plain(result)}], [{"value": plain(gives)}])[0].passed == is_right
        with nullcontext() if is_right else pytest.raises(Unreadable, match="but it should give"):
            assert try_example("f", check.form()["f"], {"f": lambda result=result: result})[1].startswith("is right")


@pytest.mark.parametrize("gives", [(12.4, 15.5), (3,), [(1, 2), ()]])
def test_a_stated_result_is_shown_as_python_writes_it(gives):
    assert declare("calls", cases=[(1,)], example=(2,), gives=gives).form()["f"]["gives"] == repr(gives)


def test_an_example_with_no_stated_result_is_not_called_right():
    form = declare("calls", cases=[(1,)], example=(2,)).form()["f"]
    _, said = try_example("f", form, {"f": abs})
    assert mentions(said, "(2)", "not checked") and "right" not in said
    with pytest.raises(CheckError, match="needs an example"):
        declare("calls", cases=[(1,)], gives=2)


ACCOUNT = """
class Account:
    def __init__(self, balance):
        self.balance, self.log = balance, []
    def withdraw(self, amount):
        if amount > self.balance:
            raise ValueError("Not enough money")
        self.balance -= amount
        self.log.append(amount)
"""
SCENARIOS = [
    "a = Account(10); a.withdraw(4); a.balance",
    """
    a, b = Account(10), Account(10)
    for amount in (3, 99, 2):
        try:
            a.withdraw(amount)
        except ValueError as refusal:
            b.withdraw(1)
    a.balance, sum(a.log), len(b.log)
    """,
]


@pytest.mark.parametrize(
    ("answer", "failed"),
    [
        (f"{ACCOUNT}\nsum = a = 0", [False, False]),
        (ACCOUNT.replace("-= amount", "+= amount"), [True, True]),
        (ACCOUNT.replace("balance):", "balance, log=[]):").replace("balance, []", "balance, log"), [False, True]),
        (ACCOUNT.replace("raise Value", "self.balance = 0; raise Value"), [False, True]),
        ("class Account:\n    pass", [True, True]),
    ],
)
def test_a_scenario_is_judged_by_its_last_value(answer, failed):
    found = faults(declare("calls", "Account", cases=SCENARIOS), ACCOUNT, answer)
    assert list(map(bool, found)) == failed
    assert all(fault.startswith("`Account` in hidden scenario") for fault in found if fault)


@pytest.mark.parametrize(
    ("case", "message"),
    [("abc", "For an argument, write"), ("f = 3; f", "cannot set that name"), ("f(", "not a Python expression")],
)
def test_a_scenario_that_tests_nothing_is_refused(case, message):
    with pytest.raises(CheckError, match=message):
        declare("calls", cases=[case])


def test_only_the_last_statement_of_a_scenario_may_raise():
    check = declare(
        "raises", "Account", error=ValueError, cases=["a = Account(5); a.withdraw(5); a.withdraw(1)"], accepts=[(1,)]
    )
    assert faults(check, ACCOUNT, ACCOUNT) == [""]
    [fault] = faults(check, ACCOUNT, ACCOUNT.replace(">", ">="))
    assert mentions(fault, "scenario 1", "ValueError", "too early")


@pytest.mark.parametrize(
    ("right", "given", "fault"),
    [
        ("False", "None", "is None, not True or False"),
        ("True, False", "True, None", "contains None, not True or False"),
        ("False, 2", "None, 2", "contains None, not True, False or a number"),
        ("0", "None", "is None, not a number"),
    ],
)
def test_a_truth_is_not_called_a_number(right, given, fault):
    [found] = faults(declare("calls", cases=[(1,)]), f"f = lambda x: ({right})", f"f = lambda x: ({given})")
    assert found.endswith(f" {fault}.")
