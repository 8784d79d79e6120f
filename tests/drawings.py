"""Judge live figures in this process, through JSON as the grader does."""

import json

import matplotlib
from matplotlib import pyplot as plt

from psetkit.checks.figures import Figure
from psetkit.checks.plots.matplotlib_reading import describe_figure
from psetkit.checks.probing import take_evidence
from psetkit.checks.verdicts import Outcome

matplotlib.use("Agg")
PASS, FAIL, PERSON = Outcome.PASSED, Outcome.FAILED, Outcome.NEEDS_PERSON


def only(**options):
    return Figure(expression="", labelled=False, **options)


def described(draw, labels=False):
    """The figure that is current after `draw(ax)`, which may be one of its own."""
    try:
        ax = plt.subplots()[1]
        draw(ax)
        if labels:
            ax.set(xlabel="x", ylabel="y")
        return json.loads(json.dumps(describe_figure(plt.gcf()), allow_nan=False))
    finally:
        plt.close("all")


def shown(*own, elsewhere=(), pictures=False):
    return [{"value": {"own": list(own), "elsewhere": list(elsewhere), "other_pictures": pictures}}]


def key_of(check, namespace):
    return shown() + [take_evidence(probe, namespace) for probe in check.key_probes()]


def verdicts_on(check, namespace, *draws):
    return check.judge(shown(*map(described, draws)), key_of(check, namespace))
