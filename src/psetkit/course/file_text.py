"""The text that a reader could get out of a file, for finding solutions in it."""

import bz2
import gzip
import html
import io
import json
import lzma
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from io import BufferedIOBase
from itertools import islice
from typing import IO

from psetkit.course.notebook_json import NotebookJson

MOST_BYTES = 8 * 2**20
"""How much of one file is read. What is longer is data, and its start shows as much."""
MOST_MEMBERS = 500
MOST_PAGES = 300
MOST_NUMBERS = MOST_BYTES // 32
DEEPEST_ARCHIVE = 3

_COMPRESSED: dict[bytes, Callable[[IO[bytes]], BufferedIOBase]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_PICTURES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8")
_BLOCK_END = re.compile(r"</(p|div|tr|li|h\d|w:p|a:p|row|si|text:p)>|<br ?/?>")


def texts_in(name: str, content: bytes, depth: int = 0) -> Iterator[tuple[str, str]]:
    """The name and text of a file, and of each file that is packed in it."""
    try:
        members = list(islice(_members(name, content), MOST_MEMBERS)) if depth < DEEPEST_ARCHIVE else []
        text = "" if members else _text(name.lower(), content)
    except Exception:  # Each format has its own errors. What is damaged or locked is read as it is.
        members, text = [], content[:MOST_BYTES].decode(errors="replace")
    yield name, text
    for member, inner in members:
        yield from texts_in(member, inner, depth + 1)


def _members(name: str, content: bytes) -> Iterator[tuple[str, bytes]]:
    """The name and content of each file in an archive. Office documents and NumPy's .npz are zips too."""
    if content.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(content)) as zipped:
            for entry in zipped.infolist():
                with zipped.open(entry) as member:
                    yield entry.filename, member.read(MOST_BYTES)
    elif content[257:262] == b"ustar":
        with tarfile.open(fileobj=io.BytesIO(content)) as tarred:
            for item in tarred:
                if item.isfile() and (file := tarred.extractfile(item)):
                    yield item.name, file.read(MOST_BYTES)
    for start, unpacked in _COMPRESSED.items():
        if content.startswith(start):
            yield name.rpartition(".")[0], unpacked(io.BytesIO(content)).read(MOST_BYTES)


def _text(name: str, content: bytes) -> str:
    """The text of a file that is no archive, without its markup."""
    if content.startswith(_PICTURES):
        return ""
    if content.startswith(b"%PDF"):
        import pypdfium2  # type: ignore[import-untyped]

        with pypdfium2.PdfDocument(content) as document:
            return "\n".join(page.get_textpage().get_text_bounded() for page in islice(document, MOST_PAGES))
    if content.startswith(b"\x93NUMPY"):
        import numpy as np

        return "\n".join(map(str, np.load(io.BytesIO(content)).ravel()[:MOST_NUMBERS].tolist()))
    if ".ipynb" in name:
        return "\n".join(map(_cell_text, json.loads(content)["cells"]))
    text = decoded(content[:MOST_BYTES])
    if name.endswith((".html", ".htm", ".xml", ".svg")):
        text = re.sub(r"<(style|script)\b.*?</\1>", "", text, flags=re.DOTALL)
        text = re.sub("</(c|td|th)>", " ", _BLOCK_END.sub("\n", text))
        return html.unescape(re.sub(r"<[^<>]*>", "", text))
    return text


def _cell_text(cell: NotebookJson) -> str:
    """A notebook cell's source, and the text of its outputs."""
    shown = [each.get("text") or each.get("data", {}).get("text/plain", "") for each in cell.get("outputs", ())]
    return "\n".join("".join(part) for part in (cell["source"], *shown))


def decoded(content: bytes) -> str:
    """Text as people save it: in UTF-8, UTF-16 or Windows-1252."""
    from bs4 import UnicodeDammit

    encodings = ["utf-8", "windows-1252", "latin-1"]
    return (UnicodeDammit(content, user_encodings=encodings).unicode_markup or "") if content else ""
