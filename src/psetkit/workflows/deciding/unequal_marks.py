"""Record that near-identical answers are meant to have different marks."""

from psetkit.records.book import class_grades
from psetkit.records.decisions import MeantDifference, decide, withdraw
from psetkit.records.gradebook import Gradebook
from psetkit.records.unequal_marks import unequal_marks
from psetkit.workflows.deciding.marking import OutOfDate


def set_meant(gradebook: Gradebook, assignment: str, version: str, who: str, *, meant: bool) -> None:
    """Say that a group's difference is meant, or take that back. `version` is the group's, as the marker saw it."""
    groups = {each.version: each for each in unequal_marks(gradebook.course, class_grades(gradebook, assignment))}
    if (group := groups.get(version)) is None:
        raise OutOfDate("One of those marks or answers changed while you had them open. Go back, and reload the page.")
    with gradebook.writing() as connection:
        if meant and not group.meant:
            decide(connection, assignment, [MeantDifference(group.question.id, tuple(group.marks), who)])
        elif group.meant and not meant:
            withdraw(connection, [group.meant])
