"""Do once, in the warm parent, the slow first-time work that every child would otherwise repeat."""

import gc
import importlib
import inspect
import sys
from contextlib import suppress
from types import SimpleNamespace

from psetkit.sandbox.shell import NotebookShell, start_shell

_ALWAYS = ["numpy", "numpy.random", "psetkit.checks.probing", "subprocess", "getpass"]
"""Modules that every job needs."""

_FIRST_USES = {
    "numpy": "import numpy.testing\ndef fail(x):\n    assert x == 0, 'text'\nfail(1)",
    "pandas": (
        "import io, pandas as pd\n"
        "table = pd.read_csv(io.StringIO('a,b,c\\n1.5,x,2000-01-01T00:00:00.000Z'), parse_dates=['c'])\n"
        "print(table, table.a.describe(), table.to_dict())\n"
        "table"
    ),
    "matplotlib.pyplot": (
        "import matplotlib.pyplot as plt\n"
        "figure, axes = plt.subplots(figsize=(2, 2))\n"
        "axes.plot([0, 1], label=r'$\\zeta^\\xi$')\n"
        "axes.hist([0, 1], bins=2)\n"
        "axes.legend()\n"
        "figure.tight_layout()"
    ),
    "sympy": "from psetkit import formula\nstr(formula('exp(2*x^2)/sqrt(pi*y) + 1').diff(formula('x')).expand())",
}
"""For each library, a cell that fills its caches. It is run if the library is loaded."""


def warm_shell(modules: list[str]) -> NotebookShell:
    """Start the shell, import the modules, use them once, and then clear the shell as if no cell had run."""
    shell = start_shell()
    # Colab's ipywidgets, which seaborn and tqdm import, registers with the shell's kernel as it loads.
    vars(shell)["kernel"] = SimpleNamespace(comm_manager=SimpleNamespace(register_target=lambda *_: None))
    for module in (*_ALWAYS, *modules):
        with suppress(Exception):  # The notebook's own import will report it.
            importlib.import_module(module)
    if "pandas" in sys.modules and "matplotlib.pyplot" in sys.modules:
        with suppress(ImportError):
            importlib.import_module("pandas.plotting._matplotlib")  # As a table's first `.plot` would.
    gc.freeze()  # Clearing the shell collects garbage, and need not look through the libraries for it.
    shell.recorder.describe_figures = True
    with shell.recorder.as_standard_streams():
        for module, source in _FIRST_USES.items():
            if module in sys.modules:
                shell.run_cell(source)
    inspect.getmodule(inspect.currentframe())  # The first call looks up the real path of every module.
    shell.reset(new_session=False)
    shell.execution_count = 1
    shell.recorder.reset()
    return shell
