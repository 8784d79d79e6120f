"""Make the assignment's files appear at the Colab paths that a student's code names."""

import posixpath
import re
from collections.abc import Collection, Iterable

from psetkit.sandbox.protocol import WORK_FOLDER

MOST_LINKS = 2000
LONGEST_PATH_BYTES = 250

_QUOTED = re.compile(r"""(?=(?:"([^"\n]{1,300})"|'([^'\n]{1,300})'))""")
_CHANGE_FOLDER = re.compile(r"""^[%!]?cd +["']?([^"'\n]{1,300})""", re.MULTILINE)
_RUN = re.compile(r"""^[ \t]*%run +(?:-\w+ +)*((?:\\ |[^\s"']){1,300})""", re.MULTILINE)
_DRIVE = re.compile(r"(g?drive)(/|$)")


def links_for(sources: Iterable[str], files: Collection[str]) -> dict[str, str]:
    """Each extra path, relative to the work folder, with the file that should appear there."""
    if not files:
        return {}
    by_name = {posixpath.basename(file): file for file in sorted(files, reverse=True)}
    by_name_or_path = by_name | {file: file for file in files}
    links: dict[str, str] = {}
    for text in (text for source in sources for text in _possible_paths(source)):
        path = posixpath.normpath(text).removeprefix(f"{WORK_FOLDER}/")
        is_usable = not path.startswith(("/", "..")) and "\0" not in path and len(path.encode()) <= LONGEST_PATH_BYTES
        if not is_usable or len(links) > MOST_LINKS:
            continue
        name = posixpath.basename(path)
        on_drive = _DRIVE.match(path) and (text.startswith("/") or "/" in path)
        if name in by_name and (on_drive or text.startswith(WORK_FOLDER) or path == name):
            links[path] = by_name[name]
        if on_drive:
            # The code may join this folder and a file's name later, or change into it.
            folder = posixpath.dirname(path) if posixpath.splitext(name)[1] else path
            links |= {f"{folder}/{spelling}": file for spelling, file in by_name_or_path.items()}
    return {path: file for path, file in links.items() if path not in files}


def _possible_paths(source: str) -> list[str]:
    """A cell's strings, and what follows its `cd` and `%run` commands."""
    quoted = [double or single for double, single in _QUOTED.findall(source)]
    unquoted = _CHANGE_FOLDER.findall(source) + _RUN.findall(source)
    return quoted + [path.strip().replace("\\ ", " ") for path in unquoted]
