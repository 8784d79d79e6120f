"""Snapshots of releases, kept in source/.versions/ so that each student is judged by the one that they were given."""

import ast
import base64
import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path

from pydantic import TypeAdapter

from psetkit.course.data import NEW_PROBLEMS, is_versioned
from psetkit.course.folder import Course, write_atomically
from psetkit.course.notebook_json import NotebookJson
from psetkit.course.submissions import Refused
from psetkit.errors import PsetkitError
from psetkit.notebooks.generated_cells import DATA_CELL
from psetkit.notebooks.masters import Assignment, Master
from psetkit.notebooks.packed_snapshots import SHARED, SharedText, unpacked
from psetkit.notebooks.parameters.draws import Draw
from psetkit.notebooks.reading import read_notebook

FORMAT_VERSION = 2
CURRENT_FORMS = "current.forms"
"""The file, beside an assignment's snapshots, that names the latest release of each further form."""

Versions = dict[str, str]
"""A release's stamp, by the notebook's name."""


@dataclass(frozen=True, eq=False)
class Release:
    """One notebook as it was handed out. Cells are named by their ids in it. Format 1 had the first four fields."""

    notebook: str
    document: NotebookJson
    sources: dict[str, str]
    """The master's text of each cell, with its solutions. Empty if that is not known."""
    files: dict[str, bytes]
    """The data that came with it."""
    corrections: dict[str, tuple[str, float]] = field(default_factory=dict)
    """The text and points of each cell that later releases have corrected."""
    wording: dict[str, str] = field(default_factory=dict)
    """A digest of each question's text in the latest release, against which the next is compared."""
    new_problems: frozenset[str] = frozenset()
    """The questions that new problems have replaced, and that therefore keep their own solutions."""
    is_draft: bool = False
    """It was replaced before any student could have it, so its author was not asked what the changes meant."""
    numbers: dict[str, str] = field(default_factory=dict)
    """The value of each parameter that it was filled in with, as a Python literal."""
    form: int = 1
    """An assignment without forms has only the first."""
    label: str = ""
    """The label of the draw with which it first went out. Marks are tied to it, so it never changes."""

    @property
    def version(self) -> str:
        return str(self.document["metadata"]["psetkit"]["version"])

    @property
    def draw(self) -> Draw:
        """The draw with which today's master is to be filled in, to judge those who hold this release."""
        data = {path.removeprefix("data/"): content for path, content in self.files.items() if path.startswith("data/")}
        return Draw(values=self.numbers, files=data, form=self.form)


def release_of(master: Master, assignment: Assignment) -> Release:
    """The release that a master gives now."""
    sources = {cell.id: cell.source for cell in master.cells if cell.source != cell.released}
    files = {path: content for path, content in assignment.files.items() if is_versioned(path)}
    draw = assignment.numbers.draw if assignment.numbers else Draw()
    return Release(master.name, master.release, sources, files, numbers=draw.values, form=draw.form, label=draw.label)


def all_releases(course: Course, assignment: str) -> list[Release]:
    """Every release that students may hold."""
    return list(each_release(course, assignment))


def each_release(course: Course, assignment: str) -> Iterator[Release]:
    """Every release that students may hold, one at a time: there may be thousands of forms."""
    known = set()
    for release in map(read_snapshot, snapshot_paths(course, assignment)):
        known.add((release.notebook, release.version))
        yield release
    for notebook, version in latest_versions(course, assignment).items():
        if (notebook, version) not in known:
            yield _without_snapshot(course, assignment, notebook, version)


def read_release(course: Course, assignment: str, notebook: str, version: str) -> Release:
    return read_snapshot(course.versions_folder(assignment) / f"{notebook}.{version}.json")


def release_stamped(course: Course, assignment: str, version: str) -> Release:
    """The release with this stamp, by which some work was judged. If it has a snapshot, no other is read."""
    if path := next(course.versions_folder(assignment).glob(f"*.{version}.json"), None):
        return read_snapshot(path)
    if release := next((each for each in each_release(course, assignment) if each.version == version), None):
        return release
    raise PsetkitError(
        f"Some work on {assignment} was judged by release {version}, whose snapshot has gone from "
        f"{course.versions_folder(assignment)}. Restore it from version control."
    )


def latest_versions(course: Course, assignment: str) -> Versions:
    """The stamp of each notebook in release/ that has one. Those are the first form's."""
    versions = {}
    for path in sorted(course.folder("release", assignment).glob("*.ipynb")):
        try:
            versions[path.stem] = read_notebook(str(path), path.read_bytes()).version
        except Refused as problem:
            raise PsetkitError(f"{problem}. Restore it from version control, or delete it and release again.") from None
    return {notebook: version for notebook, version in versions.items() if version}


def current_versions(course: Course, assignment: str) -> dict[int, Versions]:
    """The latest release of each form, by the form's number. No snapshot is read."""
    path = course.versions_folder(assignment) / CURRENT_FORMS
    try:
        further = TypeAdapter(dict[int, Versions]).validate_json(path.read_bytes()) if path.exists() else {}
    except ValueError:
        raise PsetkitError(f"{path} is damaged. Restore it from version control.") from None
    return {1: latest_versions(course, assignment)} | further


def record_current_forms(course: Course, assignment: str, further_forms: Sequence[Assignment]) -> None:
    """Write down the latest release of each further form, for `current_versions`."""
    path = course.versions_folder(assignment) / CURRENT_FORMS
    versions = {each.form: {master.name: master.version for master in each.masters} for each in further_forms}
    if versions:
        write_atomically(path, json.dumps(versions, indent=1).encode())
    else:
        path.unlink(missing_ok=True)


def snapshot_paths(course: Course, assignment: str) -> list[Path]:
    """The paths of an assignment's snapshots. Each is named NOTEBOOK.VERSION.json."""
    return sorted(course.versions_folder(assignment).glob("*.json"))


def snapshot_path(course: Course, assignment: str, release: Release) -> Path:
    return course.versions_folder(assignment) / f"{release.notebook}.{release.version}.json"


def write_snapshots(course: Course, assignment: str, releases: Iterable[Release]) -> None:
    """Store releases with their data. A further form's is packed against a text that it shares."""
    folder = course.versions_folder(assignment)
    write_atomically(folder.parent / ".gitattributes", b"* -text\n")
    stored: dict[bytes, str] = {}
    shared: dict[tuple[str, bool], SharedText] = {}
    for release in releases:
        for content in release.files.values():
            if content not in stored:
                stored[content] = hashlib.sha256(content).hexdigest()
                write_atomically(folder / "files" / stored[content], content)
        path = snapshot_path(course, assignment, release)
        if path.exists():  # A notebook may be the same in two draws.
            release = replace(release, label=read_snapshot(path).label)
        if release.new_problems:
            write_atomically(path.with_suffix(NEW_PROBLEMS), "\n".join(sorted(release.new_problems)).encode())
        else:
            path.with_suffix(NEW_PROBLEMS).unlink(missing_ok=True)
        text = _as_json(release, {name: stored[content] for name, content in release.files.items()})
        if release.form == 1:
            write_atomically(path, text.encode())
            continue
        kind = (release.notebook, bool(release.corrections))
        if kind not in shared:
            shared[kind] = SharedText(text)
            write_atomically(folder / SHARED / shared[kind].sha256, text.encode())
        write_atomically(path, shared[kind].pack(text))
    if shared:
        in_use = {json.loads(path.read_bytes()).get(SHARED) for path in snapshot_paths(course, assignment)}
        for unused in (path for path in (folder / SHARED).iterdir() if path.name not in in_use):
            unused.unlink()


def keep_new_snapshots(course: Course, forms: Sequence[Assignment]) -> None:
    """Store a snapshot of each form that has none yet.

    This is for what goes out without `psetkit release`, since nothing else would tell which numbers a student had.
    """
    name, releases = forms[0].name, (release_of(master, form) for form in forms for master in form.masters)
    write_snapshots(course, name, [each for each in releases if not snapshot_path(course, name, each).exists()])


def _as_json(release: Release, hashes: dict[str, str]) -> str:
    """A snapshot's text. Its files are named by their hashes, and its new problems are kept in a file beside it."""
    record = vars(release) | {"files": hashes, "format": FORMAT_VERSION}
    del record["new_problems"]
    if not release.numbers:
        del record["numbers"]
    if not release.label:
        del record["label"]
    if release.form == 1:
        del record["form"]
    return json.dumps(record, indent=1, sort_keys=True)


def _stored(folder: Path, sha256: str) -> bytes:
    """Read a file that is named by its hash. Forms share theirs, so it is cached until it is written again."""
    status = (folder / sha256).stat()
    return _verified(folder / sha256, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=32)
def _verified(path: Path, modified: int, size: int) -> bytes:
    """A file's content, checked against its name. `modified` and `size` are only the cache's key."""
    if hashlib.sha256(content := path.read_bytes()).hexdigest() != path.name:
        raise ValueError(f"{path} is damaged")
    return content


def read_snapshot(path: Path) -> Release:
    """The release that a snapshot holds, with its data and its list of new problems."""
    try:
        record = unpacked(path.read_bytes(), partial(_stored, path.parent / SHARED))
        files = {name: _stored(path.parent / "files", sha256) for name, sha256 in record["files"].items()}
        release = TypeAdapter(Release).validate_python(record | {"files": files})
        if record["format"] <= FORMAT_VERSION and release.version and release.document["cells"]:
            listing = path.with_suffix(NEW_PROBLEMS)
            return replace(release, new_problems=frozenset(listing.read_text().split() if listing.exists() else ()))
    except (ValueError, LookupError, TypeError, AttributeError, OSError):
        pass
    raise PsetkitError(f"{path} or its data is damaged, or from a newer psetkit. Restore it from version control.")


def _without_snapshot(course: Course, assignment: str, notebook: str, version: str) -> Release:
    """What can be known of a release that stock nbgrader wrote, or a psetkit that made its snapshots later."""
    folder = course.folder("release", assignment)
    document = json.loads((folder / f"{notebook}.ipynb").read_bytes())
    for cell in document["cells"]:
        cell["source"] = "".join(cell["source"])
    beside = course.files_in(folder, follow_links=True)
    files = {name: path.read_bytes() for name, path in beside.items() if is_versioned(name) and ".ipynb" not in name}
    noted = course.root / ".psetkit" / "released" / assignment / f"{notebook}.{version}.json"
    try:
        sources = TypeAdapter(dict[str, str]).validate_json(noted.read_bytes()) if noted.exists() else {}
    except ValueError:
        raise PsetkitError(f"{noted}, which holds a release's solutions, is damaged. Restore or delete it.") from None
    return Release(notebook, document, sources, files | _data_of(course, assignment, document))


def _data_of(course: Course, assignment: str, document: NotebookJson) -> dict[str, bytes]:
    """The data files that a release's setup cell names, from inside it or from anywhere in data/."""
    setup = next((cell["source"] for cell in document["cells"] if cell.get("id") == DATA_CELL), "")
    listing = re.search(r"^    files = (\{$.*?^    \})", setup, re.MULTILINE | re.DOTALL)
    files = {}
    for name, entry in (ast.literal_eval(listing[1]) if listing else {}).items():
        if "embedded" in entry:
            files[f"data/{name}"] = base64.b64decode(entry["embedded"])
            continue
        same_size = [path for path in (course.root / "data").rglob("*") if path.stat().st_size == entry["size"]]
        copies = (path.read_bytes() for path in same_size if path.is_file())
        content = next((each for each in copies if hashlib.sha256(each).hexdigest() == entry["sha256"]), None)
        if content is None:
            raise PsetkitError(
                f"Students who hold the last release of {assignment} need the {name} that came with it "
                f"(SHA-256 {entry['sha256']}). Put that file in data/, under any name, until you have released again."
            )
        files[f"data/{name}"] = content
    return files
