"""Nothing that a student's code chooses gets into a reason."""

import ast
import inspect
import re

import numpy as np
import pandas as pd
import pytest
from checks.test_values import declare, evidence, verdicts
from hypothesis import given, settings
from hypothesis import strategies as st

from psetkit.checks import probing
from psetkit.checks.figures import Figure
from psetkit.checks.formula import parsing, reading, spelling
from psetkit.checks.reasons import FAULTS_OF_FORM

CHECKS = [
    (declare("value"), 1.5),
    (declare("value", shape=(None,)), [1.5] * 77),
    (declare("value", shape=(2, 2), by_row=True), np.eye(2)),
    (declare("table", columns=["a"]), pd.DataFrame({"a": [2.5] * 77})),
    (declare("calls", cases=[(77,)]), np.ones),
    (declare("calls", cases=[(77,)], returns=(None,)), np.ones),
    (declare("choice", options=["a", "b"], many=True), ["a"]),
    (declare("words", between=(2, 3)), "a b"),
    (declare("estimate", exact="0.5", standard_error="0.01"), 0.5),
    (declare("draws", size=5000), np.arange(5000)),
    (declare("formula", over={"a": (1, 2)}), "a"),
    (Figure(expression="", points=1), None),
]
KEYS = [[{}] if check.expression == "" else evidence(check.all_probes(), {"x": right}) for check, right in CHECKS]
TELLING = re.compile("zq|77|313")


def fail(*_):
    raise type("zq", (ValueError,), {})("zq")


ANSWERS = [
    *(type("zq", (), {})(), [type("zq", (), {})()], type("zq", (), {"__array__": fail})(), fail),
    *(
        np.zeros(313),
        np.zeros((313, 2)),
        np.zeros(313_000),
        {"zq": [1]},
        {"a": np.zeros(313)},
        pd.DataFrame({"zq": [1]}),
    ),
    *("zq " * 313, "zq", r"\zq", "313 313", "a" + " " * 3130),
]


def told(found):
    return " ".join(f"{each.label} {each.reason} {each.hint}" for each in found)


@pytest.mark.parametrize("place", range(len(CHECKS) - 1))
def test_no_name_shape_length_or_text_of_an_answer_is_quoted(place):
    check, _ = CHECKS[place]
    for answer in ANSWERS:
        for value in (answer, lambda n, answer=answer: answer):
            found = check.judge(evidence(check.probes(), {"x": value}), KEYS[place])
            assert not TELLING.search(told(found)) and "could not be read" not in told(found)


FIELDS = ["labels", "values", "index", "type", "size", "quantiles", "own", "elsewhere", "other_pictures"]
WORDS = st.sampled_from(["zq", 313, "has 313 values", "ran past the time limit of 313 seconds", "zq function", None])
FORGED = st.recursive(
    WORDS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(FIELDS), inner), max_leaves=6
)
PROBLEMS = st.sampled_from(["missing", "error", "limit", "unreadable", "zq"])


@settings(derandomize=True, max_examples=120, deadline=None)
@given(
    st.fixed_dictionaries({"value": FORGED})
    | st.fixed_dictionaries({"problem": PROBLEMS, "detail": WORDS, "reason": WORDS})
)
def test_nothing_of_forged_evidence_is_quoted(forged):
    for (check, _), key in zip(CHECKS, KEYS, strict=True):
        assert not TELLING.search(told(check.judge([forged], key)))


def test_every_fault_that_a_reader_can_find_has_its_phrase():
    modules = (spelling, parsing, reading, probing)
    nodes = [node for module in modules for node in ast.walk(ast.parse(inspect.getsource(module)))]
    messages = [node.args[0] for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func) == "Unreadable"]
    choices = [
        each for node in messages for each in ((node.body, node.orelse) if isinstance(node, ast.IfExp) else [node])
    ]
    assert len(choices) > 10
    assert set(map(ast.literal_eval, choices)) <= FAULTS_OF_FORM


@pytest.mark.parametrize(
    ("check", "right", "answer", "reason"),
    [
        (declare("value"), 1, len, "`x` is a function, not a number."),
        (declare("value", shape=(2,)), [1, 2], 1, "`x` is a single number, but it should have shape (2,)."),
        (declare("calls", cases=[(2,)], returns=(2,)), np.ones, np.eye, "it should have shape (2,)."),
        (declare("calls", cases=[(2,)]), np.ones, np.eye, "returns something that has the wrong shape."),
        (declare("words", between=(2, 3)), "a b", "a", "`x` has too few words: it should have 2 to 3."),
        (declare("formula", over={"a": (1, 2)}), "a", "b", "not one of its symbols. A person will look at it."),
    ],
)
def test_a_reason_still_says_what_to_fix(check, right, answer, reason):
    assert verdicts(check, right, answer)[0].reason.endswith(reason)
