"""Where things are in a course folder. Light enough for commands that never import nbgrader."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, Self

from traitlets.config import Config

from psetkit.course import nbgrader_settings, settings
from psetkit.course.settings import Limits, Settings
from psetkit.errors import PsetkitError, did_you_mean

LONGEST_CELL_SECONDS = 3600
"""Stands in for nbgrader's "no timeout", since one endless loop must not stop the batch."""

_LONGEST_PARTIAL_STEM = 100
_PARTIAL = re.compile(r"\.(.+)\.[0-9a-f]{8}\.partial")
"""The name under which `write_atomically` writes a file, with the start of that file's own name."""

NBGRADER_CELL_SECONDS = 30
"""nbgrader's default timeout."""

BACKUPS = "gradebook-backups"
DRY_RUNS = "dry-run"
STEPS = ("source", "release", "submitted", "autograded", "feedback")
_AUTHORED = (".py", ".ipynb", ".md", ".yml", ".toml", ".db", ".zip")
"""A file of these kinds in a course folder is never an earlier grade file or report."""


@dataclass(frozen=True)
class Course:
    """A course's folder and its settings, and where each thing is in that folder."""

    root: Path
    settings: Settings
    config: Config
    """nbgrader's configuration."""
    is_plain: bool
    """Whether it is an nbgrader course with no course_config.py."""

    @classmethod
    def open(cls, folder: str | Path = ".") -> Self:
        """Read the settings in a folder. nbgrader's may name another folder as the course's root."""
        home = Path(folder).resolve()
        own = home / settings.FILE_NAME
        if not own.exists() and not (home / nbgrader_settings.FILE_NAME).exists():
            raise PsetkitError(
                f"{home} is not a course folder: it has no {settings.FILE_NAME} or "
                f"{nbgrader_settings.FILE_NAME}. Change to the course's folder."
            )
        course_settings = settings.read_settings(own) if own.exists() else Settings()
        config = nbgrader_settings.load_config(home)
        root = (home / config.CourseDirectory.get("root", "")).resolve()
        if not own.exists() and (root / settings.FILE_NAME).exists():
            return cls.open(root)
        return cls(root, course_settings, config, is_plain=not own.exists())

    @property
    def id(self) -> str:
        return str(self._option("course_id", "") or "default_course")

    @property
    def db_url(self) -> str:
        """The gradebook's address. A relative path in it starts from the course's root."""
        return str(self._option("db_url", "") or "sqlite:///gradebook.db")

    @property
    def own_folders(self) -> list[Path]:
        """The folders that hold the course's masters, data, records and caches."""
        return [*map(self.step, STEPS), *(self.root / name for name in ("data", ".psetkit", ".git", BACKUPS))]

    def require_outside(self, output: Path) -> None:
        """Refuse an output that lies in one of the course's own folders, or would replace one of its own files."""
        path = output.resolve()
        inside = [
            folder for folder in self.own_folders if path.is_relative_to(folder.resolve()) and folder != self.root
        ]
        if inside:
            raise PsetkitError(f"{output} is in {inside[0].name}, one of the course's own folders. Write it elsewhere.")
        is_gradebook = self.db_url.startswith("sqlite") and path.name.startswith(self.db_url.rpartition("/")[2])
        is_authored = path.suffix.lower() in _AUTHORED or path.name.startswith((".", "requirements.txt", "Makefile"))
        is_ours = path.is_relative_to(self.root) or path.name in (settings.FILE_NAME, nbgrader_settings.FILE_NAME)
        if is_gradebook or (is_authored and is_ours and path.is_file()):
            raise PsetkitError(f"{output} is one of the course's own files. Give another --output.")

    @property
    def limits(self) -> Limits:
        """What a notebook may use. A plain course has nbgrader's timeout for a cell."""
        if not self.is_plain:
            return self.settings.limits
        timeout = self.config.Execute.get(
            "timeout", self.config.ExecutePreprocessor.get("timeout", NBGRADER_CELL_SECONDS)
        )
        return Limits(cell_seconds=timeout if timeout and timeout > 0 else LONGEST_CELL_SECONDS)

    @property
    def follows_plain_tests(self) -> bool:
        """Whether the author has turned on follow-through for plain `assert` tests."""
        chosen = self.config.Psetkit.get("follow_through", False)
        if not isinstance(chosen, bool):
            raise PsetkitError(f"{nbgrader_settings.FILE_NAME}: c.Psetkit.follow_through is True or False.")
        return chosen

    def private(self, name: str) -> Path:
        """A folder for caches and locks. They hold answers and student work, so git must never see them."""
        folder = self.root / ".psetkit" / name
        if not folder.exists():
            folder.mkdir(parents=True, exist_ok=True)
            (folder.parent / ".gitignore").write_text("*\n")
        return folder

    @contextmanager
    def lock(self, assignment: str) -> Iterator[None]:
        """Keep other commands off an assignment while its submissions, questions or scores change.

        The lock ends with the process.
        """
        from filelock import FileLock, Timeout

        try:
            with FileLock(self.private("locks") / f"{assignment}.lock", timeout=0):
                yield
        except Timeout:
            raise PsetkitError(f"Another psetkit command is working on {assignment}. Wait for it.") from None

    def step(self, step: str) -> Path:
        """The top folder of one of the STEPS."""
        return self.root / str(self._option(f"{step}_directory", step))

    def folder(self, step: str, assignment: str, student: str = ".") -> Path:
        """An assignment's folder in one of the STEPS, as nbgrader is set to lay it out."""
        structure = self._option("directory_structure", "{nbgrader_step}/{student_id}/{assignment_id}")
        step_folder = self._option(f"{step}_directory", step)
        return self.root / str(structure).format(
            nbgrader_step=step_folder, student_id=student, assignment_id=assignment
        )

    def assignments(self) -> list[str]:
        """The names of the assignments that have a master."""
        names = self._matching(self.folder("source", "\0"))
        return [name for name in names if any(self.folder("source", name).glob("*.ipynb"))]

    def master_paths(self, assignment: str) -> list[Path]:
        """An assignment's masters. Raises PsetkitError if the course has no such assignment."""
        known = self.assignments()
        if assignment not in known:
            offer = did_you_mean(assignment, known) or f" It has {', '.join(known) or 'none'}."
            raise PsetkitError(f"This course has no assignment called {assignment}.{offer}")
        if not self.is_plain and assignment not in self.settings.assignments:
            raise PsetkitError(f'{settings.FILE_NAME}: ASSIGNMENTS has no entry for "{assignment}". Add one.')
        return sorted(self.folder("source", assignment).glob("[!.]*.ipynb"))

    def versions_folder(self, assignment: str) -> Path:
        """Where the snapshots of an assignment's releases are kept."""
        return self.step("source") / ".versions" / assignment

    def students_who_submitted(self, assignment: str) -> list[str]:
        excluded = str(self._option("student_id_exclude", "")).split(",")
        students = self._matching(self.folder("submitted", assignment, "\0"))
        return [student for student in students if student not in excluded]

    def require_submitted(self, assignment: str, students: Iterable[str]) -> None:
        """Refuse an unknown assignment, or a student who has no submission of it."""
        self.master_paths(assignment)
        submitted = self.students_who_submitted(assignment)
        if absent := set(students) - set(submitted):
            student = min(absent)
            raise PsetkitError(f"{student} has no submission of {assignment}.{did_you_mean(student, submitted)}")

    def files_in(self, folder: Path, *, follow_links: bool) -> dict[str, Path]:
        """The files below a folder by relative path, less those that nbgrader is set to ignore."""

        def wanted(path: Path) -> bool:
            return not self.ignores(path.name) and (follow_links or not path.is_symlink())

        found = {}
        for parent, folders, names in os.walk(folder, followlinks=follow_links):
            folders[:] = [name for name in folders if wanted(Path(parent, name))]
            for path in (Path(parent, name) for name in names):
                if wanted(path) and path.is_file():
                    found[path.relative_to(folder).as_posix()] = path
        return dict(sorted(found.items()))

    def ignores(self, name: str) -> bool:
        """Whether nbgrader is set to ignore a file or folder of this name."""
        patterns = self._option("ignore", [".ipynb_checkpoints", "*.pyc", "__pycache__", "feedback"])
        return any(fnmatch(name, pattern) for pattern in patterns)

    def without_ignored(self, files: dict[str, bytes]) -> dict[str, bytes]:
        """The files that `files_in` would find, were these in a folder."""
        return {path: content for path, content in files.items() if not any(map(self.ignores, path.split("/")))}

    def replace_files(self, folder: Path, files: dict[str, bytes]) -> None:
        """Make a folder that we generate hold just these files."""
        for name, path in self.files_in(folder, follow_links=False).items():
            if name not in files:
                path.unlink()
        for name, content in files.items():
            write_atomically(folder / name, content)

    def _option(self, name: str, default: Any) -> Any:
        """One of nbgrader's CourseDirectory settings."""
        value = self.config.CourseDirectory.get(name, default)
        # `c.CourseDirectory.ignore.append(...)` records an edit of the default.
        return value.get_value(default) if hasattr(value, "get_value") else value

    @staticmethod
    def _matching(template: Path) -> list[str]:
        """The names that, put in place of the NUL in `template`, give an existing folder."""
        pattern = re.compile(re.escape(str(template)).replace("\0", "(.+)"))
        paths = glob.glob(glob.escape(str(template)).replace("\0", "*") + os.sep)
        return sorted(match[1] for path in paths if (match := pattern.fullmatch(path.rstrip(os.sep))))


def write_atomically(path: Path, content: bytes) -> None:
    """Write a file so that a reader, or a run that is killed, finds the old one or the new one, never a part.

    A kill may leave a hidden file beside it, which `remove_partial_writes` removes.
    """
    if path.is_char_device() or path.is_fifo():
        path.write_bytes(content)  # Such as /dev/stdout, which must not be replaced.
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name[:_LONGEST_PARTIAL_STEM]}.{os.urandom(4).hex()}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remove_partial_writes(paths: Iterable[Path]) -> None:
    """Remove what killed runs of `write_atomically` have left of these files, which nobody else may be writing."""
    targets = {(path.parent, path.name[:_LONGEST_PARTIAL_STEM]) for path in paths}
    for folder in {folder for folder, _ in targets}:
        for partial in folder.glob(".*.partial"):
            if (match := _PARTIAL.fullmatch(partial.name)) and (folder, match[1]) in targets:
                partial.unlink(missing_ok=True)
