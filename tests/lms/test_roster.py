from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from building import mentions

from psetkit.course.folder import Course
from psetkit.lms.times import read_time
from psetkit.records.gradebook import Gradebook
from psetkit.records.roster import stored_sheets

LIST = "id,first_name,last_name,email\nsone,Studént,One,sone@example.edu\nstwo,Student,Two,stwo@example.edu\n"
CLASS = [("sone", "Studént", "One"), ("stwo", "Student", "Two")]


def students(desk):
    return desk.sql("SELECT id, first_name, last_name FROM student ORDER BY id")


@pytest.mark.parametrize(
    "content",
    [
        LIST,
        LIST.encode("utf-8-sig"),
        LIST.encode("cp1252"),
        LIST.replace(",", "\t").encode("utf-16"),
        "sep=;\n" + LIST.replace(",", ";").replace("\n", "\r\n"),
        "Class list, spring\n\n" + LIST.replace("\n", ",,\r") + ",,,\rTotal,,,\r",
        f"```\n{LIST}```",
        'Section,ID,SIS Login ID,Student\nA,11,sone,"One, Studént"\nA,12,stwo,"Two, Student"',
        LIST + "stwo,Student,Two,stwo@example.edu\n",
        'Name,E-mail Address\n"One, Studént",sone@example.edu\nStudent Two,stwo@example.edu',
        'Student,ID,SIS User ID,SIS Login ID,Section,ps (7)\n,,,,,Manual Posting\n    Points Possible,,,,,10\n"One, Studént",11,901,sone,A,\n"Two, Student",12,902,stwo,A,',  # noqa: E501
        "OrgDefinedId,Username,Last Name,First Name,End-of-Line Indicator\n#901,#sone,One,Studént,#\n#902,#stwo,Two,Student,#",  # noqa: E501
        '"Last Name"\t"First Name"\t"Username"\t"Student ID"\t"Availability"\n"One"\t"Studént"\t"sone"\t"901"\t"Yes"\n"Two"\t"Student"\t"stwo"\t""\t"Yes"'.encode("utf-16"),  # noqa: E501
        "ID,Vollständiger Name,E-Mail-Adresse,Status,Bewertung,Bestwertung,Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung)\nTeilnehmer/in11,Studént One,sone@example.edu,,,10,-,-\nTeilnehmer/in12,Student Two,stwo@example.edu,,,10,-,-",  # noqa: E501
    ],
    ids=lambda content: str(len(content)),
)  # fmt: skip
def test_lists_as_they_are_saved(desk, content):
    assert "2 students, 2 new" in desk.roster(content)
    assert "2 students, 0 new" in desk.roster(content)
    assert students(desk) == CLASS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no row of headings"),
        ("sone,Student One\n", "no row of headings"),
        ("id,name\n", "no students"),
        ("id,name\nsone,Student One\nSONE,Student Two\n", "lines 2 and 3"),
        ("name\nStudent One\nStudent One\n", "same name"),
        ("id,name\n1.23E+08,Student One\n", "line 2: a spreadsheet has rounded"),
        ("id,name\nsone,One, Student\n", "line 2: there are more values"),
        ('id,name\nsone,"Student One\nstwo,Student Two\n', "quote not closed"),
        (b"PK\x03\x04", "not a workbook that can be read"),
    ],
)
def test_bad_lists_change_nothing(desk, content, message):
    desk.roster(LIST)
    assert message in desk.roster(content, succeeds=False)
    assert students(desk) == CLASS


CANVAS = "Student,ID,SIS User ID,SIS Login ID,Section,ps (7)\n"


def enrolled(desk):
    return {student: grade.student for student, grade in desk.grades().items() if not grade.student.has_left}


@pytest.mark.parametrize("row", ['"Student, Test",99,,test,A,', f'"Testkursteilnehmer",99,,{"a1" * 20},A,'])
def test_canvass_test_student_is_left_out(desk, row):
    desk.roster(f'{CANVAS}"Student, Test",11,901,real,A,\n{row}')
    assert list(enrolled(desk)) == ["real"]


def test_nobody_leaves_unasked(desk):
    desk.roster(f'{CANVAS}"One, Student",11,,sone,A,\n"Two, Student",12,,stwo,A,\n')
    added = desk.file("added.csv", f'{CANVAS}"Three, Student",13,,sthree,B,\n')
    assert mentions(desk.do("roster", added), "kept", "sone", "stwo")
    assert list(enrolled(desk)) == ["sone", "sthree", "stwo"]
    assert "Left the class: stwo" in desk.do("roster", "--left", "Student Two")
    with Gradebook(Course.open(desk.root)) as gradebook, gradebook.reading() as connection:
        assert [row[1] for row in stored_sheets(connection, "canvas")[0].rows] == ["13", "11"]
    assert "Left the class: sone" in desk.do("roster", added, "--whole-class")
    assert "Back in the class: stwo" in desk.roster("username\nstwo")
    assert {student: each.sections for student, each in enrolled(desk).items()} == {"sthree": ("B",), "stwo": ("A",)}


@pytest.mark.parametrize(
    "content",
    [
        f'{CANVAS}"One, Student",11,,sone,"Lab 02, Mean and Variance 1, and Online",',
        "id,Section Name\nsone,Lab 2\nsone,Mean and Variance 1",
        "id,Lecture section,Lab section\nsone,mean and variance 1,LAB-2",
    ],
)
def test_sections(desk, content):
    desk.roster(content)
    wanted = ["Lab 2", "Mean and Variance 1", "Lab", "Lab 20", "2", "Mean and Variance 2", ""]
    assert list(filter(enrolled(desk)["sone"].is_in, wanted)) == wanted[:2]


def test_ids_are_safe_as_folder_names(desk):
    desk.roster("id,name\n../../up,A B\n.attempts,C D\n-rf *,E F\na/b,G H\na\\b,I J\n")
    assert [row[0] for row in students(desk)] == ["a-b", "a-b-2", "attempts", "rf", "up"]


def test_lost_leading_zeros_make_no_new_student(desk):
    desk.roster("id,name\n00123,Student One\n")
    assert "0 new" in desk.roster("id,name\n123,Student One\n")


def test_a_late_roster_keeps_collected_work_with_its_owner(desk):
    desk.collect({"onestudent_11_5_ps.ipynb": desk.work("one"), "twostudent_12_6_ps.ipynb": desk.work("two")})
    # Here 12 is a student number, and someone else's.
    desk.roster("id,name\nsone,Student One\n12,Student Three\n")
    assert students(desk) == [("11", "Student", "One"), ("12", "", "twostudent"), ("12-2", "Student", "Three")]
    assert "ps, 11 (Student One): ungraded" in desk.do("status", "ps", "--student", "sone")


@pytest.mark.parametrize(
    "text",
    [
        "2027-02-19 22:35",
        "2027-02-20T06:35:00Z",
        "2027-02-20 01:35:00 -0500",
        "2027/02/19 10:35:00 PM GMT-8",
        "Friday, 19 February 2027, 10:35 PM",
        "Feb 19, 2027 at 10:35pm PST",
        "2/19/2027 22:35",
        "19/02/27 22:35",
        "19.02.2027 22:35",
        "46437.9409722222",
    ],
)
def test_times_as_they_are_written(text):
    assert read_time(text, ZoneInfo("America/Los_Angeles")) == datetime(2027, 2, 20, 6, 35, tzinfo=UTC)


@pytest.mark.parametrize("text", ["02/03/2027 10:00", "2027-02-19", "Feb 19 22:35", "46437", "2027-02-19 22:35 IST"])
def test_unclear_times_are_refused(text):
    with pytest.raises(ValueError, match=r"2027-02-19 22:35|offset"):
        read_time(text, ZoneInfo("America/Los_Angeles"))
