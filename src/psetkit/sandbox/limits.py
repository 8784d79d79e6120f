"""Set and watch one child's limits on memory, processes and disk."""

import resource
from dataclasses import dataclass
from pathlib import Path

from psetkit.sandbox.starvation import Task

MEGABYTE = 2**20
MOST_OPEN_FILES = 1024

# What a cell must leave for the cells after it.
_SPARE_BYTES, _SPARE_FILES, _SPARE_TASKS = MEGABYTE // 4, 4, 3
_MUCH_MEMORY = 0.25
"""The share of the limit above which a job that ran out of memory is started again, to free it."""
_MEMORY_LEEWAY = 1.1
"""Lets the kernel's limit come first where it applies, since a `MemoryError` spares the process."""


@dataclass
class Allowance:
    """What a child may use on top of what it inherits from the warm parent. The fields are the course's limits."""

    cell_seconds: float
    memory_mb: int
    disk_mb: int
    processes: int

    def __post_init__(self) -> None:
        self._inherited_resident, self._inherited_data = _memory("self")

    def impose(self, *more: tuple[int, int]) -> None:
        """Set the limits that the kernel keeps for each process, and `more` that only one tier can use."""
        for kind, most in (
            (resource.RLIMIT_DATA, self._inherited_data + self.memory_mb * MEGABYTE),
            (resource.RLIMIT_NOFILE, MOST_OPEN_FILES),
            (resource.RLIMIT_CORE, 0),
            *more,
        ):
            ceiling = resource.getrlimit(kind)[1]
            allowed = most if ceiling == resource.RLIM_INFINITY else min(most, ceiling)
            resource.setrlimit(kind, (allowed, allowed))

    def used_up(self, free_bytes: int, free_files: int, tasks: int) -> str | None:
        """The resource of which a cell has left too little for the cells after it."""
        if free_bytes < _SPARE_BYTES or free_files < _SPARE_FILES:
            return "disk"
        return "processes" if self.leaves_too_few(tasks) else None

    def leaves_too_few(self, tasks: int) -> bool:
        """Whether so many processes and threads leave too few for later cells."""
        return self.processes - tasks < _SPARE_TASKS

    def holds_much_memory(self) -> bool:
        return _memory("self")[1] - self._inherited_data > _MUCH_MEMORY * self.memory_mb * MEGABYTE

    def police(self, tasks: list[Task]) -> str | None:
        """Watch the child from outside, since the kernel limits each process's memory but not that of all together."""
        most = self._inherited_resident + _MEMORY_LEEWAY * self.memory_mb * MEGABYTE
        processes = {task.process for task in tasks}
        if sum(_memory(process)[0] for process in processes) > most and sum(map(_share, processes)) > most:
            return "memory"
        return None


def _memory(process: int | str) -> tuple[int, int]:
    """Resident bytes, and bytes of private data."""
    try:
        pages = Path(f"/proc/{process}/statm").read_text().split()
    except OSError:
        return 0, 0
    return int(pages[1]) * resource.getpagesize(), int(pages[5]) * resource.getpagesize()


def _share(process: int) -> int:
    """Resident bytes, with each shared page split among its users. Slower to find than the plain count."""
    try:
        return 1024 * int(Path(f"/proc/{process}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
    except (OSError, IndexError):
        return _memory(process)[0]
