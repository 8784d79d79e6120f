import json
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sympy
from building import mentions
from hypothesis import given, settings
from hypothesis import strategies as st

from psetkit.checks.base import CheckError
from psetkit.checks.probing import take_evidence
from psetkit.checks.verbs import Verbs, with_points


class EqualsEverything:
    def __eq__(self, other):
        return True

    __le__ = __ge__ = __lt__ = __gt__ = __eq__

    def __sub__(self, other):
        return 0


class AgreeableFloat(float):
    __eq__ = EqualsEverything.__eq__
    __sub__ = EqualsEverything.__sub__


def declare(verb, expression="x", **options):
    checks = []
    getattr(Verbs(checks.append), verb)(expression, **options)
    return with_points(checks, 6)[0]


def evidence(probes, namespace):
    return json.loads(json.dumps([take_evidence(probe, namespace) for probe in probes]))


def verdicts(check, reference, answer, **others):
    key = evidence([*check.probes(), *check.key_probes()], {"x": reference, **others})
    return check.judge(evidence(check.probes(), {"x": answer, **others}), key)


def earned(check, reference, answer, **others):
    return sum(verdict.earned for verdict in verdicts(check, reference, answer, **others))


@pytest.mark.parametrize(
    "answer",
    [
        *(1.0625, 1.062, 1.063, np.float32(1.0625), np.longdouble(1.0625), np.array(1.0625), [1.0625]),
        *(np.array([[1.0625]]), pd.Series([1.0625]), Fraction(17, 16), Decimal("1.0625"), sympy.Rational(17, 16)),
        1.0625 + 0j,
    ],
    ids=repr,
)
def test_a_right_number_passes_however_it_is_held(answer):
    assert earned(declare("value"), 1.0625, answer) == 6


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (1.061, "is not the right value"),
        (1.064, "is not the right value"),
        (-1.0625, "is not the right value"),
        (float("inf"), "is not the right value"),
        (AgreeableFloat(3), "is not the right value"),
        (float("nan"), "is NaN"),
        (None, "is None, not a number"),
        ("1.0625", "is text, not a number"),
        (EqualsEverything(), "is some other object, not a number"),
        (1.0625 + 1j, "is a complex number, not a number"),
        (np.ma.masked, "is None, not a number"),
        ([1.0625, 1.0625], "has the wrong shape: it should be a single number"),
        ([], "has the wrong shape: it should be a single number"),
    ],
)
def test_a_wrong_number_fails_with_its_reason(answer, reason):
    [verdict] = verdicts(declare("value"), 1.0625, answer)
    assert (verdict.earned, verdict.reason) == (0, f"`x` {reason}.")


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.floats(1, 9.99), st.integers(-30, 30), st.sampled_from([1, -1]))
def test_four_digits_pass_and_an_error_in_the_third_fails(mantissa, exponent, sign):
    value = sign * mantissa * 10.0**exponent
    assert earned(declare("value"), value, float(f"{value:.4g}")) == 6
    assert earned(declare("value"), value, value + 10.0 ** (exponent - 2)) == 0


def test_counts_are_exact_and_zero_allows_rounding_error():
    check = declare("value")
    assert [earned(check, 50_000, answer) for answer in (50_000.0, 49_999)] == [6, 0]
    assert [earned(check, 0.0, answer) for answer in (0.1 + 0.2 - 0.3, 1e-6)] == [6, 0]
    assert earned(check, 1e-20, 0) == 0


ROWS = [[0.1, 0.2], [0.3, 0.4], [0.5, 0.6]]


@pytest.mark.parametrize(
    "answer",
    [
        ROWS,
        tuple(map(tuple, ROWS)),
        [np.array(row) for row in ROWS],
        pd.DataFrame(ROWS, columns=["low", "high"]),
        dict(zip("abc", ROWS, strict=True)),
        np.array(ROWS, dtype=object),
        np.array([ROWS]),
    ],
)
def test_a_right_array_passes_however_it_is_held(answer):
    assert earned(declare("value", shape=(3, 2)), np.array(ROWS), answer) == 6


def test_rows_earn_separately_and_a_wrong_shape_is_named():
    check = declare("value", shape=(3, 2), by_row=True)
    assert earned(check, ROWS, [ROWS[0], [np.nan, 0.4], ROWS[2]]) == 4
    assert mentions(verdicts(check, ROWS, [1, 2, 3])[0].reason, "`x`", "shape", "(3, 2)")
    assert "different lengths" in verdicts(check, ROWS, [[1], [2, 3], [4]])[0].reason
    assert earned(declare("value", shape=(3,)), [2.0, 2.0, 2.0], 2.0) == 0


def test_labels_decide_the_order_when_both_sides_have_them():
    check, reference = declare("value", shape=(2,)), pd.Series({"depth": 1, "mag": 0})
    assert earned(check, reference, {"Mag": 0, "Depth": 1}) == 6
    assert earned(check, reference, {"mag": 1, "depth": 0}) == 0
    assert earned(check, reference, [1, 0]) == 6


def test_a_table_earns_by_column():
    check = declare("table", columns=["mean", "std_error"], rows=2)
    reference = pd.DataFrame({"mean": [1.5, 2.5], "std_error": [0.1, 0.2]}, index=["a", "b"])
    assert earned(check, reference, reference.iloc[::-1, ::-1].assign(note="text")) == 6
    assert earned(check, reference, {"Mean": (1.5, 2.5), "Std error": np.array([0.1, 0.2])}) == 6
    assert earned(check, reference, [{"mean": 1.5, "std_error": 0.1}, {"mean": 2.5, "std_error": 0.2}]) == 6
    assert earned(check, reference, reference.assign(mean=0)) == 3
    assert earned(check, reference, reference[["mean"]]) == 3
    assert earned(check, reference, None) == 0


def test_a_function_earns_by_case_and_its_errors_hide_the_input():
    check = declare("calls", cases=[([1, 2],), (np.array([3.0]),), {"values": []}])

    def destructive(values):
        if not len(values):
            raise ValueError(f"cannot take {values}")
        total, values[0] = sum(values), 99
        return total

    found = verdicts(check, lambda values: sum(values), destructive)
    assert [verdict.earned for verdict in found] == [2, 2, 0]
    assert mentions(found[2].reason, "`x`", "input 3", "ValueError") and "[]" not in found[2].reason
    assert earned(check, lambda values: sum(values), lambda values: EqualsEverything()) == 0
    assert earned(check, lambda values: sum(values), lambda values: None) == 0


def test_a_student_may_reuse_the_names_of_builtins_and_libraries():
    check = declare("value", "sum(np.asarray(x))", label="the total")
    assert earned(check, [1, 2], (2, 1), sum=0, np=None) == 6


def test_a_probe_leaves_the_random_state_alone():
    np.random.seed(1)
    expected = np.random.random()
    np.random.seed(1)
    evidence(declare("calls", cases=[()]).probes(), {"x": np.random.random})
    assert np.random.random() == expected


@pytest.mark.parametrize(
    ("answer", "points"),
    [(" TRUE. ", 6), (True, 6), (np.True_, 6), ("yes", 6), ("sometimes", 6), ("false", 0), (None, 0), (1.5, 0)],
)
def test_choices(answer, points):
    check = declare("choice", options=["true", "false", "sometimes"], also=["sometimes"])
    assert earned(check, "true", answer) == points
    assert earned(check, "true", ["true", "false", "sometimes"]) == 0


def test_a_choice_of_many_needs_exactly_the_right_set():
    check = declare("choice", options=["a", "b", "c"], many=True)
    answers = ({"c", "A"}, "c, a", ["a"], ["a", "b", "c"], [])
    assert [earned(check, ["a", "c"], answer) for answer in answers] == [6, 6, 0, 0, 0]


def test_word_counts():
    check = declare("words", between=(3, 4))
    answers = ("one two", "one - two\nthree", "a b c d", "a b c d e", None, ["a", "b", "c"])
    assert [earned(check, "a b c", answer) for answer in answers] == [0, 6, 6, 0, 0, 0]


def test_an_estimate_passes_within_its_sampling_error():
    check = declare("estimate", exact="0.5", standard_error="0.01")
    assert [earned(check, 0.5, answer) for answer in (0.446, 0.554, 0.556, np.nan, None)] == [6, 6, 0, 0, 0]
    assert all("0.01" not in probe.expression for probe in check.probes())


def test_draws_pass_in_any_order_and_fail_for_the_wrong_model():
    def totals(seed, size=20_000):
        rng = np.random.default_rng(seed)
        return rng.poisson(126 * rng.gamma(19, 1 / 134, size))

    check, reference = declare("draws"), totals(0)
    assert all(earned(check, reference, totals(seed)) == 6 for seed in range(1, 40))
    assert earned(check, reference, np.random.default_rng(1).poisson(126 * 19 / 134, 20_000)) == 0
    assert earned(check, reference, totals(1, size=30)) == 0
    assert earned(check, reference, np.full(20_000, np.nan)) == 0


JSON = st.recursive(
    st.none() | st.booleans() | st.floats(max_value=-1) | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["labels", "values", "index", "type", "size", "quantiles"]), inner)
    ),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(JSON)
def test_forged_evidence_earns_nothing(forged):
    for check, reference in (
        (declare("value", shape=(2,)), pd.Series({"a": 2.5, "b": 3.5})),
        (declare("table", columns=["a"]), pd.DataFrame({"a": [2.5]})),
        (declare("choice", options=["alpha", "beta"]), "alpha"),
        (declare("draws"), np.arange(5000)),
    ):
        key = evidence(check.probes(), {"x": reference})
        assert not any(verdict.passed for verdict in check.judge([{"value": forged}], key))


def test_an_authors_mistakes_are_refused():
    with pytest.raises(CheckError, match="needs a label"):
        declare("value", "x.sum()")
    with pytest.raises(CheckError, match=r"\b6 points.*\b5\b"):
        declare("value", points=5)
    with pytest.raises(CheckError, match=r"example.*hidden"):
        declare("calls", cases=[(1,)], example=(1,))
    with pytest.raises(CheckError, match="reference solution, `x` is NaN"):
        verdicts(declare("value"), np.nan, np.nan)
