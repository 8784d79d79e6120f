"""The Python and the libraries that made an answer key, for the autograder to install."""

import json

from psetkit.errors import PsetkitError
from psetkit.grading.reference import Reference
from psetkit.notebooks.masters import Assignment
from psetkit.sandbox.environments.catalogue import COMPANIONS, EVERYDAY
from psetkit.sandbox.environments.imports import imported_by, imported_by_files, modules_among
from psetkit.sandbox.environments.on_demand import OnDemandRunner
from psetkit.sandbox.environments.pinned import PinnedEnvironment
from psetkit.sandbox.environments.pins import canonical
from psetkit.sandbox.protocol import Job, Step
from psetkit.sandbox.results import Stream
from psetkit.sandbox.runner import Runner

FOR_STUDENTS = {"matplotlib", "pandas", "scipy", "seaborn", "sympy", "tqdm"}
"""A student may use these even where the reference does not."""
FOR_THE_GRADER = {"ipykernel", "ipython", "numpy", "pydantic", "rapidfuzz", "sqlalchemy"}
OFTEN_IMPORTED = {"joblib", "networkx", "plotly", "scikit-learn", "xarray"}
BEHIND_THEM = {"contourpy", "mpmath", "patsy", "pillow", "python-dateutil", "pytz"}
"""Dependencies of the everyday libraries that can change a value or a figure."""
CHOSEN_BY_OTTER = {"ipywidgets", "wrapt"}
"""otter cannot be installed beside Colab's versions of these."""

_ASK = """\
import importlib.metadata, json, sys
providers = importlib.metadata.packages_distributions()
installed = {{each.name.lower(): each.version for each in reversed(list(importlib.metadata.distributions()))}}
wanted = {{name.lower() for module in {modules!r} for name in providers.get(module, [])}} | {{*{needed!r}}}
print(json.dumps(["%d.%d" % sys.version_info[:2], {{name: installed.get(name) for name in wanted}}]))"""


def environment(assignment: Assignment, runner: Runner) -> tuple[str, list[str]]:
    """The version of Python, and pip's requirements, that the autograder must install."""
    sources = [cell.source for master in assignment.masters for cell in master.cells if cell.is_code]
    imported = imported_by_files(assignment.files).union(*map(imported_by, sources)) - modules_among(assignment.files)
    if isinstance(runner, OnDemandRunner):
        for master in assignment.masters:  # Only a run shows what one library wants of another.
            Reference(master, runner, runner.backend.supply(assignment.files))
        pinned = runner.environment
        used = runner.added_for_the_author.union(filter(None, map(pinned.provider_of, imported)))
        return pinned.python_version, _from_the_list(pinned, used)
    return _as_installed(runner, imported)


def _from_the_list(pinned: PinnedEnvironment, used: set[str]) -> list[str]:
    """Requirements at Colab's versions.

    Nothing can be added on demand there, so what students often import is included.
    """
    asked = {canonical(entry.partition("==")[0]) for entry in pinned.recipe.asked}
    versions = {name: pinned.installed[name] for name in {*EVERYDAY, *BEHIND_THEM} & pinned.installed.keys()}
    for name in sorted(used):
        if name in pinned.installed or pinned.add(name):
            versions[name] = pinned.installed.get(name) or pinned.allowed[name]
    companions = {each for name in used & versions.keys() for each in COMPANIONS.get(name, ())}
    requirements = {name: f"{name}=={version}" for name, version in versions.items()}
    # On another Python, Colab's own version may not exist, and Gradescope could then not build the image.
    relation = "==" if pinned.python_version == pinned.recipe.pins.python else "<="
    for name in (FOR_THE_GRADER | OFTEN_IMPORTED | asked | companions) - requirements.keys():
        if name in pinned.allowed:
            requirements[name] = f"{name}{relation}{pinned.allowed[name]}"
        elif name in FOR_THE_GRADER:
            requirements[name] = name
    return [requirements[name] for name in sorted(requirements.keys() - CHOSEN_BY_OTTER)]


def _as_installed(runner: Runner, imported: set[str]) -> tuple[str, list[str]]:
    """The versions in a course's own environment. The sandbox is asked, since a course can name another Python."""
    code = _ASK.format(modules=sorted((imported | FOR_STUDENTS) - {"psetkit"}), needed=sorted(FOR_THE_GRADER))
    result = runner.run(Job((Step(code),))).steps[0]
    if result is None or result.error or result.limit:
        raise PsetkitError("The course's Python could not list its libraries, so the autograder cannot pin them.")
    printed = "".join(each.text for each in result.outputs if isinstance(each, Stream) and each.name == "stdout")
    python, versions = json.loads(printed)
    return python, [f"{name}=={version}" if version else name for name, version in sorted(versions.items())]
