"""What `status` prints: a line for an assignment, its overview, or one student's details."""

from collections import Counter

from psetkit.cli._deadlines import slip_day_lines
from psetkit.cli._next_step import next_step
from psetkit.cli._second_look import KEYS, second_look
from psetkit.cli._wording import attempt_lines, doubt_lines, extension_words, ids, lateness_notes, sections
from psetkit.course.folder import Course
from psetkit.errors import quantity
from psetkit.records import policy
from psetkit.records.attempts import Attempt, Attempts
from psetkit.records.book import ClassGrades
from psetkit.records.grades import Grade, Score, State
from psetkit.records.key_alerts import key_alerts
from psetkit.workflows.giving_out.obstacles import obstacles


def summary(grades: ClassGrades) -> str:
    """One line that counts an assignment's grades by their state, and says if a key may be wrong."""
    return _summary(grades, has_key_alerts=bool(key_alerts(grades)))


def _summary(grades: ClassGrades, *, has_key_alerts: bool) -> str:
    counts = Counter("excused" if grade.extension.excused else grade.state.value for grade in grades)
    counts["late"] = sum(bool(grade.lateness.days) for grade in grades)
    counts["kept from falling"] = sum(bool(grade.kept) for grade in grades)
    counts["to look at"] = sum(bool(_to_look_at(grades, grade)) for grade in grades)
    counts["unmatched"] = len(grades.circumstances.unmatched)
    if not counts["unmatched"] and not any(grade.handed_in for grade in grades):
        return f"{grades.assignment}: nothing collected"
    order = [
        *(state.value for state in reversed(State)),
        "excused",
        "late",
        "kept from falling",
        "to look at",
        "unmatched",
    ]
    line = f"{grades.assignment}: {', '.join(f'{counts[name]} {name}' for name in order if counts[name])}"
    return f"{line}; a key may be wrong" if has_key_alerts else line


def overview(course: Course, grades: ClassGrades) -> list[str]:
    """All that is still open in an assignment, and the command to run next."""
    active = [grade for grade in grades if not grade.extension.excused]
    missing = ids(grade for grade in active if not grade.handed_in)
    extensions = {grade.student.id: extension_words(course, grade) for grade in grades}
    body = {
        "To do": obstacles(grades, grades),
        "Waiting for a decision": doubt_lines(grades),
        **second_look(course, grades),
        "Missing": [f"  {', '.join(missing)}"] if missing else [],
        "Late": [f"  {grade.student.id}: {_lateness(grade)}" for grade in active if grade.lateness.days],
        "Slip days": slip_day_lines(grades),
        "Extensions, excusals and waivers": [f"  {student}: {text}" for student, text in extensions.items() if text],
        "Needs a look": [line for grade in grades for line in _to_look_at(grades, grade)],
    }
    first_line = _summary(grades, has_key_alerts=bool(body[KEYS]))
    return [first_line, *lateness_notes(course, grades, grades), *sections(body), "", next_step(grades)]


def student_detail(course: Course, grades: ClassGrades, grade: Grade) -> list[str]:
    """One student's grade, how it is reached, and their attempts."""
    who, lateness, attempts = grade.student, grade.lateness, grades.circumstances.attempts
    state = f"{grade.state} ({grade.reason})" if grade.reason else grade.state
    lines = [f"{grades.assignment}, {who.id}{f' ({who.name})' if who.name else ''}: {state}"]
    if grade.score is not None:
        lines.append(f"Grade: {grade.score:g} / {grade.possible:g}")
    if who.sections:
        lines.append(f"Section: {', '.join(who.sections)}")
    if grade.handed_in:
        lines.append(
            f"Submitted: {course.settings.local(lateness.submitted_at) if lateness.submitted_at else 'no time'}"
        )
    if lateness.due:
        lines.append(f"Due: {course.settings.local(lateness.due)}")
    if lateness.days:
        lines.append(f"Late: {_lateness(grade)}")
    lines += policy.slip_day_notes(grade)
    if recorded := extension_words(course, grade):
        lines.append(f"Recorded: {recorded}")
    steps = policy.account(grade, course.settings).steps if grade.score is not None else []
    body = {
        "How the grade is reached": [f"  {step.label}: {step.points + 0:g}" for step in steps if len(steps) > 1],
        "Questions": [
            f"  {score.question.title_and_name}: {_points(score)} / {score.question.points:g}" for score in grade.scores
        ],
        "Attempts": [_attempt_line(course, grade, each, attempts) for each in attempts.of(who.id)],
        "Put right before grading": [f"  {fix}" for fix in grade.result.fixes] if grade.result else [],
        "Waiting for a decision": doubt_lines(grades),
        "Needs a look": _to_look_at(grades, grade),
    }
    return lines + sections(body)


def _to_look_at(grades: ClassGrades, grade: Grade) -> list[str]:
    return attempt_lines(grades, [grade]) + [f"  {grade.student.id}: {note}" for note in grade.notes]


def _points(score: Score) -> str:
    if score.needs_mark:
        return "to mark"
    return f"{score.points:g}, in doubt" if score.doubts else f"{score.points:g}"


def _lateness(grade: Grade) -> str:
    penalty = f"penalty {quantity(grade.penalty, 'point')}{' so far' if grade.unfinished else ''}"
    cost = "waived" if grade.extension.waived else penalty
    lateness = grade.lateness
    how_late = f"hour {lateness.hours}" if lateness.hours else f"day {lateness.days}"
    if lateness.slip_days:
        how_late += " after slip days"
    return f"{'marked late' if lateness.marked_late else how_late}, {cost}"


def _attempt_line(course: Course, grade: Grade, attempt: Attempt, attempts: Attempts) -> str:
    owners, is_chosen = attempts.owners(attempt), attempt is attempts.chosen(grade.student.id)
    fate = next((each.fate for each in grade.passed_over if each.number == attempt.id), None)
    parts = {
        course.settings.local(attempt.time) if attempt.time else "no time": True,
        "marked late": attempt.marked_late,
        "blank": attempt.blank,
        str(attempt.problem): attempt.problem,
        f"team of {', '.join(owners)}": len(owners) > 1,
        f"kept in .attempts/{attempt.folder}": True,
        f"does not count, as {fate}": fate,
        "CHOSEN": is_chosen,
        "the resubmission": is_chosen and grade.resubmitted,
    }
    return f"  {attempt}: {', '.join(text for text, applies in parts.items() if applies)}"
