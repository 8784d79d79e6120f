"""Binding names to data, and the store of runs, on each kind of backend."""

import pytest
from tiers import backend_of

from psetkit.checks.base import Probe
from psetkit.sandbox.protocol import Binding, Job, Step
from psetkit.sandbox.runner import Runner
from psetkit.sandbox.unshown_figures import MOST_IN_A_CELL


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("libraries")
    folder.chmod(0o755)
    return folder


@pytest.fixture(scope="module", params=["namespaces", "Landlock", "kernels"])
def backend(request, libraries):
    with backend_of(request.param, private=[libraries.parent], readable=[libraries]) as started:
        yield started


def doubled(data):
    return Job((Step(binding=Binding("x", data)), Step("y = 2 * x"), Step(probe=Probe("y"))))


def test_a_name_is_bound_at_its_step_and_text_stays_text(backend):
    text = "'\"\n1 / 0"
    seen = Step(probe=Probe("x"))
    run = backend.run(Job((Step("x = 1"), seen, Step(binding=Binding("x", [text, None, 0.1])), seen)))
    assert [step.evidence for step in run.steps] == [None, {"value": 1}, None, {"value": [text, None, 0.1]}]


def test_numbers_can_keep_the_container_that_the_name_has(backend):
    cases = {
        "number": ("0.5", 7, "number == 7"),
        "array": ("np.zeros((2, 1))", [1, 2], "array.tolist() == [[1], [2]]"),
        "pair": ("(0, 0)", [1, 2], "pair == (1, 2)"),
        "named": ("{'a': 0, 'b': 0}", [1, 2], "named == {'a': 1, 'b': 2}"),
        "series": ("pd.Series({'a': 0, 'b': 0})", [1, 2], "series['b'] == 2"),
        "table": ("pd.DataFrame({'a': [0], 'b': [0]})", [[1, 2]], "table.b[0] == 2"),
    }
    steps = [Step("import numpy as np, pandas as pd")]
    for name, (source, data, test) in cases.items():
        steps += [Step(f"{name} = {source}"), Step(binding=Binding(name, data, keep_container=True)), Step(test)]
    assert [step.value for step in backend.run(Job(tuple(steps))).steps[3::3]] == [True] * len(cases)


def test_a_binding_that_fails_costs_only_its_step(backend):
    steps = (Step(binding=Binding("x", 1, keep_container=True)), Step(probe=Probe("x")), Step("2"))
    binding, probe, cell = backend.run(Job(steps)).steps
    assert (binding.error.name, probe.evidence["problem"], cell.value) == ("KeyError", "missing", 2)


def test_a_library_folder_serves_only_the_job_that_names_it(backend, libraries, tmp_path):
    added = libraries / tmp_path.name
    added.mkdir()
    (added / "added_later.py").write_text("x = 7")
    steps = (Step("import added_later; added_later.x"),)
    runner = Runner(backend, tmp_path, 1)
    assert runner.run(Job(steps, library_folders=(str(added),))).steps[0].value == 7
    assert runner.run(Job(steps)).steps[0].error.name == "ModuleNotFoundError"


def test_bound_data_is_part_of_what_a_run_is_stored_under(backend, tmp_path):
    runner = Runner(backend, tmp_path, 1)
    assert [runner.run(doubled(x)).steps[-1].evidence["value"] for x in (1, 2, 1)] == [2, 4, 2]
    assert len(runner.fresh) == 2


@pytest.mark.parametrize("damaged", ['{"steps": [{}, {', "[]", "{}", '{"steps": []}', '{"steps": [{}, {}, {}, {}]}'])
@pytest.mark.parametrize("backend", ["namespaces"], indirect=True)
def test_a_damaged_stored_run_is_run_again(backend, tmp_path, damaged):
    first = Runner(backend, tmp_path, 1).run(doubled(1))
    (stored,) = tmp_path.glob("*.json")
    stored.write_text(damaged)
    for runs in (1, 0):
        runner = Runner(backend, tmp_path, 1)
        assert runner.run(doubled(1)) == first
        assert len(runner.fresh) == runs


@pytest.mark.parametrize("backend", ["namespaces"], indirect=True)
def test_a_figure_is_described_alike_whether_or_not_it_is_rendered(backend):
    """Only students' figures are rendered, and these limits are settled only by drawing."""
    steps = (Step("import matplotlib.pyplot as plt\nplt.plot([0, 1])\nplt.gca().set_aspect('equal', 'datalim')"),)
    runs = [backend.run(Job(steps, describe_figures=True, render_figures=render)) for render in (True, False)]
    (rendered,), (unrendered,) = (run.steps[0].figures for run in runs)
    assert rendered["panels"] == unrendered["panels"]


@pytest.mark.parametrize("backend", ["namespaces"], indirect=True)
@pytest.mark.parametrize("ending", ["", "plt.show()", "figure"])
def test_a_figure_is_drawn_once_however_its_cell_ends(backend, ending):
    drawing = (
        "import matplotlib.pyplot as plt\nfigure, drawings = plt.figure(), []\n"
        f"plt.plot([0, 1])[0].draw = drawings.append\n{ending}"
    )
    drawn, counted = backend.run(Job((Step(drawing), Step("len(drawings)")))).steps
    pictures = [output for output in drawn.outputs if "image/png" in getattr(output, "data", {})]
    assert len(pictures) == counted.value == (2 if ending == "figure" else 1)  # Jupyter too shows a last value again.


@pytest.mark.parametrize("backend", ["namespaces"], indirect=True)
@pytest.mark.parametrize("render", [True, False])
def test_a_plain_test_sees_what_drawing_settles_in_a_figure_that_was_left_open(backend, render):
    drawing = "import matplotlib.pyplot as plt\npoints = plt.scatter([0, 1, 2], [0, 1, 2], c=[0, 1, 2])"
    run = backend.run(Job((Step(drawing), Step("len(points.get_facecolors())")), render_figures=render))
    assert run.steps[1].value == 3


@pytest.mark.parametrize("backend", ["namespaces"], indirect=True)
@pytest.mark.parametrize("render", [True, False])
def test_an_animation_that_is_left_open_shows_its_first_frame(backend, render):
    drawing = (
        "import matplotlib.pyplot as plt\nfrom matplotlib.animation import FuncAnimation\n(line,) = plt.plot([], [])\n"
        "animation = FuncAnimation(plt.gcf(), lambda top: line.set_data([0, 1], [0, top]), frames=[5, 6])"
    )
    (drawn,) = backend.run(Job((Step(drawing),), describe_figures=True, render_figures=render)).steps
    assert [series["y"] for series in drawn.figures[0]["panels"][0]["series"]] == [[0, 5]]


@pytest.mark.parametrize("backend", ["namespaces"], indirect=True)
def test_a_figure_that_is_left_open_and_not_displayed_is_still_drawn(backend):
    drawing = (
        "import matplotlib.pyplot as plt\nplt.switch_backend('agg')\nplt.ion()\n"
        "points = plt.scatter([0, 1, 2], [0, 1, 2], c=[0, 1, 2])\n"
        f"for _ in range({MOST_IN_A_CELL}):\n    plt.figure()"
    )
    assert backend.run(Job((Step(drawing), Step("len(points.get_facecolors())")))).steps[1].value == 3


@pytest.mark.parametrize("backend", ["namespaces"], indirect=True)
def test_a_step_that_wants_no_traceback_still_has_its_error(backend):
    bare, full = backend.run(Job((Step("1 / 0", wants_traceback=False), Step("1 / 0")))).steps
    assert bare.error == full.error
    assert [bool(step.outputs[0].traceback) for step in (bare, full)] == [False, True]


@pytest.mark.parametrize("backend", ["namespaces"], indirect=True)
def test_a_table_is_laid_out_only_for_people_but_is_the_cells_value_either_way(backend):
    steps = (Step("import pandas as pd\npd.DataFrame({'a': [1, 2]})"), Step("len(_)"))
    runs = [backend.run(Job(steps, render_figures=render)).steps for render in (True, False)]
    assert [(len(table.outputs), length.value) for table, length in runs] == [(1, 2), (0, 2)]


@pytest.mark.parametrize("backend", ["namespaces"], indirect=True)
@pytest.mark.parametrize("shown", ["display(pd.Series([1]))", "plt.plot([1])\nplt.show()"])
def test_code_that_captures_outputs_finds_them_even_if_no_person_will(backend, shown):
    setup = "import matplotlib.pyplot as plt, pandas as pd"
    steps = (Step(setup), Step(f"%%capture caught\n{shown}"), Step("len(caught.outputs)"))
    assert [backend.run(Job(steps, render_figures=render)).steps[-1].value for render in (True, False)] == [1, 1]


@pytest.mark.parametrize("backend", ["namespaces"], indirect=True)
def test_a_notebook_may_leave_a_mock_in_place_of_open(backend):
    mocking = "from unittest import mock\nmock.patch('builtins.open', mock.mock_open(read_data='a,b')).start()"
    run = backend.run(Job((Step(mocking), Step("import builtins\nlen(builtins.open('table.csv').read())"))))
    assert [(step.limit, step.value) for step in run.steps] == [(None, None), (None, 3)]
