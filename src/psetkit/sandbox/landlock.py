"""Limit the files that a process can open, with Landlock.

Only the rights of its first two versions are used. What later ones add (truncation, TCP, devices and signals) is
closed by the filter and the tracer on every kernel, so that old and new kernels run the same code.
"""

import os
import stat
import struct
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from psetkit.sandbox import linux

_EXECUTE, _WRITE_FILE, _READ_FILE, _LIST = 1, 1 << 1, 1 << 2, 1 << 3
_MAKE_DEVICES = 1 << 6 | 1 << 11
_MOVE = 1 << 13
"""Moving or linking between folders, which the first version always refuses."""
_ALL = (1 << 14) - 1
_OF_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE

READ = _EXECUTE | _READ_FILE | _LIST
READ_AND_WRITE = READ | _WRITE_FILE
OWN = _ALL & ~_MAKE_DEVICES

_ASK_VERSION, _PATH_BENEATH = 1, 1
_FIRST_WITH_MOVES = 2

Grant = tuple[str, int]
"""A path without links, and the rights to all that lies beneath it."""


def restrict(grants: Iterable[Grant]) -> None:
    """Take every right that is not granted from this process and all that it starts, for good."""
    version = linux.call("landlock_create_ruleset", None, 0, _ASK_VERSION)
    handled = _ALL if version >= _FIRST_WITH_MOVES else _ALL & ~_MOVE
    attributes = struct.pack("Q", handled)
    ruleset = linux.call("landlock_create_ruleset", attributes, len(attributes), 0)
    for path, rights in grants:
        with suppress(FileNotFoundError, PermissionError):
            _grant(ruleset, path, rights & handled)
    linux.forbid_new_privileges()
    linux.call("landlock_restrict_self", ruleset, 0)
    os.close(ruleset)


def _grant(ruleset: int, path: str, rights: int) -> None:
    handle = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    try:
        if not stat.S_ISDIR(os.fstat(handle).st_mode):
            rights &= _OF_FILES
        linux.call("landlock_add_rule", ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, handle), 0)
    finally:
        os.close(handle)


def reading(path: Path, hidden: Collection[Path]) -> Iterator[Grant]:
    """Grants to read a path but not the hidden folders in it. Landlock can only allow, so this goes around them."""
    if path in hidden or path.is_symlink():
        return
    if within := [folder for folder in hidden if folder.is_relative_to(path)]:
        yield str(path), _LIST  # Python lists a folder to import from it.
        for entry in path.iterdir():
            yield from reading(entry, within)
    else:
        yield str(path), READ
