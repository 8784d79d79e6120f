"""What the remedies for a flawed question do to its verdicts."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from psetkit.checks.verdicts import Outcome, Verdict
from psetkit.records.decisions import Remedy, RemedyKind


def overruling(remedies: Sequence[Remedy]) -> RemedyKind | None:
    """The remedy that fixes everyone's score, whatever they answered and however it was marked."""
    return next((remedy.kind for remedy in reversed(remedies) if remedy.kind is not RemedyKind.ACCEPT), None)


def remedied(verdicts: Sequence[Verdict], points: float, remedies: Sequence[Remedy]) -> list[Verdict]:
    """An answer's verdicts as the remedies change them."""
    match overruling(remedies):
        case RemedyKind.FULL_MARKS:
            return [Verdict("the question", points, Outcome.PASSED, "Everyone gets full marks for this question.")]
        case RemedyKind.DROP:
            return [Verdict("the question", 0.0, Outcome.PASSED, "This question was dropped, and does not count.")]
    labels = {each.label for each in verdicts}
    return [
        replace(each, outcome=Outcome.PASSED, reason=f"Your answer for {each.label} is accepted.", hint="", given="")
        if not each.passed and any(_accepts(remedy, each, part, labels) for remedy in remedies)
        else each
        for part, each in enumerate(verdicts, start=1)
    ]


def _accepts(remedy: Remedy, verdict: Verdict, part: int, labels: set[str]) -> bool:
    is_meant = remedy.label == verdict.label if remedy.label in labels else remedy.part == part
    # The part that was meant may since have been given another number in its label.
    is_meant |= remedy.part == part and re.sub(r"\d+$", "", remedy.label) == re.sub(r"\d+$", "", verdict.label)
    if not (verdict.given and is_meant):
        return False
    try:
        pairs = zip(map(float, remedy.given.split(",")), map(float, verdict.given.split(",")), strict=True)
        return all(_within_last_digit(accepted, given) for accepted, given in pairs)
    except ValueError:
        return remedy.given == verdict.given


def _within_last_digit(accepted: float, given: float) -> bool:
    """Whether two numbers of four digits differ only by rounding. Whole numbers may be counts, and must be equal."""
    if not math.isfinite(accepted) or accepted.is_integer():
        return accepted == given
    return abs(accepted - given) <= 1.001 * 10.0 ** (math.floor(math.log10(abs(accepted))) - 3)
