"""When a student's work is due: by their section, their accommodation and any extension."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from psetkit.records.attempts import Attempt
from psetkit.records.circumstances import Circumstances
from psetkit.records.decisions import Accommodation, Extension, SectionChange
from psetkit.records.ledger import Ledger


@dataclass(frozen=True, slots=True)
class Allowance:
    """What one student is allowed on one assignment."""

    student: str
    extension: Extension
    slip_days: int = 0
    """The most that they can spend on it."""
    supposed_due: datetime | None = None
    """In place of their section's date, to see what another would change."""


@dataclass(frozen=True, slots=True)
class Deadline:
    """When one student's work is due, and why then."""

    due: datetime | None
    """Before slip days."""
    usual: datetime | None
    """The date of their section, or else of the class."""
    section: str = ""
    """The section whose date that is."""
    accommodation: float = 0.0
    """In days."""

    @property
    def is_extended(self) -> bool:
        return self.due != self.usual


def extension_of(student: str, ledger: Ledger, as_of: datetime | None = None) -> Extension:
    """The student's extension, today or at an earlier time."""
    earlier = [each for each in ledger.decided(Extension, student) if not as_of or each.at <= as_of]
    return earlier[-1] if earlier else Extension(student)


def deadline_of(allowance: Allowance, attempt: Attempt | None, circumstances: Circumstances) -> Deadline:
    """A student's deadline. A team has the latest of its sections' dates, but extensions are each member's own."""
    extension, settings, class_due = allowance.extension, circumstances.settings, circumstances.due
    if class_due is None:
        return Deadline(extension.due, None)
    usual, section, attempts = class_due, "", circumstances.attempts
    if circumstances.section_dates:
        team = attempts.owners(attempt) if attempt else attempts.teams.with_student(allowance.student)
        usual, section = max(_usual_date(member, class_due, circumstances) for member in {allowance.student, *team})
    usual = allowance.supposed_due or usual
    granted = circumstances.standing(Accommodation, allowance.student)
    days = next((each.days for each in reversed(granted) if not each.since or each.since <= usual), 0.0)
    due = settings.days_after(usual, days)
    # The usual date may have moved past an extension, which then adds nothing.
    if extension.due:
        due = max(due, settings.days_after(extension.due, days if extension.adds_to_accommodation else 0))
    elif (stock := circumstances.stock_extensions.get(allowance.student, timedelta())) > timedelta():
        due = max(due, class_due + stock)
    return Deadline(due, usual, section, days)


def _usual_date(student: str, class_due: datetime, circumstances: Circumstances) -> tuple[datetime, str]:
    """The latest date of the student's sections, with that section's name; or else the class's."""
    if student not in circumstances.students:
        return class_due, ""
    found = circumstances.date_of(circumstances.students[student].sections) or (class_due, "")
    for change in reversed(circumstances.standing(SectionChange, student)):
        before = circumstances.date_of(change.left) or (class_due, "")
        # A move takes no time away from work that had already fallen due, in either section.
        if min(before[0], found[0]) < change.at:
            found = max(found, before)
    return found
