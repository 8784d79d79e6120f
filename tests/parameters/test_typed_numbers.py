"""Which problem a short typed number is taken to be about."""

from unittest.mock import Mock

from building import Scratch, answer, code, judged, supplied, text, written

from psetkit.course.folder import Course
from psetkit.notebooks.loading import load_assignment
from psetkit.notebooks.parameters.declarations import Declarations
from psetkit.workflows.authoring import stale_numbers

DECLARATION = """from psetkit import Parameters
given = Parameters()
given.vary("dice", 5, between=(11, 19))
given.vary("coins", 7, between=(21, 29))
"""


def test_a_problems_last_written_part_is_about_it_and_not_about_the_next(tmp_path, monkeypatch):
    cells = [
        code(DECLARATION),
        text("## 1. Dice\nRoll {{dice}} dice."),
        supplied("dice", "dice = given.dice"),
        answer("a", "pips = 3.5 * dice"),
        judged("t", 1, "check.value('pips')"),
        supplied("picture", "print(dice)"),
        text("### 1.2 Why\nExplain."),
        written("why", 1, "There are 5 dice, and 7 is a likely sum of two."),
        text("## 2. Coins\nToss {{coins}} coins on each of 5 days."),
        supplied("coins", "coins = given.coins"),
        answer("b", "heads = coins / 4"),
        judged("u", 1, "check.value('heads')"),
    ]
    problem, _advice = typed_parameters(cells, tmp_path, monkeypatch)
    assert "cell why: it types 5 (`dice`)" in problem
    assert "`coins`" not in problem


def test_a_parameter_that_only_the_declaration_uses_belongs_where_its_results_are_used(tmp_path, monkeypatch):
    cells = [
        code(DECLARATION + "faces = 6 * given.dice\ngiven.show(faces=faces)"),
        text("## 1. Dice\nYour 5 dice have {{faces}} faces."),
        answer("a", "pips = 3.5 * given.faces"),
        judged("t", 1, "check.value('pips')"),
        text("## 2. Coins\nToss {{coins}} coins on each of 5 days."),
        answer("b", "heads = given.coins / 4"),
        judged("u", 1, "check.value('heads')"),
    ]
    problem, _advice = typed_parameters(cells, tmp_path, monkeypatch)
    assert "Your 5 dice" in problem


def test_a_parameter_that_one_question_uses_also_belongs_where_its_results_are_used(tmp_path, monkeypatch):
    cells = [
        code(DECLARATION + "given.show(faces=6 * given.dice)"),
        text("## 1. Dice\nRoll {{dice}} dice."),
        answer("a", "pips = 3.5 * given.dice"),
        judged("t", 1, "check.value('pips')"),
        text("## 2. Faces\nYour 5 dice have {{faces}} faces, and you have {{coins}} coins."),
        answer("b", "sides = given.faces + 2 * given.coins"),
        judged("u", 1, "check.value('sides')"),
    ]
    problem, _advice = typed_parameters(cells, tmp_path, monkeypatch)
    assert "Your 5 dice" in problem


def typed_parameters(cells, tmp_path, monkeypatch):
    course = Course.open(Scratch(tmp_path, cells).root)
    declarations = Declarations(course, "ps")
    drawn = declarations.numbers(declarations.new_draw("test", 0))
    # The declared values are enough here, so no solution is run.
    monkeypatch.setattr(stale_numbers, "variables_of", lambda *arguments: {})
    return stale_numbers.typed_parameters(load_assignment(course, "ps"), [], [drawn], declarations.sources, Mock())
