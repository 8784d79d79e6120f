"""What can be wrong with one part of a figure."""

from dataclasses import dataclass

from ..verdicts import FaultKind
from .series import Match


@dataclass(frozen=True)
class FigureFault:
    """Why a part of a figure does not pass."""

    reason: str
    """The rest of a sentence about the part, or a whole sentence."""
    kind: FaultKind | None = None
    unsure: bool = False
    """It may be right, and a person decides."""


UNSURE = FigureFault("is drawn in a way that a person has to judge", unsure=True)
NO_FIGURE = FigureFault("This question's cells showed no figure with data in it.", FaultKind.NO_FIGURE)
WRONG_VALUES = FigureFault("is not in the figure, or is drawn with the wrong values", FaultKind.WRONG_DATA)
APART = FigureFault("is not on the same axes as the rest")
NO_LEGEND = FigureFault("is missing")
FAULT_OF_MATCH = {
    Match.WRONG: WRONG_VALUES,
    Match.HIDDEN: FigureFault("is hidden by the limits of the axes"),
    Match.PARTIAL: FigureFault("is drawn over too little of its range"),
    Match.INCOMPLETE: FigureFault("leaves out some of its data", FaultKind.WRONG_DATA),
    Match.TURNED: FigureFault("has its axes the other way round"),
    Match.UNNAMED: FigureFault("does not show on its axis which category is which"),
    Match.DISORDERED: FigureFault("is not in the order asked for", FaultKind.WRONG_DATA),
    Match.GAPS: FigureFault("leaves out places where it is zero"),
    Match.TINY: FigureFault("is too small on its axes to be made out"),
    Match.COARSE: FigureFault("is drawn too coarsely to show its shape"),
    Match.TOO_FEW: FigureFault("has fewer points or bins than the question asks for"),
}


def badness(fault: FigureFault | None) -> int:
    """0 for a pass, 1 for a doubt and 2 for a failure."""
    if fault is None:
        return 0
    return 1 if fault.unsure else 2
