"""Self-checks in real kernels, with cells run as a student runs them: edited, twice, and out of order."""

import ast
import json
import sys

import pytest
from building import Scratch, answer, cell, judged, mentions, notebook, supplied
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpec

from psetkit.course.folder import Course
from psetkit.grading.matching import COMPARED_CHARACTERS, match
from psetkit.notebooks.loading import load_assignment
from psetkit.notebooks.reading import read_notebook

STUBS = '''\
total = 0
def area(r):
    """A circle's area."""
    r = abs(r)
    ### BEGIN SOLUTION
    return 3 * r**2
    ### END SOLUTION
def pick(counts):
    ### BEGIN SOLUTION
    return 1
    ### END SOLUTION
### BEGIN SOLUTION
total += 3
### END SOLUTION'''
MIDDLE = "def middle(x):\n    return sorted(x)[1] / 3"
MASTER = [
    supplied("imports", "import matplotlib.pyplot as plt\nimport numpy as np\nx = 3.0"),
    answer("values", "p = 0.25\nends = [1, 2]\nf = 'x^2'"),
    judged(
        "t_values",
        3,
        "check.value('p')\ncheck.value('ends', shape=(2,), interval=True)\ncheck.formula('f', over={'x': (1, 2)})",
    ),
    cell("code", STUBS, "stubs", solution=True),
    judged("t_stubs", 3, "check.value('total')\ncheck.calls('area', cases=[(2,)])\ncheck.value('pick(1)', label='P')"),
    answer("middle", MIDDLE),
    judged(
        "t_middle",
        1,
        "check.calls('middle', cases=[([9, 7, 8],)], example=([3, 1, 2],), gives=0.666667, keeps_arguments=True)",
    ),
    supplied("given", "plt.plot([5, 6])\nplt.xlabel('given')\nplt.ylabel('given');"),
    answer("first", "plt.plot([0, 1])"),
    judged("t_first", 1, "check.figure()"),
    answer("second", "plt.plot([0, 2])"),
    judged("t_second", 1, "check.figure()"),
]
VALUES = "p = 0.25\nends = [1, 2]\nf = 'x^2'"
PLOT = "plt.plot([0, 1])\nplt.xlabel('a')\nplt.ylabel('b')"
BARS = "fig, ax = plt.subplots()\nax.bar([1, 2], [3, 4])\nax.set(xlabel='c', ylabel='d')"
SHOWN = "ok   the figure has been shown.\n"
AFRESH = """\
for name in get_ipython().run_line_magic("who_ls", ""):
    del globals()[name]
get_ipython().__dict__.pop("self_checks", None)
for callbacks in get_ipython().events.callbacks.values():
    callbacks[:] = [each for each in callbacks if "SelfChecks" not in repr(each)]
import matplotlib.pyplot
matplotlib.pyplot.close(matplotlib.pyplot.figure())
# Pictures and tracebacks are slow to make, and nobody looks at them.
get_ipython().display_formatter.formatters["image/png"].enabled = False
%xmode Minimal
"""
PAGES = {
    "JupyterLab": lambda name: {"cellId": name},
    "Colab, with ids of its own": lambda name: {"colab": {"cell_id": f"own-{name}"}},
    "no ids": lambda name: {},
}


class Notebook:
    def __init__(self, client, cells, page):
        self._client, self._cells, self._page = client, cells, PAGES[page]

    def run(self, name, source=None, **metadata):
        """Run a cell as it was released, or with another source. Returns what it printed."""
        content = {"code": self._cells[name] if source is None else source, "silent": False, "stop_on_error": False}
        request = self._client.session.msg("execute_request", content, metadata=self._page(name) | metadata)
        self._client.shell_channel.send(request)
        printed = ""
        while True:
            message = self._client.get_iopub_msg(timeout=120)
            if message["parent_header"].get("msg_id") == request["header"]["msg_id"]:
                printed += message["content"].get("text", "")
                if message["content"].get("execution_state") == "idle":
                    assert "Error in callback" not in printed
                    return printed


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    course = Course.open(Scratch(tmp_path_factory.mktemp("self_checks"), MASTER).root)
    return {each.id: each.released for each in load_assignment(course, "ps").masters[0].cells}


@pytest.fixture(scope="module")
def kernels(colab_python):
    managers, clients = [], {}

    def client_for(page):
        is_colab = page.startswith("Colab")
        if is_colab not in clients:
            python = colab_python if is_colab else sys.executable
            managers.append(manager := KernelManager())
            manager._kernel_spec = KernelSpec(argv=[str(python), "-m", "ipykernel", "-f", "{connection_file}"])
            manager.start_kernel()
            clients[is_colab] = manager.client()
            clients[is_colab].start_channels()
            clients[is_colab].wait_for_ready(timeout=120)
        return clients[is_colab]

    yield client_for
    for manager, client in zip(managers, clients.values(), strict=True):
        client.stop_channels()
        manager.shutdown_kernel(now=True)


@pytest.fixture(params=PAGES)
def run(request, kernels, cells):
    opened = Notebook(kernels(request.param), cells, request.param)
    opened.run("afresh", AFRESH)
    opened.run("psetkit-self-check")
    opened.run("imports")
    return opened.run


def on(*pages):
    return pytest.mark.parametrize("run", [page for page in PAGES if page.startswith(pages)], indirect=True)


@on("Colab", "no ids")
def test_nothing_is_ok_in_an_untouched_notebook(run, cells):
    printed = "".join(run(name) for name in cells if name != "psetkit-before-you-submit" and "release" not in name)
    assert "ok " not in printed
    assert printed.count("FIX") == 9
    assert mentions(printed, "Not ready", "t_values", "t_stubs", "t_middle", "t_first", "t_second")


@on("Colab", "no ids")
def test_a_value_is_stale_until_its_broken_cell_is_mended(run):
    for broken in ("p = oops", "oops\np = 0.25", "p = (0.25", "%%time\np = 1 / 0", "p = [0]\np[0] = oops"):
        run("values", VALUES)
        assert "FIX" not in run("t_values")
        run("values", broken)
        assert "FIX  p " in run("t_values"), broken
        assert "Not ready: t_values" in run("psetkit-checklist")


@on("Colab", "no ids")
def test_a_value_is_not_spoilt_by_an_error_after_it_or_elsewhere(run):
    run("values", f"\n\n{VALUES}\nprint(oops)")
    run("added", "print(p, oops)")
    run("psetkit-self-check")
    assert "FIX" not in run("t_values")


@on("JupyterLab", "Colab")
def test_cells_are_told_apart_by_their_ids(run):
    run("values", VALUES)
    run("added", "p = oops")
    assert "FIX" not in run("t_values")
    run("values", VALUES.replace("p =", "q ="))
    assert "FIX  p is left over" in run("t_values")
    run("first", PLOT)
    assert run("t_first") == SHOWN
    run("first", "# Nothing any more.")
    assert "has not been shown" in run("t_first")


@on("Colab")
def test_a_formula_needs_quotes_and_an_interval_its_lower_end_first(run):
    run("values", "p = 1\nends = (2, 1)\nf = x**2")
    printed = run("t_values")
    assert mentions(printed, "FIX  ends", "upper end first")
    assert mentions(printed, "FIX  f", 9.0, "quotes")
    run("values", "p = 1\nends = {'upper': 2, 'lower': 1}\nf = 2")
    assert "FIX" not in run("t_values")
    run("values", "p = 'a quarter'")
    assert " ?   p is text." in run("t_values")


@on("Colab")
def test_each_stub_counts_once_it_is_filled_in(run, cells):
    run("stubs", cells["stubs"].replace("    pass", "    return 1", 1) + "\ntotal += 3")
    assert [line[:9] for line in run("t_stubs").splitlines()] == ["ok   tota", "ok   area", "FIX  pick"]
    for body in ("...", "'Text.'", "raise NotImplementedError('Later')", "return"):
        run("stubs", f"def pick(c):\n    {body}")
        assert mentions(run("t_stubs"), "FIX  pick", "no code")


@on("Colab")
def test_a_function_is_tried_on_the_example(run):
    for body, remark in [
        ("return np.array([np.median(x) / 3])", "ok   middle is right when called with ([3, 1, 2])"),
        ("return x[1] / 3", "FIX  middle gives 0.333333 when called with ([3, 1, 2]), but it should give 0.666667."),
        ("return np.nan", "FIX  middle gives float('nan')"),
        ("x.sort(); return x[1] / 3", "FIX  middle changes its arguments"),
    ]:
        run("middle", f"def middle(x):\n    {body}")
        assert remark in run("t_middle")


def test_a_figure_is_not_ok_once_its_cell_breaks(run):
    for broken in (f"oops\n{PLOT}", PLOT.replace("[0, 1]", "oops"), f"{PLOT}("):
        run("first", PLOT)
        assert run("t_first") == SHOWN
        run("first", broken)
        assert "Not ready: t_first" in run("psetkit-checklist")
        assert "stopped with an error" in run("t_first")


@on("Colab", "no ids")
def test_a_figure_counts_for_its_own_question_alone(run):
    for _ in range(2):
        run("values", f"{VALUES}\n{BARS}")
        run("t_values")
        run("given")
        assert "has not been shown" in run("t_first")
    run("first", PLOT)
    assert run("t_first") == SHOWN
    run("first", PLOT)
    assert "has not been shown" in run("t_second")
    assert run("t_first") == SHOWN


@on("Colab", "no ids")
def test_added_cells_do_not_spoil_a_figure(run):
    run("t_values")
    run("added", f"plt.figure()\nplt.figure()\n{PLOT}")
    run("scratch", "oops")
    run("unlabelled", "plt.hist([1, 2, 2], bins=3)")
    run("t_values")
    run("psetkit-self-check")
    assert run("t_first") == SHOWN == run("t_first")


@on("Colab")
def test_a_saved_figure_counts_and_an_empty_one_does_not(run):
    run("first", f"import io\n{PLOT}\nplt.savefig(io.BytesIO(), format='raw', dpi=10)\nplt.close()")
    assert run("t_first") == SHOWN
    run("second", "fig, ax = plt.subplots()")
    assert "lacks plotted data" in run("t_second")


@on("Colab")
def test_a_legend_is_missed_where_one_is_asked_for(run):
    asking = "self_check('t_first', {'the figure': {'figure': True, 'labelled': True, 'legend': True}})"
    run("first", f"{PLOT}\nplt.legend();")
    printed = run("t_first", asking)
    assert mentions(printed, "FIX", "legend") and "label" not in printed
    run("first", f"{PLOT}\nplt.legend(['Prior']);")
    assert run("t_first", asking) == SHOWN


@on("JupyterLab")
def test_the_releases_own_cells_may_be_run_in_any_order(run):
    run("given", "plt.plot([5, 6], color='red')")
    run("second", BARS)
    assert "has not been shown" in run("t_first")
    run("first", PLOT)
    assert run("t_second") == SHOWN == run("t_first")
    assert "has not been shown" in run("t_first", deletedCells=["first"])


@on("no ids")
def test_the_checklist_vouches_for_no_self_check_that_has_not_run(run):
    run("values", VALUES)
    run("t_values")
    [line] = run("psetkit-checklist").splitlines()
    assert mentions(line, "Not checked", "t_stubs", "t_middle", "t_first", "t_second") and "t_values" not in line


def test_a_hand_marked_cell_may_draw_the_figure_that_is_checked_after_it(tmp_path):
    by_hand = [cell("code", answer("a", PLOT)["source"], name, solution=True, grade=True, points=1) for name in "ab"]
    course = Course.open(Scratch(tmp_path, [*by_hand, judged("t", 1, "check.figure()")]).root)
    setup = next(each for each in load_assignment(course, "ps").masters[0].cells if each.id == "psetkit-self-check")
    layout = ast.literal_eval(setup.released.rpartition("return start_self_checks")[2].partition("\n\n")[0])
    assert (layout["sections"]["a"], layout["sections"]["b"]) == (None, layout["questions"]["t"])


@on("no ids")
def test_the_same_code_may_draw_two_figures_where_verify_names_the_cells(run):
    for name in ("first", "second"):
        run("naming", f"get_ipython().self_checks.running_cell = 'own-{name}'")
        run(name, PLOT)
        run("naming", f"get_ipython().self_checks.running_cell = 'own-t_{name}'")
        assert run(f"t_{name}") == SHOWN


def test_a_long_setup_cell_is_recognised_without_its_id(tmp_path):
    setup = supplied("setup", "".join(f"x{number} = 1\n" for number in range(COMPARED_CHARACTERS // 4)))
    master = load_assignment(Course.open(Scratch(tmp_path, [setup]).root), "ps").masters[0]
    handed_in = json.dumps(notebook([cell("code", "y = 2"), cell("code", setup["source"])]))
    assert match(master, read_notebook("ps.ipynb", handed_in.encode()).cells).places[0] == 1


def test_a_working_outside_the_solution_is_no_part_of_what_was_handed_out(tmp_path):
    def self_check_cell(working):
        drawing = f"{working}### BEGIN SOLUTION\nplt.plot([1, 2])\n### END SOLUTION"
        Scratch(tmp_path, [MASTER[0], cell("code", drawing, "plot", solution=True), judged("t", 1, "check.figure()")])
        cells = load_assignment(Course.open(tmp_path), "ps").masters[0].cells
        return next(each.released for each in cells if each.id == "psetkit-self-check")

    assert self_check_cell("### BEGIN WORKING\nsecret = 2\n### END WORKING\n") == self_check_cell("")
