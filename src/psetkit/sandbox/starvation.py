"""Measure the time that a job loses to a busy machine: while it is ready to run, and has no processor or no memory."""

import os
import time
from bisect import bisect_right
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_LEAST_SHARE_ASLEEP = 0.2
"""A thread that slept for less of the time between two samples is not asked why."""
_MAJOR_FAULTS = 9


class Task(NamedTuple):
    """A thread, and the process that it belongs to."""

    process: int
    thread: int


class _Sample(NamedTuple):
    """The seconds that all threads had run, and had waited to, by some moment."""

    when: float
    ran: float
    waited: float
    machine: "_Ticks"


class _Ticks(NamedTuple):
    """How long a machine's processors have worked, and how long its host has kept them from working."""

    worked: int = 0
    stolen: int = 0


class Meter:
    """Adds up how long a job's threads have run, and waited to. Sample it often: a thread's counts die with it."""

    def __init__(self) -> None:
        self._cores = cores()
        own = Task(os.getpid(), os.getpid())
        own_counts = _counts(own)
        self._kernel_counts = own_counts is not None
        self._samples = [_Sample(time.monotonic(), 0, 0, _Ticks())]
        # A supervisor that traces a job is sampled with it, and what it did for earlier jobs must not count.
        self._last: dict[Task, tuple[float, float]] = {own: own_counts} if own_counts else {}
        self._faults: dict[Task, int] = {}

    def sample(self, tasks: Iterable[Task]) -> None:
        """Add what these threads have run and waited since the last sample."""
        now, (then, ran, waited, _) = time.monotonic(), self._samples[-1]
        if self._kernel_counts:
            counts = {task: found for task in tasks if (found := _counts(task))}
            for task, (has_run, has_waited) in counts.items():
                had_run, had_waited = self._last.get(task, (0, 0))
                # The kernel counts a wait only when it ends, so a thread that gets no turn would seem to sleep.
                is_waiting = has_run == had_run and _is_runnable(task)
                all_waits = max(has_waited, had_waited + (now - then if is_waiting else 0))
                ran, waited = ran + max(has_run - had_run, 0), waited + all_waits - had_waited
                asleep = now - then - (has_run - had_run) - (all_waits - had_waited)
                if asleep > (now - then) * _LEAST_SHARE_ASLEEP and self._has_read_pages_in(task):
                    waited += asleep
                counts[task] = has_run, all_waits
            self._last = counts
        else:
            # Suppose that the job wanted a processor throughout, which can only give it more time.
            load = os.getloadavg()[0] if hasattr(os, "getloadavg") else 0
            share = self._cores / max(load, self._cores)
            ran, waited = ran + (now - then) * share, waited + (now - then) * (1 - share)
        self._samples.append(_Sample(now, ran, waited, _machine_ticks()))

    def _has_read_pages_in(self, task: Task) -> bool:
        """Whether a thread has waited for swap, or for a library on disk, since this was last asked."""
        before, self._faults[task] = self._faults.get(task), _major_faults(task)
        return before is not None and self._faults[task] > before

    def lost_in_last(self, seconds: float) -> float:
        """How many of the seconds before the latest sample an idle machine would have saved."""
        last = self._samples[-1]
        first = self._samples[max(bisect_right(self._samples, (last.when - seconds,)) - 1, 0)]
        elapsed, ran = last.when - first.when, last.ran - first.ran
        lost = lost_seconds(elapsed, ran, last.waited - first.waited, self._cores)
        # The first sample has no ticks, so that a short job need not read them.
        start = first if first is not self._samples[0] else self._samples[min(1, len(self._samples) - 1)]
        worked, stolen = last.machine.worked - start.machine.worked, last.machine.stolen - start.machine.stolen
        if worked <= 0 or stolen <= 0:
            return lost
        # Some kernels count stolen time as run, and some do not.
        return lost + min(ran * stolen / worked, (elapsed - lost) * stolen / (worked + stolen))


def lost_seconds(elapsed: float, ran: float, waited: float, cores: int) -> float:
    """The time lost by threads that together ran and waited so long. Waiting for each other loses nothing."""
    busy = min(elapsed, ran + waited)
    if busy <= 0:
        return 0
    cores_wanted = min((ran + waited) / busy, cores)
    return max(busy - ran / cores_wanted, 0)


def cores() -> int:
    """How many processors this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def all_processes() -> list[int]:
    """The processes that `/proc` shows; none on a system without it."""
    return [int(name) for name in os.listdir("/proc") if name.isdigit()] if os.path.isdir("/proc") else []


def tasks_of(processes: Iterable[int]) -> list[Task]:
    """The threads of these processes."""
    tasks = []
    for process in processes:
        with suppress(OSError):
            tasks += [Task(process, int(thread)) for thread in os.listdir(f"/proc/{process}/task")]
    return tasks


def tasks_in_session(leader: int) -> list[Task]:
    """The threads of a process and of all others in its session."""
    members = []
    for process in all_processes():
        with suppress(OSError):
            if os.getsid(process) == leader:
                members.append(process)
    return tasks_of(members)


def _counts(task: Task) -> tuple[float, float] | None:
    """The seconds that a thread has run, and has waited for a processor."""
    try:
        ran, waited, turns = Path(f"/proc/{task.process}/task/{task.thread}/schedstat").read_bytes().split()
    except (OSError, ValueError):
        return None
    return (int(ran) / 1e9, int(waited) / 1e9) if int(turns) else None  # A kernel that does not count gives zeros.


def _machine_ticks() -> _Ticks:
    """Read the first line of `/proc/stat`."""
    try:
        with open("/proc/stat", "rb") as counts:
            user, nice, system, _, _, interrupts, soft_interrupts, stolen = map(int, counts.readline().split()[1:9])
    except (OSError, ValueError):
        return _Ticks()
    return _Ticks(user + nice + system + interrupts + soft_interrupts, stolen)


def _status(task: Task) -> list[bytes]:
    """The fields of a thread's `stat` from its state on; none if it is gone."""
    try:
        return Path(f"/proc/{task.process}/task/{task.thread}/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return []


def _major_faults(task: Task) -> int:
    """How many of a thread's pages have had to be read from disk."""
    return int(fields[_MAJOR_FAULTS]) if (fields := _status(task)) else 0


def _is_runnable(task: Task) -> bool:
    """Whether a thread is running or waiting for a processor."""
    return _status(task)[:1] == [b"R"]
