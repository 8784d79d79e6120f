"""Look for solutions and answers in the text that students get."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence

from psetkit.checks.calls import Calls
from psetkit.checks.compared import Compared
from psetkit.checks.comparison.evidence import numbers_in
from psetkit.grading.answer_values import AnswerValues
from psetkit.grading.given_away import is_given_away, shown_text
from psetkit.grading.key import Key
from psetkit.grading.solution_signs import (
    MOST_VALUES,
    decimals_in,
    hidden_answers,
    hidden_prose,
    shows,
    tested_names,
)
from psetkit.notebooks.code import analyse, squeezed
from psetkit.notebooks.masters import Master, MasterCell, Role

_MEANT_FOR_STAFF = re.compile(r"^[ \t]*(# slip: .*|(from|import) psetkit\b.*)", re.MULTILINE)


def leaks(master: Master, key: Key, *, is_plain: bool = False) -> Iterator[str]:
    """Describe each hidden line, line for staff, or checked value that the release shows."""
    shown = shown_text(master)
    for cell, secret in _secrets_shown(master, master):
        if not is_plain or is_given_away(cell, master, master):
            yield f"cell {cell.name}: the release shows `{secret}`, which is meant to be hidden."
    for cell in master.cells:
        if cell.is_code and not cell.is_generated and (stray := _MEANT_FOR_STAFF.search(cell.released)):
            yield f"cell {cell.name or cell.id}: the release shows `{stray[0].strip()[:70]}`, meant for staff."
    numbers = list(map(float, decimals_in(shown)))
    for check in master.checks:
        if isinstance(check, Compared) and not isinstance(check, Calls) and not check.stated:
            values = numbers_in(key.of(check)[0].get("value"))
            for value in values if len(values) <= MOST_VALUES else ():
                if value % 1 and any(check.agree(number, abs(value)) for number in numbers):
                    yield (
                        f"cell {master.test_of(check).name}: the release shows {value:.4g}, which is an answer to "
                        f"{check.title}. Remove it, or give the check stated=True if the text states it on purpose."
                    )


def values_told(master: Master, values: AnswerValues, sections: Collection[int] | None = None) -> Iterator[str]:
    """The answers that are given away in what students may read with their feedback."""
    for position, cell in enumerate(master.cells):
        if sections is not None and cell.section not in sections:
            continue
        told = [("rubric item", text) for item in cell.rubric for text in (item.text, item.missed)]
        told += [("hint", variant.text) for variant in cell.variants if variant.is_slip]
        told += [("label", check.label) for check in cell.checks]
        question = next((each for each in master.cells[position:] if each.is_question), None) if told else None
        for kind, text in told:
            for leak in values.leaks(text, master.path_of(question) if question else None)[:1]:
                advice = "Reword it, or move that to a `note:` line under it" if kind == "rubric item" else "Reword it"
                yield (
                    f"cell {cell.name}: students read the {kind} “{text[:60]}”, and its {text[leak.start : leak.end]} "
                    f"gives away {leak.source}. {advice}."
                )


def shared_lines(master: Master, masters: Sequence[Master]) -> Iterator[str]:
    """The hidden lines that the assignment's releases show too, and that are no leak in a plain course."""
    for other in masters:
        for cell, secret in _secrets_shown(master, other):
            if not is_given_away(cell, master, other):
                where = "the release" if other is master else f"{other.name}.ipynb"
                yield f"{master.name}.ipynb, cell {cell.name}: `{secret}` is hidden here, but {where} shows it too."


def _secrets_shown(master: Master, shown_in: Master) -> Iterator[tuple[MasterCell, str]]:
    """Each of a master's hidden lines that the release of `shown_in` has, with its cell."""
    shown, tested = shown_text(shown_in), tested_names(master)
    for cell in master.cells:
        for secret in (*hidden_answers(cell, tested), *hidden_prose(cell)):
            if shows(shown, secret):
                yield cell, squeezed(secret)[:70]


def lines_that_answer(master: Master) -> Iterator[str]:
    """Released lines that work out a checked value. They may be scaffolding, or a solution outside its markers."""
    checked = {check.expression for check in master.checks if check.points}
    for cell in master.cells:
        for statement in analyse(cell.released).statements if cell.role is Role.ANSWER else ():
            if statement.kind is ast.Assign and statement.reads and statement.binds & checked:
                yield f"Cell {cell.name} gives students `{squeezed(statement.text)[:70]}`, whose value is checked."
