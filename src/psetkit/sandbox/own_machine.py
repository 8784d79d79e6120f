"""Habits from a student's own computer: changing to the homework's folder there, and running a helper notebook."""

import functools
import json
import os
import re
import tempfile
import time
from pathlib import Path
from typing import Any

CLOCK_SECONDS = 0.05
"""A file's time can lag the clock by this much."""


class FolderChanges:
    """Makes `os.chdir` to a folder of another machine lead to the work folder, where the files are."""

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
        shell.events.register("pre_run_cell", self._note_start)

    def _note_start(self, *_: object) -> None:
        # The shell is made in the warm parent, long before there is a work folder.
        if os.getpid() != self._process:
            self._process, self._work, self._started = os.getpid(), Path.cwd(), time.time() - CLOCK_SECONDS

    def _go_to(self, path: Any) -> None:
        text = os.fsdecode(path)
        try:
            self._change(path)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            if not re.match(r"[/\\~]|[A-Za-z]:", text) and not self._counterpart(text):
                return
        else:
            if self._belongs_to_the_job(Path.cwd()):
                return
        self._change(self._counterpart(text) or self._work)

    def _belongs_to_the_job(self, folder: Path) -> bool:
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
        try:
            return str(get_py_filename(path))
        except OSError:
            return str(get_py_filename(os.path.basename(path)))

    shell.register_magic_function(functools.wraps(run)(lambda line: run(line, file_finder=find)), "line", "run")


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
