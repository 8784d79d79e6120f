"""The author's own judge: what it is given, what it may say, and the recipes of docs/judges.md as they are printed."""

import datetime
import json
import re
import sys
from decimal import Decimal
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from building import PROJECT
from checks.test_values import declare, earned, evidence, verdicts
from hypothesis import given, settings
from hypothesis import strategies as st

import psetkit
from psetkit.checks import packing
from psetkit.checks.base import CheckError
from psetkit.checks.judges import NOT_ACCEPTED
from psetkit.checks.reading import Unreadable
from psetkit.checks.verbs import Verbs, with_points
from psetkit.checks.verdicts import Outcome

PASSED, FAILED, PERSON = Outcome.PASSED, Outcome.FAILED, Outcome.NEEDS_PERSON
RECIPES = re.findall(r"```python\n(.*?)```", (PROJECT / "docs/judges.md").read_text(), re.DOTALL)


def recipe(function):
    (source,) = [each for each in RECIPES if f"def {function}(" in each]
    return source


def outcomes(function, reference, answers, **others):
    checks = []
    exec(recipe(function), {"check": Verbs(checks.append), "np": np})
    (check,) = with_points(checks, 1)
    name = check.expression.partition(".")[0]
    key = evidence(check.all_probes(), {name: reference, **others})
    return [check.judge(evidence(check.probes(), {name: each}), key)[0].outcome for each in answers]


def test_an_eigenvector_passes_with_either_sign():
    axis = np.array([2, -1, 2]) / 3
    right = [axis, -axis, list(axis.round(4)), axis[:, None], axis + 0j, pd.Series(-axis)]
    wrong = [2 * axis, abs(axis), 0 * axis, axis[:2], axis * np.nan, None, "axis"]
    assert outcomes("same_axis", axis, right + wrong) == [PASSED] * len(right) + [FAILED] * len(wrong)


@pytest.mark.parametrize("function", ["is_a_root", "near_a_root"])
def test_any_root_passes(function):
    answers = [2**0.5, -1.4142, Fraction(1), 1.5, 0, np.inf, np.nan, [1, 2**0.5]]
    assert outcomes(function, 1.0, answers, coefficients=[1, -1, -2, 2]) == [PASSED] * 3 + [FAILED] * 5


def test_cluster_labels_pass_under_any_names():
    right = [[2, 2, 0, 1], np.array(list("bbac")), pd.Series(list("xxyz"), dtype="category"), (1.0, 1.0, 5.0, 6.0)]
    wrong = [[0, 0, 0, 0], [0, 1, 2, 3], [0, 1, 1, 2], [0, 0, 1], None]
    assert outcomes("same_groups", np.array([0, 0, 1, 2]), right + wrong) == [PASSED] * 4 + [FAILED] * 5


def test_money_is_right_to_the_cent():
    answers = [1234567.89, Decimal("1234567.89"), 1234567.88, 1234567.8912, 1234568, np.inf]
    assert outcomes("to_the_cent", 1234567.89, answers) == [PASSED] * 2 + [FAILED] * 4


def model(threshold):
    return SimpleNamespace(predict=lambda rows: rows.sum(axis=1) > threshold)


def test_a_model_is_scored_on_hidden_rows():
    answers = [model(2), model(1.8), model(0), model(99), SimpleNamespace(predict=len), None]
    assert outcomes("accurate", model(2), answers) == [PASSED] * 2 + [FAILED] * 4


def judged(by, answer, reference=8642.5, **options):
    return verdicts(declare("judge", by=by, **options), reference, answer)[0]


TOO_LOW = "is too low."


def is_odd(value):
    return "is odd" if value % 2 else False


def test_only_text_that_the_author_wrote_out_reaches_a_student():
    hidden, stock_reason = {"label": "zq"}, f"`x` {NOT_ACCEPTED}."
    for by, reason in (
        (lambda answer: "is not even close", "`x` is not even close."),
        (lambda answer: TOO_LOW, "`x` is too low."),
        (lambda answer: is_odd(answer), "`x` is odd."),
        (lambda answer: False, stock_reason),
        (lambda answer, key: f"should be {key}", stock_reason),
        (lambda answer: "is " + str(answer), stock_reason),
        (lambda answer: hidden["label"], stock_reason),
    ):
        found = judged(by, 313)
        assert (found.outcome, found.reason) == (FAILED, reason)
    assert judged(lambda answer, key: answer == key or key, "b", "zq").reason == stock_reason


@pytest.mark.parametrize(
    "on_odd_value",
    [
        lambda key: {}[key],
        lambda key: sys.exit(0),
        lambda key: None,
        lambda key: 1,
        lambda key: "",
        lambda key: np.array([True, True]),
        lambda key: Verbs.NEEDS_PERSON,
    ],
)
def test_a_judge_that_gives_no_verdict_sends_the_answer_to_a_person(on_odd_value):
    found = judged(lambda answer, key: answer == key or on_odd_value(key), "odd")
    assert found.outcome is PERSON and "8642" not in found.reason


def test_an_object_that_cannot_be_sent_goes_to_a_person_but_a_blank_fails():
    class Metres(np.ndarray):
        units = "m"

    answers = (object(), [1, object()], np.ones(2).view(Metres), None, ..., len)
    assert [judged(lambda answer: True, each).outcome for each in answers] == [PERSON] * 3 + [FAILED] * 3


def test_a_judge_gets_the_students_own_values_and_fresh_copies():
    def by(answer, data, limit):
        limit.append(0)
        return answer == max(data) and limit == [5, 0]

    check = declare("judge", by=by, own=["data"])
    key = evidence(check.all_probes(), {"x": 2, "data": [1, 2], "limit": [5]})
    students = ({"x": 4, "data": [4, 3]}, {"x": 2, "data": [4, 3]}, {"x": 2}, {"x": 3, "data": [3], "limit": 0})
    found = [check.judge(evidence(check.probes(), each), key)[0] for each in students]
    assert [each.outcome for each in found] == [PASSED, FAILED, FAILED, PASSED]
    assert [check.may_follow(each) for each in found[1:3]] == [True, False]


def test_an_authors_mistakes_are_refused():
    for options, message in (
        ({"by": lambda value: True}, "called `answer`"),
        ({"by": lambda answer, *rest: True}, "ordinary parameter"),
        ({"by": lambda answer: True, "inputs": {"two words": 1}}, "inputs takes"),
    ):
        with pytest.raises(CheckError, match=message):
            declare("judge", **options)
    for by, message in (
        (lambda answer: None, "returned None"),
        (lambda answer: 1 / 0, "raised ZeroDivisionError"),
        (eval("lambda answer: answer < limit"), "needs a parameter of that name"),
    ):
        with pytest.raises(CheckError, match=message):
            judged(by, 1)
    with pytest.raises(CheckError, match="holds a SimpleNamespace"):
        judged(lambda answer: True, 1, model(1))


def test_an_author_in_jupyter_sees_the_judge_tried(monkeypatch, capsys):
    monkeypatch.setattr(sys.modules["__main__"], "balance", 12.5, raising=False)
    exec(recipe("to_the_cent"), {"check": psetkit.check})
    assert capsys.readouterr().out == "key: balance = 12.5\n"
    with pytest.raises(CheckError, match="does not pass: `balance` is too high"):
        psetkit.check.judge("balance", by=lambda answer: "is too high")


def sent(value):
    return packing.unpack(json.loads(json.dumps(packing.pack(value))))


ORDINARY = st.recursive(
    st.one_of(
        *(st.none(), st.booleans(), st.integers(), st.floats(allow_nan=False), st.text(max_size=5), st.dates()),
        *(st.datetimes(), st.timedeltas(), st.fractions(), st.decimals(allow_nan=False), st.frozensets(st.integers())),
    ),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.integers() | st.text(), inner),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(ORDINARY)
def test_an_ordinary_value_arrives_as_it_was(value):
    assert sent(value) == value and type(sent(value)) is type(value)


def test_arrays_and_tables_arrive_as_they_were():
    numbers = np.random.default_rng(0).normal(size=(4, 3))
    for array in (numbers.T, np.float32(numbers), numbers > 0, numbers * 1j, np.array(["2020-01"], "M8[D]"), np.eye(0)):
        assert np.array_equal(sent(array), array) and sent(array).dtype == array.dtype
    assert sent(np.array([["a", "bc"]])).tolist() == [["a", "bc"]]
    assert np.isnan(sent(np.ma.array([1, 2], mask=[0, 1]))).tolist() == [False, True]
    days = pd.date_range("2020-01-01", periods=3)
    table = pd.DataFrame({"town": list("aab"), "day": days, "n": [1, 2, 3], 5: [0.5, None, 1], "units": True})
    for each in (table, table.set_index(["town", "day"]), table.iloc[::-1], table.iloc[:0, 1:]):
        pd.testing.assert_frame_equal(sent(each), each)
    pd.testing.assert_series_equal(sent(table.groupby("town").n.sum()), table.groupby("town").n.sum())
    assert np.array_equal(sent(days), days) and np.array_equal(sent(days - days[0]), days - days[0])
    assert sent(pd.Timestamp("2020-01-02")) == datetime.datetime(2020, 1, 2)
    assert sent(pd.Index(["a", "b"])).tolist() == sent(pd.Categorical(["a", "b"])).tolist() == ["a", "b"]


def test_a_value_past_the_limits_is_refused():
    endless = []
    endless.append(endless)
    for value in (np.zeros(packing.MOST_PACKED + 1), range(10**12), [np.zeros(1_500_000, bool)] * 2, endless):
        with pytest.raises(Unreadable, match=r"far more values|nested too deeply"):
            packing.pack(value)


PIECES = st.sampled_from([*packing._UNPACKERS, "<f8", "|O", "AAAAAAAAAAA=", "zq", 313, 10**12, -1, 0, None])
FORGED = st.recursive(PIECES, lambda inner: st.lists(inner, max_size=4), max_leaves=8)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.sampled_from(list(packing._UNPACKERS)), st.lists(FORGED, max_size=3))
def test_forged_evidence_neither_passes_nor_is_quoted(kind, fields):
    for check in (
        declare("judge", by=lambda answer, key: np.array_equal(answer, key)),
        declare("judge", by=lambda answer, key: answer == key, shape=()),
        declare("derived", by=lambda data: data.sum(), own=["data"]),
    ):
        key = evidence(check.all_probes(), {"x": 2.5, "data": [1, 1.5]})
        forged = [{"value": 2.5}] * (len(check.probes()) - 1) + [{"value": [kind, *fields]}]
        (found,) = check.judge(forged, key)
        assert not found.passed and not re.search("zq|313", found.reason)


@pytest.mark.parametrize(
    "index",
    [pd.Index([3, 1], name="group"), pd.period_range("2024-01", periods=2, freq="M"), pd.interval_range(0, 2)],
)
def test_labels_of_any_kind_put_an_answer_in_the_order_of_the_key(index):
    check, right = declare("judge", by=lambda answer, key: (answer == key).all(), shape=(2,)), pd.Series([1, 2], index)
    assert [earned(check, right, each) for each in (right[::-1], right.set_axis(index[::-1]))] == [6, 0]
