"""The files that a student handed in, and when."""

import hashlib
import re
from collections.abc import Container, Iterable, Sequence
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path, PurePosixPath
from zoneinfo import ZoneInfo

from psetkit.course.folder import Course
from psetkit.errors import PsetkitError

TIMESTAMP_FILE = "timestamp.txt"
SECRET_FILE = "submission_secret.txt"
EXCHANGE_FILES = (TIMESTAMP_FILE, SECRET_FILE)
"""What nbgrader's exchange adds to a submission."""
RECEIPT = "blackboard-receipt.txt"

LARGEST_SUBMISSION_MB = 250
"""Ten phone photos pasted into a notebook come to about 70 MB."""
MOST_FILES = 1000

_US_ZONES = {"EDT": -4, "CDT": -5, "CST": -6, "MDT": -6, "PDT": -7, "PST": -8}
"""Abbreviations that nbgrader's exchange writes and that the time zone database does not know."""


class Refused(PsetkitError):
    """One submission cannot be graded. The message says why, and the batch goes on."""


def submitted_files(course: Course, assignment: str, student: str) -> dict[str, bytes]:
    """A student's files in submitted/, by relative path. Links are left out: one could point at others' work."""
    paths = course.files_in(course.folder("submitted", assignment, student), follow_links=False)
    require_within_limits([path.stat().st_size for path in paths.values()])
    return {name: path.read_bytes() for name, path in paths.items()}


def require_within_limits(sizes: Sequence[int]) -> None:
    """Refuse a submission whose files, of these sizes in bytes, are too many or too large."""
    if len(sizes) > MOST_FILES:
        raise Refused(f"it has {len(sizes):,} files, and the limit is {MOST_FILES:,}")
    megabytes = sum(sizes) / 2**20
    if megabytes > LARGEST_SUBMISSION_MB:
        raise Refused(f"its files come to {megabytes:,.0f} MB, and the limit is {LARGEST_SUBMISSION_MB} MB")


def are_within_limits(paths: Iterable[Path]) -> bool:
    """Whether these files are few and small enough for one submission, and so may be read."""
    try:
        require_within_limits([path.stat().st_size for path in paths])
    except Refused:
        return False
    return True


def digest_of(files: dict[str, bytes]) -> str:
    """A digest of a submission's files, which changes when the work does. Its time is no part of it."""
    digest = hashlib.sha256()
    for name, content in sorted(files.items()):
        if name != TIMESTAMP_FILE:
            digest.update(f"{name!r}{len(content)}:".encode() + content)
    return digest.hexdigest()


def attachments(files: dict[str, bytes], handed_out: Container[bytes]) -> dict[str, bytes]:
    """The files, besides notebooks, that are the student's own: any of them may hold a written answer."""
    return {
        path: content
        for path, content in files.items()
        if content
        and content not in handed_out
        and path not in (*EXCHANGE_FILES, RECEIPT)
        and not is_notebook(path)
        and not PurePosixPath(path).name.startswith(".")
    }


def submitted_at(folder: Path) -> datetime | None:
    """The time in a folder's timestamp.txt."""
    path = folder / TIMESTAMP_FILE
    return read_timestamp(path.read_bytes()) if path.is_file() and not path.is_symlink() else None


def read_timestamp(content: bytes) -> datetime | None:
    """Read a time as nbgrader writes it, which is in UTC unless it says otherwise."""
    text = content.decode("utf-8-sig", "replace").strip()
    if not text:
        return None
    # nbgrader writes the zone after a space, as a name or as an offset.
    stamp, *named = re.split(r" (?=[A-Za-z])", text, maxsplit=1)
    name = named[0] if named else "UTC"
    try:
        moment = datetime.fromisoformat(re.sub(r" (?=[-+])", "", stamp))
        if len(stamp) <= len("2027-02-19"):
            raise ValueError(stamp)
        zone = timezone(timedelta(hours=_US_ZONES[name])) if name in _US_ZONES else ZoneInfo(name)
    except (ValueError, KeyError, OSError):
        raise Refused(f"{TIMESTAMP_FILE} holds {text[:60]!r}, not a time like 2027-02-19 22:35:00 UTC") from None
    return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)


def is_notebook(path: str) -> bool:
    """Whether a file is a notebook, going by its name, which a browser or an LMS may add to: "hw3.ipynb.txt"."""
    name = PurePosixPath(path).name.lower()
    return ".ipynb" in name and not name.endswith((".pdf", ".html", ".py", ".zip"))
