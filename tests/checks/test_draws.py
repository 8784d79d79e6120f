"""Samples: honest ones pass however they were made or held, and others fail for the right reason."""

import copy
from functools import cache

import numpy as np
import pandas as pd
import pytest
from checks.test_values import declare, evidence, verdicts
from scipy import signal, stats

from psetkit.checks import draws, sketching
from psetkit.checks.base import CheckError

N = 10_000
MODELS = {
    "uniform": lambda rng, n=N: rng.uniform(0, 30, n),
    "waits": lambda rng, n=N: 10 + rng.exponential(size=n),
    "normal": lambda rng, n=N: rng.normal(size=n),
    "narrow": lambda rng, n=N: rng.gamma(19, 1 / 134, n),
    "heavy": lambda rng, n=N: rng.standard_cauchy(n),
    "counts": lambda rng, n=N: rng.binomial(40, rng.beta(60, 24, n)),
    "shares": lambda rng, n=N: rng.poisson(18, n) / 126,
    "coin": lambda rng, n=N: rng.random(n) < 0.1,
    "censored": lambda rng, n=N: np.maximum(rng.normal(size=n), 0),
    "mixture": lambda rng, n=N: rng.normal(np.where(rng.random(n) < 0.3, 8, 0)),
    "shifted": lambda rng, n=N: rng.uniform(0, 30, n) + rng.exponential(size=n),
    "rows": lambda rng, n=N: 10 + rng.exponential(size=(n, 3)),
    "catalogs": lambda rng, n=N: rng.poisson(rng.gamma(2, 4, (n, 1)), (n, 12)),
    "joint": lambda rng, n=N: rng.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], n) * [1e3, 1] + [0, 5],
    "simplex": lambda rng, n=N: rng.dirichlet([2, 3, 4], n),
}


def generator(seed):
    return np.random.default_rng(seed)


def check_and_key(reference, **options):
    check = declare("draws", **({"shape": reference.shape} if reference.ndim > 1 else {}) | options)
    return check, evidence(check.all_probes(), {"x": reference})


@cache
def of_model(name, **options):
    return check_and_key(MODELS[name](generator(0)), **options)


def fault(model, sample, **options):
    check, key = (of_model if isinstance(model, str) else check_and_key)(model, **options)
    (verdict,) = check.judge(evidence(check.probes(), {"x": sample}), key)
    return verdict.reason.removeprefix("`x` ").removesuffix(".")


HOLDINGS = {
    "as drawn": lambda x: x,
    "float32": lambda x: x.astype(np.float32),
    "3 decimals": lambda x: np.round(x.astype(float), 3),
    "4 decimals in float32": lambda x: np.round(x.astype(np.float32), 4),
    "sorted": lambda x: x[np.argsort(x if x.ndim == 1 else x[:, 0], kind="stable")],
    "descending, in pandas": lambda x: pd.DataFrame(x).sort_values(0, ascending=False),
}


@pytest.mark.parametrize("model", MODELS)
def test_an_honest_sample_passes_however_it_is_held(model):
    samples = {name: hold(MODELS[model](generator(seed))) for seed, (name, hold) in enumerate(HOLDINGS.items(), 1)}
    assert {name: fault(model, sample) for name, sample in samples.items()} == dict.fromkeys(HOLDINGS, "")


def by_parts(rng):
    high = rng.binomial(N, 0.3)
    return np.r_[rng.normal(8, 1, high), rng.normal(0, 1, N - high)]


@pytest.mark.parametrize(
    ("model", "make"),
    [
        ("mixture", by_parts),
        ("shifted", lambda rng: np.sort(rng.uniform(0, 30, N)) + rng.exponential(size=N)),
        ("uniform", lambda rng: rng.choice(np.linspace(0, 30, 1000), N)),
        ("uniform", lambda rng: rng.uniform(0, 30, N).round(1)),
        ("uniform", lambda rng: [float(f"{each:.4g}") for each in rng.uniform(0, 30, N)]),
        ("uniform", lambda rng: rng.uniform(0, 30, 20 * N)),
        ("waits", lambda rng: MODELS["waits"](rng).round(2)),
        ("waits", lambda rng: np.sort(10 + rng.exponential(size=(N // 2, 3))).ravel()),
        ("counts", lambda rng: np.repeat(range(41), rng.multinomial(N, stats.betabinom(40, 60, 24).pmf(range(41))))),
        ("rows", lambda rng: np.sort(MODELS["rows"](rng))),
        ("rows", lambda rng: (10 + rng.exponential(size=(3, N))).T.tolist()),
    ],
)
def test_other_honest_methods_pass(model, make):
    assert fault(model, make(generator(1))) == ""


def shares(seed):
    """Discrete draws on both sides of 1, where a significant digit changes its place."""
    return generator(seed).poisson(18, N) / 17


@pytest.mark.parametrize(
    ("hold", "reason"),
    [
        (lambda x: [float(f"{each:.4g}") for each in x], ""),
        (lambda x: x / (1 + 1e-5), ""),
        (lambda x: x * 1.002, draws.WRONG_DISTRIBUTION),
    ],
)
def test_discrete_draws_need_be_right_to_four_digits_only(hold, reason):
    assert fault(shares(0), hold(shares(1))) == reason


def test_large_counts_must_still_be_exact():
    reference, sample = (10_000 * generator(seed).integers(1, 4, N) for seed in range(2))
    assert [fault(reference, sample + shift) for shift in (0, 1)] == ["", draws.WRONG_DISTRIBUTION]


LEVELS = (np.arange(N) + 0.5) / N


def smoothed(rng):
    return signal.lfilter([0.6], [1, -0.8], rng.normal(size=N))


@pytest.mark.parametrize(
    ("model", "make", "reason"),
    [
        ("uniform", lambda rng: np.linspace(0, 30, N), draws.TOO_EVEN),
        ("uniform", lambda rng: rng.permutation(np.linspace(0, 30, N).round(2)), draws.TOO_EVEN),
        ("uniform", lambda rng: rng.permutation(np.repeat(np.linspace(0, 30, 100), 100)), draws.TOO_EVEN),
        ("normal", lambda rng: rng.permutation(stats.norm.ppf(LEVELS)), draws.TOO_EVEN),
        ("waits", lambda rng: 10 - np.log(LEVELS + rng.uniform(-0.5, 0.5, N) / N), draws.TOO_EVEN),
        ("rows", lambda rng: rng.permutation(10 - np.log(np.linspace(1e-5, 1, 3 * N))).reshape(N, 3), draws.TOO_EVEN),
        ("uniform", lambda rng: rng.integers(0, 31, N), draws.WHOLE_NUMBERS),
        ("uniform", lambda rng: rng.permutation(np.tile(rng.uniform(0, 30, N // 2), 2)), draws.REUSED),
        ("normal", lambda rng: rng.choice(rng.normal(size=2000), N), draws.REUSED),
        ("counts", lambda rng: np.tile(MODELS["counts"](rng, 2000), 5), draws.REUSED),
        ("counts", lambda rng: np.repeat(MODELS["counts"](rng, 2000), 5), draws.DEPENDENT),
        ("counts", lambda rng: rng.binomial(40, np.repeat(rng.beta(60, 24, 100), 100)), draws.DEPENDENT),
        ("normal", smoothed, draws.DEPENDENT),
        ("counts", lambda rng: rng.binomial(40, rng.beta(60, 24), N), draws.WRONG_DISTRIBUTION),
        ("counts", lambda rng: MODELS["counts"](rng) + 1, draws.WRONG_DISTRIBUTION),
        ("rows", lambda rng: 10 + rng.exponential(size=(N, 1)) * np.ones(3), draws.WRONG_ROWS),
        ("rows", lambda rng: np.sort(MODELS["rows"](rng), axis=0), draws.WRONG_ROWS),
        ("rows", lambda rng: MODELS["rows"](rng)[:, [0, 1, 0]], draws.WRONG_ROWS),
        ("rows", lambda rng: np.tile(MODELS["rows"](rng, N // 4), (4, 1)), draws.REUSED),
        ("catalogs", lambda rng: rng.poisson(rng.gamma(2, 4, (N, 12))), draws.WRONG_ROWS),
        ("joint", lambda rng: rng.normal([0, 5], [1e3, 1], (N, 2)), draws.WRONG_ROWS),
        ("joint", lambda rng: MODELS["joint"](rng)[:, ::-1], draws.WRONG_ROWS),
        ("rows", lambda rng: MODELS["rows"](rng).T, "has the wrong number of rows or columns"),
        ("uniform", lambda rng: rng.uniform(0, 30, N // 10), "has too few draws"),
        ("uniform", lambda rng: [], "is empty"),
        ("uniform", lambda rng: np.full(N, np.inf), draws.WRONG_DISTRIBUTION),
    ],
)
def test_wrong_sampling_fails_for_its_own_reason(model, make, reason):
    assert fault(model, make(generator(1))) == reason


@pytest.mark.parametrize("model", ["uniform", "counts", "rows"])
def test_a_hundred_draws_reused_never_pass(model):
    for seed in range(1, 6):
        few = MODELS[model](generator(seed), 100)
        assert fault(model, np.concatenate([few] * 100)) and fault(model, np.repeat(few, 100, axis=0))


def test_a_grid_is_noticed_among_a_few_hundred_draws():
    assert fault(generator(0).random(400), np.linspace(0, 1, 400)) == draws.TOO_EVEN


def test_a_pattern_is_allowed_if_the_reference_has_it_or_the_author_says_so():
    assert fault(stats.norm.ppf(LEVELS), stats.norm.ppf(LEVELS)[::-1]) == ""
    assert fault(smoothed(generator(0)), smoothed(generator(1))) == ""
    assert fault("uniform", np.linspace(0, 30, N), any_method=True) == ""


def metropolis(seed, width=2.4, redraws=False):
    rng, states = generator(seed), [0.0]
    while len(states) < N:
        proposal = states[-1] + width * rng.normal()
        if np.log(rng.random()) < (states[-1] ** 2 - proposal**2) / 2:
            states.append(proposal)
        elif not redraws:
            states.append(states[-1])
    return np.array(states)


def test_a_chain_must_repeat_a_state_where_the_references_does():
    reference = metropolis(0)
    walkers = np.column_stack([metropolis(1), metropolis(2)]).ravel()
    for honest in (metropolis(1), metropolis(2, width=1), metropolis(3).round(3), np.sort(metropolis(4)), walkers):
        assert fault(reference, honest, effective=500) == ""
    assert fault(reference, metropolis(1, redraws=True), effective=500) == draws.NEVER_STAYS
    assert fault(reference, MODELS["normal"](generator(1)), effective=500) == draws.NEVER_STAYS
    assert fault(reference, MODELS["normal"](generator(1)), effective=500, any_method=True) == ""
    assert fault("normal", reference, effective=500) == ""
    assert fault("normal", reference) != ""


def test_a_chains_jumps_show_its_proposal_width():
    check = declare("draws", "np.abs(np.diff(x))", label="jumps", effective=3000)
    passed = [verdicts(check, metropolis(0), metropolis(1, width))[0].passed for width in (2.4, 1, 6)]
    assert passed == [True, False, False]


def test_honest_samples_stray_no_more_often_than_the_bounds_say(monkeypatch):
    # With every chance made 500,000 times larger, one run in twenty may fail.
    monkeypatch.setattr(draws, "DISTRIBUTION_ALARM", 0.025)
    monkeypatch.setattr(draws, "PATTERN_ALARM", 0.005)
    rng = generator(5)
    faults = [fault(make(rng, 1000), make(rng, 1000)) for make in MODELS.values() for _ in range(8)]
    assert sum(map(bool, faults)) <= len(faults) / 20


def test_the_chances_that_the_bounds_assume():
    tosses = np.arange(1, 5000)
    for deviations, chance in sketching.UNLIKE_BY_CHANCE.items():
        assert np.all(2 * stats.binom.sf((tosses + deviations * np.sqrt(tosses)) // 2, tosses, 0.5) < chance)
    assert np.all(stats.binom.pmf(tosses // 2, tosses, 0.5) <= np.sqrt(2 / (np.pi * tosses)))
    for cells in (N // 4, N // 2, N, 2 * N, 8 * N):
        ties = sketching.sketch(generator(1).integers(0, cells, N) / 1000, [None])
        assert ties["distinct"] + ties["lattice_ties"] > draws.KEPT_BY_ROUNDING * N


def test_a_wrong_distribution_may_follow_from_an_earlier_mistake_but_a_wrong_size_may_not():
    check, reference = declare("draws"), MODELS["normal"](generator(0))
    answers = (reference + 1, np.tile(reference[: N // 4], 4), reference[:100], None)
    assert [check.may_follow(verdicts(check, reference, each)[0]) for each in answers] == [True, True, False, False]


def test_a_slip_is_known_on_another_seed_and_not_taken_for_another():
    check = declare("draws")
    key, grid, shifted, again, reused = (
        evidence(check.probes(), {"x": sample})
        for sample in (
            MODELS["uniform"](generator(0)),
            np.linspace(0, 30, N),
            MODELS["uniform"](generator(1)) + 5,
            MODELS["uniform"](generator(2)) + 5,
            np.tile(MODELS["uniform"](generator(3), N // 2), 2),
        )
    )
    assert check.resembles(again, shifted, key)
    assert not check.resembles(grid, shifted, key) and not check.resembles(grid, reused, key)


def test_no_forged_field_breaks_the_judge():
    check = declare("draws", shape=(None, 3))
    key = evidence(check.probes(), {"x": MODELS["rows"](generator(0), 500)})
    for field in key[0]["value"]:
        for forged in (None, "zq", -1, 0, 10**400, float("nan"), [], [[]], [[1, 2]] * 4, {"a": 1}):
            reply = copy.copy(key[0]["value"]) | {field: forged}
            (verdict,) = check.judge([{"value": reply}], key)
            assert not verdict.passed or forged in (-1, 0)


def test_an_authors_mistakes_are_refused():
    with pytest.raises(CheckError, match="size= for a flat sample"):
        declare("draws", size=5, shape=(5, 2))
    with pytest.raises(CheckError, match="too few draws"):
        fault(np.arange(100.0), np.arange(100.0))
