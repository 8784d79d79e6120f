"""hw3 through the real otter commands, against `psetkit grade`."""

import copy
import re
import shutil
import zipfile
from types import SimpleNamespace

import pytest
from building import PROJECT, Scratch, named, read, write

from psetkit.course.folder import Course
from psetkit.notebooks.loading import load_assignment
from psetkit.notebooks.masters import Role
from psetkit.notebooks.regions import VARIANTS
from psetkit.sandbox.environments.pins import SHIPPED, read_pins

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def hw3(otter_run, tmp_path_factory):
    course = Scratch(tmp_path_factory.mktemp("course"), assignment="hw3")
    for folder in ("source/hw3", "data"):
        shutil.copytree(PROJECT / folder, course.root / folder)
    for file in ("course_config.py", "nbgrader_config.py"):
        shutil.copy(PROJECT / file, course.root)
    master = load_assignment(Course.open(course.root), "hw3").masters[0]
    answers = [cell for cell in master.cells if cell.is_answer and cell.is_code]
    # Verifying every variant is slow, and tested elsewhere.
    shortened = read(course.root / "source/hw3/hw3.ipynb")
    for cell in answers[4:]:
        named(shortened, cell.name)["source"] = VARIANTS.outside(named(shortened, cell.name)["source"])
    write(course.root / "source/hw3/hw3.ipynb", shortened)
    printed, folder = course.run("otter", "hw3"), course.root / "otter" / "hw3"
    # A slip in every other answer, typed into psetkit's own release. The other two start from otter's notebook.
    mixed = copy.deepcopy(master.release)
    for place, cell in enumerate(answers):
        slips = [variant.source for variant in cell.variants if variant.is_slip and place % 2]
        named(mixed, cell.name)["source"] = [*slips, cell.model_answer][0]
    student = read(folder / "student" / "hw3.ipynb")
    submissions = {"right": read(folder / "hw3-solved.ipynb"), "mixed": mixed, "blank": student}
    for name, notebook in submissions.items():
        course.submit(name, notebook)
    autograder = folder / "hw3-autograder.zip"
    results = otter_run({name: (autograder, notebook) for name, notebook in submissions.items()})
    ours = course.grade()
    return SimpleNamespace(
        master=master,
        printed=printed,
        student=student,
        autograder=autograder,
        otter=results,
        ours=ours,
    )


def automatic(hw3, student):
    tests = {cell.name for cell in hw3.master.questions if cell.role is Role.TEST}
    return [score for score in hw3.ours[student].scores if score.question.name in tests]


def total(results):
    return sum(test.get("score", 0) for test in results.values())


@pytest.mark.parametrize("student", ["right", "mixed", "blank"])
def test_points_are_equal_but_for_follow_through_which_goes_to_a_person(hw3, student):
    results = hw3.otter[student]
    offered = re.findall(r"\[(\w+)\], up to ([\d.]+) more points", results["marking_by_hand"]["output"])
    for score in automatic(hw3, student):
        name = score.question.name
        followed = sum(
            each.points
            for each in score.verdicts
            if "follows correctly from" in each.reason  # A formula's own follow-through is carried.
        )
        assert results[name]["score"] == pytest.approx(score.auto - followed, abs=1e-4), name
        assert results[name]["max_score"] == pytest.approx(score.question.points)
        assert sum(float(points) for question, points in offered if question == name) >= followed - 1e-4


def test_the_submissions_are_right_partly_wrong_and_blank(hw3):
    assert total(hw3.otter["right"]) == pytest.approx(70)
    assert total(hw3.otter["blank"]) == 0
    assert 10 < total(hw3.otter["mixed"]) < sum(score.auto for score in automatic(hw3, "mixed")) < 65


def test_a_slip_gets_its_hint(hw3):
    hints = [
        (score.question.name, each.hint) for score in automatic(hw3, "mixed") for each in score.verdicts if each.hint
    ]
    assert hints
    assert all(hint.strip("'") in hw3.otter["mixed"][name]["output"] for name, hint in hints)


def test_students_see_only_whether_their_code_ran(hw3):
    for results in hw3.otter.values():
        assert [name for name, test in results.items() if test["visibility"] != "hidden"] == ["Public Tests"]
    shown = {student: results["Public Tests"] for student, results in hw3.otter.items()}
    assert shown["blank"]["output"].count("Not ready") == len(automatic(hw3, "blank"))
    assert shown["right"]["status"] == "passed"
    assert all("2.3 (c) Update the rate" in each["output"] for each in shown.values())
    wrong = [score.question.name for score in automatic(hw3, "mixed") if score.auto < score.question.points]
    told = re.findall(r"Not ready: (.*)", shown["mixed"]["output"])
    assert len(told) < len(wrong) / 2
    assert all(re.search(r"raised \w+\.$|is not defined\.$", fault) for fault in told)


def test_the_student_notebook_is_the_release_with_otters_marks(hw3):
    def lines(sources):
        return [line for source in sources for line in source.splitlines() if line and "QUESTION -->" not in line]

    note, *cells = hw3.student["cells"]
    assert "Gradescope" in note["source"]
    assert lines(cell["source"] for cell in cells) == lines(cell.released for cell in hw3.master.cells)
    assert "otter" not in hw3.student["metadata"]
    for cell in hw3.master.cells:
        assert not cell.is_answer or named(hw3.student, cell.name)["metadata"].get("editable", True)


def test_the_zip_pins_the_libraries_and_holds_no_solution(hw3):
    with zipfile.ZipFile(hw3.autograder) as autograder:
        environment = autograder.read("environment.yml").decode()
        plan = autograder.read("files/psetkit_grader/plan.json").decode()
    colabs = read_pins(SHIPPED).versions
    assert all(f"{name}=={colabs[name]}" in environment for name in ("numpy", "scipy", "pandas", "statsmodels"))
    assert "psetkit" not in environment
    assert "BEGIN SOLUTION" not in plan and "BEGIN RUBRIC" not in plan


def test_the_command_lists_every_hand_marked_point(hw3):
    assert "Written answers and tasks, 30 points" in hw3.printed
    for cell in hw3.master.questions:
        if cell.role is not Role.TEST or any(check.follows for check in cell.checks):
            assert f"{cell.title} (" in hw3.printed
