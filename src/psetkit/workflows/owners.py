"""Give attempts to students. What could be two people's is given to neither."""

import json
from collections import defaultdict

from psetkit.lms.people import Person, team_names, words
from psetkit.records.attempts import Attempt, Attempts
from psetkit.records.people import People, identify

_LABELLED = ("folders", "files")


def match_attempts(attempts: Attempts, people: People) -> None:
    """Give each unmatched attempt to its owners, if they are clear. A sender's later attempts follow a match."""

    def sender(attempt: Attempt) -> str:
        # Anyone can call a file homework.ipynb.
        return json.dumps([attempt.source, attempt.submitters, attempt.source == "files" and attempt.id])

    settled = {sender(attempt): attempt.students for attempt in attempts.attempts.values() if attempt.students}
    described: dict[str, dict[str, Person]] = defaultdict(dict)
    for attempt in attempts.attempts.values():
        for person in attempt.senders:
            if person.ids:
                described[attempt.source][_key(person)] = person
    known = {
        (source, key): students
        for source, persons in described.items()
        for key, students in zip(persons, identify(people, list(persons.values())), strict=True)
    }
    for attempt in attempts.unmatched():
        persons = attempt.senders
        if sender(attempt) in settled:
            attempt.students = settled[sender(attempt)]
        elif attempt.source in _LABELLED:
            attempt.students = people.labelled(persons[0].name) or _new_team(attempt, people)
        else:
            found = [known[attempt.source, _key(each)] if each.ids else people.like(each) for each in persons]
            # Without a class list, someone unknown is simply new.
            if all(len(students) == 1 or not (students or people.enrolled) for students in found):
                for person, students in zip(persons, found, strict=True):
                    students.add(min(students) if students else people.add(person))
                    people.update(min(students), person)
                attempt.students = sorted({min(students) for students in found})


def _key(person: Person) -> str:
    return json.dumps([person.ids, "brightspace" in person.ids and person.name], sort_keys=True)


def _new_team(attempt: Attempt, people: People) -> list[str]:
    """Without a class list, a folder's or a notebook's name makes the id."""
    names = team_names(attempt.senders[0].name)
    ambiguous = any(len(people.like(Person(name))) > 1 for name in names)
    if people.enrolled or ambiguous or (attempt.stray and attempt.source == "files"):
        return []
    team = set()
    for name in filter(words, names):
        person = Person(name) if " " in name else Person(ids={"id": name})
        team.update(people.labelled(name) or [people.add(person)])
    return sorted(team)
