"""The line that ends `grade` and `status`: what to run next."""

from psetkit.grading.result import DoubtKind
from psetkit.records.book import ClassGrades
from psetkit.records.grades import State

WHICH_WORK = {DoubtKind.NOTEBOOK, DoubtKind.ORDER, DoubtKind.MEMBER}
"""Settling one of these may put other work in place, so it comes before marking."""


def next_step(grades: ClassGrades) -> str:
    """Say which command the assignment needs next."""
    assignment, circumstances = grades.assignment, grades.circumstances
    active = [grade for grade in grades if not grade.extension.excused]
    states = {grade.state for grade in active}
    doubts = {doubt.kind for grade in active for doubt in grade.doubts}
    if circumstances.unmatched or not all(each.placed for each in circumstances.attempts.choices.values()):
        return f"Next: psetkit collect {assignment}"
    if states <= {State.MISSING}:
        return f"Next: psetkit collect {assignment} DOWNLOAD"
    if states & {State.UNGRADED, State.STALE}:
        return f"Next: psetkit grade {assignment}"
    if states & {State.UNMARKED, State.FAILED} and not doubts & WHICH_WORK:
        return f"Next: psetkit mark {assignment}"
    if states - {State.FINAL, State.MISSING}:
        return f"Next: psetkit settle {assignment}"
    return f"Ready to return: psetkit feedback {assignment}, and psetkit export {assignment}"
