"""Take a download's files into the store, and describe each attempt. No student is matched yet."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from psetkit.course.submissions import TIMESTAMP_FILE, Refused, read_timestamp
from psetkit.errors import PsetkitError
from psetkit.lms.contents import Contents
from psetkit.lms.downloads import DownloadedAttempt, lms_attempts
from psetkit.lms.loose_files import file_attempts, is_furniture, loose_attempts
from psetkit.lms.people import Person
from psetkit.lms.unpacking import PackedFile, entries_of, file_entry, read_entries
from psetkit.records.attempt_files import AttemptFiles
from psetkit.records.attempts import Attempt
from psetkit.records.people import People
from psetkit.records.teams import Teams

MOST_LEFT_OUT = 20
"""How many of an attempt's uncollected files are named in its record."""


@dataclass(frozen=True)
class _Class:
    """What is known of the class, for reading a download's names."""

    people: People
    teams: Teams

    def is_username(self, text: str) -> bool:
        return bool(self.people.with_id(Person(ids={"username": text})))

    def canvas_fit(self, sender: Person) -> int:
        """Rank one reading of a file's name: a student's own name and id, then a team's name, then an id alone."""
        students = self.people.with_id(sender)
        if any(self.people.may_be_called(student, sender.name) for student in students) and sender.name:
            return 3
        if self.teams.named(sender.name):
            return 2
        if students:
            return 1
        first, underscore, _ = sender.name.partition("_")
        return -1 if underscore and self.people.labelled(first) else 0  # As in sone_hw_3_1_final.ipynb.


def receive(
    path: Path, store: AttemptFiles, contents: Contents, people: People, student: str | None, teams: Teams | None = None
) -> Iterator[Attempt]:
    """The attempts in a download, the oldest first. With `student`, all of `path` is one attempt of theirs."""
    if store.course.root.is_relative_to(path.resolve()) or path.resolve().is_relative_to(store.root.parent):
        raise PsetkitError(f"{path} is the course's own folder, not a download. Give the zip or folder from the LMS.")
    if student and path.is_file():
        yield _stored(_one_attempt(path, [file_entry(path)], student), store, contents)
        return
    with entries_of(path) as entries:
        known = _Class(people, teams or Teams())
        if student:
            attempts = [_one_attempt(path, entries, student)]
        else:
            attempts = _attempts_in(path, entries, contents, store, known)
        if not any(attempt.files for attempt in attempts):
            raise PsetkitError(f"{path} holds no submissions of {store.assignment}.")
        for attempt in sorted(attempts, key=lambda each: each.submitted_at.timestamp() if each.submitted_at else 0):
            yield _stored(attempt, store, contents)


def _one_attempt(path: Path, entries: list[PackedFile], student: str) -> DownloadedAttempt:
    return DownloadedAttempt("given", path.resolve().name, "", [Person(student)], files=entries)


def _attempts_in(
    path: Path, entries: list[PackedFile], contents: Contents, store: AttemptFiles, known: _Class
) -> list[DownloadedAttempt]:
    """Divide a download's files into attempts, by an LMS's names if it has them, or else by folders and files."""
    course, assignment = store.course, store.assignment
    titles = [assignment, *(name.removesuffix(".ipynb") for name in contents.names)]
    attempts, rest = lms_attempts(entries, course.settings.zone, known)
    if not attempts and path.suffix.lower() == ".zip" and path.is_file():
        # One student's zip, picked out of a download.
        attempts, _ = lms_attempts([file_entry(path)], course.settings.zone, known)
        rest = [] if attempts else rest
    if attempts:
        return attempts + file_attempts([entry for entry in rest if not is_furniture(entry)], titles)
    others = [name for name in course.assignments() if name != assignment]
    container = path.resolve().name if path.is_dir() else path.stem
    attempts = loose_attempts(
        entries, container, titles, others, lambda label: bool(known.people.labelled(label) or known.teams.named(label))
    )
    for attempt in attempts:
        if attempt.entry == container and path.is_file():
            attempt.entry, attempt.files = path.name, [file_entry(path)]
        # nbgrader's own layout, STUDENT/ASSIGNMENT/, comes with the time that nbgrader recorded.
        stamps = [entry for entry in attempt.files if entry.parts == (assignment, TIMESTAMP_FILE)]
        for content in read_entries(stamps[:1], []).values():
            with suppress(Refused):
                attempt.submitted_at = read_timestamp(content)
    return attempts


def _stored(downloaded: DownloadedAttempt, store: AttemptFiles, contents: Contents) -> Attempt:
    """Keep a downloaded attempt's files in the store, and describe it."""
    left_out: list[str] = []
    try:
        files = read_entries(downloaded.files, left_out)
    except Refused as problem:
        files, left_out = {}, [str(problem)]
    condition = contents.examine(files, left_out)
    submitters = [asdict(person) for person in downloaded.submitters]
    # A name can change between downloads while the attempt stays the same.
    who = [sorted(person.ids.items()) or person.name for person in downloaded.submitters]
    # The LMS's clock time is part of the entry; converted, it would change with the course's time zone.
    has_clock_time = downloaded.source in ("brightspace", "blackboard")
    when = downloaded.entry.rpartition(" - ")[2] if has_clock_time else downloaded.submitted_at
    return Attempt(
        assignment=store.assignment,
        folder=store.keep(files, downloaded.source, who, str(when), downloaded.serial),
        source=downloaded.source,
        entry=downloaded.entry,
        prefix=downloaded.prefix,
        submitters=submitters,
        submitted_at=downloaded.submitted_at,
        marked_late=downloaded.marked_late,
        serial=downloaded.serial,
        left_out=left_out[:MOST_LEFT_OUT],
        **asdict(condition),
    )
