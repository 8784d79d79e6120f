"""The same submissions through psetkit and through the real nbgrader commands."""

import csv
import shutil
from pathlib import Path

import nbgrader
import pytest
from building import (
    Scratch,
    answer,
    cell,
    code,
    named,
    notebook,
    plain_test,
    read,
    scores,
    supplied,
    text,
    write,
    written,
)
from nbgrader.api import Gradebook as StockGradebook

pytestmark = pytest.mark.slow

EXAMPLE = Path(nbgrader.__file__).parent / "docs/source/user_guide"

SETTINGS = """
c.CourseDirectory.source_directory = "masters"
c.CourseDirectory.submitted_directory = "inbox"
c.CourseDirectory.autograded_directory = "marked"
c.CourseDirectory.directory_structure = "{nbgrader_step}/{assignment_id}/{student_id}"
c.CourseDirectory.db_url = "sqlite:///book.db"
c.IncludeHeaderFooter.header = "masters/header.ipynb"
c.IncludeHeaderFooter.footer = "masters/footer.ipynb"
c.ClearSolutions.begin_solution_delimeter = "OPEN KEY"
c.ClearSolutions.end_solution_delimeter = "CLOSE KEY"
c.ClearHiddenTests.begin_test_delimeter = "OPEN SECRET"
c.ClearHiddenTests.end_test_delimeter = "CLOSE SECRET"
c.Autograde.exclude_overwriting = {"ps": ["mine.py"]}
"""
AUTOTESTS = """
python3:
    setup: "from hashlib import sha1"
    hash: 'sha1({{snippet}}.encode("utf-8")+b"{{salt}}").hexdigest()'
    dispatch: "type({{snippet}})"
    normalize: "str({{snippet}})"
    check: 'assert {{snippet}} == \"\"\"{{value}}\"\"\", \"\"\"{{message}}\"\"\"'
    success: "print('Fine')"
    templates:
        default:
            - test: "{{snippet}}"
              fail: "{{snippet}} is wrong"
"""
FIRST = [
    supplied("load", "from helper import twice\nrows = open('tables/rows.txt').read().split()"),
    code("offset = 0"),
    cell("code", "def f(x):\n    # OPEN KEY\n    return twice(x) + offset\n    # CLOSE KEY", "f", solution=True),
    plain_test("visible", 1, "assert f(0) == 0\n# OPEN SECRET\nassert f(len(rows)) == 6\n# CLOSE SECRET"),
    plain_test("partial", 3, "sum(f(n) == 2 * n for n in (0, 1, 2)) * 1.0"),
    plain_test("unscored", 0, "assert f(1) == 2"),
    plain_test("automatic", 2, "### AUTOTEST f(5)\n### HASHED AUTOTEST f(6)"),
    cell(
        "markdown",
        "Tidy up.\n=== BEGIN MARK SCHEME ===\nKey\n=== END MARK SCHEME ===",
        "task",
        task=True,
        locked=True,
        points=4,
    ),
]
SECOND = [
    cell("code", "y = 1", "y", solution=True),
    plain_test("second", 8, "assert y == 1"),
    plain_test("module", 1, "import mine\nassert mine.value == 1"),
    cell("markdown", "Model", "essay", solution=True, grade=True, points=16),
]


def stock_scores(url, assignment="ps"):
    with StockGradebook(url) as gradebook:
        return {
            (submission.student.id, each.name, grade.name): (grade.auto_score, grade.manual_score)
            for submission in gradebook.assignment_submissions(assignment)
            for each in submission.notebooks
            for grade in each.grades
        }


def test_a_plain_course_that_uses_every_feature_gets_nbgraders_scores(tmp_path):
    course = Scratch(tmp_path, plain=True, settings=SETTINGS)
    for name, content in {
        "autotests.yml": AUTOTESTS,
        "masters/header.ipynb": {**notebook([text("Header") | {"id": "head"}])},
        "masters/footer.ipynb": notebook([code("footer = 1") | {"id": "foot"}]),
        "masters/ps/first.ipynb": notebook(FIRST),
        "masters/ps/second.ipynb": notebook(SECOND),
        "masters/ps/helper.py": "def twice(x):\n    return 2 * x\n",
        "masters/ps/mine.py": "value = None\n",
        "masters/ps/tables/rows.txt": "a b c",
    }.items():
        write(tmp_path / name, content)
    course.command("nbgrader", "generate_assignment", "ps")
    for student, body in {"right": "2 * x", "partly": "x * x", "blank": None, "one_missing": "twice(x)"}.items():
        folder = shutil.copytree(tmp_path / "release/ps", tmp_path / "inbox/ps" / student)
        first, second = read(folder / "first.ipynb"), read(folder / "second.ipynb")
        if body:
            named(first, "f")["source"] = f"def f(x):\n    return {body}"
            named(second, "y")["source"], named(second, "essay")["source"] = "y = 1", "Mine"
            write(folder / "mine.py", f"value = {int(student == 'right')}\n")
            write(folder / "helper.py", "twice = None  # The master's copy must win.\n")
        write(folder / "first.ipynb", first)
        write(folder / "second.ipynb", second)
    (tmp_path / "inbox/ps/one_missing/second.ipynb").unlink()
    course.command("nbgrader", "autograde", "ps")
    url = f"sqlite:///{tmp_path}/book.db"
    with StockGradebook(url) as gradebook:
        gradebook.find_grade("essay", "second", "ps", "right").manual_score = 12
        gradebook.db.commit()
        expected = stock_scores(url)
        gradebook.find_grade("second", "second", "ps", "right").auto_score = -1
        gradebook.db.commit()
    before = {
        path: path.read_bytes()
        for folder in ("masters", "inbox", "release")
        for path in (tmp_path / folder).rglob("*.*")
    }

    grades = course.grade()
    # This student handed in files of their own, which may hold the essay.
    assert stock_scores(url) == expected | {("one_missing", "second", "essay"): (None, None)}
    assert {student: each.points for student, each in grades.items()} == {
        "right": 27,
        "partly": 10,
        "blank": 0,
        "one_missing": 6,
    }
    assert before == {path: path.read_bytes() for path in before}
    course.command("nbgrader", "generate_feedback", "ps")
    assert len(list(tmp_path.glob("feedback/ps/*/first.html"))) == 4


def test_nbgraders_own_example_course(tmp_path):
    settings = f"""
c.CourseDirectory.source_directory = {str(EXAMPLE / "source")!r}
c.CourseDirectory.submitted_directory = {str(EXAMPLE / "submitted")!r}
c.IncludeHeaderFooter.header = {str(EXAMPLE / "source/header.ipynb")!r}
"""
    course = Scratch(tmp_path, plain=True, settings=settings, assignment="ps1")
    course.grade()
    course.command("nbgrader", "export")
    with (tmp_path / "grades.csv").open() as file:
        assert {row["student_id"]: row["score"] for row in csv.DictReader(file)} == {
            "bitdiddle": "1.5",
            "hacker": "3.0",
        }


QUIRKS = {
    "warns": ("__import__('warnings').warn('careful')", 2),
    "false": ("False", 0),
    "negative": ("-1", 0),
    "nan": ("float('nan')", 0),
    "true": ("True", 2),
    "text": ("'done'", 2),
    "numpy": ("__import__('numpy').float64(0.5)", 0.5),
}


@pytest.mark.parametrize("options", [(), ("--unconfined",)])
def test_nbgraders_quirks_are_not_copied_and_a_test_that_the_reference_fails_is_no_zero(tmp_path, options):
    tests = [plain_test(name, 2, f"x or ({source})") for name, (source, _) in QUIRKS.items()]
    tests += [plain_test("too_many", 2, "3"), plain_test("needs_a_library", 2, "import not_installed")]
    course = Scratch(tmp_path, [answer("a", "x = True"), *tests, written("w", 1, "Text")], plain=True)
    course.command("nbgrader", "generate_assignment", "ps")
    course.submit("s", course.filled(a="x = False"))
    grade = course.grade(*options)["s"]
    assert scores(grade) == {name: points for name, (_, points) in QUIRKS.items()} | dict.fromkeys(
        ["too_many", "needs_a_library", "w"], 0
    )
    assert [score.question.name for score in grade.scores if score.pending] == ["too_many", "needs_a_library"]


def test_another_language_gets_a_clear_message(tmp_path):
    course = Scratch(tmp_path, [], plain=True)
    kernel = {"name": "ir", "display_name": "R", "language": "R"}
    write(tmp_path / "source/ps/ps.ipynb", notebook([answer("a", "x <- 1")]) | {"metadata": {"kernelspec": kernel}})
    course.submit("s", "{}")
    assert "written in R" in course.run("grade", "ps", succeeds=False)
    kernel |= {"language": "julia"}
    write(tmp_path / "source/ps/ps.ipynb", notebook([answer("a", "x = 1")]) | {"metadata": {"kernelspec": kernel}})
    assert "is written in julia" in course.run("grade", "ps", succeeds=False)
