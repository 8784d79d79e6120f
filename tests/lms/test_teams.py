"""Standing teams, and the downloads of an LMS's groups. test_downloads.py cites the source of each shape."""

import re
import shutil

import pytest
from building import mentions, write

from psetkit import workflows
from psetkit.course.folder import Course

NAMES = ["One", "Two", "Three", "Four", "Five"]
CANVAS = "Student,ID,SIS Login ID,Section\n" + "".join(
    f'"{name}, Student",{number},s{name.lower()},A\n' for number, name in enumerate(NAMES, 11)
)
TEAMS = "username,team\nsone,Team A\nstwo,team a\nsthree,12\nsfour,12.0\nsfive,\n"
WORKSHEET = (
    "Identifier,Full name,Email address,Status,Group,Grade,Maximum Grade,"
    "Last modified (submission),Last modified (grade)\n"
    'Participant 41,Student One,sone@example.edu,,B,,10,"Friday, 19 February 2027, 9:05 AM",-\n'
    'Participant 43,Student Two,stwo@example.edu,,B,,10,"Friday, 19 February 2027, 9:05 AM",-\n'
    "Participant 42,Student Three,sthree@example.edu,,Default group,,10,-,-\n"
    "Participant 44,Student Four,sfour@example.edu,,"
    '"Not a member of any group, so unable to make submissions.",,10,-,-\n'
)


def teams(desk, text=TEAMS, *options, **more):
    return desk.do("teams", desk.file("teams.csv", text), *options, **more)


def whose(desk):
    """By student, the tag of the work that they have in place."""
    return {student: content.partition(b"  # ")[2][:1].decode() for student, content in desk.notebooks().items()}


def doubts(desk):
    return {student: [each.kind for each in grade.doubts] for student, grade in desk.grades().items() if grade.doubts}


@pytest.fixture
def enrolled(desk):
    desk.roster(CANVAS)
    return desk


@pytest.mark.parametrize(
    "listed",
    [
        # Canvas: app/controllers/group_categories_controller.rb, export_headers.
        "name,canvas_user_id,user_id,login_id,sections,group_name,canvas_group_id,group_id\n"
        '"One, Student",11,,sone,A,A,7,\n"Two, Student",12,,stwo,A,A,7,\n"Five, Student",15,,sfive,A,,,\n',
        # Blackboard Ultra's member template, by a third party: howtomef.helpdocsite.com, "How to Import Groups".
        "Group Code,User Name\nA,sone\nA,stwo\n",
        "Name;Project team\nStudent One;A\nstwo;A\nStudent Five;solo\nStudent One;A\n",
        "Teams for the term\n\nTeam;Member 1;Member 2;Member 3\nA;Student One;stwo;-\n;sfive\n",
        'Group name,Members\nA,"sone, Student Two"\n',
        'Team,Students\nA,"One, Student; Two, Student"\n',
        "Team,Members\nA,sone,stwo\n",
        "Timestamp,Your name,Your NetID,Partner's name,Partner's NetID,Team\n1/2/27,Uno,sone,Dos,stwo,A\n",
    ],
    ids=["canvas", "blackboard", "plain", "a column each", "one cell", "family name first", "ragged", "a form"],
)
def test_lists_of_teams(enrolled, listed):
    assert mentions(teams(enrolled, listed), "no team", "sfive, sfour, sthree")
    assert workflows.teams(enrolled.course).teams["ps"].members == {"A": ["sone", "stwo"]}


def test_partners_need_no_name_for_their_team(enrolled):
    assert "1 team\n  sone & stwo: sone, stwo\n" in teams(enrolled, "student,partner\nsone,stwo\nstwo,sone\nsfive,\n")
    assert mentions(
        teams(enrolled, "student,partner\nsone,stwo\nsfive,stwo\n", succeeds=False), "lines 2 and 3", "stwo"
    )


def test_a_bad_list_changes_nothing(enrolled):
    teams(enrolled)
    for listed, message in {
        "id,team\nsone,A\nsone,B\n": "lines 2 and 3: sone is in both A and B",
        "id,team\nsone,A\nstow,A\n": "line 3: (stow) is on no class list",
        "id,team\nsone,A\nstwo,\nsthree,B\nsfour,\n": "line 3: the team is blank",
        "id,table\nsone,A\n": "--column",
        "id,team\nsone,\n": "puts nobody in a team",
        'id,Groups\nsone,"Lab 1, A"\n': "several groups",
    }.items():
        assert message in teams(enrolled, listed, succeeds=False)
    assert "Team A: sone, stwo" in enrolled.do("teams")
    assert "2 teams" in teams(enrolled, "id,table\nsone,Team 🐶\nstwo,Team 🐱\n", "--column", "Table")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("teama_12_501_", "12_13_502_"),
        ("twostudent_12_501_", "fourstudent_14_502_"),
        ("Team A_13_assignsubmission_file/", "12_11_assignsubmission_file/"),
        ("5-7 - Team A - Feb 19, 2027 905 AM/", "6-7 - Student Four - Feb 19, 2027 905 AM/"),
        ("5-7 - Team A - Student Two - Feb 19, 2027 905 AM/", "6-7 - 12 - Student Four - Feb 19, 2027 905 AM - "),
        ("ps_Team A_attempt_2027-02-19-09-05-00_", "ps_sfour_attempt_2027-02-19-09-05-00_"),
        ("team-a/", "sthree/"),
    ],
)
def test_the_teams_name_or_any_members_brings_the_work_to_all(enrolled, first, second):
    teams(enrolled)
    enrolled.collect({f"{first}ps.ipynb": enrolled.work("a"), f"{second}ps.ipynb": enrolled.work("b")})
    assert whose(enrolled) == {"sone": "a", "stwo": "a", "sthree": "b", "sfour": "b"}
    assert enrolled.grades()["sfive"].score == 0


@pytest.mark.parametrize("roster_first", [True, False])
def test_zeros_are_held_until_a_canvas_groups_members_are_known(desk, roster_first):
    files = {"teama_11_501_ps.ipynb": desk.work("a"), "fivestudent_15_502_ps.ipynb": desk.work("e")}
    steps = [lambda: desk.roster(CANVAS), lambda: desk.collect(files)]
    for step in steps if roster_first else reversed(steps):
        step()
    assert doubts(desk) == {student: ["which-team"] for student in ("stwo", "sthree", "sfour")}
    teams(desk, "username,team\nsthree,12\nsfour,12\n")
    assert list(doubts(desk)) == ["stwo"]
    assert "stwo has changed" in teams(desk, TEAMS, "--for", "ps")
    assert desk.placed("stwo") == {"ps.ipynb": desk.work("a")}
    assert [desk.grades()[student].score for student in ("sthree", "sfour")] == [0, 0]


def test_a_list_that_the_download_contradicts_shares_nothing(enrolled):
    teams(enrolled)
    assert mentions(enrolled.collect({"teama_13_501_ps.ipynb": enrolled.work("a")}), "one member", "teama")
    assert whose(enrolled) == {"sthree": "a"}
    assert set(doubts(enrolled)) == {"sone", "stwo", "sfour", "sfive"}
    enrolled.do("collect", "ps", "--assign", "1=sone,sthree")
    assert whose(enrolled) == {"sone": "a", "sthree": "a"}
    assert set(doubts(enrolled)) == {"stwo", "sfour"}


@pytest.mark.parametrize("order", ["together", "worksheet first", "download first"])
def test_moodles_groups_come_from_the_worksheet(desk, order):
    files = {"B_42_assignsubmission_file/ps.ipynb": desk.work("b")}
    files["Default group_assignsubmission_file/ps.ipynb"] = desk.work("d")
    worksheet = desk.file("worksheet.csv", WORKSHEET)
    if order == "worksheet first":
        desk.do("roster", worksheet)
    desk.collect(files, *(["--times", worksheet] if order == "together" else []))
    if order == "download first":
        export = ["export", "ps", "--to", "moodle", "--partial", "--template", worksheet]
        assert "is for groups" in desk.do(*export, succeeds=False)
        desk.do("collect", "ps", "--times", worksheet)
    assert whose(desk) == {"sone": "b", "stwo": "b", "sthree": "d"}
    assert ("timestamp.txt" in desk.placed("stwo")) == (order != "worksheet first")
    attempts = workflows.status(Course.open(desk.root), "ps").circumstances.attempts
    assert attempts.participants() == {"41": "sone", "42": "sthree", "43": "stwo", "44": "sfour"}


def test_moodles_default_group_is_no_team_for_the_term(desk):
    assert "ps: 1 team\n  B: sone, stwo" in teams(desk, WORKSHEET)


def test_anonymous_files_find_their_owners_when_names_are_shown(enrolled):
    printed = enrolled.collect(
        {"anon_aB3xZ_501_ps.ipynb": enrolled.work("a"), "anon_Ab3xZ_502_ps.ipynb": enrolled.work("b")}
    )
    assert "Canvas has hidden the names" in printed
    files = {"onestudent_11_501_ps.ipynb": enrolled.work("a"), "twostudent_12_502_ps.ipynb": enrolled.work("b")}
    assert "unmatched" not in enrolled.collect(files | {"studenttest_99_503_ps.ipynb": enrolled.work("t")})
    assert whose(enrolled) == {"sone": "a", "stwo": "b"}


def test_a_term_with_solo_work_and_changing_teams(enrolled):
    desk = enrolled
    for name in ("later", "solo"):
        shutil.copytree(desk.root / "source/ps", desk.root / "source" / name)
    write(desk.root / "course_config.py", "ASSIGNMENTS = {'ps': {}, 'later': {}, 'solo': {}}")
    teams(desk, TEAMS, "--solo", "solo")
    work = {"sone": desk.work("a", 6), "stwo": desk.work("b", 9), "sthree": desk.work("c"), "sfour": desk.work("d")}
    times = "id,time\n" + "".join(f"{student},2027-02-19 1{place}:00\n" for place, student in enumerate(work))
    desk.collect({f"{name}/ps.ipynb": each for name, each in work.items()}, "--times", desk.file("t.csv", times))
    desk.grade()
    assert doubts(desk) == {"sone": ["which-member"], "stwo": ["which-member"]}
    desk.do("teams", "--for", "ps", "--alone", "sone")
    desk.grade()
    before = desk.scores()
    assert before == {"sone": 6, "stwo": 9, "sthree": 9, "sfour": 9, "sfive": 0}
    assert mentions(teams(desk, "id,team\nsone,X\nsfive,X\n"), "Left", "ps, solo")
    assert desk.scores() == before
    by_assignment = workflows.teams(Course.open(desk.root)).teams
    assert (by_assignment["later"].members, by_assignment["solo"].members) == ({"X": ["sfive", "sone"]}, {})


def test_a_first_list_leaves_graded_homework_alone(graded):
    before = graded.scores()
    assert mentions(teams(graded, "id,team\nprompt,A\nabsent,A\n"), "Left", "ps")
    assert graded.scores() == before


def test_work_from_nbgraders_exchange_waits_until_it_is_shared(enrolled):
    teams(enrolled)
    enrolled.submit("sone", enrolled.work("a"))
    assert doubts(enrolled) == {"stwo": ["which-team"]}
    enrolled.do("collect", "ps")
    assert whose(enrolled) == {"sone": "a", "stwo": "a"}


def test_moodles_default_group_gives_nobody_a_strangers_grade(desk):
    worksheet = WORKSHEET.replace("Not a member of any group, so unable to make submissions.", "Default group")
    worksheet += "Participant 45,Student Five,sfive@example.edu,,Default group,,10,-,-\n"
    options = "--times", desk.file("worksheet.csv", worksheet.replace("Default group", "Standardgruppe"))
    folder = "Standardgruppe_assignsubmission_file/ps.ipynb"
    desk.collect({folder: desk.work("c")}, *options)
    desk.grade()
    assert doubts(desk) == {student: ["which-team"] for student in ("sthree", "sfour", "sfive")}
    desk.do("collect", "ps", "--assign", "1=sthree")
    assert desk.scores() == {"sone": 0, "stwo": 0, "sthree": 9, "sfour": 0, "sfive": 0}
    assert "Send the pages yourself" in desk.do("feedback", "ps")
    desk.do("collect", "ps", desk.file("mailed.ipynb", desk.work("d")), "--student", "sfour")
    assert whose(desk) == {"sthree": "c", "sfour": "d"}
    # Any of them may have replaced it.
    desk.collect({folder: desk.work("e")}, *options)
    assert set(whose(desk)) == {"sthree", "sfour", "sfive"}


def test_a_later_worksheet_leaves_apart_whoever_worked_alone(desk):
    options = "--times", desk.file("worksheet.csv", WORKSHEET)
    desk.collect({"B_7_assignsubmission_file/ps.ipynb": desk.work("b")}, *options)
    desk.do("teams", "--for", "ps", "--alone", "stwo")
    desk.do("collect", "ps", *options)
    assert whose(desk) == {"sone": "b"}


@pytest.mark.parametrize("start", ["_11_501_", "_LATE_11_501_"])
def test_a_canvas_group_whose_name_is_all_symbols(enrolled, start):
    enrolled.collect({f"{start}ps.ipynb": enrolled.work("a")})
    assert doubts(enrolled)["stwo"] == ["which-team"]
    teams(enrolled, "id,team\nsone,🔥\nstwo,🔥\n")
    assert whose(enrolled) == {"sone": "a", "stwo": "a"} and "sthree" not in doubts(enrolled)


def test_older_moodles_copies_of_the_default_groups_work_are_in_doubt(desk):
    worksheet = WORKSHEET.replace("Not a member of any group, so unable to make submissions.", "Default group")
    senders = ("Default group-Student Three_42", "Default group-Student Four_44")
    files = {f"{each}_assignsubmission_file_/ps.ipynb": desk.work("c") for each in senders}
    desk.collect(files, "--times", desk.file("worksheet.csv", worksheet))
    desk.grade()
    assert doubts(desk) == {"sthree": ["which-team"], "sfour": ["which-team"]}
    edited = desk.root / "submitted/sthree/ps/ps.ipynb"
    edited.write_bytes(edited.read_bytes() + b"\n")
    desk.do("collect", "ps")
    desk.grade()
    assert doubts(desk) == {"sthree": ["which-team"], "sfour": ["which-team"]}, "an edit does not say whose it is"
    desk.do("collect", "ps", "--ignore", re.search(r"--ignore (\d)", desk.grades()["sfour"].doubts[0].text)[1])
    assert desk.scores() == {"sone": 0, "stwo": 0, "sthree": 9, "sfour": 0}
