"""Hold back feedback that could tell a student an answer while they can still hand it in on time."""

from collections.abc import Iterable
from datetime import timedelta

from psetkit.course.folder import Course
from psetkit.errors import PsetkitError
from psetkit.records.book import ClassGrades
from psetkit.records.grades import Grade
from psetkit.workflows.closing import OPTION


def too_early(course: Course, everyone: ClassGrades, grades: Iterable[Grade]) -> list[Grade]:
    """Those whose code was lent right answers, which it could spell out by passing or failing, and is not due yet."""
    cutoff = everyone.circumstances.now - timedelta(minutes=course.settings.late_policy.grace_minutes)
    return [
        grade
        for grade in grades
        if grade.result and grade.result.was_lent_answers and not grade.extension.excused
        if grade.lateness.due and grade.lateness.due >= cutoff
    ]


def require_due(course: Course, everyone: ClassGrades, grades: Iterable[Grade]) -> None:
    if early := too_early(course, everyone, grades):
        name, last = everyone.assignment, max(grade.lateness.due for grade in early if grade.lateness.due)
        students = ", ".join(each.student.id for each in early)
        raise PsetkitError(
            f"{name} is not due until {course.settings.local(last)} for {students}. "
            "Follow-through ran their code beside your answers, so their pages could give those away.\n"
            f"Until then, use `psetkit dry-run {name}`, or `psetkit feedback {name}` with --partial to skip them, or "
            f"with {OPTION} if you will take no more work."
        )
