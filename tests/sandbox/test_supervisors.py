"""A supervisor serves one job after another, and no job can tell or suffer from that."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import tiers
from tiers import backend_of, cells

from psetkit.sandbox.backend import GraderFailed

PATIENCE_SECONDS = 30
CONFINED = ["namespaces", "Landlock"]

LEAVES_THINGS = """
import os, subprocess
for folder in ("/content", "/tmp", "/dev/shm", os.path.expanduser("~")):
    open(f"{folder}/left-by-an-earlier-job", "w").close()
subprocess.Popen(["sleep", "600"], start_new_session=True)
os.system("sleep 600 &")
"""
FINDS_THINGS = """
import os, re
found = [name for folder in ("/content", "/tmp", "/dev/shm", os.path.expanduser("~")) for name in os.listdir(folder)]
with open("/proc/self/maps") as maps, open("/proc/self/mem", "rb", 0) as memory:
    for line in maps.readlines():
        start, end = (int(each, 16) for each in line.split()[0].split("-"))
        if line.split()[1].startswith("rw"):
            memory.seek(start)
            found += re.findall(rb"left-by-an-earlie[r]", memory.read(end - start))
sum("left-by" in str(each) for each in found)
"""
OPEN_FILES = "import os\nlen(os.listdir('/proc/self/fd'))"
GRADER = """
import sys
from tiers import backend_of, cells
with backend_of(sys.argv[1]) as backend:
    print(backend._folder, flush=True)
    backend.run(cells("import subprocess\\nopen('own', 'w').close()\\nsubprocess.call(['sleep', '600'])"))
"""


def processes_naming(folder):
    """The live processes with this folder in their command line: a warm parent, and all that were forked from it."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if str(folder) in " ".join(process.cmdline()):
                found.append(process)
    return found


def processes_of(backend):
    """The live processes that were forked from the warm parent."""
    return [each for each in processes_naming(backend._folder) if each.pid != backend._parent.pid]


def supervisor_and_forker(backend):
    """The two processes of a backend at rest."""
    return sorted(processes_of(backend), key=lambda each: not each.children())


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def run_and_rest(backend, source):
    """Run a job, and wait until the only supervisor is ready for the next. Returns the value of the job's cell."""
    (step,) = backend.run(cells(source)).steps
    assert step.error is None

    wait_until(lambda: is_at_rest(backend))
    return step.value


def is_at_rest(backend):
    """Whether there are only a supervisor and its forker, and both sleep at once."""
    processes = processes_of(backend)
    with suppress(psutil.Error):
        if sum(len(each.children()) for each in processes) != 1:  # One that is ending has no command line.
            return False
        first, second = ([(each.status(), each.num_ctx_switches()) for each in processes] for _ in range(2))
        return first == second and [status for status, _ in first] == [psutil.STATUS_SLEEPING] * 2
    return False


@pytest.mark.parametrize("kind", CONFINED)
def test_the_next_job_finds_nothing_of_the_last(kind):
    with backend_of(kind) as backend:
        assert run_and_rest(backend, LEAVES_THINGS + FINDS_THINGS) >= 4
        first = processes_of(backend)
        assert run_and_rest(backend, FINDS_THINGS) == 0
        assert processes_of(backend) == first


@pytest.mark.parametrize("kind", [*CONFINED, "unconfined"])
def test_jobs_leave_no_descriptor_open(kind):
    with backend_of(kind) as backend:
        counts = []
        for _ in range(4):
            in_the_child = run_and_rest(backend, OPEN_FILES)
            counts.append([in_the_child, *(each.num_fds() for each in processes_of(backend))])
        assert counts == counts[:1] * 4


@pytest.mark.parametrize("kind", CONFINED)
@pytest.mark.parametrize("victim", [0, 1], ids=["supervisor", "forker"])
def test_a_kill_from_outside_fails_the_grader_and_only_that_job(kind, victim):
    with backend_of(kind) as backend, ThreadPoolExecutor(1) as pool:
        run_and_rest(backend, "1")
        pair = supervisor_and_forker(backend)
        running = pool.submit(backend.run, cells("import subprocess\nsubprocess.call(['sleep', '600'])"))
        wait_until(lambda: len(pair[1].children(recursive=True)) == 2)
        of_the_job = pair[1].children(recursive=True)
        pair[victim].kill()
        with pytest.raises(GraderFailed):
            running.result(PATIENCE_SECONDS)
        wait_until(lambda: not any(map(is_alive, of_the_job)))
        assert backend.run(cells("2")).steps[0].value == 2


@pytest.mark.parametrize("kind", CONFINED)
@pytest.mark.parametrize("victim", [0, 1], ids=["supervisor", "forker"])
def test_a_kill_between_jobs_costs_no_job(kind, victim):
    with backend_of(kind) as backend:
        run_and_rest(backend, "1")
        pair = supervisor_and_forker(backend)
        pair[victim].kill()
        wait_until(lambda: not any(map(is_alive, pair)))
        assert backend.run(cells("2")).steps[0].value == 2


@pytest.mark.parametrize("kind", [*CONFINED, "unconfined"])
def test_a_grader_that_is_killed_leaves_no_process_or_folder(kind):
    command, beside_tiers = [sys.executable, "-c", GRADER, kind], os.path.dirname(tiers.__file__)
    with subprocess.Popen(command, cwd=beside_tiers, stdout=subprocess.PIPE, text=True) as grader:
        try:
            folder = Path(grader.stdout.readline().strip())
            wait_until(lambda: sleepers_in(folder))
            started = {*psutil.Process(grader.pid).children(recursive=True), *processes_naming(folder)}
            started |= set(sleepers_in(folder))
            assert (folder / "supplied").is_dir()
        finally:
            grader.kill()
    wait_until(lambda: not any(map(is_alive, started)))
    assert not folder.exists()


def sleepers_in(folder):
    """The `sleep` commands that the jobs of the backend with this folder are running."""
    with suppress(psutil.Error):
        return [child for each in processes_naming(folder) for child in each.children() if child.name() == "sleep"]
    return []


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
