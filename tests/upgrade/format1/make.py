"""Write course.zip, plain.zip and expected.json beside this file. Every student is simulated.

Run it with the Python of an installation of psetkit at commit 0a06401, and never a later one:

    PYTHONPATH=CHECKOUT/tests CHECKOUT/.venv/bin/python make.py

The gradebooks are changed only by commands, the marking page's requests, and nbgrader's API in the formgrader's place.

expected.json has an entry for "course" and one for "plain". A table is a list of CSV rows, with the headings first.

    cases       "ASSIGNMENT/STUDENT": what they stand for
    nbgrader    the table of `nbgrader export`
    exports     ASSIGNMENT: the table of `psetkit export ASSIGNMENT --partial`
    term        the table of `psetkit export --partial`
    feedback    ASSIGNMENT: STUDENT: the text of each `.result` block, as `feedback_of` reads it
    regraded    ASSIGNMENT: the table of its export after `psetkit grade ASSIGNMENT`, in a second restored copy
"""

import csv
import hashlib
import json
import re
import shutil
import sqlite3
import subprocess
import tempfile
import zipfile
from contextlib import closing, contextmanager
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

from bs4 import BeautifulSoup
from building import BIN, Scratch, answer, cell, judged, named, plain_test, supplied, text, write, written
from nbgrader.api import Gradebook

HERE = Path(__file__).resolve().parent
COURSE_ID = "simulated"

CASES = {
    "hw1/sone": "The later of two Brightspace attempts, with ticks, extra credit and a comment; feedback was sent.",
    "hw1/stwo": "F less a marker's own deduction, an adjustment, and a history that is part undone and part undoable.",
    "hw1/unticked": "Has a tick on a rubric item that a marker added and then removed.",
    "hw1/chosen": "The earlier of two attempts was picked with --choose.",
    "hw1/assigned": "Sent under an unknown name and given with --assign; another unknown attempt got --ignore.",
    "hw1/unordered": "Two loose files of unknown order, with different answers.",
    "hw1/late": "Two days late by Brightspace's time.",
    "hw1/extended": "Two days late, with an extension of one day that replaced an earlier one.",
    "hw1/waived": "Two days late, with the penalty waived.",
    "hw1/excused": "Excused, with no submission.",
    "hw1/canvaslate": "Has Canvas's LATE marker, and no time.",
    "hw1/timed": "Has Canvas's LATE marker, and a time from --times that is three days late.",
    "hw1/departed": "Marked, and then left off the latest class list.",
    "hw1/absent": "Handed in nothing, all term.",
    "hw1/shareda": "The only marked member of a team, with extra credit and a comment.",
    "hw1/sharedb": "Has no mark, so shareda's counts.",
    "hw1/splita": "Has a higher mark than their teammate splitb, with extra credit.",
    "hw1/splitb": "Has a lower mark than their teammate splita, with no extra credit of their own.",
    "hw1/noteda": "The marked member of a team whose other member has only a comment.",
    "hw1/notedb": "Has only a comment, so noteda's mark counts.",
    "hw1/override": "An automatic score was overridden, with a reason.",
    "hw1/rewritten": "Marked, and then the answer changed in a new attempt.",
    "hw1/unmarked": "Graded, with a written answer that nobody has marked.",
    "hw1/formscore": "The formgrader replaced the score and the comment of a mark made on the page.",
    "hw1/formextra": "The formgrader added extra credit and words to a page's mark, and a comment on an answer cell.",
    "hw1/pdfmarked": "A PDF that could not be graded, with every question marked by hand.",
    "hw1/pdfpartly": "A PDF that could not be graded, with only one question marked.",
    "hw1/repaired": "A typo was repaired, with a deduction.",
    "hw1/library": "Flagged for a missing library that costs points; final, and not given out.",
    "hw1/dismissed": "Flagged for a missing library that costs points; the flag was dismissed on the page.",
    "hw1/flagsent": "Flagged for a missing library that costs points; final, and feedback was sent.",
    "hw1/ranclean": "Flagged for a cell that ran cleanly in the saved notebook and fails here; final.",
    "hw1/twofiles": "Flagged for two differing notebooks in one attempt; final.",
    "hw1/stamp": "Flagged for the stamp of a release of which there is no record; final.",
    "hw1/stray": "Flagged for stray text, far from a blank written answer that scores zero; final.",
    "hw2/oldnumbers": "On the first release, whose supplied number and data have since changed.",
    "hw2/oldname": "On the second release, whose variable has since been renamed.",
    "hw2/oldquestion": "On the third release, and answers a question whose text and solution then changed together.",
    "hw2/sone": "On the current release, with a wrong value that `remedy --accept` made right.",
    "hw3/sone": "Exported, with marks and comments set aside by full marks, a drop and a removed question.",
    "hw3/raised": "The corrected key raised a score after the export; also has marks that are set aside.",
    "hw3/held": "The corrected key would lower an exported score, which is held.",
    "hw3/heldattempt": "A new attempt has a lower total than the exported one, and is held.",
    "hw3/heldrubric": "The corrected rubric would lower an exported mark, and is held.",
    "hw3/lowered": "A marker lowered a mark after the export, and it has not been exported again.",
    "hw3/override": "An automatic score was overridden, and then the corrected key changed it.",
    "hw3/stale": "A new attempt was collected after the last grading.",
    "hw3/ungraded": "The first attempt was collected after the last grading.",
}
PLAIN_CASES = {
    "ps1/sone": "Graded by nbgrader, with a formgrader mark, extra credit and comments, one on a non-graded cell.",
    "ps1/override": "The formgrader overrode an automatic score.",
    "ps1/late": "Late, with a penalty stored in nbgrader's column.",
    "ps1/extended": "Late, but within an extension in nbgrader's column.",
    "ps1/paged": "Graded by nbgrader, and marked on psetkit's page.",
    "ps1/unmarked": "Graded by nbgrader, with a written answer that nobody has marked.",
    "ps1/blank": "Left the written answer untouched.",
    "ps2/sone": "Put in submitted/ by hand, graded by psetkit, and marked in the formgrader.",
    "ps2/blank": "Put in submitted/ by hand under another file name, with a wrong answer and a blank one.",
    "ps2/unmarked": "Put in submitted/ by hand, with a written answer that nobody has marked.",
}
STUDENTS = list(dict.fromkeys(case.partition("/")[2] for case in CASES))
LMS_IDS = {student: number for number, student in enumerate(STUDENTS, 101)}

SETTINGS = """\
COURSE = {"id": "%s", "time_zone": "America/Chicago"}
ASSIGNMENTS = {
    "hw1": {"extra_credit": 1, "weight": 2, "release": "2020-01-06", "due": "2020-01-17 23:59"},
    "hw2": {"weight": 1, "release": "2020-01-20", "due": "2020-01-31 23:59", "data": ["heads.txt"]},
    "hw3": {"weight": 1, "release": "2020-02-03", "due": "2020-02-14 23:59"},
}
DATA = {"heads.txt": "%s"}
LATE_POLICY = {"grace_minutes": 15, "percent_per_day": 10, "zero_after_days": 5}
TERM = {"drop_lowest": 1, "never_drop": ["hw1"]}
"""
RUBRIC = "- (3) Reads the prior as earlier tosses.\n- (1) Says which way it pulls."
TOSSES, PULLS, LIMIT, NO_UNITS, SKETCH = range(5)  # Places in hw1's rubric. A marker adds the last two.
EARLY, ON_TIME, LATE = "Jan 16, 2020 900 AM", "Jan 17, 2020 900 AM", "Jan 19, 2020 900 AM"
PDF = b"""%PDF-1.4
1 0 obj <</Type /Catalog /Pages 2 0 R>> endobj
2 0 obj <</Type /Pages /Kids [3 0 R] /Count 1>> endobj
3 0 obj <</Type /Page /Parent 2 0 R /MediaBox [0 0 72 72]>> endobj
trailer <</Root 1 0 R>>
%%EOF
"""


class Course(Scratch):
    """Its methods act on `self.assignment`."""

    def configure(self, heads):
        data = write(self.root / "data/heads.txt", f"{heads}\n").read_bytes()
        write(self.root / "course_config.py", SETTINGS % (COURSE_ID, hashlib.sha256(data).hexdigest()))

    def release(self, cells):
        self.write_master(cells)
        self.run("release", self.assignment)

    def outside(self, name, content):
        return write(self.root.parent / "downloads" / name, content)

    def enrol(self, students):
        rows = ["Student,ID,SIS User ID,SIS Login ID,Section,hw1 (71)", "    Points Possible,,,,,10.00"]
        rows += [f'"{each.title()}, Student",{LMS_IDS[each]},9{LMS_IDS[each]},{each},A,' for each in students]
        self.run("roster", self.outside("canvas.csv", "\n".join(rows)))

    def work(self, student, **answers):
        return self.filled(**{"x": "x = 1", "y": "y = 2", "why": f"The reasons of {student}."} | answers)

    def collect(self, *options):
        self.run("collect", self.assignment, *options)

    def download(self, files):
        with zipfile.ZipFile(path := self.outside("download.zip", b""), "w") as download:
            for name, content in files.items():
                download.writestr(name, json.dumps(content) if isinstance(content, dict) else content)
        self.collect(path)

    def attempt(self, words):
        """The number of the one attempt that has these words in its name."""
        with closing(sqlite3.connect(self.root / "gradebook.db")) as database:
            query = "SELECT id FROM psetkit_attempt WHERE assignment = ? AND instr(entry, ?)"
            [(number,)] = database.execute(query, (self.assignment, words))
        return number

    def gradebook(self):
        return Gradebook(f"sqlite:///{self.root / 'gradebook.db'}", COURSE_ID)

    def formgrade(self, student, name, comment=None, **columns):
        """What the formgrader does. `{}` in the comment stands for what is already in its box."""
        where = (name, self.assignment, self.assignment, student)
        with self.gradebook() as gradebook:
            if columns:
                grade = gradebook.find_grade(*where)
                for column, value in columns.items():
                    setattr(grade, column, value)
                grade.needs_manual_grade = grade.manual_score is None and grade.auto_score is None
            if comment:
                box = gradebook.find_comment(*where)
                box.manual_comment = comment.format(box.manual_comment)
            gradebook.db.commit()

    @contextmanager
    def marking(self, who="Marker One"):
        command = [BIN / "psetkit", "mark", self.assignment, "--no-browser"]
        with subprocess.Popen(command, cwd=self.root, stdout=subprocess.PIPE, text=True) as server:
            try:
                address = next(found[0] for line in server.stdout if (found := re.search(r"http://\S+", line)))
                with self.gradebook() as gradebook:
                    grades = {
                        (submission.student_id, grade.name): (submission.id, grade.cell_id, grade.id)
                        for submission in gradebook.assignment_submissions(self.assignment)
                        for grade in submission.notebooks[0].grades
                    }
                yield Page(address, who, grades)
            finally:
                server.terminate()

    def table(self, program, *arguments):
        path = self.root.parent / "grades.csv"
        options = ["--partial", "--output"] if program == "psetkit" else ["--to"]
        self.command(program, "export", *arguments, *options, path)
        with open(path, encoding="utf-8", newline="") as file:
            return list(csv.reader(file))


class Page:
    """Makes the requests that the marking page makes."""

    def __init__(self, address, who, grades):
        self.origin, self.grades = address.partition("/?")[0], grades
        self.client = build_opener(ProxyHandler({}), HTTPCookieProcessor())
        self.client.open(address).close()
        self.sign_in(who)

    def request(self, path, body=None, kind="application/x-www-form-urlencoded"):
        headers = {"Origin": self.origin, "Content-Type": kind}
        with self.client.open(Request(self.origin + path, body and body.encode(), headers)) as reply:
            return reply.read().decode()

    def sign_in(self, who):
        self.request("/name", urlencode({"who": who}))

    def api(self, student, question, action, **body):
        _, cell_id, _ = self.grades[student, question]
        return json.loads(self.request(f"/api/{cell_id}/{action}", json.dumps(body), "application/json"))

    def open(self, student, question):
        _, _, grade_id = self.grades[student, question]
        return self.api(student, question, "open", move="only", ids=[grade_id])

    def mark(self, student, *ticks, question="why", **choices):
        view = self.open(student, question)
        body = {name: view[name] for name in ("versions", "rubric_version")}
        body |= {"marked": True, "items": [view["rubric"][tick]["id"] for tick in ticks]}
        self.api(student, question, "mark", **body | choices)

    def edit_rubric(self, place=None, **fields):
        view = self.open("sone", "why")
        if place is not None:
            fields = {name: view["rubric"][place][name] for name in ("id", "text", "points", "extra")} | fields
        self.api("sone", "why", "item", rubric_version=view["rubric_version"], **fields)

    def dismiss_flag(self, student):
        submission, _, _ = self.grades[student, "why"]
        key = re.search(r'name="flag" value="(\w+)"', self.request(f"/student/{submission}"))[1]
        self.request(f"/student/{submission}/flag", urlencode({"flag": key}))


def brightspace(sender, when, file="answers.ipynb", number=None):
    return f"{number or LMS_IDS[sender]}-77 - Student {sender.title()} - {when}/{file}"


def canvas_late(student):
    return f"{student}student_LATE_{LMS_IDS[student]}_5{LMS_IDS[student]}_answers.ipynb"


def code_questions(key=2):
    return [
        text("Set `x`."),
        answer("x", "x = 1"),
        plain_test("test_x", 4, "assert x == 1"),
        text("Set `y`."),
        answer("y", f"y = {key}"),
        plain_test("test_y", 2, f"### BEGIN HIDDEN TESTS\nassert y == {key}\n### END HIDDEN TESTS"),
    ]


def first_homework():
    return [*code_questions(), written("why", 4, "It acts as tosses.", f"{RUBRIC}\n- (extra 1) Gives the limit.")]


def second_homework(prior, name, share_of):
    numbers = f"from psetkit import data_file\nprior, tosses = {prior}, 10\n"
    return [
        supplied("numbers", numbers + 'heads = int(data_file("heads.txt").read_text())'),
        text(f"Set `{name}` to the posterior's first parameter."),
        answer("a1", f"{name} = prior + heads"),
        judged("update", 4, f"check.value('{name}')"),
        text("Set `chance` to the chance that a fair coin shows heads twice."),
        answer("a2", "chance = 1 / 4"),
        judged("twice", 2, "check.value('chance')"),
        text(f"Set `share` to the share of {share_of}."),
        answer("a3", "share = heads / tosses" if share_of == "heads" else "share = 1 - heads / tosses"),
        judged("point", 4, "check.value('share')"),
    ]


def third_homework(key=2, rubric=RUBRIC, asides=("flawed", "dropped", "removed")):
    return [
        *code_questions(key),
        written("why", 4, "It acts as tosses.", rubric),
        *(written(name, 2, "A model answer.", "- (1) Makes a start.\n- (1) Finishes it.") for name in asides),
    ]


def collect_hw1(course):
    work = course.work
    on_time = {
        student: work(student)
        for student in (
            *("sone", "stwo", "unticked", "departed", "rewritten", "unmarked", "formscore", "formextra"),
            *("twofiles", "stamp"),
        )
    }
    on_time |= {student: work(student, y="y = 0") for student in ("chosen", "override")}
    on_time |= {
        student: work(student, y="import not_installed\ny = 2") for student in ("library", "dismissed", "flagsent")
    }
    on_time["repaired"] = work("repaired", x="count = 1\nx = cuont")
    on_time["ranclean"] = work("ranclean", y="y = from_a_deleted_cell")
    named(on_time["ranclean"], "y")["execution_count"] = 3
    stamp = on_time["stamp"]["metadata"]["psetkit"]["version"]
    on_time["stamp"] = json.dumps(on_time["stamp"]).replace(stamp, "0123abcd")
    on_time["stray"] = course.filled(x="x = 1", y="y = 2")
    on_time["stray"]["cells"].insert(0, text("My answer is that the prior acts as tosses.") | {"id": "added"})

    files = {brightspace(student, ON_TIME): notebook for student, notebook in on_time.items()}
    files |= {brightspace(student, LATE): work(student) for student in ("late", "extended", "waived")}
    files |= {brightspace(student, ON_TIME, "scan.pdf"): PDF for student in ("pdfmarked", "pdfpartly")}
    files[brightspace("sone", EARLY)] = work("sone", y="y = 0")
    files[brightspace("chosen", EARLY)] = work("chosen")
    files[brightspace("twofiles", ON_TIME, "other.ipynb")] = work("twofiles", y="y = 0", why="Other reasons.")
    owners = {"nickname": "assigned"} | {f"team{name}": f"{name}a,{name}b" for name in ("shared", "split", "noted")}
    for number, sender in enumerate([*owners, "visitor"], 801):
        files[brightspace(sender, ON_TIME, number=number)] = work(sender)
    course.download(files)
    course.collect(
        *(f"--assign={course.attempt(sender.title())}={students}" for sender, students in owners.items()),
        f"--ignore={course.attempt('Visitor')}",
        f"--choose={course.attempt(f'Chosen - {EARLY}')}",
    )
    course.download({canvas_late(student): work(student) for student in ("canvaslate", "timed")})
    course.collect("--times", course.outside("times.csv", "id,submitted\ntimed,2020-01-20 09:00\n"))
    for name, y in (("one.ipynb", 2), ("another.ipynb", 0)):
        course.collect(course.outside(name, work("unordered", y=f"y = {y}")), "--student", "unordered")

    course.run("extend", "hw1", "extended", "--days", "3")
    course.run("extend", "hw1", "extended", "--days", "1", "--note", "One day, not three.")
    course.run("extend", "hw1", "waived", "--waive", "--note", "The upload failed.")
    course.run("extend", "hw1", "excused", "--excuse", "--note", "Joined the class late.")


def mark_hw1(page):
    page.edit_rubric(text="Gives no units.", points=-0.5)
    page.edit_rubric(text="Draws a sketch.", points=1)
    page.mark("sone", TOSSES, PULLS, LIMIT, comment="Well argued.\nThe limit is a good touch.")
    page.mark("unticked", TOSSES, SKETCH)
    page.edit_rubric(SKETCH, removed=True)
    for student in ("chosen", "assigned", "unordered", "late", "extended", "waived", "canvaslate", "timed", "departed"):
        page.mark(student, full=True)
    for student in ("override", "rewritten", "repaired", "library", "dismissed", "flagsent", "ranclean", "twofiles"):
        page.mark(student, TOSSES)
    page.mark("stamp", PULLS, adjustment=0.5)
    page.mark("shareda", TOSSES, LIMIT, comment="For the whole team.")
    page.mark("splita", TOSSES, PULLS, LIMIT)
    page.mark("splitb", PULLS)
    page.mark("noteda", TOSSES, comment="With the mark.")
    page.mark("notedb", marked=False, comment="Only a comment.")
    page.mark("override", question="test_y", adjustment=1.5, reason="The method is right.", comment="Mind the sign.")
    page.mark("formscore", TOSSES, comment="From the page.")
    page.mark("formextra", TOSSES, LIMIT, comment="From the page.")
    page.mark("pdfmarked", question="test_x", full=True)
    page.mark("pdfmarked", question="test_y", adjustment=1)
    page.mark("pdfmarked", TOSSES, comment="Hand in the notebook next time.")
    page.mark("pdfpartly", TOSSES)
    page.dismiss_flag("dismissed")

    page.sign_in("Marker Two")
    page.mark("stwo", PULLS)
    page.mark("stwo", NO_UNITS, full=True, adjustment=-0.25, comment="Nearly.")
    page.mark("stwo", comment="The wrong student.")
    page.api("stwo", "why", "undo")


def make_hw1(course):
    """Downloads, late work, teams, marks and flags. Never exported."""
    course.assignment = "hw1"
    course.release(first_homework())
    collect_hw1(course)
    course.grade(succeeds=False)  # For the PDFs.
    course.run("repair", "hw1", "repaired", "--replace", "cuont", "count", "--note", "A typo.", "--deduct", "1")
    with course.marking() as page:
        mark_hw1(page)
    course.formgrade("formscore", "why", "From the formgrader.", manual_score=2.25)
    course.formgrade("formextra", "why", "{} And from the formgrader.", extra_credit=1.5)
    course.formgrade("formextra", "x", "Tidy code.")
    course.download({brightspace("rewritten", "Jan 17, 2020 500 PM"): course.work("rewritten", why="Second thoughts.")})
    course.grade("--student", "rewritten")
    course.run("feedback", "hw1", "--student", "sone", "--student", "flagsent")
    (course.root / "hw1-feedback-brightspace-chosen.zip").unlink()  # It only repeats feedback/.
    course.collect()  # Brings nbgrader's late penalties up to date with the marks.


def make_hw2(course):
    """Judged checks, with a student on each of four releases. Never exported."""
    course.assignment, work = "hw2", {}
    course.release(second_homework(2, "post", "heads"))
    work["oldnumbers"] = course.filled(a1="post = 9", a2="chance = 0.25", a3="share = 0.7")
    course.configure(heads=6)
    course.release(second_homework(5, "post", "heads"))
    work["oldname"] = course.filled(a1="post = 11", a2="chance = 0.5", a3="share = 0.6")
    course.release(second_homework(5, "posterior", "heads"))
    work["oldquestion"] = course.filled(a1="posterior = 11", a2="chance = 25", a3="share = 0.6")
    course.release(second_homework(5, "posterior", "tails"))
    work["sone"] = course.filled(a1="posterior = 11", a2="chance = 25", a3="share = 0.4")
    for student in ("oldname", "oldquestion", "sone"):  # They delete the largest cell, which keeps the archive small.
        work[student]["cells"] = [each for each in work[student]["cells"] if each["id"] != "psetkit-self-check"]
    course.download({brightspace(student, "Jan 31, 2020 900 AM"): notebook for student, notebook in work.items()})
    course.grade()
    course.run("remedy", "hw2", "twice", "--accept", "sone")


def make_hw3(course):
    """Marks that are set aside, an export, and all that can follow one. The key for y is first 2, and then 3."""
    course.assignment = "hw3"
    course.release(third_homework())
    ys = dict.fromkeys(("sone", "heldattempt", "heldrubric", "lowered", "stale"), 0)
    ys |= {"held": 2, "raised": 3, "override": 3}
    asides = dict.fromkeys(("flawed", "dropped", "removed"), "An attempt.")
    work = {student: course.work(student, y=f"y = {y}", **asides) for student, y in ys.items()}
    second = course.work("heldattempt", x="x = 0", y="y = 0", **asides)
    uncounted = {student: course.work(student, y="y = 3", **asides) for student in ("stale", "ungraded")}
    course.download({brightspace(student, "Feb 13, 2020 900 AM"): notebook for student, notebook in work.items()})
    course.grade()
    with course.marking() as page:
        for student in work:
            if student == "heldrubric":
                page.mark(student, TOSSES)
            else:
                page.mark(student, full=True)
        for question in asides:
            page.mark("sone", 0, question=question, comment=f"About {question}.")
            page.mark("raised", question=question, full=True)
        page.mark("override", question="test_y", adjustment=1, reason="It may be right.")
    course.release(third_homework(asides=("flawed", "dropped")))
    course.grade()
    course.run("remedy", "hw3", "flawed", "--full-marks")
    course.run("remedy", "hw3", "dropped", "--drop")
    course.run("export", "hw3")

    with course.marking() as page:
        page.mark("lowered", full=True, adjustment=-1.5, comment="Lower, on a second reading.")
    rubric = "- (2) Reads the prior as earlier tosses.\n- (2) Says which way it pulls."
    course.release(third_homework(key=3, rubric=rubric, asides=("flawed", "dropped")))
    course.download({brightspace("heldattempt", "Feb 14, 2020 900 AM"): second})
    printed = course.run("grade", "hw3")
    for held in (r" held: test_y 2 -> 0.*HELD", r"heldattempt: test_x 4 -> 0.*HELD", r"why: HELD"):
        assert re.search(held, printed), printed
    course.download({brightspace(student, "Feb 14, 2020 900 AM"): notebook for student, notebook in uncounted.items()})


def make_course(root):
    course = Course(root, first_homework(), assignment="hw1")
    for course.assignment, cells in (("hw2", second_homework(2, "post", "heads")), ("hw3", third_homework())):
        course.write_master(cells)
    course.configure(heads=7)
    course.enrol(STUDENTS)
    make_hw1(course)
    make_hw2(course)
    make_hw3(course)
    course.enrol(student for student in STUDENTS if student != "departed")
    return course


def make_plain(root):
    course = Course(root, plain=True, settings=f"c.CourseDirectory.course_id = {COURSE_ID!r}\n")
    cells = [*code_questions(), cell("markdown", "It acts as tosses.", "why", grade=True, solution=True, points=4)]
    for course.assignment, due in (("ps2", "2020-01-31"), ("ps1", "2020-01-17")):
        course.write_master(cells)
        course.command("nbgrader", "db", "assignment", "add", course.assignment, f"--duedate={due} 23:59:00 UTC")
        course.command("nbgrader", "generate_assignment", course.assignment)

    def submit(student, notebook, day, name=None):
        course.submit(student, notebook, name)
        course.submit(student, f"2020-01-{day} 09:00:00 UTC", "timestamp.txt")

    for student, day in {"sone": 17, "paged": 17, "unmarked": 17, "late": 19, "extended": 19}.items():
        submit(student, course.work(student), day)
    submit("override", course.work("override", y="y = 0"), 17)
    submit("blank", course.filled(x="x = 1", y="y = 2"), 17)
    course.command("nbgrader", "autograde", "ps1")
    course.formgrade("sone", "why", "Well argued.", manual_score=3.5, extra_credit=1)
    course.formgrade("sone", "x", "Tidy code.")
    course.formgrade("override", "test_y", manual_score=1)
    for student in ("override", "late", "extended"):
        course.formgrade(student, "why", manual_score=3)
    with course.gradebook() as gradebook:
        gradebook.find_submission("ps1", "extended").extension = timedelta(days=2)
        gradebook.find_submission_notebook("ps1", "ps1", "late").late_submission_penalty = 1.5
        gradebook.db.commit()
    with course.marking() as page:
        page.mark("paged", full=True, adjustment=-0.5, comment="From the page.")

    course.assignment = "ps2"
    submit("sone", course.work("sone"), 31)
    submit("blank", course.filled(x="x = 1", y="y = 0"), 31, "Copy of ps2.ipynb")
    course.submit("unmarked", course.work("unmarked"))
    course.grade()
    course.formgrade("sone", "why", "Good.", manual_score=4)
    return course


def restored(archive, folder):
    Scratch(archive.parent).run("archive", "--restore", archive, folder)
    return Course(folder)


def feedback_of(page):
    blocks = BeautifulSoup(page.read_text(encoding="utf-8"), "html.parser").select(".result")
    return [" ".join(block.get_text().split()) for block in blocks]


def observe(archive, cases):
    """What this psetkit says of the archive."""
    names = sorted({case.partition("/")[0] for case in cases})
    course = restored(archive, archive.with_name(f"{archive.stem}-restored"))
    seen = {"cases": cases, "nbgrader": course.table("nbgrader")}
    seen["exports"] = {name: course.table("psetkit", name) for name in names}
    seen["term"] = course.table("psetkit")
    assert course.table("nbgrader") == seen["nbgrader"], "nbgrader's table depends on whether psetkit exported first."
    seen["feedback"] = {}
    for name in names:
        course.run("feedback", name, "--partial")
        pages = sorted(course.root.glob(f"feedback/*/{name}/{name}.html"))
        seen["feedback"][name] = {page.parts[-3]: feedback_of(page) for page in pages}

    course = restored(archive, archive.with_name(f"{archive.stem}-regraded"))
    seen["regraded"] = {}
    for name in names:
        course.run("grade", name, succeeds=name != "hw1")  # hw1 has the PDFs.
        seen["regraded"][name] = course.table("psetkit", name)
    return seen


def require_no_paths(archive):
    paths = ("/tmp", "/work", "/root", "/home", str(archive.parent), str(BIN.parent))
    with zipfile.ZipFile(archive) as packed:
        for name in packed.namelist():
            content = name.encode() + packed.read(name)
            assert not [path for path in paths if path.encode() in content], f"{name} holds a path of this machine."


def as_json(value, indent=""):
    """With a line for each row of a table."""
    inner = indent + " "
    if isinstance(value, dict):
        lines = [f"{inner}{json.dumps(key)}: {as_json(each, inner)}" for key, each in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + json.dumps(each, ensure_ascii=False) for each in value) + f"\n{indent}]"
    return json.dumps(value)


def main():
    expected = {}
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for name, make, cases in (("course", make_course, CASES), ("plain", make_plain, PLAIN_CASES)):
            archive = folder / f"{name}.zip"
            make(folder / name).run("archive", "--output", archive)
            require_no_paths(archive)
            expected[name] = observe(archive, cases)
        for name in expected:
            shutil.copyfile(folder / f"{name}.zip", HERE / f"{name}.zip")
    write(HERE / "expected.json", as_json(expected) + "\n")


if __name__ == "__main__":
    main()
