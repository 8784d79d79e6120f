"""Which pictures may be shown. None is ever fetched from an address that a student chose."""

import base64
import posixpath
import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

Pictures = Callable[[str], str | None]
"""From a file's path as a notebook gives it, to the `src` that shows it; None if there is no such picture."""

PICTURE_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".svg": "image/svg+xml",
}
DATA_URI = re.compile(r"data:image/(?:png|jpe?g|gif|webp|svg\+xml);base64,[A-Za-z0-9+/=]++")


def no_pictures(path: str) -> None:
    """The `Pictures` of a text that has no files beside it."""
    return


def picture_type(name: str) -> str | None:
    """A file's media type, by its name. None unless it is a picture that browsers show."""
    return PICTURE_TYPES.get(PurePosixPath(name).suffix.lower())


def name_meant(path: str, names: Collection[str]) -> str | None:
    """Which of these files or attachments a path means. Editors and systems differ in how they spell one name."""
    if path in names:
        return path
    for spelling in (unquote, _plainest):
        if len(matches := [name for name in names if spelling(name) == spelling(path)]) == 1:
            return matches[0]
    return None


def _plainest(name: str) -> str:
    return posixpath.normpath(unicodedata.normalize("NFKC", unquote(unquote(name))).casefold().replace("\\", "/"))


def data_uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def inlined(files: Mapping[str, Path | bytes]) -> Pictures:
    """The pictures among these files, as the data: URIs that a self-contained page needs."""

    def source(path: str) -> str | None:
        name = name_meant(path, files)
        if name is None or not (kind := picture_type(name)):
            return None
        file = files[name]
        return data_uri(kind, file if isinstance(file, bytes) else file.read_bytes())

    return source


def bundled(bundle: Mapping[str, object]) -> str | None:
    """The picture in an output's data or in an attachment, as a data: URI."""
    for kind in PICTURE_TYPES.values():
        if content := joined(bundle.get(kind)):
            is_markup = kind == "image/svg+xml" and "<" in content
            uri = data_uri(kind, content.encode()) if is_markup else f"data:{kind};base64,{''.join(content.split())}"
            if DATA_URI.fullmatch(uri):
                return uri
    return None


def joined(value: object) -> str:
    """A notebook's text, which is stored whole or as a list of lines."""
    pieces = value if isinstance(value, list) else [value]
    return "".join(piece for piece in pieces if isinstance(piece, str)).encode(errors="replace").decode()
