"""The files that an assignment supplies: hash-verified data, and whatever lies beside its masters."""

import hashlib
from pathlib import Path

from psetkit.course import nbgrader_settings, settings
from psetkit.course.folder import Course
from psetkit.course.paired_copies import is_paired, lasting_content, paired_copies
from psetkit.course.submissions import digest_of
from psetkit.errors import PsetkitError, did_you_mean

NEW_PROBLEMS = ".new-problems"
"""The ending of the file, beside a release's snapshot, that lists the questions since replaced by new problems."""
DRAWS = "numbers.draws"
"""The file, beside an assignment's snapshots, that records the draws of its parameters and says which is in use."""


def verified_data(course: Course, name: str) -> bytes:
    """The content of a file in data/. Raises PsetkitError unless it has the hash that DATA gives."""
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


def assignment_data(course: Course, assignment: str, simulated: dict[str, bytes] | None = None) -> dict[str, bytes]:
    """The frozen files, with a draw's `simulated` ones in place of their namesakes."""
    return {name: verified_data(course, name) for name in course.settings.of(assignment).data} | (simulated or {})


def public_data_path(course: Course, name: str, content: bytes) -> str:
    """Where a data file is published, below data/. Each draw's simulated copy has a folder of its own."""
    sha256 = hashlib.sha256(content).hexdigest()
    return name if sha256 == course.settings.data[name] else f"{sha256[:16]}/{name}"


def support_files(course: Course, assignment: str) -> dict[str, Path]:
    """What nbgrader releases along with the notebooks. No notebook is among them, as it could be a master."""
    return {name: path for name, path in _own_files(course, assignment).items() if ".ipynb" not in path.name}


def _own_files(course: Course, assignment: str) -> dict[str, Path]:
    """The files in an assignment's folder, less the paired copies of its masters."""
    copies = paired_copies(course, assignment) - for_students(course, assignment)
    files = course.files_in(course.folder("source", assignment), follow_links=True)
    return {name: path for name, path in files.items() if name not in copies}


def for_students(course: Course, assignment: str) -> set[str]:
    """The files that the author has named as meant for students, although they look like solutions."""
    named = course.config.Psetkit.get("for_students", {})
    if not (isinstance(named, dict) and all(isinstance(files, list | tuple | set) for files in named.values())):
        raise PsetkitError(f'{nbgrader_settings.FILE_NAME}: write c.Psetkit.for_students = {{"ps1": ["notes.txt"]}}.')
    return {*course.settings.of(assignment).for_students, *named.get(assignment, ())}


def how_to_name(course: Course, assignment: str, path: str) -> str:
    """How to add a file to `for_students`, as the rest of a sentence of advice."""
    if course.is_plain:
        return f'list it in {nbgrader_settings.FILE_NAME}: c.Psetkit.for_students = {{"{assignment}": ["{path}"]}}'
    return f'list it in {settings.FILE_NAME}: ASSIGNMENTS["{assignment}"]["for_students"] = ["{path}"]'


def is_versioned(path: str) -> bool:
    """Whether a file belongs to one release, as data does. A corrected helper module applies to everyone."""
    return not path.endswith(".py")


def master_digest(course: Course, assignment: str) -> str:
    """A digest of all that the author decides about an assignment's grading. When it changes, results are stale."""
    paths = _own_files(course, assignment)
    paths |= {path.name: path for path in course.versions_folder(assignment).glob(f"*{NEW_PROBLEMS}")}
    paths |= {f"/{DRAWS}": path for path in course.versions_folder(assignment).glob(DRAWS)}
    files = {name: path.read_bytes() for name, path in paths.items()}
    for master in course.folder("source", assignment).glob("[!.]*.ipynb"):
        if master.name in files and is_paired(course, master):
            files[master.name] = lasting_content(files[master.name])
    if named := for_students(course, assignment):
        files["/for students"] = repr(sorted(named)).encode()
    if course.follows_plain_tests:
        files["/follow through"] = b""
    hashes = {f"data/{name}": course.settings.data[name].encode() for name in course.settings.of(assignment).data}
    return digest_of(files | hashes)


def data_file(name: str) -> Path:
    """The path of a verified data file, for a master that is open in Jupyter. A release has its own `data_file`."""
    course = course_around(Path.cwd())
    if name not in course.settings.data:
        offer = did_you_mean(name, course.settings.data)
        raise PsetkitError(f"{name} has no hash in DATA in {settings.FILE_NAME}.{offer}")
    verified_data(course, name)
    return course.root / "data" / name


def course_around(notebook_folder: Path) -> Course:
    """The course whose folder holds this one."""
    for folder in (notebook_folder, *notebook_folder.parents):
        if (folder / settings.FILE_NAME).exists():
            return Course.open(folder)
    raise PsetkitError(f"No folder above this notebook holds a {settings.FILE_NAME}.")
