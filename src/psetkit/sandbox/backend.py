"""What every way of running a job has in common."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from psetkit.course.settings import Limits
from psetkit.errors import PsetkitError
from psetkit.sandbox.clock import JobClock, Starved
from psetkit.sandbox.protocol import Job
from psetkit.sandbox.results import Run, StepResult

MOST_REPLAYS = 10
"""How often a job is started again without a step that ended its process."""
TRIES_WHEN_STARVED = 2

REPEATABLE = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMEXPR")},
    "PYTHONHASHSEED": "0",
    "NBGRADER_EXECUTION": "autograde",
}
"""Environment variables under which code gives the same results on every run."""

IMPORT_PSETKIT = f"""\
import importlib.util, sys
spec = importlib.util.spec_from_file_location("psetkit", {str(Path(__file__).parents[1] / "__init__.py")!r})
sys.modules["psetkit"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["psetkit"])"""
"""Code that makes this package importable in the students' environment, and none of our libraries with it."""


class CannotConfine(PsetkitError):
    """No tier of the sandbox works on this machine."""


class GraderFailed(PsetkitError):
    """A job could not be run. The fault is ours or the machine's, never the student's."""


class Backend(ABC):
    """A way of running jobs. It need only make one attempt at a job; retries are made here."""

    limits: Limits
    kind: str
    """How it runs jobs. No other kind uses its stored runs."""

    @property
    @abstractmethod
    def environment(self) -> str:
        """A digest of the interpreter and its libraries."""

    def supply(self, files: dict[str, bytes]) -> dict[str, str]:
        """Make the course's files available to every job. The result is a job's `supplied`."""
        names = digests(files)
        for path, name in names.items():
            self._keep(name, files[path])
        return names

    def run(self, job: Job) -> Run:
        """Run a job, and again if it is starved. A starved run is never returned. Safe in several threads."""
        for _ in range(TRIES_WHEN_STARVED):
            with suppress(Starved):
                return self._run_with_replays(job)
        raise GraderFailed("the machine was too busy to give a cell its time; try again when it is quieter")

    def _run_with_replays(self, job: Job) -> Run:
        """Run the steps. When one ends the process, start again without it."""
        clock = JobClock(self.limits.cell_seconds)
        fatal: dict[int, StepResult] = {}
        results: dict[int, StepResult] = {}
        for _ in range(MOST_REPLAYS + 1):
            places = [place for place in range(len(job.steps)) if place not in fatal]
            results = {}
            remaining = replace(job, steps=tuple(job.steps[place] for place in places))
            with closing(self._attempt(remaining, clock)) as replies:
                for place, reply in zip(places, replies, strict=False):
                    results[place] = reply
                    if reply.fatal:
                        fatal[place] = reply
                    if reply.fatal or clock.is_spent:
                        break
            if len(results) == len(places) or clock.is_spent:
                break
        return Run(steps=[fatal.get(place) or results.get(place) for place in range(len(job.steps))])

    @abstractmethod
    def _keep(self, name: str, content: bytes) -> None:
        """Store a supplied file under the name that jobs will know it by."""

    @abstractmethod
    def _attempt(self, job: Job, clock: JobClock) -> Generator[StepResult, None, None]:
        """Run the steps in one new process."""


def digests(files: dict[str, bytes]) -> dict[str, str]:
    """The name under which each supplied file is kept, by its path."""
    return {path: hashlib.sha256(content).hexdigest() for path, content in files.items()}
