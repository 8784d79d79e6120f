"""Functions that must raise or print, judged in-process."""

import pytest
from functions import declare, evidence, faults
from hypothesis import given, settings
from hypothesis import strategies as st

from psetkit.checks.base import CheckError

ROOT = "def f(x):\n    if x < 0:\n        raise ValueError(f'{x} is negative')\n    return x**0.5"
RAISES = declare("raises", error=ValueError, cases=[(-7654,)], accepts=[(0,), (4,)], message="negative")


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        (ROOT, ""),
        ("class Bad(ValueError): pass\n" + ROOT.replace("ValueError", "Bad").replace("negative", "Negative!"), ""),
        (ROOT.replace("raise", "return"), "raises nothing, but should raise ValueError."),
        ("def f(x):\n    pass", "raises nothing, but should raise ValueError."),
        (ROOT.replace("ValueError", "TypeError"), "raised TypeError, but should raise ValueError."),
        ("def f(x):\n    raise type(f'E{x}', (Exception,), {})", "raised an error, but should raise ValueError."),
        (ROOT.replace("negative", "bad"), "raises ValueError, but its message lacks 'negative'."),
        (ROOT.replace("<", "<="), "raises as it should, but also fails on valid input."),
        ("def f(x):\n    raise ValueError('negative')", "raises as it should, but also fails on valid input."),
    ],
)
def test_a_function_must_raise_the_error_and_only_when_it_should(answer, fault):
    assert faults(RAISES, ROOT, answer) == [fault and f"`f` on hidden input 1 {fault}"]


def test_a_missing_function_is_said_to_be_missing_once():
    assert faults(RAISES, ROOT, "") == ["`f` is not defined."]


def test_the_error_may_be_the_notebooks_own_but_a_stub_earns_nothing():
    own = "class Negative(Exception): pass\n" + ROOT.replace("ValueError", "Negative")
    check = declare("raises", error="Negative", cases=[(-1,)], accepts=[(1,)])
    assert [bool(faults(check, own, answer)[0]) for answer in (own, ROOT)] == [False, True]
    check = declare("raises", error=Exception, cases=[(-1,)], accepts=[(1,)])
    assert faults(check, own, "def f(x):\n    raise NotImplementedError")[0]


REPORT = "def f(name, cost):\n    print(f'{name:<8}{cost:.2f}')\n    print('Total')"
PRINTS = declare("prints", cases=[("secret", 7654)])


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        (REPORT.replace("'Total'", "'Total  ', end='\\n\\n'") + "\n    return 3", ""),
        ("import sys\ndef f(name, cost, out=sys.stdout):\n    out.write('%-8s%.2f\\r\\nTotal' % (name, cost))", ""),
        (f"import sys\n{REPORT}\n    print('debug', file=sys.stderr)", ""),
        (REPORT.replace(".2f", ".1f"), "prints the wrong text."),
        (REPORT.replace("<8", "<9"), "prints the right words, but with the wrong spacing or capitals."),
        (f"{REPORT}\n    print(name)", "prints the wrong number of lines."),
        (REPORT.replace("print", "return "), "prints nothing."),
        ("def f(name, cost):\n    for _ in range(9999): print(name)", "prints far too much."),
    ],
)
def test_printed_text_must_match_in_all_that_can_be_seen(answer, fault):
    assert faults(PRINTS, REPORT, answer) == [fault and f"`f` on hidden input 1 {fault}"]


def test_loose_text_may_differ_in_case_and_alignment():
    check = declare("prints", cases=[("tea", 2)], loose=True)
    assert faults(check, REPORT, REPORT.replace("<8", "<20").replace("Total", "\\nTOTAL")) == [""]
    assert faults(check, REPORT, REPORT.replace("<8", ""))[0]


@pytest.mark.parametrize(
    ("verb", "options", "reference", "message"),
    [
        ("raises", {"error": ValueError}, ROOT, "needs accepts="),
        ("raises", {"error": 3, "accepts": [(1,)]}, ROOT, "error= is a class"),
        ("raises", {"error": KeyError, "accepts": [(1,)]}, ROOT, "raised ValueError, but should raise KeyError"),
        ("raises", {"error": ValueError, "accepts": [(-2,)]}, ROOT, "fails on valid input"),
        ("prints", {}, "f = abs", "prints nothing, as a blank answer would"),
        ("prints", {"gives": "1"}, "f = print", "needs quotes and an example"),
    ],
)
def test_what_cannot_be_judged_is_refused(verb, options, reference, message):
    with pytest.raises(CheckError, match=message):
        faults(declare(verb, cases=[(-1,)], **options), reference, reference)


FORGED = st.dictionaries(
    st.sampled_from(["value", "problem", "detail", "reason"]),
    st.sampled_from(["7654", "error", "missing", "unreadable", None, 7654, ["7654"], {"7654": 1}]),
)


@settings(derandomize=True, deadline=None, max_examples=80)
@given(FORGED)
def test_forged_evidence_neither_passes_nor_is_quoted(forged):
    for check, reference in ((RAISES, ROOT), (PRINTS, REPORT)):
        key = evidence(check.probes(), reference)
        [verdict] = check.judge([forged] * len(key), key)
        assert not verdict.passed
        assert "7654" not in verdict.reason + verdict.given
