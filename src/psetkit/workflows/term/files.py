"""Which files make up a term, and how to hold them still."""

import glob
import os
import shutil
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from psetkit.course import nbgrader_settings, settings
from psetkit.course.folder import BACKUPS, DRY_RUNS, Course
from psetkit.errors import PsetkitError
from psetkit.lms.grade_files import FORMATS
from psetkit.records.backups import copy_database, locked
from psetkit.records.gradebook import Gradebook, database_file

MANIFEST = "psetkit-archive.json"
SETTINGS_FILES = (settings.FILE_NAME, nbgrader_settings.FILE_NAME)
_JOURNALS = ("-journal", "-wal", "-shm")


@dataclass
class TermFiles:
    """What an archive holds. Paths are relative to the course folder."""

    gradebook: str
    files: set[str] = field(default_factory=set)
    """All but the gradebook."""
    folders: set[str] = field(default_factory=set)
    links: dict[str, str] = field(default_factory=dict)
    """Links among students' files, and where they point. They are never followed."""
    of_the_term: set[str] = field(default_factory=set)
    """The files, folders and links that a new term starts without."""


def find_records(course: Course) -> TermFiles:
    """List what an archive of the course would hold."""
    root, (kept, passing) = course.root, course_folders(course)
    records = TermFiles(_inside(course, _database(course)))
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
    passing.append(course.root / DRY_RUNS)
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


def require_gradebook(course: Course) -> None:
    """Refuse to archive a term whose gradebook has been lost, or is no file."""
    _database(course)
    with Gradebook(course):
        pass


@contextmanager
def held_still(course: Course) -> Iterator[Callable[[], None]]:
    """Lock out every command that changes the records. Gives a function that releases the gradebook early."""
    with ExitStack() as stack:
        for name in sorted({*course.assignments(), *course.settings.assignments, "the archive"}):
            stack.enter_context(course.lock(name))
        yield stack.enter_context(locked(_database(course)))


@contextmanager
def paths_to_read(course: Course, records: TermFiles) -> Iterator[dict[str, Path]]:
    """Give the path from which to read each of these files, by its name, while they are held still.

    The gradebook's is that of a copy on disk, since a large class's need not fit in memory.
    """
    paths = {name: course.root / name for name in sorted(records.files)}
    copy = course.private("archiving") / "copy.db"
    copy.unlink(missing_ok=True)  # A killed run may have left one.
    try:
        if (database := _database(course)).exists():
            copy_database(database, copy)
            paths[records.gradebook] = copy
        yield paths
    finally:
        copy.unlink(missing_ok=True)


def remove_gradebook(course: Course, unlock: Callable[[], None]) -> None:
    """Remove the gradebook and its backups: under the lock if the system allows, so a waiting marker is told."""
    shutil.rmtree(course.root / BACKUPS, ignore_errors=True)
    if os.name == "nt":
        unlock()
    for ending in ("", *_JOURNALS):
        Path(f"{_database(course)}{ending}").unlink(missing_ok=True)


def _database(course: Course) -> Path:
    if not (path := database_file(course)):
        raise PsetkitError(
            "Only a gradebook in SQLite can be archived. Back this one up with its database's own tools."
        )
    return path


def _made_by_commands(course: Course) -> list[str]:
    """Patterns for grade files, tables of forms, reports and zips of feedback, under their default names."""
    names = [glob.escape(name) for name in {*course.assignments(), *course.settings.assignments, "term"}]
    endings = [*(f"{kind}.csv" for kind in FORMATS), "forms.csv", "report.html", "feedback*.zip"]
    return ["grades.csv", *(f"{name}-{ending}" for name in names for ending in endings)]


def _inside(course: Course, path: Path) -> str:
    """A path relative to the course folder. One outside it is refused."""
    if course.root not in path.parents or ".." in path.parts:
        raise PsetkitError(
            f"{path} is not inside the course folder, so an archive could not restore it. Move it there."
        )
    return path.relative_to(course.root).as_posix()


def _fail(error: OSError) -> None:
    """Raise the error of a folder that cannot be read, which os.walk would pass over."""
    raise error
