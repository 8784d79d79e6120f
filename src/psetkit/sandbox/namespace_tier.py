"""The first tier: each job has namespaces of its own, for files, processes and the network."""

import os
import resource
import signal
import socket
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

from psetkit.sandbox import filesystem, linux, seccomp
from psetkit.sandbox.enclosure import Enclosure
from psetkit.sandbox.filesystem import MOST_FILES, SCRATCH, WRITABLE
from psetkit.sandbox.limits import MEGABYTE
from psetkit.sandbox.protocol import SUPPLIED_FOLDER, WORK_FOLDER, Job, Limit, Setup
from psetkit.sandbox.seccomp import ALLOW, Argument, Rule, refuse
from psetkit.sandbox.starvation import Task, all_processes, tasks_of

NOBODY = 65534
_OLD_ROOT = "/.old"

# What each file that a job is given may take on top of its size: a part of a page, and the folders above it.
_PAGE_BYTES, _FILES_PER_ENTRY = 4096, 8

_FILTER = (
    # Namespaces do not cover these: they reach the user's keyring, or take memory that no limit counts.
    Rule("add_key request_key keyctl memfd_create memfd_secret shmget msgget semget", refuse()),
    Rule("io_uring_setup bpf perf_event_open userfaultfd syslog", refuse()),
    # Unix, IPv4, IPv6 and netlink stay inside the network namespace. Others, such as vsock, need not.
    Rule("socket", ALLOW, (Argument(0, (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK)),)),
    Rule("socket", refuse()),
)


class Namespaces(Enclosure):
    """Confines a job in namespaces. The child is process 1 of its own, so all that it starts dies with it."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._filter = seccomp.compile_filter(_FILTER, otherwise=ALLOW)
        shown, hidden = filesystem.shown_and_hidden(setup.private, setup.readable)
        os.mkdir(empty := f"{setup.folder}/empty")
        _enter_bare_root(empty, shown | {SUPPLIED_FOLDER: self.supplied}, hidden)

    def warming_up(self) -> AbstractContextManager[None]:
        return nullcontext()  # The parent has a `/scratch` of its own.

    def house_supervisor(self) -> None:
        """Go on as process 1 of a namespace, inside which each job's will lie. So no job outlives the supervisor."""
        super().house_supervisor()
        linux.unshare(linux.NEW_USERS | linux.NEW_MOUNTS | linux.NEW_PROCESSES)
        if os.fork():
            os._exit(0)
        linux.mount_proc()
        # In a new user namespace, a job would regain capabilities.
        Path("/proc/sys/user/max_user_namespaces").write_text("0")

    def fork(self) -> int:
        return linux.fork_as_process_one()

    def tasks(self) -> list[Task]:
        return tasks_of(set(all_processes()) - {os.getpid(), self.forker.process})

    def enter(self, job: Job) -> None:
        linux.unshare(linux.NEW_MOUNTS | linux.NEW_NETWORK | linux.NEW_IPC | linux.NEW_HOSTNAME)
        linux.mount_proc()
        linux.start_loopback()
        _mount_scratch(job, self.allowance.disk_mb)
        filesystem.lay_out(job, WORK_FOLDER, SUPPLIED_FOLDER)
        self.allowance.impose((resource.RLIMIT_NPROC, self.allowance.processes + 1))  # The kernel counts the forker.
        linux.give_up_privileges()
        seccomp.install(self._filter)

    def used_up(self) -> Limit | None:
        disk = os.statvfs(SCRATCH)
        # Counting is slow, and few jobs have ever started enough threads to need it.
        tasks = linux.newest_task_id()
        if self.allowance.leaves_too_few(tasks):
            tasks = len(tasks_of(all_processes()))
        return self.allowance.used_up(disk.f_bavail * disk.f_frsize, disk.f_favail, tasks)

    def stop_others(self) -> None:
        with suppress(OSError):
            os.kill(-1, signal.SIGKILL)  # This process is spared, as process 1.


def _enter_bare_root(empty_folder: str, shown: dict[str, str], hidden: set[str]) -> None:
    """Leave the machine's files for a read-only root that has only the `shown` paths, less the `hidden` ones."""
    as_root = os.geteuid() == 0
    linux.unshare(linux.NEW_MOUNTS | (0 if as_root else linux.NEW_USERS))
    os.umask(0o022)
    linux.mount_memory(empty_folder)
    os.mkdir(empty_folder + _OLD_ROOT)
    linux.pivot_root(empty_folder, empty_folder + _OLD_ROOT)
    # Outer paths first: an environment may lie inside the course folder, which may lie inside a shown one.
    for path in sorted({*shown, *hidden}, key=lambda path: path.count("/")):
        if path in hidden:
            if os.path.isdir(path):
                linux.mount_memory(path)
        elif not (os.path.exists(path) and os.path.samefile(path, _OLD_ROOT + shown[path])):
            linux.bind(_OLD_ROOT + shown[path], os.path.realpath(path))
    filesystem.furnish("", linux.INNER_USER, linux.INNER_USER)
    for top in os.listdir("/"):
        if os.path.join("/", top) != _OLD_ROOT:
            linux.bind(f"/{top}", f"/{top}")
            linux.make_read_only(f"/{top}", recursive=True)
    # The kernel mounts a child's own /proc only on top of a whole one.
    linux.bind(f"{_OLD_ROOT}/proc", "/proc")
    linux.detach(_OLD_ROOT)
    os.rmdir(_OLD_ROOT)
    linux.make_read_only("/", recursive=False)
    linux.mount_memory(SCRATCH, "mode=777")
    if as_root:
        # Root is exempt from the limit on processes.
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)


def _mount_scratch(job: Job, disk_mb: int) -> None:
    """Give one child its own work folder, /tmp and home, which share one limit and vanish with it."""
    entries = len(job.own_files) + len(job.supplied) + len(job.links)
    size = disk_mb * MEGABYTE + filesystem.copied_bytes(job, SUPPLIED_FOLDER) + _PAGE_BYTES * entries
    linux.mount_memory(SCRATCH, f"size={size},nr_inodes={MOST_FILES + _FILES_PER_ENTRY * entries}")
    os.mkdir(f"{SCRATCH}/home")
    for target in WRITABLE:
        if target != SCRATCH:
            os.mkdir(own := f"{SCRATCH}/{os.path.basename(target)}")
            for installed in os.listdir(target):  # Python itself may be installed below /tmp.
                linux.bind(f"{target}/{installed}", f"{own}/{installed}")
            linux.bind(own, target)
