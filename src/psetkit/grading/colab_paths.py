"""Make the assignment's files appear at the Colab paths that a student's code names."""

import posixpath
import re
from collections.abc import Collection, Iterable

from psetkit.sandbox.protocol import WORK_FOLDER

MOST_LINKS = 2000

_QUOTED = re.compile(r"""(?=(?:"([^"\n]{1,300})"|'([^'\n]{1,300})'))""")
_CHANGE_FOLDER = re.compile(r"""^[%!]?cd +["']?([^"'\n]{1,300})""", re.MULTILINE)
_RUN = re.compile(r"""^[ \t]*%run +(?:-\w+ +)*((?:\\ |[^\s"']){1,300})""", re.MULTILINE)
_DRIVE = re.compile(r"(g?drive)(/|$)")


def links_for(sources: Iterable[str], files: Collection[str]) -> dict[str, str]:
    """Each extra path, relative to the work folder, with the file that should appear there."""
    by_name = {posixpath.basename(file): file for file in sorted(files, reverse=True)}
    links: dict[str, str] = {}
    for source in sources if files else ():
        texts = [double or single for double, single in _QUOTED.findall(source)]
        texts += [
            folder.strip().replace("\\ ", " ") for folder in _CHANGE_FOLDER.findall(source) + _RUN.findall(source)
        ]
        for text in texts:
            path = posixpath.normpath(text).removeprefix(f"{WORK_FOLDER}/")
            if path.startswith(("/", "..")) or "\0" in path or len(path.encode()) > 250 or len(links) > MOST_LINKS:
                continue
            name = posixpath.basename(path)
            on_drive = _DRIVE.match(path) and (text.startswith("/") or "/" in path)
            if name in by_name and (on_drive or text.startswith(WORK_FOLDER) or path == name):
                links[path] = by_name[name]
            if on_drive:
                # The code may join this folder and a file's name later, or change into it.
                folder = posixpath.dirname(path) if posixpath.splitext(name)[1] else path
                links |= {
                    f"{folder}/{spelling}": file
                    for spelling, file in (*by_name.items(), *zip(files, files, strict=True))
                }
    return {path: file for path, file in links.items() if path not in files}
