"""The only files that student code can see: the Python installation, read-only, and a scratch folder."""

import glob
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from psetkit.sandbox.protocol import WORK_FOLDER, Job

SCRATCH = "/scratch"
WRITABLE = (SCRATCH, WORK_FOLDER, "/tmp", "/dev/shm")
MOST_FILES = 20_000
LARGEST_COPIED_BYTES = 16 * 2**20
"""Supplied files up to this size are copied, so that a notebook may overwrite them. Larger ones are read-only."""

_PACKAGE = Path(__file__).parents[1]
_SYSTEM = ["/bin", "/sbin", "/lib", "/lib64", "/etc/ld.so.cache", "/etc/alternatives", "/etc/mime.types"]
DEVICES = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"]
_IN_A_PREFIX = ["bin", "sbin", "lib", "lib64", "libexec", "share", "pyvenv.cfg"]
_DEFAULT_EXCHANGE = Path("/usr/local/share/nbgrader/exchange")
"""Where nbgrader keeps every course's hand-ins and feedback, unless it is told otherwise."""
_NO_FONTS = '<fontconfig><cachedir prefix="xdg">fontconfig</cachedir></fontconfig>\n'
"""Settings that name no fonts. Without any, Fontconfig prints an error when matplotlib asks it for fonts."""


def shown_and_hidden(private_folders: list[str], readable: list[str]) -> tuple[dict[str, str], set[str]]:
    """The paths to show a job, each with its real place, and the folders within them to cover up."""
    private = [Path(path).resolve() for path in private_folders]
    prefixes = {"/usr", "/usr/local", sys.prefix, sys.base_prefix}
    libraries = [path for path in sys.path if not any(each.is_relative_to(path) for each in private)]
    paths = [*_SYSTEM, *DEVICES, *libraries, *readable, str(_PACKAGE)]
    paths += [os.path.join(prefix, part) for prefix in prefixes for part in _IN_A_PREFIX]
    paths += [os.path.realpath(path) for path in paths]
    shown = {path: os.path.realpath(path) for path in paths if os.path.isabs(path) and os.path.exists(path)}
    # A wheel carries the masters. The machine's fonts would make figures differ from one machine to the next.
    covered = [*private, _DEFAULT_EXCHANGE, _PACKAGE / "_course", Path("/usr/share/fonts")]
    for pattern in (*libraries, *(f"{glob.escape(prefix)}/lib*/python*/*-packages" for prefix in prefixes)):
        covered += map(Path, glob.glob(f"{pattern}/psetkit/_course"))
    hidden = {
        str(Path(path, folder.relative_to(real)))
        for folder in {folder.resolve() for folder in covered}
        for path, real in shown.items()
        if folder.is_relative_to(real)
    }
    return shown, hidden


def furnish(root: str, user: int, group: int) -> None:
    """Make the folders and small files that programs expect, below what a job will take for `/`."""
    for folder in ("/proc", "/etc/fonts", *WRITABLE):
        os.makedirs(root + folder, exist_ok=True)
    Path(f"{root}/etc/passwd").write_text(f"student:x:{user}:{group}::{SCRATCH}/home:/bin/sh\n")
    Path(f"{root}/etc/group").write_text(f"student:x:{group}:\n")
    Path(f"{root}/etc/hosts").write_text("127.0.0.1 localhost\n")
    Path(f"{root}/etc/fonts/fonts.conf").write_text(_NO_FONTS)
    os.symlink("/proc/self/fd", f"{root}/dev/fd")
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        os.symlink(f"/proc/self/fd/{number}", f"{root}/dev/{name}")


def copied_bytes(job: Job, supplied_folder: str) -> int:
    """How much `lay_out` will write."""
    sizes = [Path(supplied_folder, name).stat().st_size for name in job.supplied.values()]
    return sum(map(len, job.own_files.values())) + sum(size for size in sizes if size <= LARGEST_COPIED_BYTES)


def lay_out(job: Job, work_folder: str, supplied_folder: str) -> None:
    """Put a job's files into its work folder, and change into that."""
    os.chdir(work_folder)
    for path in (*job.supplied, *job.own_files, *job.links):
        file = Path(path)
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError):
            continue  # The student's folder has the name of one of the course's files, which wins.
        if os.path.lexists(file):
            continue
        if path in job.supplied:
            original = Path(supplied_folder, job.supplied[path])
            if original.stat().st_size <= LARGEST_COPIED_BYTES:
                shutil.copyfile(original, file)
            else:
                file.symlink_to(original)
        elif path in job.own_files:
            file.write_bytes(job.own_files[path])
        else:
            file.symlink_to(Path(work_folder, job.links[path]))


def remove(folder: str) -> None:
    """Delete what a job left, even folders that it closed. None of its processes may be alive to swap in a link."""
    with suppress(OSError, RecursionError):
        shutil.rmtree(folder)
        return
    with suppress(OSError, RecursionError):
        for parent, folders, _ in os.walk(folder):
            for path in (os.path.join(parent, name) for name in folders):
                if not os.path.islink(path):
                    os.chmod(path, 0o700)
    with suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
