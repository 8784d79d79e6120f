"""Attempts' files in submitted/.attempts/, and students' folders. A folder appears whole or not at all."""

import hashlib
import os
import shutil
from datetime import UTC, datetime
from pathlib import Path

from psetkit.course.folder import Course, write_atomically
from psetkit.course.submissions import TIMESTAMP_FILE, digest_of


def attempts_folder(course: Course) -> Path:
    return course.step("submitted") / ".attempts"


def collected_at(course: Course, folder: str) -> datetime | None:
    """When an attempt was first collected, which is after it was handed in."""
    path = attempts_folder(course) / folder
    return datetime.fromtimestamp(path.stat().st_mtime, UTC) if path.exists() else None


def layout_digest(files: dict[str, bytes], *more: object) -> str:
    """A digest of a folder's files that covers its timestamp too, and anything `more`."""
    return hashlib.sha256(repr((digest_of(files), files.get(TIMESTAMP_FILE), *more)).encode()).hexdigest()


def with_timestamp(files: dict[str, bytes], moment: datetime | None) -> dict[str, bytes]:
    """The files, with the timestamp file that nbgrader reads if the time is known."""
    return files | ({TIMESTAMP_FILE: f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC".encode()} if moment else {})


class AttemptFiles:
    """One assignment's attempts on disk, for use while holding the assignment's lock."""

    def __init__(self, course: Course, assignment: str) -> None:
        self.course, self.assignment = course, assignment
        self.root = attempts_folder(course)
        self._scratch = self.root / f".{assignment}.partial"
        shutil.rmtree(self._scratch, ignore_errors=True)

    def keep(self, files: dict[str, bytes], *identity: object) -> str:
        """Store an attempt's files, and return their folder's name. The same attempt always gets the same name."""
        name = f"{self.assignment}-{layout_digest(files, *identity)[:20]}"
        if not (self.root / name).exists():
            self._build(files).rename(self.root / name)
        return name

    def read(self, name: str) -> dict[str, bytes]:
        folder = self.root / name
        if not folder.is_dir():
            raise FileNotFoundError(
                f"{folder} is gone. Restore it, collect its download again, or --ignore the attempt."
            )
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in _all_files(folder)}

    def folder_of(self, student: str) -> Path:
        return self.course.folder("submitted", self.assignment, student)

    def in_place(self, student: str) -> dict[str, bytes]:
        """The files in the student's folder in submitted/."""
        paths = self.course.files_in(self.folder_of(student), follow_links=False)
        return {name: path.read_bytes() for name, path in paths.items()}

    def place(self, student: str, files: dict[str, bytes] | None) -> None:
        """Replace the student's folder, once everything that `in_place` sees there has been kept."""
        folder = self.folder_of(student)
        built = None if files is None else self._build(files)
        if folder.exists():
            kept = set(self.course.files_in(folder, follow_links=False).values())
            # Links and files that nbgrader ignores are in no attempt, so such a folder is set aside whole.
            if folder.is_symlink() or not kept.issuperset(_all_files(folder)):
                folder.rename(self.root / f"{self.assignment}-{student}-replaced-{os.urandom(4).hex()}")
            else:
                self._scratch.mkdir(parents=True, exist_ok=True)
                folder.rename(self._scratch / "old")
        if built:
            folder.parent.mkdir(parents=True, exist_ok=True)
            built.rename(folder)
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _build(self, files: dict[str, bytes]) -> Path:
        """Write files in a scratch folder, which can then be renamed into place."""
        folder = self._scratch / "new"
        folder.mkdir(parents=True)
        # Written only once, since a file system may wait for the disk whenever a file is written over.
        if not (ignore := self.root / ".gitignore").exists():
            write_atomically(ignore, b"*\n")
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return folder


def _all_files(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir()]
