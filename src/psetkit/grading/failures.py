"""Find the cells that may have failed through psetkit's fault, and the points that each may have cost."""

import ast
import re
from collections.abc import Iterator, Sequence

from psetkit.checks.base import FIGURES
from psetkit.grading.cells import Cell
from psetkit.grading.execution import Execution, describe_limit
from psetkit.grading.ordering import names_tested_by
from psetkit.grading.result import Doubt, DoubtKind
from psetkit.notebooks.code import EVERYTHING, Statement, analyse, through_calls
from psetkit.notebooks.masters import Role

OWN_MACHINE = "a file or folder that may be on the student's own computer"

_FILE_ERRORS = {"FileNotFoundError", "FileExistsError", "NotADirectoryError", "PermissionError", "OSError"}
_PATH_ELSEWHERE = re.compile(r"""(^|[\s'"`])(/\w|~|\.\.[/\\]|[A-Za-z]:[/\\])|\w\\+\w""")
_CODE_FOR_ELSEWHERE = re.compile(
    r"""\b(chdir|expanduser|home)\(|^\s*%?(cd|pushd)\s|["'](/(Users|home|Volumes|mnt|media)\b|~/|[A-Za-z]:[/\\])""",
    re.MULTILINE,
)
_NO_LIBRARY = "ModuleNotFoundError"
_OTHER_VERSION = {"AttributeError"}
_IMPORTS = (ast.Import, ast.ImportFrom)
_DEFINITIONS = (ast.Assign, ast.AnnAssign, ast.FunctionDef, ast.ClassDef, *_IMPORTS)


def suspect_failures(execution: Execution) -> Iterator[tuple[Doubt, set[Cell]]]:
    """Each failure that the student may not have had on Colab, with the cells that it may have spoilt."""
    yield from _sockets_refused_to_checks(execution)
    spoilt: set[Cell] = set()
    in_calls = _errors_in_calls(execution)
    looks_elsewhere = any(map(_CODE_FOR_ELSEWHERE.search, execution.students_code))
    for cell, result in execution.results.items():
        if result is None or not (result.error or result.limit):
            continue
        title, lost = cell.title[0].upper() + cell.title[1:], analyse(cell.source).statements
        name, message = (result.error.name, result.error.message[:100]) if result.error else ("", "")
        if result.limit:
            fault = describe_limit(result.limit, execution.limits)
            doubt = Doubt(DoubtKind.FAILS_HERE, f"{title} {fault}.", fault)
            if not cell.ran_cleanly:
                yield doubt, set()
                continue
        elif result.refused_socket:
            doubt = _socket_doubt(title)
        elif name == _NO_LIBRARY or (name == "ImportError" and not message.startswith("cannot import name")):
            # The second is how a library says that it lacks another, or one of the system's.
            library = match[1] if (match := re.search(r"'(\w+)", message)) else ""
            text = f"{title} needs a library that is not installed here: {message}."
            doubt = Doubt(DoubtKind.LIBRARY, text, library)
            # The statements before the import did run.
            lost = lost[next((place for place, each in enumerate(lost) if library in each.text), 0) :]
        elif _is_about_a_file(name, message) and (looks_elsewhere or _PATH_ELSEWHERE.search(message)):
            doubt = _own_machine_doubt(title)
        elif cell.ran_cleanly and not cell.untouched and not (name == "NameError" and cell in spoilt):
            text = f"{title} ran cleanly in the saved notebook, but here it raised {name}: {message}."
            doubt = Doubt(DoubtKind.FAILS_HERE, text, f"{name}: {message}")
        else:
            continue
        affected = _affected_by(cell, lost, execution)
        # A function that failed when the student called it fails for its hidden inputs too.
        affected |= {test for test, errors in in_calls.items() if name in errors}
        spoilt |= affected
        yield doubt, affected
    for test, errors in in_calls.items():
        ran_cleanly = any(
            cell.ran_cleanly for cell in execution.cells if cell.section == test.section and cell.is_students
        )
        if test not in spoilt and errors & {_NO_LIBRARY, "ImportError"}:
            text = f"The code that {test.title} calls needs a library that is not installed here."
            yield Doubt(DoubtKind.LIBRARY, text), {test}
        elif test not in spoilt and looks_elsewhere and errors & _FILE_ERRORS:
            yield _own_machine_doubt(f"The code that {test.title} calls"), {test}
        elif test not in spoilt and ran_cleanly and errors & _OTHER_VERSION:
            name = min(errors & _OTHER_VERSION)
            text = f"The code that {test.title} calls raised {name}, as another version of a library can."
            yield Doubt(DoubtKind.FAILS_HERE, text, "when a check calls it"), {test}


def _is_about_a_file(error: str, message: str) -> bool:
    is_from_run_magic = error == "Exception" and message.startswith("File `")
    return error in _FILE_ERRORS or is_from_run_magic or "unable to open database file" in message


def _own_machine_doubt(code: str) -> Doubt:
    return Doubt(DoubtKind.FAILS_HERE, f"{code} failed on {OWN_MACHINE}.", OWN_MACHINE)


def _errors_in_calls(execution: Execution) -> dict[Cell, set[str]]:
    """The names of the errors that each test cell's checks met."""
    return {
        cell: {
            str(evidence.get("detail"))
            for check in cell.master.checks
            for evidence in execution.evidence(check)
            if evidence.get("problem") == "error"
        }
        for cell in execution.cells
        if cell.master and cell.master.checks
    }


def _affected_by(failed: Cell, lost: Sequence[Statement], execution: Execution) -> set[Cell]:
    """A failed cell, and the later ones that use what its lost statements would have made. If unsure, a cell counts."""
    cells = [cell for cell in execution.cells if cell.is_code and not cell.untouched]
    calls_need = {name: needs for cell in cells for name, needs in analyse(cell.source).calls_need.items()}
    names = _changed_by(lost) if analyse(failed.source).parses else {EVERYTHING}
    names |= analyse(failed.source).binds & {EVERYTHING}
    affected = {failed}
    drawing = [failed] if any(each.kind not in _IMPORTS for each in lost) else []
    for cell in execution.cells[execution.cells.index(failed) + 1 :]:
        if not cell.is_code or cell.untouched:
            continue
        code, result = analyse(cell.source), execution.results.get(cell)
        reads = names_tested_by(cell) if cell.role is Role.TEST else code.reads
        lacks_a_file = result and result.error and result.error.name == "FileNotFoundError"
        if EVERYTHING in names or lacks_a_file or names & through_calls(reads, calls_need):
            affected.add(cell)
            if cell.role is not Role.TEST:
                names |= _changed_by(code.statements)
                drawing.append(cell)
    for test in cells:
        wants_figure = test.master and any(FIGURES in check.probes() for check in test.master.checks)
        if wants_figure and any(cell.master is None or cell.section == test.section for cell in drawing):
            affected.add(test)
    return affected


def _sockets_refused_to_checks(execution: Execution) -> Iterator[tuple[Doubt, set[Cell]]]:
    refused = {test_id for (test_id, _), reply in execution.replies.items() if reply and reply.refused_socket}
    for test in (execution.tests[test_id] for test_id in sorted(refused)):
        yield _socket_doubt(f"The code that {test.title} calls"), {test}


def _socket_doubt(code: str) -> Doubt:
    fault = "asked for a socket, which this machine's sandbox cannot give"
    return Doubt(DoubtKind.FAILS_HERE, f"{code} {fault}.", fault)


def _changed_by(statements: Sequence[Statement]) -> set[str]:
    """The names that statements set, and those whose values they may change in place."""
    names: set[str] = set()
    for statement in statements:
        only_defines = statement.binds and statement.kind in _DEFINITIONS
        only_shows = statement.text.startswith(("print(", "display("))
        names |= statement.binds if only_defines or only_shows else statement.binds | statement.reads
    return names
