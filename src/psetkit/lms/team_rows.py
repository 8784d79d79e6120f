"""Turn a list that has a row for each team into one that has a row for each student."""

import re
from collections import defaultdict

from psetkit.lms.people import words
from psetkit.lms.sheets import MOST_TITLE_ROWS, NumberedRow, filled_in, role_of
from psetkit.lms.team_lists import is_team_heading

_PLURAL = re.compile(r"(member|student|partner|teammate|name|e?mail|(net|student)? ?id|username)s")
_PERSON = re.compile(r"(team|group)? ?members?|students?|partners?|teammates?|persons?|your")
_HEADING_FOR = {"number": "student number", "canvas": "canvas id"}
_EVERYONE = "everyone"
"""In place of which member a column is about, where each cell lists several."""
_Members = dict[str, dict[str, int]]
"""For each member of a team, the columns of their name and ids, by role."""


def by_student(rows: list[NumberedRow]) -> list[NumberedRow]:
    """Give each member of a team a row of their own. Any other list stays as it is.

    A team with no name is called after its members.
    """
    top = [_members_in(cells) for _, cells in rows[: MOST_TITLE_ROWS + 1]]
    # A title may look like a heading, but has fewer cells.
    place = max(range(len(top)), key=lambda each: (bool(top[each]), sum(map(bool, rows[each][1]))), default=0)
    members = top[place] if rows else {}
    if len(members) < 2 and _EVERYONE not in members:
        return rows
    line, header = rows[place]
    taken = {column for columns in members.values() for column in columns.values()}
    rest = [column for column in range(len(header)) if column not in taken]
    team = next((column for column in rest if is_team_heading(header[column])), None)
    roles = sorted({"email", *(role for columns in members.values() for role in columns)})
    headings = [_HEADING_FOR.get(role, role) for role in roles]
    unfolded = [(line, [*headings, *(header[column] for column in rest), *(["team"] if team is None else [])])]
    for line, cells in rows[place + 1 :]:
        if cells == header:
            continue
        beyond, cells = cells[len(header) :], [*cells, *[""] * len(header)][: len(header)]
        people = _people_in(cells, members) + [_person("name", cell) for cell in beyond if filled_in(cell.strip())]
        called = " & ".join(sorted(person.get("name") or min(person.values()) for person in people))
        called = called if len(people) > 1 else "solo"
        others = [cells[column].strip() or (called if column == team else "") for column in rest]
        others += [called] if team is None else []
        unfolded += [(line, [*(person.get(role, "") for role in roles), *others]) for person in people]
    return unfolded


def _members_in(header: list[str]) -> _Members:
    """Read headings such as "Member 1", "Partner's email", "Student 2 ID" and "Members"."""
    members: _Members = defaultdict(dict)
    for column, heading in enumerate(header):
        text = " ".join(word for word in words(heading) if word not in ("s", "of"))
        about = _PERSON.sub("", re.sub(r"\d", "", text)).strip()
        spellings = [about, about.removesuffix("s"), *([f"student {about}"] if _PERSON.search(text) else [])]
        if role := next(filter(None, map(role_of, spellings)), None):
            which = "".join(re.findall(r"partner|teammate|\d+", text))
            members[which or (_EVERYONE if _PLURAL.search(text) else "")].setdefault(role, column)
    return members


def _people_in(cells: list[str], members: _Members) -> list[dict[str, str]]:
    """The members in a team's row, each as their name and ids by role."""
    people = []
    for which, columns in members.items():
        known = {role: text for role, column in columns.items() if (text := filled_in(cells[column].strip()))}
        if which == _EVERYONE:
            people += [_person(role, each) for role in known for each in _listed(cells[columns[role]])]
        elif known:
            people.append(_person("name", known["name"]) if list(known) == ["name"] else known)
    return people


def _listed(cell: str) -> list[str]:
    """The people that one cell lists. Where semicolons or lines part them, a comma may be within a name."""
    parts = re.split(r"[;\n]" if re.search(r"[;\n]", cell.strip()) else r"[,&+/]| and ", cell)
    return [part.strip() for part in parts if words(part)]


def _person(role: str, text: str) -> dict[str, str]:
    return {"email" if "@" in text else role: text.strip()}
