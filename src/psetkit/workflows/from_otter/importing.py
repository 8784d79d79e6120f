"""Make a new course folder from otter masters."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import nbformat

from psetkit.course import settings
from psetkit.errors import PsetkitError
from psetkit.workflows.from_otter.converting import Conversion
from psetkit.workflows.from_otter.reading import OtterError, read_master
from psetkit.workflows.from_otter.settings import not_carried, support_files
from psetkit.workflows.shipped_course import empty_course


@dataclass(frozen=True)
class Imported:
    """An assignment that was made from an otter master."""

    name: str
    points: float
    notes: list[str]
    """What could not be carried over as it was. Cells are numbered as in the otter master."""
    notebook: nbformat.NotebookNode
    files: dict[str, Path]
    """What goes to students with the notebook, by its path beside it."""


def course_from_otter(into: str | Path, masters: Sequence[str | Path]) -> list[Imported]:
    """Make a course with an assignment for each otter master. Nothing is written unless all can be carried over."""
    folder, assignments = Path(into), [_imported(Path(master)) for master in masters]
    names = [assignment.name.lower() for assignment in assignments]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise PsetkitError(f"Two of the masters would be the assignment {twice}. Rename one of the files.")
    empty_course(folder)
    for assignment in assignments:
        source = folder / "source" / assignment.name
        source.mkdir(parents=True)
        (source / f"{assignment.name}.ipynb").write_text(f"{nbformat.writes(assignment.notebook)}\n", encoding="utf-8")
        for name, path in assignment.files.items():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, source / name)
    (folder / settings.FILE_NAME).write_text(_course_config(assignments), encoding="utf-8")
    return assignments


def _imported(path: Path) -> Imported:
    try:
        master = read_master(path)
        conversion = Conversion(master)
        files, notes_on_files = support_files(master, path.parent)
        notes = [*conversion.notes, *not_carried(master), *notes_on_files]
    except OtterError as error:
        raise PsetkitError(f"{path.name} cannot be carried over: {error}.") from None
    name = re.sub(r"[^\w-]+", "-", path.stem).strip("-") or "homework"
    return Imported(name, conversion.points, notes, conversion.notebook, files)


def _course_config(assignments: list[Imported]) -> str:
    lines = [
        '"""All settings of this course. psetkit\'s docs/settings.md describes each one."""',
        "",
        'COURSE = {"id": "my-course", "title": "My course", "time_zone": "UTC"}',
        "",
        "ASSIGNMENTS = {",
        *(f'    "{each.name}": {{"points": {each.points:.12g}}},' for each in assignments),
        "}",
    ]
    return "\n".join(lines) + "\n"
