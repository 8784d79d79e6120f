"""The notebooks that a student hands in for another notebook to run, as with `%run helper.ipynb`."""

import posixpath
import re
from contextlib import suppress

from psetkit.course.submissions import Refused, is_notebook
from psetkit.notebooks.masters import Assignment
from psetkit.notebooks.reading import SavedNotebook, read_notebook

_RUN = re.compile(r"""^[ \t]*%?run[ \t].*|.*\b(run_line_magic|magic)\(["']%?run\b.*""", re.MULTILINE)


def helper_notebooks(assignment: Assignment, files: dict[str, bytes]) -> tuple[set[str], set[str]]:
    """The notebooks that another one runs; and those of them that are no copy of the homework, so are not graded."""
    notebooks: dict[str, SavedNotebook] = {}
    names = list(filter(is_notebook, files))
    for name in names if len(names) > 1 else ():
        with suppress(Refused):
            notebooks[name] = read_notebook(name, files[name])
    commands = {name: _run_commands(notebook) for name, notebook in notebooks.items()}
    run = {
        name
        for name in notebooks
        if any(_names(text, posixpath.basename(name)) for other, text in commands.items() if other != name)
    }
    return run, {name for name in run if not _is_homework(assignment, name, notebooks[name])}


def _run_commands(notebook: SavedNotebook) -> str:
    code = (cell.source for cell in notebook.cells if cell.cell_type == "code" and "run" in cell.source)
    return "\n".join(match[0].replace("\\ ", " ") for source in code for match in _RUN.finditer(source))


def _names(commands: str, file: str) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(file)}(?!\w)", commands))


def _is_homework(assignment: Assignment, name: str, notebook: SavedNotebook) -> bool:
    return any(
        name == f"{master.name}.ipynb" or any(cell.grade_id in master.position_by_name for cell in notebook.cells)
        for master in assignment.masters
    )
