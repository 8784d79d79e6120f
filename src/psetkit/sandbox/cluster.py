"""Run students' jobs on a Dask cluster, each in the same sandbox as here. The answer key never leaves this machine."""

import atexit
import threading
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from psetkit.course.settings import Limits
from psetkit.errors import PsetkitError
from psetkit.sandbox.backend import CannotConfine, GraderFailed
from psetkit.sandbox.client import Sandbox
from psetkit.sandbox.environments.pinned import PinnedEnvironment, Recipe, versions_installed
from psetkit.sandbox.protocol import Job
from psetkit.sandbox.results import Run

CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 120
RETRIES = 2

_sandboxes: dict[str, tuple[Sandbox, PinnedEnvironment | None]] = {}
"""On a worker: one for each grader that is connected."""
_starting = threading.Lock()


@dataclass(frozen=True)
class _SandboxPlan:
    """What a worker needs to start a sandbox like the grader's."""

    limits: Limits
    preload: list[str]
    python: str | None
    recipe: Recipe | None


class Cluster(AbstractContextManager["Cluster"]):
    """A connection to a Dask scheduler, whose workers each start a sandbox like the `local` one."""

    def __init__(self, address: str, local: Sandbox, *, python: str | None, pinned: PinnedEnvironment | None) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise PsetkitError('--scheduler needs Dask. Install psetkit with its extra: ".[cluster]".') from None
        self._local, self._lock = local, threading.Lock()
        self._files: dict[str, object] = {}
        """Dask's future of each supplied file, by its name."""
        recipe = replace(pinned.recipe, python=pinned.python_version) if pinned else None
        self._plan = _SandboxPlan(local.limits, local.preload, python, recipe)
        try:
            self._client: Any = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise PsetkitError(f"No Dask scheduler answers at {address}: {error}") from None
        try:
            self._client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
        except TimeoutError:
            self._client.close()
            raise PsetkitError(f"The scheduler at {address} has no workers. Start some, and grade again.") from None
        self.jobs: int = sum(self._client.nthreads().values())

    def __exit__(self, *_: object) -> None:
        self._client.run(_stop_sandbox, self._client.id, on_error="ignore")
        self._client.close()

    def run(self, job: Job) -> Run:
        """Run a job on some worker. Each supplied file is sent to the cluster once."""
        with self._lock:
            for name in set(job.supplied.values()) - self._files.keys():
                # As a task, so that the scheduler can make it again if the worker that holds it dies.
                self._files[name] = self._client.submit(bytes, self._local.supplied_file(name), key=f"psetkit-{name}")
        files = {path: self._files[name] for path, name in job.supplied.items()}
        task = _RemoteJob(self._client.id, self._plan, self._local.environment, job)
        return Run.model_validate_json(self._client.submit(task, files, pure=False, retries=RETRIES).result())


class _RemoteJob:
    """A job, as the function that a worker calls. Dask hands an object of our own on without looking inside."""

    def __init__(self, grader: str, plan: _SandboxPlan, environment: str, job: Job) -> None:
        self._grader, self._plan, self._environment, self._job = grader, plan, environment, job
        self._libraries = {
            PinnedEnvironment.library_in(folder): versions_installed(Path(folder)) for folder in job.library_folders
        }

    def __call__(self, files: dict[str, bytes]) -> str:
        with _starting:
            if self._grader not in _sandboxes:
                _sandboxes[self._grader] = _start_sandbox(self._plan)
                atexit.register(_stop_sandbox, self._grader)
            sandbox, pinned = _sandboxes[self._grader]
            if sandbox.environment != self._environment:
                raise CannotConfine(
                    "A Dask worker has other versions of Python, psetkit or its libraries than this machine, "
                    "which could change grades. Install the same Python and the same requirements.txt on both."
                )
            sandbox.supply({path: files[path] for path, name in self._job.supplied.items() if not sandbox.has(name)})
        job = replace(self._job, library_folders=self._library_folders(pinned)) if pinned else self._job
        return sandbox.run(job).model_dump_json(exclude_defaults=True)

    def _library_folders(self, pinned: PinnedEnvironment) -> tuple[str, ...]:
        """This worker's own copies of the libraries that the grader added for the job."""
        folders = []
        for name, versions in self._libraries.items():
            if not (folder := pinned.add(name)) or versions_installed(folder) != versions:
                raise GraderFailed(f"a Dask worker could not install the same {name} as this machine; see its log")
            folders.append(str(folder))
        return tuple(folders)


def _start_sandbox(plan: _SandboxPlan) -> tuple[Sandbox, PinnedEnvironment | None]:
    """Start a worker's sandbox, after building its environment if the course pins one."""
    if not plan.recipe:
        return Sandbox(plan.limits, [Path.cwd()], plan.preload, plan.python), None
    try:
        pinned = PinnedEnvironment(plan.recipe)
    except PsetkitError as error:
        raise CannotConfine(f"On a Dask worker: {error}") from None  # It stops the batch, as every job would fail.
    return Sandbox(plan.limits, [Path.cwd()], plan.preload, str(pinned.python), [pinned.added]), pinned


def _stop_sandbox(grader: str) -> None:
    if started := _sandboxes.pop(grader, None):
        started[0].close()
