"""Start a new term. A record is removed only while an archive that has been read back holds it."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from pydantic import BaseModel, ValidationError

from psetkit.course import settings
from psetkit.course.folder import Course, write_atomically
from psetkit.errors import PsetkitError
from psetkit.records.book import class_grades
from psetkit.records.gradebook import Gradebook
from psetkit.workflows.giving_out.obstacles import by_reason, obstacles
from psetkit.workflows.term.archiving import Archive, Manifest, archive_path, differences, verify_archive, write_archive
from psetkit.workflows.term.dates import moved_settings, weeks_until
from psetkit.workflows.term.files import (
    course_folders,
    find_records,
    held_still,
    is_archive,
    remove_gradebook,
    require_gradebook,
)
from psetkit.workflows.term.numbers import has_numbers_to_move, with_new_numbers


class _Begun(BaseModel):
    """The note that is written before anything is removed, so that a run that is killed can be finished."""

    archive: Path
    start: date | None
    settings_after: str | None


@dataclass(frozen=True)
class NewTerm:
    """What `start_new_term` did."""

    archive: Archive
    stopped_run: Path | None
    """The archive of an earlier run that was stopped. It is the same one, unless the records have changed since."""
    weeks: int
    has_new_numbers: bool
    left_in_place: list[str]
    """Files that may hold student records: at the top of the course folder, and the tables of forms in otter/."""


def start_new_term(
    course: Course, start: date | None, output: str | Path | None = None, *, despite_unfinished: bool = False
) -> NewTerm:
    """Archive the term, remove its records, move its numbers on, and move the dates to the week from any `start`."""
    settings_file, note = course.root / settings.FILE_NAME, course.root / ".psetkit" / "new-term.json"
    try:
        begun = _Begun.model_validate_json(note.read_bytes()) if note.exists() else None
    except ValidationError:
        raise PsetkitError(
            f"{note}, the note of a run that was stopped, is damaged. Keep that run's archive, and delete the note."
        ) from None
    if not begun:
        course_folders(course)
        require_gradebook(course)
        if not despite_unfinished:
            _require_finished(course)
    is_rewritten = begun and begun.settings_after and begun.settings_after == settings_file.read_bytes().hex()
    moved = is_rewritten and begun and begun.start == start
    weeks = weeks_until(course, start) if start and not moved else 0
    text = moved_settings(course, weeks) if weeks else None
    if (has_new_numbers := has_numbers_to_move(course)) and not is_rewritten:
        text = with_new_numbers(course, text or settings_file.read_bytes())

    with held_still(course) as unlock:
        manifest = _still_good(course, begun.archive) if begun else None
        if begun and manifest:
            path = begun.archive
        else:
            manifest = write_archive(course, path := archive_path(course, output))
            if changed := differences(course, manifest):
                raise PsetkitError(f"{changed[0]} changed while it was archived. Nothing was removed. Run this again.")
        if not moved:
            record = _Begun(archive=path, start=start, settings_after=text.hex() if text else None)
            write_atomically(note, record.model_dump_json().encode())
        _remove_files(course, manifest)
        remove_gradebook(course, unlock)
        if text:
            write_atomically(settings_file.resolve(), text)
        note.unlink()

    others = [each for each in course.root.glob("[!.]*") if each.suffix in (".csv", ".html", ".zip") and each.is_file()]
    others += course.root.glob("otter/*/forms.csv")
    left_in_place = sorted(each.relative_to(course.root).as_posix() for each in others if not is_archive(each))
    return NewTerm(Archive(path, manifest), begun.archive if begun else None, weeks, has_new_numbers, left_in_place)


def _require_finished(course: Course) -> None:
    """Refuse while a student still waits for a grade, or a grade for a decision."""
    lines = []
    with Gradebook(course) as gradebook:
        for name in course.assignments():
            everyone = class_grades(gradebook, name)
            grades = [grade for grade in everyone if not (grade.student.has_left or grade.extension.excused)]
            own = obstacles(everyone, grades)
            if any(grade.handed_in for grade in everyone):
                own += by_reason(grade for grade in grades if grade.score is None and not grade.unfinished)
            if held := [grade.student.id for grade in grades if grade.kept and grade.doubts and not grade.unfinished]:
                own.append(f"  held where it was given out, until `psetkit settle {name}`: {', '.join(held)}")
            lines += [f"{name}:", *own] if own else []
    if lines:
        advice = "Nothing was changed. Finish these, or pass --despite-unfinished to leave them so in the archive."
        raise PsetkitError("\n".join(["Not every grade of the term is final.", *lines, advice]))


def _still_good(course: Course, archive: Path) -> Manifest | None:
    """The archive's manifest, if it holds every record that is left."""
    if not archive.exists():
        raise PsetkitError(
            f"A run that was stopped had begun to remove the records that it put in {archive}. Put that file back "
            "and run this again, or delete .psetkit/new-term.json if it is safe elsewhere."
        )
    manifest = verify_archive(archive)
    return None if differences(course, manifest, only_the_term=True) else manifest


def _remove_files(course: Course, manifest: Manifest) -> None:
    """Remove the term's files that the archive holds, one by one, so that a file that arrives meanwhile stays."""
    records = find_records(course)
    for name in sorted(records.of_the_term & {*manifest.files, *manifest.links}):
        if os.name == "nt":  # There a read-only file, as nbgrader makes them, cannot be removed.
            (course.root / name).chmod(0o600)
        (course.root / name).unlink()
    folders = [course.root / name for name in records.of_the_term & records.folders]
    for folder in sorted([*folders, *course_folders(course)[1]], reverse=True):
        with suppress(OSError):
            folder.rmdir()
    for cache in (course.root / ".psetkit").iterdir():
        if cache.is_dir() and cache.name != "locks":
            shutil.rmtree(cache)
