"""Keep the gradebook's questions in step with the masters, without ever losing a mark.

nbgrader refuses to add or remove a cell once there are submissions, so we do it, by grade_id.
"""

import json
import uuid
from typing import Any

import sqlalchemy as sql
from nbformat import NotebookNode
from nbgrader import api, utils
from sqlalchemy.orm import Session

from psetkit.course import schema
from psetkit.course.answer_rows import add_answer_rows, restore_marks, retire_marks
from psetkit.course.gradebook import Gradebook, as_stored
from psetkit.course.remedies import Kind, overruling, remedies_by_cell
from psetkit.notebooks.masters import Assignment, Master, MasterCell, Role


def sync_assignment(gradebook: Gradebook, assignment: Assignment) -> list[str]:
    """The result is what the user should be told."""
    course, notes = gradebook.course, []
    with gradebook.writing() as connection, Session(connection) as session:
        row = session.scalar(sql.select(api.Assignment).filter_by(name=assignment.name))
        if row is None:
            session.merge(api.Course(id=course.id))
            session.add(row := api.Assignment(assignment.name, course_id=course.id))
        if due := course.settings.due(assignment.name):
            row.duedate = as_stored(due)
        notebooks = {notebook.name: notebook for notebook in row.notebooks}
        names = {master.name for master in assignment.masters}
        gone, new = notebooks.keys() - names, names - notebooks.keys()
        if len(gone) == len(new) == 1:  # The master's file was renamed.
            notebooks[min(new)] = notebooks.pop(gone.pop())
        for master in assignment.masters:
            notebook = notebooks.get(master.name) or api.Notebook(assignment=row)
            notebook.name, notebook.kernelspec = (
                master.name,
                json.dumps(master.release["metadata"].get("kernelspec", {})),
            )
            session.add(notebook)
            notes += _sync_cells(gradebook, session, notebook, master)
        for notebook in (notebooks[name] for name in gone):
            notes += _sync_cells(gradebook, session, notebook, Master(notebook.name, (), {}))
            for dependent in (*notebook.submissions, notebook):
                session.delete(dependent)
        session.flush()
        table = gradebook["submitted_assignment"]
        add_answer_rows(gradebook, connection, sql.select(table.c.id).where(table.c.assignment_id == row.id))
        restore_marks(gradebook, connection)
    return notes


def _sync_cells(gradebook: Gradebook, session: Session, notebook: Any, master: Master) -> list[str]:
    session.flush()
    connection, ours = session.connection(), schema.question
    existing = [*notebook.grade_cells, *notebook.task_cells, *notebook.solution_cells]
    mine = ours.c.cell_id.in_([row.id for row in existing])
    notebook_ids = {row.cell_id: row.notebook_cell_id for row in connection.execute(ours.select().where(mine))}
    connection.execute(ours.delete().where(mine))
    names = {row.name for row in existing}
    renamed = {}
    for row in existing:
        position = master.position_by_id.get(notebook_ids.get(row.id, ""))
        if (
            row.name not in master.position_by_name
            and position is not None
            and master.cells[position].name not in names
        ):
            renamed[row.name] = master.cells[position].name
    spare = {(type(row), renamed.get(row.name, row.name)): row for row in (*existing, *notebook.source_cells)}
    questions, remedies = [], remedies_by_cell(connection)
    for position, cell in enumerate(master.cells):
        for model, fields in _rows_for(cell).items():
            row = spare.pop((model, cell.name), None) or model(
                id=_new_id(session, notebook, model, cell), notebook=notebook
            )
            for name, value in (fields | {"name": cell.name}).items():
                setattr(row, name, value)
            session.add(row)
            if model in (api.GradeCell, api.TaskCell):
                automatic = cell.role is Role.TEST
                if remedy := overruling(remedies.get(row.id, ())):
                    row.max_score = 0.0 if remedy is Kind.DROP else row.max_score
                    retire_marks(gradebook, connection, notebook.name, row, "grade")
                questions.append(
                    {
                        "cell_id": row.id,
                        "position": position,
                        "notebook_cell_id": cell.id,
                        "automatic": automatic,
                    }
                )
    if questions:
        connection.execute(ours.insert(), questions)
    marked = set()
    for row in spare.values():
        for kind in ("grade", "comment"):
            marked |= {row.name} if retire_marks(gradebook, connection, notebook.name, row, kind) else set()
            connection.execute(gradebook[kind].delete().filter_by(cell_id=row.id))
        session.delete(row)
    session.flush()
    return [
        f"{name} is no longer in {master.name}.ipynb. Its marks and comments are kept, and count again if it returns."
        for name in sorted(marked)
    ]


def _new_id(session: Session, notebook: Any, model: Any, cell: MasterCell) -> str:
    """A question that returns gets its old id, and with it its rubric and remedies."""
    own = uuid.uuid5(uuid.NAMESPACE_OID, f"{notebook.id} {model.__name__} {cell.name}").hex
    return uuid.uuid4().hex if session.get(model, own) else own


def _rows_for(cell: MasterCell) -> dict[Any, dict[str, Any]]:
    """What nbgrader's own SaveCells step records for a cell."""
    node = NotebookNode(cell.node | {"source": cell.released if cell.is_answer else cell.source})
    rows: dict[Any, dict[str, Any]] = {}
    if cell.is_question:
        rows[api.TaskCell if cell.role is Role.TASK else api.GradeCell] = {
            "max_score": cell.points,
            "cell_type": cell.cell_type,
        }
    if cell.is_answer:
        rows[api.SolutionCell] = {}
    if (rows or utils.is_locked(node)) and cell.cell_type != "raw":
        checksum = utils.compute_checksum(node)
        rows[api.SourceCell] = {
            "cell_type": cell.cell_type,
            "locked": utils.is_locked(node),
            "source": node.source,
            "checksum": checksum,
        }
    return rows
