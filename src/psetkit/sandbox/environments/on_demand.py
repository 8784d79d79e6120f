"""Run each job with the libraries that it imports, and with no other job's."""

from dataclasses import replace
from pathlib import Path

from psetkit.sandbox.backend import Backend, digests
from psetkit.sandbox.cluster import Cluster
from psetkit.sandbox.environments.imports import found_missing, imported_by, imported_by_files, modules_among
from psetkit.sandbox.environments.pinned import PinnedEnvironment
from psetkit.sandbox.protocol import Job
from psetkit.sandbox.results import Run
from psetkit.sandbox.runner import Runner

MOST_LIBRARIES = 25
"""The most that are added for one job. Colab's whole list would fill a disk."""
MOST_RUNS = 5
"""How often a job is run, each time with the libraries that the last run lacked."""


class OnDemandRunner(Runner):
    """A runner that adds libraries to the pinned environment for the jobs that import them."""

    def __init__(
        self,
        backend: Backend,
        store: Path,
        jobs: int,
        *,
        force: bool,
        cluster: Cluster | None,
        environment: PinnedEnvironment,
        scripts: dict[str, bytes],
    ) -> None:
        """The `scripts` are the course's own, which a job knows only by their digests."""
        super().__init__(backend, store, jobs, force=force, cluster=cluster)
        self.environment = environment
        self.added_for_the_author: set[str] = set()
        """The libraries that were added for any job but a student's."""
        self._imports_of_supplied = {
            digest: imported_by_files({path: scripts[path]}) for path, digest in digests(scripts).items()
        }

    def run(self, job: Job, *, of_a_student: bool = False) -> Run:
        """Run a job with what its text imports, and again if a step lacked a library that can be added."""
        modules = imported_by_files(job.own_files).union(
            *(imported_by(step.source) for step in job.steps),
            *map(imported_by, job.lent_code),
            *(self._imports_of_supplied.get(digest, ()) for digest in job.supplied.values()),
        )
        folders = self._with_libraries_for((), modules - modules_among([*job.own_files, *job.supplied]))
        for _ in range(MOST_RUNS):
            run = super().run(replace(job, library_folders=folders), of_a_student=of_a_student)
            if (more := self._with_libraries_for(folders, found_missing(run))) == folders:
                break
            folders = more
        if not of_a_student:
            self.added_for_the_author.update(map(self.environment.library_in, folders))
        return run

    def _with_libraries_for(self, folders: tuple[str, ...], modules: set[str]) -> tuple[str, ...]:
        """The folders, followed by those of any of the modules that can be added."""
        found = dict.fromkeys(folders)
        for name in sorted(filter(None, map(self.environment.provider_of, modules))):
            if len(found) < MOST_LIBRARIES and (folder := self.environment.add(name)):
                found[str(folder)] = None
        return tuple(found)
