"""No confinement, and no limit but time: a warm parent for the author's own code, on any system that can fork."""

import os
import signal
import tempfile
from contextlib import suppress

from psetkit.sandbox import filesystem
from psetkit.sandbox.enclosure import Enclosure, move_scratch
from psetkit.sandbox.protocol import WORK_FOLDER, Job, Limit
from psetkit.sandbox.starvation import Task, tasks_in_session


class Unconfined(Enclosure):
    """Gives a job a temporary folder and a process group of its own, and nothing more."""

    def _before_fork(self) -> None:
        self._folder = tempfile.mkdtemp(dir=self.setup.folder)

    def tasks(self) -> list[Task]:
        return tasks_in_session(self.child)

    def police(self, tasks: list[Task]) -> Limit | None:
        return None

    def end(self) -> None:
        with suppress(OSError):
            os.killpg(self.child, signal.SIGKILL)
        with suppress(ChildProcessError):
            if self.exit_code() is None:
                os.kill(self.child, signal.SIGKILL)  # It may have no group of its own yet.
                os.waitpid(self.child, 0)
        filesystem.remove(self._folder)

    def enter(self, job: Job) -> None:
        move_scratch(self._folder)
        os.mkdir(self._folder + WORK_FOLDER)
        filesystem.lay_out(job, self._folder + WORK_FOLDER, self.supplied)

    def used_up(self) -> Limit | None:
        return None

    def stop_others(self) -> None:
        handler = signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.killpg(os.getpid(), signal.SIGTERM)
        signal.signal(signal.SIGTERM, handler)
