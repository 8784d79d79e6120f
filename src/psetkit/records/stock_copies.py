"""Tell whether `nbgrader autograde` graded the files that are in submitted/ now.

It records no digest, but its copy in autograded/ keeps what the student wrote.
"""

from collections.abc import Collection, Container
from pathlib import Path

import sqlalchemy as sql
from sqlalchemy import Connection

from psetkit.course.folder import Course
from psetkit.course.submissions import TIMESTAMP_FILE
from psetkit.notebooks.reading import SavedCell, cells_in
from psetkit.records import schema
from psetkit.records.marks import loose_marks, tie_mark
from psetkit.records.mirror_rows import answer_cells
from psetkit.records.questions import read_questions

EARLIER_WORK = "earlier work"
"""In place of the digest of an answer that only nbgrader saw."""


def outdated_among(connection: Connection, course: Course, assignment: str, students: Collection[str]) -> set[str]:
    """Those of these students whom nbgrader alone has graded, and whose work has changed since."""
    query = sql.select(schema.result.c.student_id).filter_by(assignment=assignment)
    by_stock, by_us = query.where(schema.result.c.digest == ""), query.where(schema.result.c.digest != "")
    graded = set(connection.scalars(by_stock.except_(by_us))).intersection(students)
    answers = answer_cells(connection, assignment) if graded else set()
    return {student for student in graded if _is_outdated(course, assignment, student, answers)}


def tie_marks_to_earlier_work(connection: Connection, assignment: str, students: Collection[str]) -> None:
    """Keep the marks that were given to these students' earlier work from passing for marks of their new answers."""
    for question, stored in loose_marks(connection, read_questions(connection, assignment), students):
        tie_mark(connection, question, stored, EARLIER_WORK)


def _is_outdated(course: Course, assignment: str, student: str, answers: Container[str]) -> bool:
    """Whether a student's work has changed since nbgrader graded it. `answers` are the answer cells' paths."""
    submitted = course.files_in(course.folder("submitted", assignment, student), follow_links=False)
    graded = course.files_in(course.folder("autograded", assignment, student), follow_links=False)
    notebooks = {name for name in graded if name.endswith(".ipynb") and "/" not in name}
    if not notebooks:
        # nbgrader removes the copy when it fails on new work, and leaves the old scores.
        return course.step("autograded").is_dir()
    # A course's own preprocessors may change the copy, so one that is newer than the work is believed.
    graded_at = min(graded[name].stat().st_mtime for name in notebooks)
    if submitted and all(_arrived_at(path) < graded_at for path in submitted.values()):
        return False
    supplied = course.files_in(course.folder("source", assignment), follow_links=True)

    def has_changed(name: str) -> bool:
        if name.endswith(".ipynb"):
            return name in supplied and _notebook_differs(submitted.get(name), graded.get(name), answers)
        # nbgrader puts the course's own file in place of the student's.
        copies = [each[name] for each in (submitted, supplied) if name in each]
        return name not in graded or all(each.read_bytes() != graded[name].read_bytes() for each in copies)

    return any(map(has_changed, (submitted.keys() | notebooks) - {TIMESTAMP_FILE}))


def _arrived_at(path: Path) -> float:
    """When a file was last written or put in place. `nbgrader collect` keeps the student's own time of writing."""
    status = path.stat()
    return max(status.st_mtime, status.st_ctime)


def _notebook_differs(submitted: Path | None, graded: Path | None, answers: Container[str]) -> bool:
    """Whether either copy lacks an answer or an added cell of the other. nbgrader restores the rest."""
    if submitted is None or graded is None:
        return True

    def is_kept(cells: list[SavedCell], other: list[SavedCell]) -> bool:
        own = (cell for cell in cells if not cell.grade_id or f"{graded.stem}/{cell.grade_id}" in answers)
        remaining = (cell.source for cell in other)
        return all(cell.source in remaining for cell in own)  # Each search goes on from the last, so order counts.

    before, now = cells_in(graded), cells_in(submitted)
    return not (is_kept(before, now) and is_kept(now, before))
