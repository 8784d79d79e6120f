"""Choose how jobs run on this machine: confined where it can, and otherwise only where that is allowed."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from enum import Enum, auto
from pathlib import Path

from psetkit.course.settings import Limits
from psetkit.sandbox.backend import Backend, CannotConfine
from psetkit.sandbox.client import Sandbox


class Confinement(Enum):
    REQUIRED = auto()
    IF_POSSIBLE = auto()
    """For the instructor's own code."""
    NONE = auto()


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
        backend: Backend | None = None
        if confinement is not Confinement.NONE:
            try:
                backend = stack.enter_context(Sandbox(limits, private, preload, python, readable))
                assert backend.environment
            except CannotConfine:
                if confinement is Confinement.REQUIRED:
                    raise
                backend = None
        if backend is None:
            from psetkit.sandbox.kernels import Kernels

            backend = Kernels(limits, python or sys.executable)
        yield backend
