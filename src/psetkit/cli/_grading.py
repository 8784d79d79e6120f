"""Grade and show the result: what `grade`, `remedy` and `repair` share."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from psetkit.errors import PsetkitError, did_you_mean

if TYPE_CHECKING:
    from psetkit.course.folder import Course
    from psetkit.course.gradebook import Standing

unconfined_option = click.option(
    "--unconfined", is_flag=True, help="No sandbox: students' code gets all of your rights, and can read the answers."
)


def students_to_grade(course: "Course", assignment: str, chosen: Sequence[str]) -> list[str]:
    course.master_paths(assignment)
    submitted = course.students_who_submitted(assignment)
    for student in set(chosen) - set(submitted):
        raise PsetkitError(f"{student} has no submission of {assignment}.{did_you_mean(student, submitted)}")
    if not submitted:
        folder = os.path.relpath(course.folder("submitted", assignment, "STUDENT"))
        raise PsetkitError(f"There is nothing in {folder}. Run `psetkit collect {assignment} PATH` first.")
    return sorted(set(chosen)) or submitted


def grade_and_show(
    course: "Course",
    assignment: str,
    students: Sequence[str],
    *,
    unconfined: bool,
    accept_lower: bool = False,
    **options: Any,
) -> None:
    from psetkit.sandbox.start import Confinement, course_runner

    confinement = Confinement.NONE if unconfined else Confinement.REQUIRED
    with course_runner(course, [assignment], confinement=confinement, **options) as runner:
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        from psetkit.course.gradebook import Gradebook
        from psetkit.lms.progress import printable
        from psetkit.workflows.batch import grade_class

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True), refresh_per_second=4) as progress:
            task = progress.add_task(f"Grading {assignment}", total=len(students))
            notes = grade_class(
                course, assignment, students, runner, lambda _: progress.advance(task), accept_lower=accept_lower
            )

    with Gradebook(course) as gradebook:
        wanted = set(students)
        standings = [standing for standing in gradebook.standings(assignment) if standing.student in wanted]
    click.echo(printable([*_table(standings), *notes]))
    click.echo(f"\nExecuted notebooks are in {os.path.relpath(course.step('autograded'))}, scores in the gradebook.")
    if failed := [standing.student for standing in standings if standing.problem]:
        raise PsetkitError(f"Not graded, and not scored as zero: {', '.join(failed)}. The table says why.")


def _table(standings: Sequence["Standing"]) -> list[str]:
    width = max(len("student"), *(len(standing.student) for standing in standings))
    lines = [f"{'student':<{width}}  {'automatic':>13}  to mark  notes"]
    for standing in standings:
        automatic = [score for score in standing.scores if score.question.automatic]
        earned, possible = sum(each.points for each in automatic), sum(each.question.points for each in automatic)
        points = f"{round(earned, 2):g} / {possible:g}"
        to_mark = str(sum(score.pending for score in standing.scores))
        notes = standing.flags[0] if standing.flags else ""
        notes += f" (and {len(standing.flags) - 1} more)" if len(standing.flags) > 1 else ""
        if standing.problem:
            points, to_mark, notes = "-", "-", f"NOT GRADED: {standing.problem}"
        lines.append(f"{standing.student:<{width}}  {points:>13}  {to_mark:>7}  {notes}".rstrip())
    return lines
