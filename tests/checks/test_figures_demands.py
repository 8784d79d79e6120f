"""The stated range, resolution, bins, places and visibility of a figure."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import seaborn as sns
from drawings import key_of, only, shown, verdicts_on
from scipy import stats

from psetkit.checks.verdicts import FaultKind

rng = np.random.default_rng(3)
fine = np.linspace(0, 20, 4001)
years = np.arange(1900, 2026)
events = np.array([1901, 1918, 1922, 1940, 1940, 1952, 1971, 1992, 2010, 2024])
counts = np.bincount(events - 1900, minlength=126)
tally = pd.Series(events).value_counts().sort_index()
draws = rng.normal(10, 0.5, 5000)


def likelihood(theta):
    return np.where(theta <= 10, np.exp(3 * (theta - 10)), 0)


def peak(theta):
    return stats.norm.pdf(theta, 9, 0.1)


def on(start, stop, points=400, xlim=None):
    return lambda ax: (ax.plot(grid := np.linspace(start, stop, points), likelihood(grid)), ax.set_xlim(xlim))


def both(factor, twin=False, **settings):
    def draw(ax):
        ax.plot(fine, 2 + np.sin(fine))
        (ax.twinx() if twin else ax).plot(fine, factor * peak(fine))
        ax.set(**settings)

    return draw


CUT = only(curves={"it": "(fine, likelihood(fine))"}, span=(7, 12), resolution=200, rescaled=True)
EDGE = only(curves={"it": "(fine, likelihood(fine))"}, span=(7, 10.1))
SCALED = only(curves={"the wave": "(fine, 2 + np.sin(fine))", "it": "(fine, peak(fine))"}, rescaled=True)
LOW = only(curves={"the peak": "(fine, peak(fine))", "it": "(fine, stats.expon.pdf(fine, scale=20))"})
YEARS = only(discrete={"it": "(years, counts)"}, span=(1900, 2025))
BINS = only(histograms={"it": "draws"}, bins=30)
grid = np.linspace(7, 12, 200)
CASES = [
    (CUT, on(7, 12, 200), None),
    (CUT, on(7, 12, 50_000), None),
    (CUT, on(6, 13, 200), None),
    (CUT, on(7, 10, 200, xlim=(7, 12)), None),
    (CUT, lambda ax: (ax.plot(grid[grid < 10], likelihood(grid[grid < 10])), ax.plot([10, 12], [0, 0])), None),
    (CUT, lambda ax: ax.fill_between(grid, likelihood(grid)), None),
    (CUT, lambda ax: ax.step(grid, likelihood(grid)), None),
    (CUT, on(7, 12, 30), "fewer points"),
    (CUT, on(7, 12, 199), "fewer points"),
    (CUT, on(7, 10), "too little of its range"),
    (CUT, on(9, 12), "too little of its range"),
    (CUT, on(7, 12, xlim=(7, 9.99)), "too little of its range"),
    (CUT, on(7, 12, xlim=(0, 100)), "too small"),
    (CUT, lambda ax: (on(7, 12)(ax), ax.set_ylim(0, 100)), "too small"),
    (CUT, lambda ax: ax.plot(grid, likelihood(grid), "white"), "showed no figure"),
    (EDGE, on(7, 10.1), None),
    (EDGE, on(7, 10.1, xlim=(7, 9.99)), "too little of its range"),
    (SCALED, both(0.1), None),
    (SCALED, both(1e-9, twin=True), None),
    (SCALED, both(1e-3), "too small"),
    (SCALED, both(0.025), "a person"),
    (LOW, lambda ax: ax.plot(fine, peak(fine), fine, stats.expon.pdf(fine, scale=20)), None),
    (YEARS, lambda ax: ax.bar(years, counts), None),
    (YEARS, lambda ax: ax.plot(years, counts, "o"), None),
    (YEARS, lambda ax: ax.bar(years.astype(str), counts), None),
    (YEARS, lambda ax: ax.hist(events, np.arange(1900, 2027)), None),
    (YEARS, lambda ax: ax.bar(tally.index, tally), None),  # The very same picture.
    (YEARS, lambda ax: ax.stem(tally.index, tally), None),
    (YEARS, lambda ax: tally.plot.bar(ax=ax), "leaves out places"),
    (YEARS, lambda ax: sns.countplot(x=events, ax=ax), "leaves out places"),
    (YEARS, lambda ax: ax.scatter(tally.index, tally), "leaves out places"),
    (YEARS, lambda ax: ax.plot(tally.index, tally), "leaves out places"),
    (YEARS, lambda ax: ax.bar(years[10:], counts[10:]), "too little of its range"),
    (BINS, lambda ax: ax.hist(draws, 30), None),
    (BINS, lambda ax: ax.hist(draws, 30, histtype="step"), None),
    (BINS, lambda ax: sns.histplot(draws, bins=30, element="step", fill=False, ax=ax), None),
    (BINS, lambda ax: ax.hist(draws, 29), "fewer points or bins"),
    (BINS, lambda ax: ax.hist(draws), "fewer points or bins"),
    (BINS, lambda ax: (ax.hist(draws, 40, density=True), ax.set_ylim(0, 500)), "too small"),
]


@pytest.mark.parametrize(("check", "draw", "reason"), CASES)
def test_demands(check, draw, reason):
    verdict = verdicts_on(check, globals(), draw)[-1]
    assert reason in verdict.reason if reason else verdict.passed, verdict.reason
    assert not check.may_follow(verdict)


def test_only_wrong_data_may_follow():
    check = only(curves={"it": "(fine, peak(fine))"}, marks={"the line": "9"})
    assert all(map(check.may_follow, verdicts_on(check, globals(), lambda ax: ax.plot(fine, peak(fine - 1)))))
    without_a_figure = check.judge(shown(), key_of(check, globals()))
    assert {each.fault_kind for each in without_a_figure} == {FaultKind.NO_FIGURE}
    assert not any(check.may_follow(each) or check.depends_on_key(each) for each in without_a_figure)


def test_what_may_follow_does_not_go_by_the_wording():
    check = only(curves={"it": "(fine, peak(fine))"})
    [verdict] = verdicts_on(check, globals(), lambda ax: ax.plot(fine, peak(fine - 1)))
    assert verdict.fault_kind is FaultKind.WRONG_DATA
    assert check.may_follow(replace(verdict, reason=f"{verdict.reason} The cell above raised an error."))
