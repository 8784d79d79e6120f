"""nbgrader's tables as a mirror of ours: write scores into them, and read back what nbgrader has changed there."""

import uuid
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection, Table

from psetkit.grading.result import Answer, Result
from psetkit.records import nbgrader_tables as stock
from psetkit.records import policy, schema
from psetkit.records.circumstances import Circumstances
from psetkit.records.grades import Grade
from psetkit.records.ledger import Ledger, read_ledger
from psetkit.records.marks import Mark, StoredMark, write_marks
from psetkit.records.questions import Question, read_questions, write_questions
from psetkit.records.results import write_results

NO_RESPONSE = "No response."
_QUESTION_CELLS, _COMMENTED_CELLS = ("GradeCell", "TaskCell"), ("SolutionCell", "TaskCell")


class Entry(NamedTuple):
    """What nbgrader's tables hold for one answer."""

    auto: float | None = None
    manual: float | None = None
    extra: float | None = None
    comment: str | None = None


class _Row(NamedTuple):
    student: str
    path: str
    grade_id: str
    comment_id: str | None
    needs_mark: bool
    found: Entry
    written: Entry | None


def has_edits(connection: Connection, assignment: str, question: Question | None = None) -> bool:
    """Whether `read_back` has anything to do."""
    if question is None and _changed_questions(connection, assignment) is not None:
        return True
    return bool(_rows(connection, assignment, question, edited_only=True))


def read_back(
    connection: Connection, assignment: str, question: Question | None = None, students: Collection[str] | None = None
) -> None:
    """Take in the questions, scores, marks and comments that stock nbgrader and its formgrader have written."""
    if question is None and (theirs := _changed_questions(connection, assignment)) is not None:
        write_questions(connection, assignment, theirs)
    if not (edited := {row.student for row in _rows(connection, assignment, question, students, edited_only=True)}):
        return
    ledger = read_ledger(connection, assignment, students=edited)
    rows = _rows(connection, assignment, None, edited | ledger.results.keys(), edited_only=True)
    regraded: dict[str, Result] = {}
    for row in rows:
        if row.student not in ledger.results or row.found.auto != (row.written or Entry()).auto:
            result = regraded.setdefault(row.student, ledger.result(row.student) or Result(doubts_sought=False))
            result.answers[row.path] = replace(
                result.answers.get(row.path, Answer()), score=row.found.auto, verdicts=()
            )
    write_results(connection, assignment, ledger.questions, list(regraded.items()))

    ledger = read_ledger(connection, assignment, students=edited)
    scores = {
        (student, each.question.path): each for student in ledger.results for each in policy.scores(student, ledger)
    }
    marks = defaultdict(list)
    for row in rows:
        if (score := scores.get((row.student, row.path))) is None:
            continue
        written = row.written or Entry()
        blank = Mark(digest=score.answer.digest, auto=score.auto, out_of=score.question.points)
        if (mark := with_edits(score.mark, written, row.found, blank)) != score.mark:
            # A score typed in for one member of a team is theirs, if the team's mark is kept under another.
            is_own = (row.found.manual, row.found.extra) != (
                written.manual,
                written.extra,
            ) and row.found.manual is not None
            marks[score.question].append(StoredMark(row.student if is_own else score.holder, mark))
    for marked, own in marks.items():
        write_marks(connection, marked, own)
    write_scores(connection, read_ledger(connection, assignment, students=edited))


def with_edits(mark: Mark, written: Entry, found: Entry, blank: Mark) -> Mark:
    """A mark with the formgrader's changes to it. `blank` says which answer a new mark is of."""
    extra_before = written.extra
    if found.manual != written.manual:
        mark, extra_before = Mark(comment=mark.comment, digest=blank.digest), None
        if found.manual is not None:
            mark = replace(blank, marked=True, outside=True, adjustment=found.manual, comment=mark.comment)
    if found.extra != extra_before:
        mark = replace(mark, outside_extra=mark.outside_extra + (found.extra or 0.0) - (extra_before or 0.0))
    if (found.comment or "") != (written.comment or ""):
        rubric_lines = set((written.comment or "").removesuffix(mark.comment).split("\n")) - {""}
        lines = [line for line in (found.comment or "").split("\n") if line not in rubric_lines]
        mark = replace(mark, comment="\n".join(lines))
    return mark if mark.marked or mark == Mark() else replace(mark, digest=blank.digest)


def write_scores(connection: Connection, ledger: Ledger, question: Question | None = None) -> None:
    """Copy a ledger's scores to nbgrader's tables. With a `question`, the ledger is of that one alone."""
    if question is None:
        _add_rows(connection, ledger.assignment, list(ledger.results))
        _write_points(connection, ledger)
        _write_untouched(connection, ledger)
    scores = {
        (student, each.question.path): each for student in ledger.results for each in policy.scores(student, ledger)
    }
    grades, comments, mirrored = [], [], []
    for row in _rows(connection, ledger.assignment, question, ledger.results.keys()):
        if (score := scores.get((row.student, row.path))) is None:
            continue
        text = score.mark.text(ledger.rubrics[score.question.id]) if row.comment_id else None
        entry = Entry(score.auto, score.manual, score.extra, text)
        if entry == row.found == row.written and score.pending == row.needs_mark:
            continue
        values = {"auto_score": score.auto, "manual_score": score.manual, "extra_credit": score.extra}
        grades.append(values | {"row": row.grade_id, "needs_manual_grade": score.pending})
        mirrored.append(entry._asdict() | {"grade_id": row.grade_id})
        if text != row.found.comment:
            comments.append({"row": row.comment_id, "manual_comment": text})
    _update(connection, stock.grade, grades)
    _update(connection, stock.comment, comments)
    if mirrored:
        connection.execute(schema.mirrored.delete().filter_by(grade_id=sql.bindparam("grade_id")), mirrored)
        connection.execute(schema.mirrored.insert(), mirrored)


def _write_untouched(connection: Connection, ledger: Ledger) -> None:
    """Put nbgrader's own comment on the answer cells that were left as released."""
    results = {student: own[-1] for student, own in ledger.results.items() if own[-1].doubts_sought}
    rows = connection.execute(
        _comments(ledger.assignment, stock.comment.c.auto_comment, stock.comment.c.id).where(
            stock.submission.c.student_id.in_(results)
        )
    )
    changes = []
    for student, notebook, cell, comment, comment_id in rows:
        wanted = NO_RESPONSE if f"{notebook}/{cell}" in results[student].untouched else None
        if comment != wanted:
            changes.append({"row": comment_id, "auto_comment": wanted})
    _update(connection, stock.comment, changes)


def write_lateness(
    connection: Connection, assignment: str, grades: Sequence[Grade], circumstances: Circumstances
) -> None:
    """Copy due dates, times and extensions, and as its penalty all that parts a grade from its points."""
    due, notebooks = circumstances.due, stock.submitted_notebook
    if due:
        connection.execute(stock.assignment.update().filter_by(name=assignment).values(duedate=due))
    times, penalties = [], []
    for grade in grades:
        if submission := circumstances.submissions.get(grade.student.id):
            lateness = grade.lateness
            extension = (lateness.due - due) or None if due and lateness.due else submission.extension
            if (lateness.submitted_at, extension) != (submission.timestamp, submission.extension):
                times.append({"row": submission.id, "timestamp": lateness.submitted_at, "extension": extension})
            penalty = round(grade.deduction + grade.penalty - grade.kept, 6) or None
            if circumstances.late_policy and penalty != submission.penalty:
                penalties.append({"row": submission.id, "late_submission_penalty": penalty})
    _update(connection, stock.submission, times)
    if penalties:
        # nbgrader adds up its notebooks' penalties, so the first notebook carries the whole.
        theirs = notebooks.c.assignment_id == sql.bindparam("row")
        first = sql.select(sql.func.min(notebooks.c.id)).where(theirs).correlate(None).scalar_subquery()
        connection.execute(
            notebooks.update().where(theirs), [each | {"late_submission_penalty": None} for each in penalties]
        )
        connection.execute(notebooks.update().where(notebooks.c.id == first), penalties)


def clear_extension(connection: Connection, submission: str) -> None:
    _update(connection, stock.submission, [{"row": submission, "extension": None}])


def comments_on_code(connection: Connection, assignment: str, only: str | None = None) -> dict[str, dict[str, str]]:
    """The formgrader's comments on answer cells that carry no points, by student and by the cell's path."""
    questions, found = (
        {each.path for each in read_questions(connection, assignment)},
        defaultdict[str, dict[str, str]](dict),
    )
    query = _comments(assignment, stock.comment.c.manual_comment).where(stock.comment.c.manual_comment != "")
    if only:
        query = query.where(stock.submission.c.student_id == only)
    for student, notebook, cell, text in sorted(connection.execute(query)):
        if f"{notebook}/{cell}" not in questions:
            found[student][f"{notebook}/{cell}"] = text
    return found


def answer_cells(connection: Connection, assignment: str) -> set[str]:
    """The paths of the cells in which students answer."""
    query = sql.select(stock.notebook.c.name, stock.cell.c.name).select_from(stock.cells)
    rows = connection.execute(query.where(stock.assignment.c.name == assignment, stock.cell.c.type == "SolutionCell"))
    return {f"{notebook}/{cell}" for notebook, cell in rows}


def stock_questions(connection: Connection, assignment: str) -> list[Question]:
    """The questions that nbgrader's tables have, each with its cell's id there."""
    graded, task, cell = stock.grade_cell, stock.task_cell, stock.cell
    points = sql.func.coalesce(graded.c.max_score, task.c.max_score)
    query = sql.select(stock.notebook.c.name, cell.c.name, points, graded.c.cell_type, cell.c.id).select_from(
        stock.cells.outerjoin(graded, graded.c.id == cell.c.id).outerjoin(task, task.c.id == cell.c.id)
    )
    rows = connection.execute(query.where(stock.assignment.c.name == assignment, cell.c.type.in_(_QUESTION_CELLS)))
    return [
        Question(notebook, name, worth, kind == "code", id=own) for notebook, name, worth, kind, own in sorted(rows)
    ]


def _changed_questions(connection: Connection, assignment: str) -> list[Question] | None:
    """The questions as nbgrader has them, if it has changed them."""
    ledger = read_ledger(connection, assignment, students=())
    ours, theirs = {each.path: each for each in ledger.questions}, stock_questions(connection, assignment)
    as_written = {(each.path, policy.counted(each, ledger).points) for each in ours.values()}
    if as_written == {(each.path, each.points) for each in theirs}:
        return None
    return [ours[each.path] if (each.path, each.points) in as_written else each for each in theirs]


def _write_points(connection: Connection, ledger: Ledger) -> None:
    points = {each.path: policy.counted(each, ledger).points for each in ledger.questions}
    theirs = stock_questions(connection, ledger.assignment)
    changes = [{"row": each.id, "max_score": points[each.path]} for each in theirs if each.points != points[each.path]]
    for table in (stock.grade_cell, stock.task_cell):
        _update(connection, table, changes)


def _add_rows(connection: Connection, assignment: str, students: Sequence[str]) -> None:
    """Make sure that each student has a submission, with a row for each of its notebooks, grades and comments."""
    people, submission, copy, cell = stock.student, stock.submission, stock.submitted_notebook, stock.cell
    assignment_id = connection.scalar(sql.select(stock.assignment.c.id).filter_by(name=assignment))
    if not students or not assignment_id:
        return
    known = set(connection.scalars(sql.select(people.c.id).where(people.c.id.in_(students))))
    schema.insert(connection, people, [{"id": student} for student in students if student not in known])

    def add(table: Table, lacking: sql.Select[Any, Any], **values: Any) -> None:
        rows = connection.execute(lacking).mappings()
        schema.insert(connection, table, [{**row, **values, "id": uuid.uuid4().hex} for row in rows])

    ours = submission.c.assignment_id == assignment_id
    has_one = sql.exists().where(ours, submission.c.student_id == people.c.id)
    add(
        submission,
        sql.select(people.c.id.label("student_id")).where(people.c.id.in_(students), ~has_one),
        assignment_id=assignment_id,
    )
    theirs = ours & submission.c.student_id.in_(students)
    has_one = sql.exists().where(copy.c.assignment_id == submission.c.id, copy.c.notebook_id == stock.notebook.c.id)
    pairs = sql.select(submission.c.id.label("assignment_id"), stock.notebook.c.id.label("notebook_id"))
    add(
        copy, pairs.where(theirs, stock.notebook.c.assignment_id == submission.c.assignment_id, ~has_one), flagged=False
    )
    pairs = sql.select(copy.c.id.label("notebook_id"), cell.c.id.label("cell_id"))
    pairs = pairs.select_from(submission.join(copy).join(cell, cell.c.notebook_id == copy.c.notebook_id)).where(theirs)
    for table, kinds, values in (
        (stock.grade, _QUESTION_CELLS, {"needs_manual_grade": True}),
        (stock.comment, _COMMENTED_CELLS, {}),
    ):
        has_one = sql.exists().where(table.c.notebook_id == copy.c.id, table.c.cell_id == cell.c.id)
        add(table, pairs.where(cell.c.type.in_(kinds), ~has_one), **values)


def _rows(
    connection: Connection,
    assignment: str,
    question: Question | None,
    students: Collection[str] | None = None,
    *,
    edited_only: bool = False,
) -> list[_Row]:
    grade, comment, cell, twin, mirrored = stock.grade, stock.comment, stock.cell, stock.cell.alias(), schema.mirrored
    found = (grade.c.auto_score, grade.c.manual_score, grade.c.extra_credit, comment.c.manual_comment)
    written = [mirrored.c[name] for name in Entry._fields]
    # A written answer's points and its comment belong to two cells of one name.
    is_twin = (
        (twin.c.notebook_id == cell.c.notebook_id) & (twin.c.name == cell.c.name) & twin.c.type.in_(_COMMENTED_CELLS)
    )
    query = _by_student_and_cell(assignment, grade).add_columns(grade.c.id, comment.c.id, grade.c.needs_manual_grade)
    query = (
        query.add_columns(mirrored.c.grade_id, *found, *written)
        .outerjoin(twin, is_twin)
        .outerjoin(comment, (comment.c.cell_id == twin.c.id) & (comment.c.notebook_id == grade.c.notebook_id))
        .outerjoin(mirrored, mirrored.c.grade_id == grade.c.id)
    )
    if question:
        query = query.where(stock.notebook.c.name == question.notebook, cell.c.name == question.name)
    if students is not None:
        query = query.where(stock.submission.c.student_id.in_(students))
    if edited_only:
        differences = [one.is_distinct_from(other) for one, other in zip(found, written, strict=True)]
        query = query.where(sql.or_(mirrored.c.grade_id.is_(None), *differences))
    return [
        _Row(
            student,
            f"{notebook}/{name}",
            grade_id,
            comment_id,
            needs_mark,
            Entry(*values[:4]),
            Entry(*values[4:]) if known else None,
        )
        for student, notebook, name, grade_id, comment_id, needs_mark, known, *values in connection.execute(query)
    ]


def _comments(assignment: str, *columns: sql.Column[Any]) -> Any:
    return _by_student_and_cell(assignment, stock.comment).add_columns(*columns)


def _by_student_and_cell(assignment: str, table: Table) -> Any:
    """A query for the student, notebook and cell of each of an assignment's grades or comments."""
    rows = stock.cells.join(table).join(stock.submitted_notebook)
    rows = rows.join(stock.submission, stock.submission.c.id == stock.submitted_notebook.c.assignment_id)
    query = sql.select(stock.submission.c.student_id, stock.notebook.c.name, stock.cell.c.name).select_from(rows)
    return query.where(stock.assignment.c.name == assignment)


def _update(connection: Connection, table: Table, changes: list[dict[str, Any]]) -> None:
    if changes:
        connection.execute(table.update().where(table.c.id == sql.bindparam("row")), changes)
