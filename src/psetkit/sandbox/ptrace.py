"""Read and change the system call at which a traced thread has stopped."""

import ctypes
import errno
import os
import platform
import struct
from typing import NamedTuple

from psetkit.sandbox import linux, system_calls

NEW_TASK_EVENTS, FILTER_EVENT = (1, 2, 3), 7
RETURN_STOP = 0x85
"""The signal that is reported when a call returns."""
ANY_TASK = 0x40000000
"""The flag with which `waitpid` also reports threads."""
TRACED_TASK = -0x80000000
"""The flag with which it reports whatever is traced, and no other child that `fork` made."""

_CONTINUE, _CONTINUE_TO_RETURN = 7, 24
_GET_EVENT, _GET_REGISTERS, _SET_REGISTERS, _SEIZE = 0x4201, 0x4204, 0x4205, 0x4206
# Mark returns; report forks, vforks, clones, programs and the filter's stops; kill all if the tracer dies.
_OPTIONS = 0x1 | 0x2 | 0x4 | 0x8 | 0x10 | 0x80 | 0x100000
_GENERAL_REGISTERS, _ARM_CALL_NUMBER = 1, 0x404
_RED_ZONE_BYTES, _LONGEST_PATH_BYTES = 128, 4096


class _Layout(NamedTuple):
    """How many general registers a processor has, and the places among them of the parts of a call."""

    registers: int
    number: int
    arguments: tuple[int, ...]
    result: int
    stack: int


_IS_ARM = platform.machine() == "aarch64"
_ARM = _Layout(registers=34, number=8, arguments=(0, 1, 2, 3, 4, 5), result=0, stack=31)
_X86 = _Layout(registers=27, number=15, arguments=(14, 13, 12, 7, 9, 8), result=10, stack=19)
_LAYOUT = _ARM if _IS_ARM else _X86


def seize(process: int) -> None:
    """Trace a child, and every process and thread that it will start."""
    linux.call("ptrace", _SEIZE, process, 0, _OPTIONS)


def resume(thread: int, signal: int = 0, *, until_return: bool = False) -> None:
    """Let a stopped thread go on, with a signal if one is given, and perhaps stop again when its call returns."""
    linux.call("ptrace", _CONTINUE_TO_RETURN if until_return else _CONTINUE, thread, 0, signal)


def new_task(thread: int) -> int:
    """The id of the process or thread that this one has just started."""
    task = ctypes.c_ulong()
    linux.call("ptrace", _GET_EVENT, thread, 0, ctypes.addressof(task))
    return task.value


class Call:
    """A stopped thread's system call. The job's other threads can still change its memory, but not its arguments."""

    def __init__(self, thread: int) -> None:
        self.thread = thread
        self._registers = (ctypes.c_long * _LAYOUT.registers)()
        self._transfer(_GET_REGISTERS, _GENERAL_REGISTERS, self._registers)
        self.name = system_calls.names().get(self._registers[_LAYOUT.number], "")
        self.arguments: list[int] = [self._registers[place] for place in _LAYOUT.arguments]
        self._free_stack = self._registers[_LAYOUT.stack] - _RED_ZONE_BYTES

    def integer(self, place: int) -> int:
        """An argument of type `int`, of which the kernel ignores the upper half."""
        return ctypes.c_int(self.arguments[place]).value

    def path(self, place: int) -> str:
        """The path that an argument points to."""
        return os.fsdecode(self.read(place, _LONGEST_PATH_BYTES).partition(b"\0")[0])

    def folder(self, place: int | None = None) -> str:
        """Where a relative path starts: the open folder that an argument names, or else the working folder."""
        number = linux.WORKING_FOLDER if place is None else self.integer(place)
        return f"/proc/{self.thread}/" + ("cwd" if number == linux.WORKING_FOLDER else f"fd/{number}")

    def read(self, place: int, size: int) -> bytes:
        """Up to `size` of the bytes that an argument points to."""
        memory = self._memory(self.arguments[place])
        try:
            return os.read(memory, size)
        finally:
            os.close(memory)

    def write(self, address: int, content: bytes) -> None:
        """Write into the thread's memory."""
        memory = self._memory(address)
        try:
            os.write(memory, content)
        finally:
            os.close(memory)

    def _memory(self, address: int) -> int:
        """Open the thread's memory at an address."""
        if address <= 0:
            raise OSError(errno.EFAULT, "bad address")
        memory = os.open(f"/proc/{self.thread}/mem", os.O_RDWR)
        os.lseek(memory, address, os.SEEK_SET)
        return memory

    def replace_paths(self, paths: dict[int, str]) -> dict[int, int]:
        """Point arguments at other paths, kept below the thread's stack. Returns what `restore` must put back."""
        for place, path in paths.items():
            content = os.fsencode(path) + b"\0"
            self._free_stack -= len(content)
            self.write(self._free_stack, content)
            self._registers[_LAYOUT.arguments[place]] = self._free_stack
        self._transfer(_SET_REGISTERS, _GENERAL_REGISTERS, self._registers)
        return {place: self.arguments[place] for place in paths}

    def restore(self, arguments: dict[int, int]) -> None:
        """Put arguments back as the call returns, since compiled code counts on finding them unchanged."""
        for place, value in arguments.items():
            if _LAYOUT.arguments[place] != _LAYOUT.result:
                self._registers[_LAYOUT.arguments[place]] = value
        self._transfer(_SET_REGISTERS, _GENERAL_REGISTERS, self._registers)

    @property
    def result(self) -> int:
        """What the call gives, once it is returning."""
        return int(self._registers[_LAYOUT.result])

    def set_result(self, result: int) -> None:
        self._registers[_LAYOUT.result] = result
        self._transfer(_SET_REGISTERS, _GENERAL_REGISTERS, self._registers)

    def skip(self, result: int) -> None:
        """Return this from the call, without making it."""
        if _IS_ARM:
            self._transfer(_SET_REGISTERS, _ARM_CALL_NUMBER, ctypes.c_int(-1))
        else:
            self._registers[_LAYOUT.number] = -1
        self.set_result(result)

    def _transfer(self, request: int, kind: int, buffer: "ctypes.Array[ctypes.c_long] | ctypes.c_int") -> None:
        """Read or write a set of registers."""
        span = ctypes.create_string_buffer(struct.pack("PN", ctypes.addressof(buffer), ctypes.sizeof(buffer)))
        linux.call("ptrace", request, self.thread, kind, ctypes.addressof(span))
