"""Sort files that come from no LMS into attempts: a folder for each student or team, or files named after them."""

import re
from collections.abc import Callable
from pathlib import PurePosixPath

from psetkit.lms.downloads import DownloadedAttempt, is_work
from psetkit.lms.people import Person
from psetkit.lms.unpacking import PackedFile

_OTTER_TIME = r"\d{4}_\d\d_\d\dT\d\d_\d\d_\d\d(_\d+)?"


def is_furniture(entry: PackedFile) -> bool:
    """Whether a file belongs to a download or a repository, and is nobody's work."""
    return entry.parts[0].startswith(".") or bool(
        re.fullmatch(r"index\.html?|readme(\.md|\.txt)?|license", entry.parts[-1], re.IGNORECASE)
    )


def label_of(name: str, titles: list[str]) -> str:
    """What is left of a name to say whose it is, without the assignment's titles and what Colab and otter add."""
    title = "|".join(map(re.escape, sorted(titles, key=len, reverse=True)))
    noise = rf"\.ipynb|(?<![^\W_])(copy[ _]of|{title}|{_OTTER_TIME})(?![^\W_])|\(\d+\)"
    return re.sub(noise, " ", name, flags=re.IGNORECASE).strip(" _-.")


def file_attempts(entries: list[PackedFile], titles: list[str]) -> list[DownloadedAttempt]:
    """Make attempts of the files that have the same label, except that each notebook is an attempt of its own."""
    masters = len(titles) - 1
    attempts: list[DownloadedAttempt] = []
    by_label: dict[str, list[DownloadedAttempt]] = {}
    for entry in sorted(entries, key=lambda entry: not is_work(entry)):
        label = label_of(PurePosixPath(entry.parts[-1]).stem, titles)
        same = by_label.setdefault(label.casefold(), [])
        # With several masters, notebooks of one label are the parts of one attempt.
        if not (label and same) or (is_work(entry) and masters <= 1):
            same.append(DownloadedAttempt("files", entry.name, "", [Person(label)]))
            attempts.append(same[-1])
        for attempt in same[-1:] if is_work(entry) or not label else same:
            attempt.files.append(entry.renamed(entry.parts[-1]))
    return attempts


def loose_attempts(
    entries: list[PackedFile], container: str, titles: list[str], others: list[str], is_student: Callable[[str], bool]
) -> list[DownloadedAttempt]:
    """The attempts in a folder or zip called `container`: one student's, or a class's in files and folders.

    `titles` are the assignment's name and then its masters'; `others` are the course's other assignments.
    """
    masters = len(titles) - 1
    entries = _without_outer_folders(entries, titles, is_student)
    work = [entry for entry in entries if is_work(entry)]
    unnamed = all(len(entry.parts) == 1 and not label_of(PurePosixPath(entry.name).stem, titles) for entry in work)
    label = label_of(container, titles)
    if work and len(work) <= masters and (unnamed or is_student(label)):
        return [DownloadedAttempt("files", container, "", [Person(label)], files=entries)]

    attempts = file_attempts([entry for entry in entries if len(entry.parts) == 1], titles)
    by_folder: dict[str, list[PackedFile]] = {}
    for entry in entries:
        if len(entry.parts) > 1 and not (len(entry.parts) > 2 and entry.parts[1] in others):
            by_folder.setdefault(entry.parts[0], []).append(entry.renamed(*entry.parts[1:]))
    for name, held in by_folder.items():
        if name not in others:
            sender = Person(name if is_student(name) else label_of(name, titles))
            attempts.append(DownloadedAttempt("folders", name, f"{name}/", [sender], files=held))
    return attempts


def _without_outer_folders(
    entries: list[PackedFile], titles: list[str], is_student: Callable[[str], bool]
) -> list[PackedFile]:
    """Go down into the assignment's folder, and into any lone folder that is not one student's."""
    assignment, masters = titles[0], len(titles) - 1
    while entries := [entry for entry in entries if not is_furniture(entry.renamed(entry.parts[0]))]:
        tops = {entry.parts[0] for entry in entries}
        folders = {entry.parts[0] for entry in entries if len(entry.parts) > 1}
        inner = next((name for name in folders if name.casefold() == assignment.casefold()), None)
        if not inner and len(tops) == 1 and folders and not is_student(label_of(min(tops), titles)):
            holds_a_class = sum(is_work(entry) and not entry.refusal for entry in entries) > masters
            inner = min(tops) if holds_a_class or not label_of(min(tops), titles) else None
        if not inner:
            break
        entries = [entry.renamed(*entry.parts[1:]) for entry in entries if entry.parts[0] == inner and entry.parts[1:]]
    return entries
