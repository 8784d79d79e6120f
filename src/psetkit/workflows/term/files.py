"""Which files make up a term, and how to hold them still."""

import glob
import os
import sqlite3
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

import sqlalchemy as sql

from psetkit.course import nbgrader_settings, settings
from psetkit.course.folder import Course
from psetkit.course.gradebook import BUSY_SECONDS
from psetkit.errors import PsetkitError

MANIFEST = "psetkit-archive.json"
SETTINGS_FILES = (settings.FILE_NAME, nbgrader_settings.FILE_NAME)
_GRADE_FILES = ("csv", "canvas", "brightspace", "moodle", "blackboard")
_JOURNALS = ("-journal", "-wal", "-shm")


@dataclass
class Records:
    """Paths are relative to the course folder."""

    gradebook: str
    files: set[str] = field(default_factory=set)
    """All but the gradebook."""
    folders: set[str] = field(default_factory=set)
    links: dict[str, str] = field(default_factory=dict)
    """Links among students' files, and where they point. They are never followed."""
    of_the_term: set[str] = field(default_factory=set)
    """The files, folders and links that a new term starts without."""


def find_records(course: Course) -> Records:
    root, (kept, passing) = course.root, course_folders(course)
    records = Records(_inside(course, _database(course)))
    for top in (*kept, *passing):
        for parent, folders, names in os.walk(top, onerror=_fail, followlinks=top in kept) if top.is_dir() else ():
            folders[:] = [name for name in folders if Path(parent, name) not in passing]
            for path in (Path(parent, name) for name in (*folders, *names)):
                name = path.relative_to(root).as_posix()
                if path.is_symlink() and not (top in kept and path.exists()):
                    records.links[name] = os.readlink(path)
                elif path.is_dir() or path.is_file():
                    (records.folders if path.is_dir() else records.files).add(name)
                else:
                    continue
                if top in passing and path != top / "README.md":
                    records.of_the_term.add(name)
    made, database = _made_by_commands(course), {records.gradebook + ending for ending in ("", *_JOURNALS)}
    # Merely to open and close the gradebook's file would give up this process's lock on it.
    for path in (path for path in root.iterdir() if path.name not in database):
        hidden = path.name.startswith(".") and path.name not in (".gitignore", ".gitattributes")
        if path.is_file() and not hidden and path.name != MANIFEST and not is_archive(path):
            records.files.add(path.name)
            records.of_the_term |= {path.name} if any(fnmatchcase(path.name, each) for each in made) else set()
    records.files -= database
    records.of_the_term -= database
    return records


def course_folders(course: Course) -> tuple[list[Path], list[Path]]:
    """The folders that outlast a term, and those that pass with it."""
    steps = ("release", "submitted", "autograded", "feedback")
    kept = [course.step("source"), course.root / "data"]
    passing = [*map(course.step, steps), course.step("source") / ".versions", course.root / ".psetkit" / "released"]
    for folder in (*kept, *passing):
        _inside(course, folder)
    by_step = all(course.folder(step, "a", "s").is_relative_to(course.step(step)) for step in ("source", *steps))
    nested = any(each.resolve().is_relative_to(other.resolve()) for each in (*kept, course.root) for other in passing)
    if nested or not by_step or not any((course.root / name).exists() for name in SETTINGS_FILES):
        raise PsetkitError(
            f"An archive needs the settings, and a separate folder for each of source, {', '.join(steps)}, "
            f"in {course.root}. This course is laid out otherwise, so back it up by other means."
        )
    return kept, passing


def is_archive(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return MANIFEST in archive.namelist()
    except zipfile.BadZipFile:
        return False


@contextmanager
def held_still(course: Course) -> Iterator[sqlite3.Connection | None]:
    """No other command changes the records meanwhile. Gives the connection that holds the gradebook's write lock."""
    with ExitStack() as stack:
        for name in sorted({*course.assignments(), *course.settings.assignments, "the archive"}):
            stack.enter_context(course.lock(name))
        holder = None
        try:
            if (path := _database(course)).exists():
                holder = stack.enter_context(closing(sqlite3.connect(path, timeout=BUSY_SECONDS)))
                holder.execute("BEGIN IMMEDIATE")
            yield holder
        except sqlite3.Error as error:
            raise PsetkitError(f"The gradebook could not be copied: {error}. What it held is unchanged.") from None


def gradebook_copy(course: Course) -> bytes | None:
    """By SQLite's own backup: the file alone may lack what is still in its journal."""
    if not (path := _database(course)).exists():
        return None
    with closing(sqlite3.connect(path, timeout=BUSY_SECONDS)) as live, closing(sqlite3.connect(":memory:")) as copy:
        live.backup(copy)
        if (verdict := copy.execute("PRAGMA integrity_check").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(verdict)
        return copy.serialize()


def remove_gradebook(course: Course, holder: sqlite3.Connection) -> None:
    """Under the lock where the system allows, so that a marker who is waiting to save gets an error."""
    if os.name == "nt":
        holder.close()
    for ending in ("", *_JOURNALS):
        Path(f"{_database(course)}{ending}").unlink(missing_ok=True)


def _database(course: Course) -> Path:
    url = sql.make_url(course.db_url)
    if url.get_backend_name() != "sqlite" or not url.database:
        raise PsetkitError(
            "Only a gradebook in SQLite can be archived. Back this one up with its database's own tools."
        )
    return course.root / url.database


def _made_by_commands(course: Course) -> list[str]:
    """Patterns for grade files, reports and zips of feedback, under the names that they get by default."""
    names = [glob.escape(name) for name in {*course.assignments(), *course.settings.assignments, "term"}]
    endings = [*(f"{kind}.csv" for kind in _GRADE_FILES), "report.html", "feedback*.zip"]
    return ["grades.csv", *(f"{name}-{ending}" for name in names for ending in endings)]


def _inside(course: Course, path: Path) -> str:
    if course.root not in path.parents or ".." in path.parts:
        raise PsetkitError(
            f"{path} is not inside the course folder, so an archive could not restore it. Move it there."
        )
    return path.relative_to(course.root).as_posix()


def _fail(error: OSError) -> None:
    """os.walk would pass over a folder that it cannot read."""
    raise error
