"""The grader's side of the sandbox: start the warm parent, and run jobs in its children."""

import json
import os
import shutil
import signal
import site
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from psetkit.course.settings import Limits
from psetkit.sandbox.backend import GRACE_SECONDS, IMPORT_PSETKIT, REPEATABLE, Backend, CannotConfine, GraderFailed
from psetkit.sandbox.protocol import LARGEST_REPLY_BYTES, Job, receive, send
from psetkit.sandbox.results import StepResult

START_SECONDS = 300.0
LARGEST_RUN_BYTES = 192 * 2**20

_START = f"{IMPORT_PSETKIT}\nfrom psetkit.sandbox.parent import main\nmain()"
_CANNOT_CONFINE = (
    "This system cannot confine student code ({}), so nothing was run. psetkit needs Linux 5.14 or newer "
    "with user namespaces: use a Linux host, or WSL2 on Windows. docs/sandbox.md shows how to allow them "
    "on Ubuntu 24.04 and in containers. If you trust every submission, `grade --unconfined` runs them with "
    "all of your own rights."
)


class Sandbox(Backend, AbstractContextManager["Sandbox"]):
    """Runs each job in a confined child. It starts warming up at once."""

    def __init__(
        self,
        limits: Limits,
        private: Sequence[Path],
        preload: Sequence[str] = (),
        python: str | None = None,
        readable: Sequence[Path] = (),
    ) -> None:
        if sys.platform != "linux":
            raise CannotConfine(_CANNOT_CONFINE.format("it is not Linux"))
        self.limits, self.preload = limits, list(preload)
        python = python or sys.executable
        self._greeting: dict[str, str] = {}
        self._lock = threading.Lock()
        self._folder = Path(tempfile.mkdtemp(prefix="psetkit-"))
        for name in ("empty", "supplied"):
            (self._folder / name).mkdir()
            (self._folder / name).chmod(0o755)
        self._requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        setup = {
            "socket": theirs.fileno(),
            "empty": str(self._folder / "empty"),
            "supplied": str(self._folder / "supplied"),
            "private": [*map(str, private), str(Path.home())],
            "readable": [os.path.abspath(folder) for folder in readable],
            "preload": self.preload,
            "limits": limits.model_dump(),
        }
        with theirs, (self._folder / "log").open("wb") as log:
            self._parent = subprocess.Popen(
                [python, "-P", "-c", _START, json.dumps(setup)],
                env=_environment(python),
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._parent.pid, signal.SIGKILL)
        self._parent.wait()
        self._requests.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    @property
    def environment(self) -> str:
        with self._lock:
            self._greeting = self._greeting or json.loads(self._requests.recv(4096) or '{"died": ""}')
        if "cannot_confine" in self._greeting:
            raise CannotConfine(_CANNOT_CONFINE.format(self._greeting["cannot_confine"]))
        if "environment" not in self._greeting:
            raise self._failure("did not start")
        return self._greeting["environment"]

    def _keep(self, name: str, content: bytes) -> None:
        if not self.has(name):
            copy = self._folder / "supplied" / name
            copy.write_bytes(content)
            copy.chmod(0o644)

    def has(self, supplied_name: str) -> bool:
        return (self._folder / "supplied" / supplied_name).exists()

    def supplied_file(self, name: str) -> bytes:
        return (self._folder / "supplied" / name).read_bytes()

    def _attempt(self, job: Job) -> Generator[StepResult, None, None]:
        room = LARGEST_RUN_BYTES
        with self._child(job) as (channel, control):
            for _ in job.steps:
                try:
                    reply = receive(channel, min(room, LARGEST_REPLY_BYTES), self.limits.cell_seconds + GRACE_SECONDS)
                    room -= len(reply)
                    yield StepResult.model_validate_json(reply)
                except TimeoutError:
                    yield StepResult(limit="time", fatal=True)
                except ValueError:
                    yield StepResult(limit="crash", fatal=True)
                except (EOFError, ConnectionError):
                    yield self._cause_of_death(control)

    @contextmanager
    def _child(self, job: Job) -> Iterator[tuple[socket.socket, socket.socket]]:
        assert self.environment
        channel, their_channel = socket.socketpair()
        control, their_control = socket.socketpair(type=socket.SOCK_SEQPACKET)
        fields = vars(job) | {"own_files": list(job.own_files)}
        with channel, control:
            try:
                with their_channel, their_control:
                    socket.send_fds(self._requests, [b"\0"], [their_channel.fileno(), their_control.fileno()])
                channel.settimeout(START_SECONDS)
                for message in (json.dumps(fields, default=vars).encode(), *job.own_files.values()):
                    send(channel, message)
                receive(channel, seconds=START_SECONDS)
            except (OSError, EOFError):
                if reason := _report(control).get("cannot_confine"):
                    raise CannotConfine(_CANNOT_CONFINE.format(reason)) from None
                raise self._failure("could not start a child") from None
            yield channel, control

    def _cause_of_death(self, control: socket.socket) -> StepResult:
        report = _report(control)
        if "limit" in report:
            return StepResult(limit=report["limit"], fatal=True)
        # Process 1 cannot kill itself, so this came from outside: the machine ran out of memory, say.
        if "still_running" not in report and report.get("exit", -signal.SIGKILL) == -signal.SIGKILL:
            raise self._failure("was killed from outside")
        return StepResult(limit="crash", fatal=True)

    def _failure(self, what: str) -> GraderFailed:
        log = self._folder / "log"
        last_words = log.read_text(errors="replace").strip().rpartition("\n")[2] if log.exists() else ""
        return GraderFailed(f"the sandbox {what}" + (f": {last_words}" if last_words else ""))


def _report(control: socket.socket) -> dict[str, Any]:
    """The supervisor's account of how a child ended."""
    control.settimeout(GRACE_SECONDS)
    try:
        return dict(json.loads(control.recv(4096) or "{}"))
    except TimeoutError:
        return {"still_running": True}
    except OSError:
        return {}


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
