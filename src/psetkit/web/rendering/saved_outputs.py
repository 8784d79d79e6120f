"""The outputs that a student saw, which are saved in the file that they handed in."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from psetkit.course.notebook_json import NotebookJson
from psetkit.notebooks.reading import cells_in

Outputs = list[NotebookJson]
"""One cell's outputs, as a notebook's JSON has them."""


def saved_outputs(notebooks: Iterable[Path]) -> dict[str, list[Outputs]]:
    """By the text of each submitted cell, the outputs of every cell that has that text."""
    saved: dict[str, list[Outputs]] = defaultdict(list)
    for path in notebooks:
        for cell in cells_in(path):
            saved[cell.source.strip()].append([output | {"traceback": []} for output in cell.outputs])
    return dict(saved)
