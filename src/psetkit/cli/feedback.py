import functools
import os
from typing import TYPE_CHECKING

import click

from psetkit.cli import open_course, say
from psetkit.errors import quantity

if TYPE_CHECKING:
    from psetkit.web.reports.feedback import Feedback

despite_late_work_option = click.option(
    "--despite-late-work",
    is_flag=True,
    help="You will take no more work, so send what would otherwise wait for it.",
)


@click.command()
@click.argument("assignment")
@click.option("--student", "students", metavar="ID", multiple=True, help="Only this student. May be repeated.")
@click.option("--partial", is_flag=True, help="Skip students whose grades are not final, rather than stop.")
@click.option("--solutions", is_flag=True, help="Add model answers and whole rubrics, once late work earns nothing.")
@despite_late_work_option
@click.option(
    "--zip",
    "lms",
    type=click.Choice(["brightspace", "moodle"], case_sensitive=False),
    help="Pack the pages for this LMS. Default: the one that the work came from.",
)
def feedback(
    assignment: str, students: tuple[str, ...], partial: bool, solutions: bool, despite_late_work: bool, lms: str | None
) -> None:
    """Write one page of feedback for each student.

    Hidden checks and expected values are never in it.
    """
    from psetkit.cli._second_look import after_second_look
    from psetkit.cli._wording import attempt_lines, given_out_lines, ids, lateness_notes, naming
    from psetkit.web.reports.feedback import page_path, write_feedback
    from psetkit.workflows.giving_out.obstacles import obstacles

    course = open_course()
    write = functools.partial(
        write_feedback,
        course,
        assignment,
        students,
        partial=partial,
        solutions=solutions,
        despite_late_work=despite_late_work,
        lms=lms,
    )
    done = after_second_look(course, write)
    lines = lateness_notes(course, done.grades, done.ready) + attempt_lines(done.grades, done.ready)
    if skipped := obstacles(done.grades, done.skipped):
        lines += ["Skipped:", *skipped]
    named = {
        "No submission, so no page": ids(each for each in done.skipped if not each.handed_in),
        "Excused with work unfinished, so no page": ids(
            each for each in done.skipped if each.extension.excused and each.handed_in
        ),
        "No page until their deadline, as follow-through ran their code beside your answers": ids(done.early),
        "Removed the earlier page, which is out of date": done.removed,
        "NOT IN THE ZIP, as no name in it is sure to reach them, or their work came another way": done.from_elsewhere,
        "NOT IN THE ZIP, as teammates share one folder there and their pages differ": done.unlike_teammates,
    }
    count = quantity(len(done.ready), "page")
    where = os.path.relpath(
        page_path(course, assignment, "STUDENT" if len(done.ready) > 1 else done.ready[0].student.id)
    )
    say(
        *lines,
        *naming(named),
        *_gaps(done),
        *given_out_lines(done.ready, done.changes),
        f"Wrote {count}{', with solutions' if solutions else ''}: {where}",
    )
    if done.through_exchange:
        others = sorted(set(ids(done.ready)) - set(done.through_exchange))
        why = "as their work did not come through the exchange, or is a team's whose pages differ"
        say(f"Next: nbgrader release_feedback {assignment}", *naming({f"CANNOT FETCH THEIR PAGES, {why}": others}))
    elif not done.lms:
        say("Send the pages yourself: none of this work came through nbgrader's exchange, or an LMS that takes a zip.")
    if done.lms:
        say(f"Wrote {os.path.relpath(done.archive)}, to upload to {done.lms.title()}.")


def _gaps(done: "Feedback") -> list[str]:
    """Where the pages lack a reason, and where a value was taken out of staff's words."""
    from psetkit.cli._wording import naming

    questions, lines = done.grades.ledger.questions, []
    order = {question.id: place for place, question in enumerate(questions)}
    if done.unexplained:
        total = sum(points for own in done.unexplained.values() for points in own.values())
        lines.append(f"LOST POINTS WITH NO REASON: {round(total, 2):g}")
        where = sorted(done.unexplained.items(), key=lambda pair: order[pair[0].id])
        lines += naming({f"  {question.title}": sorted(students) for question, students in where})
        lines.append(
            f"  In `psetkit mark {done.grades.assignment}`, write a comment, or wording for the item that was missed. "
            "Then write feedback again."
        )
    if done.withheld:
        lines.append("An answer's value is blanked in a rubric item, hint or comment, until you add --solutions:")
        where_blanked = sorted(done.withheld.items(), key=lambda pair: order[pair[0].id])
        lines += naming({f"  {question.title}": sorted(students) for question, students in where_blanked})
    return lines
