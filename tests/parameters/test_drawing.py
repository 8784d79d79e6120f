"""Declaring parameters and drawing them, and moving a term's setting on. Nothing here runs a sandbox."""

import ast
import hashlib

import pytest
from building import Scratch, code, write

from psetkit.course import settings
from psetkit.course.folder import Course
from psetkit.errors import PsetkitError
from psetkit.notebooks.parameters.declarations import Declarations
from psetkit.notebooks.parameters.draws import Draw, latest_draw, record_draw
from psetkit.workflows.term.numbers import with_new_numbers

START = "from psetkit import Parameters\ngiven = Parameters()\n"
SIMULATION = "given.simulate('d.csv', lambda rng: {'y': rng.normal(size=2).round(4), 'z': [1, float('nan')]})"
WITH_DATA = f"ASSIGNMENTS['ps']['data'] = ['d.csv']\nDATA = {{'d.csv': '{hashlib.sha256(b'y').hexdigest()}'}}"


@pytest.fixture
def declare(tmp_path):
    def declare(source, settings=""):
        Scratch(tmp_path, [code(START + source)], settings=settings)
        write(tmp_path / "data/d.csv", "y")
        return Declarations(Course.open(tmp_path), "ps")

    return declare


def values_of(draw):
    return {name: ast.literal_eval(text) for name, text in draw.values.items()}


def test_a_draw_is_the_same_everywhere_and_always(declare):
    source = (
        "given.vary('n', 3, between=(2, 900))\ngiven.vary('x', 0.5, between=(0.1, 0.9), step=0.1)\n"
        f"given.vary('k', [1], by=lambda rng: rng.poisson(4, 3))\n{SIMULATION}"
    )
    assert declare(source, WITH_DATA).new_draw("1", 0) == Draw(
        "1", {"n": "56", "x": "0.6", "k": "[3, 4, 3]"}, {"d.csv": b"y,z\n-0.3135,1\n0.1872,\n"}
    )


def test_draws_cover_their_range_exactly_and_meet_the_conditions(declare):
    declarations = declare(
        "given.vary('mean', 0.6, between=(0.1, 0.7), step=0.2)\ngiven.vary('sd', 0.6, among=[0.1, 0.3])\n"
        "given.require(given.mean != given.sd)\ngiven.vary('k', 1, among=range(1, round(10 * given.mean) + 1))"
    )
    draws = [values_of(declarations.new_draw("1", each)) for each in range(100)]
    assert {each["mean"] for each in draws} == {0.1, 0.3, 0.5, 0.7}
    assert all(each["mean"] != each["sd"] and each["k"] <= 10 * each["mean"] for each in draws)
    own = declarations.numbers(Draw())
    assert values_of(own.draw) == {"mean": 0.6, "sd": 0.6, "k": 1} and len(own.unmet) == 1


def test_the_conditions_of_many_problems_do_not_multiply(declare):
    source = (
        "for n in range(12):\n given.vary(f'p{n}', 0, among=range(5))\n given.require(getattr(given, f'p{n}') == 4)"
    )
    assert set(values_of(declare(source).new_draw("1", 0)).values()) == {4}


def test_an_edit_moves_no_number_that_was_drawn(declare):
    drawn = declare(f"given.vary('n', 3, between=(4, 9))\n{SIMULATION}", WITH_DATA).new_draw("1", 0)
    edited = "given.vary('m', 1, among=[2])\ngiven.vary('count', 3, between=(50, 90), was='n')\n"
    numbers = declare(edited + SIMULATION.replace("normal", "random"), WITH_DATA).numbers(drawn)
    assert numbers.draw == Draw("1", {"m": "1", "count": drawn.values["n"]}, drawn.files) and numbers.added == ("m",)
    with pytest.raises(PsetkitError, match="add was='n'"):
        declare("given.vary('count', 3, between=(4, 9))").numbers(drawn)


def test_recorded_data_is_verified(declare, tmp_path):
    drawn, course = declare(SIMULATION, WITH_DATA).new_draw("1", 0), Course.open(tmp_path)
    record_draw(course, "ps", drawn)
    assert latest_draw(course, "ps") == drawn
    next((course.versions_folder("ps") / "files").iterdir()).write_text("y\n1\n")
    with pytest.raises(PsetkitError, match=r"d\.csv.*damaged"):
        latest_draw(course, "ps")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("given.vary('n', 3)", "give `n` one of"),
        ("given.vary('x', 0.5, between=(0, 1))", "needs a step"),
        ("given.vary('n', 3, between=(9, 2))", "no value from 9 to 2"),
        ("given.vary('n', 3, among={1, 2})", "a list or a range"),
        ("given.vary('points', 3, among=[1])", "cannot be the name"),
        ("given.x = 1\ngiven.x = 2", "in `given.x = 2`: `x` is declared twice"),
        ("given.x = given.y", "no parameter above is called `y`"),
        ("given.x = np.pi", "must import what it uses"),
        ("given.x = float('inf')", "cannot be inf"),
        ("given.x = print", "not a builtin_function"),
        ("given.x = (", "SyntaxError"),
        ("given.require(lambda: False)", "the condition itself"),
        ("given.vary('n', 3, among=[0])\ngiven.x = 1 / given.n", "ZeroDivisionError.* n = 0"),
        ("given.vary('n', 3, among=[1])\ngiven.require(given.n > 1)", r"Most failed at `given.require\(given.n > 1"),
        (SIMULATION, "does not list d.csv"),
    ],
)
def test_a_faulty_declaration_is_explained(declare, source, message):
    with pytest.raises(PsetkitError, match=message):
        declare(source).new_draw("1", 0)


def test_a_plain_course_cannot_have_parameters(tmp_path):
    Scratch(tmp_path, [code(START)], plain=True)
    with pytest.raises(PsetkitError, match="nbgrader would release the declaration"):
        Declarations(Course.open(tmp_path), "ps")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("NUMBERS = 9  # é\r\n", "NUMBERS = 10  # é\r\n"),
        ("NUMBERS = 0", "NUMBERS = 1"),
        ("", "\n\n# Which draw of the masters' parameters this term has.\nNUMBERS = 1\n"),
        (
            "NUMBERS = 1\nASSIGNMENTS = {'a': {'numbers': 9}, 'b': dict(numbers=0), 'c': {'numbers': 2}}",
            "NUMBERS = 10\nASSIGNMENTS = {'a': {'numbers': 18}, 'b': dict(numbers=0), 'c': {'numbers': 11}}",
        ),
    ],
)
def test_a_new_term_has_numbers_that_no_assignment_had(tmp_path, before, after):
    write(tmp_path / settings.FILE_NAME, before or "\n")
    assert with_new_numbers(Course.open(tmp_path), before.encode()).decode() == after


def test_a_computed_setting_is_not_moved(tmp_path):
    write(tmp_path / settings.FILE_NAME, "NUMBERS = 1 + 1")
    with pytest.raises(PsetkitError, match="is computed"):
        with_new_numbers(Course.open(tmp_path), b"NUMBERS = 1 + 1")
