"""Remember what a function made of some evidence, which cannot be hashed as it is."""

import hashlib
import marshal
from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

Data = TypeVar("Data")
Made = TypeVar("Made")

_WITHOUT_REFERENCES = 2
"""Later versions of marshal write equal data differently, by which of its parts are one object."""


def _as_bytes(data: object) -> bytes:
    """Plain data as bytes that are equal only if it is. Unlike `==`, they tell 1 from True, and match NaN with NaN."""
    return marshal.dumps(data, _WITHOUT_REFERENCES)  # type: ignore[arg-type]


def content_key(*data: object) -> bytes:
    """A short name for some plain data, under which to keep what was made of it."""
    return hashlib.sha256(_as_bytes(data)).digest()


def remembering(function: Callable[[Data], Made], most: int) -> Callable[[Data], Made]:
    """The same function of plain data, which keeps its `most` recent results. Nobody may change those."""
    of_bytes = lru_cache(most)(lambda packed: function(marshal.loads(packed)))
    return lambda data: of_bytes(_as_bytes(data))
