"""A folder that stands for `/` in the second tier, so that a job finds the same paths as in the first.

Translating paths gives the same scores; it guards nothing. Landlock decides what can be opened.
"""

import os
import posixpath
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from psetkit.sandbox import filesystem
from psetkit.sandbox.filesystem import MOST_FILES, SCRATCH, WRITABLE
from psetkit.sandbox.protocol import SUPPLIED_FOLDER

MACHINE_FACTS = ("/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/loadavg", "/proc/uptime", "/proc/version")

_OWN_FOLDERS = {"/", "/etc", "/dev", "/proc", *WRITABLE}
_PROCESS_FACTS = {"stat", "statm", "status", "cmdline"}
_MOST_COPIES, _COPY_BYTES = 1024, 4096
"""Bounds on the copies of files in `/proc`, which the disk limit does not count."""
_BLOCK_BYTES = 512


class PrivateRoot:
    """One job's folder, and the translation between the job's paths and the machine's."""

    def __init__(
        self, parent_folder: str, supplied: str, warm_scratch: str, shown: Iterable[str], hidden: Iterable[str]
    ) -> None:
        self.path = tempfile.mkdtemp(dir=parent_folder)
        self._warm_scratch = warm_scratch
        self.writable = [self.path + folder for folder in WRITABLE]
        for folder in ("/dev", *WRITABLE, f"{SCRATCH}/home"):
            os.mkdir(self.path + folder)
        self._supplied, self._is_furnished = supplied, False
        real = [*shown, *MACHINE_FACTS, supplied, self.path]
        self._is_real = dict.fromkeys(real, True) | dict.fromkeys(hidden, False)
        """Whether paths below each folder are the machine's own. The innermost folder decides."""
        self._leading_there = {folder for path in real for folder in _folders_above(path)} - _OWN_FOLDERS

    def outer(self, path: str, start: str | None, caller: int, is_ours: Callable[[int], bool]) -> str:
        """The machine's path for one that a process of the job names.

        A relative path begins at `start`, which is None for a link's target.
        """
        parts: list[str] = []
        for part in path.split("/"):
            if part == "..":
                self._furnish()
            if part == ".." and start:
                folder = os.path.join(start, self._translate("/".join([*parts, "."]), caller, is_ours))
                if self._is_top(folder) or self._is_top(f"{folder}/.."):
                    parts = [""]  # It has climbed to `/`, and can go no higher.
                    continue
            parts.append(part)
        return self._translate("/" if path and parts == [""] else "/".join(parts), caller, is_ours)

    def _furnish(self) -> None:
        """Make the rest of the root, once a path leads out of the writable folders. Many jobs have no such path."""
        if not self._is_furnished:
            self._is_furnished = True
            filesystem.furnish(self.path, os.getuid(), os.getgid())
            os.symlink(self._supplied, self.path + SUPPLIED_FOLDER)

    def _is_top(self, folder: str) -> bool:
        """Whether a folder is what the job takes for `/`."""
        try:
            return os.path.samefile(folder, self.path) or os.path.samefile(folder, "/")
        except OSError:
            return False

    def _translate(self, path: str, caller: int, is_ours: Callable[[int], bool]) -> str:
        """Move an absolute path below the root, unless it is one that the job shares with the machine."""
        if not path.startswith("/"):
            return path
        if path.startswith(self._warm_scratch):  # The libraries remember where they kept files while warming up.
            return self.path + SCRATCH + path.removeprefix(self._warm_scratch)
        plain = "/" + posixpath.normpath(path).lstrip("/")
        if plain in self._leading_there:
            return path
        for folder in (plain, *_folders_above(plain)):
            if folder in self._is_real:
                return path if self._is_real[folder] else self.path + path
        if not self.may_change(self.path + plain):
            self._furnish()
        if plain.startswith("/proc/"):
            name, _, fact = plain.removeprefix("/proc/").partition("/")
            process = caller if name in ("self", "thread-self") else int(name) if name.isdecimal() else 0
            if is_ours(process):
                return self._copy_of(process, fact) if fact in _PROCESS_FACTS else path
        return self.path + path

    def inner(self, path: str) -> str:
        """The job's name for one of the machine's paths."""
        return (path.removeprefix(self.path) or "/") if f"{path}/".startswith(f"{self.path}/") else path

    def _copy_of(self, process: int, fact: str) -> str:
        """Copy a file of `/proc`, since Landlock cannot grant those of processes to come. joblib needs them."""
        copy = Path(f"{self.path}/proc/{fact}-{process % _MOST_COPIES}")
        with suppress(OSError):
            copy.with_name("new").write_bytes(Path(f"/proc/{process}/{fact}").read_bytes()[:_COPY_BYTES])
            copy.with_name("new").replace(copy)
        return str(copy)

    def may_change(self, real_path: str) -> bool:
        """Whether a path of the machine is among the job's own files."""
        return real_path.startswith(tuple(f"{folder}/" for folder in self.writable)) or real_path in self.writable

    def usage(self, processes: Iterable[int]) -> tuple[int, int]:
        """The bytes and the files that the job holds, with those that it has deleted and keeps open."""
        blocks: dict[int, int] = {}
        folders = list(self.writable)
        while folders:
            try:
                with os.scandir(folders.pop()) as entries:
                    for entry in entries:
                        with suppress(FileNotFoundError):
                            is_folder = entry.is_dir(follow_symlinks=False)
                            blocks[entry.inode()] = 0 if is_folder else entry.stat(follow_symlinks=False).st_blocks
                            if is_folder:
                                folders.append(entry.path)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:
                return 0, 2 * MOST_FILES + len(blocks)  # A folder that cannot be counted could hold anything.
        for process in processes:
            with suppress(OSError), os.scandir(f"/proc/{process}/fd") as entries:
                for entry in entries:
                    with suppress(OSError):
                        if (file := entry.stat()).st_nlink == 0:
                            blocks[file.st_ino] = file.st_blocks
        return _BLOCK_BYTES * sum(blocks.values()), len(blocks)


def _folders_above(path: str) -> Iterable[str]:
    while path := path.rpartition("/")[0]:
        yield path
