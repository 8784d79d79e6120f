"""One small class, graded once. Each test gets a copy."""

import io
import shutil

import pytest
from bad_network import served
from browser import HOSTILE, HOSTILE_SVG, chromium
from building import Scratch, answer, code, judged, named, text, written
from PIL import Image

from psetkit.web.marking.model_figures import model_figures

RUBRIC = """- (2) Reads the prior as earlier tosses.
  missed: Think of the prior as earlier tosses.
- (1) Says which way it pulls.
  missed: Say which way the prior pulls.
- (extra 1) Gives the limit."""


def master(rubric=RUBRIC, points=3, name="why", mean="0.5"):
    return [
        code('student_name = ""\nstudent_email = ""') | {"id": "identity"},
        text("## Coins\n\nFind the mean."),
        answer("mean_code", f"mean = {mean}"),
        judged("mean", 2, "check.value('mean')"),
        answer("plot_code", "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.xlabel('x')\nplt.ylabel('y')"),
        judged("plot", 1, "check.figure(labelled=True)"),
        text("Explain it."),
        *([written(name, points, "The prior acts as $2 + 2$ tosses.", rubric) | {"id": "why"}] if name else []),
    ]


@pytest.fixture(scope="session")
def graded_class(tmp_path_factory):
    course = Scratch(tmp_path_factory.mktemp("class"), master())
    course.command("nbgrader", "generate_assignment", "ps", "--no-db")

    def submit(student, why, plot="pass", added=None):
        document = course.filled(mean_code="mean = 0.5\nprint(student_name)", plot_code=plot)
        named(document, "why")["source"] = why or named(document, "why")["source"]
        identity = next(cell for cell in document["cells"] if cell["id"] == "identity")
        identity["source"] = f'student_name = "Student {student}"\nstudent_email = "{student}@example.edu"'
        if added:
            document["cells"].insert(document["cells"].index(named(document, "why")) + 1, text(added) | {"id": "new"})
        course.submit(student, document, f"{student}.ipynb")

    submit("twin-one", "The same words.")
    submit("twin-two", "The same words.")
    submit("scanner", "The same words.")
    Image.new("RGB", (30, 20)).save(scan := io.BytesIO(), "PDF")
    course.submit("scanner", scan.getvalue(), "scanner work.pdf")
    submit("adder", "First half, $x^2$.", "import matplotlib.pyplot as plt\nplt.plot([1, 2])", added="The second half.")
    submit("blank", None)
    shows = f"from IPython.display import *\ndisplay(SVG({HOSTILE_SVG!r}), *map(HTML, {HOSTILE!r}))"
    submit("hostile", "\n\n".join(["Attack. ![](hostile.svg)", *HOSTILE]), shows)
    course.submit("hostile", HOSTILE_SVG, "hostile.svg")
    course.submit("hostile", "\n".join(HOSTILE), '"><img src=fetched onerror=alert(1)>.txt')
    course.submit("damaged", '{"cells": [{"source": "Cut short')
    course.grade(succeeds=False)
    with served(course.root) as network:  # Runs the solution once, for all the tests that show its figure.
        model_figures(network.session.course, network.assignment, next(iter(network.session.views.values())))
    return course


@pytest.fixture
def course(graded_class, tmp_path):
    copy = Scratch(shutil.copytree(graded_class.root, tmp_path / "course"))
    copy.correct_master = lambda **changes: copy.write_master(master(**changes))
    return copy


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running
