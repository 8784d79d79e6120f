"""What the first release stored opens whole, and gives the same grades. format1/ was written by that release."""

import csv
import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from building import read, text, write, written

from psetkit import Course, web, workflows
from psetkit.notebooks.loading import load_assignment
from psetkit.records import migration
from psetkit.records.gradebook import Gradebook
from psetkit.workflows.deciding.marking import Marking

STORED = Path(__file__).parent / "format1"
EXPECTED = json.loads((STORED / "expected.json").read_bytes())


def restored(name, folder):
    workflows.restore(STORED / f"{name}.zip", folder)
    return Course.open(folder)


def table(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def dump(path):
    with closing(sqlite3.connect(path)) as database:
        return list(database.iterdump())


def facts_in(block):
    """The score, reasons, ticked items and comments in a result on a page of the first release."""
    layout = (
        r"[✓✗]|\(?[+−][\d.]+\)?|The marker’s adjustment\.|Marked by hand\.|Scored by its tests\.|^x(?=Tidy)"
        r"|A marker set this score, in place of the automatic one\.|(?<=credit\.)|(?<=\.) |(?<=/ \d) |(?<=credit\)) "
    )
    return [fact.strip() for fact in re.split(layout, block)]


@pytest.mark.parametrize("name", EXPECTED)
def test_it_exports_the_same_grades_and_feedback_before_any_regrade(tmp_path, name):
    course, expected = restored(name, tmp_path), EXPECTED[name]
    if name == "course":
        # The first release did not show a team's extra credit to this member.
        expected["feedback"]["hw1"]["sharedb"] = expected["feedback"]["hw1"]["shareda"]
        for _, *rows in expected["exports"].values():  # It took a due time of 23:59 for 23:59:00.
            for row in rows:
                row[1] = row[1].replace(":59:00", ":59:59")
    before = dump(tmp_path / "gradebook.db")
    private = set(re.findall(r'"reason": "([^"]+)"', "".join(line for line in before if '"psetkit_mark"' in line)))
    assert private or name == "plain"
    for assignment, rows in expected["exports"].items():
        assert table(workflows.export(course, assignment, partial=True).path) == rows
    assert table(workflows.export_term(course, partial=True).path) == expected["term"]
    for assignment, pages in expected["feedback"].items():
        web.write_feedback(course, assignment, partial=True)
        for student, blocks in pages.items():
            page = BeautifulSoup(
                (tmp_path / f"feedback/{student}/{assignment}/{assignment}.html").read_bytes(), "html.parser"
            )
            results = [" ".join(each.get_text().split()) for each in page.select(".result")]
            for block in blocks:
                assert any(all(fact in result for fact in facts_in(block)) for result in results), (student, block)
            assert not [reason for reason in private if reason in page.get_text()]
    assert dump(tmp_path / "gradebook-backups/gradebook-format-1.db") == before


def regraded(course, name):
    """The students whose grades a regrade makes other than it did in the first release, with their doubts."""
    changed = {}
    for assignment, (_, *rows) in EXPECTED[name]["regraded"].items():
        grades = workflows.grade(course, assignment).grades.grades
        for row in rows:
            if (grade := grades[row[3]]).score != (float(row[9]) if row[9] else None):
                changed[row[3]] = (grade.score, *(doubt.kind for doubt in grade.doubts))
    return changed


def test_a_regrade_changes_only_what_is_now_in_doubt(tmp_path):
    assert regraded(restored("plain", tmp_path / "plain"), "plain") == {}
    course = restored("course", tmp_path / "course")
    flagged = {
        "flagsent": (None, "missing-library"),
        "library": (None, "missing-library"),
        "ranclean": (None, "fails-here"),
        "stray": (None, "stray-text"),
        "twofiles": (None, "which-notebook"),
        "canvaslate": (None, "which-time"),
        "unordered": (None, "which-attempt", "which-time"),
    }
    restated = dict.fromkeys(["oldname", "oldnumbers", "oldquestion"], (None, "which-release"))
    assert regraded(course, "course") == flagged | restated
    workflows.release(course, "hw2", new_problems=["point"])
    # A heading changes what doubts call its cells, and one that was dismissed stays so.
    master = read(path := tmp_path / "course/source/hw1/hw1.ipynb")
    master["cells"].insert(0, text("## Problem 1") | {"id": "heading"})
    write(path, master)
    assert regraded(course, "course") == flagged


def test_marks_that_were_set_aside_or_can_be_undone_still_are(tmp_path):
    course = restored("course", tmp_path)
    for question in ("flawed", "dropped"):
        workflows.remedy(course, "hw3", question, "undo")
    assert workflows.status(course, "hw3").grades["sone"].state == "stale"
    master = read(path := tmp_path / "source/hw3/hw3.ipynb")
    master["cells"].append(written("removed", 2, "A model answer.", "- (1) Makes a start.\n- (1) Finishes it."))
    write(path, master)
    back = {score.question.name: score for score in workflows.grade(course, "hw3").grades.grades["sone"].scores}
    for name in ("flawed", "dropped", "removed"):
        assert (back[name].points, back[name].question.points, back[name].pending) == (1, 2, False), name
        assert back[name].mark.items and back[name].mark.comment, name

    with Gradebook(course) as gradebook:
        marking = Marking(gradebook, "hw1", workflows.status(course, "hw1").grades["stwo"].scores[-1].question)
        assert marking.undo("Marker Two")[0].startswith("Undone")
        assert marking.scores().by_student["stwo"].points == 1
        assert len(marking.history(["stwo"])) == 5


def test_a_failed_upgrade_leaves_the_gradebook_as_it_was(tmp_path, monkeypatch):
    course = restored("course", tmp_path)
    before = dump(tmp_path / "gradebook.db")

    def fail(*arguments, **options):
        raise OSError("No space left on device")

    monkeypatch.setattr(migration, "add_given_out", fail)
    with pytest.raises(OSError, match="No space"):
        workflows.status(course, "hw1")
    assert dump(tmp_path / "gradebook.db") == before


def test_a_master_that_has_not_changed_keeps_its_release_version(tmp_path):
    course = restored("course", tmp_path)
    for name in course.assignments():
        for master in load_assignment(course, name).masters:
            released = read(course.folder("release", name) / f"{master.name}.ipynb")
            assert master.version == released["metadata"]["psetkit"]["version"], name
