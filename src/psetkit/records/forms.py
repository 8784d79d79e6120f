"""Which form of an assignment each student gets, and the record of those that they have been sent to."""

import hashlib
import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count

from sqlalchemy import Connection

from psetkit.course.settings import EACH, FormCount, Settings
from psetkit.records import schema
from psetkit.records.teams import Teams

EVERYONE = ""
"""In place of a student's id, where an assignment was published without forms."""


@dataclass(frozen=True)
class Group:
    """A team, or a student who is in none."""

    name: str
    members: tuple[str, ...]


@dataclass(frozen=True)
class GivenForms:
    """What `publish` has sent students to."""

    history: dict[str, list[int]] = field(default_factory=dict)
    """By student, with their present form last."""
    out_of: int = 0
    """How many forms there were at the last publishing."""

    def of(self, student: str) -> int | None:
        """The form that a student was last given; None if they were given none."""
        return self.history[student][-1] if student in self.history else None

    def ever(self, students: Sequence[str]) -> tuple[int, ...]:
        """Every form that any of a submission's owners was sent to, each one's latest first."""
        return tuple(dict.fromkeys(form for each in (*students, EVERYONE) for form in self.history.get(each, [])[::-1]))

    def is_anothers(self, form: int, students: Sequence[str]) -> bool:
        """Whether none of a submission's owners was ever sent to this form. Never so for one who was given none."""
        if not all(student in self.history for student in students):
            return False
        return all(form not in self.history.get(each, ()) for each in (*students, EVERYONE))

    def after(self, forms: dict[str, int], out_of: int = 0) -> "GivenForms":
        """The record once these have been given. The page sends to form 1 anyone whom it does not list."""
        history = {student: each if 1 in each else [1, *each] for student, each in self.history.items()}
        for student, form in forms.items():
            earlier = self.history.get(student, [1] if self.history else [])
            history[student] = [*(each for each in earlier if each != form), form]
        return GivenForms(history, out_of or self.out_of)


def given_forms(connection: Connection, assignment: str) -> GivenForms:
    rows = connection.execute(schema.forms_given.select().filter_by(assignment=assignment)).all()
    return GivenForms({row.student_id: row.forms for row in rows}, rows[0].out_of if rows else 0)


def write_given_forms(connection: Connection, assignment: str, given: GivenForms) -> None:
    connection.execute(schema.forms_given.delete().filter_by(assignment=assignment))
    common = {"assignment": assignment, "out_of": given.out_of}
    rows = [common | {"student_id": each, "forms": forms} for each, forms in given.history.items()]
    schema.insert(connection, schema.forms_given, rows)


def groups_of(students: Iterable[str], teams: Teams) -> list[Group]:
    """The teams, and each student who is in none as a group of one."""
    members: dict[str, list[str]] = defaultdict(list)
    for student in sorted(students):
        team = teams.name_of(student)
        members[f"team {team}" if team else f"student {student}"].append(student)
    return [Group(name, tuple(each)) for name, each in members.items()]


def allot(settings: Settings, assignment: str, groups: Sequence[Group], given: GivenForms) -> dict[str, int]:
    """Each student's form. A group keeps the form that most of its members were given, or else draws lots.

    When the number of forms changes, only those move whose form has gone, or whose lot falls on a new one.
    """
    wanted = settings.of(assignment).forms

    def lot(group: Group) -> bytes:
        identity = [settings.numbers, settings.numbers_of(assignment), assignment, group.name]
        return hashlib.sha256(json.dumps(identity).encode()).digest()

    in_order = sorted(groups, key=lot)
    forms = _kept(in_order, given, wanted)
    held = {each[-1] for student, each in given.history.items() if student != EVERYONE}
    unused = (form for form in count(1) if form not in held)
    for group in in_order:
        if wanted == EACH:
            forms[group] = forms.get(group) or next(unused)
        elif (drawn := _drawn(lot(group), wanted)) > given.out_of or group not in forms:
            forms[group] = drawn
    return {student: forms[group] for group in groups for student in group.members}


def _drawn(lot: bytes, forms: int) -> int:
    """The form that a lot gives, by a jump consistent hash: adding a form moves only the share that it takes."""
    generator, form = random.Random(lot), 1
    while (following := int(form / (1 - generator.random())) + 1) <= forms:
        form = following
    return form


def _kept(groups: Sequence[Group], given: GivenForms, wanted: FormCount) -> dict[Group, int]:
    """The forms that groups keep. With one form each, a team that has split leaves its form to the larger part."""
    claims = [
        (holders, group, form)
        for group in groups
        for form, holders in Counter(map(given.of, group.members)).items()
        if form is not None and (wanted == EACH or form <= wanted)
    ]
    kept: dict[Group, int] = {}
    taken: set[int] = set()
    for _, group, form in sorted(claims, key=lambda claim: -claim[0]):
        if group not in kept and not (wanted == EACH and form in taken):
            kept[group] = form
            taken.add(form)
    return kept
