"""Near-identical answers that got different marks."""

import os
import pty
import random
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest
from bs4 import BeautifulSoup
from building import Scratch, give_mark, text, write, written
from click.testing import CliRunner

from psetkit import workflows
from psetkit.cli import psetkit
from psetkit.course.folder import Course
from psetkit.grading.result import Answer
from psetkit.notebooks.loading import load_assignment
from psetkit.notebooks.phrases import Passage
from psetkit.records import policy
from psetkit.records.gradebook import Gradebook
from psetkit.records.unequal_marks import groups_of, unequal_marks
from psetkit.web.marking.access import Tokens
from psetkit.web.marking.server import create_app
from psetkit.web.marking.session import MarkingSession

SAID = (
    "The prior acts like four earlier tosses, two of them heads, so the posterior mean is pulled from the observed "
    "share towards one half, and the pull fades as more tosses come in."
)
CLASS = {
    "first": (SAID, [0, 1]),
    "twin": (SAID, [0, 1]),
    "typo": (SAID.replace("observed", "<b>obsreved"), [0]),
    "other": ("Because the likelihood is binomial and the beta is conjugate to it.", []),
    "scan": (f"{SAID} ![](attachment:a.png)", [1]),
}
HEADERS = {"Origin": "http://localhost"}


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    cells = [text("## Coins\n\nWhy?"), written("why", 3, "Tosses.", "- (2) Reads the prior.\n- (1) Says which way.")]
    scratch = Scratch(tmp_path_factory.mktemp("unequal"), cells)
    write(scratch.root / "release/ps/ps.ipynb", load_assignment(Course.open(scratch.root), "ps").masters[0].release)
    for student, (said, _) in CLASS.items():
        scratch.submit(student, scratch.filled(why=said))
    scratch.run("grade", "ps")
    for student, (_, ticks) in CLASS.items():
        give_mark(Course.open(scratch.root), "ps", student, "why", ticks, comment="Read it again.")
    return scratch


@pytest.fixture
def course(marked, tmp_path):
    return Course.open(shutil.copytree(marked.root, tmp_path / "course"))


@pytest.fixture
def client(course):
    with Gradebook(course) as gradebook:
        tokens = Tokens()
        client = create_app(MarkingSession(gradebook, load_assignment(course, "ps")), tokens).test_client()
        client.get(f"/?token={tokens.shared}")
        client.post("/name", data={"who": "Marker One"}, headers=HEADERS)
        yield client


def listed(course):
    """The students by their points, in each group whose difference is not meant."""
    return [each.students for each in unequal_marks(course, workflows.status(course, "ps")) if not each.meant]


def page(client, path="/unequal"):
    return BeautifulSoup(client.get(path).text, "html.parser")


def test_export_lists_them_before_it_writes_and_still_writes(course, monkeypatch):
    monkeypatch.chdir(course.root)
    before, _, after = CliRunner().invoke(psetkit, "export ps").output.partition("Wrote")
    assert "3 for first, twin; 2 for typo\n" in before
    assert (course.root / after.strip().rstrip(".")).exists()


GIVING_OUT = ["export ps", "export", "feedback ps --despite-late-work"]


def given_out(course):
    return {each.student.id: each.given_out.score for each in workflows.status(course, "ps") if each.given_out}


@contextmanager
def asked_at_a_terminal(course, command):
    """Run a command until it asks whether to go on. Gives a function that answers, and returns the exit code."""
    ours, theirs = pty.openpty()
    arguments = [sys.executable, "-m", "psetkit", *command.split()]
    with subprocess.Popen(arguments, cwd=course.root, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        with open(ours, "r+b", buffering=0) as terminal:
            shown = b""
            while b"[Y/n]" not in shown:
                shown += (piece := terminal.read(4096))
                assert piece
            assert b"3 for first, twin; 2 for typo" in shown
            yield lambda answer: terminal.write(f"{answer}\n".encode()) and process.wait()


@pytest.mark.parametrize("command", GIVING_OUT)
def test_a_script_gives_out_the_grades_that_it_was_shown_and_works_each_out_once(course, monkeypatch, command):
    monkeypatch.chdir(course.root)
    grade, worked_out = policy.grade, []
    monkeypatch.setattr(policy, "grade", lambda student, *rest: worked_out.append(student) or grade(student, *rest))
    assert "3 for first, twin; 2 for typo\n" in CliRunner().invoke(psetkit, command).output
    assert worked_out == sorted(CLASS)
    assert given_out(course)["typo"] == 2


@pytest.mark.parametrize("command", GIVING_OUT)
def test_what_is_mended_while_a_terminal_asks_is_what_goes_out(course, command):
    with asked_at_a_terminal(course, command) as answer:
        assert not given_out(course)
        with course.lock("ps"):
            give_mark(course, "ps", "typo", "why", [0, 1])
        assert answer("y") == 0
    assert given_out(course)["typo"] == 3


def test_nothing_goes_out_if_the_answer_is_no(course):
    with asked_at_a_terminal(course, "export ps") as answer:
        assert answer("n") == 1
    assert not given_out(course) and not list(course.root.glob("*.csv"))


def test_the_page_shows_them_side_by_side_without_names(client):
    assert page(client, "/").select_one('a[href="/unequal"]')
    [group] = page(client).select(".group")
    assert [each.text for each in group.select("mark")] == ["observed", "<b>obsreved"]
    assert len(group.select(".differs")) == 2 and "typo" not in group.text
    assert [client.get(link["href"]).status_code for link in group.select("h3 a")] == [200, 200]


def test_a_meant_difference_stays_meant_until_a_mark_changes(course, client):
    action = page(client).select_one(".group form")["action"]
    client.post(action, data={"meant": "yes"}, headers=HEADERS)
    give_mark(course, "ps", "typo", "why", [0], comment="Other words.")
    give_mark(course, "ps", "other", "why", [1], comment="Read it again.")
    assert not listed(course) and "says Marker One" in page(client).text
    client.post(action, data={"meant": "no"}, headers=HEADERS)
    assert len(listed(course)) == 1
    client.post(action, data={"meant": "yes"}, headers=HEADERS)
    give_mark(course, "ps", "typo", "why", [1], comment="Other words.")
    assert listed(course) == [{3: ["first", "twin"], 1: ["typo"]}]
    assert client.post(action, data={"meant": "yes"}, headers=HEADERS).status_code == 409
    give_mark(course, "ps", "typo", "why", [0, 1])
    assert not listed(course)


@pytest.mark.parametrize("seed", range(3))
def test_each_family_of_answers_with_different_marks_is_one_group(seed):
    rng, answers, points = random.Random(seed), {}, {}
    for family in range(6):
        words = ["".join(rng.choices("abcdefgh", k=6)) for _ in range(80)]
        for member in range(15):
            said = [*words]
            said[rng.randrange(80)] = "typo"
            answers[f"{family}-{member}"] = Answer(digest=f"{family}-{member}", written=(Passage(" ".join(said)),))
            points[f"{family}-{member}"] = family + (family % 2 and member == 7)
    groups = groups_of(answers, points)
    assert [(group[0], len(group)) for group in groups] == [("1-7", 15), ("3-7", 15), ("5-7", 15)]
