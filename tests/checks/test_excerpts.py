"""Which cells the author's own runs hold."""

import pytest
from building import Scratch, answer, judged, supplied

from psetkit.grading.reference import Reference
from psetkit.notebooks.loading import load_assignment
from psetkit.sandbox.start import course_runner

FIRST = [answer("first", "x = 2.5"), judged("first_test", 1, "check.value('x')")]
VALUE, FIGURE = "check.value('y')", "check.figure(curves={'the line': '(range(60), range(60))'})"
PLOT = "import matplotlib.pyplot as plt\nplt.plot(range(60))\nplt.xlabel('a')\nplt.ylabel('b')"


def ahead(source, solution, check=VALUE):
    return [supplied("given", source), answer("second", solution), judged("second_test", 1, check)]


@pytest.mark.parametrize(
    ("section", "expected"),
    [
        pytest.param(ahead("print(x)", "y = 7.5"), ["second"], id="unused"),
        pytest.param(ahead("z = 3 * x", "y = z"), ["first", "given", "second"], id="used by name"),
        pytest.param(ahead("globals()['z'] = 3 * x", "y = z"), ["first", "given", "second"], id="used unseen"),
        pytest.param(ahead("z = 3", "y = 7.5"), ["given", "second"], id="uses no answer"),
        pytest.param(
            ahead("open('x.txt', 'w').write(str(x))", "y = 7.5"), ["first", "given", "second"], id="writes a file"
        ),
        pytest.param(ahead("print(x)", PLOT, FIGURE), ["first", "given", "second"], id="may draw what is checked"),
        pytest.param(
            [answer("second", "y = 7.5"), supplied("given", "print(x)"), judged("second_test", 1, VALUE)],
            ["first", "second", "given"],
            id="after the answer",
        ),
    ],
)
def test_a_supplied_cell_is_left_out_only_where_its_section_does_without_it(tmp_path, section, expected):
    course = Scratch(tmp_path, [*FIRST, *section]).course
    master = load_assignment(course, "ps").masters[0]
    with course_runner(course, ["ps"]) as runner:
        cells = Reference(master, runner, {}).cells_for([master.cells[master.position_by_name["second"]].section])
    assert [cell.master.name for cell in cells if cell.master.name in ("first", "given", "second")] == expected


@pytest.mark.parametrize("rest", ["", "print(x)"])
def test_a_setting_that_only_a_wrong_answer_feels_is_in_its_run(tmp_path, rest):
    section = ahead(f"import decimal\ndecimal.getcontext().prec = 2\n{rest}", "y = 7.5")
    course = Scratch(tmp_path, [*FIRST, *section]).course
    master = load_assignment(course, "ps").masters[0]
    cell = master.cells[master.position_by_name["second"]]
    with course_runner(course, ["ps"]) as runner:
        wrong = "from decimal import Decimal\ny = float(Decimal(1) / 3)"
        execution = Reference(master, runner, {}).excerpt([cell.section], {cell: wrong})
    assert execution.evidence(master.checks[-1])[0]["value"] == 0.33
