"""Rolling copies of a gradebook in SQLite."""

import os
import re
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from psetkit.course.folder import BACKUPS, Course, write_atomically
from psetkit.errors import PsetkitError

BUSY_SECONDS = 60
MOST_BACKUPS = 5
SPACING_SECONDS = 3600
"""The newest backup is replaced until it is this much newer than the one before, so that five reach some way back."""
ABANDONED_SECONDS = 600
"""An unfinished copy that has not grown for so long is a killed command's. A newer one may be a running command's."""


def backups(course: Course) -> list[Path]:
    """The rolling backups, the oldest first."""
    return sorted((course.root / BACKUPS).glob("gradebook-2*-*[0-9].db"), key=revision_of)


def revision_of(backup: Path) -> int:
    """How many changes the gradebook had had. It counts them in SQLite's `user_version`."""
    return int(re.findall(r"\d+", backup.stem)[-1])


def back_up(course: Course, database: Path, name: str | None = None) -> None:
    """Add a rolling backup, or one with a `name`, which stays."""
    folder, earlier = course.root / BACKUPS, backups(course)
    write_atomically(folder / ".gitignore", b"*\n")
    _remove_abandoned(folder)
    partial = folder / f".{os.urandom(4).hex()}.partial"
    try:
        revision = copy_database(database, partial)
        partial.replace(path := folder / (name or f"gradebook-{datetime.now(UTC):%Y-%m-%d-%H%M%S}-{revision}.db"))
    except sqlite3.OperationalError as error:
        raise OSError(f"The gradebook could not be copied to {folder}: {error}") from None
    finally:
        partial.unlink(missing_ok=True)
    if name or path in earlier:
        return
    if len(earlier) > 1 and earlier[-1].stat().st_mtime - earlier[-2].stat().st_mtime < SPACING_SECONDS:
        earlier.pop().unlink(missing_ok=True)
    for path in earlier[: 1 - MOST_BACKUPS]:
        path.unlink(missing_ok=True)


def _remove_abandoned(folder: Path) -> None:
    """Remove the unfinished copies that killed commands have left, and their journals."""
    for path in folder.glob(".*.partial*"):
        with suppress(OSError):  # Another command may get there first.
            if time.time() - path.stat().st_mtime > ABANDONED_SECONDS:
                path.unlink()


@contextmanager
def locked(database: Path) -> Iterator[Callable[[], None]]:
    """Hold a database's write lock, if it exists. Gives a function that lets go early."""
    try:
        with closing(sqlite3.connect(database if database.exists() else ":memory:", timeout=BUSY_SECONDS)) as holder:
            holder.execute("BEGIN IMMEDIATE")
            yield holder.close
    except sqlite3.Error as error:
        raise PsetkitError(f"The gradebook could not be copied: {error}. What it held is unchanged.") from None


def copy_database(database: Path, target: Path) -> int:
    """Copy a database to a new file, check the copy, and return its revision.

    SQLite must do it: the file alone may lack what is still in its journal.
    """
    with closing(sqlite3.connect(target)) as copy:
        copy.execute("PRAGMA journal_mode = OFF")
        with closing(sqlite3.connect(database, timeout=BUSY_SECONDS)) as live:
            live.backup(copy)
        if (verdict := copy.execute("PRAGMA quick_check").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(verdict)
        return int(copy.execute("PRAGMA user_version").fetchone()[0])
