"""Read a notebook, however it was saved. Nothing here runs it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from psetkit.course.notebook_json import NotebookJson
from psetkit.course.submissions import Refused

MOST_CELLS = 2000
MOST_CODE_CHARACTERS = 2_000_000
GENERATED_CELL = "psetkit-"
"""How the id starts of a cell that psetkit adds to a release."""
ADDED_CELL = "psetkit-added-"
"""In a graded notebook, how the id starts of a cell that the student added."""

Attachments = dict[str, dict[str, str]]
"""The pictures that were pasted into a cell: by name, then by media type."""


@dataclass(frozen=True, eq=False)
class SavedCell:
    """One cell of a notebook, as it was saved."""

    cell_type: str
    source: str
    id: str = ""
    grade_id: str = ""
    attachments: Attachments = field(default_factory=dict)
    ran_cleanly: bool = False
    """The saved notebook shows that the cell ran for the student without an error."""
    outputs: list[NotebookJson] = field(default_factory=list)

    @property
    def is_added(self) -> bool:
        """Whether it is a cell of a graded notebook that the student added."""
        return self.id.startswith(ADDED_CELL)

    @property
    def is_scaffolding(self) -> bool:
        """Whether psetkit put it in the release. In a graded notebook, a student's own cells have ids of ours too."""
        return (self.grade_id or self.id).startswith(GENERATED_CELL) and not self.is_added

    @property
    def can_be_repaired(self) -> bool:
        """Whether it is code, other than the setup code that psetkit put in the release."""
        return self.cell_type == "code" and not self.source.startswith("# @title Setup: run this cell")


@dataclass(frozen=True)
class SavedNotebook:
    """A notebook's cells, with the stamp and the kernel's name from its metadata. Each is empty if missing."""

    cells: list[SavedCell]
    assignment: str = ""
    version: str = ""
    kernel: str = ""

    def repaired(self, replacements: Sequence[tuple[str, str]]) -> Self:
        """A copy with each old text in its code replaced by the new."""
        cells = self.cells
        for old, new in replacements:
            cells = [
                replace(cell, source=cell.source.replace(old, new)) if cell.can_be_repaired else cell for cell in cells
            ]
        return replace(self, cells=cells)


def read_notebook(name: str, content: bytes) -> SavedNotebook:
    """Read a notebook, or raise Refused. Its schema is not checked, since Colab's own files often break it."""
    try:
        document = json.loads(content)
    except RecursionError:
        raise Refused(f"{name} is nested too deeply to be a notebook") from None
    except ValueError:
        raise Refused(f"{name} is not a notebook: it is {_kind_of(content)}") from None
    cells = _mapping(document).get("cells")
    if not isinstance(cells, list):
        raise Refused(f"{name} is not a notebook in format 4: it has no list of cells")
    if len(cells) > MOST_CELLS:
        raise Refused(f"{name} has {len(cells):,} cells, and the limit is {MOST_CELLS:,}")
    read = [_read_cell(cell) for cell in cells if isinstance(cell, dict)]
    code = sum(len(cell.source) for cell in read if cell.cell_type == "code")
    if code > MOST_CODE_CHARACTERS:
        raise Refused(f"{name} has {code:,} characters of code, and the limit is {MOST_CODE_CHARACTERS:,}")
    metadata = _mapping(document.get("metadata"))
    stamp, kernel = _mapping(metadata.get("psetkit")), _mapping(metadata.get("kernelspec"))
    return SavedNotebook(read, _text(stamp.get("assignment")), _text(stamp.get("version")), _text(kernel.get("name")))


def cells_in(path: Path) -> list[SavedCell]:
    """The cells of a notebook that is only to be shown: none, if it is missing or damaged."""
    try:
        return read_notebook(path.name, path.read_bytes()).cells
    except (OSError, Refused):
        return []


def _read_cell(cell: NotebookJson) -> SavedCell:
    metadata, saved = _mapping(cell.get("metadata")), cell.get("outputs")
    outputs = [
        output
        | {
            "output_type": output.get("output_type"),
            "data": _mapping(output.get("data")),
            "traceback": _lines(output.get("traceback")),
        }
        for output in (saved if isinstance(saved, list) else [])
        if isinstance(output, dict)
    ]
    failed = any(output["output_type"] == "error" for output in outputs)
    status = _mapping(metadata.get("executionInfo")).get("status")
    ran = isinstance(cell.get("execution_count"), int) or status == "ok" or bool(outputs)
    return SavedCell(
        cell_type=cell["cell_type"] if cell.get("cell_type") in ("code", "markdown") else "raw",
        source=_text(cell.get("source")).replace("\r\n", "\n").replace("\r", "\n").removeprefix("\ufeff"),
        id=_text(cell.get("id") or metadata.get("id")),
        grade_id=_text(_mapping(metadata.get("nbgrader")).get("grade_id")),
        attachments={
            _text(name): {_text(kind): _text(data) for kind, data in _mapping(bundle).items()}
            for name, bundle in _mapping(cell.get("attachments")).items()
        },
        ran_cleanly=ran and not failed and status != "error",
        outputs=outputs,
    )


def _mapping(value: object) -> NotebookJson:
    """The value if it is a dict, and otherwise an empty one."""
    return value if isinstance(value, dict) else {}


def _lines(value: object) -> list[str]:
    return [_text(line) for line in value] if isinstance(value, list) else []


def _text(value: object) -> str:
    """A string, or a list of them, as one string. Anything else is left out."""
    pieces = value if isinstance(value, list) else [value]
    # JSON can hold half of a surrogate pair, which no file or database can.
    return "".join(piece for piece in pieces if isinstance(piece, str)).encode(errors="replace").decode()


def _kind_of(content: bytes) -> str:
    """What a file that is not JSON seems to be, in words."""
    start = content[:200].removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    kinds = {b"%pdf": "a PDF", b"pk\x03": "a zip file", b"<": "a web page", b"{": "damaged or cut short"}
    if not start:
        return "empty"
    return next((kind for prefix, kind in kinds.items() if start.startswith(prefix)), "a script or other text")
