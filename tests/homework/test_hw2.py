"""The reference solution of hw2, held to values that were worked out separately."""

import io
import json
import re

import numpy as np
import pytest
import sympy
from building import PROJECT
from pytest import approx
from scipy import optimize, stats

from psetkit.notebooks.parameters.declarations import Declarations


@pytest.fixture(scope="module")
def hw2(solved):
    return solved("hw2")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("alpha_prior", 1),
        ("beta_prior", 5 / 3),
        ("typical_deaths", 1.2),
        ("alpha_post", 4),
        ("beta_post", 11 / 3),
        ("rate_interval", [0.297236, 2.391074]),
    ],
)
def test_values(hw2, name, expected):
    assert hw2[name] == approx(expected, abs=1e-6)


def evaluate(formula, **symbols):
    names = {name: sympy.Symbol(name) for name in symbols} | {"Gamma": sympy.gamma}
    expression = sympy.sympify(formula.replace("lambda", "rate"), names)
    return float(expression.subs({names[name]: value for name, value in symbols.items()}))


@pytest.mark.parametrize(
    ("name", "symbols", "expected"),
    [
        ("normalizing_constant", {"a": 2, "b": 16}, 0.480898),
        ("u_density", {"C": 0.480898}, 0.480898),
        ("u_lower", {"a": 2}, 0.693147),
        ("u_upper", {"b": 16}, 2.772589),
        ("doubling_probability", {"C": 0.480898}, 1 / 3),
        ("sampling_pmf", {"k": 3, "rate": 1.5}, 0.224042),
        ("likelihood_formula", {"R": 8, "N": 2, "sigma": 2}, 0.014637),
        ("joint_posterior", {"R": 8, "sigma": 2}, 0.367879),
        ("Q_A", {"A": 3, "ys": 5, "N": 8, "sigma": 2}, -0.75),
        ("Q_B", {"B": 3, "yc": 7, "N": 8, "sigma": 2}, 0.75),
        ("integral_over_A", {"ys": 4, "N": 8, "sigma": 2}, 4.132731),
        ("integral_over_B", {"yc": 4, "N": 8, "sigma": 2}, 4.132731),
        ("marginal_posterior", {"P": 16, "N": 8, "sigma": 2}, 1.648721),
    ],
)
def test_formulas(hw2, name, symbols, expected):
    assert evaluate(hw2[name], **symbols) == approx(expected, abs=1e-6)


def test_predictive_distribution(hw2):
    expected = approx([0.175297, 0.247478, 0.218363, 0.154139, 0.095203], abs=1e-6)
    assert hw2["predictive_pmf"][:5] == expected
    assert [evaluate(hw2["predictive_formula"], k=k, alpha=4, beta=11 / 3) for k in range(5)] == expected


@pytest.mark.parametrize("name", ["periodogram", "period_posterior"])
def test_peak_is_near_the_simulated_period(hw2, name):
    periods = np.linspace(2.3, 2.45, 1501)
    assert periods[hw2[name](periods, hw2["times"], hw2["measurements"]).argmax()] == approx(2.3713, abs=1e-4)


def test_no_alias_rivals_the_peak(hw2):
    elsewhere = np.abs(hw2["period_grid"] - 2.3713) > 0.2
    assert hw2["power"][elsewhere].max() < 0.4 * hw2["power"].max()


def test_posterior_survives_a_strong_signal(hw2):
    # Over whole cycles at even times, P is (NA/2)² at the true period and zero at half of it.
    t, periods = np.arange(100) / 10, np.array([1.0, 2.0])
    y = 20 * np.sin(np.pi * t)
    assert hw2["periodogram"](periods, t, y) == approx([0, 1e6], abs=1e-6)
    assert hw2["period_posterior"](periods, t, y) == approx([0, 1])


def test_students_never_see_the_true_parameters(shipped):
    release = json.loads((PROJECT / "release/hw2/hw2.ipynb").read_bytes())
    shown = ["".join(cell["source"]) for cell in release["cells"]]
    cells = shipped("hw2").masters[0].cells
    shown += [variant.text for cell in cells for variant in cell.variants]
    shown += [item.text for cell in cells for item in cell.rubric]
    shown += [cell.model_answer for cell in cells if not cell.checks]  # published as solutions
    assert not [text for text in shown if re.search(r"2\.37|= 1\.1\b|-0\.8", text)]


@pytest.fixture(scope="module", params=range(4))
def drawn(request, shipped_course):
    declarations = Declarations(shipped_course, "hw2")
    return declarations.numbers(declarations.new_draw("test", request.param))


def test_a_draw_quotes_what_bayes_theorem_gives_on_a_grid(drawn):
    given = drawn.given["hw2"].values
    prior = stats.gamma(given["alpha_prior"], scale=1 / given["beta_prior"])
    assert [prior.mean(), prior.std()] == approx([given["prior_mean"], given["prior_sd"]])
    assert given["prior_mean"] != given["prior_sd"]
    assert 0.04 < prior.sf(given["rarely"]) == approx(given["tail"])

    rates = np.arange(0.0005, 15, 0.001)
    expected = rates * given["population"] / 100_000
    posterior = prior.pdf(rates) * stats.poisson.pmf(given["deaths"], expected)
    posterior /= posterior.sum()
    assert given["rate_interval"] == approx(rates[np.searchsorted(posterior.cumsum(), [0.025, 0.975])], abs=0.001)
    assert given["extra_variance"] == approx(np.cov(expected, aweights=posterior, ddof=0))
    predictive = stats.poisson.pmf(np.arange(11)[:, None], expected) @ posterior
    assert stats.nbinom.pmf(range(11), given["alpha_post"], given["predictive_p"]) == approx(predictive, rel=1e-5)
    assert predictive.sum() > 0.96


def test_a_draws_data_hold_its_own_sinusoid_and_no_rival(drawn, hw2):
    given = drawn.given["hw2"].values
    t, y = np.loadtxt(io.BytesIO(drawn.draw.files["sinusoid.csv"]), delimiter=",", skiprows=1).T
    periods = 1 / np.arange(0.1, 100, 0.01)
    power = hw2["periodogram"](periods, t, y)

    def signal(t, a, b, period):
        return a * np.sin(2 * np.pi * t / period) + b * np.cos(2 * np.pi * t / period)

    truth = [given["sine_amplitude"], given["cosine_amplitude"], given["period"]]
    fitted, covariance = optimize.curve_fit(signal, t, y, truth, absolute_sigma=True)
    assert np.all(np.abs(fitted - truth) < 4 * np.sqrt(covariance.diagonal()))
    assert np.std(y - signal(t, *truth)) == approx(1, abs=0.25)
    assert power[np.abs(1 / periods - 1 / given["period"]) > 0.02].max() < 0.5 * power.max()
