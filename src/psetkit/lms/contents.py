"""Turn an attempt's files into what submitted/ should hold, and say what is wrong with them. Nothing is run."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from psetkit.course.folder import Course
from psetkit.course.submissions import RECEIPT, TIMESTAMP_FILE, Refused, is_notebook
from psetkit.lms.unpacking import DEEPEST_ZIP, read_entries, shared_start, unzip
from psetkit.notebooks.reading import SavedNotebook, read_notebook

MOST_REFUSALS_SHOWN = 3
MOST_FILES_SHOWN = 5
LONGEST_NAME_SHOWN = 40

_NOT_WORK = (".OTTER_LOG", "__zip_filename__", TIMESTAMP_FILE)
"""otter's log is a pickle, and a student's own timestamp.txt must not set their time."""


@dataclass(frozen=True)
class Condition:
    """What is wrong with an attempt, if anything."""

    problem: str | None = None
    stray: bool = False
    """There is plainly no notebook of this assignment, as opposed to one that cannot be read."""
    blank: bool = False
    """Its notebooks hold nothing but what was released."""


class Contents:
    """Lays out and examines the files of attempts at one assignment."""

    def __init__(self, course: Course, assignment: str) -> None:
        self.assignment = assignment
        masters = course.master_paths(assignment)
        self.names = [path.name for path in masters]
        self._questions: set[str] = set()
        self._released: set[str] = set()
        for path in masters:
            with suppress(Refused, FileNotFoundError):
                self._questions |= {cell.grade_id for cell in read_notebook(path.name, path.read_bytes()).cells} - {""}
                release = course.folder("release", assignment) / path.name
                self._released |= {cell.source.strip() for cell in read_notebook(path.name, release.read_bytes()).cells}

    def laid_out(self, files: dict[str, bytes], left_out: list[str]) -> dict[str, bytes]:
        """The files as submitted/ should hold them: unzipped, with a lone notebook under its master's name."""
        files = _unzipped(files, left_out)
        notebooks = list(filter(is_notebook, files))
        # The notebook's own folder becomes the top, so that what lay beside it still does.
        top = "".join(f"{part}/" for part in shared_start([name.split("/")[:-1] for name in notebooks]))
        inside = {name.removeprefix(top): content for name, content in files.items() if name.startswith(top)}
        if len(notebooks) == len(self.names) == 1:
            notebook = inside.pop(notebooks[0].removeprefix(top))
            inside = _merged({self.names[0]: notebook}, inside)
        placed = _merged(inside, {name: content for name, content in files.items() if not name.startswith(top)})
        return {name: content for name, content in placed.items() if name.split("/")[0] not in _NOT_WORK}

    def examine(self, files: dict[str, bytes], left_out: list[str]) -> Condition:
        """Say whether the files hold work on this assignment. `left_out` notes what could not be unpacked."""
        files = _unzipped(files, left_out)
        problems: list[str] = []
        are_blank: list[bool] = []
        has_unreadable = False
        for name in filter(is_notebook, files):
            try:
                notebook = read_notebook(name, files[name])
            except Refused as problem:
                problems.append(str(problem))
                has_unreadable = True
                continue
            if other := self._other_assignment(notebook):
                problems.append(f"{name} is {other}, not {self.assignment}")
            else:
                are_blank.append({cell.source.strip() for cell in notebook.cells} - {""} <= self._released)
        if are_blank:
            return Condition(blank=all(are_blank))
        if problems or left_out:
            return Condition(
                "; ".join(problems or left_out[:MOST_REFUSALS_SHOWN]), stray=not (has_unreadable or left_out)
            )
        kinds = [_described(name) for name in files if name not in (RECEIPT, *_NOT_WORK)]
        instead = f", only {', '.join(kinds[:MOST_FILES_SHOWN])}" if kinds else ""
        return Condition(f"it has no notebook{instead}", stray=True)

    def _other_assignment(self, notebook: SavedNotebook) -> str:
        """What other assignment a notebook plainly belongs to. Empty if it may be this one's."""
        if notebook.assignment not in ("", self.assignment):
            return notebook.assignment[:LONGEST_NAME_SHOWN]
        questions = {cell.grade_id for cell in notebook.cells} - {""}
        return "another assignment" if questions and self._questions and not questions & self._questions else ""


def _unzipped(files: dict[str, bytes], left_out: list[str]) -> dict[str, bytes]:
    """Unpack zips until there is a notebook. A zip beside a notebook is data, and stays as it is."""
    for depth in range(DEEPEST_ZIP + 1):
        zips = [name for name in files if name.lower().endswith(".zip")]
        if any(map(is_notebook, files)) or not zips:
            break
        for name in zips:
            rest = {other: content for other, content in files.items() if other != name}
            try:
                if depth == DEEPEST_ZIP:
                    raise Refused(f"zips lie more than {DEEPEST_ZIP} deep, which is the limit")
                inner = read_entries(unzip(name, files[name]), left_out, used=rest.values())
            except Refused as problem:
                left_out.append(f"{name} was not unpacked: {problem}")
                return files
            top = shared_start([each.split("/")[:-1] for each in inner])
            files = _merged(rest, {"/".join(each.split("/")[len(top) :]): content for each, content in inner.items()})
    return files


def _merged(files: dict[str, bytes], more: dict[str, bytes]) -> dict[str, bytes]:
    """Both sets of files. If their names clash, the second goes in a folder of its own."""
    taken = {name.split("/")[0].casefold() for name in files}
    folder, number = "", 1
    while not taken.isdisjoint((folder + name).split("/")[0].casefold() for name in more):
        number += 1
        folder = f"{number}/"
    return files | {folder + name: content for name, content in more.items()}


def _described(name: str) -> str:
    kinds = {".pdf": "a PDF", ".py": "a Python script", ".html": "a web page", ".docx": "a Word file"}
    kind = kinds.get(PurePosixPath(name).suffix.lower())
    return f"{kind} ({name})" if kind else name
