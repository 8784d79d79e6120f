"""Where a grade file goes, and for an LMS's file, which row is which student's."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from psetkit.course.folder import Course
from psetkit.errors import PsetkitError
from psetkit.lms import grade_files
from psetkit.lms.csv_file import Cell
from psetkit.lms.sheets import read_sheet
from psetkit.records.attempts import Attempts
from psetkit.records.gradebook import Gradebook
from psetkit.records.people import People, identify
from psetkit.records.roster import stored_sheets

SAME_MAXIMUM = 0.005
"""An LMS shows two decimal places."""


@dataclass(frozen=True)
class Destination:
    path: Path
    lms: str
    template: Path | None
    column: str | None
    out_of: float | None


def destination(
    course: Course,
    name: str,
    lms: str,
    output: str | Path | None,
    template: str | Path | None,
    column: str | None,
    out_of: float | None,
) -> Destination:
    """Check an export's options before anything is read or written."""
    if lms not in grade_files.FORMATS:
        raise PsetkitError(f"{lms!r} is not a kind of grade file. They are {', '.join(grade_files.FORMATS)}.")
    if lms == "csv" and (template or column or out_of):
        raise PsetkitError("--template, --column and --out-of are for an LMS's file. Name the LMS with --to.")
    if out_of is not None and not 0 < out_of < float("inf"):
        raise PsetkitError("--out-of takes the LMS's maximum, which is more than 0.")
    path = Path(output or course.root / f"{name}-{lms}.csv")
    if template and path.resolve() == Path(template).resolve():
        raise PsetkitError(f"The grade file would replace the template, {template}. Give another --output.")
    course.require_outside(path)
    return Destination(path, lms, Path(template) if template else None, column, out_of)


class LmsFile:
    """The LMS's own export, matched to the class: the template, or the one that `roster` read, or one made of ids."""

    def __init__(self, gradebook: Gradebook, title: str, target: Destination, possible: float) -> None:
        self.lms, self.possible, self.out_of = target.lms, possible, target.out_of or possible
        with gradebook.reading() as connection:
            people = People(connection, gradebook.course, gradebook.course.assignments())
            sheets, attempts = stored_sheets(connection, self.lms), Attempts(connection, title).attempts.values()
        participants = {
            sender.ids["moodle"]: attempt.students
            for attempt in attempts
            for sender in attempt.senders
            if "moodle" in sender.ids and len(attempt.students) == 1
        }
        if target.template:
            sheets = [read_sheet(target.template)]
            grade_files.check_template(sheets[0], target.template.name, self.lms, participants)
        elif self.lms == "moodle":
            sheets = [
                each for each in sheets if participants and not grade_files.is_another_worksheet(each, participants)
            ]
        self._sheet = (
            sheets[0] if sheets else grade_files.sheet_from_ids(self.lms, people.names, people.ids, participants)
        )
        self.column = grade_files.grade_column(self._sheet, self.lms, title, target.column)
        if (theirs := self.column.out_of) and abs(theirs - self.out_of) > SAME_MAXIMUM:
            raise PsetkitError(
                f"In {self.lms.title()}, {self.column.title} is out of {theirs:g}, but these grades are out of "
                f"{self.out_of:g}. Correct it there and pass a new export as --template, "
                f"or scale with --out-of {theirs:g}."
            )
        rows = self._sheet.people()
        self._owners, self.unknown = {}, []
        for (line, _, person), found in zip(rows, identify(people, [person for *_, person in rows]), strict=True):
            students = participants.get(person.ids.get("moodle", "")) or found
            if len(students) == 1:
                self._owners[line] = min(students)
            else:
                self.unknown.append(person)
        self.students = set(self._owners.values())
        if not self.students:
            raise PsetkitError(f"Nobody in {self.lms.title()}'s list matches a student here. Is it this course's?")

    def rows(self, scores: Mapping[str, Cell]) -> list[list[Cell]]:
        scale = self.out_of / self.possible if self.possible else 1.0
        scaled = {
            student: score * scale if isinstance(score, float | int) else score for student, score in scores.items()
        }
        by_line = {line: scaled.get(student) for line, student in self._owners.items()}
        return grade_files.filled(self._sheet, self.lms, self.column, by_line, self.out_of)
