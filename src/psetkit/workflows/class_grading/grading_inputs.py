"""Digests of all that a whole class's grading depends on: the course's files, the settings, the sandbox and the code.

Whole folders and whole settings go in, whether or not they matter, so that a new file or option needs no line here.
"""

import hashlib
import os
import site
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import psetkit
from psetkit.course.data import master_digest
from psetkit.course.folder import Course
from psetkit.records.book import fingerprint
from psetkit.sandbox.backend import Backend
from psetkit.sandbox.environments.pins import list_in_use

LARGEST_HASHED_BYTES = 4 * 2**20
"""A larger file is known by its size and times, since data/ may hold gigabytes that other assignments use."""

_CODE_AND_SETTINGS = (".py", ".ipynb", ".yml", ".yaml", ".toml")


def shared_inputs(course: Course, assignment: str, backend: Backend) -> str:
    files = [(path, _content_of(path)) for path in course_files(course, assignment)]
    # Looking at a section of nbgrader's settings adds an empty one.
    config = {name: section for name, section in course.config.items() if section != {}}
    return fingerprint(
        files,
        master_digest(course, assignment),
        (course.root, course.settings, config),
        (backend.kind, backend.environment, backend.limits),
        (sys.executable, sys.version, _installed_libraries(), state_of(files_below(Path(psetkit.__file__).parent))),
    )


def course_files(course: Course, assignment: str) -> list[str]:
    """Each file of the course's that grading may read, other than students' work."""
    folders = [
        course.folder("source", assignment),
        course.versions_folder(assignment),
        course.folder("release", assignment),
        course.root / "data",
        course.root / ".psetkit" / "released" / assignment,
    ]
    on_top = [path for path in course.root.iterdir() if path.suffix in _CODE_AND_SETTINGS]
    options = (value for section in course.config.values() if isinstance(section, dict) for value in section.values())
    named = [course.root / value for value in options if isinstance(value, str)]  # Such as a header for every master.
    single = map(str, filter(os.path.isfile, [*on_top, *named, list_in_use(course.root)]))
    return sorted({*single, *(path for folder in folders for path in files_below(folder))})


def imported_files() -> set[str]:
    """The code that this process has loaded: psetkit's, its libraries', and any that the course brings."""
    # By its dictionary, since asking a lazy module for an attribute would import it.
    names = (getattr(module, "__dict__", {}).get("__file__") for module in sys.modules.copy().values())
    return {os.path.abspath(name) for name in names if isinstance(name, str) and os.path.isfile(name)}


def files_below(folder: Path) -> Iterator[str]:
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if name != "__pycache__"]
        yield from (os.path.join(parent, name) for name in names)


def state_of(paths: Iterable[str]) -> str:
    """A digest that changes when any of these files is written, replaced or removed. None of them is read."""
    return fingerprint([(path, _state(path)) for path in sorted(paths)])


def changed_since(time_ns: int, paths: Iterable[str]) -> bool:
    """Whether any of these files has been written or removed since then."""
    try:
        return any(_changed_at(os.stat(path)) > time_ns for path in paths)
    except OSError:
        return True


def _installed_libraries() -> list[str]:
    """Those of the grader's own Python. A new one can change what an old one does."""
    return sorted(path.name for folder in site.getsitepackages() for path in Path(folder).glob("*-info"))


def _state(path: str) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_size, status.st_mtime_ns, _changed_at(status), status.st_ino


def _changed_at(status: os.stat_result) -> int:
    # An edit can keep the time of modification, but not that of change. Yet each new hard link moves the second too,
    # and uv links every environment to the same libraries.
    return status.st_ctime_ns if status.st_nlink == 1 else status.st_mtime_ns


def _content_of(path: str) -> str:
    if os.path.isfile(path) and os.access(path, os.R_OK) and os.path.getsize(path) <= LARGEST_HASHED_BYTES:
        return hashlib.sha256(Path(path).read_bytes()).hexdigest()
    return state_of([path])
