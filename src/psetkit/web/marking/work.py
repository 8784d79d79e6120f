"""One student's notebooks and files, with or without what names them."""

import re
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote

from psetkit.course.folder import Course
from psetkit.course.submissions import MOST_FILES, TIMESTAMP_FILE
from psetkit.notebooks.masters import Assignment
from psetkit.web.rendering.cells import Node, cell_html, cell_name, read_cells
from psetkit.web.rendering.pictures import inlined, picture_type

_NAME_VARIABLES = r"student_(?:name|email|id)|NAME|COLLABORATORS"
_NAME_LINE = re.compile(rf"^([ \t\"]*(?:{_NAME_VARIABLES}))\b[^=\n]{{0,80}}=(?!=).*", re.MULTILINE)
_NAME_USE = re.compile(rf"\b(?:{_NAME_VARIABLES})\b")
_NAME_CELL = re.compile(r"student[-_](name|email|id|details)")


def own_files(course: Course, assignment: Assignment, student: str) -> dict[str, Path]:
    files = course.files_in(course.folder("submitted", assignment.name, student), follow_links=False)
    own = [name for name in files if name != TIMESTAMP_FILE and name not in assignment.files]
    return {name: files[name] for name in own[:MOST_FILES]}


def is_notebook(name: str) -> bool:
    return name.lower().endswith(".ipynb")


class Work:
    def __init__(self, course: Course, assignment: Assignment, person: Any, submission: str, *, named: bool) -> None:
        """`person` is a row of nbgrader's student table."""
        self._course, self._assignment, self._person = course, assignment, person
        self.submission, self.named = submission, named
        self.files = own_files(course, assignment, person.id)
        self.label = label(person, submission, named=named)
        self.shown_names = {
            name: name if named else f"file-{number}{_suffix(name)}" for number, name in enumerate(self.files, 1)
        }

    def url(self, name: str) -> str:
        return f"/file/{self.submission}/{list(self.files).index(name)}"

    def cells(self, notebook: str) -> list[dict[str, Any]] | None:
        """Of the graded notebook, if there is one."""
        path = self._course.folder("autograded", self._assignment.name, self._person.id) / f"{notebook}.ipynb"
        try:
            return _cells(path, path.stat().st_mtime_ns)
        except (OSError, ValueError, KeyError):
            return None

    def html(self, cell: Node) -> str:
        return cell_html(self.discreet_cell(cell), self._picture)

    def discreet_cell(self, cell: Node) -> Node:
        if self.named:
            return cell
        source = _NAME_LINE.sub(r'\1 = "(hidden)"', cell["source"])
        if cell["cell_type"] != "code":
            source = "(Hidden, since it names the student.)" if _NAME_CELL.fullmatch(cell_name(cell)) else source
            return {**cell, "source": self.discreet(source)}
        prints_name = _NAME_USE.search(source)
        outputs = [each for each in cell.get("outputs", ()) if not prints_name or "image/png" in each.get("data", ())]
        return {**cell, "source": source, "outputs": outputs}

    def discreet(self, text: str) -> str:
        """Prose without the student's full name, address or file names."""
        if self.named or not self._aliases:
            return text
        names = "|".join(map(re.escape, sorted(self._aliases, key=len, reverse=True)))
        return re.sub(rf"(?<![\w.])(?<!attachment:)(?:{names})(?!\w)", lambda found: self._aliases[found[0]], text)

    @cached_property
    def _aliases(self) -> dict[str, str]:
        person, usual = self._person, {f"{master.name}.ipynb" for master in self._assignment.masters}
        full_name = person.first_name and person.last_name and f"{person.first_name} {person.last_name}"
        aliases = {text: "(hidden)" for text in (full_name, person.email) if text}
        for name, alias in self.shown_names.items():
            if _suffix(name) and name not in usual:
                aliases |= {name: alias, quote(name): alias}
        return aliases

    def _picture(self, path: str) -> str | None:
        name = next((name for name, shown in self.shown_names.items() if path in (name, shown)), None)
        return self.url(name) if name and picture_type(name) else inlined(self._assignment.files)(path)


def label(person: Any, submission: str, *, named: bool) -> str:
    if not named:
        return f"Student {submission[:6].upper()}"
    name = " ".join(filter(None, (person.first_name, person.last_name)))
    return f"{name} ({person.id})" if name else str(person.id)


def _suffix(name: str) -> str:
    """Only a familiar one: the end of "answers.Smith" is a name."""
    suffix = PurePosixPath(name).suffix.lower()
    familiar = ".pdf .ipynb .heic .tif .tiff .doc .docx .odt .txt .md .tex .py .csv .html .zip .json"
    return suffix if picture_type(name) or suffix in familiar.split() else ""


@lru_cache(maxsize=8)
def _cells(path: Path, modified: int) -> list[dict[str, Any]]:
    return read_cells(path)
