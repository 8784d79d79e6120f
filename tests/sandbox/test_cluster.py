"""A real scheduler and two workers on loopback, one of which is killed in mid-run."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

import pytest
from building import BIN, Scratch, answer, judged, named, printed_by, scores, supplied, write

pytestmark = pytest.mark.slow

SECRET = "8642.13579"
OWN_JUDGE = f"check.judge('y', own=['x'], by=lambda answer, x: answer == 2 * x != {SECRET}, points=0.5)"

RECORD_TASKS = """
import pickle
from distributed import WorkerPlugin

class Recorder(WorkerPlugin):
    def setup(self, worker):
        self.worker = worker

    def transition(self, key, start, finish, **_):
        if finish == "executing":
            with open("received", "ab") as log:
                log.write(pickle.dumps(self.worker.state.tasks[key].run_spec))

async def dask_setup(worker):
    await worker.plugin_add(Recorder())
"""


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_cluster_gives_the_local_grades_and_never_sees_the_key(tmp_path):
    cells = [
        supplied("load", "base = float(open('base.txt').read())"),
        answer("a", f"x = base + {SECRET}\ny = 2 * x", "# slip: Too small.\n# + x = base\n# + y = 2 * x"),
        judged("t", 2, f"check.value('x')\ncheck.value('y', follows=['x'])\n{OWN_JUDGE}"),
    ]
    course = Scratch(tmp_path / "course", cells)
    write(course.root / "source/ps/base.txt", "3")
    course.run("release")
    for number in range(20):
        work = f"import os, time\ntime.sleep(0.3)\nprint(os.getpid(), {number})\n"
        work += "import prettytable\n" if number == 7 else ""  # Added on demand, by the worker too.
        work += f"x = base + 1 + 8641 * {number % 2}\ny = 2 * x"
        course.submit(f"s{number}", course.filled(a=work))

    with ExitStack() as stack:

        def start(name, *arguments):
            (tmp_path / name).mkdir()
            local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", tmp_path / "address", *local]
            process = subprocess.Popen(command, cwd=tmp_path / name, start_new_session=True, stderr=subprocess.DEVNULL)
            stack.callback(stop, process)
            return process

        def stop(process):
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

        start("scheduler", "scheduler", "--port", "0")
        recorder = write(tmp_path / "recorder.py", RECORD_TASKS)
        workers = [start(name, "worker", "--nthreads", "1", "--no-nanny", "--preload", recorder) for name in "ab"]
        wait_for(lambda: (tmp_path / "address").exists() and (tmp_path / "address").read_text().endswith("}"))
        address = json.loads((tmp_path / "address").read_text())["address"]
        grading = subprocess.Popen([BIN / "psetkit", "grade", "ps", "--scheduler", address, "--force"], cwd=course.root)
        stack.callback(grading.kill)
        logs = [tmp_path / name / "received" for name in "ab"]
        wait_for(lambda: all(log.exists() and log.read_bytes().count(b"time.sleep") >= 2 for log in logs))
        assert grading.poll() is None
        stop(workers[0])
        assert grading.wait(120) == 0

    received = b"".join(log.read_bytes() for log in logs)
    assert received.count(b"time.sleep") >= 20
    assert SECRET.encode() not in received
    assert printed_by(named(course.graded("s7"), "a")) == "1 7\n"  # Process 1: it was confined there too.
    on_the_cluster = {student: scores(grade) for student, grade in course.grades().items()}
    assert on_the_cluster == {f"s{number}": {"t": 2 if number % 2 else 1.25} for number in range(20)}
    assert on_the_cluster == {student: scores(grade) for student, grade in course.grade("--force").items()}
