"""Which of a submission's files is which master's notebook, judged by what it holds: students rename them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from psetkit.course.submissions import TIMESTAMP_FILE, Refused, is_notebook
from psetkit.grading.matching import COMPARED_CHARACTERS
from psetkit.grading.reconcile import Reconciled, reconcile
from psetkit.notebooks.code import squeezed
from psetkit.notebooks.masters import Assignment, Master, Role
from psetkit.notebooks.phrases import FILLED_NUMBER
from psetkit.notebooks.reading import SavedNotebook, read_notebook

MOST_SPARE_NOTEBOOKS = 20
LEAST_SHARED = 0.8
"""A notebook with another assignment's stamp is this one's if it has this share of the master's cells."""
_STAMP_CHARACTERS = 500
"""How much of a cell's end is searched for the stamp."""
_STAMP = re.compile(r"^<sub>.*, release (\w+)</sub>\Z", re.MULTILINE)


@dataclass(frozen=True)
class NotebookCopy:
    """A file that is one of the assignment's notebooks."""

    file: str
    notebook: SavedNotebook
    master: Master
    """The current one, in the notebook's own form."""
    reconciled: Reconciled
    """With that master."""


@dataclass
class NotebookFiles:
    """A submission's notebooks, sorted by what each turned out to be."""

    copies: dict[Master, list[NotebookCopy]] = field(default_factory=dict)
    """Each master's copies, starting with the one that is likeliest to be meant."""
    damaged: dict[str, str] = field(default_factory=dict)
    """Why each of these files cannot be read."""
    unrelated: dict[str, str] = field(default_factory=dict)
    """Why each of these is none of the assignment's notebooks."""


def find_notebooks(
    assignment: Assignment,
    files: dict[str, bytes],
    replacements: Sequence[tuple[str, str]] = (),
    in_its_form: Callable[[Master, SavedNotebook], Master] = lambda master, notebook: master,
) -> NotebookFiles:
    """Sort out a submission's notebooks, with a TA's `replacements` made in their code."""
    names = [name for name in files if is_notebook(name)]
    if len(names) > MOST_SPARE_NOTEBOOKS + len(assignment.masters):
        raise Refused(f"it has {len(names)} notebooks, far more than the assignment")
    found = NotebookFiles()
    for name in names:
        notebook = None
        try:
            notebook = read_notebook(name, files[name]).repaired(replacements)
            master = _identify(assignment, name, notebook)
            reconciled = reconcile(own := in_its_form(master, notebook), notebook.cells)
            if not reconciled.recognised:
                raise Refused(f"{name} has none of the cells or names of {assignment.name}")
            found.copies.setdefault(master, []).append(NotebookCopy(name, notebook, own, reconciled))
        except Refused as problem:
            (found.unrelated if notebook else found.damaged)[name] = str(problem)
    problems = [*found.damaged.values(), *found.unrelated.values()]
    # A damaged copy of a notebook that is needed must not be scored as a missing one.
    if not found.copies or (problems and len(found.copies) < len(assignment.masters)):
        others = ", ".join(name for name in files if name != TIMESTAMP_FILE)
        raise Refused("; ".join(problems) or f"it has no notebook, only {others or 'an empty folder'}")
    for master, copies in found.copies.items():
        copies.sort(key=partial(_likelihood, f"{master.name}.ipynb"), reverse=True)
    return found


def _likelihood(own_name: str, copy: NotebookCopy) -> tuple[int, bool, int]:
    """A key that is highest for the copy that is meant: its answers count most, then its name, then added cells.

    A draft often has more added cells than the finished notebook.
    """
    answers = sum(cell.role in (Role.ANSWER, Role.WRITTEN) and not cell.untouched for cell in copy.reconciled.cells)
    return answers, copy.file == own_name and copy.reconciled.answered > 0, copy.reconciled.answered


def stamp_of(notebook: SavedNotebook) -> str:
    """The release that a notebook names, in its metadata or else in its text."""
    stamps = (match[1] for cell in notebook.cells if (match := _STAMP.search(cell.source[-_STAMP_CHARACTERS:])))
    return notebook.version or next(stamps, "")


def has_numbers_of_none(notebook: SavedNotebook, releases: Sequence[tuple[Master, set[str]]]) -> bool:
    """Whether a cell has other numbers than it has in any of these releases, each given with its cells that vary."""
    return bool(set.intersection(*(_with_other_numbers(notebook, *each) for each in releases)))


def _with_other_numbers(notebook: SavedNotebook, release: Master, varied: set[str]) -> set[str]:
    """The ids of the `varied` cells of a release's text or supplied code that are there, but with other numbers."""
    if not varied:
        return set()
    saved = {squeezed(cell.source[:COMPARED_CHARACTERS]) for cell in notebook.cells}
    wordings = {FILLED_NUMBER.sub("0", text) for text in saved}
    given = [cell for cell in release.cells if cell.id in varied and cell.role in (Role.TEXT, Role.SUPPLIED)]
    texts = {cell.id: squeezed(cell.released) for cell in given}
    return {id_ for id_, text in texts.items() if text not in saved and FILLED_NUMBER.sub("0", text) in wordings}


def _identify(assignment: Assignment, name: str, notebook: SavedNotebook) -> Master:
    """The master that a notebook shares most cells with. Raises Refused if it is another assignment's."""

    def shared_cells(master: Master) -> int:
        texts = {cell.released for cell in master.cells}
        return sum(cell.grade_id in master.position_by_name or cell.source in texts for cell in notebook.cells)

    master = max(assignment.masters, key=lambda each: (shared_cells(each), name == f"{each.name}.ipynb"))
    # The stamp alone is not enough: the assignment may have been renamed since its release.
    if notebook.assignment not in ("", assignment.name) and shared_cells(master) < len(master.cells) * LEAST_SHARED:
        raise Refused(f"{name} is {notebook.assignment[:40]}, not {assignment.name}")
    return master
