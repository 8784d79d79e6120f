"""A supervisor's clean copy of the warm parent, which forks the child of each of its jobs.

A supervisor learns things of a job, such as the paths that it opens, so no later child may be forked from it.
"""

import os
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, NoReturn

from psetkit.sandbox.protocol import describe_failure, hear, receive_sockets, send_sockets, tell

if TYPE_CHECKING:
    from psetkit.sandbox.enclosure import Enclosure

Work = Callable[[socket.socket], None]
"""What a child does, given its socket to the grader."""


class Forker:
    """The supervisor's end of its forker, which has one child at a time."""

    def __init__(self, enclosure: "Enclosure", work: Work, to_parent: socket.socket) -> None:
        """Start the forker. It closes its copies of the lifeline and of `to_parent`, so that no child inherits them."""
        self.news, their_end = socket.socketpair()
        """Can be read once the child has ended."""
        self.process = os.fork()
        if self.process == 0:
            self.news.close()
            to_parent.close()
            os.close(enclosure.setup.lifeline)
            _fork_children(enclosure, work, their_end)
        their_end.close()
        self.is_alive = True

    def fork(self, channel: socket.socket, link: socket.socket) -> None:
        """Start a child, with its sockets to the grader and to the supervisor."""
        send_sockets(self.news, [channel, link])
        notice = hear(self.news)
        if "child" not in notice:
            raise OSError(notice.get("failed", "the process that forks jobs has ended"))
        self.child = notice["child"]
        self._exit_code: int | None = None

    def wait(self) -> int:
        """Wait for the child to end, and return its exit code. It counts as killed if the forker was."""
        if self._exit_code is None:
            notice = hear(self.news)
            self.is_alive = "exit" in notice
            self._exit_code = notice.get("exit", -signal.SIGKILL)
        return self._exit_code

    def signal_child(self, number: int) -> None:
        """Send the child a signal, unless it has ended."""
        if self._exit_code is None:
            with suppress(ProcessLookupError):
                os.kill(self.child, number)


def _fork_children(enclosure: "Enclosure", work: Work, supervisor: socket.socket) -> NoReturn:
    """Fork a child whenever the supervisor asks, and tell it the child's id and then its exit code."""
    try:
        while sockets := receive_sockets(supervisor):
            channel, link = sockets
            with channel, link:
                if (child := enclosure.fork()) == 0:
                    supervisor.close()
                    _run_child(enclosure, work, channel, link)
            tell(supervisor, child=child)
            tell(supervisor, exit=os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    except Exception as error:
        tell(supervisor, failed=describe_failure(error))
    finally:
        os._exit(0)


def _run_child(enclosure: "Enclosure", work: Work, channel: socket.socket, link: socket.socket) -> NoReturn:
    """Call `work`, and end the process without returning to the code that forked it."""
    try:
        os.setsid()
        enclosure.meet_supervisor(link)
        work(channel)
    except BaseException as error:
        # In place of "ready", the grader reads the cause. In place of a step's reply, it reads a crash.
        tell(channel, failed=describe_failure(error), limit="crash", fatal=True)
    finally:
        os._exit(0)
