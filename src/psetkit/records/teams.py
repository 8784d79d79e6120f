"""Standing teams: the term's, and those of assignments that have their own."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

from sqlalchemy import Connection

from psetkit.errors import PsetkitError
from psetkit.lms.people import squashed
from psetkit.lms.sheets import Sheet
from psetkit.lms.team_lists import listed_teams
from psetkit.records import schema
from psetkit.records.people import People

TERM = ""
"""In place of an assignment's name, for the teams of every assignment that has none of its own."""
DEFAULT_GROUP = "Default group"
"""Moodle's name for all who are in no group. They share one place to hand in work there, but are no standing team."""


@dataclass(frozen=True)
class Teams:
    """Who works with whom, in the term or in one assignment."""

    members: dict[str, list[str]] = field(default_factory=dict)
    """By the team's name."""
    participants: dict[str, str] = field(default_factory=dict)
    """Students by their numbers in Moodle's worksheet, if the teams are from one."""
    apart: list[str] = field(default_factory=list)
    """Those whom staff took out of their teams. A later worksheet does not put them back."""

    def name_of(self, student: str) -> str | None:
        return self._by_student.get(student)

    def with_student(self, student: str) -> list[str]:
        """The members of a student's team; nobody if they are in none."""
        return self.members.get(self.name_of(student) or "", [])

    def named(self, label: str) -> str | None:
        """The one team that a download means, although it may have dropped the name's spaces and punctuation."""
        names = [label] if label in self.members else self._by_key.get(squashed(label), [])
        return names[0] if len(names) == 1 else None

    def without(self, students: Collection[str]) -> "Teams":
        rest = {name: [each for each in members if each not in students] for name, members in self.members.items()}
        return replace(self, members={name: members for name, members in rest.items() if members})

    def with_apart(self, students: Collection[str]) -> "Teams":
        """The teams, once staff have taken these students out of theirs."""
        return replace(self.without(students), apart=sorted({*self.apart, *students}))

    @cached_property
    def _by_student(self) -> dict[str, str]:
        return {student: name for name, members in self.members.items() for student in members}

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in filter(squashed, self.members):
            found[squashed(name)].append(name)
        return found


def stored_teams(connection: Connection) -> dict[str, Teams]:
    """Every stored set of teams, by assignment or TERM."""
    rows = connection.execute(schema.teams.select())
    return {row.assignment: Teams(row.members, row.participants, row.apart) for row in rows}


def teams_for(connection: Connection, assignment: str) -> Teams:
    """An assignment's own teams, or else the term's."""
    table = schema.teams
    query = table.select().where(table.c.assignment.in_([assignment, TERM])).order_by(table.c.assignment == TERM)
    row = connection.execute(query).first()
    return Teams(row.members, row.participants, row.apart) if row else Teams()


def write_teams(connection: Connection, assignment: str, teams: Teams) -> None:
    row = {"members": teams.members, "participants": {} if assignment == TERM else teams.participants}
    connection.execute(schema.teams.delete().filter_by(assignment=assignment))
    connection.execute(schema.teams.insert().values(assignment=assignment, apart=teams.apart, **row))


def teams_in(sheet: Sheet, file_name: str, people: People, heading: str | None = None) -> Teams:
    """A list's teams. Each member must be one known student, who is in no other team."""
    members: dict[str, set[str]] = defaultdict(set)
    seen: dict[str, tuple[int, str]] = {}
    for line, person, name in listed_teams(sheet, file_name, heading):
        students = people.in_list(person)
        if len(students) != 1:
            problem = f"could be {' or '.join(sorted(students))}" if students else "is on no class list"
            raise PsetkitError(
                f"{file_name}, line {line}: {person} {problem}. Give their id there, or add them with `psetkit roster`."
            )
        first_line, first_name = seen.setdefault(student := min(students), (line, name))
        if first_name != name:
            raise PsetkitError(
                f"{file_name}, lines {first_line} and {line}: {student} is in both {first_name} and {name}. "
                "Keep one set of teams in the file."
            )
        members[name].add(student)
    participants = {
        person.ids["moodle"]: min(students)
        for *_, person in (sheet.people() if sheet.lms == "moodle" else ())
        if len(students := people.in_list(person)) == 1
    }
    return Teams({name: sorted(each) for name, each in members.items()}, participants)
