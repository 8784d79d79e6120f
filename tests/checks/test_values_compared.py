"""Labels, tiny numbers, units, hidden inputs and follow-through of the checks that compare values."""

import ast
import copy
import datetime as dt
import importlib
import json
import random
import re
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from building import Scratch, answer, judged, scores, supplied
from checks.test_values import declare, earned, evidence, verdicts
from checks.test_values_in_analysis import QUESTIONS, mark_of, sales, worked_out

from psetkit.checks.base import CheckError
from psetkit.checks.comparison.comparing import compare
from psetkit.checks.inputs import source_of
from psetkit.checks.reading import Unreadable, plain
from psetkit.checks.table_reading import describe_table
from psetkit.checks.value_forms import describe_value
from psetkit.checks.verbs import Verbs
from psetkit.checks.wrong_answers import KINDS, spoilt
from psetkit.notebooks.generated_cells import self_check_cell


def marks(check, reference, *answers):
    return "".join(mark_of(verdicts(check, reference, each)) for each in answers)


def test_labels_are_judged_unless_only_an_order_is_asked_for():
    right, answers = {"a": 2, "b": 1}, ({"b": 1, "a": 2}, {"azz": 2, "bzz": 1}, [2, 1])
    assert marks(declare("value"), right, *answers) == "+--"
    assert marks(declare("value", shape=(2,)), right, *answers) == "+-+"
    assert marks(declare("value", shape=(2,), labels=True), right, *answers) == "+--"
    assert marks(declare("value", labels=False), right, *answers) == "+++"
    assert marks(declare("value", shape=(2,)), (2, 1), *answers) == "-++"
    functions = [lambda each=each: each for each in answers]
    assert marks(declare("calls", cases=[()]), lambda: right, *functions) == "+-?"
    assert marks(declare("calls", cases=[()], returns=(2,)), lambda: right, *functions) == "+-+"
    assert marks(declare("value"), pd.Series([1, 1, 0]).value_counts(), np.bincount([1, 1, 0]), [2, 1]) == "+-"


def test_a_function_may_be_there_to_clean_up_labels():
    for any_case, mark in ((None, "?"), (True, "+"), (False, "-")):
        check = declare("calls", cases=[()], any_case=any_case)
        assert marks(check, lambda: {"the": 2, "cat": 1}, lambda: {"The": 2, "cat.": 1}) == mark
        assert marks(check, lambda: pd.DataFrame({"a_b": [1]}), lambda: pd.DataFrame({"A b": [1]})) == mark


def test_none_is_a_result_but_an_empty_function_earns_nothing():
    check, find = declare("calls", cases=[("a",), ("b",)]), {"a": "x"}.get
    assert [earned(check, find, each) for each in (find, lambda _: "x", lambda _: None)] == [6, 3, 0]


def test_rows_with_labels_earn_separately():
    check = declare("value", shape=(3, 2), by_row=True)
    right = pd.DataFrame({"low": [1.5, 2.5, 3.5], "high": [4.5, 5.5, 6.5]}, index=[*"abc"])
    answers = (right[::-1], right.values, right.assign(low=[1.5, 0, 3.5]).reset_index(), right.set_axis([*"xyz"]))
    assert [earned(check, right, each) for each in answers] == [6, 6, 4, 0]
    assert marks(check, right.reset_index(drop=True), right.reset_index(drop=True)[::-1]) == "?"
    assert earned(declare("value", shape=(3,), by_row=True), [*"abc"], [*"abd"]) == 4


def test_options_that_differ_only_in_case_do_not_collide():
    check = declare("choice", options=["sqrt(n)", "sqrt(N)", "n"])
    assert marks(check, "sqrt(N)", "sqrt(N)", " sqrt(N). ", "sqrt(n)", "SQRT(N)") == "++--"
    assert marks(check, "n", "N") == "+"


@pytest.mark.parametrize("key", [5.5e-17, 0.1 + 0.2 - 0.3, 1.1 * 1.1 - 1.21, -3 * 2.0**-48 / 333, -(2.0**-44)])
def test_a_key_that_is_zero_but_for_rounding_accepts_zero(key):
    assert marks(declare("value"), key, 0, 0.0, -(2.0**-53), 1e-6) == "+++-"
    assert marks(declare("value", atol=0), key, 0) == "-"


@pytest.mark.parametrize("key", [0.5**40, 0.5**50, 0.5**60, 3 / 2**45, 45 / 2**50, 0.3 / 2**45, 0.5**60 / 3])
def test_a_key_that_may_be_a_run_of_heads_is_not_taken_for_zero(key):
    assert marks(declare("value"), key, float(f"{key:.4g}"), 0, 2 * key, 1e-6) == "+??-"
    assert marks(declare("value", atol=0), key, key, 0, 2 * key) == "+--"


def test_an_array_of_tiny_chances_is_not_taken_for_zeros():
    key = [3 / 2**45, 1 / 2**45]
    assert marks(declare("value", shape=(2,)), key, key, [0, 0], key[::-1]) == "+??"
    assert marks(declare("value", shape=(2,)), [key[0], -key[1]], [0, 0]) == "+"


def test_a_choice_of_a_number_goes_by_its_value():
    check = declare("choice", options=["0.5", "5", "50"])
    assert marks(check, "0.5", ".5", 0.5, "(0.5)", "5") == "+++-"
    assert marks(check, "5", 5, 5.0, np.float64(5), "5.", ".5", 50.0) == "++++--"


def test_an_author_is_told_of_a_tiny_key_and_of_an_order_that_is_not_judged():
    def cautions(reference, **options):
        check = declare("value", **options)
        return " ".join(check.cautions(evidence(check.probes(), {"x": reference})))

    table = pd.DataFrame({"price": [2.5, 1.5]})
    assert "Give atol=0" in cautions(np.finfo(float).eps) and "Give ordered=" in cautions(table.sort_values("price"))
    assert not any(map(cautions, (0.0, 1e-30, [1.0, 2.0**-53], table, "text")))
    assert not cautions(2.0**-52, atol=0) and not cautions(table.sort_values("price"), ordered=False)


def test_the_wrong_answers_that_verify_makes_of_rounding_error_are_wrong():
    key = 0.1 + 0.2 - 0.3
    assert marks(declare("value"), key, *(wrong for kind in KINDS if (wrong := spoilt(key, kind)) != key)) == "-"


def test_a_series_numbered_from_0_does_not_take_any_labels():
    right = pd.Series([1.5, 2.5])
    answers = ({1: 2.5, 0: 1.5}, right.set_axis([4, 7]), right.set_axis([*"ab"]), {1: 1.5, 2: 2.5})
    assert marks(declare("value"), right, *answers) == "++??"
    assert marks(declare("value", shape=(2,)), right, *answers) == "++++"
    assert marks(declare("value", kind="labelled"), right, *answers) == "+?--"
    assert marks(declare("value", shape=(2,), labels=True), {0: 1.5, 1: 2.5}, right, [1.5, 2.5]) == "+-"


def test_complex_numbers_may_hold_rounding_error():
    spectrum = np.fft.fft(np.cos(np.pi * np.arange(8) / 4))
    assert marks(declare("value", shape=(8,)), spectrum, [0, 4, 0, 0, 0, 0, 0, 4], [0, 4j, 0, 0, 0, 0, 0, 4]) == "+-"
    assert marks(declare("value", shape=(2,)), [2.0, 0.0], [2 + 1e-16j, 1e-17j], [2 + 1j, 0]) == "+-"
    assert marks(declare("value"), 2.0, 2 + 1e-16j, 2 + 0.1j) == "+-"
    assert marks(declare("value"), 20000, 20001 + 1e-16j) == "-"


@pytest.mark.parametrize("seed", range(20))
def test_the_quick_way_for_arrays_agrees_with_the_general_one(seed):
    rng = np.random.default_rng(seed)
    right = rng.integers(-(10**6), 10**6, (3, 2)) * [1, 1e-3, 2**40, 1e-20][seed % 4]
    for change in (0, 1, right / 10**6, right / 10**2, np.nan):
        found = plain(right + change)
        # A Series of rows has to take the general way.
        assert compare(plain(right), found) == compare(plain(right), plain(pd.Series(found)))


@pytest.mark.parametrize(
    "check",
    [declare("between", low="0.9 * x", high="1.1 * x"), declare("estimate", exact="x", standard_error="x / 50")],
)
def test_a_simulated_value_is_judged_with_its_unit_and_labels(check):
    quantity = importlib.import_module("pint").Quantity
    answers = (quantity(36, "km/h"), 10.2, quantity(10, "km/h"), quantity(10, "kg"))
    assert marks(check, quantity(10.0, "m/s"), *answers) == "++--"
    assert marks(check, 10.0, *answers[:3], quantity(3, "m")) == "?+?-"
    right = pd.Series({"a": 1.0, "b": 5.0})
    answers = (right[::-1], [1, 5], right.set_axis([*"ba"]), right.set_axis([*"xy"]))
    assert marks(replace(check, shape=(2,)), right, *answers) == "++--"


def test_the_self_check_does_not_hold_another_unit_to_the_range():
    speed = importlib.import_module("pint").Quantity(100, "km/h")
    assert describe_value(speed, {"within": (0, 50)}) == "is a single value"


def test_the_mean_of_standardised_data_is_zero():
    for seed in range(40):
        data = np.random.default_rng(seed).normal(50, 10, 30 + 37 * seed)
        assert marks(declare("value"), ((data - data.mean()) / data.std()).mean(), 0) == "+"


@pytest.mark.parametrize("key", [1e-30, 1.054571817e-34, 1.602e-19, 0.5**100, 4.14e-21, 6.674e-11, 3.1e-14])
def test_a_truly_tiny_key_is_judged_by_its_digits(key):
    assert marks(declare("value"), key, key * 1.00001, key * 2, 0) in ("+--", "+-?")
    assert marks(declare("value", shape=(2,)), [key, 3 * key], [0, 0]) != "+"


@pytest.mark.parametrize("library", ["pint", "astropy.units"])
def test_quantities_are_judged_with_their_units(library):
    quantity = importlib.import_module(library).Quantity
    check, speed = declare("value"), quantity(27.7777, "m/s")
    answers = (quantity(100, "km/h"), 27.78, quantity(27.7777, "km/s"), quantity(27.7777, "m"), 100)
    assert marks(check, speed, *answers) == "++---"
    assert marks(declare("value", typed=True), speed, *answers) == "+----"
    assert marks(check, 27.7777, speed, quantity(5, "m/s")) == "?-"
    assert marks(check, np.pi, quantity(180, "deg")) == "+"
    assert marks(check, quantity(3.2e-16, "J"), quantity(1.997, "keV"), quantity(0, "J")) == "+-"
    assert marks(check, quantity(1 + 2j, "V"), quantity(1000 + 2000j, "mV"), quantity(1 + 2j, "mV")) == "+-"
    celsius = "degC" if library == "pint" else "deg_C"
    assert marks(check, quantity(300, "K"), quantity(26.85, celsius), quantity(300, celsius)) == "+-"
    lengths = [quantity([100, 250], "cm"), [quantity(1, "m"), quantity(2500, "mm")], quantity([1, 2.5], "cm")]
    assert marks(declare("value", shape=(2,)), quantity([1, 2.5], "m"), *lengths) == "++-"
    assert marks(declare("value", shape=(2,), by_row=True), quantity([1, 2.5], "m"), *lengths) == "++-"


def test_a_forged_unit_cannot_widen_the_tolerance():
    metres = {"magnitude": 2.5, "unit": "m", "dimensions": "m^1", "scale": 1.0, "offset": 0.0}
    assert compare(metres, metres | {"magnitude": 250, "scale": 0.01}) is None
    for forged in ({"magnitude": -1e20, "offset": 1e20}, {"magnitude": 0, "scale": 1e99}, {"scale": float("nan")}):
        assert compare(metres, metres | forged)


@pytest.mark.parametrize(
    ("check", "reference", "advice"),
    [
        (declare("value"), {"model": random.Random()}, "gives a Random, which cannot be compared. Check an expression"),
        (declare("value"), None, "`x` is None"),
        (declare("value"), [1.5, 2.5], r"has shape \(2,\). Give it that shape="),
        (declare("value", shape=(2,)), [1.5, np.nan], "give it missing=True"),
        (declare("value"), "02139", "give it a kind="),
        (declare("value", kind="date"), 3, "should be a date"),
        (declare("table", columns=["a"], key="a"), {"a": [1, 1]}, "does not tell the reference's rows apart"),
        (declare("table", columns=["a"], ordered="b"), {"a": [1, 1]}, "column `b` of `x` is missing"),
        (declare("table"), np.eye(2), "is not a table"),
        (declare("calls", cases=[(1,)]), lambda _: None, "as an empty function would"),
        (declare("calls", cases=[(1,)]), lambda _: iter([1]), "such as `model.coef_`, `list"),
    ],
)
def test_a_reference_that_cannot_be_judged_is_refused_with_advice(check, reference, advice):
    with pytest.raises(CheckError, match=advice):
        verdicts(check, reference, reference)


@pytest.mark.parametrize("seed", range(12))
def test_rounded_rows_pair_in_any_order_but_not_once_two_values_change_places(seed):
    rng = np.random.default_rng(seed)
    # So close together that rounding sorts them differently.
    right = pd.DataFrame({"group": rng.choice([*"ab"], 200), "u": 1 + rng.random(200) / 200, "v": rng.random(200)})
    right.loc[[0, 1], ["u", "v"]] = [[3.0, 5.0], [4.0, 6.0]]
    shuffled = right.round({"u": 3}).sample(frac=1, random_state=seed)
    mixed = shuffled.replace({"v": {5.0: 6.0, 6.0: 5.0}})
    check = declare("table", columns=list(right))
    assert [earned(check, right, each.reset_index(drop=True)) for each in (shuffled, mixed)] == [6, 4]


def damaged(data, rng):
    """Evidence with one part dropped or replaced."""
    if isinstance(data, list | dict) and data and rng.random() < 0.8:
        data = copy.copy(data)
        place = rng.choice(list(data) if isinstance(data, dict) else range(len(data)))
        if rng.random() < 0.15:
            del data[place]
        else:
            data[place] = damaged(data[place], rng)
        return data
    empty = {"labels": [], "values": []}
    others = [empty, empty | {"index": [], "names": [None]}, {"set": [[]]}, {"date": "zq"}, {"date": "0001-01-01"}]
    return rng.choice([None, "zq", [], [[], "zq"], 10**400, float("inf"), {}, {"seconds": 1e400}, [data], *others])


def test_damaged_evidence_is_judged_and_never_quoted():
    rng = random.Random(0)
    for verb, options, reference, _ in QUESTIONS:
        check = declare(verb, **options)
        key = evidence(check.probes(), {"x": worked_out(reference)})
        for _ in range(12):
            forged = [{"value": damaged(key[0]["value"], rng)}]
            assert "zq" not in " ".join(verdict.reason for verdict in check.judge(forged, key))
            json.dumps([check.workable(forged, key), check.resembles(forged, key, key)])


ZONED = pd.date_range("2024-03-30", periods=3, tz="Europe/Oslo", name="day")
TABLE = pd.DataFrame(
    {
        "size": pd.Categorical(["s", None, "l"], ["s", "m", "l"], ordered=True),
        "band": pd.cut([1, 5, 9], [0, 4, 10]),
        "count": pd.array([1, None, 3], dtype="Int64"),
        "flag": pd.array([True, None, False], dtype="boolean"),
        "small": np.float32([0.1, np.nan, 2]),
        "name": ["a", None, "c'"],
        "mixed": [1, "a", [2]],
        "when": pd.to_datetime(["2024-01-01 10:00", None, "2024-01-03 00:00"]),
        "zoned": ZONED,
        "month": pd.period_range("2024-01", periods=3, freq="M"),
        "wait": pd.to_timedelta(["1h", None, "2 days"]),
    }
)


@pytest.mark.parametrize(
    "table",
    [
        *(TABLE, TABLE.iloc[[2, 0]], TABLE.set_index(ZONED), TABLE.set_index(["size", "month"])),
        *(sales().groupby("city").agg({"price": ["min", "max"]}), sales()[["units", "price"]].iloc[:0]),
    ],
)
def test_a_table_is_a_hidden_input_with_its_dtypes_and_index(table):
    pd.testing.assert_frame_equal(eval(source_of(table)), table)
    pd.testing.assert_series_equal(eval(source_of(table.iloc[:, 0])), table.iloc[:, 0])


@pytest.mark.parametrize(
    "value",
    [
        *({1, "a"}, set(), frozenset({(1, 2)}), b"ab", 1 + 2j, Decimal("0.10"), Fraction(1, 3), dt.time(9, 30)),
        *(dt.date(2024, 2, 29), dt.datetime(2024, 1, 1, 9, tzinfo=ZoneInfo("Asia/Tokyo")), dt.timedelta(-1, 5)),
        *(ZONED[1], pd.Period("2024Q1"), pd.Timedelta("1h"), pd.NA, pd.NaT, np.datetime64("2024-01-02")),
        *(np.uint8([[1, 2]]), np.array(["2024-01-02", "NaT"], dtype="datetime64[D]"), np.empty((0, 3))),
    ],
    ids=lambda value: type(value).__name__,
)
def test_other_hidden_inputs_keep_their_type(value):
    made = eval(source_of(value))
    assert (type(made), plain(made)) == (type(value), plain(value))
    assert getattr(made, "dtype", None) == getattr(value, "dtype", None)


def workable(check, reference, given):
    return check.workable(evidence(check.probes(), {"x": given}), evidence(check.probes(), {"x": reference}))


def test_an_answer_is_workable_in_the_order_of_the_key():
    counts, table = pd.Series({"a": 2, "b": 1}), pd.DataFrame({"id": [*"ab"], "n": [2, 1]})
    wrong = pd.DataFrame({"id": [*"ba"], "n": [7, 9]})
    assert workable(declare("value"), counts, {"b": 7, "a": 9}) == workable(declare("value"), counts, wrong) == [9, 7]
    assert workable(declare("table", columns=["n"], key="id"), table, wrong) == {"n": [9, 7]}
    assert workable(declare("value", key="id"), table, wrong) == {"id": ["a", "b"], "n": [9, 7]}
    assert workable(declare("value"), "Oslo", ["Lima"]) == "Lima"
    assert workable(declare("value"), [*"ab"], np.array([*"ac"])) == ["a", "c"]
    assert workable(declare("value"), ("Oslo", 2.5), ("Lima", 3.5)) is None
    for right, given in ((counts, {"c": 7, "a": 9}), ("Oslo", 3), ({1, 2}, {1}), (ZONED[0], ZONED[1]), (1.5, np.nan)):
        assert workable(declare("value"), right, given) is None


def test_like_wrong_answers_are_grouped_and_may_follow():
    check, right = declare("value"), {"a": "x", "b": "y"}
    first, second, other, blank = (
        verdicts(check, right, each)[0]
        for each in ({"a": "x", "b": "z"}, pd.Series({"b": "z", "a": "x"}), {"a": "x", "b": ""}, None)
    )
    assert first.given == second.given != other.given
    assert [check.may_follow(each) for each in (first, other, blank)] == [True, True, False]


@pytest.mark.parametrize(
    ("value", "form", "remark"),
    [
        ([1.5, 2.5], {}, r"has shape \(2,\)"),
        ("1.5", {}, "is text, not a number"),
        (np.nan, {}, "is NaN"),
        (len, {}, "not a value"),
        ([..., 2], {"shape": (2,)}, "holds `...`"),
        ({"a": len}, {"kind": "labelled"}, "not a value"),
        ((None, None), {}, "holds only None"),
        (["1.5", "2"], {"shape": (2,)}, "contains text, not a number"),
        (3, {"kind": "text"}, "is a number, but it should be text"),
        ([1, 2], {"kind": "date", "shape": (2,)}, "contains a number, not a date"),
        ([2, 1, 3], {"kind": "labelled"}, "is a list, but it should be a collection with labels"),
        (["a", "b"], {"shape": (3,)}, r"should have shape \(3,\)"),
        ({"a": -1, "b": 1}, {"within": (0, None)}, "goes below 0"),
    ],
)
def test_the_self_check_names_a_wrong_form(value, form, remark):
    with pytest.raises(Unreadable) as problem:
        describe_value(value, form)
    assert re.search(remark, problem.value.detail)


def test_the_self_check_vouches_only_for_what_it_knows():
    assert "Make sure" in describe_value(pd.Series([1.5, 2.5]), {}) and "Make sure" in describe_value("a", {})
    assert describe_value("a", {"kind": "text"}) == "is text"
    with pytest.raises(Unreadable, match=r"column 'a'.*holds"):
        describe_table(plain({"a": [..., ...]}), {"columns": ["a"], "rows": 2})


def test_a_pandas_homework_is_released_and_graded(tmp_path):
    data = "import pandas as pd\ndf = pd.DataFrame({'city': [*'aab'], 'price': [1.25, 2.5, 7.0]})"
    solution = (
        "means = df.groupby('city').price.mean()\ndearest = means.idxmax()\n"
        "def latest(events):\n    return events.sort_values('when').groupby('kind').tail(1)"
    )
    checks = (
        "events = pd.DataFrame({'kind': [*'xxy'], 'when': pd.to_datetime(['2024-03', '2024-01', '2024-02'])})\n"
        "check.table('means', columns=['price'], key='city')\ncheck.value('dearest', kind='text')\n"
        "check.calls('latest', cases=[(events,)], example=(events[1:],), gives=events[:0:-1])"
    )
    course = Scratch(tmp_path, [supplied("data", data), answer("a", solution), judged("t", 3, checks)])
    course.run("release", "ps")
    right = (
        "means = df.groupby('city', as_index=False).mean()[::-1]\ndearest = 'b'\n"
        "def latest(events):\n    return events.groupby('kind').when.max().reset_index()"
    )
    course.submit("ann", course.filled(a=right))
    course.submit("bob", course.filled(a=right.replace("max()", "min()").replace("mean()", "sum()")))
    assert {name: scores(grade)["t"] for name, grade in course.grade().items()} == {"ann": 3, "bob": 1}


def test_the_modules_that_a_release_embeds_define_no_name_twice():
    checks = [declare("value"), declare("table"), declare("calls", cases=[(1,)], example=(2,), without=["sum"])]
    checks.append(declare("formula", over={"x": (1, 2)}))
    Verbs(checks.append).figure()
    [embedded, _] = ast.parse(self_check_cell(checks, {})).body
    names = [each.name for each in embedded.body if isinstance(each, ast.FunctionDef | ast.ClassDef)]
    assert "read_table" in names and len(set(names)) == len(names)
