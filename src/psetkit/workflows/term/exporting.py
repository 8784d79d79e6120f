"""The term's grade file."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from psetkit.course.folder import Course
from psetkit.course.settings import Settings
from psetkit.errors import PsetkitError
from psetkit.lms.csv_file import Cell
from psetkit.records.book import ClassGrades, class_grades, mirror_lateness
from psetkit.records.circumstances import class_due_date
from psetkit.records.given_out import GivenOut, GradeChange
from psetkit.records.gradebook import Gradebook
from psetkit.records.grades import Grade
from psetkit.records.ledger import Student
from psetkit.records.term_totals import exact, term_percent
from psetkit.workflows.giving_out.exporting import cell_for, without_doubtful_zeros, write_out
from psetkit.workflows.giving_out.lms_file import LmsFile, destination
from psetkit.workflows.giving_out.obstacles import obstacles
from psetkit.workflows.giving_out.preview import NO_PREVIEW, GradePreview
from psetkit.workflows.term.overruled import without_overruled

TOTAL = "Term total"
"""The title of its column in an LMS, and its name among the grades that were given out."""
ENROLLED, UNLISTED, LEFT = "enrolled", "not on the class list", "left the class"


@dataclass(frozen=True)
class TermTotal:
    """One student's term. It has no `percent` while any grade is missing."""

    student: Student
    status: str
    grades: dict[str, Grade]
    """By assignment, and as `ClassGrades.in_brief` leaves them: without their scores on each question."""
    percent: float | None
    dropped: list[str]


@dataclass(frozen=True)
class ExportedTerm:
    path: Path
    totals: list[TermTotal]
    counted: dict[str, ClassGrades]
    """The grades of each assignment that counts, as `ClassGrades.in_brief` leaves them."""
    left_out: dict[str, str]
    """Why each of these assignments does not count."""
    changes: list[GradeChange]
    lms_file: LmsFile | None


def export_term(
    course: Course,
    to: str = "csv",
    *,
    output: str | Path | None = None,
    partial: bool = False,
    template: str | Path | None = None,
    column: str | None = None,
    out_of: float | None = None,
    overwrite: bool = False,
    preview: GradePreview = NO_PREVIEW,
) -> ExportedTerm:
    """Write the term's grades. Grades that are not final stop it, or with `partial` leave their totals blank."""
    target = destination(course, "term", to, output, template, column, out_of, overwrite=overwrite)
    with Gradebook(course) as gradebook:
        term = _Term(gradebook, preview)
        counted = term.counted
        lines = [line for grades in counted.values() for line in _obstacles(grades)]
        if lines and not partial:
            advice = "Finish these, or pass --partial to leave the totals that they affect blank."
            raise PsetkitError("\n".join(["Not every grade of the term is final.", *lines, advice]))
        preview.approve()
        lms_file = None if to == "csv" else LmsFile(gradebook, TOTAL, target, 100.0)
        if lms_file:
            counted = {name: without_doubtful_zeros(each, lms_file, partial=partial) for name, each in counted.items()}
        if not overwrite:
            counted = without_overruled(gradebook, counted, lms_file.sheet if lms_file else None, partial=partial)
        totals = _totals(counted, course.settings)
        given = [total for total in totals if total.status != LEFT]
        if not given:
            raise PsetkitError("Nobody is in the class. Run `psetkit roster FILE`, or collect some work.")
        if lms_file is None:
            rows, given = _table(counted, totals), totals
        else:
            given = [total for total in given if total.student.id in lms_file.students]
            without_work = {each.student.id for each in given if not all(own.handed_in for own in each.grades.values())}
            rows = lms_file.rows({total.student.id: total.percent for total in given}, without_work)
            given = [total for total in given if total.student.id not in lms_file.kept]
        recorded: dict[str, dict[str, GivenOut]] = {name: {} for name in (*counted, TOTAL)}
        for total in given:
            for name, grade in total.grades.items():
                if grade.score is not None:
                    recorded[name][total.student.id] = term.records[name][total.student.id]
            if total.percent is not None:
                recorded[TOTAL][total.student.id] = GivenOut(total.percent, 100.0, at=datetime.now(UTC))
        changes = write_out(gradebook, target, rows, counted.values(), recorded)
        for grades in counted.values():
            mirror_lateness(gradebook, grades)
    return ExportedTerm(target.path, totals, counted, term.left_out, changes, lms_file)


class _Term:
    """The assignments that count so far. Only one is held whole at a time, since a large class's fill the memory."""

    def __init__(self, gradebook: Gradebook, preview: GradePreview) -> None:
        self.counted: dict[str, ClassGrades] = {}
        """The grades of each, in brief."""
        self.records: dict[str, dict[str, GivenOut]] = {}
        """What to record of each final grade if it goes out, by assignment and student."""
        self.left_out: dict[str, str] = {}
        """Why each other assignment does not count."""
        course = gradebook.course
        for name in dict.fromkeys([*course.settings.assignments, *course.assignments()]):
            self._read(gradebook, name, preview)
        if not self.counted:
            reasons = [f"Left out {name}: {reason}." for name, reason in self.left_out.items()]
            raise PsetkitError("\n".join(["No assignment counts towards the term yet.", *reasons]))

    def _read(self, gradebook: Gradebook, name: str, preview: GradePreview) -> None:
        """Count an assignment, or note why it is left out."""
        course = gradebook.course
        with gradebook.reading() as connection:
            due = max(course.settings.due_dates(name), default=None) or class_due_date(connection, course, name)
        if not course.settings.of(name).weight and name not in course.settings.term.bonus:
            self.left_out[name] = "its weight is 0"
            return
        if due and due > datetime.now(UTC):
            self.left_out[name] = f"it is not due until {course.settings.local(due)}"
            return
        grades = class_grades(gradebook, name, known=self.counted.values())
        has_work = grades.circumstances.unmatched or any(grade.handed_in for grade in grades)
        if not (due or has_work):
            self.left_out[name] = "it has no due date and no submissions"
        elif has_work and grades.ledger.results and not any(grade.possible for grade in grades):
            self.left_out[name] = "it is worth no points"
        else:
            preview.show(grades)
            self.counted[name] = grades.in_brief()
            self.records[name] = {
                each.student.id: each.recorded_as(each.score) for each in grades if each.score is not None
            }


def _obstacles(grades: ClassGrades) -> list[str]:
    name, staying = grades.assignment, [grade for grade in grades if not grade.student.has_left]
    lines = obstacles(grades, staying)
    if not any(grade.handed_in for grade in grades) and not all(grade.extension.excused for grade in staying):
        lines.append(f"  nobody has submitted it: run `psetkit collect {name} PATH`, or give it a weight of 0")
    return [f"{name}:", *lines] if lines else []


def _totals(counted: dict[str, ClassGrades], settings: Settings) -> list[TermTotal]:
    """Each student's total, with enrolled students first and those who have left last."""
    students = {grade.student.id: grade.student for grades in counted.values() for grade in grades}
    has_class_list, totals = any(student.is_enrolled for student in students.values()), []
    for _, student in sorted(students.items()):
        status = LEFT if student.has_left else UNLISTED if has_class_list and not student.is_enrolled else ENROLLED
        own = {name: each.grades[student.id] for name, each in counted.items() if student.id in each.grades}
        excused = sum(grade.extension.excused for grade in own.values())
        shares = {
            name: exact(grade.score) / exact(grade.possible)
            for name, grade in own.items()
            if grade.score is not None and grade.possible
        }
        is_complete = status != LEFT and len(shares) + excused == len(counted)
        totals.append(TermTotal(student, status, own, *(term_percent(shares, settings) if is_complete else (None, []))))
    return sorted(totals, key=lambda total: [ENROLLED, UNLISTED, LEFT].index(total.status))


def _table(counted: dict[str, ClassGrades], totals: list[TermTotal]) -> list[list[Cell]]:
    """The rows of psetkit's own grade file."""
    titles = [
        f"{name} (out of {max((each.possible for each in grades), default=0):g})" for name, grades in counted.items()
    ]
    table: list[list[Cell]] = [
        ["student_id", "last_name", "first_name", "email", "status", *titles, "dropped", "term_percent"]
    ]
    for total in totals:
        student = total.student
        about = [student.id, student.last_name, student.first_name, student.email, total.status]
        scores = [cell_for(grade) if grade else None for grade in map(total.grades.get, counted)]
        table.append([*about, *scores, ", ".join(total.dropped), total.percent])
    return table
