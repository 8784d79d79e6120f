"""What `grading` prints inside the autograder, and `cases` reads."""

from typing import NotRequired, TypedDict, final


class PartReport(TypedDict):
    """The verdict that one of otter's hidden test cases gives."""

    passed: bool
    reason: str
    hint: str


class QuestionReport(TypedDict):
    title: str
    unfinished: str
    """Why its public case fails. Empty if the student's code ran and set the names asked for."""
    parts: list[PartReport]
    earned: float


@final
class GradedReport(TypedDict):
    """A submission that was judged."""

    questions: dict[str, QuestionReport]
    """By the name of the test cell."""
    by_hand: list[str]
    """A line for each loss of points that a person must look at."""


@final
class UngradedReport(TypedDict):
    """Why a submission could not be judged."""

    problem: str
    detail: NotRequired[str]
    """For staff only."""
