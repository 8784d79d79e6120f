"""Tell students their forms: by a public table that does not list the class, and by a private one for the LMS."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from pydantic import BaseModel

from psetkit.errors import first_few
from psetkit.lms.csv_file import Cell, csv_bytes
from psetkit.records.class_forms import Recipient
from psetkit.workflows.public.form_lookup import before_at, codes_of, spelling

CODES_PER_KEY = 2000
"""At most one in so many unknown IDs passes. With fewer, typos would; with many more, guessing finds the class."""
HEADINGS = ("student", "name", "email", "team", "form")
MOST_NAMED = 10


class PublicTable(BaseModel):
    """Forms by a short code of each ID."""

    forms: dict[int, int]


def public_table(students: Sequence[Recipient]) -> PublicTable:
    """Make the table: a code for each ID, which is longer only where it would also fit an ID with another form.

    Countless strangers' IDs have each code. A second, independent code of the same ID would sift them out and list
    the class. So an email shares the code of its part before the @, and every table cuts its codes from one hash.
    """
    known = _forms_by_key(students)
    listed = {key: form for key, form in known.items() if form and ("@" not in key or known[before_at(key)] != form)}
    fewest_bits = (CODES_PER_KEY * len(listed)).bit_length()
    codes = {key: codes_of(key)[fewest_bits:] for key in known}
    fitting: dict[int, set[int | None]] = defaultdict(set)
    for key, form in known.items():
        for code in codes[key]:
            fitting[code].add(form)
    forms = {next(code for code in codes[key] if fitting[code] == {form}): form for key, form in listed.items()}
    return PublicTable(forms=dict(sorted(forms.items())))


def _forms_by_key(students: Sequence[Recipient]) -> dict[str, int | None]:
    """What students may type, with None for whatever could mean two forms. An ID outranks half of an email."""
    whole: dict[str, set[int]] = defaultdict(set)
    halves: dict[str, set[int]] = defaultdict(set)
    for student in students:
        for key in _keys(student):
            whole[key].add(student.form)
            halves[before_at(key)].add(student.form)
    return {key: min(forms) if key and len(forms) == 1 else None for key, forms in (halves | whole).items()}


def _keys(student: Recipient) -> list[str]:
    """The spelling of each ID by which a student may look themselves up."""
    return [spelling(each) for each in (student.id, *student.other_ids)]


def staff_table(students: Sequence[Recipient], columns: Mapping[str, Mapping[int, Sequence[str]]]) -> bytes:
    """A row for each student. Each of the further `columns` holds their form's links or files."""
    rows: list[Sequence[Cell]] = [(*HEADINGS, *columns)]
    for each in students:
        places = (" ".join(column[each.form]) for column in columns.values())
        rows.append((each.id, each.name, each.email, each.team, each.form, *places))
    return csv_bytes(rows)


def notes_on_moves(assignment: str, students: Sequence[Recipient]) -> list[str]:
    """Name the students whose form has changed since the last publishing."""
    if moved := [each.id for each in students if each.earlier_form not in (None, each.form)]:
        return [f"These now get another form of {assignment}, and may hand in either: {first_few(moved, MOST_NAMED)}."]
    return []


def notes_on_lookup(assignment: str, students: Sequence[Recipient]) -> list[str]:
    """Name the students who have no ID by which the public table finds them."""
    known = _forms_by_key(students)
    if lost := [each.id for each in students if not any(known[key] for key in _keys(each))]:
        names = first_few(lost, MOST_NAMED)
        return [f"The page cannot tell these students' IDs apart, so send them their forms of {assignment}: {names}."]
    return []
