"""One student's notebooks and files, with or without what names them."""

import re
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from psetkit.course.folder import Course
from psetkit.course.submissions import EXCHANGE_FILES, MOST_FILES, are_within_limits, is_notebook
from psetkit.grading.result import Answer
from psetkit.notebooks.masters import Assignment
from psetkit.notebooks.reading import SavedCell, cells_in
from psetkit.records.ledger import Student
from psetkit.web.rendering.cells import Node, output_html, saved_html
from psetkit.web.rendering.maths.macros import Macros, macros_in
from psetkit.web.rendering.pictures import inlined, name_meant, picture_type
from psetkit.web.rendering.saved_outputs import Outputs, saved_outputs

_NAME_VARIABLES = r"student_(?:name|email|id)|NAME|COLLABORATORS"
_NAME_LINE = re.compile(rf"^([ \t\"]*(?:{_NAME_VARIABLES}))\b[^=\n]{{0,80}}=(?!=).*", re.MULTILINE)
_NAME_USE = re.compile(rf"\b(?:{_NAME_VARIABLES})\b")
_NAME_CELL = re.compile(r"student[-_](name|email|id|details)")
_FAMILIAR_SUFFIXES = {
    *(".pdf", ".ipynb", ".heic", ".tif", ".tiff", ".doc", ".docx", ".odt"),
    *(".txt", ".md", ".tex", ".py", ".csv", ".html", ".zip", ".json"),
}
_LABEL_CHARACTERS = 6
_SAVED_LABEL = '<p class="absent">Saved in the student’s file. The run here did not draw this.</p>'


class SubmittedWork:
    """One student's work as a marker is shown it. Unless it is `named`, what would name them is hidden."""

    def __init__(
        self, course: Course, assignment: Assignment, student: Student, submission: str, *, named: bool
    ) -> None:
        self._course, self._assignment, self.student = course, assignment, student
        self.submission, self.named = submission, named
        files = course.files_in(course.folder("submitted", assignment.name, student.id), follow_links=False)
        self.files = {
            name: path
            for name, path in islice(files.items(), MOST_FILES)
            if name not in EXCHANGE_FILES and not _is_unchanged(path, assignment.files.get(name))
        }
        self.has_spare_notebooks = sum(map(is_notebook, self.files)) > len(assignment.masters)
        self.has_other_files = len(self.files) > len(assignment.masters)
        self.label = label(student, submission, named=named)
        self.shown_names = {
            name: name if named else f"file-{number}{_suffix(name)}" for number, name in enumerate(self.files, 1)
        }

    def url(self, name: str) -> str:
        return f"/file/{self.submission}/{list(self.files).index(name)}"

    def cells(self, notebook: str) -> list[SavedCell]:
        """The graded notebook's cells, if there is one."""
        path = self._course.folder("autograded", self._assignment.name, self.student.id) / f"{notebook}.ipynb"
        return _cells(path, path.stat().st_mtime_ns) if path.exists() else []

    def html(self, cell: SavedCell) -> str:
        """A graded cell, with any pictures that only the student's own file has."""
        html = saved_html(self.discreet_cell(cell), self._picture, self._macros)
        saved = "".join(output_html(output, self._picture) for output in self.saved_pictures(cell))
        return f'{html}<div class="cell saved">{_SAVED_LABEL}{saved}</div>' if saved else html

    def typed(self, answer: Answer) -> str:
        """The text of one of their answers, without what names them unless names are shown."""
        cells = (SavedCell("code" if each.is_code else "markdown", each.text) for each in answer.written)
        return "\n\n".join(self.discreet_cell(cell).source for cell in cells)

    def saved_pictures(self, cell: SavedCell) -> Outputs:
        """The pictures that a graded cell showed the student, if it showed fewer here: a file on Colab is gone, say."""
        if cell.cell_type != "code":
            return []
        same_cells = self._saved.get(cell.source.strip(), [])
        saved = [output for outputs in same_cells for output in outputs if _is_picture(output)]
        if len(saved) <= len(same_cells) * sum(map(_is_picture, cell.outputs)):
            return []
        return self.discreet_cell(replace(cell, outputs=saved)).outputs

    @property
    def notebooks(self) -> list[str]:
        """The names of the notebooks that were handed in."""
        return list(filter(is_notebook, self.files))

    @cached_property
    def _saved(self) -> dict[str, list[Outputs]]:
        paths = [self.files[name] for name in self.notebooks]
        return saved_outputs(paths) if are_within_limits(paths) else {}

    @cached_property
    def _macros(self) -> Macros:
        return macros_in(cell for master in self._assignment.masters for cell in self.cells(master.name))

    def discreet_cell(self, cell: SavedCell) -> SavedCell:
        """The cell without the lines and outputs that name the student, unless names are shown."""
        if self.named:
            return cell
        source = _NAME_LINE.sub(r'\1 = "(hidden)"', cell.source)
        if cell.cell_type != "code":
            source = "(Hidden, since it names the student.)" if _NAME_CELL.fullmatch(cell.grade_id) else source
            return replace(cell, source=self.discreet(source))
        prints_name = _NAME_USE.search(source)
        return replace(
            cell,
            source=source,
            outputs=[each for each in cell.outputs if not prints_name or "image/png" in each["data"]],
        )

    def discreet(self, text: str) -> str:
        """Prose without the student's full name, address or file names."""
        if self.named or not self._aliases:
            return text
        names = "|".join(map(re.escape, sorted(self._aliases, key=len, reverse=True)))
        return re.sub(rf"(?<![\w.])(?<!attachment:)(?:{names})(?!\w)", lambda found: self._aliases[found[0]], text)

    @cached_property
    def _aliases(self) -> dict[str, str]:
        """Each text that names the student, with what is shown in its place."""
        person, usual = self.student, {f"{master.name}.ipynb" for master in self._assignment.masters}
        full_name = person.first_name and person.last_name and person.name
        aliases = {text: "(hidden)" for text in (full_name, person.email) if text}
        for name, alias in self.shown_names.items():
            if _suffix(name) and name not in usual:
                aliases |= {name: alias, quote(name): alias}
        return aliases

    def _picture(self, path: str) -> str | None:
        name = next((name for name, shown in self.shown_names.items() if path == shown), None)
        name = name or name_meant(path, self.files)
        return self.url(name) if name and picture_type(name) else inlined(self._assignment.files)(path)


def label(student: Student, submission: str, *, named: bool) -> str:
    """What a page calls a student: their name, or else the start of their submission's random id."""
    if not named:
        return f"Student {submission[:_LABEL_CHARACTERS].upper()}"
    return f"{student.name} ({student.id})" if student.name else student.id


def _is_picture(output: Node) -> bool:
    return "<img " in output_html(output)


def _is_unchanged(path: Path, supplied: bytes | None) -> bool:
    return supplied is not None and path.stat().st_size == len(supplied) and path.read_bytes() == supplied


def _suffix(name: str) -> str:
    """A file's suffix, if it is a familiar one: the end of "answers.Smith" is a name."""
    suffix = PurePosixPath(name).suffix.lower()
    return suffix if picture_type(name) or suffix in _FAMILIAR_SUFFIXES else ""


@lru_cache(maxsize=8)
def _cells(path: Path, modified: int) -> list[SavedCell]:
    """A notebook's cells. `modified` only keeps the cache fresh."""
    return cells_in(path)
