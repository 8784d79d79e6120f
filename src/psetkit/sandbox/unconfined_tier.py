"""No confinement, and no limit but time: a warm parent for the author's own code, on any system that can fork."""

import os
import signal
import socket
import tempfile
from contextlib import suppress

from psetkit.sandbox import filesystem
from psetkit.sandbox.enclosure import Enclosure, job_folder, move_scratch
from psetkit.sandbox.forker import Forker
from psetkit.sandbox.protocol import WORK_FOLDER, Job, Limit, send
from psetkit.sandbox.starvation import Task, tasks_in_session


class Unconfined(Enclosure):
    """Gives a job a temporary folder and a process group of its own, and nothing more."""

    def begin(self, forker: Forker, link: socket.socket) -> None:
        super().begin(forker, link)
        self._folder = tempfile.mkdtemp(dir=self.setup.folder)
        send(link, os.fsencode(self._folder))

    def tasks(self) -> list[Task]:
        return tasks_in_session(self.forker.child)

    def police(self, tasks: list[Task]) -> Limit | None:
        return None

    def end(self) -> None:
        with suppress(OSError):
            os.killpg(self.forker.child, signal.SIGKILL)
        super().end()  # It may have no group of its own yet.
        filesystem.remove(self._folder)

    def meet_supervisor(self, link: socket.socket) -> None:
        with link:
            self._folder = job_folder(link)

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
