"""A supervisor: for one job after another, have a child forked, watch it from outside, and say how it ended."""

import os
import select
import signal
import socket
import time
from contextlib import suppress
from typing import NoReturn

from psetkit.sandbox.enclosure import Enclosure
from psetkit.sandbox.forker import Forker, Work
from psetkit.sandbox.protocol import Notice, describe_failure, hear, receive_sockets, tell
from psetkit.sandbox.starvation import Meter

POLICE_SECONDS = 0.05
_REST_PER_ROUND = 5
"""After a slow round of policing, it rests this many times as long."""
_MOST_SIGNALS = 4096


def supervise(enclosure: Enclosure, parent: socket.socket, work: Work) -> NoReturn:
    """Call `work` in a new child for each job that the warm parent sends, and send it a byte when ready for the next.

    A job is two sockets to the grader: the child's `channel`, and this process's `control`. Any fault ends the process.
    """
    try:
        supervisor, failure = None, ""
        try:
            supervisor = _Supervisor(enclosure, parent, work)
        except Exception as error:
            failure = describe_failure(error)
        # Between jobs, a forker's only news is that it has been killed.
        sources = [parent, supervisor.forker.news] if supervisor else [parent]
        while select.select(sources, [], [])[0] == [parent] and (sockets := receive_sockets(parent)):
            channel, control = sockets
            with channel, control:
                with suppress(OSError):
                    tell(control, started=True)
                report = supervisor.run(channel, control) if supervisor else {"failed": failure}
                with suppress(OSError):
                    tell(control, **report)
            if "failed" in report or not (supervisor and supervisor.forker.is_alive):
                break
            parent.send(b"\0")
    finally:
        os._exit(0)


class _Supervisor:
    def __init__(self, enclosure: Enclosure, parent: socket.socket, work: Work) -> None:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        enclosure.house_supervisor()
        self._enclosure, self.forker = enclosure, Forker(enclosure, work, parent)
        self._signals = _signals_as_bytes(signal.SIGCHLD, signal.SIGTERM)

    def run(self, channel: socket.socket, control: socket.socket) -> Notice:
        """See one job through, leave nothing of it, and return the report for the grader."""
        link, their_link = socket.socketpair()
        try:
            with link:
                with channel, their_link:
                    meter = Meter()
                    self.forker.fork(channel, their_link)
                self._enclosure.begin(self.forker, link)
                try:
                    return self._watch(control, meter)
                finally:
                    self._enclosure.end()
        except Exception as error:
            return {"failed": describe_failure(error)}

    def _watch(self, control: socket.socket, meter: Meter) -> Notice:
        """Police the job and answer requests, until it ends or must be ended."""
        enclosure, forker, signals = self._enclosure, self.forker, self._signals
        next_round = time.monotonic() + POLICE_SECONDS
        while True:
            enclosure.attend()
            sources = [signals, control, forker.news] + ([enclosure.questions] if enclosure.questions else [])
            ready, _, _ = select.select(sources, [], [], max(next_round - time.monotonic(), 0))
            if signals in ready and signal.SIGTERM in signals.recv(_MOST_SIGNALS):
                return {}
            if forker.news in ready:
                return {"exit": forker.wait()}
            if enclosure.questions in ready:
                enclosure.answer()
            # The grader closes `control` when it is done, when a cell is out of time, and when it dies.
            request = hear(control) if control in ready else None
            if request == {}:
                return {}
            if request or time.monotonic() >= next_round:
                began, tasks = time.process_time(), enclosure.tasks()
                meter.sample(tasks + enclosure.helpers())
                if limit := enclosure.police(tasks):
                    return {"limit": limit}
                next_round = time.monotonic() + max(POLICE_SECONDS, _REST_PER_ROUND * (time.process_time() - began))
            if request and "interrupt" in request:
                forker.signal_child(signal.SIGALRM)
            elif request:
                tell(control, lost=meter.lost_in_last(request["lost_in_last"]))


def _signals_as_bytes(*numbers: int) -> socket.socket:
    """A socket on which these signals arrive, so that `select` can wait for them on any system."""
    arriving, leaving = socket.socketpair()
    leaving.setblocking(False)
    signal.set_wakeup_fd(leaving.detach(), warn_on_full_buffer=False)
    for number in numbers:
        signal.signal(number, lambda *_: None)
    return arriving
