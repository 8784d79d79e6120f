"""A grade that has been given out falls only by somebody's decision."""

import pytest
from bs4 import BeautifulSoup
from building import mentions, write
from nbgrader import api
from records.conftest import RUBRIC, SETTINGS

from psetkit import web, workflows
from psetkit.errors import PsetkitError
from psetkit.records.grades import State

GIVEN = {"sone": 15, "stwo": 13, "sthree": 0}


def page_of(term, student):
    html = (term.root / "feedback" / student / "ps/ps.html").read_bytes()
    return " ".join(BeautifulSoup(html, "html.parser").get_text().split())


def test_the_total_is_held_and_not_single_questions(exported):
    exported.correct(points=(5, 10))
    assert not any(grade.doubts for grade in exported.regrade().values())
    assert exported.export() == GIVEN | {"stwo": 18}
    assert workflows.export_term(exported.course).totals[0].percent == pytest.approx(100 * 15 / 21, abs=1e-3)


def test_a_late_attempt_is_held_and_going_back_needs_no_acceptance(exported):
    exported.hand_in("stwo", exported.work(why="My reason."), days_late=4.5)
    grade = exported.regrade()["stwo"]
    assert (grade.state, grade.points, grade.earned, grade.score) == (State.HELD, 23, 12.5, None)
    with pytest.raises(PsetkitError, match=r"held .*: stwo"):
        exported.export()
    workflows.collect(exported.course, "ps", choose=[2])
    exported.regrade()
    assert exported.export() == GIVEN


def test_a_held_grade_is_the_same_everywhere_until_its_fall_is_accepted(exported):
    exported.correct(key=0.5)
    exported.regrade()
    for _ in range(2):
        assert exported.export() == GIVEN | {"stwo": 23}
    web.write_feedback(exported.course, "ps")
    grade = exported.grades()["sone"]
    assert (grade.earned, grade.kept, grade.score) == (5, 10, 15)
    assert mentions(page_of(exported, "sone"), "15 / 21", "questions 5", "earlier +10")
    assert (
        "sone,Sone,Student,,5.0,-10.0,15.0"
        in exported.command("nbgrader", "export") + (exported.root / "grades.csv").read_text()
    )
    workflows.settle(exported.course, "ps", "lower-grade")
    exported.correct(key=0.5, points=(12, 3))
    assert exported.regrade()["sone"].score == 5  # Accepting one fall accepts no further one.


def test_another_maximum_cannot_keep_the_old_number(exported):
    exported.correct(points=(4, 2))
    assert exported.regrade()["sone"].state is State.HELD
    exported.regrade(accept_lower=True)
    assert exported.export() == {"sone": 6, "stwo": 10, "sthree": 0}


@pytest.mark.parametrize("change", ["rubric", "policy", "owner"])
def test_a_fall_that_nobody_meant_is_held(exported, change):
    if change == "rubric":
        exported.correct(rubric=RUBRIC.replace("extra 2", "extra 1"))
    elif change == "policy":
        write(exported.root / "course_config.py", SETTINGS.replace("02-19", "02-17"))
    else:
        workflows.collect(exported.course, "ps", assign={2: ["sthree"]})
    grade = exported.regrade()["stwo"]
    assert grade.earned < 13 and grade.score in (13, None)
    assert [doubt.kind for doubt in grade.doubts] == ["lower-attempt" if change == "owner" else "lower-grade"]


def test_what_staff_take_off_on_purpose_takes_effect_and_no_more(exported):
    exported.correct(points=(12, 3))
    exported.regrade()
    exported.mark("stwo", [0, 2])
    workflows.repair(exported.course, "ps", "sone", "x = 1.5", "x = 3 / 2", "A typo.", 1)
    assert exported.grades()["sone"].state is State.STALE
    exported.regrade()
    assert exported.export() == GIVEN | {"sone": 14, "stwo": 11}
    assert exported.grades()["stwo"].earned == 9


@pytest.mark.parametrize(("question", "ticks"), [("first", ()), ("why", (0, 1, 2))])
def test_a_comment_is_no_decision_to_lower_a_grade(exported, question, ticks):
    student = "sone" if question == "first" else "stwo"
    exported.mark(student, ticks, question, marked=bool(ticks), comment="See me.")
    exported.correct(key=9, rubric=RUBRIC.replace("extra 2", "extra 1"))
    exported.regrade()
    assert exported.export() == GIVEN


def test_raising_a_mark_and_putting_it_back_wears_no_held_grade_down(exported):
    exported.correct(points=(14, 1))
    exported.regrade()
    for ticks, score in (([0, 2], 11), ([0, 1, 2], 13), ([0, 2], 11), ([0, 1, 2], 13)):
        exported.mark("stwo", ticks)
        assert exported.export()["stwo"] == score


def test_dropping_a_question_takes_off_what_was_kept_for_it(exported):
    exported.correct(key=9)
    exported.regrade()
    exported.export()
    workflows.remedy(exported.course, "ps", "first", "drop")
    assert exported.export()["sone"] == 5


def test_each_member_keeps_a_teams_marks_and_their_own_from_the_formgrader(term):
    attempt = term.hand_in("sone", term.work(x=0, why="Ours."))
    workflows.collect(term.course, "ps", assign={attempt.id: ["sone", "stwo"]})
    term.regrade()
    term.mark("stwo", question="first", adjustment=10, reason="It may be right.")
    term.mark("stwo", full=True)
    with api.Gradebook(f"sqlite:///{term.root}/gradebook.db") as formgrader:
        formgrader.find_grade("why", "ps", "ps", "sone").manual_score = 2
        formgrader.find_comment("why", "ps", "ps", "stwo").manual_comment += "\nFor you alone."
        formgrader.db.commit()
    assert [term.grades()[student].score for student in ("sone", "stwo")] == [17, 21]
    workflows.collect(term.course, "ps", assign={attempt.id: ["stwo"]})
    assert (term.grades()["stwo"].score, term.grades()["stwo"].scores[2].mark.comment) == (21, "For you alone.")


def test_full_marks_keep_extra_credit_and_a_drop_holds_nothing(exported):
    workflows.remedy(exported.course, "ps", "why", "full marks")
    assert exported.export() == GIVEN | {"sone": 21}
    workflows.remedy(exported.course, "ps", "second", "drop")
    assert exported.export() == {"sone": 16, "stwo": 8, "sthree": 0}


def test_a_script_gives_grades_out_by_every_route(term, tmp_path):
    term.hand_in("sone", term.work())
    term.regrade()
    routes = {
        "canvas": lambda course: workflows.export(course, "ps", "canvas"),
        "term": workflows.export_term,
        "feedback": lambda course: web.write_feedback(course, "ps"),
        "none": lambda course: web.write_report(course, "ps"),
    }
    for name, route in routes.items():
        copy = term.copy(tmp_path / name)
        route(copy.course)
        write(copy.root / "course_config.py", SETTINGS.replace("02-19", "02-17"))
        assert bool(copy.grades()["sone"].kept) == (name != "none"), name


def test_a_team_has_one_set_of_marks_and_both_are_shown_its_extra_credit(term):
    attempt = term.hand_in("sone", term.work(why="Ours."))
    workflows.collect(term.course, "ps", assign={attempt.id: ["sone", "stwo"]})
    term.regrade(students=["stwo"])
    term.mark("sone", [0])
    term.mark("stwo", [0, 2], comment="Well done.")
    web.write_feedback(term.course, "ps")
    for student in ("sone", "stwo"):
        page = page_of(term, student)
        assert "21 / 21" in page and "Gives the limit. (extra credit)" in page and "Well done." in page


def test_shortening_an_extension_must_be_asked_for(exported):
    workflows.extend(exported.course, "ps", "sone", days=2)
    for earlier in ({"days": 1}, {"until": "2020-02-20"}):
        with pytest.raises(PsetkitError, match=r"already has until 2020-02-21 23:59.* --shorten"):
            workflows.extend(exported.course, "ps", "stwo", "sone", **earlier)
    assert not exported.grades()["stwo"].lateness.extended
    assert "due 2020-02-20 23:59" in exported.run("extend", "ps", "sone", "--days", "1", "--shorten")
