"""Describe each Plotly figure that a cell shows, saves or turns into HTML. They never reach IPython as objects."""

import functools
import importlib
import sys
from collections.abc import Callable
from typing import Any

from psetkit.sandbox.import_hooks import after_import

OUTLETS = {
    "plotly.io._renderers": ["show"],
    "plotly.io._html": ["to_html"],
    "plotly.io._kaleido": ["to_image", "write_image"],
}
"""Every way of showing a figure leads to one of these functions, but for a widget."""


class PlotlyFigures:
    """Hands the description of each Plotly figure to `keep`, for as long as `is_wanted` says so."""

    def __init__(self, is_wanted: Callable[[], bool], keep: Callable[[object], None]) -> None:
        self._is_wanted, self._keep = is_wanted, keep
        self._showing = False

    def install(self, shell: Any) -> None:
        for module, functions in OUTLETS.items():
            after_import(module, functools.partial(self._watch, functions))
        after_import("plotly.basewidget", lambda _: self._watch_widgets(shell.display_formatter))
        # `renderer="browser"` would wait for a browser to fetch the page.
        after_import("plotly.io._base_renderers", lambda module: vars(module).update(open_html_in_browser=_do_nothing))

    def _watch(self, functions: list[str], module: Any) -> None:
        for name in functions:
            setattr(module, name, self._noting(getattr(module, name), lambda _: True))

    def _watch_widgets(self, formatter: Any) -> None:
        widget = sys.modules["plotly.basewidget"].BaseFigureWidget
        formatter.format = self._noting(formatter.format, lambda shown: isinstance(shown, widget))

    def _noting(self, show: Callable[..., Any], is_figure: Callable[[Any], bool]) -> Callable[..., Any]:
        """Wrap a function that shows a figure, so that the figure is described first."""

        @functools.wraps(show)
        def noted(*arguments: Any, **options: Any) -> Any:
            figure = arguments[0] if arguments else options.get("fig")
            if self._showing or not (is_figure(figure) and self._is_wanted()):
                return show(*arguments, **options)
            self._keep(_description(figure))
            self._showing = True  # One of these functions may call another.
            try:
                return show(*arguments, **options)
            finally:
                self._showing = False

        return noted


def _description(figure: Any) -> object:
    from psetkit.checks.plots.plotly_reading import describe_plotly

    try:
        if isinstance(figure, dict):
            figure = importlib.import_module("plotly.graph_objects").Figure(figure, skip_invalid=True)
        return describe_plotly(figure.to_dict())
    except Exception:
        return None  # The judge sends a figure that it cannot read to a person.


def _do_nothing(*_: object, **__: object) -> None:
    pass
