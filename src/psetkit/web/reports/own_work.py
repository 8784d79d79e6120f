"""A student's work as it may go back to them: nothing that they did not already hold.

Hidden tests and hidden inputs pass through the process that runs their code, which can keep them and print, draw or
raise them later. So no output of the grading run is shown. The outputs are those saved in the file they handed in.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from psetkit.checks.base import error_name
from psetkit.course.folder import Course
from psetkit.course.submissions import LARGEST_SUBMISSION_MB, MOST_FILES, TIMESTAMP_FILE, is_notebook
from psetkit.notebooks.generated_cells import SELF_CHECK_CALL
from psetkit.web.rendering.cells import Node, cell_html, cell_name, read_cells
from psetkit.web.rendering.pictures import inlined, joined

MOST_SHOWINGS = 3
"""Of one picture file. Each is another copy of it in the page."""


@dataclass(frozen=True)
class Part:
    name: str
    """nbgrader's grade_id, if it has one."""
    html: str
    is_answer: bool = False
    trouble: str = ""


class Handout:
    """What everyone was given."""

    def __init__(self, course: Course, assignment: str, answer_cells: Collection[tuple[str, str]]) -> None:
        """`answer_cells` are by notebook and name, from the gradebook: a submission's own metadata may lie."""
        self.course, self.assignment, self.answer_cells = course, assignment, answer_cells
        self.notebooks = [path.stem for path in course.master_paths(assignment)]
        self.files = course.files_in(course.folder("release", assignment), follow_links=True)
        self.cells = {
            (notebook, cell_name(cell)): cell
            for notebook in self.notebooks
            for cell in graded_cells(self.files.get(f"{notebook}.ipynb"))
        }


class OwnWork:
    def __init__(self, handout: Handout, student: str) -> None:
        course, self._handout = handout.course, handout
        files = course.files_in(course.folder("submitted", handout.assignment, student), follow_links=False)
        if len(files) > MOST_FILES or sum(path.stat().st_size for path in files.values()) > LARGEST_SUBMISSION_MB << 20:
            files = {}
        self.other_files = [
            name for name in files if name != TIMESTAMP_FILE and not is_notebook(name) and name not in handout.files
        ]
        self._saved = _saved_outputs(path for name, path in files.items() if is_notebook(name))
        self._folder = course.folder("autograded", handout.assignment, student)
        self._pictures, self._showings = inlined(handout.files | files), Counter[str]()

    def parts(self, notebook: str, questions: Collection[str]) -> list[Part]:
        """`questions` are the names of the notebook's graded cells."""
        parts = []
        for cell in graded_cells(self._folder / f"{notebook}.ipynb"):
            name, own_id = cell_name(cell), str(cell.get("id", ""))
            is_answer = (notebook, name) in self._handout.answer_cells or own_id.startswith("psetkit-added-")
            if not is_answer and (own_id.startswith("psetkit-") or name.startswith("psetkit-")):
                continue
            # Grading puts hidden tests and mark schemes back into the cells that nbgrader tracks.
            is_test = name in questions and not is_answer
            shown = cell
            if is_test or (name and not is_answer and cell["source"].strip() not in self._saved):
                shown = self._handout.cells.get((notebook, name), {"cell_type": "raw", "source": ""})
            if is_test:
                parts.append(Part(name, self._html(shown, SELF_CHECK_CALL.sub("", shown["source"]).strip(), [])))
            else:
                saved = self._saved.get(shown["source"].strip())
                html = self._html(shown, shown["source"], saved.pop(0) if saved else [])
                parts.append(Part(name, html, is_answer, _trouble(cell)))
        return parts

    def _html(self, cell: Node, source: str, outputs: list[Node]) -> str:
        if not source.strip():
            return ""
        if outputs or "![" in source or "<" in source or "data:" in source:
            return cell_html({**cell, "source": source, "outputs": outputs}, self._picture)
        return _text_html(cell["cell_type"], source)

    def _picture(self, path: str) -> str | None:
        self._showings[path] += 1
        return self._pictures(path) if self._showings[path] <= MOST_SHOWINGS else None


def graded_cells(path: Path | None) -> list[dict[str, Any]]:
    """No cells, if the notebook is missing or damaged."""
    try:
        return read_cells(path) if path else []
    except (OSError, ValueError, KeyError):
        return []


@lru_cache(maxsize=1024)
def _text_html(cell_type: str, source: str) -> str:
    """A cell with no output and no picture. Most are the same for everyone."""
    return cell_html({"cell_type": cell_type, "source": source})


def _saved_outputs(notebooks: Iterable[Path]) -> dict[str, list[list[Node]]]:
    """By the text of each submitted cell, the outputs of every cell that has that text."""
    saved = defaultdict(list)
    for path in notebooks:
        try:
            document = json.loads(path.read_bytes())
        except (ValueError, RecursionError):
            continue
        for cell in _records(document, "cells"):
            outputs: list[Node] = [
                {
                    "output_type": each.get("output_type"),
                    "text": each.get("text"),
                    "data": each["data"] if isinstance(each.get("data"), dict) else {},
                    "traceback": [f"{joined(each.get('ename'))}: {joined(each.get('evalue'))}"],
                }
                for each in _records(cell, "outputs")
            ]
            saved[joined(cell.get("source")).replace("\r\n", "\n").strip()].append(outputs)
    return dict(saved)


def _records(holder: object, key: str) -> list[Mapping[str, Any]]:
    found = holder.get(key) if isinstance(holder, dict) else None
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def _trouble(graded: Node) -> str:
    errors = [output.get("ename") for output in graded.get("outputs", ()) if output["output_type"] == "error"]
    if not errors:
        return ""
    return "was stopped at a limit" if "LimitReached" in errors else f"raised {error_name(errors[0])}"
