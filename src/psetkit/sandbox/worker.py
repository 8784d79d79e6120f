"""One child's life: take the job, give up its privileges, and reply after each step."""

import errno
import json
import os
import signal
import socket
import sys
from contextlib import suppress
from typing import Any

from psetkit.checks.probing import take_evidence
from psetkit.sandbox import filesystem, linux
from psetkit.sandbox.libraries import add_library_folders
from psetkit.sandbox.limits import Allowance
from psetkit.sandbox.observing import bind, number, seed
from psetkit.sandbox.protocol import Job, Step, receive, send
from psetkit.sandbox.shell import NotebookShell, message_of


class CellTimeout(KeyboardInterrupt):
    pass


def work(shell: NotebookShell, channel: socket.socket, allowance: Allowance) -> None:
    channel.set_inheritable(False)
    job = _receive_job(channel)
    linux.mount_proc()
    filesystem.make_scratch(job, allowance.disk_mb)
    job.own_files.clear()
    allowance.impose()
    linux.give_up_privileges()
    seed()
    sys.path.insert(0, "")
    add_library_folders(job.library_folders)
    shell.recorder.describe_figures, shell.recorder.render_figures = job.describe_figures, job.render_figures
    shell.recorder.capture_descriptors()
    send(channel, b"ready")
    with shell.recorder.as_standard_streams():
        for step in job.steps:
            try:
                reply = _run(step, shell, allowance)
                send(channel, json.dumps(reply, ensure_ascii=False).encode(errors="replace"))
            except MemoryError:
                send(channel, b'{"limit": "memory", "fatal": true}')  # Too little is left to say more.
                return
            if reply.get("fatal"):
                return


def _receive_job(channel: socket.socket) -> Job:
    fields = json.loads(receive(channel))
    steps = tuple(map(Step.from_fields, fields["steps"]))
    own_files = {path: receive(channel) for path in fields["own_files"]}
    return Job(**fields | {"steps": steps, "own_files": own_files})


def _run(step: Step, shell: NotebookShell, allowance: Allowance) -> dict[str, Any]:
    reply: dict[str, Any] = {}
    error: BaseException | None = None

    def interrupt(*_: object) -> None:
        reply["limit"] = "time"
        raise CellTimeout(f"stopped after {allowance.cell_seconds:g} seconds")

    signal.signal(signal.SIGALRM, interrupt)
    try:
        try:
            signal.setitimer(signal.ITIMER_REAL, allowance.cell_seconds)
            if step.probe:
                reply["evidence"] = take_evidence(step.probe, shell.user_ns)
            elif step.binding:
                bind(step.binding, shell.user_ns)
            else:
                result = shell.run_cell(step.source, store_history=True)
                error = result.error_before_exec if result.error_in_exec is None else result.error_in_exec
                reply["value"] = number(result.result)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except BaseException as escaped:
        error = escaped
    if shell.recorder.in_a_fork:
        os._exit(0)  # A process that the cell forked must not go on to run the notebook.
    if "limit" in reply:
        with suppress(OSError):
            os.kill(-1, signal.SIGKILL)  # Whatever the cell started. This process is spared, as process 1.
    outputs, figures = shell.recorder.take()
    if not step.probe:  # What a probe prints could show its hidden inputs.
        reply |= {"outputs": outputs, "figures": figures}
    if error is not None:
        reply["error"] = {"name": type(error).__name__, "message": "" if step.probe else message_of(error)}
    if limit := allowance.used_up(error):
        reply |= {"limit": limit, "fatal": True}
    elif limit := _limit_behind(error):
        reply["limit"] = limit
    return reply


def _limit_behind(error: BaseException | None) -> str | None:
    if isinstance(error, MemoryError):
        return "memory"
    if isinstance(error, OSError):
        return {errno.ENOSPC: "disk", errno.EAGAIN: "processes", errno.ENOMEM: "memory"}.get(error.errno or 0)
    return None
