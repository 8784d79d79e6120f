"""Say who works with whom, for the term or for some assignments."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from psetkit.course.folder import Course
from psetkit.errors import PsetkitError
from psetkit.lms.sheets import Sheet, read_sheet
from psetkit.lms.team_lists import team_columns
from psetkit.lms.team_rows import by_student
from psetkit.records.attempts import Attempts
from psetkit.records.circumstances import class_due_date
from psetkit.records.gradebook import Connection, Gradebook
from psetkit.records.ledger import read_students, read_submissions
from psetkit.records.people import People
from psetkit.records.roster import enrol
from psetkit.records.teams import DEFAULT_GROUP, TERM, Teams, stored_teams, teams_for, teams_in, write_teams
from psetkit.workflows.intake.collecting import collect


@dataclass(frozen=True)
class Teamwork:
    """The teams as `teams` left them."""

    teams: dict[str, Teams]
    """By assignment."""
    students: list[str]
    """Those who are in the class."""
    kept: list[str]
    """The assignments that a new list for the term did not reach."""
    changed: dict[str, list[str]]
    """By assignment, the students whose folders now hold something else."""


def teams(
    course: Course,
    file: str | Path | None = None,
    *,
    assignments: Sequence[str] = (),
    solo: Sequence[str] = (),
    alone: Sequence[str] = (),
    sheet: str | None = None,
    column: str | None = None,
) -> Teamwork:
    """Read teams for the term or some `assignments`, make others `solo`, or take students out to work `alone`."""
    assignments, solo, alone = ([each] if isinstance(each, str) else each for each in (assignments, solo, alone))
    for name in (*assignments, *solo):
        course.master_paths(name)
    if alone and not assignments:
        raise PsetkitError("--alone needs the assignment: add --for A. For the rest of the term, read a new list.")
    if both := set(assignments) & set(solo):
        raise PsetkitError(f"{min(both)} is given to both --for and --solo.")
    table = read_sheet(Path(file), sheet, fits=team_columns, reshape=by_student) if file else None
    with Gradebook(course) as gradebook, gradebook.writing() as connection:
        people, kept = People(connection, course, course.assignments()), []
        listed = _read(connection, people, table, Path(file).name, column) if table and file else None
        before = {name: teams_for(connection, name) for name in course.assignments()}
        for name in solo:
            write_teams(connection, name, Teams())
        if listed and not assignments:
            for_term = listed.without(listed.members.get(DEFAULT_GROUP, ()))
            kept = [name for name in _set_for_term(connection, course, for_term) if name not in solo]
        for name in assignments:
            chosen = listed or (before[name] if alone else teams_for(connection, TERM))
            if not chosen.members:
                raise PsetkitError(f"No teams are known for {name}. Give their list as FILE.")
            write_teams(connection, name, chosen.with_apart({people.one(typed) for typed in alone}))
        after = {name: teams_for(connection, name) for name in before}
        students = [each.id for each in read_students(connection).values() if each.is_enrolled and not each.has_left]
        collected = [name for name in after if after[name] != before[name] and _has_work(connection, course, name)]
    return Teamwork(after, sorted(students), kept, {name: collect(course, name).changed for name in collected})


def _read(connection: Connection, people: People, table: Sheet, file_name: str, column: str | None) -> Teams:
    """The teams in a list. Its students are enrolled if there is no class list yet, or if it is Moodle's."""
    if not people.enrolled or table.lms == "moodle":
        enrol(people, connection, table, file_name, takes_back=False)
    listed = teams_in(table, file_name, people, column)
    if not listed.members:
        raise PsetkitError(f"{file_name} puts nobody in a team.")
    return listed


def _set_for_term(connection: Connection, course: Course, listed: Teams) -> list[str]:
    """Replace the term's teams, except in assignments that were done before them. Returns those."""
    stored, kept = stored_teams(connection), []
    old = stored.get(TERM, Teams())
    for name in course.assignments():
        if name not in stored and old.members != listed.members and _is_past(connection, course, name, old, listed):
            write_teams(connection, name, stored.setdefault(name, old))
        if name in stored and stored[name].members != listed.members:
            kept.append(name)
    write_teams(connection, TERM, listed)
    return kept


def _is_past(connection: Connection, course: Course, assignment: str, old: Teams, new: Teams) -> bool:
    """Whether an assignment was done before a new list. A first list also reaches work that is waiting for it."""
    if old.members:
        due = class_due_date(connection, course, assignment)
        return _has_work(connection, course, assignment) or bool(due and due < datetime.now(UTC))
    attempts = Attempts(connection, assignment)
    senders = [sender.name for each in attempts.unmatched() for sender in each.senders]
    is_waiting = attempts.unknown_groups or any(map(new.named, senders))
    return bool(read_submissions(connection, assignment)) and not is_waiting


def _has_work(connection: Connection, course: Course, assignment: str) -> bool:
    return bool(Attempts(connection, assignment).attempts or course.students_who_submitted(assignment))
