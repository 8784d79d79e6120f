"""Give attempts to students and teams. What could be two people's is given to neither."""

import json
import re
from collections import defaultdict
from collections.abc import Collection

from psetkit.lms.canvas_names import ANONYMOUS
from psetkit.lms.people import Person, team_names, words
from psetkit.lms.team_lists import listed_teams, team_columns
from psetkit.records.attempts import Attempt, Attempts
from psetkit.records.gradebook import Connection
from psetkit.records.people import People, identify
from psetkit.records.roster import stored_sheets
from psetkit.records.teams import Teams, stored_teams, teams_in

_LABELLED = ("folders", "files")
"""The kinds of download in which a folder's or a file's name is all that tells the sender."""
_TEST_STUDENT = "studenttest"
"""Canvas's name, in a download, for what staff hand in from Student View."""


def match_attempts(attempts: Attempts, people: People) -> None:
    """Give each unmatched attempt to its owners, if they are clear. A sender's later attempts follow a match."""

    def sender(attempt: Attempt) -> str:
        # Anyone can call a file homework.ipynb, and anyone who is in no group can replace the default group's.
        is_anyones = attempt.source == "files" or attempt.is_default_groups
        return json.dumps([attempt.source, attempt.submitters, is_anyones and attempt.id])

    for attempt in attempts.attempts.values():
        # A group's work follows its team, also where the group was once taken for a new student.
        if attempt.group_name or (
            _team_named(attempt, attempts.teams) and people.enrolled.isdisjoint(attempt.students)
        ):
            attempt.students, attempt.group_name = [], ""
    settled = {sender(attempt): attempt.students for attempt in attempts.attempts.values() if attempt.students}
    known = _students_by_ids(attempts, people)
    for attempt in attempts.unmatched():
        persons = attempt.senders
        if sender(attempt) in settled:
            attempt.students = settled[sender(attempt)]
        elif _is_anonymous(attempt) or _give_to_group(attempt, attempts.teams, people):
            continue
        elif attempt.source in _LABELLED:
            attempt.students = people.labelled(persons[0].name) or _new_team(attempt, people)
        else:
            found = [known[attempt.source, _key(each)] if each.ids else people.like(each) for each in persons]
            if found == [set()] and (attempt.source, persons[0].name) == ("canvas", _TEST_STUDENT):
                attempt.ignored = True
            # Without a class list, someone unknown is simply new.
            elif all(len(students) == 1 or not (students or people.enrolled) for students in found):
                for person, students in zip(persons, found, strict=True):
                    students.add(min(students) if students else people.add(person))
                    people.update(min(students), person)
                attempt.students = sorted({min(students) for students in found})
    _match_anonymous(attempts, people)


def note_groups(attempts: Attempts, people: People, students: Collection[str]) -> None:
    """Now that a class list has given these students' names, find which of their Canvas files name a group instead."""
    for attempt in attempts.attempts.values():
        if attempt.source == "canvas" and len(attempt.students) == 1 and attempt.students[0] in students:
            attempt.group_name = _canvas_group(attempt, attempt.students[0], people)


def worksheet_teams(connection: Connection, attempts: Attempts, people: People) -> Teams | None:
    """The groups in a worksheet that `roster` has read, if it is no other assignment's and Moodle's folders fit it."""
    waiting = [each for each in attempts.attempts.values() if people.enrolled.isdisjoint(each.students)]
    names = {each.senders[0].name for each in waiting if each.source == "moodle" and not each.ignored}
    stored = stored_teams(connection)
    if attempts.assignment in stored or all(map(attempts.teams.named, names)):
        return None
    taken = {number for teams in stored.values() for number in teams.participants}
    for sheet in stored_sheets(connection, "moodle"):
        if team_columns(sheet) and taken.isdisjoint(person.ids["moodle"] for *_, person in sheet.people()):
            groups = Teams({name: [] for *_, name in listed_teams(sheet, "The worksheet")})
            if all(map(groups.named, names)):
                return teams_in(sheet, "The worksheet", people)
    return None


def _students_by_ids(attempts: Attempts, people: People) -> dict[tuple[str, str], set[str]]:
    """Who each sender that has ids may be, by the LMS and the sender's `_key`."""
    described: dict[str, dict[str, Person]] = defaultdict(dict)
    for attempt in attempts.attempts.values():
        for person in attempt.senders:
            if person.ids:
                described[attempt.source][_key(person)] = person
    return {
        (source, key): students
        for source, persons in described.items()
        for key, students in zip(persons, identify(people, list(persons.values())), strict=True)
    }


def _key(person: Person) -> str:
    """A text that is equal for two descriptions of one sender."""
    return json.dumps([person.ids, "brightspace" in person.ids and person.name], sort_keys=True)


def _team_named(attempt: Attempt, teams: Teams) -> str | None:
    """The team whose name the download has in place of a student's."""
    if not teams.members or len(attempt.submitters) != 1 or attempt.source in ("gradescope", "given"):
        return None
    person = attempt.senders[0]
    if attempt.source == "brightspace" and (team := teams.named(person.name.rpartition(" - ")[0])):
        return team  # The member who handed it in comes after the group.
    return teams.named(person.name) or teams.named(person.ids.get("username", ""))


def _give_to_group(attempt: Attempt, teams: Teams, people: People) -> bool:
    """Give the attempt to its group, or to the one member who is known, if it is a group's."""
    team = _team_named(attempt, teams)
    if attempt.source == "canvas":
        # Canvas puts the group's name beside the id of one member.
        person = attempt.senders[0]
        for student in people.with_id(person):
            group = person.name if team else _canvas_group(attempt, student, people)
            if group and (not team or student in people.enrolled):
                attempt.students, attempt.group_name = [student], group
                return True
    if team is None:
        return False
    person = attempt.senders[0]
    label = person.name if attempt.source in _LABELLED else person.ids.get("username", "")
    if label and people.enrolled.intersection(people.labelled(label)):
        return False  # Team 12 gives way to student 12.
    attempt.students, attempt.group_name = teams.members[team], team
    return True


def _canvas_group(attempt: Attempt, student: str, people: People) -> str:
    """What a file has in place of the student's name, if anything."""
    name = attempt.senders[0].name
    if words(name):
        return "" if people.may_be_called(student, name) else name
    # Canvas drops symbols, which may be all of a group's name. It would have kept a student's Latin letters.
    is_nameless = "anon" not in attempt.entry and re.search("[A-Za-z]", people.names[student])
    return f"unnamed {attempt.entry}" if is_nameless else ""


def _is_anonymous(attempt: Attempt) -> bool:
    return any(ANONYMOUS in person.ids for person in attempt.senders)


def _match_anonymous(attempts: Attempts, people: People) -> None:
    """Give anonymous attempts to their owners. Canvas keeps a file's number once its sender's name is shown."""
    anonymous = list(filter(_is_anonymous, attempts.attempts.values()))
    named = {each.serial: each.students for each in attempts.attempts.values() if not _is_anonymous(each)}
    owners = {each.senders[0].ids[ANONYMOUS]: each.students for each in anonymous if each.students}
    owners |= {each.senders[0].ids[ANONYMOUS]: named[each.serial] for each in anonymous if named.get(each.serial)}
    for attempt in anonymous:
        code = attempt.senders[0].ids[ANONYMOUS]
        if code not in owners and not people.enrolled:
            owners[code] = [people.add(Person(ids={"id": f"anon_{code}"}))]
        if people.enrolled.isdisjoint(attempt.students):
            attempt.students = owners.get(code, [])


def _new_team(attempt: Attempt, people: People) -> list[str]:
    """The students whom a folder's or a notebook's name stands for, who are added if there is no class list."""
    names = team_names(attempt.senders[0].name)
    ambiguous = any(len(people.like(Person(name))) > 1 for name in names)
    if people.enrolled or ambiguous or (attempt.stray and attempt.source == "files"):
        return []
    team = set()
    for name in filter(words, names):
        person = Person(name) if " " in name else Person(ids={"id": name})
        team.update(people.labelled(name) or [people.add(person)])
    return sorted(team)
