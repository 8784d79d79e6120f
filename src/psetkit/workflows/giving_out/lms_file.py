"""Where a grade file goes, and for an LMS's file, which row is which student's and which rows may be written."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from psetkit.course.folder import Course
from psetkit.errors import PsetkitError
from psetkit.lms import grade_files
from psetkit.lms.csv_file import Cell
from psetkit.lms.sheets import Sheet, read_sheet
from psetkit.lms.team_lists import team_columns
from psetkit.records.attempt_files import collected_at
from psetkit.records.attempts import Attempts
from psetkit.records.given_out import ever_given_out
from psetkit.records.gradebook import Gradebook
from psetkit.records.people import People
from psetkit.records.roster import replace_export, stored_sheets
from psetkit.workflows.giving_out.lms_grades import SAME_POINTS, ForeignGrades, row_owners, with_grades_of

CURRENT_FOR = timedelta(days=1)
"""How long an export that `roster` or `collect` read is taken to show what the LMS has."""


@dataclass(frozen=True)
class Destination:
    """An export's options: which file to write, and in what form."""

    path: Path
    lms: str
    template: Path | None
    column: str | None
    out_of: float | None
    overwrite: bool
    """Whether to replace what someone else has entered in the LMS."""
    is_default: bool
    """Whether the path is psetkit's own choice."""


def destination(
    course: Course,
    name: str,
    lms: str,
    output: str | Path | None,
    template: str | Path | None,
    column: str | None,
    out_of: float | None,
    *,
    overwrite: bool,
) -> Destination:
    """Check an export's options before anything is read or written, and gather them."""
    if lms not in grade_files.FORMATS:
        raise PsetkitError(f"{lms!r} is not a kind of grade file. They are {', '.join(grade_files.FORMATS)}.")
    if lms == "csv" and (template or column or out_of):
        raise PsetkitError("--template, --column and --out-of are for an LMS's file. Name the LMS with --to.")
    if out_of is not None and not 0 < out_of < float("inf"):
        raise PsetkitError("--out-of takes the LMS's maximum, which is more than 0.")
    default = course.root / f"{name}-{lms}.csv"
    path = Path(output or default)
    if template and path.resolve() == Path(template).resolve():
        raise PsetkitError(f"The grade file would replace the template, {template}. Give another --output.")
    course.require_outside(path)
    return Destination(
        path, lms, Path(template) if template else None, column, out_of, overwrite, path.resolve() == default
    )


class LmsFile:
    """The LMS's own export, matched to the class: the template, or the one that `roster` read, or one made of ids."""

    def __init__(self, gradebook: Gradebook, title: str, target: Destination, possible: float) -> None:
        self.lms, self.possible, self.out_of = target.lms, possible, target.out_of or possible
        self.scale = self.out_of / possible if possible else 1.0
        self._course, self._target, self._now = gradebook.course, target, datetime.now(UTC)
        with gradebook.reading() as connection:
            people = People(connection, gradebook.course, gradebook.course.assignments())
            stored, self._attempts = stored_sheets(connection, self.lms), Attempts(connection, title)
            self._given = ever_given_out(connection, title)
        participants = self._attempts.participants()
        if target.template:
            self.sheet = self._read_template(target.template, title, participants)
        elif usable := [each for each in stored if self._can_fill(each, participants)]:
            self.sheet = usable[0]
        else:
            self.sheet = grade_files.sheet_from_ids(self.lms, people.names, people.ids, participants)
        self.column = grade_files.grade_column(self.sheet, self.lms, title, target.column)
        if (theirs := self.column.out_of) and abs(theirs - self.out_of) > SAME_POINTS:
            raise PsetkitError(
                f"In {self.lms.title()}, {self.column.title} is out of {theirs:g}, but these grades are out of "
                f"{self.out_of:g}. Correct it there and pass a new export as --template, "
                f"or scale with --out-of {theirs:g}."
            )
        self._owners, self.unknown = row_owners(self.sheet, people, participants)
        self.students = set(self._owners.values())
        if not self.students:
            raise PsetkitError(f"Nobody in {self.lms.title()}'s list matches a student here. Is it this course's?")
        if target.template and self.sheet.lms == self.lms != "moodle":  # Moodle guards newer grades itself.
            self._remember_template(gradebook, people, target.column or title)
        self.read_at = datetime.fromtimestamp(self.sheet.read_at, UTC) if self.sheet.read_at else None
        """When the LMS was as the sheet shows it, if that is known."""
        self._foreign = ForeignGrades(self.sheet, self._owners, self.column, self.out_of, self._given)
        self.kept: dict[str, str] = {}
        """By student, what the LMS has and keeps in place of psetkit's grade."""
        self.replaced: dict[str, str] = {}
        """By student, what someone else entered there that the file replaces."""

    def _read_template(self, path: Path, title: str, participants: dict[str, str]) -> Sheet:
        """Read the export that was named, and refuse one that is for another LMS or another assignment."""
        sheet = replace(read_sheet(path), read_at=path.stat().st_mtime)
        is_for_groups = sheet.lms == "moodle" and team_columns(sheet)
        if is_for_groups and participants and not self._attempts.teams.participants:
            raise PsetkitError(
                f"{path.name} is for groups, but {title} was collected as single students' work. "
                f"Run `psetkit collect {title} --times {path.name}`, and grade again."
            )
        grade_files.check_template(sheet, path.name, self.lms, participants)
        return sheet

    def _can_fill(self, stored: Sheet, participants: dict[str, str]) -> bool:
        """Whether a stored export will do. Each of Moodle's is for one assignment, and for groups or for students."""
        if self.lms != "moodle":
            return True
        if not participants or grade_files.is_another_worksheet(stored, participants):
            return False
        return bool(self._attempts.teams.participants) or not team_columns(stored)  # Group 42 is not participant 42.

    def _remember_template(self, gradebook: Gradebook, people: People, title: str) -> None:
        """Store the grades that the template shows, so that an export without it keeps them too."""
        with gradebook.writing() as connection:
            stored, titles = stored_sheets(connection, self.lms), [*self._course.assignments(), title]
            replace_export(connection, with_grades_of(stored[0], self.sheet, titles, people) if stored else self.sheet)

    def rows(self, scores: Mapping[str, Cell], without_work: Collection[str]) -> list[list[Cell]]:
        """The file's rows. Those who are then `kept` have none."""
        numbers = {student: score for student, score in scores.items() if isinstance(score, float | int)}
        for student, number in numbers.items():
            if self._foreign.outranks(student, number * self.scale) and not self._target.overwrite:
                self.kept[student] = self._foreign.texts[student]
            elif self._foreign.differs(student, number * self.scale):
                self.replaced[student] = self._foreign.texts[student]
        going = {student: scores[student] for student in scores if student not in self.kept}
        self._require_current({student: going[student] for student in numbers if student in going}, without_work)
        by_line: dict[int, Cell] = {}
        known_at = {}
        for line, student in self._owners.items():
            score = going.get(student)
            by_line[line] = score * self.scale if isinstance(score, float | int) else score
            if self.lms == "moodle":
                known_at[line] = self._known_at(student, score)
        return grade_files.filled(self.sheet, self.lms, self.column, by_line, self.out_of, known_at)

    def _require_current(self, scores: Mapping[str, Cell], without_work: Collection[str]) -> None:
        """Refuse to go by an old list where it is likely that staff have entered something in the LMS since."""
        long_ago = self._now - CURRENT_FOR
        if self._target.template or self._target.overwrite or not self.read_at or self.read_at > long_ago:
            return
        out_already = {
            student for student in scores if any(each.at < long_ago for each in self._given.get(student, ()))
        }
        if self.lms == "moodle":
            # Moodle itself skips the other rows, if they have changed there.
            unsure = {student for student in out_already if self._is_corrected(student, scores[student])}
        else:
            unsure = out_already | (scores.keys() & without_work)
        if unsure:
            lms, wanted = self.lms.title(), "grading worksheet" if self.lms == "moodle" else "gradebook export"
            who = "everyone" if len(unsure) == len(scores) > 1 else ", ".join(sorted(unsure))
            raise PsetkitError(
                f"{lms}'s {wanted} was read on {self._course.settings.local(self.read_at)}. The file would overwrite "
                f"any excusal or grade entered there since for those who have no submission, or whose grade has gone "
                f"out before: {who}.\nPass a new {wanted} as --template, or --overwrite if nothing was entered."
            )

    def _is_corrected(self, student: str, score: Cell) -> bool:
        """Whether another grade has gone out since the sheet was read, which the LMS may have by now."""
        since = [each for each in self._given.get(student, ()) if not self.read_at or each.at > self.read_at]
        return any(each.score != score for each in since)

    def _known_at(self, student: str, score: Cell) -> datetime:
        """Until when psetkit knows Moodle's record of a student. A feedback zip makes one, dated as the submission."""
        attempts = self._attempts.of(student)
        times = [attempt.time or collected_at(self._course, attempt.folder) for attempt in attempts]
        is_meant = self._target.overwrite or self._is_corrected(student, score)
        return max(filter(None, [*times, self._now if is_meant else self.read_at]), default=self._now)
