"""The file that each LMS takes back."""

from building import mentions

CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,Quiz (5),Problem Set (71),Current Score
    Points Possible,,,,,5.00,10.00,(read only)
"Prompt, Student",11,901,prompt,A,5,,50
"Later, Student",12,902,later,A,4,3,40
"Absent, Student",13,903,absent,B,,,
"Grace, Student",14,904,grace,B,,,
"""
WORKSHEET = """Identifier,Full name,Email address,Status,Grade,Maximum grade,Grade can be changed,\
Last modified (submission),Last modified (grade),Feedback comments
Participant 31,Student Twin,twin1@example.edu,Submitted,,10.00,Yes,"Friday, 19 February 2027, 10:35 PM",-,Keep me
Participant 32,Student Twin,twin2@example.edu,Submitted,,10.00,Yes,"Saturday, 20 February 2027, 9:00 AM",-,
Participant 33,Student Absent,absent@example.edu,No submission,,10.00,Yes,-,-,
"""


def test_canvas(graded):
    assert "--template" in graded.do("export", "ps", "--to", "canvas", succeeds=False)
    assert "0 new" in graded.roster(CANVAS)
    graded.do("extend", "ps", "grace", "--excuse")
    assert graded.export("canvas") == [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Problem Set (71)"],
        ["Prompt, Student", "11", "901", "prompt", "A", "9"],
        ["Later, Student", "12", "902", "later", "A", "4"],
        ["Absent, Student", "13", "903", "absent", "B", "0"],
        ["Grace, Student", "14", "904", "grace", "B", "EX"],
    ]
    assert "NOT IN THE FILE" in graded.printed and "late, latest" in graded.printed


def test_the_column_and_its_maximum(graded):
    graded.roster(CANVAS)
    assert "Quiz is out of 5" in graded.do("export", "ps", "--to", "canvas", "--column", "quiz", succeeds=False)
    rows = graded.export("canvas", "--column", "quiz", "--out-of", "5", "--overwrite")
    assert [row[-1] for row in rows] == ["Quiz (5)", "4.5", "2", "0", "4.5"]
    rows = graded.export("canvas", "--column", "New")
    assert [(row[0], row[-1]) for row in rows[:2]] == [("Student", "New"), ("Points Possible", "10")]
    graded.roster(CANVAS.replace("Quiz", "ps redo").replace("Problem Set", "ps first"))
    assert "Say which with --column" in graded.do("export", "ps", "--to", "canvas", succeeds=False)


def test_brightspace(graded):
    template = graded.file(
        "export.csv",
        "OrgDefinedId,Username,Last Name,First Name,PS Points Grade <Numeric MaxPoints:10 Weight:5>,"
        "End-of-Line Indicator\n#0901,#prompt,Prompt,Student,,#\n#0902,#late,Late,Student,,#\n#0903,#new,New,S,,#",
    )
    assert graded.export("brightspace", "--template", template) == [
        ["OrgDefinedId", "Username", "PS Points Grade", "End-of-Line Indicator"],
        ["#0901", "#prompt", "9", "#"],
        ["#0902", "#late", "8", "#"],
    ]
    assert "not Canvas's" in graded.do("export", "ps", "--to", "canvas", "--template", template, succeeds=False)


def test_blackboard(graded):
    export = (
        '"Last Name"\t"First Name"\t"Username"\t"ps [Total Pts: 10 Score] |664617"\n"Late"\t"Student"\t"late"\t""\n'
    )
    graded.roster(export.encode("utf-16"))
    graded.export("blackboard")
    assert (graded.root / "ps-blackboard.csv").read_text().splitlines() == [
        '"Last Name","First Name","Username","ps [Total Pts: 10 Score] |664617"',
        '"Late","Student","late","8"',
    ]


def test_moodle_from_download_to_worksheet(desk):
    files = {f"Student Twin_{number}_assignsubmission_file/ps.ipynb": desk.work(number) for number in (31, 32)}
    desk.collect(files, "--times", desk.file("worksheet.csv", WORKSHEET))
    desk.grade()
    desk.mark("twin1", "why", 1, extra=2)
    desk.mark("twin2", "why", 0.25)
    another = WORKSHEET.replace("Participant 3", "Participant 4")
    desk.roster(another)
    assert [[*row[:3], row[4]] for row in desk.export("moodle")] == [
        ["Identifier", "Full name", "Email address", "Grade"],
        ["Participant 31", "Student Twin", "twin1@example.edu", "10"],
        ["Participant 32", "Student Twin", "twin2@example.edu", "8.25"],
        ["Participant 33", "Student Absent", "absent@example.edu", "0"],
    ]
    assert "as Moodle requires: twin1" in desk.printed
    wrong = desk.file("another.csv", another)
    assert "another assignment's" in desk.do("export", "ps", "--to", "moodle", "--template", wrong, succeeds=False)
    german = (
        "ID;Vollständiger Name;E-Mail-Adresse;Bewertung;Bestwertung;Zuletzt geändert (Abgabe);"
        "Zuletzt geändert (Bewertung)\nTeilnehmer/in32;Student Twin;twin2@example.edu;;10,00;-;-\n"
    )
    assert desk.export("moodle", "--template", desk.file("german.csv", german))[1][-1] == "8,25"


def test_with_no_roster(desk):
    desk.collect({"nickname_11_1_ps.ipynb": desk.work()})
    desk.grade()
    assert desk.export("canvas")[2] == ["nickname", "11", "", "9"]
    # The roster's student may be the one who submitted, so must not be given 0.
    desk.roster("Username,Last Name,First Name,End-of-Line Indicator\n#sone,One,Student,#\n")
    refusal = desk.do("export", "ps", "--to", "brightspace", succeeds=False)
    assert mentions(refusal.replace("\n", " "), "sone", "may be", 11)
    assert desk.export("brightspace", "--partial")[1:] == []


def test_names_never_become_formulas(graded):
    graded.roster(CANVAS.replace('"Prompt, Student"', '"=1+1, @SUM(A1)"').replace(",A,5", ",-2+3,5"))
    assert graded.export("canvas")[1] == ["'=1+1, @SUM(A1)", "11", "901", "prompt", "'-2+3", "9"]
    assert graded.export("csv")[-1][4:6] == ["'=1+1", "'@SUM(A1)"]
