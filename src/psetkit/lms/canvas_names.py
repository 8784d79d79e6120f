"""Take apart the names in Canvas's download: `NAME[_LATE]_USER_ATTACHMENT_FILE`.

A group's name and a file's may both hold underscores and numbers, so one name can have several readings.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from psetkit.lms.people import Person

ANONYMOUS = "anonymous"
"""The kind of id that Canvas gives a submission while it hides who sent it."""
ANONYMOUS_ID_LENGTH = 5

_ANONYMOUS = re.compile(r"(?P<entry>(?P<late>LATE_)?anon_(?P<id>[^\W_]{5}|\d+))_(?P<serial>\d{1,18})_(?P<file>[^/]+)")
_AFTER_NAME = re.compile(r"(?P<entry>(?P<late>(?:LATE|late)_)?(?P<id>\d+))_(?P<serial>\d{1,18})_(?P<file>[^/]+)")
_NOT_IN_A_NAME = re.compile(r"[/\sA-Z]")


@dataclass(frozen=True)
class CanvasName:
    """One reading of a file's name."""

    entry: str
    """What all of one attempt's files start with."""
    sender: Person
    is_late: bool
    serial: int
    """The attachment's number, which is higher for a later upload."""
    file: str
    """The name that the student gave the file."""


def read_canvas_name(text: str, fit: Callable[[Person], int]) -> CanvasName | None:
    """The reading whose sender has the best `fit` to the class. 0 says nothing, and less rules it out."""
    if match := _ANONYMOUS.fullmatch(text):
        # Older versions gave the user's own id.
        person = Person(ids={"canvas": match["id"]})
        is_user = match["id"].isdigit() and (len(match["id"]) != ANONYMOUS_ID_LENGTH or fit(person) > 0)
        return _name(match, person if is_user else Person(ids={ANONYMOUS: match["id"]}))
    readings = [(fit(each.sender), each) for each in _readings(text)]
    highest = max((rank for rank, _ in readings), default=-1)
    best = [each for rank, each in readings if rank == highest >= 0]
    if highest > 0 and len(best) > 1:
        return replace(best[-1], sender=Person(best[-1].entry))  # It could be either student's.
    return best[0] if best else None


def _readings(text: str) -> Iterator[CanvasName]:
    """Each way to read a file's name: that with the shortest sender's name first, and that with none last."""
    for start in [*(gap.end() for gap in re.finditer("_", text)), 0]:
        name, match = text[: max(start - 1, 0)], _AFTER_NAME.fullmatch(text, start)
        if not match or _NOT_IN_A_NAME.search(name) or name.split("_")[-1] == "late":
            continue
        # otter's hw3_2027_02_19T22_35_00.zip has the same shape, but Canvas's numbers never start with 0.
        if not re.match(r"20\d\d_[01]\d_\d\dT|0|\d+_0", text[match.start("id") :]):
            yield _name(match, Person(name, {"canvas": match["id"]}))


def _name(match: re.Match[str], sender: Person) -> CanvasName:
    entry = match.string[: match.end("entry")]
    return CanvasName(entry, sender, bool(match["late"]), int(match["serial"]), match["file"])
