"""Collect: keep every attempt, choose one for each student, and put it in submitted/.

Files are stored first, then the record changes in one transaction, then students' folders follow it.
A run that is stopped anywhere leaves work that the next run finishes.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

from psetkit.course.folder import Course
from psetkit.course.submissions import Refused, digest_of, submitted_at
from psetkit.errors import PsetkitError
from psetkit.lms.canvas_names import ANONYMOUS
from psetkit.lms.contents import Contents
from psetkit.lms.people import Person
from psetkit.lms.sheets import Sheet, read_sheet
from psetkit.lms.team_lists import team_columns
from psetkit.lms.times import has_times, listed_times
from psetkit.records.attempt_files import AttemptFiles, layout_digest, with_timestamp
from psetkit.records.attempts import BY_HAND, Attempt, Attempts, Choice, latest
from psetkit.records.book import ClassGrades, class_grades
from psetkit.records.circumstances import class_due_date, late_policy
from psetkit.records.gradebook import Connection, Gradebook
from psetkit.records.grades import Grade
from psetkit.records.ledger import Student, read_students
from psetkit.records.people import People
from psetkit.records.roster import enrol
from psetkit.records.teams import Teams, teams_for, teams_in, write_teams
from psetkit.workflows.intake.owners import match_attempts, worksheet_teams
from psetkit.workflows.intake.receiving import receive
from psetkit.workflows.intake.timing import Timed, give_times

REFUSAL_FILE = "NOT-COLLECTED.txt"


@dataclass
class Collected:
    """What one run of `collect` did."""

    grades: ClassGrades = field(init=False)
    received: list[Attempt] = field(default_factory=list)
    new: int = 0
    changed: list[str] = field(default_factory=list)
    """Students whose folders now hold something else."""
    enrolled: list[str] = field(default_factory=list)
    """New students from Moodle's worksheet."""
    times: Timed = field(default_factory=Timed)
    teams: dict[str, list[str]] = field(default_factory=dict)
    """The groups that were taken from Moodle's worksheet."""


def collect(
    course: Course,
    assignment: str,
    *paths: str | Path,
    student: str | None = None,
    times: str | Path | None = None,
    sheet: str | None = None,
    day_first: bool | None = None,
    assign: Mapping[int, Sequence[str]] | None = None,
    choose: Sequence[int] = (),
    ignore: Sequence[int] = (),
) -> Collected:
    """Take in downloads, folders or files, and `assign`, `choose` or `ignore` attempts by their numbers."""
    contents = Contents(course, assignment)
    if student and len(paths) != 1:
        raise PsetkitError("--student takes one PATH: a notebook, a zip, or a folder with all of their files.")
    table = read_sheet(Path(times), sheet, fits=has_times) if times else None
    listed = listed_times(table, Path(times).name, course.settings.zone, day_first) if table and times else []
    worksheet = table if table and table.lms == "moodle" else None
    with course.lock(assignment), Gradebook(course) as gradebook:
        store = AttemptFiles(course, assignment)
        with gradebook.reading() as connection:
            people, teams = People(connection, course, [assignment]), teams_for(connection, assignment)
        if student and people.enrolled:
            people.one(student)
        received = [each for path in paths for each in receive(Path(path), store, contents, people, student, teams)]
        with gradebook.writing() as connection:
            collector = _Collector(connection, contents, store)
            collector.record(received, student, worksheet)
            collector.correct(assign or {}, ignore)
            collector.apply_times(listed, from_moodle=bool(worksheet))
            collector.choose(choose)
        if not collector.history.attempts:
            raise PsetkitError(f"Nothing has been collected yet. Run `psetkit collect {assignment} PATH`.")
        done = collector.outcome
        done.changed = collector.place(gradebook)
        done.grades = class_grades(gradebook, assignment, to_mirror=True)
        if moved := _place_wanted(gradebook, collector, done.grades):
            done.changed = [each for each in dict.fromkeys(done.changed + moved) if collector.has_changed(each)]
            done.grades = class_grades(gradebook, assignment, to_mirror=True)
    return done


def rehearse(
    gradebook: Gradebook, store: AttemptFiles, contents: Contents, paths: Sequence[Path]
) -> tuple[Attempts, list[Attempt], dict[str, Student]]:
    """Match downloads as `collect` would, but record nothing. Gives the history, their attempts, and the class."""
    with gradebook.reading() as connection:
        people = People(connection, gradebook.course, [store.assignment])
        teams = teams_for(connection, store.assignment)
    received = [each for path in paths for each in receive(path, store, contents, people, None, teams)]
    with gradebook.rehearsing() as connection:
        collector = _Collector(connection, contents, store)
        collector.record(received, None, None)
        collector.correct({}, ())
        return collector.history, collector.outcome.received, read_students(connection)


def has_unkept_hand_ins(gradebook: Gradebook, assignment: str) -> bool:
    """Whether submitted/ has timed work that `collect` has not kept, where a late attempt may give way to another."""
    course = gradebook.course
    if not ((policy := late_policy(course, assignment)) and policy.has_penalty):
        return False
    with gradebook.reading() as connection:
        attempts = Attempts(connection, assignment)
    for student in course.students_who_submitted(assignment):
        with suppress(Refused):
            time, kept = submitted_at(course.folder("submitted", assignment, student)), attempts.chosen(student)
            if time and not (kept and kept.time and abs(time - kept.time) < timedelta(seconds=1)):
                return True
    return False


def bring_forward(gradebook: Gradebook, assignment: str, students: Collection[str] | None = None) -> list[str]:
    """Put in submitted/ each attempt that the policy wants there, and return whose those are."""
    course = gradebook.course
    with course.lock(assignment):
        with gradebook.writing() as connection:
            collector = _Collector(connection, Contents(course, assignment), AttemptFiles(course, assignment))
            collector.history.save(connection)  # With whatever has been put or edited there by hand.
        grades = class_grades(gradebook, assignment)
        return _place_wanted(
            gradebook, collector, (each for each in grades if not students or each.student.id in students)
        )


def _place_wanted(gradebook: Gradebook, collector: "_Collector", grades: Iterable[Grade]) -> list[str]:
    """Put in submitted/ the attempt that each of these grades wants there. Returns whose folders changed."""
    if not (wanted := {grade.student.id: grade.wanted for grade in grades if grade.wanted}):
        return []
    for student, number in wanted.items():
        choice = collector.history.choices[student]
        choice.attempt_id, choice.placed = number, False
    with gradebook.writing() as connection:
        collector.history.save(connection)
    return collector.place(gradebook)


def laid_out(attempt: Attempt, store: AttemptFiles, contents: Contents) -> dict[str, bytes]:
    """An attempt's files as its owners' folders hold them."""
    files = store.read(attempt.folder)
    if attempt.source != BY_HAND:
        files = contents.laid_out(files, []) or {REFUSAL_FILE: f"{attempt.problem}\n".encode()}
    return with_timestamp(files, attempt.time)


class _Collector:
    """The steps of one run, in their order. All but `place` belong to one transaction."""

    def __init__(self, connection: Connection, contents: Contents, store: AttemptFiles) -> None:
        self.connection, self.contents, self.store = connection, contents, store
        self.assignment, self.outcome = store.assignment, Collected()
        self.people = People(connection, store.course, [self.assignment])
        self.history = Attempts(connection, self.assignment)
        self._keep_work_done_by_hand()
        self._before = {student: self._in_force(student) for student in self.history.choices}
        self._latest_before = {student: _latest_usable(own) for student, own in self.history.by_student().items()}

    def has_changed(self, student: str) -> bool:
        return self._before.get(student) != self._in_force(student)

    def _in_force(self, student: str) -> tuple[int, datetime | None] | None:
        """The number and time of the student's chosen attempt."""
        chosen = self.history.chosen(student)
        return (chosen.id, chosen.time) if chosen else None

    def _layout(self, student: str) -> dict[str, bytes] | None:
        """What the student's folder should hold."""
        chosen = self.history.chosen(student)
        return laid_out(chosen, self.store, self.contents) if chosen else None

    def _keep_work_done_by_hand(self) -> None:
        """Keep a folder that collect did not write, or that was edited since, as the student's newest attempt."""
        attempts = self.history.by_student()
        for student in self.store.course.students_who_submitted(self.assignment):
            files = self.store.in_place(student)
            choice = self.history.choices.get(student, Choice(self.assignment, student))
            if not files or layout_digest(files) == choice.digest:
                continue
            if not choice.placed and self._is_layout(student, files):
                choice.digest = layout_digest(files)
                continue
            folder = self.store.keep(files, student, len(self.history.attempts))
            attempt = Attempt(self.assignment, folder, BY_HAND, "put in submitted/ by hand", students=[student])
            with suppress(Refused):
                attempt.submitted_at = attempt.listed_at = submitted_at(self.store.folder_of(student))
            if previous := self.history.chosen(student):
                newest = latest(attempts[student])
                attempt.serial, attempt.marked_late = newest.serial, previous.marked_late
                if self.history.teams.name_of(student):
                    attempt.students = self.history.owners(previous)
                if attempt.submitted_at:
                    attempt.submitted_at = max(attempt.submitted_at, newest.submitted_at or attempt.submitted_at)
            attempt.digest = digest_of(files)
            self.history.add(self.connection, attempt)
            if choice.pinned and choice.pinned == choice.attempt_id:
                choice.pinned = choice.chosen_after = attempt.id
            choice.attempt_id, choice.placed, choice.digest = attempt.id, True, layout_digest(files)
            self.history.choices[student] = choice

    def _is_layout(self, student: str, files: dict[str, bytes]) -> bool:
        """Whether a run that was stopped had already placed these files."""
        layout = self._layout(student) or {}
        return files.items() <= layout.items()

    def record(self, received: list[Attempt], student: str | None, worksheet: Sheet | None) -> None:
        """Add the attempts that are new, and take any students and teams from Moodle's worksheet."""
        if worksheet:
            self.outcome.enrolled = enrol(
                self.people, self.connection, worksheet, "The worksheet", takes_back=False
            ).added
        known = {attempt.folder: attempt for attempt in self.history.attempts.values()}
        for attempt in received:
            if old := known.get(attempt.folder):
                # Canvas drops its late marker when a due date moves.
                old.entry, old.prefix, old.marked_late = attempt.entry, attempt.prefix, attempt.marked_late
                old.submitted_at = attempt.submitted_at
            else:
                attempt.students = [self._student(student)] if student else []
                self.history.add(self.connection, known.setdefault(attempt.folder, attempt))
                self.outcome.new += 1
            self.outcome.received.append(known[attempt.folder])
        if worksheet and team_columns(worksheet):
            self._take_teams(teams_in(worksheet, "The worksheet", self.people))
        elif teams := worksheet_teams(self.connection, self.history, self.people):
            self._take_teams(teams)

    def _take_teams(self, teams: Teams) -> None:
        teams = teams.with_apart(self.history.teams.apart)
        write_teams(self.connection, self.assignment, teams)
        self.history.teams, self.outcome.teams = teams, teams.members

    def correct(self, assign: Mapping[int, Sequence[str]], ignore: Sequence[int]) -> None:
        """Ignore or assign attempts as staff ask, and then match the rest to students."""
        for number in ignore:
            self._numbered(number).ignored = True
        for number, typed in assign.items():
            attempt = self._numbered(number)
            attempt.ignored, attempt.students = False, sorted({self._student(each) for each in typed})
            persons = [each for each in attempt.senders if not attempt.group_name and ANONYMOUS not in each.ids]
            attempt.group_name = ""
            if len(persons) == len(attempt.students) == 1 and self.people.may_take(attempt.students[0], persons[0]):
                self.people.update(attempt.students[0], persons[0])
        match_attempts(self.history, self.people)

    def _student(self, typed: str) -> str:
        """The id of the student who is meant. With no class list, someone unknown is added."""
        if self.people.enrolled or typed in self.people.names or self.people.labelled(typed):
            return self.people.one(typed)
        return self.people.add(Person(ids={"id": typed}))

    def _numbered(self, number: int) -> Attempt:
        if number not in self.history.attempts:
            raise PsetkitError(
                f"{self.assignment} has no attempt {number}. "
                f"`psetkit status {self.assignment} --student ID` lists a student's attempts."
            )
        return self.history.attempts[number]

    def apply_times(self, times: list[tuple[Person, datetime]], *, from_moodle: bool) -> None:
        due = class_due_date(self.connection, self.store.course, self.assignment)
        self.outcome.times = give_times(self.history, self.people, times, due, from_moodle=from_moodle)

    def choose(self, numbers: Sequence[int]) -> None:
        """Choose each student's attempt: one of these `numbers`, or one chosen by hand before, or the latest."""
        attempts, choices = self.history.by_student(), self.history.choices
        for student in attempts:
            choices.setdefault(student, Choice(self.assignment, student))
        for attempt in map(self._numbered, numbers):
            if attempt.ignored or not attempt.students:
                raise PsetkitError(f"Attempt {attempt.id} is nobody's. First give it: --assign {attempt.id}=STUDENT")
            for student in self.history.owners(attempt):
                choices[student].attempt_id = choices[student].pinned = attempt.id
                choices[student].chosen_after = attempts[student][-1].id
        for student, choice in choices.items():
            theirs, newest = [each.id for each in attempts.get(student, [])], _latest_usable(attempts.get(student, []))
            if choice.pinned not in theirs:
                choice.pinned = choice.chosen_after = None
            # The policy may want another in place. Until a newer one arrives, what it wanted before stays.
            if choice.attempt_id not in theirs or not (choice.pinned or newest == self._latest_before.get(student)):
                choice.attempt_id = choice.pinned or newest
            in_place = self.store.folder_of(student).exists() == (choice.attempt_id is not None)
            choice.placed &= in_place and not self.has_changed(student)
        self.history.save(self.connection)

    def place(self, gradebook: Gradebook) -> list[str]:
        """Make students' folders follow the record. Returns whose have changed."""
        changed = [student for student, choice in self.history.choices.items() if not choice.placed]
        for student in changed:
            self.store.place(student, self._layout(student))
            choice, files = self.history.choices[student], self.store.in_place(student)
            choice.placed, choice.digest = True, layout_digest(files)
            if attempt := self.history.chosen(student):
                attempt.digest = digest_of(files)
        with gradebook.writing() as connection:
            self.history.save(connection)
        return changed


def _latest_usable(attempts: list[Attempt]) -> int | None:
    """The number of the latest attempt. One that holds no notebook of the assignment is the last resort."""
    usable = [attempt for attempt in attempts if not attempt.stray] or attempts
    return latest(usable).id if usable else None
