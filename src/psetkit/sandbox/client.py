"""The grader's side of a warm parent: start it in the first tier that works, and run jobs in its children."""

import json
import os
import selectors
import shutil
import signal
import site
import socket
import subprocess
import sys
import tempfile
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Self, cast

from psetkit.course.settings import Limits
from psetkit.sandbox.backend import IMPORT_PSETKIT, REPEATABLE, Backend, CannotConfine, GraderFailed
from psetkit.sandbox.clock import JobClock, StepClock
from psetkit.sandbox.protocol import (
    LARGEST_REPLY_BYTES,
    PLACE_BYTES,
    Job,
    LimitFields,
    Notice,
    Setup,
    Tier,
    hear,
    receive,
    send,
    send_sockets,
    tell,
)
from psetkit.sandbox.results import StepResult

START_SECONDS = 300.0
STOP_SECONDS = 10.0
LARGEST_RUN_BYTES = 192 * 2**20
"""All the replies of one attempt."""

_START = f"{IMPORT_PSETKIT}\nfrom psetkit.sandbox.parent import main\nmain()"
_SWEEP = 'read _; read _ <&1; rm -rf -- "$FOLDER"'
"""A shell script that waits until the far ends of its input and its output are closed, and deletes a folder."""
_CANNOT_CONFINE = (
    "This system cannot confine student code ({}), so nothing was run. psetkit needs Linux 5.14 or newer, with "
    "user namespaces or Landlock: use a Linux host, or WSL2 on Windows. docs/sandbox.md has the details. "
    "If you trust every submission, `psetkit grade --unconfined` runs them with all of your own rights."
)


class Forks(Backend):
    """Runs each job in a child of a warm parent, unconfined. The parent goes on warming up after this returns."""

    def __init__(
        self,
        limits: Limits,
        private: Sequence[Path],
        preload: Sequence[str] = (),
        python: str | None = None,
        readable: Sequence[Path] = (),
    ) -> None:
        self.limits, self.preload = limits, list(preload)
        obstacles = []
        for tier in self._tiers():
            self._start(tier, python or sys.executable, private, readable)
            try:
                greeting = hear(self._requests)
                if not greeting:
                    raise self._failure("did not start")
            except BaseException:
                self.close()
                raise
            if "environment" in greeting:
                self.kind, self._digest = tier, greeting["environment"]
                return
            self.close()
            obstacles.append(f"{tier}: {greeting['obstacle']}")
        raise CannotConfine(_CANNOT_CONFINE.format("; ".join(obstacles) or "it is not Linux"))

    def _tiers(self) -> list[Tier]:
        """The tiers to try, the best first."""
        return [Tier.UNCONFINED]

    def _start(self, tier: Tier, python: str, private: Sequence[Path], readable: Sequence[Path]) -> None:
        """Launch a warm parent, without waiting for it."""
        self._folder = Path(tempfile.mkdtemp(prefix="psetkit-")).resolve()
        (self._folder / "supplied").mkdir()
        (self._folder / "supplied").chmod(0o755)
        self._requests, requests = socket.socketpair()
        self._lifeline, lifeline = socket.socketpair()
        setup = Setup(
            tier=tier,
            requests=requests.fileno(),
            lifeline=lifeline.fileno(),
            folder=str(self._folder),
            private=[*map(str, private), str(Path.home())],
            readable=[os.path.abspath(folder) for folder in readable],
            preload=self.preload,
            limits=cast(LimitFields, self.limits.model_dump()),
        )
        with requests, lifeline, (self._folder / "log").open("wb") as log:
            self._parent = subprocess.Popen(
                [python, "-P", "-c", _START, json.dumps(vars(setup))],
                env=_environment(python),
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[setup.requests, setup.lifeline],
                start_new_session=True,
            )
        self._sweeper = _start_sweeper(self._folder, self._lifeline)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ask the supervisors to end their jobs, wait until they have, and delete the files."""
        if self._parent.returncode is not None:
            return
        self._signal_all(signal.SIGTERM)
        _readable([self._lifeline], STOP_SECONDS)
        self._signal_all(signal.SIGKILL)
        self._parent.wait()
        self._requests.close()
        self._lifeline.close()
        with suppress(RecursionError):
            shutil.rmtree(self._folder, ignore_errors=True)
        with self._sweeper:
            self._sweeper.kill()

    def _signal_all(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):  # macOS gives the second for a group that has ended.
            os.killpg(self._parent.pid, number)

    @property
    def environment(self) -> str:
        return self._digest

    def _keep(self, name: str, content: bytes) -> None:
        if not self.has(name):
            copy = self._folder / "supplied" / name
            copy.write_bytes(content)
            copy.chmod(0o644)

    def has(self, supplied_name: str) -> bool:
        """Whether a supplied file is kept here already."""
        return (self._folder / "supplied" / supplied_name).exists()

    def supplied_file(self, name: str) -> bytes:
        return (self._folder / "supplied" / name).read_bytes()

    def _attempt(self, job: Job, clock: JobClock) -> Generator[StepResult, None, None]:
        bytes_left = LARGEST_RUN_BYTES
        with self._start_child(job) as child:
            for place in range(len(job.steps)):
                step_clock = StepClock(clock, child.lost_in_last, partial(child.interrupt, place))
                try:
                    reply = receive(child.channel, min(bytes_left, LARGEST_REPLY_BYTES), step_clock.patience)
                    bytes_left -= len(reply)
                    yield StepResult.model_validate_json(reply)
                except TimeoutError:
                    yield StepResult(limit="time", fatal=True)
                except ValueError:
                    yield StepResult(limit="crash", fatal=True)
                except (EOFError, ConnectionError):
                    yield self._cause_of_death(child, step_clock)

    @contextmanager
    def _start_child(self, job: Job) -> Iterator["_Child"]:
        """Have the parent fork a child, send it the job, and wait until it is ready. Leaving the block ends it."""
        channel, their_channel = socket.socketpair()
        control, their_control = socket.socketpair()
        fields = vars(job) | {"own_files": list(job.own_files)}
        with channel, control:
            channel.settimeout(START_SECONDS)
            control.settimeout(START_SECONDS)
            child = _Child(channel, control)
            # macOS loses a socket that is closed on its way, so theirs stay open until the supervisor has them.
            with their_channel, their_control:
                with suppress(OSError):
                    send_sockets(self._requests, [their_channel, their_control])
                if control not in _readable([control, self._requests], START_SECONDS):
                    raise self._failure("could not start a child")
            hear(control)  # That it has started.
            with suppress(OSError):  # The child or its supervisor will say why.
                for message in (json.dumps(fields, default=vars).encode(), *job.own_files.values()):
                    send(channel, message)
            greeting: Notice = {}
            with suppress(TimeoutError):
                greeting = hear(channel)
            if "ready" not in greeting:
                report = greeting or child.report()
                cause = report.get("failed", f"it ended with {report}")
                raise GraderFailed(f"the sandbox could not start a child: {cause}")
            yield child

    def _cause_of_death(self, child: "_Child", step_clock: StepClock) -> StepResult:
        """The result of a step whose child stopped answering. Raises `GraderFailed` unless the step is to blame."""
        report = child.report(step_clock)
        if "limit" in report:
            return StepResult(limit=report["limit"], fatal=True)
        if "failed" in report:
            raise GraderFailed(f"the sandbox failed: {report['failed']}")
        # A confined child cannot kill itself so. This came from outside: the machine ran out of memory, say.
        if "still_running" not in report and report.get("exit", -signal.SIGKILL) == -signal.SIGKILL:
            raise GraderFailed("the sandbox was killed from outside")
        return StepResult(limit="crash", fatal=True)

    def _failure(self, what: str) -> GraderFailed:
        """The error for a parent that has died or hangs. Its log may end in a warning that has no bearing on that."""
        log = self._folder / "log"
        printed = log.read_text(errors="replace").strip() if log.exists() else ""
        last_line = printed.rpartition("\n")[2]
        if "Traceback (most recent call last)" in printed:
            return GraderFailed(f"the sandbox {what}: {last_line}")
        detail = f" (the last that it printed: {last_line})" if last_line else ""
        return GraderFailed(f"the sandbox {what}: its Python ended or hung with no error{detail}")


class Sandbox(Forks):
    """Runs each job in a confined child, in the first tier where a whole trial job succeeds."""

    def _tiers(self) -> list[Tier]:
        return [Tier.NAMESPACES, Tier.LANDLOCK] if sys.platform == "linux" else []


class _Child:
    """The sockets to one job's child, which student code can write to, and to its supervisor, which it cannot."""

    def __init__(self, channel: socket.socket, control: socket.socket) -> None:
        self.channel, self._control = channel, control
        self._report: Notice | None = None

    def lost_in_last(self, seconds: float) -> float:
        """Ask the supervisor how many of these last seconds the job lost to a busy machine."""
        if self._report is None:
            with suppress(OSError):
                tell(self._control, lost_in_last=seconds)
            if "lost" in (answer := self._next_message()):
                return answer["lost"]
            self._report = answer
        return seconds  # The child has ended, perhaps with its reply still on the way. It must not seem late.

    def interrupt(self, place: int) -> None:
        """Stop a step, if it is still running: name it to the child, and have the supervisor send the signal."""
        with suppress(OSError):
            self.channel.send(place.to_bytes(PLACE_BYTES))
            tell(self._control, interrupt=True)

    def report(self, step_clock: StepClock | None = None) -> Notice:
        """Wait for the supervisor's account of how the child ended.

        A child that only closed its socket may run on, for as long as the `step_clock` allows.
        """
        try:
            while step_clock and self._report is None and not _readable([self._control], step_clock.patience()):
                pass
        except TimeoutError:
            return {"still_running": True}
        return self._next_message() if self._report is None else self._report

    def _next_message(self) -> Notice:
        try:
            return hear(self._control)
        except TimeoutError:
            raise GraderFailed("the sandbox stopped answering") from None


def _start_sweeper(folder: Path, lifeline: socket.socket) -> subprocess.Popen[bytes]:
    """Start a process that deletes the folder if this one is killed, once all that hold the lifeline have ended."""
    return subprocess.Popen(
        ["/bin/sh", "-c", _SWEEP],
        env={"PATH": os.environ.get("PATH", os.defpath), "FOLDER": str(folder)},
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=lifeline.fileno(),
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _readable(sockets: list[socket.socket], seconds: float) -> list[socket.socket]:
    """Wait until any of the sockets can be read, and return those that can."""
    with selectors.DefaultSelector() as selector:
        for each in sockets:
            selector.register(each, selectors.EVENT_READ)
        ready = {key.fileobj for key, _ in selector.select(seconds)}
    return [each for each in sockets if each in ready]


def _environment(python: str) -> dict[str, str]:
    """The sandbox's environment variables: none of the grader's secrets, and nothing that varies by machine."""
    needed = ("LD_LIBRARY_PATH", "PYTHONPATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    return {
        **{name: os.environ[name] for name in needed if name in os.environ},
        **REPEATABLE,
        "PATH": f"{Path(python).parent}:/usr/local/bin:/usr/bin:/bin",
        "HOME": "/scratch/home",
        "IPYTHONDIR": "/scratch",
        "MPLCONFIGDIR": "/scratch/matplotlib",
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        "PYTHONUSERBASE": site.getuserbase(),
        "PIP_NO_INDEX": "1",
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    }
