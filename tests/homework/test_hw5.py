import json
import re

import numpy as np
import pytest
from building import PROJECT, read
from scipy import integrate, stats

from psetkit.notebooks.parameters.declarations import Declarations

STATEMENTS = "abcdef"


@pytest.fixture(scope="module")
def hw5(solved):
    return solved("hw5")


@pytest.fixture(scope="module")
def questions(shipped):
    return shipped("hw5").masters[0].questions


@pytest.fixture(scope="module")
def released():
    return read(PROJECT / "release" / "hw5" / "hw5.ipynb")["cells"]


def test_each_part_has_its_points(questions):
    expected = {"1": [10] * 6, "2": [60, 30, 40, 70], "3": [20, 20, 20, 30, 50, 20]}
    for problem, parts in expected.items():
        for letter, points in zip(STATEMENTS, parts, strict=False):
            assert sum(cell.points for cell in questions if cell.name.startswith(f"q{problem}_{letter}_")) == points


def test_verdicts_and_their_defensible_alternatives(hw5, questions):
    assert [hw5[f"verdict_{letter}"] for letter in STATEMENTS] == ["true", "true", "false", "true", "false", "false"]
    also = [list(cell.checks[0].also) for cell in questions if cell.name.endswith("_verdict")]
    assert also == [[], [], ["sometimes"], [], ["sometimes"], ["sometimes"]]


def test_extra_credit_is_for_the_true_statements(questions):
    extra = [(cell.name, item.points) for cell in questions for item in cell.rubric if item.extra]
    assert extra == [("q1_a_why", 5), ("q1_b_why", 5), ("q1_d_why", 5)]


def test_released_statements_differ_only_in_their_wording_and_letter(released):
    def layout(letter):
        cells = json.dumps([cell for cell in released if cell["id"].startswith(f"q1_{letter}_")])
        return re.sub(rf'(?<=q1_){letter}|(?<=verdict_){letter}\b|1\({letter}\)|> .*?\\n|"checksum": "\w+"', "", cells)

    assert "YOUR ANSWER HERE" in layout("a")
    assert {layout(letter) for letter in STATEMENTS} == {layout("a")}


def test_release_does_not_total_the_extra_credit(released):
    prose = "\n".join(cell["source"] for cell in released if cell["cell_type"] == "markdown")
    assert "Total: 420 points" in prose
    assert not re.search(r"\b(435|15 extra)\b", prose)


@pytest.mark.parametrize(
    ("name", "expected", "last_digit"),
    [
        ("football_mle", 191.8, 1e-9),
        ("nu_post", 672, 0),
        ("s2_post", 191.8, 1e-9),
        ("football_se", 10.4635, 1e-4),
        ("large_sample_interval", (171.29, 212.31), 1e-2),
        ("exact_interval", (172.837, 214.081), 1e-3),
        ("football_post_mean", 192.373, 1e-3),
        ("credible_interval", (172.837, 214.081), 1e-3),
        ("football_table", [(191.8, 171.29, 212.31), (191.8, 172.84, 214.08), (192.37, 172.84, 214.08)], 1e-2),
        ("fossil_mle", 5.1, 0),
        ("like_shape", 10, 0),
        ("like_scale", 5.1, 0),
        ("post_shape", 13.5, 0),
        ("post_scale", 5.1, 0),
        ("prior_moments", (6.666667, 5.962848), 1e-6),
        ("like_moments", (5.666667, 0.633553), 1e-6),
        ("post_moments", (5.508, 0.442057), 1e-6),
        ("variance_power", 2, 0),
    ],
)
def test_values(hw5, name, expected, last_digit):
    np.testing.assert_allclose(hw5[name], expected, rtol=0, atol=last_digit / 2)


def test_choices(hw5):
    expected = {
        "football_sufficient": "mean square",
        "slower_side": "right",
        "bernstein_von_mises": "yes",
        "fossil_sufficient": "largest",
        "mean_is_between": "no",
        "sd_is_smallest": "yes",
    }
    assert {name: hw5[name] for name in expected} == expected


@pytest.fixture(scope="module")
def formula(hw5):
    """The value of one of the reference's typed formulas."""
    return lambda name, **symbols: eval(hw5[name].replace("^", "**"), {"exp": np.exp, "sqrt": np.sqrt}, symbols)


def test_formulas_give_the_values(formula):
    assert formula("football_mle_formula", n=672, T_2=672 * 191.8) == pytest.approx(191.8)
    assert formula("football_se_formula", n=672, theta_hat=191.8) == pytest.approx(10.4635, abs=5e-5)
    assert [formula(f"like_{each}_formula", n=11, m=5.1) for each in ("shape", "scale")] == [10, 5.1]
    assert formula("post_shape_formula", alpha=2.5, n=11) == 13.5
    assert [formula("post_scale_formula", beta=beta, m=5.1) for beta in (4, 6)] == [5.1, 6]
    assert formula("post_variance_formula", alpha_n=13.5, beta_n=5.1) == pytest.approx(0.442057**2, abs=1e-6)


def test_conjugate_update_is_prior_times_likelihood(hw5, formula):
    theta, log_density = np.linspace(1, 9, 5), hw5["log_scaled_inv_chi2"]
    nu_n = formula("nu_n_formula", nu_0=3, n=8)
    s2_n = formula("s2_n_formula", nu_0=3, s_0=1.5, T_2=30, nu_n=nu_n)
    product = log_density(theta, 3, 1.5**2) + np.log(formula("football_likelihood", theta=theta, n=8, T_2=30))
    assert np.ptp(product - log_density(theta, nu_n, s2_n)) < 1e-9


@pytest.mark.parametrize(("curve", "prior_power"), [("likelihood_density", 0), ("posterior_density", -1)])
def test_football_curves_match_numerical_normalisation(hw5, curve, prior_power):
    def unnormalised(theta):
        return np.exp(-336 * (np.log(theta / 191.8) + 191.8 / theta - 1)) * theta**prior_power

    area, _ = integrate.quad(unnormalised, 100, 400)
    np.testing.assert_allclose(hw5[curve], unnormalised(hw5["variances"]) / area, rtol=1e-6)


def test_fossil_likelihood_starts_at_the_highest_find(hw5):
    found = hw5["fossil_likelihood"](np.array([5.09, 5.1, 7.0]), hw5["heights"])
    np.testing.assert_allclose(found, [0, 5.1**-11, 7.0**-11])


@pytest.fixture(scope="module")
def draws(shipped_course):
    declarations = Declarations(shipped_course, "hw5")
    return [declarations.numbers(declarations.new_draw("test", each)).given["hw5"].values for each in range(40)]


def test_drawn_intervals_have_their_level_and_nearly_agree(draws):
    posterior, standard_error = stats.invgamma(336, scale=336 * 191.8), 10.4635
    for given in draws:
        tails = [(1 - given["level"]) / 2, (1 + given["level"]) / 2]
        assert given["level"] != 0.95
        assert posterior.cdf(given["credible_interval"]) == pytest.approx(tails)
        assert stats.norm(191.8, standard_error).cdf(given["large_sample_interval"]) == pytest.approx(tails, abs=1e-4)
        gaps = np.abs(np.subtract(given["credible_interval"], given["large_sample_interval"])) / standard_error
        assert gaps.max() < given["gap_bound"] < 0.5


def test_drawn_priors_give_the_quoted_moments_and_keep_both_patterns(draws):
    def moments(power, start):
        """Of the density proportional to theta^-power above the start, by integrating over log theta."""
        total, first, second = (
            integrate.quad(lambda u, k=k: np.exp((k + 1 - power) * u), np.log(start), np.inf, epsabs=0)[0]
            for k in range(3)
        )
        return first / total, np.sqrt(second / total - (first / total) ** 2)

    likelihood = moments(11, 5.1)
    for given in draws:
        alpha, beta = given["prior_shape"], given["prior_scale"]
        prior, posterior = moments(alpha + 1, beta), moments(alpha + 1 + 11, max(beta, 5.1))
        quoted = [given[f"{each}_moments"] for each in ("prior", "like", "post")]
        np.testing.assert_allclose(quoted, [prior, likelihood, posterior], rtol=1e-6)
        assert given["ruled_out"] == pytest.approx(stats.pareto(alpha, scale=beta).cdf(5.1))
        assert posterior[0] < likelihood[0] < prior[0]
        assert posterior[1] < likelihood[1] < prior[1] / 2
