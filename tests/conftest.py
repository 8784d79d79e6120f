import functools
import os

import pytest
from building import PROJECT

from psetkit.course.folder import Course
from psetkit.notebooks.loading import load_assignment
from psetkit.sandbox.environments.store import VARIABLE, store_folder

# Tests that move the home folder would otherwise each build an environment.
os.environ[VARIABLE] = str(store_folder())

SLOWEST = ("homework/test_course.py", "test_installed.py", "otter/", "records/test_any_term.py", "term/", "marking/")


def pytest_collection_modifyitems(items):
    """Each worker takes whole files, so the slowest must start first for both to finish together."""
    items.sort(key=lambda item: not item.nodeid.removeprefix("tests/").startswith(SLOWEST))


@pytest.fixture(scope="session")
def shipped():
    """One of the course's own assignments, by name."""
    return functools.cache(lambda name: load_assignment(Course.open(PROJECT), name, guarded=True))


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
