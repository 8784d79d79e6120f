"""What the remedies for a flawed question do to its verdicts."""

from collections.abc import Sequence

from psetkit.checks.verdicts import Outcome, Verdict
from psetkit.records.decisions import Remedy, RemedyKind


def overruling(remedies: Sequence[Remedy]) -> RemedyKind | None:
    """The remedy that fixes everyone's score, whatever they answered and however it was marked."""
    return next((remedy.kind for remedy in reversed(remedies) if remedy.kind is not RemedyKind.ACCEPT), None)


def remedied(verdicts: Sequence[Verdict], points: float, remedies: Sequence[Remedy]) -> list[Verdict]:
    """An answer's verdicts as an overruling remedy changes them. Accepted answers are applied in grading."""
    match overruling(remedies):
        case RemedyKind.FULL_MARKS:
            return [Verdict("the question", points, Outcome.PASSED, "Everyone gets full marks for this question.")]
        case RemedyKind.DROP:
            return [Verdict("the question", 0.0, Outcome.PASSED, "This question was dropped, and does not count.")]
    return list(verdicts)
