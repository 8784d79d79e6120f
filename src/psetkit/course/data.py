"""The files that an assignment supplies: hash-verified data, and whatever lies beside its masters."""

import hashlib
from pathlib import Path

from psetkit.course import settings
from psetkit.course.folder import Course
from psetkit.course.submissions import digest_of
from psetkit.errors import PsetkitError, did_you_mean

NEW_PROBLEMS = ".new-problems"
"""The ending of the file, beside a release's snapshot, that lists the questions since replaced by new problems."""


def verified_data(course: Course, name: str) -> bytes:
    path = course.root / "data" / name
    expected = course.settings.data[name]
    if not path.is_file():
        raise PsetkitError(f"data/{name} is missing. Restore the file whose SHA-256 is {expected}.")
    content = path.read_bytes()
    found = hashlib.sha256(content).hexdigest()
    if found != expected:
        raise PsetkitError(
            f"data/{name} is not the frozen file.\n"
            f"  expected SHA-256 {expected}\n"
            f"  found    SHA-256 {found}\n"
            f"Restore it, or put the new hash in DATA in {settings.FILE_NAME} if you meant to change it."
        )
    return content


def assignment_data(course: Course, assignment: str) -> dict[str, bytes]:
    return {name: verified_data(course, name) for name in course.settings.of(assignment).data}


def support_files(course: Course, assignment: str) -> dict[str, Path]:
    """What nbgrader releases along with the notebooks. No notebook is among them: it could be a master."""
    files = course.files_in(course.folder("source", assignment), follow_links=True)
    return {name: path for name, path in files.items() if ".ipynb" not in path.name}


def is_versioned(path: str) -> bool:
    """Data belongs to a release. A corrected helper module, like a corrected check, applies to everyone."""
    return not path.endswith(".py")


def master_digest(course: Course, assignment: str) -> str:
    """A digest of all that the author decides about an assignment's grading. When it changes, results are stale."""
    paths = course.files_in(course.folder("source", assignment), follow_links=True)
    paths |= {path.name: path for path in course.versions_folder(assignment).glob(f"*{NEW_PROBLEMS}")}
    files = {name: path.read_bytes() for name, path in paths.items()}
    hashes = {f"data/{name}": course.settings.data[name].encode() for name in course.settings.of(assignment).data}
    return digest_of(files | hashes)


def data_file(name: str) -> Path:
    """For a master that is open in Jupyter. A release carries its own version of this function."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / settings.FILE_NAME).exists():
            course = Course.open(folder)
            if name not in course.settings.data:
                offer = did_you_mean(name, course.settings.data)
                raise PsetkitError(f"{name} has no hash in DATA in {settings.FILE_NAME}.{offer}")
            verified_data(course, name)
            return course.root / "data" / name
    raise PsetkitError(f"No folder above this notebook holds a {settings.FILE_NAME}.")
