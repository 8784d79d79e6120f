"""The check of a figure: which of the things asked for it shows. docs/figures.md describes the options."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .base import FIGURES, Check, CheckError, Evidence, Probe, given_value, in_reference
from .figure_matching import FEWEST_DRAWS, FEWEST_POINTS, Curve, Freedom, Histogram, Match, Points, Series
from .figure_reading import MOST_PANELS, MOST_POINTS, MOST_SERIES
from .reading import Unreadable, as_array
from .verdicts import Outcome, Verdict

MOST_FIGURES = 20
LABELS = ("an x-axis label", "a y-axis label", "plotted data")
KINDS = ("line", "points", "bars", "steps-pre", "steps-mid", "steps-post")
FAULTS = {
    Match.WRONG: "is not in the figure, or is drawn with the wrong values",
    Match.HIDDEN: "is hidden by the limits of the axes",
    Match.PARTIAL: "is drawn over too little of its range",
    Match.COARSE: "is drawn too coarsely to show its shape",
}
APART = "is not on the same axes as the other curves"
NO_FIGURE = "is missing: this question's cells showed no figure with data in it"

Target = Curve | Points | Histogram | float
Fault = str | Outcome | None
"""None for a pass, the rest of a sentence for a failure, or Outcome.NEEDS_PERSON."""


@dataclass(frozen=True, eq=False)
class Panel:
    """One set of axes. Twins have the same `place`."""

    place: tuple[int, int]
    series: list[Series]
    marks: Any
    width: float
    unread: bool
    lacks: list[str]

    @property
    def drawn(self) -> bool:
        return bool(self.unread or len(self.marks) or any(series.in_view().any() for series in self.series))

    def has_mark(self, x: float) -> bool:
        # As near as the eye can tell, but zooming out does not make a wrong value right.
        tolerance = min(0.005 * self.width, 0.02 * abs(x) or np.inf)
        return bool(np.any(np.abs(self.marks - x) <= tolerance))


@dataclass(frozen=True)
class Examination:
    faults: dict[str, Fault]
    labels: Fault
    panels: list[Panel]
    spare: list[Series]
    """Series that stand for nothing that was asked."""


@dataclass(frozen=True, kw_only=True)
class Figure(Check):
    label: str = "the figure"
    labelled: bool = True
    curves: Mapping[str, str] = field(default_factory=dict)
    discrete: Mapping[str, str] = field(default_factory=dict)
    histograms: Mapping[str, str] = field(default_factory=dict)
    marks: Mapping[str, str] = field(default_factory=dict)
    span: tuple[float, float] | None = None
    rescaled: bool = False
    shifted: bool = False
    same_axes: bool = False

    def __post_init__(self) -> None:
        if not all(isinstance(group, Mapping) for group in self._groups):
            raise CheckError('name each thing to be drawn: curves={"the posterior": "(grid, density)"}')
        if len(self._asked) < sum(map(len, self._groups)):
            raise CheckError("each thing to be drawn needs a name of its own")
        if not (self._asked or self.labelled):
            raise CheckError("the figure check asks for nothing")
        if self.span is not None and not (np.shape(self.span) == (2,) and self.span[0] < self.span[1]):
            raise CheckError("span takes two numbers: span=(low, high)")
        super().__post_init__()

    @property
    def _groups(self) -> tuple[Mapping[str, str], ...]:
        return self.curves, self.discrete, self.histograms, self.marks

    @property
    def _asked(self) -> dict[str, str]:
        return {name: expression for group in self._groups for name, expression in group.items()}

    def probes(self) -> list[Probe]:
        return [FIGURES]

    def key_probes(self) -> list[Probe]:
        return [Probe(expression) for expression in self._asked.values()]

    def form(self) -> dict[str, dict[str, Any]]:
        return {"the figure": {"figure": True, "labelled": self.labelled}}

    @np.errstate(all="ignore")
    def judge(self, evidence: list[Evidence], key: list[Evidence]) -> list[Verdict]:
        found = self._examine(evidence[0], self._targets(key))
        parts = [*found.faults.items(), *([(self.title, found.labels)] if self.labelled else [])]
        verdicts = []
        for label, fault in parts:
            if fault is Outcome.NEEDS_PERSON:
                verdict = self.verdict("is drawn in a way that a person has to judge", label=label, parts=len(parts))
                verdicts.append(replace(verdict, outcome=Outcome.NEEDS_PERSON))
            else:
                verdicts.append(self.verdict(fault, label=label, parts=len(parts)))
        return verdicts

    @np.errstate(all="ignore")
    def resembles(self, evidence: list[Evidence], slip: list[Evidence], key: list[Evidence]) -> bool:
        targets = self._targets(key)
        found, slipped, right = (self._examine(each[0], targets) for each in (evidence, slip, key))
        if not (found.panels and slipped.panels) or found.faults != slipped.faults:
            return False
        if self.labelled and (found.labels is None) != (slipped.labels is None):
            return False
        wrong = [targets[name] for name, fault in found.faults.items() if fault == FAULTS[Match.WRONG]]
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
                [series for series in each.spare if not _among(target, series, right.spare)]
                for each in (slipped, found)
            )
            shared = sum(_among(target, series, ours) for series in theirs)
            needed = min(len(theirs), sum(type(other) is type(target) for other in wrong))
            if shared < needed or (ours and not theirs):
                return False
        return True

    def _targets(self, key: list[Evidence]) -> dict[str, Target]:
        targets = {}
        for name, evidence in zip(self._asked, key[1:], strict=True):
            with in_reference(name):
                targets[name] = self._target(name, as_array(given_value(evidence)))
        return targets

    def _target(self, name: str, data: Any) -> Target:
        if np.isnan(data).any():
            raise Unreadable("contains NaN")
        if name in self.marks:
            if data.size != 1 or np.isinf(data).any():
                raise Unreadable("should be one finite number")
            return float(data.item())
        if name in self.histograms:
            if data.ndim != 1 or len(data) < FEWEST_DRAWS or np.isinf(data).any():
                raise Unreadable(f"should be a flat sample of {FEWEST_DRAWS} finite draws or more")
            return Histogram(data)
        if data.ndim != 2 or len(data) != 2:
            raise Unreadable("should be a pair (x, y) of equally long arrays")
        x, y = data[:, np.isfinite(data).all(axis=0)]
        x, first = np.unique(x, return_index=True)
        fewest = 50 if name in self.curves else 2
        if len(x) < fewest:
            raise Unreadable(f"needs at least {fewest} different values of x")
        freedom = Freedom(self.rescaled, self.shifted, self.span)
        if name not in self.curves:
            return Points(x, y[first], freedom)
        if not y.any() or (self.span and not np.any((self.span[0] <= x) & (x <= self.span[1]))):
            raise Unreadable("is zero everywhere, or has no points inside the span")
        return Curve(x, y[first], freedom)

    def _examine(self, evidence: Evidence, targets: dict[str, Target]) -> Examination:
        try:
            shown = evidence["value"]
            own, elsewhere = _read_panels(shown["own"]), _read_panels(shown["elsewhere"])
            pictures = shown["other_pictures"] is True
        except (KeyError, TypeError, ValueError, OverflowError):
            fault = Outcome.NEEDS_PERSON if "value" in evidence else NO_FIGURE
            return Examination(dict.fromkeys(targets, fault), fault, [], [])
        found = self._look_at(own, targets)
        if targets and elsewhere and (found.labels or any(found.faults.values())):
            moved = self._look_at(elsewhere, targets)
            if not any(moved.faults.values()) and (any(found.faults.values()) or not moved.labels):
                found = moved
        # With no data to know it by, a figure in another cell may or may not be the answer.
        if pictures or (elsewhere and not own and not targets):
            doubts: dict[str, Fault] = {name: was and Outcome.NEEDS_PERSON for name, was in found.faults.items()}
            return replace(found, faults=doubts, labels=found.labels and Outcome.NEEDS_PERSON)
        return found

    def _look_at(self, panels: list[Panel], targets: dict[str, Target]) -> Examination:
        if not panels:
            return Examination(dict.fromkeys(targets, NO_FIGURE), NO_FIGURE, [], [])
        every = [series for panel in panels for series in panel.series]
        matches = {
            name: {series: _match(target, series) for series in every}
            for name, target in targets.items()
            if not isinstance(target, float)
        }
        chosen = self._choose(panels, matches)
        spare = [series for series in every if series not in chosen.values()]
        marked = [name for name, x in targets.items() if _marked(x, panels)]
        faults: dict[str, Fault] = dict.fromkeys(targets)
        for name in targets.keys() - {*chosen, *marked}:
            best = max((matches[name][series] for series in spare if name in matches), default=Match.WRONG)
            unread = any(panel.unread for panel in panels)
            if best is Match.RIGHT:
                faults[name] = APART
            elif best is Match.UNSURE or unread or _doubtful(targets[name], spare, matches.get(name, {})):
                faults[name] = Outcome.NEEDS_PERSON
            else:
                faults[name] = FAULTS[best]
        # The labels must be on the figures that earned the other parts. A draft beside them does no harm.
        neat = [panel for panel in panels if not panel.lacks]
        enough = len(self._choose(neat, matches)) == len(chosen)
        labels = None
        if not (any(panel.drawn for panel in neat) and enough and all(_marked(targets[n], neat) for n in marked)):
            lacks = next((panel.lacks for panel in reversed(panels) if panel.lacks), ["visible data"])
            labels = f"lacks {' and '.join(lacks)}"
        return Examination(faults, labels, panels, [series for series in spare if _has_shape(series)])

    def _choose(self, panels: list[Panel], matches: dict[str, dict[Series, Match]]) -> dict[str, Series]:
        """A series of its own for as many names as possible."""
        choices = []
        for place in dict.fromkeys(panel.place for panel in panels) if self.same_axes else [None]:
            fitting = {
                name: [
                    series
                    for panel in panels
                    if place in (None, panel.place) or name not in self.curves
                    for series in panel.series
                    if found[series] is Match.RIGHT
                ]
                for name, found in matches.items()
            }
            choices.append(_assign(fitting))
        return max(choices, key=len, default={})


def _assign(fitting: dict[str, list[Series]]) -> dict[str, Series]:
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


def _match(target: Curve | Points | Histogram, series: Series) -> Match:
    return max(map(target.match, series.readings()))


def _marked(target: Target, panels: list[Panel]) -> bool:
    return isinstance(target, float) and any(panel.has_mark(target) for panel in panels)


def _has_shape(series: Series) -> bool:
    """Whether a series is more than a baseline, a rule or a stray marker."""
    known = np.isfinite(series.y)
    return len(np.unique(series.x[known])) >= FEWEST_POINTS and bool(np.ptp(series.y[known]))


def _doubtful(target: Target, spare: list[Series], matches: dict[Series, Match]) -> bool:
    """Whether the target may be there in another form: as a smooth estimate, or in several pieces."""
    if isinstance(target, Histogram):
        kinds = {series.kind for series in spare if _has_shape(series)}
        return "line" in kinds and "bars" not in kinds
    pieces = [series for series in spare if matches.get(series) is Match.PARTIAL]
    if isinstance(target, float) or len(pieces) < 2:
        return False
    x, y, width = np.concatenate([[piece.x, piece.y, piece.width] for piece in pieces], axis=1)
    return _match(target, replace(pieces[0], x=x, y=y, width=width).only(np.argsort(x))) >= Match.UNSURE


def _among(target: Curve | Points | Histogram, series: Series, others: list[Series]) -> bool:
    """Whether any of `others` shows the same data as `series`, compared as the target would be."""
    model = target.like(series)
    return any(_match(model, other) is not Match.WRONG for other in others)


def _read_panels(figures: Any) -> list[Panel]:
    """The panels that hold anything. Raises KeyError, TypeError or ValueError for a malformed description."""
    panels = []
    for number, figure in enumerate(figures[-MOST_FIGURES:]):
        lacks = list(figure["missing_labels"])
        if any(label not in LABELS for label in lacks) or len(figure["panels"]) > MOST_PANELS + 1:
            raise ValueError("not a description")
        if sum(len(panel["series"]) for panel in figure["panels"]) > MOST_SERIES:
            raise ValueError("too many series")
        for panel in figure["panels"]:
            xlim, ylim, marks = (_numbers(panel[name]) for name in ("xlim", "ylim", "marks"))
            if not np.isfinite([xlim, ylim]).all() or len(xlim) != 2:
                raise ValueError("not the limits of axes")
            series = [_read_series(each, xlim, ylim, panel["dates"] is True) for each in panel["series"]]
            marks = marks[(xlim[0] <= marks) & (marks <= xlim[1])]
            place, unread = (number, int(panel["place"])), bool(panel["unread"])
            if series or len(marks) or unread:
                panels.append(
                    Panel(place, series, marks, np.ptp(xlim), unread, [label for label in LABELS if label in lacks])
                )
    if len(figures) > MOST_FIGURES:
        panels.append(Panel((-1, 0), [], np.array([]), 0.0, True, ["labels"]))
    return panels


def _read_series(series: Any, xlim: Any, ylim: Any, dates: bool) -> Series:
    x, y = _numbers(series["x"]), _numbers(series["y"])
    width = _numbers(series["width"]) if series["kind"] == "bars" else np.zeros(len(x))
    if series["kind"] not in KINDS or not len(x) == len(y) == len(width) > 0:
        raise ValueError("not a series")
    if not np.isfinite([x, width]).all() or np.isinf(y).any() or np.any(np.diff(x) < 0) or width.min() < 0:
        raise ValueError("not a series")
    return Series(series["kind"], x, y, width, xlim, ylim, dates)


def _numbers(values: Any) -> Any:
    array = np.array(values, dtype=float)
    if array.ndim != 1 or len(array) > MOST_POINTS:
        raise ValueError("not a list of numbers")
    return array
