"""What grading one submission comes to."""

import hashlib
import json
from dataclasses import dataclass, field
from datetime import datetime

from psetkit.checks.verdicts import Verdict
from psetkit.grading.cells import Cell
from psetkit.notebooks.masters import MasterCell, Role


@dataclass(frozen=True)
class Answer:
    score: float | None
    """None until a person marks it."""
    verdicts: list[Verdict] = field(default_factory=list)
    cells: list[str] = field(default_factory=list)
    digest: str = ""

    @property
    def undecided(self) -> bool:
        return any(verdict.undecided for verdict in self.verdicts)


@dataclass
class Result:
    student: str
    digest: str = ""
    submitted_at: datetime | None = None
    problem: str | None = None
    answers: dict[tuple[str, str], Answer] = field(default_factory=dict)
    """By notebook and question."""
    untouched: set[tuple[str, str]] = field(default_factory=set)
    repairs: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)


def answer_to(question: MasterCell, cells: list[Cell], verdicts: list[Verdict], *, scans: str) -> Answer:
    """`scans` is the digest of the pictures and PDFs that came with the notebook, if any did."""
    name = question.name
    own = [cell for cell in cells if cell.master and cell.master.name == name]
    if question.role is Role.TEST:
        work = [cell for cell in cells if own and cell.section == own[0].section and cell.is_code and cell.is_students]
    else:
        work = [
            cell for cell in cells if cell in own or (cell.answers and any(each.name == name for each in cell.answers))
        ]
    score: float | None = None
    if verdicts:
        score = min(round(sum(verdict.earned for verdict in verdicts), 6), question.points)
    elif all(cell.untouched for cell in work) and not scans:  # A scan may hold the answer.
        score = 0.0
    texts: list[object] = [
        [cell.source.strip(), cell.attachments] for cell in work if cell.is_students and not cell.untouched
    ]
    texts += [scans] if scans and question.role is not Role.TEST else []
    return Answer(score, verdicts, [cell.id for cell in work], hashlib.sha256(json.dumps(texts).encode()).hexdigest())
