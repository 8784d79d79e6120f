"""Adjust a library when a notebook imports it."""

import importlib.util
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any


def after_import(name: str, then: Callable[[ModuleType], object]) -> None:
    """Call `then` once a module has been imported, since importing it here would slow every other notebook."""

    class Finder:
        def find_spec(self, wanted: str, *_: object) -> Any:
            if wanted != name:
                return None
            sys.meta_path.remove(self)
            spec: Any = importlib.util.find_spec(name)
            run = spec.loader.exec_module

            def run_then(module: ModuleType) -> None:
                run(module)
                then(module)

            spec.loader.exec_module = run_then
            return spec

    if name in sys.modules:
        then(sys.modules[name])
    else:
        sys.meta_path.insert(0, Finder())
