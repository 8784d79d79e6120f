"""Write a grade file or a report, without overwriting anything but an earlier one."""

import hashlib
from pathlib import Path

from psetkit.course.folder import Course, remove_partial_writes, write_atomically
from psetkit.errors import PsetkitError

_OPENING_BYTES = 4096


def write_output(course: Course, path: Path, content: bytes, signature: bytes | None) -> None:
    """Write a file, unless that would overwrite one that is not an earlier output.

    An earlier output is one that this course wrote, or one that has the `signature` of its kind near its start.
    """
    written = course.private("outputs")
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as old:
            is_known = (written / hashlib.file_digest(old, "sha256").hexdigest()).exists()
            old.seek(0)
            if not (is_known or (signature and signature in old.read(_OPENING_BYTES))):
                raise PsetkitError(
                    f"{path} exists, and is not an earlier output of this command. "
                    "Give another --output, or move that file away."
                )
    (written / hashlib.sha256(content).hexdigest()).touch()
    remove_partial_writes([path])
    write_atomically(path, content)
