"""Whether one form of an assignment was harder than the others, beyond what the draw of its students explains."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from psetkit.records.grades import Score
from psetkit.web.reports.measures import measures, without_extra

FEWEST_ON_A_FORM = 5
SHUFFLES = 2000
BY_CHANCE = 0.05
"""The share of classes with equally hard forms in which anything at all is named."""
_DECIMALS = 9
"""Any difference in later decimals is only rounding."""


@dataclass(frozen=True)
class Difference:
    """How much better one form's students did on a question than the others."""

    question: str
    """Its title. Empty for the total."""
    points: float
    """The form's mean, less that of everyone else."""


@dataclass(frozen=True)
class FormScores:
    """How one form's students scored, against everyone else."""

    form: int
    hand_ins: int
    mean: float
    difference: float
    beyond_chance: list[Difference]


@dataclass(frozen=True)
class FormComparison:
    """How an assignment's forms compare."""

    compared: list[FormScores]
    too_small: int
    """How many forms have too few hand-ins to say anything of."""
    possible: float
    unmarked: int
    """How many questions are left out, as they are still being marked."""


def compare_forms(by_question: Sequence[Sequence[Score]]) -> FormComparison | None:
    """Compare the forms by each question's scores, with a team's once. None if all the work is of one form."""
    forms = np.array([max(score.answer.form for score in own) for own in zip(*by_question, strict=True)])
    counts = Counter(forms.tolist())
    if len(counts.keys() - {0}) < 2:
        return None
    columns = [[without_extra(score) for score in scores] for scores in by_question]
    marked = [
        (scores[0].question, [measure.mean if points is None else points for points in column])
        for scores, column, measure in zip(by_question, columns, measures(columns), strict=True)
        if measure.mean is not None
    ]
    large = sorted(form for form, count in counts.items() if form and count >= FEWEST_ON_A_FORM)
    compared = []
    if large and marked:
        points = np.array([column for _, column in marked]).T
        points = np.column_stack([points.sum(axis=1), points])
        members, titles = np.equal.outer(large, forms), ["", *(question.title for question, _ in marked)]
        for form, own, stands_out in zip(large, members, _beyond_chance(members, points), strict=True):
            gaps = points[own].mean(axis=0) - points[~own].mean(axis=0)
            named = [Difference(titles[place], gaps[place]) for place in np.flatnonzero(stands_out)]
            compared.append(FormScores(form, counts[form], points[own, 0].mean(), gaps[0], named))
    possible = sum(question.points for question, _ in marked)
    return FormComparison(compared, len(counts.keys() - {0, *large}), possible, len(columns) - len(marked))


def _beyond_chance(members: NDArray[np.bool_], points: NDArray[np.float64]) -> NDArray[np.bool_]:
    """For each form and column, whether it differs by more than any does in most shuffles of the class among the forms.

    This is a permutation test of the largest difference, so it holds however many forms and questions there are.
    """
    deviations = np.round(points - points.mean(axis=0), _DECIMALS)
    spread = deviations.std(axis=0)
    standard = deviations / np.where(spread > 0, spread, np.inf)
    sizes = members.sum(axis=1, keepdims=True)
    weights = members / np.sqrt(sizes * (len(points) - sizes))
    rng = np.random.default_rng(0)
    largest = [np.abs(weights @ rng.permutation(standard)).max() for _ in range(SHUFFLES)]
    found: NDArray[np.bool_] = np.abs(weights @ standard) > np.quantile(largest, 1 - BY_CHANCE) + 10**-_DECIMALS
    return found
