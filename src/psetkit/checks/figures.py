"""The check of a figure: which of the things asked for it shows. docs/figures.md describes the options."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .base import FIGURES, Check, CheckError, Evidence, Probe, given_value, in_reference
from .plots.curves import Curve
from .plots.discrete import FEWEST_DRAWS, Histogram, Points
from .plots.examining import FAULTS, Examiner, Target
from .plots.label_meanings import Vocabulary
from .plots.series import Match, Terms, inside
from .reading import Unreadable, as_array
from .verdicts import Outcome, Verdict

LEGEND = "the legend"


@dataclass(frozen=True, kw_only=True)
class Figure(Check):
    label: str = "the figure"
    labelled: bool = True
    curves: Mapping[str, str] = field(default_factory=dict)
    discrete: Mapping[str, str] = field(default_factory=dict)
    histograms: Mapping[str, str] = field(default_factory=dict)
    marks: Mapping[str, str] = field(default_factory=dict)
    span: tuple[float, float] | None = None
    resolution: int = 0
    bins: int = 0
    legend: bool | Mapping[str, Sequence[str]] = False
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
        if self.resolution and not (_is_count(self.resolution) and self.curves and self.span):
            raise CheckError("resolution is the fewest points of each curve in its span: give curves= and span= too")
        if self.bins and not (_is_count(self.bins) and self.histograms):
            raise CheckError("bins is the fewest bins of each histogram: give histograms= too")
        self._check_legend()
        super().__post_init__()

    def _check_legend(self) -> None:
        if self.legend and not self._series:
            raise CheckError("a legend is judged by what it names: give the curves or other data too")
        if isinstance(self.legend, bool):
            return
        if not isinstance(self.legend, Mapping) or not all(map(_is_list_of_text, self.legend.values())):
            raise CheckError('legend takes True, or more words for each name: legend={"the prior": ["flat"]}')
        if unknown := [name for name in self.legend if name not in self._series]:
            raise CheckError(f"the legend has words for {unknown[0]!r}, which is not one of {self._series}")

    @property
    def _groups(self) -> tuple[Mapping[str, str], ...]:
        return self.curves, self.discrete, self.histograms, self.marks

    @property
    def _asked(self) -> dict[str, str]:
        return {name: expression for group in self._groups for name, expression in group.items()}

    @property
    def _series(self) -> list[str]:
        """The names that a legend has to show."""
        return [name for name in self._asked if name not in self.marks]

    @property
    def _phrases(self) -> list[tuple[str, str]]:
        given = self.legend if isinstance(self.legend, Mapping) else {}
        return [(name, phrase) for name, phrases in given.items() for phrase in phrases]

    def probes(self) -> list[Probe]:
        return [FIGURES]

    def key_probes(self) -> list[Probe]:
        templates = [f"f{phrase!r}" for _, phrase in self._phrases if "{" in phrase]
        return [Probe(expression) for expression in (*self._asked.values(), *templates)]

    def form(self) -> dict[str, dict[str, Any]]:
        return {"the figure": {"figure": True, "labelled": self.labelled} | ({"legend": True} if self.legend else {})}

    def may_follow(self, verdict: Verdict) -> bool:
        return verdict.reason == f"{verdict.label} {FAULTS[Match.WRONG]}."

    @np.errstate(all="ignore")
    def judge(self, evidence: list[Evidence], key: list[Evidence]) -> list[Verdict]:
        found = self._examiner(key).examine(evidence[0])
        parts = [*found.faults.items(), *([(self.title, found.labels)] if self.labelled else [])]
        if self.legend:
            parts.append((LEGEND, found.legend))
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
        examiner = self._examiner(key)
        found, slipped, right = (examiner.examine(each[0]) for each in (evidence, slip, key))
        if not (found.panels and slipped.panels) or (found.faults, found.legend) != (slipped.faults, slipped.legend):
            return False
        if self.labelled and (found.labels is None) != (slipped.labels is None):
            return False
        return examiner.resembles(found, slipped, right)

    def _examiner(self, key: list[Evidence]) -> Examiner:
        targets = {}
        for name, evidence in zip(self._asked, key[1:], strict=False):
            with in_reference(name):
                targets[name] = self._target(name, as_array(given_value(evidence)))
        if not self.rescaled:
            _note_natural_heights([each for each in targets.values() if isinstance(each, Curve | Points)])
        vocabulary = self._vocabulary(key[1 + len(targets) :]) if self.legend else None
        return Examiner(targets, list(self.curves) if self.same_axes else [], self._series, vocabulary)

    def _vocabulary(self, filled_in: list[Evidence]) -> Vocabulary:
        phrases: dict[str, list[str]] = {name: [] for name in self._series}
        replies = iter(filled_in)
        for name, phrase in self._phrases:
            with in_reference(f"the legend's {phrase!r}"):
                phrases[name].append(str(given_value(next(replies))) if "{" in phrase else phrase)
        return Vocabulary(phrases)

    def _target(self, name: str, data: Any) -> Target:
        terms = Terms(self.rescaled, self.shifted, self.span, self.resolution, self.bins)
        if np.isnan(data).any():
            raise Unreadable("contains NaN")
        if name in self.marks:
            if data.size != 1 or np.isinf(data).any():
                raise Unreadable("should be one finite number")
            return float(data.item())
        if name in self.histograms:
            if data.ndim != 1 or len(data) < FEWEST_DRAWS or np.isinf(data).any():
                raise Unreadable(f"should be a flat sample of {FEWEST_DRAWS} finite draws or more")
            return Histogram(data, terms)
        if data.ndim != 2 or len(data) != 2:
            raise Unreadable("should be a pair (x, y) of equally long arrays")
        x, y = data[:, np.isfinite(data).all(axis=0)]
        x, first = np.unique(x, return_index=True)
        fewest = 50 if name in self.curves else 2
        if len(x) < fewest:
            raise Unreadable(f"needs at least {fewest} different values of x")
        if name not in self.curves:
            return Points(x, y[first], terms)
        if not y.any() or (self.span and not np.any((self.span[0] <= x) & (x <= self.span[1]))):
            raise Unreadable("is zero everywhere, or has no points inside the span")
        return Curve(x, y[first], terms)


def _note_natural_heights(targets: list[Curve | Points]) -> None:
    """A prior that is low beside its posterior cannot be blamed for being small."""
    heights = [each.y[inside(each.x, each.terms.span or (-np.inf, np.inf))] for each in targets]
    whole = np.ptp(np.concatenate([[0.0], *heights]))
    for target, own in zip(targets, heights, strict=True):
        if whole and len(own) and (len(targets) > 1 or not target.terms.shifted):
            target.terms = replace(target.terms, natural_height=np.ptp(own) / whole)


def _is_count(value: Any) -> bool:
    return isinstance(value, int) and value > 1


def _is_list_of_text(phrases: Any) -> bool:
    return isinstance(phrases, list | tuple) and all(isinstance(phrase, str) for phrase in phrases)
