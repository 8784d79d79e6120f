"""Release and grade Jupyter homework. A script imports `Course` from here, and a master the other names."""

from typing import Any

__all__ = ["Course", "Parameters", "check", "data_file", "evaluate", "formula"]


def __getattr__(name: str) -> Any:
    # On demand, so that the command line and the sandbox import only what they use.
    if name == "check":
        from psetkit.checks.verbs import Verbs, preview

        return Verbs(preview)
    if name == "Course":
        from psetkit.course.folder import Course

        return Course
    if name == "Parameters":
        from psetkit.notebooks.parameters.declaring import Parameters

        return Parameters
    if name == "data_file":
        from psetkit.course.data import data_file

        return data_file
    if name in ("evaluate", "formula"):
        from psetkit.checks import symbolic

        return getattr(symbolic, name)
    raise AttributeError(f"module 'psetkit' has no attribute {name!r}")
