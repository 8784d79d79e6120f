"""One job's supervisor: start its child, watch it from outside, and tell the grader how it ended."""

import os
import select
import signal
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from psetkit.sandbox.enclosure import Enclosure
from psetkit.sandbox.protocol import Notice, hear, tell
from psetkit.sandbox.starvation import Meter

POLICE_SECONDS = 0.05
_REST_PER_ROUND = 5
"""After a slow round of policing, it rests this many times as long."""
_MOST_SIGNALS = 4096


def supervise(
    enclosure: Enclosure, channel: socket.socket, control: socket.socket, work: Callable[[socket.socket], None]
) -> NoReturn:
    """Call `work` in a new child. It talks to the grader on `channel`, and this process does on `control`."""
    report: Notice = {}
    try:
        tell(control, started=True)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        meter = Meter()
        if enclosure.fork() == 0:
            control.close()
            os.close(enclosure.setup.lifeline)
            _run_child(channel, work)
        try:
            channel.close()
            signals = _signals_as_bytes(signal.SIGCHLD, signal.SIGTERM)
            report = _watch(enclosure, control, signals, meter)
        finally:
            enclosure.end()
    except Exception as error:
        report = {"failed": describe_failure(error)}
    finally:
        with suppress(OSError):
            tell(control, **report)
        os._exit(0)


def describe_failure(error: BaseException) -> str:
    """Word a fault of ours for the grader."""
    return str(error) if isinstance(error, OSError) else f"{type(error).__name__}: {error}"


def _run_child(channel: socket.socket, work: Callable[[socket.socket], None]) -> NoReturn:
    """Call `work`, and end the process without returning to the code that forked it."""
    try:
        work(channel)
    except BaseException as error:
        # In place of "ready", the grader reads the cause. In place of a step's reply, it reads a crash.
        tell(channel, failed=describe_failure(error), limit="crash", fatal=True)
    finally:
        os._exit(0)


def _watch(enclosure: Enclosure, control: socket.socket, signals: socket.socket, meter: Meter) -> Notice:
    """Police the job and answer requests, until it ends or must be ended. Returns the report for the grader."""
    next_round = time.monotonic() + POLICE_SECONDS
    while (code := enclosure.exit_code()) is None:
        sources = [signals, control, enclosure.questions] if enclosure.questions else [signals, control]
        ready, _, _ = select.select(sources, [], [], max(next_round - time.monotonic(), 0))
        if signals in ready and signal.SIGTERM in signals.recv(_MOST_SIGNALS):
            return {}
        if enclosure.questions in ready:
            enclosure.answer()
        if control in ready or time.monotonic() >= next_round:
            began, tasks = time.process_time(), enclosure.tasks()
            meter.sample(tasks + enclosure.helpers())
            if limit := enclosure.police(tasks):
                return {"limit": limit}
            next_round = time.monotonic() + max(POLICE_SECONDS, _REST_PER_ROUND * (time.process_time() - began))
        if control in ready:
            # The grader closes `control` when it is done, when a cell is out of time, and when it dies.
            if not (request := hear(control)):
                return {}
            if "interrupt" in request:
                os.kill(enclosure.child, signal.SIGALRM)
            else:
                tell(control, lost=meter.lost_in_last(request["lost_in_last"]))
    return {"exit": code}


def _signals_as_bytes(*numbers: int) -> socket.socket:
    """A socket on which these signals arrive, so that `select` can wait for them on any system."""
    arriving, leaving = socket.socketpair()
    leaving.setblocking(False)
    signal.set_wakeup_fd(leaving.detach(), warn_on_full_buffer=False)
    for number in numbers:
        signal.signal(number, lambda *_: None)
    return arriving
