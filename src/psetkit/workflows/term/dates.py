"""Move the dates in course_config.py by whole weeks, and change nothing else in it."""

import ast
import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any

from psetkit.course import settings
from psetkit.course.folder import Course
from psetkit.errors import PsetkitError

DATES = ("release", "due", "opens")
KEEP = "keep-dates"


def weeks_until(course: Course, start: date) -> int:
    """The move that puts the course's first date in the seven days from `start`."""
    days = [moment.date() for moment in _dates(course.settings).values()]
    if not days:
        raise PsetkitError(f"This course has no dates in {settings.FILE_NAME} to move. Use --new-term {KEEP}.")
    if start <= min(days):
        raise PsetkitError(
            f"The course's first date is {min(days)}, so a term from {start} is not a new one. "
            f"Give a later date, or use --new-term {KEEP}."
        )
    return -((min(days) - start).days // 7)


def moved_settings(course: Course, weeks: int) -> bytes:
    """The file's new text, which has been run and found to differ in just the dates."""
    path, shift = course.root / settings.FILE_NAME, timedelta(weeks=weeks)
    source = path.read_bytes()
    mark = codecs.BOM_UTF8 if source.startswith(codecs.BOM_UTF8) else b""
    lines = source.removeprefix(mark).splitlines(keepends=True)
    for literal in _date_literals(ast.parse(source)):
        line = lines[literal.lineno - 1]
        if found := re.compile(rb"\d{4}-\d\d-\d\d").search(line, literal.col_offset, literal.end_col_offset or 0):
            with suppress(ValueError, OverflowError):  # The comparison below reports it.
                day = date.fromisoformat(found[0].decode()) + shift
                lines[literal.lineno - 1] = line[: found.start()] + str(day).encode() + line[found.end() :]
    text = mark + b"".join(lines)

    advice = f"Write each date out, like '2027-02-19 23:59', or use --new-term {KEEP} and then change them yourself."
    before, after = course.settings, settings.read_settings(path, text)
    moved = _dates(after)
    for place, old in _dates(before).items():
        if place not in moved or moved[place].replace(tzinfo=None) - old.replace(tzinfo=None) != shift:
            raise PsetkitError(
                f"{settings.FILE_NAME}: {place} is computed, so it cannot be moved. Nothing was changed. {advice}"
            )
    own_dates = {"release": True, "due": True, "sections": True, "resubmission": {"opens", "due"}}
    dates: dict[str, Any] = {"assignments": {"__all__": own_dates}}
    if before.model_dump(exclude=dates) != after.model_dump(exclude=dates):
        raise PsetkitError(
            f"{settings.FILE_NAME} computes other settings from its dates. Nothing was changed. {advice}"
        )
    return text


def _dates(course_settings: settings.Settings) -> dict[str, datetime]:
    """Every date, by its place in the settings."""
    dates: dict[str, datetime] = {}
    for name, assignment in course_settings.assignments.items():
        own = {'["release"]': assignment.release, '["due"]': assignment.due}
        own |= {f'["sections"]["{section}"]': due for section, due in assignment.sections.items()}
        if again := assignment.resubmission:
            own |= {'["resubmission"]["opens"]': again.opens, '["resubmission"]["due"]': again.due}
        dates |= {f'ASSIGNMENTS["{name}"]{place}': moment for place, moment in own.items() if moment}
    return dates


def _date_literals(tree: ast.AST) -> Iterator[ast.Constant]:
    """The constants in the settings' code that stand for dates."""
    values = []
    for node in ast.walk(tree):
        for key, value in entries_of(node):
            if key == "sections":
                values += [due for _, due in entries_of(value)]
            elif key in DATES:
                values.append(value)
    return (value for value in dict.fromkeys(values) if isinstance(value, ast.Constant))


def entries_of(node: ast.AST) -> list[tuple[object, ast.expr]]:
    """The keys and values of a dictionary, or of a call such as `dict(due=...)`."""
    if isinstance(node, ast.Dict):
        keys = [key.value if isinstance(key, ast.Constant) else None for key in node.keys]
        return list(zip(keys, node.values, strict=True))
    return [(each.arg, each.value) for each in node.keywords] if isinstance(node, ast.Call) else []
