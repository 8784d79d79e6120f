"""Recognise an LMS's bulk download from its names, and sort its files into attempts."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Protocol, TypeVar
from zoneinfo import ZoneInfo

import yaml

from psetkit.course.file_text import decoded
from psetkit.course.submissions import RECEIPT
from psetkit.errors import PsetkitError
from psetkit.lms.canvas_names import CanvasName, read_canvas_name
from psetkit.lms.people import Person
from psetkit.lms.times import order_shown_in, read_time
from psetkit.lms.unpacking import PackedFile, read_entries, shared_start

_GRADESCOPE_METADATA = "submission_metadata.yml"
_DEEPEST_METADATA = 3
"""Deeper in the folders than this, a file of that name is a student's own."""
_LARGEST_RECEIPT = 2**20
_Reading = TypeVar("_Reading")

_WORDS = r"(?:(?! - )[^/\d])*+"
_PATTERNS = {
    "brightspace": re.compile(
        rf"(?P<entry>(?P<id>\d+)-\d+ - (?P<name>[^/]+?) ?- (?P<when>{_WORDS}(?:\d++{_WORDS}){{3,}}))"
        r"(?:/| - )(?P<file>.+)"
    ),
    # Moodle's default group has no number.
    "moodle": re.compile(r"(?P<entry>(?P<name>[^/]*?)(?:_(?P<id>\d+))?_assignsubmission_)[a-z]+(?:_?/|_)(?P<file>.+)"),
    "blackboard": re.compile(
        r"(?P<entry>(?P<name>[^/]+?)_attempt_(?P<day>\d{4}-\d\d-\d\d)-(?P<time>\d\d-\d\d-\d\d))(?:\.txt$|_(?P<file>.+))"
    ),
}
_CLOCK_AT_END = re.compile(r"(?<![\d-])(\d{1,2})(?: ?h ?|[:_.])?(\d\d)(?=\D*$)")


class KnownClass(Protocol):
    """What is known of the class, where a name could be read in two ways."""

    def is_username(self, text: str) -> bool:
        """Whether someone in the class has this username."""

    def canvas_fit(self, sender: Person) -> int:
        """How well a sender fits someone in the class. 0 says nothing, and less rules it out."""


@dataclass
class DownloadedAttempt:
    """One attempt, as a download has it."""

    source: str
    """The LMS, or else "files" or "folders"."""
    entry: str
    """What the download calls it."""
    prefix: str
    """How a file's name must start for the LMS to take it back as feedback on this attempt."""
    submitters: list[Person]
    submitted_at: datetime | None = None
    marked_late: bool = False
    serial: int | None = None
    """Canvas's number for its newest file, by which attempts with no time are put in order."""
    files: list[PackedFile] = field(default_factory=list)


def lms_attempts(
    entries: list[PackedFile], zone: ZoneInfo, known: KnownClass
) -> tuple[list[DownloadedAttempt], list[PackedFile]]:
    """The attempts, and the files that fit no attempt. No attempts if this is no LMS's download."""
    for entry in sorted(entries, key=lambda entry: len(entry.parts)):
        if entry.parts[-1] == _GRADESCOPE_METADATA and len(entry.parts) <= _DEEPEST_METADATA:
            return _gradescope_attempts(entry, entries, zone)
    # A download may have been unpacked into a folder and zipped again.
    shared = len(shared_start([entry.parts[:-1] for entry in entries]))
    for depth in range(shared + 1):
        names = ["/".join(entry.parts[depth:]) for entry in entries]
        for source, pattern in _PATTERNS.items():
            found, rest = _split(entries, map(pattern.fullmatch, names))
            if found:
                return _matched_attempts(source, found, zone, known), rest
        files, rest = _split(entries, (read_canvas_name(name, known.canvas_fit) for name in names))
        if files and len(files) >= sum(map(is_work, rest)) and not _share_an_id([name.sender for _, name in files]):
            return _canvas_attempts(files), rest
    return [], entries


def is_work(entry: PackedFile) -> bool:
    """Whether a file is a notebook, or a zip that may hold one."""
    return ".ipynb" in entry.parts[-1].lower() or entry.parts[-1].lower().endswith(".zip")


def _split(
    entries: list[PackedFile], readings: Iterable[_Reading | None]
) -> tuple[list[tuple[PackedFile, _Reading]], list[PackedFile]]:
    """The files whose names could be read, each with its reading, and the others."""
    pairs = list(zip(entries, readings, strict=True))
    return [(entry, each) for entry, each in pairs if each], [entry for entry, each in pairs if not each]


def _share_an_id(senders: list[Person]) -> bool:
    """Whether two senders have one id: sone_hw_3_1_final.ipynb and stwo_hw_3_1_final.ipynb are not from user 3."""
    pairs = {(each.name, each.ids["canvas"]) for each in senders if "_" in each.name and each.ids}
    return len(pairs) > len({number for _, number in pairs})


def _canvas_attempts(files: list[tuple[PackedFile, CanvasName]]) -> list[DownloadedAttempt]:
    attempts: dict[str, DownloadedAttempt] = {}
    for entry, name in files:
        prefix = entry.parts[-1].removesuffix(name.file)
        new = DownloadedAttempt("canvas", name.entry, prefix, [name.sender], marked_late=name.is_late)
        attempt = attempts.setdefault(name.entry, new)
        attempt.files.append(entry.renamed(name.file))
        if name.file.endswith(".ipynb"):  # Each file has its own number, and a page goes back under the notebook's.
            attempt.prefix = prefix
        attempt.serial = max(attempt.serial or 0, name.serial)
    return list(attempts.values())


def _matched_attempts(
    source: str, found: list[tuple[PackedFile, re.Match[str]]], zone: ZoneInfo, known: KnownClass
) -> list[DownloadedAttempt]:
    """The attempts in a download whose names fit one of `_PATTERNS`."""
    attempts: dict[str, DownloadedAttempt] = {}
    day_first = order_shown_in(_written_time(source, match) for _, match in found)
    for entry, match in found:
        prefix = match.string[: match.start("file")] if match["file"] else f"{match['entry']}_"
        if match["entry"] not in attempts:
            when = _time_or_none(_written_time(source, match), zone, day_first)
            attempts[match["entry"]] = DownloadedAttempt(source, match["entry"], prefix, [_sender(source, match)], when)
        attempt = attempts[match["entry"]]
        attempt.files.append(entry.renamed(*(match["file"] or RECEIPT).split("/")))
        if source == "moodle" and "_assignsubmission_file" in match.string:
            attempt.prefix = prefix
    if source == "blackboard":
        _find_usernames(list(attempts.values()), known.is_username)
    return list(attempts.values())


def _sender(source: str, match: re.Match[str]) -> Person:
    """Who a name says sent the file. For Blackboard, `_find_usernames` takes that further."""
    name, ids = match["name"], {source: match["id"]} if match.groupdict().get("id") else {}
    if source == "moodle":
        name = "" if name == "Participant" else name.replace("_", " ")
    elif source == "brightspace":
        first, _, rest = name.partition(" ")
        unlike_a_name = re.search(r"\d|[._@]\w\w", first) or (first.islower() and rest[:1].isupper())
        if rest and unlike_a_name and " - " not in name:  # "G1 - Student One" starts with a group's name.
            name, ids = rest, ids | {"number" if first.isdigit() else "username": first}
    return Person(name, ids)


def _written_time(source: str, match: re.Match[str]) -> str:
    """The time in a name, with the colons that a file's name cannot hold. Empty if it has none with a full year."""
    if source == "blackboard":
        return f"{match['day']} {match['time'].replace('-', ':')}"
    when = _CLOCK_AT_END.sub(r"\1:\2", re.sub(r" ?\(\d+\)$", "", match.groupdict().get("when", "")))
    return when if re.search(r"\d{4}", when) else ""


def _find_usernames(attempts: list[DownloadedAttempt], is_username: Callable[[str], bool]) -> None:
    """Name each Blackboard attempt's sender, by its receipt if it has one.

    Blackboard joins the title and the username with an underscore, and either may hold more.
    """
    heads = [attempt.submitters[0].name for attempt in attempts]
    people: dict[str, Person] = {}
    for attempt, head in zip(attempts, heads, strict=True):
        receipts = [entry for entry in attempt.files if entry.name == RECEIPT and entry.size < _LARGEST_RECEIPT]
        text = decoded(read_entries(receipts[:1], []).get(RECEIPT, b""))
        if (match := re.match(r".*?: *(.*) \((\S+)\)", text)) and head.endswith(f"_{match[2]}"):
            people[head] = Person(match[1], {"username": match[2]})
    titles = Counter(head.removesuffix(person.ids["username"]) for head, person in people.items())
    shared = "".join(f"{word}_" for word in shared_start(head.split("_")[:-1] for head in heads))
    title = titles.most_common(1)[0][0] if titles else shared
    for attempt, head in zip(attempts, heads, strict=True):
        endings = (head[gap.end() :] for gap in re.finditer("_", head))
        username = next(filter(is_username, endings), head.removeprefix(title))
        attempt.submitters = [people.get(head, Person(ids={"username": username}))]


def _gradescope_attempts(
    metadata: PackedFile, entries: list[PackedFile], zone: ZoneInfo
) -> tuple[list[DownloadedAttempt], list[PackedFile]]:
    """The attempts that Gradescope's metadata lists, and the files that it does not."""
    depth, folders, rest = len(metadata.parts) - 1, defaultdict(list), []
    for entry in entries:
        if len(entry.parts) > depth and entry is not metadata:
            folders[entry.parts[depth]].append(entry.renamed(*entry.parts[depth + 1 :] or entry.parts[depth:]))
    attempts = []
    try:
        # Every value stays text, so that an id keeps its leading zeros.
        loader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
        records = yaml.load(decoded(b"".join(read_entries([metadata], []).values())), loader)
        for name, files in folders.items():
            if name not in records:
                rest += [entry.renamed(name, *entry.parts) if entry.name != name else entry for entry in files]
                continue
            people = list(map(_gradescope_submitter, records[name][":submitters"]))
            when = _time_or_none(records[name].get(":created_at", ""), zone)
            attempts.append(DownloadedAttempt("gradescope", name, f"{name}/", people, when, files=files))
    except (yaml.YAMLError, LookupError, TypeError, AttributeError):
        raise PsetkitError(f"{metadata.name} is damaged. Export the submissions from Gradescope again.") from None
    return attempts, rest


def _gradescope_submitter(record: dict[str, str]) -> Person:
    ids = {"number": record.get(":sid", "").strip(), "email": record.get(":email", "").strip()}
    return Person(record.get(":name", "").strip(), {kind: value for kind, value in ids.items() if value})


def _time_or_none(text: str, zone: ZoneInfo, day_first: bool | None = None) -> datetime | None:
    with suppress(ValueError):
        return read_time(text, zone, day_first=day_first)
    return None
