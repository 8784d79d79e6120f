"""One dry run of a Canvas download, read as its students would, and the routes back to each LMS."""

import json
import shutil
import sqlite3
import zipfile
from contextlib import closing

import nbformat
import pytest
from bs4 import BeautifulSoup
from building import Scratch, answer, judged, mentions, plain_test, text, write, written
from reports.conftest import Class

from psetkit import web, workflows
from psetkit.course.folder import Course
from psetkit.grading.drafts import DraftGrader, Status
from psetkit.grading.lending import Lender
from psetkit.grading.reworking import Reworker
from psetkit.notebooks.loading import load_assignment
from psetkit.sandbox.client import Sandbox
from psetkit.sandbox.start import course_runner

CELLS = [
    text("## Mean"),
    answer("mean_code", "mean = 5 / 8", "# slip: Count the prior too, for 0.625.\n# + mean = 0.75"),
    judged("mean", 1, "check.value('mean')"),
    text("## Twice"),
    answer("twice_code", "def times(k):\n    return k * mean"),
    judged("twice", 2, "check.calls('times', cases=[(424242,), (2,)])"),
    text("## Rows"),
    answer("rows_code", "rows = [3, 5, 8]"),
    judged("rows", 3, "check.value('rows', shape=(3,), by_row=True)"),
    text("## Side"),
    answer("side_code", "side = 'left'\nacts = True", "# slip: It leans left.\n# + side, acts = 'right', True"),
    judged("side", 2, "check.choice('side', options=['left', 'right'])\ncheck.value('acts')"),
    text("## Claim"),
    answer("claim_code", "claims = {'a': True}"),
    judged("claim", 1, "check.value('claims[\"a\"]', label='claim A')"),
    text("## Cost"),
    answer("cost_code", "cost = 7.5 if acts else 2.5"),
    judged("cost", 1, "check.value('cost')"),
    text("## Law"),
    answer("c_code", "C = '2*a'"),
    judged("c", 1, "check.formula('C', over={'a': (1, 2)})"),
    text("## Square"),
    answer("square_code", "square = 'C^2'"),
    judged("square", 1, "check.formula('square', over={'a': (1, 2)}, where={'C': 'C'})"),
    text("## Plain"),
    answer("last_code", "last = 2"),
    plain_test("last", 2, "last"),
    text("## Why"),
    written("why", 3, "The prior acts as tosses."),
]
RIGHT = {
    "mean_code": "mean = 0.625",
    "twice_code": "def times(k):\n    return mean * k",
    "rows_code": "rows = [3, 5, 8]",
    "side_code": "side = 'left'\nacts = True",
    "claim_code": "claims = {'a': True}",
    "cost_code": "cost = 7.5",
    "c_code": "C = 'a + a'",
    "square_code": "square = '4*a^2'",
    "last_code": "last = 2",
    "why": "My own words.",
}
DRAFTS = {
    "right": {},
    "chooser": {"side_code": "side = 'right'\nacts = False", "claim_code": "claims = {'a': False}"},
    "slipper": {"mean_code": "mean = 0.75", "why": "YOUR ANSWER HERE"},
    "near": {
        "twice_code": "def times(k):\n    return 1.25",
        "rows_code": "rows = [3, 5, 9]",
        "cost_code": "cost = 7.6",
        "c_code": "C = '3*a'",
        "square_code": "square = '9*a^2'",
        "last_code": "last = 1",
    },
    "far": {
        "twice_code": "seen = []\ndef times(k):\n    seen.append(k)\n    raise type(f'E{k}', (Exception,), {})(k)",
        "rows_code": "rows = 'x' * seen[0]\nprint(seen)",
        "cost_code": "cost = 2.5",
        "c_code": "C = '3*a'",
        "square_code": "square = 'a'",
        "last_code": "last = 0\nraise ValueError(seen)",
        "side_code": "side = 'right'\nacts = False",
    },
    "borrower": {"twice_code": "def times(k):\n    return k + mean", "rows_code": "rows = [3, times(8), 8]"},
    "needy": {"rows_code": "import absent_library\nrows = absent_library.rows()"},
}
SENDERS = [*DRAFTS, "blank", "broken", "guesser"]


def records(course):
    """Everything in the course but caches and the dry run's own pages."""
    paths = [path for path in course.root.rglob("*") if not {".psetkit", "dry-run"} & set(path.parts)]
    with closing(sqlite3.connect(course.root / "gradebook.db")) as database:
        return {path: path.read_bytes() for path in paths if path.is_file()}, list(database.iterdump())


def zipped(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content if isinstance(content, str) else json.dumps(content))
    return path


@pytest.fixture(scope="module")
def dry(tmp_path_factory):
    course = Class(tmp_path_factory.mktemp("dry") / "course", CELLS)
    course.command("nbgrader", "generate_assignment", "ps", "--no-db")
    rows = [f"Student {name.title()},{number},{name},A" for number, name in enumerate(SENDERS, 11)]
    course.do("roster", write(course.root.parent / "list.csv", "\n".join(["Student,ID,SIS Login ID,Section", *rows])))
    start = {name: f"student{name}_{number}_{number + 500}_" for number, name in enumerate(SENDERS, 11)}
    files = {"studentright_11_400_scan.pdf": "%PDF", "stranger_99_599_ps.ipynb": course.filled(**RIGHT)}
    files |= {f"{start[name]}ps.ipynb": course.filled(**RIGHT | cells) for name, cells in DRAFTS.items()}
    files |= {f"{start['blank']}ps.ipynb": course.released(), f"{start['broken']}<b>ps.ipynb": "{"}
    files |= {f"{start['guesser']}{mean}.ipynb": course.filled(mean_code=f"mean = {mean}") for mean in (2, 3)}
    course.download, before = zipped(course.root.parent / "drafts.zip", files), records(course)
    with pytest.MonkeyPatch.context() as patch:
        for kind, method in ((Lender, "outcomes"), (Reworker, "key")):
            patch.setattr(kind, method, lambda *_: pytest.fail("A dry run followed a mistake through."))
        course.printed = course.do("dry-run", "ps", course.download)
    course.is_untouched, course.start = records(course) == before, start
    return course


def page(course, student):
    return BeautifulSoup((course.root / f"dry-run/ps/{student}.html").read_bytes(), "html.parser").main


def told(course, student):
    found = [" ".join(each.get_text().split()) for each in page(course, student).select(".result")]
    return dict(each.split(" ", 1) for each in found)


def test_it_says_right_or_wrong_with_hints_and_no_grade(dry):
    right = told(dry, "right")
    assert right == {
        "Mean": "✓ mean: right",
        "Twice": "✓ times: right",
        "Rows": "✓ rows: right",
        "Side": "– side: not checked in a dry run – acts: not checked in a dry run",
        "Claim": "– claim A: not checked in a dry run",
        "Cost": "✓ cost: right",
        "Law": "✓ C: right",
        "Square": "✓ square: right",
        "Plain": "✓ Right",
    }
    assert told(dry, "slipper") == right | {
        "Mean": "✗ mean: not right yet Hint: Count the prior too, for […].",
        "Twice": "↑ times: depends on earlier work",
        "Why": "○ Still blank",
    }
    assert told(dry, "blank") == dict.fromkeys(right, "○ No answer found") | {"Why": "○ Still blank"}
    assert "This is not a grade" in page(dry, "right").get_text()


def test_no_page_tells_a_near_miss_from_a_wild_one_nor_a_right_choice_from_a_wrong_one(dry):
    assert page(dry, "chooser") == page(dry, "right")
    # The wild one also tries to print, raise and spell out a hidden input.
    assert page(dry, "far") == page(dry, "near")
    assert told(dry, "near")["Rows"] == "✗ rows: not right yet"


def test_what_is_unsure_is_never_called_right_or_wrong(dry):
    assert told(dry, "needy") == told(dry, "right") | {"Rows": "? rows: could not be checked"}
    for student, why in {"broken": "<b>ps.ipynb", "guesser": "hand in just one"}.items():
        assert why in page(dry, student).select_one(".trouble").get_text() and not told(dry, student)
        assert mentions(dry.printed, student, "could not be checked")


def test_canvas_can_place_each_page(dry):
    """`infer_comment_context_from_filename` in instructure/canvas-lms's app/models/abstract_assignment.rb."""
    packed = dry.packed("dry-run/ps/ps-dry-run-canvas.zip")
    # It takes the first two numbers for the user and a file that they submitted, and gives the page that file's name.
    by_ids = {tuple(int(part) for part in name.split("_") if part.isdigit()): packed[name] for name in packed}
    assert by_ids.keys() == {(number, number + 500) for number in (*range(11, 11 + len(SENDERS)), 99)}
    for content in by_ids.values():
        nbformat.validate(notebook := nbformat.reads(content.decode(), 4))
        assert "not a grade" in notebook.cells[0].source and "<b>" not in notebook.cells[0].source
    assert mentions(json.loads(by_ids[13, 513])["cells"][0]["source"], "✗ `mean`", "Count the prior")
    assert "Match no student: stranger_99" in dry.printed


def test_it_records_nothing_and_the_real_grading_reuses_its_runs(dry, tmp_path, monkeypatch):
    assert dry.is_untouched
    course = Class(shutil.copytree(dry.root, tmp_path / "course"))
    opened, run, jobs = Course.open(course.root), Sandbox.run, []
    monkeypatch.setattr(Sandbox, "run", lambda self, job, *more: jobs.append(job) or run(self, job, *more))
    workflows.collect(opened, "ps", dry.download)
    workflows.grade(opened, "ps", ["right", "near"])
    assert not any("mean * k" in str(job) or "7.6" in str(job) for job in jobs)

    # Nor does a dry run of what is collected use the loan that the real grading has run and stored.
    grade = workflows.grade(opened, "ps", ["borrower"]).grades.grades["borrower"]
    assert grade.scores[2].auto == 3 and any(job.lent_code for job in jobs)
    mine, before = write(course.root / "dry-run/ps/notes.html", "Mine."), records(course)
    web.write_dry_run(opened, "ps")
    assert told(course, "borrower")["Rows"] == "↑ rows: depends on earlier work"
    assert page(course, "borrower") == page(dry, "borrower") and records(course) == before
    assert mine.exists() and not list(mine.parent.glob("unmatched*"))

    # Feedback that rests on that loan waits for the deadline.
    write(course.root / "course_config.py", "ASSIGNMENTS = {'ps': {'due': '2099-01-01'}}")
    for student in ("right", "borrower"):
        course.mark(student, "why", [0])
    assert "for borrower." in course.do("feedback", "ps", "--student", "borrower", succeeds=False)
    assert "beside your answers: borrower" in course.do("feedback", "ps", "--partial")
    assert "is not due" in course.command("nbgrader", "generate_feedback", "ps", "--student=borrower", succeeds=False)
    assert course.page_path("right").exists() and not course.page_path("borrower").exists()
    course.do("feedback", "ps", "--partial", "--despite-late-work")
    assert course.page_path("borrower").exists()


def test_a_moodle_groups_page_goes_under_its_number_unless_a_stranger_has_that_too(dry, tmp_path):
    """In moodle/moodle's mod/assign/feedback/file/importziplib.php, `get_participant_mapping` knows a group
    assignment's students by their groups' numbers alone. Versions without it take any number for a participant's.
    """
    course = Class(shutil.copytree(dry.root, tmp_path / "course"))
    header = "Identifier,Full name,Email address,Group,Grade,Last modified (submission),Last modified (grade)"
    members = {31: ("Right", "Team B"), 32: ("Near", "Team B"), 42: ("Far", "Team C")}
    rows = [f"Participant {n},Student {name},{name}@example.edu,{team},,-,-" for n, (name, team) in members.items()]
    course.do("roster", write(tmp_path / "worksheet.csv", "\n".join([header, *rows])))
    files = {f"{folder}_assignsubmission_file/ps.ipynb": course.filled(**RIGHT) for folder in ("Team B_7", "Team C_31")}
    course.do("dry-run", "ps", download := zipped(tmp_path / "drafts.zip", files))
    names = ["far.html", "near.html", "ps-dry-run-moodle.zip", "right.html"]
    assert sorted(path.name for path in (course.root / "dry-run/ps").iterdir()) == names
    assert list(course.packed("dry-run/ps/ps-dry-run-moodle.zip")) == ["Team B_7_assignsubmission_file/dry-run.html"]
    course.do("collect", "ps", download)
    course.grade()
    for student in ("right", "far"):
        course.mark(student, "why", [0])
    assert "another way: far" in course.do("feedback", "ps")
    assert list(course.packed("ps-feedback-moodle.zip")) == ["Team B_7_assignsubmission_file/feedback.html"]


def test_a_choice_gets_no_verdict_however_it_is_tested(tmp_path):
    hidden = "### BEGIN HIDDEN TESTS\n{}\n### END HIDDEN TESTS".format
    questions = {
        "letter": ("Pick one.", "letter = 'b'", hidden("assert letter.lower() == 'b'")),
        "word": ("Does it lean left or right?", "word = 'left'", hidden("assert len(word) == 4")),
        "number": ("Which?\n\n1. Up\n2. Down", "number = 2", hidden("assert number == 2")),
        "inline": ("Does it go (1) up or (2) down?", "inline = 2", hidden("assert inline == 2")),
        "bullet": ("Which?\n\n- **(1)** Up\n- **(2)** Down", "bullet = 2", hidden("assert bullet == 2")),
        "typed": ("Pick one.", "typed: str = 'b'", hidden("assert typed == 'b'")),
        "paired": ("Pick one, and give p.", "paired, p = 'b', 1 / 3", hidden("assert paired == 'b'")),
        "truth": ("Is it large?", "truth = 3 > 2", hidden("assert truth")),
        "valued": ("`wide` or `thin`?", "valued = 'thin'", hidden("from psetkit import check\ncheck.value('valued')")),
        "count": ("How many is f(2) here?", "count = 2", hidden("assert count == 2")),
        "city": ("Name the capital.", "city = 'Lima'", hidden("assert city == 'Lima'")),
        "visible": ("Pick one.", "visible = 'b'", "assert visible in 'abc'"),
    }
    cells = [
        cell
        for name, (prompt, solution, test) in questions.items()
        for cell in (text(prompt), answer(f"{name}_code", solution), plain_test(name, 1, test))
    ]
    course = Scratch(tmp_path, cells)
    course.command("nbgrader", "generate_assignment", "ps")
    work = course.filled(**{f"{name}_code": solution for name, (_, solution, _) in questions.items()})
    with course_runner(course.course, ["ps"]) as runner:
        grader = DraftGrader(course.course, load_assignment(course.course, "ps"), runner)
        findings = grader.findings({"ps.ipynb": json.dumps(work).encode()})
    told = {name: findings[f"ps/{name}"][0].status for name in questions}
    assert told == dict.fromkeys(questions, Status.CHOICE) | dict.fromkeys(["count", "city", "visible"], Status.RIGHT)
