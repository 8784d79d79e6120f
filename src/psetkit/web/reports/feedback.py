"""Write the class's feedback pages, and pack them as an LMS takes them back."""

import os
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from psetkit.course.folder import Course, write_atomically
from psetkit.course.gradebook import Gradebook
from psetkit.course.grades import Grade, State, final_grades, require_closed
from psetkit.course.published import record_published
from psetkit.errors import PsetkitError, did_you_mean
from psetkit.lms.attempts import History, feedback_prefixes
from psetkit.lms.people import People
from psetkit.lms.progress import by_reason, lateness_notes, remark_lines, unmatched_lines
from psetkit.web.reports.student_page import StudentPages

TAKE_ZIPS = ("brightspace", "moodle")


@dataclass(frozen=True)
class Options:
    students: Sequence[str] = ()
    partial: bool = False
    solutions: bool = False
    lms: str | None = None


def write_feedback(gradebook: Gradebook, assignment: str, options: Options) -> list[str]:
    """Returns what the user should be told."""
    course, everyone = gradebook.course, final_grades(gradebook, assignment)
    grades = _chosen(everyone, assignment, options.students)
    with gradebook.reading() as connection:
        history, people = History(connection, assignment), People(gradebook, connection, [assignment])
    unfinished = by_reason(grade for grade in grades if grade.unfinished)
    obstacles = unfinished + ([] if options.students else unmatched_lines(history, people))
    if obstacles and not options.partial:
        advice = "Finish these, or pass --partial to skip the students whom they affect."
        raise PsetkitError("\n".join([f"Not every grade for {assignment} is final.", *obstacles, advice]))
    ready = [grade for grade in grades if grade.state is State.FINAL]
    if not ready:
        advice = f"`psetkit status {assignment}` says what to do next."
        raise PsetkitError("\n".join([f"No work on {assignment} has a final grade. {advice}", *obstacles]))
    lms = options.lms or _usual_lms(history, ready)
    prefixes = feedback_prefixes(gradebook, assignment, lms) if lms else {}
    if lms and not any(grade.student in prefixes for grade in ready):
        raise PsetkitError(f"None of this work was collected from {lms.title()}, so it has no names there. Drop --zip.")
    solutions = {}
    if options.solutions:
        require_closed(gradebook, assignment)
        from psetkit.web.reports.solutions import read_solutions

        solutions = read_solutions(course, assignment)

    # A zip for a few students must not replace the class's.
    archive = course.root / f"{assignment}-feedback-{lms}{'-chosen' * bool(options.students)}.zip"
    with _new_zip(archive) if lms else nullcontext() as packed:
        left_out = _write(
            StudentPages(gradebook, history, everyone, solutions), course, assignment, ready, prefixes, packed
        )
    changes = record_published(gradebook, assignment, {grade.student: grade.score for grade in ready})

    notes = [*lateness_notes(gradebook, assignment, ready), *remark_lines(history.remarks(ready))]
    notes += ["Skipped:", *obstacles] if obstacles else []
    skipped = [grade for grade in grades if grade.state is not State.FINAL]
    outdated = [grade.student for grade in skipped if _page_path(course, assignment, grade.student).exists()]
    for student in outdated:
        _page_path(course, assignment, student).unlink()
    named = {
        "No submission, so no page": [each.student for each in skipped if each.state is State.MISSING],
        "Excused with work unfinished, so no page": [each.student for each in skipped if each.excused and each.reason],
        "Removed the earlier page, which is out of date": outdated,
        "NOT IN THE ZIP, as their work came another way": [
            grade.student for grade in ready if lms and grade.student not in prefixes
        ],
        "NOT IN THE ZIP, as teammates share one folder there and their pages differ": left_out,
    }
    notes += [f"{heading}: {', '.join(students)}" for heading, students in named.items() if students]
    where = _page_path(course, assignment, ready[0].student if len(ready) == 1 else "STUDENT")
    count = f"{len(ready)} page{'s' * (len(ready) > 1)}{', with solutions' * options.solutions}"
    notes += [*changes, f"Wrote {count}: {os.path.relpath(where)}"]
    return notes + ([f"Wrote {os.path.relpath(archive)}, to upload to {lms.title()}."] if lms else [])


def _chosen(grades: list[Grade], assignment: str, students: Sequence[str]) -> list[Grade]:
    submitted = [grade.student for grade in grades if grade.state is not State.MISSING]
    for student in sorted(set(students) - set(submitted)):
        raise PsetkitError(f"{student} has no submission of {assignment}.{did_you_mean(student, submitted)}")
    return [grade for grade in grades if not students or grade.student in students]


def _usual_lms(history: History, grades: list[Grade]) -> str | None:
    attempts = (history.chosen(grade.student) for grade in grades)
    sources = Counter(attempt.source for attempt in attempts if attempt and attempt.source in TAKE_ZIPS)
    return max(sources, key=sources.__getitem__, default=None)


def _write(
    pages: StudentPages,
    course: Course,
    assignment: str,
    grades: list[Grade],
    prefixes: dict[str, str],
    packed: zipfile.ZipFile | None,
) -> list[str]:
    """Returns the teammates whose pages cannot be packed: each would see the other's grade."""
    left_out = []
    in_order = sorted(grades, key=lambda grade: prefixes.get(grade.student, ""))
    for prefix, sharing in groupby(pages.bodies(in_order), key=lambda each: prefixes.get(each[0].student)):
        team, bodies = [], set()
        for grade, body in sharing:
            write_atomically(_page_path(course, assignment, grade.student), pages.page([grade], body))
            if prefix:
                team.append(grade)
                bodies.add(body)
        if packed and len(bodies) == 1:
            packed.writestr(f"{prefix}feedback.html", pages.page(team, bodies.pop()))
        else:
            left_out += [grade.student for grade in team]
    return left_out


def _page_path(course: Course, assignment: str, student: str) -> Path:
    return course.folder("feedback", assignment, student) / f"{assignment}.html"


@contextmanager
def _new_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    """Written as it goes, since a class's pages need not fit in memory, and put in place only when whole."""
    partial = path.with_name(f".partial-{path.name}")
    try:
        with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            yield archive
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
