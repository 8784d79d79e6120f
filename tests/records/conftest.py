"""A small course that is run through the Python API."""

import csv
import json
import shutil
import zipfile
from datetime import datetime, timedelta

import pytest
from building import Scratch, answer, give_mark, judged, text, write, written

from psetkit import workflows

DUE = datetime(2020, 2, 19, 23, 59)
SETTINGS = f"""\
ASSIGNMENTS = {{'ps': {{'extra_credit': 2, 'due': '{DUE}'}}}}
LATE_POLICY = {{'percent_per_day': 10, 'zero_after_days': 5}}
"""
RUBRIC = "- (4) Reads the prior.\n- (2) Says which way it pulls.\n- (extra 2) Gives the limit."
STUDENTS = ("sone", "stwo", "sthree")


def master(*, points=(10, 5), key=1.5, prompt="Set `x`.", rubric=RUBRIC, solution=None):
    """Out of 21, with 2 more of extra credit."""
    return [
        text(prompt),
        answer("x_code", solution or f"x = {key}"),
        judged("first", points[0], "check.value('x')"),
        text("Set `y`."),
        answer("y_code", "y = 2.5"),
        judged("second", points[1], "check.value('y')"),
        text("Explain it."),
        written("why", 6, "The prior acts as tosses.", rubric),
    ]


class Term(Scratch):
    def correct(self, **changes):
        self.write_master(master(**changes))

    def work(self, x=1.5, y=2.5, **more):
        return self.filled(**{"x_code": f"x = {x}", "y_code": f"y = {y}"} | more)

    def hand_in(self, student, document, *, days_late=-1.0, files=None):
        """Collect it from a simulated Blackboard download."""
        moment = DUE + timedelta(days=days_late)
        files = {"ps.ipynb": json.dumps(document)} | (files or {})
        with zipfile.ZipFile(path := self.root.parent / "download.zip", "w") as download:
            for name, content in files.items():
                download.writestr(f"ps_{student}_attempt_{moment:%Y-%m-%d-%H-%M-%S}_{name}", content)
        return workflows.collect(self.course, "ps", path).received[0]

    def regrade(self, **options):
        return workflows.grade(self.course, "ps", **options).grades.grades

    def mark(self, student, ticks=(), question="why", **fields):
        give_mark(self.course, "ps", student, question, ticks, **fields)

    def export(self, **options):
        """The scores in the file itself."""
        with workflows.export(self.course, "ps", **options).path.open() as file:
            return {row["student_id"]: float(row["score"]) if row["score"] else None for row in csv.DictReader(file)}

    def copy(self, folder):
        return Term(shutil.copytree(self.root, folder / "course"))


def start_term(root, more_config=""):
    term = Term(root, master())
    write(root / "course_config.py", SETTINGS)
    with (root / "nbgrader_config.py").open("a") as config:
        config.write(f"c = get_config()\n{more_config}\n")
    rows = [f"Student {name.title()},{number},{name},A" for number, name in enumerate(STUDENTS, 11)]
    roster = write(root.parent / "roster.csv", "\n".join(["Student,ID,SIS Login ID,Section", *rows]))
    workflows.release(term.course)
    workflows.roster(term.course, roster)
    return term


@pytest.fixture(scope="session")
def released_term(tmp_path_factory):
    return start_term(tmp_path_factory.mktemp("records") / "course")


@pytest.fixture
def term(released_term, tmp_path):
    return released_term.copy(tmp_path)


@pytest.fixture(scope="session")
def exported_term(released_term, tmp_path_factory):
    """sone was given 15, and stwo 5 and 8 for a written answer with extra credit."""
    term = released_term.copy(tmp_path_factory.mktemp("exported"))
    term.hand_in("sone", term.work())
    term.hand_in("stwo", term.work(x=0.5, why="My reason."))
    term.regrade()
    term.mark("stwo", [0, 1, 2])
    assert term.export() == {"sone": 15, "stwo": 13, "sthree": 0}
    return term


@pytest.fixture
def exported(exported_term, tmp_path):
    return exported_term.copy(tmp_path)
