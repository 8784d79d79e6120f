"""Run a psetkit command in a process of its own, forked from one that has done its imports.

Importing nbgrader and NumPy takes longer than most commands in these tests. tests/test_installed.py and
tests/term/test_whole_term.py start the real program, so a missing import still shows.
"""

import multiprocessing
import os
import sys
import tempfile

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        "__main__",
        *(f"psetkit.workflows.{name}" for name in ("verifying", "batch", "release_changes", "collecting", "exporting")),
        "psetkit.web.reports.feedback",
        "psetkit.cli",
        "sympy",
    ]
)


def run_forked(arguments, folder, environment):
    """The command's exit status, and all that it printed."""
    with tempfile.NamedTemporaryFile("r") as output:
        process = _FORKS.Process(target=_run, args=(arguments, folder, dict(environment), output.name))
        process.start()
        process.join()
        return process.exitcode, output.read()


def _run(arguments, folder, environment, output):
    from psetkit.cli import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    descriptor = os.open(output, os.O_WRONLY | os.O_APPEND)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    sys.argv = ["psetkit", *arguments]
    main()
