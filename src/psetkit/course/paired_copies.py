"""Recognise the text copy that jupytext keeps of a master. It holds every solution, so it goes nowhere."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from psetkit.course.folder import Course
from psetkit.course.notebook_json import NotebookJson

EXTENSIONS = (".py", ".md", ".markdown", ".rmd", ".qmd", ".myst", ".mystnb", ".mnb")
"""The endings of jupytext's formats for a Python notebook."""
SHARED_WITH_NAMESAKE = 0.5
"""The share of a master's lines that makes a file of its name a copy, which may be out of date."""
SHARED_WITH_ANY = 0.9
"""The share that makes a file of any other name a copy, if the master has FEWEST_LINES."""
FEWEST_LINES = 3

_HEADER = re.compile(r"^(# )? *jupytext:\s*$|^__generated_with = ", re.MULTILINE)
_NBGRADER_CELL = re.compile(r"\bgrade_id\b")
_CONFIG_FILES = ("jupytext*", ".jupytext*", "pyproject.toml")


def paired_copies(course: Course, assignment: str) -> set[str]:
    """The copies in an assignment's folder, by relative path."""
    folder = course.folder("source", assignment)
    masters = sorted(folder.glob("[!.]*.ipynb"))
    return {
        name
        for name, path in course.files_in(folder, follow_links=True).items()
        if any(_is_copy(path, master) for master in masters)
    }


def is_paired(course: Course, master: Path) -> bool:
    """Whether a master has a copy, beside it or in a folder of scripts elsewhere in the course."""
    if any(_is_copy(path, master) for path in course.files_in(master.parent, follow_links=True).values()):
        return True
    return _uses_jupytext(course, master) and any(_is_copy(path, master) for path in _namesakes(course, master))


def trimmed(source: str) -> str:
    """A cell's text without the blank edges that jupytext does not always bring back."""
    return re.sub(r"\A\s*\n", "", source).rstrip()


def is_dropped(cell: NotebookJson) -> bool:
    """Whether it is an empty cell of prose, which some formats cannot hold."""
    is_empty = not "".join(cell["source"]).strip()
    return is_empty and cell["cell_type"] == "markdown" and "nbgrader" not in cell["metadata"]


def lasting_content(master: bytes) -> bytes:
    """What bears on grading in a master, in a form that is the same once jupytext has written it anew."""
    try:
        cells = [
            [
                cell["cell_type"],
                trimmed("".join(cell["source"])),
                cell["metadata"].get("nbgrader"),
                "raises-exception" in cell["metadata"].get("tags", ()),
            ]
            for cell in json.loads(master, parse_int=float)["cells"]
            if not is_dropped(cell)
        ]
    except (ValueError, LookupError, TypeError, AttributeError):
        return master  # Loading it will say what is wrong.
    return json.dumps(cells, sort_keys=True).encode()


def _is_copy(path: Path, master: Path) -> bool:
    return path.suffix.lower() in EXTENSIONS and _holds_the_master(
        path.name, path.read_bytes(), master.stem, master.read_bytes()
    )


@lru_cache(maxsize=32)
def _holds_the_master(name: str, content: bytes, stem: str, master: bytes) -> bool:
    """Whether a file's content is a master's. jupytext can be set to change the name and to leave out its header."""
    text = content.decode(errors="replace")
    is_namesake = name.startswith(f"{stem}.")
    if is_namesake and (_HEADER.search(text) or _NBGRADER_CELL.search(text)):
        return True
    everything, answers = set(), set()
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        for cell in json.loads(master)["cells"]:
            lines = _lines("".join(cell["source"]))
            everything |= lines
            if cell["metadata"].get("nbgrader", {}).get("solution"):
                answers |= lines
    found, needed = _lines(text), SHARED_WITH_NAMESAKE if is_namesake else SHARED_WITH_ANY
    if len(everything) < FEWEST_LINES and not is_namesake:
        return False
    # A script of the student version has most of the lines too, but not the answers.
    return bool(answers) and all(len(lines & found) >= needed * len(lines) for lines in (everything, answers))


def _lines(text: str) -> set[str]:
    """Each line's letters and digits, which survive being commented out, indented or reformatted."""
    return {re.sub(r"[\W_]+", "", line) for line in text.split("\n")} - {""}


def _uses_jupytext(course: Course, master: Path) -> bool:
    folders = [folder for folder in master.parents if folder.is_relative_to(course.root)]
    configs = [path for folder in folders for name in _CONFIG_FILES for path in folder.glob(name) if path.is_file()]
    return b'"jupytext"' in master.read_bytes() or any(
        "jupytext" in path.name or b"[tool.jupytext" in path.read_bytes() for path in configs
    )


def _namesakes(course: Course, master: Path) -> Iterator[Path]:
    """The course's files whose names hold the master's, outside its records and other assignments' folders."""
    skipped = {*course.own_folders, *(course.folder("source", name) for name in course.assignments())}
    skipped.discard(course.step("source"))
    for parent, folders, names in os.walk(course.root):
        folders[:] = [name for name in folders if not name.startswith(".") and Path(parent, name) not in skipped]
        yield from filter(Path.is_file, (Path(parent, name) for name in names if master.stem in name))
