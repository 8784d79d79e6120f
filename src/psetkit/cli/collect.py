from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from psetkit import workflows
from psetkit.cli import open_course, say
from psetkit.errors import quantity

if TYPE_CHECKING:
    from psetkit.workflows.intake.collecting import Collected


def _owners(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> dict[int, list[str]]:
    """Read each --assign: the owners, by the attempt's number."""
    pairs = [value.partition("=") for value in values]
    if not all(number.isdecimal() and all(students.split(",")) for number, _, students in pairs):
        raise click.BadParameter("write an attempt's number and its owners, like 17=sone or 17=sone,stwo")
    return {int(number): [each.strip() for each in students.split(",")] for number, _, students in pairs}


@click.command()
@click.argument("assignment")
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--student", metavar="ID", help="PATH is this one student's work.")
@click.option(
    "--times",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A table of students and when they submitted, or Moodle's grading worksheet.",
)
@click.option("--sheet", metavar="NAME", help="Which sheet to read, if --times is a workbook.")
@click.option("--day-first/--month-first", default=None, help="How --times writes a date like 02/03/2027.")
@click.option("--assign", metavar="N=ID[,ID]", multiple=True, callback=_owners, help="Say whose attempt N is.")
@click.option("--choose", metavar="N", type=int, multiple=True, help="Grade attempt N rather than the latest.")
@click.option("--ignore", metavar="N", type=int, multiple=True, help="Attempt N is nobody's work.")
def collect(assignment: str, paths: tuple[Path, ...], **options: Any) -> None:
    """Put an LMS's download, a folder or single files into submitted/.

    Every attempt is kept, and the latest is graded. It is safe to stop, and to run again with a newer download.
    """
    from psetkit.cli._wording import lateness_notes, sections
    from psetkit.workflows.giving_out.obstacles import obstacles

    course = open_course()
    done = workflows.collect(course, assignment, *paths, **options)
    has_times = bool(options["times"])
    say(
        *_what_came(done, has_times=has_times),
        *lateness_notes(course, done.grades, done.grades),
        *sections({"Needs a look": _to_look_at(done, has_times=has_times) + obstacles(done.grades, [])}),
        "",
        f"Next: psetkit grade {assignment}",
    )


def _what_came(done: "Collected", *, has_times: bool) -> list[str]:
    """Lines on the attempts, students and times that were taken in."""
    from psetkit.cli._wording import naming

    attempts, lines = done.grades.circumstances.attempts, []
    if done.received:
        sources = " and ".join(sorted({attempt.source for attempt in done.received}))
        lines.append(f"Attempts found ({sources}): {len(done.received)}, of which {done.new} new.")
    lines.append(f"Students with work: {len(attempts.by_student())}. New or changed: {len(done.changed)}.")
    lines += naming({"New students from the worksheet": done.enrolled})
    groups = (f"{name} ({len(members)})" for name, members in done.teams.items())
    lines += naming({"Teams from the worksheet": groups})
    if has_times:
        lines.append(f"Took {quantity(done.times.taken, 'time')} from the list.")
    if done.times.unused:
        lines.append(f"No submission matches the times of {'; '.join(map(str, done.times.unused))}.")
    lines += [
        f"{', '.join(each.students)} submitted again after {each}, which keeps its time. "
        "Collect a new download with this worksheet."
        for each in done.times.resubmitted
    ]
    lines += [
        f"The list has the time of an earlier attempt for {each}, which is marked late. Give a newer list."
        for each in done.times.outdated
    ]
    return lines


def _to_look_at(done: "Collected", *, has_times: bool) -> list[str]:
    """Lines on work that may not be graded as it should be."""
    from psetkit.cli._wording import attempt_lines
    from psetkit.lms.canvas_names import ANONYMOUS

    grades, assignment, attempts = done.grades, done.grades.assignment, done.grades.circumstances.attempts
    chosen = {student: attempt for student in sorted(attempts.choices) if (attempt := attempts.chosen(student))}
    look = [f"  {student}: In {attempt}, {attempt.problem}." for student, attempt in chosen.items() if attempt.problem]
    received = {attempt.id for attempt in done.received}
    for attempt in done.received:
        # Moodle's downloads have no times, so an earlier file may mean an old download or a student who went back.
        graded = chosen.get(attempt.students[0]) if attempt.students else None
        if attempt.source == "moodle" and graded and graded.id > attempt.id and graded.id not in received:
            look.append(
                f"  This download has {attempt} again, but the later attempt {graded.id} is graded. If the "
                f"student went back to it: psetkit collect {assignment} --choose {attempt.id}"
            )
    if unknown := sorted({each.group_name for each in attempts.unknown_groups}):
        look.append(
            f"  These seem to be groups, of which only one member is known: {', '.join(unknown)}. "
            f"Give their members: psetkit teams FILE --for {assignment}"
        )
    unmatched = attempts.unmatched()
    if any(ANONYMOUS in sender.ids for each in unmatched for sender in each.senders):
        look.append("  Canvas has hidden the names. A download that shows them will match the same files.")
    if any(each.source == "moodle" for each in unmatched) and not has_times:
        look.append("  Moodle's grading worksheet says who its participants and groups are. Pass it with --times.")
    return look + attempt_lines(grades, grades)
