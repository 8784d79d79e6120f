"""Tell whether `nbgrader autograde` graded the files that are in submitted/ now.

It records no digest, but its copy in autograded/ keeps what the student wrote.
"""

from collections.abc import Collection, Container
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import sqlalchemy as sql
from sqlalchemy import Connection

from psetkit.course.folder import Course
from psetkit.course.submissions import TIMESTAMP_FILE, Refused, submitted_at
from psetkit.notebooks.reading import SavedCell, cells_in
from psetkit.records import schema
from psetkit.records.ledger import read_ledger, read_submissions
from psetkit.records.marks import loose_marks, tie_mark
from psetkit.records.results import write_results
from psetkit.records.stock.mirror_rows import answer_cells

EARLIER_WORK = "earlier work"
"""In place of the digest of files, or of an answer, that only nbgrader saw."""


def outdated_among(connection: Connection, course: Course, assignment: str, students: Collection[str]) -> set[str]:
    """Those of these students whom nbgrader alone has graded, and whose work has changed since."""
    query = sql.select(schema.result.c.student_id).filter_by(assignment=assignment)
    by_stock, by_us = query.where(schema.result.c.digest == ""), query.where(schema.result.c.digest != "")
    graded = set(connection.scalars(by_stock.except_(by_us)))
    if not (asked := graded.intersection(students)):
        return set()
    copies = {student: course.folder("autograded", assignment, student) for student in graded}
    if not any(map(_has_notebooks, copies.values())):
        # The copies were not kept, unless nbgrader has failed on someone's work and so emptied their folder.
        failed = {each for each in asked if copies[each].parent.is_dir() and not any(copies[each].parent.iterdir())}
        return failed | _with_another_time(connection, course, assignment, asked)
    answers = answer_cells(connection, assignment)
    return {student for student in asked if _is_outdated(course, assignment, student, answers)}


def tie_to_earlier_work(connection: Connection, assignment: str, students: Collection[str]) -> None:
    """Keep these students' scores and marks, which are for their earlier work, from passing for those of the new."""
    ledger = read_ledger(connection, assignment, students=students)
    earlier = [(student, replace(ledger.results[student][-1], digest=EARLIER_WORK)) for student in students]
    write_results(connection, assignment, ledger.questions, earlier)
    for question, stored in loose_marks(connection, ledger.questions, students):
        tie_mark(connection, question, stored, EARLIER_WORK)


def _with_another_time(connection: Connection, course: Course, assignment: str, students: Collection[str]) -> set[str]:
    """Those whose work has another time than the one that nbgrader stored when it graded them."""
    stored, found = read_submissions(connection, assignment), set()
    for student in stored.keys() & students:
        with suppress(Refused):
            time = submitted_at(course.folder("submitted", assignment, student))
            if time and stored[student].has_another_time(time):
                found.add(student)
    return found


def _is_outdated(course: Course, assignment: str, student: str, answers: Container[str]) -> bool:
    """Whether a student's work has changed since nbgrader graded it. `answers` are the answer cells' paths."""
    submitted = course.files_in(course.folder("submitted", assignment, student), follow_links=False)
    graded = course.files_in(course.folder("autograded", assignment, student), follow_links=False)
    notebooks = {name for name in graded if name.endswith(".ipynb") and "/" not in name}
    if not notebooks:
        return True  # nbgrader removes the copy when it fails on new work, and leaves the old scores.
    graded_at = min(graded[name].stat().st_mtime for name in notebooks)
    stamps = [each[TIMESTAMP_FILE].read_bytes() if TIMESTAMP_FILE in each else None for each in (submitted, graded)]
    is_same_hand_in = stamps[0] is not None and stamps[0] == stamps[1]
    # The files' times alone prove nothing: whoever copies a course may copy autograded/ last.
    is_copy_newer = bool(submitted) and all(_arrived_at(path) < graded_at for path in submitted.values())
    if is_copy_newer and (is_same_hand_in or _may_rewrite_cells(course)):
        return False
    supplied = course.files_in(course.folder("source", assignment), follow_links=True)

    def may_be_output(name: str) -> bool:
        """Whether the file was there at grading, so that the student's code may have written it anew in the copy."""
        was_there = submitted[name].stat().st_mtime < graded_at if is_same_hand_in else is_copy_newer
        return was_there and stamps[0] == stamps[1] and not name.endswith(".py")

    def has_changed(name: str) -> bool:
        if name.endswith(".ipynb"):
            is_a_master = name in supplied and "/" not in name
            return is_a_master and _notebook_differs(submitted.get(name), graded.get(name), answers)
        if may_be_output(name):
            return False
        # nbgrader puts the course's own file in place of the student's.
        copies = [each[name] for each in (submitted, supplied) if name in each]
        return name not in graded or all(each.read_bytes() != graded[name].read_bytes() for each in copies)

    return any(map(has_changed, (submitted.keys() | notebooks) - {TIMESTAMP_FILE}))


def _has_notebooks(folder: Path) -> bool:
    return any(folder.glob("*.ipynb"))


def _may_rewrite_cells(course: Course) -> bool:
    """Whether the course has nbgrader change the answers in its copy, which then cannot be compared."""
    has_own_steps = any(option.endswith("preprocessors") for option in course.config.Autograde)
    return has_own_steps or bool(course.config.OverwriteCells.get("add_missing_cells"))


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
