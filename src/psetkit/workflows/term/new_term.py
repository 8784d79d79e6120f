"""Start a new term. A record is removed only while an archive that has been read back holds it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from pathlib import Path

from pydantic import BaseModel

from psetkit.course import settings
from psetkit.course.folder import Course, write_atomically
from psetkit.errors import PsetkitError
from psetkit.workflows.term.archiving import Manifest, archive_path, differences, verify_archive, write_archive
from psetkit.workflows.term.dates import moved_settings, weeks_until
from psetkit.workflows.term.files import course_folders, find_records, held_still, is_archive, remove_gradebook


class _Begun(BaseModel):
    """Written before anything is removed, so that a run that is killed can be finished."""

    archive: Path
    start: date | None
    settings_after: str | None


def start_new_term(course: Course, start: date | None, output: Path | None) -> Iterator[str]:
    """With no `start`, the dates stay. Yields what the user should be told."""
    settings_file, note = course.root / settings.FILE_NAME, course.root / ".psetkit" / "new-term.json"
    begun = _Begun.model_validate_json(note.read_bytes()) if note.exists() else None
    moved = begun and begun.start == start and start and begun.settings_after == settings_file.read_bytes().hex()
    weeks = weeks_until(course, start) if start and not moved else 0
    text = moved_settings(course, weeks) if weeks else None

    with held_still(course) as holder:
        manifest = _still_good(course, begun.archive) if begun else None
        if begun and manifest:
            path = begun.archive
            yield f"Finishing the run that was stopped. The term's records are in {path}, verified again."
        else:
            if begun:
                yield f"An earlier run was stopped. Keep its archive too, for what it removed: {begun.archive}"
            manifest = write_archive(course, path := archive_path(course, output))
            if changed := differences(course, manifest):
                raise PsetkitError(f"{changed[0]} changed while it was archived. Nothing was removed. Run this again.")
            yield from describe(path, manifest)
        if not moved:
            record = _Begun(archive=path, start=start, settings_after=text.hex() if text else None)
            write_atomically(note, record.model_dump_json().encode())
        _remove_files(course, manifest)
        if holder:
            remove_gradebook(course, holder)
        if text:
            write_atomically(settings_file.resolve(), text)
        note.unlink()

    yield "Removed the student records, and the old term's releases."
    if start:
        yield f"Moved the dates in {settings.FILE_NAME}{f' by {weeks} weeks' * bool(weeks)}. Check them for holidays."
    elif course.is_plain:
        yield "The due dates were in the gradebook. Set new ones with `nbgrader db assignment add`."
    others = [each for each in course.root.glob("[!.]*") if each.suffix in (".csv", ".html", ".zip") and each.is_file()]
    if names := sorted(each.name for each in others if not is_archive(each)):
        yield f"Left in place, though they may hold student records: {', '.join(names)}"
    yield "Next: psetkit release"


def describe(path: Path, manifest: Manifest) -> list[str]:
    lines = [f"Wrote and verified {path} ({len(manifest.files):,} files). It holds student records and the solutions."]
    return lines + link_lines(manifest)


def link_lines(manifest: Manifest) -> list[str]:
    return [f"Not followed, so only noted: the link {name} -> {target}" for name, target in manifest.links.items()]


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
    """One by one, so that a file that arrives meanwhile stays."""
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
