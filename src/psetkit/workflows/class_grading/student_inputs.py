"""Gather all that is one student's own in their grading: their files, and the records that bear on them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from psetkit.course.folder import Course
from psetkit.course.submissions import TIMESTAMP_FILE, digest_of, submitted_files
from psetkit.lms.contents import Contents
from psetkit.records.attempt_files import AttemptFiles
from psetkit.records.attempts import Attempt, Attempts
from psetkit.records.book import fingerprint
from psetkit.records.circumstances import TOO_LARGE
from psetkit.records.decisions import AttemptDecision, Remedy
from psetkit.records.forms import GivenForms
from psetkit.records.ledger import Ledger
from psetkit.workflows.intake.collecting import laid_out


@dataclass(frozen=True)
class AttemptContent:
    """An attempt's files, or why they could not be read."""

    digest: str
    timestamp: bytes | None = None
    """Its own field, since the digest leaves it out."""
    error: Exception | None = None
    files: dict[str, bytes] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class StudentInputs:
    """All that grading learns of a student. It has no other way to the gradebook, so `digest` can miss nothing."""

    student: str
    in_place: AttemptContent
    rivals: list[AttemptContent]
    """Their other attempts that may count."""
    ledger: Ledger
    """Only the questions, the remedies, the decisions on their attempts, and the team whose marks they share."""
    given_forms: tuple[int, ...]
    """Those that they, and any who share their attempt, were sent to."""

    @property
    def digest(self) -> str:
        return fingerprint(self)


class InputsReader:
    """Reads an assignment's submissions, while its lock is held."""

    def __init__(self, course: Course, ledger: Ledger, attempts: Attempts, given: GivenForms) -> None:
        self._course, self._name, self._ledger, self._attempts = course, ledger.assignment, ledger, attempts
        self._store, self._given = AttemptFiles(course, self._name), given
        self._remedies = [each for each in ledger.decisions if isinstance(each, Remedy)]

    def read(self, student: str) -> StudentInputs:
        decisions = [*self._remedies, *self._ledger.decided(AttemptDecision, student)]
        teams = {student: self._ledger.teams[student]} if student in self._ledger.teams else {}
        return StudentInputs(
            student,
            _content(partial(submitted_files, self._course, self._name, student)),
            [_content(partial(self._files_of, rival)) for rival in self.rivals(student)],
            replace(self._ledger, rubrics={}, results={}, marks={}, decisions=decisions, teams=teams),
            self.given_forms(student),
        )

    def given_forms(self, student: str) -> tuple[int, ...]:
        """In the same order for everyone who shares an attempt, so that they get the same result."""
        return self._given.ever(sorted(self._ledger.teams.get(student, [student])))

    def rivals(self, student: str) -> list[Attempt]:
        """The attempts that may count, besides the one that is in place."""
        if not self._course.settings.compares_attempts(self._name):
            return self._attempts.rivals(student)
        chosen = self._attempts.chosen(student)
        return [each for each in self._attempts.of(student) if each is not chosen and not each.stray]

    def _files_of(self, attempt: Attempt) -> dict[str, bytes]:
        return self._course.without_ignored(laid_out(attempt, self._store, self._contents))

    @cached_property
    def _contents(self) -> Contents:
        return Contents(self._course, self._name)


def _content(read: Callable[[], dict[str, bytes]]) -> AttemptContent:
    try:
        files = read()
    except Exception as error:  # One bad submission never stops the batch.
        return AttemptContent(TOO_LARGE, error=error)
    return AttemptContent(digest_of(files), files.get(TIMESTAMP_FILE), files=files)
