"""Put a class list into the gradebook, and record who has left."""

import time
from collections import defaultdict
from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace

from sqlalchemy import Connection

from psetkit.errors import PsetkitError
from psetkit.lms.people import Person, id_key, squashed
from psetkit.lms.sections import section_columns, section_names
from psetkit.lms.sheets import Sheet
from psetkit.records import schema
from psetkit.records.decisions import WHOLE_TERM, SectionChange, decide
from psetkit.records.people import People, identify


@dataclass
class Enrolment:
    """What reading a class list found and changed."""

    lms: str = ""
    """Whose export the list is; empty for a plain list."""
    listed: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    unlisted: list[str] = field(default_factory=list)
    """In the gradebook but not in this list, and not known to have left."""
    left: list[str] = field(default_factory=list)
    returned: list[str] = field(default_factory=list)
    """They had left, and are in this list."""
    sections: dict[str, list[str]] = field(default_factory=dict)
    """By student, if the list has sections."""


def enrol(
    people: People, connection: Connection, sheet: Sheet, file_name: str, *, takes_back: bool = True
) -> Enrolment:
    """Add a list's students. Those already known keep their ids, and with them their work. Nobody leaves."""
    rows = _distinct(sheet, file_name)
    known = identify(people, [person for _, person in rows])
    for (line, person), students in zip(rows, known, strict=True):
        if len(students) > 1:
            raise PsetkitError(
                f"{file_name}, line {line}: {person} could be {' or '.join(sorted(students))}. "
                "Add a column headed id that says which."
            )
    done, by_person = Enrolment(sheet.lms), {}
    for (_, person), students in zip(rows, known, strict=True):
        if students:
            people.update(student := min(students), person, rename=True)
        else:
            done.added.append(student := people.add(person))
        done.listed.append(student)
        by_person[str(person)] = student
    listed, departed = set(done.listed), set(connection.scalars(schema.departed.select()))
    schema.insert(connection, schema.enrolled, [{"student_id": student} for student in listed - people.enrolled])
    people.enrolled |= listed
    done.unlisted = sorted(people.names.keys() - listed - departed)
    if takes_back:
        done.returned = sorted(listed & departed)
        connection.execute(schema.departed.delete().where(schema.departed.c.student_id.in_(done.returned)))
    done.sections = _store_sections(connection, sheet, by_person)
    sheet = replace(sheet, read_at=time.time())
    if sheet.lms == "moodle":  # It has a worksheet for each assignment.
        connection.execute(schema.sheet.insert().values(lms=sheet.lms, content=asdict(sheet)))
    elif sheet.lms:
        for old in stored_sheets(connection, sheet.lms):
            sheet = _with_rows_of(sheet, _without(old, listed, people))
        replace_export(connection, sheet)
    return done


def record_leaving(people: People, connection: Connection, students: Collection[str]) -> list[str]:
    """Record that students have left the class, and return those for whom that is news. Their work is kept."""
    leaving = sorted(set(students) - set(connection.scalars(schema.departed.select())))
    schema.insert(connection, schema.departed, [{"student_id": student} for student in leaving])
    for row in connection.execute(schema.sheet.select().where(schema.sheet.c.lms != "moodle")).all():
        replace_export(connection, _without(Sheet(**row.content), set(leaving), people))
    return leaving


def stored_sheets(connection: Connection, lms: str) -> list[Sheet]:
    """The exports of this LMS that have been read, the newest first."""
    rows = connection.execute(schema.sheet.select().filter_by(lms=lms).order_by(schema.sheet.c.id.desc()))
    return [Sheet(**row.content) for row in rows]


def _store_sections(connection: Connection, sheet: Sheet, by_person: dict[str, str]) -> dict[str, list[str]]:
    """Store the list's sections and any moves between them. A list that has none leaves them as they are."""
    sections: dict[str, list[str]] = defaultdict(list)
    columns, table = section_columns(sheet), schema.sections
    for _, row, person in sheet.people() if columns else ():
        sections[by_person[str(person)]] += [name for column in columns for name in section_names(row[column])]
    moves = [
        SectionChange(student, tuple(old))
        for student, old in connection.execute(table.select())
        if old and set(old) != set(sections.get(student, old))
    ]
    decide(connection, WHOLE_TERM, moves)
    connection.execute(table.delete().where(table.c.student_id.in_(sections)))
    schema.insert(connection, table, [{"student_id": student, "names": names} for student, names in sections.items()])
    return dict(sections)


def replace_export(connection: Connection, sheet: Sheet) -> None:
    """Store the one export that is kept of an LMS's whole gradebook."""
    connection.execute(schema.sheet.delete().filter_by(lms=sheet.lms))
    connection.execute(schema.sheet.insert().values(lms=sheet.lms, content=asdict(sheet)))


def _without(sheet: Sheet, students: set[str], people: People) -> Sheet:
    """An export, less these students' rows."""
    gone = {line for line, _, person in sheet.people() if people.with_id(person) & students}
    kept = [(line, row) for line, row in zip(sheet.lines, sheet.rows, strict=True) if line not in gone]
    return replace(sheet, lines=[line for line, _ in kept], rows=[row for _, row in kept])


def _with_rows_of(sheet: Sheet, old: Sheet) -> Sheet:
    """Add an older export's rows to a newer one, which may hold only a section or a student."""
    by_heading = [dict(zip(old.header, row, strict=True)) for _, row, _ in old.people()]
    more = [[cells.get(heading, "") for heading in sheet.header] for cells in by_heading]
    first = sheet.lines[-1] + 1
    lines = [*sheet.lines, *range(first, first + len(more))]
    # The grades in the rows that are carried over are as old as their export.
    return replace(sheet, rows=sheet.rows + more, lines=lines, read_at=old.read_at if more else sheet.read_at)


def _distinct(sheet: Sheet, file_name: str) -> list[tuple[int, Person]]:
    """A list's students, each once and with their line.

    One in two sections is listed twice, but two never share an id.
    """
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
