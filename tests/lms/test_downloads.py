"""Each kind of download, and whose work is in it. None is from a live LMS; the shapes come from these sources.

Canvas, in instructure/canvas-lms:
    lib/content_zipper.rb: get_filename, add_upload_submission and sanitize_user_name make the names.
    The assignment model's `representatives` gives one member the group's name.
    lib/anonymity.rb: generate_short_id makes five base58 characters.
    lib/gradebook_exporter.rb: csv_data joins a student's sections, and enrollments_for_csv puts the test student last.
Moodle, in moodle/moodle:
    mod/assign/classes/downloader.php: get_student_prefix and load_submissionplugin_filelist make the names.
    mod/assign/gradingtable.php: the constructor, col_recordid and col_team make the worksheet.
Brightspace, from third parties only:
    OfficeCoffee/GradingFileProject, Grader.py, alter_file_name_formatting: flat names, "915 PM" and index.html.
    The folders are as a script rename_and_move.sh describes them. No source for a username or a group was confirmed.
Blackboard, from a third party only:
    vangef/BBGradebookOrganiser, utils/organiser.py: organise_gradebook and get_comment_from_submission_txt.
    It does not say whether Ultra differs from Original, and no page of Blackboard's own on the names was found.
Gradescope, from a third party only:
    ucbds-infra/otter-grader, otter/metadata.py at 00c5441, GradescopeParser: the folders, `:submitters` and `:name`.
"""

import json
import zipfile

import pytest
from building import code, doubts, mentions

from psetkit import workflows
from psetkit.course.folder import Course

ROSTER = (
    "id,name,email\nsone,Studént O'One,sone@example.edu\ns_two,Student Two-Too,s_two@example.edu\n"
    "twin1,Student Twin,twin1@example.edu\ntwin2,Student Twin,twin2@example.edu\n"
)
TIME = b"2027-02-19 17:05:00 UTC"
BLACKBOARD = "Problem_Set 1_{}_attempt_2027-02-19-09-05-00"


@pytest.mark.parametrize("wrapper", ["", "Some download/"])
@pytest.mark.parametrize(
    ("one", "two", "time"),
    [
        ("oonestudent_11_501_", "twotoostudent_LATE_12_502_", None),
        ("11-7 - Studént O'One - Feb 19, 2027 905 AM/", "12-7 - Student Two-Too - Feb 19, 2027 1035 PM/", TIME),
        ("11-7 - sone Nick Name - 19 February, 2027 0905 - ", "12-7 - s_two S Two - Feb 19, 2027 1035 PM - ", TIME),
        ("Studént O'One_11_assignsubmission_file/", "Student Two-Too_12_assignsubmission_file/", None),
        ("Student OOne_11_assignsubmission_file_", "Two-Too Student_12_assignsubmission_file_", None),
        (BLACKBOARD.format("sone") + "_", BLACKBOARD.format("s_two") + "_", TIME),
        ("ps/Student_OOne/", "ps/s_two/deep/er/", None),
        ("sone/ps/", "s_two/ps/", None),
    ],
)  # fmt: skip
def test_each_layout(desk, wrapper, one, two, time):
    desk.roster(ROSTER)
    files = {
        one + "Copy of ps (1).ipynb": desk.work(1),
        one + "my - data_1.csv": b"1\r\n",
        two + "a.ipynb": desk.work(2),
    }
    files |= {"index.html": "", "__MACOSX/._x": "", one + "timestamp.txt": "2020-01-01"} if "/ps/" not in one else {}
    printed = desk.collect({wrapper + name: content for name, content in files.items()})
    assert "unmatched" not in printed
    assert desk.notebooks() == {"sone": desk.work(1), "s_two": desk.work(2)}
    expected = {"ps.ipynb": desk.work(1), "my - data_1.csv": b"1\r\n"} | ({"timestamp.txt": time} if time else {})
    assert desk.placed("sone") == expected


def test_without_a_roster_the_downloads_ids_are_used(desk):
    desk.collect({"twinstudent_11_1_ps.ipynb": desk.work(1), "twinstudent_12_2_ps.ipynb": desk.work(2)})
    desk.collect({"anon_13_3_ps.ipynb": desk.work(3), "LATE_anon_14_4_ps.ipynb": desk.work(4)})
    head = BLACKBOARD.format("s_five")
    desk.collect({f"{head}.txt": "Name: Student Five (s_five)\n", f"{head}_ps.ipynb": desk.work(5)})
    desk.collect({"Student Six & Student Seven/ps.ipynb": desk.work(6), "seight/ps.ipynb": desk.work(8)})
    tags = {"11": 1, "12": 2, "13": 3, "14": 4, "s_five": 5, "student-six": 6, "student-seven": 6, "seight": 8}
    assert desk.notebooks() == {student: desk.work(tag) for student, tag in tags.items()}
    assert [student for student, grade in desk.grades().items() if grade.lateness.marked_late] == ["14"]


def test_gradescope_team(desk):
    desk.roster(ROSTER)
    metadata = """---
submission_1:
  :submitters:
  - {":name": Student Twin, ":sid": "", ":email": TWIN2@example.edu}
  - :name: Someone Renamed
    :sid: sone
  :created_at: 2027-02-19 09:05:00.123456000 -08:00
"""
    desk.collect({"export/submission_metadata.yml": metadata, "export/submission_1/ps.ipynb": desk.work()})
    assert desk.placed("sone") == desk.placed("twin2") == {"ps.ipynb": desk.work(), "timestamp.txt": TIME}
    assert set(desk.notebooks()) == {"sone", "twin2"}


def test_loose_files_teams_and_otter_zips(desk):
    desk.roster(ROSTER)
    otter = desk.zipped({"ps.ipynb": desk.work(1), ".OTTER_LOG": b"\x80pickle", "__zip_filename__": "x"})
    desk.file("all/sone_ps_2027_02_19T22_35_00_123456.zip", otter)
    desk.file("all/twin1_twin2/ps.ipynb", desk.work(2))
    desk.file("all/Student Two-Too ps.pdf", "%PDF")
    desk.file("all/sone and Student Unknown/ps.ipynb", desk.work(4))
    folder = desk.file("all/Copy of ps - Student Two-Too final (2).ipynb", desk.work(3)).parent
    printed = desk.do("collect", "ps", folder)
    assert desk.notebooks() == {
        "sone": desk.work(1),
        "twin1": desk.work(2),
        "twin2": desk.work(2),
        "s_two": desk.work(3),
    }
    assert list(desk.placed("sone")) == ["ps.ipynb"]
    assert otter in desk.kept()
    assert mentions(printed, "sone", "Student Unknown", "no student")


def test_single_files(desk):
    desk.roster(ROSTER)
    desk.do("collect", "ps", desk.file("sone.zip", desk.zipped({"ps.ipynb": desk.work(1), "helper.py": "h"})))
    desk.do("collect", "ps", desk.file("ps.ipynb", desk.work(2)), "--student", "twin1@example.edu")
    assert "matches no student" in desk.do("collect", "ps", desk.file("ps.ipynb", desk.work(3)))
    assert "could be twin1 or twin2" in desk.do(
        "collect", "ps", "course_config.py", "--student", "Student Twin", succeeds=False
    )
    assert desk.notebooks() == {"sone": desk.work(1), "twin1": desk.work(2)}
    assert desk.placed("sone")["helper.py"] == b"h"


def test_nbgraders_layout_brings_its_times_and_only_this_assignment(desk):
    (desk.root / "source/other").mkdir()
    (desk.root / "source/other/other.ipynb").write_text("{}")
    desk.collect({"s/a/ps/ps.ipynb": desk.work(), "s/a/ps/timestamp.txt": TIME, "s/b/other/other.ipynb": "{}"})
    assert desk.placed("a") == {"ps.ipynb": desk.work(), "timestamp.txt": TIME}
    assert list(desk.grades()) == ["a"]


def test_namesakes_are_never_guessed(desk):
    desk.roster(ROSTER)
    files = {"twinstudent_21_1_ps.ipynb": desk.work(1), "nobodystudent_22_2_ps.ipynb": desk.work(2)}
    printed = desk.collect(files)
    assert mentions(printed, "attempt 2", "twinstudent_21", "twin1", "twin2")
    assert mentions(printed, "attempt 1", "nobodystudent_22", "no student")
    assert desk.notebooks() == {}
    assert desk.grades()["twin1"].score is None
    assert "unmatched" not in desk.do("collect", "ps", "--assign", "2=twin2", "--ignore", "1")
    desk.collect({"twinstudent_21_3_ps.ipynb": desk.work(3)})
    assert desk.notebooks() == {"twin2": desk.work(3)}
    assert desk.grades()["twin1"].score == 0


def test_two_senders_with_one_students_name(desk):
    desk.roster("id,name\nsone,Student One\n")
    desk.collect({f"Student One_{number}_assignsubmission_file/ps.ipynb": desk.work(number) for number in (1, 2)})
    assert desk.notebooks() == {}


def test_an_id_outranks_a_name(desk):
    desk.roster('Student,ID,SIS Login ID,Section\n"One, Student",11,sone,A\n"Two, Student",12,stwo,A\n')
    desk.collect({"twostudent_11_1_ps.ipynb": desk.work(1), "twostudent_99_2_ps.ipynb": desk.work(2)})
    assert desk.notebooks() == {"sone": desk.work(1)}


def test_what_is_not_a_notebook_is_reported_as_what_it_is(desk):
    other = json.loads(desk.work())
    other["metadata"]["psetkit"]["assignment"] = "hw9"
    files = {"a/ps.pdf": "%PDF", "b/ps.py": "x = 1", "c/ps.ipynb": json.dumps(other), "d/ps.ipynb": "%PDF"}
    printed = desk.collect(files)
    for expected in ("only a PDF (ps.pdf)", "a Python script (ps.py)", "is hw9, not ps", "not a notebook: it is a PDF"):
        assert expected in printed


def test_limits_refuse_one_file_or_one_attempt(desk, monkeypatch):
    for module in ("lms.unpacking", "course.submissions"):
        monkeypatch.setattr(f"psetkit.{module}.LARGEST_SUBMISSION_MB", 1)
    link = zipfile.ZipInfo("link/answers.ipynb")
    link.external_attr = 0o120777 << 16
    nested = desk.work()
    for depth in range(4):
        nested = desk.zipped({"inner.zip" if depth else "ps.ipynb": nested})
    printed = desk.collect(
        {
            "fine/ps.ipynb": desk.work(1),
            "fine/../../../escaped.txt": "x",
            "fine/huge.csv": bytes(2**21),
            "bomb/ps.zip": desk.zipped({"ps.ipynb": bytes(2**21)}),
            "many/ps.zip": desk.zipped({f"{number}.txt": "" for number in range(1001)}),
            "heavy/a.ipynb": bytes(2**20),
            "heavy/b.ipynb": bytes(2**20),
            "nested/ps.zip": nested,
            "cut/ps.zip": desk.zipped({"ps.ipynb": desk.work()})[:-30],
            link: "/etc/passwd",
        }
    )
    assert desk.notebooks() == {"fine": desk.work(1)}
    assert list(desk.placed("fine")) == ["ps.ipynb"]
    assert not list(desk.root.parent.rglob("escaped.txt"))
    for expected in (
        *("escaped.txt has a path that leaves", "huge.csv is 2 MB", "ps.ipynb is 2 MB", "1,001 files"),
        *("files come to 2 MB", "more than 3 deep", "cut short", "answers.ipynb is a link"),
    ):
        assert expected in printed
    assert all(grade.unfinished for grade in desk.grades().values())
    assert len(desk.grades()) == 7


def test_names_that_clash_lose_nothing(desk):
    desk.collect({"a/b.ipynb": desk.work(), "a/ps.ipynb/c": "1", "a/d": "2", "a/d/e": "3", "a/" + "f" * 300: "4"})
    assert desk.notebooks() == {"a": desk.work()}
    assert set(desk.placed("a").values()) == {desk.work(), b"1", b"2", b"3", b"4"}


def test_links_in_a_folder_are_not_followed(desk):
    folder = desk.file("all/sone/ps.ipynb", desk.work()).parent
    (folder / "master.ipynb").symlink_to(desk.root / "source/ps/ps.ipynb")
    (folder / "source").symlink_to(desk.root / "source")
    assert "master.ipynb is a link" in desk.do("collect", "ps", folder.parent)
    assert desk.placed("sone") == {"ps.ipynb": desk.work()}


def test_names_for_the_feedback_zip(desk):
    desk.roster(ROSTER)
    old, new = (f"11-7 - Studént O'One - Feb {day}, 2027 905 AM/" for day in (9, 10))
    moodle = "Student Two-Too_12_assignsubmission_file_"
    desk.collect({old + "ps.ipynb": desk.work(1), new + "ps.ipynb": desk.work(2)})
    desk.collect({moodle + "ps.ipynb": desk.work(3)})
    attempts = workflows.status(Course.open(desk.root), "ps").circumstances.attempts
    assert attempts.feedback_prefixes("brightspace") == {"sone": new}
    assert attempts.feedback_prefixes("moodle") == {"s_two": moodle}


def test_a_fuller_draft_does_not_displace_the_notebook_that_has_the_right_name(desk):
    draft = json.loads(desk.work(points=0))
    draft["cells"][2:2] = [code("a = 1"), code("b = 2")]
    desk.collect({"one_11_1_ps.ipynb": desk.work(), "one_11_2_draft.ipynb": json.dumps(draft)})
    grade = desk.grade()["11"]
    assert (grade.points, grade.score, doubts(grade)) == (9, None, [("which-notebook", [])])
