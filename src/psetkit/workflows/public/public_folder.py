"""The folder that students see. It remembers what psetkit wrote there, and nothing else is ever changed."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from psetkit.course import nbgrader_settings, settings
from psetkit.course.folder import Course, remove_partial_writes, write_atomically
from psetkit.errors import PsetkitError
from psetkit.workflows.public.form_handout import PublicTable

RECORD = ".psetkit-published.json"


@dataclass(frozen=True)
class FormFiles:
    """What one student gets, by paths in the folder."""

    notebooks: list[str]
    beside: list[str]
    data: list[str]
    solutions: list[str]


class PublishedAssignment(BaseModel):
    """One assignment's files, by their paths in the folder."""

    release: list[str] = []
    data: list[str] = []
    solutions: list[str] = []
    despite_late_work: bool = False
    """The solutions went out on the instructor's word that no more work is taken."""
    due: str = ""
    simulated: list[str] = []
    """The data that belongs to a draw. That of earlier releases stays, for the students who started from them."""
    forms: dict[int, list[str]] = {}
    """The simulated data of each form that is out."""
    table: PublicTable | None = None
    """Who has which form, if there are several. Each form's notebooks are then in a folder of their own."""

    @property
    def paths(self) -> list[str]:
        return [*self.release, *self.data, *self.simulated, *self.solutions]

    def files_of(self, form: int) -> FormFiles:
        def own(paths: list[str]) -> list[str]:
            return [path for path in paths if path.endswith(".ipynb") and (not self.table or f"/form-{form}/" in path)]

        beside = [path for path in self.release if not path.endswith(".ipynb")]
        frozen = [path for path in self.data if path not in self.simulated]
        return FormFiles(own(self.release), beside, sorted([*frozen, *self.forms.get(form, ())]), own(self.solutions))


class PublishedFiles(BaseModel):
    """psetkit's record of a public folder, which is kept in that folder."""

    format: Literal[1] = 1
    assignments: dict[str, PublishedAssignment] = {}
    hashes: dict[str, list[str]] = {}
    """Of what was written to each path. While a file is being replaced, it has two."""


class PublicFolder:
    """A folder to publish in. It must lie apart from the course."""

    def __init__(self, course: Course, folder: Path) -> None:
        self.root = folder.resolve()
        own = [each.resolve() for each in course.own_folders]
        is_course = any((self.root / name).exists() for name in (settings.FILE_NAME, nbgrader_settings.FILE_NAME))
        if is_course or any(each.is_relative_to(self.root) or self.root.is_relative_to(each) for each in own):
            raise PsetkitError(f"{folder} holds a course, or is one of its own folders. Publish to a separate folder.")
        path = self.root / RECORD
        try:
            self._record = PublishedFiles.model_validate_json(path.read_bytes()) if path.exists() else PublishedFiles()
        except ValidationError:
            raise PsetkitError(
                f"{path} is damaged, or from a newer psetkit. Restore it, or use a new folder."
            ) from None
        self.entries = {name: entry.model_copy() for name, entry in self._record.assignments.items()}

    def would_change(self, name: str, content: bytes) -> bool:
        """Whether a file with other content is there under this name."""
        return self._found(name) not in (None, _sha256(content))

    def update(self, files: dict[str, bytes], extras: dict[str, bytes]) -> list[str]:
        """Write the files, and take back those that `entries` no longer lists. The user's own `extras` stand."""
        record = self._record
        listed = {name for entry in self.entries.values() for name in entry.paths}
        unwanted = sorted(record.hashes.keys() - listed - extras.keys())
        files = files | extras
        new = {name: [_sha256(content)] for name, content in files.items()}
        found = {name: self._found(name) for name in (*files, *unwanted)}
        foreign = [
            name for name, now in found.items() if now not in (None, *record.hashes.get(name, ()), *new.get(name, ()))
        ]
        if blocking := [name for name in foreign if name in files and name not in extras]:
            raise PsetkitError(
                f"{self.root / blocking[0]} is not as psetkit wrote it, so nothing was published. Move it away first."
            )
        new = {name: hashes for name, hashes in new.items() if name not in foreign}
        removed = [name for name in unwanted if found[name] and name not in foreign]

        # What a killed run left may hold solutions that are being taken back.
        remove_partial_writes(self.root / name for name in (*found, RECORD))
        # Noted before they are written, so that a run that is killed leaves no file unaccounted for.
        record.assignments = self.entries
        record.hashes |= {name: [*record.hashes.get(name, ()), *hashes] for name, hashes in new.items()}
        self._save()
        for name in new:
            if [found[name]] != new[name]:
                write_atomically(self.root / name, files[name])
        for name in removed:
            (self.root / name).unlink()
            with suppress(OSError):
                for parent in Path(name).parents[:-1]:
                    (self.root / parent).rmdir()
        record.hashes = {name: hashes for name, hashes in (record.hashes | new).items() if name not in unwanted}
        self._save()
        notes = [f"Took back {', '.join(removed)}."] if removed else []
        return notes + [f"Left {name} alone, as it is not as psetkit wrote it." for name in foreign]

    def _save(self) -> None:
        write_atomically(self.root / RECORD, f"{self._record.model_dump_json(indent=1)}\n".encode())

    def _found(self, name: str) -> str | None:
        """The hash of what is at this path now, if anything is."""
        path = self.root / name
        if path.resolve() != path or not path.is_relative_to(self.root):
            raise PsetkitError(f"{path} goes through a link or out of the folder, so nothing was published. Remove it.")
        if not path.exists():
            return None
        return _sha256(path.read_bytes()) if path.is_file() else "not a file"


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
