"""Which figures a notebook's cells drew, and for which question. This file is copied into each release."""

import functools
import importlib
import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any
from weakref import WeakKeyDictionary

from ..figure_labels import NO_DATA, NO_LEGEND, lacks_of_matplotlib, lacks_of_plotly
from ..reading import Form
from .cell_history import BROKEN, code_digest

ALIKE_CELLS = 0.6
"""Where the notebook does not say which cell is running, texts this similar are taken for versions of one cell."""

COMPARED_CHARACTERS = 5000

_DRAWS = re.compile(r"\b(plt|sns|px|fig\w*|ax\w*)\s*[.\[]|\.(plot|hist)\b")


@dataclass(eq=False)
class Drawing:
    """One run of a cell that drew figures, or that failed while it tried to."""

    cell_id: str | None
    source: str
    lacks: list[list[str]]
    """For each figure that it drew, what that lacks."""
    failed: bool
    section: int | None = None
    is_settled: bool = False
    """Until then, its section is a guess that the next self-check may correct."""

    def likeness(self, other: "Drawing") -> float:
        """How surely two runs are of one cell, from 0 to 1: by their cells' ids, or else by their words."""
        if self.cell_id or other.cell_id:
            return float(self.cell_id == other.cell_id)
        ours, theirs = (re.findall(r"\w+", each.source[:COMPARED_CHARACTERS]) for each in (self, other))
        return SequenceMatcher(None, ours, theirs).ratio()

    def gives_way_to(self, later: "Drawing") -> bool:
        """Whether a later run in the same section is of this cell, where no ids can tell."""
        is_anonymous = not (self.cell_id or later.cell_id)
        return is_anonymous and (self.failed or later.failed or self.likeness(later) >= ALIKE_CELLS)


class Drawings:
    """The figures of each section, which is a run of cells that ends in its self-checks."""

    def __init__(self, sections: dict[str, int | None], supplied: list[str]) -> None:
        self._sections, self._supplied = sections, supplied
        self._drawings: list[Drawing] = []
        self._asking: dict[int, bool] = {}
        """For each section whose self-check has run, whether it asks for a figure."""
        self._in_this_cell: dict[int, tuple[object, list[str]]] = {}
        self._watches_plotly = False
        self._open: WeakKeyDictionary[object, object] = WeakKeyDictionary()

    def watch(self, shell: Any) -> None:
        """Note each figure as it is shown or saved, because it is closed before the self-check runs."""
        from IPython.core.formatters import BaseFormatter
        from matplotlib.figure import Figure

        note = self._note_figure

        class Watcher(BaseFormatter):
            def __call__(self, shown: object) -> None:
                if isinstance(shown, Figure):
                    note(shown)

        shell.display_formatter.formatters["application/x-self-check"] = Watcher()
        self._note_calls(Figure, "savefig")
        shell.events.register("pre_run_cell", self._watch_plotly)

    def _watch_plotly(self, cell: Any) -> None:
        """Start noting Plotly's figures, once a cell asks for it: it is slow to import, and may not be installed."""
        if not self._watches_plotly and ("plotly" in sys.modules or re.search(r"(import|from) plotly", cell.raw_cell)):
            with suppress(ImportError):
                # A figure's own methods, and its display, all call one of these.
                for function in ("show", "to_html", "write_html", "to_image", "write_image"):
                    self._note_calls(importlib.import_module("plotly.io"), function)
                self._watches_plotly = True

    def _note_calls(self, kind: object, method: str) -> None:
        """Patch a method or function, so that the figure which is its first argument is noted."""
        original = getattr(kind, method)

        @functools.wraps(original)
        def noted(*arguments: object, **options: object) -> object:
            self._note_figure(arguments[0] if arguments else options.get("fig"))
            return original(*arguments, **options)

        setattr(kind, method, noted)

    def _note_figure(self, figure: object) -> None:
        lacks: list[str] = []
        is_plotly = isinstance(figure, dict) or hasattr(figure, "to_plotly_json")
        with suppress(Exception):  # An odd figure must not break the student's cell.
            lacks = lacks_of_plotly(figure) if is_plotly else lacks_of_matplotlib(figure)
        self._in_this_cell[id(figure)] = figure, lacks

    def _note_open_figures(self) -> None:
        """Note the open figures that have changed. Backends other than the inline one never display them."""
        helpers = sys.modules.get("matplotlib._pylab_helpers")
        for manager in helpers.Gcf.get_all_fig_managers() if helpers else ():
            figure = manager.canvas.figure
            state = [(len(axes.get_children()), axes.get_xlabel(), axes.get_ylabel()) for axes in figure.axes]
            if self._open.get(figure) != state:
                self._open[figure] = state
                self._note_figure(figure)

    def note_gone(self, cell_id: str) -> None:
        """Forget what a cell drew, since it was deleted or run again."""
        self._drawings = [each for each in self._drawings if each.cell_id != cell_id]

    def note_run(self, cell_id: str | None, source: str, failed: bool) -> None:
        """Note what a cell has drawn, and for which section as far as that is known yet."""
        self._note_open_figures()
        drawing = Drawing(cell_id, source, [lacks for _, lacks in self._in_this_cell.values()], failed)
        self._in_this_cell.clear()
        earlier = max(reversed(self._drawings), key=drawing.likeness, default=None)
        if earlier and drawing.likeness(earlier) < ALIKE_CELLS:
            earlier = None
        if cell_id:
            self.note_gone(cell_id)
        is_drawing = drawing.lacks or (failed and (_DRAWS.search(source) or (cell_id and earlier)))
        if not is_drawing or code_digest(source) in self._supplied:
            return
        if cell_id in self._sections:
            drawing.section, drawing.is_settled = self._sections[cell_id], True
        elif earlier:
            drawing.section = earlier.section
        self._drawings.append(drawing)

    def note_self_check(self, section: int, asks_for_a_figure: bool) -> None:
        """Settle the section of what was drawn since the last self-check, in cells that the release did not have."""
        is_first_time = section not in self._asking
        self._asking[section] = self._asking.get(section, False) or asks_for_a_figure
        for drawing in [each for each in self._drawings if not each.is_settled]:
            is_wanted = asks_for_a_figure or (is_first_time and drawing.section is None)
            if is_wanted and not self._is_needed_where_it_is(drawing):
                drawing.section = section
            drawing.is_settled = drawing.section is not None

    def _is_needed_where_it_is(self, drawing: Drawing) -> bool:
        """Whether it is a second run of the one cell that draws some question's figure."""
        if drawing.section is None or not self._asking.get(drawing.section):
            return False
        others = [each for each in self._drawings if each.section == drawing.section and each is not drawing]
        return all(code_digest(each.source) == code_digest(drawing.source) for each in others)

    def fault(self, section: int, form: Form) -> str | None:
        """What is wrong with a section's figure, as the rest of a sentence about it."""
        runs = [each for each in self._drawings if each.section == section]
        current = [each for place, each in enumerate(runs) if not any(map(each.gives_way_to, runs[place + 1 :]))]
        drawn = [each for each in current if not each.failed]
        # A broken cell that the student added does not spoil what another cell drew.
        if any(each.failed and (each.cell_id in self._sections or not drawn) for each in current):
            return BROKEN
        if not drawn:
            return "has not been shown. Draw it in this question's cell, run that cell, then this one"
        lacking = min((_lacking(each, form) for each in drawn), key=lambda lacks: (NO_DATA in lacks, len(lacks)))
        return f"lacks {' and '.join(lacking)}" if lacking else None


def _lacking(drawing: Drawing, form: Form) -> list[str]:
    """What a cell's figures lack. An empty one beside the others, as a stray `plt.figure()` leaves, does no harm."""
    with_data = [lacks for lacks in drawing.lacks if NO_DATA not in lacks]
    if not with_data:
        return [NO_DATA]
    labels = [label for lacks in with_data for label in lacks if label != NO_LEGEND and form.get("labelled")]
    needs_legend = form.get("legend") and all(NO_LEGEND in lacks for lacks in with_data)
    return list(dict.fromkeys(labels)) + ([NO_LEGEND] if needs_legend else [])
