"""List the files in a folder or a zip, and read them within limits. No name in a zip is used as it stands."""

import io
import lzma
import os
import re
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import IO

from psetkit.course.submissions import LARGEST_SUBMISSION_MB, Refused, require_within_limits

DEEPEST_ZIP = 3
"""How many zips may lie within each other, in one submission."""
DEEPEST_FOLDER = 20
LONGEST_NAME = 200
LONGEST_PATH = 2000
"""Both are in bytes."""
MOST_DOWNLOAD_FILES = 200_000

_CLUTTER = {"__MACOSX", ".DS_Store", "Thumbs.db", ".git", ".ipynb_checkpoints", "__pycache__", ".attempts"}
_NAMES_ARE_UTF8 = 0x800
"""One of a zip entry's flags."""
_UNREADABLE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, RuntimeError, EOFError, OSError, ValueError)


@dataclass(frozen=True)
class PackedFile:
    """A file in a folder or a zip, which has not been read yet."""

    parts: tuple[str, ...]
    size: int
    open: Callable[[], IO[bytes]]
    refusal: str = ""
    """Why it must not be read, as the rest of a sentence about it."""

    @property
    def name(self) -> str:
        return "/".join(self.parts)

    def renamed(self, *parts: str) -> "PackedFile":
        return replace(self, parts=parts)


@contextmanager
def entries_of(path: Path) -> Iterator[list[PackedFile]]:
    """What a folder or a zip holds, or else the file itself."""
    if path.is_dir():
        yield _listed(_folder_entries(path), path.name)
    elif path.suffix.lower() == ".zip":
        with _opened(path, path.name) as archive:
            yield _listed(_zip_entries(archive), path.name)
    else:
        yield [file_entry(path)]


def file_entry(path: Path) -> PackedFile:
    """One file on disk, under its own name."""
    return _entry(path.name, path.stat().st_size, partial(_open_file, path))


def unzip(name: str, content: bytes) -> list[PackedFile]:
    """What a zip that is in memory holds."""
    return _listed(_zip_entries(_opened(io.BytesIO(content), name)), name)


def read_entries(entries: list[PackedFile], left_out: list[str], *, used: Iterable[bytes] = ()) -> dict[str, bytes]:
    """One submission's files. A file that must be refused is noted in `left_out`; too many or too much raises.

    `used` is what already counts towards the limits.
    """
    room, wanted = LARGEST_SUBMISSION_MB * 2**20, []
    for entry in entries:
        too_large = f"is {entry.size / 2**20:,.0f} MB, and the limit is {LARGEST_SUBMISSION_MB} MB"
        if refusal := entry.refusal or (too_large if entry.size > room else ""):
            left_out.append(f"{entry.name[-LONGEST_NAME:]} {refusal}")
        else:
            wanted.append(entry)
    require_within_limits([*map(len, used), *(entry.size for entry in wanted)])
    files: dict[str, bytes] = {}
    taken = {"/".join(entry.parts[:depth]).casefold() for entry in wanted for depth in range(1, len(entry.parts))}
    for entry in wanted:
        try:
            with entry.open() as stream:
                files[_free_name(entry.parts, taken)] = stream.read(entry.size)
        except _UNREADABLE:
            left_out.append(f"{entry.name} is damaged, locked with a password, or cannot be read")
    return files


def shared_start(paths: Iterable[Sequence[str]]) -> list[str]:
    """The leading parts that all of these have in common."""
    return [parts[0] for parts in takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False))]


def _free_name(parts: tuple[str, ...], taken: set[str]) -> str:
    """Take a name that is short enough and not yet `taken`. A zip can hold two files of one name."""
    *folders, last = (part if len(part.encode()) <= LONGEST_NAME else part[-LONGEST_NAME // 4 :] for part in parts)
    name, number = "/".join([*folders, last]), 1
    while name.casefold() in taken:
        number += 1
        name = "/".join([*folders, f"{number}-{last}"])
    taken.add(name.casefold())
    return name


def _opened(source: Path | IO[bytes], name: str) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(source)
    except _UNREADABLE:
        raise Refused(f"{name} is not a zip file, or is cut short") from None


def _listed(entries: Iterable[PackedFile], name: str) -> list[PackedFile]:
    """The entries in order, without the clutter that systems add. Raises Refused if there are too many."""
    found = []
    for entry in entries:
        if entry.parts and _CLUTTER.isdisjoint(entry.parts) and not entry.parts[-1].startswith("._"):
            found.append(entry)
        if len(found) > MOST_DOWNLOAD_FILES:
            raise Refused(f"{name} holds more than {MOST_DOWNLOAD_FILES:,} files, which is the limit")
    return sorted(found, key=lambda entry: entry.parts)


def _entry(name: str, size: int, opener: Callable[[], IO[bytes]], refusal: str = "") -> PackedFile:
    """A file under a name that is safe to write. One whose path is not safe is marked as refused."""
    name = re.sub(r"[\x00-\x1f]", " ", name.encode(errors="replace").decode()).replace("\\", "/")
    parts = tuple(part for part in name.split("/") if part not in ("", ".", ".."))
    if name.startswith("/") or ".." in name.split("/") or re.match(r"[A-Za-z]:/", name):
        refusal = "has a path that leaves its folder"
    elif len(parts) > DEEPEST_FOLDER or len(name.encode()) > LONGEST_PATH:
        refusal = f"is too deep in folders; the limit is {DEEPEST_FOLDER}"
    return PackedFile(parts, size, opener, refusal)


def _folder_entries(folder: Path) -> Iterator[PackedFile]:
    for parent, folders, names in os.walk(folder):
        links = [name for name in folders if Path(parent, name).is_symlink()]
        folders[:] = [name for name in folders if name not in _CLUTTER]
        for path in (Path(parent, name) for name in (*names, *links)):
            status = path.lstat()
            refusal = "" if stat.S_ISREG(status.st_mode) else "is a link, not a file"
            yield _entry(path.relative_to(folder).as_posix(), status.st_size, partial(_open_file, path), refusal)


def _open_file(path: Path) -> IO[bytes]:
    return path.open("rb")


def _zip_entries(archive: zipfile.ZipFile) -> Iterator[PackedFile]:
    for info in archive.infolist():
        name, refusal = info.filename, ""
        if not info.flag_bits & _NAMES_ARE_UTF8:
            # Many systems write UTF-8 names without saying so.
            with suppress(UnicodeError):
                name = name.encode("cp437").decode()
        if stat.S_ISLNK(info.external_attr >> 16):
            refusal = "is a link, not a file"
        elif info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # zipfile unpacks the other methods with no bound on memory.
            refusal = "is packed by a method other than zip's usual one"
        if not name.endswith(("/", "\\")):
            yield _entry(name, info.file_size, partial(archive.open, info), refusal)
