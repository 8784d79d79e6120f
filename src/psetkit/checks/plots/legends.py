"""Whether a legend names each thing that is drawn, and names it rightly."""

from collections.abc import Mapping
from functools import cache

from .faults import NO_LEGEND, UNSURE, FigureFault, badness
from .label_meanings import Meaning, Vocabulary
from .panels import Panel
from .series import Series


def legend_fault(
    vocabulary: Vocabulary, panels: list[Panel], showing: Mapping[str, list[Series]]
) -> FigureFault | None:
    """The worst fault in how a legend names things. `showing` holds the series that show each name.

    What is missing or wrongly drawn has cost its own part already, so it need not be named.
    """
    showing = {name: series for name, series in showing.items() if series}
    legends = {series: panel.legend for panel in panels for series in panel.series}
    if not showing:
        return None if any(panel.legend.present and panel.drawn for panel in panels) else _absent(panels)
    meaning = cache(vocabulary.meaning)
    meanings = {series: [meaning(label) for label in series.labels] for each in showing.values() for series in each}
    rightly_named = {
        name for name in showing if any(each.name == name for series in showing[name] for each in meanings[series])
    }

    def fault(name: str, series: Series) -> FigureFault | None:
        # Two things can have the same data, and then either label is right.
        others = [each for each in meanings[series] if each.name and series not in showing.get(each.name, [])]
        if any(each.name == name for each in meanings[series]):
            return UNSURE if any(not each.guessed for each in others) else None
        swapped = showing.keys() - rightly_named
        if others and len(others) == len(meanings[series]) and all(_surely_not(name, each, swapped) for each in others):
            return FigureFault(f"gives {name} the label of something else")
        twins = [other for other in meanings if other not in showing[name] and other.labels == series.labels]
        if len(series.labels) == 1 and twins:
            return FigureFault(f"does not tell {name} from the rest")
        if series.labels or any(meaning(text).name == name for text in legends[series].notes):
            return UNSURE
        if not legends[series].present:
            return NO_LEGEND
        return UNSURE if legends[series].astray else FigureFault(f"does not name {name}")

    # A draft, or an unlabelled copy of a curve, does no harm.
    faults = [min((fault(name, series) for series in drawings), key=badness) for name, drawings in showing.items()]
    return max(faults, key=badness)


def _surely_not(name: str, meaning: Meaning, misnamed: set[str]) -> bool:
    """Whether a label says outright that it is something else, or has changed places with that thing's label."""
    return not meaning.guessed and name not in meaning.mentioned and (meaning.plain or meaning.name in misnamed)


def _absent(panels: list[Panel]) -> FigureFault:
    return UNSURE if any(panel.unread for panel in panels) else NO_LEGEND
