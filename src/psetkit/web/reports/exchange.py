"""Lay out a student's feedback folder so that `nbgrader release_feedback` can send their page."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from psetkit.course.folder import Course, write_atomically
from psetkit.course.submissions import SECRET_FILE, TIMESTAMP_FILE
from psetkit.records.attempt_files import attempts_folder
from psetkit.records.attempts import Attempt


@dataclass(frozen=True)
class Receipt:
    """What `nbgrader fetch_feedback` looks for: a page for each notebook, under a hash of its name and the secret."""

    secret: bytes
    timestamp: bytes
    notebooks: frozenset[str]


def receipt_of(course: Course, assignment: str, student: str, attempt: Attempt | None) -> Receipt | None:
    """How a student can fetch their page. None unless their work came through the exchange."""
    folder = course.folder("submitted", assignment, student)
    secret, timestamp = (_read(folder / name) for name in (SECRET_FILE, TIMESTAMP_FILE))
    if not secret:
        return None
    notebooks = list(folder.glob("*.ipynb"))
    if attempt:  # `collect` may have renamed it.
        notebooks += (attempts_folder(course) / attempt.folder).rglob("*.ipynb")
    return Receipt(secret, timestamp, frozenset(path.stem for path in notebooks))


def write_page(path: Path, page: bytes, receipt: Receipt | None) -> None:
    """Write a student's page, with the files and copies that let them fetch it if there is a `receipt`."""
    remove_page(path)
    # nbgrader stops at the first page with no secret, so one that cannot be fetched gets a secret that nobody has.
    receipt = receipt or Receipt(hashlib.sha256(page).hexdigest().encode(), b"", frozenset())
    write_atomically(path.with_name(SECRET_FILE), receipt.secret)
    write_atomically(path.with_name(TIMESTAMP_FILE), receipt.timestamp)
    for name in (path.stem, *(receipt.notebooks - {path.stem})):
        write_atomically(path.with_name(f"{name}.html"), page)


def remove_page(path: Path) -> bool:
    """Remove a page and its copies. Returns whether there was one."""
    if not path.exists():
        return False
    page = path.read_bytes()
    for other in list(path.parent.glob("*.html")):
        if other != path and other.read_bytes() == page:
            other.unlink()
    path.unlink()
    return True


def _read(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() and not path.is_symlink() else b""
