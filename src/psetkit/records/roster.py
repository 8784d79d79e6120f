"""Put a class list into the gradebook."""

from dataclasses import asdict, dataclass

from sqlalchemy import Connection

from psetkit.errors import PsetkitError
from psetkit.lms.people import Person, id_key, squashed
from psetkit.lms.sheets import Sheet
from psetkit.records import schema
from psetkit.records.people import People, identify


@dataclass(frozen=True)
class Enrolment:
    lms: str
    """Whose export the list is; empty for a plain list."""
    listed: list[str]
    added: list[str]
    unlisted: list[str]
    """In the gradebook but not in this list. They are kept."""


def enrol(
    people: People, connection: Connection, sheet: Sheet, file_name: str, *, whole_class: bool = True
) -> Enrolment:
    """Add a list's students. Those already known keep their ids, and with them their work."""
    rows = _distinct(sheet, file_name)
    known = identify(people, [person for _, person in rows])
    for (line, person), students in zip(rows, known, strict=True):
        if len(students) > 1:
            raise PsetkitError(
                f"{file_name}, line {line}: {person} could be {' or '.join(sorted(students))}. "
                "Add a column headed id that says which."
            )
    listed, added = [], []
    for (_, person), students in zip(rows, known, strict=True):
        if students:
            people.update(student := min(students), person, rename=True)
        else:
            added.append(student := people.add(person))
        listed.append(student)
    if new := set(listed) - people.enrolled:
        connection.execute(schema.enrolled.insert(), [{"student_id": student} for student in new])
        people.enrolled |= new
    if whole_class:
        connection.execute(schema.departed.delete())
    if whole_class and (left := people.enrolled - set(listed)):
        connection.execute(schema.departed.insert(), [{"student_id": student} for student in left])
    if sheet.lms:
        table = schema.sheet
        # Moodle has a worksheet for each assignment; elsewhere the newest export replaces the last.
        if sheet.lms != "moodle":
            connection.execute(table.delete().filter_by(lms=sheet.lms))
        connection.execute(table.insert().values(lms=sheet.lms, content=asdict(sheet)))
    return Enrolment(sheet.lms, listed, added, sorted(people.names.keys() - set(listed)))


def stored_sheets(connection: Connection, lms: str) -> list[Sheet]:
    """The exports of this LMS that have been read, the newest first."""
    rows = connection.execute(schema.sheet.select().filter_by(lms=lms).order_by(schema.sheet.c.id.desc()))
    return [Sheet(**row.content) for row in rows]


def _distinct(sheet: Sheet, file_name: str) -> list[tuple[int, Person]]:
    """A student in two sections is listed twice, but two students never share an id."""
    rows: list[tuple[int, Person]] = []
    seen: dict[tuple[str, str], tuple[int, Person]] = {}
    for line, _, person in sheet.people():
        keys = [(kind, id_key(value)) for kind, value in person.ids.items()] or [("name", squashed(person.name))]
        key = next((key for key in keys if key in seen), None)
        if key is None:
            rows.append((line, person))
            seen |= dict.fromkeys(keys, (line, person))
        elif seen[key][1] != person or not person.ids:
            raise PsetkitError(
                f"{file_name}, lines {seen[key][0]} and {line}: {seen[key][1]} and {person} have the same {key[0]}. "
                "Give each student an id of their own."
            )
    return rows
