"""A plain nbgrader course through the real otter commands, and the command's refusals."""

import random
import subprocess
import sys
import zipfile
from types import SimpleNamespace

import pytest
from building import (
    Scratch,
    answer,
    code,
    judged,
    mentions,
    named,
    notebook,
    plain_test,
    read,
    scores,
    text,
    write,
    written,
)

from psetkit.checks.verdicts import Outcome, Verdict
from psetkit.course.folder import Course
from psetkit.errors import PsetkitError
from psetkit.notebooks.loading import load_assignment
from psetkit.otter import building
from psetkit.otter.grading import by_part
from psetkit.otter.otter_master import otter_master

pytestmark = pytest.mark.slow

CELLS = [
    code("# Ignore warnings\nimport os\nimport random"),
    answer("first", "os.mkdir('made')\nx = sum(map(int, open('data/numbers.txt')))"),
    plain_test("sum", 2, "assert x > 0\n### BEGIN HIDDEN TESTS\nassert x == 6\n### END HIDDEN TESTS"),
    answer("second", "x = [1, 4, 9]"),
    plain_test("squares", 3, "sum(a == b for a, b in zip(x, [1, 4, 9]))"),
    answer("third", "draw = random.random()"),
    judged("seeded", 1, "check.value('draw')\ncheck.judge('draw', by=lambda answer, key: answer == key)"),
    answer("fourth", "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.xlabel('day')\nplt.ylabel('rain');"),
    judged("figure", 1.5, "check.figure()"),
    text("Why?"),
    written("why", 4, "Because the squares grow."),
]
PICTURE = "from IPython.display import SVG\nSVG('<svg xmlns=\"http://www.w3.org/2000/svg\"/>')"


@pytest.fixture(scope="module")
def plain(otter_run, tmp_path_factory):
    course = Scratch(tmp_path_factory.mktemp("course"), CELLS, plain=True)
    write(course.root / "source/ps/data/numbers.txt", "1\n2\n3\n")
    printed = course.run("otter", "ps", "--feedback")
    folder = course.root / "otter" / "ps"
    right, blank, mixed = (read(folder / name) for name in ("ps-solved.ipynb", "student/ps.ipynb", "ps-solved.ipynb"))
    named(mixed, "first")["source"] = "x = 5"
    named(mixed, "second")["source"] = "from mine import x"
    named(mixed, "fourth")["source"] = PICTURE
    mixed["cells"].remove(named(mixed, "squares"))
    for name, submission in {"right": right, "blank": blank, "mixed": mixed}.items():
        course.submit(name, submission)
    with zipfile.ZipFile(upload := course.root / "mixed.zip", "w") as archive:
        archive.write(course.root / "submitted/mixed/ps/ps.ipynb", "ps.ipynb")
        archive.write(course.submit("mixed", "x = [1, 4, 8]", "mine.py"), "mine.py")
    autograder, damaged = folder / "ps-autograder.zip", course.root / "damaged.zip"
    with zipfile.ZipFile(autograder) as old, zipfile.ZipFile(damaged, "w") as new:
        for name in old.namelist():
            new.writestr(name, b"6\n" if name.endswith("numbers.txt") else old.read(name))
    other = notebook([answer("fourth", CELLS[7]["source"]), text("Another homework.")])
    other["metadata"]["psetkit"] = {"assignment": "ps2"}
    needy = read(folder / "ps-solved.ipynb")
    named(needy, "third")["source"] = "import absent\ndraw = absent.draw()"
    jobs = {"right": right, "blank": blank, "mixed": upload, "other": other, "library": needy}
    results = otter_run({name: (autograder, each) for name, each in jobs.items()} | {"damaged": (damaged, blank)})
    return SimpleNamespace(course=course, folder=folder, printed=printed, otter=results, ours=course.grade())


@pytest.mark.parametrize(
    ("student", "points"), [("right", [2, 3, 1, 1.5]), ("mixed", [0, 2, 1, 0]), ("blank", [0, 0, 0, 0])]
)
def test_equal_points_with_a_reused_name_partial_credit_and_unseeded_draws(plain, student, points):
    questions = ["sum", "squares", "seeded", "figure"]
    assert [plain.otter[student][name]["score"] for name in questions] == points
    assert [scores(plain.ours[student])[name] for name in questions] == points


def test_points_lost_to_a_missing_library_go_to_a_person(plain):
    listed = plain.otter["library"]["marking_by_hand"]["output"]
    assert mentions(listed, "seeded", 1, "third", "library")
    assert "needs a library" not in plain.otter["mixed"]["marking_by_hand"]["output"]


def test_a_figure_that_cannot_be_read_goes_to_a_person(plain):
    assert "figure, up to 1.5 more points" in plain.otter["mixed"]["marking_by_hand"]["output"]
    assert "up to" not in plain.otter["right"]["marking_by_hand"]["output"]
    assert "why (4)" in plain.printed
    assert "Because the squares grow." in (plain.folder / "marking.md").read_text()


def test_changed_data_is_reported_and_not_used(plain):
    assert "data/numbers.txt has the wrong SHA-256" in plain.otter["damaged"]["Public Tests"]["output"]
    assert "Every question needs marking" in plain.otter["damaged"]["marking_by_hand"]["output"]


def test_another_assignments_notebook_earns_nothing_and_is_told_why(plain):
    assert "is ps2, not ps" in plain.otter["other"]["Public Tests"]["output"]
    assert not any(test.get("score") for test in plain.otter["other"].values())


def test_feedback_waits_for_published_grades_and_quotes_no_hidden_test(plain):
    assert plain.otter["mixed"]["sum"]["visibility"] == "after_published"
    assert "== 6" not in str(plain.otter["mixed"])


def test_students_get_the_files_that_the_notebook_asks_for(plain):
    student = plain.folder / "student"
    files = {path.relative_to(student).as_posix() for path in student.rglob("*") if path.is_file()}
    assert files == {"ps.ipynb", "data/numbers.txt"}
    assert "put `data/numbers.txt` beside it" in read(student / "ps.ipynb")["cells"][0]["source"]
    assert (plain.course.root / "otter" / ".gitignore").read_text() == "*\n"


@pytest.mark.parametrize(("folder", "message"), [("release/ps", "own folders"), (".", "already holds other")])
def test_unsafe_output_folders_are_refused(plain, folder, message):
    with pytest.raises(PsetkitError, match=message):
        building.output_folder(Course.open(plain.course.root), "ps", plain.course.root / folder)


@pytest.mark.parametrize("marker", ["# IGNORE", "# SEED"])
def test_a_line_that_otter_would_drop_is_refused(tmp_path, marker):
    Scratch(tmp_path, [code(f"size = 3  {marker}\nother = 4")], plain=True)
    (master,) = load_assignment(Course.open(tmp_path), "ps").masters
    with pytest.raises(PsetkitError, match=marker):
        building._assign(master, otter_master(master, {}, [], generate=False), {})


def test_without_otter_the_message_names_the_extra(tmp_path):
    program = "import sys; sys.modules['otter'] = None; from psetkit.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", program, "otter", "ps"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert "psetkit[otter]" in done.stderr


def test_parts_keep_their_verdicts_when_a_check_gives_just_one():
    generator = random.Random(1)
    for _ in range(200):
        points, verdicts, expected = [], [], []
        for check in range(generator.randint(1, 5)):
            worth, count = generator.choice([0.5, 1, 7]), generator.randint(1, 6)
            points += [worth / count] * count
            if generator.random() < 0.4:
                verdicts.append(Verdict(str(check), worth, Outcome.NEEDS_PERSON))
                expected += verdicts[-1:] * count
            else:
                verdicts += [Verdict(f"{check}.{part}", worth / count, Outcome.PASSED) for part in range(count)]
                expected += verdicts[-count:]
        assert by_part(points, verdicts) == expected
