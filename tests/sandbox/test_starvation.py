"""A busy machine costs no points, and a slow cell still runs out of time."""

import os
import resource
import subprocess
import threading
from contextlib import ExitStack, contextmanager

import pytest
from tiers import backend_of, cells

from psetkit.sandbox import clock, starvation
from psetkit.sandbox.backend import GraderFailed
from psetkit.sandbox.results import Run, StepResult
from psetkit.sandbox.runner import Runner

LIMIT = 0.6
CORE = max(os.sched_getaffinity(0))
PIN = f"import os, time\nos.sched_setaffinity(0, [{CORE}])"
BUSY_PAST_THE_LIMIT = f"end = time.monotonic() + {1.5 * LIMIT}\nwhile time.monotonic() < end:\n    pass\n1"


@contextmanager
def busy_core():
    """Leave a job at most a quarter of one core."""
    with ExitStack() as stack:
        for _ in range(3):
            loop = ["sh", "-c", "ulimit -t 10; while :; do :; done"]
            rival = stack.enter_context(subprocess.Popen(loop, start_new_session=True))
            stack.callback(rival.kill)
            os.sched_setaffinity(rival.pid, [CORE])
        yield


@pytest.fixture(scope="module", params=["namespaces", "Landlock", "unconfined", "kernels"])
def backend(request):
    with backend_of(request.param, cell_seconds=LIMIT) as started:
        yield started


def test_a_starved_cell_gets_its_time_and_one_that_sleeps_gets_no_more(backend):
    with busy_core():
        _, starved, sleeping = backend.run(cells(PIN, BUSY_PAST_THE_LIMIT, "time.sleep(60)")).steps
    assert (starved.value, starved.limit) == (1, None)
    assert (sleeping.limit, sleeping.fatal) == ("time", False)


@pytest.mark.parametrize("earlier", [(500, 0), (1, 500)], ids=["worked", "waited"])
@pytest.mark.parametrize(("ran", "waited"), [(10, 0), (2, 8)], ids=["busy", "starved"])
def test_what_a_supervisor_did_for_earlier_jobs_does_not_count(monkeypatch, earlier, ran, waited):
    child, supervisor = starvation.Task(1, 1), starvation.Task(os.getpid(), os.getpid())
    monkeypatch.setattr(starvation, "_counts", {child: (ran, waited), supervisor: earlier}.get)
    monkeypatch.setattr(starvation, "_is_runnable", lambda task: False)
    monkeypatch.setattr(starvation, "cores", lambda: 2)
    monkeypatch.setattr(starvation, "time", type("Clock", (), {"monotonic": iter([0, 10]).__next__}))
    meter = starvation.Meter()
    meter.sample([child, supervisor])
    assert meter.lost_in_last(10) == pytest.approx(waited)


@pytest.mark.parametrize("backend", ["namespaces"], indirect=True)
def test_a_run_that_stays_starved_is_tried_again_and_never_stored(backend, tmp_path, monkeypatch):
    attempts, attempt = [], backend._attempt
    monkeypatch.setattr(backend, "_attempt", lambda *given: attempts.append(1) or attempt(*given))
    monkeypatch.setattr(clock, "MOST_STRETCH", 0.1)
    with busy_core(), pytest.raises(GraderFailed, match="too busy"):
        Runner(backend, tmp_path, 1).run(cells(PIN, "while True: pass"), of_a_student=True)
    assert len(attempts) == 2
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("backend", ["namespaces"], indirect=True)
def test_the_authors_timeout_is_not_for_good(backend, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(backend, "run", lambda job: Run(steps=[StepResult(limit="time")]))
        assert Runner(backend, tmp_path, 1).run(cells("1")).steps[0].limit == "time"
    assert Runner(backend, tmp_path, 1).run(cells("1")).steps[0].value == 1


@pytest.mark.parametrize(
    ("ran", "waited", "lost"),
    [(10, 0, 0), (0, 0, 0), (2, 8, 8), (1, 3, 3), (20, 60, 0), (10, 70, 5)],
    ids=["busy", "asleep", "starved", "starved and asleep", "its own crowd", "a crowd on half the machine"],
)
def test_time_is_lost_only_to_others(ran, waited, lost):
    assert starvation.lost_seconds(10, ran, waited, cores=2) == pytest.approx(lost)


@pytest.mark.parametrize(("load_per_core", "lost"), [(0.5, 0), (4, 7.5)])
def test_without_the_kernels_counts_the_load_decides(monkeypatch, load_per_core, lost):
    monkeypatch.setattr(starvation, "_counts", lambda task: None)
    monkeypatch.setattr(os, "getloadavg", lambda: [load_per_core * len(os.sched_getaffinity(0))])
    monkeypatch.setattr(starvation, "time", type("Clock", (), {"monotonic": iter([0, 10]).__next__}))
    meter = starvation.Meter()
    meter.sample([])
    assert meter.lost_in_last(10) == pytest.approx(lost)


@pytest.mark.parametrize(("runnable", "lost"), [(True, 10), (False, 0)])
def test_a_thread_that_gets_no_turn_is_told_from_one_that_sleeps(monkeypatch, runnable, lost):
    monkeypatch.setattr(starvation, "_counts", lambda task: (1, 0))
    monkeypatch.setattr(starvation, "_is_runnable", lambda task: runnable)
    monkeypatch.setattr(starvation, "_major_faults", lambda task: 0)
    monkeypatch.setattr(starvation, "_machine_ticks", starvation._Ticks)
    monkeypatch.setattr(starvation, "time", type("Clock", (), {"monotonic": iter([0, 1, 11]).__next__}))
    meter = starvation.Meter()
    for _ in range(2):
        meter.sample([starvation.Task(1, 1)])
    assert meter.lost_in_last(9.9) == pytest.approx(lost)


@pytest.mark.parametrize(
    ("ran", "faults", "stolen", "lost"),
    [(4, 0, 0, 0), (4, 50, 0, 6), (4, 0, 600, 6), (10, 0, 600, 6), (0.001, 0, 600, 0)],
    ids=["asleep", "swapping", "stolen", "stolen and counted as run", "asleep while others are robbed"],
)
def test_time_is_lost_to_swapping_and_to_a_host(monkeypatch, ran, faults, stolen, lost):
    monkeypatch.setattr(starvation, "time", type("Clock", (), {"monotonic": iter([0, 1, 11]).__next__}))
    meter = starvation.Meter()
    for counts, read_in, ticks in [((0.5, 0), 7, (100, 100)), ((0.5 + ran, 0), 7 + faults, (500, 100 + stolen))]:
        monkeypatch.setattr(starvation, "_counts", lambda task, counts=counts: counts)
        monkeypatch.setattr(starvation, "_major_faults", lambda task, read_in=read_in: read_in)
        monkeypatch.setattr(starvation, "_machine_ticks", lambda ticks=ticks: starvation._Ticks(*ticks))
        meter.sample([starvation.Task(1, 1)])
    assert meter.lost_in_last(9.9) == pytest.approx(lost, abs=0.01)


def test_major_faults_are_read_as_the_system_counts_them():
    before = resource.getrusage(resource.RUSAGE_THREAD).ru_majflt
    read = starvation._major_faults(starvation.Task(os.getpid(), threading.get_native_id()))
    assert before <= read <= resource.getrusage(resource.RUSAGE_THREAD).ru_majflt
    assert starvation._machine_ticks().worked > 0
