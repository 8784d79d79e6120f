"""Store a further form's snapshot as what it does not share with another's, which is a few lines in thousands."""

import hashlib
import json
import re
from collections.abc import Callable
from itertools import accumulate
from typing import Any

SHARED = "shared"
"""The folder, beside the snapshots, of the texts that they share. Also the key under which a snapshot names its own."""

_LINE_END = re.compile(r"(?<=\n)|(?<=\\n)")
"""The end of a line of the JSON, or of a cell's text within it."""
_SHORTEST_REFERENCE = 20
"""A shorter line takes less room than a reference to it."""


class SharedText:
    """One snapshot's whole text, against which others are packed."""

    def __init__(self, text: str) -> None:
        self.text, self.sha256 = text, hashlib.sha256(text.encode()).hexdigest()
        lines = _LINE_END.split(text)
        self._starts: dict[str, int] = {}
        for line, start in zip(lines, accumulate(map(len, lines), initial=0), strict=False):
            self._starts.setdefault(line, start)

    def pack(self, text: str) -> bytes:
        """A snapshot as a list of parts: each a line, or the start and end of a stretch of the shared text."""
        parts: list[str | list[int]] = []
        for line in _LINE_END.split(text):
            if parts and isinstance(stretch := parts[-1], list) and self.text.startswith(line, stretch[1]):
                stretch[1] += len(line)
            elif len(line) >= _SHORTEST_REFERENCE and line in self._starts:
                parts.append([self._starts[line], self._starts[line] + len(line)])
            else:
                parts.append(line)
        return json.dumps({SHARED: self.sha256, "parts": parts}).encode()


def unpacked(content: bytes, read_shared: Callable[[str], bytes]) -> dict[str, Any]:
    """A snapshot's record, whether or not it is packed. A shared text is asked for by its SHA-256."""
    record: dict[str, Any] = json.loads(content)
    if SHARED in record:
        shared = read_shared(record[SHARED]).decode()
        record = json.loads(
            "".join(each if isinstance(each, str) else shared[slice(*each)] for each in record["parts"])
        )
    return record
