"""Read an otter master into its settings, its questions and the cells between them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import yaml

from psetkit.errors import PsetkitError
from psetkit.notebooks.reading import SavedCell, read_notebook

_BOUNDARY = re.compile(r"#+\s*(begin|end)\s+(question|prompt|solution|test)s?\b", re.IGNORECASE)
_ASSIGNMENT_CONFIG = re.compile(r"#+\s*assignment\s+config", re.IGNORECASE)
_IGNORED = re.compile(r"##\s*ignore\s*##|#\s*ignore", re.IGNORECASE)
_FENCED = re.compile(r"^[ \t]*```otter[ \t]*\n(.*?)^[ \t]*```[ \t]*$", re.MULTILINE | re.DOTALL)
_OLD_FORMAT = re.compile(r"^[ \t]*```\s*BEGIN (QUESTION|ASSIGNMENT)\b", re.MULTILINE)
_STARTS_AS_A_TEST = re.compile(r"#+ *HIDDEN( TEST)?[ #]*$|.*#\s*BEGIN\s*TEST\s*CONFIG")
_ONLY_PYTHON = "and psetkit runs only Python. Keep otter for this assignment"
_LONGEST_YAML_ERROR = 200

OtterConfig = dict[str, object]
"""Settings as the master's YAML gives them. Any of them may be of the wrong type."""


class OtterError(ValueError):
    """Why a master cannot be carried over. Whoever catches it names the file."""


@dataclass(frozen=True)
class OtterCell:
    """A cell of an otter master."""

    number: int
    """Its place in the file, from 1."""
    saved: SavedCell
    tags: tuple[str, ...] = ()
    block: str = ""
    """Within a question: "prompt", "solution", "test", or empty for the question's own text."""

    @property
    def source(self) -> str:
        return self.saved.source

    @property
    def first_line(self) -> str:
        return self.source.strip().partition("\n")[0]

    @property
    def is_code(self) -> bool:
        return self.saved.cell_type == "code"

    def with_content(self, cell_type: str, source: str) -> "OtterCell":
        return replace(self, saved=replace(self.saved, cell_type=cell_type, source=source))


@dataclass
class OtterQuestion:
    """What stands between `# BEGIN QUESTION` and `# END QUESTION`."""

    name: str
    config: OtterConfig
    cells: list[OtterCell] = field(default_factory=list)


@dataclass
class OtterMaster:
    """A master's settings, its questions and other cells in order, and the cells that otter leaves out."""

    python_version: str
    """Of the kernel that last ran it; empty if unknown."""
    config: OtterConfig = field(default_factory=dict)
    parts: list[OtterCell | OtterQuestion] = field(default_factory=list)
    ignored: list[OtterCell] = field(default_factory=list)

    @property
    def questions(self) -> list[OtterQuestion]:
        return [part for part in self.parts if isinstance(part, OtterQuestion)]

    @property
    def cells(self) -> list[OtterCell]:
        return cells_of(self.parts)

    def section(self, name: str) -> OtterConfig:
        """A group of settings. otter also takes true or false for one."""
        return group if isinstance(group := self.config.get(name), dict) else {}


def cells_of(parts: list[OtterCell | OtterQuestion]) -> list[OtterCell]:
    """The cells of some parts of a master, in order, whether in a question or between two."""
    return [cell for part in parts for cell in (part.cells if isinstance(part, OtterQuestion) else [part])]


def read_master(path: Path) -> OtterMaster:
    """Read an otter master, or raise `OtterError` if it is not one that can be carried over."""
    if path.suffix.lower() in (".rmd", ".qmd"):
        raise OtterError(f"it is an R Markdown or Quarto document, {_ONLY_PYTHON}")
    content = path.read_bytes()
    saved = read_notebook(path.name, content)
    document = json.loads(content)
    metadata = document.get("metadata")
    language = _field(metadata, "kernelspec", "language") or _field(metadata, "language_info", "name")
    language = str(language or ("R" if saved.kernel == "ir" else "python"))
    if language.lower() != "python":
        raise OtterError(f"it is written in {language}, {_ONLY_PYTHON}")
    if any(cell.cell_type == "markdown" and _OLD_FORMAT.search(cell.source) for cell in saved.cells):
        raise OtterError(
            "it is in otter's old format, with BEGIN QUESTION inside Markdown. Convert it first, "
            "with otter-grader 4: python -m otter.assign.v0.convert OLD.ipynb NEW.ipynb"
        )
    nodes = [node for node in document["cells"] if isinstance(node, dict)]
    cells = [
        piece
        for number, (cell, node) in enumerate(zip(saved.cells, nodes, strict=True), start=1)
        for piece in _unfenced(OtterCell(number, cell, _tags(node)))
    ]
    master = OtterMaster(str(_field(metadata, "language_info", "version") or ""))
    _sort_into_parts(master, cells, path.parent)
    if not master.questions:
        raise OtterError(
            "it has no raw cell that starts `# BEGIN QUESTION`. Name the master, not what otter made of it"
        )
    return master


def read_config(text: str, where: str) -> OtterConfig:
    """Read settings that are written in YAML. `where` names their place, for an error."""
    try:
        config = yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        reason = " ".join(str(error).split())[:_LONGEST_YAML_ERROR]
        raise OtterError(f"{where}: the settings are not valid YAML: {reason}") from None
    if not isinstance(config, dict | None):
        raise OtterError(f"{where}: the settings should be lines such as `name: value`")
    return config or {}


def _field(value: object, *keys: str) -> object:
    """What nested mappings hold under these keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _tags(node: object) -> tuple[str, ...]:
    tags = _field(node, "metadata", "tags")
    own = tuple(map(str, tags)) if isinstance(tags, list) else ()
    return (*own, "otter_ignore") if _field(node, "metadata", "otter", "ignore") else own


def _unfenced(cell: OtterCell) -> Iterator[OtterCell]:
    """Split a cell into its Markdown and its ```otter blocks, which stand for the raw cells that Colab lacks."""
    if not re.search(r"^[ \t]*```otter[ \t]*$", cell.source, re.MULTILINE):
        yield cell
        return
    for place, text in enumerate(_FENCED.split(cell.source)):
        if "```otter" in text:
            raise OtterError(f"cell {cell.number}: a ```otter block is never closed")
        if text.strip():
            yield cell.with_content("raw" if place % 2 else "markdown", text.strip("\n"))


def _sort_into_parts(master: OtterMaster, cells: list[OtterCell], folder: Path) -> None:
    """Add each cell to the master's settings, to the question that is open, or between questions."""
    open_blocks: list[str] = []
    for cell in cells:
        where, is_raw = f"cell {cell.number}", cell.saved.cell_type == "raw"
        boundary = _BOUNDARY.match(cell.first_line)
        if _IGNORED.match(cell.source):
            master.ignored.append(cell)
        elif is_raw and _ASSIGNMENT_CONFIG.match(cell.first_line):
            master.config |= _with_config_file(read_config(cell.source, where), folder)
        elif is_raw and boundary:
            kind = boundary[2].lower()
            _open_or_close(open_blocks, kind, cell, begins=boundary[1].lower() == "begin")
            if open_blocks == [kind]:
                master.parts.append(_question(cell, master))
        else:
            _refuse_stray_markers(cell, open_blocks)
            if open_blocks:
                master.questions[-1].cells.append(replace(cell, block="".join(open_blocks[1:])))
            else:
                master.parts.append(cell)
    if open_blocks:
        raise OtterError(f"question {master.questions[-1].name}: its {open_blocks[-1]} block is never ended")


def _open_or_close(open_blocks: list[str], kind: str, cell: OtterCell, *, begins: bool) -> None:
    """Apply a `# BEGIN` or `# END` cell to the blocks that are open, or refuse one that is out of place."""
    if begins and open_blocks == ([] if kind == "question" else ["question"]):
        open_blocks.append(kind)
    elif not begins and open_blocks[-1:] == [kind]:
        open_blocks.pop()
    else:
        place = f"inside a {open_blocks[-1]} block" if open_blocks else "outside any question"
        raise OtterError(f"cell {cell.number}: `{cell.first_line}` stands {place}")


def _refuse_stray_markers(cell: OtterCell, open_blocks: list[str]) -> None:
    """Refuse a marker or test that is misplaced. otter would pass it on to students, and what it was to hide."""
    boundary = _BOUNDARY.fullmatch(cell.first_line)
    is_within_code = cell.is_code and boundary and boundary[2].lower() != "question" and "\n" in cell.source.strip()
    is_marker = (boundary or _ASSIGNMENT_CONFIG.fullmatch(cell.first_line)) and cell.first_line.isupper()
    if is_marker and not is_within_code:
        raise OtterError(f"cell {cell.number}: `{cell.first_line}` counts only in a raw cell. Change the cell's type")
    is_test = open_blocks[-1:] == ["test"]
    if is_test and not cell.is_code:
        raise OtterError(f"cell {cell.number}: only code cells can stand in a block of tests")
    if cell.is_code and not is_test and _STARTS_AS_A_TEST.match(cell.first_line):
        raise OtterError(f"cell {cell.number}: it starts as a test does, but no `# BEGIN TESTS` comes before it")


def _question(cell: OtterCell, master: OtterMaster) -> OtterQuestion:
    config = read_config(cell.source, f"cell {cell.number}")
    if config.get("name") in (None, ""):
        raise OtterError(f"cell {cell.number}: the question has no name")
    name = str(config["name"])
    if any(question.name == name for question in master.questions):
        raise OtterError(f"cell {cell.number}: an earlier question is called {name} too")
    return OtterQuestion(name, config)


def _with_config_file(config: OtterConfig, folder: Path) -> OtterConfig:
    """The settings, laid over those of the `config_file` that they name."""
    if not (name := config.get("config_file")):
        return config
    path = folder / str(name)
    if not path.is_file():
        raise PsetkitError(f"{path} is missing, and the master names it as its config_file.")
    merged = read_config(path.read_text(encoding="utf-8-sig", errors="replace"), path.name)
    for key, value in config.items():
        in_file = merged.get(key)
        merged[key] = in_file | value if isinstance(in_file, dict) and isinstance(value, dict) else value
    return merged
