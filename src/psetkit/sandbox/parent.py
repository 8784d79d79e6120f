"""The warm parent: import the libraries once, then fork a confined child for each job.

Children inherit even its freed memory, so it never reads a job or a reply. It only hands on their socket.
"""

import gc
import json
import os
import select
import signal
import socket
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from psetkit.sandbox import filesystem, linux
from psetkit.sandbox.environment import environment_digest
from psetkit.sandbox.limits import Allowance

POLICE_SECONDS = 0.05


def main() -> None:
    setup = json.loads(sys.argv[1])
    requests = socket.socket(fileno=setup["socket"])
    try:
        filesystem.enter_bare_root(setup["empty"], setup["supplied"], setup["private"], setup["readable"])
    except OSError as error:
        requests.send(json.dumps({"cannot_confine": str(error)}).encode())
        return
    requests.send(json.dumps({"environment": environment_digest()}).encode())

    from psetkit.sandbox.warm_up import warm_shell
    from psetkit.sandbox.worker import work

    shell = warm_shell(setup["preload"])
    sys.argv = ["ipykernel_launcher.py"]
    gc.freeze()  # A child's collector would otherwise touch, and so copy, every page of the libraries.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        _, descriptors, _, _ = socket.recv_fds(requests, 1, 2)
        if not descriptors:
            return
        if os.fork() == 0:
            requests.close()
            channel, control = (socket.socket(fileno=descriptor) for descriptor in descriptors)
            supervise(channel, control, setup["limits"], lambda *given: work(shell, *given))
        for descriptor in descriptors:
            os.close(descriptor)


def supervise(
    channel: socket.socket,
    control: socket.socket,
    limits: dict[str, Any],
    work: Callable[[socket.socket, Allowance], None],
) -> NoReturn:
    """Start the child as process 1 of new namespaces, so that all it starts dies with it, and watch it."""
    report: dict[str, Any] = {}
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        allowance = Allowance(**limits)
        linux.unshare(
            linux.NEW_USERS
            | linux.NEW_MOUNTS
            | linux.NEW_PROCESSES
            | linux.NEW_NETWORK
            | linux.NEW_IPC
            | linux.NEW_HOSTNAME
        )
        child = os.fork()
        if child == 0:
            control.close()
            _run_child(lambda: work(channel, allowance))
        channel.close()
        ended = os.pidfd_open(child)
        # The grader closes `control` when it is done, when a cell is out of time, and when it dies.
        while not select.select([ended, control.fileno()], [], [], POLICE_SECONDS)[0]:
            if limit := allowance.police(child):
                report["limit"] = limit
                break
        os.kill(child, signal.SIGKILL)
        report["exit"] = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    except OSError as error:
        report["cannot_confine"] = str(error)
    finally:
        with suppress(OSError):
            control.send(json.dumps(report).encode())
        os._exit(0)


def _run_child(work: Callable[[], None]) -> NoReturn:
    try:
        linux.die_with_parent()
        os.setsid()
        work()
    except BaseException:
        traceback.print_exc(file=sys.__stderr__)
        os._exit(1)
    os._exit(0)
