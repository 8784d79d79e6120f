"""Whether a legend names each thing that is drawn, and names it rightly."""

from collections.abc import Mapping
from functools import cache

from ..verdicts import Outcome
from .label_meanings import Meaning, Vocabulary
from .panels import Panel
from .series import Series

Fault = str | Outcome | None
"""None for a pass, the rest of a sentence for a failure, or Outcome.NEEDS_PERSON."""


def badness(fault: Fault) -> int:
    return 0 if fault is None else 1 if fault is Outcome.NEEDS_PERSON else 2


def legend_fault(vocabulary: Vocabulary, panels: list[Panel], showing: Mapping[str, list[Series]]) -> Fault:
    """`showing` holds the series that show each name. What is missing or wrong has cost its own part already."""
    showing = {name: series for name, series in showing.items() if series}
    legends = {series: panel.legend for panel in panels for series in panel.series}
    if not showing:
        return None if any(panel.legend.present and panel.drawn for panel in panels) else _absent(panels)
    meaning = cache(vocabulary.meaning)
    meanings = {series: [meaning(label) for label in series.labels] for each in showing.values() for series in each}
    rightly_named = {
        name for name in showing if any(each.name == name for series in showing[name] for each in meanings[series])
    }

    def fault(name: str, series: Series) -> Fault:
        # Two things can have the same data, and then either label is right.
        others = [each for each in meanings[series] if each.name and series not in showing.get(each.name, [])]
        if any(each.name == name for each in meanings[series]):
            return Outcome.NEEDS_PERSON if any(not each.guessed for each in others) else None
        swapped = showing.keys() - rightly_named
        if others and len(others) == len(meanings[series]) and all(_surely_not(name, each, swapped) for each in others):
            return f"gives {name} the label of something else"
        twins = [other for other in meanings if other not in showing[name] and other.labels == series.labels]
        if len(series.labels) == 1 and twins:
            return f"does not tell {name} from the rest"
        if series.labels or any(meaning(text).name == name for text in legends[series].notes):
            return Outcome.NEEDS_PERSON
        if not legends[series].present:
            return "is missing"
        return Outcome.NEEDS_PERSON if legends[series].astray else f"does not name {name}"

    # A draft, or an unlabelled copy of a curve, does no harm.
    faults = [min((fault(name, series) for series in drawings), key=badness) for name, drawings in showing.items()]
    return max(faults, key=badness)


def _surely_not(name: str, meaning: Meaning, misnamed: set[str]) -> bool:
    """Whether a label says outright that it is something else, or has changed places with that thing's label."""
    return not meaning.guessed and name not in meaning.mentioned and (meaning.plain or meaning.name in misnamed)


def _absent(panels: list[Panel]) -> Fault:
    return Outcome.NEEDS_PERSON if any(panel.unread for panel in panels) else "is missing"
