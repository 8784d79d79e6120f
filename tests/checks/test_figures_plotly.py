"""Plotly's figures: as the dicts that they are, and through the sandbox with the real library."""

import base64
import json

import numpy as np
import pytest
from building import Scratch, answer, judged, supplied
from drawings import key_of, only, shown

from psetkit.checks.figure_labels import lacks_of_plotly
from psetkit.checks.plots.plotly_reading import describe_plotly

x = np.linspace(0, 1, 100)
prior, posterior = 2 * x, 6 * x * (1 - x)
sales = {"north": 5, "south": 9, "east": 2}
draws = np.random.default_rng(1).normal(size=2000)
days = np.array(["2020-01-01", "2021-07-02", "2022-01-01"], dtype="datetime64[ns]")
TWO = only(curves={"the prior": "(x, prior)", "the posterior": "(x, posterior)"}, legend=True, same_axes=True)
MARK = only(marks={"it": "0.5"})
RANKED = only(bars={"it": "{'south': 9, 'north': 5, 'east': 2}"}, ordered=True)
CLOUD = only(scatters={"it": "(draws[:50], draws[50:100])"})
BOXES = only(boxes={"it": "{'a': draws[:50], 'b': draws[50:]}"})


def lines(**second):
    return [{"x": x, "y": prior, "name": "Prior"}, {"x": list(x), "y": list(posterior), "name": "post."} | second]


BARS = {"type": "bar", "x": list(sales), "y": list(sales.values())}
PACKED = {"dtype": "f8", "bdata": base64.b64encode(posterior.tobytes()).decode()}
CASES = [
    (TWO, lines(), {}, None),
    (TWO, lines(y=PACKED, type="scattergl", mode="markers"), {}, None),
    (TWO, lines(yaxis="y2"), {"yaxis2": {"overlaying": "y"}}, None),
    (TWO, lines(), {"xaxis": {"type": "log", "range": [-3, 0]}}, None),
    (TWO, lines(xaxis="x2"), {}, "same axes"),
    (TWO, lines(y=1.1 * posterior), {}, "wrong values"),
    (TWO, [each | {"stackgroup": "1"} for each in lines()], {}, "wrong values"),
    (TWO, lines(visible="legendonly"), {}, "wrong values"),
    (TWO, lines(name="prior"), {}, "something else"),
    (TWO, lines(), {"showlegend": False}, "is missing"),
    (MARK, lines(), {"shapes": [{"type": "line", "x0": 0.5, "x1": 0.5, "xref": "x"}]}, None),
    (MARK, lines(), {"shapes": [{"type": "line", "x0": 0.5, "x1": 0.5, "xref": "x domain"}]}, "wrong values"),
    (RANKED, [BARS], {"xaxis": {"categoryorder": "total descending"}}, None),
    (RANKED, [{"type": "histogram", "y": ["south"] * 9 + ["north"] * 5 + ["east"] * 2}], {}, None),
    (RANKED, [{"type": "bar", "x": ["south", "north", "south", "east"], "y": [4, 5, 5, 2]}], {}, None),
    (RANKED, [BARS], {}, "order"),
    (RANKED, [{"type": "pie", "labels": list(sales)}], {}, "a person"),
    (CLOUD, [{"x": draws[:50], "y": draws[50:100], "mode": "markers"}], {}, None),
    (CLOUD, [{"x": draws[:50], "y": draws[50:100]}], {}, "wrong values"),
    (only(scatters={"it": "(days, [3, 1, 2])"}), [{"x": days, "y": [3, 1, 2], "mode": "markers"}], {}, None),
    (only(histograms={"it": "draws"}, bins=30), [{"type": "histogram", "x": draws, "nbinsx": 30}], {}, None),
    (BOXES, [{"type": "box", "y": draws[:50], "name": "a"}, {"type": "box", "y": draws[50:], "name": "b"}], {}, None),
    (only(heatmaps={"it": "[[1, 2], [3, 4]]"}), [{"type": "heatmap", "z": [[1, 2], [3, 4]]}], {}, None),
]


@pytest.mark.parametrize(("check", "traces", "layout", "reason"), CASES)
def test_traces(check, traces, layout, reason):
    figure = json.loads(json.dumps(describe_plotly({"data": traces, "layout": layout}), allow_nan=False))
    reasons = [each.reason for each in check.judge(shown(figure), key_of(check, globals())) if not each.passed]
    assert len(reasons) == bool(reason) and all(reason in each for each in reasons), reasons


def test_the_self_check_sees_what_the_judge_does():
    titled = {"xaxis": {"title": {"text": "x"}}, "yaxis": {"title": {"text": "y"}}}
    assert lacks_of_plotly({"data": lines(), "layout": titled}) == []
    assert lacks_of_plotly({"data": lines()[:1]}) == ["an x-axis label", "a y-axis label", "a legend"]


def test_a_figure_counts_however_it_is_shown(tmp_path):
    ways = {
        "shown": "fig.show()",
        "last": "fig",
        "browser": "fig.show(renderer='browser')",
        "saved": "fig.write_html('sales.html', include_plotlyjs=False)",
        "embedded": "from IPython.display import HTML\nHTML(fig.to_html(include_plotlyjs='cdn'))",
        "wrong": "fig.update_traces(y=[1, 2, 3]).show(renderer='notebook_connected')",
        "unshown": "pass",
    }
    cells = [supplied("data", f"import matplotlib.pyplot as plt\nsales = {sales}")]
    for way in ways:
        cells.append(answer(way, f"plt.bar(list(sales), sales.values(), label={way!r});"))
        cells.append(judged(f"test_{way}", 1, "check.figure(bars={'the sales': 'sales'}, labelled=False)"))
    course = Scratch(tmp_path, cells)
    course.run("release", "ps")
    draw = "import plotly.graph_objects as go\nfig = go.Figure(go.Bar(x=list(sales), y=list(sales.values())))\n"
    course.submit("ann", course.filled(**{way: draw + source for way, source in ways.items()}))
    grade = course.grade()["ann"]
    outcomes = [verdict.outcome for score in grade.scores for verdict in score.verdicts]
    assert outcomes == ["passed"] * 5 + ["failed"] * 2
