"""Files that hold solutions go neither to students nor to their code, and ordinary files do."""

import gzip
import hashlib
import io
import json
import zipfile

import numpy as np
import pytest
from building import answer, judged, mentions, notebook, plain_test, supplied, text, write, written
from lms.conftest import Desk
from matplotlib import rc_context
from matplotlib.figure import Figure

from psetkit.course.folder import Course
from psetkit.grading.solution_files import SolutionFinder, references_of
from psetkit.notebooks.loading import load_assignment
from psetkit.sandbox.start import course_runner

MODEL = "The prior acts as four earlier tosses, half of them heads, so it pulls the mean."
WORKING = "post_mean = (prior + heads) / (2 * prior + tosses)"
HIDDEN = "assert double(313131) == 626262 and double(42.7404) == 85.4808"
DEPTHS = b"depth\n3.141\n12.718\n7.3891\n"
CELLS = [
    text("The class's replies are in answers.csv."),
    supplied("setup", "import numpy as np\nimport tools\nprior, heads, tosses = 2, 7, 10"),
    answer("a", f"{WORKING}\ncount = 42\ndeepest = np.loadtxt('depths.txt', skiprows=1).max()"),
    answer("b", "curve = np.sqrt(np.arange(200) + 0.3)\ndef double(x):\n    return 2 * x"),
    judged("t", 4, "for x in ('post_mean', 'count', 'deepest'): check.value(x)\ncheck.value('curve', shape=(200,))"),
    plain_test("u", 1, f"### BEGIN HIDDEN TESTS\n{HIDDEN}\n### END HIDDEN TESTS"),
    answer("c", "total = 48213\nvariance = '1/(1/tau^2 + N/sigma^2)'"),
    judged(
        "v", 2, "check.value('total')\ncheck.formula('variance', over={'tau': (1, 2), 'N': (1, 9), 'sigma': (1, 2)})"
    ),
    written("why", 1, MODEL),
]


def saved(save):
    save(buffer := io.BytesIO())
    return buffer.getvalue()


def pdf(words):
    figure = Figure()
    figure.text(0, 0.5, words, size=6)
    with rc_context({"pdf.use14corefonts": True}):
        return saved(lambda buffer: figure.savefig(buffer, format="pdf"))


def zipped(name, content):
    def save(buffer):
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(name, content)

    return saved(save)


LEAKS = {
    "answers.txt": "",
    "solution.py": "",
    "ps-solutions.pdf": b"%PDF scanned",
    "PS1AnswerKey.png": b"\x89PNG",
    "ps_key.docx": "",
    "Solutions/1.txt": "",
    "ps.html": "",
    "notes.txt": "Part one comes to 0.6429.",
    "windows.txt": "About 0.64286".encode("utf-16"),
    "values.json": '{"count": 42}',
    "tools.py": "POST_MEAN = 0.643",
    "scratch.py": "count=42  # checked",
    "old.py": f"def work():\n    {WORKING.replace(' ', '')}",
    "reference.py": "def double(n):\n    return n + n",
    "tests.py": HIDDEN,
    "marked.R": "### BEGIN SOLUTION",
    "handout.pdf": pdf(MODEL),
    "page.html": "<p>" + WORKING.replace("heads", "<span>heads</span>").replace("+", "&#43;"),
    "notes.docx": zipped("word/document.xml", f"<w:p><w:t>{MODEL[:20]}</w:t><w:t>{MODEL[20:]}</w:t></w:p>"),
    "extras.zip": zipped("draft.ipynb", json.dumps(notebook([supplied("a", WORKING)]))),
    "more.zip": zipped("solution.py", ""),
    "log.txt.gz": gzip.compress(b"0.6428571"),
    "result.npy": saved(lambda buffer: np.save(buffer, np.sqrt(np.arange(200) + 0.3))),
    "data/results.csv": "post_mean,0.642857",
    **dict.fromkeys(["ps_sol.pdf", "KEY.pdf", "hw1_key.pdf", "ans.txt", "answersheet.png", "instructor/a.txt"], ""),
    **dict.fromkeys(["solutions_v2.xlsx", "solutions_fall2024.csv", "answers_old.json"], ""),
    **{f"list{n}.md": f"{start} post_mean = 0.643" for n, start in enumerate(["3.", "-", "Q1", "a)", "  *"])},
    "indented.md": "    post_mean = 0.643",
    "table.md": "| post_mean | 0.643 |",
    "whole.txt": "Q2 is 48213.",
    "formula.txt": "Q3: 1/(1/tau^2 + N/sigma^2)",
    "asserted.txt": "It gives 85.4808.",
}
ORDINARY = {
    "depths.txt": DEPTHS,
    "answers.csv": "name,reply\nA,yes",
    "survey_answers.csv": "reply\nyes",
    "buffer_solutions.csv": "ph\n7.012",
    "resolution.txt": "300",
    "map_key.txt": "M means magnitude.",
    "tools.py": "import numpy as np\nPI = 3.14159\ndef size(items):\n    count = 42\n    return 2 * len(items)",
    "starter.py": "def double(x):\n    raise NotImplementedError",
    "README.md": "Set `post_mean` and `count`. The solution is due on Friday.",
    "long.csv": "kind,value\ncount,42\ncount,17",
    "damaged.zip": b"PK\x03\x04 cut short",
    "handout.pdf": pdf("Toss a coin ten times."),
}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("files") / "course", CELLS)
    for name, content in ORDINARY.items():
        write(desk.root / "source/ps" / name, content)
    desk.do("release")
    return desk


@pytest.fixture(scope="module")
def finder(released):
    course = Course.open(released.root)
    assignment = load_assignment(course, "ps")
    with course_runner(course, ["ps"]) as runner:
        return SolutionFinder(course, assignment, references_of(assignment, runner))


@pytest.mark.parametrize("name", LEAKS)
def test_a_likely_leak_is_found(finder, name):
    content = LEAKS[name]
    assert finder.suspects({name: content.encode() if isinstance(content, str) else content})


def test_ordinary_files_are_released(released):
    assert {path.name for path in (released.root / "release/ps").iterdir()} == {*ORDINARY, "ps.ipynb"}


@pytest.mark.parametrize("digits", [4, 6, 17])
def test_random_tables_raise_no_alarm_although_some_hold_an_answers_digits(finder, digits):
    rng = np.random.default_rng(digits)
    tables = [rng.uniform(0, rng.choice([1, 15]), size) for size in [30, 300, 3000] * 10 + [50_000]]
    files = {f"{place}.csv": "\n".join(f"{x:.{digits}g}" for x in each).encode() for place, each in enumerate(tables)}
    assert any(np.any(abs(each - 9 / 14) < 5e-5) for each in tables)
    assert finder.suspects(files) == {}


def test_release_and_publish_stop_until_the_file_is_named(released, tmp_path):
    desk = released.copy(tmp_path)
    write(desk.root / "source/ps/notes.txt", LEAKS["notes.txt"])
    write(desk.root / "data/d.csv", data := LEAKS["data/results.csv"].encode())
    settings = f"DATA = {{'d.csv': {hashlib.sha256(data).hexdigest()!r}}}\nASSIGNMENTS = {{'ps': {{'data': ['d.csv']"
    write(desk.root / "course_config.py", settings + "}}")
    for command in (["release"], ["publish", tmp_path / "public", "ps"]):
        printed = desk.do(*command, succeeds=False)
        assert mentions(printed, "notes.txt", "solutions", "`post_mean`")
        assert '["for_students"] = ["data/d.csv"]' in printed
    assert not (tmp_path / "public").exists() and not (desk.root / "release/ps/notes.txt").exists()
    write(desk.root / "course_config.py", settings + ", 'for_students': ['notes.txt', 'data/d.csv']}}")
    desk.do("release")
    desk.do("publish", tmp_path / "public", "ps")
    assert (tmp_path / "public/ps/notes.txt").exists()


def test_grading_supplies_none_of_them_and_stops_if_the_master_needs_one(released, tmp_path):
    desk = released.copy(tmp_path)
    for name in ("notes.txt", "scratch.py", "solution.py"):
        write(desk.root / "source/ps" / name, LEAKS[name])
    desk.submit("s", desk.filled(a="import os\nprint(sorted(filter(os.path.isfile, os.listdir())))"))
    desk.do("grade", "ps")
    assert str(sorted(ORDINARY)) in json.dumps(desk.graded("s"))
    write(desk.root / "source/ps/tools.py", "count = 42")
    assert "must not see" in desk.do("grade", "ps", succeeds=False)
    with (desk.root / "nbgrader_config.py").open("a") as config:
        config.write("get_config().Psetkit.for_students = {'ps': ['tools.py']}")
    desk.do("grade", "ps")


def test_grading_stops_if_the_master_finds_one_without_naming_it(tmp_path):
    test = plain_test("t", 1, "import glob\nassert x == int(open(glob.glob('*.txt')[0]).read())")
    desk = Desk(tmp_path, [answer("a", "x = 5"), test])
    write(tmp_path / "source/ps/answers.txt", "5")
    desk.submit("s", notebook([answer("a", "x = 5"), test]))
    assert "answers.txt would go to students" in desk.do("grade", "ps", succeeds=False)


@pytest.mark.parametrize(
    ("solution", "name", "content"),
    [
        ("x = 2 / 3\npath = 'out.csv'\nopen(path, 'w').write(str(x))", "out.csv", "0.67"),
        ("x = 2 / 3\nimport pickle\npickle.dump(x, open('state.bin', 'wb'))", "state.bin", b"\x80\x04"),
        ("from solution import x", "solution.py", "x = 2 / 3"),
        ("from parts import x", "parts.py", "def x():\n    return 7"),
        ("x = 2 / 3 + 0 * 4", "ps-solutions.ipynb", notebook([text("See the lecture.")])),
        ("x = 2 / 3 + 0 * 4", "draft.ipynb", notebook([supplied("a", "x = 2 / 3 + 0 * 4")])),
    ],
)
def test_what_a_solution_writes_or_imports_and_a_solved_notebook_stop_a_release(tmp_path, solution, name, content):
    desk = Desk(tmp_path, [answer("a", solution), plain_test("t", 1, "assert x")])
    write(tmp_path / "source/ps" / name, content)
    assert f"{name} would go to students" in desk.do("release", succeeds=False)


def test_a_right_answer_that_reads_a_withheld_file_goes_to_a_person(tmp_path):
    solution = "x = int(open('d.txt').read())\nopen('log.txt', 'w').write('done')"
    desk = Desk(tmp_path, cells := [answer("a", solution), plain_test("t", 1, "assert x == 5")])
    for name in ("d.txt", "survey_answers.txt"):
        write(tmp_path / "source/ps" / name, "5")
    desk.submit("one", notebook(cells))
    desk.submit("two", notebook([answer("a", solution.replace("d.txt", "survey_answers.txt")), cells[1]]))
    assert "likely solutions (see `for_students`)\n  survey_answers.txt\n" in desk.do("grade", "ps")
    assert {student: grade.score for student, grade in desk.grades().items()} == {"one": 1, "two": None}


def test_a_file_that_only_a_hidden_test_reads_is_no_input(tmp_path):
    hidden = "### BEGIN HIDDEN TESTS\nassert abs(x - float(open('ref.txt').read())) < 1e-4\n### END HIDDEN TESTS"
    desk = Desk(tmp_path, [answer("a", "x = 14 / 3"), judged("t", 1, "check.value('x')"), plain_test("u", 1, hidden)])
    write(tmp_path / "source/ps/ref.txt", "4.66667")
    assert "ref.txt would go to students" in desk.do("release", succeeds=False)


def test_a_solution_that_writes_one_file_makes_no_other_suspect_and_no_wrong_answer_doubtful(tmp_path):
    solution = "import os\nx = len(os.listdir('docs'))\nopen('out.txt', 'w').write('done')"
    desk = Desk(tmp_path, cells := [answer("a", solution), plain_test("t", 1, "assert 0 < x < 5")])
    for name in ("docs/a.txt", "docs/b.txt", "out.txt"):
        write(tmp_path / "source/ps" / name, "text")
    desk.submit("wrong", notebook([answer("a", f"{solution}\nx = 9"), cells[1]]))
    assert "`for_students`)\n  out.txt\n" in desk.do("grade", "ps")
    assert desk.grades()["wrong"].score == 0


def test_stock_nbgrader_releases_none_of_them(tmp_path):
    desk = Desk(tmp_path, CELLS)
    write(tmp_path / "source/ps/old.py", LEAKS["old.py"])
    assert "old.py would go to students" in desk.command("nbgrader", "generate_assignment", "ps", succeeds=False)
    assert not list(tmp_path.glob("release/*/*"))
