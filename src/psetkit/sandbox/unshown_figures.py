"""Show the figures that a cell drew but no notebook would display: saved and closed, or drawn without a screen."""

import functools
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from psetkit.sandbox.import_hooks import after_import

MOST_IN_A_CELL = 20
"""The most that are shown for one cell. An animation saves hundreds of frames, which could cost it its time."""

_NEEDS_A_SCREEN = re.compile(r"(tk|qt|gtk|wx|macosx|nbagg|notebook|webagg|widget|(module://)?ipympl)", re.IGNORECASE)
_LOOKS_AT_OPEN_FIGURE = re.compile(r"assert|\bgc[af]\b|get_fignums")


class UnshownFigures:
    """Notes the figures that a cell makes, and displays any that it has not shown when it ends or clears them."""

    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._waiting: dict[Any, None] = {}
        self._shown: WeakSet[Any] = WeakSet()
        self._left = 0

    def install(self) -> None:
        from psetkit.sandbox.observing import is_figure  # It needs NumPy, and the grader imports this module.

        formatter, events = self._shell.display_formatter, self._shell.events
        format_for_display = formatter.format

        def noting_figures(shown: Any, *arguments: Any, **options: Any) -> Any:
            if not is_figure(shown):
                return format_for_display(shown, *arguments, **options)
            self._shown.add(shown)
            formatted = format_for_display(shown, *arguments, **options)
            self._waiting.pop(shown, None)  # Only now, since displaying a figure saves it.
            shown.stale = False
            return formatted

        formatter.format = noting_figures
        events.register("pre_run_cell", self._begin_cell)
        # Before Matplotlib's own handlers, which redraw figures and so hide that they have changed.
        events.register("post_execute", self._note_open_figures)
        events.register("post_run_cell", self._end_cell)
        after_import("matplotlib.figure", self._watch)
        after_import("matplotlib.backends.backend_agg", lambda agg: self._note_saves(agg.FigureCanvasAgg, "print_png"))
        after_import("matplotlib.pyplot", lambda pyplot: _Windows(self._shell, pyplot))

    def _watch(self, module: Any) -> None:
        """Wrap the methods of `matplotlib.figure` that save, show or clear a figure."""
        from matplotlib.backend_bases import FigureCanvasBase, FigureManagerBase

        _before(module.Figure, "savefig", self._waiting.setdefault)
        self._note_saves(FigureCanvasBase, "print_figure")
        _before(module.Figure, "clear", self._show)
        _before(module.Axes, "clear", lambda axes: self._show(getattr(axes, "figure", None)))
        _before(module.Axes, "cla", lambda axes: self._show(getattr(axes, "figure", None)))
        # Without a screen, this would only warn that it cannot show anything.
        FigureManagerBase.show = lambda manager: self._waiting.setdefault(manager.canvas.figure)  # type: ignore[method-assign,assignment]

    def _note_saves(self, canvas_class: type, method: str) -> None:
        """Wrap a canvas's method, so that a figure that it saves waits to be shown."""
        save = getattr(canvas_class, method)

        @functools.wraps(save)
        def noted(canvas: Any, *arguments: Any, **options: Any) -> Any:
            saved = save(canvas, *arguments, **options)
            self._waiting.setdefault(canvas.figure)  # Only now: Matplotlib starts a save and aborts it to measure text.
            return saved

        setattr(canvas_class, method, noted)

    def _begin_cell(self, *_: object) -> None:
        self._waiting.clear()  # What a probe saved is no cell's work.
        self._left = MOST_IN_A_CELL

    def _note_open_figures(self) -> None:
        """Have each open figure wait to be shown, unless it has been and is unchanged."""
        helpers = sys.modules.get("matplotlib._pylab_helpers")
        for manager in helpers.Gcf.get_all_fig_managers() if helpers else ():
            if (figure := manager.canvas.figure).stale or figure not in self._shown:
                self._waiting.setdefault(figure)

    def _end_cell(self, *_: object) -> None:
        for figure in list(self._waiting)[-MOST_IN_A_CELL:]:
            self._left = 1
            self._show(figure)

    def _show(self, figure: Any) -> None:
        """Display a figure, if it is waiting and the cell may show more."""
        if figure not in self._waiting:
            return
        del self._waiting[figure]
        if self._left > 0 and figure.axes:
            self._left -= 1
            from IPython.display import display

            self._draw_as_pictures(type(figure))
            display(figure)

    def _draw_as_pictures(self, kind: type) -> None:
        """Tell IPython how to draw a figure. Only the inline backend does, and it may never have been loaded."""
        from IPython.core.pylabtools import select_figure_formats

        with suppress(KeyError):
            self._shell.display_formatter.formatters["image/png"].lookup_by_type(kind)
            return
        select_figure_formats(self._shell, {"png"})


class _Windows:
    """Stands in for a screen, so that a plot after `plt.show()` starts a new figure."""

    def __init__(self, shell: Any, pyplot: Any) -> None:
        self._pyplot, self._has_windows = pyplot, False
        self._shown: list[object] = []
        switch, show_open_figures = pyplot.switch_backend, pyplot.show

        @functools.wraps(switch)
        def switch_backend(newbackend: Any) -> None:
            self._has_windows = isinstance(newbackend, str) and bool(_NEEDS_A_SCREEN.match(newbackend))
            switch("agg" if self._has_windows else newbackend)

        @functools.wraps(show_open_figures)
        def show(*arguments: Any, **options: Any) -> None:
            show_open_figures(*arguments, **options)
            if options.get("block") is not False and "inline" not in pyplot.get_backend():
                self._shown = [each.canvas.figure for each in pyplot._pylab_helpers.Gcf.get_all_fig_managers()]
                if self._has_windows:
                    self._close_shown()

        pyplot.switch_backend, pyplot.show = switch_backend, show
        shell.events.register("pre_run_cell", self._begin_cell)

    def _begin_cell(self, cell: Any) -> None:
        # Agg itself leaves a shown figure open, and a plain test may rely on that.
        if not _LOOKS_AT_OPEN_FIGURE.search(cell.raw_cell):
            self._close_shown()

    def _close_shown(self) -> None:
        while self._shown:
            self._pyplot.close(self._shown.pop())


def _before(owner: type, method: str, note: Callable[[Any], object]) -> None:
    """Wrap a method, so that `note` is first called with its object."""
    original = getattr(owner, method)

    @functools.wraps(original)
    def noted(self: Any, *arguments: Any, **options: Any) -> Any:
        note(self)
        return original(self, *arguments, **options)

    setattr(owner, method, noted)
