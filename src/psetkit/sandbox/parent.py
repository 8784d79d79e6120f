"""The warm parent: import the libraries once, then hand each job to a supervisor that is forked from it.

Children inherit even its freed memory, so it never reads a job or a reply. It only hands on their sockets.
"""

import gc
import json
import os
import signal
import socket
import sys
import threading
from functools import partial
from pathlib import Path

from psetkit.sandbox import linux
from psetkit.sandbox.enclosure import Enclosure
from psetkit.sandbox.environment import environment_digest
from psetkit.sandbox.forker import Work
from psetkit.sandbox.protocol import Job, Setup, Tier, describe_failure, hear, receive_sockets, send_sockets, tell
from psetkit.sandbox.supervisor import supervise

_JOBS_BEFORE_HUGE_PAGES = 10
"""Moving to huge pages takes as long as it saves in dozens of jobs, so a short command is spared it."""


def main() -> None:
    """Enter the tier, greet the grader, warm up, and hand on each pair of sockets that arrives."""
    setup = Setup(**json.loads(sys.argv[1]))
    requests = socket.socket(fileno=setup.requests)
    os.set_inheritable(setup.requests, False)
    os.set_inheritable(setup.lifeline, False)
    try:
        enclosure = _enclosure(setup)
        obstacle = _try_a_job(enclosure, requests)
    except OSError as error:
        obstacle = describe_failure(error)
    if obstacle:
        tell(requests, obstacle=obstacle)
        return
    tell(requests, environment=environment_digest())

    gc.disable()  # Nearly all that an import makes is kept, so collecting would only slow it.
    with enclosure.warming_up():
        from psetkit.sandbox.warm_up import warm_shell
        from psetkit.sandbox.worker import work

        shell = warm_shell(setup.preload)
    sys.argv = ["ipykernel_launcher.py"]
    gc.freeze()  # A child's collector would otherwise touch, and so copy, every page of the libraries.
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    supervisors, jobs_started = _Supervisors(enclosure, requests, partial(work, shell, enclosure)), 0
    while job := receive_sockets(requests):
        supervisors.hand_over(job)
        jobs_started += 1
        if jobs_started == _JOBS_BEFORE_HUGE_PAGES and setup.tier != Tier.UNCONFINED:
            linux.move_heap_to_huge_pages()
            supervisors.dismiss()  # Only new ones have the huge pages.


def _enclosure(setup: Setup) -> Enclosure:
    """Enter the tier's enclosure. Only that tier is imported: the others may need what this system lacks."""
    if setup.tier == Tier.NAMESPACES:
        from psetkit.sandbox.namespace_tier import Namespaces

        return Namespaces(setup)
    if setup.tier == Tier.LANDLOCK:
        from psetkit.sandbox.landlock_tier import Landlocked

        return Landlocked(setup)
    from psetkit.sandbox.unconfined_tier import Unconfined

    return Unconfined(setup)


class _Supervisors:
    """Hands each job to an idle supervisor, and forks another if there is none."""

    def __init__(self, enclosure: Enclosure, requests: socket.socket, work: Work) -> None:
        self._enclosure, self._requests, self._work = enclosure, requests, work
        self._sockets: list[socket.socket] = []

    def hand_over(self, job: list[socket.socket]) -> None:
        """Send the job's sockets on, and close them here."""
        for supervisor in list(self._sockets):
            try:
                if supervisor.recv(1, socket.MSG_DONTWAIT):
                    send_sockets(supervisor, job)
                    break
            except BlockingIOError:
                continue
            except OSError:
                pass
            self._sockets.remove(supervisor)
            supervisor.close()
        else:
            send_sockets(self._fork(job), job)
        for each in job:
            each.close()

    def dismiss(self) -> None:
        """Have each supervisor end, once it has seen its job through."""
        while self._sockets:
            self._sockets.pop().close()

    def _fork(self, job: list[socket.socket]) -> socket.socket:
        ours, theirs = socket.socketpair()
        with theirs:
            if os.fork() == 0:
                for each in (ours, self._requests, *job, *self._sockets):
                    each.close()
                supervise(self._enclosure, theirs, self._work)
        self._sockets.append(ours)
        return ours


def _try_a_job(enclosure: Enclosure, requests: socket.socket) -> str | None:
    """Run a small job from start to end, and return what stopped it. Some systems refuse only a late step."""

    def trial(channel: socket.socket) -> None:
        enclosure.enter(Job((), own_files={"given": b"given"}))
        Path("made").write_bytes(Path("given").read_bytes() + Path(__file__).read_bytes())
        thread = threading.Thread()
        thread.start()
        thread.join()
        enclosure.used_up()
        tell(channel, ready=True)

    channel, their_channel = socket.socketpair()
    control, their_control = socket.socketpair()
    with channel, control:
        supervisors = _Supervisors(enclosure, requests, trial)
        supervisors.hand_over([their_channel, their_control])
        supervisors.dismiss()
        outcome = hear(channel)
        hear(control)  # That it has started.
        report = hear(control)
        os.wait()
    if failure := report.get("failed") or outcome.get("failed"):
        return failure
    return None if outcome else f"a trial job ended with {report}"
