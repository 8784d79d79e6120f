"""What holds of the policy in any term. Each is tried on seeded, random ones."""

import math
import random

import pytest
from records.on_paper import DATES, PaperTerm

from psetkit.records import policy
from psetkit.records.decisions import Accommodation, ExtraSlipDays

SEEDS = range(60)
AGAIN = {"opens": "2020-01-28", "due": "2020-02-01", "regain_percent": 50}


def random_settings(rng):
    rate = rng.choice([{}, {"percent_per_day": 0}, {"percent_per_day": 0, "percent_per_hour": 1}])
    late = rate | {"slip_days": rng.randrange(5), "most_slip_days": rng.choice([1, 2, 9])}
    return {
        "late": late | {"attempt": rng.choice(["latest", "best"])},
        "b": {"resubmission": rng.choice([None, AGAIN])},
    }


def random_work(rng, most=3):
    """The arguments of each hand-in."""
    return [
        (name, day + 0.5, rng.choice([0, 20, 50, 60]), rng.choice([0, 10, 25, 40]))
        for name in DATES
        for day in rng.sample(range(-3, 9), rng.randint(0, most))
    ]


def term_with(settings, work):
    term = PaperTerm(**settings)
    for each in work:
        term.hand_in(*each)
    return term


def test_slip_days_are_never_overspent_and_every_account_adds_up():
    for rng in map(random.Random, SEEDS):
        term = term_with(settings := random_settings(rng), random_work(rng))
        term.allow(ExtraSlipDays("sone", extra := rng.randrange(2)))
        grades = term.finish_all()
        spent = [grade.lateness.slip_days for grade in grades]
        assert sum(spent) <= settings["late"]["slip_days"] + extra
        assert max(spent) <= settings["late"]["most_slip_days"]
        for grade in grades:
            assert sum(step.points for step in policy.account(grade, term.settings).steps) == pytest.approx(grade.score)
            assert 0 <= grade.score <= 100
            assert grade.score or not grade.lateness.slip_days


def test_the_order_of_collecting_and_marking_changes_no_grade():
    for rng in map(random.Random, SEEDS):
        settings, work = random_settings(rng), random_work(rng)
        piecemeal = PaperTerm(**settings)
        for each in rng.sample(work, len(work)):
            piecemeal.hand_in(*each)
            piecemeal.finish(rng.choice(list(DATES)))
        at_once = term_with(settings, work)
        assert [each.score for each in piecemeal.finish_all()] == [each.score for each in at_once.finish_all()]


def test_no_mark_that_is_still_to_be_made_changes_a_grade_that_can_go_out():
    compared = 0
    for rng in map(random.Random, SEEDS):
        term = term_with(random_settings(rng), random_work(rng))
        early = {name: term.finish(name).score for name in reversed(DATES)}
        for name in DATES:
            for number, work in term.work[name].items():
                if work.written and "sone" in work.attempt.students:
                    term.choices[name]["sone"].attempt_id = number
                    term.mark(name)
        for name, grade in zip(DATES, term.finish_all(), strict=True):
            assert early[name] in (None, grade.score)
            compared += early[name] is not None
    assert compared > 2 * len(SEEDS)


def test_the_best_attempt_is_the_one_that_marking_all_would_find():
    for rng in map(random.Random, SEEDS):
        work = random_work(rng, most=5)
        for name, grade in zip(DATES, term_with({"late": {"attempt": "best"}}, work).finish_all(), strict=True):
            earned = [
                auto + why - 10 * max(0, math.ceil(days)) for at, days, auto, why in work if at == name and days <= 5
            ]
            assert grade.score == max([0, *earned])


def test_more_time_lowers_no_grade_unless_it_rescues_work_that_then_takes_slip_days():
    compared = 0
    for rng in map(random.Random, range(300)):
        term = term_with(random_settings(rng), random_work(rng, most=1))
        before, days = term.finish_all(), rng.choice([0.5, 1, 3])
        if rng.random() < 0.5:
            term.extend(rng.choice(list(DATES)), days)
        else:
            term.allow(Accommodation("sone", days))
        for old, new in zip(before, term.finish_all(), strict=True):
            assert new.score >= old.score
            compared += new.score > old.score
            if new.lateness.slip_days and not old.score:
                break
    assert compared > 50


def test_a_resubmission_never_lowers_its_grade():
    for rng in map(random.Random, SEEDS):
        settings = random_settings(rng) | {"b": {"resubmission": AGAIN}}
        term = term_with(settings, [("b", -4, 20, 10), *(each for each in random_work(rng) if each[1] < 3)])
        before = term.finish_all()[1].score
        term.hand_in("b", rng.uniform(3.1, 12), rng.choice([0, 60]), rng.choice([0, 5, 40]))
        assert before <= term.finish("b").score
