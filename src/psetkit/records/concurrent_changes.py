"""Keep a grade from going out if another command has changed it since it was worked out."""

from collections.abc import Iterable

from sqlalchemy import Connection

from psetkit.errors import PsetkitError, first_few
from psetkit.records.book import ClassGrades, work_out
from psetkit.records.gradebook import Gradebook
from psetkit.records.grades import Grade
from psetkit.records.stock import stock_edits


def require_unchanged(gradebook: Gradebook, connection: Connection, classes: Iterable[ClassGrades]) -> None:
    """Refuse if any of these grades is no longer the same, within the transaction that gives them out.

    One that was blank may change, since it does not go out.
    """
    if not gradebook.others_may_have_written(connection):
        return
    known: list[ClassGrades] = []
    for before in classes:
        stock_edits.read_back(connection, before.assignment)
        now = work_out(connection, gradebook.course, before.assignment, known=known).in_brief()
        known.append(now)
        going_out = (each for each in before if each.score is not None or each.extension.excused)
        if changed := [each.student.id for each in going_out if _differs(each, now.grades.get(each.student.id))]:
            raise PsetkitError(
                f"Someone changed grades on {before.assignment} while they were being read: {first_few(changed)}. "
                "Nothing was given out. Run this again."
            )


def _differs(before: Grade, now: Grade | None) -> bool:
    if now is None or before.extension.excused != now.extension.excused:
        return True
    return (before.score, before.possible) != (now.score, now.possible)
