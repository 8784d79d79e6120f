"""A master with parameters, through verifying, new numbers, a correction and a new term."""

import hashlib
import json
from dataclasses import replace

import awkward
import pytest
from building import Scratch, answer, code, give_mark, judged, mentions, named, scores, supplied, text, write, written

from psetkit import web, workflows
from psetkit.course.folder import Course
from psetkit.grading.result import DoubtKind
from psetkit.notebooks.loading import load_assignment
from psetkit.notebooks.releases import all_releases
from psetkit.records.decisions import Repair
from psetkit.records.gradebook import Gradebook
from psetkit.records.grades import Review
from psetkit.web.marking.access import Tokens
from psetkit.web.marking.server import create_app
from psetkit.web.marking.session import MarkingSession
from psetkit.web.reports.student_page import StudentPages

pytestmark = pytest.mark.slow

DECLARATION = """from psetkit import Parameters
given = Parameters()
given.vary("deaths", 3, between={})
given.vary("population", 200_000, among=[100_000, 100_000, 300_000, 500_000])
given.exposure = given.population / 100_000
given.simulate("d.csv", lambda rng: str(rng.randint(1000, 9000)))
"""
SETTINGS = f"ASSIGNMENTS['ps']['data'] = ['d.csv']\nDATA = {{'d.csv': '{hashlib.sha256(b'77').hexdigest()}'}}\n"


def master(*, story="{{deaths}} die among {{population}}.", key="{given.exposure}", between=(4, 40), more=""):
    return [
        code(DECLARATION.format(between) + more),
        text(story),
        supplied(
            "numbers",
            "from psetkit import data_file\ndeaths = given.deaths\nseen = int(data_file('d.csv').read_text())",
        ),
        answer(
            "a",
            f'mean = f"{key}*lambda"\ntotal = deaths + seen',
            f"# slip: Mind the exposure.\n# - {key}*\n# +",
        ),
        judged("t", 2, "check.formula('mean', over={'lambda': (1, 2)})\ncheck.value('total')"),
        written("why", 1, "It is {{exposure}} groups.", "- (1) Says why.\n  Missed: Count all {{population}}."),
    ]


def course_with(root, cells, numbers=None):
    course = Scratch(root, cells, settings=SETTINGS + (f"NUMBERS = {numbers}\n" if numbers else ""))
    write(root / "data/d.csv", "77")
    return course


def typed_solution(course, factor=1):
    """The release, solved from nothing but what it shows."""
    document = course.released()
    story = next(each["source"] for each in document["cells"] if "die among" in each["source"]).split()
    names = {}
    with pytest.MonkeyPatch.context() as patch:
        (empty := course.root.parent / f"student-{document['metadata']['psetkit']['version']}").mkdir(exist_ok=True)
        patch.chdir(empty)
        exec(named(document, "psetkit-data")["source"], names)
    total = int(story[0]) + int(names["data_file"]("d.csv").read_text())
    return course.filled(a=f"mean = '{factor * int(story[3].split(',')[0]) // 100}*lambda'\ntotal = {total}", why="So.")


def without_a_stamp(document):
    document = json.loads(json.dumps(document))
    awkward.forget_all(document)
    return document | {"metadata": {}, "cells": document["cells"][:-1]}


def marked_with_their_own_numbers(root):
    """`own` has the master's numbers, and `drawn` the term's."""
    course = Course.open(root)
    with Gradebook(course) as gradebook:
        session, tokens = MarkingSession(gradebook, load_assignment(course, "ps")), Tokens()
        client, headers = create_app(session, tokens).test_client(), {"Origin": "http://localhost"}
        client.get(f"/?token={tokens.shared}")
        client.post("/name", data={"who": "Marker One"}, headers=headers)
        requests = ({"move": "group", "ids": [session.id_of(student)]} for student in ("own", "drawn"))
        own, drawn = (
            client.post(f"/api/{[*session.questions][-1]}/open", json=each, headers=headers).json for each in requests
        )
    assert len(own["versions"]) == len(drawn["versions"]) == 2
    assert "It is 2 groups." in own["html"] and "Model answer" not in drawn["html"]
    assert "200,000" in own["rubric"][0]["html"]["missed"] and "200,000" not in drawn["rubric"][0]["html"]["missed"]

    for student in ("own", "own_by_old_key", "drawn", "drawn_without_a_stamp"):
        give_mark(course, "ps", student, "why", comment="Your total = 80.")
    for solutions, shown in ((False, "Your total = […]."), (True, "It is 2 groups.")):
        web.write_feedback(course, "ps", ["own"], solutions=solutions, despite_late_work=True)
        page = (root / "feedback/own/ps/ps.html").read_text()
        assert "Count all 200,000." in page and shown in page
    everyone = workflows.status(course, "ps")
    repaired = replace(everyone.grades["own"], repairs=[Repair(("own",), "", "a", "b", "Now total = 80.", 0)])
    with Gradebook(course) as gradebook:
        assert "Now total = […]." in StudentPages(gradebook, everyone.ledger, solutions=False).body(repaired)


def test_each_student_keeps_their_numbers_through_new_ones_a_correction_and_a_new_term(tmp_path):
    root = tmp_path / "course"
    course = course_with(root, master())
    printed = course.run("release", "--draws", 1)
    assert "Passed over" in printed and "population = 100000" in printed and "holds for 1 further draw too" in printed
    shown = json.dumps(course.released())
    assert "3 die among 200,000." in shown and "Parameters" not in shown and "500_000" not in shown
    course.submit("own", typed_solution(course, factor=7))
    course.submit("own_by_old_key", typed_solution(course))

    # Stock nbgrader draws the term's numbers too, and never the population that hides the slip.
    course_with(root, master(), numbers=1)
    assert "other numbers than its release" in course.run("publish", tmp_path / "public", "ps", succeeds=False)
    course.command("nbgrader", "generate_assignment", "ps", "--force")
    drawn, path = course.released(), root / "release/ps/ps.ipynb"
    assert "among 100,000" not in path.read_text() and "among 200,000" not in path.read_text()
    course.submit("drawn", last_terms := typed_solution(course, factor=7))
    course.submit("drawn_without_a_stamp", without_a_stamp(last_terms))

    # A correction, with a wider range and a new parameter, moves nobody's numbers.
    corrected = master(key="7*{given.exposure}", between=(50, 90), more="given.vary('new', 17, among=[18])")
    course_with(root, corrected, numbers=1)
    printed = course.run("release")
    assert "further draw" not in printed and "unchanged for students" in printed and "`new` is newer" in printed
    assert course.released()["cells"] == drawn["cells"]
    assert [each.numbers["new"] for each in all_releases(Course.open(root), "ps")] == ["17", "17"]
    grades = course.grade()
    assert {name: scores(each)["t"] for name, each in grades.items()} == {
        "own": 2,
        "own_by_old_key": 1,
        "drawn": 2,
        "drawn_without_a_stamp": 2,
    }
    assert not any(each.doubts for each in grades.values())
    marked_with_their_own_numbers(root)

    course.run("archive", "--new-term", "keep-dates", "--output", tmp_path / "old.zip")
    assert "NUMBERS = 2\n" in (root / "course_config.py").read_text()
    course.run("release")
    named(last_terms, "a")["source"] = named(typed_solution(course, factor=7), "a")["source"]
    course.submit("last_term", last_terms)
    course.submit("last_term_without_a_stamp", without_a_stamp(last_terms))
    for grade in course.grade().values():
        assert scores(grade)["t"] == 2 and [each.kind for each in grade.doubts] == [DoubtKind.RELEASE]


def test_a_mark_stays_with_its_numbers_and_does_not_pass_to_the_same_words_with_new_ones(tmp_path):
    def hand_in(student):
        course.submit(student, typed_solution(course))

    def reviews():
        return {name: (grade.scores[-1].manual, grade.scores[-1].review) for name, grade in course.grade().items()}

    course = course_with(tmp_path / "course", master(), numbers=1)
    course.run("release")
    for student in ("stays", "again"):
        hand_in(student)
    for student in course.grade():
        give_mark(course.course, "ps", student, "why", [0])
    course_with(course.root, master(story="{{deaths}} die among {{population}}. Sadly."), numbers=1)
    course.run("release")
    hand_in("stays")
    course_with(course.root, master(), numbers=2)
    course.run("release")
    hand_in("again")
    assert reviews() == {"stays": (1, None), "again": (1, Review.ANSWER)}


def test_verify_names_what_is_typed_and_what_is_wrong_for_the_ranges(tmp_path):
    cells = master(story="### 1.3 Asthma (3 points)\n3 die among 200,000, as in question 3.", key="2")
    cells[3]["source"] = cells[3]["source"].replace("### END V", "# right: typed\n# - deaths + seen\n# + 80\n### END V")
    cells.append(text("There were 3 authors. <!-- fixed: 3 -->"))
    cells.insert(1, text("The total is {{points}}."))
    Scratch(tmp_path, cells, settings=SETTINGS + "ASSIGNMENTS['ps']['points'] = 3\n")
    write(tmp_path / "data/d.csv", "77")
    problems = Scratch(tmp_path).run("verify", succeeds=False)
    assert "With deaths = " in problems and "“typed” loses points" in problems
    assert "it types 200,000 (`population`)" in problems and "3 (`deaths`) in “3 die among" in problems
    assert mentions(problems, "cell a", "types 2", "`population`", "100,000")
    assert "authors" not in problems and "total is" not in problems and problems.count("(`deaths`)") == 1
    problems = Scratch(tmp_path, cells, settings=SETTINGS).run("release", succeeds=False)
    assert mentions(problems, "cell a", "types 2", "`population`", "100,000") and "“typed” loses" not in problems


def test_a_master_without_parameters_may_not_keep_its_old_numbers(tmp_path):
    def cells(deaths, people, story, key):
        return [
            text(story),
            supplied("numbers", f"deaths = {deaths}\npopulation = {people}\nSEED = {2021 + deaths}"),
            text("Counted in 2024.\nUse the seed 2024."),
            answer("a", f"mean = '{key}*lambda'\nrate = deaths / population"),
            judged("t", 2, "check.formula('mean', over={'lambda': (1, 2)})\ncheck.value('rate')"),
            text("## Another problem\nRoll 3 dice."),
            text("Ask 200,000 voters. <!-- fixed: 200,000 -->"),
        ]

    course = Scratch(tmp_path, cells(3, 200_000, "Three die among 200 thousand.", 2))
    course.run("release")
    course.write_master(cells(7, 500_000, "Three die among 200 thousand.", 2))
    problems = course.run("release", succeeds=False)
    assert "200 thousand (`population`)" in problems and "Three (`deaths`)" in problems
    assert "Use the seed" in problems and "Counted in 2024.”" not in problems
    assert "dice" not in problems and "voters" not in problems
    assert mentions(problems, "cell a", "still has 2", "`population`", "100,000")
