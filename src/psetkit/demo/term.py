"""What an LMS and a TA would supply in a real term: a class list, a download, and marks."""

import json
import random
import zipfile
from datetime import datetime, timedelta
from pathlib import Path

from psetkit.course.folder import Course
from psetkit.course.gradebook import Gradebook
from psetkit.course.marks import Change, Mark, read_answers, read_rubric, write_marks
from psetkit.course.rubrics import follow_master
from psetkit.demo.students import add_mishap, reference_outputs, simulated_notebook
from psetkit.notebooks.loading import load_assignment
from psetkit.notebooks.regions import Markers

SEED = 3


def student_id(number: int) -> str:
    return f"simulated{number:02}"


def write_roster(path: Path, size: int) -> None:
    rows = [f"{student_id(number)},Simulated,Student {number:02}\n" for number in range(1, size + 1)]
    path.write_text("".join(["Username,First Name,Last Name\n", *rows]))


def write_download(path: Path, course: Course, assignment: str, size: int) -> None:
    """Laid out as Brightspace does it. Every tenth student is a day late."""
    loaded, rng = load_assignment(course, assignment), random.Random(SEED)
    master = loaded.masters[0]
    outputs = reference_outputs(course, loaded, master)
    due = course.settings.due(assignment) or datetime.now()
    with zipfile.ZipFile(path, "w") as download:
        for number in range(1, size + 1):
            name, skill = f"Simulated Student {number:02}", min(1.0, rng.uniform(0.55, 1.1))
            notebook = simulated_notebook(master, Markers.of(course.config).solution, name, rng, skill, outputs)
            add_mishap(notebook, number)
            handed_in = due + timedelta(hours=3 if number % 10 == 0 else -rng.uniform(1, 72))
            folder = f"{number}-1 - {student_id(number)} {name} - {handed_in:%b %d, %Y %I%M %p}"
            file_name = f"{'Copy of ' * (number % 7 == 0)}{master.name}.ipynb"
            download.writestr(f"{folder}/{file_name}", json.dumps(notebook))


def mark_by_chance(course: Course, assignment: str, students: set[str]) -> None:
    """Tick rubric items at random, so that there are feedback pages to look at."""
    master, rng = load_assignment(course, assignment).masters[0], random.Random(SEED)
    rubrics = {cell.name: cell.rubric for cell in master.questions}
    with Gradebook(course) as gradebook:
        with gradebook.reading() as connection:
            questions = gradebook.questions(connection, assignment)
        for question in questions:
            follow_master(gradebook, assignment, question, rubrics[question.name])
            with gradebook.writing() as connection:
                rubric, marks = read_rubric(connection, question), []
                for answer in sorted(read_answers(connection, question), key=lambda each: each.student):
                    if answer.pending and answer.student in students:
                        ticked = tuple(item.id for item in rubric if rng.random() < 0.85)
                        auto = answer.score.auto if question.automatic else None
                        mark = Mark(marked=True, items=ticked, adjustment=auto or 0, digest=answer.digest, auto=auto)
                        marks.append((answer, mark))
                write_marks(gradebook, connection, rubric, marks, Change("Simulated marker"))
