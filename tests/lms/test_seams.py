"""Where one command's records meet another's."""

from datetime import UTC, datetime

import pytest
from building import mentions
from lms.conftest import Desk

from psetkit import workflows
from psetkit.records.given_out import GradeChange
from psetkit.records.gradebook import Gradebook
from psetkit.records.grades import State
from psetkit.records.people import People

by_either_route = pytest.mark.parametrize("mark", [Desk.mark, Desk.formgrade])
CANVAS = 'Student,ID,SIS Login ID,Section\n"One, Student",11,sone,A\n"Two, Student",22,stwo,A\n'
WORKSHEET = "Identifier,Full name,Email address,Grade,Maximum Grade,Last modified (submission),Last modified (grade)\n"
MOODLE_FILE = "Student One_501_assignsubmission_file/ps.ipynb"


def canvas(desk, serial, content):
    return desk.collect({f"onestudent_11_{serial}_ps.ipynb": content})


def worksheet(desk, day):
    row = f'Participant 501,Student One,sone@example.edu,,10,"Friday, {day} February 2027, 10:00 AM",-\n'
    return desk.file("worksheet.csv", WORKSHEET + row)


@by_either_route
def test_marks_for_a_file_that_could_not_be_graded_do_not_pass_to_the_next_attempt(desk, mark):
    desk.roster(CANVAS)
    canvas(desk, 1, b"%PDF")
    desk.run("grade", "ps", succeeds=False)
    for question in ("test_x", "test_y", "why"):
        mark(desk, "sone", question, 0)
    assert desk.scores()["sone"] == 0
    canvas(desk, 2, desk.work())
    desk.run("grade", "ps")
    assert desk.scores("--partial")["sone"] is None


def test_two_attempts_are_never_blended_by_a_held_score(desk):
    desk.roster(CANVAS)
    canvas(desk, 1, desk.work(points=6))
    desk.run("grade", "ps")
    assert desk.scores()["sone"] == 6
    canvas(desk, 2, desk.work(points=0, y="y = 2"))
    assert mentions(desk.run("grade", "ps"), "test_y", 0, 3, "submission")
    assert desk.scores("--partial")["sone"] is None
    assert desk.grades()["sone"].state is State.HELD and "held (" in desk.printed
    desk.run("grade", "ps", "--accept-lower")
    exported = workflows.export(desk.course, "ps")
    assert (exported.scores["sone"], exported.changes) == (3, [GradeChange("sone", "ps", 6, 3)])


def test_assigning_an_attempt_takes_nobodys_id(desk):
    desk.roster(CANVAS)
    canvas(desk, 1, desk.work())
    desk.do("collect", "ps", "--assign", "1=stwo")
    with Gradebook(desk.course) as gradebook, gradebook.reading() as connection:
        ids = People(connection, desk.course).ids
    assert {student: own["canvas"] for student, own in ids.items()} == {"sone": "11", "stwo": "22"}


@by_either_route
def test_a_teams_extra_credit_goes_to_each_member(desk, mark):
    desk.roster(CANVAS)
    canvas(desk, 1, desk.work(why="Ours."))
    desk.do("collect", "ps", "--assign", "1=sone,stwo")
    desk.run("grade", "ps")
    mark(desk, "sone", "why", 1, extra=5)
    assert desk.scores() == {"sone": 15, "stwo": 15}


def test_an_extension_never_brings_a_deadline_forward(desk):
    desk.roster(CANVAS)
    desk.do("extend", "ps", "sone", "--days", "1")
    desk.configure(due="2027-02-26 23:59")
    assert desk.grades()["sone"].lateness.due == datetime(2027, 2, 27, 7, 59, 59, tzinfo=UTC)


def test_a_moodle_worksheet_removes_nobody_and_makes_no_earlier_attempt_late(desk):
    desk.roster("email,name\nsone@example.edu,Student One\nstwo@example.edu,Student Two\n")
    desk.collect({MOODLE_FILE: desk.work()}, "--times", worksheet(desk, 19))
    assert [grade.student.has_left for grade in desk.status()] == [False, False]
    assert "submitted again after attempt 1" in desk.do("collect", "ps", "--times", worksheet(desk, 26))
    assert desk.grades()["sone"].lateness.days == 0


def test_a_moodle_download_with_an_earlier_file_is_pointed_out(desk):
    for tag in ("first", "second"):
        assert "--choose" not in desk.collect({MOODLE_FILE: desk.work(tag)})
    assert "--choose 1" in desk.collect({MOODLE_FILE: desk.work("first")})
