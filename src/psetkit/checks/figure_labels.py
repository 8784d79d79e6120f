"""Which axis labels a Matplotlib figure lacks. Copied into each release, for the self-check."""

from typing import Any

NO_DATA = "plotted data"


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

    labels = {"x": "an x-axis label", "y": "a y-axis label"}
    framed = [axes for axes in drawn if axes.axison] or drawn
    lacking = [label for name, label in labels.items() if not all(labelled(axes, name) for axes in framed)]
    return lacking if drawn else [NO_DATA]
