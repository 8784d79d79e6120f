"""What the grader sends into a sandbox, and how bytes travel either way."""

import json
import socket
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from psetkit.checks.base import Probe

WORK_FOLDER = "/content"
"""Where the cells run. Colab's is the same, so paths that a student copied from there work."""
SUPPLIED_FOLDER = "/supplied"
LARGEST_REPLY_BYTES = 96 * 2**20
MODULE_NAME = r"[A-Za-z0-9_.]{1,100}"
MOST_UNMET_IMPORTS = 50
LONGEST_ERROR_NAME, LONGEST_MESSAGE = 200, 2000
"""In characters."""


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
    readable: list[str]
    preload: list[str]
    limits: dict[str, Any]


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
    probe: Probe | None = None
    binding: Binding | None = None

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> "Step":
        probe, binding = fields["probe"], fields["binding"]
        return cls(fields["source"], probe and Probe(**probe), binding and Binding(**binding))


@dataclass(frozen=True)
class Job:
    steps: tuple[Step, ...]
    supplied: dict[str, str] = field(default_factory=dict)
    """The course's files: path in the work folder, and the name that `Backend.supply` gave."""
    own_files: dict[str, bytes] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)
    """Other paths at which those files appear."""
    describe_figures: bool = False
    render_figures: bool = True
    library_folders: tuple[str, ...] = ()
    """Folders, inside the backend's readable ones, that end this job's `sys.path`. A run is stored under their
    paths and not their contents, so other libraries need another path."""

    @property
    def lent_code(self) -> set[str]:
        return {step.binding.solution for step in self.steps if step.binding and step.binding.solution}


def send(channel: socket.socket, message: bytes) -> None:
    channel.sendall(len(message).to_bytes(4) + message)


def tell(channel: socket.socket, **fields: Any) -> None:
    """Send a few named values, which `hear` returns."""
    send(channel, json.dumps(fields).encode())


def hear(channel: socket.socket) -> dict[str, Any]:
    """The next named values; none if the other end has gone."""
    try:
        return dict(json.loads(receive(channel)))
    except (EOFError, ConnectionError):
        return {}


def receive(channel: socket.socket, largest: int = 2**32, patience: Callable[[], float] | None = None) -> bytes:
    """Read one message. `patience` says how many seconds to wait before it is asked again, or raises."""
    size = int.from_bytes(_exactly(channel, 4, patience))
    if size > largest:
        raise ValueError("the message is too large")
    return _exactly(channel, size, patience)


def _exactly(channel: socket.socket, size: int, patience: Callable[[], float] | None) -> bytes:
    received = bytearray()
    while len(received) < size:
        if patience:
            channel.settimeout(patience())
        try:
            piece = channel.recv(min(size - len(received), 2**20))
        except TimeoutError:
            if patience:
                continue
            raise
        if not piece:
            raise EOFError
        received += piece
    return bytes(received)
