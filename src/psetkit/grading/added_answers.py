"""Tie a student's own cells to the hand-marked questions that they may answer, so that none is scored as blank."""

import ast
import re
from itertools import pairwise

from psetkit.grading.cells import Cell
from psetkit.notebooks.code import analyse
from psetkit.notebooks.masters import Master, Role

NEARBY = 4
"""An added cell this many cells from an untouched answer may be meant as that answer."""
FEWEST_WORDS = 3
"""Fewer make a label, not an answer."""
FEWEST_WORDS_ELSEWHERE = 12
"""Above the first answer, where students put their names, and among the comments in their code."""
OPENING = 40
"""A question that is named in this many characters at a cell's start is taken for its heading."""
SEARCHED_CHARACTERS = 2000
"""How much of a cell's start is searched for words."""

_SHOWING = {"print", "display", "Markdown", "Latex", "Math"}
_NAMES_A_QUESTION = re.compile(r"\b(answer|q\d|(question|problem|exercise|part) +\(?\w\b)", re.IGNORECASE)


def assign_added_answers(master: Master, cells: list[Cell], helpers: set[Cell]) -> None:
    """Set `answers` on each added cell. `cells` are in the master's order; `helpers` hold code that others need."""
    own = {cell.master: cell for cell in cells if cell.master}
    ordered = [own[original] for original in master.cells]
    blank = [cell for cell in ordered if cell.role is Role.WRITTEN and cell.untouched]
    last_answer = max((place for place, each in enumerate(master.cells) if each.is_answer), default=0)
    anchor = -1  # The position of the last of the master's cells so far.
    strays: list[tuple[Cell, list[Cell]]] = []  # Cells that are near no question, each with those that it fits.
    roving: list[Cell] = []  # Cells that need not be for the question that they are beside.
    for cell in cells:
        if cell.master:
            anchor = master.position_by_id[cell.id]
            continue
        # Code that the notebook needs is no answer in words.
        questions = [each for each in _beside(cell, ordered, anchor) if each.is_code or cell not in helpers]
        questions += [each for each in blank if each not in questions and _defines_the_same(cell, each)]
        is_header = not any(each.is_answer for each in master.cells[: anchor + 1])
        is_last = anchor >= last_answer
        if not questions:
            is_likely_a_name = is_header and not _NAMES_A_QUESTION.search(cell.source[:SEARCHED_CHARACTERS])
            if is_likely_a_name:
                fitting = [
                    each for each in blank if _is_prose(cell) and _could_answer(cell, each, FEWEST_WORDS_ELSEWHERE)
                ]
            else:
                fitting = [each for each in blank if _could_answer(cell, each, 1 if is_last else FEWEST_WORDS)]
            nearby = ordered[max(0, anchor - NEARBY + 1) : anchor + NEARBY + 1]
            questions = [each for each in fitting if each in nearby and cell not in helpers]
            if not questions:
                strays.append((cell, fitting))
        cell.answers = [each.master for each in questions if each.master]
        if questions and _is_prose(cell) and (is_last or _NAMES_A_QUESTION.search(cell.source[:OPENING])):
            roving.append(cell)
    for above, question in pairwise(cell for cell in ordered if cell.master and cell.master.is_answer):
        if (
            question in blank
            and above.role is Role.ANSWER
            and _word_count(_own_comments(above)) >= FEWEST_WORDS_ELSEWHERE
        ):
            strays.append((above, [question]))
    answered = {question for cell in cells for question in cell.answers}
    for cell, fitting in strays:
        cell.answers = [each.master for each in fitting if each.master and each.master not in answered]
        cell.is_stray = bool(cell.answers)
    for cell in roving:
        unanswered = [each for each in blank if each.master not in answered and _could_answer(cell, each, 1)]
        cell.answers += [each.master for each in unanswered if each.master]


def _beside(cell: Cell, ordered: list[Cell], anchor: int) -> list[Cell]:
    """The hand-marked cell just before it, and those up to the next cell that the student still has."""
    previous = ordered[anchor] if anchor >= 0 else None
    before = [previous] if previous and previous.role in (Role.WRITTEN, Role.TASK) else []
    ahead = []
    if _is_prose(cell) or (previous and previous.role is Role.TEXT):
        for each in ordered[anchor + 1 :]:
            ahead.append(each)
            if each.place is not None:
                break
    return before + [each for each in ahead if each.role is Role.WRITTEN and (each.untouched or not before)]


def _is_prose(cell: Cell) -> bool:
    """Whether it is text, or code that holds only comments and strings, printed or not."""
    if not cell.is_code:
        return True
    if cell.source.startswith(("!", "%")):
        return False
    return all(each.kind is ast.Expr and each.reads <= _SHOWING for each in analyse(cell.source).statements)


def _could_answer(cell: Cell, question: Cell, fewest_words: int) -> bool:
    """Whether a cell is the right kind of thing for a question: code for code, or enough words, or a picture."""
    if not _is_prose(cell):
        return question.is_code
    has_picture = bool(cell.attachments) or "![" in cell.source or "<img" in cell.source
    return has_picture or _word_count(cell.source) >= fewest_words


def _word_count(text: str) -> int:
    """Count words. In mathematics, each symbol is one."""
    return len(re.findall(r"\w+", text[:SEARCHED_CHARACTERS]))


def _own_comments(cell: Cell) -> str:
    """The comment lines that the student added to a cell."""
    released = cell.master.released if cell.master else ""
    return "\n".join(line for line in cell.source.split("\n") if line.lstrip().startswith("#") and line not in released)


def _defines_the_same(cell: Cell, question: Cell) -> bool:
    """Whether a cell sets a name that a question's model answer sets."""
    if not (cell.is_code and question.is_code and question.master):
        return False
    statements = analyse(question.master.model_answer).statements
    asked = {name for each in statements if not each.is_import for name in each.binds}
    return bool(asked & analyse(cell.source).binds)
