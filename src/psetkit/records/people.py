"""Find the student whom an LMS means: by id first, then by name, and never by choosing between two."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

import sqlalchemy as sql
from sqlalchemy import Connection

from psetkit.course.folder import Course
from psetkit.errors import PsetkitError, did_you_mean
from psetkit.lms.people import Person, id_key, name_keys, squashed, team_names, words
from psetkit.records import schema
from psetkit.records.stock import nbgrader_tables

INTERNAL = ("canvas", "moodle", "brightspace")
"""Numbers that mean something only inside one LMS. The other kinds of id are the institution's."""
CHANGING = ("moodle", "brightspace")
"""One student can have several of these, and a team's can equal a student's."""
PREFERRED = ("id", "username", "number", "email", *INTERNAL)
"""Which kind a new student's id is made from."""

_SHORTEST_PART = 4
_LONGEST_ID = 60
_MOST_WORDS_IN_A_NAME = 8
_FILLER = re.compile(r"copy|of|final|submission|solutions?|team|group|v?\d{1,2}")


class People:
    """The gradebook's students, within one transaction."""

    def __init__(self, connection: Connection, course: Course, assignments: Iterable[str] = ()) -> None:
        """Index the students, counting those with only a folder in submitted/ for one of `assignments`."""
        self._table, self._connection = nbgrader_tables.student, connection
        self.names: dict[str, str] = {}
        self.ids: dict[str, dict[str, str]] = defaultdict(dict)
        self.enrolled: set[str] = set(connection.scalars(schema.enrolled.select()))
        self._by_id: dict[tuple[str, str], tuple[str, str]] = {}
        self._by_handle: dict[str, set[str]] = defaultdict(set)
        self._by_name: dict[str, set[str]] = defaultdict(set)
        self._by_mailbox: dict[str, set[str]] = defaultdict(set)
        self._stored = set()
        for row in connection.execute(self._table.select()).all():
            self._stored.add(row.id)
            self._index(row.id, Person(f"{row.first_name or ''} {row.last_name or ''}".strip()))
            self._index(row.id, Person(ids={"email": row.email} if row.email else {}))
        for assignment in assignments:
            for student in course.students_who_submitted(assignment):
                self._index(student, Person())
        for row in connection.execute(schema.identity.select()):
            if row.student_id in self.names:
                self._index(row.student_id, Person(row.name, {row.kind: row.value}))

    def with_id(self, person: Person) -> set[str]:
        """The students who have one of this person's ids."""
        found = set()
        for kind, value in person.ids.items():
            student, name = self._by_id.get((kind, id_key(value)), (None, ""))
            if student and (kind not in CHANGING or _may_be_same(name, person.name)):
                found.add(student)
            elif kind not in INTERNAL:
                # A student who is filed under an LMS's number does not own that number anywhere else.
                filed = {self._by_id.get((lms, id_key(value)), ("", ""))[0] for lms in INTERNAL}
                others = {each for each in filed if not _may_be_same(self.names.get(each, ""), person.name)}
                found |= {
                    each for each in self._by_handle[id_key(value)] - others if not self._differs(each, {kind: value})
                }
        return found

    def like(self, person: Person) -> set[str]:
        """The students who have this name and no id that rules them out. A likeness of ids tells namesakes apart."""
        named = {student for key in name_keys(person.name) for student in self._by_name[key]}
        alike = set()
        for value in person.ids.values():
            key = id_key(value.partition("@")[0])
            alike |= self._by_handle[key] | (set() if "@" in value else self._by_mailbox[key])
        internal = all(kind in INTERNAL for kind in person.ids)
        alike = {each for each in alike if each in named or not self.names[each] or not (person.name or internal)}
        return {student for student in alike or named if not self._differs(student, person.ids)}

    def matching(self, person: Person) -> set[str]:
        """The students whom a person may be: by id, or failing that by name."""
        return self.with_id(person) or self.like(person)

    def in_list(self, person: Person) -> set[str]:
        """Whom a row of a list means. A column of names may hold ids or email addresses."""
        return self.matching(person) or set(self.labelled(person.name if not person.ids else ""))

    def may_be_called(self, student: str, name: str) -> bool:
        """Whether this is one of the student's names, or there is none to compare."""
        return not (squashed(name) and self.names[student]) or student in self._by_name[squashed(name)]

    def may_take(self, student: str, person: Person) -> bool:
        """Whether the person's ids can become the student's: not if they have others, or a namesake has these."""
        owners = (self.with_id(person) - {student}) & self.enrolled
        rightful = any(_may_be_same(self.names[owner], person.name) for owner in owners)
        return bool(person.ids) and not rightful and not self._differs(student, person.ids)

    def labelled(self, label: str) -> list[str]:
        """The student or team that a folder or file is named after; nobody unless all of the name fits."""
        if len(whole := self._called(label)) == 1:
            return list(whole)
        members = [self._spelled_out(name) for name in team_names(label)]
        return sorted({student for each in members for student in each}) if all(members) else []

    def one(self, typed: str) -> str:
        """The student whom a TA means by an id, an email address or a full name."""
        found = {typed} if typed in self.names else self._called(typed)
        if len(found) > 1:
            raise PsetkitError(f"{typed} could be {' or '.join(sorted(found))}. Give the id.")
        if not found:
            offer = did_you_mean(typed, self.names) or " `psetkit roster FILE` adds students."
            raise PsetkitError(f"There is no student {typed}.{offer}")
        return found.pop()

    def add(self, person: Person) -> str:
        """Add a student, and return an id that is safe as a folder's name even where case is ignored."""
        kind = next((kind for kind in PREFERRED if kind in person.ids), "")
        given = person.ids[kind].partition("@")[0] if kind else "-".join(words(person.name))
        stem = re.sub(r"[^\w.-]+", "-", given)[:_LONGEST_ID].strip(".-") or "student"
        student, number = stem, 1
        while any(id_key(each) == id_key(student) for each in self._by_handle[id_key(student)]):
            student = f"{stem}-{(number := number + 1)}"
        self.update(student, person)
        return student

    def update(self, student: str, person: Person, *, rename: bool = False) -> None:
        """Remember this person's ids as the student's, and their name if we have none."""
        if student not in self._stored:
            self._connection.execute(self._table.insert(), {"id": student})
            self._stored.add(student)
        columns = {"email": person.ids["email"]} if "email" in person.ids else {}
        if person.name and (rename or not self.names.get(student)):
            first, last = person.first_and_last
            columns |= {"first_name": first, "last_name": last}
        if columns:
            self._connection.execute(self._table.update().filter_by(id=student).values(columns))
        table = schema.identity
        for kind, value in person.ids.items():
            if self._by_id.get((kind, id_key(value))) != (student, person.name):
                self._connection.execute(sql.delete(table).filter_by(kind=kind, value=value))
                row = {"kind": kind, "value": value, "student_id": student, "name": person.name}
                self._connection.execute(table.insert(), row)
        self._index(student, person)

    def _index(self, student: str, person: Person) -> None:
        self.names[student] = self.names.get(student) or person.name
        self._by_handle[id_key(student)].add(student)
        for key in name_keys(person.name):
            self._by_name[key].add(student)
        for kind, value in person.ids.items():
            self.ids[student][kind] = value
            self._by_id[kind, id_key(value)] = student, person.name
            if kind not in INTERNAL:
                self._by_handle[id_key(value)].add(student)
            if "@" in value:
                self._by_mailbox[id_key(value.partition("@")[0])].add(student)

    def _differs(self, student: str, ids: dict[str, str]) -> bool:
        """Whether the student has another id of one of these kinds."""
        own = self.ids[student]
        return any(id_key(own.get(kind, value)) != id_key(value) for kind, value in ids.items() if kind not in CHANGING)

    def _called(self, text: str) -> set[str]:
        """The students who have this text as an id, a name or the first part of an email address."""
        return set(self._by_handle[id_key(text)] or self._by_name[squashed(text)] or self._by_mailbox[id_key(text)])

    def _spelled_out(self, text: str) -> list[str]:
        """The students whose ids and names, one after another, make up the text."""
        if len(whole := self._called(text)) == 1:
            return list(whole)
        found: list[str] = []
        pieces, unsure = re.findall(r"[^\s_,-]+", text), []
        while pieces:
            for length in range(min(len(pieces), _MOST_WORDS_IN_A_NAME), 0, -1):
                # A short number after a name is a version, even if it is also someone's id.
                filler = length == 1 and _FILLER.fullmatch(pieces[0].casefold())
                if students := set() if filler else self._called("-".join(pieces[:length])):
                    break
            if not students and not filler:
                return []
            if len(students) > 1:
                unsure.append(students)
            else:
                found += students
            pieces = pieces[length:]
        return found if all(students.intersection(found) for students in unsure) else []


def identify(people: People, persons: list[Person]) -> list[set[str]]:
    """Who each of these different people could be. A name that fits two of them identifies neither."""
    by_id = [people.with_id(person) for person in persons]
    taken = {student for students in by_id for student in students}
    found = [students or people.like(person) - taken for person, students in zip(persons, by_id, strict=True)]
    claims = Counter(student for students in found for student in students)
    return [
        students if certain or all(claims[student] == 1 for student in students) else set()
        for students, certain in zip(found, by_id, strict=True)
    ]


def _may_be_same(one: str, other: str) -> bool:
    """Whether two names may be one person's: one is empty, or holds the other."""
    shorter, longer = sorted((one, other), key=lambda name: len(squashed(name)))
    # Nearly every name holds that of a group called "A".
    return not squashed(shorter) or any(
        key == squashed(longer) or (len(key) >= _SHORTEST_PART and key in squashed(longer))
        for key in name_keys(shorter)
    )
