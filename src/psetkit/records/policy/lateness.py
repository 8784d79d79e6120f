"""When a student's work was due, how late it came, and what that costs."""

import math
from datetime import datetime, timedelta

from psetkit.course.settings import LatePolicy
from psetkit.grading.result import Result
from psetkit.records.attempts import BY_HAND
from psetkit.records.circumstances import Circumstances
from psetkit.records.decisions import Extension
from psetkit.records.grades import Grade, Lateness
from psetkit.records.ledger import Ledger, Submission

DAY = timedelta(days=1)


def days_late(late_by: timedelta, policy: LatePolicy) -> int:
    return math.ceil(late_by / DAY) if late_by > timedelta(minutes=policy.grace_minutes) else 0


def late_penalty(late_by: timedelta, policy: LatePolicy, raw: float, possible: float) -> float:
    days, earned = days_late(late_by, policy), max(raw, 0.0)
    if days and policy.zero_after_days is not None and late_by / DAY > policy.zero_after_days:
        return earned
    return min(earned, round(days * policy.percent_per_day / 100 * possible, 6))


def extension_of(student: str, ledger: Ledger, as_of: datetime | None = None) -> Extension:
    """The student's extension, today or at an earlier time."""
    earlier = [each for each in ledger.decided(Extension, student) if not as_of or each.at <= as_of]
    return earlier[-1] if earlier else Extension(student)


def lateness_of(student: str, extension: Extension, result: Result | None, circumstances: Circumstances) -> Lateness:
    folder, attempt = circumstances.folders.get(student), circumstances.attempts.chosen(student)
    stock, class_due = circumstances.submissions.get(student, Submission()), circumstances.due
    submitted_at = folder.submitted_at if folder else None
    # With nbgrader alone, a time may have been set in the gradebook and nowhere else.
    if result and not result.digest and (not attempt or attempt.source == BY_HAND):
        submitted_at = submitted_at or stock.timestamp
    due = extension.due
    if not due and class_due:
        due = class_due + (stock.extension or timedelta())
    if due and class_due:
        due = max(due, class_due)  # The class's date may have moved past an extension.
    return late_from(submitted_at, bool(attempt and attempt.marked_late), due, due != class_due, circumstances)


def late_from(
    submitted_at: datetime | None, marker: bool, due: datetime | None, extended: bool, circumstances: Circumstances
) -> Lateness:
    policy, marked_late = circumstances.late_policy or LatePolicy(), marker and not submitted_at
    late_by = submitted_at - due if submitted_at and due else timedelta()
    if marked_late and not extended:
        # A marker doesn't say by how much, so it counts as the least lateness that costs anything.
        late_by = timedelta(minutes=policy.grace_minutes, seconds=1)
    return Lateness(submitted_at, due, extended, marked_late, late_by, days_late(late_by, policy))


def penalty_on(graded: Grade, raw: float, circumstances: Circumstances) -> float:
    lateness = graded.lateness
    if graded.extension.waived or (lateness.extended and not lateness.days):
        return 0.0
    if circumstances.late_policy:
        return late_penalty(lateness.late_by, circumstances.late_policy, raw, graded.possible)
    return min(circumstances.submissions.get(graded.student.id, Submission()).penalty or 0.0, max(raw, 0.0))
