"""How a grade was reached, in words that suit both its student and the staff. They name nobody."""

from dataclasses import dataclass

from psetkit.course.settings import Settings
from psetkit.records.grades import Grade


@dataclass(frozen=True)
class Step:
    label: str
    points: float
    """What it adds, or takes off if negative."""


@dataclass(frozen=True)
class Account:
    steps: list[Step]
    """They add up to the grade. The first is the points on the questions, and is often the only one."""
    notes: list[str]
    """Sentences: when the work came and was due, the slip days spent and left, and which attempt counts."""


def account(grade: Grade, settings: Settings) -> Account:
    lateness, steps, notes = grade.lateness, [Step("Points on the questions", grade.points)], []
    if grade.deduction:
        steps.append(Step("Repairs to the code", -grade.deduction))
    if lateness.days or grade.penalty:
        steps.append(Step("Late penalty", -grade.penalty))
    if grade.kept:
        steps.append(Step("To keep the grade that was given earlier", grade.kept))
    if lateness.submitted_at:
        notes.append(f"Handed in {settings.local(lateness.submitted_at)}.")
    if lateness.due:
        notes.append(f"Due {settings.local(lateness.due)}{', with an extension' if lateness.extended else ''}.")
    return Account(steps, notes)
