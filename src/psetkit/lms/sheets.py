"""Read a table of students: a class list, a list of times, or an LMS's gradebook export."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from psetkit.course.file_text import decoded
from psetkit.errors import PsetkitError
from psetkit.lms.people import Person, squashed

LARGEST_SHEET_MB = 50
MOST_TITLE_ROWS = 20
"""How many rows may stand above the headings."""

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
NumberedRow = tuple[int, list[str]]
Reshape = Callable[[list[NumberedRow]], list[NumberedRow]]

_HEADINGS = {
    "id": "id|studentid|userid",
    "number": "(sis|sisuser|orgdefined|university|campus)id|sid|idnumber|(student|matriculation)(number|no)",
    "canvas": "canvas(user)?id",
    "username": "username|user|(sis)?login(id)?|netid",
    "email": "(student)?e?mail(address)?",
    "first": "first(name)?|givenname|forename",
    "last": "last(name)?|surname|familyname",
    "name": "(full|student)?name|student",
}
_NOT_A_STUDENT = re.compile(r"pointspossible|(grand)?totals?|average|mean")
_EMPTY = ("", "-", "n/a", "#n/a", "null", "none")


@dataclass(frozen=True)
class Sheet:
    """A table of students, with what its headings mean. The gradebook stores it field by field."""

    lms: str
    """Empty for a plain list."""
    header: list[str]
    rows: list[list[str]]
    lines: list[int]
    """Each row's line in the file."""
    roles: dict[str, int]
    """Which column holds what, such as "email", "name" or "grade"."""
    read_at: float | None = None
    """When `roster` read it, if it did."""
    updated_at: float | None = None
    """The time of the newest template from which it has taken grades since."""

    def person(self, row: list[str]) -> Person | None:
        """The student in a row. None for a row that is about no student, such as Canvas's Points Possible."""
        cells = {role: " ".join(row[column].split()) for role, column in self.roles.items()}
        first, last = cells.get("first", ""), cells.get("last", "")
        name = f"{last.replace(',', '')}, {first}" if first and last else cells.get("name") or first or last
        ids = {kind: _clean_id(cells.get(kind, "")) for kind in ("id", "number", "username", "email", "canvas")}
        ids["email"] = ids["email"] if "@" in ids["email"] else ""
        ids["moodle"] = "".join(re.findall(r"\d+$", cells.get("moodle", "")))
        ids = {kind: value for kind, value in ids.items() if value}
        if self.lms in ("canvas", "moodle") and self.lms not in ids:
            return None
        if "canvas" in ids and _is_test_student(name, ids, is_last=row is self.rows[-1]):
            return None
        texts = [*ids.values(), *filter(None, [name])]
        return None if all(_NOT_A_STUDENT.fullmatch(squashed(text)) for text in texts) else Person(name, ids)

    def people(self) -> list[tuple[int, list[str], Person]]:
        """Each student, after their line number and row."""
        return [
            (line, row, person) for line, row in zip(self.lines, self.rows, strict=True) if (person := self.person(row))
        ]

    def columns(self, pattern: str) -> list[int]:
        """The columns whose headings, run together in lower case, fit the pattern."""
        return [column for column, heading in enumerate(self.header) if re.fullmatch(pattern, squashed(heading))]


def read_sheet(
    path: Path, sheet_name: str | None = None, fits: Callable[[Sheet], object] | None = None, reshape: Reshape = list
) -> Sheet:
    """Read a CSV file or a workbook. Of several sheets, the one that `fits` its use is taken, or an LMS's export.

    `reshape` turns another layout into a row for each student.
    """
    if path.stat().st_size > LARGEST_SHEET_MB * 2**20:
        raise PsetkitError(f"{path.name} is over {LARGEST_SHEET_MB} MB, far more than a list of students.")
    content = path.read_bytes()
    if not content.startswith(_WORKBOOK_STARTS):
        return _checked(_from_text(path.name, decoded(content).replace("\0", ""), reshape), path.name)

    from psetkit.lms.workbooks import workbook_rows

    tables = workbook_rows(path.name, content)
    if sheet_name and sheet_name not in tables:
        raise PsetkitError(f"{path.name} has no sheet {sheet_name}. It has {', '.join(tables)}.")
    sheets = {
        name: sheet
        for name, rows in tables.items()
        if sheet_name in (None, name) and (sheet := _from_rows(reshape(list(enumerate(rows, 1)))))
    }
    lists = [name for name, sheet in sheets.items() if sheet.people()] or list(sheets)
    names = [name for name in lists if (fits(sheets[name]) if fits else sheets[name].lms)] or lists
    if len(names) > 1:
        advice = "Name one with --sheet." if fits else "Save the one that you mean as a file of its own."
        raise PsetkitError(f"{path.name} has several sheets of students: {', '.join(names)}. {advice}")
    return _checked(sheets[names[0]] if names else None, path.name)


def _checked(sheet: Sheet | None, file_name: str) -> Sheet:
    """The sheet, unless it has no headings or no students, or has been damaged in a way that could mix them up."""
    if sheet is None:
        raise PsetkitError(
            f"{file_name} has no row of headings that says who is who. "
            "It needs a column headed id, username, email or name."
        )
    for line, row in zip(sheet.lines, sheet.rows, strict=True):
        if len(row) > len(sheet.header):
            raise PsetkitError(
                f"{file_name}, line {line}: there are more values than headings. Put quotes round any that has a comma."
            )
    people = sheet.people()
    for line, row, person in people:
        if any(re.search(r"\n.*[,;\t|]|[,;\t|].*\n.*\n", row[column]) for column in sheet.roles.values()):
            raise PsetkitError(f"{file_name}, line {line}: a value runs on into other rows. Is a quote not closed?")
        for value in person.ids.values():
            if re.fullmatch(r"\d([.,]\d+)?E\+\d+", value, re.IGNORECASE):
                raise PsetkitError(
                    f"{file_name}, line {line}: a spreadsheet has rounded an id to {value}. Use the file as downloaded."
                )
    if not people:
        raise PsetkitError(f"{file_name} has headings but no students.")
    return sheet


def _from_text(file_name: str, text: str, reshape: Reshape) -> Sheet | None:
    """Read CSV text, with the delimiter that makes the most headings recognisable."""

    def rows(delimiter: str) -> Iterator[NumberedRow]:
        reader, line = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True), 1
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1

    try:
        best = max(",;\t|", key=lambda each: _best_header(reshape(list(islice(rows(each), MOST_TITLE_ROWS + 1)))))
        return _from_rows(reshape(list(rows(best))))
    except csv.Error as error:
        raise PsetkitError(f"{file_name} is not a CSV file: {error}.") from None


class _HeaderRank(NamedTuple):
    """How much a row looks like the headings. The greatest is the likeliest, and of equals the first."""

    known_headings: int = 0
    filled_cells: int = 0
    minus_position: int = 0


def _best_header(rows: Iterable[NumberedRow]) -> _HeaderRank:
    """The rank of the row, among the first few, that looks most like the headings."""
    ranks = []
    for position, (_, cells) in enumerate(islice(rows, MOST_TITLE_ROWS + 1)):
        _, roles = _roles(cells)
        ranks.append(_HeaderRank(len(roles), sum(map(bool, cells)), -position))
    return max(ranks, default=_HeaderRank())


def _from_rows(numbered: list[NumberedRow]) -> Sheet | None:
    """The sheet in some rows, without its titles, blank rows and comments. None if no row looks like headings."""
    best = _best_header(numbered)
    if not best.known_headings:
        return None
    (_, headings), *body = numbered[-best.minus_position :]
    header, rows, lines = [cell.strip() for cell in headings], [], []
    for line, cells in body:
        row = [cell.strip() for cell in cells]
        while row and not row[-1]:
            row.pop()
        is_comment = len(row) == 1 and row[0].startswith("# ")
        row += [""] * (len(header) - len(row))
        if any(map(str.isalnum, "".join(row))) and row != header and not is_comment:
            rows.append(row)
            lines.append(line)
    lms, roles = _roles(header)
    if lms == "moodle":
        roles |= _translated_columns(roles, rows)
    return Sheet(lms, header, rows, lines, roles)


def _roles(header: list[str]) -> tuple[str, dict[str, int]]:
    """Which LMS's export has these headings, if any, and which column holds what."""
    keys = [squashed(heading) for heading in header]
    roles: dict[str, int] = {}
    for column, heading in enumerate(header):
        if role := role_of(heading):
            roles.setdefault("number" if role == "id" and role in roles else role, column)
    if worksheet := _worksheet_columns(header):
        return "moodle", {role: column for role, column in roles.items() if column != worksheet["moodle"]} | worksheet
    if {"id", "section"} <= set(keys) and any(
        re.search(r"^sis login id$|current score$|\(\d+\)$", heading.lower()) for heading in header
    ):
        return "canvas", {role: column for role, column in roles.items() if role != "id"} | {"canvas": keys.index("id")}
    if "canvasuserid" in keys and "userid" in keys:  # In Canvas's list of groups, that is the student number.
        return "", {"number": roles.pop("id")} | roles
    if "endoflineindicator" in keys or "orgdefinedid" in keys:
        return "brightspace", roles
    if "username" in keys and ("availability" in keys or any(re.search(r"\|\d+$", each) for each in header)):
        return "blackboard", ({"number": roles.pop("id")} if "id" in roles else {}) | roles
    return "", roles


def role_of(heading: str) -> str | None:
    """What a heading says of a student, if it is one that says who is who."""
    return next((role for role, pattern in _HEADINGS.items() if re.fullmatch(pattern, squashed(heading))), None)


def _worksheet_columns(header: list[str]) -> dict[str, int]:
    """The roles of the columns, if these are the headings of Moodle's grading worksheet.

    Moodle translates its headings, but the pair "X (submission)" and "X (grade)" keeps its shape.
    """
    keys = [squashed(heading) for heading in header]
    pairs = [
        (column, squashed(match[1]), squashed(match[2]))
        for column, heading in enumerate(header)
        if (match := re.fullmatch(r"(.+)[(（](.+)[)）]", heading.strip()))
    ]
    for column, stem, subject in pairs:
        twins = [other for other, same, _ in pairs if same == stem and other != column]
        if subject in keys and (twins or "identifier" in keys):
            first = next(place for place, key in enumerate(keys) if key)
            grade = keys.index(subject)
            is_english = "identifier" in keys
            roles = {"moodle": keys.index("identifier") if is_english else first, "grade": grade, "graded_at": column}
            if twins:
                roles["time"] = twins[0]
            if not is_english and grade + 1 < len(keys):
                roles["maximum"] = grade + 1
            elif "maximumgrade" in keys:
                roles["maximum"] = keys.index("maximumgrade")
            return roles
    return {}


def _translated_columns(roles: dict[str, int], rows: list[list[str]]) -> dict[str, int]:
    """A worksheet's columns of email addresses and names, whatever their headings.

    One that shows addresses is not anonymous, so its second column holds names.
    """
    for column in range(roles["moodle"] + 2, roles["grade"]):
        if any("@" in row[column] for row in rows):
            return {"email": column, "name": roles.get("name", roles["moodle"] + 1)}
    return {}


def _is_test_student(name: str, ids: dict[str, str], *, is_last: bool) -> bool:
    """Whether this is the student that Canvas makes for Student View.

    Its name may be translated, but it comes last, with a hash for a login.
    """
    has_hashed_login = is_last and bool(re.fullmatch("[0-9a-f]{40}", ids.get("username", "")))
    return "number" not in ids and (name == "Student, Test" or has_hashed_login)


def filled_in(cell: str) -> str:
    """A cell's text with its spaces tidied, or nothing if it only says that there is no value."""
    return "" if cell.casefold() in _EMPTY else " ".join(cell.split())


def _clean_id(cell: str) -> str:
    """An id without Brightspace's #, or what spreadsheets add to keep it as text or to make it a number."""
    value = filled_in(cell).lstrip("#'=").strip('"')
    if re.fullmatch(r"\d{1,3}([, ]\d{3})+(\.0+)?", value):
        value = re.sub("[, ]", "", value)
    return re.sub(r"^(\d+)[.,]00?$", r"\1", value)
