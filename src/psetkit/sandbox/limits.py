"""Set and watch one child's limits on memory, processes and disk."""

import resource
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from psetkit.sandbox.protocol import Limit
from psetkit.sandbox.starvation import Task

MEGABYTE = 2**20
MOST_OPEN_FILES = 1024

# What a cell must leave for the cells after it.
_SPARE_BYTES, _SPARE_FILES, _SPARE_TASKS = MEGABYTE // 4, 4, 3
_MUCH_MEMORY = 0.25
"""The share of the limit above which a job that ran out of memory is started again, to free it."""
_MEMORY_LEEWAY = 1.1
"""Lets the kernel's limit come first where it applies, since a `MemoryError` spares the process."""


class _Memory(NamedTuple):
    """What a process holds, in bytes."""

    resident: int
    data: int
    """Its private, writable memory, whether or not it has been touched."""


@dataclass
class Headroom:
    """What a child may use on top of what it inherits from the warm parent. The fields are the course's limits."""

    cell_seconds: float
    memory_mb: int
    disk_mb: int
    processes: int

    def __post_init__(self) -> None:
        self._inherited = _memory("self")

    def impose(self, *more: tuple[int, int]) -> None:
        """Set the limits that the kernel keeps for each process, and `more` that only one tier can use."""
        for kind, most in (
            (resource.RLIMIT_DATA, self._inherited.data + self.memory_mb * MEGABYTE),
            (resource.RLIMIT_NOFILE, MOST_OPEN_FILES),
            (resource.RLIMIT_CORE, 0),
            *more,
        ):
            ceiling = resource.getrlimit(kind)[1]
            allowed = most if ceiling == resource.RLIM_INFINITY else min(most, ceiling)
            resource.setrlimit(kind, (allowed, allowed))

    def used_up(self, free_bytes: int, free_files: int, tasks: int) -> Limit | None:
        """The resource of which a cell has left too little for the cells after it."""
        if free_bytes < _SPARE_BYTES or free_files < _SPARE_FILES:
            return "disk"
        return "processes" if self.leaves_too_few(tasks) else None

    def leaves_too_few(self, tasks: int) -> bool:
        """Whether so many processes and threads leave too few for later cells."""
        return self.processes - tasks < _SPARE_TASKS

    def holds_much_memory(self) -> bool:
        """Whether this process holds so much that later cells could run short."""
        return _memory("self").data - self._inherited.data > _MUCH_MEMORY * self.memory_mb * MEGABYTE

    def police(self, tasks: list[Task]) -> Limit | None:
        """Return the limit that the processes are over together, if any. The kernel limits only each one's memory."""
        most = self._inherited.resident + _MEMORY_LEEWAY * self.memory_mb * MEGABYTE
        processes = {task.process for task in tasks}
        if sum(_memory(process).resident for process in processes) <= most:
            return None
        return "memory" if sum(map(_proportional_bytes, processes)) > most else None


def _memory(process: int | str) -> _Memory:
    try:
        _, resident, _, _, _, data, _ = map(int, Path(f"/proc/{process}/statm").read_bytes().split())
    except OSError:
        return _Memory(0, 0)
    return _Memory(resident * resource.getpagesize(), data * resource.getpagesize())


def _proportional_bytes(process: int) -> int:
    """Resident bytes, with each shared page split among its users. Slower to find than the plain count."""
    try:
        kilobytes = Path(f"/proc/{process}/smaps_rollup").read_text().partition("Pss:")[2].split()[0]
        return 1024 * int(kilobytes)
    except (OSError, IndexError):
        return _memory(process).resident
