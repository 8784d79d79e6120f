"""When an assignment has closed, so that nobody can earn points by handing in its solutions."""

import math
from datetime import datetime, timedelta

from psetkit.course.folder import Course
from psetkit.course.settings import LatePolicy
from psetkit.errors import PsetkitError
from psetkit.records.book import ClassGrades

OPTION = "--despite-late-work"
LONGEST_WINDOW_DAYS = 3650
"""A late window that is longer than this never ends in practice."""


def require_closed(course: Course, grades: ClassGrades, *, despite_late_work: bool = False) -> None:
    """Refuse to show solutions while work that is handed in can still earn points.

    Where that would be for ever, `despite_late_work` lets them go. It shortens no deadline or window that does end.
    """
    name, circumstances = grades.assignment, grades.circumstances
    policy = circumstances.late_policy or LatePolicy()
    possible = max((each.possible for each in grades), default=0.0)
    window = late_window(policy, 1 + course.settings.of(name).extra_credit / possible if possible else 1)
    counted = [each for each in grades if not each.extension.excused]
    deadlines: dict[str, datetime | None] = {"the class": circumstances.due}
    deadlines |= {each.student.id: each.lateness.due for each in counted if each.lateness.extended}
    wait = timedelta(minutes=policy.grace_minutes) if window is None else window
    if running := {who: due + wait for who, due in deadlines.items() if due and due + wait >= circumstances.now}:
        raise PsetkitError(
            f"The solutions to {name} cannot go out until {course.settings.local(max(running.values()))}: "
            f"{', '.join(running)} can still hand it in and earn points."
        )
    if not circumstances.due:
        endless = "it has no due date"
    elif window is None:
        endless = "the late policy never takes off all of the points"
    elif waived := [each.student.id for each in counted if each.extension.waived]:
        endless = f"the late penalty is waived for {', '.join(waived)}"
    else:
        return
    if not despite_late_work:
        raise PsetkitError(
            f"The solutions to {name} are held back, since work can earn points however late it is: {endless}. "
            f"If you will take no more work, add {OPTION}."
        )


def late_window(policy: LatePolicy, most: float = 1) -> timedelta | None:
    """How long after a deadline work still earns something; None if for ever.

    `most` is the best score as a multiple of full marks. Extra credit outlasts a penalty of 100%.
    """
    days = [] if policy.zero_after_days is None else [policy.zero_after_days]
    if policy.percent_per_day * LONGEST_WINDOW_DAYS > 100 * most:
        # Each day costs from its first second.
        days.append(math.ceil(100 * most / policy.percent_per_day - 1e-9) - 1)
    if min(days, default=math.inf) > LONGEST_WINDOW_DAYS:
        return None
    return max(timedelta(days=min(days)), timedelta(minutes=policy.grace_minutes))
