"""Run jobs on a backend, and keep what each gave under a hash of everything that could change it."""

import hashlib
import json
import threading
from pathlib import Path

from pydantic import ValidationError

from psetkit.course.folder import write_atomically
from psetkit.course.submissions import digest_of
from psetkit.sandbox.backend import Backend
from psetkit.sandbox.cluster import Cluster
from psetkit.sandbox.control_step import run_with_control
from psetkit.sandbox.protocol import Job
from psetkit.sandbox.results import Run


class Runner:
    """Runs jobs, a limited number at once, and never the same job twice."""

    def __init__(
        self, backend: Backend, store: Path, jobs: int, *, force: bool = False, cluster: Cluster | None = None
    ) -> None:
        self.backend, self._cluster = backend, cluster
        self.jobs = cluster.jobs if cluster else jobs
        self._store, self._force = store, force
        self._slots = threading.Semaphore(jobs)
        self._locks: dict[str, threading.Lock] = {}
        self.fresh: set[str] = set()
        """The digests of the jobs that were really run."""

    def run(self, job: Job, *, of_a_student: bool = False) -> Run:
        """Run a job, or return its stored run. None that holds a solution goes to the cluster."""
        name = self._digest_of(job)
        with self._locks.setdefault(name, threading.Lock()):
            if stored := self._stored(name, job, of_a_student=of_a_student):
                return stored
            if self._cluster and of_a_student and not job.lent_code:
                run = run_with_control(self._cluster.run, job)
            else:
                with self._slots:
                    run = run_with_control(self.backend.run, job) if of_a_student else self.backend.run(job)
            write_atomically(self._store / f"{name}.json", run.model_dump_json(exclude_defaults=True).encode())
            self.fresh.add(name)
            return run

    def _digest_of(self, job: Job) -> str:
        """A digest of the job, and of all else that could change its run."""
        description = vars(job) | {"own_files": digest_of(job.own_files)}
        identity = [description, self.backend.limits, self.backend.kind, self.backend.environment]
        return hashlib.sha256(json.dumps(identity, default=vars).encode()).hexdigest()

    def _stored(self, name: str, job: Job, *, of_a_student: bool) -> Run | None:
        """The job's stored run, unless there is none, it is damaged, or it is to be run again."""
        is_from_earlier_command = name not in self.fresh
        if self._force and is_from_earlier_command:
            return None
        try:
            stored = Run.model_validate_json((self._store / f"{name}.json").read_bytes())
        except (FileNotFoundError, ValidationError):
            return None
        # The author's code gets another try at the time limit, since no command lets them ask for one.
        if is_from_earlier_command and not of_a_student and _timed_out(stored):
            return None
        return stored if len(stored.steps) == len(job.steps) else None


def _timed_out(run: Run) -> bool:
    return any(step and step.limit == "time" for step in run.steps)
