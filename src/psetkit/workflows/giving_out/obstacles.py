"""What stands in the way of giving out grades, in the words of a refusal."""

from collections import defaultdict
from collections.abc import Iterable

from psetkit.grading.result import DoubtKind
from psetkit.records.book import ClassGrades
from psetkit.records.grades import Grade, State

DOUBTS = {
    DoubtKind.LIBRARY: (
        "A library is not installed here",
        'Name it in COURSE["libraries"], or install it if the course has its own Python. Then grade again.',
    ),
    DoubtKind.FAILS_HERE: ("A cell ran for the student, and fails here", "Mend the cause, or repair or override."),
    DoubtKind.NOTEBOOK: (
        "Several notebooks could be the one meant",
        "`settle --student ID --notebook FILE` picks one.",
    ),
    DoubtKind.RELEASE: (
        "It is not clear which problems were set",
        "Restore source/.versions, or tell `release` what is meant.",
    ),
    DoubtKind.FORM: (
        "It is not clear which form was worked from",
        "Read the notebook, and override if another is meant.",
    ),
    DoubtKind.STRAY_TEXT: ("A written answer is blank, and other text may be meant for it", "Mark it with that text."),
    DoubtKind.ANSWER_IN_TEST: (
        "A value was typed into the test that checks it",
        "Override the score if it was copied.",
    ),
    DoubtKind.ORDER: ("The order of two attempts is not known", "`collect --choose N` picks one."),
    DoubtKind.MEMBER: (
        "Members of a team handed in different work",
        "`collect --choose N` picks one for the team; `teams --for A --alone ID` gives each their own.",
    ),
    DoubtKind.TEAM: (
        "Someone else's work may count for them",
        "`teams FILE --for A` says who is in which team; `collect --assign N=ID,ID` says whose one attempt is.",
    ),
    DoubtKind.TIME: ("The grade depends on a time that is not known", "`collect --times FILE` takes the times."),
    DoubtKind.SECTION: (
        "A section has a due date and no students",
        "Spell it in ASSIGNMENTS as the class list does, or give `roster` a list with sections.",
    ),
    DoubtKind.SLIP_DAYS: (
        "It is not known how many slip days are left",
        "Collect, grade and mark the earlier assignment, and give its times with `collect --times FILE`.",
    ),
    DoubtKind.LATE_PLUGIN: (
        "The course's late plugin has stored no penalty for this work",
        "`nbgrader autograde A --student ID --force` runs it.",
    ),
    DoubtKind.LEFT_OUT: ("A file could not be collected", "Collect the work again, or mark it from the download."),
    DoubtKind.UNLISTED: (
        "Work may be under a wrong id",
        "`collect --assign N=ID` gives it to its owner; `status --student` shows N.",
    ),
    DoubtKind.FALL: (
        "A grade is lower than it was given out",
        "Take back the change, or leave the grade where it was.",
    ),
    DoubtKind.FALL_BY_ATTEMPT: (
        "Other work now counts, for a lower grade",
        "`collect --choose N` goes back to the earlier attempt.",
    ),
    DoubtKind.FALL_BY_MAXIMUM: ("A grade is lower, and out of another maximum", "Take back the change."),
}
"""What each kind of doubt means, and what to do if the scores should not stand as they are."""


def obstacles(everyone: ClassGrades, grades: Iterable[Grade]) -> list[str]:
    """A line for each reason why some of these grades are not final, and for each unmatched attempt."""
    unfinished = [grade for grade in grades if grade.unfinished]
    lines, name = by_reason(unfinished), everyone.assignment
    if any(doubt.kind is DoubtKind.UNLISTED for grade in unfinished for doubt in grade.doubts):
        lines.append(f"  Their work may be that of {', '.join(everyone.circumstances.unlisted)}, on no class list.")
    if any(grade.state in (State.DOUBTFUL, State.HELD) for grade in unfinished):
        lines.append(f"  `psetkit settle {name}` lists what waits for a decision.")
    for number, maybe in everyone.circumstances.unmatched.items():
        attempt = everyone.circumstances.attempts.attempts[number]
        detail = f"could be {' or '.join(maybe)}" if maybe else "matches no student"
        lines.append(f"  unmatched: {attempt} {detail}{f'; {attempt.problem}' if attempt.problem else ''}")
    if everyone.circumstances.unmatched:
        command = f"psetkit collect {name}"
        lines.append(f"  Settle each with `{command} --assign NUMBER=STUDENT` or `{command} --ignore NUMBER`.")
    return lines


def by_reason(grades: Iterable[Grade]) -> list[str]:
    """A line for each reason why these grades are not final, with its students."""
    students = defaultdict(list)
    for grade in grades:
        if grade.state is State.UNMARKED:
            students["unmarked"].append(f"{grade.student.id} ({grade.reason})")
        else:
            students[f"{grade.state} ({grade.reason})"].append(grade.student.id)
    return [f"  {heading}: {', '.join(names)}" for heading, names in students.items()]
