"""When an assignment has closed, so that nobody can earn points by handing in its solutions."""

import math
from datetime import datetime, timedelta

from psetkit.course.folder import Course
from psetkit.course.settings import LatePolicy
from psetkit.errors import PsetkitError, first_few
from psetkit.records.book import ClassGrades
from psetkit.records.circumstances import Circumstances
from psetkit.records.grades import Grade
from psetkit.records.policy import resubmission_due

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
    wait = timedelta(minutes=policy.grace_minutes) if window is None else window
    chances = _last_chances(circumstances, counted, wait, timedelta(minutes=policy.grace_minutes))
    if running := {who: end for who, end in chances.items() if end >= circumstances.now}:
        last = sorted(running, key=running.__getitem__, reverse=True)
        raise PsetkitError(
            f"The solutions to {name} cannot go out until {course.settings.local(running[last[0]])}: "
            f"{first_few(last)} can still hand it in and earn points."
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


def _last_chances(
    circumstances: Circumstances, grades: list[Grade], wait: timedelta, grace: timedelta
) -> dict[str, datetime]:
    """When the class and each section can last earn points, and each student who has longer."""
    settings = circumstances.settings

    def end(due: datetime, slip_days: int, accommodation: float) -> datetime:
        late, again = settings.days_after(due, slip_days) + wait, resubmission_due(accommodation, circumstances)
        return max(late, again + grace) if again else late

    # With no class list, there may be students who have handed in nothing yet, and so have every slip day.
    has_list = any(student.is_enrolled for student in circumstances.students.values())
    unspent = 0 if has_list else min(settings.late_policy.slip_days, circumstances.most_slip_days)
    dates = {"the class": circumstances.due} | circumstances.section_dates
    chances = {who: end(due, unspent, 0) for who, due in dates.items() if due}
    shared = max(chances.values(), default=None)
    for grade in grades:
        if due := grade.lateness.due:
            slip_days = grade.slip_days.possibly_usable if grade.slip_days and not grade.student.has_left else 0
            if not circumstances.date_of(grade.student.sections):  # A section with no students may be theirs, misspelt.
                dates_there = circumstances.unknown_sections.values()
                due = max([due, *(settings.days_after(each, grade.lateness.accommodation) for each in dates_there)])
            own = end(due, slip_days, grade.lateness.accommodation)
            if not shared or own > shared:
                chances[grade.student.id] = own
    return chances


def late_window(policy: LatePolicy, most: float = 1) -> timedelta | None:
    """How long after a deadline work still earns something; None if for ever.

    `most` is the best score as a multiple of full marks. Extra credit outlasts a penalty of 100%.
    """
    days = [] if policy.zero_after_days is None else [policy.zero_after_days]
    for percent, in_a_day in ((policy.percent_per_day, 1), (policy.percent_per_hour, 24)):
        if percent * in_a_day * LONGEST_WINDOW_DAYS > 100 * most:
            # Each day or hour costs from its first second.
            days.append((math.ceil(100 * most / percent - 1e-9) - 1) / in_a_day)
    if min(days, default=math.inf) > LONGEST_WINDOW_DAYS:
        return None
    return max(timedelta(days=min(days)), timedelta(minutes=policy.grace_minutes))
