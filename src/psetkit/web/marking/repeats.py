"""Carry out each of a page's requests once and in order, however often and however late it arrives."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

from flask import Response

from psetkit.workflows.deciding.marking import OutOfDate

MOST_PAGES = 200


@dataclass
class _Latest:
    """A page's newest request, and the reply to it if it succeeded."""

    number: int = 0
    reply: bytes | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


class Replies:
    """Keeps the last reply to each page, which numbers its requests and sends one again if it hears nothing."""

    def __init__(self) -> None:
        self._latest_of: Callable[[str], _Latest] = lru_cache(MOST_PAGES)(lambda page: _Latest())
        self._finding = threading.Lock()

    def once(self, page: str, number: int, carry_out: Callable[[], Response]) -> Response:
        """Carry out a request, or give its reply again if that has been done. One that was overtaken is refused."""
        with self._finding:
            latest = self._latest_of(page)
        with latest.lock:
            if number < latest.number:
                raise OutOfDate("This request arrived after a later one.")
            if number > latest.number or latest.reply is None:
                latest.number, latest.reply = number, None
                latest.reply = carry_out().get_data()
            return Response(latest.reply, mimetype="application/json")
