"""What can be shown on Linux of macOS and Windows: psetkit is told that it is on another system."""

import os
import sys
import types

import pytest
from building import Scratch, answer, judged, named, printed_by, scores, supplied

from psetkit.course.settings import Limits
from psetkit.sandbox import choice, client
from psetkit.sandbox.choice import Confinement, open_backend
from psetkit.sandbox.protocol import Job, Step

INSIDE = (
    *("linux", "seccomp", "landlock", "ptrace", "tracer", "allowed_calls", "file_changes", "private_root", "limits"),
    *("filesystem", "enclosure", "namespace_tier", "landlock_tier", "unconfined_tier"),
    *("parent", "supervisor", "forker", "worker"),
)

ELSEWHERE = f"""
import sys, types
for name in {INSIDE}:
    sys.modules["psetkit.sandbox." + name] = None  # Importing it would fail.
import psetkit.sandbox.client
psetkit.sandbox.client.sys = types.SimpleNamespace(platform="darwin", executable=sys.executable)
from psetkit.cli import main
main()
"""

IMPORT_EVERYTHING = """
import importlib, pkgutil, sys, psetkit
inside = sys.argv[1:]
for module in pkgutil.walk_packages(psetkit.__path__, "psetkit."):
    if not module.name.endswith(("__main__", *(f"sandbox.{name}" for name in inside))):
        importlib.import_module(module.name)
print([name for name in inside if f"psetkit.sandbox.{name}" in sys.modules])
"""


class Elsewhere(Scratch):
    def run(self, *arguments, **options):
        return self.command("python", "-c", ELSEWHERE, *arguments, **options)


def test_nothing_outside_the_sandbox_imports_its_linux_parts(tmp_path):
    assert Scratch(tmp_path).command("python", "-c", IMPORT_EVERYTHING, *INSIDE).strip().endswith("[]")


@pytest.mark.slow
def test_release_works_and_grade_runs_unconfined_only_when_asked(tmp_path):
    cells = [
        supplied("setup", "import matplotlib.pyplot as plt\nimport numpy as np"),
        answer("a1", "x = 2.5\ny = 2 * x", "# slip: Look again.\n# - 2.5\n# + 3.5"),
        judged("t1", 2, "check.value('x')\ncheck.value('y', follows=['x'])"),
        answer("a2", "grid = np.linspace(0, 1, 99)\nplt.plot(grid, grid**2)"),
        judged("t2", 4, "check.figure(labelled=False, curves={'it': '(grid, grid**2)'})"),
    ]
    course = Elsewhere(tmp_path, cells, settings="LIMITS = {'cell_seconds': 4}")
    course.run("release")
    plot = "t = np.linspace(0, 1, 40)\nplt.plot(t, t * t)"
    for student, work in {
        "right": "from google.colab import drive\n!pip install numpy\nx, y = 2.5, 5",
        "slip": "x, y = 3.5, 7",
        "crash": "import os\nos._exit(1)",
        "loop": "while True:\n    pass",
    }.items():
        course.submit(student, course.filled(a1=work, a2=plot))
    refusal = course.run("grade", "ps", succeeds=False)
    assert all(advice in refusal for advice in ("WSL2", "Linux host", "--unconfined"))
    assert not (tmp_path / "autograded").exists()

    found = {student: tuple(scores(grade).values()) for student, grade in course.grade("--unconfined").items()}
    assert found == {"right": (2, 4), "slip": (1, 4), "crash": (0, 4), "loop": (0, 4)}
    assert "Hint: Look again." in printed_by(named(course.graded("slip"), "t1"))
    assert "image/png" in named(course.graded("right"), "a2")["outputs"][-1]["data"]


@pytest.mark.parametrize(
    ("system", "kind"), [("forks", "unconfined"), ("bad forks", "kernels"), ("no forks", "kernels")]
)
def test_the_authors_code_runs_from_a_warm_parent_where_forking_works(monkeypatch, system, kind):
    monkeypatch.setattr(client, "sys", types.SimpleNamespace(platform="darwin", executable=sys.executable))
    if system == "bad forks":
        monkeypatch.setattr(choice, "_FORK_TRIAL", Job((Step("import os; os.abort()"),)))
    if system == "no forks":
        monkeypatch.delattr(os, "fork")
    with open_backend(Limits(), private=[], confinement=Confinement.IF_POSSIBLE) as backend:
        assert backend.kind == kind


@pytest.mark.parametrize("command", ["", "grade", "release"])
def test_help_imports_nothing_heavy(tmp_path, command):
    code = "import sys\nfrom psetkit.cli import main\ntry:\n    main()\nfinally:\n    print(sorted(sys.modules))"
    printed = Scratch(tmp_path).command("python", "-c", code, *command.split(), "--help")
    assert "Usage:" in printed
    assert not any(f"'{module}'" in printed for module in ("nbgrader", "numpy", "sqlalchemy", "pydantic"))
