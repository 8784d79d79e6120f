"""Which axis labels a figure lacks, and whether a legend. Copied into each release, for the self-check."""

from typing import Any

NO_DATA, NO_LEGEND = "plotted data", "a legend"
AXIS_LABELS = {"x": "an x-axis label", "y": "a y-axis label"}


def missing_labels(figure: Any) -> list[str]:
    panels = [axes for axes in figure.axes if axes.get_visible() and not hasattr(axes, "_colorbar")]
    drawn = [axes for axes in panels if axes.has_data()]
    notes = [text for text in figure.texts if text.get_text().strip() and len(drawn) > 1]

    def labelled(axes: Any, name: str) -> bool:
        if any(getattr(owner, f"get_sup{name}label")().strip() for owner in (figure, axes.figure)):
            return True
        if any(note.get_rotation() == 90 if name == "y" else note.get_position()[1] < 0.1 for note in notes):
            return True
        # One label serves its twin, the axes that share it, and its column or row of a grid.
        middle = getattr(axes.bbox, f"interval{name}").mean()
        peers = [other for other in panels if getattr(other.bbox, f"contains{name}")(middle)]
        peers += getattr(axes, f"get_shared_{name}_axes")().get_siblings(axes)
        return any(getattr(peer, f"get_{name}label")().strip() for peer in peers)

    framed = [axes for axes in drawn if axes.axison] or drawn
    lacking = [label for name, label in AXIS_LABELS.items() if not all(labelled(axes, name) for axes in framed)]
    return lacking if drawn else [NO_DATA]


def lacks_of_matplotlib(figure: Any) -> list[str]:
    """Words written on a panel may stand for a legend, which is for the grader to decide."""
    from matplotlib.legend import Legend

    texts = [text for legend in figure.findobj(Legend) if legend.get_visible() for text in legend.get_texts()]
    texts += [text for axes in figure.axes for text in axes.texts]
    return missing_labels(figure) + ([] if any(text.get_text().strip() for text in texts) else [NO_LEGEND])


def lacks_of_plotly(figure: Any) -> list[str]:
    if not figure.data:
        return [NO_DATA]
    axes = {"x": figure.select_xaxes(), "y": figure.select_yaxes()}
    lacking = [label for name, label in AXIS_LABELS.items() if not any(axis.title.text for axis in axes[name])]
    is_named = any(trace.name for trace in figure.data) and figure.layout.showlegend is not False
    return lacking + ([] if is_named or figure.layout.annotations else [NO_LEGEND])
