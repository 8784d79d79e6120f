"""Results that are judged against the student's own sample."""

import numpy as np
import pandas as pd
import pytest
from checks.test_values import declare, evidence

from psetkit.checks.base import CheckError
from psetkit.checks.symbolic import evaluate
from psetkit.checks.verdicts import Outcome

N = 2000


def datasets(seed, rows=N):
    return 10 + np.random.default_rng(seed).exponential(size=(rows, 3))


def verdict(check, reference, student):
    (found,) = check.judge(evidence(check.probes(), student), evidence(check.all_probes(), reference))
    return found


ESTIMATES = declare("derived", shape=(None,), own=["data"], by=lambda data, bias: data.mean(axis=1) - bias)
REFERENCE = {"data": datasets(0), "bias": 11, "x": datasets(0).mean(axis=1) - 11}
OWN = datasets(1)


@pytest.mark.parametrize("hold", [np.asarray, np.ndarray.tolist, pd.DataFrame, np.float32, list])
def test_a_result_of_the_students_own_sample_passes_however_it_is_held(hold):
    data = hold(OWN)
    assert verdict(ESTIMATES, REFERENCE, {"data": data, "x": hold(np.mean(np.asarray(data), axis=1) - 11)}).passed


def test_a_wrong_sample_costs_nothing_here_and_the_students_other_variables_do_not_count():
    assert verdict(ESTIMATES, REFERENCE, {"data": 2 * OWN, "bias": 0, "x": 2 * OWN.mean(axis=1) - 11}).passed
    assert not verdict(ESTIMATES, REFERENCE, {"data": OWN, "bias": 0, "x": OWN.mean(axis=1)}).passed


@pytest.mark.parametrize("answer", [REFERENCE["x"], np.sort(OWN.mean(axis=1) - 11), np.median(OWN, axis=1) - 11])
def test_a_result_that_is_not_from_that_sample_fails(answer):
    found = verdict(ESTIMATES, REFERENCE, {"data": OWN, "x": answer})
    assert found.outcome is Outcome.FAILED and "`data`" in found.reason and ESTIMATES.may_follow(found)


@pytest.mark.parametrize(
    ("data", "fault"),
    [
        (np.full((N, 3), 11.0), "is the same throughout"),
        (np.tile(OWN[0], (N, 1)), "is the same throughout"),
        (OWN[: N // 10], "has too few values"),
        (OWN[:, :2], "has the wrong shape"),
        (OWN.T, "has the wrong shape"),
        (OWN * [1, 1, np.inf], "is not finite"),
        (OWN * [1, 1, np.nan], "contains NaN"),
    ],
)
def test_a_degenerate_sample_earns_nothing(data, fault):
    found = verdict(ESTIMATES, REFERENCE, {"data": data, "x": np.nan_to_num(data.mean(axis=1) - 11)})
    assert found.reason == f"`x` rests on your `data`, which {fault}."
    assert found.outcome is Outcome.FAILED and not ESTIMATES.may_follow(found)


def test_a_blank_answer_is_a_plain_zero():
    for student in ({}, {"x": OWN[:, 0]}, {"data": OWN}, {"data": None, "x": None}, {"data": ..., "x": ...}):
        assert verdict(ESTIMATES, REFERENCE, student).outcome is Outcome.FAILED


def test_a_copied_coverage_fails_and_a_range_allows_for_ties():
    counts, own = (np.random.default_rng(seed).poisson(5, N) for seed in (0, 1))
    tail = declare("derived", own=["n"], low=lambda n: np.mean(n > 8), high=lambda n: np.mean(n >= 8))
    reference = {"n": counts, "x": np.mean(counts >= 8)}
    answers = (np.mean(own >= 8), np.mean(own > 8), round(np.mean(own >= 8), 4), 0.05, np.mean(own >= 7))
    assert [verdict(tail, reference, {"n": own, "x": x}).passed for x in answers] == [True, True, True, False, False]

    covered = declare("derived", own=["n"], by=lambda n: np.bincount(n)[:9].sum() / len(n))
    reference["x"] = np.mean(counts < 9)
    answers = (np.mean(own < 9), 0.932)
    assert [verdict(covered, reference, {"n": own * 1.0, "x": x}).passed for x in answers] == [True, False]


def test_a_count_is_exact():
    check = declare("derived", own=["data"], by=lambda data: 100 * np.sum(data > 11))
    reference, right = {"data": datasets(0), "x": 100 * np.sum(datasets(0) > 11)}, 100 * np.sum(OWN > 11)
    assert [verdict(check, reference, {"data": OWN, "x": right + off}).passed for off in (0, 1)] == [True, False]


def test_a_table_of_draws_is_read_by_its_columns_names():
    check = declare("derived", shape=(2,), own=["draws"], by=lambda draws: [draws.a.mean(), draws.b.max()])
    table = pd.DataFrame(datasets(0)[:, :2], columns=["a", "b"])
    reference = {"draws": table, "x": {"mean": table.a.mean(), "top": table.b.max()}}
    a, b = OWN[:, 0], OWN[:, 1]
    for draws in ({"b": b, "a": list(a)}, pd.DataFrame({"c": 1, "b": b, "a": a}), OWN[:, :2]):
        assert verdict(check, reference, {"draws": draws, "x": {"top": b.max(), "mean": a.mean()}}).passed
    assert "lacks a column" in verdict(check, reference, {"draws": {"a": a}, "x": [1, 2]}).reason


def test_a_reworked_key_carries_a_formula_into_the_rule():
    check = declare("derived", shape=(N,), own=["data"], by=lambda data, rule: evaluate(rule, xbar=data.mean(axis=1)))
    student = {"data": OWN, "x": OWN.mean(axis=1) + 1}
    for rule, shift in (("xbar - 1", -1), ("xbar + 1", 1)):
        reference = {"data": datasets(0), "rule": rule, "x": datasets(0).mean(axis=1) + shift}
        assert verdict(check, reference, student).passed == (shift == 1)


def test_only_the_students_names_are_probed_and_a_sample_travels_compactly():
    assert [probe.expression for probe in ESTIMATES.probes()] == ["x", "data"]
    assert [probe.expression for probe in ESTIMATES.key_probes()] == ["bias"]
    for data in (OWN, OWN.tolist()):
        assert len(str(evidence(ESTIMATES.probes()[1:], {"data": data}))) < 11 * OWN.size


def test_a_slip_is_known_on_another_sample():
    key = evidence(ESTIMATES.all_probes(), REFERENCE)
    slip, same, other = (
        evidence(ESTIMATES.probes(), {"data": data, "x": data.mean(axis=1) - bias})
        for data, bias in ((datasets(0), 10), (OWN, 10), (OWN, 12))
    )
    assert ESTIMATES.resembles(same, slip, key) and not ESTIMATES.resembles(other, slip, key)
    assert ESTIMATES.workable(same, key) == (OWN.mean(axis=1) - 10).tolist()


def test_a_rule_that_breaks_on_a_students_sample_goes_to_a_person():
    check = declare("derived", own=["data"], by=lambda data: np.log(data).mean())
    reference = {"data": datasets(0), "x": np.log(datasets(0)).mean()}
    assert verdict(check, reference, {"data": -OWN, "x": 1}).outcome is Outcome.NEEDS_PERSON


def test_an_authors_mistakes_are_refused():
    for options, message in (
        ({"own": ["data"]}, "needs by="),
        ({"by": lambda data: 1}, "needs own="),
        ({"own": "data", "by": lambda data: 1}, "list of names"),
        ({"own": ["data"], "by": "data.mean()"}, "not in quotes"),
        ({"own": ["data"], "by": lambda rows: 1}, "own names `data`"),
    ):
        with pytest.raises(CheckError, match=message):
            declare("derived", **options)
    ragged = {"x": 1, "data": [[1], [2, 3]]}
    with pytest.raises(CheckError, match=r"`data`.*array"):
        verdict(declare("derived", own=["data"], by=lambda data: 1), ragged, ragged)
    for by, message in (
        (lambda data, absent: 1, "`absent` is not defined"),
        (lambda data: data.nope, "raised AttributeError"),
        (lambda data: None, "returns something that"),
    ):
        with pytest.raises(CheckError, match=message):
            verdict(declare("derived", shape=(None,), own=["data"], by=by), REFERENCE, REFERENCE)
