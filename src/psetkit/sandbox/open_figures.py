"""Keep a notebook's half-drawn figures as they are while follow-through interrupts one of its cells."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from IPython.core.getipython import get_ipython

_held: list[Callable[[], None]] = []


def hold() -> None:
    """Stop the end of a cell from showing and closing the open figures."""
    flush = getattr(sys.modules.get("matplotlib_inline.backend_inline"), "flush_figures", None)
    if flush and flush in _events().callbacks["post_execute"]:
        _events().unregister("post_execute", flush)
        _held.append(flush)


def let_go() -> None:
    """Undo `hold`."""
    while _held:
        _events().register("post_execute", _held.pop())


@contextmanager
def set_aside() -> Iterator[None]:
    """Send whatever is drawn meanwhile to other figures, and then throw those away."""
    pyplot = sys.modules.get("matplotlib.pyplot")
    theirs = pyplot.get_fignums() if pyplot else []
    if pyplot and theirs:
        current = pyplot.gcf()
        pyplot.figure()
    try:
        yield
    finally:
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            for number in set(pyplot.get_fignums()) - set(theirs):
                pyplot.close(number)
            if theirs:
                pyplot.figure(current)


def _events() -> Any:
    shell: Any = get_ipython()
    return shell.events
