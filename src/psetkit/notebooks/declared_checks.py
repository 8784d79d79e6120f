"""Turn the `check.` calls in a test cell into data."""

import ast
import importlib
import re
import textwrap
from dataclasses import replace
from typing import cast

import numpy as np

from psetkit.checks.base import Check
from psetkit.checks.calls import with_cases_numbered
from psetkit.checks.syntax import parse
from psetkit.checks.verbs import Verbs, with_points
from psetkit.notebooks.code import line_that_raised
from psetkit.notebooks.regions import Region, RegionError

CHECK_IMPORT = re.compile(r"^[ \t]*from psetkit import check[ \t]*$", re.MULTILINE)
_FILE_NAME = "<hidden tests>"


def declared_checks(source: str, hidden_tests: Region, points: float, test_id: str = "") -> tuple[Check, ...]:
    """The checks that a test cell declares; none for a plain test cell.

    This runs the author's code, never a student's. Without the cell's `test_id`, the checks can describe their
    self-checks but cannot be run.
    """
    if not CHECK_IMPORT.search(source):
        return ()
    if CHECK_IMPORT.search(hidden_tests.outside(source)):
        raise RegionError(f"`from psetkit import check` and the checks must come after {hidden_tests.begin}")
    code = CHECK_IMPORT.sub("", textwrap.dedent(hidden_tests.inside(source)))
    checks: list[Check] = []
    names = {"check": Verbs(checks.append), "np": np}
    faults = []
    try:
        names |= _pandas_if_named(code)
        # One statement at a time, so that the author hears of every faulty check at once.
        for statement in cast(ast.Module, parse(code)).body:
            try:
                exec(compile(ast.Module([statement], []), _FILE_NAME, "exec"), names)
            except Exception as error:
                faults.append(_explain(error, code))
        if not faults:
            checks = list(with_cases_numbered(with_points(checks, points)))
    except Exception as error:
        faults.append(_explain(error, code))
    if faults:
        raise RegionError("; and ".join(faults))
    return tuple(replace(check, test_id=test_id, place_in_test=place) for place, check in enumerate(checks))


def _pandas_if_named(code: str) -> dict[str, object]:
    """`pd` as a name for the checks, if they use it outside quotes. pandas is slow to import."""
    is_named = "pd" in code and any(isinstance(node, ast.Name) and node.id == "pd" for node in ast.walk(parse(code)))
    return {"pd": importlib.import_module("pandas")} if is_named else {}


def _explain(error: Exception, code: str) -> str:
    """An error in the author's checks as a message for them, with the line that raised it."""
    line = line_that_raised(error, _FILE_NAME)
    place = f"in `{code.splitlines()[line - 1].strip()[:70]}`: " if line else ""
    message = re.sub(r"^\w+\.[\w.<>]+\(\) ", "the check ", str(error)).replace("'Verbs' object", "`check`")
    if isinstance(error, NameError):
        message += ". Checks cannot see the notebook's variables: put an expression in quotes"
    return place + message
