"""Time a whole process, and the cells of a class with no grader around them."""

import io
import multiprocessing
import os
import re
import select
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from multiprocessing.synchronize import Barrier
from pathlib import Path

import psutil
from building import BIN, read

CORES = len(os.sched_getaffinity(0))
WARM_UP_SECONDS = 600
_MAGIC = re.compile(r"^[%!].*", re.MULTILINE)


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    """The most that the process and all its descendants held together, sampled each second."""


def timed(folder: Path, *commands: list) -> Timing:
    """Run the commands side by side."""
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    with tempfile.TemporaryFile() as log:
        start, most = time.perf_counter(), 0
        running = [
            subprocess.Popen([BIN / program, *map(str, rest)], cwd=folder, env=environment, stdout=log, stderr=log)
            for program, *rest in commands
        ]
        for process in running:
            handle = os.pidfd_open(process.pid)
            while not select.select([handle], [], [], 1)[0]:
                most = max(most, _memory())
            os.close(handle)
        seconds = time.perf_counter() - start
        if any([process.wait() for process in running]):  # noqa: C419
            log.seek(0)
            sys.exit(f"{commands[0]} failed:\n{log.read().decode()[-3000:]}")
    return Timing(seconds, most / 2**20)


def _memory() -> int:
    total = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error, OSError, IndexError):
            total += 1024 * int(Path(f"/proc/{process.pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
    return total


def floor(notebooks: list[Path]) -> float:
    """Seconds for each graded notebook's cells alone, figures rendered, in one warm worker per core."""
    os.environ |= {"MPLBACKEND": "agg", "OPENBLAS_NUM_THREADS": "1"}
    context = multiprocessing.get_context("spawn")
    all_warm = context.Barrier(CORES + 1)
    with context.Pool(CORES, _warm_up, [notebooks, all_warm]) as pool:
        all_warm.wait(WARM_UP_SECONDS)
        start = time.perf_counter()
        failures = [failure for own in pool.map(_run_cells, notebooks, 1) for failure in own]
        seconds = time.perf_counter() - start
    del os.environ["MPLBACKEND"], os.environ["OPENBLAS_NUM_THREADS"]
    if failures:
        print(f"The floor is too low: {len(failures)} cells failed only there, as {failures[0]}", file=sys.stderr)
    return seconds / len(notebooks)


def _warm_up(notebooks: list[Path], all_warm: Barrier) -> None:
    """Import all that any notebook does, as a sample that is scaled up would count each import many times."""
    _run_cells(notebooks[0])
    lines = (line for notebook in notebooks for cell in _code_cells(notebook) for line in cell["source"].split("\n"))
    for line in {line.strip() for line in lines if line.lstrip().startswith(("import ", "from "))}:
        with suppress(Exception):
            exec(line, {})
    all_warm.wait()


def _code_cells(notebook: Path) -> list[dict]:
    cells = read(notebook)["cells"]
    return [cell for cell in cells if cell["cell_type"] == "code" and cell["id"] != "psetkit-self-check"]


def _run_cells(notebook: Path) -> list[str]:
    """Returns the errors of the cells that had none when they were graded."""
    import matplotlib.pyplot as plt

    def show() -> None:
        for number in plt.get_fignums():
            plt.figure(number).savefig(io.BytesIO(), format="png", bbox_inches="tight")
        plt.close("all")

    plt.show = show
    course, assignment = notebook.parents[3], notebook.parent.name
    os.chdir(course if (course / "data").exists() else course / "source" / assignment)
    namespace = {"self_check": lambda *_: None, "checklist": lambda *_: None, "display": repr}
    failures = []
    # One student's style of figure must not pass to the next.
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()), plt.rc_context():
        for cell in _code_cells(notebook):
            try:
                exec(_MAGIC.sub("", cell["source"]), namespace)
            except Exception as error:
                if not any(output["output_type"] == "error" for output in cell["outputs"]):
                    failures.append(f"{cell['id']} of {notebook.parents[1].name}: {error!r}")
            show()
    return failures
