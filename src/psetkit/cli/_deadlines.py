"""Lines of text about sections, accommodations, slip days and resubmissions."""

from collections.abc import Iterable, Sequence

from psetkit.course.folder import Course
from psetkit.errors import did_you_mean, quantity
from psetkit.records.book import ClassGrades
from psetkit.records.decisions import Accommodation, ExtraSlipDays
from psetkit.records.grades import Grade
from psetkit.records.policy import slip_days_in_words


def allowance_words(course: Course, allowances: Sequence[Accommodation | ExtraSlipDays]) -> str:
    """One student's accommodations and extra slip days, in a line."""
    parts = []
    for each in allowances:
        if isinstance(each, ExtraSlipDays):
            words = quantity(each.days, "more slip day")
        else:
            since = f" that is due from {course.settings.local(each.since)}" if each.since else ""
            words = f"{quantity(each.days, 'more day')} on everything{since}"
        parts.append(f'{words}, "{each.note}"' if each.note else words)
    return "; ".join(parts) or "nothing recorded"


def follow_up_lines(assignment: str, grades: Iterable[Grade]) -> list[str]:
    """What a change of deadline leaves to be done."""
    lines = []
    for grade in grades:
        if grade.wanted:
            lines.append(
                f"{assignment}, {grade.student.id}: attempt {grade.wanted} is now the one to grade. "
                f"Next: psetkit grade {assignment}"
            )
        elif any(doubt.kind.is_fall for doubt in grade.doubts):
            lines.append(
                f"{assignment}, {grade.student.id}: the grade would be lower than was given out. "
                f"Next: psetkit settle {assignment}"
            )
    return lines


def date_notes(course: Course, everyone: ClassGrades, grades: Iterable[Grade]) -> list[str]:
    """Where the settings' dates may not be the ones meant, or leave grades open."""
    circumstances, lines = everyone.circumstances, []
    for name in circumstances.unknown_sections:
        known = sorted({section for student in circumstances.students.values() for section in student.sections})
        offer = did_you_mean(name, known) or f" The class list has {', '.join(known) or 'no sections'}."
        lines.append(
            f'ASSIGNMENTS["{everyone.assignment}"]["sections"] gives {name} a date, but nobody is in it.{offer}'
        )
    has_section_dates = len(circumstances.section_dates) > len(circumstances.unknown_sections)
    loose = [each.student.id for each in grades if not (each.student.sections or each.student.has_left)]
    if has_section_dates and loose:
        lines.append(f"In no section, so held to the class's due date: {', '.join(loose)}")
    if (rule := circumstances.resubmission) and (due := course.settings.zoned(rule.due)) > circumstances.now:
        lines.append(f"Resubmissions can raise these grades until {course.settings.local(due)}.")
    return lines


def slip_day_lines(grades: Iterable[Grade]) -> list[str]:
    """A line for each student who has spent slip days, here or earlier."""
    return [
        f"  {grade.student.id}: {slip_days_in_words(grade.slip_days, grade.lateness.slip_days)}"
        for grade in grades
        if grade.slip_days and (grade.lateness.slip_days or grade.slip_days.before < grade.slip_days.budget)
    ]
