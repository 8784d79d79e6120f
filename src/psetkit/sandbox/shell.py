"""An IPython shell that behaves like a notebook's kernel, with no kernel process or messages."""

import os
import subprocess
from typing import Any

from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.formatters import DisplayFormatter
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from psetkit.sandbox import colab, drawing, shell_assignment, tracebacks
from psetkit.sandbox.observing import description, is_figure
from psetkit.sandbox.plotly_figures import PlotlyFigures
from psetkit.sandbox.recorder import Recorder

_recorder = Recorder()


class _Results(DisplayHook):
    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: Any, md_dict: Any = None) -> None:
        output = {"output_type": "execute_result", "data": format_dict, "metadata": md_dict or {}}
        _recorder.show(output)


class _Displays(DisplayPublisher):
    def publish(self, data: Any, metadata: Any = None, source: Any = None, **options: Any) -> None:
        output = {"output_type": "display_data", "data": data, "metadata": metadata or {}}
        display_id = (options.get("transient") or {}).get("display_id")
        _recorder.show(output, display_id, update=options.get("update", False))

    def clear_output(self, wait: bool = False) -> None:
        _recorder.clear()


class _Formatter(DisplayFormatter):
    def format(self, obj: Any, include: Any = None, exclude: Any = None) -> Any:
        if is_figure(obj):
            if _recorder.wants_figure():
                _recorder.add_figure(description(obj))
            if not _recorder.render_figures:
                return {}, {}
        return super().format(obj, include, exclude)  # type: ignore[no-untyped-call]


class NotebookShell(InteractiveShell):
    recorder = _recorder
    kernel = None
    """pandas formats tables for a notebook, not a terminal, when the shell has this attribute."""

    def init_display_formatter(self) -> None:
        self.display_formatter = _Formatter(parent=self)
        self.configurables.append(self.display_formatter)  # type: ignore[arg-type]

    def init_virtualenv(self) -> None:
        pass

    def showtraceback(self, *arguments: Any, **options: Any) -> None:
        with tracebacks.shortcuts():
            super().showtraceback(*arguments, **options)

    def _format_exception_for_storage(self, exception: BaseException, *_: object, **__: object) -> dict[str, object]:
        """Name an error for the shell's history, for which IPython 9 would format its traceback a second time."""
        return {"ename": type(exception).__name__, "evalue": message_of(exception), "traceback": []}

    def _showtraceback(self, etype: Any, evalue: Any, stb: Any) -> None:
        lines = [line[:5000] for line in (stb if len(stb) <= 60 else [*stb[:30], "...", *stb[-30:]])]
        _recorder.show(
            {
                "output_type": "error",
                "ename": etype.__name__,
                "evalue": message_of(evalue),
                "traceback": lines,
            }
        )

    def system(self, cmd: str) -> None:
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
    try:
        return str(error)[:2000]
    except Exception:
        return ""


def start_shell() -> NotebookShell:
    config = Config(HistoryManager={"enabled": False})
    shell: NotebookShell = NotebookShell.instance(
        config=config, displayhook_class=_Results, display_pub_class=_Displays
    )
    colab.install()
    drawing.install(lambda: _recorder.render_figures)
    tracebacks.install()
    PlotlyFigures(_recorder.wants_figure, _recorder.add_figure).install(shell)
    shell_assignment.install(shell)
    return shell
