"""Note when a notebook looks for a host and cannot find it, even if the error is caught."""

import functools
import socket
from typing import Any

_has_failed = False


def install() -> None:
    """Watch `socket.getaddrinfo`, by which every library that is written in Python finds a host."""
    look_up = socket.getaddrinfo

    @functools.wraps(look_up)
    def look_up_and_note(*arguments: Any, **options: Any) -> Any:
        global _has_failed
        try:
            return look_up(*arguments, **options)
        except socket.gaierror:
            _has_failed = True
            raise

    socket.getaddrinfo = look_up_and_note


def take() -> bool:
    """Whether a lookup has failed since this was last asked."""
    global _has_failed
    has_failed, _has_failed = _has_failed, False
    return has_failed
