"""How a grade was reached, in words that suit both its student and the staff. They name nobody."""

from dataclasses import dataclass
from datetime import datetime

from psetkit.course.settings import Settings
from psetkit.errors import quantity
from psetkit.records.grades import Grade, SlipDays


@dataclass(frozen=True)
class AccountStep:
    """One line of the sum that gives a grade."""

    label: str
    points: float
    """What it adds, or takes off if negative."""


@dataclass(frozen=True)
class Account:
    """The sum that gives a grade, and the facts that explain it."""

    steps: list[AccountStep]
    """They add up to the grade. The first is the points that were earned, and is often the only one."""
    notes: list[str]
    """Sentences: when the work came and was due, the slip days spent and left, and which attempt counts."""


def account(grade: Grade, settings: Settings) -> Account:
    """Explain how a grade was reached."""
    return Account(_steps(grade), [*_dates(grade, settings), *_attempts(grade, settings), *slip_day_notes(grade)])


def slip_days_in_words(slip_days: SlipDays, spent: int) -> str:
    proviso = f", as far as is known of {' and '.join(slip_days.unknown)}" if slip_days.unknown else ""
    return f"{spent} spent here, which leaves {slip_days.before - spent} of {slip_days.budget}{proviso}"


def slip_day_notes(grade: Grade) -> list[str]:
    return [f"Slip days: {slip_days_in_words(grade.slip_days, grade.lateness.slip_days)}."] if grade.slip_days else []


def _steps(grade: Grade) -> list[AccountStep]:
    lateness, steps = grade.lateness, [AccountStep("Points on the questions", grade.points)]
    if resubmission := grade.resubmitted:
        added = round(resubmission.regained * 100 / resubmission.percent, 2)
        limit = ", up to full marks" if grade.points - grade.deduction > grade.possible else ""
        regained = f"Regained: {resubmission.percent:g}% of the {added:g} that the resubmission puts right{limit}"
        steps = [
            AccountStep("Points before the resubmission", resubmission.first_points),
            AccountStep(regained, resubmission.regained),
        ]
    elif grade.deduction:
        steps.append(AccountStep("Repairs to the code", -grade.deduction))
    if lateness.days or grade.penalty:
        how_late = quantity(lateness.hours, "hour") if lateness.hours else quantity(lateness.days, "day")
        label = f"Late penalty, {how_late}" if lateness.days and not lateness.marked_late else "Late penalty"
        if lateness.slip_days:
            label += " after slip days"
        elif grade.extension.waived:
            label += ", waived"
        steps.append(AccountStep(label, -grade.penalty))
    if grade.kept:
        steps.append(AccountStep("To keep the grade that was given earlier", grade.kept))
    return steps


def _dates(grade: Grade, settings: Settings) -> list[str]:
    lateness, notes = grade.lateness, []
    if lateness.submitted_at:
        notes.append(f"Handed in {settings.local(lateness.submitted_at)}.")
    if lateness.due:
        section = f", in {lateness.section}" if lateness.section else ""
        why = ", with an extension" if lateness.extended else section
        notes.append(f"Due {settings.local(lateness.due)}{why}.")
    if lateness.slip_days and lateness.moved_due:
        notes.append(f"Slip days moved that to {settings.local(lateness.moved_due)}.")
    return notes


def _attempts(grade: Grade, settings: Settings) -> list[str]:
    def of(time: datetime | None) -> str:
        return f" of {settings.local(time)}" if time else ""

    notes = []
    if resubmission := grade.resubmitted:
        repairs = f", less {grade.deduction:g} for repairs" if grade.deduction else ""
        notes.append(
            f"The questions here are from the resubmission{of(resubmission.at)}, and earn {grade.points:g}{repairs}."
        )
    for each in grade.passed_over:
        notes.append(f"{'The' if each.time else 'Another'} attempt{of(each.time)} does not count: {each.fate}.")
    return list(dict.fromkeys(notes))
