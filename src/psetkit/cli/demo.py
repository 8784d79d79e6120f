import os
import shlex
import shutil
import sys
from pathlib import Path

import click

from psetkit import workflows
from psetkit.cli import say
from psetkit.demo import PRACTICE_ASSIGNMENT

ASSIGNMENT, CLASS_SIZE, LEFT_TO_MARK = "hw3", 30, 3
MARKER_FILE = ".psetkit-demo"


@click.command()
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.option("--practice", is_flag=True, help="Only set up a small class, for you to grade as docs/ta-guide.md shows.")
@click.option("--unconfined", is_flag=True, help="Use no sandbox for the simulated students, even where there is one.")
def demo(folder: Path | None, practice: bool, unconfined: bool) -> None:
    """Run the whole cycle on a simulated class, in a scratch course.

    DIR is demo-course, or practice-course, unless given. An earlier demo there is replaced.
    """
    folder = folder or Path("practice-course" if practice else "demo-course")
    if (folder / MARKER_FILE).exists():
        shutil.rmtree(folder)
    workflows.new_course(folder, blank=practice, only=[PRACTICE_ASSIGNMENT] if practice else [])
    (folder / MARKER_FILE).write_text("The next `psetkit demo` may delete this folder, as long as this file is here.\n")
    if practice:
        _set_up_practice(folder)
    else:
        _run_whole_cycle(folder, unconfined)


def _set_up_practice(folder: Path) -> None:
    from psetkit.demo import practice

    practice.set_up(folder)
    say(
        f"Made a course in {folder}. Its homework, {PRACTICE_ASSIGNMENT}, was due last week.",
        f"{practice.CLASS_LIST} lists {practice.CLASS_SIZE} simulated students. {practice.DOWNLOAD} has their work.",
        f"Start with: cd {shlex.quote(str(folder))} && psetkit roster {practice.CLASS_LIST}",
    )


def _run_whole_cycle(folder: Path, unconfined: bool) -> None:
    from psetkit.cli import psetkit
    from psetkit.course.folder import Course
    from psetkit.demo import term
    from psetkit.sandbox.choice import can_confine

    def run(*arguments: str) -> None:
        click.secho(f"\n$ psetkit {' '.join(arguments)}", bold=True)
        psetkit.main(arguments, "psetkit", standalone_mode=False, obj=folder)

    course, roster, download = Course.open(folder), folder / "roster.csv", folder / "download.zip"
    run("release", ASSIGNMENT)
    term.write_roster(roster, CLASS_SIZE)
    term.write_download(download, course, ASSIGNMENT, CLASS_SIZE)
    run("roster", str(roster))
    run("collect", ASSIGNMENT, str(download))
    if can_confine():
        run("grade", ASSIGNMENT, *(["--unconfined"] if unconfined else []))
    else:
        click.echo(
            "\nThis system cannot confine code. These students are simulated from the course's own solutions, so the "
            "demo grades them unconfined. Real submissions run here only with `psetkit grade --unconfined`."
        )
        term.grade_as_own_code(course, ASSIGNMENT)
        run("status", ASSIGNMENT)
    click.echo(f"\nSimulating a TA, who ticks rubric items at random and leaves {LEFT_TO_MARK} students for you.")
    term.mark_by_chance(course, ASSIGNMENT, set(map(term.student_id, range(LEFT_TO_MARK + 1, CLASS_SIZE + 1))))
    run("export", ASSIGNMENT, "--partial")
    run("feedback", ASSIGNMENT, "--partial", "--despite-late-work")
    run("report", ASSIGNMENT)
    results = {
        "Student version": f"release/{ASSIGNMENT}/{ASSIGNMENT}.ipynb",
        "Executed notebooks": "autograded",
        "Scores": f"{ASSIGNMENT}-csv.csv",
        "Feedback pages": "feedback",
        "Class report": f"{ASSIGNMENT}-report.html",
    }
    click.secho("\nThe results, all of simulated students:", bold=True)
    click.echo("\n".join(f"  {title:<19} {folder / path}" for title, path in results.items()))
    program = shlex.quote(os.path.abspath(sys.argv[0])) if os.path.basename(sys.argv[0]) == "psetkit" else "psetkit"
    click.echo(f"To open the marking page:\n  cd {shlex.quote(str(folder))} && {program} mark {ASSIGNMENT}")
