"""The folder that holds every course's environments, and how to add to it so that nobody finds half of one."""

import glob
import hashlib
import json
import logging
import os
import shutil
import stat
import tempfile
from collections.abc import Callable
from pathlib import Path

VARIABLE = "PSETKIT_ENVIRONMENTS"

progress = logging.getLogger("psetkit.environments")
"""Its warnings reach the terminal with no set-up, whether a command, nbgrader or a script is waiting."""


def store_folder() -> Path:
    """The folder that holds this user's environments."""
    from platformdirs import user_cache_path

    named = os.environ.get(VARIABLE)
    return (Path(named).expanduser() if named else user_cache_path("psetkit") / "environments").resolve()


def short_digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]


def build_once(folder: Path, is_whole: Callable[[Path], bool], build: Callable[[Path], None]) -> None:
    """Have `build` fill a folder elsewhere, and move it into place in one step, unless it is there already."""
    from filelock import FileLock, Timeout

    if is_whole(folder):
        return
    workshop, name = store_folder() / ".building", short_digest(str(folder))
    workshop.mkdir(parents=True, exist_ok=True)
    lock = FileLock(workshop / f"{name}.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        progress.warning("Waiting for another psetkit command, which is installing the same libraries.")
        lock.acquire()
    try:
        if is_whole(folder):
            return
        for abandoned in glob.glob(f"{glob.escape(str(workshop / name))}-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        # A new name each time: the installer of a killed build may still be writing.
        with tempfile.TemporaryDirectory(prefix=f"{name}-", dir=workshop, ignore_cleanup_errors=True) as scratch:
            build(Path(scratch, "new"))
            _let_everyone_read(Path(scratch, "new"))
            if folder.exists():
                folder.rename(Path(scratch, "broken"))
            Path(scratch, "new").rename(folder)
    finally:
        lock.release()


def _let_everyone_read(folder: Path) -> None:
    """Undo a strict umask. Under root, students' code runs as another user."""
    for path in (folder, *folder.rglob("*")):
        mode = path.lstat().st_mode
        wanted = 0o055 if mode & stat.S_IXUSR else 0o044
        if not stat.S_ISLNK(mode) and mode & wanted != wanted:
            path.chmod(mode | wanted)
