"""The system calls that confinement needs and that Python 3.11 does not wrap."""

import ctypes
import fcntl
import os
import socket
import struct
from contextlib import suppress
from pathlib import Path

from psetkit.sandbox import system_calls

NEW_MOUNTS, NEW_HOSTNAME, NEW_IPC = 0x00020000, 0x04000000, 0x08000000
NEW_USERS, NEW_PROCESSES, NEW_NETWORK = 0x10000000, 0x20000000, 0x40000000
INNER_USER = 1000
WORKING_FOLDER = -100
"""Stands for the working folder, where a call wants an open one."""

_NO_SETUID, _NO_DEVICES, _NO_EXEC, _BIND, _RECURSIVE, _PRIVATE = 2, 4, 8, 1 << 12, 1 << 14, 1 << 18
_DUMPABLE, _SUBREAPER, _NO_NEW_PRIVILEGES = 4, 36, 38
_SET_INTERFACE_FLAGS, _INTERFACE_UP = 0x8914, 1
_MOUNT_READ_ONLY, _MOUNT_NO_SETUID, _WHOLE_TREE, _DETACH = 1, 2, 0x8000, 2
_CAPABILITIES_VERSION, _CAPABILITIES_BYTES = 0x20080522, 24
_COLLAPSE = 25
_LOAD_LINE_BYTES = 256

_libc = ctypes.CDLL(None, use_errno=True)


def call(name: str, *arguments: int | str | bytes | None) -> int:
    """Make a system call, by number, since an older C library may not know it."""
    result: int = _libc.syscall(*map(_for_c, (system_calls.numbers()[name], *arguments)))
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")
    return result


def _for_c(argument: int | str | bytes | None) -> ctypes.c_long | bytes | None:
    if isinstance(argument, int):
        return ctypes.c_long(argument)
    return os.fsencode(argument) if isinstance(argument, str) else argument


def unshare(namespaces: int) -> None:
    """Enter new namespaces. In a new user namespace this process is user 1000, with every capability."""
    user, group = os.geteuid(), os.getegid()
    call("unshare", namespaces)
    if namespaces & NEW_USERS:
        call("prctl", _DUMPABLE, 1, 0, 0, 0)  # Otherwise root owns /proc/self.
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{INNER_USER} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{INNER_USER} {group} 1")
    call("mount", None, "/", None, _RECURSIVE | _PRIVATE, None)


def fork_as_process_one() -> int:
    """Fork a child into a new namespace of processes, in which it is the first. This process can then fork again."""
    own = os.open("/proc/self/ns/pid", os.O_RDONLY)
    try:
        call("unshare", NEW_PROCESSES)
        if child := os.fork():
            call("setns", own, NEW_PROCESSES)
        return child
    finally:
        os.close(own)


def mount_memory(target: str, options: str = "mode=755") -> None:
    """Cover a folder with an empty one that lives in memory."""
    call("mount", "tmpfs", target, "tmpfs", _NO_SETUID | _NO_DEVICES, options)


def mount_proc() -> None:
    call("mount", "proc", "/proc", "proc", _NO_SETUID | _NO_DEVICES | _NO_EXEC, None)


def bind(source: str, target: str) -> None:
    """Show a file or folder at another path too, which is made if need be."""
    if os.path.isdir(source):
        os.makedirs(target, exist_ok=True)
    elif not os.path.exists(target):
        os.makedirs(os.path.dirname(target), exist_ok=True)
        Path(target).touch()
    call("mount", source, target, None, _BIND | _RECURSIVE, None)


def make_read_only(target: str, *, recursive: bool) -> None:
    attributes = struct.pack("4Q", _MOUNT_READ_ONLY | _MOUNT_NO_SETUID, 0, 0, 0)
    call("mount_setattr", WORKING_FOLDER, target, _WHOLE_TREE if recursive else 0, attributes, len(attributes))


def pivot_root(new_root: str, old_root: str) -> None:
    call("pivot_root", new_root, old_root)
    os.chdir("/")


def detach(target: str) -> None:
    """Unmount a folder, even if it is in use."""
    call("umount2", target, _DETACH)


def adopt_orphans() -> None:
    """Become the parent of any descendant whose own parent ends."""
    call("prctl", _SUBREAPER, 1, 0, 0, 0)


def newest_task_id() -> int:
    """The id of the last process or thread to start in this namespace. They are numbered from 1."""
    handle = os.open("/proc/loadavg", os.O_RDONLY)  # A notebook may have put a mock in place of `open`.
    try:
        return int(os.read(handle, _LOAD_LINE_BYTES).split()[-1])
    finally:
        os.close(handle)


def move_heap_to_huge_pages() -> None:
    """Ask for this process's heap to be kept in huge pages, which leave a fork fewer entries to copy and to free."""
    for line in Path("/proc/self/maps").read_text().splitlines():
        addresses, rights, _, _, _, *name = line.split()
        if rights == "rw-p" and name in ([], ["[heap]"]):
            start, end = (int(address, 16) for address in addresses.split("-"))
            with suppress(OSError):  # The range is too small or unused, or Linux is older than 6.1.
                call("madvise", start, end - start, _COLLAPSE)


def start_loopback() -> None:
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _INTERFACE_UP))


def forbid_new_privileges() -> None:
    """Stop any program that this process starts from gaining privileges."""
    call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)


def give_up_privileges() -> None:
    """Drop all capabilities for good. Not even root regains them by starting a program."""
    forbid_new_privileges()
    call("capset", struct.pack("Ii", _CAPABILITIES_VERSION, 0), bytes(_CAPABILITIES_BYTES))
