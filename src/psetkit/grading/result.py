"""What grading an attempt comes to: plain records, which are stored as they are."""

from dataclasses import dataclass, field
from enum import StrEnum

from psetkit.checks.verdicts import Verdict
from psetkit.notebooks.phrases import Passage

NO_ANSWER = "No answer was found."
"""All that a student is told of a question that they left as it was handed out."""


class DoubtKind(StrEnum):
    """What a doubt is about. docs/doubts.md says how each is settled."""

    LIBRARY = "missing-library"
    FAILS_HERE = "fails-here"
    NOTEBOOK = "which-notebook"
    RELEASE = "which-release"
    FORM = "which-form"
    STRAY_TEXT = "stray-text"
    ANSWER_IN_TEST = "answer-in-test"
    # The rest come from the records, not from running a notebook.
    ORDER = "which-attempt"
    MEMBER = "which-member"
    TEAM = "which-team"
    TIME = "which-time"
    SECTION = "which-section"
    SLIP_DAYS = "slip-days"
    LATE_PLUGIN = "late-plugin"
    LEFT_OUT = "left-out-file"
    UNLISTED = "unlisted-work"
    FALL = "lower-grade"
    FALL_BY_ATTEMPT = "lower-attempt"
    FALL_BY_MAXIMUM = "other-maximum"

    @property
    def is_fall(self) -> bool:
        """Whether it is about a grade that is lower than the one that was given out."""
        return self in (DoubtKind.FALL, DoubtKind.FALL_BY_ATTEMPT, DoubtKind.FALL_BY_MAXIMUM)


@dataclass(frozen=True)
class Doubt:
    """Something that may be psetkit's fault or its guess, and that could change a score. A person settles it."""

    kind: DoubtKind
    text: str
    subject: str = ""
    """What like cases of one kind share, such as the library's name."""
    questions: tuple[str, ...] = ()
    """The paths of the questions that it bears on. With none, it is about the whole attempt."""


@dataclass(frozen=True)
class KeyRecord:
    """For staff alone: one part's key, in the terms in which a wrong answer is recorded."""

    part: int
    """Counted from 1."""
    given: str = ""
    """A formula's standard form."""
    numbers: tuple[float, ...] = ()
    slack: tuple[float, ...] = ()


@dataclass(frozen=True, slots=True)
class Answer:
    """What an attempt holds for one question."""

    score: float | None = None
    """The automatic score. None if a person must mark it."""
    verdicts: tuple[Verdict, ...] = ()
    cells: tuple[str, ...] = ()
    """The ids of the cells, in the graded notebook, that hold it."""
    digest: str = ""
    """A digest of what the student wrote, and of any drawn numbers. Empty if stock nbgrader graded it."""
    is_blank: bool = False
    written: tuple[Passage, ...] = field(default=(), compare=False, repr=False)
    """Of an answer that a person marks, the student's own lines, by which it is compared with others."""
    has_pictures: bool = field(default=False, compare=False, repr=False)
    """Whether a picture or an attached file may hold some of that answer."""
    other_numbers: str = ""
    """A release with the numbers that it started from, unless those are the first form's of today."""
    form: int = 0
    """The form that it was judged by. 0 if the assignment has no forms."""
    key_values: tuple[KeyRecord, ...] = field(default=(), compare=False, repr=False)
    """Where there are forms, what is right on this one. Leads look for it among the others' wrong answers."""
    is_general: bool = False
    """It is a written answer without a digit, to a question whose prompt, model answer and rubric have no parameter."""
    digest_on_first_form: str = ""
    """What `digest` would be on the first form, with the master's own numbers. Empty if it is that already."""

    @property
    def text_digest(self) -> str:
        """A digest of what the student wrote, which is the same for any form and numbers."""
        return self.digest_on_first_form or self.digest

    @property
    def numbers_that_matter(self) -> str:
        """Which numbers it was written for, if that matters. The same words are one answer only where this is equal."""
        return "" if self.is_general else self.other_numbers


@dataclass
class Result:
    """An attempt, judged."""

    digest: str = ""
    """A digest of the attempt's files. Empty if stock nbgrader graded it, which does not record them."""
    master_digest: str = ""
    decisions: list[int] = field(default_factory=list)
    """The ids of the decisions that went into it, such as repairs."""
    problem: str | None = None
    """Why it could not be graded."""
    answers: dict[str, Answer] = field(default_factory=dict)
    """By the question's path."""
    doubts: list[Doubt] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What is worth a look, but holds no grade."""
    fixes: list[str] = field(default_factory=list)
    """What psetkit put right in the notebook before running it."""
    untouched: list[str] = field(default_factory=list)
    """The paths of the answer cells that were left as released."""
    was_lent_answers: bool = False
    """Whether follow-through ran its code beside right answers. Its feedback then waits for the deadline."""
    doubts_sought: bool = True
    """False for a result of stock nbgrader, or from a gradebook of format 1."""


def answers_differ(chosen: dict[str, Answer], other: dict[str, Answer]) -> bool:
    """Whether another copy of the work might score otherwise. What it leaves blank makes it a draft, not a rival."""
    for path, theirs in other.items():
        ours = chosen.get(path, Answer())
        if theirs.is_blank and not theirs.score:
            continue
        is_decided = theirs.verdicts and not any(verdict.undecided for verdict in (*theirs.verdicts, *ours.verdicts))
        if theirs.score != ours.score or (not is_decided and theirs.digest != ours.digest):
            return True
    return False
