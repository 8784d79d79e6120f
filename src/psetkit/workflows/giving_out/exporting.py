"""Write an assignment's grade file, and record that its grades have been given out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from psetkit.course.folder import Course
from psetkit.course.outputs import write_output
from psetkit.errors import PsetkitError
from psetkit.lms.csv_file import Cell, csv_bytes
from psetkit.lms.grade_files import EXCUSED
from psetkit.records.book import ClassGrades, class_grades
from psetkit.records.concurrent_changes import require_unchanged
from psetkit.records.given_out import GivenOut, GradeChange, give_out
from psetkit.records.gradebook import Gradebook
from psetkit.records.grades import Grade
from psetkit.records.people import People
from psetkit.records.questions import short_names
from psetkit.workflows.giving_out.lms_file import Destination, LmsFile, destination
from psetkit.workflows.giving_out.obstacles import obstacles
from psetkit.workflows.giving_out.preview import NO_PREVIEW, GradePreview

NBGRADER_COLUMNS = (
    *("assignment", "duedate", "timestamp", "student_id", "last_name", "first_name", "email"),
    *("raw_score", "late_submission_penalty", "score", "max_score"),
)
_TELLING_HEADINGS = 5
"""How many of a plain grade file's first headings tell it from a class list."""


@dataclass(frozen=True)
class Exported:
    path: Path
    grades: ClassGrades
    scores: dict[str, float | None]
    """What the file holds, by student. None is a blank, or in an LMS's file no row."""
    changes: list[GradeChange]
    lms_file: LmsFile | None


def status(
    course: Course, assignment: str, student: str | None = None, *, known: Iterable[ClassGrades] = ()
) -> ClassGrades:
    """Everyone's grade as it stands, or one student's, who may be named by id, address or name."""
    course.master_paths(assignment)
    with Gradebook(course) as gradebook:
        if student:
            with gradebook.reading() as connection:
                student = People(connection, course, course.assignments()).one(student)
        return class_grades(gradebook, assignment, student, known=known)


def export(
    course: Course,
    assignment: str,
    to: str = "csv",
    *,
    output: str | Path | None = None,
    partial: bool = False,
    template: str | Path | None = None,
    column: str | None = None,
    out_of: float | None = None,
    overwrite: bool = False,
    preview: GradePreview = NO_PREVIEW,
) -> Exported:
    """Write the grade file. Grades that are not final stop it, or with `partial` are left blank.

    What someone else has entered in the LMS is lowered only with `overwrite`.
    """
    course.master_paths(assignment)
    target = destination(course, assignment, to, output, template, column, out_of, overwrite=overwrite)
    with Gradebook(course) as gradebook:
        grades = class_grades(gradebook, assignment, to_mirror=True)
        preview.show(grades)
        if (lines := obstacles(grades, grades)) and not partial:
            advice = "Finish these, or pass --partial to leave the grades that they affect blank."
            raise PsetkitError("\n".join([f"Not every grade for {assignment} is final.", *lines, advice]))
        if not any(grade.handed_in for grade in grades):
            raise PsetkitError(f"Nobody has submitted {assignment}. Run `psetkit collect {assignment} PATH` first.")
        preview.approve()
        lms_file = None if to == "csv" else LmsFile(gradebook, assignment, target, next(iter(grades)).possible)
        if lms_file:
            grades = without_doubtful_zeros(grades, lms_file, partial=partial)
        written = {each.student.id: each for each in grades if not lms_file or each.student.id in lms_file.students}
        scores = {student: each.score for student, each in written.items()}
        if lms_file:
            without_work = {student for student, each in written.items() if not each.handed_in}
            rows = lms_file.rows({student: cell_for(each) for student, each in written.items()}, without_work)
            scores |= dict.fromkeys(lms_file.kept)
        else:
            rows = _table(grades)
        given = {student: written[student].recorded_as(score) for student, score in scores.items() if score is not None}
        changes = write_out(gradebook, target, rows, [grades], {assignment: given})
    return Exported(target.path, grades, scores, changes, lms_file)


def write_out(
    gradebook: Gradebook,
    target: Destination,
    rows: list[list[Cell]],
    made_from: Iterable[ClassGrades],
    given: Mapping[str, Mapping[str, GivenOut]],
) -> list[GradeChange]:
    """Write a grade file, in the transaction that records what it gives out, by assignment and student."""
    content = csv_bytes(rows, quote_all=target.lms == "blackboard")
    signature: bytes | None
    if target.lms == "csv":
        signature = csv_bytes([rows[0][:_TELLING_HEADINGS]]).rstrip()
    else:
        # An LMS's own export may have the same headings, but would not be saved under our name.
        signature = content.splitlines(keepends=True)[0] if target.is_default else None
    with gradebook.writing() as connection:
        require_unchanged(gradebook, connection, made_from)
        changes = [change for name, grades in given.items() for change in give_out(connection, name, grades)]
        write_output(gradebook.course, target.path, content, signature)
    return changes


def cell_for(grade: Grade) -> Cell:
    return EXCUSED if grade.extension.excused else grade.score


def without_doubtful_zeros(grades: ClassGrades, lms_file: LmsFile, *, partial: bool) -> ClassGrades:
    """Withhold zeros if some work is under an id that the LMS lacks. With a class list, the policy has seen to that."""
    if any(grade.student.is_enrolled for grade in grades):
        return grades
    strangers = [each.student.id for each in grades if each.handed_in and each.student.id not in lms_file.students]
    zeros = [each.student.id for each in grades if not each.handed_in and each.student.id in lms_file.students]
    if strangers and zeros and not partial:
        raise PsetkitError(
            f"{', '.join(strangers)} submitted work but could not be found in the LMS's list, in which "
            f"{', '.join(zeros)} would get 0. Give the work to its owner with "
            f"`psetkit collect {grades.assignment} --assign`, or pass --partial to leave those grades blank."
        )
    withheld = {each: replace(grades.grades[each], reason="their work may be under another id") for each in zeros}
    return replace(grades, grades=grades.grades | withheld) if strangers else grades


def _table(grades: ClassGrades) -> list[list[Cell]]:
    """nbgrader's columns, then one for each question. Scores that are not final are blank."""
    questions = grades.ledger.questions
    rows: list[list[Cell]] = [[*NBGRADER_COLUMNS, *short_names(questions, NBGRADER_COLUMNS)]]
    for grade in grades:
        who, lateness = grade.student, grade.lateness
        # What keeps a grade from falling comes off the penalty first, so that no score is above the maximum.
        penalty = max(0.0, grade.penalty - grade.kept)
        raw = grade.raw + max(0.0, grade.kept - grade.penalty)
        points = [score.points for score in grade.scores] or [0.0] * len(questions)
        totals: list[Cell] = [round(float(number), 6) for number in (raw, penalty, grade.score or 0)]
        parts: list[Cell] = [round(number, 6) for number in points]
        if grade.score is None:
            totals, parts = [None] * len(totals), [None] * len(parts)
        person = [who.id, who.last_name, who.first_name, who.email]
        rows.append(
            [
                grades.assignment,
                _utc(lateness.moved_due),
                _utc(lateness.submitted_at),
                *person,
                *totals,
                grade.possible,
                *parts,
            ]
        )
    return rows


def _utc(moment: datetime | None) -> str | None:
    return str(moment.astimezone(UTC).replace(tzinfo=None)) if moment else None
