"""Which of a submission's files is which master's notebook, judged by what it holds: students rename them."""

from collections.abc import Sequence
from dataclasses import dataclass

from psetkit.course.repairs import Repair
from psetkit.course.submissions import TIMESTAMP_FILE, Refused, SubmittedNotebook, is_notebook, read_notebook
from psetkit.grading.reconcile import Reconciled, reconcile
from psetkit.notebooks.masters import Assignment, Master

MOST_SPARE_NOTEBOOKS = 20


@dataclass(frozen=True)
class Found:
    notebook: SubmittedNotebook
    reconciled: Reconciled
    """With the current master."""
    repairs: list[str]


def find_notebooks(
    assignment: Assignment, files: dict[str, bytes], repairs: Sequence[Repair], flags: list[str]
) -> dict[Master, Found]:
    names = [name for name in files if is_notebook(name)]
    if len(names) > MOST_SPARE_NOTEBOOKS + len(assignment.masters):
        raise Refused(f"it has {len(names)} notebooks, far more than the assignment")
    candidates: dict[Master, dict[str, Found]] = {}
    problems = []
    for name in names:
        try:
            notebook = read_notebook(name, files[name])
            for repair in repairs:
                notebook = repair.apply(notebook)
            master, found = _identify(assignment, name, notebook)
            candidates.setdefault(master, {})[name] = found
        except Refused as problem:
            problems.append(str(problem))
    # A damaged copy of a notebook that is needed must not be scored as a missing one.
    if not candidates or (problems and len(candidates) < len(assignment.masters)):
        others = ", ".join(name for name in files if name != TIMESTAMP_FILE)
        raise Refused("; ".join(problems) or f"it has no notebook, only {others or 'an empty folder'}")
    flags += [f"Not graded: {problem}." for problem in problems]
    chosen = {}
    for master, copies in candidates.items():
        own_name = f"{master.name}.ipynb"
        fullest = max(copies, key=lambda name: (copies[name].reconciled.answered, name == own_name))
        chosen[master] = copies[fullest]
        if len(copies) > 1:
            flags.append(f"{' and '.join(copies)} are all {own_name}. Graded {fullest}, the fullest.")
    return chosen


def _identify(assignment: Assignment, name: str, notebook: SubmittedNotebook) -> tuple[Master, Found]:
    def shared_cells(master: Master) -> int:
        texts = {cell.released for cell in master.cells}
        return sum(cell.grade_id in master.position_by_name or cell.source in texts for cell in notebook.cells)

    master = max(assignment.masters, key=lambda each: (shared_cells(each), name == f"{each.name}.ipynb"))
    # The stamp alone is not enough: the assignment may have been renamed since its release.
    if notebook.assignment not in ("", assignment.name) and shared_cells(master) < len(master.cells) * 0.8:
        raise Refused(f"{name} is {notebook.assignment[:40]}, not {assignment.name}")
    reconciled = reconcile(master, notebook.cells)
    if not reconciled.recognised:
        raise Refused(f"{name} has none of the cells or names of {assignment.name}")
    repairs = [] if name == f"{master.name}.ipynb" else [f"Graded {name} as {master.name}.ipynb."]
    if notebook.kernel not in ("", master.release["metadata"].get("kernelspec", {}).get("name")):
        repairs.append(f"Ignored its kernel name, {notebook.kernel[:40]}.")
    return master, Found(notebook, reconciled, repairs)
