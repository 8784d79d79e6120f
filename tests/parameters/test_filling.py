"""Filling a master's parameters into its text and code. Nothing here runs a sandbox."""

import random

import nbformat
import pytest
from building import answer, code, judged, notebook, supplied, text, written
from traitlets.config import Config

from psetkit.errors import PsetkitError
from psetkit.notebooks.parameters.code import fill_code
from psetkit.notebooks.parameters.declarations import Given, Numbers
from psetkit.notebooks.parameters.declaring import Parameters, declared_by
from psetkit.notebooks.parameters.draws import Draw
from psetkit.notebooks.parameters.filling import fill_in
from psetkit.notebooks.parameters.prose import fill_prose
from psetkit.notebooks.parameters.typed import typed_in
from psetkit.notebooks.parameters.values import ParameterError, plain
from psetkit.notebooks.regions import Markers, read_variants

MARKERS = Markers.of(Config())
VALUES = {
    "n": 12, "one": 1, "a": -3, "people": 200_000, "sum": 0.1 + 0.2, "level": 0.95, "tiny": 2.5e-8, "year": 2027,
    "data": [0.4, -0.1, 0.5], "rate": 11 / 3, "half": 0.125, "whole": 2.0, "long": 1.2345678, "city": "O'Hare",
}  # fmt: skip
GIVEN = Given("given", plain(VALUES), frozenset({"rate"}))


@pytest.mark.parametrize(
    ("template", "filled"),
    [
        ("{{people}} in {{ year }}, ${{people}}$, `{{people}}`", "200,000 in 2027, $200{,}000$, `200_000`"),
        ("{{sum}} {{whole}} {{rate}} {{long}} {{n * sum}}", "0.3 2 3.667 1.2345678 3.6"),
        (
            "{{level:%}} ${{level:.0%}}$ {{half:.2f}} {{tiny}} ${{tiny}}$",
            r"95% $95\%$ 0.13 2.5e-8 $2.5 \times 10^{-8}$",
        ),
        (
            "{{one:# death|# deaths}}, {{people:# death|# deaths}}, it {{data:is|are}}",
            "1 death, 200,000 deaths, it are",
        ),
        ("{{len(data):Words}} runs: {{data}}; $({{data}})$", "Three runs: 0.4, −0.1 and 0.5; $(0.4, -0.1, 0.5)$"),
        ("| {{data:row .2f}} | {{data[1:]:commas}} {{data[0]}}", "| 0.40 | −0.10 | 0.50 | −0.1, 0.5 0.4"),
        ("$x - {{a}}$, $x = {{a}}$, ${{a}}^2$, $2{{a}}$", "$x - (-3)$, $x = -3$, $(-3)^2$, $2{(-3)}$"),
        (r"$e^{{a}}$, $x \le {{a}}$, $N({{a}}, {{a}})$", r"$e^{-3}$, $x \le -3$, $N(-3, -3)$"),
        ("It is {{a}}, or 5 − {{a}}, or `x - {{a}}`.\n- {{a}}", "It is −3, or 5 − (−3), or `x - (-3)`.\n- −3"),
        (
            r"$\frac{{n}}{{year}}$ $\frac{{{n}}}{2}$ $x_{{n}}$ $\sqrt{{n}}$",
            r"$\frac{12}{2027}$ $\frac{12}{2}$ $x_{12}$ $\sqrt{12}$",
        ),
        (
            r"${{rate:fraction}}$, ${{rate:fraction}}\lambda$, $1/{{rate:fraction}}$",
            r"$11/3$, $(11/3)\lambda$, $1/(11/3)$",
        ),
        (r"$x = \begin{cases} {{n}} & y \end{cases}$", r"$x = \begin{cases} 12 & y \end{cases}$"),
        ("{{whole:fraction}} {{sqrt(2):fraction}}", "2 1.414"),
        (
            r"{{points}} ${{\rm d}}x$ $\frac{1}{{2}}$ $e^{a^{2}}$",
            r"{{points}} ${{\rm d}}x$ $\frac{1}{{2}}$ $e^{a^{2}}$",
        ),
    ],
)
def test_text_and_mathematics(template, filled):
    assert fill_prose(template, GIVEN) == filled


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{{peopel}}", "Did you mean people"),
        ("{{pionts}}", "Did you mean points"),
        ("{{given.n}}", "leave out `given.`"),
        (r"$\mathbf{{z}}$", "If the braces are LaTeX's"),
        ("{{n:money}}", "not a format"),
        ("{{n^2}}", r"with \*\*"),
        ("{{n +}}", "not a Python expression"),
        ("{{data[7]}}", "IndexError"),
    ],
)
def test_a_faulty_placeholder_is_an_error(template, message):
    with pytest.raises(ParameterError, match=message):
        fill_prose(template, GIVEN)


@pytest.mark.parametrize(
    ("template", "filled"),
    [
        ("a, b = given.a, given.people  # {{people}} of them", "a, b = -3, 200_000  # 200,000 of them"),
        ("x = given.a**2 - given.a + given.n.bit_length()", "x = (-3)**2 - (-3) + (12).bit_length()"),
        ('key = f"x - {given.a}^2 / {given.whole:g}"', 'key = "x - (-3)^2 / 2"'),
        ('key = f"{given.a:g}^2 + {given.n:g}^2 {given.a:+g}"', 'key = "(-3)^2 + 12^2 -3"'),
        ('key = f"{given.a + 1}**2 + {given.n + 1}^2"', 'key = f"({(-3) + 1})**2 + {12 + 1}^2"'),
        (r'key = rf"\frac{{{given.n}}}{{x}}"', r'key = r"\frac{12}{x}"'),
        ('label = f"{{n}} {x} {given.n}"', 'label = f"{{n}} {x} 12"'),
        ('check.estimate("x", exact="given.a**2")', 'check.estimate("x", exact="(-3)**2")'),
        ("%time y = other.given.n  # it's given.", "%time y = other.given.n  # it's given."),
        ('"""Of {{n}} tosses."""', '"""Of 12 tosses."""'),
    ],
)
def test_code(template, filled):
    assert fill_code(template, GIVEN) == filled


def test_filled_code_gives_what_the_master_gives_in_jupyter():
    rng = random.Random(17)
    shapes = ["{} ** 2", "-{}", "5 - {}", "{}.real", "[{}][0]", "abs({})", "2 ** {}", "({}\n** 2)", "({} # why\n** 2)"]
    for _ in range(300):
        given = Parameters()
        given.a, given.b = (rng.choice([rng.randint(-20, 20), rng.uniform(-3, 3), -1e-7]) for _ in "ab")
        one, other = (rng.choice(shapes).format(f"given.{name}") for name in "ab")
        source = f"({one} {rng.choice('+-*')} {other}, f'{{given.a}}|{{given.b:.2f}}|{{given.a * 2}}')"
        filled = fill_code(source, Given("given", declared_by(given).values, frozenset()))
        assert eval(filled, {}) == eval(source, {"given": given}), filled


def filled_cells(*cells, master="ps"):
    document = nbformat.from_dict(notebook([code("from psetkit import Parameters\nsecret = 5"), *cells]))
    fill_in(document, {"nbgrader": {"notebook": master}}, Numbers(Draw(), {"ps": GIVEN}), MARKERS)
    return [each.source for each in document.cells]


def test_a_slip_changes_its_parameter_and_not_an_equal_number():
    [source] = filled_cells(answer("a", "x = given.n + 12", "# slip: Count all {{n}}.\n# - given.n\n# + given.n - 1"))
    [slip] = read_variants(source, MARKERS.solution)
    assert (slip.text, slip.source) == ("Count all 12.", "x = 12 - 1 + 12")


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (text("It is {{2 * rate}}."), "`rate` is hidden.* the release"),
        (supplied("s", "x = given.rate"), "`rate` is hidden.* the release"),
        (supplied("s", "x = 1  # {{rate}}"), "`rate` is hidden.* the release"),
        (answer("a", "x = 1", "# slip: Not {{rate}}.\n# + x = 2"), "`rate` is hidden.* a hint"),
        (written("w", 1, "So.", "- (1) Says so.\n  Missed: It is {{rate}}."), "`rate` is hidden.* a rubric"),
        (written("w", 1, "So.", "- (1) Gets {{rate}}."), "`rate` is hidden.* a rubric"),
        (judged("t", 1, "check.value('x', within=(0, given.rate))"), "`rate` is hidden.* the self-check"),
        (judged("t", 1, "check.value('x + 1', label=f'{given.rate}')"), "`rate` is hidden.* label"),
        (answer("a", "x = given.peopel"), "cell a: no parameter is called `peopel`. Did you mean people"),
        (answer("a", "x = '{{n}}*y'"), 'In code, write f"...{given.n}..."'),
        (supplied("s", "x = {{n}}"), "In code, write given.n"),
        (code("given.n = 4"), "in the cell that declares"),
        (code("given.require(True)"), "in the cell that declares"),
    ],
)
def test_what_must_not_be_filled_in(cell, message):
    with pytest.raises(PsetkitError, match=message):
        filled_cells(cell)


def test_another_master_must_declare_what_it_uses():
    with pytest.raises(PsetkitError, match="no parameter is called `n`"):
        filled_cells(text("Toss {{n}} coins."), master="second")


def test_a_hidden_value_may_be_wherever_students_do_not_look():
    sources = filled_cells(
        answer("a", "x = given.rate"),
        judged("t", 1, "check.between('x', low='given.rate - 1', high='given.rate + 1')"),
        written("w", 1, "It is {{rate}}.", "- (1) Gets it.\n  Note: Gets {{rate:.1f}}."),
        text("Take 3.\n<!-- fixed: 3 -->"),
    )
    assert all("3.66" in each for each in sources[:3]) and "Gets 3.7." in sources[2] and sources[3:] == ["Take 3."]


def test_an_index_in_a_comment_is_not_a_typed_number():
    found = typed_in("# Between offsets[1] and offsets[0], in [4] days.", is_code=True)
    assert [each.value for each in found] == [4]


@pytest.mark.parametrize(
    ("typed", "values"),
    [
        (r"$2.5 \times 10^{-8}$ of 200{,}000, or 1.5 million", ["2.5e-8", "2.5", "200000", "1500000"]),
        (r"3/200,000, $7/1{,}250$ or 9/2e5", ["3", "200000", "7", "1250", "9", "200000"]),
        (r"$\frac{11}{3}$ or 7/9 of twelve, at $95\%$", ["11", "3", "7", "9", "12", "0.95"]),
        ("Beta(120,340), for 1,234 people and 15 points", ["120340", "120", "340", "1234", "15"]),
    ],
)
def test_a_typed_number_is_read_in_any_spelling(typed, values):
    assert [float(each.value) for each in typed_in(typed, is_code=False)] == list(map(float, values))
