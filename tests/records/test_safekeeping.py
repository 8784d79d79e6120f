"""The gradebook and the course's files cannot be lost quietly, wherever the course is kept."""

import glob
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
import tracemalloc

import pytest
from building import write
from records.conftest import Term, start_term

from psetkit import Course, web, workflows
from psetkit.errors import PsetkitError
from psetkit.records import backups

GIVEN = {"sone": 15, "stwo": 13, "sthree": 0}


@pytest.mark.parametrize("loss", ["deleted", "emptied", "overwritten", "made again by nbgrader"])
def test_a_lost_gradebook_is_refused_and_the_backup_that_is_named_restores_it(exported, loss):
    database = exported.root / "gradebook.db"
    database.unlink()
    if loss == "made again by nbgrader":
        exported.command("nbgrader", "db", "student", "add", "sone")
    elif loss != "deleted":
        database.write_bytes(b"" if loss == "emptied" else b"student,score\n" * 100)
    download = exported.root.parent / "download.zip"
    for command in (
        workflows.grade,
        workflows.export,
        lambda course, name: workflows.collect(course, name, download),
        lambda course, _: workflows.archive(course),
    ):
        with pytest.raises(PsetkitError, match="Copy the newest backup") as refusal:
            command(exported.course, "ps")
    shutil.copy(re.search(r"backup, (.+?), to", str(refusal.value))[1], database)
    assert exported.export() == GIVEN


def test_a_lost_gradebook_is_noticed_without_backups_too(exported):
    shutil.rmtree(exported.root / "gradebook-backups")
    (exported.root / "gradebook.db").write_bytes(b"")
    with pytest.raises(PsetkitError, match=r"gradebook.*missing"):
        exported.regrade()


def test_a_gradebook_that_is_behind_its_backups_is_refused(exported):
    earlier = (exported.root / "gradebook.db").read_bytes()
    workflows.extend(exported.course, "ps", "sone", excuse=True)
    (exported.root / "gradebook.db").write_bytes(earlier)
    with pytest.raises(PsetkitError, match="older than its backups") as refusal:
        exported.export()
    os.remove(re.search(r"move away (.+)\.$", str(refusal.value))[1])
    assert exported.export() == GIVEN


def test_a_few_backups_are_kept_and_reach_back(exported):
    for _ in range(8):
        exported.export()
    assert len(backups.backups(exported.course)) == 2
    for _ in range(8):
        for path in backups.backups(exported.course):
            os.utime(path, (time.time(), path.stat().st_mtime - 2 * backups.SPACING_SECONDS))
        exported.export()
    assert len(backups.backups(exported.course)) == backups.MOST_BACKUPS


def test_a_backup_is_not_held_in_memory(exported):
    database = exported.root / "gradebook.db"
    tracemalloc.start()
    backups.back_up(exported.course, database, "named.db")
    _, most_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (exported.root / "gradebook-backups/named.db").stat().st_size == database.stat().st_size
    assert most_bytes < database.stat().st_size / 2


def test_a_backup_that_fails_leaves_the_others_and_no_part_of_itself(exported):
    folder, database = exported.root / "gradebook-backups", exported.root / "gradebook.db"
    before = {path: path.read_bytes() for path in folder.iterdir()}
    content = database.read_bytes()
    database.write_bytes(content[:-8192] + b"\xff" * 8192)
    with pytest.raises(sqlite3.DatabaseError):
        backups.back_up(exported.course, database)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_what_a_killed_backup_left_is_removed_once_it_cannot_be_a_running_commands(exported):
    killed = (
        "import os, pathlib, psetkit, psetkit.records.backups as backups\n"
        "pathlib.Path.replace = lambda path, new: os._exit(9) if new.suffix == '.db' else os.replace(path, new)\n"
        "backups.back_up(psetkit.Course.open('.'), pathlib.Path('gradebook.db'))"
    )
    assert subprocess.run([sys.executable, "-c", killed], cwd=exported.root).returncode == 9
    folder, database = exported.root / "gradebook-backups", exported.root / "gradebook.db"
    [left] = folder.glob(".*.partial")
    backups.back_up(exported.course, database, "named.db")
    assert left.exists()
    before = set(folder.iterdir())
    for path in before:
        os.utime(path, (time.time(), time.time() - 2 * backups.ABANDONED_SECONDS))
    backups.back_up(exported.course, database, "named.db")
    assert set(folder.iterdir()) == before - {left}


def test_the_next_export_removes_the_grade_file_that_a_killed_one_was_writing(exported):
    killed = (
        "import os, pathlib, psetkit.workflows\n"
        "pathlib.Path.replace = lambda old, new: os._exit(9) if new.suffix == '.csv' else os.replace(old, new)\n"
        "psetkit.workflows.export(psetkit.Course.open('.'), 'ps')"
    )
    assert subprocess.run([sys.executable, "-c", killed], cwd=exported.root).returncode == 9
    assert list(exported.root.glob(".*.partial"))
    assert exported.export()["stwo"] == 13
    assert not list(exported.root.glob(".*.partial"))


def test_no_command_writes_over_the_courses_own_files(exported):
    root, course = exported.root, exported.course
    (root / "link.csv").symlink_to(root / "gradebook.db")
    own = [
        "gradebook.db",
        "gradebook.db-journal",
        "course_config.py",
        "source/ps/ps.ipynb",
        "source/ps/new.csv",
        "link.csv",
    ]
    own += ["submitted/sone/ps/ps.ipynb", "release/ps/ps.ipynb", "data/d.csv", backups.backups(course)[0]]
    before = {path: path.read_bytes() for path in root.rglob("*") if path.is_file() and path.suffix != ".lock"}
    for output in (root / name for name in own):
        for command in (
            lambda output: workflows.export(course, "ps", output=output),
            lambda output: workflows.export_term(course, output=output),
            lambda output: web.write_report(course, "ps", output),
            lambda output: workflows.archive(course, output),
        ):
            with pytest.raises(PsetkitError, match=r"course's own|never replaces"):
                command(output)
    assert before == {path: path.read_bytes() for path in root.rglob("*") if path.is_file() and path.suffix != ".lock"}
    assert exported.export(output=root / "mine.txt") == exported.export(output=root / "mine.txt")


def run_a_homework(term):
    term.hand_in("sone", term.work(why="My reason."), days_late=1.5)
    term.hand_in("stwo", term.work(x=0))
    term.regrade()
    term.mark("sone", [0, 2], comment="Good.")
    workflows.extend(term.course, "ps", "sone", days=1)
    workflows.remedy(term.course, "ps", "second", "drop")
    web.write_feedback(term.course, "ps")
    assert term.export() == {"sone": 14.4, "stwo": 0, "sthree": 0}
    term.command("nbgrader", "export")
    assert ",sone,Sone,Student,,16.0,1.6,14.4,16.0" in (term.root / "grades.csv").read_text()


@pytest.mark.parametrize("name", ["what? now", "two%20words #1"])
def test_a_course_whose_path_looks_like_a_url(tmp_path, name):
    term = start_term(tmp_path / name)
    run_a_homework(term)
    workflows.archive(term.course)
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted([name, "download.zip", "roster.csv"])


@pytest.mark.parametrize("plain", [True, False])
def test_nbgraders_root_may_be_another_folder(term, tmp_path, plain):
    write(tmp_path / "elsewhere/nbgrader_config.py", f"c = get_config()\nc.CourseDirectory.root = {str(term.root)!r}")
    if plain:
        (term.root / "course_config.py").unlink()
        (term.root / "nbgrader_config.py").unlink()
    elsewhere = Term(tmp_path / "elsewhere")
    elsewhere.run("release")
    term.submit("sone", term.work())
    elsewhere.run("grade", "ps")
    assert elsewhere.export()["sone"] == 15
    assert Course.open(elsewhere.root).is_plain == plain
    assert os.listdir(elsewhere.root) == ["nbgrader_config.py"]


@pytest.fixture
def postgresql():
    """The address of a new server, which listens only on a socket in its own folder."""
    programs = glob.glob("/usr/lib/postgresql/*/bin")
    if not programs:
        assert not os.environ.get("CI"), "CI must provide PostgreSQL"
        pytest.skip("needs Debian's postgresql package")
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            subprocess.run(
                [f"{programs[0]}/{program}", "-D", "data", *arguments],
                cwd=folder,
                user=user,
                check=True,
                stdout=subprocess.DEVNULL,
            )

        run("initdb", "--username=course", "--auth=trust", "--no-sync", "--encoding=UTF8")
        run("pg_ctl", "-o", f"-k {folder} -c listen_addresses= -c fsync=off", "-l", "log", "start")
        yield f"postgresql+psycopg2://course@/postgres?host={folder}"
        run("pg_ctl", "-m", "immediate", "stop")


def test_a_gradebook_in_postgresql(tmp_path, postgresql):
    term = start_term(tmp_path / "course", more_config=f"c.CourseDirectory.db_url = {postgresql!r}")
    run_a_homework(term)
    assert not (term.root / "gradebook.db").exists()


@pytest.mark.parametrize("damage", ['{"steps": [{"out', "[]", "{}", ""])
def test_a_damaged_cache_is_rebuilt_and_anything_else_is_named(exported, damage):
    for path in exported.root.glob(".psetkit/**/*.json"):
        path.write_text(damage)
    exported.regrade()
    assert exported.export() == GIVEN
    for path in (exported.root / "release/ps/ps.ipynb", *exported.root.glob("source/.versions/ps/*.json")):
        content = path.read_bytes()
        path.write_text(damage)
        for command in (workflows.grade, workflows.release):
            with pytest.raises(PsetkitError, match=re.escape(str(path))):
                command(exported.course, "ps")
        web.write_feedback(exported.course, "ps")
        path.write_bytes(content)
    write(exported.root / ".psetkit/new-term.json", damage)
    with pytest.raises(PsetkitError, match=r"new-term\.json"):
        workflows.start_new_term(exported.course, None)
