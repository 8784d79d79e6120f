"""The check of a sample: its distribution, and how it was drawn. docs/checks.md lists what fails it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from .base import Check, CheckError, Evidence, Probe, key_value
from .comparison.tolerance import last_digit
from .misses import located
from .reading import Array, Form, Unreadable
from .simulation import FALSE_ALARM
from .sketching import FLOAT32_ERROR, MOST_IMBALANCE, SKETCH_SIZE, SampleSketch
from .verdicts import FaultKind, Miss, Verdict

DISTRIBUTION_ALARM = FALSE_ALARM / 2
"""The chance that an honest sample fails any of the comparisons of distributions."""
PATTERN_ALARM = FALSE_ALARM / 10
"""The chance that it fails each of the other tests: concordance, ties, evenness, batches and neighbours."""
SMALLEST_SHARE = 0.9
"""The share of the reference's draws that a sample needs. A small one would pass for any distribution."""
WIDEST_MARGIN = 0.4
"""A reference whose distribution function may stray further than this is too small to judge by."""
KEPT_BY_ROUNDING = 0.75
"""Rounding to any lattice leaves about 0.8 of the draws or more either distinct or tied on that lattice."""
COARSEST_ROUNDING = 1 / 50
"""The most by which rounding may move a draw, as a share of the distribution's width."""
FEWEST_DECIMALS = 2
"""Rounding to fewer decimals than this changes the distribution."""
FEWEST_DIGITS = 4
"""Draws that agree to this many significant digits are the same, as single numbers are, unless they are counts."""
LAST_BITS = 1e-9
"""Discrete values that were worked out in another order may differ by this share of their size."""
INTERLEAVED_CHAINS = (0.01, 0.98)
"""The shares of distinct draws between which a chain may repeat its states, though never twice running."""
LARGEST_FLOAT, LARGEST_INTEGER = 1e200, 2**53
"""A sketch with larger numbers is forged."""
FEWEST_REJECTIONS = 30
"""How many rejections must be expected among a chain's effective draws, before an honest one is sure to have any."""
DECILES = np.linspace(0.1, 0.9, 9)
LIKE_SAMPLES = 2.5
"""Over the root of their size: by what share of their draws two samples of one distribution rarely differ."""

WRONG_DISTRIBUTION = "does not have the right distribution"
WRONG_ROWS = "does not have the right distribution of rows: look at what a row's values should and should not share"
WHOLE_NUMBERS = "holds only whole numbers, but its distribution is continuous"
REUSED = "uses the same draws more than once"
TOO_EVEN = "is spaced too evenly to have been drawn at random"
DEPENDENT = "has draws that depend on their neighbours, but they should be independent"
NEVER_STAYS = "never stays where it is, as a chain must when it rejects a proposal"
TOO_FEW = "has too few draws"


@dataclass(frozen=True, kw_only=True)
class Draws(Check):
    """`check.draws`: a sample must be one that the reference's method could have given, in whatever order."""

    size: int | None = None
    shape: Sequence[int | None] | None = None
    """Rows and columns, for a sample with a replicate in each row."""
    effective: int | None = None
    """For a chain: how many independent draws it is worth."""
    any_method: bool = False
    """Judge the distribution alone, and not how the sample was drawn."""

    def __post_init__(self) -> None:
        if self.shape is not None and (self.size is not None or len(self.shape) not in (1, 2)):
            raise CheckError("give size= for a flat sample, or shape=(rows, columns) for a replicate in each row")
        if self.effective is not None and not self.effective >= 1:
            raise CheckError("effective is a number of draws")
        super().__post_init__()

    def probes(self) -> list[Probe]:
        return [Probe(self.expression, "sketch", {"shape": list(self.shape or [self.size])}, rules=self.rules)]

    def forgiven(self) -> set[str]:
        return super().forgiven() | {"shuffled"}

    def form_of_answer(self) -> Form:
        return {"shape": tuple(self.shape or [self.size])}

    def judge(self, evidence: list[Evidence], key: list[Evidence]) -> list[Verdict]:
        reference = self._reference(key)
        if self._margin(reference, reference) > WIDEST_MARGIN:
            raise CheckError(f"{self.title} has too few draws to tell a wrong distribution from the right one")
        try:
            fault = self._fault(self._read(evidence, reference), reference)
        except Unreadable as problem:
            return [self.verdict(str(problem))]
        return [self.verdict(fault, kind=None if fault == TOO_FEW else FaultKind.WRONG_DATA)]

    def resembles(self, evidence: list[Evidence], slip: list[Evidence], key: list[Evidence]) -> bool:
        reference = self._reference(key)
        try:
            sample, slipped = self._read(evidence, reference), self._read(slip, reference)
        except Unreadable:
            return evidence == slip
        same_fault = self._fault(sample, reference) == self._fault(slipped, reference)
        return same_fault and self._fault_of_distribution(sample, slipped) is None

    def miss(self, place: int, evidence: list[Evidence], key: list[Evidence]) -> Miss:
        reference = self._reference(key)
        try:
            sample = self._read(evidence, reference)
        except Unreadable:
            return Miss(_in_words(reference), "")
        noise = LIKE_SAMPLES / math.sqrt(self._independent(sample))
        low, middle, high = (
            np.quantile(sample["quantiles"], np.clip(DECILES + side * noise, 0.01, 0.99)) for side in (-1, 0, 1)
        )
        return located(_in_words(reference), _in_words(sample), middle, np.maximum(high - middle, middle - low))

    def _reference(self, key: list[Evidence]) -> SampleSketch:
        """The reference's sketch, which no student's code has been near."""
        return cast(SampleSketch, key_value(key[0], self.title))

    def _read(self, evidence: list[Evidence], reference: SampleSketch) -> SampleSketch:
        """The student's sketch. Raises Unreadable unless it has the form of the reference's."""
        sample = self.given(evidence[0])
        if not (isinstance(sample, dict) and isinstance(sample.get("width"), int)):
            raise Unreadable("could not be read")
        if sample["width"] != reference["width"]:
            raise Unreadable("has the wrong number of rows or columns")
        if not _has_form_of(reference, sample) or sample["size"] < 1:
            raise Unreadable("could not be read")
        return cast(SampleSketch, sample)

    def _fault(self, sample: SampleSketch, reference: SampleSketch) -> str | None:
        if fault := self._fault_of_distribution(sample, reference):
            return fault
        if sample["whole"] == 1 and reference["whole"] < 0.5:
            return WHOLE_NUMBERS
        if self.any_method:
            return None
        if self.effective:
            return NEVER_STAYS if _never_stays(sample, reference, self._independent(reference)) else None
        return _fault_of_independence(sample, reference)

    def _fault_of_distribution(self, sample: SampleSketch, reference: SampleSketch) -> str | None:
        if sample["size"] < SMALLEST_SHARE * reference["size"]:
            return TOO_FEW
        margin = self._margin(sample, reference)
        # Where the two are rounded alike, their values can be compared as they are.
        decimals = min(sample["decimals"], reference["decimals"])
        is_rounded_otherwise = sample["decimals"] != reference["decimals"] and decimals >= FEWEST_DECIMALS
        unit = 10.0**-decimals if is_rounded_otherwise else 0.0
        pooled = reference["quantiles"]
        if _gap(sample["quantiles"], pooled, pooled, unit) > margin:
            return WRONG_DISTRIBUTION
        if reference["width"] == 1:
            return None
        gaps = [_gap(*pair, pooled, unit) for pair in zip(sample["of_rows"], reference["of_rows"], strict=True)]
        # Where no column stands out from the next, sorting each row loses nothing.
        if sample["rows_are_sorted"] and reference["slope"] < MOST_IMBALANCE + self._noise(reference):
            return WRONG_ROWS if max(gaps) > margin else None
        columns = zip(sample["of_columns"], reference["of_columns"], strict=True)
        gaps += [_gap(found, expected, expected, unit) for found, expected in columns]
        return WRONG_ROWS if max(gaps) > margin or self._concordance_differs(sample, reference) else None

    def _concordance_differs(self, sample: SampleSketch, reference: SampleSketch) -> bool:
        """Whether two columns rise and fall together more or less than they should (Hoeffding's inequality)."""
        found, expected = np.array(sample["concordance"]), np.array(reference["concordance"])
        variance = sum(1 / max(self._independent(each) // 2, 1) for each in (sample, reference))
        margin = math.sqrt(2 * variance * math.log(2 * len(expected) / PATTERN_ALARM))
        return bool(np.abs(found - expected).max() > margin)

    def _margin(self, sample: SampleSketch, reference: SampleSketch) -> float:
        """How far two distribution functions may differ.

        Hoeffding's inequality bounds the difference, either way, just below and at each of SKETCH_SIZE true
        quantiles. The steps between those quantiles, and the two sketches, add to it.
        """
        distributions = 1 + len(reference.get("of_rows", ())) + len(reference.get("of_columns", ()))
        variance = 1 / self._independent(sample) + 1 / self._independent(reference)
        tails = 4 * SKETCH_SIZE * distributions
        return math.sqrt(variance * math.log(tails / DISTRIBUTION_ALARM) / 2) + 2 / SKETCH_SIZE

    def _noise(self, sample: SampleSketch) -> float:
        """How far a mean of signs, one for each row, may stray."""
        return math.sqrt(2 * math.log(2 * sample["width"] / PATTERN_ALARM) / self._independent(sample))

    def _independent(self, sample: SampleSketch) -> int:
        """How many independent draws a sample is worth."""
        return int(min(sample["size"], self.effective or sample["size"]))


def _in_words(sample: SampleSketch) -> str:
    low, middle, high = np.quantile(sample["quantiles"], [0.05, 0.5, 0.95])
    return f"a median of {middle:.3g}, with nine draws in ten from {low:.3g} to {high:.3g}"


def _has_form_of(model: object, data: object) -> bool:
    """Whether data that may be forged has the fields of a real sketch, with finite numbers in them."""
    if isinstance(model, dict):
        return isinstance(data, dict) and all(_has_form_of(model[name], data.get(name)) for name in model)
    if not isinstance(model, list):
        return isinstance(data, int | float) and abs(data) < (
            LARGEST_FLOAT if isinstance(model, float) else LARGEST_INTEGER
        )
    if not (isinstance(data, list) and data):
        return False
    if len(model) > SKETCH_SIZE / 10:  # Quantiles, of which a small sample has fewer.
        return all(type(each) is float and math.isfinite(each) for each in data)
    return len(data) == len(model) and all(map(_has_form_of, model, data))


def _gap(sample: list[float], reference: list[float], scale: list[float], unit: float) -> float:
    """The largest difference of two distribution functions, after either is moved sideways by its rounding error.

    `scale` is the quantiles of the values that were rounded, and `unit` what they were rounded to.
    """
    found, expected = np.sort(sample), np.sort(reference)
    points = np.concatenate([found, expected])
    size = np.abs(points) + np.median(np.abs(scale))
    coarsest = COARSEST_ROUNDING * np.ptp(np.quantile(scale, [0.01, 0.99]))
    are_counts = np.array_equal(scale, np.round(scale))
    rounding = unit if are_counts else np.maximum(unit, last_digit(points, FEWEST_DIGITS) / 2)
    moved = points + np.maximum(LAST_BITS * size, np.minimum(coarsest, rounding + FLOAT32_ERROR * size))
    return max(
        float(np.max(_share_up_to(points, one) - _share_up_to(moved, other)))
        for one, other in ((found, expected), (expected, found))
    )


def _share_up_to(points: Array, quantiles: Array) -> Array:
    return np.searchsorted(quantiles, points, side="right") / len(quantiles)


def _never_stays(sample: SampleSketch, reference: SampleSketch, effective: int) -> bool:
    """Whether a chain never repeats a state, although the reference's often does."""
    if effective * reference["repeats"] / reference["size"] < FEWEST_REJECTIONS or sample["repeats"]:
        return False
    # Interleaved walkers hold their repeats apart. A chain on a few states has ties whatever it does.
    fewest, most = INTERLEAVED_CHAINS
    return not fewest < sample["distinct"] / (sample["size"] * sample["width"]) < most


def _fault_of_independence(sample: SampleSketch, reference: SampleSketch) -> str | None:
    """The sign, if there is one, that the draws were not made independently and at random."""
    if _has_too_many_ties(sample, reference) or (sample["is_periodic"] and not reference["is_periodic"]):
        return REUSED
    # Whatever pattern the reference shows, the question allows. It stands out more in a larger sample.
    allowance = 2 * math.sqrt(sample["size"] / reference["size"])

    def stands_out(found: list[list[float]], expected: list[list[float]]) -> bool:
        return _excess(found) > _deviations(PATTERN_ALARM / len(expected)) + allowance * _excess(expected)

    if stands_out(sample["balance"], reference["balance"]):
        return TOO_EVEN
    if stands_out(sample["batches"], reference["batches"]):
        return DEPENDENT
    if sample["closeness"] > _deviations(PATTERN_ALARM) + allowance * max(reference["closeness"], 0):
        return DEPENDENT
    return None


def _deviations(chance: float) -> float:
    """The z for which exp(-z²/2) is this chance."""
    return math.sqrt(-2 * math.log(chance))


def _has_too_many_ties(sample: SampleSketch, reference: SampleSketch) -> bool:
    """Compare the numbers of distinct values. Such a number is self-bounding, so its square root strays little."""
    surprise = sample["width"] * math.log(2 / PATTERN_ALARM)
    margin = math.sqrt(2 * surprise) + math.sqrt(2 * surprise / 3)
    expected = KEPT_BY_ROUNDING * min(1, sample["size"] / reference["size"]) * reference["well_apart"]
    return math.sqrt(max(sample["distinct"] + sample["lattice_ties"], 0)) < math.sqrt(expected) - margin


def _excess(counts: list[list[float]]) -> float:
    """The z for which the most surprising of these counts has a chance under exp(-z²/2), by Chernoff's bound."""
    surprises = [0.0]
    for trials, found, by_chance in counts:
        if 0 < by_chance < found <= trials:
            rest = trials - found
            surprise = found * math.log(found / by_chance)
            surprises.append(surprise + (rest * math.log(rest / (trials - by_chance)) if rest else 0))
    return math.sqrt(2 * max(surprises))
