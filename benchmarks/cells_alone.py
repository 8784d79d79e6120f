"""Print the seconds that graded notebooks' cells take with no grader, figures rendered, in one warm worker per core.

Its arguments are the number of cores and the notebooks. It runs in the students' environment, which lacks psetkit.
"""

import io
import json
import multiprocessing
import os
import re
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout, suppress
from multiprocessing.synchronize import Barrier
from pathlib import Path

_MAGIC = re.compile(r"^[%!].*", re.MULTILINE)


def main() -> None:
    cores, notebooks = int(sys.argv[1]), [Path(each) for each in sys.argv[2:]]
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(cores, context, _warm_up, (notebooks, context.Barrier(cores))) as pool:
        list(pool.map(int, range(cores)))  # This starts the workers, and returns once all are warm.
        start = time.perf_counter()
        failures = [failure for own in pool.map(_run_cells, notebooks) for failure in own]
        print(time.perf_counter() - start)
    if failures:
        print(f"The floor is too low: {len(failures)} cells failed only there, as {failures[0]}", file=sys.stderr)


def _warm_up(notebooks: list[Path], all_warm: Barrier) -> None:
    """Import all that any notebook does."""
    _run_cells(notebooks[0])
    lines = (line for notebook in notebooks for cell in _code_cells(notebook) for line in cell["source"].split("\n"))
    for line in {line.strip() for line in lines if line.lstrip().startswith(("import ", "from "))}:
        with suppress(Exception):
            exec(line, {})
    all_warm.wait()


def _code_cells(notebook: Path) -> list[dict]:
    cells = json.loads(notebook.read_bytes())["cells"]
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


if __name__ == "__main__":
    main()
