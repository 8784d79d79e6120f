"""A draw of an assignment's parameters, and the record of those that have been released."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel

from psetkit.course.data import DRAWS
from psetkit.course.folder import Course, write_atomically
from psetkit.course.submissions import digest_of
from psetkit.errors import PsetkitError


@dataclass(frozen=True)
class Draw:
    """One set of values for an assignment's parameters, with its simulated data.

    A parameter or a file that it lacks is the master's own, so an empty draw gives the master as it is written.
    """

    label: str = ""
    """What it was drawn for, such as a term's NUMBERS. Empty for the master's own values."""
    values: dict[str, str] = field(default_factory=dict)
    """Each varied parameter's value, as a Python literal. Computed values are worked out afresh, to be correctable."""
    files: dict[str, bytes] = field(default_factory=dict)
    """Simulated data, by its name in data/."""
    form: int = 1

    @property
    def identity(self) -> tuple[str, str]:
        """A value that is equal for two draws that have the same numbers and data."""
        return repr(sorted(self.values.items())), digest_of(self.files)


class _RecordedDraw(BaseModel):
    values: dict[str, str]
    files: dict[str, str]
    """The SHA-256 of each, under which it is stored with the snapshots' data."""
    form: int = 1


class _DrawsFile(BaseModel):
    """What numbers.draws holds: the term's draws by their labels, and the label of the one in use."""

    latest: str = ""
    draws: dict[str, _RecordedDraw] = {}


def wanted_label(course: Course, assignment: str) -> str:
    """The label of the draw that the settings ask for."""
    return str(course.settings.numbers_of(assignment) or "")


def form_label(term_label: str, form: int) -> str:
    """The label of one of a term's further forms."""
    return f"{term_label or 0}/{form}"


def latest_draw(course: Course, assignment: str) -> Draw:
    """The draw in use. A change of the settings takes effect only when a release has proved and recorded its draw."""
    return recorded_draw(course, assignment, _read(course, assignment).latest) or Draw()


def recorded_draw(course: Course, assignment: str, label: str) -> Draw | None:
    """The draw that was released under this label, if one was."""
    recorded = _read(course, assignment).draws.get(label)
    return _with_files(course, assignment, label, recorded) if recorded else None


def recorded_draws(course: Course, assignment: str) -> dict[str, Draw]:
    """Every draw that has been released this term, by its label."""
    draws = _read(course, assignment).draws
    return {label: _with_files(course, assignment, label, recorded) for label, recorded in draws.items()}


def _with_files(course: Course, assignment: str, label: str, recorded: _RecordedDraw) -> Draw:
    """A recorded draw, with its simulated files read and checked."""
    files = {}
    for name, sha256 in recorded.files.items():
        path = course.versions_folder(assignment) / "files" / sha256
        if not path.is_file() or hashlib.sha256(content := path.read_bytes()).hexdigest() != sha256:
            raise PsetkitError(f"{path}, the simulated {name}, is missing or damaged. Restore it from version control.")
        files[name] = content
    return Draw(label, recorded.values, files, recorded.form)


def record_draw(course: Course, assignment: str, draw: Draw, further_forms: Sequence[Draw] = ()) -> None:
    """Make this the draw in use. Keep its numbers and data as they are from now on, and those of its further forms."""
    record, folder = _read(course, assignment), course.versions_folder(assignment)
    if not (draw.label or record.latest or further_forms):
        return
    record.latest = draw.label
    # The master's own values have no label, and need no record.
    draws = [draw, *further_forms] if draw.label else further_forms
    for each in draws:
        hashes = {name: hashlib.sha256(content).hexdigest() for name, content in each.files.items()}
        for name, sha256 in hashes.items():
            write_atomically(folder / "files" / sha256, each.files[name])
        earlier = record.draws.get(each.label, _RecordedDraw(values={}, files={}))
        # A parameter that is taken out and put back gets its value again.
        values, files = earlier.values | each.values, earlier.files | hashes
        record.draws[each.label] = _RecordedDraw(values=values, files=files, form=each.form)
    write_atomically(folder / DRAWS, record.model_dump_json(indent=1).encode())


def _read(course: Course, assignment: str) -> _DrawsFile:
    path = course.versions_folder(assignment) / DRAWS
    try:
        return _DrawsFile.model_validate_json(path.read_bytes()) if path.exists() else _DrawsFile()
    except ValueError:
        raise PsetkitError(
            f"{path}, which holds a term's numbers, is damaged. Restore it from version control."
        ) from None
