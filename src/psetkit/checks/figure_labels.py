"""Which axis labels a figure lacks, and whether a legend. Copied into each release, for the self-check."""

from .reading import NotebookValue

PlotlyPart = dict[str, NotebookValue]
"""A Plotly figure as a dict, or its layout, or one of its traces."""

NO_DATA, NO_LEGEND = "plotted data", "a legend"
AXIS_LABELS = {"x": "an x-axis label", "y": "a y-axis label"}
FOOT_OF_FIGURE = 0.1
"""A text below this share of a figure's height may label the x axes of all its panels."""


def missing_labels(figure: NotebookValue) -> list[str]:
    """The axis labels that a Matplotlib figure lacks, or NO_DATA if nothing is drawn in it."""
    panels = [axes for axes in figure.axes if axes.get_visible() and not hasattr(axes, "_colorbar")]
    drawn = [axes for axes in panels if axes.has_data()]
    notes = [text for text in figure.texts if text.get_text().strip() and len(drawn) > 1]

    def labelled(axes: NotebookValue, name: str) -> bool:
        if any(getattr(owner, f"get_sup{name}label")().strip() for owner in (figure, axes.figure)):
            return True
        if any(note.get_rotation() == 90 if name == "y" else note.get_position()[1] < FOOT_OF_FIGURE for note in notes):
            return True
        # One label serves its twin, the axes that share it, and its column or row of a grid.
        middle = getattr(axes.bbox, f"interval{name}").mean()
        peers = [other for other in panels if getattr(other.bbox, f"contains{name}")(middle)]
        peers += getattr(axes, f"get_shared_{name}_axes")().get_siblings(axes)
        return any(getattr(peer, f"get_{name}label")().strip() for peer in peers)

    framed = [axes for axes in drawn if axes.axison] or drawn
    lacking = [label for name, label in AXIS_LABELS.items() if not all(labelled(axes, name) for axes in framed)]
    return lacking if drawn else [NO_DATA]


def lacks_of_matplotlib(figure: NotebookValue) -> list[str]:
    """What a figure lacks, a legend included. Words on a panel may stand for one, which the grader decides."""
    from matplotlib.legend import Legend

    texts = [text for legend in figure.findobj(Legend) if legend.get_visible() for text in legend.get_texts()]
    texts += [text for axes in figure.axes for text in axes.texts]
    return missing_labels(figure) + ([] if any(text.get_text().strip() for text in texts) else [NO_LEGEND])


def lacks_of_plotly(figure: NotebookValue) -> list[str]:
    """What a Plotly figure lacks, a legend included."""
    data = figure if isinstance(figure, dict) else figure.to_dict()
    is_named = any(trace.get("name") for trace in plotly_legend(data))
    return missing_plotly_labels(data) + ([] if is_named or data.get("layout", {}).get("annotations") else [NO_LEGEND])


def missing_plotly_labels(figure: PlotlyPart) -> list[str]:
    """The axis labels that a Plotly figure lacks, or NO_DATA if it has no traces."""
    layout, traces = figure.get("layout") or {}, figure.get("data") or ()
    # Subplots are given a shared label as a note.
    notes = [each for each in layout.get("annotations", ()) if each.get("xref") == each.get("yref") == "paper"]

    def labelled(name: str) -> bool:
        """Whether an axis such as "x2" has a title, or shares that of an axis in line with it."""
        own = layout.get(f"{name[0]}axis{name[1:]}", {})
        base = own.get("overlaying")
        place = (layout.get(f"{base[0]}axis{base[1:]}", {}) if base else own).get("domain")
        peers = [
            each for key, each in layout.items() if key.startswith(f"{name[0]}axis") and each.get("domain") == place
        ]
        titles = [peer.get("title") or "" for peer in (own, *peers)]
        noted = any(note.get("textangle") == -90 if name[0] == "y" else note.get("y") == 0 for note in notes)
        return noted or any(
            str(title.get("text", "") if isinstance(title, dict) else title).strip() for title in titles
        )

    lacking = [
        label
        for letter, label in AXIS_LABELS.items()
        if not all(labelled(trace.get(f"{letter}axis", letter)) for trace in traces)
    ]
    return lacking if traces else [NO_DATA]


def plotly_legend(figure: PlotlyPart) -> list[PlotlyPart]:
    """The traces that a Plotly figure's legend lists."""
    traces = [each for each in figure.get("data") or () if each.get("visible") is not False]
    listed = [each for each in traces if each.get("showlegend", each.get("type") != "heatmap")]
    by_default = len(listed) > 1 or any(each.get("showlegend") for each in listed)
    return listed if (figure.get("layout") or {}).get("showlegend", by_default) else []
