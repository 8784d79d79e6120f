import functools
import os
import shutil
from pathlib import Path

import pytest
from building import PROJECT

from psetkit import workflows
from psetkit.course.folder import Course
from psetkit.notebooks.loading import load_assignment
from psetkit.sandbox.environments.store import VARIABLE, store_folder

# Tests that move the home folder would otherwise each build an environment.
os.environ[VARIABLE] = str(store_folder())

SLOWEST = ("homework/test_course.py", "test_installed.py", "otter/", "records/test_any_term.py", "term/", "marking/")


def pytest_collection_modifyitems(items):
    """Each worker takes whole files, so the slowest must start first for both to finish together."""
    items.sort(key=lambda item: not item.nodeid.removeprefix("tests/").startswith(SLOWEST))


@pytest.fixture(scope="session", autouse=True)
def the_checkout_is_never_opened():
    """It is a course too, whose caches and gradebook would make a test depend on what its owner has run."""
    open_course = Course.open

    def open_another(folder="."):
        if PROJECT.resolve() == Path(folder).resolve():
            pytest.fail("A test opened the checkout as a course. Use the `shipped_course` fixture.")
        return open_course(folder)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Course, "open", staticmethod(open_another))
        yield


@pytest.fixture(scope="session")
def shipped_course(tmp_path_factory):
    """A copy of the Bayesian course as it is released, with none of the checkout's caches or records."""
    workflows.new_course(root := tmp_path_factory.mktemp("shipped"))
    for folder in ("release", "source/.versions"):
        shutil.copytree(PROJECT / folder, root / folder)
    return Course.open(root)


@pytest.fixture(scope="session")
def colab_python(shipped_course):
    """An interpreter that has Colab's libraries, and no psetkit."""
    return workflows.environment_status(shipped_course).interpreter


@pytest.fixture(scope="session")
def shipped(shipped_course):
    """One of the course's own assignments, by name."""
    return functools.cache(lambda name: load_assignment(shipped_course, name, guarded=True))


@pytest.fixture(scope="session")
def solved(shipped, tmp_path_factory):
    """The variables that an assignment's reference solution leaves, by the assignment's name."""

    @functools.cache
    def solve(name):
        import matplotlib.pyplot as plt

        namespace = {"display": lambda *shown: None}
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(tmp_path_factory.mktemp(name))
            patch.setattr(plt, "show", lambda: plt.close("all"))
            plt.switch_backend("agg")
            for cell in shipped(name).masters[0].cells:
                if cell.is_code and not cell.checks and cell.id not in ("psetkit-self-check", "psetkit-checklist"):
                    exec(cell.model_answer or cell.released, namespace)
        return namespace

    return solve
