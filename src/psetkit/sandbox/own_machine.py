"""Habits from a student's own computer: changing to the homework's folder there, and running a helper notebook."""

import builtins
import functools
import io
import json
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

CLOCK_SECONDS = 0.05
"""A file's time can lag the clock by this much."""

_ABSOLUTE = re.compile(r"[/\\~]|[A-Za-z]:")
_PERSONAL = re.compile(r"/(Users|home|Volumes|mnt|media)/|[A-Za-z]:[/\\]")


class Detours:
    """Leads Python's file functions from the folders that a student believes in to the ones that are here."""

    def __init__(self, shell: Any, work: Path) -> None:
        self._shell, self._work = shell, work
        self._folders: dict[str, Path] = {}
        self._installed = False
        self._is_guessing = False

    def add(self, theirs: str, ours: Path) -> None:
        """Lead paths below their folder to ours."""
        self._folders[theirs.replace("\\", "/").rstrip("/") + "/"] = ours
        self._install()

    def note_change_of_folder(self, *, is_a_guess: bool) -> None:
        """Note whether the new current folder is a guess. If so, a file that it lacks is sought in the work folder."""
        self._is_guessing = is_a_guess
        if is_a_guess:
            self._install()

    def follow(self, path: Any, *, overwrites: bool = False) -> Any:
        """Where the path leads here. Only a file that is read is looked for in the work folder too."""
        text = os.fspath(path) if isinstance(path, os.PathLike) else path
        if not isinstance(text, str) or not text or os.access(text, os.F_OK):
            return path
        slashed = text.replace("\\", "/") + "/"
        if theirs := max(filter(slashed.startswith, self._folders), key=len, default=""):
            rest = slashed.removeprefix(theirs).strip("/")
            path = str(self._folders[theirs] / rest)
        elif self._is_guessing:
            rest = text
        else:
            return path
        is_in_work_folder = not os.access(path, os.F_OK) and os.access(self._work / rest, os.F_OK)
        return str(self._work / rest) if is_in_work_folder and not overwrites else path

    def _install(self) -> None:
        """Wrap the file functions, once. A notebook that needs no detour keeps Python's own."""
        if self._installed:
            return
        self._installed = True
        sys.path.append(str(self._work))
        # NumPy and IPython keep their own references to `open`.
        for owner in (builtins, io, sys.modules.get("numpy.lib._datasource")):
            if owner:
                vars(owner)["open"] = self._following(owner.open)
        for name in ("open", "stat", "lstat", "listdir", "scandir"):
            setattr(os, name, self._following(getattr(os, name)))
        if (own_open := self._shell.user_ns_hidden.get("open")) and self._shell.user_ns.get("open") is own_open:
            self._shell.user_ns["open"] = self._following(own_open)

    def _following(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Wrap a file function, so that its path takes the detours."""

        @functools.wraps(function)
        def following(*arguments: Any, **options: Any) -> Any:
            if arguments and options.get("dir_fd") is None:
                mode = arguments[1] if len(arguments) > 1 else options.get("mode")
                overwrites = isinstance(mode, str) and not {"w", "x"}.isdisjoint(mode)
                arguments = (self.follow(arguments[0], overwrites=overwrites), *arguments[1:])
            return function(*arguments, **options)

        return following


class FolderChanges:
    """Makes `os.chdir` to a folder of another machine lead to the work folder, and lets such a folder be made."""

    _detours: Detours

    def __init__(self) -> None:
        self._change = os.chdir
        self._process, self._work, self._started = 0, Path(), 0.0

    def install(self, shell: Any) -> None:
        @functools.wraps(self._change)
        def chdir(path: Any) -> None:
            if os.getpid() == self._process and not isinstance(path, int):
                self._go_to(path)
            else:
                self._change(path)

        os.chdir = chdir
        os.mkdir, os.makedirs = self._pretending(os.mkdir), self._pretending(os.makedirs)
        shell.events.register("pre_run_cell", lambda *_: self._note_start(shell))

    def _note_start(self, shell: Any) -> None:
        """Note the work folder and the time, before a job's first cell."""
        # The shell is made in the warm parent, long before there is a work folder.
        if os.getpid() != self._process:
            self._process, self._work, self._started = os.getpid(), Path.cwd(), time.time() - CLOCK_SECONDS
            self._detours = Detours(shell, self._work)

    def _pretending(self, make: Callable[..., None]) -> Callable[..., None]:
        """Wrap a function that makes folders, so that one of another machine gets a stand-in here."""

        @functools.wraps(make)
        def make_folder(*arguments: Any, **options: Any) -> None:
            if arguments and os.getpid() == self._process and self._is_foreign(text := os.fsdecode(arguments[0])):
                if (here := self._detours.follow(text)) == text:
                    self._detours.add(text, self._counterpart(text) or Path(tempfile.mkdtemp()))
                else:
                    Path(here).mkdir(parents=True, exist_ok=True)
            else:
                make(*arguments, **options)

        return make_folder

    def _is_foreign(self, path: str) -> bool:
        """Whether a path lies in a personal folder of some other machine."""
        if not _PERSONAL.match(path):
            return False
        return not any(Path(path).is_relative_to(ours) for ours in (self._work, Path.home(), tempfile.gettempdir()))

    def _go_to(self, path: Any) -> None:
        """Change to the folder if it is the job's, and otherwise to the best guess at what was meant."""
        text = os.fsdecode(path)
        try:
            self._change(path)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            if _ABSOLUTE.match(text):
                self._detours.add(text, self._counterpart(text) or self._work)
            elif not self._counterpart(text) and Path.cwd().is_relative_to(self._work):
                return
        else:
            if self._belongs_to_the_job(Path.cwd()):
                self._detours.note_change_of_folder(is_a_guess=Path.cwd() in self._work.parents)
                return
        self._change(self._counterpart(text) or self._work)
        self._detours.note_change_of_folder(is_a_guess=True)

    def _belongs_to_the_job(self, folder: Path) -> bool:
        """Whether a notebook could really mean this folder, and not one of the same name on its own machine."""
        if folder.is_relative_to(self._work):
            return True
        if folder == Path.home().resolve():
            return False
        is_temporary = folder in (Path(each).resolve() for each in ("/tmp", "/dev/shm", tempfile.gettempdir()))
        return is_temporary or self._work.is_relative_to(folder) or self._was_used(folder)

    def _was_used(self, folder: Path) -> bool:
        """Whether the notebook has made it or written to it, or it is a library's."""
        return folder.stat().st_ctime >= self._started or "site-packages" in folder.parts

    def _counterpart(self, text: str) -> Path | None:
        """The folder here that has the end of that path, as data/ has of C:\\Users\\me\\hw3\\data."""
        parts = [part for part in re.split(r"[/\\]", text) if part not in ("", ".", "..")]
        candidates = (self._work.joinpath(*parts[start:]) for start in range(len(parts)))
        return next((folder for folder in candidates if os.path.isdir(folder)), None)


def run_helpers_by_name(shell: Any) -> None:
    """Make `%run /Users/me/helper.ipynb` run the file of that name that was handed in."""
    from IPython.utils.path import get_py_filename

    run = shell.find_line_magic("run")

    def find(path: str) -> str:
        for place in (path, os.path.basename(path)):
            with suppress(OSError):
                return str(get_py_filename(place))
        raise OSError(f"File `{path}` not found.")

    @functools.wraps(run)
    def run_by_name(line: str) -> Any:
        # IPython would drop the backslashes of a Windows path.
        line = re.sub(r"^.*?\.(ipynb|py)\b", lambda path: re.sub(r"\\+(?=[\w.])", "/", path[0]), line)
        return run(line, file_finder=find)

    shell.register_magic_function(run_by_name, "line", "run")


def run_notebooks_plainly(shell: Any) -> None:
    """Make `%run helper.ipynb` read its file as JSON. IPython needs nbformat, and a file that fits its schema."""
    run_file = shell.safe_execfile_ipy

    def run(fname: Any, *arguments: Any, **options: Any) -> None:
        if not str(fname).lower().endswith(".ipynb"):
            run_file(fname, *arguments, **options)
            return
        for cell in json.loads(Path(fname).read_bytes())["cells"]:
            if cell.get("cell_type") == "code":
                shell.run_cell("".join(cell.get("source", "")), silent=True).raise_error()

    shell.safe_execfile_ipy = run
