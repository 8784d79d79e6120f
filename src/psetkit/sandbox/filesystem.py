"""The only files that student code can see: the Python installation, read-only, and a scratch folder."""

import glob
import os
import shutil
import sys
from pathlib import Path

from psetkit.sandbox import linux
from psetkit.sandbox.protocol import SUPPLIED_FOLDER, WORK_FOLDER, Job

SCRATCH = "/scratch"
NOBODY = 65534
LARGEST_COPIED_BYTES = 16 * 2**20
"""A notebook may overwrite its own copy of a smaller file. Larger ones are shared, read-only."""

_OLD_ROOT = "/.old"
_PACKAGE = Path(__file__).parents[1]
_SYSTEM = ["/bin", "/sbin", "/lib", "/lib64", "/etc/ld.so.cache", "/etc/alternatives", "/etc/mime.types"]
_DEVICES = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"]
_IN_A_PREFIX = ["bin", "sbin", "lib", "lib64", "libexec", "share", "pyvenv.cfg"]
_WRITABLE = {"work": WORK_FOLDER, "tmp": "/tmp", "shm": "/dev/shm"}


def enter_bare_root(empty_folder: str, supplied: str, private: list[str], readable: list[str]) -> None:
    """Leave the machine's files behind. Called once, by the warm parent, before it imports any library."""
    shown, hidden = _plan([Path(path).resolve() for path in private], readable)
    shown[SUPPLIED_FOLDER] = os.path.realpath(supplied)
    as_root = os.geteuid() == 0
    linux.unshare(linux.NEW_MOUNTS | (0 if as_root else linux.NEW_USERS))
    os.umask(0o022)
    linux.mount_memory(empty_folder)
    os.mkdir(empty_folder + _OLD_ROOT)
    linux.pivot_root(empty_folder, empty_folder + _OLD_ROOT)
    # Outer paths first: an environment may lie inside the course folder, which may lie inside a shown one.
    for path in sorted({*shown, *hidden}, key=lambda path: path.count("/")):
        if path in hidden:
            if os.path.isdir(path):
                linux.mount_memory(path)
        elif not (os.path.exists(path) and os.path.samefile(path, _OLD_ROOT + shown[path])):
            linux.bind(_OLD_ROOT + shown[path], os.path.realpath(path))
    _furnish()
    for top in os.listdir("/"):
        if os.path.join("/", top) != _OLD_ROOT:
            linux.bind(f"/{top}", f"/{top}")
            linux.make_read_only(f"/{top}", recursive=True)
    # The kernel mounts a child's own /proc only on top of a whole one.
    linux.bind(f"{_OLD_ROOT}/proc", "/proc")
    linux.detach(_OLD_ROOT)
    os.rmdir(_OLD_ROOT)
    linux.make_read_only("/", recursive=False)
    linux.mount_memory(SCRATCH, "mode=777")
    if as_root:
        # Root is exempt from the limit on processes.
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)


def _plan(private: list[Path], readable: list[str]) -> tuple[dict[str, str], set[str]]:
    """The paths to show, each with its real place, and the folders within them to cover up."""
    prefixes = {"/usr", "/usr/local", sys.prefix, sys.base_prefix}
    libraries = [path for path in sys.path if not any(each.is_relative_to(path) for each in private)]
    paths = [*_SYSTEM, *_DEVICES, *libraries, *readable, str(_PACKAGE)]
    paths += [os.path.join(prefix, part) for prefix in prefixes for part in _IN_A_PREFIX]
    paths += [os.path.realpath(path) for path in paths]
    shown = {path: os.path.realpath(path) for path in paths if os.path.isabs(path) and os.path.exists(path)}
    # A wheel carries the masters. The machine's fonts would make figures differ from one machine to the next.
    covered = [*private, _PACKAGE / "_course", Path("/usr/share/fonts")]
    for pattern in (*libraries, *(f"{glob.escape(prefix)}/lib*/python*/*-packages" for prefix in prefixes)):
        covered += map(Path, glob.glob(f"{pattern}/psetkit/_course"))
    hidden = {
        str(Path(path, folder.relative_to(real)))
        for folder in {folder.resolve() for folder in covered}
        for path, real in shown.items()
        if folder.is_relative_to(real)
    }
    return shown, hidden


def _furnish() -> None:
    for folder in (SCRATCH, "/proc", "/etc", *_WRITABLE.values()):
        os.makedirs(folder, exist_ok=True)
    Path("/etc/passwd").write_text(f"student:x:1000:1000::{SCRATCH}/home:/bin/sh\n")
    Path("/etc/group").write_text("student:x:1000:\n")
    Path("/etc/hosts").write_text("127.0.0.1 localhost\n")
    os.symlink("/proc/self/fd", "/dev/fd")
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        os.symlink(f"/proc/self/fd/{number}", f"/dev/{name}")


def make_scratch(job: Job, disk_mb: int) -> None:
    """Give one child its own work folder, /tmp and home, which share one limit and vanish with it."""
    supplied = {path: Path(SUPPLIED_FOLDER, name) for path, name in job.supplied.items()}
    copied = {path for path, file in supplied.items() if file.stat().st_size <= LARGEST_COPIED_BYTES}
    given = sum(map(len, job.own_files.values())) + sum(supplied[path].stat().st_size for path in copied)
    entries = len(job.own_files) + len(supplied) + len(job.links)
    linux.mount_memory(SCRATCH, f"size={disk_mb * 2**20 + given + 4096 * entries},nr_inodes={20_000 + 8 * entries}")
    os.mkdir(f"{SCRATCH}/home")
    for name, target in _WRITABLE.items():
        os.mkdir(f"{SCRATCH}/{name}")
        for installed in os.listdir(target):  # Python itself may be installed below /tmp.
            linux.bind(f"{target}/{installed}", f"{SCRATCH}/{name}/{installed}")
        linux.bind(f"{SCRATCH}/{name}", target)
    os.chdir(WORK_FOLDER)
    for path in (*supplied, *job.own_files, *job.links):
        file = Path(path)
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError):
            continue  # The student's folder has the name of one of the course's files, which wins.
        if os.path.lexists(file):
            continue
        if path in copied:
            shutil.copyfile(supplied[path], file)
        elif path in supplied:
            file.symlink_to(supplied[path])
        elif path in job.own_files:
            file.write_bytes(job.own_files[path])
        else:
            file.symlink_to(Path(WORK_FOLDER, job.links[path]))
