"""The warm parent: import the libraries once, then fork a supervisor and a child for each job.

Children inherit even its freed memory, so it never reads a job or a reply. It only hands on their socket.
"""

import gc
import json
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from psetkit.sandbox import linux
from psetkit.sandbox.enclosure import Enclosure
from psetkit.sandbox.environment import environment_digest
from psetkit.sandbox.protocol import Job, Setup, Tier, hear, tell
from psetkit.sandbox.supervisor import describe_failure, supervise

_JOBS_BEFORE_HUGE_PAGES = 10
"""Moving to huge pages takes as long as it saves in dozens of jobs, so a short command is spared it."""


def main() -> None:
    """Enter the tier, greet the grader, warm up, and start a supervisor for each pair of sockets that arrives."""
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
    jobs_started = 0
    while descriptors := socket.recv_fds(requests, bufsize=1, maxfds=2)[1]:
        channel, control = (socket.socket(fileno=descriptor) for descriptor in descriptors)
        _fork_supervisor(enclosure, requests, channel, control, lambda channel: work(shell, enclosure, channel))
        jobs_started += 1
        if jobs_started == _JOBS_BEFORE_HUGE_PAGES and setup.tier != Tier.UNCONFINED:
            linux.move_heap_to_huge_pages()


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


def _fork_supervisor(
    enclosure: Enclosure,
    requests: socket.socket,
    channel: socket.socket,
    control: socket.socket,
    work: Callable[[socket.socket], None],
) -> int:
    """Fork a supervisor, whose child calls `work`. Returns its process id."""
    with channel, control:
        if (supervisor := os.fork()) == 0:
            requests.close()
            supervise(enclosure, channel, control, work)
    return supervisor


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
        supervisor = _fork_supervisor(enclosure, requests, their_channel, their_control, trial)
        outcome = hear(channel)
        hear(control)  # That it has started.
        report = hear(control)
        os.waitpid(supervisor, 0)
    if failure := report.get("failed") or outcome.get("failed"):
        return failure
    return None if outcome else f"a trial job ended with {report}"
