"""The columns of nbgrader's tables that psetkit uses. Importing nbgrader for them would take a second."""

from typing import Any

from sqlalchemy import Boolean, Column, Float, ForeignKey, Interval, MetaData, String, Table

from psetkit.records.schema import Moment

_metadata = MetaData()


def _table(name: str, *texts: str, **typed: Any) -> Table:
    columns = [Column(text, String) for text in texts] + [Column(each, kind) for each, kind in typed.items()]
    return Table(name, _metadata, Column("id", String, primary_key=True), *columns)


student = _table("student", "first_name", "last_name", "email")
assignment = _table("assignment", "name", duedate=Moment)
notebook = _table("notebook", "name", assignment_id=ForeignKey("assignment.id"))
cell = _table("base_cell", "name", "type", notebook_id=ForeignKey("notebook.id"))
grade_cell = _table("grade_cells", "cell_type", max_score=Float)
task_cell = _table("task_cells", "cell_type", max_score=Float)
submission = _table(
    "submitted_assignment",
    "student_id",
    assignment_id=ForeignKey("assignment.id"),
    timestamp=Moment,
    extension=Interval,
)
submitted_notebook = _table(
    "submitted_notebook",
    "notebook_id",
    assignment_id=ForeignKey("submitted_assignment.id"),
    flagged=Boolean,
    late_submission_penalty=Float,
)
grade = _table(
    "grade",
    cell_id=ForeignKey("base_cell.id"),
    notebook_id=ForeignKey("submitted_notebook.id"),
    auto_score=Float,
    manual_score=Float,
    extra_credit=Float,
    needs_manual_grade=Boolean,
)
comment = _table(
    "comment",
    "auto_comment",
    "manual_comment",
    cell_id=ForeignKey("base_cell.id"),
    notebook_id=ForeignKey("submitted_notebook.id"),
)

cells = assignment.join(notebook).join(cell)
submitted_notebooks = assignment.join(submission).join(submitted_notebook)
