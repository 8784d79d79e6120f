"""Find the cells that may have failed through psetkit's fault, and the points that each may have cost."""

import re
from collections.abc import Iterator

from psetkit.grading.cells import Cell, capitalised
from psetkit.grading.consequences import affected_by
from psetkit.grading.execution import Execution, describe_limit
from psetkit.grading.missing_libraries import IMPORT_ERRORS, guessed_uploads, lacks_a_library, missing_libraries
from psetkit.grading.only_on_colab import NETWORK, NETWORK_ERRORS, caught_failures, what_was_lacking
from psetkit.grading.refused_sockets import refused_sockets
from psetkit.grading.result import Doubt, DoubtKind
from psetkit.notebooks.code import analyse

OWN_MACHINE = "a file or folder that may be on the student's own computer"

_FILE_ERRORS = {"FileNotFoundError", "FileExistsError", "NotADirectoryError", "PermissionError", "OSError"}
_PATH_ELSEWHERE = re.compile(r"""(^|[\s'"`])(/\w|~|\.\.[/\\]|[A-Za-z]:[/\\])|\w\\+\w""")
_CODE_FOR_ELSEWHERE = re.compile(
    r"""\b(chdir|expanduser|home)\(|^\s*%?(cd|pushd)\s|["'](/(Users|home|Volumes|mnt|media)\b|~/|[A-Za-z]:[/\\])""",
    re.MULTILINE,
)
_ASKS_IF_ON_COLAB = re.compile(r"""["']google\.colab["']|\b(in|on|is)_?colab\b""", re.IGNORECASE)
_LONGEST_MESSAGE = 100


def suspect_failures(execution: Execution) -> Iterator[tuple[Doubt, set[Cell]]]:
    """Each failure that the student may not have had on Colab, with the cells that it may have spoilt."""
    yield from refused_sockets(execution)
    yield from guessed_uploads(execution)
    yield from caught_failures(execution)
    spoilt: set[Cell] = set()
    for doubt, affected in missing_libraries(execution):
        spoilt |= affected
        yield doubt, affected
    in_calls = _errors_in_calls(execution)
    looks_elsewhere = any(map(_CODE_FOR_ELSEWHERE.search, execution.students_code))
    for cell, result in execution.results.items():
        if result is None or not (result.error or result.limit):
            continue
        title, lost = capitalised(cell.title), analyse(cell.source).statements
        name, message = (result.error.name, result.error.message[:_LONGEST_MESSAGE]) if result.error else ("", "")
        if result.limit:
            fault = describe_limit(result.limit, execution.limits)
            doubt = Doubt(DoubtKind.FAILS_HERE, f"{title} {fault}.", fault)
            if not cell.ran_cleanly:
                yield doubt, set()
                continue
        elif lacks_a_library(name, message):
            library = match[1] if (match := re.search(r"'(\w+)", message)) else ""
            text = f"{title} needs a library that is not installed here: {message}."
            doubt = Doubt(DoubtKind.LIBRARY, text, library)
            # The statements before the import did run.
            first_lost = next((place for place, each in enumerate(lost) if library in each.text), 0)
            lost = lost[first_lost:]
        elif _is_about_a_file(name, message) and (looks_elsewhere or _PATH_ELSEWHERE.search(message)):
            doubt = _own_machine_doubt(title)
        elif result.error and not cell.untouched and (need := what_was_lacking(result.error, execution)):
            doubt = Doubt(DoubtKind.FAILS_HERE, f"{title} needs {need}. It raised {name}: {message}.", need)
        elif cell.is_students and not cell.untouched and _ASKS_IF_ON_COLAB.search(cell.source):
            text = f"{title} asks whether it is on Colab, and may have taken another branch. It raised {name}."
            doubt = Doubt(DoubtKind.FAILS_HERE, text, "a test for Colab")
        elif cell.ran_cleanly and not cell.untouched and not (name == "NameError" and cell in spoilt):
            text = f"{title} ran cleanly in the saved notebook, but here it raised {name}: {message}."
            doubt = Doubt(DoubtKind.FAILS_HERE, text, f"{name}: {message}")
        else:
            continue
        affected = affected_by(cell, lost, execution)
        # A function that failed when the student called it fails for its hidden inputs too.
        affected |= {test for test, errors in in_calls.items() if name in errors}
        spoilt |= affected
        yield doubt, affected
    for test, errors in in_calls.items():
        if test not in spoilt and (
            of_calls := _doubt_of_calls(test, errors, execution, looks_elsewhere=looks_elsewhere)
        ):
            yield of_calls, {test}


def _doubt_of_calls(test: Cell, errors: set[str], execution: Execution, *, looks_elsewhere: bool) -> Doubt | None:
    """The doubt, if any, that is raised by the errors that a test's checks met in the student's functions."""
    if not errors:
        return None
    code = f"The code that {test.title} calls"
    if errors.intersection(IMPORT_ERRORS):
        return Doubt(DoubtKind.LIBRARY, f"{code} needs a library that is not installed here.")
    if errors & NETWORK_ERRORS:
        return Doubt(DoubtKind.FAILS_HERE, f"{code} needs {NETWORK}.", NETWORK)
    if looks_elsewhere and errors & _FILE_ERRORS:
        return _own_machine_doubt(code)
    ran_cleanly = any(cell.ran_cleanly for cell in execution.cells if cell.section == test.section and cell.is_students)
    if ran_cleanly and "AttributeError" in errors:
        text = f"{code} raised AttributeError, as another version of a library can."
        return Doubt(DoubtKind.FAILS_HERE, text, "when a check calls it")
    return None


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
