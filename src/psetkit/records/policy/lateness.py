"""How late work came, which slip days it takes, and what the rest of its lateness costs."""

import math
from datetime import datetime, timedelta

from psetkit.course.settings import LatePolicy
from psetkit.records.circumstances import Circumstances
from psetkit.records.grades import Lateness
from psetkit.records.ledger import StockSubmission
from psetkit.records.policy.deadlines import Allowance, Deadline

DAY, HOUR = timedelta(days=1), timedelta(hours=1)
_NO_POLICY = LatePolicy()


def time_past(due: datetime, submitted_at: datetime) -> timedelta:
    """How long after a deadline work came, in whole seconds: half a second past 23:59:59 is still that day."""
    return submitted_at.replace(microsecond=0) - due


def started(unit: timedelta, late_by: timedelta, policy: LatePolicy) -> int:
    """How many days or hours have begun since the deadline. None are counted within the grace period."""
    return math.ceil(late_by / unit) if late_by > timedelta(minutes=policy.grace_minutes) else 0


def late_penalty(late_by: timedelta, policy: LatePolicy, raw: float, possible: float) -> float:
    """The points that the policy takes off `raw` for being this late."""
    days, earned = started(DAY, late_by, policy), max(raw, 0.0)
    if days and policy.zero_after_days is not None and late_by / DAY > policy.zero_after_days:
        return earned
    percent = days * policy.percent_per_day + started(HOUR, late_by, policy) * policy.percent_per_hour
    return min(earned, round(percent / 100 * possible, 6))


def lateness_of(
    submitted_at: datetime | None, marker: bool, deadline: Deadline, circumstances: Circumstances, slip_days: int = 0
) -> Lateness:
    """How late work is, once this many slip days have moved the deadline."""
    policy, marked_late = circumstances.late_policy or _NO_POLICY, marker and not submitted_at
    due = deadline.due and circumstances.settings.days_after(deadline.due, slip_days)
    late_by = time_past(due, submitted_at) if submitted_at and due else timedelta()
    if marked_late and not deadline.is_extended and not slip_days:
        # A marker doesn't say by how much, so it counts as the least lateness that costs anything.
        late_by = timedelta(minutes=policy.grace_minutes, seconds=1)
    return Lateness(
        submitted_at=submitted_at,
        usual_due=deadline.usual,
        section=deadline.section,
        accommodation=deadline.accommodation,
        due=deadline.due,
        marked_late=marked_late,
        slip_days=slip_days,
        moved_due=due,
        late_by=late_by,
        days=started(DAY, late_by, policy),
        hours=started(HOUR, late_by, policy) if policy.percent_per_hour else 0,
    )


def penalty_on(
    raw: float, possible: float, lateness: Lateness, allowance: Allowance, circumstances: Circumstances
) -> float:
    """One student's late penalty: none if it is waived, and nbgrader's own in a course with no policy."""
    if allowance.extension.waived or (lateness.extended and not lateness.days):
        return 0.0
    if policy := circumstances.late_policy:
        return late_penalty(lateness.late_by, policy, raw, possible) if lateness.days else 0.0
    if lateness.is_on_time and circumstances.has_outdated_penalty(allowance.student, lateness.submitted_at):
        return 0.0
    return min(circumstances.submissions.get(allowance.student, StockSubmission()).penalty or 0.0, max(raw, 0.0))


def charge(
    raw: float,
    possible: float,
    lateness: Lateness,
    deadline: Deadline,
    allowance: Allowance,
    circumstances: Circumstances,
) -> tuple[Lateness, float]:
    """The lateness and the penalty, after the fewest slip days that make the penalty as small as it can be."""
    least = penalty_on(raw, possible, lateness, allowance, circumstances)
    for days in range(1, allowance.slip_days + 1):
        if not least:
            break
        moved = lateness_of(lateness.submitted_at, lateness.marked_late, deadline, circumstances, days)
        if (penalty := penalty_on(raw, possible, moved, allowance, circumstances)) < least:
            lateness, least = moved, penalty
    return lateness, least
