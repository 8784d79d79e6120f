"""What `policy` works out: a score on a question, and a grade on an assignment. Neither is ever stored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from enum import StrEnum

from psetkit.checks.verdicts import Verdict
from psetkit.grading.result import Answer, Doubt, Result
from psetkit.records.decisions import Extension, RemedyKind, Repair
from psetkit.records.given_out import GivenOut
from psetkit.records.ledger import Student
from psetkit.records.marks import Mark
from psetkit.records.questions import Question


class Review(StrEnum):
    """Why a mark needs another look."""

    ANSWER = "This answer has changed since it was marked."
    AUTOMATIC_SCORE = "A regrade has changed the automatic score since it was overridden."
    POINTS = "The question's points have changed since this score was typed in."
    TEAMMATE = "A teammate's mark for this answer, in another attempt, was the same and has been changed."
    UNFINISHED = "This mark was begun and not finished."


@dataclass(frozen=True, slots=True)
class Score:
    """What one student has on one question, from their answer, its mark and any remedy."""

    student: str
    question: Question
    """With no points, if it has been dropped."""
    answer: Answer
    verdicts: tuple[Verdict, ...]
    auto: float | None
    """This and the verdicts are the answer's, as remedies change them."""
    remedy: RemedyKind | None
    """The one that overrules every answer and mark."""
    mark: Mark
    manual: float | None
    extra: float | None
    review: Review | None
    doubts: tuple[Doubt, ...]
    """Those that are open."""

    @property
    def points(self) -> float:
        """The mark's points or else the automatic ones, with any extra credit."""
        return (self.manual if self.manual is not None else self.auto or 0.0) + (self.extra or 0.0)

    @property
    def undecided(self) -> float:
        """The points of the parts that the checks left to a person."""
        return sum(verdict.points for verdict in self.verdicts if verdict.undecided)

    @property
    def needs_mark(self) -> bool:
        """Whether the answer waits in a marker's queue."""
        if self.manual is not None or self.review:
            return self.review is not None
        return self.auto is None or any(verdict.undecided for verdict in self.verdicts)

    @property
    def pending(self) -> bool:
        """Whether a person must still look, so that `points` is not final."""
        return self.needs_mark or bool(self.doubts)


class State(StrEnum):
    """How far a grade is from going out."""

    MISSING = "missing"
    UNGRADED = "ungraded"
    STALE = "stale"
    FAILED = "could not be graded"
    UNMARKED = "unmarked"
    DOUBTFUL = "in doubt"
    HELD = "held"
    FINAL = "final"


@dataclass(frozen=True, slots=True)
class Lateness:
    """When work came, when it was due, and how late that makes it."""

    submitted_at: datetime | None
    usual_due: datetime | None
    """The date of the student's section, or else of the class."""
    section: str
    """The section whose date that is."""
    accommodation: float
    """The days that the student has more on everything."""
    due: datetime | None
    """After those, and any extension."""
    marked_late: bool
    """The LMS says that it is late, and no time is known."""
    slip_days: int
    moved_due: datetime | None
    """After the slip days too."""
    late_by: timedelta
    days: int
    """Started days since `moved_due`. None are counted within the grace period."""
    hours: int
    """Likewise, where the penalty is by the hour."""

    @property
    def extended(self) -> bool:
        return self.due != self.usual_due

    @property
    def is_on_time(self) -> bool:
        """Whether a time and a deadline are both known, and show that the work is not late."""
        return bool(self.submitted_at and self.due and not self.days)


@dataclass(frozen=True, slots=True)
class SlipDays:
    """A student's slip days, as an assignment finds them."""

    budget: int
    before: int
    """What earlier assignments have left, as things stand."""
    possibly_before: frozenset[int]
    """Every number that they may turn out to have left."""
    unknown: tuple[str, ...]
    """The assignments of which it is not known how many they take."""
    most: int
    """What this assignment can take."""

    @property
    def usable(self) -> int:
        return min(self.before, self.most)

    @property
    def possibly_usable(self) -> int:
        return min(max(self.possibly_before), self.most)


@dataclass(frozen=True)
class Resubmitted:
    """What a resubmission adds to the attempt before it."""

    at: datetime | None
    first_points: float
    """What the attempt before it earned, after repairs."""
    percent: float
    regained: float


class Fate(StrEnum):
    """Why an attempt does not count."""

    REPLACED = "a later one replaced it"
    TOO_LATE = "it came too late to earn anything"
    NO_BETTER = "the best attempt counts, and it comes to no more"
    REGAINS_NOTHING = "it is a resubmission that adds nothing"
    AFTER_RESUBMISSIONS = "it came after resubmissions were due"
    NOT_CHOSEN = "staff chose another"


@dataclass(frozen=True)
class PassedOver:
    """An attempt that does not count, and why."""

    number: int
    time: datetime | None
    fate: Fate


@dataclass(frozen=True)
class Grade:
    """What one student has on one assignment, and whether it can go out."""

    student: Student
    state: State
    reason: str
    """Why there is no score."""
    result: Result | None
    """The one that was graded last."""
    handed_in: bool
    scores: list[Score]
    doubts: list[Doubt]
    """Those that are open. Each withholds the score, except a fall where the earlier grade is `kept`."""
    notes: list[str]
    """Those of the result that nobody has dismissed."""
    extension: Extension
    lateness: Lateness
    repairs: list[Repair]
    possible: float
    """Extra credit is in the rubrics, and no part of this."""
    points: float
    deduction: float
    """For repairs."""
    penalty: float
    given_out: GivenOut | None
    kept: float = 0.0
    """What is added to keep the grade where it was given out, until its fall is accepted."""
    slip_days: SlipDays | None = None
    """None if the student has none this term."""
    resubmitted: Resubmitted | None = None
    """If a resubmission regains points. The scores are then its own, and the lateness is the earlier attempt's."""
    passed_over: Sequence[PassedOver] = ()
    wanted: int | None = None
    """The number of an attempt that should be in place, to be marked or to count, and is not."""

    @property
    def raw(self) -> float:
        """What the work comes to before lateness."""
        again = self.resubmitted
        return round(again.first_points + again.regained if again else self.points - self.deduction, 6)

    @property
    def earned(self) -> float:
        """What the work comes to as things stand, whether or not that is final."""
        return max(0.0, round(self.raw - self.penalty, 6))

    @property
    def score(self) -> float | None:
        """What counts. None if the student is excused, or if it is not known yet; 0 for missing work."""
        return None if self.reason or self.extension.excused else round(self.earned + self.kept, 6)

    @property
    def unfinished(self) -> bool:
        """Whether staff have something to do before this grade can be given out."""
        return not self.extension.excused and self.state not in (State.FINAL, State.MISSING)

    def recorded_as(self, score: float) -> GivenOut:
        """The record of giving this grade out as `score`: what it has earned, or what it is kept at."""
        if (given := self.given_out) and score > self.earned:
            return replace(given, score=score, kept_from=given.kept_from or given.score)
        counted = [each for each in self.scores if each.remedy is not RemedyKind.DROP]
        points = {each.question.id: each.points for each in counted}
        unmarked = Mark()
        bare = {each.question.id: each.mark.without_words() for each in counted if each.mark != unmarked}
        marks = {question: mark for question, mark in bare.items() if mark != unmarked}
        result = self.result or Result()
        return GivenOut(score, self.possible, result.digest, result.master_digest, points, marks, at=datetime.now(UTC))
