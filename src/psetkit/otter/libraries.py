"""The Python and the libraries that made an answer key, for the autograder to install."""

import json
import re

from psetkit.errors import PsetkitError
from psetkit.notebooks.masters import Assignment
from psetkit.sandbox.protocol import Job, Step
from psetkit.sandbox.results import Stream
from psetkit.sandbox.runner import Runner

FOR_STUDENTS = {"matplotlib", "pandas", "scipy", "seaborn", "sympy", "tqdm"}
"""A student may use these even where the reference does not."""
FOR_THE_GRADER = {"ipykernel", "ipython", "numpy", "pydantic", "rapidfuzz", "sqlalchemy"}

_IMPORT = re.compile(r"^[ \t]*(?:from (\w+)[\w.]* import |import ([\w., ]+))", re.MULTILINE)
_ASK = """\
import importlib.metadata, json, sys
providers = importlib.metadata.packages_distributions()
installed = {{each.name.lower(): each.version for each in reversed(list(importlib.metadata.distributions()))}}
wanted = {{name.lower() for module in {modules!r} for name in providers.get(module, [])}} | {{*{needed!r}}}
print(json.dumps(["%d.%d" % sys.version_info[:2], {{name: installed.get(name) for name in wanted}}]))"""


def environment(assignment: Assignment, runner: Runner) -> tuple[str, list[str]]:
    """Python's version and pip's requirements. The sandbox is asked, since a course can name another Python."""
    sources = [cell.source for master in assignment.masters for cell in master.cells if cell.is_code]
    sources += [content.decode(errors="replace") for name, content in assignment.files.items() if name.endswith(".py")]
    imported = {
        re.split(r"[. ]", name.strip())[0]
        for package, names in _IMPORT.findall("\n".join(sources))
        for name in (package or names).split(",")
    }
    code = _ASK.format(modules=sorted((imported | FOR_STUDENTS) - {"psetkit"}), needed=sorted(FOR_THE_GRADER))
    result = runner.run(Job((Step(code),))).steps[0]
    if result is None or result.error or result.limit:
        raise PsetkitError("The course's Python could not list its libraries, so the autograder cannot pin them.")
    printed = "".join(each.text for each in result.outputs if isinstance(each, Stream) and each.name == "stdout")
    python, versions = json.loads(printed)
    return python, [f"{name}=={version}" if version else name for name, version in sorted(versions.items())]
