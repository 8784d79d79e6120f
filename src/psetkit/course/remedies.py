"""What staff do about a flawed question: accept another answer, give everyone full marks, or drop it."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import sqlalchemy as sql
from sqlalchemy import Connection

from psetkit.checks.verdicts import Outcome, Verdict
from psetkit.course import schema


class Kind(StrEnum):
    ACCEPT = "accept"
    FULL_MARKS = "full marks"
    DROP = "drop"


@dataclass(frozen=True)
class Remedy:
    kind: Kind
    part: int = 0
    label: str = ""
    """With `part`, which verdict is meant. Either may change when the master does."""
    given: str = ""
    """The answer that is accepted as well."""


def remedies_by_cell(connection: Connection) -> dict[str, list[Remedy]]:
    found = defaultdict(list)
    for row in connection.execute(sql.select(schema.remedy).order_by("id")):
        found[row.cell_id].append(Remedy(Kind(row.kind), row.part, row.label, row.given))
    return dict(found)


def dropped_cells(connection: Connection) -> set[str]:
    return {cell for cell, remedies in remedies_by_cell(connection).items() if overruling(remedies) is Kind.DROP}


def overruling(remedies: Sequence[Remedy]) -> Kind | None:
    """The remedy that fixes everyone's score, whatever they answered and however it was marked."""
    return next((remedy.kind for remedy in reversed(remedies) if remedy.kind is not Kind.ACCEPT), None)


def remedied(verdicts: list[Verdict], points: float, remedies: Sequence[Remedy]) -> list[Verdict]:
    match overruling(remedies):
        case Kind.FULL_MARKS:
            return [Verdict("the question", points, Outcome.PASSED, "Everyone gets full marks for this question.")]
        case Kind.DROP:
            return [Verdict("the question", 0.0, Outcome.PASSED, "This question was dropped, and does not count.")]
    labels = {each.label for each in verdicts}
    return [
        replace(each, outcome=Outcome.PASSED, reason=f"Your answer for {each.label} is accepted.", hint="", given="")
        if not each.passed and any(_accepts(remedy, each, part, labels) for remedy in remedies)
        else each
        for part, each in enumerate(verdicts, start=1)
    ]


def _accepts(remedy: Remedy, verdict: Verdict, part: int, labels: set[str]) -> bool:
    is_meant = remedy.label == verdict.label if remedy.label in labels else remedy.part == part
    if not (verdict.given and is_meant):
        return False
    try:
        pairs = zip(map(float, remedy.given.split(",")), map(float, verdict.given.split(",")), strict=True)
        return all(_within_last_digit(accepted, given) for accepted, given in pairs)
    except ValueError:
        return remedy.given == verdict.given


def _within_last_digit(accepted: float, given: float) -> bool:
    """Both were rounded to four digits, and students may have rounded the other way. Whole numbers may be counts."""
    if not math.isfinite(accepted) or accepted.is_integer():
        return accepted == given
    return abs(accepted - given) <= 1.001 * 10.0 ** (math.floor(math.log10(abs(accepted))) - 3)
