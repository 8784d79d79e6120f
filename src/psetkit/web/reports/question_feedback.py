"""What a student is told of each question, grouped by problem. This is pure: scores in, lines of text out."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from psetkit.checks.verdicts import Outcome
from psetkit.errors import listed
from psetkit.records.grades import Score
from psetkit.records.marks import Item
from psetkit.records.policy import ROUNDING
from psetkit.records.reasons import Cause, Reason, reasons, unexplained

_CASE = re.compile(r"(.* hidden (?:input|scenario)) (\d+)(.*)", re.DOTALL)


class Kind(StrEnum):
    LOST = "lost"
    EARNED = "earned"
    FOLLOWED = "followed"
    UNEARNED = "unearned"
    """A rubric item that only the solutions show."""


@dataclass(frozen=True)
class Line:
    kind: Kind
    text: str
    points: float | None = None
    """Negative for a loss. None where a tick or a cross says enough."""
    hint: str = ""


@dataclass(frozen=True)
class QuestionFeedback:
    number: int
    """Its place in the assignment, which the page's links use."""
    score: Score
    lines: list[Line]
    """The lost points first."""
    remarks: list[str]
    """The marker's own words."""
    unexplained: float
    model_answer: str = ""

    @property
    def has_lost(self) -> bool:
        return any(line.kind is Kind.LOST for line in self.lines)

    @property
    def is_routine(self) -> bool:
        """Whether it has full marks, and nothing that the student needs to read."""
        score = self.score
        is_overridden = score.question.automatic and score.manual is not None
        has_news = score.remedy or score.extra or any(verdict.reason for verdict in score.verdicts)
        return not (self.has_lost or self.remarks or is_overridden or has_news)

    @property
    def look(self) -> str:
        if self.score.points > self.score.question.points - ROUNDING:
            return "good"
        return "warn" if self.score.points else "bad"


@dataclass(frozen=True)
class Problem:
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
    """In the notebook's order, except that what lost points comes first, among problems and within each."""
    grouped: dict[str, list[QuestionFeedback]] = {}
    for each in questions:
        grouped.setdefault(each.score.question.problem, []).append(each)
    problems = [Problem(title, sorted(own, key=lambda each: not each.has_lost)) for title, own in grouped.items()]
    return sorted(problems, key=lambda problem: not problem.questions[0].has_lost)


def question_feedback(
    number: int, score: Score, rubric: Sequence[Item], told: Callable[[str], str], *, whole_rubric: bool = False
) -> QuestionFeedback:
    """`told` gives staff's words as the student may read them."""
    found = reasons(score, rubric)
    is_unanswered = any(reason.cause is Cause.UNANSWERED for reason in found)
    remarks = [score.mark.reason if score.manual is not None else "", score.mark.comment]
    remarks = [told(text) for text in dict.fromkeys(map(str.strip, remarks)) if text]
    lines = list(_losses(found, told, has_remarks=bool(remarks), whole_rubric=whole_rubric))
    if not (found or score.question.points or score.manual is not None):  # A test that is worth nothing still tells.
        failed = (each for each in score.verdicts if each.outcome is Outcome.FAILED)
        lines += dict.fromkeys(Line(Kind.LOST, each.reason, hint=told(each.hint)) for each in failed)
    if not is_unanswered:
        lines += _earned_by_checks(score)
    shown = [reason.item for reason in found]
    lines += _from_rubric(score, [item for item in rubric if item not in shown], told, whole_rubric=whole_rubric)
    return QuestionFeedback(number, score, _cases_together(lines), remarks, unexplained(score, rubric))


def _losses(
    found: Sequence[Reason], told: Callable[[str], str], *, has_remarks: bool, whole_rubric: bool
) -> Iterator[Line]:
    by_marker = 0.0
    for reason in found:
        if reason.cause is Cause.MISSED and whole_rubric and reason.item:
            yield Line(Kind.LOST, f"Not earned: {reason.item.text}", -reason.points, reason.text)
        elif reason.text:
            text = told(reason.text) if reason.item else reason.text
            yield Line(Kind.LOST, text, -reason.points or None, told(reason.hint))
        else:
            by_marker += reason.points
    if by_marker > ROUNDING:
        why = "See the marker's comment." if has_remarks else "Taken off by the marker. You may ask why."
        yield Line(Kind.LOST, why, -by_marker)
    elif by_marker < -ROUNDING:
        yield Line(Kind.EARNED, "The marker gave part of this back.", -by_marker)


def _earned_by_checks(score: Score) -> Iterator[Line]:
    passed = [verdict for verdict in score.verdicts if verdict.passed]
    # A plain test that gave part of its points has a verdict of each kind.
    failed = {verdict.label for verdict in score.verdicts if not verdict.passed}
    right = [Line(Kind.EARNED, each.label) for each in passed if not each.reason and each.label not in failed]
    if right:
        yield Line(Kind.EARNED, f"Right: {', '.join(line.text for line in _cases_together(right))}.")
    yield from dict.fromkeys(
        Line(Kind.FOLLOWED if each.followed else Kind.EARNED, each.reason) for each in passed if each.reason
    )
    if not score.question.automatic:
        return
    if score.manual is None:
        if not score.verdicts and score.auto:  # Stock nbgrader graded it.
            yield Line(Kind.EARNED, "Scored by its tests.")
        return
    left = list(dict.fromkeys(each.label for each in score.verdicts if each.undecided and each.points))
    awarded = score.manual - (score.auto or 0.0)
    if left and awarded > score.undecided - ROUNDING:
        yield Line(Kind.EARNED, f"A marker accepted {listed(left)}.")
    elif not left and awarded > ROUNDING and score.manual > score.question.points - ROUNDING:
        yield Line(Kind.EARNED, "A marker gave full marks, in place of the automatic score.")


def _from_rubric(
    score: Score, items: Sequence[Item], told: Callable[[str], str], *, whole_rubric: bool
) -> Iterator[Line]:
    """The items that are no reason for a loss."""
    ticked = [item for item in score.mark.ticked(items) if not score.remedy or (item.extra and score.extra)]
    for item in items:
        text = told(item.text) + (" (extra credit)" if item.extra else "")
        if item in ticked:
            yield Line(Kind.EARNED if item.points >= 0 else Kind.LOST, text, item.points if item.extra else None)
        elif whole_rubric and not item.removed:
            yield Line(Kind.UNEARNED, f"In the rubric, for {item.points:g}: {text}")


def _cases_together(lines: Iterable[Line]) -> list[Line]:
    """Make one line of those that differ only in which hidden input they are about."""
    groups: dict[object, list[tuple[Line, re.Match[str] | None]]] = {}
    for place, line in enumerate(lines):
        case = _CASE.fullmatch(line.text)
        groups.setdefault((line.kind, case[1], case[3]) if case else place, []).append((line, case))
    merged = []
    for (first, case), *others in groups.values():
        if case and others:
            numbers = listed([case[2], *(each[2] for _, each in others if each)])
            alike = [first, *(line for line, _ in others)]
            points = sum(line.points or 0.0 for line in alike) or None
            hint = " ".join(dict.fromkeys(line.hint for line in alike if line.hint))
            first = replace(first, text=f"{case[1]}s {numbers}{case[3]}", points=points, hint=hint)
        merged.append(first)
    return merged
