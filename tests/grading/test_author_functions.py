"""Judges and derived results through the real commands: what they decide, and what never reaches a sandbox."""

import pickle
from types import SimpleNamespace

import pytest
from building import Scratch, answer, judged, scores, supplied

from psetkit.course.folder import Course
from psetkit.grading.cells import reference_cells
from psetkit.grading.execution import execute
from psetkit.notebooks.loading import load_assignment
from psetkit.sandbox.results import Run

HELD_OUT = """\
import csv
held_out = list(csv.reader(["1.25,zqlow", "7.75,zqhigh", "9.5,zqhigh", "2.5,zqlow"]))
rows, is_high = [float(row[0]) for row in held_out], [row[1] == "zqhigh" for row in held_out]

def accurate(answer):
    if len(answer) != len(rows):
        return check.NEEDS_PERSON
    return True if list(answer) == is_high else f"should be {held_out}"

check.judge("[classify(row) for row in rows][:how_many]", inputs={"rows": rows}, by=accurate, label="`classify`")"""
SAMPLE = "data = np.random.default_rng({seed}).exponential(size=(1000, 3))\nshare = {share}"
SHARE = "np.mean(data.min(axis=1) < cut)"
MODEL = "how_many = {many}\ndef classify(row):\n    return row > {edge}"
CELLS = [
    supplied("setup", "import numpy as np\ncut = 0.5"),
    answer("sample", SAMPLE.format(seed=0, share=SHARE), "# slip: Use the least.\n# - .min(\n# + .max("),
    judged(
        "simulated",
        3,
        "check.draws('data', shape=(1000, 3), points=1)\n"
        "check.derived('share', own=['data'], by=lambda data, cut: (np.amin(data, 1) < cut).mean())",
    ),
    answer("model", MODEL.format(many=4, edge=5)),
    judged("scored", 2, HELD_OUT),
]
STUDENTS = {
    "right": {"sample": SAMPLE.format(seed=1, share=SHARE), "model": MODEL.format(many=9, edge=4)},
    "copied": {"sample": SAMPLE.format(seed=1, share="1 - np.exp(-1.5)"), "model": MODEL.format(many=9, edge=8)},
    "odd": {"model": MODEL.format(many=1, edge=4)},
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    course = Scratch(tmp_path_factory.mktemp("functions"), CELLS)
    course.run("release")
    for name, answers in STUDENTS.items():
        course.submit(name, course.filled(**answers))
    return course


def test_grades_and_nothing_hidden_in_what_students_get(course):
    grades = course.grade()
    assert scores(grades["right"]) == {"simulated": 3, "scored": 2}
    assert scores(grades["copied"]) == {"simulated": 1, "scored": 0}
    assert [(each.points, each.undecided) for each in grades["odd"].scores] == [(0, 0), (0, 2)]
    for document in (course.released(), *map(course.graded, STUDENTS)):
        assert not any(secret in str(document) for secret in ("zq", "7.75", "amin"))


def test_a_students_job_holds_the_rows_but_neither_the_labels_nor_the_functions(course):
    jobs = []

    def record(job, **_):
        jobs.append(pickle.dumps(job))
        return Run(steps=[None] * len(job.steps))

    assignment = load_assignment(Course.open(course.root), "ps")
    runner = SimpleNamespace(run=record, backend=SimpleNamespace(limits=None))
    # A job and the assignment's files are all that a sandbox is given, here or on a cluster.
    execute(runner, reference_cells(assignment.masters[0]), {}, of_a_student=True)
    assert not assignment.files and b"7.75" in jobs[0]
    assert not any(secret in jobs[0] for secret in (b"zq", b"is_high", b"accurate", b"amin"))
