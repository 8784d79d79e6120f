"""One child's life: take the job, give up its privileges, and reply after each step."""

import errno
import json
import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from psetkit.checks.probing import take_evidence
from psetkit.sandbox import colab, failed_lookups
from psetkit.sandbox.binding import bind
from psetkit.sandbox.enclosure import Enclosure
from psetkit.sandbox.libraries import add_library_folders
from psetkit.sandbox.observing import as_number, seed_generators
from psetkit.sandbox.protocol import LONGEST_ERROR_NAME, PLACE_BYTES, Job, Limit, Reply, Step, receive, send, tell
from psetkit.sandbox.shell import NotebookShell, message_of
from psetkit.sandbox.tampering import watch
from psetkit.sandbox.unmet_imports import UnmetImports

_LIMITS_BY_ERRNO: dict[int | None, Limit] = {
    errno.ENOSPC: "disk",
    errno.EFBIG: "disk",
    errno.EAGAIN: "processes",
    errno.ENOMEM: "memory",
}
_MOST_INTERRUPTS = 1024


class CellTimeout(KeyboardInterrupt):
    """Raised in a cell that is out of time. `except Exception` does not catch it."""


def work(shell: NotebookShell, enclosure: Enclosure, channel: socket.socket) -> None:
    """Take one job from the grader, enter its enclosure, and run its steps."""
    job = _receive_job(channel)
    enclosure.enter(job)
    job.own_files.clear()
    seed_generators()
    sys.path.insert(0, "")
    add_library_folders(job.library_folders)
    shell.recorder.describe_figures, shell.recorder.render_figures = job.describe_figures, job.render_figures
    shell.recorder.capture_descriptors()
    unmet = UnmetImports(job.supplied)
    was_tampered_with = watch(shell)
    tell(channel, ready=True)
    with shell.recorder.as_standard_streams():
        for place, step in enumerate(job.steps):
            try:
                reply = _run(step, shell, enclosure, unmet, partial(_is_out_of_time, channel, place))
                if was_tampered_with():
                    reply["tampered"] = True
                send(channel, json.dumps(reply, ensure_ascii=False).encode(errors="replace"))
            except MemoryError:
                send(channel, b'{"limit": "memory", "fatal": true}')  # Too little is left to say more.
                return
            if reply.get("fatal"):
                return


def _receive_job(channel: socket.socket) -> Job:
    """Read a job: its fields as JSON, and then each of the student's files."""
    fields = json.loads(receive(channel))
    steps = tuple(map(Step.from_fields, fields["steps"]))
    own_files = {path: receive(channel) for path in fields["own_files"]}
    return Job(**fields | {"steps": steps, "own_files": own_files})


def _is_out_of_time(channel: socket.socket, place: int) -> bool:
    """Whether the grader's interrupt is for this step. It names the step, since one may end as the signal is sent."""
    with suppress(BlockingIOError):
        return channel.recv(_MOST_INTERRUPTS * PLACE_BYTES, socket.MSG_DONTWAIT).endswith(place.to_bytes(PLACE_BYTES))
    return False


def _run(
    step: Step, shell: NotebookShell, enclosure: Enclosure, unmet: UnmetImports, is_out_of_time: Callable[[], bool]
) -> Reply:
    """Run one step, and note what it showed, how it failed and which limit it met."""
    allowance = enclosure.allowance
    reply: Reply = {}
    error: BaseException | None = None

    def interrupt(*_: object) -> None:
        if is_out_of_time():
            reply["limit"] = "time"
            raise CellTimeout(f"stopped after {allowance.cell_seconds:g} seconds")

    try:
        try:
            signal.signal(signal.SIGALRM, interrupt)
            if step.probe:
                reply["evidence"] = take_evidence(step.probe, shell.user_ns, unmet.note_error)
            elif step.binding:
                bind(step.binding, shell.user_ns)
            else:
                shell.recorder.wants_traceback = step.wants_traceback
                result = shell.run_cell(step.source, store_history=True)
                error = result.error_before_exec if result.error_in_exec is None else result.error_in_exec
                unmet.note_error(error)
                reply["value"] = as_number(result.result)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)  # An alarm that the cell set must not reach the next.
            signal.signal(signal.SIGALRM, signal.SIG_IGN)
    except BaseException as escaped:
        error = escaped
    if shell.recorder.in_a_fork:
        os._exit(0)  # A process that the cell forked must not go on to run the notebook.
    if "limit" in reply:
        enclosure.stop_others()
    outputs, figures = shell.recorder.take()
    if not step.probe:  # What a probe prints could show its hidden inputs.
        reply |= {"outputs": outputs, "figures": figures}
    if error is not None:
        reply["error"] = {
            "name": type(error).__name__[:LONGEST_ERROR_NAME],
            "message": "" if step.probe else message_of(error),
        }
    if limit := enclosure.used_up():
        reply |= {"limit": limit, "fatal": True}
    elif isinstance(error, MemoryError) and allowance.holds_much_memory():
        reply |= {"limit": "memory", "fatal": True}
    elif limit := _limit_behind(error):
        reply["limit"] = limit
    if enclosure.refused_socket:
        reply["refused_socket"] = True
    if failed_lookups.take():
        reply["failed_lookup"] = True
    return reply | {"unmet_imports": unmet.take(), "guessed_upload": colab.take_guessed_upload()}


def _limit_behind(error: BaseException | None) -> Limit | None:
    """The limit that an error points to, if any."""
    if isinstance(error, MemoryError):
        return "memory"
    return _LIMITS_BY_ERRNO.get(error.errno) if isinstance(error, OSError) else None
