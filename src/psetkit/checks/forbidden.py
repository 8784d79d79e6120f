"""Notice when a student's running code uses a function that the question rules out, under whatever name.

It goes by the object and not its name, and by who uses it: a library may. This file is also copied into releases.
"""

import builtins
import dis
import functools
import inspect
import os
import pkgutil
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from types import CodeType, FrameType, MethodDescriptorType, ModuleType
from typing import Any

from .reading import NotebookValue, Unreadable
from .scenarios import LIBRARY_NAMES

USES_FORBIDDEN = "uses something that the question rules out"
MOST_HELD = 100
"""A longer list or dict is not searched for a function."""


class ForbiddenFunction:
    """One function, class or method, from a name such as `np.median`, `sorted` or `pd.Series.median`."""

    def __init__(self, name: str) -> None:
        first, dot, rest = name.partition(".")
        path = f"builtins.{name}" if hasattr(builtins, first) else LIBRARY_NAMES.get(first, first) + dot + rest
        owner, _, self.attribute = path.rpartition(".")
        try:
            self.owner = pkgutil.resolve_name(owner)
            self.target = getattr(self.owner, self.attribute)
        except (ImportError, AttributeError, ValueError):
            detail = f"is to do without `{name}`, which is no library's function. Write it as in `np.median`"
            raise Unreadable("could not be read", detail) from None
        # Decorators come first, and the function itself last.
        self.codes: list[CodeType] = []
        layer = self.target
        while layer is not None:
            if isinstance(getattr(layer, "__code__", None), CodeType):
                self.codes.append(layer.__code__)
            layer = getattr(layer, "__wrapped__", None)
        inner = inspect.unwrap(getattr(self.target, "__func__", self.target))
        self.shows_calls = inspect.isfunction(inner) or isinstance(inner, MethodDescriptorType)
        if not callable(self.target) or not (self.shows_calls or isinstance(self.owner, ModuleType)):
            detail = f"is to do without `{name}`, whose use cannot be seen. Name functions and classes, one by one"
            raise Unreadable("could not be read", detail)

    def is_held_in(self, value: object) -> bool:
        """Whether a value is it, or a thin wrapper of it such as `partial` and `np.vectorize` make."""
        while type(value) is functools.partial or type(value).__name__ == "vectorize":
            value = getattr(value, "func", None) or getattr(value, "pyfunc", None)
        return value is self.target or (inspect.ismethod(value) and value == self.target)

    def caller(self, frame: FrameType) -> FrameType | None:
        """Who called it, if this new frame is a call of it."""
        if not self.codes or frame.f_code is not self.codes[-1]:
            return None
        # All of SciPy's distributions share the code of `stats.norm.pdf`.
        if inspect.ismethod(self.target) and not any(each is self.target.__self__ for each in frame.f_locals.values()):
            return None
        caller = frame.f_back
        while caller and caller.f_code in self.codes:
            caller = caller.f_back
        return caller

    def is_built_in(self, called: NotebookValue) -> bool:
        """Whether a compiled function that is being called is it; a method is bound anew for each call."""
        if isinstance(self.target, MethodDescriptorType):
            return called.__name__ == self.target.__name__ and isinstance(called.__self__, self.target.__objclass__)
        return called is self.target


class UseWatcher:
    """Watches the student's own code for one forbidden function: a call, a look-up, or a variable that holds it."""

    def __init__(self, name: str, scope: dict[str, object]) -> None:
        self._forbidden, self._scope = ForbiddenFunction(name), scope
        self._folder = os.getcwd()
        self._is_students: dict[CodeType, bool] = {}
        self._entered: dict[int, CodeType] = {}
        self._is_used = self._is_in_a_container = self._is_called = False

    @property
    def saw_a_use(self) -> bool:
        # A dict of functions may be there for another question, so it counts only if this one may have been called.
        return self._is_used or (self._is_in_a_container and (self._is_called or not self._forbidden.shows_calls))

    def note_value(self, value: NotebookValue) -> None:
        """Note a value that the student's code can reach, in case it is or holds the function."""
        self._is_used |= self._forbidden.is_held_in(value)
        if type(value) in (dict, list, tuple) and len(value) <= MOST_HELD:
            entries = value.values() if isinstance(value, dict) else value
            self._is_in_a_container |= any(map(self._forbidden.is_held_in, entries))

    def note_event(self, frame: FrameType, event: str, called: NotebookValue) -> None:
        """Note one event of Python's profiler."""
        if event == "c_call" and self._forbidden.is_built_in(called):
            self._is_used |= self._runs_students_code(frame)
        elif event == "call" and (caller := self._forbidden.caller(frame)):
            self._is_called = True
            self._is_used |= self._runs_students_code(caller)
        elif event == "call" and id(frame.f_code) not in self._entered:
            self._entered[id(frame.f_code)] = frame.f_code
            if self._runs_students_code(frame):
                for value in _variables_of(frame):
                    self.note_value(value)

    @contextmanager
    def noting_look_ups(self) -> Iterator[None]:
        """Watch the library's attribute. The function stays the same object, since pandas looks at which it is."""
        module, attribute, watch = self._forbidden.owner, self._forbidden.attribute, self
        if not isinstance(module, ModuleType):
            yield
            return
        kind: Any = type(module)

        def look_up(self: ModuleType, name: str) -> object:
            if name == attribute:
                watch.note_look_up(sys._getframe(1))
            return kind.__getattribute__(self, name)

        module.__class__ = type(kind.__name__, (kind,), {"__getattribute__": look_up})
        try:
            yield
        finally:
            module.__class__ = kind

    def note_look_up(self, frame: FrameType | None) -> None:
        """Note that this frame has taken the function from its library."""
        while frame and frame.f_code.co_name == "look_up" and frame.f_globals is globals():
            frame = frame.f_back  # The watch on another function of the same library.
        self._is_used |= bool(frame and self._runs_students_code(frame))

    def _runs_students_code(self, frame: FrameType) -> bool:
        """Whether it is in the notebook or a module beside it, and not in a library, a check or this file."""
        code, module = frame.f_code, frame.f_globals
        if module is self._scope or code.co_filename == UseWatcher.note_event.__code__.co_filename:
            return False
        if code not in self._is_students:
            name, path = str(module.get("__name__")), os.path.abspath(module.get("__file__") or os.sep)
            is_installed = "-packages" in path or name.partition(".")[0] in {"psetkit", *sys.stdlib_module_names}
            self._is_students[code] = name == "__main__" or (path.startswith(self._folder) and not is_installed)
        return self._is_students[code]


def _variables_of(frame: FrameType) -> Iterator[object]:
    """A new frame's arguments and closure, and the globals and built-ins that its code names."""
    if frame.f_code.co_flags & inspect.CO_OPTIMIZED:
        yield from frame.f_locals.values()
    for step in dis.get_instructions(frame.f_code):
        if step.opname == "LOAD_GLOBAL":
            yield frame.f_globals.get(step.argval, frame.f_builtins.get(step.argval))


@contextmanager
def doing_without(forbidden: Sequence[str], values: Sequence[object], scope: dict[str, object]) -> Iterator[None]:
    """Raise Unreadable if the block makes the student's code use one of the `forbidden`, or one of `values` is one."""
    watches = [UseWatcher(name, scope) for name in forbidden]

    def note_event(frame: FrameType, event: str, called: NotebookValue) -> None:
        if event in ("call", "c_call"):
            for watch in watches:
                watch.note_event(frame, event, called)

    with ExitStack() as undoing:
        for watch in watches:
            undoing.enter_context(watch.noting_look_ups())
            for value in values:
                watch.note_value(value)
        undoing.callback(threading.setprofile, threading.getprofile())
        undoing.callback(sys.setprofile, sys.getprofile())
        threading.setprofile(note_event)
        sys.setprofile(note_event)
        yield
    if used := [name for name, watch in zip(forbidden, watches, strict=True) if watch.saw_a_use]:
        raise Unreadable(USES_FORBIDDEN, f"uses `{used[0]}`, which it must not")
