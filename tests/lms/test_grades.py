"""Final grades: what counts, late penalties, and agreement with nbgrader."""

import json
import random
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from building import mentions, write
from lms.conftest import Desk

from psetkit.course.settings import LatePolicy
from psetkit.records.grades import State
from psetkit.records.policy import late_penalty

FAIR = {"absent": 0, "grace": 9, "late": 8, "later": 4, "latest": 0, "prompt": 9}


def stock_export(desk):
    desk.command("nbgrader", "export")
    return desk.table("grades.csv")


def test_the_csv_file(graded):
    header, *rows = graded.export("csv")
    assert header[11:] == ["test_x", "test_y", "why"]
    assert rows[3] == [
        *("ps", "2027-02-20 07:59:59", "2027-02-21 09:00:00", "later", "Later", "Student", "later@example.edu"),
        *("6.0", "2.0", "4.0", "10.0", "6.0", "0.0", "0.0"),
    ]
    assert "No submission, so 0: absent" in graded.printed
    assert graded.scores() == FAIR
    assert [row[:11] for row in (header, *rows)] == sorted(
        stock_export(graded), key=lambda row: (row != header[:11], row[3])
    )


def test_changes_need_no_regrade(graded):
    graded.configure(policy={"percent_per_day": 50})
    assert graded.scores() == FAIR | {"grace": 4, "late": 4, "later": 0}
    graded.configure(due="2027-02-20 23:59")
    assert graded.scores() == FAIR | {"late": 9, "later": 5, "latest": 4}
    graded.configure()
    graded.do("collect", "ps", "--times", graded.file("times.csv", "id,submitted\nprompt,2027-02-22 12:00\n"))
    assert graded.scores() == FAIR | {"late": 9, "later": 5, "latest": 4}
    assert "prompt (9, not 6)" in graded.printed
    graded.do("settle", "ps", "lower-grade")
    assert graded.scores() == FAIR | {"prompt": 6}


def test_extensions_excusals_and_waivers(graded):
    assert "due 2027-02-20 23:59 PST" in graded.do("extend", "ps", "late", "later@example.edu", "--days", "1")
    graded.do("extend", "ps", "latest", "--waive", "--note", "In hospital")
    graded.do("extend", "ps", "Student Grace", "--excuse")
    graded.do("extend", "ps", "late", "--note", "The extension stays")
    assert graded.scores() == FAIR | {"late": 9, "later": 5, "latest": 9, "grace": None}
    stock = {row[3]: float(row[9]) for row in stock_export(graded)[1:]}
    assert stock == FAIR | {"late": 9, "later": 5, "latest": 9}
    assert 'late penalty waived, "In hospital"' in graded.do("status", "ps")
    graded.do("extend", "ps", "late", "later", "latest", "grace", "--clear")
    assert graded.scores() == FAIR
    graded.do("extend", "ps", "later", "absent", "--until", "2100-02-21")
    assert graded.scores() == FAIR | {"later": 6, "absent": None}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["promt", "--days", "1"], "Did you mean prompt?"),
        (["prompt"], "Say what to record"),
        (["prompt", "--until", "soon"], "is not a time"),
        (["prompt", "--until", "2026-02-22"], "before the class's due date"),
        (["prompt", "--days", "nan"], "Error"),
    ],
)
def test_extend_refuses_mistakes(graded, arguments, message):
    assert message in graded.do("extend", "ps", *arguments, succeeds=False)
    assert graded.status().ledger.decisions == []


def test_an_extension_until_23_59_lasts_to_the_end_of_the_day(graded):
    graded.do("extend", "ps", "late", "--until", "2027-02-21 11:59 pm")
    assert graded.grades()["late"].lateness.due == datetime(2027, 2, 22, 7, 59, 59, tzinfo=UTC)


def test_an_extension_keeps_the_hour_when_clocks_change(graded):
    assert "2027-03-21 23:59 PDT" in graded.do("extend", "ps", "late", "--days", "30")


@pytest.mark.parametrize("mark", [Desk.mark, Desk.formgrade])
def test_penalties_come_after_marks_and_extra_credit(graded, mark):
    mark(graded, "late", "why", 1, extra=3)
    mark(graded, "later", "test_x", 1)
    mark(graded, "latest", "why", 1, extra=3)
    assert graded.scores() == FAIR | {"late": 12, "later": 0}


def test_a_penalty_never_shrinks_with_time_or_exceeds_the_score():
    generator = random.Random(0)
    for _ in range(500):
        policy = LatePolicy(
            grace_minutes=generator.choice([0, 15, 2000]),
            percent_per_day=generator.uniform(0, 100),
            zero_after_days=generator.choice([None, 0, 2.5]),
        )
        raw, hours = generator.uniform(0, 120), sorted(generator.uniform(0, 200) for _ in range(5))
        penalties = [late_penalty(timedelta(hours=each), policy, raw, 100) for each in (0, *hours)]
        assert penalties == sorted(penalties)
        assert penalties[0] == 0 and penalties[-1] <= raw


def test_unfinished_work_is_never_a_zero(graded):
    graded.submit("prompt", graded.work(why="I think so."))
    graded.submit("late", b"%PDF")
    graded.roster("id,name\nmate1,Mate One\nmate2,Mate Two\nmarker,Student Marker\n")
    graded.collect({"mate1 & mate2/ps.ipynb": graded.work(why="We think so.")})
    graded.collect({"markerstudent_LATE_11_1_ps.ipynb": graded.work()})
    assert graded.grades()["prompt"].state is State.STALE
    graded.grade(succeeds=False)
    graded.submit("grace", graded.work("changed"))
    graded.submit("newcomer", graded.work())
    refusal = graded.do("export", "ps", succeeds=False)
    grades, overview = graded.grades(), graded.do("status", "ps")
    unfinished = {student: grade.state for student, grade in grades.items() if grade.unfinished}
    assert unfinished == dict.fromkeys(["mate1", "mate2", "prompt"], State.UNMARKED) | {
        "grace": State.STALE,
        "late": State.FAILED,
        "newcomer": State.UNGRADED,
        "marker": State.DOUBTFUL,
        "absent": State.DOUBTFUL,  # The newcomer's work may be theirs.
    }
    assert "files have changed" in grades["grace"].reason and "PDF" in grades["late"].reason
    named = [f"{unfinished[each]} ({grades[each].reason}): {each}" for each in ("grace", "late", "newcomer")]
    for expected in ("unmarked: mate1 (1 to mark), mate2 (1 to mark), prompt (1 to mark)", *named):
        assert expected in refusal
        assert expected in overview
    assert not (graded.root / "ps-csv.csv").exists()
    blank = dict.fromkeys(["prompt", "late", "grace", "newcomer", "mate1", "mate2", "absent"])
    assert "in doubt (which-time): marker" in refusal
    graded.do("settle", "ps", "which-time")
    assert graded.scores("--partial") == FAIR | blank | {"marker": 8}
    assert "one day late: marker" in graded.printed

    graded.mark("mate2", "why", 0.5)
    graded.mark("late", "test_x", 6)
    graded.mark("late", "test_y", 0)
    graded.do("extend", "ps", "marker", "--days", "1")
    assert graded.scores("--partial") == FAIR | blank | {"mate1": 9.5, "mate2": 9.5, "marker": 9}
    graded.mark("late", "why", 1)
    assert graded.scores("--partial")["late"] == 6


def test_a_changed_master_makes_every_grade_stale(graded):
    write(graded.root / "source/ps/helper.py", "")
    assert "the master has changed" in graded.do("export", "ps", succeeds=False)
    assert graded.scores("--partial") == dict.fromkeys(FAIR) | {"absent": 0}


def test_work_given_to_its_real_owner_stops_counting(graded):
    graded.do("collect", "ps", "--assign", "1=absent")
    assert graded.scores("--partial") == FAIR | {"prompt": 0, "absent": None}


def test_unmatched_files_stop_a_missing_students_zero(graded):
    graded.collect({"Someone Else/ps.ipynb": graded.work()})
    assert mentions(graded.do("export", "ps", succeeds=False), "attempt 6", "Someone Else", "no student")
    assert graded.scores("--partial") == FAIR | {"absent": None}


def test_status(graded):
    assert graded.do("status") == "ps: 5 final, 1 missing, 3 late\n"
    overview = graded.do("status", "ps")
    assert "Missing\n  absent\n" in overview and "later: day 2, penalty 2" in overview
    detail = graded.do("status", "ps", "--student", "later")
    assert "Grade: 4 / 10" in detail and "2027-02-21 01:00 PST" in detail and "CHOSEN" in detail


def test_light_commands_import_nothing_heavy(graded):
    roster = str(graded.file("roster.csv", "id\nnew\n"))
    commands = [["status"], ["export", "ps"], ["extend", "ps", "late", "--waive"], ["roster", roster]]
    script = (
        f"import sys\nfrom psetkit.cli import psetkit\nfor each in {commands}: psetkit(each, standalone_mode=False)\n"
        "print(sorted({'nbgrader', 'nbformat', 'pandas'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=graded.root, text=True).endswith("[]\n")


def test_a_plain_course_that_stock_nbgrader_graded(plain):
    plain.command("nbgrader", "generate_assignment", "ps")
    plain.sql("UPDATE assignment SET duedate = '2027-02-20 00:00:00.000000'")
    work = json.dumps(plain.filled(x="x = 1", y="y = 2"))
    plain.collect({"1-7 - sone Student One - Feb 21, 2027 905 AM/Copy of ps.ipynb": work})
    plain.command("nbgrader", "autograde", "ps")
    assert plain.scores() == {"sone": 9}
    plain.sql("UPDATE submitted_notebook SET late_submission_penalty = 2.5")
    plain.do("settle", "ps", "lower-grade")
    assert plain.scores() == {"sone": 6.5}
    plain.do("extend", "ps", "sone", "--waive")
    assert plain.scores() == {"sone": 9}
    plain.do("extend", "ps", "sone", "--clear")
    assert plain.scores() == {"sone": 6.5}
    write(plain.root / "nbgrader_config.py", "c = get_config()\nc.LateSubmissionPlugin.penalty_method = 'zero'")
    plain.do("settle", "ps", "lower-grade")
    assert plain.scores() == {"sone": 0}
    # nbgrader stores an extension as a time after 1970 began.
    plain.sql("UPDATE submitted_assignment SET extension = '1970-01-03 00:00:00.000000'")
    assert plain.scores() == {"sone": 9}
    assert stock_export(plain)[1][9] == "9.0"


def test_late_work_waits_for_a_plain_courses_own_late_plugin(plain):
    plugin = "from nbgrader.plugins import BasePlugin\nclass Two(BasePlugin):\n"
    plugin += "    def late_submission_penalty(self, student, score, seconds): return 2\n"
    write(plain.root / "nbgrader_config.py", f"{plugin}get_config().AssignLatePenalties.plugin_class = Two")
    plain.command("nbgrader", "generate_assignment", "ps")
    plain.sql("UPDATE assignment SET duedate = '2027-02-20 00:00:00.000000'")
    work = json.dumps(plain.filled(x="x = 1", y="y = 2"))
    plain.collect(
        {
            "1-7 - sone Student One - Feb 21, 2027 905 AM/ps.ipynb": work,
            "2-7 - stwo Student Two - Feb 19, 2027 905 AM/ps.ipynb": work,
        }
    )
    plain.do("grade", "ps")
    doubts = {student: [each.kind for each in grade.doubts] for student, grade in plain.grades().items()}
    assert doubts == {"sone": ["late-plugin"], "stwo": []}
    plain.command("nbgrader", "autograde", "ps", "--student", "sone", "--force")
    assert plain.scores() == {"sone": 7, "stwo": 9}


def test_a_late_plugins_penalty_is_not_charged_to_another_attempt(plain):
    def hand_in(day):
        work = json.dumps(plain.filled(x=f"x = 1  # Day {day}.", y="y = 2"))
        plain.collect({f"1-7 - sone Student One - Feb {day}, 2027 905 AM/ps.ipynb": work})
        plain.do("grade", "ps")
        return plain.grades()["sone"]

    plugin = "from nbgrader.plugins import BasePlugin\nclass Daily(BasePlugin):\n"
    plugin += "    def late_submission_penalty(self, student, score, seconds): return 1 + seconds // 86400\n"
    write(plain.root / "nbgrader_config.py", f"{plugin}get_config().AssignLatePenalties.plugin_class = Daily")
    plain.command("nbgrader", "generate_assignment", "ps")
    plain.sql("UPDATE assignment SET duedate = '2027-02-20 00:00:00.000000'")
    assert hand_in(19).score == 9
    hand_in(20)
    plain.command("nbgrader", "autograde", "ps", "--force")
    assert plain.grade()["sone"].score == 8
    later = hand_in(23)
    assert later.score is None and [each.kind for each in later.doubts] == ["late-plugin"]
    plain.command("nbgrader", "autograde", "ps", "--force")
    assert plain.grades()["sone"].score == 5
    plain.do("collect", "ps", "--choose", 1)
    assert plain.grade()["sone"].score == 9
