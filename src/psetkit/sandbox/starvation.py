"""Measure the time that a job loses to a busy machine: while it is ready to run, and has no processor."""

import os
import time
from bisect import bisect_right
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Task(NamedTuple):
    """A thread, and the process that it belongs to."""

    process: int
    thread: int


class _Sample(NamedTuple):
    """The seconds that all threads had run, and had waited to, by some moment."""

    when: float
    ran: float
    waited: float


class Meter:
    """Adds up how long a job's threads have run, and waited to. Sample it often: a thread's counts die with it."""

    def __init__(self) -> None:
        self._cores = cores()
        self._kernel_counts = _counts(Task(os.getpid(), os.getpid())) is not None
        self._samples = [_Sample(time.monotonic(), 0, 0)]
        self._last: dict[Task, tuple[float, float]] = {}

    def sample(self, tasks: Iterable[Task]) -> None:
        """Add what these threads have run and waited since the last sample."""
        now, (then, ran, waited) = time.monotonic(), self._samples[-1]
        if self._kernel_counts:
            counts = {task: found for task in tasks if (found := _counts(task))}
            for task, (has_run, has_waited) in counts.items():
                had_run, had_waited = self._last.get(task, (0, 0))
                # The kernel counts a wait only when it ends, so a thread that gets no turn would seem to sleep.
                is_waiting = has_run == had_run and _is_runnable(task)
                all_waits = max(has_waited, had_waited + (now - then if is_waiting else 0))
                ran, waited = ran + max(has_run - had_run, 0), waited + all_waits - had_waited
                counts[task] = has_run, all_waits
            self._last = counts
        else:
            # Suppose that the job wanted a processor throughout, which can only give it more time.
            load = os.getloadavg()[0] if hasattr(os, "getloadavg") else 0
            share = self._cores / max(load, self._cores)
            ran, waited = ran + (now - then) * share, waited + (now - then) * (1 - share)
        self._samples.append(_Sample(now, ran, waited))

    def lost_in_last(self, seconds: float) -> float:
        """How many of the seconds before the latest sample an idle machine would have saved."""
        last = self._samples[-1]
        first = self._samples[max(bisect_right(self._samples, (last.when - seconds,)) - 1, 0)]
        return lost_seconds(last.when - first.when, last.ran - first.ran, last.waited - first.waited, self._cores)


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


def _is_runnable(task: Task) -> bool:
    """Whether a thread is running or waiting for a processor."""
    try:
        status = Path(f"/proc/{task.process}/task/{task.thread}/stat").read_bytes()
    except OSError:
        return False
    return status.rpartition(b")")[2].startswith(b" R")
