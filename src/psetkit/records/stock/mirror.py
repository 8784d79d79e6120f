"""Copy scores, comments and penalties to nbgrader's tables, which are a mirror of ours."""

from collections.abc import Mapping, Sequence

import sqlalchemy as sql
from sqlalchemy import Connection, Table

from psetkit.records import policy, schema
from psetkit.records.circumstances import Circumstances
from psetkit.records.grades import Grade, Review
from psetkit.records.ledger import Ledger
from psetkit.records.questions import Question
from psetkit.records.stock import nbgrader_tables as stock
from psetkit.records.stock.mirror_rows import Entry, add_rows, comment_query, mirror_rows, stock_questions

NO_RESPONSE = "No response."


def write_scores(connection: Connection, ledger: Ledger, question: Question | None = None) -> None:
    """Copy a ledger's scores to nbgrader's tables. With a `question`, the ledger is of that one alone."""
    if question is None:
        add_rows(connection, ledger.assignment, list(ledger.results))
        _write_points(connection, ledger)
        _write_untouched(connection, ledger)
    scores = {
        (student, each.question.path): each for student in ledger.results for each in policy.scores(student, ledger)
    }
    grades, comments, mirrored = [], [], []
    for row in mirror_rows(connection, ledger.assignment, question, ledger.results.keys()):
        if (score := scores.get((row.student, row.path))) is None:
            continue
        text = score.mark.text(ledger.rubrics[score.question.id]) if row.comment_id else None
        entry = Entry(score.auto, score.manual, score.extra, text)
        if score.review is Review.UNFINISHED:  # `nbgrader export` gives out whatever score it finds.
            entry = entry._replace(manual=None, extra=score.mark.outside_extra or None)
        if entry == row.found == row.written and score.pending == row.needs_mark:
            continue
        values = {"auto_score": score.auto, "manual_score": entry.manual, "extra_credit": entry.extra}
        grades.append(values | {"row": row.grade_id, "needs_manual_grade": score.pending})
        mirrored.append(entry._asdict() | {"grade_id": row.grade_id})
        if text != row.found.comment:
            comments.append({"row": row.comment_id, "manual_comment": text})
    _update(connection, stock.grade, grades)
    _update(connection, stock.comment, comments)
    if mirrored:
        connection.execute(schema.mirrored.delete().filter_by(grade_id=sql.bindparam("grade_id")), mirrored)
        connection.execute(schema.mirrored.insert(), mirrored)


def write_lateness(
    connection: Connection, assignment: str, grades: Sequence[Grade], circumstances: Circumstances
) -> None:
    """Copy due dates, times and extensions, and as its penalty all that parts a grade from its points."""
    due, notebooks = circumstances.due, stock.submitted_notebook
    if due:
        connection.execute(stock.assignment.update().filter_by(name=assignment).values(duedate=due))
    times, penalties, extensions = [], [], []
    for grade in grades:
        if submission := circumstances.submissions.get(grade.student.id):
            lateness = grade.lateness
            extension = (lateness.moved_due - due) or None if due and lateness.moved_due else submission.extension
            time = submission.timestamp if _is_for_other_work(grade, circumstances) else lateness.submitted_at
            if (time, extension) != (submission.timestamp, submission.extension):
                times.append({"row": submission.id, "timestamp": time, "extension": extension})
            if extension != submission.extension:
                granted = circumstances.stock_extensions.get(grade.student.id)
                extensions.append({"submission_id": submission.id, "written": extension, "granted": granted})
            penalty = round(grade.points - grade.raw + grade.penalty - grade.kept, 6) or None
            if circumstances.late_policy and penalty != submission.penalty:
                penalties.append({"row": submission.id, "late_submission_penalty": penalty})
    _update(connection, stock.submission, times)
    if extensions:
        table = schema.mirrored_extension
        connection.execute(table.delete().filter_by(submission_id=sql.bindparam("submission_id")), extensions)
        connection.execute(table.insert(), extensions)
    if penalties:
        # nbgrader adds up its notebooks' penalties, so the first notebook carries the whole.
        theirs = notebooks.c.assignment_id == sql.bindparam("row")
        first = sql.select(sql.func.min(notebooks.c.id)).where(theirs).correlate(None).scalar_subquery()
        connection.execute(
            notebooks.update().where(theirs), [each | {"late_submission_penalty": None} for each in penalties]
        )
        connection.execute(notebooks.update().where(notebooks.c.id == first), penalties)


def clear_extension(connection: Connection, submission: str) -> None:
    """Take an extension off a submission in nbgrader's tables, whoever granted it."""
    _update(connection, stock.submission, [{"row": submission, "extension": None}])
    connection.execute(schema.mirrored_extension.delete().filter_by(submission_id=submission))


def _is_for_other_work(grade: Grade, circumstances: Circumstances) -> bool:
    """Whether nbgrader's own scores or penalty are for other work. Its time may be the only sign of that, so stays."""
    student, folder = grade.student.id, circumstances.folders.get(grade.student.id)
    has_other_scores = folder is not None and folder.is_new_to_stock
    return has_other_scores or circumstances.has_outdated_penalty(student, grade.lateness.submitted_at)


def _write_points(connection: Connection, ledger: Ledger) -> None:
    """Copy each question's points, which are none once it is dropped."""
    points = {each.path: policy.counted(each, ledger).points for each in ledger.questions}
    theirs = stock_questions(connection, ledger.assignment)
    changes = [{"row": each.id, "max_score": points[each.path]} for each in theirs if each.points != points[each.path]]
    for table in (stock.grade_cell, stock.task_cell):
        _update(connection, table, changes)


def _write_untouched(connection: Connection, ledger: Ledger) -> None:
    """Put nbgrader's own comment on the answer cells that were left as released."""
    results = {student: own[-1] for student, own in ledger.results.items() if own[-1].doubts_sought}
    rows = connection.execute(
        comment_query(ledger.assignment, stock.comment.c.auto_comment, stock.comment.c.id).where(
            stock.submission.c.student_id.in_(results)
        )
    )
    changes = []
    for student, notebook, cell, comment, comment_id in rows:
        wanted = NO_RESPONSE if f"{notebook}/{cell}" in results[student].untouched else None
        if comment != wanted:
            changes.append({"row": comment_id, "auto_comment": wanted})
    _update(connection, stock.comment, changes)


def _update(connection: Connection, table: Table, changes: Sequence[Mapping[str, object]]) -> None:
    if changes:
        connection.execute(table.update().where(table.c.id == sql.bindparam("row")), changes)
