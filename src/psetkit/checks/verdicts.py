"""What a check says of an answer. This needs no NumPy, so that commands that only read grades start quickly."""

from dataclasses import dataclass, field
from enum import StrEnum


class Outcome(StrEnum):
    """What became of one part of a check."""

    PASSED = "passed"
    FAILED = "failed"
    NEEDS_PERSON = "needs a person"
    GRADER_FAILED = "grader failed"


class FaultKind(StrEnum):
    """Why a part failed, where its verdict has no `given` to go by, as for a sample or a figure."""

    WRONG_DATA = "wrong data"
    """It has the right form but the wrong values, which an earlier mistake could explain."""
    NO_FIGURE = "no figure"


@dataclass(frozen=True, slots=True)
class Miss:
    """For staff alone: how an answer differs from the key. A class that misses it in one way may be right."""

    key: str
    answer: str
    """Both are in brief. This one is empty if there is nothing to show of it."""
    numbers: tuple[float, ...] = ()
    slack: tuple[float, ...] = ()
    """How far from each of `numbers` those of a like answer may be."""
    fault: str = ""
    """What the check said was wrong."""
    is_known: bool = True
    """False if nothing is known of the answer, but that it failed."""


@dataclass(frozen=True, slots=True)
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
    accepted: bool = False
    """Passed only because staff accepted this answer, or an earlier one from which it is worked."""
    miss: Miss | None = field(default=None, compare=False, repr=False)
    """For a part that was answered, but not as the key has it."""
    fault_kind: FaultKind | None = field(default=None, compare=False)

    @property
    def passed(self) -> bool:
        return self.outcome is Outcome.PASSED

    @property
    def undecided(self) -> bool:
        """Whether it waits for a person."""
        return self.outcome in (Outcome.NEEDS_PERSON, Outcome.GRADER_FAILED)

    @property
    def can_be_accepted(self) -> bool:
        """Whether it is a wrong answer that others could share."""
        return bool(self.given) and not self.passed and "nan" not in self.given.split(", ")

    @property
    def earned(self) -> float:
        return self.points if self.passed else 0.0
