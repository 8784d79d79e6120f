"""Figure checks, from a live figure through JSON to verdicts."""

import copy
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
import seaborn as sns
from drawings import FAIL, PASS, PERSON, described, key_of, only, shown
from matplotlib import pyplot as plt
from scipy import stats

from psetkit.checks.base import CheckError
from psetkit.checks.figure_labels import missing_labels
from psetkit.checks.figures import Figure
from psetkit.checks.plots.description import MOST_POINTS
from psetkit.checks.plots.faults import APART

rng = np.random.default_rng(1)
x = np.linspace(0, 0.4, 200)
theta = np.linspace(0.5, 12, 200)
variance = np.linspace(160, 240, 81)
k = np.arange(11)
pmf = stats.nbinom(4, 11 / 17).pmf(k)
years = np.arange(1900, 2026)
events = np.sort(rng.choice(years[3:-3], 18, replace=False))
counts = np.isin(years, events).astype(int)
annual = pd.Series(counts, index=years)
dates = pd.to_datetime(years.astype(str))
draws = rng.gamma(19, 1 / 134, 20_000)
batches = rng.binomial(40, rng.beta(60, 24, 20_000))
times = np.sort(rng.uniform(0, 30, 100))
signal = np.sin(2 * np.pi * times / 2.7) + rng.normal(size=100)


def gamma(grid, shape=19, rate=134):
    return stats.gamma.pdf(grid, shape, scale=1 / rate)


def pareto(grid, shape=10):
    return stats.pareto.pdf(grid, shape, scale=5.1)


def log_likelihood(grid, square=191.8):
    return -336 * (np.log(grid) + square / grid)


def periodogram(periods):
    phase = 2 * np.pi * times / periods[:, None]
    return (np.sin(phase) @ signal) ** 2 + (np.cos(phase) @ signal) ** 2


def period_plot(ax, periods):
    power = periodogram(periods)
    ax.plot(periods, power)
    ax.twinx().plot(periods, np.exp((power - power.max()) / 100))


def curve(grid, function, **options):
    expression = f"(g := {grid}, {function})"
    return Figure(expression="", labelled=False, curves={"the curve": expression}, **options)


CHECKS = {
    "gamma": curve("np.linspace(0, 1, 2001)", "gamma(g)"),
    "pareto": curve("np.linspace(0, 30, 3001)", "pareto(g)"),
    "pareto_support": curve("np.linspace(5.1, 30, 3001)", "pareto(g)"),
    "support": curve("np.linspace(5.1, 30, 3001)", "g**-11", rescaled=True),
    "prior": curve("np.linspace(0, 500, 2001)[1:]", "2.5 / g"),
    "log": curve("np.linspace(100, 400, 2001)", "log_likelihood(g)", shifted=True, span=(160, 240)),
    "period": only(
        curves={
            "the periodogram": "(g := np.linspace(0.01, 10, 8000), periodogram(g))",
            "the posterior": "(g := np.linspace(0.01, 10, 8000), np.exp(periodogram(g) / 100))",
        },
        rescaled=True,
        same_axes=True,
        span=(0.01, 10),
    ),
    "pmf": only(discrete={"the predictive": "(np.arange(40), stats.nbinom(4, 11 / 17).pmf(np.arange(40)))"}),
    "counts": only(discrete={"the counts": "(years, counts)"}),
    "draws": only(histograms={"the draws": "np.random.default_rng(2).gamma(19, 1 / 134, 20_000)"}),
    "batches": only(histograms={"the draws": "stats.betabinom(40, 60, 24).rvs(20_000, random_state=2)"}),
    "mark": only(marks={"the estimate": "191.8"}),
    "labelled": Figure(expression="", points=2, curves={"the posterior": "(x, gamma(x))"}),
    "two": only(curves={"one": "(x, gamma(x))", "other": "(x, 2 * gamma(x))"}, rescaled=True),
}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@cache
def key(name):
    return key_of(CHECKS[name], globals())


def outcomes(name, evidence):
    return [verdict.outcome for verdict in CHECKS[name].judge(evidence, key(name))]


def line(function, grid, *arguments):
    return lambda ax: ax.plot(grid, function(grid, *arguments))


RIGHT = [
    ("gamma", line(gamma, x)),
    ("gamma", line(gamma, np.linspace(0.05, 0.25, 25))),
    ("gamma", line(gamma, np.linspace(0, 3, 200_000))),
    ("gamma", lambda ax: ax.loglog(g := np.geomspace(0.001, 1, 300), gamma(g))),
    ("gamma", lambda ax: ax.scatter(draws[:300], gamma(draws[:300]))),
    ("gamma", lambda ax: ax.fill_between(x, gamma(x))),
    ("gamma", lambda ax: ax.fill(x, gamma(x))),
    ("gamma", lambda ax: ax.step(x, gamma(x))),
    ("gamma", lambda ax: ax.errorbar(x, gamma(x), yerr=0.1)),
    ("gamma", lambda ax: sns.lineplot(x=x, y=gamma(x), ax=ax)),
    ("gamma", lambda ax: pd.Series(gamma(x), index=x).plot.area(ax=ax)),
    ("pareto", line(pareto, theta)),
    ("pareto", line(pareto, np.linspace(5.1, 9, 50))),
    ("pareto", lambda ax: ax.plot(theta, np.ma.masked_equal(pareto(theta), 0))),
    ("pareto", lambda ax: ax.plot(theta, pareto(theta) / (pareto(theta).sum() * (theta[1] - theta[0])))),
    ("support", line(pareto, theta)),
    ("support", lambda ax: ax.plot([0, 5.1, *(g := np.linspace(5.1, 9, 50))], [0, 0, *pareto(g)])),
    ("prior", lambda ax: ax.plot(variance, 2.5 / variance)),
    ("prior", lambda ax: (ax.plot(g := np.linspace(0.01, 300, 500), 2.5 / g), ax.set_ylim(0, 0.05))),
    ("log", lambda ax: ax.plot(variance, log_likelihood(variance) - 617.5)),
    ("period", lambda ax: period_plot(ax, np.linspace(0.01, 10, 5000))),
    ("period", lambda ax: period_plot(ax, np.geomspace(0.01, 10, 10_000))),
    ("pmf", lambda ax: ax.bar(k, pmf)),
    ("pmf", lambda ax: ax.barh(k, pmf)),
    ("draws", lambda ax: ax.hist(draws, 30, orientation="horizontal")),
    ("pmf", lambda ax: ax.bar(k - 0.2, pmf, width=0.4)),
    ("pmf", lambda ax: ax.bar(k.astype(str), pmf)),
    ("pmf", lambda ax: [ax.bar(*each) for each in zip(k, pmf, strict=True)]),
    ("pmf", lambda ax: ax.stem(k[:8], pmf[:8])),
    ("pmf", lambda ax: ax.vlines(k, 0, pmf)),
    ("pmf", lambda ax: ax.plot(k, pmf, "o-")),
    ("pmf", lambda ax: ax.stairs(pmf, np.arange(12) - 0.5)),
    ("pmf", lambda ax: sns.barplot(x=k, y=pmf, ax=ax)),
    ("counts", lambda ax: ax.bar(years, counts, width=1, align="edge")),
    ("counts", lambda ax: ax.hist(events, bins=np.arange(1900, 2027), histtype="stepfilled")),
    ("counts", lambda ax: ax.hist(events, bins=126)),
    ("counts", lambda ax: ax.step(years, counts, where="mid")),
    ("counts", lambda ax: ax.scatter(events, np.ones(18))),
    ("counts", lambda ax: ax.plot(dates, counts)),
    ("counts", lambda ax: ax.stem(dates + pd.offsets.YearEnd(), counts)),
    ("counts", lambda ax: pd.Series(counts, index=dates).plot(ax=ax)),
    ("counts", lambda ax: annual.plot.bar(ax=ax).set_xticks(range(0, 126, 10), years[::10])),
    ("counts", lambda ax: sns.countplot(x=events, ax=ax)),
    ("counts", lambda ax: sns.histplot(x=events, discrete=True, element="step", ax=ax)),
    ("draws", lambda ax: ax.hist(draws)),
    ("draws", lambda ax: ax.hist(draws, 60, density=True, histtype="step")),
    ("draws", lambda ax: ax.hist(draws, np.geomspace(0.04, 0.3, 20), rwidth=0.8)),
    ("draws", lambda ax: sns.histplot(draws, bins=30, element="step", fill=False, ax=ax)),
    ("batches", lambda ax: ax.hist(batches, np.arange(42))),
    ("batches", lambda ax: ax.hist(batches, 15)),
    ("batches", lambda ax: ax.bar(*np.unique(batches, return_counts=True))),
    ("batches", lambda ax: pd.Series(batches).value_counts().plot.bar(ax=ax)),
    ("mark", lambda ax: (line(log_likelihood, variance)(ax), ax.axvline(191.8))),
    ("mark", lambda ax: ax.axvspan(170, 191.8)),
    ("mark", lambda ax: (line(log_likelihood, variance)(ax), ax.plot(192, log_likelihood(192), "o"))),
    ("draws", lambda ax: sns.histplot(draws, stat="density", element="step", ax=ax)),
    ("gamma", lambda ax: ax.fill_between(x, 0, gamma(x), step="mid")),
    ("gamma", lambda ax: ax.stairs(gamma((x[1:] + x[:-1]) / 2), x)),
    ("two", lambda ax: ax.plot(x, gamma(x), x, 3 * gamma(x))),
]
WRONG = [
    ("gamma", line(gamma, x, 22, 158)),
    ("gamma", line(gamma, x, 19, 133)),
    ("gamma", line(gamma, np.linspace(0, 0.13, 99))),
    ("gamma", line(gamma, np.linspace(0, 1, 9))),
    ("gamma", line(gamma, np.linspace(0.5, 1, 99))),
    ("gamma", lambda ax: ax.plot(x, 1.05 * gamma(x))),
    ("gamma", lambda ax: ax.plot(gamma(x))),
    ("gamma", lambda ax: ax.plot(x, gamma(x), alpha=0)),
    ("gamma", lambda ax: ax.plot(x, np.where(abs(x - 0.14) < 0.03, np.nan, gamma(x)))),
    ("gamma", lambda ax: (ax.plot(x, gamma(x)), ax.set_xlim(0.3, 0.4))),
    ("gamma", lambda ax: (ax.plot(x, gamma(x)), ax.set_ylim(20, 30))),
    ("pareto", line(pareto, theta, 11)),
    ("pareto", lambda ax: ax.plot(theta, 10 * 5.1**10 / theta**11)),
    ("support", line(pareto, theta, 11)),
    ("support", lambda ax: ax.plot(theta, 0 * theta)),
    ("support", lambda ax: ax.plot(theta, -pareto(theta))),
    ("prior", lambda ax: ax.plot(variance, 1 / variance)),
    ("log", line(log_likelihood, variance, 194)),
    ("log", line(log_likelihood, variance[15:55])),
    ("log", lambda ax: ax.plot(variance, 2 * log_likelihood(variance))),
    ("period", lambda ax: period_plot(ax, np.linspace(0.01, 10, 40))),
    ("period", lambda ax: period_plot(ax, np.linspace(2, 4, 500))),
    ("pmf", lambda ax: ax.bar(k, stats.poisson.pmf(k, 24 / 11))),
    ("pmf", lambda ax: ax.bar(k + 1, pmf)),
    ("pmf", lambda ax: ax.bar(k[:4], pmf[:4])),
    ("counts", lambda ax: ax.bar(years + 1, counts, width=1)),
    ("counts", lambda ax: ax.plot(years, counts.cumsum())),
    ("counts", lambda ax: ax.stem(events[1:], np.ones(17))),
    ("draws", lambda ax: ax.hist(draws * 1.1, 40)),
    ("draws", lambda ax: ax.hist(draws, [0, 0.5, 1])),
    ("draws", lambda ax: (ax.hist(draws * 1.1, 40, density=True), ax.plot(x, gamma(x)))),
    ("batches", lambda ax: ax.hist(batches + 1, np.arange(42))),
    ("batches", lambda ax: ax.hist(stats.binom(40, 60 / 84).rvs(20_000, random_state=1), np.arange(42))),
    ("mark", lambda ax: (line(log_likelihood, variance)(ax), ax.axvline(193), ax.axhline(191.8))),
    ("mark", lambda ax: ax.vlines(np.linspace(160, 240, 801), 0, 1)),
    ("two", lambda ax: (ax.plot(x, gamma(x)), ax.fill_between(x, gamma(x)))),
]
UNCLEAR = [
    ("gamma", lambda ax: ax.imshow(np.eye(3))),
    ("gamma", lambda ax: ax.figure.add_subplot(projection="polar").plot(x, gamma(x))),
    ("gamma", lambda ax: ax.plot(x[:70], gamma(x[:70]), x[69:], gamma(x[69:]))),
    ("gamma", lambda ax: (ax.plot(x, gamma(x)), ax.set_ylim(0, 2))),
    ("gamma", lambda ax: ax.fill_between(x, gamma(x), step="pre")),
    ("counts", lambda ax: ax.hist(events, np.arange(1900, 2031, 10))),
    ("counts", lambda ax: ax.eventplot(events)),
    ("draws", lambda ax: sns.kdeplot(draws[:500], ax=ax)),
]


@pytest.mark.parametrize(("name", "draw"), RIGHT)
def test_right_drawings_pass(name, draw):
    assert set(outcomes(name, shown(described(draw)))) == {PASS}


@pytest.mark.parametrize(("name", "draw"), WRONG)
def test_wrong_drawings_fail(name, draw):
    assert FAIL in outcomes(name, shown(described(draw)))


@pytest.mark.parametrize(("name", "draw"), UNCLEAR)
def test_unclear_drawings_go_to_a_person(name, draw):
    assert outcomes(name, shown(described(draw))) == [PERSON]


def test_labels_count_only_on_the_figure_with_the_data():
    bare, neat = (described(line(gamma, x), labels) for labels in (False, True))
    other = described(line(gamma, x, 3), labels=True)
    assert outcomes("labelled", shown(neat, bare)) == [PASS, PASS]
    assert outcomes("labelled", shown(bare, other)) == [PASS, FAIL]
    assert outcomes("labelled", shown(other)) == [FAIL, PASS]
    assert outcomes("labelled", shown(described(lambda ax: ax.plot([]), labels=True))) == [FAIL, FAIL]
    assert [verdict.earned for verdict in CHECKS["labelled"].judge(shown(bare), key("labelled"))] == [1, 0]


def test_figures_elsewhere_and_other_pictures():
    right, wrong = (described(line(gamma, x, shape), labels=True) for shape in (19, 3))
    assert outcomes("labelled", shown(elsewhere=[right])) == [PASS, PASS]
    assert outcomes("labelled", shown(elsewhere=[wrong])) == [FAIL, FAIL]
    assert outcomes("labelled", shown(wrong, pictures=True)) == [PERSON, PASS]


def test_a_curve_that_wiggles_at_one_end_is_no_cloud():
    check = curve("np.union1d(1 / np.linspace(0.1, 100, 4000), np.linspace(0.01, 10, 500))", "periodogram(g)")
    drawn = described(line(periodogram, np.linspace(0.01, 10, 2000)))
    assert check.judge(shown(drawn), key_of(check, globals()))[0].passed


def test_same_axes():
    one = described(line(gamma, x))
    assert outcomes("two", shown(one, one)) == [PASS, PASS]
    verdicts = replace(CHECKS["two"], same_axes=True).judge(shown(one, one), key("two"))
    assert APART.reason in verdicts[1].reason


def test_missing_labels_on_a_grid():
    figure, grid = plt.subplots(2, 2)
    assert missing_labels(figure) == ["plotted data"]
    for ax in grid.flat[:3]:
        dots = ax.scatter([1, 2], [1, 2], c=[1, 2])
    figure.colorbar(dots, ax=grid, label="z")
    grid[0, 0].twinx().plot([1, 2])
    assert missing_labels(figure) == ["an x-axis label", "a y-axis label"]
    figure.supxlabel("x")
    grid[0, 0].set_ylabel("y")
    assert missing_labels(figure) == ["a y-axis label"]
    grid[1, 0].set_ylabel("y")
    assert missing_labels(figure) == []


def test_thinning_keeps_a_spike():
    heights = np.sin(np.arange(300_000.0))
    heights[123_457] = 9
    (series,) = described(lambda ax: ax.plot(heights))["panels"][0]["series"]
    assert len(series["y"]) <= MOST_POINTS
    assert max(series["y"]) == 9


@pytest.mark.parametrize("name", ["gamma", "log", "pmf", "draws", "mark"])
def test_forged_evidence_never_passes_or_crashes(name):
    honest = described(lambda ax: ax.bar(k, k))
    junk = [None, "text", 10**400, {}, [], [[1]], [None] * 11, [0] * 11, [1e308] * 11, [float("inf")] * 2]
    forged = [[{"value": each}] for each in junk] + [shown(each) for each in junk]
    for each in junk:
        for field in ("x", "y", "width", "kind", "xlim", "ylim", "marks", "series", "place", "count", "labels"):
            figure = copy.deepcopy(honest)
            panel = figure["panels"][0]
            (panel if field in panel else panel["series"][0])[field] = each
            forged.append(shown(figure))
    for evidence in forged:
        assert PASS not in outcomes(name, evidence)
        assert CHECKS[name].resembles(evidence, shown(honest), key(name)) in (True, False)


@pytest.mark.parametrize(
    ("name", "slip", "same", "different"),
    [
        ("gamma", line(gamma, x, 18), line(gamma, x[5:150:2], 18), line(gamma, x, 20)),
        ("pmf", lambda ax: ax.bar(k + 1, pmf), lambda ax: ax.stem(k + 1, pmf), lambda ax: ax.bar(k + 2, pmf)),
        (
            "draws",
            lambda ax: ax.hist(2 * draws, 40),
            lambda ax: ax.hist(2 * draws, 25),
            lambda ax: ax.hist(3 * draws),
        ),
    ],
)
def test_resembles(name, slip, same, different):
    slipped = shown(described(slip))
    assert CHECKS[name].resembles(shown(described(same)), slipped, key(name))
    assert not CHECKS[name].resembles(shown(described(different)), slipped, key(name))
    assert not CHECKS[name].resembles(shown(), shown(), key(name))


@pytest.mark.parametrize(
    "options",
    [
        {"curves": "(x, x)"},
        {"curves": {"a": "x"}},
        {"curves": {"a": "(x, x * np.nan)"}},
        {"curves": {"a": "(x, undefined)"}},
        {"curves": {"a": "(x, x)"}, "span": (2, 1)},
        {"histograms": {"a": "x"}},
        {"marks": {"a": "x"}},
        {"curves": {"a": "(x, x)"}, "resolution": 200},
        {"curves": {"a": "(x, x)"}, "bins": 30},
        {"marks": {"a": "1"}, "legend": True},
        {"curves": {"a": "(x, x)"}, "legend": {"b": ["c"]}},
        {"curves": {"a": "(x, x)"}, "legend": {"a": "word"}},
        {"curves": {"a": "(x, x)"}, "legend": {"a": ["Gamma({undefined})"]}},
        {},
    ],
)
def test_mistakes_of_an_author(options):
    with pytest.raises(CheckError):
        only(**options).judge(shown(), key_of(only(**options), globals()))


@pytest.mark.parametrize(("stop", "outcome"), [(8, PASS), (6.4, PERSON)])
def test_a_density_normalised_on_a_grid_that_misses_much_of_it_goes_to_a_person(stop, outcome):
    grid = np.linspace(5.1, stop, 300)
    density = pareto(grid) / np.trapezoid(pareto(grid), grid)
    assert outcomes("pareto", shown(described(lambda ax: ax.plot(grid, density)))) == [outcome]


@pytest.mark.parametrize(("is_truncated", "outcome"), [(True, PASS), (False, PERSON)])
def test_a_density_that_goes_on_past_a_grid_that_holds_all_of_it_goes_to_a_person(is_truncated, outcome):
    grid = np.linspace(4.8, 12, 300)
    density = pareto(grid) if is_truncated else 10 * 5.1**10 / grid**11
    assert outcomes("pareto_support", shown(described(lambda ax: ax.plot(grid, density)))) == [outcome]
