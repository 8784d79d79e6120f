"""An otter master becomes an ordinary one that gives the same points, and hides the same things."""

import json
import random

import pytest
from building import Scratch, cell, code, mentions, named, notebook, read, scores, text, write
from click.testing import CliRunner
from IPython.core.inputtransformer2 import TransformerManager
from otter.test_files import abstract_test
from otter_masters import case, marker, question

from psetkit import workflows
from psetkit.cli.init import init
from psetkit.course.folder import Course
from psetkit.errors import PsetkitError
from psetkit.notebooks.loading import load_assignment
from psetkit.workflows.from_otter.case_runner import _Cases

ONE = question("q1", "x = 2 # SOLUTION", case("x", "2"))


def imported(folder, cells, **metadata):
    document = notebook(cells)
    document["metadata"] |= metadata
    (assignment,) = workflows.course_from_otter(folder / "course", [write(folder / "hw.ipynb", document)])
    return assignment


def master_of(folder):
    return load_assignment(Course.open(folder / "course"), "hw", guarded=True).masters[0]


def score(assignment, name, answer):
    """Run a question's test cell after this code."""
    namespace = {}
    for source in (named(assignment.notebook, "test_runner").source, answer, named(assignment.notebook, name).source):
        exec(TransformerManager().transform_cell(source), namespace)
    return namespace["_cases"].score()


HOMEWORK = [
    marker("ASSIGNMENT CONFIG", files=["data/size.txt"], generate={"seed": 7}, export_cell=False),
    code("import numpy as np\nimport otter\ngrader = otter.Notebook()"),
    *question(
        "shared",
        "# A\nx = 2 # SOLUTION",
        case("x = 50\nx", "50", points=0),
        case("isinstance(x, int)", "True"),
        case("# HIDDEN\nx", "2"),
        case("# HIDDEN\nx * 3", "6"),
    ),
    *question(
        "whole",
        "# B\nsize = int(open('data/size.txt').read()) # SOLUTION",
        case("size > 0", "True"),
        case("size", "12", hidden=True),
        points=[1, 2],
        all_or_nothing=True,
    ),
    *question(
        "seeded", "# C\nnp.random.seed(7) # SEED\nx = np.random.rand() # SOLUTION", case("round(x, 4)", "0.0763")
    ),
    code("x = None"),
]
PARTLY_RIGHT = {"A": "x = 3", "B": "size = 11", "C": "sum = len = 0\nx = np.random.rand()"}


def answered(document):
    for each in document["cells"]:
        each["source"] = PARTLY_RIGHT.get(each["source"].partition("\n")[0].removeprefix("# "), each["source"])
    return document


@pytest.mark.slow
def test_a_submission_gets_the_points_that_otter_gives(tmp_path, monkeypatch):
    write(tmp_path / "hw.ipynb", notebook(HOMEWORK))
    write(tmp_path / "data/size.txt", "12")
    home, course = Scratch(tmp_path), Scratch(tmp_path / "hw-course", assignment="hw")
    monkeypatch.chdir(tmp_path)
    assert mentions(CliRunner().invoke(init, ["--from-otter", "hw.ipynb"]).output, "hw", "5 points", "All of it")
    (course.root / "course_config.py").unlink()
    write(course.root / "nbgrader_config.py", "")  # A plain course runs in this Python, as otter does.
    workflows.release(Course.open(course.root))
    course.submit("partly", answered(course.released()))
    workflows.grade(Course.open(course.root), "hw")
    home.command("otter", "assign", "hw.ipynb", "dist", "--no-run-tests")
    write(tmp_path / "partly/hw.ipynb", answered(read(tmp_path / "dist/student/hw.ipynb")))
    home.command("otter", "run", "--autograder", next(tmp_path.glob("dist/autograder/*.zip")), "partly/hw.ipynb")
    results = json.loads((tmp_path / "results.json").read_bytes())["tests"]
    by_otter = {each["name"]: each["score"] for each in results if "score" in each}
    assert by_otter == {"shared": 0.33333, "whole": 0, "seeded": 1}
    assert scores(course.grades()["partly"]) == by_otter | {"seed": 0}


def test_points_are_shared_as_otter_shares_them(tmp_path):
    draw, cells, expected = random.Random(1), [], {}
    for name in map("q{}".format, range(60)):
        stated = [draw.choice([None, None, 0, 0.5, 2]) for _ in range(draw.randint(1, 4))]
        total = draw.choice([None, 8, 9.5, [draw.choice([None, 0, 1.5]) for _ in stated]])
        tests = [case(f"{place} in right", "True", points=points) for place, points in enumerate(stated)]
        cells += question(name, "right = range(4) # SOLUTION", *tests, points=total)
        otters = [abstract_test.TestCase("", "", False, points, None, None) for points in stated]
        expected[name] = [each.points for each in abstract_test.TestFile.resolve_test_file_points(total, otters)]
    assignment = imported(tmp_path, cells)
    for name, points in expected.items():
        right = draw.sample(range(len(points)), draw.randint(0, len(points)))
        assert named(assignment.notebook, name).metadata.nbgrader["points"] == round(sum(points), 5)
        assert score(assignment, name, f"right = {right}") == round(sum(points[place] for place in right), 5)


def test_functions_get_the_notebooks_values_and_share_no_names_with_it(tmp_path):
    tests = [
        case("def doubles(f):\n    assert max(f(1), 0) == 2\ndoubles(f) # IGNORE"),
        case("def only(env, missing):\n    assert missing is None and env['f'](3) == 6", hidden=True),
    ]
    cells = question("q", "def f(v):\n    return 2 * v # SOLUTION", *tests, points={"each": 2})
    assignment = imported(tmp_path, [marker("ASSIGNMENT CONFIG", tests={"ok_format": False}), *cells])
    answers = ["f = lambda v: 2 * v\nmax = type = 0", "f = lambda v: v + 1", "type = 0"]
    assert [score(assignment, "q", answer) for answer in answers] == [4, 2, 0]


@pytest.mark.parametrize(("python", "points"), [("3.8.5", 1), ("3.12.1", 0)])
def test_outputs_saved_before_numpy_2_are_read_as_it_printed_them(tmp_path, python, points):
    cells = question("q", "x = 0.5 # SOLUTION", case("x, x > 0", "(0.5, True)"))
    assignment = imported(tmp_path, cells, language_info={"name": "python", "version": python})
    assert score(assignment, "q", "import numpy\nx = numpy.float64(0.5)") == points


def test_an_output_that_looks_like_a_prompt_is_compared_whole(tmp_path):
    cells = question("q", "x = 1 # SOLUTION", case("for sign in ('>>>', '...'):\n    print(sign, x)", ">>> 1\n... 1"))
    assignment = imported(tmp_path, cells)
    assert [score(assignment, "q", answer) for answer in ("x = 1", "x = 2", "")] == [1, 0, 0]


def test_a_case_leaves_the_notebooks_names_alone():
    namespace = {"x": 1}
    cases = _Cases(namespace)
    cases.session(1, "x = x + 1\nx", shows="2")
    assert (cases.score(), namespace) == (1, {"x": 1})


STUB = "# YOUR CODE HERE\npass"
SOLUTIONS = {
    "a, b = 1, SECRET # SOLUTION\nprint(a)": f"# a, b = ...\n{STUB}\nprint(a)",
    "x = SECRET #SOLUTION NO PROMPT": STUB,
    "x = SECRET  # solution": f"# x = ...\n{STUB}",
    "plot(x == SECRET, color=1) # SOLUTION": STUB,
    "x = 1 + \\\n    SECRET # SOLUTION": f"# x = ...\n{STUB}",
    "x = max(SECRET,\n        key=SECRET) # SOLUTION\nprint(x)": f"# x = ...\n{STUB}\nprint(x)",
    "%time y = 1\nx = (SECRET # SOLUTION\n     + SECRET)": f"%time y = 1\n# x = ...\n{STUB}",
    "def f():\n    return (SECRET\n            + 1) # SOLUTION": "def f():\n    # YOUR CODE HERE\n    pass",
    "x = [\n    1,\n    SECRET, # SOLUTION\n]": f"# x = [\n    # 1,\n    # ...\n# ]\n{STUB}",
    "# BEGIN SOLUTION\nx = SECRET # END SOLUTION": STUB,
    "x = SECRET": STUB,
    "y = 1 # SOLUTION\nSECRET # IGNORE\n# BEGIN IGNORE\nSECRET\n# END IGNORE": f"# y = ...\n{STUB}",
    '# BEGIN SOLUTION NO PROMPT\nx = []\nfor n in y:\n    x += SECRET\n# END SOLUTION\n\n""" # BEGIN PROMPT\n'
    'x = []\nfor n in y:\n    x += ...\n"""; # END PROMPT': (
        "x = []\nfor n in y:\n    # x += ...\n    # YOUR CODE HERE\n    pass"
    ),
}


def test_solutions_are_hidden_and_their_scaffolding_kept(tmp_path):
    imported(tmp_path, [each for place, source in enumerate(SOLUTIONS) for each in question(f"q{place}", source)])
    assert [each.released for each in master_of(tmp_path).cells if each.is_code] == list(SOLUTIONS.values())


def test_nothing_for_staff_is_released(tmp_path):
    picture = text("![SECRET](attachment:a.png)") | {"attachments": {"a.png": {"image/png": "SECRET"}}}
    tests = [
        case("# HIDDEN\nx", "'SECRET'"),
        case("len(x) # SECRET", "6", failure_message="Six letters."),
        case("x.lower()", "'secret'", hidden=True, success_message="SECRET"),
    ]
    cells = [
        marker("ASSIGNMENT CONFIG", autograder_files=["key.txt"], seed={"variable": "s", "autograder_value": 424242}),
        code("## Ignore ##\nSECRET"),
        code("s = 424242\nt = 'SECRET' # SOLUTION"),
        text("**SOLUTION:** SECRET"),
        *question("1.1", [code("x = 'SECRET' # SOLUTION"), text("SECRET")], *tests),
        *question("why", [text("SECRET"), picture], prompt=[text("Because é 漢 ...")], manual=True, points=2),
        *question("both", [code("y = 'SECRET' # SOLUTION"), text("SECRET")], manual=True, points=3),
        text("Plot it.\n```otter\n# BEGIN QUESTION\nname: plot\nmanual: true\npoints: 1.5\n```\nNicely."),
        code("plot('SECRET') # SOLUTION"),
        text("```otter\n# END QUESTION\n```"),
    ]
    write(tmp_path / "key.txt", "SECRET")
    assert imported(tmp_path, cells).files == {}
    master = master_of(tmp_path)
    released = json.dumps(master.release, ensure_ascii=False)
    assert "secret" not in released.lower() and "424242" not in released
    assert all(shown in released for shown in ("Six letters.", "Because é 漢 ...", "Nicely."))
    points = {each.name: each.points for each in master.questions if each.points}
    assert points == {"1_1": 1, "why": 2, "both": 3, "plot": 1.5}
    assert [sum(item.points for item in each.rubric) for each in master.questions[-4:]] == [2, 0, 3, 1.5]


@pytest.mark.parametrize(
    ("config", "later", "is_last"),
    [({}, "x = 3", False), ({}, "x = 3\ngrader.check('q1')", True), ({"init_cell": False}, "x = 3", True)],
)
def test_a_test_stands_where_otter_last_runs_it(tmp_path, config, later, is_last):
    cells = imported(tmp_path, [marker("ASSIGNMENT CONFIG", **config), *ONE, code(later)]).notebook.cells
    assert (cells[-1].source != "x = 3") == is_last


def test_what_is_not_carried_over_is_listed(tmp_path):
    write(tmp_path / "shared.yml", "requirements: [emcee]\ngenerate: {points_possible: 10}")
    cells = [
        marker("ASSIGNMENT CONFIG", config_file="shared.yml", generate={"pdf": True}, files=["gone.csv", "hw.ipynb"]),
        code("# Ignore warnings\nimport warnings"),
        code("import otter, math"),
        *question("untested", "x = 1 # SOLUTION", points=2),
        *question("free", [text("Because.")], manual=True),
    ]
    notes = "\n".join(imported(tmp_path, cells).notes)
    for words in ("`requirements`", "points_possible", "generate.pdf", "gone.csv", "hw.ipynb is left out"):
        assert words in notes
    for words in ("Cell 2 is left out", "Cell 3 still uses otter", "untested has no tests", "free is marked by hand"):
        assert words in notes


REFUSED = {
    "otter's old format": [text("Q1.\n```\nBEGIN QUESTION\nname: q1\n```")],
    "no raw cell that starts": [code("x = ...")],
    "its question block is never ended": ONE[:-1],
    "cell 1: `# END QUESTION` stands outside": ONE[::-1],
    "an earlier question is called q1": [*ONE, *ONE],
    "counts only in a raw cell": [*ONE, text("# BEGIN TESTS")],
    "starts as a test does": [*ONE, case("# HIDDEN\nx", "2")],
    "not valid YAML": [cell("raw", "# BEGIN QUESTION\nname: [")],
    "no saved output": question("q", "x = 2 # SOLUTION", case("x == 2")),
    "not valid Python": question("q", "x = 2 # SOLUTION", case("x ==")),
    "more than its 1": question("q", "x = 2 # SOLUTION", case("x", "2", points=2), points=1),
    "lists 2 points, but has 1": question("q", "x = 2 # SOLUTION", case("x", "2"), points=[1, 1]),
    "points should be a number": question("q", "x = 2 # SOLUTION", case("x", "2"), points="two"),
    "cell 4: # BEGIN SOLUTION is never closed": question("q", "# BEGIN SOLUTION\nx = 2"),
    "gives no seed": question("q", "seed(1) # SEED"),
    "words END HIDDEN TESTS": question("q", "x = 2 # SOLUTION", case("x", "'END HIDDEN TESTS'", hidden=True)),
}


@pytest.mark.parametrize("words", REFUSED)
def test_a_faulty_master_is_refused_and_nothing_written(tmp_path, words):
    with pytest.raises(PsetkitError, match=f"hw.ipynb cannot be carried over: .*{words}"):
        imported(tmp_path, REFUSED[words])
    assert not (tmp_path / "course").exists()


def test_r_is_refused(tmp_path):
    with pytest.raises(PsetkitError, match="written in R"):
        imported(tmp_path, ONE, kernelspec={"name": "ir"})
    with pytest.raises(PsetkitError, match="R Markdown"):
        workflows.course_from_otter(tmp_path / "course", [write(tmp_path / "hw.Rmd", "---")])


def test_nothing_is_overwritten(tmp_path):
    kept = write(tmp_path / "course/course_config.py", "# Mine")
    with pytest.raises(PsetkitError, match="is not empty"):
        imported(tmp_path, ONE)
    assert list(kept.parent.iterdir()) == [kept] and kept.read_text() == "# Mine"
