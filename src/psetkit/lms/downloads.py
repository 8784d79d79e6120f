"""Recognise an LMS's bulk download from its names, and sort its files into attempts."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import yaml

from psetkit.course.submissions import RECEIPT
from psetkit.errors import PsetkitError
from psetkit.lms.people import Person
from psetkit.lms.times import read_time
from psetkit.lms.unpacking import PackedFile, read_entries, shared_start

_GRADESCOPE_METADATA = "submission_metadata.yml"

_PATTERNS = {
    "brightspace": re.compile(
        r"(?P<entry>(?P<id>\d+)-\d+ - (?P<name>[^/]+?) ?- (?P<day>(?:(?! - )[^/])*?\d{4}(?:-\d\d-\d\d)?),? "
        r"(?P<hour>\d{1,2})[:_.]?(?P<minute>\d\d)(?P<half>\s?[AaPp]\.?[Mm]\.?)?(?: ?\(\d+\))?)(?:/| - )(?P<file>.+)"
    ),
    "moodle": re.compile(r"(?P<entry>(?P<name>[^/]*?)_(?P<id>\d+)_assignsubmission_)[a-z]+(?:_?/|_)(?P<file>.+)"),
    "blackboard": re.compile(
        r"(?P<entry>(?P<name>[^/]+?)_attempt_(?P<day>\d{4}-\d\d-\d\d)-(?P<time>\d\d-\d\d-\d\d))(?:\.txt$|_(?P<file>.+))"
    ),
    "canvas": re.compile(
        r"(?P<entry>(?P<name>[^/_\sA-Z]*?)_?(?P<late>(?<![^_])(?:LATE|late)_)?(?P<anon>anon_)?(?<![^_])(?P<id>\d+))"
        r"_(?P<serial>\d{1,18})_(?P<file>[^/]+)"
    ),
}


@dataclass
class DownloadedAttempt:
    """One attempt, as a download has it."""

    source: str
    entry: str
    prefix: str
    submitters: list[Person]
    submitted_at: datetime | None = None
    marked_late: bool = False
    serial: int | None = None
    files: list[PackedFile] = field(default_factory=list)


def lms_attempts(
    entries: list[PackedFile], zone: ZoneInfo, is_username: Callable[[str], bool]
) -> tuple[list[DownloadedAttempt], list[PackedFile]]:
    """The attempts, and the files that fit no attempt. No attempts if this is no LMS's download."""
    for entry in sorted(entries, key=lambda entry: len(entry.parts)):
        if entry.parts[-1] == _GRADESCOPE_METADATA and len(entry.parts) <= 3:
            return _gradescope(entry, entries, zone)
    # A download may have been unpacked into a folder and zipped again.
    shared = len(shared_start([entry.parts[:-1] for entry in entries]))
    for depth in range(shared + 1):
        names = ["/".join(entry.parts[depth:]) for entry in entries]
        for source, pattern in _PATTERNS.items():
            matches = [pattern.fullmatch(name) for name in names]
            found = [(entry, match) for entry, match in zip(entries, matches, strict=True) if match]
            rest = [entry for entry, match in zip(entries, matches, strict=True) if not match]
            if source == "canvas" and (len(found) < sum(map(is_work, rest)) or _are_dates(found)):
                continue
            if found:
                return _attempts(source, found, zone, is_username), rest
    return [], entries


def is_work(entry: PackedFile) -> bool:
    return ".ipynb" in entry.parts[-1].lower() or entry.parts[-1].lower().endswith(".zip")


def _are_dates(found: list[tuple[PackedFile, re.Match[str]]]) -> bool:
    """otter's hw3_2027_02_19T22_35_00.zip has the shape of a Canvas name."""
    return all(re.fullmatch(r"20\d\d_[01]\d", f"{match['id']}_{match['serial']}") for _, match in found)


def _attempts(
    source: str, found: list[tuple[PackedFile, re.Match[str]]], zone: ZoneInfo, is_username: Callable[[str], bool]
) -> list[DownloadedAttempt]:
    attempts: dict[str, DownloadedAttempt] = {}
    for entry, match in found:
        if match["entry"] not in attempts:
            prefix = match.string[: match.start("file")] if match["file"] else f"{match['entry']}_"
            attempts[match["entry"]] = _describe(DownloadedAttempt(source, match["entry"], prefix, []), match, zone)
        attempt = attempts[match["entry"]]
        attempt.files.append(entry.renamed(*(match["file"] or RECEIPT).split("/")))
        if source == "canvas":
            attempt.serial = max(attempt.serial or 0, int(match["serial"]))
        elif source == "moodle" and "_assignsubmission_file" in match.string:
            attempt.prefix = match.string[: match.start("file")]
    if source == "blackboard":
        _find_usernames(list(attempts.values()), is_username)
    return list(attempts.values())


def _describe(attempt: DownloadedAttempt, match: re.Match[str], zone: ZoneInfo) -> DownloadedAttempt:
    name, when = match["name"], ""
    ids = {} if attempt.source == "blackboard" else {attempt.source: match["id"]}
    if attempt.source == "canvas":
        attempt.marked_late = bool(match["late"])
        name = "" if name == "anon" else name
    elif attempt.source == "moodle":
        name = "" if name == "Participant" else name.replace("_", " ")
    elif attempt.source == "blackboard":
        when = f"{match['day']} {match['time'].replace('-', ':')}"
    else:
        when = f"{match['day']} {match['hour']}:{match['minute']}{match['half'] or ''}"
        first, _, rest = name.partition(" ")
        unlike_a_name = re.search(r"\d|[._@]\w\w", first) or (first.islower() and rest[:1].isupper())
        if rest and unlike_a_name:
            name, ids = rest, ids | {"number" if first.isdigit() else "username": first}
    attempt.submitters = [Person(name, ids)]
    attempt.submitted_at = _time(when, zone)
    return attempt


def _find_usernames(attempts: list[DownloadedAttempt], is_username: Callable[[str], bool]) -> None:
    """Blackboard joins the title and the username with an underscore, and either may hold more."""
    heads = [attempt.submitters[0].name for attempt in attempts]
    people: dict[str, Person] = {}
    for attempt, head in zip(attempts, heads, strict=True):
        receipts = [entry for entry in attempt.files if entry.name == RECEIPT and entry.size < 2**20]
        text = read_entries(receipts[:1], []).get(RECEIPT, b"").decode("utf-8-sig", "replace")
        if (match := re.match(r".*?: *(.*) \((\S+)\)", text)) and head.endswith(f"_{match[2]}"):
            people[head] = Person(match[1], {"username": match[2]})
    titles = Counter(head.removesuffix(person.ids["username"]) for head, person in people.items())
    shared = "".join(f"{word}_" for word in shared_start(head.split("_")[:-1] for head in heads))
    title = titles.most_common(1)[0][0] if titles else shared
    for attempt, head in zip(attempts, heads, strict=True):
        endings = (head[gap.end() :] for gap in re.finditer("_", head))
        username = next(filter(is_username, endings), head.removeprefix(title))
        attempt.submitters = [people.get(head, Person(ids={"username": username}))]


def _gradescope(
    metadata: PackedFile, entries: list[PackedFile], zone: ZoneInfo
) -> tuple[list[DownloadedAttempt], list[PackedFile]]:
    depth, folders, rest = len(metadata.parts) - 1, defaultdict(list), []
    for entry in entries:
        if len(entry.parts) > depth and entry is not metadata:
            folders[entry.parts[depth]].append(entry.renamed(*entry.parts[depth + 1 :] or entry.parts[depth:]))
    attempts = []
    try:
        # Every value stays text, so that an id keeps its leading zeros.
        loader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
        records = yaml.load(b"".join(read_entries([metadata], []).values()), loader)
        for name, files in folders.items():
            if name not in records:
                rest += [entry.renamed(name, *entry.parts) if entry.name != name else entry for entry in files]
                continue
            people = [
                Person(each.get(":name", "").strip(), {kind: value for kind, value in ids.items() if value})
                for each in records[name][":submitters"]
                for ids in [{"number": each.get(":sid", "").strip(), "email": each.get(":email", "").strip()}]
            ]
            when = _time(records[name].get(":created_at", ""), zone)
            attempts.append(DownloadedAttempt("gradescope", name, f"{name}/", people, when, files=files))
    except (yaml.YAMLError, LookupError, TypeError, AttributeError):
        raise PsetkitError(f"{metadata.name} is damaged. Export the submissions from Gradescope again.") from None
    return attempts, rest


def _time(text: str, zone: ZoneInfo) -> datetime | None:
    with suppress(ValueError):
        return read_time(text, zone)
    return None
