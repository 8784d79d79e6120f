"""A class on three forms: graded, corrected, marked, given feedback and reported on."""

import hashlib
import json
import re
from dataclasses import replace

import awkward
import pytest
from building import (
    Scratch,
    answer,
    code,
    doubts,
    give_mark,
    judged,
    mentions,
    named,
    plain_test,
    read,
    scores,
    supplied,
    text,
    write,
    written,
)

from psetkit import web, workflows
from psetkit.course.folder import Course
from psetkit.grading.result import DoubtKind
from psetkit.notebooks.loading import load_assignment
from psetkit.notebooks.releases import all_releases
from psetkit.records.forms import GivenForms, write_given_forms
from psetkit.records.gradebook import Gradebook
from psetkit.records.unequal_marks import unequal_marks
from psetkit.web.marking.access import Tokens
from psetkit.web.marking.server import create_app
from psetkit.web.marking.session import MarkingSession
from psetkit.workflows.their_numbers import TheirNumbers, _renumbered

DECLARATION = """from psetkit import Parameters
given = Parameters()
given.vary("deaths", 311, between=(400, 900))
given.vary("years", 17, among=[19, 23, 29, 31, 37])
given.rate = given.deaths / given.years
given.simulate("d.csv", lambda rng: str(rng.randint(1000, 9000)))
"""
SETTINGS = f"""ASSIGNMENTS['ps'] |= {{'data': ['d.csv'], 'forms': 3}}
DATA = {{'d.csv': '{hashlib.sha256(b"77").hexdigest()}'}}
"""
FULL = {"rate": 1, "total": 2, "mean": 4, "years": 8, "sides": 16, "why": None, "general": None}
GIVEN = {"one": 1, "borrower": 1, "retyped": 2, "chooser": 2, "copier": 2, "slipped": 2, "two": 2}
"""Everyone else was given form 3."""


def master(asked="Find the rate."):
    setup = "from psetkit import data_file\ndeaths = given.deaths\nyears = given.years"
    return [
        code(DECLARATION),
        text(f"There were {{{{deaths}}}} deaths in {{{{years}}}} years.\n\n{asked}"),
        supplied("numbers", f"{setup}\nseen = int(data_file('d.csv').read_text())"),
        answer("a", "rate = deaths / years", "# slip: Divide by all {{years}} years.\n# - / years\n# + / 2"),
        judged("rate", 1, "check.value('rate')"),
        answer("b", "total = rate * seen"),
        judged("total", 2, "check.value('total')"),
        answer("c", 'mean = f"{given.years}*lambda"'),
        judged("mean", 4, "check.formula('mean', over={'lambda': (1, 2)})"),
        answer("d", "months = 12 * years"),
        plain_test(
            "years",
            8,
            "assert months > given.years\n"
            "### BEGIN HIDDEN TESTS\nassert months == 12 * given.years\n### END HIDDEN TESTS",
        ),
        answer("e", "sides = 2 * 3"),
        judged("sides", 16, "check.value('sides')"),
        written(
            "why", 1, "It is {{rate}} a year.", "- (1) Says why, for {{years}} years.\n  Missed: Count all {{deaths}}."
        ),
        text("What does a Poisson model take for granted?"),
        written("general", 1, "Independence."),
    ]


class Forms(Scratch):
    def numbers(self, form):
        release = next(each for each in all_releases(Course.open(self.root), "ps") if each.form == form)
        return int(release.numbers["deaths"]), int(release.numbers["years"]), int(release.files["data/d.csv"])

    def rate(self, form):
        deaths, years, _ = self.numbers(form)
        return deaths / years

    def solved(self, form, typed=None, **answers):
        """A form, with the numbers of the `typed` one typed into its answers."""
        document = read(self.root / "release" / (f"ps.forms/form-{form}" if form > 1 else "ps") / "ps.ipynb")
        deaths, years, seen = self.numbers(typed or form)
        right = {
            "a": f"rate = {deaths} / {years}",
            "b": f"total = {deaths / years * seen}",
            "c": f"mean = '{years}*lambda'",
            "d": f"months = {12 * years}",
            "e": "sides = 6",
            "why": "It is high.",
            "general": "Nobody sways another.",
        }
        for name, source in (right | answers).items():
            named(document, name)["source"] = source
        return document


def stripped(document, *also):
    """Without its metadata, ids and text, or the cells that are named."""
    kept = [each for each in document["cells"] if "nbgrader" in each["metadata"] and each["id"] not in also]
    awkward.forget_all(document)
    return document | {"cells": kept, "metadata": {}}


def with_cell_of(other, name, document):
    named(document, name)["source"] = named(other, name)["source"]
    return document


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    course = Forms(tmp_path_factory.mktemp("forms"), master(), settings=SETTINGS)
    write(course.root / "data/d.csv", "77")
    course.run("release", "--draws", 0)
    solved, odd = course.solved, {"a": "rate = 5.4321", "b": "total = rate * seen", "e": "sides = 5"}
    restamped = solved(3)
    restamped["metadata"], restamped["cells"][-1] = solved(2)["metadata"], solved(2)["cells"][-1]
    submissions = {
        "one": solved(1, **odd),
        "two": solved(2, **odd),
        "three": solved(3, **odd),
        "three_too": solved(3, **odd),
        "stripped": stripped(solved(3)),
        "restamped": restamped,
        "bare": stripped(solved(3), "numbers", "years", "psetkit-data"),
        "bare_and_wrong": stripped(solved(3, c="mean = 'lambda'"), "numbers", "years", "psetkit-data"),
        "borrower": solved(3),
        "copier": solved(2, typed=3),
        "retyped": with_cell_of(solved(3), "numbers", solved(2, typed=3)),
        "chooser": stripped(with_cell_of(solved(3), "numbers", solved(2, typed=3)), "years", "psetkit-data"),
        "slipped": solved(2, a="rate = deaths / 2", b="total = rate * seen"),
        "moved": with_cell_of(solved(1), "c", solved(3, e="sides = 5")),
    }
    for student, document in submissions.items():
        course.submit(student, document)
    opened = Course.open(course.root)
    write(course.root / "class.csv", "id\n" + "\n".join(submissions))
    workflows.roster(opened, course.root / "class.csv")
    with Gradebook(opened) as gradebook, gradebook.writing() as connection:
        history = {each: [GIVEN.get(each, 3)] for each in submissions} | {"moved": [1, 3]}
        write_given_forms(connection, "ps", GivenForms(history))
    course.first_grades = course.grade()
    return course


def verdict(grade, name):
    return next(each for each in grade.scores if each.question.name == name).verdicts[0]


def test_each_is_judged_by_the_form_that_it_started_from(course):
    grades = course.first_grades
    for student in ("stripped", "restamped", "bare", "borrower"):
        assert scores(grades[student]) == FULL and not grades[student].doubts, student
        assert {each.answer.form for each in grades[student].scores} == {3}
    assert scores(grades["copier"]) == FULL | {"rate": 0, "total": 0, "mean": 0, "years": 0}
    assert not grades["copier"].doubts
    assert not (grades["borrower"].result.fixes or grades["borrower"].result.notes)
    assert mentions(grades["restamped"].result.notes[0], "form 3", "form 2")


def test_a_person_decides_where_another_form_could_change_a_score(course):
    grades, all_four = course.first_grades, [(DoubtKind.FORM, ["rate", "total", "mean", "years"])]
    assert scores(grades["retyped"]) == scores(grades["copier"])
    assert doubts(grades["retyped"]) == [(DoubtKind.FORM, ["rate", "total", "mean", "years"])]
    assert mentions(grades["retyped"].doubts[0].text, "form 2", "form 3", "earn 1")
    assert doubts(grades["chooser"]) == all_four
    assert doubts(grades["bare_and_wrong"]) == [(DoubtKind.FORM, ["mean"])]
    assert doubts(grades["moved"]) == [(DoubtKind.FORM, ["mean"])]
    assert mentions(grades["moved"].doubts[0].text, "also given form 1", "earn 4")


def test_a_further_form_has_hints_and_follow_through(course):
    slipped = course.first_grades["slipped"]
    assert verdict(slipped, "rate").hint == f"Divide by all {course.numbers(2)[1]} years."
    assert verdict(slipped, "total").followed


def test_the_marker_has_each_forms_own_question_and_groups(course):
    opened = Course.open(course.root)
    with Gradebook(opened) as gradebook:
        session, tokens = MarkingSession(gradebook, load_assignment(opened, "ps")), Tokens()
        client, headers = create_app(session, tokens).test_client(), {"Origin": "http://localhost"}
        client.get(f"/?token={tokens.shared}")
        client.post("/name", data={"who": "Marker One"}, headers=headers)
        *_, why, general = session.questions

        def post(question, action, **request):
            request["ids"] = [session.id_of("two")]
            return client.post(f"/api/{question}/{action}", json=request, headers=headers).json

        shown = post(why, "open", move="group")
        assert f"It is {course.rate(2):.4g} a year." in shown["html"] and "Form 2" in shown["html"]
        assert "earlier release" not in shown["html"]
        assert str(course.numbers(2)[0]) in shown["rubric"][0]["html"]["missed"]
        assert {session.student_at(each).id for each in shown["versions"]} == {"two", "copier", "retyped", "slipped"}
        assert {session.id_of("one"), session.id_of("three")} <= post(general, "open", move="group")["versions"].keys()
        assert "[…]" in post(why, "preview", text=f"It is {course.rate(2):.2f}.")["html"]


def test_marks_and_feedback_go_by_form(course):
    opened, rates = Course.open(course.root), [f"{course.rate(form):.2f}" for form in (1, 2, 3)]
    for student, ticks in (("one", [0]), ("two", []), ("three", [0])):
        give_mark(opened, "ps", student, "why", ticks, comment=f"Not {' or '.join(rates)}.")
        give_mark(opened, "ps", student, "general", ticks)
    [unequal] = unequal_marks(opened, workflows.status(opened, "ps"))
    assert unequal.question.name == "general"

    web.write_feedback(opened, "ps", ["two"], despite_late_work=True)
    page = re.sub(r"<[^>]+>", "", (course.root / "feedback/two/ps/ps.html").read_text())
    deaths, years, _ = course.numbers(2)
    assert f"Count all {deaths}." in page and f"assert months &gt; {years}" in page and "311 deaths" not in page
    assert "Not […] or […] or […]." in page


def test_stock_feedback_has_their_own_rubric_and_no_forms_values(course):
    give_mark(Course.open(course.root), "ps", "three", "why", [0], comment=f"Not {course.rate(2):.2f}.")
    course.command("nbgrader", "generate_feedback", "ps", "--student", "three")
    page = (course.root / "feedback/three/ps/ps.html").read_text()
    assert f"(+1) Says why, for {course.numbers(3)[1]} years." in page and "Not […]." in page


def test_a_reworded_rubric_item_keeps_each_forms_numbers(course):
    opened = Course.open(course.root)
    grades = workflows.status(opened, "ps")
    score = next(each for each in grades.grades["two"].scores if each.question.name == "why")
    item = replace(grades.ledger.rubrics[score.question.id][0], missed="Do count the 311, as in 2.5.")
    assert (
        TheirNumbers(opened, "ps").rubric(score, [item])[0].missed == f"Do count the {course.numbers(2)[0]}, as in 2.5."
    )


@pytest.mark.parametrize(
    ("masters", "theirs", "edited", "told"),
    [
        ("Has 3 of 3, or 0.5.", "Has 4 of 7, or 0.6.", "Finds 3 of 3 (0.5).", "Finds 4 of 7 (0.6)."),
        ("Has 3 of 5.", "Has 5 of 7.", "Of 5, has 3. See 2.3.", "Of 7, has 5. See 2.3."),
        (
            "Is lower, by three.",
            "Is much higher, by two.",
            "Is lower, by three in all.",
            "Is much higher, by two in all.",
        ),
        ("Sums 1, 2 to 30.", "Sums 4, 5, 6 to 70.", "Gets 30.", "Gets 70."),
    ],
)
def test_a_reworded_item_exchanges_words_and_numbers_that_stand_twice(masters, theirs, edited, told):
    assert _renumbered(edited, masters, theirs) == told


def test_the_report_has_leads_and_pools_no_value_across_keys(course):
    page = web.write_report(Course.open(course.root), "ps").path.read_text()
    words = " ".join(re.sub(r"<[^>]+>", "", page).split())
    leads = words.partition("Another form’s numbers")[2]
    assert mentions(leads, "borrower started from form 3", "given form 1")
    assert mentions(leads, "copier has form 2", "right on form 3", f"{course.numbers(3)[1]}*lambda")
    assert not re.search("slipped|stripped|three", leads)
    assert "2 students on form 3 gave 5.432" in words and "5 students gave 5 " in words


def test_corrections_and_accepted_answers_reach_each_form_with_its_own_numbers(course):
    opened = Course.open(course.root)
    for question in ("rate", "sides"):
        workflows.remedy(opened, "ps", question, "accept", student="three")
    cells = master("Find the yearly rate.")
    named({"cells": cells}, "mean")["metadata"]["nbgrader"]["points"] = 5
    course.write_master(cells)
    course.run("release", "--draws", 0)
    course.submit("borrower", course.solved(3))
    grades, full = (
        course.grade("--student", "two", "--student", "three_too", "--student", "borrower", "--student", "stripped"),
        FULL | {"mean": 5},
    )
    assert scores(grades["two"]) == full | {"rate": 0}
    assert scores(grades["three_too"]) == scores(grades["stripped"]) == scores(grades["borrower"]) == full
    assert not any(grades[each].result.doubts for each in ("two", "three_too", "stripped"))
    assert (
        "from which it started" in json.dumps(grades["three_too"].result.fixes) and not grades["borrower"].result.fixes
    )
    assert len({grades[each].scores[0].answer.other_numbers for each in ("three_too", "borrower")}) == 1


def test_a_mark_does_not_pass_to_the_same_words_on_another_form(course):
    give_mark(Course.open(course.root), "ps", "slipped", "why", [0])
    course.submit("slipped", course.solved(3))
    why = next(each for each in course.grade("--student", "slipped")["slipped"].scores if each.question.name == "why")
    assert why.answer.form == 3 and why.pending


def test_every_form_that_a_team_was_given_is_tried(tmp_path):
    course = Forms(tmp_path, master(), settings=SETTINGS.replace("'forms': 3", "'forms': 4"))
    write(course.root / "data/d.csv", "77")
    course.run("release", "--draws", 0)
    worked_from = {"second": 2, "last": 4}
    for student, form in worked_from.items():
        course.submit(student, course.solved(1, a=f"rate = {course.rate(form)}", b="total = rate * seen"))
    workflows.roster(course.course, write(course.root / "class.csv", "id\n" + "\n".join(worked_from)))
    with Gradebook(course.course) as gradebook, gradebook.writing() as connection:
        write_given_forms(connection, "ps", GivenForms({each: [1, 2, 3, 4] for each in worked_from}))
    assert [doubts(grade) for grade in course.grade().values()] == [[(DoubtKind.FORM, ["rate"])]] * 2
