"""Why a score is short of its question's points. This is pure: a score and its rubric in, reasons out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from psetkit.checks.verdicts import Outcome, Verdict
from psetkit.errors import listed
from psetkit.grading.result import NO_ANSWER
from psetkit.records.grades import Score
from psetkit.records.marks import Item
from psetkit.records.policy import ROUNDING


class Cause(Enum):
    """What kind of thing cost a student points."""

    UNANSWERED = auto()
    CHECK = auto()
    """A check or a test failed."""
    REJECTED = auto()
    """A check left a part to a person, who did not accept it."""
    MISSED = auto()
    """A rubric item was not ticked."""
    DEDUCTION = auto()
    """A rubric item of negative points was ticked."""
    MARKER = auto()
    """An adjustment, an override, a formgrader's mark, or points that no rubric item covers."""
    GIVEN_BACK = auto()
    """The marker gave more than the other reasons leave. Its points are negative."""


@dataclass(frozen=True)
class Reason:
    """Some of a score's lost points, and what the student is told of them."""

    cause: Cause
    points: float
    """What it cost. A score's reasons add up to all that it lost."""
    text: str = ""
    """For the student. It may be empty, where only the marker can say."""
    hint: str = ""
    is_explained: bool = True
    """False if the student cannot tell why: the reason needs the marker's own words, and the mark has none."""
    item: Item | None = None


def reasons(score: Score, rubric: Sequence[Item]) -> list[Reason]:
    """The reasons for a score's lost points. Extra credit makes up for none, and an unmarked answer has lost none."""
    earned = score.auto if score.manual is None else score.manual
    if earned is None or (lost := score.question.points - earned) < ROUNDING:
        return []
    # A written answer has an automatic score, of zero, only if nothing was found in its cell.
    if not (score.question.automatic or earned) and score.auto == 0 and (score.manual is None or score.answer.is_blank):
        return [Reason(Cause.UNANSWERED, lost, NO_ANSWER)]
    if score.manual is None:
        return _from_checks(score)
    found = _overridden(score) if score.question.automatic else list(_from_rubric(score, rubric))
    if (rest := round(lost - sum(each.points for each in found), 6)) > ROUNDING:
        found.append(Reason(Cause.MARKER, rest, is_explained=False))
    elif rest < -ROUNDING:
        found.append(Reason(Cause.GIVEN_BACK, rest))
    has_words = score.mark.comment.strip() or score.mark.reason.strip()
    return [replace(each, is_explained=True) for each in found] if has_words else found


def unexplained(score: Score, rubric: Sequence[Item]) -> float:
    """How many of a score's lost points have no reason that the student can read."""
    found = reasons(score, rubric)
    lost = sum(each.points for each in found)
    return round(min(lost, sum(each.points for each in found if not each.is_explained)), 6)


def _from_checks(score: Score) -> list[Reason]:
    """The reasons of the parts that failed. Parts that share one are put together."""
    if not score.verdicts:  # Stock nbgrader graded it, and keeps no reasons.
        return [Reason(Cause.CHECK, score.question.points - (score.auto or 0.0), "Its tests did not pass.")]
    found: list[Reason] = []
    for verdict in (each for each in score.verdicts if each.outcome is Outcome.FAILED):
        # Parts may share a reason, and the first of them also has its cause.
        same = next((place for place, each in enumerate(found) if each.text.startswith(verdict.reason)), None)
        if same is not None and verdict.hint in ("", found[same].hint):
            found[same] = replace(found[same], points=found[same].points + verdict.points)
        else:
            cause = Cause.UNANSWERED if verdict.reason == NO_ANSWER else Cause.CHECK
            found.append(Reason(cause, verdict.points, verdict.reason, verdict.hint))
    return found


def _overridden(score: Score) -> list[Reason]:
    """What the checks took off, and what the marker made of the parts that those left to a person."""
    assert score.manual is not None
    if score.auto is None or score.auto > score.question.points - ROUNDING:
        return []
    found = _from_checks(score)
    left = [verdict for verdict in score.verdicts if verdict.undecided and verdict.points]
    awarded = max(0.0, score.manual - score.auto)
    if awarded < ROUNDING:
        return found + [_rejected([verdict], 0.0) for verdict in left]
    # A mark is one score, which does not say which of several parts earned it.
    return [*found, _rejected(left, awarded)] if awarded < score.undecided - ROUNDING else found


def _rejected(parts: Sequence[Verdict], awarded: float) -> Reason:
    """The reason for parts that were left to a person, and did not get all of their points."""
    worth, names = sum(part.points for part in parts), listed(dict.fromkeys(part.label for part in parts))
    text = (
        f"A marker gave {awarded:.3g} of {worth:.3g} for {names}." if awarded else f"A marker did not accept {names}."
    )
    return Reason(Cause.REJECTED, worth - awarded, text, " ".join(filter(None, (each.hint for each in parts))), False)


def _from_rubric(score: Score, rubric: Sequence[Item]) -> Iterator[Reason]:
    """The items that were missed, the deductions that were ticked, and any adjustment downwards."""
    if score.mark.outside:
        return
    ticked = score.mark.ticked(rubric)
    items = [item for item in rubric if not item.removed and not item.extra]
    # An item that a marker added may be another way to earn the points, and then is not missed.
    due = [item for item in items if item.points > 0 and (item.in_full_marks or item.missed)]
    has_all = score.mark.full or sum(each.points for each in items if each in ticked and each.points > 0) > (
        score.question.points - ROUNDING
    )
    for item in items:
        if item.points < 0 and item in ticked:
            yield Reason(Cause.DEDUCTION, -item.points, item.text, item=item)
        elif item in due and item not in ticked and not has_all:
            yield Reason(Cause.MISSED, item.points, item.missed, is_explained=bool(item.missed), item=item)
    if score.mark.adjustment < 0:
        yield Reason(Cause.MARKER, -score.mark.adjustment, is_explained=False)
