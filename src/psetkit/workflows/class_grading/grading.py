"""Grade a class. This module is light, so that the sandbox warms up while the rest is imported."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from psetkit.course.folder import Course
from psetkit.errors import PsetkitError
from psetkit.sandbox.start import Confinement, course_runner

if TYPE_CHECKING:
    from psetkit.records.book import ClassGrades
    from psetkit.workflows.authoring.leftovers import Leftovers


@dataclass(frozen=True)
class Graded:
    students: list[str]
    """Those whose work was graded in this run."""
    grades: "ClassGrades"
    leftovers: "Leftovers"
    withheld: list[str]
    """The files that were kept from students' code, as they seem to hold solutions."""


def grade(
    course: Course,
    assignment: str,
    students: Sequence[str] = (),
    *,
    jobs: int | None = None,
    timeout: float | None = None,
    force: bool = False,
    accept_lower: bool = False,
    scheduler: str | None = None,
    unconfined: bool = False,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Graded:
    """Grade everyone's work, or that of some students and their teammates. One that fails has a `result.problem`."""
    students = [students] if isinstance(students, str) else students
    course.require_submitted(assignment, students)
    submitted = course.students_who_submitted(assignment)
    if not submitted:
        folder = os.path.relpath(course.folder("submitted", assignment, "STUDENT"))
        raise PsetkitError(f"There is nothing in {folder}. Run `psetkit collect {assignment} PATH` first.")
    confinement = Confinement.NONE if unconfined else Confinement.REQUIRED
    with course_runner(
        course, [assignment], confinement=confinement, jobs=jobs, timeout=timeout, force=force, scheduler=scheduler
    ) as runner:
        from psetkit.records.book import class_grades
        from psetkit.records.gradebook import Gradebook
        from psetkit.records.team_marks import share_marks
        from psetkit.workflows.class_grading.batch import grade_class
        from psetkit.workflows.deciding.amending import accept_falls
        from psetkit.workflows.intake.collecting import bring_forward, has_unkept_hand_ins

        with Gradebook(course) as gradebook:
            share_marks(gradebook, assignment)
            if course.settings.compares_attempts(assignment) or has_unkept_hand_ins(gradebook, assignment):
                bring_forward(gradebook, assignment, students)  # Which keeps what `nbgrader collect` may overwrite.
            graded, leftovers, withheld = grade_class(
                gradebook, assignment, students or submitted, runner, on_progress, force=force
            )
            share_marks(gradebook, assignment)
            grades = class_grades(gradebook, assignment, to_mirror=True)
            tried: set[tuple[str, int | None]] = set()
            # What one attempt scores can show that another counts.
            while (
                wanted := {(each, grades.grades[each].wanted) for each in graded if grades.grades[each].wanted} - tried
            ):
                tried |= wanted
                if moved := bring_forward(gradebook, assignment, {student for student, _ in wanted}):
                    grade_class(gradebook, assignment, moved, runner, on_progress)
                    share_marks(gradebook, assignment)
                grades = class_grades(gradebook, assignment, to_mirror=True)
            if accept_lower:
                accept_falls(gradebook, assignment, graded if students else None)
                grades = class_grades(gradebook, assignment, to_mirror=True)
            return Graded(graded, grades, leftovers, withheld)
