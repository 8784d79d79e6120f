"""Time a job's steps, leaving out what a busy machine takes from them."""

import time
from collections.abc import Callable

GRACE_SECONDS = 2.0
"""How long an interrupted cell has to stop before it is killed."""
JOB_BUDGET_IN_CELLS = 60
"""A job may take as long as this many cells that each run to the time limit."""
MOST_STRETCH = 8
"""A step is starved if it has not had its time after this many times as long."""
_SHORTEST_WAIT_SECONDS = 0.05


class Starved(Exception):
    """The machine was too busy to show whether a step keeps to its limit."""


class JobClock:
    """The time that one job has left, over all of its attempts."""

    def __init__(self, cell_seconds: float) -> None:
        self.cell_seconds = cell_seconds
        self.deadline = time.monotonic() + JOB_BUDGET_IN_CELLS * max(cell_seconds, GRACE_SECONDS)

    @property
    def is_spent(self) -> bool:
        return time.monotonic() > self.deadline


class StepClock:
    """Interrupts one step at its limit, and says when to kill it. `lost_in_last` is asked only of a slow step."""

    def __init__(self, job: JobClock, lost_in_last: Callable[[float], float], interrupt: Callable[[], object]) -> None:
        self._job, self._lost_in_last, self._interrupt = job, lost_in_last, interrupt
        self.interrupted = False
        self._start(job.cell_seconds)

    def _start(self, seconds: float) -> None:
        """Begin a stretch of time: the step's own, or its grace once it has been interrupted."""
        self._began, self._allowed, self._lost = time.monotonic(), seconds, 0.0

    def patience(self) -> float:
        """How long to wait before asking again. Raises `TimeoutError` if the step must be killed, or `Starved`."""
        elapsed = time.monotonic() - self._began
        if elapsed - self._lost >= self._allowed:
            lost = self._lost_in_last(elapsed)
            self._job.deadline += lost - self._lost
            self._lost = lost
        left = self._allowed + self._lost - elapsed
        if left > 0:
            if elapsed > MOST_STRETCH * max(self._allowed, GRACE_SECONDS):
                raise Starved
            return max(left, _SHORTEST_WAIT_SECONDS)
        if self.interrupted:
            raise TimeoutError
        self.interrupted = True
        self._interrupt()
        self._start(GRACE_SECONDS)
        return GRACE_SECONDS
