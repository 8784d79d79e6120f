"""A student's work as it may go back to them: nothing that they did not already hold.

Hidden tests and hidden inputs pass through the process that runs their code, which can keep them and print, draw or
raise them later. So no output of the grading run is shown. The outputs are those saved in the file they handed in.
"""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from psetkit.checks.reasons import error_name
from psetkit.course.folder import Course
from psetkit.course.submissions import EXCHANGE_FILES, are_within_limits, is_notebook
from psetkit.notebooks.generated_cells import SELF_CHECK_CALL
from psetkit.notebooks.reading import SavedCell, cells_in, read_notebook
from psetkit.web.rendering.cells import cell_html, saved_html
from psetkit.web.rendering.maths.macros import Macros, macros_in
from psetkit.web.rendering.pictures import inlined
from psetkit.web.rendering.saved_outputs import saved_outputs

MOST_SHOWINGS = 3
"""How often a page may show one picture file. Each is another copy of it in the page."""


@dataclass(frozen=True)
class ReturnedCell:
    """A cell of a student's notebook, as their feedback shows it."""

    name: str
    """nbgrader's grade_id, if it has one."""
    cell: SavedCell
    """With only such text and outputs as may go back."""
    is_answer: bool = False
    trouble: str = ""
    """What went wrong when it was graded, such as "raised NameError"."""
    html: str = ""


class Handout:
    """What everyone was given."""

    def __init__(self, course: Course, assignment: str, answer_cells: Collection[str]) -> None:
        """`answer_cells` are paths, from the gradebook: a submission's own metadata may lie."""
        self.course, self.assignment, self.answer_cells = course, assignment, answer_cells
        self.notebooks = [path.stem for path in course.master_paths(assignment)]
        self.files = course.files_in(course.folder("release", assignment), follow_links=True)
        self.cells = {
            f"{notebook}/{cell.grade_id}": cell
            for notebook in self.notebooks
            for cell in cells_in(course.folder("release", assignment) / f"{notebook}.ipynb")
        }

    def cells_with(self, numbers: str, notebook: str) -> dict[str, SavedCell]:
        """Like `cells`, for one notebook with these `Answer.other_numbers`."""
        if not numbers:
            return self.cells
        from psetkit.notebooks.releases import release_stamped  # It is slow to import.

        document = release_stamped(self.course, self.assignment, numbers).document
        cells = read_notebook(notebook, json.dumps(document).encode()).cells
        return {f"{notebook}/{cell.grade_id}": cell for cell in cells}


class OwnWork:
    """One student's notebooks and files, as their feedback shows them."""

    def __init__(self, handout: Handout, student: str, numbers: Mapping[str, str]) -> None:
        """`numbers` are the `Answer.other_numbers` of each of the student's notebooks."""
        course, self._handout, self._numbers = handout.course, handout, numbers
        files = course.files_in(course.folder("submitted", handout.assignment, student), follow_links=False)
        if not are_within_limits(files.values()):
            files = {}
        self.other_files = [
            name for name in files if name not in EXCHANGE_FILES and not is_notebook(name) and name not in handout.files
        ]
        self._saved = saved_outputs(path for name, path in files.items() if is_notebook(name))
        self._folder = course.folder("autograded", handout.assignment, student)
        self._pictures, self._showings = inlined(handout.files | files), Counter[str]()

    def parts(self, notebook: str, questions: Collection[str]) -> list[ReturnedCell]:
        """The same as `cells`, each with its HTML."""
        cells = list(self.cells(notebook, questions))
        macros = macros_in(each.cell for each in cells)
        return [replace(each, html=self._html(each.cell, macros)) for each in cells]

    def cells(self, notebook: str, questions: Collection[str]) -> Iterator[ReturnedCell]:
        """The cells of a graded notebook that may go back. `questions` are the names of the notebook's graded cells."""
        is_after_a_test = False
        handed_out = self._handout.cells_with(self._numbers.get(notebook, ""), notebook)
        for cell in cells_in(self._folder / f"{notebook}.ipynb"):
            if cell.is_scaffolding:
                continue
            name, path = cell.grade_id, f"{notebook}/{cell.grade_id}"
            is_answer = path in self._handout.answer_cells or cell.is_added
            # Grading puts hidden tests and mark schemes back into the cells that nbgrader tracks.
            is_test = name in questions and not is_answer
            shown = cell
            if is_test or (name and not is_answer and cell.source.strip() not in self._saved):
                shown = handed_out.get(path, SavedCell("raw", ""))
            if is_test:
                is_after_a_test = True
                yield ReturnedCell(
                    name, replace(shown, source=SELF_CHECK_CALL.sub("", shown.source).strip(), outputs=[])
                )
            else:
                saved = self._saved.get(shown.source.strip())
                # Which of a row of added cells fail could spell out a hidden input.
                trouble = "" if cell.is_added and is_after_a_test else _trouble(cell)
                yield ReturnedCell(name, replace(shown, outputs=saved.pop(0) if saved else []), is_answer, trouble)

    def _html(self, cell: SavedCell, macros: Macros) -> str:
        source = cell.source
        if not source.strip():
            return ""
        if cell.outputs or "![" in source or "<" in source or "data:" in source:
            return saved_html(cell, self._picture, macros)
        return _text_html(cell.cell_type, source, macros)

    def _picture(self, path: str) -> str | None:
        self._showings[path] += 1
        return self._pictures(path) if self._showings[path] <= MOST_SHOWINGS else None


@lru_cache(maxsize=1024)
def _text_html(cell_type: str, source: str, macros: Macros) -> str:
    """The HTML of a cell with no output and no picture. It is cached, as most are the same for everyone."""
    return cell_html({"cell_type": cell_type, "source": source}, macros=macros)


def _trouble(graded: SavedCell) -> str:
    errors = [str(output.get("ename")) for output in graded.outputs if output["output_type"] == "error"]
    if not errors:
        return ""
    return "was stopped at a limit" if "LimitReached" in errors else f"raised {error_name(errors[0])}"
