"""What the grader sends into a sandbox, and how bytes travel either way."""

import json
import math
import os
import socket
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

if TYPE_CHECKING:  # It needs NumPy, and the grader should start the warm parent before it imports that.
    from psetkit.checks.base import Evidence, Probe

WORK_FOLDER = "/content"
"""Where the cells run. Colab's is the same, so paths that a student copied from there work."""
SUPPLIED_FOLDER = "/supplied"
LARGEST_REPLY_BYTES = 96 * 2**20
MODULE_NAME = r"[A-Za-z0-9_.]{1,100}"
MOST_UNMET_IMPORTS = 50
LONGEST_ERROR_NAME, LONGEST_MESSAGE = 200, 2000
"""In characters."""
PLACE_BYTES = 4
"""The size of a step's number, by which the grader says which step it interrupts."""

_SIZE_BYTES = 4
_PIECE_BYTES = 2**20


Limit = Literal["time", "memory", "disk", "processes", "crash"]
"""Why a step was stopped."""
Output = dict[str, Any]
"""One of a cell's outputs, with the fields that it has in a notebook."""


class LimitFields(TypedDict):
    """The course's limits."""

    cell_seconds: float
    memory_mb: int
    disk_mb: int
    processes: int


class Reply(TypedDict, total=False):
    """What a step gave, as its process sends it. The grader validates it as a `StepResult`, which explains it."""

    outputs: list[Output]
    figures: list[object]
    evidence: "Evidence"
    value: bool | float | None
    error: dict[str, str] | None
    limit: Limit
    fatal: bool
    tampered: bool
    refused_socket: bool
    failed_lookup: bool
    unmet_imports: list[str]
    guessed_upload: bool


class Notice(TypedDict, total=False):
    """A short message about a warm parent or a job. Each has one of these fields, as a rule."""

    # From the warm parent, once: the digest of its environment, or why its tier does not work here.
    environment: str
    obstacle: str
    # From a supervisor and from its child, as they begin.
    started: bool
    ready: bool
    # From a forker to its supervisor: the new child's process id.
    child: int
    # From the grader to a supervisor, which answers the second with `lost`, in seconds.
    interrupt: bool
    lost_in_last: float
    lost: float
    # How a child ended: by itself, at a limit, or through a fault of ours.
    exit: int
    limit: Limit
    failed: str
    fatal: bool
    still_running: bool


class Tier(StrEnum):
    """The ways of enclosing a warm parent's children."""

    NAMESPACES = "namespaces"
    LANDLOCK = "Landlock"
    UNCONFINED = "unconfined"


@dataclass(frozen=True)
class Setup:
    """What a warm parent is told when it starts."""

    tier: str
    requests: int
    """The descriptor of its socket to the grader."""
    lifeline: int
    """A descriptor that it and its supervisors hold open, so that the grader can wait for the last of them."""
    folder: str
    """A temporary folder of its own, with the course's files in `supplied`."""
    private: list[str]
    """Folders that no job may see."""
    readable: list[str]
    """Folders that every job may read, besides the Python installation."""
    preload: list[str]
    """The modules to import once, for all jobs."""
    limits: "LimitFields"


@dataclass(frozen=True)
class Binding:
    """Set one of the notebook's names to data that JSON can hold, or to the value that a solution gives it."""

    name: str
    data: Any = field(default=None, hash=False)
    keep_container: bool = False
    """Put the numbers into a list, array, dict or table like the name's present value, which must exist."""
    solution: str = ""
    """Code that sets the name, in place of `data`. It runs once in a job, apart from the notebook's variables."""


@dataclass(frozen=True)
class Step:
    """A cell to run, a probe to evaluate, or a name to bind."""

    source: str = ""
    probe: "Probe | None" = None
    binding: Binding | None = None
    wants_traceback: bool = True
    """Whether a person may read the cell's traceback, which takes longer to format than most cells to run."""

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> "Step":
        """Rebuild a step from its JSON."""
        from psetkit.checks.base import Probe

        probe, binding = fields["probe"], fields["binding"]
        return cls(
            fields["source"], probe and Probe(**probe), binding and Binding(**binding), fields["wants_traceback"]
        )


@dataclass(frozen=True)
class Job:
    """Steps to run in one fresh process, and the files that it starts with."""

    steps: tuple[Step, ...]
    supplied: dict[str, str] = field(default_factory=dict)
    """The course's files: path in the work folder, and the name that `Backend.supply` gave."""
    own_files: dict[str, bytes] = field(default_factory=dict)
    """The student's files, by their paths in the work folder."""
    links: dict[str, str] = field(default_factory=dict)
    """Other paths at which those files appear."""
    describe_figures: bool = False
    """Describe each figure that is shown, for the checks."""
    render_figures: bool = True
    """Turn each into a picture, for people. Without this, tables are not laid out either."""
    library_folders: tuple[str, ...] = ()
    """Folders, inside the backend's readable ones, that end this job's `sys.path`. A run is stored under their
    paths and not their contents, so other libraries need another path."""

    @property
    def lent_code(self) -> set[str]:
        """The author's solutions that the job runs."""
        return {step.binding.solution for step in self.steps if step.binding and step.binding.solution}


def send(channel: socket.socket, message: bytes) -> None:
    """Send one message, with its size in front."""
    channel.sendall(len(message).to_bytes(_SIZE_BYTES) + message)


def send_sockets(channel: socket.socket, sockets: list[socket.socket]) -> None:
    """Hand copies of up to two sockets to the process at the other end."""
    socket.send_fds(channel, [b"\0"], [each.fileno() for each in sockets])


def receive_sockets(channel: socket.socket) -> list[socket.socket]:
    """Take what `send_sockets` sent; none if the other end has gone. No program that is started inherits them."""
    try:
        descriptors = socket.recv_fds(channel, bufsize=1, maxfds=2)[1]
    except ConnectionError:
        return []
    for each in descriptors:
        os.set_inheritable(each, False)
    return [socket.socket(fileno=each) for each in descriptors]


def describe_failure(error: BaseException) -> str:
    """Word a fault of ours for the grader."""
    return str(error) if isinstance(error, OSError) else f"{type(error).__name__}: {error}"


def tell(channel: socket.socket, **fields: Unpack[Notice]) -> None:
    """Send a notice, which `hear` returns."""
    send(channel, json.dumps(fields).encode())


def hear(channel: socket.socket) -> Notice:
    """Read the next notice. It is empty if the other end has gone."""
    try:
        notice: Notice = json.loads(receive(channel))
    except (EOFError, ConnectionError):
        return {}
    return notice


def receive(channel: socket.socket, largest: float = math.inf, patience: Callable[[], float] | None = None) -> bytes:
    """Read one message. `patience` says how many seconds to wait before it is asked again, or raises."""
    size = int.from_bytes(_read_exactly(channel, _SIZE_BYTES, patience))
    if size > largest:
        raise ValueError("the message is too large")
    return _read_exactly(channel, size, patience)


def _read_exactly(channel: socket.socket, size: int, patience: Callable[[], float] | None) -> bytes:
    received = bytearray()
    while len(received) < size:
        if patience:
            channel.settimeout(patience())
        try:
            piece = channel.recv(min(size - len(received), _PIECE_BYTES))
        except TimeoutError:
            if patience:
                continue
            raise
        if not piece:
            raise EOFError
        received += piece
    return bytes(received)
