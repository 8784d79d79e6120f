"""Lines of text about grades, which several commands print."""

from collections.abc import Iterable, Mapping, Sequence

from psetkit.cli._deadlines import date_notes
from psetkit.course.folder import Course
from psetkit.errors import quantity
from psetkit.grading.result import DoubtKind
from psetkit.records.attempts import Attempt, latest
from psetkit.records.book import ClassGrades
from psetkit.records.circumstances import Circumstances
from psetkit.records.given_out import GradeChange
from psetkit.records.grades import Fate, Grade, State
from psetkit.workflows.giving_out.obstacles import DOUBTS


def sections(by_heading: Mapping[str, Sequence[str]]) -> list[str]:
    """Each heading that has any lines, with those."""
    return [line for heading, lines in by_heading.items() if lines for line in ("", heading, *lines)]


def naming(by_heading: Mapping[str, Iterable[str]]) -> list[str]:
    """A line for each heading that has any students."""
    joined = {heading: ", ".join(students) for heading, students in by_heading.items()}
    return [f"{heading}: {students}" for heading, students in joined.items() if students]


def ids(grades: Iterable[Grade]) -> list[str]:
    return [grade.student.id for grade in grades]


def doubt_lines(grades: ClassGrades) -> list[str]:
    """Each group of doubts: what it means, whom it holds, and how to settle it."""
    lines, titles = [], {each.path: each.title for each in grades.ledger.questions}
    for group in grades.doubt_groups():
        meaning, advice = DOUBTS[group.kind]
        lines.append(f"  {group.name}: {meaning}{f' ({group.subject})' if group.subject else ''}.")
        for grade, doubt in group.cases:
            in_doubt = "; ".join(titles.get(path, path) for path in doubt.questions)
            stake = f" In doubt: {in_doubt}." if doubt.questions else ""
            kept = f" It stays at {grade.score:g} until that is accepted." if grade.kept else ""
            lines.append(f"    {grade.student.id}: {doubt.text}{stake}{kept}")
        outcome = "accept the lower grades" if group.kind.is_fall else "let the scores stand"
        lines.append(f"    {advice} Or {outcome}: psetkit settle {grades.assignment} {group.name}")
    return lines


def given_out_lines(grades: Iterable[Grade], changes: Iterable[GradeChange]) -> list[str]:
    """What is going out otherwise than it last did, or than the work now comes to."""
    lines = [
        f"{each.student}: {each.assignment} was last given out as {each.before:g}, and is now {each.after:g}."
        for each in changes
    ]
    held = (f"{each.student.id} ({each.score:g}, not {each.earned:g})" for each in grades if each.kept)
    return lines + naming({"HELD where they were given out, until `psetkit settle` lets them fall": held})


def lateness_notes(course: Course, everyone: ClassGrades, grades: Iterable[Grade]) -> list[str]:
    """Where a due date or a penalty rests on too little."""
    grades = list(grades)
    return date_notes(course, everyone, grades) + _time_notes(everyone, grades)


def _time_notes(everyone: ClassGrades, grades: list[Grade]) -> list[str]:
    """Who has no known time of handing in, by what is assumed instead."""
    policy, handed_in = everyone.circumstances.late_policy, [grade for grade in grades if grade.handed_in]
    if everyone.circumstances.has_late_plugin and any(each.lateness.days for each in handed_in):
        return ["The course's late plugin runs only in `nbgrader autograde`. The penalties it stored are used."]
    if not policy or not policy.has_penalty:
        return []
    groups: dict[str, list[str]] = {}
    for grade in handed_in:
        if heading := _assumed_time(grade, everyone.circumstances):
            groups.setdefault(heading, []).append(grade.student.id)
    advice = f"`psetkit collect {everyone.assignment} --times FILE` takes the times."
    return [
        f"{heading}: {'everyone' if len(group) == len(handed_in) > 1 else ', '.join(group)}. {advice}"
        for heading, group in groups.items()
    ]


def _assumed_time(grade: Grade, circumstances: Circumstances) -> str:
    """What is assumed of work that has no time. Empty if it has one, or if that does not matter."""
    lateness, attempt = grade.lateness, circumstances.attempts.chosen(grade.student.id)
    if lateness.submitted_at or (attempt and attempt.time) or grade.extension.waived or grade.extension.excused:
        return ""
    is_ungraded = grade.state in (State.UNGRADED, State.STALE)
    is_from_canvas = attempt and attempt.would_be_marked_late
    may_be_doubted = lateness.marked_late or (lateness.due and not is_from_canvas and circumstances.most_have_times)
    if (is_ungraded and may_be_doubted) or any(each.kind is DoubtKind.TIME for each in grade.doubts):
        return "No time is known, and the grade may wait for one"
    if not lateness.marked_late:
        return "No time is known, so counted as on time" if lateness.due and not is_from_canvas else ""
    if lateness.extended:
        return "Marked late with no time, and counted as within their extension"
    if lateness.slip_days:
        return "Marked late with no time, so counted as one slip day"
    return f"Marked late with no time, so counted as one {'hour' if lateness.hours else 'day'} late"


def extension_words(course: Course, grade: Grade) -> str:
    """What is recorded for a student: their own due date, an excusal, a waiver and its note."""
    extension, lateness = grade.extension, grade.lateness
    parts = {
        f"due {lateness.due and course.settings.local(lateness.due)}": lateness.extended,
        f"{quantity(lateness.accommodation, 'day')} of it by accommodation": lateness.accommodation,
        "excused": extension.excused,
        "late penalty waived": extension.waived,
        f'"{extension.note}"': extension.note,
    }
    return ", ".join(text for text, applies in parts.items() if applies)


def attempt_lines(everyone: ClassGrades, grades: Iterable[Grade]) -> list[str]:
    """Where the attempt that is graded may not be the one that should be."""
    return [f"  {grade.student.id}: {remark}" for grade in grades for remark in _attempt_remarks(grade, everyone)]


def _attempt_remarks(grade: Grade, everyone: ClassGrades) -> list[str]:
    attempts = everyone.circumstances.attempts
    if not (chosen := attempts.chosen(grade.student.id)):
        return []
    theirs = attempts.of(grade.student.id)
    remarks = [f"Left out of attempt {chosen.id}: {text}." for text in chosen.left_out if not chosen.problem]
    choice, fates = attempts.choices[grade.student.id], {each.number: each.fate for each in grade.passed_over}
    if choice.pinned:
        newer = [each.id for each in theirs if each.id > (choice.chosen_after or 0) and each.id != chosen.id]
        if ignored := [str(number) for number in newer if fates.get(number, Fate.NOT_CHOSEN) is Fate.NOT_CHOSEN]:
            remarks.append(f"Attempt {choice.pinned} was chosen before {' and '.join(ignored)} arrived.")
        return remarks
    newest = latest(theirs)
    why_not = newest.problem if newest.stray else fates.get(newest.id)
    if newest is not chosen and why_not and why_not not in (Fate.NO_BETTER, Fate.REGAINS_NOTHING):
        remarks.append(f"Attempt {chosen.id} is graded, not the later {newest.id}: {why_not}.")
    replaced = [each for each in theirs if fates.get(each.id, Fate.REPLACED) is Fate.REPLACED and each is not chosen]
    if everyone.circumstances.seeks_best or grade.resubmitted:
        replaced = []
    earlier = [each for each in replaced if not each.problem and not each.blank]
    punctual = [each for each in earlier if _is_punctual(each, grade)]
    if chosen.blank or chosen.problem:
        fault, better = "is blank" if chosen.blank else "cannot be graded", earlier
    elif grade.lateness.days and not grade.extension.waived and punctual:
        fault, better = "is late", punctual
    else:
        # Once both are graded, this is a doubt if it matters.
        graded = {each.digest for each in everyone.ledger.results.get(grade.student.id, ())}
        rivals = [each for each in attempts.rivals(grade.student.id) if each in replaced]
        fault, better = "may not be the latest", [each for each in rivals if each.digest not in graded]
    if better:
        other = latest(better).id
        remarks.append(
            f"Attempt {chosen.id} {fault}, and displaces attempt {other}. "
            f"To grade that one: psetkit collect {attempts.assignment} --choose {other}"
        )
    elif chosen.blank:
        remarks.append(f"Attempt {chosen.id} is blank: nothing in it differs from the release.")
    return remarks


def _is_punctual(attempt: Attempt, grade: Grade) -> bool:
    return attempt.time <= grade.lateness.due if attempt.time and grade.lateness.due else not attempt.marked_late
