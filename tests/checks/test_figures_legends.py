"""Legends: what a label means, and which curve the reader takes it to name."""

import itertools

import numpy as np
import pandas as pd
import pytest
import seaborn as sns
from drawings import FAIL, PASS, PERSON, described, key_of, only, shown, verdicts_on
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import pyplot as plt
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from scipy import stats

from psetkit.checks.plots.faults import NO_LEGEND
from psetkit.checks.plots.label_meanings import Vocabulary

shape, rate = 19.0, 134.0
x = np.linspace(0, 0.5, 200)
prior, posterior = stats.gamma.pdf(x, 4, scale=1 / 32), stats.gamma.pdf(x, shape, scale=1 / rate)
wide = pd.DataFrame({"Prior": prior, "Posterior": posterior}, index=x)
long = wide.reset_index(names="x").melt("x")
CHECK = only(
    curves={"the prior": "(x, prior)", "the posterior": "(x, posterior)"},
    legend={"the prior": ["Gamma(4, 32)"], "the posterior": ["Gamma({shape}, {rate})"]},
)
KEY = key_of(CHECK, globals())

BAYES = Vocabulary(
    {
        "the prior": ["Gamma(4.0, 32.0)", "1/θ"],
        "the normalised likelihood": ["Inv-chi2(670, 192.3725)"],
        "the posterior": ["Gamma(19.0, 134.0)"],
    }
)
THREE = Vocabulary(
    {
        "the posterior from the maximum-entropy prior": ["exponential", "Gamma(1, 8)"],
        "the posterior from the concentrated prior": ["Gamma(4, 32)"],
        "the posterior from the lower-rate prior": ["Gamma(2, 40)"],
    }
)
PERIODS = Vocabulary({"the periodogram": ["C(T)", "power"], "the posterior": []})
SIGNED = Vocabulary({"mu = -1": [], "mu = 1": []})
FITS = Vocabulary({"the data": [], "the fit": [], "the fit with outliers": []})
SIMULATED = Vocabulary({"the draws": [], "the exact density": []})
LABELS = {
    (SIGNED, "mu = -1"): ["μ = −1", r"$\mu=-1$", "mu: -1"],
    (SIGNED, "mu = 1"): ["μ = +1", "mu=1"],
    (FITS, "the data"): ["Observed", "Measurements"],
    (FITS, "the fit with outliers"): ["Fit with outliers"],
    (FITS, None): ["Regression"],
    (SIMULATED, "the draws"): ["Samples", "Monte Carlo"],
    (SIMULATED, "the exact density"): ["Theory", "true pdf"],
    (BAYES, "the prior"): [
        *("Prior", "PRIOR", "prior_pdf", "priorDensity", "Priors", "a priori", "Pri.", "piror", "Prior (improper)"),
        *(
            "p(θ)",
            r"$p(\theta)$",
            r"$\pi(\theta)$",
            "P(λ | I)",
            "Gamma(4,32)",
            r"$\propto 1/\theta$",
            "Before the data",
        ),
        *("Prior: Gamma(4, 32)", "Jeffreys' prior, not the posterior", "Prior (before the likelihood)", "pre-audit"),
        r"$\mathrm{Gamma}(\alpha_0=4,\ \beta_0=32)$",
        *("π₀(θ)", "without data"),
    ],
    (BAYES, "the normalised likelihood"): [
        *("Likelihood", "normalized likelihood", "Lik.", "liklihood", "Norm. like.", "L(θ)", "L(θ|y)", "p(y|θ)"),
        *(r"$\mathcal{L}(\theta)$", r"$p(D \mid \theta)$", "p(data | σ²)", "Likelihood after normalising"),
        *("Likelihood (posterior with a flat prior)", "Inv-χ²(ν=670, s²=192.4)", "Data only (no prior)"),
    ],
    (BAYES, "the posterior"): [
        *(
            "Posterior",
            "post.",
            "post",
            "Postérior",
            "posteroir",
            "a posteriori",
            "Posterior normalised",
            "After audit",
        ),
        *(
            "p(θ|y)",
            r"$p(\theta \mid y)$",
            r"$P\left(\lambda\,|\,D, I\right)$",
            "p (theta | data)",
            "π(θ|x)",
            "p(θ|n=18)",
        ),
        *("Gamma(19,134)", "Γ(α=19, β=134)", "Gamma(19, scale=1/134)", r"$\text{Gamma}(19.0, 134.0)$"),
        *("prior x likelihood", "Likelihood × Prior", r"prior $\times$ likelihood", "prior*likelihood", "p(y|θ)p(θ)"),
        *("Posterior (flat prior)", "Flat-prior posterior", "Posterior ∝ prior × likelihood", "Updated prior"),
        *("Posterior from Gamma(4, 32)", "post. with Jeffreys prior", "Posterior p(θ)", r"$p_{\rm post}(\theta)$"),
        *("<b>Posterior</b>", "p(θ | audit)", "New belief", "with data"),
        *("Posterior based on a Gamma prior", "Posterior w/ flat prior", "Posterior after updating the prior"),
    ],
    (BAYES, None): ["", "curve 1", "blue", "y", "density", "p", "Gamma(19, 133)", "Gamma", "$", "((("],
    (THREE, "the posterior from the maximum-entropy prior"): [
        *("maximum entropy", "MaxEnt", "max_ent", "Max. entropy prior", "Exponential prior", "α=1, β=8", "entropy"),
        "maximum entropy (shape 1, rate 8)",
    ],
    (THREE, "the posterior from the concentrated prior"): ["Conc.", "Posterior (concentrated)", "shape=4, rate=32"],
    (THREE, "the posterior from the lower-rate prior"): ["lower rate", "Low-rate prior", "lowrate", "lower", "(2, 40)"],
    (THREE, None): ["Posterior", "Prior 1", "not concentrated"],
    (PERIODS, "the periodogram"): [
        "$C(T)$",
        "Periodogram / max",
        "Schuster periodogram (scaled)",
        "Power",
        "C(T)/max C",
    ],
    (PERIODS, "the posterior"): ["Period posterior", "Posterior of period", "$p(T|D,I)$", "posterior × 50"],
}


@pytest.mark.parametrize(("vocabulary", "name"), LABELS)
def test_what_labels_mean(vocabulary, name):
    meanings = {label: vocabulary.meaning(label).name for label in LABELS[vocabulary, name]}
    assert {label: meant for label, meant in meanings.items() if meant != name} == {}


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(max_size=200) | st.text("p(|)θ\\$1.e-_^{} ,=", max_size=60))
def test_any_text_can_be_read(label):
    assert BAYES.meaning(label).name in (None, "the prior", "the normalised likelihood", "the posterior")


def relabelled(figure, *labels):
    for series, label in zip(figure["panels"][0]["series"], labels, strict=True):
        series["labels"] = [label]
    return CHECK.judge(shown(figure), KEY)[-1].outcome


def test_right_labels_pass_and_swapped_ones_never_do():
    figure, outcomes = described(two()), []
    priors = [label for label in LABELS[BAYES, "the prior"] if "1/" not in label]
    for first, second in zip(itertools.cycle(priors), LABELS[BAYES, "the posterior"]):
        assert relabelled(figure, first, second) is PASS, (first, second)
        outcomes.append(relabelled(figure, second, first))
    assert PASS not in outcomes
    assert outcomes.count(FAIL) >= 0.9 * len(outcomes)


def lines(ax, first="Prior", second="Posterior", **style):
    return ax.plot(x, prior, label=first, **style) + ax.plot(x, posterior, label=second, **style)


def two(first="Prior", second="Posterior", **style):
    return lambda ax: ax.legend(handles=lines(ax, first, second, **style))


@pytest.mark.parametrize(
    ("first", "mark", "outcome"), [("Prior", "Posterior mean", PASS), ("Posterior", "Prior", FAIL)]
)
def test_a_vertical_line_in_a_curves_colour_keeps_its_label_to_itself(first, mark, outcome):
    def draw(ax):
        lines(ax, first)
        ax.axvline(0.14, label=mark)
        ax.legend()

    assert CHECK.judge(shown(described(draw)), KEY)[-1].outcome is outcome


def twins(ax, colour="C1"):
    return ax.plot(x, prior, label="Prior") + ax.twinx().plot(x, posterior, colour, label="Posterior")


def shaded(ax, **labels):
    for name, colour in (("Prior", "C0"), ("Posterior", "C1")):
        ax.plot(x, wide[name], colour)
        ax.fill_between(x, wide[name], color=colour, alpha=0.2, label=labels.get(name))


def side_by_side(_):
    for ax, name in zip(plt.subplots(1, 2)[1], wide, strict=True):
        ax.plot(x, wide[name], label=name)
        ax.legend()


def with_means(ax):
    for name, colour in (("Prior", "C0"), ("Posterior", "C1")):
        ax.plot(x, wide[name], colour, label=name)
        ax.axvline(0.1, color=colour, linestyle=":", label=f"{name} mean")
    ax.fill_between(x[40:80], posterior[40:80], color="C1", alpha=0.2, label="95% interval")
    ax.legend(ncols=2)


def proxies(*colours):
    return lambda ax: (lines(ax), ax.legend([Line2D([], [], color=colour) for colour in colours], list(wide)))


DRAWINGS = {
    PASS: [
        two(),
        two("Gamma(4, 32)", "Gamma(19, 134)"),
        lambda ax: (lines(ax, None, None), ax.legend(["Prior", "Posterior"])),
        lambda ax: (lines(ax, "Posterior", "Prior"), ax.legend(["Prior", "Posterior"])),
        lambda ax: ax.legend(lines(ax)[::-1], ["Posterior", "Prior"]),
        lambda ax: (lines(ax), ax.figure.legend()),
        lambda ax: (ax.plot(x, prior, "k--", x, posterior, "k"), ax.legend(list(wide))),
        lambda ax: (ax.plot(x, prior, "k", lw=1), ax.plot(x, posterior, "k", lw=3), ax.legend(list(wide))),
        lambda ax: (ax.plot(x, prior, "ko", x, posterior, "kx"), ax.legend(list(wide))),
        lambda ax: [ax.add_artist(ax.legend(handles=[line])) for line in lines(ax)],
        lambda ax: ax.legend(handles=twins(ax)),
        lambda ax: (twins(ax), [each.legend() for each in ax.figure.axes]),
        lambda ax: (shaded(ax, Prior="Prior", Posterior="Posterior"), ax.legend()),
        lambda ax: ([ax.fill_between(x, wide[name], alpha=0.4, label=name) for name in wide], ax.legend()),
        lambda ax: ([ax.scatter(x, wide[name], label=name) for name in wide], ax.legend()),
        lambda ax: ([ax.errorbar(x, wide[name], 0.1, ecolor="grey", label=name) for name in wide], ax.legend()),
        lambda ax: (lines(ax), ax.legend(handles=[Patch(color="C0", label="Prior"), Patch(color="C1", label="Post")])),
        proxies("C0", "C1"),
        side_by_side,
        with_means,
        lambda ax: wide.plot(ax=ax),
        lambda ax: wide.plot(ax=ax, secondary_y="Posterior"),
        lambda ax: wide.plot.area(ax=ax, stacked=False),
        lambda ax: sns.lineplot(wide, ax=ax),
        lambda ax: sns.lineplot(long, x="x", y="value", style="variable", ax=ax),
        lambda ax: sns.relplot(long, x="x", y="value", hue="variable", kind="line"),
    ],
    FAIL: [
        lines,
        two("Posterior", "Prior"),
        two("Gamma(19, 134)", "Gamma(4, 32)"),
        two("Posterior Gamma(4, 32)", "Prior Gamma(19, 134)"),
        two("Prior", "Prior"),
        two("density", "density"),
        lambda ax: (lines(ax), ax.legend(["Posterior", "Prior"])),
        lambda ax: (lines(ax), ax.legend(["Prior"])),
        lambda ax: (lines(ax), ax.legend([])),
        lambda ax: (lines(ax), ax.legend().set_visible(False)),
        lambda ax: (shaded(ax), ax.legend(["Prior", "Posterior"])),
        lambda ax: (twins(ax), ax.legend()),
        lambda ax: ax.legend(twins(ax)[::-1], list(wide)),
        proxies("C1", "C0"),
        lambda ax: wide.plot(ax=ax, legend=False),
        lambda ax: (sns.lineplot(wide, ax=ax), ax.legend(ax.get_legend().legend_handles, ["Posterior", "Prior"])),
    ],
    PERSON: [
        two("A", "B"),
        two("Prior", "what we now believe"),
        two("Prior", "prior plus counts"),
        two(color="black"),
        lambda ax: ax.legend(handles=twins(ax, "C0")),
        proxies("navy", "red"),
        lambda ax: (lines(ax), ax.text(0.3, 1, "prior"), ax.text(0.15, 12, "posterior")),
    ],
}


@pytest.mark.parametrize(("outcome", "draw"), [(outcome, draw) for outcome in DRAWINGS for draw in DRAWINGS[outcome]])
def test_the_handle_says_which_curve_a_label_names(outcome, draw):
    assert [verdict.outcome for verdict in CHECK.judge(shown(described(draw)), KEY)] == [PASS, PASS, outcome]


def test_a_wrong_curve_does_not_cost_the_legend_too():
    def draw(ax):
        ax.plot(x, prior, x, posterior**2)
        ax.legend(["Prior", "Gamma(37, 268)"])

    _, curve, legend = verdicts_on(CHECK, globals(), draw)
    assert (curve.outcome, legend.outcome) == (FAIL, PASS)
    assert CHECK.may_follow(curve)


def test_a_draft_neither_spoils_nor_lends_a_legend():
    assert verdicts_on(CHECK, globals(), two(), lines)[-1].passed
    legend = verdicts_on(CHECK, globals(), lines, lambda ax: ax.legend(ax.plot(x, x, x, -x), list(wide)))[-1]
    assert legend.outcome is FAIL and NO_LEGEND.reason in legend.reason
    assert not CHECK.may_follow(legend)


def test_bars_stems_and_histograms_are_named_too():
    k, draws = np.arange(8), np.random.default_rng(1).normal(4, 1, 2000)
    check = only(discrete={"the model": "(k, k + 1)"}, histograms={"the draws": "draws"}, legend=True)
    for style, (mine, other) in itertools.product(("bar", "step"), [("model", "draws"), ("draws", "model")]):

        def draw(ax, style=style, mine=mine, other=other):
            ax.stem(k, k + 1, label=mine)
            ax.twinx().hist(draws, 20, color="C3", histtype=style, label=other)
            ax.figure.legend()

        assert verdicts_on(check, locals(), draw)[-1].outcome is (PASS if mine == "model" else FAIL)


def test_a_slip_in_the_legend_is_told_from_another():
    swapped, bare = (shown(described(draw)) for draw in (two("Posterior", "Prior"), lines))
    assert CHECK.resembles(shown(described(two("post.", "p(θ)"))), swapped, KEY)
    assert not CHECK.resembles(bare, swapped, KEY)
