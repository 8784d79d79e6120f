"""Tell an answer that is given away from a line that the text dictates, or that an example happens to share."""

import ast

from psetkit.grading.solution_signs import hidden_answers, hidden_prose, shows, tested_names
from psetkit.notebooks.code import analyse
from psetkit.notebooks.masters import Master, MasterCell, Role


def is_given_away(cell: MasterCell, master: Master, shown_in: Master) -> bool:
    """Whether a release shows a cell's rubric or hint, most of its model answer, or its whole working."""
    shown_prose = [sentence for sentence in hidden_prose(cell) if shows(shown_text(shown_in), sentence)]
    if any(sentence not in cell.hidden_solution for sentence in shown_prose):
        return True
    if not cell.is_code:
        # A model answer often repeats its question.
        answering = [sentence for sentence in shown_prose if not sentence.rstrip("*_ \n").endswith("?")]
        return 2 * sum(map(len, answering)) > len(cell.hidden_solution.strip())
    lines = [line for line in cell.hidden_solution.split("\n") if line.strip() and not line.lstrip().startswith("#")]
    definitions = [each for each in analyse(cell.model_answer).statements if each.kind is ast.FunctionDef]
    functions = {name for each in definitions for name in each.binds} & tested_names(master)
    for other in shown_in.cells if lines else ():
        if not other.is_generated and all(shows(other.released, line) for line in lines):
            is_copy = other.is_code and len(lines) > 1
            if is_copy or any(shows(other.released, f"def {name}") for name in functions):
                return True
    return False


def only_shares_lines(other: Master, master: Master) -> bool:
    """Whether another notebook, which shows some hidden text of a master, is yet no solved copy of it."""
    shown, tested = shown_text(other), tested_names(master)
    answers = [cell for cell in master.cells if cell.is_answer]
    if any(is_given_away(cell, master, other) for cell in answers):
        return False
    solved = [cell for cell in answers if any(shows(shown, line) for line in hidden_answers(cell, tested))]
    wording = [cell.released for cell in master.cells if cell.role is Role.TEXT and cell.released.strip()]
    repeated = [text for text in wording if shows(shown, text)]
    solves_most = len(solved) > 1 and 2 * len(solved) > len(answers)
    return not solves_most and 2 * len(repeated) <= len(wording)


def shown_text(master: Master) -> str:
    """What students read of the author's own cells."""
    return "\n".join(cell.released for cell in master.cells if not cell.is_generated)
