"""Scatter plots, bar charts, box plots and heat maps, judged by their data."""

import copy
from functools import cache

import numpy as np
import pandas as pd
import pytest
import seaborn as sns
from drawings import FAIL, PASS, described, key_of, only, shown, verdicts_on
from matplotlib import pyplot as plt

from psetkit.checks.base import CheckError
from psetkit.checks.plots.faults import UNSURE, WRONG_VALUES
from psetkit.checks.verdicts import Outcome

pytestmark = pytest.mark.filterwarnings("ignore:vert")  # Seaborn still passes it to Matplotlib.

rng = np.random.default_rng(5)
birds = pd.DataFrame(
    {"species": rng.choice(["Gentoo", "Adelie", "Chinstrap"], 150), "sex": rng.choice(["f", "m"], 150)}
)
birds["wing"] = rng.normal(190, 6, 150) + 20 * (birds.species == "Gentoo") + 9 * (birds.species == "Chinstrap")
birds["mass"] = (20 * birds.wing + rng.normal(0, 250, 150) + 300 * (birds.sex == "m")).mask(birds.index == 7)
birds["eggs"] = rng.choice([1, 2, 5], 150, p=[0.3, 0.6, 0.1])
birds["seen"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 150), "D")
known = birds.dropna()
means = birds.groupby("species").mass.mean()
masses = {name: group.mass for name, group in known.groupby("species")}
table = birds.pivot_table("mass", "species", "sex")
correlations = birds[["wing", "mass", "eggs"]].corr()
confusion = np.array([[30, 4], [9, 57]])
monthly = birds.groupby(birds.seen.dt.to_period("M").dt.to_timestamp()).size()[:6]
many = rng.normal(size=(2, 6000))
ends = np.array([175.0, 225.0])

CHECKS = {
    "cloud": only(scatters={"it": "(birds.wing, birds.mass)"}),
    "any cloud": only(scatters={"it": "birds[['wing', 'mass']]"}, either_way=True),
    "large": only(scatters={"it": "many"}),
    "dated": only(scatters={"it": "(birds.seen, birds.mass)"}),
    "levels": only(scatters={"it": "(birds.eggs, birds.mass)"}),
    "by sex": only(scatters={sex: f"birds[birds.sex == {sex!r}][['wing', 'mass']]" for sex in "fm"}, legend=True),
    "fit": only(
        scatters={"the birds": "(birds.wing, birds.mass)"}, curves={"it": "(g := np.linspace(150, 250), 20 * g)"}
    ),
    "means": only(bars={"it": "means"}),
    "ranked": only(bars={"it": "means.sort_values(ascending=False)"}, ordered=True),
    "sideways": only(bars={"it": "means"}, horizontal=True),
    "eggs": only(bars={"it": "birds.eggs.value_counts()"}),
    "shares": only(bars={"it": "birds.species.value_counts(normalize=True)"}),
    "months": only(bars={"it": "monthly"}),
    "grouped": only(bars={sex: f"table[{sex!r}]" for sex in "fm"}, legend={"f": ["female"], "m": ["male"]}),
    "one group": only(bars={"it": "table.f"}),
    "boxes": only(boxes={"it": "birds.groupby('species').mass"}),
    "box": only(boxes={"it": "birds.mass"}),
    "paired": only(boxes={s: f"birds[birds.sex == {s!r}].groupby('species').mass" for s in "fm"}, legend=True),
    "table": only(heatmaps={"it": "table"}),
    "correlations": only(heatmaps={"it": "correlations"}),
    "confusion": only(heatmaps={"it": "confusion"}),
}
WRONG, PERSON = WRONG_VALUES.reason, UNSURE.reason


@cache
def key(name):
    return key_of(CHECKS[name], globals())


def cloud(ax, frame=birds):
    ax.scatter(frame.wing, frame.mass)


def image(ax, frame, values=None):
    ax.figure.colorbar(ax.imshow(frame if values is None else values))
    ax.set_xticks(range(frame.shape[1]), frame.columns)
    ax.set_yticks(range(len(frame)), frame.index)


def boxplot(ax, samples=masses, names=masses, **options):
    ax.boxplot(list(samples.values()), **options)
    ax.set_xticklabels(list(names))


CASES = [
    ("cloud", cloud, None),
    ("cloud", lambda ax: ax.plot(birds.wing.round(1), birds.mass.round(), "."), None),
    ("cloud", lambda ax: birds.plot.scatter("wing", "mass", c="eggs", ax=ax), None),
    ("cloud", lambda ax: sns.scatterplot(birds, x="wing", y="mass", hue="species", style="sex", ax=ax), None),
    ("cloud", lambda ax: sns.regplot(birds, x="wing", y="mass", n_boot=5, ax=ax), None),
    ("cloud", lambda ax: ([cloud(ax, group) for _, group in birds.groupby("species")], ax.plot(200, 9, "x")), None),
    ("cloud", lambda ax: ax.scatter(birds.wing, 1.3 * birds.mass), WRONG),
    ("cloud", lambda ax: ax.scatter(np.sort(known.wing), np.sort(known.mass)), WRONG),
    ("cloud", lambda ax: ax.plot(birds.wing, birds.mass), WRONG),
    ("cloud", lambda ax: ax.plot(ends, 20 * ends), WRONG),
    ("cloud", lambda ax: cloud(ax, birds[:140]), "leaves out"),
    ("cloud", lambda ax: ax.scatter(birds.mass, birds.wing), "other way round"),
    ("cloud", lambda ax: (cloud(ax), ax.set_xlim(190, 200)), "hidden"),
    ("cloud", lambda ax: ax.plot(birds.wing, birds.mass, "o-"), PERSON),
    ("cloud", lambda ax: ax.hexbin(known.wing, known.mass, gridsize=5), PERSON),
    ("cloud", lambda _: list(map(cloud, plt.subplots(2)[1], (birds[:70], birds[70:]))), PERSON),
    ("any cloud", lambda ax: ax.scatter(birds.mass, birds.wing), None),
    ("large", lambda ax: ax.scatter(*many), None),
    ("large", lambda ax: ax.scatter(*many[:, :5000]), "leaves out"),
    ("large", lambda ax: ax.scatter(*many * 1.05), WRONG),
    ("dated", lambda ax: ax.scatter(birds.seen, birds.mass), None),
    ("dated", lambda ax: ax.scatter(birds.seen + pd.Timedelta(days=30), birds.mass), WRONG),
    ("levels", lambda ax: ax.scatter(birds.eggs + np.linspace(-0.2, 0.2, 150), birds.mass), PERSON),
    ("by sex", lambda ax: sns.scatterplot(birds, x="wing", y="mass", hue="sex", ax=ax), None),
    ("by sex", lambda ax: sns.scatterplot(birds, x="wing", y="mass", style="sex", ax=ax), None),
    (
        "by sex",
        lambda ax: ax.legend(
            ax.scatter("wing", "mass", c=1 * (known.sex == "m"), data=known).legend_elements()[0], "fm"
        ),
        None,
    ),
    ("by sex", lambda ax: ([cloud(ax, group) for _, group in birds.groupby("sex")], ax.legend("mf")), "something else"),
    ("fit", lambda ax: (cloud(ax), ax.plot(ends, 20 * ends)), None),
    ("fit", lambda ax: (cloud(ax), ax.plot(birds.wing, 20 * birds.wing)), None),
    ("fit", lambda ax: (cloud(ax), ax.axline((200, 4000), slope=20)), None),
    ("fit", lambda ax: (cloud(ax), ax.plot(ends, 21 * ends - 200)), WRONG),
    ("fit", lambda ax: (cloud(ax), ax.axhline(4000)), WRONG),
    ("means", lambda ax: ax.bar(means.index, means, yerr=90), None),
    ("means", lambda ax: ax.barh(means.index, means, xerr=90), None),
    ("means", lambda ax: [ax.bar(*each) for each in means.round().items()], None),
    ("means", lambda ax: ax.bar([0.2, 1.2, 2.2], means, tick_label=["ADELIE", "Chin.", "Gentoo\n(n = 50)"]), None),
    ("means", lambda ax: means.sort_values().plot.barh(ax=ax), None),
    ("means", lambda ax: sns.barplot(birds, x="mass", y="species", hue="species", errorbar="sd", ax=ax), None),
    ("means", lambda ax: ax.bar(means.index[::-1], means), WRONG),
    ("means", lambda ax: birds.groupby("species").mass.max().plot.barh(ax=ax), WRONG),
    ("means", lambda ax: means.plot(ax=ax), WRONG),
    ("means", lambda ax: means[1:].plot.bar(ax=ax), "leaves out"),
    ("means", lambda ax: ax.bar(range(3), means), "which category"),
    ("means", lambda ax: means.plot.bar(ax=ax, ylim=(means.median(), 5000)), "hidden"),
    ("means", lambda ax: ax.bar(["small", "middle", "large"], means), PERSON),
    ("ranked", lambda ax: means.sort_values(ascending=False).plot.bar(ax=ax), None),
    ("ranked", lambda ax: means.sort_values().plot.barh(ax=ax), None),
    ("ranked", lambda ax: means.sort_values().plot.bar(ax=ax), "order"),
    ("sideways", lambda ax: means.plot.barh(ax=ax), None),
    ("sideways", lambda ax: means.plot.bar(ax=ax), "other way round"),
    ("eggs", lambda ax: birds.eggs.value_counts().plot.bar(ax=ax), None),
    ("eggs", lambda ax: ax.bar(*np.unique(birds.eggs, return_counts=True)), None),
    ("eggs", lambda ax: ax.bar([1, 2, 5], birds.eggs.value_counts()), WRONG),
    ("shares", lambda ax: birds.species.value_counts(normalize=True).round(2).plot.bar(ax=ax), None),
    ("shares", lambda ax: sns.histplot(birds, x="species", stat="probability", ax=ax), None),
    ("shares", lambda ax: sns.countplot(birds, x="species", ax=ax), WRONG),
    ("months", lambda ax: monthly.plot.bar(ax=ax), None),
    ("months", lambda ax: ax.bar(monthly.index, monthly, width=20), None),
    ("grouped", lambda ax: table.plot.bar(ax=ax), None),
    ("grouped", lambda ax: table.plot.barh(ax=ax, stacked=True), None),
    ("grouped", lambda ax: sns.barplot(birds, x="species", y="mass", hue="sex", errorbar=None, ax=ax), None),
    ("grouped", lambda ax: table.plot.bar(ax=ax).legend(["Male", "Female"]), "something else"),
    ("one group", lambda ax: table.T.plot.bar(ax=ax), PERSON),
    ("by sex", lambda ax: sns.scatterplot(birds, x="wing", y="mass", hue="sex", style="species", ax=ax), None),
    ("boxes", boxplot, None),
    ("boxes", lambda ax: boxplot(ax, notch=True, patch_artist=True, showmeans=True, meanline=True, whis=(5, 95)), None),
    ("boxes", lambda ax: boxplot(ax, showcaps=False, showfliers=False), None),
    ("boxes", lambda ax: birds.boxplot("mass", by="species", ax=ax), None),
    ("boxes", lambda ax: sns.boxplot(birds, x="mass", y="species", hue="species", ax=ax), None),
    (
        "boxes",
        lambda ax: sns.stripplot(birds, x="species", y="mass", ax=sns.boxplot(birds, x="species", y="mass")),
        None,
    ),
    ("boxes", lambda ax: boxplot(ax, names=reversed(masses)), WRONG),
    ("boxes", lambda ax: sns.boxplot(birds, x="species", y="wing", ax=ax), WRONG),
    ("boxes", lambda ax: sns.boxplot(birds[:100], x="species", y="mass", ax=ax), WRONG),
    ("boxes", lambda ax: ax.boxplot(list(masses.values())), "which category"),
    ("box", lambda ax: birds.mass.plot.box(ax=ax), None),
    ("box", lambda ax: sns.boxplot(x=birds.mass, ax=ax), None),
    ("paired", lambda ax: sns.boxplot(birds, x="species", y="mass", hue="sex", ax=ax), None),
    ("table", lambda ax: sns.heatmap(table, annot=True, ax=ax), None),
    ("table", lambda ax: sns.heatmap(table.T.iloc[:, [2, 0, 1]], ax=ax), None),
    ("table", lambda ax: image(ax, table), None),
    ("table", lambda ax: ax.pcolor(list(table.columns), list(table.index), table), None),
    ("table", lambda ax: image(ax, table, table[::-1]), WRONG),
    ("table", lambda ax: ax.imshow(table), "which category"),
    ("table", lambda ax: image(ax, table[1:]), "leaves out"),
    ("correlations", lambda ax: sns.heatmap(correlations.round(2), mask=np.tri(3, dtype=bool), ax=ax), None),
    ("correlations", lambda ax: image(ax, birds[["wing", "mass", "eggs"]].cov()), WRONG),
    ("confusion", lambda ax: ax.matshow(confusion), None),
    ("confusion", lambda ax: ax.pcolormesh(confusion), None),
    ("confusion", lambda ax: ax.imshow(confusion.T), "other way round"),
    ("confusion", lambda ax: ax.imshow(confusion / 100), WRONG),
]


@pytest.mark.parametrize(("name", "draw", "reason"), CASES)
def test_charts(name, draw, reason):
    reasons = [
        verdict.reason for verdict in CHECKS[name].judge(shown(described(draw)), key(name)) if not verdict.passed
    ]
    assert len(reasons) == bool(reason) and all(reason in each for each in reasons), reasons


@pytest.mark.parametrize("seed", range(5))
def test_bars_pass_in_any_order_and_fail_under_any_other_labels(seed):
    random = np.random.default_rng(seed)
    heights = pd.Series(random.permutation(12)[: 2 + 2 * seed] - 3.5).rename(lambda place: f"group {place}")
    shuffled, check = heights.sample(frac=1, random_state=seed), only(bars={"it": "heights"})
    draw = [plt.Axes.bar, plt.Axes.barh][seed % 2]
    assert verdicts_on(check, locals(), lambda ax: draw(ax, shuffled.index, shuffled))[0].passed
    assert WRONG in verdicts_on(check, locals(), lambda ax: draw(ax, shuffled.index, np.roll(shuffled, 1)))[0].reason


def test_a_flat_curve_may_be_a_rule():
    check = only(curves={"the prior": "(np.linspace(0, 1), np.ones(50))"}, span=(0, 1))
    for draw in (lambda ax: ax.axhline(1), lambda ax: ax.hlines(1, 0, 1), lambda ax: ax.plot([0, 1], [1, 1])):
        assert verdicts_on(check, {}, draw)[0].passed
    assert not verdicts_on(check, {}, lambda ax: ax.axhline(0.9))[0].passed


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"curves": {"it": "(known.wing, known.mass)"}}, "scatters="),
        ({"curves": {"it": "(known.wing[:30], known.mass[:30])"}}, "scatters="),
        ({"curves": {"it": "(known.wing, known.wing + known.eggs / 9)"}}, "scatters="),
        ({"curves": {"it": "(known.wing.round(), known.mass)"}}, "scatters="),
        ({"curves": {"it": "(np.arange(6000), many[0].cumsum() + 9 * many[1])"}}, "discrete="),
        ({"discrete": {"it": "(known.eggs, known.mass)"}}, "scatters="),
        ({"discrete": {"it": "(means.index, means)"}}, "bars="),
        ({"scatters": {"it": "(birds.species, birds.mass)"}}, "boxes="),
        ({"scatters": {"it": "birds.mass"}}, "a pair"),
        ({"bars": {"it": "table"}}, "its own name"),
        ({"bars": {"it": "table.stack()"}}, "its own name"),
        ({"bars": {"it": "[1, 2]"}}, "Series or dict"),
        ({"boxes": {"it": "birds"}}, "a sample"),
        ({"heatmaps": {"it": "means"}}, "two-dimensional"),
        ({"heatmaps": {"it": "np.eye(101)"}}, "10,000 cells"),
        ({"scatters": {"it": "many"}, "ordered": True}, "options of bars="),
    ],
)
def test_what_cannot_be_judged_is_refused_with_advice(options, advice):
    with pytest.raises(CheckError, match=advice):
        only(**options).judge(shown(), key_of(only(**options), globals()))


def test_a_slip_is_known_by_its_values():
    slip, same, other = (
        shown(described(draw))
        for draw in (
            lambda ax: (2 * means).plot.bar(ax=ax),
            lambda ax: (2 * means)[::-1].plot.barh(ax=ax),
            lambda ax: (3 * means).plot.bar(ax=ax),
        )
    )
    assert CHECKS["means"].resembles(same, slip, key("means"))
    assert not CHECKS["means"].resembles(other, slip, key("means"))


@pytest.mark.parametrize(
    ("name", "draw"),
    [
        ("cloud", lambda ax: ax.scatter(birds.wing, birds.wing)),
        ("means", lambda ax: (2 * means).plot.bar(ax=ax)),
        ("boxes", lambda ax: birds.boxplot("wing", by="species", ax=ax)),
        ("table", lambda ax: image(ax, 2 * table)),
    ],
)
def test_forged_charts_never_pass_or_crash(name, draw):
    honest = described(draw)
    junk = [None, "abc", 10**400, {}, [], [[1]], [None] * 3, [0] * 3, [1e308] * 3, [float("inf")] * 2, [[None] * 3] * 4]

    def parts(figure):
        panel = figure["panels"][0]
        drawn = (panel["series"] or panel["heat_maps"])[0]
        return [figure["legend"], panel, drawn, drawn.get("rows", {})]

    for place, part in enumerate(parts(honest)):
        for field in part:
            for each in junk:
                figure = copy.deepcopy(honest)
                parts(figure)[place][field] = each
                assert CHECKS[name].judge(shown(figure), key(name))[0].outcome is not PASS
                assert CHECKS[name].resembles(shown(figure), shown(honest), key(name)) in (True, False)


@pytest.mark.parametrize(
    ("categories", "ticks", "outcome"),
    [
        (pd.interval_range(0, 60, 3), ["0-20", "20–40", "40 to 60"], PASS),
        (pd.interval_range(0, 60, 3), ["20-40", "0-20", "40-60"], FAIL),
        (pd.interval_range(0, 60, 3), ["<20", "21-40", "41+"], Outcome.NEEDS_PERSON),
        (["Thur", "Fri", "Sat"], ["Thursday", "Friday", "Saturday"], PASS),
        ([False, True], ["No", "Yes"], PASS),
        ([False, True], ["Yes", "No"], FAIL),
        (["north", "south"], ["1", "2"], FAIL),
    ],
)
def test_categories_as_people_write_them(categories, ticks, outcome):
    heights = pd.Series([3.0, 7.0, 5.0][: len(ticks)], categories)
    (verdict,) = verdicts_on(only(bars={"it": "heights"}), {"heights": heights}, lambda ax: ax.bar(ticks, heights))
    assert verdict.outcome is outcome


@pytest.mark.filterwarnings("ignore:set_ticklabels")
@pytest.mark.parametrize(("names", "outcome"), [(["wing", "mass", "eggs"], PASS), (["eggs", "mass", "wing"], FAIL)])
def test_tick_labels_count_without_set_ticks(names, outcome):
    def draw(ax):
        ax.matshow(correlations)
        ax.set(xticklabels=["", *names], yticklabels=["", *names])

    assert verdicts_on(only(heatmaps={"it": "correlations"}), globals(), draw)[0].outcome is outcome
