"""How a grade was reached, in words that suit both its student and the staff. They name nobody."""

from dataclasses import dataclass
from datetime import datetime

from psetkit.course.settings import Settings
from psetkit.records.grades import Grade, SlipDays


@dataclass(frozen=True)
class Step:
    label: str
    points: float
    """What it adds, or takes off if negative."""


@dataclass(frozen=True)
class Account:
    steps: list[Step]
    """They add up to the grade. The first is the points that were earned, and is often the only one."""
    notes: list[str]
    """Sentences: when the work came and was due, the slip days spent and left, and which attempt counts."""


def account(grade: Grade, settings: Settings) -> Account:
    return Account(_steps(grade), [*_dates(grade, settings), *_attempts(grade, settings), *slip_day_notes(grade)])


def counted_in(unit: str, number: float) -> str:
    return f"{number:g} {unit}{'' if number == 1 else 's'}"


def slip_days_in_words(slip_days: SlipDays, spent: int) -> str:
    proviso = f", as far as is known of {' and '.join(slip_days.unknown)}" if slip_days.unknown else ""
    return f"{spent} spent here, which leaves {slip_days.before - spent} of {slip_days.budget}{proviso}"


def slip_day_notes(grade: Grade) -> list[str]:
    return [f"Slip days: {slip_days_in_words(grade.slip_days, grade.lateness.slip_days)}."] if grade.slip_days else []


def _steps(grade: Grade) -> list[Step]:
    lateness, steps = grade.lateness, [Step("Points on the questions", grade.points)]
    if again := grade.resubmitted:
        added = round(again.regained * 100 / again.percent, 2)
        limit = ", up to full marks" if grade.points - grade.deduction > grade.possible else ""
        regained = f"Regained: {again.percent:g}% of the {added:g} that the resubmission puts right{limit}"
        steps = [Step("Points before the resubmission", again.first_points), Step(regained, again.regained)]
    elif grade.deduction:
        steps.append(Step("Repairs to the code", -grade.deduction))
    if lateness.days or grade.penalty:
        how_late = counted_in("hour", lateness.hours) if lateness.hours else counted_in("day", lateness.days)
        label = f"Late penalty, {how_late}" if lateness.days and not lateness.marked_late else "Late penalty"
        label += " after slip days" if lateness.slip_days else ", waived" if grade.extension.waived else ""
        steps.append(Step(label, -grade.penalty))
    if grade.kept:
        steps.append(Step("To keep the grade that was given earlier", grade.kept))
    return steps


def _dates(grade: Grade, settings: Settings) -> list[str]:
    lateness, notes = grade.lateness, []
    if lateness.submitted_at:
        notes.append(f"Handed in {settings.local(lateness.submitted_at)}.")
    if lateness.due:
        why = ", with an extension" if lateness.extended else f", in {lateness.section}" if lateness.section else ""
        notes.append(f"Due {settings.local(lateness.due)}{why}.")
    if lateness.slip_days and lateness.moved_due:
        notes.append(f"Slip days moved that to {settings.local(lateness.moved_due)}.")
    return notes


def _attempts(grade: Grade, settings: Settings) -> list[str]:
    def of(time: datetime | None) -> str:
        return f" of {settings.local(time)}" if time else ""

    notes = []
    if again := grade.resubmitted:
        repairs = f", less {grade.deduction:g} for repairs" if grade.deduction else ""
        notes.append(f"The questions here are from the resubmission{of(again.at)}, and earn {grade.points:g}{repairs}.")
    for each in grade.passed_over:
        notes.append(f"{'The' if each.time else 'Another'} attempt{of(each.time)} does not count: {each.fate}.")
    return list(dict.fromkeys(notes))
