"""Bring the gradebook's questions and rubrics into line with the masters."""

from psetkit.notebooks.masters import Assignment, Role
from psetkit.notebooks.titles import titles
from psetkit.records.gradebook import Gradebook
from psetkit.records.ledger import read_ledger
from psetkit.records.marks import is_marked
from psetkit.records.questions import Question, read_questions, write_questions
from psetkit.records.rubrics import follow_master
from psetkit.records.stock import mirror, stock_edits
from psetkit.records.stock.mirror_cells import write_cells
from psetkit.workflows.authoring.leftovers import Leftovers


def questions_of(assignment: Assignment) -> list[Question]:
    called = titles(assignment.masters)
    return [
        Question(master.name, cell.name, cell.points, cell.role is Role.TEST, cell.id, "", title.text, title.problem)
        for master in assignment.masters
        for cell in master.questions
        for title in [called[master.path_of(cell)]]
    ]


def follow_masters(gradebook: Gradebook, assignment: Assignment, *, tests_too: bool = True) -> Leftovers:
    """Write the masters' questions and rubrics, and with `tests_too` the cells that stock nbgrader grades by."""
    name, cells = assignment.name, [cell for master in assignment.masters for cell in master.questions]
    with gradebook.writing() as connection:
        stock_edits.read_back(connection, name)
        before = read_ledger(connection, name, students=())
        gone = write_questions(connection, name, questions_of(assignment))
        leftovers = Leftovers([question for question in gone if is_marked(connection, question)])
        for question, cell in zip(read_questions(connection, name), cells, strict=True):
            leftovers.items += [(question, item) for item in follow_master(connection, question, cell.rubric)]
        if tests_too:
            write_cells(connection, gradebook.course, assignment)
        after = read_ledger(connection, name, students=())
        mirror.write_scores(connection, after if after == before else read_ledger(connection, name))
    return leftovers
