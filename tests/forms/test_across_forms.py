"""What the report makes of a class on several forms: wrong keys, hard forms, and another form's numbers."""

import random
from dataclasses import replace

from psetkit.checks.verdicts import Miss, Outcome, Verdict
from psetkit.grading.result import Answer, KeyRecord
from psetkit.notebooks.own_work import Kind, Supplied
from psetkit.records.decisions import ConfirmedKey
from psetkit.records.form_leads import FormKeys
from psetkit.records.grades import Score
from psetkit.records.key_alerts import key_alert
from psetkit.records.leads import Work, find_leads
from psetkit.records.marks import Mark
from psetkit.records.questions import Question
from psetkit.web.reports.form_difficulty import compare_forms

FIRST, SECOND = (Question("ps", name, 1, automatic=True, id=name) for name in ("first", "second"))


def key_of(form):
    return 1.234 + form


def score(student, form, given=None, *, key=None, hint="", question=FIRST):
    """A right answer, unless another is `given`."""
    key, verdict = key or key_of(form), Verdict("`x`", 1, Outcome.PASSED)
    if given is not None:
        miss = Miss(f"{key:.4g}", f"{given:.4g}", (given,), (given / 1000,))
        verdict = Verdict("`x`", 1, Outcome.FAILED, hint=hint, given=miss.answer, miss=miss)
    keys = (KeyRecord(1, numbers=(key,), slack=(key / 10_000,)),)
    answer = Answer(verdict.earned, (verdict,), other_numbers=f"v{form}", form=form, key_values=keys)
    return Score(f"s{student}", question, answer, (verdict,), verdict.earned, None, Mark(), None, None, None, ())


def test_a_key_that_is_wrong_on_one_form_is_found_among_many_who_pass():
    [found] = key_alert([score(at, at % 8 + 1, 99 if at % 8 == 4 else None) for at in range(40)]).agreements
    assert (found.form, len(found.cases), found.answered, found.passed) == (5, 5, 5, 0)
    assert "form 5" in found.in_words


def test_a_key_that_is_wrong_on_every_form_is_found_with_one_form_each():
    ways = {
        "the same multiple": lambda form: score(form, form, 2 * key_of(form)),
        "the same amount": lambda form: score(form, form, key_of(form) + 50),
        "the same named slip": lambda form: score(form, form, form**3, hint=f"Count all {form}."),
    }
    for words, wrong in ways.items():
        scores = [wrong(form) if form % 4 else score(form, form) for form in range(1, 21)]
        [found] = key_alert(scores).agreements
        assert words in found.in_words and "15 of 20, on 15 forms," in found.in_words
        assert not key_alert(scores, [ConfirmedKey(FIRST.id, *key) for key in found.keys])
    assert "too few on each form" in key_alert([score(at, at, at**3 + 9) for at in range(1, 7)]).largest.in_words


def test_scattered_mistakes_on_small_forms_raise_no_alert():
    rng = random.Random(0)
    for forms in (8, 30, 100, 300):
        for same_key in (None, 7.5):
            mistakes = [{}, {}, {}, {"given": 3.5, "hint": "Halve it."}]
            scores = [
                score(at, at % forms + 1, key=same_key, **rng.choice([*mistakes, {"given": rng.uniform(1, 400)}]))
                for at in range(300)
            ]
            assert not key_alert(scores)


def test_forms_with_one_key_are_one_class():
    [found] = key_alert([score(form, form, 4 if form < 5 else None, key=7.5) for form in range(1, 7)]).agreements
    assert (found.form, found.across_forms, len(found.cases), found.answered, found.passed) == (0, "", 4, 6, 2)


def test_a_hard_form_is_named_and_equal_ones_seldom_are():
    def named(seed, hard=None):
        rng = random.Random(seed)

        def answer(at, question):
            chance = 0.3 if (at % 4 + 1, question) == hard else 0.85
            return score(at, at % 4 + 1, None if rng.random() < chance else 99, question=question)

        found = compare_forms([[answer(at, question) for at in range(120)] for question in (FIRST, SECOND)])
        return {(each.form, gap.question) for each in found.compared for gap in each.beyond_chance if gap.points < 0}

    assert named(0, hard=(3, SECOND)) - {(3, "")} == {(3, SECOND.title)}
    assert sum(bool(named(seed)) for seed in range(30)) <= 5
    one_each = compare_forms([[score(at, at) for at in range(1, 9)]])
    assert (one_each.compared, one_each.too_small) == ([], 8)


def test_among_many_forms_one_value_that_fits_another_is_chance():
    def fitting(forms, *answers):
        keys = FormKeys(score(at, at, question=each) for at in range(1, forms + 1) for each in (FIRST, SECOND))
        found = keys.foreign_numbers(answers)
        return found and found.forms

    one, two = score(0, 2, key_of(5)), score(0, 2, key_of(5), question=SECOND)
    assert fitting(8, one) == fitting(300, one, two) == (5,)
    assert not fitting(300, one) and not fitting(300, one, score(0, 2, key_of(6), question=SECOND))
    assert not fitting(8, score(0, 2, key_of(5), hint="A named slip.")) and not fitting(8, score(0, 2, 6.3))


def test_anothers_form_names_a_pair_only_if_one_student_has_it():
    def pairs(forms, **fields):
        works = [Work((f"s{at}",), {}, form=at % forms + 1) for at in range(24)]
        works[0] = replace(works[0], form=2, is_anothers_form=True, **fields)
        return [pair for lead in find_leads(works, Supplied.of([])).ranked for pair in lead.pairs]

    [pair] = pairs(24)
    assert (pair.one.students, pair.other.students, pair.evidence[0].kind) == (("s0",), ("s1",), Kind.FORM)
    assert not pairs(8) and not pairs(24, teammates=frozenset({"s1"}))
