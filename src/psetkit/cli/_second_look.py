"""What deserves a second look before grades go out, although it holds none of them."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import click

from psetkit.cli import say
from psetkit.cli._wording import sections
from psetkit.course.folder import Course
from psetkit.errors import first_few
from psetkit.records.book import ClassGrades
from psetkit.records.key_alerts import KeyAlert, key_alerts
from psetkit.records.unequal_marks import unequal_marks
from psetkit.workflows.giving_out.preview import GradePreview

KEYS = "THE KEY MAY BE WRONG"
MARKS = "Near-identical answers with different marks"
MOST_GROUPS = 10
MOST_STUDENTS = 3
LONGEST_VALUE = 120

Done = TypeVar("Done")


def second_look(course: Course, grades: ClassGrades) -> dict[str, list[str]]:
    """The lines on keys that may be wrong and on unequal marks, by their heading."""
    return {KEYS: key_lines(grades), MARKS: _mark_lines(course, grades)}


def after_second_look(course: Course, give_out: Callable[..., Done]) -> Done:
    """Run a workflow that takes a `preview`. Show what deserves a second look, and let someone at a terminal stop.

    No lock is held while the question waits. The workflow then starts afresh, so that what was mended meanwhile
    is what goes out. A script goes straight on.
    """
    with suppress(_MustAsk):
        return give_out(preview=_SecondLook(course))
    click.confirm("Give the grades out all the same?", default=True, abort=True)
    return give_out()


class _MustAsk(Exception):
    """Stops a workflow before any grade goes out, so that a person can be asked."""


class _SecondLook(GradePreview):
    def __init__(self, course: Course) -> None:
        self._course, self._has_printed = course, False

    def show(self, grades: ClassGrades) -> None:
        found = second_look(self._course, grades)
        if lines := sections({f"{grades.assignment}: {heading}": each for heading, each in found.items()}):
            say(*lines[1:], "")
            self._has_printed = True

    def approve(self) -> None:
        if self._has_printed and sys.stdin.isatty() and sys.stdout.isatty():
            raise _MustAsk


def key_lines(grades: ClassGrades) -> list[str]:
    """The lines on each key that may be wrong, and what to do next."""
    lines = [line for alert in key_alerts(grades) for line in alert_lines(alert)]
    advice = f"  `psetkit report {grades.assignment}` shows both side by side, and how to correct the master."
    return [*lines, advice] if lines else []


def alert_lines(alert: KeyAlert) -> list[str]:
    """The largest group that agrees against a key, with its value and the key's."""
    largest = alert.largest
    miss, lines = largest.example.miss, [f"  {alert.question.title}, {largest.label}: {largest.in_words}."]
    if miss.key and miss.answer and not largest.across_forms:
        lines += [f"    The key:   {_short(miss.key)}", f"    The class: {_short(miss.answer)}"]
    return lines


def _short(value: str) -> str:
    return value if len(value) <= LONGEST_VALUE else f"{value[:LONGEST_VALUE]}…"


def _mark_lines(course: Course, grades: ClassGrades) -> list[str]:
    groups = [each for each in unequal_marks(course, grades) if not each.meant]
    lines = [
        f"  {group.question.title}: "
        + "; ".join(
            f"{points:g} for {first_few(students, MOST_STUDENTS)}" for points, students in group.students.items()
        )
        for group in groups[:MOST_GROUPS]
    ]
    if len(groups) > MOST_GROUPS:
        lines.append(f"  And {len(groups) - MOST_GROUPS} more.")
    advice = f"  The first page of `psetkit mark {grades.assignment}` leads to them, side by side."
    return [*lines, advice] if lines else []
