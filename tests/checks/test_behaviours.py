"""Functions that must raise or print, judged in-process."""

import pytest
from building import mentions
from functions import declare, evidence, faults
from hypothesis import given, settings
from hypothesis import strategies as st

from psetkit.checks.base import CheckError

ROOT = "def f(x):\n    if x < 0:\n        raise ValueError(f'{x} is negative')\n    return x**0.5"
RAISES = declare("raises", error=ValueError, cases=[(-7654,)], accepts=[(0,), (4,)], message="negative")


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        (ROOT, []),
        ("class Bad(ValueError): pass\n" + ROOT.replace("ValueError", "Bad").replace("negative", "Negative!"), []),
        (ROOT.replace("raise", "return"), ["nothing", "ValueError"]),
        ("def f(x):\n    pass", ["nothing", "ValueError"]),
        (ROOT.replace("ValueError", "TypeError"), ["TypeError", "ValueError"]),
        ("def f(x):\n    raise type(f'E{x}', (Exception,), {})", ["an error", "ValueError"]),
        (ROOT.replace("negative", "bad"), ["message", "negative"]),
        (ROOT.replace("<", "<="), ["valid input"]),
        ("def f(x):\n    raise ValueError('negative')", ["valid input"]),
    ],
)
def test_a_function_must_raise_the_error_and_only_when_it_should(answer, fault):
    [reason] = faults(RAISES, ROOT, answer)
    assert mentions(reason, "`f`", "input 1", *fault) if fault else not reason
    assert "7654" not in reason


def test_a_missing_function_is_said_to_be_missing_once():
    [reason] = faults(RAISES, ROOT, "")
    assert mentions(reason, "`f`", "not defined") and "input" not in reason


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
        (REPORT.replace("'Total'", "'Total  ', end='\\n\\n'") + "\n    return 3", []),
        ("import sys\ndef f(name, cost, out=sys.stdout):\n    out.write('%-8s%.2f\\r\\nTotal' % (name, cost))", []),
        (f"import sys\n{REPORT}\n    print('debug', file=sys.stderr)", []),
        (REPORT.replace(".2f", ".1f"), ["wrong text"]),
        (REPORT.replace("<8", "<9"), ["spacing"]),
        (f"{REPORT}\n    print(name)", ["number of lines"]),
        (REPORT.replace("print", "return "), ["nothing"]),
        ("def f(name, cost):\n    for _ in range(9999): print(name)", ["too much"]),
    ],
)
def test_printed_text_must_match_in_all_that_can_be_seen(answer, fault):
    [reason] = faults(PRINTS, REPORT, answer)
    assert mentions(reason, "`f`", "input 1", *fault) if fault else not reason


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
