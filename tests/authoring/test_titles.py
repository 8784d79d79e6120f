"""What questions are called, from masters as authors write them."""

import random

import pytest
from building import answer, cell, plain_test, written
from masters import master

from psetkit.grading.cells import as_released
from psetkit.notebooks.titles import titles


def asked(name):
    return written(name, 1, "## A heading in the model answer")


def called(*cells):
    return [title.text for title in titles([master(cells)]).values()]


def test_the_courses_questions_are_called_as_its_notebooks_call_them(shipped):
    found = {
        path: title for name in ("hw1", "hw2", "hw3", "hw5") for path, title in titles(shipped(name).masters).items()
    }
    assert {path: found[path].text for path in found if path.endswith(("2_3_posterior", "2_3_why", "memo_length"))} == {
        "hw1/q2_3_why": "2.3 Between the prior and the data",
        "hw2/q2_3_posterior": "2.3 The posterior: Compute",
        "hw3/q2_3_posterior": "2.3 (c) Update the rate",
        "hw3/q2_3_why": "2.3 (g) Update the rate",
        "hw3/q2_5_memo_length": "2.5 (d) From a rate to a decision (length)",
    }
    assert found["hw5/q1_c_why"].text == "1(c) Reasons"
    assert found["hw3/q1_1_eta"].problem == "Problem 1. Calibrating a sensor"


@pytest.mark.parametrize(
    ("prose", "title"),
    [
        ("---\n## Part A (2 points)\n\nWrite it.", "Part A"),
        ("## Question 3: `sort` a *list* [10 marks]", "Question 3: sort a list"),
        ("Exercise 2 - 5 pts\n------", "Exercise 2"),
        ("## Problem 2. Means\n\n(b) Find it.", "Problem 2 (b) Means"),
        ("## Problem 2\n\n**2.1** Find it.", "2.1"),
        ("## Loops\n\n**Question 4.** Write it.\n\n**Hint:** Count.", "Question 4 Loops"),
        ("## Q1 <font color='red'>Sums</font>\n### Your answer", "Q1 Sums"),
        ("## Sums\n\nDo both:\n\n(a) this\n\n(b) that", "Sums"),
        ("## Sums\n\n3 coins are tossed.\n\n1. Count.\n2. Add.", "Sums"),
        ("## Sums\n\n```python\n# A comment\n```", "Sums"),
        ("## Sums\n\n$$\nx\n=\ny\n$$", "Sums"),
        ("No heading.", "why"),
    ],
)
def test_a_title_from_a_plain_courses_prose(prose, title):
    assert called("# Problem set 1", prose, asked("why")) == [title]


def test_questions_that_would_share_a_title_are_told_apart():
    parts = ["## Problem 1", "### Part A", asked("a"), "## Problem 2", "### Part A", asked("b")]
    assert called(*parts) == ["Problem 1, Part A", "Problem 2, Part A"]
    tests = [plain_test(f"cell-{digit * 16}", 1, "assert x") for digit in "12"]
    assert called("## Part A", answer("x", "x = 1"), *tests) == ["Part A (1 of 2)", "Part A (2 of 2)"]
    assert called(answer("x", "x = 1"), *tests) == ["Question 1", "Question 2"]
    two = titles([master(["## Part A", asked("why")], name) for name in ("one", "two")])
    assert [title.text for title in two.values()] == ["one: Part A", "two: Part A"]


def test_a_task_is_called_by_its_own_text_and_a_cell_by_its_question():
    task = cell("markdown", "## Part B (4 points)\nShow your tutor.", "t", task=True, locked=True, points=4)
    made = master(["## Part A", answer("x", "x = 1"), plain_test("test", 1, "assert x"), task])
    assert [each.title for each in made.questions] == ["Part A", "Part B"]
    assert as_released(made.cells[1]).title == "the answer cell of “Part A”"
    assert as_released(made.cells[1]).name_for_author == "cell x"


def test_titles_are_never_empty_or_alike():
    prose = ["# T", "## 1. A", "### (a)", "## ", "**(a)** x", "**Plot (1 point).**", "a) y", "## (2 points)", "Text."]
    rng = random.Random(1)
    for _ in range(60):
        cells = [rng.choice(prose) if rng.random() < 0.6 else asked(f"q{'_' * rng.randrange(2)}{n}") for n in range(12)]
        found = called(*cells)
        assert all(found) and len(set(found)) == len(found), found
