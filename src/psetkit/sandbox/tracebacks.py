"""Spare IPython the work that it repeats for every traceback. The text and its colours stay the same.

From version 8 it has Pygments compile its patterns and choose its colours anew each time.
"""

import functools
import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

import IPython
from pygments import lexers  # type: ignore[import-untyped]
from pygments.formatters.terminal256 import Terminal256Formatter  # type: ignore[import-untyped]
from pygments.lexers.python import PythonLexer  # type: ignore[import-untyped]

_search_all_modules = inspect.getmodule
_search_all_lexers = lexers.get_lexer_by_name
_choose_colours = Terminal256Formatter._setup_styles
_colours: dict[object, dict[str, tuple[str, str]]] = {}


def install() -> None:
    """Keep the colours that Pygments chooses for a style."""
    if IPython.version_info >= (8,):
        import stack_data

        vars(stack_data)["style_with_executing_node"] = functools.cache(stack_data.core.style_with_executing_node)
        Terminal256Formatter._setup_styles = _look_up_colours


@contextmanager
def shortcuts() -> Iterator[None]:
    """Replace two slow searches while a traceback is formatted. The notebook's own code keeps the real ones."""
    before = inspect.getmodule, lexers.get_lexer_by_name
    inspect.getmodule, lexers.get_lexer_by_name = _module_of, _lexer_named  # type: ignore[assignment]
    try:
        yield
    finally:
        inspect.getmodule, lexers.get_lexer_by_name = before


def _look_up_colours(formatter: Terminal256Formatter) -> None:
    look = (type(formatter), formatter.style, formatter.usebold, formatter.useunderline, formatter.useitalic)
    if look not in _colours:
        _choose_colours(formatter)
        _colours[look] = formatter.style_string
    formatter.style_string = _colours[look]


def _module_of(subject: object, /, _filename: str | None = None) -> ModuleType | None:
    """Find a frame's module by its name. For a cell, which has none, `inspect` would go through every one in vain."""
    if not inspect.isframe(subject):
        return _search_all_modules(subject, _filename)
    is_in_a_module = subject.f_globals.get("__file__") == subject.f_code.co_filename
    return sys.modules.get(str(subject.f_globals.get("__name__"))) if is_in_a_module else None


class _CompiledLexer(PythonLexer):  # type: ignore[misc]
    """Hands its compiled patterns down to its subclasses, of which each frame of a traceback makes one."""

    def __init_subclass__(cls) -> None:
        cls._tokens = _CompiledLexer._tokens


def _lexer_named(name: str, **options: object) -> object:
    return _CompiledLexer(**options) if name == "python3" else _search_all_lexers(name, **options)
