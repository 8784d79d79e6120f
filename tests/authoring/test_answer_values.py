"""Finding an answer's value in what students read, however it is spelt."""

import random

import pytest
from building import answer, judged, plain_test, written
from masters import master

from psetkit.grading.answer_values import AnswerValues
from psetkit.grading.key import Key
from psetkit.notebooks.regions import RubricItem, read_rubric
from psetkit.notebooks.written_numbers import written_numbers

KEY = {"p": 0.0820850, "share": [0.68961, 0.74528], "mean": 11 / 3, "n": 1234, "rate": 1.2, "count": 7, "level": 0.95}


@pytest.fixture(scope="module")
def values():
    cells = [
        "## 1. First\n### 1.2 Rates (7 points)\nUse a 95% interval.",
        answer("a", 'law = "a^2/(a + b)"'),
        judged("t", 1, "\n".join(f"check.value({name!r})" for name in KEY)),
        judged("f", 1, "check.formula('law', over={'a': (1, 2), 'b': (1, 2)})"),
        plain_test("plain", 1, "### BEGIN HIDDEN TESTS\nassert total == 4321\n### END HIDDEN TESTS"),
        written("why", 1, "The odds give 0.17."),
        "## 2. Second",
        written("other", 1, "Words."),
    ]
    made = master(cells)
    evidence = {
        check.id: {probe.id: {"value": KEY.get(check.expression)} for probe in check.all_probes()}
        for check in made.checks
    }
    return AnswerValues([made], {made: Key(evidence=evidence, failed_plain_tests=())})


def found(values, text, path="ps/why"):
    return [text[leak.start : leak.end] for leak in values.leaks(text, path)]


@pytest.mark.parametrize(
    "spelling",
    [
        *("0.082", ".082", "0.08209", "0.0820", "0,082", "0{,}082", "8.2%", "8.2 %", "8.21 percent", r"8.2\,\%"),
        *("8.2e-2", r"8.2 \times 10^{-2}", "8.2×10⁻²", "69%", "69.0", "74.5%", "0.69", "3.67", "3.7", "3.666"),
        *("11/3", r"\frac{11}{3}", r"\tfrac{22}{6}", "1234", "1,234", r"1{,}234", "4321", "0.17", "17%", "1.2"),
        *("a**2 / (a+b)",),
    ],
)
def test_a_value_is_found_in_any_spelling(values, spelling):
    assert found(values, f"It comes to ({spelling} if right).") == found(values, f"${spelling}$.") == [spelling]


@pytest.mark.parametrize(
    ("text", "leaks"),
    [
        ("From 69 to 74.5%.", ["69", "74.5%"]),
        (r"$p\approx0.082$, or -0.082", ["0.082", "0.082"]),
        ("About 8%, roughly 1200.", ["8%", "1200"]),
        ("It should be 7.", ["7"]),
        ("Divide, as in 5/1,234.", ["1,234"]),
        ("You should get Beta(4321,17), or [12,1234].", ["4321", "1234"]),
        (r"$\mathrm{Beta}\left(4321,20\right)$", ["4321"]),
        ("Give a 95% interval, with the level 0.95.", []),
        ("See 1.2, and 1.2 (b). Step 7 has 7 terms, for 3.7 points.", []),
        ("Try 0.5, 0.083, 8% or 1200 on x7 and q0_082.", []),
        ("2*A*B*sc, 1/0, 1e999 and " + "9" * 500, []),
    ],
)
def test_what_gives_a_value_away_and_what_does_not(values, text, leaks):
    assert found(values, text) == leaks


def test_a_short_number_gives_away_only_its_own_problems_answers(values):
    assert found(values, "0.69 or 0.690", "ps/other") == ["0.690"]


def test_any_rounding_of_a_number_is_read_back():
    rng = random.Random(2)
    for _ in range(300):
        value, digits = rng.uniform(1, 10) * 10 ** rng.randint(-4, 4), rng.randint(1, 6)
        text = rng.choice([f"{value:.{digits}e}", f"{value:,.{digits}f}", f"{value:.{digits}%}"])
        [number] = written_numbers(f"Gets ({text}).")
        read, unit = number.readings()[-1]
        assert number.text == text and abs(read - value) <= unit * 0.5001, text


@pytest.mark.parametrize("prefix", ["", "# "])
def test_an_item_has_wording_and_a_note_each_of_which_may_run_on(prefix):
    lines = ["- (1) Finds it,", "  at last.", "  - missed: Look", "    again.", "  Note: 0.082", "- (2) Says why."]
    source = "\n".join(["BEGIN RUBRIC", *(prefix + line for line in lines), "END RUBRIC"])
    assert read_rubric(source) == (
        RubricItem(1, "Finds it, at last.", missed="Look again.", note="0.082"),
        RubricItem(2, "Says why."),
    )


def test_a_note_on_its_items_line_is_still_for_markers_only():
    line = "- (1) Makes a note: which side? Missed: Name the side. Note: The left."
    assert read_rubric(f"BEGIN RUBRIC\n{line}\nEND RUBRIC") == (
        RubricItem(1, "Makes a note: which side?", missed="Name the side.", note="The left."),
    )


@pytest.mark.parametrize("name", ["hw1", "hw2", "hw3", "hw4", "hw5"])
def test_every_item_in_the_course_has_wording(shipped, name):
    items = [item for cell in shipped(name).masters[0].questions for item in cell.rubric if not item.extra]
    assert items and [item.text for item in items if not item.missed] == []
