"""Start a course's sandbox. Light, so that it warms up while the grader imports nbgrader."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from psetkit.course.folder import Course
from psetkit.errors import PsetkitError
from psetkit.sandbox.choice import Confinement as Confinement
from psetkit.sandbox.choice import open_backend
from psetkit.sandbox.client import Sandbox
from psetkit.sandbox.cluster import Cluster
from psetkit.sandbox.environments.on_demand import OnDemandRunner
from psetkit.sandbox.environments.pinned import PinnedEnvironment, Recipe
from psetkit.sandbox.environments.pins import list_in_use, read_pins
from psetkit.sandbox.runner import Runner
from psetkit.sandbox.starvation import cores as cores

FORK_SAFE = {
    "numpy",
    "scipy",
    "pandas",
    "matplotlib",
    "seaborn",
    "sympy",
    "sklearn",
    "statsmodels",
    "networkx",
    "PIL",
}
"""Libraries that start no thread on import. A child imports any other for itself."""

_IMPORT = re.compile(r"(?:from ([\w.]+) )?import ([\w., ]+)")


@contextmanager
def course_runner(
    course: Course,
    assignments: Sequence[str],
    *,
    confinement: Confinement = Confinement.REQUIRED,
    jobs: int | None = None,
    timeout: float | None = None,
    force: bool = False,
    scheduler: str | None = None,
) -> Iterator[Runner]:
    """Start a backend for these assignments, and give a runner that keeps its runs in the course.

    `timeout` replaces the course's time limit for a cell, `force` ignores stored runs, and `scheduler` is a Dask
    cluster's address.
    """
    limits = course.limits.model_copy(update={"cell_seconds": timeout} if timeout else {})
    masters = [path for name in assignments for path in course.master_paths(name)]
    preload = _modules_to_preload("\n".join(path.read_text("utf-8", "replace") for path in masters))
    private = [course.root, *map(course.step, ("source", "submitted", "autograded", "feedback"))]
    if exchange := course.config.Exchange.get("root"):
        private.append(course.root / exchange)
    environment = pinned_environment(course)
    python = str(environment.python) if environment else named_python(course)
    readable = [environment.added] if environment else []
    with ExitStack() as stack:
        backend = stack.enter_context(
            open_backend(
                limits, private=private, preload=preload, python=python, confinement=confinement, readable=readable
            )
        )
        cluster = None
        if scheduler:
            if not isinstance(backend, Sandbox):
                raise PsetkitError("A cluster always confines students' code, so --scheduler cannot be --unconfined.")
            cluster = stack.enter_context(Cluster(scheduler, backend, python=named_python(course), pinned=environment))
        # Time limits are on the clock, so more jobs than cores could time out an honest cell.
        store, jobs = course.private("runs"), min(jobs or cores(), cores())
        if environment:
            scripts = _scripts(course, assignments)
            yield OnDemandRunner(
                backend, store, jobs, force=force, cluster=cluster, environment=environment, scripts=scripts
            )
        else:
            yield Runner(backend, store, jobs, force=force, cluster=cluster)


def pinned_environment(course: Course) -> PinnedEnvironment | None:
    """The environment with Colab's versions, built if need be. None for a course that has its own."""
    if course.is_plain or course.settings.course.python:
        return None
    return PinnedEnvironment(Recipe(read_pins(list_in_use(course.root)), course.settings.course.libraries))


def _scripts(course: Course, assignments: Sequence[str]) -> dict[str, bytes]:
    """The Python files that are supplied with the assignments, by their paths."""
    folders = [course.folder("source", name) for name in assignments]
    paths = [path for folder in folders for path in course.files_in(folder, follow_links=True).values()]
    return {str(path): path.read_bytes() for path in paths if path.suffix == ".py"}


def named_python(course: Course) -> str | None:
    """The interpreter that COURSE["python"] names, if it does."""
    if not (named := course.settings.course.python):
        return None
    # Not resolved: a virtual environment's interpreter is a link to one that lacks its libraries.
    path = os.path.abspath(course.root / os.path.expanduser(named))
    if not (os.path.isfile(path) and os.access(path, os.X_OK)):
        raise PsetkitError(f'course_config.py: COURSE["python"] is {named}, which is not a Python interpreter.')
    return path


def _modules_to_preload(masters: str) -> list[str]:
    """The modules that the masters import, and that are safe to fork. Some names may turn out to be functions."""
    modules = {"sympy"} if re.search(r"(?<![.\w])formula\(", masters) else set()
    for package, names in _IMPORT.findall(masters):
        imported = [name.split()[0] for name in names.split(",") if name.strip()]
        modules |= {package, *(f"{package}.{name}" for name in imported)} if package else set(imported)
    if "sympy" in modules and ("simplify(" in masters or "solve(" in masters):
        modules.add("sympy.physics.units")  # Either imports this when first called, which outlasts most cells.
    return sorted(module for module in modules if module.partition(".")[0] in FORK_SAFE)
