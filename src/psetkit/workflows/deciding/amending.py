"""Record what staff decide: extensions, remedies, repairs, choices of notebook, and settled doubts."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from psetkit.course.folder import Course
from psetkit.course.settings import END_OF_DAY, as_deadline
from psetkit.course.submissions import digest_of, is_notebook, submitted_files
from psetkit.errors import PsetkitError, did_you_mean
from psetkit.grading.result import Doubt
from psetkit.lms.people import Person
from psetkit.lms.times import read_time
from psetkit.notebooks.reading import read_notebook
from psetkit.records.attempts import Attempts
from psetkit.records.book import DoubtGroup, changing, class_grades, reading, work_out
from psetkit.records.decisions import (
    ConfirmedKey,
    Extension,
    NotebookChoice,
    Remedy,
    RemedyKind,
    Repair,
    Settlement,
    decide,
    withdraw,
)
from psetkit.records.given_out import add_given_out
from psetkit.records.gradebook import Connection, Gradebook
from psetkit.records.grades import Grade
from psetkit.records.key_alerts import confirmations, key_alerts
from psetkit.records.ledger import read_ledger
from psetkit.records.people import People
from psetkit.records.questions import question_called
from psetkit.records.stock import mirror

LONGEST_EXTENSION_DAYS = 1000


def extend(
    course: Course,
    assignment: str,
    *students: str,
    until: str | datetime | None = None,
    days: float | None = None,
    excuse: bool = False,
    waive: bool = False,
    note: str = "",
    shorten: bool = False,
    clear: bool = False,
) -> list[Grade]:
    """Add an extension, an excusal or a waiver to what each student has, or with `clear` start afresh."""
    if (until and days) or not (until or days or excuse or waive or clear or note):
        raise PsetkitError("Say what to record: either --days N or --until TIME, or --excuse, --waive or --clear.")
    course.master_paths(assignment)
    with Gradebook(course) as gradebook:
        with gradebook.writing() as connection:
            people = People(connection, course, [assignment])
            chosen = sorted({people.one(typed) for typed in students})
            for student in chosen:
                people.update(student, Person())
            before = work_out(connection, course, assignment, chosen[0] if len(chosen) == 1 else None)
            for grade in (before.grades[student] for student in chosen):
                student = grade.student.id
                new = replace(Extension(student) if clear else grade.extension, id=0, at=datetime.now(UTC))
                new = replace(new, excused=excuse or new.excused, waived=waive or new.waived, note=note or new.note)
                if due := _new_due_date(course, grade, until, days, may_shorten=shorten or clear):
                    new = replace(new, due=due, adds_to_accommodation=bool(days))
                decide(connection, assignment, [new])
                if clear and (submission := before.circumstances.submissions.get(student)):
                    mirror.clear_extension(connection, submission.id)
        del before  # A large class's grades should not be held twice.
        after = class_grades(gradebook, assignment, to_mirror=True)
    return [after.grades[student] for student in chosen]


def remedy(
    course: Course,
    assignment: str,
    question: str,
    action: str,
    *,
    student: str | None = None,
    part: int | None = None,
    unconfined: bool = False,
) -> list[Remedy]:
    """Make up for a flawed question. `action` is "full marks", "drop", "undo", or "accept" a `student`'s answer.

    Accepting an answer, or undoing that, leaves the class's results stale until it is graded again.
    """
    course.master_paths(assignment)
    if action not in (*RemedyKind, "undo"):
        raise PsetkitError(f"{action!r} is not a remedy. They are {', '.join(RemedyKind)} and undo.")
    if action == RemedyKind.ACCEPT and not student:
        raise PsetkitError("Name the student whose answer is to be accepted.")
    with course.lock(assignment), Gradebook(course) as gradebook:
        with reading(gradebook, assignment) as connection:
            ledger = read_ledger(connection, assignment, students=[student or ""])
        found = question_called(question, ledger.questions)
        if action == "undo":
            if not (ledger.remedies(found) or confirmations(ledger, found)):
                raise PsetkitError(f"{found.name} has no remedy to undo.")
            remedies = []
        elif action == RemedyKind.ACCEPT:
            from psetkit.workflows.deciding.accepting import answers_to_accept  # It imports the grader, which is slow.

            remedies = answers_to_accept(course, ledger, found, student or "", part, unconfined=unconfined)
        else:
            remedies = [Remedy(found.id, RemedyKind(action))]
        with changing(gradebook, assignment) as connection:
            if action == "undo":
                withdraw(connection, [*ledger.remedies(found), *confirmations(ledger, found)])
            decide(connection, assignment, remedies)
        return remedies


def confirm_key(course: Course, assignment: str, question: str) -> None:
    """End the alert that a question's key may be wrong, for as long as that key stays as it is. No score changes."""
    course.master_paths(assignment)
    with Gradebook(course) as gradebook, changing(gradebook, assignment) as connection:
        grades = work_out(connection, course, assignment)
        found = question_called(question, grades.ledger.questions)
        if not (alert := next((each for each in key_alerts(grades) if each.question.id == found.id), None)):
            raise PsetkitError(f"There is no alert about the key of {found.name}.")
        keys = sorted({key for each in alert.agreements for key in each.keys})
        decide(connection, assignment, [ConfirmedKey(found.id, label, key) for label, key in keys])


def repair(
    course: Course, assignment: str, student: str, old: str, new: str, note: str, deduction: float = 0.0
) -> None:
    """Replace text that occurs once in a student's code, from the next grading on. It applies to their team too."""
    if not (old and note and 0 <= deduction < math.inf):
        raise PsetkitError("A repair needs the text to replace and a note, and deducts a positive number or nothing.")
    files = _files_of(course, assignment, student)
    with course.lock(assignment), Gradebook(course) as gradebook, gradebook.writing() as connection:
        ledger, digest = read_ledger(connection, assignment, students=[student]), digest_of(files)
        earlier = [(each.old, each.new) for each in ledger.decided(Repair, student, digest)]
        notebooks = [read_notebook(name, files[name]).repaired(earlier) for name in filter(is_notebook, files)]
        count = sum(cell.source.count(old) for each in notebooks for cell in each.cells if cell.can_be_repaired)
        if count != 1:
            advice = "Copy it exactly." if count == 0 else "Give more of the line, so that it is clear which is meant."
            raise PsetkitError(f"{old!r} occurs {count} times in {student}'s code, not once. {advice}")
        team = _team(connection, assignment, student)
        decide(connection, assignment, [Repair(team, digest, old, new, note, deduction)])


def undo_repairs(course: Course, assignment: str, student: str) -> None:
    """Withdraw a student's repairs and their deductions, from the next grading on."""
    with course.lock(assignment), Gradebook(course) as gradebook, gradebook.writing() as connection:
        if not (repairs := read_ledger(connection, assignment, students=()).decided(Repair, student)):
            raise PsetkitError(f"{student} has no repair of {assignment} to undo.")
        withdraw(connection, repairs)


def choose_notebook(course: Course, assignment: str, student: str, *notebooks: str) -> None:
    """Say which of several copies in a student's attempt is meant, from the next grading on."""
    files = _files_of(course, assignment, student)
    for name in notebooks:
        if name not in files or not is_notebook(name):
            raise PsetkitError(f"{student} has no notebook {name}, only {', '.join(filter(is_notebook, files))}.")
    with course.lock(assignment), Gradebook(course) as gradebook, gradebook.writing() as connection:
        ledger, digest = read_ledger(connection, assignment, students=[student]), digest_of(files)
        withdraw(connection, ledger.decided(NotebookChoice, student, digest))
        team = _team(connection, assignment, student)
        decide(connection, assignment, [NotebookChoice(team, digest, name) for name in notebooks])


def settle(course: Course, assignment: str, group: str, students: Sequence[str] = (), *, who: str = "") -> DoubtGroup:
    """Let the scores stand as they are in a group of doubts, or in some students' part of it. Returns that part."""
    course.master_paths(assignment)
    with Gradebook(course) as gradebook:
        with changing(gradebook, assignment) as connection:
            grades = work_out(connection, course, assignment)
            groups = {each.name: each for each in grades.doubt_groups()}
            if group not in groups:
                offer = f"Its groups are {', '.join(groups)}." if groups else "It has none."
                raise PsetkitError(f"{assignment} has no open doubts called {group}. {offer}")
            found = groups[group]
            if outside := [each for each in students if each not in found.students]:
                raise PsetkitError(f"{outside[0]} is not in {group}.{did_you_mean(outside[0], found.students)}")
            meant = {member for student in students or found.students for member in grades.ledger.team(student)}
            found.cases[:] = [case for case in found.cases if case[0].student.id in meant]
            _settle(connection, assignment, found.cases, who)
        class_grades(gradebook, assignment, to_mirror=True)
    return found


def accept_falls(gradebook: Gradebook, assignment: str, students: Collection[str] | None) -> None:
    """Let every held grade fall, or those of some students."""
    with gradebook.writing() as connection:
        grades = work_out(connection, gradebook.course, assignment)
        cases = [(grade, doubt) for grade in grades for doubt in grade.doubts if doubt.kind.is_fall]
        _settle(connection, assignment, [case for case in cases if not students or case[0].student.id in students], "")


def _settle(connection: Connection, assignment: str, cases: list[tuple[Grade, Doubt]], who: str) -> None:
    """Record that the scores stand despite these doubts. A held grade is settled by accepting its lower score."""
    for grade, doubt in cases:
        student = grade.student.id
        if doubt.kind.is_fall:
            add_given_out(connection, assignment, {student: grade.recorded_as(grade.earned)}, accepted=True)
        else:
            digest = grade.result.digest if grade.result else ""
            decide(connection, assignment, [Settlement((student,), digest, doubt.text, who)])


def _new_due_date(
    course: Course, grade: Grade, until: str | datetime | None, days: float | None, *, may_shorten: bool
) -> datetime | None:
    """The date to record. Days count from the student's section's date, and an accommodation's come on top."""
    settings, student, lateness = course.settings, grade.student.id, grade.lateness
    usual, had = lateness.usual_due, lateness.due
    if days is not None and not 0 < days <= LONGEST_EXTENSION_DAYS:
        raise PsetkitError(f"An extension is of more than 0 days, and at most {LONGEST_EXTENSION_DAYS}.")
    if days:
        if not usual:
            raise PsetkitError("The assignment has no due date to add days to. Use --until.")
        due = settings.days_after(usual, days)
        in_effect = settings.days_after(due, lateness.accommodation)
    elif until:
        try:
            moment = read_time(str(until), settings.zone, bare_day=END_OF_DAY)
        except ValueError as error:
            raise PsetkitError(f"{until!r} {error}.") from None
        due = in_effect = as_deadline(moment.astimezone(settings.zone), until).astimezone(UTC)
    else:
        return None
    if usual and in_effect < (anyway := settings.days_after(usual, lateness.accommodation)):
        whose = f"{student}'s" if lateness.section or lateness.accommodation else "the class's"
        raise PsetkitError(f"{settings.local(due)} is before {whose} due date, {settings.local(anyway)}.")
    if had and in_effect < had and not may_shorten:
        raise PsetkitError(
            f"{student} already has until {settings.local(had)}, so nothing was recorded. "
            f"To bring that forward to {settings.local(in_effect)}, add --shorten."
        )
    return due


def _files_of(course: Course, assignment: str, student: str) -> dict[str, bytes]:
    course.require_submitted(assignment, [student])
    return submitted_files(course, assignment, student)


def _team(connection: Connection, assignment: str, student: str) -> tuple[str, ...]:
    """All who own the student's attempt, even if their own deadlines have put another in place."""
    attempts = Attempts(connection, assignment)
    chosen = attempts.chosen(student)
    return tuple(sorted({student, *(attempts.owners(chosen) if chosen else ())}))
