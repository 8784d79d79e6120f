"""An IPython shell that behaves like a notebook's kernel, with no kernel process or messages."""

import os
import subprocess
from functools import partial
from typing import Any

from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.formatters import DisplayFormatter
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from psetkit.sandbox import colab, drawing, plain_python, shell_assignment, tracebacks
from psetkit.sandbox.observing import figure_description, is_figure, is_table
from psetkit.sandbox.plotly_figures import PlotlyFigures
from psetkit.sandbox.protocol import LONGEST_MESSAGE
from psetkit.sandbox.recorder import Recorder

_LONGEST_FRAME = 5000
"""In characters."""
_FRAMES_AT_EACH_END = 30
"""Of a longer traceback, the middle is left out."""

_recorder = Recorder()


class _LastValueHook(DisplayHook):
    """Records a cell's last value."""

    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: Any, md_dict: Any = None) -> None:
        output = {"output_type": "execute_result", "data": format_dict, "metadata": md_dict or {}}
        _recorder.show(output)


class _Publisher(DisplayPublisher):
    """Records what a cell displays."""

    def publish(self, data: Any, metadata: Any = None, source: Any = None, **options: Any) -> None:
        output = {"output_type": "display_data", "data": data, "metadata": metadata or {}}
        display_id = (options.get("transient") or {}).get("display_id")
        _recorder.show(output, display_id, update=options.get("update", False))

    def clear_output(self, wait: bool = False) -> None:
        _recorder.clear()


class _Formatter(DisplayFormatter):
    """Describes each figure that is shown, and draws it, as far as the job asks for either."""

    def format(self, obj: Any, include: Any = None, exclude: Any = None) -> Any:
        # Code that captures outputs, as a test may, puts its own publisher in place.
        is_read = _recorder.render_figures or not isinstance(NotebookShell.instance().display_pub, _Publisher)
        format_in_full = partial(super().format, obj, include, exclude)
        if not is_figure(obj):
            # If nobody reads this job's outputs, a table is left out: laying it out takes longer than most cells.
            return format_in_full() if is_read or not is_table(obj) else ({}, {})
        if obj in drawing.left_to_display:
            drawing.left_to_display.remove(obj)
            formatted = format_in_full()  # First, since drawing settles some of what is described.
            _describe(obj)
            return formatted
        _describe(obj)
        return format_in_full() if is_read else ({}, {})


def _describe(figure: object) -> None:
    if _recorder.wants_figure():
        _recorder.add_figure(figure_description(figure))


class NotebookShell(InteractiveShell):
    """A shell whose outputs go to a recorder, and which can open no window and cannot be ended."""

    recorder = _recorder
    kernel = None
    """pandas formats tables for a notebook, not a terminal, when the shell has this attribute."""

    def init_display_formatter(self) -> None:
        self.display_formatter = _Formatter(parent=self)
        self.configurables.append(self.display_formatter)  # type: ignore[arg-type]

    def init_virtualenv(self) -> None:
        """Do nothing: IPython would add the libraries of the instructor's active environment."""

    def init_traceback_handlers(self, custom_exceptions: Any) -> None:
        """Set up IPython's formatter of tracebacks, and have it pass over those that nobody will read."""
        super().init_traceback_handlers(custom_exceptions)
        format_in_full = self.InteractiveTB.structured_traceback

        def format_if_read(*arguments: Any, **options: Any) -> Any:
            return format_in_full(*arguments, **options) if _recorder.wants_traceback else []

        vars(self.InteractiveTB)["structured_traceback"] = format_if_read

    def showtraceback(self, *arguments: Any, **options: Any) -> None:
        with tracebacks.shortcuts():
            super().showtraceback(*arguments, **options)

    def _format_exception_for_storage(self, exception: BaseException, *_: object, **__: object) -> dict[str, object]:
        """Name an error for the shell's history, for which IPython 9 would format its traceback a second time."""
        return {"ename": type(exception).__name__, "evalue": message_of(exception), "traceback": []}

    def _showtraceback(self, etype: type, evalue: BaseException, stb: list[str]) -> None:
        if len(stb) > 2 * _FRAMES_AT_EACH_END:
            stb = [*stb[:_FRAMES_AT_EACH_END], "...", *stb[-_FRAMES_AT_EACH_END:]]
        _recorder.show(
            {
                "output_type": "error",
                "ename": etype.__name__,
                "evalue": message_of(evalue),
                "traceback": [frame[:_LONGEST_FRAME] for frame in stb],
            }
        )

    def system(self, cmd: str) -> None:
        """Run a `!command`, unless it would need the network."""
        command = self.var_expand(cmd, depth=1)
        if reply := colab.reply_to(command):
            print(reply)
            self.user_ns["_exit_code"] = 0
        else:
            bash = "/bin/bash" if os.path.exists("/bin/bash") else None
            self.user_ns["_exit_code"] = subprocess.call(command, shell=True, executable=bash)
            _recorder.drain()

    def enable_matplotlib(self, gui: Any = None) -> Any:
        return super().enable_matplotlib("inline")  # type: ignore[no-untyped-call]

    def enable_gui(self, gui: Any = None) -> None:
        pass

    def ask_exit(self) -> None:
        """Do nothing: `exit()` in one cell must not cost the others."""


def message_of(error: BaseException) -> str:
    """An error's message, cut short; empty if making it fails too."""
    try:
        return str(error)[:LONGEST_MESSAGE]
    except Exception:
        return ""


def start_shell() -> NotebookShell:
    """Make this process's one shell, with Colab's habits."""
    config = Config(HistoryManager={"enabled": False})
    shell: NotebookShell = NotebookShell.instance(
        config=config, displayhook_class=_LastValueHook, display_pub_class=_Publisher
    )
    colab.install()
    drawing.install(lambda: _recorder.render_figures)
    tracebacks.install()
    PlotlyFigures(_recorder.wants_figure, _recorder.add_figure).install(shell)
    shell_assignment.install(shell)
    plain_python.install(shell)
    return shell
