"""Keep nbgrader's record of an assignment's cells in step with the masters.

nbgrader refuses to add or remove a cell once there are submissions. Marks are in our own tables, so we can.
"""

import json
from datetime import UTC
from typing import Any

import sqlalchemy as sql
from nbformat import NotebookNode
from nbgrader import api, utils
from sqlalchemy import Connection
from sqlalchemy.orm import Session

from psetkit.course.folder import Course
from psetkit.notebooks.masters import Assignment, Master, MasterCell, Role
from psetkit.records import schema
from psetkit.records.stock import nbgrader_tables as stock


def write_cells(connection: Connection, course: Course, assignment: Assignment) -> None:
    """Make nbgrader's rows for an assignment, its notebooks and their cells agree with the masters."""
    with Session(connection) as session:
        row = session.scalar(sql.select(api.Assignment).filter_by(name=assignment.name))
        if row is None:
            session.merge(api.Course(id=course.id))
            session.add(row := api.Assignment(assignment.name, course_id=course.id))
        if due := course.settings.due(assignment.name):
            row.duedate = due.astimezone(UTC).replace(tzinfo=None)
        notebooks = {notebook.name: notebook for notebook in row.notebooks}
        names = {master.name for master in assignment.masters}
        gone, new = notebooks.keys() - names, names - notebooks.keys()
        if len(gone) == len(new) == 1:  # The master's file was renamed.
            notebooks[min(new)] = notebooks.pop(gone.pop())
        for master in assignment.masters:
            notebook = notebooks.get(master.name) or api.Notebook(assignment=row)
            notebook.name = master.name
            notebook.kernelspec = json.dumps(master.release["metadata"].get("kernelspec", {}))
            session.add(notebook)
            _write_notebook(session, notebook, master, keep_comments=True)
        for notebook in (notebooks[name] for name in gone):
            _write_notebook(session, notebook, Master(notebook.name, (), {}), keep_comments=False)
            for dependent in (*notebook.submissions, notebook):
                session.delete(dependent)
        session.flush()


def _write_notebook(session: Session, notebook: Any, master: Master, *, keep_comments: bool) -> None:
    """Add and update the rows of one master's cells, and delete those of cells that it no longer has."""
    session.flush()
    questions = [*notebook.grade_cells, *notebook.task_cells]
    spare = {(type(row), row.name): row for row in (*questions, *notebook.solution_cells, *notebook.source_cells)}
    for cell in master.cells:
        for model, fields in _rows_for(cell).items():
            row = spare.pop((model, cell.name), None) or model(notebook=notebook)
            for name, value in (fields | {"name": cell.name}).items():
                setattr(row, name, value)
            session.add(row)
    for row in spare.values():
        # The formgrader's comments on a cell that carries no points are nowhere else.
        commented = stock.comment.select().where(
            stock.comment.c.cell_id == row.id, stock.comment.c.manual_comment != ""
        )
        if keep_comments and all(row.name != each.name for each in questions) and session.execute(commented).first():
            continue
        grades = sql.select(stock.grade.c.id).filter_by(cell_id=row.id)
        session.execute(schema.mirrored.delete().where(schema.mirrored.c.grade_id.in_(grades)))
        for table in (stock.grade, stock.comment):
            session.execute(table.delete().filter_by(cell_id=row.id))
        session.delete(row)
    session.flush()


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
