"""Read who is in which team from a table that has a row for each student."""

import re

from psetkit.errors import PsetkitError, did_you_mean
from psetkit.lms.people import Person, label_key, squashed
from psetkit.lms.sheets import Sheet, filled_in

_GROUP = "group|gruppe|groupe|grupo|gruppo|groep|grupa|grupp|ryhma|skupina|группа|クルーフ|小组"
"""Moodle's heading in the usual languages, as `squashed` leaves it."""
_HEADINGS = (
    "team(name)?",
    f"{_GROUP}|groupname",
    "(team|group)(number|no|code|id)",
    "(?!canvas|selfenroll).*(team|group)s?",
)
"""The headings of a column of teams, the likeliest first."""
_NO_TEAM = re.compile(r"solo|alone|individual|unassigned|tb[ad]|no(team|group)s?|.*sounabletomakesubmissions")


def team_columns(sheet: Sheet) -> list[int]:
    """The columns that could name students' teams. Moodle's worksheet has one only for a group assignment."""
    patterns = [_GROUP] if sheet.lms == "moodle" else _HEADINGS
    return next(filter(None, map(sheet.columns, patterns)), [])


def is_team_heading(heading: str) -> bool:
    return any(re.fullmatch(pattern, squashed(heading)) for pattern in _HEADINGS)


def listed_teams(sheet: Sheet, file_name: str, heading: str | None = None) -> list[tuple[int, Person, str]]:
    """The line and the team's name of each student who is in a team."""
    column = _team_column(sheet, file_name, heading)
    listed: list[tuple[int, Person, str]] = []
    spellings: dict[str, str] = {}
    for line, row, person in sheet.people():
        name = filled_in(row[column])
        if "," in name and squashed(sheet.header[column]) == "groups":
            raise PsetkitError(f"{file_name}, line {line}: {person} is in several groups, {name}. Keep just the team.")
        if name and not _NO_TEAM.fullmatch(squashed(name)):
            listed.append((line, person, spellings.setdefault(label_key(name), name)))
    if not listed:
        return []
    # A team's name may have been written only in its first member's row.
    first_line, _, _ = listed[0]
    blanks = [line for line, row, _ in sheet.people() if line > first_line and not row[column]]
    if blanks and len(spellings) == len(listed):
        raise PsetkitError(
            f"{file_name}, line {blanks[0]}: the team is blank, and no team has two members. "
            "Write the team's name in each member's row."
        )
    return listed


def _team_column(sheet: Sheet, file_name: str, heading: str | None) -> int:
    columns = sheet.columns(re.escape(squashed(heading))) if heading else team_columns(sheet)
    if heading and not columns:
        raise PsetkitError(f"{file_name} has no column {heading}.{did_you_mean(heading, sheet.header)}")
    if len(columns) != 1:
        found = " and ".join(sheet.header[column] for column in columns) or "none"
        raise PsetkitError(
            f'{file_name} needs one column headed "team" or "group", and has {found}. Name the one with --column.'
        )
    return columns[0]
