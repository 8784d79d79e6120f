"""A notebook that is ready to run: the master's cells, holding one student's work or the reference's."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from psetkit.checks.base import FIGURES
from psetkit.notebooks.code import squeezed
from psetkit.notebooks.masters import Master, MasterCell, Role
from psetkit.notebooks.reading import Attachments


@dataclass(eq=False)
class Cell:
    """One cell that is ready to run: one of the master's, or one that the student added."""

    id: str
    cell_type: str
    source: str
    section: int
    master: MasterCell | None = None
    """None for a cell that the student added."""
    place: int | None = None
    """Where it stood in the submission; None if it was missing."""
    attachments: Attachments = field(default_factory=dict)
    ran_cleanly: bool = False
    untouched: bool = False
    """An answer cell with nothing of the student's in it."""
    answers: list[MasterCell] = field(default_factory=list)
    """For an added cell, the hand-marked questions to which it may be an answer."""
    is_stray: bool = False
    """It lies far from those questions, which are blank, or only its comments may answer them."""

    @property
    def role(self) -> Role | None:
        return self.master.role if self.master else None

    @property
    def is_code(self) -> bool:
        return self.cell_type == "code"

    @property
    def is_students(self) -> bool:
        """Whether its text is the student's to write."""
        return self.role in (None, Role.OPEN, Role.ANSWER, Role.WRITTEN)

    @property
    def title(self) -> str:
        """How a message names the cell to markers and students, who do not see its id."""
        return title_of(self.master) if self.master and self.master.name else self.name_for_author

    @property
    def name_for_author(self) -> str:
        """How a message names the cell to its author: by its name in nbgrader, or else by how it starts."""
        if self.master and self.master.name:
            return f"cell {self.master.name}"
        return f"the {'' if self.master else 'added '}cell that starts `{squeezed(self.source[:200])[:30]}`"


def title_of(cell: MasterCell) -> str:
    """How a message names a cell that nbgrader tracks."""
    if not cell.question_title:
        return f"cell {cell.name}"
    if cell.is_answer:
        return f"the answer cell of “{cell.question_title}”"
    kind = "test of" if cell.role is Role.TEST else "supplied cell for"
    return f"the {kind} “{cell.question_title}”"


def by_ids(text: str, cells: Iterable[Cell]) -> str:
    """A message about these cells, as it reads where the notebook has no titles."""
    for cell in (each for each in cells if each.master and each.master.question_title):
        title, name = cell.title, cell.name_for_author
        text = text.replace(title, name).replace(capitalised(title), capitalised(name))
    return text


def capitalised(title: str) -> str:
    """A title as it starts a sentence. The code that it quotes keeps its case."""
    return title[0].upper() + title[1:]


def asks_for_a_figure(cells: Iterable[Cell]) -> bool:
    """Whether any of these cells has a check of a figure."""
    return any(FIGURES in check.probes() for cell in cells if cell.master for check in cell.master.checks)


def as_released(original: MasterCell) -> Cell:
    """A master's cell as students are given it."""
    return Cell(
        original.id,
        original.cell_type,
        original.released,
        original.section,
        original,
        untouched=original.is_answer,
    )


def reference_cells(master: Master, changes: dict[MasterCell, str] | None = None) -> list[Cell]:
    """The reference solution, with some of its answer cells changed."""
    cells = []
    for original in master.cells:
        cell = as_released(original)
        if original.is_answer:
            cell.source, cell.untouched = (changes or {}).get(original, original.model_answer), False
        cells.append(cell)
    return cells


def working_cells(master: Master) -> list[Cell]:
    """The reference solution with its working, so that each answer is derived from the earlier ones."""
    return reference_cells(master, {cell: cell.working for cell in master.cells if cell.working})
