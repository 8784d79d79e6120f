"""Upgrade a gradebook of format 1, in which nbgrader's tables held the scores, so that it gives the same grades."""

import uuid
from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sql
from pydantic import TypeAdapter
from sqlalchemy import Connection

from psetkit.course.folder import Course
from psetkit.course.settings import as_deadline
from psetkit.grading.result import Answer, Result
from psetkit.records import decisions, policy, schema
from psetkit.records.book import work_out
from psetkit.records.circumstances import TOO_LARGE
from psetkit.records.given_out import GivenOut, add_given_out
from psetkit.records.grades import State
from psetkit.records.ledger import read_ledger
from psetkit.records.marks import Mark, StoredFields, StoredMark, write_marks
from psetkit.records.questions import Question, read_questions
from psetkit.records.results import write_results
from psetkit.records.stock import mirror, mirror_rows, stock_edits
from psetkit.records.stock import nbgrader_tables as stock

_REPLACED = "question result answer retired_mark adjustment remedy repair published mark history dismissed_flag"
_HELD_FLAG = "A lower score is held"

_GRADES = """
    SELECT grade.id, submitted.id AS submission, submitted.student_id, grade.cell_id, grade.auto_score,
           grade.manual_score, grade.extra_credit, comment.manual_comment
    FROM grade
    JOIN base_cell AS cell ON cell.id = grade.cell_id
    JOIN submitted_notebook ON submitted_notebook.id = grade.notebook_id
    JOIN submitted_assignment AS submitted ON submitted.id = submitted_notebook.assignment_id
    LEFT JOIN base_cell AS twin ON twin.notebook_id = cell.notebook_id AND twin.name = cell.name
        AND twin.type IN ('SolutionCell', 'TaskCell')
    LEFT JOIN comment ON comment.cell_id = twin.id AND comment.notebook_id = grade.notebook_id
    WHERE submitted.assignment_id = :assignment_id
"""


def migrate(connection: Connection, course: Course) -> None:
    """Upgrade every assignment, within the caller's transaction.

    A database that is no file, and so has no backup, keeps a copy of each old table.
    """
    old = {}
    for name in _REPLACED.split():
        table = sql.Table(f"psetkit_{name}", sql.MetaData(), autoload_with=connection)
        old[name] = connection.execute(table.select().order_by(*table.primary_key)).all()
        if connection.dialect.name != "sqlite":
            connection.exec_driver_sql(f"CREATE TABLE psetkit_format_1_{name} AS SELECT * FROM {table.name}")
        table.drop(connection)
    connection.exec_driver_sql("ALTER TABLE psetkit_attempt ADD COLUMN digest VARCHAR(64)")
    connection.exec_driver_sql("ALTER TABLE psetkit_choice ADD COLUMN pinned INTEGER")
    connection.exec_driver_sql("UPDATE psetkit_choice SET pinned = attempt_id WHERE chosen_after IS NOT NULL")
    connection.exec_driver_sql("ALTER TABLE psetkit_attempt ADD COLUMN group_name TEXT NOT NULL DEFAULT ''")
    for column in ("missed", "note"):
        connection.exec_driver_sql(f"ALTER TABLE psetkit_rubric_item ADD COLUMN {column} TEXT NOT NULL DEFAULT ''")
    schema.metadata.create_all(connection)
    ids = dict(connection.execute(sql.select(stock.assignment.c.name, stock.assignment.c.id)).all())
    for name in sorted({*ids, *(row.assignment for row in (*old["adjustment"], *old["published"]))}):
        _Upgrade(connection, name, ids.get(name), old).run(course)


class _Upgrade:
    """One assignment's upgrade. A question keeps the id of its cell in nbgrader's tables."""

    def __init__(self, connection: Connection, name: str, row_id: str | None, old: dict[str, Any]) -> None:
        self.connection, self.name, self.old = connection, name, old
        self.rows = connection.execute(sql.text(_GRADES), {"assignment_id": row_id}).all()
        self.answers = {row.grade_id: row for row in old["answer"]}
        self.results: dict[str, Result] = {}
        self.marks: dict[tuple[str, Question], Mark] = {}
        self.grade_ids: dict[str, tuple[str, Question]] = {}

    def run(self, course: Course) -> None:
        self._add_questions()
        self._add_decisions(course)
        self._add_results()
        self._add_marks()
        self._add_history()
        mirror.write_scores(self.connection, read_ledger(self.connection, self.name))
        self._add_given_out(course)

    def _own(self, table: str) -> list[Any]:
        return [row for row in self.old[table] if row.assignment == self.name]

    def _add_questions(self) -> None:
        noted = {row.cell_id: row for row in self.old["question"]}
        found = [
            replace(each, automatic=row.automatic, cell_id=row.notebook_cell_id)
            if (row := noted.get(each.id))
            else each
            for each in mirror_rows.stock_questions(self.connection, self.name)
        ]
        found.sort(key=lambda each: (each.notebook, noted[each.id].position if each.id in noted else -1))
        rows = {each.path: vars(each) | {"position": position} for position, each in enumerate(found)}
        # Of a question that has left the master, only its marks were kept.
        self.students = {row.submission: row.student_id for row in self.rows}
        self.retired = [row for row in self.old["retired_mark"] if row.submitted_assignment_id in self.students]
        cells = {row.grade_id: row.cell_id for row in self.old["history"] if row.grade_id}
        for row in sorted(self.retired, key=lambda row: row.grade_id not in cells):
            gone = Question(row.notebook, row.question, 0.0, False, id=cells.get(row.grade_id, uuid.uuid4().hex))
            rows.setdefault(gone.path, vars(gone) | {"position": None})
        schema.insert(self.connection, schema.question, [row | {"assignment": self.name} for row in rows.values()])
        self.questions = {each.id: each for each in read_questions(self.connection, self.name, gone_too=True)}

    def _add_decisions(self, course: Course) -> None:
        found: list[decisions.Decision] = []
        for row in self._own("adjustment"):
            due, at = row.due and row.due.replace(tzinfo=UTC), row.recorded_at.replace(tzinfo=UTC)
            # Format 1 has 23:59 as 23:59:00.
            due = due and as_deadline(due.astimezone(course.settings.zone)).astimezone(UTC)
            found.append(decisions.Extension(row.student_id, due, row.excused, row.waived, row.note, at=at))
        for row in self.old["remedy"]:
            if row.cell_id in self.questions:
                kind, at = decisions.RemedyKind(row.kind), row.recorded_at.replace(tzinfo=UTC)
                found.append(decisions.Remedy(row.cell_id, kind, row.part, row.label, row.given, at=at))
        for row in self._own("repair"):
            at = row.recorded_at.replace(tzinfo=UTC)
            found.append(
                decisions.Repair((row.student_id,), row.digest, row.old, row.new, row.note, row.deduction, at=at)
            )
        for row in self._own("dismissed_flag"):
            found.append(
                decisions.Settlement((row.student_id,), row.digest, row.flag, row.who, at=row.at.replace(tzinfo=UTC))
            )
        decisions.decide(self.connection, self.name, found)

    def _add_results(self) -> None:
        """Carry over the results. Flags become notes, which hold nothing: doubts are found by the next grading."""
        ledger, as_answer = read_ledger(self.connection, self.name), TypeAdapter(Answer).validate_python
        # Format 1 stored verdicts with the remedies applied, so undoing one needs a regrade.
        remedies = [each.id for each in ledger.decisions if isinstance(each, decisions.Remedy)]
        for row in self._own("result"):
            self.results[row.student_id] = Result(
                digest=row.digest or TOO_LARGE,
                master_digest=row.master_digest,
                decisions=[*remedies, *(each.id for each in policy.edits(row.student_id, ledger, row.digest))],
                problem=row.problem,
                notes=[flag for flag in row.flags if not flag.startswith(_HELD_FLAG)],
                fixes=row.repairs,
                doubts_sought=False,
            )
        for row in self.rows:
            result = self.results.setdefault(row.student_id, Result(doubts_sought=False))
            fields = self.answers[row.id]._asdict() if row.id in self.answers else {}
            # The scores of a submission that could not be graded were those of an earlier run.
            fields |= {"verdicts": ()} if result.problem else {"score": row.auto_score}
            result.answers[self.questions[row.cell_id].path] = as_answer(fields)
        write_results(self.connection, self.name, ledger.questions, list(self.results.items()))

    def _add_marks(self) -> None:
        """Carry over the marks, with whatever the formgrader has changed in them."""
        by_path = {each.path: each for each in self.questions.values()}
        found: dict[tuple[str, Question], tuple[str, mirror_rows.Entry]] = {}
        for row in self.retired:
            entry = mirror_rows.Entry(None, row.manual_score, row.extra_credit, row.manual_comment)
            found[self.students[row.submitted_assignment_id], by_path[f"{row.notebook}/{row.question}"]] = (
                row.grade_id,
                entry,
            )
        for row in self.rows:
            key = row.student_id, self.questions[row.cell_id]
            aside = found[key][1] if key in found and row.manual_score is None else None
            found[key] = (
                row.id,
                mirror_rows.Entry(
                    row.auto_score,
                    aside.manual if aside else row.manual_score,
                    aside.extra if aside else row.extra_credit,
                    row.manual_comment,
                ),
            )
        stored = {row.grade_id: row for row in self.old["mark"]}
        for (student, question), (grade_id, entry) in found.items():
            self.grade_ids[grade_id] = student, question
            row, answer, mark, written = stored.get(grade_id), self.answers.get(grade_id), Mark(), mirror_rows.Entry()
            if row:
                mark = self._converted(row.choices, grade_id)
                has_box = not question.automatic or entry.comment is not None
                written = mirror_rows.Entry(
                    None, row.written_score, row.written_extra, row.written_comment if has_box else None
                )
            blank = self._converted({"items": [], "outside": True}, grade_id)
            mark = stock_edits.with_edits(mark, written, entry, blank)
            if mark.marked:
                marked_digest = answer and answer.marked_digest
                mark = replace(mark, digest=blank.digest, auto=self._auto(student, question, mark))
                if marked_digest:
                    mark = replace(mark, digest=marked_digest)
            if mark not in (Mark(), Mark(digest=blank.digest)):
                self.marks[student, question] = mark
        by_question = defaultdict(list)
        for (student, question), mark in self.marks.items():
            by_question[question].append(StoredMark(student, mark))
        for question, marks in by_question.items():
            write_marks(self.connection, question, marks)

    def _auto(self, student: str, question: Question, mark: Mark) -> float | None:
        """The automatic score that a mark overrode. One that a remedy has since replaced is as the mark noted it."""
        answer = self.results[student].answers.get(question.path)
        if answer is None or any(each.kind != "accept" for each in self.old["remedy"] if each.cell_id == question.id):
            return mark.auto
        return answer.score if question.automatic else None

    def _converted(self, fields: StoredFields, grade_id: str) -> Mark:
        """A mark from its fields in format 1."""
        question, answer = self.grade_ids[grade_id][1], self.answers.get(grade_id)
        mark = Mark.of(fields | {"digest": fields.get("digest") or (answer.digest if answer else "")})
        is_typed_in = mark.outside or (mark.marked and question.automatic)
        return replace(mark, out_of=question.points or None) if is_typed_in else mark

    def _add_history(self) -> None:
        rows = []
        for row in self.old["history"]:
            fields = {name: getattr(row, name) for name in ("change", "who", "summary", "before", "after", "undoable")}
            fields |= {"at": row.at.replace(tzinfo=UTC), "question_id": row.cell_id, "student_id": None}
            if row.grade_id in self.grade_ids:
                student, question = self.grade_ids[row.grade_id]
                marks = {side: vars(self._converted(fields[side], row.grade_id)) for side in ("before", "after")}
                rows.append(fields | marks | {"question_id": question.id, "student_id": student})
            elif row.grade_id is None and row.cell_id in self.questions:
                rows.append(fields)
        schema.insert(self.connection, schema.history, rows)

    def _add_given_out(self, course: Course) -> None:
        """Carry over the grades given out. Format 1 had already let some fall, so those falls count as accepted."""
        grades = work_out(self.connection, course, self.name).grades if self.name in course.assignments() else {}
        for row in self._own("published"):
            grade, given = grades.get(row.student_id), GivenOut(row.score, 100.0, at=datetime.now(UTC))
            if grade:
                given = replace(grade.recorded_as(grade.earned), score=row.score, master_digest="")
            if grade and grade.state is State.STALE:
                given = replace(given, digest="unknown")  # So is its maximum: this number must not simply stand.
            add_given_out(self.connection, self.name, {row.student_id: given}, accepted=False)
        points: dict[str, float] = defaultdict(float)
        for row in self.rows:
            counted = row.auto_score if row.manual_score is None else row.manual_score
            points[row.student_id] += (counted or 0.0) + (row.extra_credit or 0.0)
        fallen = {
            grade.student.id: grade.recorded_as(grade.earned)
            for grade in (work_out(self.connection, course, self.name) if grades else ())
            # Marks that had not followed a lower rubric were being held, and still are.
            if any(doubt.kind.is_fall for doubt in grade.doubts)
            and (not grade.handed_in or grade.points > points[grade.student.id] - policy.ROUNDING)
        }
        add_given_out(self.connection, self.name, fallen, accepted=True)
