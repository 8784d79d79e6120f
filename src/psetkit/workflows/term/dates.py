"""Move the dates in course_config.py by whole weeks, and change nothing else in it."""

import ast
import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta

from psetkit.course import settings
from psetkit.course.folder import Course
from psetkit.errors import PsetkitError

DATES = ("release", "due")
KEEP = "keep-dates"


def weeks_until(course: Course, start: date) -> int:
    """The move that puts the course's first date in the seven days from `start`."""
    moments = [getattr(each, setting) for each in course.settings.assignments.values() for setting in DATES]
    days: list[date] = [moment.date() for moment in moments if moment]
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
    for name, assignment in before.assignments.items():
        for setting in DATES:
            old, new = getattr(assignment, setting), getattr(after.of(name), setting)
            if old and not (new and new.replace(tzinfo=None) - old.replace(tzinfo=None) == shift):
                raise PsetkitError(
                    f'{settings.FILE_NAME}: ASSIGNMENTS["{name}"]["{setting}"] is computed, so it cannot be moved. '
                    f"Nothing was changed. {advice}"
                )
    dates = {"assignments": {"__all__": set(DATES)}}
    if before.model_dump(exclude=dates) != after.model_dump(exclude=dates):
        raise PsetkitError(
            f"{settings.FILE_NAME} computes other settings from its dates. Nothing was changed. {advice}"
        )
    return text


def _date_literals(tree: ast.AST) -> Iterator[ast.Constant]:
    for node in ast.walk(tree):
        values = [node.value] if isinstance(node, ast.keyword) and node.arg in DATES else []
        if isinstance(node, ast.Dict):
            pairs = zip(node.keys, node.values, strict=True)
            values = [value for key, value in pairs if isinstance(key, ast.Constant) and key.value in DATES]
        yield from (value for value in values if isinstance(value, ast.Constant))
