"""A grade file, imported by models of the LMSs' importers, changes only what psetkit means to change."""

import os
import time
import zipfile
from datetime import UTC, datetime, timedelta

import pytest

from psetkit.lms import grade_files
from psetkit.workflows.giving_out import lms_file

NAMES = ["prompt", "grace", "late", "later", "latest", "absent"]
"""psetkit has 9, 9, 8, 4, 0 and no submission."""
EXPORTS = {
    "canvas": (
        "Student,ID,SIS Login ID,Section,ps (71),Current Score\nPoints Possible,,,,10.00,(read only)",
        "Student {name},{number},{name},A,{grade},",
    ),
    "brightspace": ("Username,ps Points Grade <Numeric MaxPoints:10>,End-of-Line Indicator", "#{name},{grade},#"),
    "blackboard": ("Username,ps [Total Pts: 10 Score] |664617", "{name},{grade}"),
    "moodle": (
        "Identifier,Email address,Grade,Maximum grade,Last modified (submission),Last modified (grade)",
        "Participant {number},{name}@example.edu,{grade},10.00,-,-",
    ),
}


def export_of(lms, grades):
    header, row = EXPORTS[lms]
    rows = [row.format(name=name, number=number, grade=grades.get(name, "")) for number, name in enumerate(NAMES, 11)]
    return "\n".join([header, *rows])


def imported(rows, grades):
    """Each row's cell replaces the LMS's, even a blank or a 0 over EX, and students who have no row are left alone.

    So does Canvas: `no_change_to_value?` in lib/gradebook_importer.rb, and `populateGradeDataPerSubmission` in
    ui/features/gradebook_uploads/jquery/process_gradebook_upload.js, of instructure/canvas-lms.
    """
    owners = {cell: name for name in NAMES for cell in (name, f"#{name}", f"{name}@example.edu")}
    place = -2 if rows[0][-1] == "End-of-Line Indicator" else -1
    return grades | {owners[cell]: row[place] for row in rows[1:] for cell in row if cell in owners}


@pytest.fixture
def a_day_later(monkeypatch):
    return lambda: monkeypatch.setattr(lms_file, "CURRENT_FOR", timedelta(0))


@pytest.mark.parametrize("lms", EXPORTS)
def test_what_someone_else_entered_is_lowered_only_if_asked(graded, lms):
    there = {"prompt": "9.50", "grace": "3", "late": "7", "later": "B+", "absent": "EX" if lms == "canvas" else "4.50"}
    template = graded.file("export.csv", export_of(lms, there))
    graded.submit("late", graded.work("not graded yet"))
    rows = graded.export(lms, "--template", template, "--partial")
    assert imported(rows, there) == there | {"grace": "9", "latest": "0"}
    assert f"absent ({there['absent']}, not 0), later (B+, not 4), prompt (9.50, not 9)" in graded.printed
    assert "grace (3)" in graded.printed and "so 0" not in graded.printed
    assert [student for student, grade in graded.grades().items() if grade.given_out] == ["grace", "latest"]
    rows = graded.export(lms, "--template", template, "--partial", "--overwrite")
    assert imported(rows, there) == {
        "prompt": "9",
        "grace": "9",
        "late": "7",
        "later": "4",
        "latest": "0",
        "absent": "0",
    }


@pytest.mark.parametrize(
    ("lms", "class_list"),
    [
        ("canvas", export_of("canvas", {})),
        ("brightspace", export_of("brightspace", {}).replace("ps Points", "quiz Points")),
        ("blackboard", None),
    ],
    ids=["same column", "no such column", "no export"],
)
def test_what_a_template_showed_is_kept_by_later_exports(graded, lms, class_list):
    if class_list:
        graded.roster(class_list)
    there = {"absent": "EX", "later": "9.50"}
    first = graded.export(lms, "--template", graded.file("export.csv", export_of(lms, there)))
    assert graded.export(lms) == first and imported(first, there).items() >= there.items()
    graded.export(lms, "--template", graded.file("export.csv", export_of(lms, {})))
    assert imported(graded.export(lms), {})["absent"] == "0"


@pytest.mark.parametrize("known_from", ["roster", "template"])
def test_an_old_template_does_not_wipe_out_what_was_entered_since(graded, known_from):
    def export_with(grades, seconds_from_now):
        os.utime(path := graded.file("export.csv", export_of("canvas", grades)), (time.time() + seconds_from_now,) * 2)
        graded.export("canvas", "--template", path)

    graded.roster(export_of("canvas", {"absent": "EX"} if known_from == "roster" else {}))
    if known_from == "template":
        export_with({"absent": "EX"}, 120)
    export_with({"later": "9.50"}, 60 if known_from == "template" else -60)
    assert imported(graded.export("canvas"), {}).keys() == set(NAMES) - {"absent", "later"}


def test_a_grade_that_psetkit_gave_may_fall_even_if_a_later_file_was_never_imported(graded):
    graded.roster(export_of("canvas", {}))
    graded.mark("prompt", "why", 0.5)
    there = imported(graded.export("canvas"), {})
    graded.mark("prompt", "why", 1)
    graded.export("canvas")
    graded.mark("prompt", "why", 0)
    graded.grade("--student", "prompt", "--accept-lower")
    rows = graded.export("canvas", "--template", graded.file("export.csv", export_of("canvas", there)))
    assert (there["prompt"], imported(rows, there)["prompt"]) == ("9.5", "9")


def test_an_old_class_list_overwrites_nothing_unasked(graded, a_day_later):
    graded.roster(export_of("canvas", {}))
    a_day_later()
    there = {"absent": "EX"}
    assert "before: absent.\nPass a new" in graded.do("export", "ps", "--to", "canvas", succeeds=False)
    assert not (graded.root / "ps-canvas.csv").exists()
    there = imported(graded.export("canvas", "--template", graded.file("new.csv", export_of("canvas", there))), there)
    assert (there["absent"], there["prompt"]) == ("EX", "9")
    # Once grades are there, any of them may have been raised by hand.
    graded.do("extend", "ps", "absent", "--excuse")
    assert "before: everyone." in graded.do("export", "ps", "--to", "canvas", succeeds=False)
    assert imported(graded.export("canvas", "--overwrite"), {}) == there


@pytest.mark.parametrize(
    ("text", "found"),
    [
        *((text, ("", None)) for text in ("", "-", "N/A", "Needs Grading", "In Progress")),
        *((text, (text, 4.5)) for text in ("4.50", "4,50000", "45%", "Needs Grading(4.50)")),
        *((text, (text, None)) for text in ("EX", "ex", "complete", "nan", "4.5.1")),
    ],
)
def test_a_cell_is_no_grade_a_number_or_a_word(text, found):
    assert grade_files.entered([text], grade_files.GradeColumn("ps", "ps", 10, 0), 10) == found


class Moodle:
    """The rules of moodle/moodle's mod/assign, as far as they decide whether a row is imported."""

    def __init__(self, submitted_at):
        self.submitted_at, self.records = submitted_at, {}

    def upload_zip(self, path):
        """feedback/file/importziplib.php calls `get_user_grade` (locallib.php), which dates it as the submission."""
        with zipfile.ZipFile(path) as archive:
            for number in (name.split("_")[1] for name in archive.namelist()):
                self.records.setdefault(number, (None, self.submitted_at[number]))

    def upload_grades(self, rows):
        """`process_import_grades` in feedback/offline/locallib.php, with "update newer records" off."""
        for row in (dict(zip(rows[0], row, strict=True)) for row in rows[1:]):
            number, stamp = row["Identifier"].removeprefix("Participant "), row["Last modified (grade)"]
            modified = 0 if stamp == "-" else datetime.fromisoformat(stamp).timestamp()
            is_stale = number in self.records and self.records[number][1] > modified + 60
            if row["Grade"] and not is_stale:
                self.records[number] = (row["Grade"], time.time())

    def grades(self):
        return {number: grade for number, (grade, _) in self.records.items()}


@pytest.mark.parametrize("worksheet", ["times", "template", None])
def test_moodle_takes_the_zip_and_the_grades_in_either_order(desk, worksheet):
    hour, now = 3600, time.time()
    desk.configure(policy={})
    handed_in = datetime.fromtimestamp(now - 48 * hour, UTC)
    text = export_of("moodle", {}).replace(",-,-", f",{handed_in.isoformat()},-")
    os.utime(path := desk.file("worksheet.csv", text), (now - hour, now - hour))
    files = {
        f"Student {name}_{number}_assignsubmission_file/ps.ipynb": desk.work()
        for number, name in ((11, "A"), (12, "B"))
    }
    desk.collect(files, *["--times", path] * bool(worksheet))
    desk.grade()
    desk.do("feedback", "ps")
    rows = desk.export("moodle", *["--template", path] * (worksheet == "template"))
    for zip_first in (True, False):
        moodle = Moodle(dict.fromkeys(["11", "12"], handed_in.timestamp()))
        # Someone graded one by hand after psetkit's last news from Moodle.
        moodle.records["12"] = ("10", now - hour / 2 if worksheet == "template" else time.time() + hour)
        if zip_first:
            moodle.upload_zip(desk.root / "ps-feedback-moodle.zip")
        moodle.upload_grades(rows)
        moodle.upload_zip(desk.root / "ps-feedback-moodle.zip")
        assert (moodle.grades()["11"], moodle.grades()["12"]) == ("9", "10")


def test_an_output_replaces_only_an_earlier_one(graded):
    theirs = [graded.file("list.csv", export_of("blackboard", {})), graded.file("notes.html", "<title>Notes</title>")]
    graded.do("roster", theirs[0])
    for command in (["export", "ps"], ["export", "ps", "--to", "blackboard"], ["report", "ps"]):
        for path in theirs:
            before = path.read_bytes()
            assert "not an earlier output" in graded.do(*command, "--output", path, succeeds=False)
            assert path.read_bytes() == before
    assert not any(grade.given_out for grade in graded.grades().values())
    for command in (["export", "ps", "--to", "blackboard"], ["export", "ps"], ["report", "ps"]):
        graded.do(*command, "--output", "out.txt")
        graded.do(*command)
        # With no record of them, as after an upgrade, they are known by their looks.
        for record in (graded.root / ".psetkit/outputs").iterdir():
            record.unlink()
        graded.do(*command)
    graded.do("report", "ps", "--output", "out.txt")
