"""The term's records as one zip file, with a manifest of hashes."""

import hashlib
import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePath
from typing import IO, Literal

from pydantic import BaseModel

from psetkit.course.folder import Course
from psetkit.errors import PsetkitError
from psetkit.workflows.term.files import (
    MANIFEST,
    SETTINGS_FILES,
    find_records,
    held_still,
    paths_to_read,
    require_gradebook,
)

LARGEST_MANIFEST_BYTES = 2**28
_STAGE = ".psetkit-restoring"


class Manifest(BaseModel):
    """What an archive holds. Paths are relative to the course folder."""

    format: Literal[1] = 1
    files: dict[str, str]
    """The SHA-256 of each."""
    folders: list[str]
    links: dict[str, str]


@dataclass(frozen=True)
class Archive:
    path: Path
    manifest: Manifest


def archive(course: Course, output: str | Path | None = None) -> Archive:
    """Write the term's records to one zip file, and verify it."""
    require_gradebook(course)
    with held_still(course):
        return Archive(path := archive_path(course, output), write_archive(course, path))


def archive_path(course: Course, given: str | Path | None) -> Path:
    """Where a new archive goes. It never replaces a file."""
    name = re.sub(r"[^\w-]+", "-", course.settings.course.id or course.root.name)
    path = Path(given or course.root / f"{name}-archive-{datetime.now():%Y-%m-%d-%H%M%S}.zip").resolve()
    if path.exists():
        raise PsetkitError(f"{path} exists, and an archive never replaces a file. Give another --output.")
    course.require_outside(path)
    return path


def write_archive(course: Course, path: Path) -> Manifest:
    """Write the zip, while the records are held still. The file appears only once it has been read back."""
    records, hashes = find_records(course), {}
    for name in (*records.files, *records.folders, *records.links, *records.links.values()):
        if name.encode(errors="replace").decode() != name:
            raise PsetkitError(f"The name {name!r} is not UTF-8, so a zip file cannot hold it. Rename it.")
    path.parent.mkdir(parents=True, exist_ok=True)
    # The same for each run on a course, which so clears away what a killed run left. Git ignores it as a zip.
    partial = path.with_name(f".{hashlib.sha256(bytes(course.root)).hexdigest()[:12]}.partial.zip")
    partial.unlink(missing_ok=True)
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            with (
                paths_to_read(course, records) as paths,
                zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
            ):
                for name, original in paths.items():
                    with original.open("rb") as source, archive.open(name, "w", force_zip64=True) as target:
                        hashes[name] = _sha256(source, target)
                manifest = Manifest(files=hashes, folders=sorted(records.folders), links=records.links)
                archive.writestr(MANIFEST, manifest.model_dump_json(indent=1))
            file.flush()
            os.fsync(file.fileno())
        verify_archive(partial)
        partial.rename(path)
    finally:
        partial.unlink(missing_ok=True)
    if os.name == "posix":
        # Or a power cut could keep the removal of the records, and lose the archive's name.
        os.fsync(descriptor := os.open(path.parent, os.O_RDONLY))
        os.close(descriptor)
    return manifest


def verify_archive(path: Path) -> Manifest:
    """Read every file in an archive, and refuse if any does not have its hash."""
    with opened(path) as (archive, manifest):
        for name in manifest.files:
            read_member(archive, manifest, name)
    return manifest


def differences(course: Course, manifest: Manifest, *, only_the_term: bool = False) -> list[str]:
    """What the course holds that the archive does not, and the reverse unless `only_the_term`."""
    records, found = find_records(course), {}
    if only_the_term:
        records.files &= records.of_the_term
    with paths_to_read(course, records) as paths:
        for name, path in paths.items():
            with path.open("rb") as file:
                found[name] = _sha256(file)
    here, there = found | records.links, manifest.files | manifest.links
    return sorted(name for name in (here if only_the_term else here | there) if here.get(name) != there.get(name))


def restore(file: str | Path, into: str | Path) -> Manifest:
    """Unpack an archive into an empty folder. Nothing appears there until every file has been verified."""
    path, folder = Path(file), Path(into)
    if folder.exists() and any(each.name != _STAGE for each in folder.iterdir()):
        raise PsetkitError(f"{folder} is not empty. Name a new folder, so that nothing is overwritten.")
    stage = folder / _STAGE
    with opened(path) as (archive, manifest):
        shutil.rmtree(stage, ignore_errors=True)
        stage.mkdir(parents=True)
        try:
            if (size := sum(each.file_size for each in archive.infolist())) > shutil.disk_usage(stage).free:
                raise PsetkitError(f"{path.name} unpacks to {size / 2**20:,.0f} MB, more than is free in {folder}.")
            for name in manifest.folders:
                (stage / name).mkdir(parents=True, exist_ok=True)
            for name in manifest.files:
                (stage / name).parent.mkdir(parents=True, exist_ok=True)
                with (stage / name).open("xb") as target:
                    read_member(archive, manifest, name, target)
            if (stage / ".psetkit").is_dir():
                (stage / ".psetkit" / ".gitignore").write_text("*\n")
            # The settings go last, so that half of a course is not taken for a course.
            for entry in sorted(stage.iterdir(), key=lambda entry: entry.name in SETTINGS_FILES):
                entry.rename(folder / entry.name)
        finally:
            shutil.rmtree(stage, ignore_errors=True)
    return manifest


@contextmanager
def opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, Manifest]]:
    """Open an archive whose manifest is sound. Damage that shows while it is read becomes a clear error."""
    try:
        with zipfile.ZipFile(path) as archive:
            if MANIFEST not in archive.namelist() or archive.getinfo(MANIFEST).file_size > LARGEST_MANIFEST_BYTES:
                raise PsetkitError(f"{path.name} was not written by `psetkit archive`.")
            manifest = Manifest.model_validate_json(archive.read(MANIFEST))
            for name in (*manifest.files, *manifest.folders):
                native = PurePath(name)
                if native.anchor or ".." in native.parts or name.split("/")[0].lower() in ("", ".", ".git"):
                    raise PsetkitError(f"{path.name} holds the unsafe path {name!r}. Nothing was restored.")
            if sorted(archive.namelist()) != sorted([*manifest.files, MANIFEST]):
                raise zipfile.BadZipFile("its files are not those in its manifest")
            yield archive, manifest
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError) as error:
        cause = str(error).split("\n")[0]
        raise PsetkitError(f"{path.name} is damaged, or from a newer psetkit: {cause}. Use another copy.") from None


def read_member(archive: zipfile.ZipFile, manifest: Manifest, name: str, target: IO[bytes] | None = None) -> None:
    """Check one file's hash, and copy the file to any `target`."""
    with archive.open(name) as source:
        if _sha256(source, target) != manifest.files[name]:
            raise zipfile.BadZipFile(f"{name!r} does not have the hash in its manifest")


def _sha256(source: IO[bytes], copy_to: IO[bytes] | None = None) -> str:
    digest = hashlib.sha256()
    while piece := source.read(2**20):
        digest.update(piece)
        if copy_to:
            copy_to.write(piece)
    return digest.hexdigest()
