"""Find each thing that a question asks for among the panels that a student showed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import cast

import numpy as np

from ..base import Evidence
from ..reading import Array
from ..remembering import remembering
from ..verdicts import Miss
from .charts import Bars, Boxes, HeatMap
from .clouds import Cloud
from .curves import Curve
from .description import ShownFigures
from .discrete import Histogram, Points
from .faults import APART, FAULT_OF_MATCH, NO_FIGURE, UNSURE, WRONG_VALUES, FigureFault, badness
from .label_meanings import Vocabulary
from .legends import legend_fault
from .outlines import miss_of, target_in_words
from .panels import Panel, read_panels
from .series import Match, Series
from .targets import Shape, Target

SAME_VALUES = 1e-3
"""Two charts show the same data if their values differ by less than this share."""

MOST_EXAMINATIONS_KEPT = 12
"""Enough for the reference's figure, its slips', and those of the students who are being judged."""

Matches = dict[str, dict[Series, Match]]
"""How well each series shows each thing that was asked for."""


@dataclass(frozen=True)
class Examination:
    """What a student's figures come to: the fault of each thing asked for, of the axis labels and of the legend."""

    faults: dict[str, FigureFault | None]
    labels: FigureFault | None
    legend: FigureFault | None
    panels: list[Panel] = field(default_factory=list)
    spare: list[Series] = field(default_factory=list)
    """Series that stand for nothing that was asked."""


@dataclass(frozen=True)
class Examiner:
    """Looks in figures for the things that one check asks for."""

    targets: dict[str, Target]
    together: list[str]
    """The names that belong on one set of axes."""
    in_legend: list[str]
    vocabulary: Vocabulary | None

    @cached_property
    def examine(self) -> Callable[[Evidence], Examination]:
        """Examine a figure once, for its verdicts, its misses and its likeness to each slip."""
        return remembering(self._examine, MOST_EXAMINATIONS_KEPT)

    def _examine(self, evidence: Evidence) -> Examination:
        """Judge the question's own figures, or else those shown elsewhere, if they are right and do better."""
        targets = self.targets
        try:
            shown = cast(ShownFigures, evidence["value"])  # If it is forged, reading it raises.
            own, elsewhere = read_panels(shown["own"]), read_panels(shown["elsewhere"])
            pictures = shown["other_pictures"] is True
        except (KeyError, TypeError, ValueError, OverflowError):
            return self._all_parts(UNSURE if "value" in evidence else NO_FIGURE)
        found = self._look_at(own)
        if targets and elsewhere and (found.labels or found.legend or any(found.faults.values())):
            moved = self._look_at(elsewhere)
            neater = badness(moved.labels) + badness(moved.legend) < badness(found.labels) + badness(found.legend)
            if not any(moved.faults.values()) and (any(found.faults.values()) or neater):
                found = moved
        # With no data to know it by, a figure in another cell may or may not be the answer.
        if pictures or (elsewhere and not own and not targets):
            doubts = {name: _in_doubt(fault) for name, fault in found.faults.items()}
            return replace(found, faults=doubts, labels=_in_doubt(found.labels), legend=_in_doubt(found.legend))
        return found

    def resembles(self, found: Examination, slipped: Examination, right: Examination) -> bool:
        """Whether what is wrong with the data in a figure is what is wrong in a slip's."""
        targets = self.targets
        wrong = [targets[name] for name, fault in found.faults.items() if fault == WRONG_VALUES]
        for target in wrong:
            if isinstance(target, float):
                marks = [x for panel in slipped.panels for x in panel.marks]
                if not all(any(panel.has_mark(x) for panel in found.panels) for x in marks):
                    return False
                if not marks and any(len(panel.marks) for panel in found.panels):
                    return False
                continue
            # What the reference also draws is decoration, not the slip.
            theirs, ours = (
                [series for series in each.spare if not _is_among(target, series, right.spare)]
                for each in (slipped, found)
            )
            shared = sum(_is_among(target, series, ours) for series in theirs)
            needed = min(len(theirs), sum(type(other) is type(target) for other in wrong))
            if shared < needed or (ours and not theirs):
                return False
        return True

    def miss(self, name: str, found: Examination, right: Examination) -> Miss:
        """What a figure shows in place of one of the things asked for."""
        target = self.targets[name]
        if found.faults[name] != WRONG_VALUES:
            return Miss(target_in_words(target), "")
        # What the reference also draws is decoration, not an attempt.
        spare = [each for each in found.spare if isinstance(target, float) or not _is_among(target, each, right.spare)]
        return miss_of(target, spare, found.panels)

    def _all_parts(self, fault: FigureFault | None) -> Examination:
        """An examination in which every part has this fault."""
        return Examination(dict.fromkeys(self.targets, fault), fault, fault if self.vocabulary else None)

    def _look_at(self, panels: list[Panel]) -> Examination:
        """Judge one set of panels."""
        targets = self.targets
        if not panels:
            return self._all_parts(NO_FIGURE)
        shapes = {name: target for name, target in targets.items() if not isinstance(target, float)}
        panels = [replace(panel, series=panel.series + _gathered(shapes.values(), panel)) for panel in panels]
        every = [series for panel in panels for series in panel.series]
        matches = {name: {series: _match(shape, series) for series in every} for name, shape in shapes.items()}
        chosen = self._choose(panels, matches)
        spare = [series for series in every if series not in chosen.values()]
        marked = [name for name, x in targets.items() if _is_marked(x, panels)]
        faults: dict[str, FigureFault | None] = dict.fromkeys(targets)
        for name in targets.keys() - {*chosen, *marked}:
            best = max((matches[name][series] for series in spare if name in matches), default=Match.WRONG)
            unread = any(_may_hide(targets[name], panel) for panel in panels)
            if best is Match.RIGHT:
                faults[name] = APART
            elif best is Match.UNSURE or unread or _may_be_in_another_form(targets[name], spare, matches.get(name, {})):
                faults[name] = UNSURE
            else:
                faults[name] = FAULT_OF_MATCH[best]
        # The labels must be on the figures that earned the other parts. A draft beside them does no harm.
        neat = [panel for panel in panels if not panel.lacks]
        enough = len(self._choose(neat, matches)) == len(chosen)
        labels = None
        if not (any(panel.drawn for panel in neat) and enough and all(_is_marked(targets[n], neat) for n in marked)):
            lacks = next((panel.lacks for panel in reversed(panels) if panel.lacks), ["visible data"])
            labels = FigureFault(f"lacks {' and '.join(lacks)}")
        legend = self._legend(panels, matches, chosen)
        return Examination(faults, labels, legend, panels, [series for series in spare if series.holds_data()])

    def _legend(self, panels: list[Panel], matches: Matches, chosen: dict[str, Series]) -> FigureFault | None:
        """The fault of the best legend among the figures that earned the other parts."""
        if not self.vocabulary:
            return None
        groups = [panels]
        if self.together:
            places = [[panel for panel in panels if panel.place == place] for place in {each.place for each in panels}]
            groups = [group for group in places if len(self._choose(group, matches)) == len(chosen)] or groups
        faults = []
        for group in groups if chosen else [panels]:
            every = [series for panel in group for series in panel.series]
            spare = [series for series in every if series not in chosen.values() and series.holds_data()]
            showing = {
                name: [series for series in every if matches[name][series] is Match.RIGHT]
                or [series for series in spare if matches[name][series] > Match.HIDDEN]
                for name in self.in_legend
            }
            faults.append(legend_fault(self.vocabulary, group, showing))
        return min(faults, key=lambda fault: (badness(fault), fault.reason if fault else ""))

    def _choose(self, panels: list[Panel], matches: Matches) -> dict[str, Series]:
        """A series of its own for as many names as possible."""
        choices = []
        for place in dict.fromkeys(panel.place for panel in panels) if self.together else [None]:
            fitting = {
                name: [
                    series
                    for panel in panels
                    if place in (None, panel.place) or name not in self.together
                    for series in panel.series
                    if found[series] is Match.RIGHT
                ]
                for name, found in matches.items()
            }
            choices.append(_assign(fitting))
        return max(choices, key=len, default={})


def _in_doubt(fault: FigureFault | None) -> FigureFault | None:
    """A pass stays one, and any fault goes to a person."""
    return None if fault is None else UNSURE


def _assign(fitting: dict[str, list[Series]]) -> dict[str, Series]:
    """Give as many names as possible one of the series that fit them, and no series to two names."""
    owners: dict[Series, str] = {}

    def claim(name: str, tried: set[Series]) -> bool:
        for series in fitting[name]:
            if series not in tried:
                tried.add(series)
                if series not in owners or claim(owners[series], tried):
                    owners[series] = name
                    return True
        return False

    for name in fitting:
        claim(name, set())
    return {name: series for series, name in owners.items()}


def _match(shape: Shape, series: Series) -> Match:
    return max(map(shape.match, series.readings())) if series.kind in shape.kinds else Match.WRONG


def _gathered(shapes: Iterable[Shape], panel: Panel) -> list[Series]:
    """Points, bars or boxes that were drawn group by group, put together again."""
    wholes = []
    # A series and its parts are the same points, so they are never joined to each other.
    for shape, parts in product(shapes, (False, True)):
        groups = [each for each in panel.series if each.kind in ("points", "bars", "boxes") and each.part == parts]
        if isinstance(shape, Cloud | Bars | Boxes) and len(groups) > 1:
            pieces = [each for each in groups if _match(shape, each) is Match.INCOMPLETE]
            if len(pieces) > 1:
                wholes.append(Series.joined(*pieces))
    return wholes


def _may_hide(target: Target, panel: Panel) -> bool:
    """Whether the target could be among what was not read, or not read as the target needs it."""
    if isinstance(target, float):
        return panel.unread or panel.unclear or panel.crowded
    return panel.unread or (panel.unclear and isinstance(target, Curve | Points | Histogram))


def _is_marked(target: Target, panels: list[Panel]) -> bool:
    return isinstance(target, float) and any(panel.has_mark(target) for panel in panels)


def _may_be_in_another_form(target: Target, spare: list[Series], matches: dict[Series, Match]) -> bool:
    """Whether the target may be there in another form: as a smooth estimate, grouped otherwise, or in pieces."""
    if isinstance(target, Histogram):
        kinds = {series.kind for series in spare if series.has_shape()}
        return "line" in kinds and "bars" not in kinds
    if isinstance(target, Bars | Boxes) and target.is_named_by_colour(spare):
        return True
    pieces = [each for each in spare if matches.get(each) in (Match.PARTIAL, Match.INCOMPLETE) and not each.part]
    if isinstance(target, float | HeatMap) or len(pieces) < 2:
        return False
    # Those on one set of axes have been put together already, and the pieces of others each have their own view.
    if isinstance(target, Cloud | Bars | Boxes):
        pieces = list({piece.view: piece for piece in pieces}.values())
        size = len(target.points) if isinstance(target, Cloud) else len(target.categories)
        return len(pieces) > 1 and size <= sum(piece.count for piece in pieces)
    return _match(target, Series.joined(*pieces)) >= Match.UNSURE


def _is_among(target: Shape, series: Series, others: list[Series]) -> bool:
    """Whether any of `others` shows the same data as `series`, compared as the target would be."""
    if isinstance(target, Curve | Points | Histogram) and series.kind in target.kinds and series.has_shape():
        model = target.like(series)
        return any(_match(model, other) is not Match.WRONG for other in others)
    values = _values_in(series)
    alike = [_values_in(other) for other in others if other.kind == series.kind]
    return any(
        values.shape == each.shape and np.allclose(values, each, rtol=SAME_VALUES, equal_nan=True) for each in alike
    )


def _values_in(series: Series) -> Array:
    """A series' values, in a form that does not depend on how its chart is laid out."""
    if series.grid:
        return series.grid.values
    return np.sort([series.x, series.y] if series.kind == "points" else [series.y])
