"""What a check says of an answer. This needs no NumPy, so that commands that only read grades start quickly."""

from dataclasses import dataclass
from enum import StrEnum


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    NEEDS_PERSON = "needs a person"
    GRADER_FAILED = "grader failed"


@dataclass(frozen=True)
class Verdict:
    """The result of one part of a check. Students read `label`, `reason` and `hint`: no answers in them."""

    label: str
    points: float
    outcome: Outcome
    reason: str = ""
    hint: str = ""
    followed: bool = False
    """Passed only as correct working from the student's own earlier, wrong value."""
    given: str = ""
    """A wrong answer in a short standard form, by which staff can group students."""
    earlier: str = ""
    """For staff: the wrong earlier answers from which it may follow, in such a form too."""
    earlier_names: tuple[str, ...] = ()
    """Their names, by which a marker is shown the code that sets them."""

    @property
    def passed(self) -> bool:
        return self.outcome is Outcome.PASSED

    @property
    def undecided(self) -> bool:
        return self.outcome in (Outcome.NEEDS_PERSON, Outcome.GRADER_FAILED)

    @property
    def earned(self) -> float:
        return self.points if self.passed else 0.0
