"""Our part inside an ordinary Jupyter kernel: it answers the requests that `kernels` sends."""

import json
from collections.abc import Callable
from typing import Any

from IPython.core.formatters import BaseFormatter
from IPython.core.getipython import get_ipython

from psetkit.checks.probing import take_evidence
from psetkit.sandbox import colab, failed_lookups, shell_assignment
from psetkit.sandbox.binding import bind
from psetkit.sandbox.libraries import add_library_folders
from psetkit.sandbox.observing import as_number, figure_description, is_figure, seed_generators
from psetkit.sandbox.plotly_figures import PlotlyFigures
from psetkit.sandbox.protocol import Step
from psetkit.sandbox.tampering import watch
from psetkit.sandbox.unmet_imports import UnmetImports

_shell: Any = get_ipython()
_figures: list[object] = []
_reply: dict[str, object] = {}
_was_tampered_with: Callable[[], bool]
_unmet: UnmetImports


class _FigureWatcher(BaseFormatter):
    """A formatter that shows nothing, and describes each figure that is displayed."""

    def __call__(self, shown: object) -> None:
        if is_figure(shown):
            _figures.append(figure_description(shown))


def prepare(describe_figures: bool, library_folders: list[str]) -> None:
    """Make this kernel's shell behave as the sandbox's does."""
    global _was_tampered_with, _unmet
    seed_generators()
    colab.install()
    shell_assignment.install(_shell)
    add_library_folders(library_folders)
    run_command = _shell.system
    _shell.system = lambda command: print(reply) if (reply := colab.reply_to(command)) else run_command(command)
    _shell.ask_exit = lambda: None
    _shell.events.register("post_run_cell", lambda result: _reply.update(value=as_number(result.result)))
    _unmet = UnmetImports()
    _shell.events.register("post_run_cell", lambda result: _unmet.note_error(result.error_in_exec))
    if describe_figures:
        _shell.display_formatter.formatters["application/x-psetkit"] = _FigureWatcher()
    PlotlyFigures(lambda: describe_figures, _figures.append).install(_shell)
    _was_tampered_with = watch(_shell)


def probe_or_bind(fields: str) -> None:
    """Run a step that is not a cell, given as JSON."""
    step = Step.from_fields(json.loads(fields))
    if step.probe:
        _reply["evidence"] = take_evidence(step.probe, _shell.user_ns, _unmet.note_error)
    elif step.binding:
        bind(step.binding, _shell.user_ns)


def after_step() -> str:
    """Return what the last step left, as JSON, and start the next with nothing."""
    _reply.update(unmet_imports=_unmet.take(), guessed_upload=colab.take_guessed_upload())
    _reply.update(failed_lookup=failed_lookups.take())
    reply = json.dumps(_reply | {"figures": _figures, "tampered": _was_tampered_with()})
    _reply.clear()
    _figures.clear()
    return reply
