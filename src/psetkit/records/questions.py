"""An assignment's questions. Each keeps its id, and with it its marks, when it is renamed or leaves for a while."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace

import sqlalchemy as sql
from sqlalchemy import Connection

from psetkit.errors import PsetkitError, did_you_mean
from psetkit.records import schema


@dataclass(frozen=True)
class Question:
    """A cell that carries points, as the gradebook knows it."""

    notebook: str
    name: str
    points: float
    automatic: bool
    cell_id: str = ""
    id: str = ""
    title: str = field(default="", compare=False)
    """What the notebook calls it, which is what people read. It is the name until the master has been read."""
    problem: str = field(default="", compare=False)
    """The heading of the problem that it is a part of. It may be empty."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "title", self.title or self.name)

    @property
    def path(self) -> str:
        return f"{self.notebook}/{self.name}"

    @property
    def title_and_name(self) -> str:
        """Its title, with its name for staff who may go on to type that in a command."""
        return self.title if self.title in (self.name, self.path) else f"{self.title} [{self.name}]"


def read_questions(connection: Connection, assignment: str, *, gone_too: bool = False) -> list[Question]:
    """Read an assignment's questions in the masters' order, and with `gone_too` those that have left it."""
    table = schema.question
    query = sql.select(*(table.c[each.name] for each in fields(Question))).filter_by(assignment=assignment)
    if not gone_too:
        query = query.where(table.c.position.is_not(None))
    return [Question(*row) for row in connection.execute(query.order_by(table.c.position))]


def write_questions(connection: Connection, assignment: str, wanted: Sequence[Question]) -> list[Question]:
    """Make these the assignment's questions. Returns those that have left it."""
    before, known = read_questions(connection, assignment), read_questions(connection, assignment, gone_too=True)
    old_names, new_names = ({each.notebook for each in questions} for questions in (before, wanted))
    if len(gone := old_names - new_names) == len(new := new_names - old_names) == 1:  # The master's file was renamed.
        known = [replace(each, notebook=min(new)) if each.notebook in gone else each for each in known]
    by_path, paths = {each.path: each.id for each in known}, {each.path for each in wanted}
    by_cell = {(each.notebook, each.cell_id): each.id for each in known if each.cell_id and each.path not in paths}
    rows = {each.id: vars(each) | {"position": None} for each in known}
    for position, question in enumerate(wanted):
        own = by_path.get(question.path) or by_cell.get((question.notebook, question.cell_id)) or uuid.uuid4().hex
        rows[own] = vars(question) | {"id": own, "position": position}
    connection.execute(schema.question.delete().filter_by(assignment=assignment))
    schema.insert(connection, schema.question, [row | {"assignment": assignment} for row in rows.values()])
    return [each for each in before if rows[each.id]["position"] is None]


def question_called(name: str, questions: Sequence[Question]) -> Question:
    """Find a question by its id, by NOTEBOOK/ID where several notebooks share the id, or by its title."""
    found = [each for each in questions if name in (each.name, each.path)]
    found = found or [each for each in questions if name == each.title]
    if len(found) > 1:
        raise PsetkitError(f"Several notebooks have a {name}. Write it as {found[0].path}.")
    if not found:
        raise PsetkitError(f"There is no question {name}.{did_you_mean(name, [each.name for each in questions])}")
    return found[0]


def short_names(questions: Sequence[Question], taken: Sequence[str] = ()) -> list[str]:
    """Each question's name, or its path where the name alone would be ambiguous."""
    names = [*taken, *(each.name for each in questions)]
    return [each.name if names.count(each.name) == 1 else each.path for each in questions]
