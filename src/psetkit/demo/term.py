"""What an LMS and a TA would supply in a real term: a class list, a download, and marks."""

import json
import random
import zipfile
from datetime import datetime, timedelta
from pathlib import Path

from psetkit.course.folder import Course
from psetkit.demo.students import add_mishap, simulated_notebook
from psetkit.notebooks.loading import load_assignment
from psetkit.notebooks.regions import Markers
from psetkit.records.book import class_grades, fingerprint
from psetkit.records.gradebook import Gradebook
from psetkit.sandbox.start import Confinement, course_runner
from psetkit.workflows.authoring.reference_outputs import reference_outputs
from psetkit.workflows.class_grading.batch import grade_class
from psetkit.workflows.deciding.marking import Marking, MarkRequest, version

SEED = 3
_SKILLS = (0.55, 1.1)
"""The range from which a student's chance of a right answer is drawn. Those above 1 get everything right."""
_LATE_ONE_IN = 10
_RENAMED_ONE_IN = 7
_CHANCE_OF_TICK = 0.85


def student_id(number: int) -> str:
    return f"simulated{number:02}"


def download_folder(number: int, handed_in: datetime) -> str:
    """The name that Brightspace gives to the folder of a student's attempt."""
    return f"{number}-1 - {student_id(number)} Simulated Student {number:02} - {handed_in:%b %d, %Y %I%M %p}"


def write_roster(path: Path, size: int) -> None:
    rows = [f"{student_id(number)},Simulated,Student {number:02}\n" for number in range(1, size + 1)]
    path.write_text("".join(["Username,First Name,Last Name\n", *rows]))


def write_download(path: Path, course: Course, assignment: str, size: int) -> None:
    """Write a class's hand-ins as Brightspace would zip them. Every tenth student is a day late."""
    loaded, rng = load_assignment(course, assignment), random.Random(SEED)
    master = loaded.masters[0]
    outputs = reference_outputs(course, loaded, master)
    due = course.settings.due(assignment) or datetime.now()
    with zipfile.ZipFile(path, "w") as download:
        for number in range(1, size + 1):
            name, skill = f"Simulated Student {number:02}", min(1.0, rng.uniform(*_SKILLS))
            notebook = simulated_notebook(master, Markers.of(course.config).solution, name, rng, skill, outputs)
            add_mishap(notebook, number)
            handed_in = due + timedelta(hours=3 if number % _LATE_ONE_IN == 0 else -rng.uniform(1, 72))
            file_name = f"Copy of {master.name}.ipynb" if number % _RENAMED_ONE_IN == 0 else f"{master.name}.ipynb"
            download.writestr(f"{download_folder(number, handed_in)}/{file_name}", json.dumps(notebook))


def grade_as_own_code(course: Course, assignment: str) -> None:
    """Grade simulated students as the author's own code runs: from a warm parent, even where it cannot be confined."""
    with (
        course_runner(course, [assignment], confinement=Confinement.IF_POSSIBLE) as runner,
        Gradebook(course) as gradebook,
    ):
        grade_class(gradebook, assignment, course.students_who_submitted(assignment), runner, lambda done, total: None)


def mark_by_chance(course: Course, assignment: str, students: set[str]) -> None:
    """Tick rubric items at random, so that there are feedback pages to look at."""
    rng = random.Random(SEED)
    with Gradebook(course) as gradebook:
        for score in next(iter(class_grades(gradebook, assignment))).scores:
            marking = Marking(gradebook, assignment, score.question)
            now = marking.scores(students)
            for student, each in sorted(now.by_student.items()):
                if each.pending:
                    request = MarkRequest(
                        rubric_version=fingerprint(now.rubric),
                        versions={student: version(each)},
                        marked=True,
                        items=[item.id for item in now.rubric if rng.random() < _CHANCE_OF_TICK],
                        adjustment=each.auto or 0,
                        reason="A simulated marker decided this by chance." if each.question.automatic else "",
                    )
                    marking.save_mark("Simulated marker", request)
