"""An existing nbgrader course is refused a release only for what does harm."""

import pytest
from building import Scratch, answer, cell, code, notebook, plain_test, supplied, text, write

from psetkit.grading.solution_signs import shows

COUNT = [answer("a", "steps = list(range(15))"), plain_test("t", 1, "assert len(steps) == 15")]
BODY = "return sum(value * value for value in values)"
FUNCTION = [
    cell("code", f"def power(values):\n    ### BEGIN SOLUTION\n    {BODY}\n    ### END SOLUTION", "f", solution=True),
    plain_test("u", 1, "assert power([1, 2]) == 5"),
]
WORKING = "first = 2 ** 5\nsteps = list(range(first - 17))"
QUESTION = "Why does the mean move further than the median when one value is changed?"
REASON = "The mean weighs the size of every value, and the median only their order."


def by_hand(cell_type, source):
    return cell(cell_type, source, "w", grade=True, solution=True, points=2)


def picture(name):
    made = text(f"![A map](attachment:{name})")
    return made | {"attachments": {name: {"image/png": "AAAA"}, "unused.png": {"image/png": "AAAA"}}}


NOTED = {
    "dictated": ([text("Type `steps = list(range(15))`."), *COUNT], "cell a: `steps = list(range(15))` is hidden here"),
    "example": ([code("steps = list(range(15))\ndel steps"), *COUNT], "but the release shows it too"),
    "alike": ([supplied("s", f"def energy(values):\n    {BODY}"), *FUNCTION], "cell f: `return sum(value"),
    "restated": ([text(QUESTION), by_hand("markdown", f"{QUESTION} Size.")], "cell w: `Why does the mean"),
    "lesson": (COUNT, "but intro.ipynb shows it too"),
    "error": ([code("1 / 0"), *COUNT], "raised ZeroDivisionError: division by zero. It costs no points."),
    "asks": ([supplied("s", "name = input()"), *COUNT], "cell s raised InputNotAvailable"),
    "asks_by_hand": ([by_hand("code", "print(input())")], "cell w raised InputNotAvailable"),
    "practice": ([*COUNT, plain_test("p", 0, "assert not steps")], "cell p raised AssertionError"),
    "scheme": ([by_hand("markdown", "=== BEGIN MARK SCHEME ===\nSize.\n=== END MARK SCHEME ===")], "scheme is sound"),
    "pasted": ([picture("map.png")], "Colab does not show attachments, such as map.png. "),
}
REFUSED = {
    "function": ([text(f"```\ndef power(values):\n    {BODY}\n```"), *FUNCTION], "cell f: the release shows `return"),
    "copied": ([code(f"{WORKING}\ndel steps"), answer("a", WORKING), COUNT[1]], "cell a: the release shows `steps ="),
    "reason": ([text(REASON), by_hand("markdown", REASON)], "cell w: the release shows `The mean weighs"),
    "twin": ([text("Count to fourteen."), *COUNT], "copy.ipynb would go to students"),
    "given": ([code("steps = list(range(15))"), *COUNT], "cell t: the blank release does not score a plain zero"),
    "needed": ([supplied("s", "size = int(input())"), answer("a", "steps = [0] * size"), COUNT[1]], "cell t: the ref"),
    "partial": ([COUNT[0], plain_test("t", 2, "len(steps) / 15")], "cell t: the reference solution does not earn all"),
    "broken": ([by_hand("code", "open('gone.csv')")], "cell w raised FileNotFoundError"),
}


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    course = Scratch(tmp_path_factory.mktemp("plain"), plain=True)
    for name, (cells, _) in (NOTED | REFUSED).items():
        write(course.root / "source" / name / f"{name}.ipynb", notebook(cells))
    solved = code("steps = list(range(15))")
    write(course.root / "source/lesson/intro.ipynb", notebook([text("Lists can be made from ranges."), solved]))
    write(course.root / "source/twin/copy.ipynb", notebook([text("Count to fourteen."), solved]))
    return course, course.run("release", succeeds=False).split("\n")


@pytest.mark.parametrize("name", NOTED | REFUSED)
def test_only_harm_stops_a_release(outcome, name):
    course, lines = outcome
    assert any(line.startswith((f"{name}:", f"{name} ")) and (NOTED | REFUSED)[name][1] in line for line in lines), (
        lines
    )
    assert (course.root / "release" / name).exists() == (name in NOTED)


def test_a_mark_scheme_goes_with_its_solution(outcome):
    assert "Size" not in (outcome[0].root / "release/scheme/scheme.ipynb").read_text()


@pytest.mark.parametrize(
    ("shown", "is_there"),
    [("Set `t  = 5`.", True), ("So t = 5.", True), ("count = 5", False), ("t = 50", False), ("t = 5.5", False)],
)
def test_a_part_of_a_longer_name_or_number_is_not_the_secret(shown, is_there):
    assert shows(shown, "t = 5") == is_there
