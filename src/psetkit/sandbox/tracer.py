"""Do for a job, by tracing it, what namespaces would: private paths, and processes that reach only each other."""

import errno
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from psetkit.sandbox import ptrace
from psetkit.sandbox.allowed_calls import CHANGES, FORKS, LOOKS, PATH_ARGUMENTS, SIGNALS, SOCKETS
from psetkit.sandbox.file_changes import change_file
from psetkit.sandbox.private_root import PrivateRoot
from psetkit.sandbox.ptrace import Call
from psetkit.sandbox.starvation import Task

_STOPS_IN_A_TURN = 100
"""How many stops are dealt with at once, so that a job that keeps the tracer busy is still policed."""
_OPEN_FLAGS = {"open": 1, "openat": 2}
"""The place of each call's flags among its arguments."""
_LINK_BUFFERS = {"readlink": 1, "readlinkat": 2}
"""The place of the buffer for a link's target. Its size comes next."""
_USE_NOTHING = {*LOOKS, *SIGNALS, "chdir", "getcwd"}
_NAME_CACHE = b"/run/nscd/socket"
"""The C library tries this socket whenever it looks up a user, as every shell does, and then reads the files."""
_FAMILY_BYTES, _ADDRESS_BYTES = 2, 128
_EVENT_SHIFT = 16
"""Where a stopped thread's status holds its event."""


class Tracer:
    """Traces a child and all that it starts, and decides each call that the filter hands over."""

    def __init__(
        self, child: int, root: PrivateRoot, most_tasks: int, largest_file: int, on_first_use: Callable[[], object]
    ) -> None:
        """Start tracing. `on_first_use` is called before the job first writes a file, forks or asks for a socket."""
        self._child, self._root, self._most_tasks, self._largest_file = child, root, most_tasks, largest_file
        self._on_first_use = on_first_use
        self._processes = {child: child}
        """Each thread's process. One that has ended counts until its parent has waited for it."""
        self._to_restore: dict[int, dict[int, int]] = {}
        """For each thread in the middle of a call, the arguments that were replaced."""
        self.refused_socket = False
        self.has_only_read = True
        """Whether the job has done nothing yet that counts towards a limit, so that there is nothing to measure."""
        ptrace.seize(child)

    def tasks(self) -> list[Task]:
        """The job's threads."""
        self._processes = {each: owner for each, owner in self._processes.items() if os.path.exists(f"/proc/{each}")}
        return [Task(process, thread) for thread, process in self._processes.items()]

    def attend(self) -> None:
        """Deal with the threads that have stopped. The forker can wait for the child only once this has."""
        for _ in range(_STOPS_IN_A_TURN):
            thread, status = os.waitpid(-1, os.WNOHANG | ptrace.ANY_TASK)
            if not thread:
                return
            if os.WIFSTOPPED(status):
                with suppress(ProcessLookupError):  # It was killed meanwhile.
                    self._resume(thread, os.WSTOPSIG(status), status >> _EVENT_SHIFT)
        signal.raise_signal(signal.SIGCHLD)  # More may be waiting.

    def signal_others(self, number: int, *spared: int, group: int | None = None) -> None:
        """Signal the job's processes, or those of one group, but never the child."""
        for process in {task.process for task in self.tasks()} - {self._child, *spared}:
            with suppress(ProcessLookupError):
                if _is_traced(process) and group in (None, os.getpgid(process)):
                    os.kill(process, number)

    def kill_all(self) -> None:
        """Kill every process of the job, and wait until all have gone."""
        self.signal_others(signal.SIGKILL)
        if _is_traced(self._child):
            os.kill(self._child, signal.SIGKILL)
        with suppress(ChildProcessError):
            while True:
                thread, status = os.waitpid(-1, ptrace.TRACED_TASK)
                if os.WIFSTOPPED(status):  # It was born too late to be known.
                    os.kill(thread, signal.SIGKILL)
        # One that ended before its parent is traced no more, and has passed to the supervisor.
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass

    def _resume(self, thread: int, stop_signal: int, event: int) -> None:
        """Deal with one stop of a thread, and let it go on."""
        changed = self._to_restore.pop(thread, None)
        if thread not in self._processes:
            self._note(thread)
        if event == ptrace.FILTER_EVENT:
            self._decide(Call(thread))
        elif event in ptrace.NEW_TASK_EVENTS:
            self._note(ptrace.new_task(thread))
        elif stop_signal == ptrace.RETURN_STOP and changed is not None:
            self._finish(Call(thread), changed)
        is_signal = not event and stop_signal != ptrace.RETURN_STOP
        ptrace.resume(thread, stop_signal if is_signal else 0, until_return=thread in self._to_restore)

    def _finish(self, call: Call, changed: dict[int, int]) -> None:
        """Put back a returning call's arguments, and give a link's target the name that the job knows it by."""
        call.restore(changed)
        # A target that fills its buffer may be cut short, and the caller will ask again.
        if (place := _LINK_BUFFERS.get(call.name)) and 0 < call.result < call.integer(place + 1):
            with suppress(OSError):
                target = os.fsencode(self._root.inner(os.fsdecode(call.read(place, call.result))))
                call.write(call.arguments[place], target)
                call.set_result(len(target))

    def _note(self, thread: int) -> None:
        """Remember a new thread."""
        if process := _status(thread, b"Tgid"):
            self._processes[thread] = process

    def _decide(self, call: Call) -> None:
        """Let a call go on, or end it with a result of ours."""
        try:
            result = self._result_of(call)
        except OSError as error:
            result = -(error.errno or errno.EPERM)
        if result is not None:
            call.skip(result)

    def _result_of(self, call: Call) -> int | None:
        """Translate, refuse or make a call for the job. Returns its result, or None if the kernel is to make it."""
        outer = partial(self._root.outer, caller=self._processes.get(call.thread, call.thread), is_ours=_is_traced)
        if self.has_only_read and not self._uses_nothing(call):
            self.has_only_read = False
            self._on_first_use()
        if call.name in PATH_ARGUMENTS:
            if call.name in _OPEN_FLAGS and _truncates_without_writing(call.integer(_OPEN_FLAGS[call.name])):
                return -errno.EACCES
            paths = {place: call.path(place) for place in PATH_ARGUMENTS[call.name] if call.arguments[place]}
            real = {place: outer(path, _start_of(call, place)) for place, path in paths.items()}
            moved = {place: path for place, path in real.items() if path != paths[place]}
            if moved or call.name in _LINK_BUFFERS:
                self._to_restore[call.thread] = call.replace_paths(moved)
            return None
        if call.name in CHANGES:
            change_file(call, outer, self._root.may_change, self._largest_file)
            return 0
        if call.name in SIGNALS:
            return self._signal(call)
        if call.name in FORKS:
            return -errno.EAGAIN if len(self.tasks()) >= self._most_tasks else None
        if call.name == "getcwd":
            return self._working_folder(call)
        if call.name == "connect" and _socket_path(call).endswith(_NAME_CACHE):
            return -errno.ENOENT
        if call.name in SOCKETS:
            self.refused_socket = True
            return -errno.EAFNOSUPPORT
        return -errno.ENOSYS

    def _uses_nothing(self, call: Call) -> bool:
        """Whether a call is known to make no file, socket or process, and to let no file grow."""
        if call.name in _OPEN_FLAGS:
            return not call.integer(_OPEN_FLAGS[call.name]) & (os.O_ACCMODE | os.O_CREAT)
        if call.name in FORKS:
            return len(self._processes) == 1  # Every child starts one thread, which collects its output.
        return call.name in _USE_NOTHING

    def _signal(self, call: Call) -> int | None:
        """Keep a signal inside the job. Returns the result, or None if the kernel may send it."""
        target, number = call.integer(0), call.integer(2 if call.name == "tgkill" else 1)
        if call.name == "kill" and target == -1:
            self.signal_others(number, self._processes.get(call.thread, call.thread))
        elif call.name == "kill" and target <= 0:
            self.signal_others(number, group=-target or os.getpgid(call.thread))
        elif not _is_traced(target):
            return 0 if target in self._processes else -errno.ESRCH
        # As with process 1 of a namespace, this signal can reach the child only from outside the job.
        elif number != signal.SIGKILL or _status(target, b"Tgid") != self._child:
            return None
        return 0

    def _working_folder(self, call: Call) -> int:
        """Answer `getcwd` with the job's name for its folder."""
        link = f"/proc/{call.thread}/cwd"
        if os.stat(link).st_nlink == 0:
            return -errno.ENOENT
        name = os.fsencode(self._root.inner(os.readlink(link))) + b"\0"
        if len(name) > call.arguments[1]:
            return -errno.ERANGE
        call.write(call.arguments[0], name)
        return len(name)


def _start_of(call: Call, place: int) -> str | None:
    """The folder from which one of a call's paths starts, if it is relative. None for a new link's target."""
    if call.name in ("symlink", "symlinkat") and place == 0:
        return None
    return call.folder(None if place == 0 or call.name in ("rename", "link", "symlink") else place - 1)


def _socket_path(call: Call) -> bytes:
    return call.read(1, _ADDRESS_BYTES)[_FAMILY_BYTES:].partition(b"\0")[0]


def _truncates_without_writing(flags: int) -> bool:
    """Whether an `open` would empty a file with no more than Landlock's right to read it."""
    return bool(flags & os.O_TRUNC) and flags & os.O_ACCMODE not in (os.O_WRONLY, os.O_RDWR)


def _is_traced(thread: int) -> bool:
    """Whether a thread is the job's. The kernel is asked, since an id that we remember may have been used again."""
    return _status(thread, b"TracerPid") == os.getpid()


def _status(thread: int, field: bytes) -> int:
    """A number from a thread's `status` in `/proc`; 0 if it has gone."""
    try:
        return int(Path(f"/proc/{thread}/status").read_bytes().partition(b"\n" + field + b":")[2].split()[0])
    except (OSError, IndexError):
        return 0
