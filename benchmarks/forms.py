"""Time `release` and `grade` for one simulated class on 1 form, on 8, and on one form each.

python benchmarks/forms.py                            # the cyclists example, with 300 students
python benchmarks/forms.py --assignment hw2
python benchmarks/forms.py --students 12 --forms 1 --forms each

Each student makes the same choices among the master's right ways and slips, whatever their form.
"""

import json
import random
import sys
import tempfile
from itertools import groupby
from pathlib import Path

import click

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from building import write
from measuring import CORES, timed

from psetkit import Course, workflows
from psetkit.demo.students import simulated_notebook
from psetkit.notebooks.regions import Markers
from psetkit.notebooks.releases import current_versions
from psetkit.records.class_forms import recipients, record_given
from psetkit.workflows.shipped_course import new_course
from psetkit.workflows.their_numbers import TheirNumbers

SKILL = 0.85


def course_with(root: Path, assignment: str, forms: str, students: int) -> Course:
    new_course(root, blank=assignment == "cyclists", only=[assignment])
    with (root / "course_config.py").open("a") as settings:
        settings.write(f"\nASSIGNMENTS[{assignment!r}]['forms'] = {int(forms) if forms.isdigit() else forms!r}\n")
    course = Course.open(root)
    ids = [f"simulated-{number:04}" for number in range(students)]
    workflows.roster(course, write(root / "class.csv", "\n".join(["id", *ids])))
    return course


def hand_in(course: Course, assignment: str) -> dict[str, int]:
    """Write each student's notebooks, from the form that they are given. Returns those forms."""
    students = sorted(recipients(course, assignment), key=lambda each: each.form)
    record_given(course, assignment, students, was_out_before=False)
    versions, numbers = current_versions(course, assignment), TheirNumbers(course, assignment)
    solution = Markers.of(course.config).solution
    for form, holders in groupby(students, key=lambda each: each.form):
        masters = numbers.assignment(min(versions[form].values())).masters
        for student in holders:
            for master in masters:
                notebook = simulated_notebook(master, solution, student.id, random.Random(student.id), SKILL, {})
                write(course.folder("submitted", assignment, student.id) / f"{master.name}.ipynb", json.dumps(notebook))
    return {each.id: each.form for each in students}


def measured(course: Course, *command: str) -> tuple[float, str]:
    """A command's seconds, and a cell of the table."""
    timing = timed(course.root, ["psetkit", *command])
    return timing.seconds, f"{timing.seconds:.1f} s, {timing.megabytes:.0f} MB"


@click.command(help=__doc__)
@click.option("--assignment", default="cyclists", help="The example, or one of the course's own, such as hw2.")
@click.option("--students", default=300)
@click.option("--forms", "counts", multiple=True, default=["1", "8", "each"], help="The first is the yardstick.")
def main(assignment: str, students: int, counts: tuple[str, ...]) -> None:
    click.echo(f"{assignment}, {students} simulated students, {CORES} cores\n")
    click.echo("| Forms | `release` | `grade` | Times the first row's `grade` |\n|---|---|---|---|")
    yardstick = None
    for forms in counts:
        with tempfile.TemporaryDirectory() as folder:
            course = course_with(Path(folder) / "course", assignment, forms, students)
            _, releasing = measured(course, "release", assignment)
            given = hand_in(course, assignment)
            seconds, grading = measured(course, "grade", assignment)
            for grade in workflows.status(course, assignment):
                judged_by = {score.answer.form or 1 for score in grade.scores}
                if grade.result.problem or judged_by != {given[grade.student.id]}:
                    sys.exit(f"{grade.student.id} was not graded by their own form: {grade.result.problem}")
        yardstick = yardstick or seconds
        click.echo(f"| {forms} | {releasing} | {grading} | {seconds / yardstick:.2f} |")


if __name__ == "__main__":
    main()
