"""Choose how jobs run on this machine: confined where it can, and otherwise only where that is allowed."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from enum import Enum, auto
from pathlib import Path

from psetkit.course.settings import Limits
from psetkit.sandbox.backend import Backend, CannotConfine, GraderFailed
from psetkit.sandbox.client import Forks, Sandbox
from psetkit.sandbox.protocol import Job, Step

_FORK_TRIAL = Job((Step("import numpy as np\nsolved = np.linalg.inv(np.eye(300) @ np.eye(300))"),))


class Confinement(Enum):
    """How much a command needs its jobs to be confined."""

    REQUIRED = auto()
    """For students' code."""
    IF_POSSIBLE = auto()
    """For the instructor's own code."""
    NONE = auto()
    """Ordinary kernels, for those who ask for them."""


@contextmanager
def open_backend(
    limits: Limits,
    *,
    private: Sequence[Path],
    preload: Sequence[str] = (),
    python: str | None = None,
    confinement: Confinement = Confinement.REQUIRED,
    readable: Sequence[Path] = (),
) -> Iterator[Backend]:
    """Start the best backend that this machine offers. It is a `Sandbox` exactly when it confines.

    Jobs cannot see the `private` folders. They can read the `readable` ones, which must exist already,
    and whatever is put there later. `preload` names the modules to import once for all jobs.
    """
    with ExitStack() as stack:
        if confinement is not Confinement.NONE:
            try:
                sandbox = stack.enter_context(Sandbox(limits, private, preload, python, readable))
            except CannotConfine:
                if confinement is Confinement.REQUIRED:
                    raise
            else:
                yield sandbox
                return
        # Not every library survives a fork on macOS. An author would see that; a student would lose points by it.
        if confinement is Confinement.IF_POSSIBLE and hasattr(os, "fork"):
            try:
                forks = stack.enter_context(Forks(limits, [], preload, python))
                (trial,) = forks.run(_FORK_TRIAL).steps
            except (CannotConfine, GraderFailed):
                trial = None
            if trial and not (trial.error or trial.limit):
                yield forks
                return
            stack.close()
        from psetkit.sandbox.kernels import Kernels

        yield Kernels(limits, python or sys.executable)


def can_confine() -> bool:
    """Whether either tier works on this machine."""
    try:
        with Sandbox(Limits(), []):
            return True
    except CannotConfine:
        return False
