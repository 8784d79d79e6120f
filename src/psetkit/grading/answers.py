"""A notebook that has been judged, and what it holds for each question."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

from psetkit.checks.verdicts import Outcome, Verdict
from psetkit.course.submissions import digest_of
from psetkit.grading.cells import Cell
from psetkit.grading.execution import Execution
from psetkit.grading.own_words import own_words, shows_pictures
from psetkit.grading.reconcile import Reconciled
from psetkit.grading.reference import Reference
from psetkit.grading.result import Answer
from psetkit.notebooks.masters import Master, MasterCell, Role


@dataclass(frozen=True)
class Judged:
    """One notebook, judged as one release."""

    master: Master
    reconciled: Reconciled
    execution: Execution
    verdicts: dict[str, list[Verdict]]
    """By the question's name."""
    reference: Reference | None
    """None if the release's solutions cannot be run."""
    other_numbers: str = ""
    form: int = 0
    """This and `other_numbers` are as in `Answer`."""
    draw_label: str = ""
    """The label of the release's draw. Empty if it has the master's own numbers."""

    def earned(self, question: MasterCell) -> float:
        return round(sum(verdict.earned for verdict in self.verdicts.get(question.name, ())), 6)


def whole_verdict(question: MasterCell, outcome: Outcome, reason: str) -> Verdict:
    """One verdict for all of a question's points."""
    return Verdict("the question", question.points, outcome, reason)


def attempted(master: Master, judged: Judged) -> Iterator[MasterCell]:
    """The automatic questions for which a notebook holds any work."""
    answers = answers_of(master, judged, {})
    return (each for each in master.questions if each.role is Role.TEST and not answers[master.path_of(each)].is_blank)


def answers_of(master: Master, judged: Judged, attached: dict[str, bytes]) -> dict[str, Answer]:
    """What a judged notebook holds for each of the master's questions, by the question's path."""
    cells, verdicts = judged.reconciled.cells, judged.verdicts
    key_values = judged.reference.key_values if judged.form and judged.reference else {}
    answers = {}
    for question in master.questions:
        answer = answer_of(question, cells, verdicts.get(question.name, []), attached)
        answers[master.path_of(question)] = replace(
            _tied_to_numbers(answer, judged),
            other_numbers=judged.other_numbers,
            form=judged.form,
            key_values=key_values.get(question.name, ()),
            is_general=bool(judged.other_numbers) and _is_general(master, question, answer),
        )
    return answers


def _tied_to_numbers(answer: Answer, judged: Judged) -> Answer:
    """The answer with its form and its draw in its digest.

    A mark is found by the digest, and the same words in an attempt with other numbers may deserve another.
    """
    if judged.form <= 1 and not judged.draw_label:
        return answer
    # A further form's label has its number.
    numbers = f"in draw {judged.draw_label}" if judged.draw_label else f"on form {judged.form}"
    digest = hashlib.sha256(f"{answer.digest} {numbers}".encode()).hexdigest()
    return replace(answer, digest=digest, digest_on_first_form=answer.digest)


def _is_general(master: Master, question: MasterCell, answer: Answer) -> bool:
    """Whether a written answer means the same whatever the numbers. See `Answer.is_general`."""
    if question.role is not Role.WRITTEN or question.is_code or answer.has_pictures:
        return False
    above = master.cells[: master.position_by_id[question.id]]
    prompt = takewhile(lambda cell: not cell.is_question, reversed(above))
    has_parameters = any(cell.id in master.templates for cell in (question, *prompt))
    return not (has_parameters or any(re.search(r"\d", each.text) for each in answer.written))


def answer_of(question: MasterCell, cells: list[Cell], verdicts: list[Verdict], attached: dict[str, bytes]) -> Answer:
    """Gather a question's cells and verdicts. Any `attached` file may hold a written answer."""
    own = [cell for cell in cells if cell.master and cell.master.name == question.name]
    if question.role is Role.TEST:
        work = [cell for cell in cells if own and cell.section == own[0].section and cell.is_code and cell.is_students]
        attached = {}
    else:
        work = [cell for cell in cells if cell in own or any(each.name == question.name for each in cell.answers)]
    score = None
    if verdicts:
        score = min(round(sum(verdict.earned for verdict in verdicts), 6), question.points)
    elif all(cell.untouched or cell.is_stray for cell in work) and not attached:
        score = 0.0
    written = [cell for cell in work if cell.is_students and not cell.untouched]
    texts: list[object] = [[cell.source.strip(), cell.attachments] for cell in written]
    if attached:
        texts.append(digest_of(attached))
    digest = hashlib.sha256(json.dumps(texts).encode()).hexdigest()
    is_blank = not attached and all(cell.role is Role.OPEN for cell in written)
    answer = Answer(score, tuple(verdicts), tuple(cell.id for cell in work), digest, is_blank)
    if question.role is Role.TEST:
        return answer
    return replace(answer, written=own_words(written), has_pictures=bool(attached) or shows_pictures(written))
