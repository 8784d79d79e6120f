"""Note the imports that fail in a running notebook, even those whose error is caught.

Libraries look for optional ones all the time. So a library's failed import counts only if it stops that library from
loading, or if the library then raises an error that points to it.
"""

import os
import re
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from importlib.metadata import PackageNotFoundError
from traceback import walk_stack
from types import FrameType
from typing import Any

from psetkit.sandbox.protocol import LONGEST_MESSAGE, MODULE_NAME, MOST_UNMET_IMPORTS

_LONGEST_CHAIN = 10
"""How many errors are looked at, of those that led to one another."""
_MODULE_NAME = re.compile(MODULE_NAME)
_DOTTED_NAME = re.compile(r"\w+(?:\.\w+)*")


def _trace_nothing(*_: object) -> None:
    """Trace no new call. Python calls a frame's own `f_trace` only while `sys.settrace` has been given a function."""


class UnmetImports:
    """The last finder on `sys.meta_path`, which Python asks only for what no other has found."""

    def __init__(self, supplied: Collection[str] = ()) -> None:
        """Make it in the work folder. The `supplied` files there are the course's, and count as libraries."""
        self._work = os.path.join(os.getcwd(), "")
        self._supplied = {os.path.abspath(path) for path in supplied}
        self._ever_missed: set[str] = set()
        self._needed: set[str] = set()
        self._last_while_loading: dict[str, str] = {}
        """For each library that this step began to load, the last import that it missed."""
        sys.meta_path.append(self)

    def find_spec(self, name: str, *_: object) -> None:
        """Note an import that nothing could meet, and find nothing either."""
        is_library = "." not in name or name.startswith("google.")
        if not is_library or name in sys.stdlib_module_names or not _MODULE_NAME.fullmatch(name):
            return
        self._ever_missed.add(name)
        between = list(self._frames_of_libraries(sys._getframe(1)))
        if not between:
            self._needed.add(name)
            return
        if loading := [frame for frame in between if frame.f_code.co_name == "<module>"]:
            self._last_while_loading[str(loading[-1].f_globals.get("__name__"))] = name
        callers = [frame for frame, _ in walk_stack(between[-1]) if self._is_notebooks(frame)]
        # Tracing is slow, and an error that nothing can catch is seen when it ends the step.
        if any(frame.f_code.co_exceptiontable for frame in callers):
            self._watch_call_from(callers[0], name)

    def _watch_call_from(self, caller: FrameType, missed: str) -> None:
        """See whether the library call that missed an import raises an error, before the notebook can catch it."""

        def on_next_event(frame: FrameType, event: str, details: Any) -> None:
            sys.settrace(None)
            frame.f_trace = None
            if event == "exception":
                self.note_error(error := details[1])
                if isinstance(error, ImportError):
                    self._needed.add(missed)

        if sys.gettrace() is _trace_nothing or sys.gettrace() is None:  # The notebook may have a debugger of its own.
            caller.f_trace = on_next_event
            sys.settrace(_trace_nothing)

    def _is_notebooks(self, frame: FrameType) -> bool:
        """Whether a frame runs a cell, or a script of the student's own."""
        file = str(frame.f_globals.get("__file__"))
        is_own_script = file.startswith(self._work) and file not in self._supplied
        return is_own_script or frame.f_globals.get("__name__") == "__main__"

    def _frames_of_libraries(self, start: FrameType) -> Iterator[FrameType]:
        """The calls between an import and the notebook's own code, innermost first."""
        for frame, _ in walk_stack(start):
            if self._is_notebooks(frame):
                return
            module = str(frame.f_globals.get("__name__"))
            # A compiled module has no frame but its loader's.
            if not module.startswith("importlib") or frame.f_code.co_name in ("create_module", "exec_module"):
                yield frame

    def note_error(self, error: BaseException | None) -> None:
        """Count the failed imports that the step's error, or one that led to it, names."""
        for _ in range(_LONGEST_CHAIN):
            if error is None or isinstance(error, NameError):  # That follows from an import that is already counted.
                return
            with suppress(Exception):
                self._needed |= self._ever_missed.intersection(_DOTTED_NAME.findall(str(error)[:LONGEST_MESSAGE]))
                if isinstance(error, PackageNotFoundError):
                    name = error.name.replace("-", "_")
                    if _MODULE_NAME.fullmatch(name):
                        self._needed.add(name)
            error = error.__cause__ or error.__context__

    def take(self) -> list[str]:
        """Return the modules that the last step needed and did not get, and start the next with none."""
        needed, self._needed = self._needed, set()
        loading, self._last_while_loading = self._last_while_loading, {}
        needed |= {name for module, name in loading.copy().items() if module not in sys.modules}
        return sorted(name for name in list(needed) if name not in sys.modules)[:MOST_UNMET_IMPORTS]
