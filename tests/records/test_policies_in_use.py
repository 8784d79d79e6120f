"""Attempts, sections and accommodations in a real course: its files, pages and nbgrader's tables agree."""

import shutil
from datetime import timedelta

import pytest
from bs4 import BeautifulSoup
from building import formgrade, mentions, write
from nbgrader.api import Gradebook as StockGradebook
from records.conftest import DUE, SETTINGS

from psetkit import web, workflows
from psetkit.errors import PsetkitError
from psetkit.records.gradebook import Gradebook
from psetkit.records.grades import Fate, Review, State
from psetkit.records.team_marks import share_marks
from psetkit.workflows.deciding.marking import Marking, version


def configure(term, **settings):
    write(term.root / "course_config.py", f"{SETTINGS}ASSIGNMENTS['ps'] |= {settings}")


def in_nbgrader(term, student):
    with StockGradebook(f"sqlite:///{term.root}/gradebook.db") as gradebook:
        submission = gradebook.find_submission("ps", student)
        return submission.score - submission.late_submission_penalty, submission.duedate - DUE


def page(term, student):
    return " ".join(
        BeautifulSoup((term.root / f"feedback/{student}/ps/ps.html").read_text(), "html.parser").text.split()
    )


def test_an_attempt_that_is_too_late_counts_once_an_extension_covers_it(exported):
    late = exported.hand_in("stwo", exported.work(why="My reason."), days_late=6)
    assert exported.export()["stwo"] == 13
    assert [(each.number, each.fate) for each in exported.grades()["stwo"].passed_over] == [(late.id, Fate.TOO_LATE)]
    assert mentions(exported.run("status", "ps"), late.id, Fate.TOO_LATE)
    assert f"attempt {late.id} is now" in exported.run("extend", "ps", "stwo", "--days", "4")
    assert exported.grades()["stwo"].wanted == late.id
    assert exported.export(partial=True)["stwo"] is None
    exported.regrade()
    assert exported.export()["stwo"] == pytest.approx(23 - 2 * 2.1)


def test_the_best_attempt_is_marked_in_turn_and_ends_up_in_place(term):
    configure(term, late_policy={"attempt": "best"})
    term.hand_in("sone", term.work(y=0, why="The first reason."), days_late=-3)
    term.hand_in("sone", term.work(why="The second reason."), days_late=-2)
    term.hand_in("sone", term.work(x=0, y=0, why="A reason that cannot matter."))
    assert [score.auto for score in term.regrade()["sone"].scores] == [10, 5, None]
    term.mark("sone", [1])  # 17, which the first could beat with 10 + 6 + 2.
    assert workflows.status(term.course, "ps").grades["sone"].state is State.STALE
    assert [score.auto for score in term.regrade()["sone"].scores] == [10, 0, None]
    term.mark("sone", [0])
    term.regrade()
    assert term.export()["sone"] == in_nbgrader(term, "sone")[0] == 17
    web.write_feedback(term.course, "ps")
    assert "The second reason." in page(term, "sone")
    assert page(term, "sone").count("the best attempt counts") == 2


def test_a_resubmission_that_nbgrader_collected_over_the_first_attempt(exported):
    configure(exported, resubmission={"opens": "2020-02-26", "due": "2020-03-04", "regain_percent": 50})
    exported.submit("stwo", exported.work(y=0, why="My reason."))
    exported.submit("stwo", b"2020-02-27 12:00:00 UTC", "timestamp.txt")
    exported.regrade()  # 18 against 13, with the mark that the answer has already.
    assert exported.export()["stwo"] == 15.5
    assert in_nbgrader(exported, "stwo") == (15.5, timedelta())
    web.write_feedback(exported.course, "ps")
    again = exported.grades()["stwo"].resubmitted
    assert (again.first_points, again.percent, again.regained) == (13, 50, 2.5)
    assert mentions(page(exported, "stwo"), "resubmission 13", "50% of the 5", "+2.5")


def test_nbgrader_is_told_each_deadline_and_keeps_only_its_own_extensions(exported):
    def days_given():
        exported.export()
        return in_nbgrader(exported, "sone")[1].days

    configure(exported, sections={"A": str(DUE + timedelta(days=1))})
    workflows.extend(exported.course, "ps", "sone", days=1)
    assert mentions(exported.run("accommodate", "Student Sone", "--days", "2"), "sone", 2, "days", "everything")
    assert days_given() == 4
    with pytest.raises(PsetkitError, match=r"before.*sone.*2020-02-22"):
        workflows.extend(exported.course, "ps", "sone", until="2020-02-21", shorten=True)
    workflows.extend(exported.course, "ps", "sone", clear=True)
    assert days_given() == 3
    exported.sql("UPDATE submitted_assignment SET extension = '1970-01-03 00:00:00.000000'")
    assert days_given() == 3
    workflows.accommodate(exported.course, "sone", clear=True)
    assert days_given() == 2


def test_the_terms_export_copies_penalties_to_nbgrader(exported):
    configure(exported, due=str(DUE - timedelta(days=1.5)))
    exported.mark("stwo", [0])
    workflows.export_term(exported.course)
    assert in_nbgrader(exported, "stwo") == (9, timedelta(days=-1.5))


def test_an_extension_reaches_the_later_work_that_shares_its_slip_days(exported):
    shutil.copytree(exported.root / "source/ps", exported.root / "source/early")
    policy = "ASSIGNMENTS['early'] = {'due': '2020-02-01'}\nLATE_POLICY['slip_days'] = 1\n"
    write(exported.root / "course_config.py", SETTINGS + policy)
    write(exported.root / "submitted/sone/early/ps.ipynb", exported.work())
    write(exported.root / "submitted/sone/early/timestamp.txt", "2020-02-02 12:00:00 UTC")
    exported.submit("sone", "2020-02-20 12:00:00 UTC", "timestamp.txt")
    for _ in ("slip-days", "lower-grade"):
        workflows.settle(exported.course, "ps", workflows.status(exported.course, "ps").doubt_groups()[0].name)
    assert in_nbgrader(exported, "sone") == (12.9, timedelta())
    workflows.extend(exported.course, "early", "sone", days=1)
    assert in_nbgrader(exported, "sone") == (15, timedelta(days=1))
    exported.export()
    assert mentions(exported.run("extend", "early", "sone", "--clear"), "ps, sone", "lower")


def test_a_class_list_that_moves_a_student_leaves_them_the_date_that_they_had(exported):
    configure(exported, sections={"A": str(DUE + timedelta(days=1)), "B": str(DUE - timedelta(days=3))})
    assert mentions(exported.run("status", "ps"), "B", "nobody is in it")
    workflows.roster(exported.course, write(exported.root.parent / "moved.csv", "id,section\nsone,B"))
    assert exported.export() == {"sone": 15, "stwo": 13, "sthree": 0}
    assert workflows.status(exported.course, "ps").grades["sone"].lateness.section == "A"


def test_members_whose_best_attempts_differ_share_their_marks_and_repairs(term):
    configure(term, late_policy={"attempt": "best"})
    workflows.teams(term.course, write(term.root.parent / "teams.csv", "id,team\nsone,Pair\nstwo,Pair"))
    workflows.accommodate(term.course, "sone", days=6)
    term.hand_in("sone", term.work(y=0, why="The first reason."))
    term.hand_in("sone", term.work(x="1.5 + 0", why="The second reason."), days_late=6)
    workflows.repair(term.course, "ps", "sone", " + 0", "", "A slip.", deduction=0.5)
    term.regrade()
    term.mark("sone", [])  # 15 - 0.5, which the first could beat.
    term.mark("stwo", [0])  # 14 for the first.
    term.regrade()
    assert term.export() == {"sone": 14.5, "stwo": 14, "sthree": 0}
    workflows.extend(term.course, "ps", "stwo", days=6)
    assert workflows.status(term.course, "ps").grades["stwo"].wanted
    assert term.regrade()["stwo"].score == 14.5


def test_a_new_mark_reaches_a_member_who_has_that_answer_in_another_attempt(term):
    def scores():
        grades = workflows.status(term.course, "ps").grades
        return grades["sone"].score, grades["stwo"].score

    workflows.teams(term.course, write(term.root.parent / "teams.csv", "id,team\nsone,Pair\nstwo,Pair"))
    workflows.accommodate(term.course, "sone", days=6)
    term.hand_in("sone", term.work(y=0, why="The reason."))
    term.hand_in("sone", term.work(why="The reason."), days_late=6)
    question = term.regrade()["sone"].scores[-1].question
    with Gradebook(term.course) as gradebook:
        marking = Marking(gradebook, "ps", question)
        term.mark("sone", [0])
        assert scores() == (19, 14)
        term.mark("stwo", [1], unfinished=True)
        assert scores() == (None, None)
        marking.finish("Marker One", {"stwo": version(marking.scores().by_student["stwo"])})
        assert scores() == (17, 12)
        with StockGradebook(f"sqlite:///{term.root}/gradebook.db") as stock:
            assert stock.find_submission("ps", "sone").score == 17
        assert "4 → 2" in marking.history(["sone"])[0].summary
        for left in ((19, 14), (None, None)):
            assert not marking.undo("Marker One").refused
            assert scores() == left


def test_a_members_mark_that_a_correction_cannot_reach_waits_for_another_look(term):
    def after(student, points):
        formgrade(term.course, "ps", student, "why", points)
        grades = workflows.status(term.course, "ps").grades
        return grades["sone"].score, grades["stwo"].score, grades["stwo"].scores[-1].review

    workflows.teams(term.course, write(term.root.parent / "teams.csv", "id,team\nsone,Pair\nstwo,Pair"))
    workflows.accommodate(term.course, "sone", days=6)
    term.hand_in("sone", term.work(y=0, why="The reason."))
    term.hand_in("sone", term.work(why="The reason."), days_late=6)
    term.regrade()
    term.mark("sone", [0])
    assert after("sone", 2) == (17, None, Review.TEAMMATE)
    assert after("stwo", 2) == (17, 12, None)
    assert after("sone", 3) == (18, None, Review.TEAMMATE)
    assert after("sone", 2) == (17, 12, None)


def test_a_correction_in_the_formgrader_reaches_a_team_that_has_several_attempts(term):
    workflows.teams(term.course, write(term.root.parent / "teams.csv", "id,team\nsone,Pair\nstwo,Pair"))
    term.hand_in("sone", term.work(y=0), days_late=-2)
    term.hand_in("sone", term.work(why="The reason."))
    term.regrade()
    for points in (2, 5):
        formgrade(term.course, "ps", "sone", "why", points)
        with Gradebook(term.course) as gradebook:
            share_marks(gradebook, "ps")
    assert term.export() == {"sone": 20, "stwo": 20, "sthree": 0}


def test_unfinished_extra_credit_holds_a_grade_although_everyone_has_full_marks(exported):
    workflows.remedy(exported.course, "ps", "why", "full marks")
    exported.mark("sone", [2], unfinished=True)
    exported.mark("stwo", [0], unfinished=True)
    grades = workflows.status(exported.course, "ps").grades
    assert (grades["sone"].score, grades["stwo"].score) == (None, None)
    assert grades["sone"].scores[-1].review is Review.UNFINISHED  # By which the page knows to finish it.
    exported.mark("sone", [2])
    assert exported.export(partial=True)["sone"] == 23


@pytest.mark.parametrize(("days_late", "x", "left"), [(1.5, 0, 3), (1.5, 1.5, 1), (-0.5, 1.5, 3)])
def test_grades_in_brief_leave_the_same_slip_days_as_the_records_do(term, days_late, x, left):
    shutil.copytree(term.root / "source/ps", term.root / "source/later")
    policy = "ASSIGNMENTS['later'] = {'due': '2020-03-01'}\nLATE_POLICY |= {'slip_days': 3, 'attempt': 'best'}\n"
    write(term.root / "course_config.py", SETTINGS + policy)
    term.hand_in("sone", term.work(y=0))
    term.hand_in("sone", term.work(x=x), days_late=days_late)
    term.hand_in("stwo", term.work())
    term.regrade()
    brief = workflows.status(term.course, "ps").in_brief()
    later = workflows.status(term.course, "later", known=[brief]).grades
    for grade in workflows.status(term.course, "later"):
        assert later[grade.student.id].slip_days == grade.slip_days
    assert later["sone"].slip_days.possibly_before == {left}
    assert list(brief.ledger.results) == ["sone"]
