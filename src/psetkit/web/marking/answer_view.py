"""Gather what a marker needs to see: the question, the model answer, and one student's answer to it."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import takewhile
from pathlib import Path
from typing import Literal

from psetkit.course.submissions import Refused, are_within_limits, is_notebook
from psetkit.errors import PsetkitError, quantity
from psetkit.grading.result import Answer
from psetkit.notebooks.code import analyse
from psetkit.notebooks.masters import Master, MasterCell, Role
from psetkit.notebooks.reading import SavedCell, cells_in, read_notebook
from psetkit.records.grades import Score
from psetkit.web.marking.work import SubmittedWork
from psetkit.web.rendering.cells import cell_html, figures_in
from psetkit.web.rendering.code import LONGEST_TEXT, plain_html
from psetkit.web.rendering.maths.macros import Macros, macros_in
from psetkit.web.rendering.pdf import pdf_pages
from psetkit.web.rendering.pictures import Pictures, picture_type

MOST_FIGURES = 4
MOST_EARLIER_CELLS = 4
MOST_PROMPT_CELLS = 2
_HEADING = re.compile(r"^(#{1,3}) ", re.MULTILINE)
_PROBLEM_LEVEL = 2
"""A heading with so many `#`, or fewer, starts a problem."""
_PICTURE_ADDRESS = re.compile(r"(data:image/|attachment:)[^\s)\"']+")
_DOCUMENT_SUFFIXES = (".pdf", ".ipynb", ".txt", ".md", ".py", ".tex")
_LONGEST_CHARACTER_BYTES = 4


@dataclass
class QuestionView:
    """A question in its master."""

    master: Master
    cell: MasterCell
    path: Path
    pictures: Pictures

    @cached_property
    def earlier(self) -> list[MasterCell]:
        """The cells before it, the nearest first."""
        return list(self.master.cells[: self.master.position_by_id[self.cell.id]][::-1])

    @cached_property
    def macros(self) -> Macros:
        return macros_in(cells_in(self.path))

    @cached_property
    def answer_cells(self) -> list[MasterCell]:
        """The master's cells in which the question is answered."""
        if self.cell.role is not Role.TEST:
            return [self.cell]
        return [cell for cell in self.earlier[::-1] if cell.section == self.cell.section and cell.role is Role.ANSWER]

    @property
    def rests_on_output(self) -> bool:
        """Whether what a cell shows counts, so that the same text can be a different answer."""
        return self.cell.is_code or self.cell.role is Role.TASK

    @cached_property
    def prompt(self) -> str:
        """The HTML of the text that asks the question."""
        if self.cell.role is Role.TASK:
            return cell_html(self.cell.node, self.pictures, self.macros)
        first = self.master.position_by_id[(self.answer_cells or [self.cell])[0].id]
        before = takewhile(lambda cell: not cell.is_question, self.master.cells[:first][::-1])
        texts = [cell for cell in before if cell.role is Role.TEXT][:MOST_PROMPT_CELLS]
        if texts and _HEADING.search(texts[0].released):
            del texts[1:]
        return "".join(cell_html(cell.node, self.pictures, self.macros) for cell in texts[::-1])

    @cached_property
    def model_answer(self) -> str:
        """The HTML of the master's answer."""
        # The release drops the pictures that only a model answer shows.
        attachments = {cell.grade_id: cell.attachments for cell in cells_in(self.path)}
        nodes = [
            {"cell_type": cell.cell_type, "source": cell.model_answer, "attachments": attachments.get(cell.name, {})}
            for cell in self.answer_cells
            if cell.model_answer
        ]
        return "".join(cell_html(node, self.pictures, self.macros) for node in nodes)

    def cells_of(self, answer: Answer, cells: list[SavedCell]) -> list[SavedCell]:
        """Those of a graded notebook's cells that show this answer."""
        if not answer.digest:  # Graded by nbgrader itself, which leaves added cells where they were put.
            names = {self.cell.name, *(cell.name for cell in self.answer_cells)}
            own: list[SavedCell] = []
            inside = False
            for cell in cells:
                is_added = not cell.grade_id and cell.id not in self.master.position_by_id
                inside = cell.grade_id in names or (inside and is_added)
                if inside:
                    own.append(cell)
            return own
        shows_tests = self.cell.role is Role.TEST and not self.cell.checks
        return [cell for cell in cells if cell.id in answer.cells or (shows_tests and cell.id == self.cell.id)]

    def cells_setting(self, names: set[str], cells: list[SavedCell]) -> list[SavedCell]:
        """The code cells before it that set or change any of these names."""
        return [
            cell
            for cell in takewhile(lambda cell: cell.grade_id != self.cell.name, cells)
            if cell.cell_type == "code"
            and any(names & (each.binds | each.alters) for each in analyse(cell.source).statements)
        ]

    def figures_before(self, cells: list[SavedCell]) -> list[str]:
        """The figures of which an answer may speak: from this part of the problem, or else the last part with any."""
        headings = {
            cell.id: min(map(len, found))
            for cell in self.earlier
            if cell.role is Role.TEXT and (found := _HEADING.findall(cell.released))
        }
        figures: list[str] = []
        for cell in list(takewhile(lambda cell: cell.grade_id != self.cell.name, cells))[::-1]:
            figures = figures_in(cell) + figures
            if (level := headings.get(cell.id)) and (figures or level <= _PROBLEM_LEVEL):
                break
        return figures[-MOST_FIGURES:]


@dataclass(frozen=True)
class ShownFile:
    """A file that a student handed in, as a page lists it."""

    name: str
    url: str
    kind: Literal["picture", "document", "other"]


@dataclass
class AnswerView:
    """What goes on the page for one answer. The strings in `cells` and `earlier` are safe HTML."""

    cells: list[tuple[str, bool]] = field(default_factory=list)
    """Each with whether the student added it."""
    earlier: list[str] = field(default_factory=list)
    """The code of the wrong answers from which it may follow."""
    typed: str = ""
    """Its Markdown, unformatted."""
    figures: list[str] = field(default_factory=list)
    saved_figures: list[str] = field(default_factory=list)
    """Those that are only in the student's own file."""
    files: list[ShownFile] = field(default_factory=list)


def answer_view(view: QuestionView, score: Score, work: SubmittedWork, *, has_problem: bool = False) -> AnswerView:
    """Gather what the page shows of one answer. `has_problem` says that the submission could not be graded."""
    cells = work.cells(view.master.name)
    result = AnswerView(files=files_of(work, notebooks=has_problem or not cells))
    own = view.cells_of(score.answer, cells)
    for cell in own:
        if not (view.cell.role is Role.TASK and cell.grade_id == view.cell.name):
            result.cells.append((work.html(cell), cell.is_added))
    if names := {name for verdict in score.verdicts if verdict.undecided for name in verdict.earlier_names}:
        earlier = [cell for cell in view.cells_setting(names, cells) if cell not in own]
        result.earlier = [work.html(cell) for cell in earlier[-MOST_EARLIER_CELLS:]]
    if prose := [work.discreet_cell(cell).source for cell in own if cell.cell_type == "markdown"]:
        result.typed = plain_html(_PICTURE_ADDRESS.sub(r"\1…", "\n\n".join(prose)))
    if view.cell.role is not Role.TEST or score.undecided:
        as_seen = {cell: replace(cell, outputs=cell.outputs + work.saved_pictures(cell)) for cell in cells}
        already = {figure for cell in own for figure in figures_in(as_seen[cell])}
        drawn_here = {figure for cell in cells for figure in figures_in(cell)}
        for figure in view.figures_before(list(as_seen.values())):
            if figure not in already:
                (result.figures if figure in drawn_here else result.saved_figures).append(figure)
    return result


def files_of(work: SubmittedWork, *, notebooks: bool) -> list[ShownFile]:
    """A student's files. Their notebooks are listed if `notebooks` asks, or if they handed in too many."""

    def kind(name: str) -> Literal["picture", "document", "other"]:
        if picture_type(name):
            return "picture"
        return "document" if name.lower().endswith(_DOCUMENT_SUFFIXES) else "other"

    return [
        ShownFile(work.shown_names[name], work.url(name), kind(name))
        for name in work.files
        if notebooks or work.has_spare_notebooks or not is_notebook(name)
    ]


def document_html(work: SubmittedWork, name: str) -> str:
    """The HTML of a PDF, a notebook that was not graded, or a text file."""
    path = work.files[name]
    if not are_within_limits([path]):
        raise PsetkitError("This file is too large to show. Download it to read it.")
    if name.lower().endswith(".pdf"):
        return _pdf_html(path, path.stat().st_mtime_ns)
    content = path.read_bytes()
    if is_notebook(name):
        try:
            return "".join(map(work.html, read_notebook(name, content).cells))
        except Refused:
            pass  # What is left of a damaged notebook may still be read as text.
    text = content[: _LONGEST_CHARACTER_BYTES * LONGEST_TEXT].decode(errors="replace")
    return f'<div class="cell code">{plain_html(work.discreet_cell(SavedCell("raw", text)).source)}</div>'


@lru_cache(maxsize=16)
def _pdf_html(path: Path, modified: int) -> str:
    """A PDF's pages as pictures. `modified` only keeps the cache fresh."""
    pages, count = pdf_pages(path)
    html = "".join(f'<img class="scan" src="{page}" alt="Page {number}">' for number, page in enumerate(pages, 1))
    if count > len(pages):
        html += f"<p>Download it for the other {quantity(count - len(pages), 'page')}.</p>"
    return html
