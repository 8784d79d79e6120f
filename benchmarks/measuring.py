"""Time a whole process, and the cells of a class with no grader around them."""

import os
import select
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from building import BIN

from psetkit.course.folder import Course
from psetkit.sandbox.backend import REPEATABLE
from psetkit.sandbox.start import pinned_environment

CORES = len(os.sched_getaffinity(0))
MOST_FOR_THE_FLOOR = 300
"""A larger class's floor is scaled up from this many. Fewer would miss the rare student whose code is slow."""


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


def floor(course: Path) -> float:
    """Seconds for the cells alone of a course's graded notebooks, in the environment where they were graded."""
    notebooks = sorted(course.glob("autograded/*/*/*.ipynb"))
    sample = notebooks[:MOST_FOR_THE_FLOOR]
    python, variables = sys.executable, os.environ | REPEATABLE | {"MPLBACKEND": "agg"}
    if pinned := pinned_environment(Course.open(course)):
        added = [str(folder) for folder in pinned.added.glob("*") if folder.is_dir()]
        python, variables["PYTHONPATH"] = pinned.python, os.pathsep.join(added)
    script = Path(__file__).with_name("cells_alone.py")
    seconds = subprocess.check_output([python, script, str(CORES), *sample], env=variables)
    return float(seconds.split()[-1]) * len(notebooks) / len(sample)
