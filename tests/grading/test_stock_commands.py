"""nbgrader's other commands, and its formgrader, in a psetkit course."""

import json
import os
import subprocess
import time
import urllib.request

import pytest
from building import BIN, Scratch

from psetkit.workflows.shipped_course import new_course


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    root = tmp_path_factory.mktemp("stock")
    new_course(root, blank=True)
    course = Scratch(root, assignment="coins")
    course.run("release", "coins")
    course.submit("s", course.filled(posterior_code="post_a, post_b, post_mean = 9, 12, 9 / 21", why="My reason."))
    return course


def test_validate_runs_a_master_and_a_submission(course):
    for notebook in ("source/coins/coins.ipynb", "submitted/s/coins/coins.ipynb"):
        assert "Success!" in course.command("nbgrader", "validate", notebook)


def test_the_formgrader_autogrades_and_shows_a_submission_and_feedback_follows(course, tmp_path):
    environment = os.environ | {"JUPYTER_RUNTIME_DIR": str(tmp_path), "JUPYTER_TOKEN": "t"}
    command = [BIN / "jupyter-server", "--allow-root", "--ip=127.0.0.1", "--port=0"]
    with subprocess.Popen(command, cwd=course.root, env=environment, stderr=subprocess.DEVNULL) as server:
        try:
            while not [path for path in tmp_path.glob("jpserver-*.json") if path.read_text().endswith("}")]:
                assert server.poll() is None
                time.sleep(0.1)
            address = json.loads(next(tmp_path.glob("jpserver-*.json")).read_text())["url"]

            def ask(path, data=None):
                request = urllib.request.Request(f"{address}formgrader/{path}", data, {"Authorization": "token t"})
                with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=90) as reply:
                    return reply.read().decode()

            assert json.loads(ask("api/submission/coins/s/autograde", b""))["success"]
            [submission] = json.loads(ask("api/submitted_notebooks/coins/coins"))
            assert (submission["score"], submission["needs_manual_grade"]) == (2, True)
            assert "My reason." in ask(f"submissions/{submission['id']}/")
        finally:
            server.kill()
    course.command("nbgrader", "generate_feedback", "coins")
    page = (course.root / "feedback/s/coins/coins.html").read_text()
    assert "counts tails, not tosses" in page
    assert "check.value" not in page
