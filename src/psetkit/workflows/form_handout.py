"""Tell students their forms: by a public table that does not list the class, and by a private one for the LMS."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count

from pydantic import BaseModel

from psetkit.lms.csv_file import Cell, csv_bytes
from psetkit.records.class_forms import Recipient
from psetkit.workflows.form_lookup import code_of, spelling

CODES_PER_KEY = 2000
"""One in so many unknown IDs passes for a student's. With fewer, typos would; with more, guessing finds the class."""
HEADINGS = ("student", "name", "email", "team", "form")
MOST_NAMED = 10


class PublicTable(BaseModel):
    """Forms by a short code of each ID and email."""

    forms: dict[str, int]
    salt: str
    size: int


def public_table(assignment: str, students: Sequence[Recipient]) -> PublicTable:
    keys = _forms_by_key(students)
    size = CODES_PER_KEY * max(len(keys), 1)
    for attempt in count():
        forms: dict[str, int] = {}
        salt = f"{assignment} {attempt}"
        if all(forms.setdefault(code_of(key, salt, size), form) == form for key, form in keys.items()):
            break
        size += size // 20  # In a very large class, no salt would keep every two students apart.
    return PublicTable(forms=dict(sorted(forms.items())), salt=salt, size=size)


def _forms_by_key(students: Sequence[Recipient]) -> dict[str, int]:
    """What students may type. An ID outranks half of an email, and whatever could mean two forms is left out."""
    whole: dict[str, set[int]] = defaultdict(set)
    halves: dict[str, set[int]] = defaultdict(set)
    for student in students:
        for key in _keys(student):
            whole[key].add(student.form)
            if "@" in key:
                halves[key.partition("@")[0]].add(student.form)
            elif not student.email:
                halves[f"{key}@"].add(student.form)
    return {key: min(forms) for key, forms in (halves | whole).items() if key and len(forms) == 1}


def _keys(student: Recipient) -> list[str]:
    return [spelling(each) for each in (student.id, *student.other_ids)]


def staff_table(students: Sequence[Recipient], columns: Mapping[str, Mapping[int, Sequence[str]]]) -> bytes:
    """A row for each student. Each of the further `columns` holds their form's links or files."""
    rows: list[Sequence[Cell]] = [(*HEADINGS, *columns)]
    for each in students:
        places = (" ".join(column[each.form]) for column in columns.values())
        rows.append((each.id, each.name, each.email, each.team, each.form, *places))
    return csv_bytes(rows)


def notes_on_moves(assignment: str, students: Sequence[Recipient]) -> list[str]:
    if moved := [each.id for each in students if each.earlier_form not in (None, each.form)]:
        return [f"These now get another form of {assignment}, and may hand in either: {_some(moved)}."]
    return []


def notes_on_lookup(assignment: str, students: Sequence[Recipient]) -> list[str]:
    known = _forms_by_key(students)
    if lost := [each.id for each in students if not any(key in known for key in _keys(each))]:
        return [
            f"The page cannot tell these students' IDs apart, so send them their forms of {assignment}: {_some(lost)}."
        ]
    return []


def _some(students: Sequence[str]) -> str:
    rest = len(students) - MOST_NAMED
    return ", ".join(students[:MOST_NAMED]) + (f" and {rest} more" if rest > 0 else "")
