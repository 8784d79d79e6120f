"""Read back what stock nbgrader and its formgrader have changed in the mirror."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from sqlalchemy import Connection

from psetkit.grading.result import Answer, Result
from psetkit.records import policy
from psetkit.records.attempts import Attempts
from psetkit.records.ledger import read_ledger, with_teammates
from psetkit.records.marks import Mark, StoredMark, read_marks, write_marks
from psetkit.records.questions import Question, write_questions
from psetkit.records.results import write_results
from psetkit.records.stock.mirror import write_scores
from psetkit.records.stock.mirror_rows import Entry, mirror_rows, stock_questions
from psetkit.records.teammates import query_marks_left_behind, teammates_in


def has_edits(connection: Connection, assignment: str, question: Question | None = None) -> bool:
    """Whether `read_back` has anything to do."""
    if question is None and _changed_questions(connection, assignment) is not None:
        return True
    return bool(mirror_rows(connection, assignment, question, edited_only=True, most=1))


def read_back(
    connection: Connection, assignment: str, question: Question | None = None, students: Collection[str] | None = None
) -> None:
    """Take in the questions, scores, marks and comments that stock nbgrader and its formgrader have written."""
    if question is None and (theirs := _changed_questions(connection, assignment)) is not None:
        write_questions(connection, assignment, theirs)
    rows = mirror_rows(connection, assignment, question, students, edited_only=True)
    if not (edited := {row.student for row in rows}):
        return
    ledger = read_ledger(connection, assignment, students=edited)
    if question or students is not None:  # All their answers will be mirrored anew, and their teammates' too.
        rows = mirror_rows(connection, assignment, None, edited | ledger.results.keys(), edited_only=True)
    regraded: dict[str, Result] = {}
    for row in rows:
        if row.student not in ledger.results or row.found.auto != (row.written or Entry()).auto:
            result = regraded.setdefault(row.student, ledger.result(row.student) or Result(doubts_sought=False))
            result.answers[row.path] = replace(
                result.answers.get(row.path, Answer()), score=row.found.auto, verdicts=()
            )
    if regraded:
        write_results(connection, assignment, ledger.questions, list(regraded.items()))
        ledger = read_ledger(connection, assignment, students=edited)

    scores = {
        (student, each.question.path): each for student in ledger.results for each in policy.scores(student, ledger)
    }
    changes = defaultdict(list)
    for row in rows:
        if (score := scores.get((row.student, row.path))) is None:
            continue
        written = row.written or Entry()
        blank = Mark(digest=score.answer.digest, auto=score.auto, out_of=score.question.points)
        if (mark := with_edits(score.mark, written, row.found, blank)) != score.mark:
            changes[score.question].append((row.student, score.mark, mark))
    for marked, own in changes.items():
        write_marks(connection, marked, [StoredMark(student, mark) for student, _, mark in own])
    marks = read_marks(connection, ledger.questions, with_teammates(edited, ledger.teams))
    write_scores(connection, replace(ledger, marks=marks))
    teammates = teammates_in(Attempts(connection, assignment)) if changes else {}
    for marked, own in changes.items():
        if others := {member for student, _, _ in own for member in teammates.get(student, ())}:
            read_back(connection, assignment, marked, others)  # Their own edits must not be written over.
            query_marks_left_behind(connection, assignment, marked, own, teammates)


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


def _changed_questions(connection: Connection, assignment: str) -> list[Question] | None:
    """The questions as nbgrader has them, if it has changed them."""
    ledger = read_ledger(connection, assignment, students=())
    ours, theirs = {each.path: each for each in ledger.questions}, stock_questions(connection, assignment)
    as_written = {(each.path, policy.counted(each, ledger).points) for each in ours.values()}
    if not theirs or as_written == {(each.path, each.points) for each in theirs}:
        return None
    return [
        known if (each.path, each.points) in as_written else replace(each, title=known.title, problem=known.problem)
        for each in theirs
        for known in [ours.get(each.path, each)]
    ]
