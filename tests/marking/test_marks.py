"""The server's rules, through its own requests."""

import random
import re
from contextlib import ExitStack

import pytest
from building import Scratch, cell, mentions, named, read, text, write
from nbgrader import api

from psetkit.course.folder import Course
from psetkit.errors import PsetkitError
from psetkit.notebooks.loading import load_assignment
from psetkit.records.gradebook import Gradebook
from psetkit.web.marking.access import Tokens
from psetkit.web.marking.server import create_app
from psetkit.web.marking.session import MarkingSession, remarks_on
from psetkit.workflows.authoring.following_masters import follow_masters

HEADERS = {"Origin": "http://localhost", "Accept": "application/json"}


class Marker:
    def __init__(self, session, name, question):
        self.session, self.tokens = session, Tokens()
        self.client = create_app(session, self.tokens).test_client()
        self.question = next(each for each in session.questions.values() if each.name == question)
        self.client.get(f"/?token={self.tokens.shared}")
        self.client.post("/name", data={"who": name}, headers=HEADERS)

    def post(self, action, status=200, **body):
        reply = self.client.post(f"/api/{self.question.id}/{action}", json=body, headers=HEADERS)
        assert reply.status_code == status, reply.text
        return reply.json

    def answer(self, student):
        return self.session.of(self.question).scores().by_student[student]

    def id(self, student):
        return self.session.id_of(student)

    def stock_comment(self, student):
        with api.Gradebook(f"sqlite:///{self.session.course.root / 'gradebook.db'}") as gradebook:
            return gradebook.find_comment(self.question.name, "ps", "ps", student).manual_comment

    def open(self, student, move="only"):
        return self.post("open", move=move, ids=[self.id(student)])

    def save(self, view, *ticks, status=200, **changes):
        body = {name: view[name] for name in ("versions", "rubric_version")} | {"marked": True}
        return self.post("mark", status, **body | {"items": [view["rubric"][tick]["id"] for tick in ticks]} | changes)

    def mark(self, student, *ticks, **changes):
        return self.save(self.open(student), *ticks, **changes)

    def edit(self, place, status=200, **changes):
        view = self.open("adder")
        item = (
            {} if place is None else {name: view["rubric"][place][name] for name in ("id", "text", "points", "extra")}
        )
        return self.post("item", status, rubric_version=view["rubric_version"], **item | changes)

    def points(self, *students):
        return [self.answer(student).points for student in students]


@pytest.fixture
def start(course):
    """Starts marking afresh, as `psetkit mark` does."""
    with ExitStack() as stack:

        def start(name="Marker One", question="why", *, sync=False):
            opened = Course.open(course.root)
            gradebook, assignment = stack.enter_context(Gradebook(opened)), load_assignment(opened, "ps")
            if sync:
                follow_masters(gradebook, assignment)
            return Marker(MarkingSession(gradebook, assignment), name, question)

        yield start


@pytest.fixture
def stock(course):
    return lambda: api.Gradebook(f"sqlite:///{course.root / 'gradebook.db'}")


def test_only_a_local_browser_with_the_token_gets_in(start):
    marker = start()
    stranger, undo = marker.client.application.test_client(), f"/api/{marker.question.id}/undo"
    picture = f"/file/{marker.id('hostile')}/2"
    for path in ("/", "/?token=é", "/students", picture):
        assert stranger.get(path).status_code == 403
    once = marker.tokens.single_use()
    assert [stranger.get(f"/?token={once}").status_code for _ in range(2)] == [302, 302]
    assert marker.client.application.test_client().get(f"/?token={once}").status_code == 403
    assert stranger.get(f"/?token={marker.tokens.shared}", headers={"Host": "localhost.example"}).status_code == 403
    for headers in ({}, {"Origin": "null"}, {"Origin": "http://localhost:8888"}):
        assert marker.client.post(undo, headers=headers).status_code == 403
    tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert marker.client.post(undo, headers=tunnel).status_code == 200
    with marker.client.get(picture) as reply:
        assert reply.headers["Content-Disposition"] == "attachment; filename=file-3.svg"
        assert "sandbox" in reply.headers["Content-Security-Policy"]


def test_scores_are_capped_and_reach_nbgrader(start, stock):
    marker = start()
    marker.edit(None, text="Another right way.", points=2)
    marker.edit(None, text="No units.", points=-0.5)
    assert marker.mark("adder", 0, 1, 3)["score"] == 3
    assert marker.mark("adder", 0, 1, 3, 4)["score"] == 2.5
    assert marker.mark("adder", 4)["score"] == 0
    marker.mark("adder", 1, 2, adjustment=0.25, comment="Nearly.")
    with stock() as gradebook:
        grade = gradebook.find_grade("why", "ps", "ps", "adder")
        assert (grade.manual_score, grade.extra_credit, grade.needs_manual_grade) == (1.25, 1, False)
        comment = gradebook.find_comment("why", "ps", "ps", "adder").comment
        assert comment == "(+1) Says which way it pulls.\n(+1 extra) Gives the limit.\nNearly."
    assert marker.mark("adder", marked=False, comment="Only a comment.")["pending"]


@pytest.mark.parametrize("bad", [{"adjustment": 30}, {"adjustment": "NaN"}, {"items": [999]}, {"versions": {}}])
def test_a_mark_that_cannot_be_right_is_refused(start, bad):
    marker = start()
    assert marker.mark("adder", status=400, **bad)["error"]
    assert marker.answer("adder").pending


def test_identical_answers_share_a_mark_unless_one_has_its_own(start):
    marker = start()
    group = marker.open("twin-one", "group")
    assert set(group["versions"]) == {marker.id("twin-one"), marker.id("twin-two")}
    marker.mark("twin-two", 1)
    marker.save(group, 0, status=409)
    assert marker.points("twin-one", "twin-two") == [0, 1]
    alone = marker.open("twin-one", "group")
    assert alone["precedent"]["is_identical"] and alone["precedent"]["ticked"] == [alone["rubric"][1]["id"]]
    with_scan = marker.open("scanner")["precedent"]
    assert not with_scan["is_identical"] and "Not compared: pictures, other files" in with_scan["html"]
    # On its way to two ticks it passes through the other's mark, and must not take the other along.
    marker.save(marker.save(alone, 1), 0, 1)
    assert marker.points("twin-one", "twin-two") == [3, 1]


def test_a_stale_rubric_or_undo_is_refused(start):
    first, second = start(), start("Marker Two")
    first.mark("scanner", 1)
    view = first.open("adder")
    second.edit(0, points=1.5)
    assert "rubric changed" in first.save(view, 0, status=409)["error"]
    first.mark("adder", 0)
    second.mark("adder", full=True)
    assert first.post("undo")["message"].startswith("Not undone")
    first.post("undo")
    assert first.points("adder") == [3] and first.answer("scanner").pending


def test_an_item_that_colleagues_have_used_is_not_taken_from_them_unseen(start):
    first, second = start(), start("Marker Two")
    first.mark("blank", 0)
    first.edit(None, text="Another way.", points=1)
    seen = first.open("adder")
    for student in ("scanner", "hostile"):
        second.mark(student, 3)
    refusal = first.post("undo")
    assert refusal["refused"] and mentions(refusal["message"], "2 of the marks", "Marker Two")
    assert "than you were told: 2" in first.edit(3, removed=True, uses=0, status=409)["error"]
    assert first.points("scanner", "hostile", "blank") == [1, 1, 2]
    first.post("undo", 409, change=seen["latest_change"])
    first.post("undo")
    first.edit(3, removed=True, uses=2)
    assert first.points("scanner", "hostile", "blank") == [0, 0, 0]
    first.post("undo")
    assert first.points("scanner", "hostile") == [1, 1]


def test_a_request_is_carried_out_once_and_never_after_a_later_one(start):
    marker = start()
    for ticks in ([0], [1], [0, 1]):
        marker.mark("adder", *ticks)
    assert marker.post("undo?page=a&number=2") == marker.post("undo?page=a&number=2")
    marker.post("undo?page=a&number=1", 409)
    assert marker.points("adder") == [1]


def test_an_unfinished_mark_holds_the_grade_until_its_own_marker_finishes(start, course, stock):
    def stock_score():
        with stock() as gradebook:
            return gradebook.find_grade("why", "ps", "ps", "twin-one").score

    first, second = start(), start("Marker Two")
    versions = first.mark("twin-one", 2, full=True, unfinished=True)["versions"]
    versions = second.post("comment", versions=versions, comment="Mine.")["versions"]
    second.post("finish", versions=versions)
    assert (course.grades()["twin-one"].score, stock_score()) == (None, 0)
    first.post("finish", versions=versions)
    assert (course.grades()["twin-one"].score, stock_score()) == (6, 4)


def test_everything_is_marked_only_when_every_grade_is_final(start, course):
    course.submit("late", course.filled(why="Mine."))
    for question in ("mean", "plot", "why"):
        marker = start(question=question)
        for student, score in marker.session.of(marker.question).scores().by_student.items():
            if score.pending:
                marker.mark(student, reason="None of it.")
    page = marker.client.get("/").text
    assert "1 not graded yet" in page and "Everything is marked" not in page


def test_a_students_page_has_the_grade_that_is_exported_and_how_it_was_reached(start, course, stock):
    settings = "ASSIGNMENTS = {'ps': {'due': '2020-01-01 12:00'}}\nLATE_POLICY = {'zero_after_days': 5}"
    write(course.root / "course_config.py", settings)
    course.submit("twin-one", "2020-01-07 11:00:00 UTC", "timestamp.txt")
    marker = start()
    marker.mark("twin-one", full=True)
    page = re.sub(r"(<[^>]*>|\s)+", " ", marker.client.get(f"/student/{marker.id('twin-one')}").text)
    assert course.grades()["twin-one"].score == 0
    assert re.search(r" 0 / 6 Points\D+ 5 Late penalty.* -5 ", page)
    marker.client.get("/")
    with stock() as gradebook:
        assert gradebook.find_submission("ps", "twin-one").late_submission_penalty == 5


def test_a_student_can_be_searched_for_in_their_teams_row(start, course):
    listed = write(course.root.parent / "class.csv", "id,last_name,team\nblank,One,Pair\npartner,Two,Pair\n")
    course.run("roster", listed)
    course.run("teams", listed, "--for", "ps")
    course.run("collect", "ps")
    course.grade(succeeds=False)
    marker = start()
    assert "partner" not in marker.client.get("/students").text
    marker.client.post("/names", headers=HEADERS)
    for path, rows in (("/students", 2), (f"/question/{marker.question.id}/answers", 1)):
        people = re.findall('data-people="(.*?)"', marker.client.get(path).text)
        assert ["blank" in each for each in people if "partner" in each] == [True] * rows


def test_a_comment_is_previewed_as_the_student_will_read_it(start):
    preview = start(question="mean").post("preview", text="2*A*B <b>\nThe mean is 0.5.")["html"]
    assert preview.startswith("2*A*B &lt;b&gt;<br>The mean is […].")


def test_a_changed_answer_comes_back_until_it_is_confirmed(start, course):
    marker = start()
    view = marker.mark("adder", 0)
    document = read(path := course.root / "submitted/adder/ps/adder.ipynb")
    named(document, "why")["source"] = "Second thoughts."
    write(path, document)
    course.grade("--student", "adder")
    marker.save(view, 0, 1, status=409)
    view = marker.open("adder")
    assert view["pending"] and view["score"] == 2 and "Second thoughts." in view["html"]
    marker.save(view, 0)
    assert not course.grades()["adder"].scores[-1].pending
    marker.post("undo")
    assert course.grades()["adder"].scores[-1].pending


def test_an_override_needs_a_reason_and_another_look_after_a_regrade(start, course):
    marker = start(question="mean")
    marker.mark("adder", adjustment=1, reason=" ", status=400)
    marker.mark("adder", adjustment=1, reason="Typed in.")
    course.correct_master(mean="0.75")
    course.grade("--student", "adder")
    view = marker.open("adder")
    assert (view["auto"], view["score"], view["pending"]) == (0, 1, True)
    assert marker.save(view, marked=False)["score"] == 0


def test_formgrader_marks_and_comments_are_shown_and_kept(start, stock):
    marker = start()
    marker.mark("scanner", 0, comment="Ours.")
    marker.mark("hostile", 0)
    with stock() as gradebook:
        grade = gradebook.find_grade("why", "ps", "ps", "adder")
        grade.manual_score, grade.extra_credit = 2.25, 0.5
        gradebook.find_grade("why", "ps", "ps", "hostile").manual_score = 0.75
        gradebook.find_comment("why", "ps", "ps", "adder").manual_comment = "Theirs.\n\nAll of it."
        gradebook.find_comment("why", "ps", "ps", "scanner").manual_comment += " And theirs."
        gradebook.find_comment("mean_code", "ps", "ps", "adder").manual_comment = "Tidy code."
        gradebook.db.commit()
    marker.edit(0, points=1.5)
    marker = start()
    assert marker.points("adder", "hostile", "scanner") == [2.75, 0.75, 1.5]
    assert marker.stock_comment("adder") == marker.open("adder")["mark"]["comment"] == "Theirs.\n\nAll of it."
    assert marker.stock_comment("scanner") == "(+1.5) Reads the prior as earlier tosses.\nOurs. And theirs."
    assert "Tidy code." in start(question="mean").open("adder")["html"]
    assert marker.mark("adder", outside=True, comment="Reworded.")["score"] == 2.25
    marker.mark("adder", 1)
    assert marker.points("adder") == [1.5]
    marker.post("undo")
    assert marker.points("adder") == [2.75]


def test_a_plain_course_with_a_task_can_be_marked_whoever_graded_it(tmp_path):
    scheme = "Sketch it.\n=== BEGIN MARK SCHEME ===\nA bell.\n=== END MARK SCHEME ==="
    task = cell("markdown", scheme, "sketch", task=True, locked=True, points=4)
    course = Scratch(
        tmp_path, [cell("markdown", "Because.", "why", grade=True, solution=True, points=2), task], plain=True
    )
    course.command("nbgrader", "generate_assignment", "ps")
    document = course.filled(why="My reason.")
    document["cells"].append(text("My sketch.") | {"id": "new"})
    course.submit("one", document)
    opened = Course.open(tmp_path)
    for command in (("nbgrader", "autograde", "ps"), ("psetkit", "grade", "ps")):
        course.command(*command)
        with Gradebook(opened) as gradebook:
            session = MarkingSession(gradebook, load_assignment(opened, "ps"))
            assert "My reason." in Marker(session, "Marker One", "why").open("one")["html"]
            marker = Marker(session, "Marker One", "sketch")
            assert "A bell." in marker.client.get(f"/question/{marker.question.id}").text
            assert "My sketch." in marker.open("one")["html"]
            marker.mark("one", full=True, comment="Good.")
            assert (marker.points("one"), marker.stock_comment("one")) == ([4], "Good.")
            assert "Full marks." in marker.client.get(f"/student/{marker.id('one')}").text


def test_marks_follow_a_corrected_master(start, course):
    marker, students = start(), ("adder", "scanner", "hostile")
    marker.mark("adder", 0)
    marker.mark("scanner", 1)
    marker.mark("hostile", full=True)
    marker.edit(1, text="Says where it pulls, in a marker's words.")
    course.correct_master(rubric="- (0.5) Says which way it pulls.\n- (2.5) Reads the prior as earlier coin tosses.")
    marker = start()
    assert marker.points(*students) == [2.5, 0.5, 3]
    assert [item["text"][-6:] for item in marker.open("adder")["rubric"]] == ["words.", "osses."]

    course.correct_master(
        rubric="- (0.5) Says which way it pulls.\n- (3.5) Quite another idea.", points=4, name="because"
    )
    with pytest.raises(PsetkitError, match="psetkit grade ps"):
        start()
    marker = start(question="because", sync=True)
    assert marker.points(*students) == [2.5, 0.5, 4]
    assert [item["position"] for item in marker.open("adder")["rubric"]] == [0, 1, None]

    course.correct_master(name=None)
    start(question="mean", sync=True)
    course.correct_master(name="because")
    assert start(question="because", sync=True).points(*students) == [2, 1, 3]


def test_a_doubt_can_be_settled_and_opened_again(start, course):
    course.submit("adder", "not a notebook", "spare.ipynb")
    course.grade("--student", "adder")
    marker = start()
    page = f"/student/{marker.id('adder')}"
    for settled in (True, False):
        (remark,) = remarks_on("adder", marker.session.of(marker.question).scores().ledger)
        assert ("Not graded: file-2.ipynb" in marker.open("adder")["html"]) == settled
        posts = [marker.client.post(f"{page}/remark", data={"remark": remark.key}, headers=HEADERS) for _ in "ab"]
        assert [each.status_code for each in posts] == [302, 409]
        assert ("Settled by Marker One" in marker.client.get(page).text) == settled
        assert bool(course.grades()["adder"].doubts) != settled


def test_any_run_of_changes_scores_as_the_rubric_says_and_can_be_undone(start):
    marker, generator = start(), random.Random(5)
    students = ("adder", "scanner", "blank", "damaged")

    def stored():
        return [(marker.answer(each), marker.stock_comment(each)) for each in students]

    before, worth, given = stored(), [2, 1], dict.fromkeys(students, ())
    for step in range(40):
        if generator.random() < 0.3:
            worth[place := generator.randrange(2)] = generator.choice([0.5, 1, 2.5])
            marker.edit(place, points=worth[place])
        else:
            given[student := generator.choice(students)] = generator.sample([0, 1], generator.randrange(3))
            marker.mark(student, *given[student], comment=f"Step {step}")
        assert marker.points(*students) == [min(3, sum(worth[tick] for tick in given[each])) for each in students]
    while marker.post("undo")["message"].startswith("Undone"):
        pass
    assert stored() == before
