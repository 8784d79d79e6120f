"""For every kind of check: a class that agrees against the key raises the alert, and one that disagrees does not."""

import random
from dataclasses import replace

import numpy as np
import pytest
from building import mentions
from drawings import described, key_of, only, shown
from functions import declare, evidence
from pydantic import TypeAdapter
from scipy import stats

from psetkit.checks.verdicts import Miss, Outcome, Verdict
from psetkit.grading.misses import misses_noted
from psetkit.grading.result import Answer
from psetkit.records.grades import Score
from psetkit.records.key_alerts import key_alert
from psetkit.records.marks import Mark
from psetkit.records.questions import Question

QUESTION = Question("ps", "q", 6, automatic=True)
STORED = TypeAdapter(Answer)
RIGHT = Verdict("`x`", 6, Outcome.PASSED)
SIZE = 6


def alert_on(answers, marked=()):
    """Each answer is a list of verdicts, which go through JSON as they do in the gradebook."""
    scores = []
    for number, verdicts in enumerate(answers):
        answer = STORED.validate_json(STORED.dump_json(Answer(0.0, tuple(verdicts)), exclude_defaults=True))
        manual = 0.0 if number in marked else None
        scores.append(Score(f"s{number}", QUESTION, answer, answer.verdicts, 0.0, None, Mark(), manual, None, None, ()))
    return key_alert(scores)


def judged(check, found, key):
    return misses_noted(check, check.judge(found, key), found, key)


def wrong(given, **fields):
    return [replace(Verdict("`x`", 6, Outcome.FAILED, given=given, miss=Miss("1", given)), **fields)]


# The check; an answer that is worked from `a`, and varies with the student `n` as right ones do; what the key shows.
KINDS = {
    "number": (declare("value", "x"), "x = round(a / 7, 4 + n)", "0.1429"),
    "rough number": (declare("value", "x", digits=2), "x = a / 7 + n * 4e-4", "0.1429"),
    "from rounded steps": (declare("value", "x"), "x = a / 7 + (a > 1) * n * 1.5e-4", "0.1429"),
    "array": (declare("value", "x", shape=(300,), atol=1e-6), "x = np.r_[n * 1e-17, np.ones(298), a]", "0, 1, 1"),
    "rows": (declare("value", "x", shape=(2, 2), by_row=True), "x = [[0, 1], [a, 3.5]]", "1, 3.5"),
    "table": (declare("table", "x", columns=["u", "v"]), "x = {'v': [a, 2.5], 'u': [1, 2]}", "1, 2.5"),
    "text": (declare("value", "x", kind="text"), "x = 'family ' + 'abcdefghij'[a]", "family b"),
    "function": (declare("calls", cases=[(3.0,)]), "def f(x): return a * x + n * 1e-12", "3"),
    "printing": (declare("prints", cases=[(3,)]), "def f(x): print('got', a * x)", "got 3"),
    "formula": (declare("formula", "x", over={"t": (1, 2)}), "x = [f't^{a}', f'(t)**{a}'][n % 2]", "t^1"),
    "choice": (declare("choice", "x", options=list("abcdefghij")), "x = 'abcdefghij'[a]", "b"),
    "estimate": (
        declare("estimate", "x", exact="1", standard_error="0.01"),
        "x = a + 0.01 * rng.normal()",
        "from 0.945 to 1.055",
    ),
    "sample": (declare("draws", "x", size=4000), "x = rng.normal(a, 1, 4000)", "a median of"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_agreement_is_found_for_each_kind_of_value(kind):
    check, source, shown_key = KINDS[kind]

    def taken(probes, a, n):
        return evidence(probes, f"a, n, rng = {a}, {n}, np.random.default_rng({n})\n{source}")

    key = taken(check.all_probes(), 1, 0)

    def alert(values):
        return alert_on([judged(check, taken(check.probes(), a, n), key) for n, a in enumerate(values, start=1)])

    [found] = alert([1, 5, *[2] * SIZE]).agreements
    assert (len(found.cases), found.passed, found.answered) == (SIZE, 1, SIZE + 2)
    assert found.example.miss.key.startswith(shown_key)
    assert found.example.miss.answer not in ("", found.example.miss.key)
    assert alert([2, 2, 3, 4, 5, 6, 7, 8]) is None


GRID, SMALL = np.linspace(0, 12, 1201), np.arange(15)


def fine(n):
    return np.linspace(-0.1 * n, 12 + n, 300 + 170 * n)


# The option and its expression of `a`; how student `n` draws it.
FIGURES = {
    "peak": (
        {"curves": {"it": "(GRID, stats.norm.pdf(GRID, 6, 0.2 * a))"}, "rescaled": True},
        lambda ax, a, n: ax.plot(fine(n), (1 + n) * stats.norm.pdf(fine(n), 6, 0.2 * a)),
    ),
    "decay": (
        {"curves": {"it": "(GRID, np.exp(-GRID / a))"}},
        lambda ax, a, n: ax.plot(fine(n), np.exp(-fine(n) / a)),
    ),
    "stems": (
        {"discrete": {"it": "(SMALL, stats.poisson.pmf(SMALL, a))"}},
        lambda ax, a, n: [ax.bar, ax.stem][n % 2](SMALL, stats.poisson.pmf(SMALL, a)),
    ),
    "histogram": (
        {"histograms": {"it": "np.random.default_rng(0).normal(a, 1, 4000)"}},
        lambda ax, a, n: ax.hist(np.random.default_rng(n).normal(a, 1, 4000), bins=12 + 3 * n, density=n % 2),
    ),
    "bars": ({"bars": {"it": "{'u': 10, 'v': a}"}}, lambda ax, a, n: [ax.bar, ax.barh][n % 2](["u", "v"], [10, a])),
    "cloud": ({"scatters": {"it": "(SMALL, a * SMALL**2)"}}, lambda ax, a, n: ax.scatter(SMALL, a * SMALL**2)),
    "mark": ({"marks": {"it": "a"}}, lambda ax, a, n: (ax.plot(GRID, GRID**2), ax.axvline(a))),
}


@pytest.mark.parametrize("kind", FIGURES)
def test_agreement_is_found_for_each_kind_of_figure(kind):
    options, draw = FIGURES[kind]
    check = only(points=6, **options)
    key = key_of(check, {"np": np, "stats": stats, "GRID": GRID, "SMALL": SMALL, "a": 1})
    students = [(2, 1), (2, 2), (2, 3), (3, 1), (4, 2), (5, 3)]
    answers = [judged(check, shown(described(lambda ax, each=each: draw(ax, *each))), key) for each in students]
    [found] = alert_on(answers[:4]).agreements
    assert [case.score.student for case in found.cases] == ["s0", "s1", "s2"]
    assert found.example.miss.answer not in ("", found.example.miss.key)
    assert alert_on(answers[1:]) is None


@pytest.mark.parametrize("source", ["", "x = None", "x = ..."])
def test_a_class_that_gave_no_answer_says_nothing_of_the_key(source):
    check = declare("value", "x")
    assert alert_on([judged(check, evidence(check.probes(), source), evidence(check.probes(), "x = 1"))] * 9) is None


def test_numbers_that_json_lacks_can_be_stored():
    check = declare("value", "x", shape=(20,))
    found, key = (evidence(check.probes(), f"x = np.full(20, {value})") for value in ("np.inf", "1.0"))
    assert len(alert_on([judged(check, found, key)] * 3).largest.cases) == 3


def test_most_of_a_class_making_one_named_slip_raises_it():
    slipped = [wrong(str(number), hint="Halve it.") for number in range(4)]
    assert alert_on([*slipped, [RIGHT], [RIGHT]]).largest.hint == "Halve it."
    assert alert_on([wrong(str(number), hint=f"Slip {number % 3}.") for number in range(9)]) is None


def test_on_a_hard_question_a_group_that_stands_out_is_enough():
    scattered = [wrong(str(number)) for number in range(10)]
    assert len(alert_on([*[wrong("x")] * 8, *scattered, [RIGHT]]).largest.cases) == 8
    assert alert_on([*[wrong("x")] * 8, *[wrong("y")] * 6, *scattered[:4], [RIGHT]]) is None


def test_one_vague_answer_does_not_unite_those_that_disagree():
    precise = [wrong("", miss=Miss("0", str(number), (number,), (0.1,))) for number in range(1, 8)]
    assert alert_on([*precise, wrong("", miss=Miss("0", "4", (4.5,), (9,)))]) is None


def test_it_stays_until_nobody_in_the_group_is_marked_wrong():
    accepted = wrong("x", outcome=Outcome.PASSED, accepted=True)
    found = alert_on([wrong("x"), *[accepted] * 5, [RIGHT]]).largest
    assert [case.loses_points for case in found.cases].count(True) == 1 and len(found.cases) == 6
    assert mentions(found.in_words, "5 passed as accepted", "1 did not")
    assert alert_on([*[accepted] * 5, wrong("y")]) is None
    assert alert_on([wrong("x"), *[accepted] * 5], marked=[0]) is None


def test_answers_that_cannot_be_compared_raise_it_only_if_nobody_passed():
    unknown = [wrong("", miss=Miss("", "", is_known=False))] * 9
    assert "could not be compared" in alert_on(unknown).largest.in_words
    assert alert_on([*unknown, [RIGHT]]) is None


@pytest.mark.parametrize("seed", range(20))
def test_a_hard_question_with_several_common_mistakes_does_not_raise_it(seed):
    rng = random.Random(seed)
    answers = rng.choices(["", *"abcd", "own"], [15, 20, 15, 10, 10, 30], k=rng.choice([40, 100]))
    verdicts = [wrong(str(rng.random()) if each == "own" else each) if each else [RIGHT] for each in answers]
    assert alert_on(verdicts) is None
