"""The second tier, which needs no privilege: Landlock guards files, seccomp the rest, and a tracer fills the gaps."""

import errno
import os
import resource
import select
import shutil
import signal
import socket
from contextlib import suppress
from pathlib import Path

from psetkit.sandbox import filesystem, landlock, linux, seccomp
from psetkit.sandbox.allowed_calls import FILTER
from psetkit.sandbox.enclosure import Enclosure, job_folder
from psetkit.sandbox.filesystem import DEVICES, LARGEST_COPIED_BYTES, MOST_FILES, WRITABLE
from psetkit.sandbox.forker import Forker
from psetkit.sandbox.limits import MEGABYTE
from psetkit.sandbox.private_root import MACHINE_FACTS, PrivateRoot
from psetkit.sandbox.protocol import WORK_FOLDER, Job, Limit, Setup, receive_sockets, send, send_sockets
from psetkit.sandbox.starvation import Task
from psetkit.sandbox.tracer import Tracer

_USED_UP, _STOP_OTHERS = b"u", b"s"
"""The child's two questions. Each answer is two bytes: a place in `_RESOURCES`, and whether a socket was refused."""
_RESOURCES: tuple[Limit | None, ...] = (None, "disk", "processes")


class Landlocked(Enclosure):
    """Confines a job with no privilege. The supervisor traces all its processes, which die if the supervisor does."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._shown, self._hidden = filesystem.shown_and_hidden([*setup.private, setup.folder], setup.readable)
        hidden = {Path(folder).resolve() for folder in self._hidden if os.path.exists(folder)}
        self._filter = seccomp.compile_filter(FILTER, otherwise=seccomp.refuse())
        # A job's rules add to the parent's, which hide the rest already. So they need only go around the other jobs.
        self._grants_of_a_job = self._grants(hidden={Path(setup.folder)})
        os.umask(0o022)
        # The libraries must warm up with the files that a job will have, or they would count on the machine's fonts.
        landlock.restrict([*self._grants(hidden), (setup.folder, landlock.OWN), ("/proc", landlock.READ_AND_WRITE)])

    def _grants(self, hidden: set[Path]) -> list[landlock.Grant]:
        """Grants to use the devices, and to read all that is shown but for the hidden folders."""
        grants = [grant for path in set(self._shown.values()) for grant in landlock.reading(Path(path), hidden)]
        return grants + [(device, landlock.READ_AND_WRITE) for device in DEVICES]

    def house_supervisor(self) -> None:
        super().house_supervisor()
        self._largest_file = self.allowance.disk_mb * MEGABYTE + LARGEST_COPIED_BYTES
        linux.adopt_orphans()

    def begin(self, forker: Forker, link: socket.socket) -> None:
        super().begin(forker, link)
        # A full disk would look like a job that went over its limit.
        if shutil.disk_usage(self.setup.folder).free < self.allowance.disk_mb * MEGABYTE:
            where = os.path.dirname(self.setup.folder)
            raise OSError(errno.ENOSPC, f"{where} has less free space than a job's {self.allowance.disk_mb} MB")
        self._root = PrivateRoot(self.setup.folder, self.supplied, self.warm_scratch, self._shown, self._hidden)
        self._given: tuple[int, int] | None = None
        """The bytes and the files that the job started with."""
        self._unused, their_end = socket.socketpair()
        """While this is open, the job has used nothing, and the child need not ask what it has used up."""
        with their_end:
            processes = self.allowance.processes
            self._tracer = Tracer(forker.child, self._root, processes, self._largest_file, self._unused.close)
            send(link, os.fsencode(self._root.path))
            send_sockets(link, [their_end])
        link.setblocking(False)
        self.questions = self._to_child = link

    def attend(self) -> None:
        self._tracer.attend()

    def answer(self) -> None:
        question = b""
        with suppress(OSError):
            question = self._to_child.recv(1)
        if not question:
            self.questions = None
            return
        if question == _STOP_OTHERS:
            self._tracer.signal_others(signal.SIGKILL)
        # The first question comes before any cell has run.
        self._given = self._given or self._root.usage([])
        tasks = self.tasks()
        used_up = self.allowance.used_up(*self._disk_left(tasks), len(tasks))
        with suppress(OSError):
            self._to_child.send(bytes([_RESOURCES.index(used_up), self._tracer.refused_socket]))
        self._tracer.refused_socket = False

    def tasks(self) -> list[Task]:
        return self._tracer.tasks()

    def helpers(self) -> list[Task]:
        return [Task(os.getpid(), os.getpid())]

    def police(self, tasks: list[Task]) -> Limit | None:
        return "disk" if min(self._disk_left(tasks)) < 0 else super().police(tasks)

    def _disk_left(self, tasks: list[Task]) -> tuple[int, int]:
        """How many more bytes and files the job may write."""
        most_bytes = self.allowance.disk_mb * MEGABYTE
        if self._given is None or self._tracer.has_only_read:
            return most_bytes, MOST_FILES
        given_bytes, given_files = self._given
        held_bytes, held_files = self._root.usage({task.process for task in tasks})
        return most_bytes + given_bytes - held_bytes, MOST_FILES + given_files - held_files

    def end(self) -> None:
        self._tracer.kill_all()
        self.forker.wait()
        self._unused.close()
        filesystem.remove(self._root.path)

    def meet_supervisor(self, link: socket.socket) -> None:
        self._to_supervisor, self._folder = link, job_folder(link)
        (self._unused,) = receive_sockets(link)

    def enter(self, job: Job) -> None:
        filesystem.lay_out(job, self._folder + WORK_FOLDER, self.supplied)
        self._ask(_USED_UP)  # The supervisor notes the size of what the job was given.
        # The kernel's limit on processes counts all of the user's and none of root's, so the tracer keeps that one.
        self.allowance.impose((resource.RLIMIT_FSIZE, self._largest_file))
        readable = [self._folder, self.supplied, f"/proc/{os.getpid()}", *MACHINE_FACTS]
        own = [(path, landlock.READ) for path in readable] + [(self._folder + path, landlock.OWN) for path in WRITABLE]
        landlock.restrict([*self._grants_of_a_job, *own])
        linux.give_up_privileges()
        seccomp.install(self._filter)
        _require_tracing()
        socket.has_ipv6 = False  # Or importing urllib3 would try a socket, and put the job's lost points in doubt.

    def used_up(self) -> Limit | None:
        is_worth_asking = select.select([self._unused], [], [], 0)[0]
        return self._ask(_USED_UP) if is_worth_asking else None

    def stop_others(self) -> None:
        self._ask(_STOP_OTHERS)

    def _ask(self, question: bytes) -> Limit | None:
        """Put a question to the supervisor, and return the resource that the job has used up."""
        self._to_supervisor.send(question)
        resource_place, refused_socket = self._to_supervisor.recv(2)
        self.refused_socket = bool(refused_socket)
        return _RESOURCES[resource_place]


def _require_tracing() -> None:
    """Fail unless the tracer can both translate a path and refuse a call."""
    os.chdir(WORK_FOLDER)
    try:
        os.kill(os.getppid(), 0)
    except ProcessLookupError:
        return
    raise OSError(errno.ENOSYS, "the tracer cannot refuse a system call")
