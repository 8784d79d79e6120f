"""The record of attempts: whose each is, which is the latest, and which is graded."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, reduce
from typing import Any

from sqlalchemy import Connection

from psetkit.lms.people import Person, squashed
from psetkit.records import schema
from psetkit.records.teams import DEFAULT_GROUP, teams_for

BY_HAND = "by hand"
"""The source of an attempt that someone put in submitted/ themselves."""


@dataclass
class Attempt:
    """One hand-in, by one or more students. schema.attempt describes the fields."""

    assignment: str
    folder: str
    source: str
    entry: str
    prefix: str = ""
    submitters: list[dict[str, Any]] = field(default_factory=list)
    students: list[str] = field(default_factory=list)
    ignored: bool = False
    submitted_at: datetime | None = None
    listed_at: datetime | None = None
    marked_late: bool = False
    serial: int | None = None
    problem: str | None = None
    stray: bool = False
    blank: bool = False
    left_out: list[str] = field(default_factory=list)
    group_name: str = ""
    digest: str | None = None
    id: int = 0

    def __str__(self) -> str:
        return f"attempt {self.id} ({self.entry})"

    @property
    def time(self) -> datetime | None:
        """When it was handed in. A list of times overrules the download."""
        return self.listed_at or self.submitted_at

    @property
    def would_be_marked_late(self) -> bool:
        """Whether it is from Canvas, or an edit of such work, so that no late marker means that it was on time."""
        return self.source == "canvas" or bool(self.serial)

    @property
    def senders(self) -> list[Person]:
        return [Person(**each) for each in self.submitters]

    @property
    def is_default_groups(self) -> bool:
        """Whether it is from the folder that Moodle keeps for all who are in no group. That one has no number."""
        return self.source == "moodle" and not self.senders[0].ids

    @property
    def is_default_groups_copy(self) -> bool:
        """Whether it is the copy of the default group's work that older Moodle makes for each who is in no group."""
        return self.source == "moodle" and self.senders[0].name.startswith(f"{DEFAULT_GROUP}-")

    def is_apart_from(self, other: "Attempt") -> bool:
        """Whether different members of a team handed the two in, each in their own name."""
        return set(self.students).isdisjoint(other.students) and not (self.group_name and other.group_name)


@dataclass
class Choice:
    """Which of a student's attempts is graded. schema.choice describes the fields."""

    assignment: str
    student_id: str
    attempt_id: int | None = None
    pinned: int | None = None
    chosen_after: int | None = None
    placed: bool = False
    digest: str | None = None


def latest(attempts: list[Attempt]) -> Attempt:
    """The latest attempt: by the download's times, else by its serial numbers, else the last to be collected."""

    def later(old: Attempt, new: Attempt) -> Attempt:
        if old.submitted_at and new.submitted_at and old.submitted_at != new.submitted_at:
            return old if old.submitted_at > new.submitted_at else new
        return old if old.serial and new.serial and old.serial > new.serial else new

    return reduce(later, sorted(attempts, key=lambda attempt: attempt.id))


def in_order(attempts: list[Attempt]) -> list[Attempt]:
    """The attempts, the earliest first."""
    rest, found = {attempt.id: attempt for attempt in attempts}, []
    while rest:
        found.append(rest.pop(latest(list(rest.values())).id))
    return found[::-1]


class Attempts:
    """One assignment's attempts."""

    def __init__(self, connection: Connection, assignment: str) -> None:
        self.assignment = assignment
        rows = connection.execute(schema.attempt.select().filter_by(assignment=assignment).order_by("id"))
        self.attempts = {row.id: Attempt(**row._asdict()) for row in rows}
        rows = connection.execute(schema.choice.select().filter_by(assignment=assignment))
        self.choices = {row.student_id: Choice(**row._asdict()) for row in rows}
        self.teams = teams_for(connection, assignment)
        self._default_groups = {squashed(DEFAULT_GROUP)}
        """Its name in English, and as any download has it."""
        for attempt in self.attempts.values():
            self._note_default_group(attempt)

    def _note_default_group(self, attempt: Attempt) -> None:
        if attempt.is_default_groups:
            self._default_groups.add(squashed(attempt.senders[0].name))

    def team_with(self, student: str) -> list[str]:
        """The students who share what this one hands in. Moodle's default group is no such team."""
        name = self.teams.name_of(student)
        return [] if name and squashed(name) in self._default_groups else self.teams.with_student(student)

    def owners(self, attempt: Attempt) -> list[str]:
        """The students for whom an attempt counts: those who handed it in, and the rest of their team."""
        return self._team_of(attempt) or attempt.students

    def _team_of(self, attempt: Attempt) -> list[str]:
        """The one team that an attempt's students and its group's name point to; nobody if there is none."""
        names = {self.teams.name_of(student) for student in attempt.students}
        if names and (named := self.teams.named(attempt.group_name)):
            names.add(named)
        if len(names) != 1:
            return []
        return (self.teams.with_student if attempt.group_name else self.team_with)(attempt.students[0])

    @cached_property
    def unknown_groups(self) -> list[Attempt]:
        """The attempts of groups of which only one member is known."""
        return [
            each for each in self.attempts.values() if each.group_name and not (each.ignored or self._team_of(each))
        ]

    @cached_property
    def with_default_groups_copy(self) -> set[str]:
        """The students who have been given a copy of the work of Moodle's default group."""
        copies = (each for each in self.attempts.values() if each.is_default_groups_copy and not each.ignored)
        return {student for each in copies for student in each.students}

    def participants(self) -> dict[str, str]:
        """Students by the numbers that Moodle gives them in this assignment. A group's number is none of those."""
        return self.teams.participants or {
            sender.ids["moodle"]: attempt.students[0]
            for attempt in self.attempts.values()
            for sender in attempt.senders
            if "moodle" in sender.ids and len(attempt.students) == 1 and not attempt.group_name
        }

    def by_student(self) -> dict[str, list[Attempt]]:
        """The attempts that count for each student, worked out afresh."""
        found = defaultdict(list)
        for attempt in self.attempts.values():
            for student in [] if attempt.ignored else self.owners(attempt):
                found[student].append(attempt)
        return dict(found)

    def of(self, student: str) -> list[Attempt]:
        """A student's attempts. Ask only once no more are added or assigned, since they are grouped once."""
        return self._by_student.get(student, [])

    @cached_property
    def _by_student(self) -> dict[str, list[Attempt]]:
        return self.by_student()

    def unmatched(self) -> list[Attempt]:
        """The attempts that are nobody's yet, and are not ignored."""
        return [attempt for attempt in self.attempts.values() if not attempt.students and not attempt.ignored]

    def chosen(self, student: str) -> Attempt | None:
        """The attempt that belongs in the student's folder in submitted/."""
        choice = self.choices.get(student)
        return self.attempts.get(choice.attempt_id or 0) if choice else None

    def rivals(self, student: str, chosen: Attempt | None = None) -> list[Attempt]:
        """Other attempts that may be the one to grade, unless staff chose: perhaps later, or a teammate's last."""
        chosen = chosen or self.chosen(student)
        if not chosen or self.choices[student].chosen_after is not None:
            return []
        usable = [each for each in self.of(student) if not each.problem and not each.blank]
        unordered = [each for each in usable if chosen.source != BY_HAND and not _in_known_order(each, chosen)]
        lasts = [
            latest([other for other in usable if other.students == each.students])
            for each in usable
            if each.is_apart_from(chosen)
        ]
        return [each for each in usable if each is not chosen and each in (*unordered, *lasts)]

    def add(self, connection: Connection, attempt: Attempt) -> None:
        """Store a new attempt, which gives it its number."""
        table = schema.attempt
        values = {name: value for name, value in vars(attempt).items() if name != "id"}
        attempt.id = connection.scalar(table.insert().returning(table.c.id), values) or 0
        self.attempts[attempt.id] = attempt
        self._note_default_group(attempt)

    def save(self, connection: Connection) -> None:
        """Store every attempt and choice as they are now."""
        for table, records in ((schema.attempt, self.attempts), (schema.choice, self.choices)):
            connection.execute(table.delete().filter_by(assignment=self.assignment))
            schema.insert(connection, table, [vars(record) for record in records.values()])

    def feedback_prefixes(self, lms: str) -> dict[str, str]:
        """How the name of each student's page starts, in the zip that the LMS takes back."""
        return {student: attempt.prefix for student, attempt in self.routes(lms).items()}

    def routes(self, lms: str, among: Collection[Attempt] | None = None) -> dict[str, Attempt]:
        """For each student, an attempt whose `prefix` leads to them in the zip that the LMS takes back.

        It is the chosen one if possible, or else the latest; or the latest `among` some.
        """
        wanted = {
            each.id
            for each in (self.attempts.values() if among is None else among)
            if each.source == lms and (lms != "moodle" or self._is_found_by_moodle(each))
        }
        routes = {}
        for student, attempts in self.by_student().items():
            # A teammate's folder is shown to that teammate alone, unless the LMS knows the team.
            if own := [
                each for each in attempts if each.id in wanted and (student in each.students or each.group_name)
            ]:
                chosen = self.chosen(student)
                routes[student] = chosen if among is None and chosen and chosen in own else latest(own)
        return routes

    def _is_found_by_moodle(self, attempt: Attempt) -> bool:
        """Whether the number in a folder's name leads to its owners, and in no version of Moodle to anyone else.

        In a group assignment, newer versions take it for a group's number, and older ones for a participant's.
        """
        if attempt.is_default_groups:
            return False
        participant = self.teams.participants.get(attempt.senders[0].ids["moodle"])
        return participant is None or participant in self.owners(attempt)


def save_digests(connection: Connection, attempts: Collection[Attempt]) -> None:
    """Store these attempts' digests, without writing the whole class's record again."""
    for attempt in attempts:
        connection.execute(schema.attempt.update().filter_by(id=attempt.id).values(digest=attempt.digest))


def _in_known_order(one: Attempt, other: Attempt) -> bool:
    """Whether times, serial numbers or a replaced entry settle that `one` need not be weighed against `other`."""
    if one.submitted_at and other.submitted_at:
        return one.submitted_at != other.submitted_at or one.source == BY_HAND
    if one.time and other.time:
        return one.time < other.time
    # A new download of the same entry replaces the old.
    return bool(one.serial and other.serial) or (one.source != "files" and one.entry == other.entry)
