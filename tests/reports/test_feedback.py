import json
import re
import shutil
import sqlite3
from contextlib import closing

from building import answer, cell, code, mentions, named, notebook, plain_test, read, write

from psetkit import web
from psetkit.course.folder import Course
from psetkit.grading.result import NO_ANSWER

SECRETS = ["424242", "848484", "313131", "626262", "616161", "HIDDEN TESTS", "check.value", "Marker One", "Be generous"]
SOLUTIONS = ["model working", "The prior acts as tosses", "Says which way it pulls"]


def found_in_pages(course, texts):
    pages = [path.read_text() for path in course.root.glob("feedback/*/ps/ps.html")]
    assert pages
    return [text for text in texts if any(text in page for page in pages)]


def written_feedback(course, *students, **options):
    return web.write_feedback(Course.open(course.root), "ps", students, **options)


def by_name(by_question):
    return {question.name: value for question, value in by_question.items()}


def test_a_page_gives_the_total_then_each_question_then_the_work(course):
    course.mark("typo", "mean", adjustment=1.5, comment="Nearly.", reason="Only a typing slip.")
    printed = course.do("feedback", "ps")
    assert "Wrote 8 pages" in printed and mentions(printed, "no page", "absent")
    totals = {name: course.page(name).select_one("#total").text for name in ("right", "late", "slipper", "typo")}
    assert totals == {"right": "9 / 10", "late": "7 / 10", "slipper": "7 / 10", "typo": "8.5 / 10"}
    assert re.search("Late penalty.* −2", " ".join(course.page("late").select_one(".sum").text.split()))
    results = course.results("slipper")
    assert mentions(results["mean"], "0 / 2 −2 mean", "Hint: Count the prior's tosses too.")
    assert mentions(results["twice"], "Follow-through: twice", "your mean")
    assert mentions(results["why"], "2 / 3 −1", "comment", "✓ Reads the prior.", "Go further.")
    assert list(results)[:2] == ["mean", "why"]
    assert course.results("alike-one")["why"] == f"0 / 3 −3 {NO_ANSWER}"
    assert mentions(course.results("typo")["mean"], "back", "Only a typing slip.", "Nearly.")
    assert "NameError: name oen is not defined" in course.results("typo")["last"]
    assert "NO REASON" not in printed and "blanked" not in printed
    page = course.page("right")
    work = page.select_one(".work").text
    assert all(text in work for text in ("Find the mean", "Saved by me.", "added = 'by me'", "assert double(1) < 9"))
    assert "self_check" not in work
    assert all(page.select_one(link["href"]) for link in page.select("a"))


def test_it_says_where_a_reason_is_lacking_and_blanks_a_value_until_the_solutions(course):
    course.mark("right", "why", [1], comment="The mean is 62.5%, not 0.9.")
    for student in (unexplained := ("alike-two", "keeper", "late")):
        course.mark(student, "why", [0])
    done = written_feedback(course)
    assert by_name(done.unexplained) == {"why": dict.fromkeys(unexplained, 1)}
    assert by_name(done.withheld) == {"why": {"right"}}
    printed = course.do("feedback", "ps")
    assert all(words in printed for words in ("NO REASON: 3", "why: alike-two, keeper, late\n", "why: right\n"))
    assert course.results("right")["why"] == (
        "1 / 3 −2 Count what the prior adds to […]. ✓ Says which way it pulls. Marker: The mean is […], not 0.9."
    )
    assert "held back until the solutions" in course.page("right").text
    course.do("feedback", "ps", "--student", "right", "--solutions", "--despite-late-work")
    assert all(value in course.results("right")["why"] for value in ("adds to 0.625.", "is 62.5%"))


def test_nothing_hidden_is_in_a_page_even_if_the_code_kept_it(course):
    graded = json.dumps(course.graded("keeper"))
    assert all(secret in graded for secret in ("[424242, 1, 313131]", "E424242", "wanted 626262"))
    course.do("feedback", "ps")
    assert found_in_pages(course, SECRETS + SOLUTIONS) == []
    assert "0.625" not in course.page_path("slipper").read_text()
    assert "this cell raised an error" in course.page("keeper").text
    shutil.rmtree(course.root / "release")
    course.do("feedback", "ps")
    assert found_in_pages(course, SECRETS + SOLUTIONS) == []


def test_stock_feedback_shows_the_work_and_the_reasons_and_nothing_hidden(course):
    course.mark("typo", "why", comment="It is 5/8.")
    course.mark("typo", "mean", adjustment=1.5, reason="Only a typing slip.")
    course.command("nbgrader", "generate_feedback", "ps")
    told = course.page("typo").text
    assert all(text in told for text in ("It is […].", "(-2) Count what the prior adds to […].", "Only a typing slip."))
    assert found_in_pages(course, SECRETS + SOLUTIONS) == []
    page = course.page("right").text
    assert all(text in page for text in ("Saved by me.", "assert double(1) < 9", "Go further.", "Score: 9.0 / 10.0"))
    assert "Hint: Count the prior's tosses too." in course.page("slipper").text


def test_a_kept_input_cannot_be_spelt_out_by_a_name_or_by_which_cell_fails(course):
    keeps = "seen = []\ndef double(x):\n    seen.append(x)\n    return type(f'in_{x}', (), {})()"
    names = " ".join(f"n{number}" for number in range(424240, 424250))
    document = json.loads(course.work(double_code=keeps, last_code=f"eval(f'n{{seen[0]}}')  # {names}"))
    place = document["cells"].index(named(document, "last_code")) + 1
    document["cells"][place:place] = [code(f"# {n}\nassert seen[0] != {n}") for n in range(424241, 424244)]
    write(next((course.root / "submitted/keeper/ps").glob("*.ipynb")), document)
    course.do("grade", "ps", "--student", "keeper")
    course.do("feedback", "ps", "--student", "keeper")
    results = course.results("keeper")
    assert mentions(results["last"], "you added", "AssertionError")
    assert "Cell last_code raised NameError." in results["last"]
    assert "424242" not in str(results)
    assert len(course.page("keeper").select(".trouble")) == 1


def test_solutions_wait_for_the_last_extension_and_hold_no_checks(course):
    course.do("extend", "ps", "absent", "--until", "2099-01-01")
    assert "absent can still" in course.do("feedback", "ps", "--solutions", succeeds=False)
    assert not (course.root / "feedback").exists()
    course.do("extend", "ps", "absent", "--clear", "--waive")
    assert "waived for absent" in course.do("feedback", "ps", "--solutions", succeeds=False)
    course.do("feedback", "ps", "--solutions", "--despite-late-work")
    course.do("extend", "ps", "absent", "--excuse")
    course.do("feedback", "ps", "--solutions")
    assert found_in_pages(course, SECRETS + SOLUTIONS) == SOLUTIONS
    assert "−1 Not earned: Says which way it pulls." in course.results("right")["why"]


def test_unfinished_work_stops_it_and_a_stale_page_goes_nowhere(course):
    course.do("feedback", "ps")
    assert course.packed()[f"{course.entry('late')}feedback.html"] == course.page_path("late").read_bytes()
    assert len(course.packed()) == 8
    course.mark("late", "why", marked=False)
    assert "unmarked: late (1 to mark)" in course.do("feedback", "ps", succeeds=False)
    assert "final grade" in course.do("feedback", "ps", "--student", "late", "--partial", succeeds=False)
    done = written_feedback(course, partial=True)
    assert {grade.student.id for grade in done.skipped} == {"absent", "late"} and done.removed == ["late"]
    assert not course.page_path("late").exists()
    assert len(course.packed()) == 7 and f"{course.entry('late')}feedback.html" not in course.packed()


def test_one_students_page_and_a_grade_that_has_changed(course):
    assert "Did you mean right?" in course.do("feedback", "ps", "--student", "rihgt", succeeds=False)
    assert "collected from Moodle" in course.do("feedback", "ps", "--zip", "moodle", succeeds=False)
    course.do("feedback", "ps")
    course.mark("right", "why", full=True)
    course.mark("late", "why", marked=False)
    [change] = written_feedback(course, "right").changes
    assert (change.student, change.before, change.after) == ("right", 9, 10)
    assert len(course.packed()) == 8 and course.page_path("late").exists()
    assert list(course.packed("ps-feedback-brightspace-chosen.zip")) == [f"{course.entry('right')}feedback.html"]


def test_a_repair_is_shown_and_a_staff_note_is_not(course):
    course.run("repair", "ps", "typo", "--replace", "oen", "1", "--note", "A typing slip.", "--deduct", "0.5")
    course.do("extend", "ps", "late", "--excuse", "--note", "Private reason")
    course.do("feedback", "ps")
    page = course.page("typo")
    assert (page.select_one("del").text, page.select_one("ins").text) == ("oen", "1")
    assert "at a cost of 0.5. A typing slip." in page.text and page.select_one("#total").text == "6.5 / 10"
    assert "You are excused" in course.page("late").text and found_in_pages(course, ["Private reason"]) == []


def test_a_team_shares_its_marks_but_never_differing_grades(course):
    prefix = "Nobody Known_31_assignsubmission_file/"
    course.collect({f"{prefix}ps.ipynb": course.work(why="Our words.")})
    assert "unmatched: attempt 9" in course.do("feedback", "ps", succeeds=False)
    course.do("collect", "ps", "--assign", "9=absent,alike-one", "--choose", "9")
    course.do("accommodate", "absent", "--slip-days", "1")
    course.grade()
    course.do("settle", "ps", "which-time")  # Moodle gives no time, and the rest of the class's work has one.
    course.mark("absent", "why", [1], comment="Well done, both.")
    assert written_feedback(course, lms="moodle").from_elsewhere[:2] == ["alike-two", "hostile"]
    assert course.results("alike-one")["why"].endswith("✓ Says which way it pulls. Marker: Well done, both.")
    shared = course.packed("ps-feedback-moodle.zip")[f"{prefix}feedback.html"]
    assert b"Student Absent, Student Alike-One" in shared and b"Slip days" not in shared
    assert "Slip days" in (course.root / "feedback/absent/ps/ps.html").read_text()
    course.mark("alike-one", "why", [0])
    course.do("feedback", "ps", "--zip", "moodle")
    assert course.results("absent")["why"] == course.results("alike-one")["why"]
    assert course.results("absent")["why"].startswith("2 / 3")
    course.do("extend", "ps", "absent", "--excuse")
    assert written_feedback(course, lms="moodle").unlike_teammates == ["absent", "alike-one"]
    assert course.packed("ps-feedback-moodle.zip") == {}


def test_two_notebooks_that_stock_nbgrader_graded_make_one_page(blank):
    hidden = "assert x > 0\n### BEGIN HIDDEN TESTS\nassert x == 313131, 626262\n### END HIDDEN TESTS"
    scheme = "Show your tutor.\n=== BEGIN MARK SCHEME ===\nLook for 424242.\n=== END MARK SCHEME ==="
    masters = {
        "one": [answer("x", "x = 313131"), plain_test("test", 2, hidden)],
        "two": [
            answer("x", "x = 1"),
            plain_test("test", 3, "assert x == 1"),
            cell("markdown", scheme, "show", task=True, locked=True, points=1),
        ],
    }
    for name, cells in masters.items():
        write(blank.root / "source" / "ps" / f"{name}.ipynb", notebook(cells))
    blank.command("nbgrader", "generate_assignment", "ps")
    for name in masters:
        document = read(blank.root / "release" / "ps" / f"{name}.ipynb")
        named(document, "x")["source"] = f"x = 1  # in {name}"
        blank.submit("student-one", document, f"{name}.ipynb")
    blank.command("nbgrader", "autograde", "ps")
    assert "626262" in (blank.root / "autograded/student-one/ps/one.ipynb").read_text()
    with closing(sqlite3.connect(blank.root / "gradebook.db")) as database, database:
        database.execute("UPDATE grade SET manual_score = 1 WHERE cell_id IN (SELECT id FROM task_cells)")
        database.execute("UPDATE comment SET manual_comment = 'From the formgrader.'")
    blank.do("feedback", "ps")
    page = blank.page("student-one")
    assert page.select_one("#total").text == "4 / 6" and found_in_pages(blank, SECRETS) == []
    assert all(text in page.text for text in ("# in one", "# in two", "assert x > 0", "Show your tutor."))
    assert page.text.count("From the formgrader.") == 3
    blank.do("report", "ps")
    assert "one/test" in (blank.root / "ps-report.html").read_text()
