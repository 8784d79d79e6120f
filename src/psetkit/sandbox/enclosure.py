"""What each tier does for a job: in the warm parent, in the supervisor and its forker, and in the child."""

import os
import signal
import socket
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from psetkit.sandbox.filesystem import SCRATCH
from psetkit.sandbox.forker import Forker
from psetkit.sandbox.limits import Headroom
from psetkit.sandbox.protocol import Job, Limit, Setup, receive
from psetkit.sandbox.starvation import Task


class Enclosure(ABC):
    """A tier's confinement. The warm parent makes it before importing any library; each process has a forked copy."""

    questions: socket.socket | None = None
    """Where the supervisor must listen for its child, and then call `answer`."""
    refused_socket = False
    """In the child, after `used_up`: whether the step asked for a socket that the first tier would have given."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.supplied = f"{setup.folder}/supplied"
        self.warm_scratch = f"{setup.folder}/warm"
        """What the warm parent has for `/scratch`, where it cannot mount one."""

    def warming_up(self) -> AbstractContextManager[None]:
        """Surround the warm parent's imports."""
        return _scratch_in(self.warm_scratch)

    # In the supervisor, once.

    def house_supervisor(self) -> None:
        """Make what the supervisor's jobs will share."""
        self.allowance = Headroom(**self.setup.limits)

    # In the forker.

    def fork(self) -> int:
        """Start a child. Like `os.fork`, this returns in both processes."""
        return os.fork()

    # In the supervisor, for each job.

    def begin(self, forker: Forker, link: socket.socket) -> None:
        """Take charge of the forker's new child, which has the other end of the `link`."""
        self.forker = forker

    def attend(self) -> None:  # noqa: B027
        """Deal with any of the job's processes that are waiting for the supervisor."""

    def answer(self) -> None:
        """Answer what the child has asked on `questions`."""
        raise NotImplementedError("this tier's child asks no questions")

    @abstractmethod
    def tasks(self) -> list[Task]:
        """The job's threads."""

    def helpers(self) -> list[Task]:
        """Any other threads that the job has to wait for."""
        return []

    def police(self, tasks: list[Task]) -> Limit | None:
        """Check the job from outside, and return the limit for which it must be killed, if any."""
        return self.allowance.police(tasks)

    def end(self) -> None:
        """Kill whatever is left of the job, wait until it has gone, and delete its files."""
        self.forker.signal_child(signal.SIGKILL)
        self.forker.wait()

    # In the child.

    def meet_supervisor(self, link: socket.socket) -> None:
        """Take what `begin` sends, before the job is read."""
        link.close()

    @abstractmethod
    def enter(self, job: Job) -> None:
        """Lay out the job's files, and give up everything else."""

    @abstractmethod
    def used_up(self) -> Limit | None:
        """The resource of which a cell has left too little for the cells after it."""

    @abstractmethod
    def stop_others(self) -> None:
        """End the processes that the cells have started."""


def job_folder(link: socket.socket) -> str:
    """In a child: wait for the supervisor to name its folder. End if that fails, since the supervisor says why."""
    try:
        return os.fsdecode(receive(link))
    except (EOFError, ConnectionError):
        os._exit(1)


def move_scratch(folder: str) -> None:
    """Point the environment's variables at a real folder, for a process that has no `/scratch`."""
    os.makedirs(f"{folder}/home", exist_ok=True)
    for name, value in os.environ.items():
        if value == SCRATCH or value.startswith(f"{SCRATCH}/"):
            os.environ[name] = folder + value.removeprefix(SCRATCH)
    os.environ["TMPDIR"] = folder


@contextmanager
def _scratch_in(folder: str) -> Iterator[None]:
    """Use a real folder for `/scratch` meanwhile, and then put the variables back."""
    before = dict(os.environ)
    move_scratch(folder)
    moved = {name for name, value in os.environ.items() if before.get(name) != value}
    yield
    del os.environ["TMPDIR"]
    os.environ.update({name: before[name] for name in moved & before.keys()})
    tempfile.tempdir = None
