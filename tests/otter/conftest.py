import json
import os
import subprocess
import sysconfig
import venv
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import distribution
from pathlib import Path

import pytest
from building import write
from packaging.requirements import Requirement

from psetkit.otter.libraries import FOR_STUDENTS, FOR_THE_GRADER


def with_dependencies(names):
    found, pending = set(), list(names)
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            needs = map(Requirement, distribution(name).requires or ())
            pending += [each.name for each in needs if not each.marker or each.marker.evaluate({"extra": ""})]
    return found


def assert_fits_gradescope(results):
    """By "Output format" and "Controlling Test Case Visibility" in docs/specs.md of gradescope/autograder_samples."""
    # No total of its own, which would override the tests', and no output or stdout that students would see.
    assert results.keys() == {"tests"}
    for test in results["tests"]:
        assert test.keys() <= {"name", "score", "max_score", "status", "output", "visibility"}
        assert isinstance(test["name"], str) and isinstance(test["output"], str)
        # A test with no score is allowed as an informational one, which has a status.
        assert 0 <= test["score"] <= test["max_score"] if "score" in test else test["status"] in ("passed", "failed")
        # A test that states no visibility is visible.
        assert test["visibility"] in (("hidden", "after_published") if "score" in test else ("visible",))


@pytest.fixture(scope="session")
def otter_run(tmp_path_factory):
    """Run the real `otter run` in a Python with only what the zip asks for. Gives each submission's results."""
    home = tmp_path_factory.mktemp("without-psetkit")
    venv.create(home, symlinks=True)
    libraries = Path(sysconfig.get_path("purelib", vars={"base": home}))
    for name in with_dependencies({"otter-grader", *FOR_THE_GRADER, *FOR_STUDENTS}):
        for entry in {file.parts[0] for file in distribution(name).files} - {"..", "__pycache__"}:
            if not (libraries / entry).exists():
                (libraries / entry).symlink_to(distribution(name).locate_file(entry))
    python = home / "bin" / "python"
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment["PATH"] = f"{python.parent}{os.pathsep}{os.defpath}"
    assert subprocess.run([python, "-c", "import psetkit"], env=environment, cwd=home, capture_output=True).returncode

    def run_one(autograder, submission):
        folder = tmp_path_factory.mktemp("otter-run")
        path = submission if isinstance(submission, Path) else write(folder / "Copy of homework.ipynb", submission)
        command = [python, "-m", "otter", "run", "--autograder", autograder, path]
        done = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert_fits_gradescope(results := json.loads((folder / "results.json").read_bytes()))
        return {test["name"]: test for test in results["tests"]}

    def run(jobs):
        with ThreadPoolExecutor(2) as pool:
            return dict(zip(jobs, pool.map(lambda job: run_one(*job), jobs.values()), strict=True))

    return run
