"""Earlier releases of an assignment, kept so that each student is judged by the one that they were given.

A release that is replaced moves to source/.versions/, to be committed with the masters.
"""

import ast
import base64
import hashlib
import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from psetkit.course.data import is_versioned
from psetkit.course.folder import Course, write_atomically
from psetkit.errors import PsetkitError
from psetkit.notebooks.generated_cells import DATA_CELL
from psetkit.notebooks.generation import generate
from psetkit.notebooks.masters import Assignment

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Release:
    notebook: str
    document: dict[str, Any]
    sources: dict[str, str]
    """The master's text of each cell, by id. Empty if it could not be found when the release was replaced."""
    files: dict[str, bytes]
    """The data that came with it."""

    @property
    def version(self) -> str:
        return str(self.document["metadata"]["psetkit"]["version"])


def earlier_releases(course: Course, assignment: Assignment) -> list[Release]:
    """Every release that students may hold and that the masters no longer give."""
    folder = _folder(course, assignment.name)
    kept = [_read(path) for path in sorted(folder.glob("*.json"))]
    current = {(master.name, master.version) for master in assignment.masters}
    releases = {(each.notebook, each.version): each for each in (*kept, *standing_releases(course, assignment))}
    return [release for identity, release in releases.items() if identity not in current]


def standing_releases(course: Course, assignment: Assignment) -> list[Release]:
    """What is in release/ now, where psetkit stamped it."""
    folder = course.folder("release", assignment.name)
    beside = {name: path for name, path in course.files_in(folder, follow_links=True).items() if is_versioned(name)}
    releases = []
    for path in sorted(folder.glob("*.ipynb")):
        try:
            document = json.loads(path.read_bytes())
            version = document["metadata"]["psetkit"]["version"]
        except (ValueError, KeyError):
            continue
        for cell in document["cells"]:
            cell["source"] = "".join(cell["source"])
        noted = course.private("released") / assignment.name / f"{path.stem}.{version}.json"
        files = {name: file.read_bytes() for name, file in beside.items() if ".ipynb" not in name}
        files |= _data_of(course, assignment, document)
        sources = json.loads(noted.read_bytes()) if noted.exists() else {}
        if not sources and all(version != master.version for master in assignment.masters):
            sources = _sources_from_git(course, assignment.name, path, document)
        releases.append(Release(path.stem, document, sources, files))
    return releases


def keep_history(course: Course, assignment: Assignment) -> list[Path]:
    """Call before writing a release. Returns the files that now hold the releases it replaces."""
    folder, written = _folder(course, assignment.name), []
    for release in standing_releases(course, assignment):
        if any((release.notebook, release.version) == (each.name, each.version) for each in assignment.masters):
            continue
        hashes = {path: hashlib.sha256(content).hexdigest() for path, content in release.files.items()}
        for path, name in hashes.items():
            write_atomically(folder / "files" / name, release.files[path])
        write_atomically(folder.parent / ".gitattributes", b"* -text\n")
        record = vars(release) | {"files": hashes, "format": FORMAT_VERSION}
        written.append(folder / f"{release.notebook}.{release.version}.json")
        write_atomically(written[-1], json.dumps(record, indent=1, sort_keys=True).encode())
    for master in assignment.masters:
        # The master will have been edited by the time that this release is replaced.
        sources = {cell.id: cell.source for cell in master.cells if cell.source != cell.released}
        noted = course.private("released") / assignment.name / f"{master.name}.{master.version}.json"
        write_atomically(noted, json.dumps(sources).encode())
    return written


def _sources_from_git(course: Course, assignment: str, release: Path, document: dict[str, Any]) -> dict[str, str]:
    """In a fresh clone, the master as it was committed along with its release."""

    def git(*arguments: str) -> bytes:
        return subprocess.run(["git", *arguments], cwd=master.parent, capture_output=True, check=True).stdout

    def own_code(notebook: Any) -> list[str]:
        cells = [cell for cell in notebook["cells"] if not cell["id"].startswith("psetkit-")]
        return [cell["source"] for cell in cells if cell["cell_type"] == "code"]

    master = course.folder("source", assignment) / release.name
    try:
        commit = git("log", "-1", "--format=%H", "--", str(release)).decode().strip()
        content = git("show", f"{commit or 'HEAD'}:./{master.name}")
        full, again = generate(course, assignment, master, guarded=False, content=content)
    except (OSError, subprocess.CalledProcessError, PsetkitError):
        return {}
    sources = {cell.id: cell.source for cell in full.cells if not cell.id.startswith("psetkit-")}
    return sources if own_code(again) == own_code(document) else {}


def _folder(course: Course, assignment: str) -> Path:
    return course.step("source") / ".versions" / assignment


def _read(path: Path) -> Release:
    try:
        record = json.loads(path.read_bytes())
        files = {name: (path.parent / "files" / sha256).read_bytes() for name, sha256 in record["files"].items()}
        intact = all(hashlib.sha256(files[name]).hexdigest() == record["files"][name] for name in files)
        if intact and record["format"] == FORMAT_VERSION:
            return Release(record["notebook"], record["document"], record["sources"], files)
    except (ValueError, KeyError, OSError):
        pass
    raise PsetkitError(f"{path} or its data is damaged, or from a newer psetkit. Restore it from version control.")


def _data_of(course: Course, assignment: Assignment, document: dict[str, Any]) -> dict[str, bytes]:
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
                f"Students who hold the last release of {assignment.name} need the {name} that came with it "
                f"(SHA-256 {entry['sha256']}). Put that file in data/, under any name, until you have released again."
            )
        files[f"data/{name}"] = content
    return files
