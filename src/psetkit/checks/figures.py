"""The check of a figure: which of the things asked for it shows. docs/figures.md describes the options."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property

import numpy as np

from .base import FIGURES, Check, CheckError, Evidence, Probe, given_value, in_reference
from .plots.examining import Examiner
from .plots.label_meanings import Vocabulary
from .plots.series import Demands
from .plots.targets import note_natural_heights, target_of
from .reading import Form
from .remembering import remembering
from .verdicts import FaultKind, Miss, Verdict

LEGEND = "the legend"
LABELLED_KINDS = ("scatters", "bars", "boxes", "heatmaps")
"""The options whose data may be tables, with labels, dates and missing values."""
KINDS = ("curves", "discrete", "histograms", *LABELLED_KINDS, "marks")
MOST_EXAMINERS_KEPT = 8
"""One is the key's. Follow-through works out other keys."""


@dataclass(frozen=True, kw_only=True)
class Figure(Check):
    """`check.figure`: a part for each thing to be drawn, then one for the axis labels, and one for the legend."""

    label: str = "the figure"
    labelled: bool = True
    curves: Mapping[str, str] = field(default_factory=dict)
    discrete: Mapping[str, str] = field(default_factory=dict)
    histograms: Mapping[str, str] = field(default_factory=dict)
    scatters: Mapping[str, str] = field(default_factory=dict)
    bars: Mapping[str, str] = field(default_factory=dict)
    boxes: Mapping[str, str] = field(default_factory=dict)
    heatmaps: Mapping[str, str] = field(default_factory=dict)
    marks: Mapping[str, str] = field(default_factory=dict)
    span: tuple[float, float] | None = None
    resolution: int = 0
    bins: int = 0
    legend: bool | Mapping[str, Sequence[str]] = False
    rescaled: bool = False
    shifted: bool = False
    same_axes: bool = False
    ordered: bool = False
    horizontal: bool | None = None
    either_way: bool = False

    def __post_init__(self) -> None:
        if not all(isinstance(group, Mapping) for group in self._groups):
            raise CheckError('name each thing to be drawn: curves={"the posterior": "(grid, density)"}')
        if len(self._kinds_by_name) < sum(map(len, self._groups)):
            raise CheckError("each thing to be drawn needs a name of its own")
        if not (self._kinds_by_name or self.labelled):
            raise CheckError("the figure check asks for nothing")
        if self.span is not None and not (np.shape(self.span) == (2,) and self.span[0] < self.span[1]):
            raise CheckError("span takes two numbers: span=(low, high)")
        if self.resolution and not (_is_count(self.resolution) and self.curves and self.span):
            raise CheckError("resolution is the fewest points of each curve in its span: give curves= and span= too")
        if self.bins and not (_is_count(self.bins) and self.histograms):
            raise CheckError("bins is the fewest bins of each histogram: give histograms= too")
        if (self.ordered or self.horizontal is not None) and not (self.bars or self.boxes):
            raise CheckError("ordered and horizontal are options of bars= and boxes=")
        if self.either_way and not (self.scatters or self.heatmaps):
            raise CheckError("either_way is an option of scatters= and heatmaps=")
        self._require_sound_legend()
        super().__post_init__()

    def _require_sound_legend(self) -> None:
        if self.legend and not self._names_for_legend:
            raise CheckError("a legend is judged by what it names: give the curves or other data too")
        if isinstance(self.legend, bool):
            return
        if not isinstance(self.legend, Mapping) or not all(map(_is_list_of_text, self.legend.values())):
            raise CheckError('legend takes True, or more words for each name: legend={"the prior": ["flat"]}')
        if unknown := [name for name in self.legend if name not in self._names_for_legend]:
            raise CheckError(f"the legend has words for {unknown[0]!r}, which is not one of {self._names_for_legend}")

    @property
    def _groups(self) -> tuple[Mapping[str, str], ...]:
        return tuple(getattr(self, kind) for kind in KINDS)

    @property
    def _kinds_by_name(self) -> dict[str, str]:
        """The option that asks for each name."""
        return {name: kind for kind in KINDS for name in getattr(self, kind)}

    @property
    def _names_for_legend(self) -> list[str]:
        """The names that a legend has to show."""
        return [name for name in self._kinds_by_name if name not in self.marks and name not in self.heatmaps]

    @property
    def _phrases(self) -> list[tuple[str, str]]:
        """Each name with each further phrase that the author lets a legend use for it."""
        given = self.legend if isinstance(self.legend, Mapping) else {}
        return [(name, phrase) for name, phrases in given.items() for phrase in phrases]

    def probes(self) -> list[Probe]:
        return [FIGURES]

    def key_probes(self) -> list[Probe]:
        templates = [f"f{phrase!r}" for _, phrase in self._phrases if "{" in phrase]
        data = [_probe(getattr(self, kind)[name], kind) for name, kind in self._kinds_by_name.items()]
        return [*data, *map(Probe, templates)]

    def form(self) -> dict[str, Form]:
        form: Form = {"figure": True, "labelled": self.labelled}
        return {"the figure": form | {"legend": True} if self.legend else form}

    def depends_on_key(self, verdict: Verdict) -> bool:
        return verdict.label in self._kinds_by_name and verdict.fault_kind is not FaultKind.NO_FIGURE

    @np.errstate(all="ignore")
    def miss(self, place: int, evidence: list[Evidence], key: list[Evidence]) -> Miss | None:
        examiner = self._examiner(key)
        if not (found := examiner.examine(evidence[0])).panels:
            return None
        if place >= len(found.faults):
            return Miss("", "")
        return examiner.miss(list(found.faults)[place], found, examiner.examine(key[0]))

    def is_provisional(self, verdict: Verdict) -> bool:
        return verdict.label == LEGEND

    @np.errstate(all="ignore")
    def judge(self, evidence: list[Evidence], key: list[Evidence]) -> list[Verdict]:
        found = self._examiner(key).examine(evidence[0])
        parts = list(found.faults.items())
        if self.labelled:
            parts.append((self.title, found.labels))
        if self.legend:
            parts.append((LEGEND, found.legend))
        verdicts = []
        for label, fault in parts:
            if fault is None:
                verdicts.append(self.verdict(None, label=label, parts=len(parts)))
            elif fault.unsure:
                verdicts.append(self.undecided(fault.reason, label=label, parts=len(parts)))
            else:
                verdicts.append(self.verdict(fault.reason, label=label, parts=len(parts), kind=fault.kind))
        return verdicts

    @np.errstate(all="ignore")
    def resembles(self, evidence: list[Evidence], slip: list[Evidence], key: list[Evidence]) -> bool:
        examiner = self._examiner(key)
        found, slipped, right = (examiner.examine(each[0]) for each in (evidence, slip, key))
        if not (found.panels and slipped.panels) or (found.faults, found.legend) != (slipped.faults, slipped.legend):
            return False
        if self.labelled and (found.labels is None) != (slipped.labels is None):
            return False
        return examiner.resembles(found, slipped, right)

    @cached_property
    def _examiner(self) -> Callable[[list[Evidence]], Examiner]:
        """The examiner for a key. Making one takes longer than examining a figure."""
        return remembering(self._new_examiner, MOST_EXAMINERS_KEPT)

    def _new_examiner(self, key: list[Evidence]) -> Examiner:
        """An examiner for the reference's data. The key holds its figures, those data, then the legend's phrases."""
        options = [each.name for each in fields(Demands) if hasattr(self, each.name)]
        demands = Demands(**{option: getattr(self, option) for option in options})
        targets = {}
        for (name, kind), evidence in zip(self._kinds_by_name.items(), key[1:], strict=False):
            with in_reference(name):
                targets[name] = target_of(kind, given_value(evidence), demands)
        if not self.rescaled:
            note_natural_heights(targets.values())
        together = [*self.curves, *self.scatters, *self.bars, *self.boxes] if self.same_axes else []
        vocabulary = self._vocabulary(key[1 + len(targets) :]) if self.legend else None
        return Examiner(targets, together, self._names_for_legend, vocabulary)

    def _vocabulary(self, filled_in: list[Evidence]) -> Vocabulary:
        """The legend's phrases, with the reference's values in those that have {fields}."""
        phrases: dict[str, list[str]] = {name: [] for name in self._names_for_legend}
        replies = iter(filled_in)
        for name, phrase in self._phrases:
            with in_reference(f"the legend's {phrase!r}"):
                phrases[name].append(str(given_value(next(replies))) if "{" in phrase else phrase)
        return Vocabulary(phrases)


def _probe(expression: str, kind: str) -> Probe:
    return Probe(expression, "plot", {"kind": kind}) if kind in LABELLED_KINDS else Probe(expression)


def _is_count(value: object) -> bool:
    return isinstance(value, int) and value > 1


def _is_list_of_text(phrases: object) -> bool:
    return isinstance(phrases, list | tuple) and all(isinstance(phrase, str) for phrase in phrases)
