"""Keep a paired master's release the same when jupytext writes the master anew, with new ids and other blank lines."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress

from nbformat import NotebookNode
from nbgrader import utils

from psetkit.course.folder import Course
from psetkit.course.notebook_json import NotebookJson
from psetkit.course.paired_copies import is_dropped, trimmed
from psetkit.notebooks.reading import GENERATED_CELL


def tidy(notebook: NotebookNode) -> None:
    """Take out the cells and the blank edges that jupytext may not bring back."""
    notebook.cells = [cell for cell in notebook.cells if not is_dropped(cell)]
    for cell in notebook.cells:
        cell.source = trimmed(cell.source)


def released_cells(course: Course, assignment: str, notebook: str) -> list[list[NotebookJson]]:
    """The cells of each release of a notebook, the present one first. A damaged one is reported elsewhere."""
    releases = []
    snapshots = sorted(course.versions_folder(assignment).glob("*.json"))
    paths = [path for path in snapshots if path.stem.rpartition(".")[0] == notebook]
    for path in (course.folder("release", assignment) / f"{notebook}.ipynb", *paths):
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            record = json.loads(path.read_bytes())
            cells = record.get("document", record)["cells"]
            releases.append([cell | {"id": cell["id"], "source": "".join(cell["source"])} for cell in cells])
    return releases


def take_released_ids(notebook: NotebookNode, releases: Sequence[list[NotebookJson]]) -> None:
    """Give each cell the id that it was released under. A new cell is left with none."""
    by_identity: dict[tuple[str, int], str] = {}
    for cells in releases:
        for identity, cell in zip(_identities(cells), cells, strict=True):
            by_identity.setdefault(identity, cell["id"])
    for identity, cell in zip(_identities(notebook.cells), notebook.cells, strict=True):
        own = cell.get("id", "")
        if not own.startswith(GENERATED_CELL):
            cell.id = by_identity.get(identity) or (own if own in by_identity.values() else "")


def take_released_texts(notebook: NotebookNode, releases: Sequence[list[NotebookJson]]) -> None:
    """Put back the blank edges that cells were released with, so that pairing a master makes no new version."""
    texts = {(cell["id"], trimmed(cell["source"])): cell["source"] for cells in releases[::-1] for cell in cells}
    for cell in notebook.cells:
        text = texts.get((cell.id, trimmed(cell.source)), cell.source)
        if text != cell.source:
            cell.source = text
            if "checksum" in cell.metadata.get("nbgrader", {}):
                cell.metadata.nbgrader["checksum"] = utils.compute_checksum(cell)


def _identities(cells: Sequence[NotebookJson]) -> Iterator[tuple[str, int]]:
    """Each cell's name in nbgrader, or else its text, with the number of cells before it that have the same."""
    names: list[str] = []
    for cell in cells:
        name = cell["metadata"].get("nbgrader", {}).get("grade_id") or f"{cell['cell_type']} {trimmed(cell['source'])}"
        yield name, names.count(name)
        names.append(name)
