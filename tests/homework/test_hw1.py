"""hw1's reference solution, against values that were worked out independently."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import integrate, stats

from psetkit.notebooks.parameters.declarations import Declarations

VALUES = {
    "audit_post_a": 19,
    "audit_post_b": 28,
    "audit_mean": 0.404255,
    "audit_interval": [0.269975, 0.546259],
    "drift_mean": 0.280083,
    "drift_variance": 0.149378,
    "ridge_penalty": 0.5,
    "line_map": [0.932673, 0.851485],
    "line_ols": [1.03, 0.89],
    "line_norms": [1.262896, 1.361249],
    "incident_shape": 29,
    "incident_rate": 7,
    "incident_mean": 4.142857,
    "incident_predictive_mean": 4.142857,
    "gain_z": 2.449490,
    "gain_p_value": 0.014306,
    "gain_bf10": 4.739047,
    "region_weights": [5 / 9, 5 / 7, 10 / 11, 25 / 26],
    "region_estimates": [1.333333, 0.857143, 1.090909, 1],
    "mh_exact_mean": 15 / 22,
    "vi_exact_a": 0.8,
    "vi_exact_v": 0.2,
    "elbo_exact": -1.430510,
    "elbo_naive": -1.543939,
    "log_evidence": -1.430510,
    "accuracy_post_a": 60,
    "accuracy_post_b": 24,
    "accuracy_interval": [0.630809, 0.791928],
}


@pytest.fixture(scope="module")
def hw1(solved):
    return solved("hw1")


def evaluate(formula, **symbols):
    return eval(formula.replace("^", "**"), {"log": np.log, "pi": np.pi}, symbols)


@pytest.mark.parametrize("name", VALUES)
def test_exact_value(hw1, name):
    assert hw1[name] == pytest.approx(VALUES[name], abs=1e-6)


def test_weight_formula_gives_the_posterior_mean(hw1):
    weight = evaluate(hw1["drift_weight_formula"], n=4, sigma=0.8, tau=1.5)
    assert weight * 0.3 == pytest.approx(0.280083, abs=1e-6)


@pytest.mark.parametrize(("a", "v", "bound"), [(0.8, 0.2, -1.430510), (1, 0.25, -1.543939)])
def test_elbo_formula_gives_both_bounds(hw1, a, v, bound):
    assert evaluate(hw1["elbo_formula"], a=a, v=v, x=1, sigma=0.5) == pytest.approx(bound, abs=1e-6)


def test_chain_is_a_metropolis_chain_on_the_target(hw1):
    kept = hw1["mh_chain"][500:]
    assert len(kept) == 3500
    assert hw1["mh_mean"] == kept.mean() == pytest.approx(15 / 22, abs=0.024)
    assert kept.std() == pytest.approx(0.0971, abs=0.015)
    assert np.mean(np.diff(kept) == 0) == pytest.approx(0.506, abs=0.055)


@pytest.mark.parametrize(("reflects", "fewest", "most"), [(False, 100, 100), (True, 0, 40)])
def test_reflecting_chains_keep_the_target_and_most_are_noticed(shipped, reflects, fewest, most):
    rng, chains = np.random.default_rng(1), np.full((4001, 100), 0.5)
    for step, states in enumerate(chains[:-1]):
        proposals = rng.normal(states, 0.2)
        proposals = 1 - abs(1 - abs(proposals)) if reflects else proposals.clip(0, 1)
        ratios = (proposals / states) ** 14 * ((1 - proposals) / (1 - states)) ** 6
        chains[step + 1] = np.where(rng.random(100) < ratios, proposals, states)
    test = next(cell for cell in shipped("hw1").masters[0].cells if cell.id == "q7_2_chain")
    distribution, movement = (
        sum(check.by(chain, 15, 7, 0.2, 500, 4000) is True for chain in chains.T) for check in test.checks
    )
    assert distribution == 100
    assert fewest <= movement <= most


def test_thompson_sampling_favours_the_best_arm_in_most_runs_but_not_all(hw1):
    pulls = hw1["bandit_successes"] + hw1["bandit_failures"]
    assert pulls.sum(axis=1).tolist() == [400] * 200
    assert hw1["best_arm_share"] == pytest.approx(0.78, abs=0.15)


def test_predictive_summaries(hw1):
    assert len(hw1["batch_draws"]) == 20_000
    assert hw1["batch_mean"] == pytest.approx(28.5714, abs=0.13)
    lower, upper = hw1["batch_interval"]
    assert 22 <= lower <= 23
    assert upper == 34


@pytest.fixture(scope="module", params=range(3))
def given(request, shipped_course):
    declarations = Declarations(shipped_course, "hw1")
    return SimpleNamespace(**declarations.numbers(declarations.new_draw("test", request.param)).given["hw1"].values)


def integrals(prior_mean, prior_sd, data, noise_sd):
    """The evidence and the posterior mean of a normal mean, by quadrature."""
    grid = np.linspace(-8, 8, 8001)
    joint = stats.norm.pdf(grid, prior_mean, prior_sd) * stats.norm.pdf(np.c_[data], grid, noise_sd).prod(axis=0)
    return integrate.trapezoid(joint, grid), np.average(grid, weights=joint)


def test_a_draw_quotes_what_quadrature_gives(given):
    _, mean = integrals(given.drift_prior_mean, given.drift_prior_sd, given.drift_data, given.drift_noise_sd)
    assert given.drift_mean == pytest.approx(mean)
    evidence, _ = integrals(0, given.gain_prior_sd, given.gain_data, given.gain_noise_sd)
    assert given.gain_bf10 == pytest.approx(evidence / stats.norm.pdf(given.gain_data, 0, given.gain_noise_sd).prod())
    evidence, _ = integrals(0, 1, [given.vi_x], given.vi_noise_sd)
    assert given.log_evidence == pytest.approx(np.log(evidence))


def test_a_draw_quotes_the_beta_binomials_interval(given):
    right, wrong = given.images_correct, given.images_tested - given.images_correct
    predictive = stats.betabinom(given.batch_size, given.accuracy_prior_a + right, given.accuracy_prior_b + wrong)
    assert given.batch_ends == predictive.ppf([0.05, 0.95]).tolist()


def test_a_draw_quotes_what_a_chain_is_worth(given):
    rng, a, b = np.random.default_rng(1), given.mh_target_a, given.mh_target_b
    states, totals = rng.beta(a, b, 1000), 0
    for _ in range(500):
        proposals = rng.normal(states, given.mh_proposal_sd).clip(0, 1)
        ratios = (proposals / states) ** (a - 1) * ((1 - proposals) / (1 - states)) ** (b - 1)
        states = np.where(rng.random(1000) < ratios, proposals, states)
        totals += states
    assert given.mh_worth == pytest.approx(7 * stats.beta.var(a, b) / np.var(totals / 500), rel=0.2)


def test_a_draw_keeps_each_lesson_and_avoids_the_masters_coincidences(given):
    assert given.drift_prior_mean != 0
    assert 1 not in (abs(given.vi_x), given.incident_prior_rate, given.rating_variance)
    assert given.gain_p_value < 0.05 < 0.1 < given.null_probability
    assert given.region_means[-1] == given.population_mean
    assert np.argmax(np.abs(np.subtract(given.region_estimates, given.region_means))) == 0
    assert 0.65 < given.bandit_share < 0.9
