import click

from psetkit.errors import PsetkitError


@click.command()
@click.argument("assignment")
@click.option("--student", "students", metavar="ID", multiple=True, help="Only this student. May be repeated.")
@click.option("--partial", is_flag=True, help="Skip students whose grades are not final, rather than stop.")
@click.option("--solutions", is_flag=True, help="Add model answers and whole rubrics, once every due date has passed.")
@click.option(
    "--zip",
    "lms",
    type=click.Choice(["brightspace", "moodle"], case_sensitive=False),
    help="Pack the pages for this LMS. Default: the one that the work came from.",
)
def feedback(assignment: str, students: tuple[str, ...], partial: bool, solutions: bool, lms: str | None) -> None:
    """Write one page of feedback for each student.

    Hidden checks and expected values are never in it.
    """
    from psetkit.course.folder import Course
    from psetkit.course.gradebook import Gradebook
    from psetkit.lms.progress import printable
    from psetkit.web.reports.feedback import Options, write_feedback

    course = Course.open()
    course.master_paths(assignment)
    with course.lock(assignment), Gradebook(course) as gradebook:
        try:
            notes = write_feedback(gradebook, assignment, Options(students, partial, solutions, lms))
        except PsetkitError as error:
            raise PsetkitError(printable(str(error).split("\n"))) from None
    click.echo(printable(notes))
