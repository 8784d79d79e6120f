"""Remember what a function made of some evidence, which cannot be hashed as it is."""

import marshal
from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

Data = TypeVar("Data")
Made = TypeVar("Made")

_WITHOUT_REFERENCES = 2
"""Later versions of marshal write equal data differently, by which of its parts are one object."""


def as_bytes(data: object) -> bytes:
    """Plain data as bytes that are equal only if it is. Unlike `==`, they tell 1 from True, and match NaN with NaN."""
    return marshal.dumps(data, _WITHOUT_REFERENCES)  # type: ignore[arg-type]


def remembering(function: Callable[[Data], Made], most: int) -> Callable[[Data], Made]:
    """The same function of plain data, which keeps its `most` recent results. Nobody may change those."""
    of_bytes = lru_cache(most)(lambda packed: function(marshal.loads(packed)))
    return lambda data: of_bytes(as_bytes(data))
