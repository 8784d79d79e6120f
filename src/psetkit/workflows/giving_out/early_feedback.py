"""Hold back feedback that could tell a student an answer while they can still hand it in on time."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from psetkit.course.folder import Course
from psetkit.errors import PsetkitError
from psetkit.records.book import ClassGrades
from psetkit.records.grades import Grade
from psetkit.workflows.giving_out.closing import OPTION


def too_early(course: Course, everyone: ClassGrades, grades: Iterable[Grade]) -> list[Grade]:
    """Those whose code was lent right answers, which it could spell out by passing or failing, and is not due yet."""
    grace = timedelta(minutes=course.settings.late_policy_of(everyone.assignment).grace_minutes)
    return [
        grade
        for grade in grades
        if grade.result and grade.result.was_lent_answers and not grade.extension.excused
        if (due := _on_time_until(course, grade)) and due + grace >= everyone.circumstances.now
    ]


def require_due(course: Course, everyone: ClassGrades, grades: Iterable[Grade]) -> None:
    """Refuse to give feedback to students for whom it is `too_early`."""
    if early := too_early(course, everyone, grades):
        name, last = everyone.assignment, max(due for grade in early if (due := _on_time_until(course, grade)))
        students = ", ".join(each.student.id for each in early)
        raise PsetkitError(
            f"{name} is not due until {course.settings.local(last)} for {students}. "
            "Follow-through ran their code beside your answers, so their pages could give those away.\n"
            f"Until then, use `psetkit dry-run {name}`, or `psetkit feedback {name}` with --partial to skip them, or "
            f"with {OPTION} if you will take no more work."
        )


def _on_time_until(course: Course, grade: Grade) -> datetime | None:
    """The student's deadline, with all of the slip days that they could spend on it."""
    slip_days = grade.slip_days.possibly_usable if grade.slip_days else 0
    return grade.lateness.due and course.settings.days_after(grade.lateness.due, slip_days)
