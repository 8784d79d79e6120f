"""The reference solution of hw4, held to values that were worked out separately."""

import numpy as np
import pytest
import sympy
from pytest import approx
from scipy import integrate, stats

from psetkit.notebooks.parameters.declarations import Declarations


@pytest.fixture(scope="module")
def hw4(solved):
    return solved("hw4")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("theta_hat", 11.3333),
        ("estimator_interval", (10.1786, 12.4880)),
        ("sigmas_95", 1.959964),
        ("two_sigma_level", 0.954500),
        ("likelihood_interval", (9.3333, 10)),
        ("likelihood_coverage_exact", 0.8647),
        ("credible_region", (9.00142, 10)),
    ],
)
def test_exact_answers(hw4, name, expected):
    assert hw4[name] == approx(expected, abs=5e-5)


@pytest.mark.parametrize(
    ("name", "exact"),
    [("estimator_coverage", 0.9558), ("likelihood_coverage", 0.8647), ("credible_coverage", 0.9483)],
)
def test_simulated_coverage(hw4, name, exact):
    assert hw4[name] == approx(exact, abs=4 * np.sqrt(exact * (1 - exact) / 10_000))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("estimator_formula", 1),
        ("standard_error_formula", 0.5),
        ("likelihood_formula", 0.000912),
        ("posterior_formula", 1.701836),
    ],
)
def test_formulas_on_an_early_failure(hw4, name, expected):
    point = {"theta": 0.25, "m": 0.5, "xbar": 2, "N": 4}
    assert float(sympy.sympify(hw4[name], point)) == approx(expected, abs=1e-6)


def test_limits(hw4):
    assert hw4["likelihood_limits"](np.array([12, 10, 15])) == approx((9.3333, 10), abs=5e-5)
    # With so early a failure, the prior's edge at zero matters.
    assert hw4["credible_limits"](np.array([0.9, 0.3, 1.4]), 0.95) == approx((0.023480, 0.3), abs=1e-6)


def test_curves_end_at_the_first_failure(hw4):
    thetas = np.array([9, 10, 10.01])
    assert hw4["likelihood_at"](thetas) == approx([0.049787, 1, 0], abs=1e-6)
    assert hw4["posterior_at"](thetas) == approx([0.149361, 3, 0], abs=1e-6)


def test_claims(hw4):
    assert (hw4["estimator_claims"], hw4["credible_claims"]) == (["C", "D"], ["A", "C"])


@pytest.mark.parametrize(("theta", "exact"), [(10, 0.95), (0.003, 0.1455)])
def test_credible_region_has_its_level_only_away_from_zero(hw4, theta, exact):
    datasets = theta + np.random.default_rng(0).exponential(size=(4000, 3))
    covered = [hw4["credible_limits"](row, 0.95)[0] <= theta for row in datasets]
    assert np.mean(covered) == approx(exact, abs=0.02)


@pytest.mark.parametrize("candidate", range(6))
def test_a_draw_quotes_what_the_density_gives_on_a_grid(shipped_course, candidate):
    declarations = Declarations(shipped_course, "hw4")
    given = declarations.numbers(declarations.new_draw("test", candidate)).given["hw4"].values
    times, wait = np.array(given["failure_times"]), stats.expon(scale=given["mean_wait"])
    assert wait.mean() != wait.var()
    assert given["estimator_interval"] == approx(times.mean() - wait.mean() + np.array([-2, 2]) * wait.std() / 3**0.5)
    assert given["theta_true"] < times.min() < given["estimator_interval"][0]

    thetas = np.arange(0.00025, times.max(), 0.0005)
    likelihood = wait.pdf(times[:, None] - thetas).prod(axis=0)
    kept = thetas[likelihood >= likelihood.max() * np.exp(-2)]
    assert given["likelihood_interval"] == approx([kept.min(), kept.max()], abs=0.001)
    highest_first = np.argsort(-likelihood)
    kept = thetas[highest_first][likelihood[highest_first].cumsum() <= 0.95 * likelihood.sum()]
    assert given["credible_region"] == approx((kept.min(), kept.max()), abs=0.001)
    assert given["plot_from"] < kept.min() < kept.max() < given["plot_to"]

    def coverage(theta):
        """The region holds theta until the first failure is so late that 5% of the posterior lies below theta."""
        rate = 3 / wait.mean()
        latest = np.log1p(np.expm1(rate * theta) / 0.05) / rate
        return -np.expm1(-rate * (latest - theta))

    assert coverage(given["theta_true"]) == approx(0.95, abs=1e-4)
    assert given["prior_coverage"] == approx(integrate.quad(coverage, 0, given["theta_max"])[0] / given["theta_max"])
