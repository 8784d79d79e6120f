"""Fill in an LMS's own export, keeping just the columns that say who is who and the one that holds the grade."""

import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from unicodedata import normalize

from psetkit.errors import PsetkitError
from psetkit.lms.csv_file import Cell
from psetkit.lms.people import squashed, words
from psetkit.lms.sheets import Sheet

FORMATS = ("csv", "canvas", "brightspace", "moodle", "blackboard")
EXCUSED = "excused"

_GRADE_HEADINGS = {
    "canvas": r"(?P<title>.+?) ?[(（]\d+[)）]",
    "brightspace": r"(?P<title>.+?) Points Grade(?: <.*?(?:MaxPoints:(?P<points>[\d.,]+).*)?>)?",
    "blackboard": r"(?P<title>.+?) ?(?:\[[^\[\]]*?(?P<points>\d[\d.,]*)[^\[\]]*\] ?)?\|\d+",
}
_CANVAS_ORDER = "student lastname firstname id sisuserid sisloginid integrationid rootaccount section"
"""Canvas finds these columns by their position."""
_NO_GRADE = re.compile(r"-+|n/a|needs (grading|marking)|in progress", re.IGNORECASE)
"""Canvas writes N/A for work that is not assigned. The words are Blackboard's, for an attempt that has no grade."""


@dataclass(frozen=True)
class GradeColumn:
    """The column of a grade file that takes an assignment's grades."""

    title: str
    heading: str
    """As the file to be imported must have it."""
    out_of: float | None
    place: int | None
    """Its place in the LMS's export. None if the import is to make it."""

    @property
    def is_new(self) -> bool:
        return self.place is None


def sheet_from_ids(
    lms: str, names: dict[str, str], ids: dict[str, dict[str, str]], participants: Iterable[str]
) -> Sheet:
    """Stand in for an LMS's export with the ids, by student, that its downloads have shown."""
    if lms == "moodle":
        header, roles = ["Identifier", "Grade", "Last modified (grade)"], {"moodle": 0, "grade": 1, "graded_at": 2}
        cells = [[f"Participant {number}", "", "-"] for number in participants]
    elif lms == "canvas":
        header, roles = ["Student", "ID", "Section"], {"name": 0, "canvas": 1}
        cells = [[names[student], own["canvas"], ""] for student, own in ids.items() if "canvas" in own]
    else:
        numbered = lms == "brightspace" and not any("username" in own for own in ids.values())
        kind, header = ("number", ["OrgDefinedId"]) if numbered else ("username", ["Username"])
        roles, cells = {kind: 0}, [[own[kind]] for own in ids.values() if kind in own]
    if not cells:
        wanted = "the assignment's grading worksheet" if lms == "moodle" else "its gradebook export"
        raise PsetkitError(f"{lms.title()}'s ids for these students are not known. Pass {wanted} as --template FILE.")
    return Sheet(lms, header, sorted(cells), list(range(2, len(cells) + 2)), roles)


def check_template(sheet: Sheet, file_name: str, lms: str, participants: Collection[str]) -> None:
    """Refuse a sheet that is not this LMS's export, or that is another assignment's worksheet."""
    if sheet.lms != lms and (sheet.lms or lms in ("canvas", "moodle") or "username" not in sheet.roles):
        kind = f"{sheet.lms.title()}'s export" if sheet.lms else "a plain list"
        wanted = "grading worksheet" if lms == "moodle" else "gradebook export"
        raise PsetkitError(f"{file_name} looks like {kind}, not {lms.title()}'s {wanted}.")
    if lms == "moodle" and is_another_worksheet(sheet, participants):
        raise PsetkitError(
            f"{file_name} is another assignment's worksheet: it has none of the participant numbers "
            "in this one's download."
        )


def grade_column(sheet: Sheet, lms: str, assignment: str, wanted: str | None) -> GradeColumn:
    """The column for an assignment, or the one that is `wanted`. It is a new one if none has that name."""
    if lms == "moodle":
        heading = sheet.header[sheet.roles["grade"]]
        return GradeColumn(heading, heading, _number(_moodle_maximum(sheet)), sheet.roles["grade"])
    name = wanted or assignment
    found = grade_columns(sheet, lms, name)
    if len(found) > 1:
        raise PsetkitError(f"{name} could be {' or '.join(each.heading for each in found)}. Say which with --column.")
    if found:
        return found[0]
    return GradeColumn(name, f"{name} Points Grade" if lms == "brightspace" else name, None, None)


def grade_columns(sheet: Sheet, lms: str, name: str) -> list[GradeColumn]:
    """The columns of a gradebook export whose titles fit a name best."""
    possible = points_row(sheet) or [""] * len(sheet.header)
    columns = []
    for place, (heading, stated) in enumerate(zip(sheet.header, possible, strict=True)):
        if (match := re.fullmatch(_GRADE_HEADINGS[lms], heading, re.IGNORECASE)) and "read only" not in stated:
            written = f"{match['title']} Points Grade" if lms == "brightspace" else heading
            out_of = _number(match.groupdict().get("points") or stated)
            columns.append(GradeColumn(match["title"], written, out_of, place))
    found = [each for each in columns if squashed(name) in (squashed(each.title), squashed(each.heading))]
    found = found or [each for each in columns if _title_words(each.title) == _title_words(name)]
    return found or [each for each in columns if f" {_title_words(name)} " in f" {_title_words(each.title)} "]


def points_row(sheet: Sheet) -> list[str]:
    """Canvas's row of each column's maximum. Empty if there is none."""
    return next((row for row in sheet.rows if "pointspossible" in map(squashed, row)), [])


def entered(row: list[str], column: GradeColumn, out_of: float) -> tuple[str, float | None]:
    """The grade that the LMS has in a row, if any, and its points if it is a number."""
    text = "" if column.place is None else row[column.place]
    if _NO_GRADE.fullmatch(text):
        return "", None
    # Blackboard puts a grade in brackets after the state of a newer attempt.
    match = re.fullmatch(r"(?:\D+\()?(\d[\d.,\s]*)(%?)\)?", text)
    points = _number(match[1]) if match else None
    is_percentage = bool(match and match[2])
    return text, points * out_of / 100 if is_percentage and points is not None else points


def filled(
    sheet: Sheet,
    lms: str,
    column: GradeColumn,
    scores: Mapping[int, Cell],
    out_of: float,
    known_at: Mapping[int, datetime],
) -> list[list[Cell]]:
    """The file's rows, with `scores` by line. Other rows and columns are left out, so that an import can't change them.

    Moodle skips a row whose record has changed since the time that it is `known_at`.
    """
    kept = _kept_columns(sheet, lms)
    last_heading, end = (["End-of-Line Indicator"], ["#"]) if lms == "brightspace" else ([], [])
    rows: list[list[Cell]] = [[*(sheet.header[place] for place in kept), column.heading, *last_heading]]
    if lms == "canvas" and column.is_new:
        rows.append(["Points Possible", *[""] * (len(kept) - 1), _points_text(out_of)])
    decimal_comma = lms == "moodle" and bool(re.search(r",\d\d$", _moodle_maximum(sheet)))
    for line, row, _ in sheet.people():
        score, cells = scores.get(line), list(row)
        if score == EXCUSED and lms == "canvas":
            text = "EX"
        elif not isinstance(score, float | int):
            continue
        elif lms == "moodle":
            # Moodle silently skips a grade above the maximum, and reads no date in its own translations.
            text = _points_text(min(score, column.out_of or out_of))
            cells[sheet.roles["graded_at"]] = known_at[line].astimezone(UTC).isoformat(timespec="seconds")
        else:
            text = _points_text(score)
        rows.append([*(cells[place] for place in kept), text.replace(".", ",") if decimal_comma else text, *end])
    return rows


def _kept_columns(sheet: Sheet, lms: str) -> list[int]:
    """The columns that an import needs besides the grade, in the order in which it wants them."""
    if lms == "canvas":
        keys = [squashed(heading) for heading in sheet.header]
        return [keys.index(key) for key in _CANVAS_ORDER.split() if key in keys]
    if lms == "brightspace":
        return [sheet.roles[role] for role in ("number", "username") if role in sheet.roles]
    return sorted(place for role, place in sheet.roles.items() if role not in ("grade", "time", "maximum"))


def is_another_worksheet(sheet: Sheet, participants: Collection[str]) -> bool:
    """Whether a worksheet is not this assignment's. Moodle numbers the class afresh for each."""
    return bool(participants) and not any(person.ids["moodle"] in participants for *_, person in sheet.people())


def _moodle_maximum(sheet: Sheet) -> str:
    """The maximum grade as a worksheet writes it, which is the same in every row."""
    if "maximum" not in sheet.roles:
        return ""
    _, first_row, _ = sheet.people()[0]
    return first_row[sheet.roles["maximum"]]


def _title_words(title: str) -> str:
    """A title in a standard spelling, which is the same for "Homework #03" and "hw3"."""
    text = " ".join(re.findall(r"\d+|[^\d ]+", " ".join(words(title))))
    text = re.sub(r"\b(problem set|p set|pset)\b", "ps", re.sub(r"\bhome ?work\b", "hw", text))
    return re.sub(r"\b0+(?=\d)", "", text)


def _number(text: str) -> float | None:
    """The number in a text, if any. A comma before three digits groups thousands; any other is a decimal point."""
    with suppress(ValueError):
        return float(re.sub(r",(?=\d{3}\b)|\s", "", normalize("NFKC", text)).replace(",", "."))
    return None


def _points_text(points: float) -> str:
    return f"{points:.2f}".rstrip("0").rstrip(".")
