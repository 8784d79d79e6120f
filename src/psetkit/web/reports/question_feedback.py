"""What a student is told of each question, grouped by problem. This is pure: scores in, lines of text out."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from psetkit.checks.verdicts import Outcome
from psetkit.errors import listed
from psetkit.records.grades import Score
from psetkit.records.marks import Item
from psetkit.records.policy import ROUNDING
from psetkit.records.reasons import Cause, Reason, reasons, unexplained

_CASE = re.compile(r"(?P<before>.* hidden (?:input|scenario)) (?P<number>\d+)(?P<after>.*)", re.DOTALL)


class LineKind(StrEnum):
    """What a line of feedback reports. The value is its class in the stylesheet."""

    LOST = "lost"
    EARNED = "earned"
    FOLLOWED = "followed"
    UNEARNED = "unearned"
    """A rubric item that only the solutions show."""


@dataclass(frozen=True)
class FeedbackLine:
    """One thing that a student got right or wrong."""

    kind: LineKind
    text: str
    points: float | None = None
    """Negative for a loss. None where a tick or a cross says enough."""
    hint: str = ""


@dataclass(frozen=True)
class QuestionFeedback:
    """All that a student is told of one question."""

    number: int
    """Its place in the assignment, which the page's links use."""
    score: Score
    lines: list[FeedbackLine]
    """The lost points first."""
    remarks: list[str]
    """The marker's own words."""
    unexplained: float
    """The lost points for which the student is given no reason."""
    model_answer: str = ""

    @property
    def has_lost(self) -> bool:
        return any(line.kind is LineKind.LOST for line in self.lines)

    @property
    def is_routine(self) -> bool:
        """Whether it has full marks, and nothing that the student needs to read."""
        score = self.score
        is_overridden = score.question.automatic and score.manual is not None
        has_news = score.remedy or score.extra or any(verdict.reason for verdict in score.verdicts)
        return not (self.has_lost or self.remarks or is_overridden or has_news)

    @property
    def look(self) -> str:
        """The class that colours the score: full marks, some, or none."""
        if self.score.points > self.score.question.points - ROUNDING:
            return "good"
        return "warn" if self.score.points else "bad"


@dataclass(frozen=True)
class Problem:
    """The questions under one heading of the notebook."""

    title: str
    questions: list[QuestionFeedback]
    """Those that lost points first."""

    @property
    def points(self) -> float:
        return sum(each.score.points for each in self.questions)

    @property
    def possible(self) -> float:
        return sum(each.score.question.points for each in self.questions)


def by_problem(questions: Iterable[QuestionFeedback]) -> list[Problem]:
    """Group questions by problem, in the notebook's order.

    What lost points comes first, among problems and within each.
    """
    grouped: dict[str, list[QuestionFeedback]] = {}
    for each in questions:
        grouped.setdefault(each.score.question.problem, []).append(each)
    problems = [Problem(title, sorted(own, key=lambda each: not each.has_lost)) for title, own in grouped.items()]
    return sorted(problems, key=lambda problem: not problem.questions[0].has_lost)


def question_feedback(
    number: int, score: Score, rubric: Sequence[Item], told: Callable[[str], str], *, whole_rubric: bool = False
) -> QuestionFeedback:
    """Put one score into words. `told` gives staff's words as the student may read them."""
    found = reasons(score, rubric)
    is_unanswered = any(reason.cause is Cause.UNANSWERED for reason in found)
    remarks = [score.mark.reason if score.manual is not None else "", score.mark.comment]
    remarks = [told(text) for text in dict.fromkeys(map(str.strip, remarks)) if text]
    lines = list(_losses(found, told, has_remarks=bool(remarks), whole_rubric=whole_rubric))
    if not (found or score.question.points or score.manual is not None):  # A test that is worth nothing still tells.
        failed = (each for each in score.verdicts if each.outcome is Outcome.FAILED)
        lines += dict.fromkeys(FeedbackLine(LineKind.LOST, each.reason, hint=told(each.hint)) for each in failed)
    if not is_unanswered:
        lines += _earned_by_checks(score)
    shown = [reason.item for reason in found]
    lines += _from_rubric(score, [item for item in rubric if item not in shown], told, whole_rubric=whole_rubric)
    return QuestionFeedback(number, score, _cases_together(lines), remarks, unexplained(score, rubric))


def _losses(
    found: Sequence[Reason], told: Callable[[str], str], *, has_remarks: bool, whole_rubric: bool
) -> Iterator[FeedbackLine]:
    """A line for each reason for lost points, and one for all that a marker took off without any."""
    by_marker = 0.0
    for reason in found:
        if reason.cause is Cause.MISSED and whole_rubric and reason.item:
            yield FeedbackLine(LineKind.LOST, f"Not earned: {reason.item.text}", -reason.points, reason.text)
        elif reason.text:
            text = told(reason.text) if reason.item else reason.text
            yield FeedbackLine(LineKind.LOST, text, -reason.points or None, told(reason.hint))
        else:
            by_marker += reason.points
    if by_marker > ROUNDING:
        why = "See the marker's comment." if has_remarks else "Taken off by the marker. You may ask why."
        yield FeedbackLine(LineKind.LOST, why, -by_marker)
    elif by_marker < -ROUNDING:
        yield FeedbackLine(LineKind.EARNED, "The marker gave part of this back.", -by_marker)


def _earned_by_checks(score: Score) -> Iterator[FeedbackLine]:
    """The parts that passed: one line for all that are plainly right, and one for each remark on a pass."""
    passed = [verdict for verdict in score.verdicts if verdict.passed]
    # A plain test that gave part of its points has a verdict of each kind.
    failed = {verdict.label for verdict in score.verdicts if not verdict.passed}
    right = [
        FeedbackLine(LineKind.EARNED, each.label) for each in passed if not each.reason and each.label not in failed
    ]
    if right:
        yield FeedbackLine(LineKind.EARNED, f"Right: {', '.join(line.text for line in _cases_together(right))}.")
    yield from dict.fromkeys(
        FeedbackLine(LineKind.FOLLOWED if each.followed else LineKind.EARNED, each.reason)
        for each in passed
        if each.reason
    )
    if score.question.automatic:
        yield from _earned_otherwise(score)


def _earned_otherwise(score: Score) -> Iterator[FeedbackLine]:
    """A line for the points of an automatic question that no verdict accounts for."""
    if score.manual is None:
        if not score.verdicts and score.auto:  # Stock nbgrader graded it.
            yield FeedbackLine(LineKind.EARNED, "Scored by its tests.")
        return
    left = list(dict.fromkeys(each.label for each in score.verdicts if each.undecided and each.points))
    awarded = score.manual - (score.auto or 0.0)
    if left and awarded > score.undecided - ROUNDING:
        yield FeedbackLine(LineKind.EARNED, f"A marker accepted {listed(left)}.")
    elif not left and awarded > ROUNDING and score.manual > score.question.points - ROUNDING:
        yield FeedbackLine(LineKind.EARNED, "A marker gave full marks, in place of the automatic score.")


def _from_rubric(
    score: Score, items: Sequence[Item], told: Callable[[str], str], *, whole_rubric: bool
) -> Iterator[FeedbackLine]:
    """A line for each of these items that is ticked, and with `whole_rubric` for the others too."""
    ticked = [item for item in score.mark.ticked(items) if not score.remedy or (item.extra and score.extra)]
    for item in items:
        text = told(item.text) + (" (extra credit)" if item.extra else "")
        if item in ticked:
            yield FeedbackLine(
                LineKind.EARNED if item.points >= 0 else LineKind.LOST, text, item.points if item.extra else None
            )
        elif whole_rubric and not item.removed:
            yield FeedbackLine(LineKind.UNEARNED, f"In the rubric, for {item.points:g}: {text}")


def _cases_together(lines: Iterable[FeedbackLine]) -> list[FeedbackLine]:
    """Make one line of those that differ only in which hidden input they are about."""
    groups: dict[object, list[FeedbackLine]] = {}
    for place, line in enumerate(lines):
        case = _CASE.fullmatch(line.text)
        groups.setdefault((line.kind, case["before"], case["after"]) if case else place, []).append(line)
    return [_as_one_line(alike) if len(alike) > 1 else alike[0] for alike in groups.values()]


def _as_one_line(alike: list[FeedbackLine]) -> FeedbackLine:
    cases = [case for line in alike if (case := _CASE.fullmatch(line.text))]
    numbers = listed(case["number"] for case in cases)
    return FeedbackLine(
        alike[0].kind,
        text=f"{cases[0]['before']}s {numbers}{cases[0]['after']}",
        points=sum(line.points or 0.0 for line in alike) or None,
        hint=" ".join(dict.fromkeys(line.hint for line in alike if line.hint)),
    )
