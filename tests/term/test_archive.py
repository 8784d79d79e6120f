import hashlib
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tracemalloc
import zipfile
from contextlib import closing

import pytest
from building import write
from lms.conftest import Desk

from psetkit import workflows
from psetkit.course.folder import Course
from psetkit.workflows.term import new_term

KILLED = """
import os, signal, sys
from psetkit.cli import psetkit
step, count = sys.argv.pop(1), int(sys.argv.pop(1))
def kill(event, arguments):
    global count
    if event in ("os.remove", "os.rename") and step in str(arguments[event == "os.rename"]):
        if not (count := count - 1):
            os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(kill)
psetkit()
"""


def contents(root):
    """Every file but caches and archives, and the gradebook as its rows."""
    found = {
        path.relative_to(root).as_posix(): path.read_bytes()
        for path in root.rglob("*")
        if path.is_file() and not {".psetkit", "gradebook-backups"} & set(path.parts)
        if "archive" not in path.name and not path.is_symlink()
    }
    if "gradebook.db" in found:
        with closing(sqlite3.connect(root / "gradebook.db")) as database:
            found["gradebook.db"] = list(database.iterdump())
    return found


def restored(term, archive=None):
    (archive,) = [archive] if archive else term.root.glob("*-archive-*.zip")
    Desk(term.root.parent).do("archive", "--restore", archive, "restored")
    return term.root.parent / "restored"


@pytest.fixture
def full(term):
    term.do("export")
    term.do("export", "a")
    for name in (
        *("a-report.html", "a-feedback-moodle.zip", "feedback/sone/a/a.html", "source/.versions/a/files/old"),
        *("roster.csv", "data/README.md", "autograded/README.md", "submitted/sone/a/.ipynb_checkpoints/é:\\.txt"),
    ):
        write(term.root / name, name)
    return term


def test_a_restored_archive_is_the_same_course(full):
    (full.root / "submitted/stwo/b").mkdir()
    (full.root / "submitted/sone/a/link").symlink_to(full.root / "source")
    before = contents(full.root)
    assert "only noted: the link submitted/sone/a/link" in full.do("archive", "--output", "../term.zip")
    assert contents(full.root) == before
    assert (full.root.parent / "term.zip").stat().st_mode & 0o077 == 0
    copy = restored(full, full.root.parent / "term.zip")
    assert contents(copy) == before
    assert (copy / "submitted/stwo/b").is_dir()
    assert list(copy.glob("source/.versions/a/*.json"))
    assert "never replaces" in full.do("archive", "--output", "../term.zip", succeeds=False)
    assert "is not empty" in full.do("archive", "--restore", "../term.zip", copy, succeeds=False)
    options = ["--new-term", "2021-01-04", "--despite-unfinished"]
    assert "own folders" in full.do("archive", "--output", "feedback/x.zip", *options, succeeds=False)


def test_marks_that_are_still_in_the_journal_are_archived(term):
    term.assignment = "c"
    with closing(sqlite3.connect(term.root / "gradebook.db", isolation_level=None)) as reader:
        reader.execute("PRAGMA journal_mode = WAL")
        reader.execute("SELECT * FROM student").fetchall()  # While it is open, nobody empties the journal.
        term.mark("stwo", "why", 0.25)
        assert (term.root / "gradebook.db-wal").stat().st_size
        term.run("archive")
    assert Desk(restored(term), assignment=term.assignment).grades()["stwo"].points == 9.25


@pytest.mark.parametrize(
    ("files", "listed", "message"),
    [
        ({"a": b"1", "b": b"changed"}, {"a": b"1", "b": b"2"}, "'b' does not have the hash"),
        ({"a": b"1"}, {"a": b"1", "b": b"2"}, "not those in its manifest"),
        ({"a": b"1", "b": b"2"}, {"a": b"1"}, "not those in its manifest"),
        *(({name: b"1"}, {name: b"1"}, "unsafe path") for name in ("../x", "a/../../x", "{tmp}/x", ".git/config")),
    ],
)
def test_a_bad_archive_restores_nothing(tmp_path, files, listed, message):
    hashes = {name.format(tmp=tmp_path): hashlib.sha256(content).hexdigest() for name, content in listed.items()}
    with zipfile.ZipFile(tmp_path / "bad.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(name.format(tmp=tmp_path), content)
        archive.writestr("psetkit-archive.json", json.dumps({"files": hashes, "folders": [], "links": {}}))
    assert message in Desk(tmp_path).do("archive", "--restore", "bad.zip", "new", succeeds=False)
    assert list(contents(tmp_path)) == ["bad.zip"]


def test_a_large_gradebook_is_archived_without_being_held_in_memory_or_left_about(term):
    size = 40 * 2**20
    term.sql(f"CREATE TABLE padding AS SELECT zeroblob({size})")
    tracemalloc.start()
    archive = workflows.archive(term.course)
    _, most_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert most_bytes < size / 2
    assert (restored(term, archive.path) / "gradebook.db").stat().st_size > size
    assert not list((term.root / ".psetkit").rglob("*.db"))


def test_a_cut_archive_is_called_damaged(term):
    term.do("archive", "--output", "term.zip")
    os.truncate(term.root / "term.zip", 5000)
    assert "is damaged" in term.do("archive", "--restore", "term.zip", "../new", succeeds=False)


def assert_new_term(full, before):
    after = contents(full.root)
    kept = ["nbgrader_config.py", "roster.csv", "data/README.md", "autograded/README.md"]
    kept += [f"source/{name}/{name}.ipynb" for name in "abc"]
    # Wednesday 2 September is followed by Monday the 7th, which is 35 weeks after Monday 6 January.
    text = before["course_config.py"]
    for old, new in (("01-06", "09-07"), ("01-17", "09-18"), ("02-07", "10-09"), ("03-13", "11-13")):
        text = text.replace(old.encode(), new.encode())
    assert after == {name: before[name] for name in kept} | {"course_config.py": text}
    assert sorted(path.name for path in (full.root / ".psetkit").iterdir()) == [".gitignore", "locks"]
    assert not (full.root / "submitted").exists() and not (full.root / "gradebook-backups").exists()
    assert contents(restored(full)) == before


def test_a_new_term_keeps_masters_and_settings_and_moves_the_dates(full):
    before = contents(full.root)
    printed = full.do("archive", "--new-term", "2020-09-02")
    assert "by 35 weeks" in printed
    assert "may hold student records: roster.csv\n" in printed
    assert_new_term(full, before)
    assert "is not a new one" in full.do("archive", "--new-term", "2020-09-02", succeeds=False)


@pytest.mark.parametrize(
    ("step", "count"),
    [
        ("copy.db", 1),
        ("-archive-", 1),
        ("submitted", 3),
        ("gradebook.db", 1),
        ("/course_config.py", 1),
        ("/new-term.json", 2),
    ],
)
def test_a_killed_run_loses_nothing_and_the_next_finishes_it(full, step, count):
    before, command = contents(full.root), ["archive", "--new-term", "2020-09-02"]
    assert subprocess.run([sys.executable, "-c", KILLED, step, str(count), *command], cwd=full.root).returncode == -9
    for partial in full.root.glob(".course_config.py.*.partial"):
        partial.unlink()
    full.do(*command)
    assert_new_term(full, before)


def test_nothing_is_removed_if_a_record_changes_meanwhile(full, monkeypatch):
    write_archive, before = new_term.write_archive, contents(full.root)

    def with_others_at_work(course, path):
        manifest = write_archive(course, path)
        write(full.root / "submitted/late/a/a.ipynb", "new")
        assert "Another psetkit command" in full.run("collect", "a", succeeds=False)
        mark = "import sqlite3; sqlite3.connect('gradebook.db', timeout=0).execute('DELETE FROM grade')"
        assert "locked" in full.command("python", "-c", mark, succeeds=False)
        return manifest

    monkeypatch.setattr(new_term, "write_archive", with_others_at_work)
    assert "late/a/a.ipynb changed" in full.do("archive", "--new-term", "2020-09-02", succeeds=False)
    assert contents(full.root) == before | {"submitted/late/a/a.ipynb": b"new"}


def test_it_waits_its_turn(term):
    with Course.open(term.root).lock("b"):
        assert "working on b" in term.do("archive", succeeds=False)


@pytest.mark.parametrize("date", ['"2020-02-" + "07"', '__import__("datetime").date(2020, 2, 7)'])
def test_a_computed_date_stops_it_before_anything_is_touched(term, date):
    term.edit_settings('"2020-02-07"', date)
    before = contents(term.root)
    assert 'ASSIGNMENTS["b"]["due"] is computed' in term.do("archive", "--new-term", "2020-09-02", succeeds=False)
    assert contents(term.root) == before
    assert not list(term.root.glob("*.zip"))
    term.do("archive", "--new-term", "keep-dates")
    assert (term.root / "course_config.py").read_bytes() == before["course_config.py"]
    assert not (term.root / "gradebook.db").exists()


def test_a_plain_course_with_its_own_folder_names(term):
    (term.root / "course_config.py").unlink()
    shutil.move(term.root / "submitted", term.root / "in")
    write(term.root / "nbgrader_config.py", "c = get_config()\nc.CourseDirectory.feedback_directory = '.'")
    assert "course folder" in term.do("archive", "--new-term", "keep-dates", succeeds=False)
    write(term.root / "nbgrader_config.py", "c = get_config()\nc.CourseDirectory.submitted_directory = 'in'")
    before = contents(term.root)
    term.do("archive", "--new-term", "keep-dates")
    assert not (term.root / "in").exists()
    assert contents(restored(term)) == before


def test_a_new_term_waits_for_every_grade_and_decision(term):
    term.do("export", "a")
    term.add_settings("LATE_POLICY = {'percent_per_day': 10}")
    write(term.root / "submitted/sone/a/timestamp.txt", "2020-01-19 00:00:00 UTC")
    term.do("extend", "b", "stwo", "--until", "2099-01-01")
    write(term.root / "submitted/stwo/c/c.ipynb", "{}")
    before = contents(term.root)
    printed = term.do("archive", "--new-term", "keep-dates", succeeds=False)
    a, b, c = re.split(r"\n[abc]:\n", printed)[1:]
    assert "held" in a and "sone" in a and "stwo" in b and "stale" in c
    assert contents(term.root) == before
    term.do("archive", "--new-term", "keep-dates", "--despite-unfinished")
    assert not (term.root / "gradebook.db").exists()
