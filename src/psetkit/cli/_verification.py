"""What `verify` and `release` share."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click

from psetkit.errors import PsetkitError

if TYPE_CHECKING:
    from psetkit.course.folder import Course
    from psetkit.notebooks.masters import Assignment


def verified(course: "Course", names: Sequence[str], *, show_changes: bool = False) -> Iterator["Assignment"]:
    """Report on each assignment, and yield those that are sound. Fails at the end if any was not."""
    from psetkit.sandbox.start import Confinement, course_runner

    names = names or sorted({*course.assignments(), *course.settings.assignments})
    if not names:
        raise PsetkitError(f"There are no masters in {course.step('source')}.")
    unsound = []
    with course_runner(course, names, confinement=Confinement.IF_POSSIBLE) as runner:
        from psetkit.notebooks.loading import load_assignment
        from psetkit.notebooks.masters import Role
        from psetkit.workflows.release_changes import changes
        from psetkit.workflows.verifying import Findings, verify

        for name in names:
            click.echo(f"Verifying {name}...", err=True)
            try:
                assignment = load_assignment(course, name, guarded=True)
                findings = verify(course, assignment, runner)
            except PsetkitError as error:
                findings = Findings([str(error)])
            for line in (*findings.problems, *findings.notes):
                click.echo(f"{name}: {line}", err=line in findings.problems)
            if findings.problems:
                unsound.append(name)
                continue
            click.echo(
                f"{name} is sound: {assignment.points(Role.TEST):g} automatic and "
                f"{assignment.points(Role.WRITTEN, Role.TASK):g} hand-marked points, "
                f"{findings.slips} slips caught, {findings.right_ways} other right ways accepted."
            )
            for line in changes(course, assignment, runner) if show_changes else ():
                click.echo(line)
            yield assignment
    if unsound:
        raise PsetkitError(f"Fix the problems above in {', '.join(unsound)}.")
