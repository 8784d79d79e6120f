"""hw3's reference solution against values that were worked out independently."""

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose
from scipy import stats

from psetkit.grading.judge import judge
from psetkit.grading.reference import Reference
from psetkit.notebooks.parameters.declarations import Declarations
from psetkit.sandbox.start import Confinement, course_runner

MEANINGS = {"ceil": sympy.ceiling, "max": sympy.Max, "N": sympy.Symbol("N"), "S": sympy.Symbol("S")}


@pytest.fixture(scope="module")
def hw3(solved):
    return solved("hw3")


def evaluate(hw3, name, **symbols):
    """A typed formula's value. Its symbols may be other formulas of the assignment."""
    formula = sympy.sympify(hw3[name], locals=MEANINGS)
    values = {
        symbol: symbols[symbol.name] if symbol.name in symbols else evaluate(hw3, symbol.name, **symbols)
        for symbol in formula.free_symbols
    }
    return float(formula.subs(values))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("eta_1", 0.75),
        ("eta_2", -0.125),
        ("normalizer", 2 * np.sqrt(2 * np.pi) * np.exp(9 / 8)),
        ("v_N", 4 / 81),
        ("b_N", 83 / 81),
        ("prior_weight", 1 / 81),
        ("data_weight", 80 / 81),
        ("predictive_mean", 83 / 81),
        ("predictive_variance", 97 / 324),
        ("predictive_upper", 83 / 81 + 1.96 * np.sqrt(97) / 18),
    ],
)
def test_sensor_formulas(hw3, name, expected):
    assert evaluate(hw3, name, b_0=3, tau_0=2, sigma=0.5, N=5, ybar=1, z=1.96) == pytest.approx(expected)


def test_likelihood_is_the_product_of_normal_densities(hw3):
    readings = np.array([0.3, -1.2, 2.0])
    product = np.prod(np.exp(-((readings - 0.7) ** 2) / 8) / np.sqrt(8 * np.pi))
    found = evaluate(hw3, "likelihood", b=0.7, sigma=2, N=3, ybar=readings.mean(), S=3 * readings.var())
    assert found == pytest.approx(product)


@pytest.mark.parametrize(("v_star", "readings"), [(0.0625, 15), (0.3, 3), (1, 0), (4, 0)])
def test_least_readings(hw3, v_star, readings):
    assert evaluate(hw3, "least_readings", tau_0=1, sigma=1, v_star=v_star) == readings


def test_sensor_numbers(hw3):
    assert hw3["n_required"] == 15
    assert hw3["variance_one_fewer"] == pytest.approx(1 / 15)
    assert hw3["next_variance"] == 1.0625
    assert hw3["next_half_width"] == pytest.approx(2.0203, abs=5e-5)


def test_choices(hw3):
    assert hw3["prior_family"] == "normal"
    assert (hw3["squared_loss_action"], hw3["absolute_loss_action"]) == ("mean", "median")
    assert hw3["should_act"].tolist() == [True, True, False]


def test_audit(hw3):
    assert hw3["count_violations"](hw3["catalog"]) == {"id": 0, "time": 0, "region": 0, "magnitude": 0}
    assert {name: count for name, count in hw3["missing_by_column"].items() if count} == {"depth": 1}
    assert len(hw3["annual_counts"]) == 126
    assert (hw3["n_events"], hw3["n_zero_years"], hw3["max_annual_count"]) == (18, 108, 1)


RATES = {
    "prior_mean": [0.125, 0.125, 0.05],
    "prior_sd": [0.125, 0.0625, 0.035355],
    "prior_interval": [[0.006412, 0.374467], [0.042697, 0.242302], [0.008884, 0.118597]],
    "posterior_shape": [19, 22, 20],
    "posterior_rate": [134, 158, 166],
    "posterior_mean": [0.141791, 0.139241, 0.120482],
    "posterior_median": [0.139311, 0.137137, 0.118480],
    "posterior_mode": [0.134328, 0.132911, 0.114458],
    "posterior_interval": [[0.085367, 0.212297], [0.087261, 0.203169], [0.073593, 0.178740]],
    "exact_probability": [[0.745256, 0.928863], [0.740790, 0.927353], [0.689610, 0.897221]],
    "plug_in_probability": [[0.757780, 0.941330], [0.751523, 0.938259], [0.700254, 0.910152]],
}


@pytest.mark.parametrize("name", RATES)
def test_each_prior(hw3, name):
    assert_allclose(hw3[name], RATES[name], rtol=0, atol=6e-7)


@pytest.mark.parametrize("summary", ["mean", "median", "mode", "interval"])
def test_per_decade(hw3, summary):
    assert_allclose(hw3[f"decade_{summary}"], 10 * np.array(RATES[f"posterior_{summary}"]), rtol=0, atol=6e-6)


def test_predictive_check(hw3):
    assert hw3["SEED"] == 53903
    assert hw3["observed_discrepancy"] == pytest.approx(0.864)
    assert hw3["excluded_discrepancies"] <= 6
    assert hw3["excluded_discrepancies"] + len(hw3["finite_discrepancies"]) == 50_000
    assert_allclose(hw3["predictive_interval"], [0.840, 1.291], atol=0.02)
    assert hw3["bayesian_tail_area"] == pytest.approx(0.936, abs=0.006)
    assert np.isclose(hw3["finite_discrepancies"], 0.864).mean() == pytest.approx(0.019, abs=0.004)


def test_catalog_totals_carry_the_uncertainty_of_the_rate(hw3):
    totals = hw3["simulate_replicated_catalogs"](19, 134, 126).sum(axis=1)
    assert totals.mean() == pytest.approx(17.9, abs=0.2)
    assert totals.var() == pytest.approx(34.7, abs=1.4)


@pytest.fixture
def lost_by(shipped_course, shipped):
    """The label and points of each part that does not pass when one cell of the solution is rewritten."""

    def lost(cell_id, rewritten):
        assignment = shipped("hw3")
        master = assignment.masters[0]
        cell = next(cell for cell in master.cells if cell.id == cell_id)
        with course_runner(shipped_course, ["hw3"], confinement=Confinement.IF_POSSIBLE) as runner:
            reference = Reference(master, runner, runner.backend.supply(assignment.files))
            run = reference.excerpt({each.section for each in master.cells}, {cell: rewritten(cell)})
            verdicts = judge(run, reference)
        return [(each.label, each.points) for parts in verdicts.values() for each in parts if not each.passed]

    return lost


def test_a_slip_in_the_annual_counts_costs_that_step_only(lost_by):
    def with_slip(cell):
        return next(variant.source for variant in cell.variants if "dropna()" in variant.source)

    assert lost_by("q2_1_counts_code", with_slip) == [("`annual_counts`", 1)]


FOUR_DIGITS = "np.where(discrepancies < 1, discrepancies.round(4), discrepancies.round(3))"


@pytest.mark.parametrize(
    ("prior", "held", "lost"),
    [
        (0, "discrepancies", 0),
        (0, "discrepancies.round(2)", 0),
        (0, "discrepancies.round(3)", 0),
        (0, FOUR_DIGITS, 0),
        (0, "discrepancies / (1 + 1e-5)", 0),
        (1, "discrepancies", 0.5),
        (1, "discrepancies.round(3)", 0.5),
        (1, FOUR_DIGITS, 0.5),
    ],
)
def test_the_predictive_check_tells_the_first_posterior_from_the_second(lost_by, prior, held, lost):
    def simulated(cell):
        before, after = cell.model_answer.replace(")[0]", f")[{prior}]").split("len(years)))")
        return f"{before}126, seed=5))\ndiscrepancies = {held}{after}"

    assert sum(points for _, points in lost_by("q2_4_check_code", simulated)) == lost


@pytest.mark.parametrize("candidate", range(3))
def test_a_draw_quotes_what_scipy_and_a_simulation_give(shipped_course, candidate):
    declarations = Declarations(shipped_course, "hw3")
    given = declarations.numbers(declarations.new_draw("test", candidate)).given["hw3"].values
    assert len({1, given["sensor_tau_0"], given["sensor_sigma"]}) == 3
    shape, rate = np.array(given["prior_shape"]), np.array(given["prior_rate"])
    priors = stats.gamma(shape, scale=1 / rate)
    assert priors.mean()[0] == pytest.approx(priors.mean()[1]) and priors.mean()[2] < priors.mean()[0]
    assert_allclose(priors.cdf(np.transpose(given["prior_interval"])), [[0.05] * 3, [0.95] * 3])

    shape, rate, years = shape + 18, rate + 126, given["long_horizon"]
    exact = stats.nbinom.sf(0, shape, rate / (rate + years))
    assert_allclose(np.array(given["exact_probability"])[:, 1], exact)
    assert list(exact >= given["action_threshold"]) == [True, True, False]
    assert stats.poisson.sf(0, years * shape[2] / rate[2]) > given["action_threshold"]

    rng = np.random.default_rng(candidate)
    counts = rng.poisson(rng.gamma(shape[0], 1 / rate[0], (30_000, 1)), (30_000, 126))
    counts = counts[counts.any(axis=1)]
    index = counts.var(axis=1, ddof=1) / counts.mean(axis=1)
    assert given["tail_with_ties"] == pytest.approx(np.mean(index > 0.8639), abs=0.006)
    assert given["tail_without_ties"] == pytest.approx(np.mean(index > 0.8641), abs=0.006)
    assert_allclose(given["exact_interval"], np.quantile(index, [0.025, 0.975]), atol=0.015)
