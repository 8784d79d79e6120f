"""The notebooks that a student hands in for another notebook to run, as with `%run helper.ipynb`."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

from psetkit.course.submissions import Refused, is_notebook
from psetkit.notebooks.masters import Assignment
from psetkit.notebooks.reading import SavedNotebook, read_notebook

_RUN = re.compile(r"""^[ \t]*%?run[ \t].*|.*\b(run_line_magic|magic)\(["']%?run\b.*""", re.MULTILINE)
_COPY_NUMBER = re.compile(r"(?:-\d+| ?\(\d+\))+(?=\.\w+$)")
"""What Canvas or a browser adds to the name of a file that it has seen before."""


def helper_notebooks(assignment: Assignment, files: dict[str, bytes]) -> tuple[dict[str, bytes], set[str]]:
    """The files to put beside the running notebook, by the paths that its code expects; and the helpers' own paths.

    A helper is a notebook that another one runs and that is no copy of the homework, so is not graded.
    """
    notebooks: dict[str, SavedNotebook] = {}
    names = list(filter(is_notebook, files))
    for name in names if len(names) > 1 else ():
        with suppress(Refused):
            notebooks[name] = read_notebook(name, files[name])
    commands = {name: _run_commands(notebook) for name, notebook in notebooks.items()}
    sources: dict[str, str] = {}
    for name in sorted(files, key=_preference):
        if name in notebooks:
            others = "\n".join(text for other, text in commands.items() if other != name)
            sources |= dict.fromkeys(_paths_run(others, name) or _paths_run(others, _COPY_NUMBER.sub("", name)), name)
        elif name.endswith(".py"):
            sources[_COPY_NUMBER.sub("", name)] = name
    beside = {path: content for path, content in files.items() if not is_notebook(path)}
    beside |= {path: files[name] for path, name in sources.items()}
    run = notebooks.keys() & sources.values()
    return beside, {name for name in run if not _is_homework(assignment, name, notebooks[name])}


def code_in(files: dict[str, bytes]) -> Iterator[str]:
    """The code of the modules and notebooks among a student's own files."""
    for path, content in files.items():
        if path.endswith(".py"):
            yield content.decode(errors="replace")
        elif is_notebook(path):
            with suppress(Refused):
                yield from _code(read_notebook(path, content))


def _preference(name: str) -> tuple[bool, int, str]:
    """A key that sorts last the file that was not renamed, and before it the copy with the highest number."""
    return not _COPY_NUMBER.search(name), len(name), name


def _code(notebook: SavedNotebook) -> list[str]:
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


def _run_commands(notebook: SavedNotebook) -> str:
    """The text in which a notebook may name the files that it runs: all its code, if `%run` takes a variable."""
    code = _code(notebook)
    commands = "\n".join(match[0] for source in code if "run" in source for match in _RUN.finditer(source))
    takes_a_variable = "$" in commands or "{" in commands
    return ("\n".join(code) if takes_a_variable else commands).replace("\\ ", " ")


def _paths_run(commands: str, path: str) -> list[str]:
    """The path as the commands spell its name, since Windows and macOS ignore case. Empty if they do not name it."""
    folder, name = posixpath.split(path)
    spellings = re.findall(rf"(?<![\w-]){re.escape(name)}(?!\w)", commands, re.IGNORECASE)
    return [posixpath.join(folder, spelling) for spelling in spellings]


def _is_homework(assignment: Assignment, name: str, notebook: SavedNotebook) -> bool:
    return any(
        name == f"{master.name}.ipynb" or any(cell.grade_id in master.position_by_name for cell in notebook.cells)
        for master in assignment.masters
    )
