"""A master as the rest of the kit sees it: plain records of its cells, questions and checks."""

from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from psetkit.checks.base import Check
from psetkit.course.notebook_json import NotebookJson
from psetkit.notebooks.parameters.declarations import Numbers
from psetkit.notebooks.reading import GENERATED_CELL
from psetkit.notebooks.regions import RubricItem, Variant


class Role(Enum):
    """What a cell is for, and whose text it holds when a submission is graded."""

    TEXT = auto()
    """Prose. Always the master's."""
    SUPPLIED = auto()
    """Locked code. Always the master's."""
    OPEN = auto()
    """Code that is neither locked nor an answer. The student may change it."""
    ANSWER = auto()
    """Code that the student writes and a test cell grades."""
    WRITTEN = auto()
    """An answer in Markdown or code that a person marks."""
    TEST = auto()
    TASK = auto()
    """nbgrader's task cell: a prompt whose points a person awards."""


@dataclass(frozen=True, eq=False)
class MasterCell:
    """One cell of a master: as its author wrote it, and as it is released."""

    role: Role
    node: NotebookJson
    """The cell as it is released."""
    source: str
    """The master's text, with solutions and hidden tests."""
    section: int
    """Counted from 0. A section is a run of cells that ends in its test cells."""
    checks: tuple[Check, ...] = ()
    rubric: tuple[RubricItem, ...] = ()
    variants: tuple[Variant, ...] = ()
    model_answer: str = ""
    """The master's text without markers, rubric, variants or working."""
    working: str = ""
    """The model answer with its working, which derives it from earlier answers. Empty if it has none."""
    hidden_solution: str = ""
    """The part of the answer that the release leaves out."""
    question_title: str = ""
    """The title of the question that it is, or leads up to. Empty if the notebook calls that by no name."""

    @cached_property
    def id(self) -> str:
        return str(self.node["id"])

    @cached_property
    def name(self) -> str:
        """nbgrader's grade_id; empty for a cell that nbgrader does not track."""
        return str(self.node["metadata"].get("nbgrader", {}).get("grade_id", ""))

    @property
    def title(self) -> str:
        """What people are told that a question is called."""
        return self.question_title or self.name

    @cached_property
    def points(self) -> float:
        return float(self.node["metadata"]["nbgrader"].get("points", 0)) if self.is_question else 0.0

    @cached_property
    def cell_type(self) -> str:
        return str(self.node["cell_type"])

    @cached_property
    def released(self) -> str:
        """The text that students are given."""
        return str(self.node["source"])

    @cached_property
    def is_generated(self) -> bool:
        """Whether psetkit added it to the release."""
        return self.id.startswith(GENERATED_CELL)

    @cached_property
    def is_code(self) -> bool:
        return self.cell_type == "code"

    @cached_property
    def is_question(self) -> bool:
        return self.role in (Role.TEST, Role.WRITTEN, Role.TASK)

    @cached_property
    def is_answer(self) -> bool:
        return self.role in (Role.ANSWER, Role.WRITTEN)


@dataclass(frozen=True, eq=False)
class Master:
    """One notebook of an assignment, with its solutions and the release that it gives."""

    name: str
    """The file's name, without .ipynb."""
    cells: tuple[MasterCell, ...]
    release: NotebookJson
    """The student version, as JSON."""
    follows_plain_tests: bool = False
    """Whether its plain `assert` tests get follow-through, as judged checks always do."""
    templates: dict[str, str] = field(default_factory=dict)
    """By id, the text as its author wrote it of each cell that parameters were filled into."""
    before_settings: dict[str, str] = field(default_factory=dict)
    """By id, the text of each cell that settings such as the due date were filled into, as it was before."""

    @property
    def version(self) -> str:
        return str(self.release["metadata"]["psetkit"]["version"])

    @cached_property
    def questions(self) -> list[MasterCell]:
        return [cell for cell in self.cells if cell.is_question]

    def path_of(self, question: MasterCell) -> str:
        """A question's name in the whole assignment, since two notebooks may use the same id."""
        return f"{self.name}/{question.name}"

    @cached_property
    def checks(self) -> list[Check]:
        return [check for cell in self.cells for check in cell.checks]

    def test_of(self, check: Check) -> MasterCell:
        return self.cells[self.position_by_id[check.test_id]]

    @cached_property
    def position_by_name(self) -> dict[str, int]:
        return {cell.name: position for position, cell in enumerate(self.cells) if cell.name}

    @cached_property
    def position_by_id(self) -> dict[str, int]:
        return {cell.id: position for position, cell in enumerate(self.cells)}


@dataclass(frozen=True, eq=False)
class Assignment:
    """An assignment's masters, and the files that go with them."""

    name: str
    masters: tuple[Master, ...]
    files: dict[str, bytes]
    """Verified data and support files, by their path beside the notebook."""
    numbers: Numbers | None = None
    """What its parameters were filled in with, if it has any."""

    @property
    def form(self) -> int:
        return self.numbers.draw.form if self.numbers else 1

    def points(self, *roles: Role) -> float:
        """The points of the questions that have these roles, or else of all."""
        cells = [cell for master in self.masters for cell in master.questions]
        return sum(cell.points for cell in cells if cell.role in roles or not roles)
