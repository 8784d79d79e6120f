"""Find the points that may have been lost for want of what Colab has: the network, a program or a library."""

import ast
import re
from collections.abc import Iterator

from psetkit.grading.cells import Cell, capitalised
from psetkit.grading.consequences import affected_by
from psetkit.grading.execution import Execution
from psetkit.grading.result import Doubt, DoubtKind
from psetkit.notebooks.code import Statement, analyse
from psetkit.sandbox.results import StepError

NETWORK = "the network, which grading does not have"
PROGRAM = "a program that may not be installed here"
LIBRARY = "a library that may not be installed here"
NETWORK_ERRORS = {"URLError", "gaierror", "ConnectionError", "ConnectError", "MaxRetryError", "ClientConnectorError"}

_NO_NETWORK = re.compile(r"Network is unreachable|name resolution|Name or service not known")
_NO_PROGRAM = re.compile(
    r"\b(\w*latex|dvipng|ffmpeg|imagemagick|graphviz|pandoc|tesseract|MovieWriter)\b"
    r"|unknown file extension: \.(mp4|mov|avi|webm)"  # Without FFmpeg, Matplotlib hands a film to Pillow.
    r"|non-zero exit status 127",
    re.IGNORECASE,
)
_MAY_QUOTE_CODE = {"NameError", "AttributeError", "TypeError", "KeyError", "SyntaxError"}
"""Errors in whose messages a word such as `latex` is the student's own."""
_FETCHES = re.compile(
    r"""["']https?://|\b(urlopen|urlretrieve|requests\.get|load_dataset|fetch_openml|get_rdataset)\("""
)
_STARTS_A_PROGRAM = re.compile(r"""\b(subprocess\.|Popen\(|check_output\(|to_html5_video\()|ffmpeg|\.mp4["']""")
_WANTS_A_LIBRARY = re.compile(
    r"""\b(read_(html|xml|hdf|spss)|to_(xml|hdf)|(to|write)_image)\(|\b(backend|engine) ?= ?["'](?!(python|c)["'])"""
)
_EXPECTS_IMPORT_ERROR = re.compile(r"(\bexcept\b|\bsuppress\().*\b(Import|ModuleNotFound)Error\b")
_IMPORTS = re.compile(r"\bimport(_module)?\b|__import__")
_SHELL_DOWNLOAD = re.compile(r"^\s*!\s*(wget|curl|gdown|git clone)\b", re.MULTILINE)
_SHELL_PROGRAM = re.compile(r"^\s*!\s*(ffmpeg|dot|convert|\w*latex|pandoc)\b", re.MULTILINE)
_CATCHES = re.compile(r"^\s*except\b|\bsuppress\(", re.MULTILINE)


def what_was_lacking(error: StepError, execution: Execution) -> str:
    """`NETWORK` or `PROGRAM`, if an error may come from the lack of one; otherwise empty."""
    if error.name in NETWORK_ERRORS or _NO_NETWORK.search(error.message):
        return NETWORK
    if error.name not in _MAY_QUOTE_CODE and _NO_PROGRAM.search(error.message):
        return PROGRAM
    # A shell command fails without an error, and the file that it would have made is missed later.
    code = "\n".join(execution.students_code) if error.name == "FileNotFoundError" else ""
    if _SHELL_DOWNLOAD.search(code):
        return NETWORK
    return PROGRAM if _SHELL_PROGRAM.search(code) or _STARTS_A_PROGRAM.search(code) else ""


def caught_failures(execution: Execution) -> Iterator[tuple[Doubt, set[Cell]]]:
    """Each piece of code that catches errors where it needs what Colab has, with the cells that it may have spoilt."""
    spoilt: dict[Doubt, set[Cell]] = {}
    for doubt, cells in (*_caught_by_its_text(execution), *_caught_as_it_ran(execution)):
        spoilt.setdefault(doubt, set()).update(cells)
    yield from spoilt.items()


def _caught_by_its_text(execution: Execution) -> Iterator[tuple[Doubt, set[Cell]]]:
    """Each statement that catches errors, and seems to need the network, a program or a library."""
    needs: dict[str, str] = {}  # By name: what an address, or a function that uses one, needs.
    catching: set[str] = set()  # The student's functions that catch errors.
    for cell in (each for each in execution.cells if each.is_code and not (each.master and each.master.is_generated)):
        for statement in analyse(cell.source).statements:
            names, is_function = _names_used_by(statement), statement.kind is ast.FunctionDef
            need = _need_in(statement.python) or next((needs[name] for name in sorted(needs.keys() & names)), "")
            if not _CATCHES.search(statement.python) and catching.isdisjoint(names):
                if need and (is_function or "(" not in statement.python):
                    needs |= dict.fromkeys(statement.binds, need)
            elif not cell.is_students or (cell.master and statement.python in cell.master.released):
                continue
            elif need:
                yield _caught_doubt(capitalised(cell.title), need), affected_by(cell, [statement], execution)
            elif is_function:
                catching |= statement.binds


def _caught_as_it_ran(execution: Execution) -> Iterator[tuple[Doubt, set[Cell]]]:
    """Each step of the student's that could not find a host, and went on."""
    for cell, result in execution.results.items():
        if result and result.failed_lookup and not result.error and cell.is_students and not cell.untouched:
            spoilt = affected_by(cell, analyse(cell.source).statements, execution)
            yield _caught_doubt(capitalised(cell.title), NETWORK), spoilt
    failed = {test_id for (test_id, _), reply in execution.replies.items() if reply and reply.failed_lookup}
    for test in (execution.tests[test_id] for test_id in sorted(failed)):
        yield Doubt(DoubtKind.FAILS_HERE, f"The code that {test.title} calls needs {NETWORK}.", NETWORK), {test}


def _caught_doubt(code: str, need: str) -> Doubt:
    return Doubt(DoubtKind.FAILS_HERE, f"{code} catches errors in code that needs {need}.", need)


def _names_used_by(statement: Statement) -> frozenset[str]:
    return statement.reads | statement.reads_when_called


def _need_in(code: str) -> str:
    """`NETWORK`, `PROGRAM` or `LIBRARY`, if some code seems to need one; otherwise empty."""
    # An import of the student's own is seen as it runs. With none, the error that they expect is a library's.
    if _EXPECTS_IMPORT_ERROR.search(code) and not _IMPORTS.search(code):
        return LIBRARY
    signs = {NETWORK: _FETCHES, PROGRAM: _STARTS_A_PROGRAM, LIBRARY: _WANTS_A_LIBRARY}
    return next((need for need, sign in signs.items() if sign.search(code)), "")
