"""What makes marking faster: like answers in a row, a mark to copy, and shares. Also what a student's file shows."""

import base64
import io
import re
import shutil
from dataclasses import replace
from urllib.parse import urljoin

import pytest
from bad_network import served
from browser import press, sign_in, watched_page
from building import Scratch, code, named, text, written
from PIL import Image

from psetkit.records.shares import Shares

HEADERS = {"Origin": "http://localhost"}
TOSSES = "The prior acts as {} earlier tosses, half of them heads, so it {} the mean towards one half."
WIDTH = "With more data the likelihood narrows, and the {} follows it to $\\bar y$."
ANSWERS = {
    "tosses-1": TOSSES.format("four", "pulls"),
    "width-1": WIDTH.format("posterior"),
    "tosses-2": TOSSES.format("four", "never pulls") + " Student Two, two@example.edu",
    "width-2": WIDTH.format("estimate"),
    "tosses-3": TOSSES.format("two", "pulls"),
    "tosses-twin": TOSSES.format("two", "pulls"),
    "photo": "See my photo of $\\E[x]$.",
}
Image.new("RGB", (30, 20)).save(_photo := io.BytesIO(), "PNG")
PHOTO = base64.b64encode(_photo.getvalue()).decode()


def submit(course, student, why):
    document = course.filled()
    named(document, "why")["source"] = why
    if student == "photo":
        shown = {"output_type": "display_data", "data": {"image/png": PHOTO}, "metadata": {}}
        photo = code("from IPython.display import Image\nImage(open('scan.png', 'rb').read())") | {"outputs": [shown]}
        document["cells"].insert(document["cells"].index(named(document, "why")) + 1, photo | {"id": "photo"})
        document["cells"].insert(0, text(r"$\newcommand{\E}{\mathbb{E}}$") | {"id": "macros"})
    course.submit(student, document, "ps.ipynb")


@pytest.fixture(scope="module")
def varied_class(tmp_path_factory):
    rubric = "- (2) Tosses.\n  missed: Think of tosses.\n- (1) Pulls.\n  missed: Say which way."
    cells = [
        text("Explain it."),
        written("why", 3, "Because.", rubric),
        text("And?"),
        written("more", 1, "Yes.", "- (1) Yes."),
    ]
    course = Scratch(tmp_path_factory.mktemp("varied"), cells)
    course.command("nbgrader", "generate_assignment", "ps", "--no-db")
    for student, why in ANSWERS.items():
        submit(course, student, why)
    course.grade()
    (roster := course.root / "class.csv").write_text(
        "student_id,first_name,last_name,email,section\n"
        + "".join(f"{each},,,,{each.partition('-')[0]}\n" for each in ANSWERS if each != "tosses-2")
        + "tosses-2,Student,Two,two@example.edu,tosses\n"
    )
    course.run("roster", str(roster))
    return course


@pytest.fixture
def course(varied_class, tmp_path):
    return Scratch(shutil.copytree(varied_class.root, tmp_path / "course"))


@pytest.fixture
def network(course):
    with served(course.root) as running:
        yield running


class Marker:
    def __init__(self, network, name="Marker One"):
        self.network, self.client = network, network.app.test_client()
        self.question = network.scores().question.id
        self.client.get(f"/?token={network.tokens.shared}")
        self.send("/name", who=name)

    def send(self, path, **form):
        return self.client.post(path, data=form, headers=HEADERS)

    def post(self, action, **body):
        reply = self.client.post(f"/api/{self.question}/{action}", json=body, headers=HEADERS)
        assert reply.status_code == 200, reply.text
        return reply.json

    def open(self, student):
        return self.post("open", move="only", ids=[self.network.session.id_of(student)])

    def mark(self, view, *ticks, **changes):
        seen = {name: view[name] for name in ("versions", "rubric_version")}
        return self.post("mark", **seen, marked=True, items=[view["rubric"][each]["id"] for each in ticks], **changes)

    def queue(self):
        """The students in this marker's queue, in its order. Nothing is marked."""
        students, ids = [], []
        while ids := list(self.post("open", move="next", ids=ids)["versions"]):
            if (group := [self.network.session.student_at(each).id for each in ids])[0] in students:
                break
            students += group
        self.client.get("/")
        return students

    def share(self, markers, way, **choices):
        version = re.search(r'name="version" value="(\w+)"', self.client.get("/shares").text)[1]
        assert self.send("/shares", markers=markers, way=way, version=version, **choices).status_code == 302
        return version


def test_like_answers_come_in_a_row_and_only_a_final_mark_of_a_like_one_is_offered(network):
    marker = Marker(network)
    kinds = [student.partition("-")[0] for student in marker.queue()]
    assert kinds == sorted(kinds, key=kinds.index) and len(kinds) == len(ANSWERS)

    begun = marker.mark(marker.open("tosses-2"), 0, unfinished=True)
    assert marker.open("tosses-1")["precedent"] is None
    marker.post("finish", versions=begun["versions"])
    view = marker.open("tosses-1")
    assert view["precedent"]["ticked"] == [view["rubric"][0]["id"]] and "<del>never </del>" in view["html"]
    assert "(hidden" in re.sub("<[^>]*>", "", view["html"]) and not re.search("Two|example", str(view))
    assert marker.open("width-1")["precedent"] is None and network.final() == {"tosses-2": 2}

    marker.mark(marker.open("tosses-3"), 0, 1)
    assert len(marker.open("tosses-1")["precedent"]["ticked"]) == 2
    assert marker.open("tosses-twin")["precedent"]["is_identical"]


def test_one_key_copies_the_mark_that_was_seen_and_no_comment_unasked(browser, network):
    colleague = Marker(network, "Marker Two")
    colleague.mark(colleague.open("width-1"), 1, comment="Check 2*A*B.")
    page = sign_in(watched_page(browser), network.address, "Marker One")
    page.goto(urljoin(network.address, f"/question/{colleague.question}?only={network.session.id_of('width-2')}"))
    press(page)
    offer = page.inner_text("#precedent")
    assert all(words in offer for words in ("got 1", "posterior", "estimate", "Check 2*A*B."))
    assert page.locator(".in-precedent span").all_inner_texts() == ["Pulls."]

    colleague.mark(colleague.open("width-1"), 0, comment="Changed meanwhile.")
    press(page, "=", "Enter")
    score = network.scores().by_student["width-2"]
    assert (score.points, score.pending, score.mark.comment) == (1, False, "")
    press(page, "+", "Enter")
    score = network.scores().by_student["width-2"]
    assert (score.points, score.pending, score.mark.comment) == (1, False, "Check 2*A*B.")
    assert page.trouble == []
    page.context.close()


def test_every_answer_is_in_one_share_even_if_it_comes_late(network, course):
    one, two = Marker(network), Marker(network, "marker  TWO")
    stale = one.share("Marker One\r\nMarker Two\r\n\r\nmarker one", "students")
    assert one.send("/shares", markers="Other", way="students", version=stale).status_code == 409
    assert sorted(each.open("photo")["progress"]["total"] for each in (one, two)) == [3, 4]
    submit(course, "late", "A late answer.")
    course.grade()
    one.client.get("/"), two.client.get("/")
    first, second = set(one.queue()), set(two.queue())
    assert first | second == {*ANSWERS, "late"} and first & second <= {"tosses-3", "tosses-twin"}
    assert len(Marker(network, "Somebody Else").queue()) == len(ANSWERS) + 1

    network.restart()
    one, two = Marker(network), Marker(network, "Marker Two")
    assert set(two.queue()) == second
    for path in ("/", "/shares"):
        assert not re.search("tosses-|width-|Student Two", one.client.get(path).text)


def test_shares_go_by_question_or_section_and_can_be_changed(network):
    one, two, both = Marker(network), Marker(network, "Marker Two"), "Marker One\nMarker Two"
    one.share(both, "questions")
    assert len(one.queue()) == len(ANSWERS) and two.queue() == []
    assert two.post("open", move="next")["progress"] == {"done": 0, "total": 0, "elsewhere": len(ANSWERS)}
    two.send("/helping")
    assert len(two.queue()) == len(ANSWERS)
    two.send("/helping")

    sections = {"section/tosses": "Marker One", "section/photo": "Marker One", "section/width": "Marker Two"}
    one.share(both, "chosen", **sections)
    assert sorted(two.queue()) == ["width-1", "width-2"]
    one.share("Marker Two", "chosen", **sections, **{f"question/{one.question}": "Marker One"})
    assert len(two.queue()) == len(ANSWERS)
    one.share("", "none")
    assert network.session.shares() == Shares()


def test_a_team_is_in_one_share(network):
    scores, team = network.scores(), ["tosses-3", "tosses-twin"]
    ledger = replace(scores.ledger, teams=dict.fromkeys(team, team))
    shares = Shares(["A", "B"], by_student=dict(zip(team, "AB", strict=True)))
    assert [network.session.marker_of(scores.by_student[each], ledger, shares) for each in team] == ["A", "A"]


def test_the_page_has_saved_pictures_macros_from_other_cells_and_the_original(network, course):
    marker = Marker(network)
    html = marker.open("photo")["html"]
    assert html.count(PHOTO) == 1 and "Saved in the student’s file" in html and "𝔼" in html
    with marker.client.get(re.search(r'class="original" href="([^"]+)"', html)[1]) as reply:
        assert reply.data == (course.root / "submitted/photo/ps/ps.ipynb").read_bytes()
