"""The system calls that confinement needs and that Python 3.11 does not wrap."""

import ctypes
import errno
import os
import platform
import struct
from pathlib import Path

NEW_MOUNTS, NEW_HOSTNAME, NEW_IPC = 0x00020000, 0x04000000, 0x08000000
NEW_USERS, NEW_PROCESSES, NEW_NETWORK = 0x10000000, 0x20000000, 0x40000000

_NO_SETUID, _NO_DEVICES, _NO_EXEC, _BIND, _RECURSIVE, _PRIVATE = 2, 4, 8, 1 << 12, 1 << 14, 1 << 18
_PARENT_DEATH_SIGNAL, _DUMPABLE, _SECCOMP, _NO_NEW_PRIVILEGES = 1, 4, 22, 38

# Numbers on x86-64 and on 64-bit Arm.
_SYSTEM_CALLS = {
    "pivot_root": (155, 41),
    "mount_setattr": (442, 442),
    "socket": (41, 198),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "shmget": (29, 194),
    "msgget": (68, 186),
    "semget": (64, 190),
    "io_uring_setup": (425, 425),
    "bpf": (321, 280),
    "perf_event_open": (298, 241),
    "userfaultfd": (323, 282),
    "syslog": (103, 116),
}
_ARCHITECTURES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}

# Namespaces do not cover these: they reach the user's keyring, or take memory that no limit counts.
_FORBIDDEN = _SYSTEM_CALLS.keys() - {"pivot_root", "mount_setattr", "socket"}
# Unix, IPv4, IPv6 and netlink stay inside the network namespace. Others, such as vsock, need not.
_SOCKET_FAMILIES = (1, 2, 10, 16)

_libc = ctypes.CDLL(None, use_errno=True)


def _call(function: str, *arguments: int | str | bytes | None) -> None:
    converted = [
        os.fsencode(each) if isinstance(each, str) else ctypes.c_long(each) if isinstance(each, int) else each
        for each in arguments
    ]
    if function in _SYSTEM_CALLS:
        status = _libc.syscall(ctypes.c_long(_number(function)), *converted)
    else:
        status = getattr(_libc, function)(*converted)
    if status < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")


def _architecture() -> tuple[int, int]:
    if platform.machine() not in _ARCHITECTURES:
        raise OSError(errno.ENOSYS, f"{platform.machine()} processors are not supported")
    return _ARCHITECTURES[platform.machine()]


def _number(system_call: str) -> int:
    return _SYSTEM_CALLS[system_call][_architecture()[0]]


def unshare(namespaces: int) -> None:
    """Enter new namespaces. In a new user namespace this process is user 1000, with every capability."""
    user, group = os.geteuid(), os.getegid()
    _call("unshare", namespaces)
    if namespaces & NEW_USERS:
        _call("prctl", _DUMPABLE, 1, 0, 0, 0)  # Otherwise root owns /proc/self.
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"1000 {user} 1")
        Path("/proc/self/gid_map").write_text(f"1000 {group} 1")
    _call("mount", None, "/", None, _RECURSIVE | _PRIVATE, None)


def mount_memory(target: str, options: str = "mode=755") -> None:
    _call("mount", "tmpfs", target, "tmpfs", _NO_SETUID | _NO_DEVICES, options)


def mount_proc() -> None:
    _call("mount", "proc", "/proc", "proc", _NO_SETUID | _NO_DEVICES | _NO_EXEC, None)


def bind(source: str, target: str) -> None:
    if os.path.isdir(source):
        os.makedirs(target, exist_ok=True)
    elif not os.path.exists(target):
        os.makedirs(os.path.dirname(target), exist_ok=True)
        Path(target).touch()
    _call("mount", source, target, None, _BIND | _RECURSIVE, None)


def make_read_only(target: str, *, recursive: bool) -> None:
    read_only_and_no_setuid = struct.pack("4Q", 1 | 2, 0, 0, 0)
    _call("mount_setattr", -100, target, 0x8000 if recursive else 0, read_only_and_no_setuid, 32)


def pivot_root(new_root: str, old_root: str) -> None:
    _call("pivot_root", new_root, old_root)
    os.chdir("/")


def detach(target: str) -> None:
    _call("umount2", target, 2)


def die_with_parent() -> None:
    _call("prctl", _PARENT_DEATH_SIGNAL, 9, 0, 0, 0)


def give_up_privileges() -> None:
    """Drop for good all capabilities, further namespaces in which to regain some, and some system calls."""
    Path("/proc/sys/user/max_user_namespaces").write_text("0")
    _call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _call("capset", struct.pack("Ii", 0x20080522, 0), bytes(24))
    program = ctypes.create_string_buffer(_system_call_filter())
    _call("prctl", _SECCOMP, 2, struct.pack("HP", len(program) // 8, ctypes.addressof(program)), 0, 0)


def _system_call_filter() -> bytes:
    def instruction(code: int, value: int, if_true: int = 0, if_false: int = 0) -> bytes:
        return struct.pack("HBBI", code, if_true, if_false, value)

    load, equal, at_least, finish = 0x20, 0x15, 0x35, 0x06
    call_number, architecture, first_argument = 0, 4, 16
    allow, refuse = instruction(finish, 0x7FFF0000), instruction(finish, 0x00050000 | errno.ENOSYS)
    x32_calls = 0x40000000
    program = [instruction(load, architecture), instruction(equal, _architecture()[1], if_true=1), refuse]
    program += [instruction(load, call_number), instruction(at_least, x32_calls, if_false=1), refuse]
    for name in sorted(_FORBIDDEN):
        program += [instruction(equal, _number(name), if_false=1), refuse]
    program += [instruction(equal, _number("socket"), if_true=1), allow, instruction(load, first_argument)]
    for family in _SOCKET_FAMILIES:
        program += [instruction(equal, family, if_false=1), allow]
    return b"".join([*program, refuse])
