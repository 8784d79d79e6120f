"""Turn the `check.` calls in a test cell into data."""

import ast
import importlib
import re
import textwrap
import traceback
from dataclasses import replace
from typing import cast

import numpy as np

from psetkit.checks.base import Check
from psetkit.checks.calls import with_cases_numbered
from psetkit.checks.syntax import parse
from psetkit.checks.verbs import Verbs, with_points
from psetkit.notebooks.regions import Region, RegionError

CHECK_IMPORT = re.compile(r"^[ \t]*from psetkit import check[ \t]*$", re.MULTILINE)
_FILE_NAME = "<hidden tests>"


def declared_checks(source: str, hidden_tests: Region, points: float, test_id: str = "") -> tuple[Check, ...]:
    """The cell's judged checks; none for a plain test cell. This runs the author's code, never a student's.

    Without the cell's `test_id`, they can describe their self-checks but cannot be run.
    """
    if not CHECK_IMPORT.search(source):
        return ()
    if CHECK_IMPORT.search(hidden_tests.outside(source)):
        raise RegionError(f"`from psetkit import check` and the checks must come after {hidden_tests.begin}")
    code = CHECK_IMPORT.sub("", textwrap.dedent(hidden_tests.inside(source)))
    checks: list[Check] = []
    names, faults = {"check": Verbs(checks.append), "np": np}, []
    try:
        names |= _pandas_if_named(code)
        # One statement at a time, so that the author hears of every faulty check at once.
        for statement in cast(ast.Module, parse(code)).body:
            try:
                exec(compile(ast.Module([statement], []), _FILE_NAME, "exec"), names)
            except Exception as error:
                faults.append(_explain(error, code))
        checks = checks if faults else list(with_cases_numbered(with_points(checks, points)))
    except Exception as error:
        faults.append(_explain(error, code))
    if faults:
        raise RegionError("; and ".join(faults))
    return tuple(replace(check, test_id=test_id, place_in_test=place) for place, check in enumerate(checks))


def _pandas_if_named(code: str) -> dict[str, object]:
    """pandas is slow to import, and `pd` in a quoted expression does not need it here."""
    is_named = "pd" in code and any(isinstance(node, ast.Name) and node.id == "pd" for node in ast.walk(parse(code)))
    return {"pd": importlib.import_module("pandas")} if is_named else {}


def _explain(error: Exception, code: str) -> str:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == _FILE_NAME]
    place = f"in `{code.splitlines()[lines[0] - 1].strip()[:70]}`: " if lines and lines[0] else ""
    message = re.sub(r"^\w+\.[\w.<>]+\(\) ", "the check ", str(error)).replace("'Verbs' object", "`check`")
    if isinstance(error, NameError):
        message += ". Checks cannot see the notebook's variables: put an expression in quotes"
    return place + message
