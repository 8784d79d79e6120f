"""The grades that an LMS has already, as its export shows them, and which of those psetkit did not give."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from psetkit.lms.grade_files import GradeColumn, entered, grade_columns, points_row
from psetkit.lms.people import Person
from psetkit.lms.sheets import Sheet
from psetkit.records.given_out import GivenOut
from psetkit.records.people import People, identify

SAME_POINTS = 0.0051
"""An LMS shows two decimal places."""


def row_owners(sheet: Sheet, people: People, participants: Mapping[str, str]) -> tuple[dict[int, str], list[Person]]:
    """The student on each line of an export, and the people in it who match no one student."""
    rows, owners, unknown = sheet.people(), {}, []
    for (line, _, person), found in zip(rows, identify(people, [person for *_, person in rows]), strict=True):
        number = person.ids.get("moodle", "")
        students = {participants[number]} if number in participants else found
        if len(students) == 1:
            owners[line] = min(students)
        else:
            unknown.append(person)
    return owners, unknown


def with_grades_of(sheet: Sheet, template: Sheet, titles: Iterable[str], people: People) -> Sheet:
    """An export, with what a template shows in some columns. That may lack other columns, or some students.

    A template that may be older only fills in blanks, or it could wipe out an excusal that was entered since.
    """
    known_at, shown_at = sheet.updated_at or sheet.read_at or 0.0, template.read_at or 0.0
    is_newer = shown_at >= known_at
    header, rows = list(sheet.header), [list(row) for row in sheet.rows]
    updated = replace(sheet, header=header, rows=rows, updated_at=max(known_at, shown_at))
    own, theirs = (row_owners(each, people, {})[0] for each in (sheet, template))
    by_student = {theirs[line]: row for line, row in zip(template.lines, template.rows, strict=True) if line in theirs}
    pairs = [(row, by_student.get(own.get(line, ""))) for line, row in zip(sheet.lines, rows, strict=True)]
    pairs += [(header, template.header), (points_row(updated), points_row(template))]
    for title in titles:
        new, old = (grade_columns(each, sheet.lms, title) for each in (template, updated))
        if len(new) != 1 or len(old) > 1 or (source := new[0].place) is None:
            continue
        if not old or (place := old[0].place) is None:
            place = len(header)
            for row in (header, *rows):
                row.append("")
        for row, shown in pairs:
            if row and shown and (is_newer or not row[place]):
                row[place] = shown[source]
    return updated


class ForeignGrades:
    """What someone else has entered in one column: an excusal, a word, or a number that psetkit never gave out."""

    def __init__(
        self,
        sheet: Sheet,
        owners: Mapping[int, str],
        column: GradeColumn,
        out_of: float,
        given: Mapping[str, Sequence[GivenOut]],
    ) -> None:
        self._out_of = out_of
        self.texts: dict[str, str] = {}
        """By student, as the export has them."""
        self._points: dict[str, float | None] = {}
        for line, row in zip(sheet.lines, sheet.rows, strict=True):
            text, points = entered(row, column, out_of)
            if text and (student := owners.get(line)) and not self._was_given(points, given.get(student, ())):
                self.texts[student], self._points[student] = text, points

    def outranks(self, student: str, ours: float) -> bool:
        """Whether the student would lose by getting these points instead."""
        if student not in self.texts:
            return False
        points = self._points[student]
        return points is None or points > ours + SAME_POINTS

    def differs(self, student: str, ours: float) -> bool:
        """Whether someone else has entered anything but these points."""
        points = self._points.get(student)
        return student in self.texts and (points is None or abs(points - ours) > SAME_POINTS)

    def _was_given(self, points: float | None, given: Sequence[GivenOut]) -> bool:
        scaled = [each.score * self._out_of / each.possible if each.possible else each.score for each in given]
        # Moodle gets no grade above the maximum.
        written = {*scaled, *(min(each, self._out_of) for each in scaled)}
        return points is not None and any(abs(points - each) < SAME_POINTS for each in written)
