"""Run a psetkit or nbgrader command in a process of its own, forked from one that has done its imports.

Importing nbgrader and NumPy takes longer than most commands in these tests. tests/test_installed.py and
tests/term/test_whole_term.py start the real program, so a missing import still shows.
"""

import importlib
import multiprocessing
import os
import sys
import tempfile

FORKED = {"psetkit": "psetkit.cli", "nbgrader": "nbgrader.apps.nbgraderapp"}
"""The module that has each program's `main`."""

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        "__main__",
        *("psetkit.workflows.authoring.verifying", "psetkit.workflows.authoring.release_changes"),
        *("psetkit.workflows.intake.collecting", "psetkit.workflows.class_grading.batch"),
        "psetkit.workflows.giving_out.exporting",
        "psetkit.web.reports.feedback",
        *FORKED.values(),
        *("sympy", "alembic", "filelock", "rich.progress", "sqlalchemy.dialects.sqlite"),
    ]
)


def run_forked(program, arguments, folder, environment):
    """The command's exit status, and all that it printed."""
    with tempfile.NamedTemporaryFile("r") as output:
        process = _FORKS.Process(target=_run, args=(program, arguments, folder, dict(environment), output.name))
        process.start()
        process.join()
        return process.exitcode, output.read()


def _run(program, arguments, folder, environment, output):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    descriptor = os.open(output, os.O_WRONLY | os.O_APPEND)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    sys.argv = [program, *arguments]
    sys.exit(importlib.import_module(FORKED[program]).main())
