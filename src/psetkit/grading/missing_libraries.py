"""Find the points that may have been lost to an import that was not met, or to a guess at what was uploaded."""

from collections.abc import Iterator

from psetkit.grading.cells import Cell, capitalised
from psetkit.grading.consequences import affected_by
from psetkit.grading.execution import Execution
from psetkit.grading.result import Doubt, DoubtKind
from psetkit.notebooks.code import analyse
from psetkit.sandbox.environments.imports import imported_by
from psetkit.sandbox.results import StepResult

UPLOAD = "files.upload"
IMPORT_ERRORS = ("ModuleNotFoundError", "ImportError")


def lacks_a_library(error_name: str, message: str) -> bool:
    """Whether an error says that a library is missing, as one that lacks another does with a plain ImportError."""
    return error_name in IMPORT_ERRORS and not message.startswith("cannot import name")


def missing_libraries(execution: Execution) -> Iterator[tuple[Doubt, set[Cell]]]:
    """Each unmet import that no ModuleNotFoundError in a cell shows, with the cells that it may have spoilt."""
    if not any(step and step.unmet_imports for step in (*execution.results.values(), *execution.replies.values())):
        return
    optional = _imported_only_by_the_course(execution)
    shown: set[str] = set()
    for cell, result in execution.results.items():
        for library in result.unmet_imports if result else ():
            if result and _ended_for_want_of(library, result):
                shown.add(library)
            elif library not in optional:
                yield _library_doubt(capitalised(cell.title), library), _spoilt_from(library, cell, execution)
    in_calls = {
        (test_id, library)
        for (test_id, _), reply in execution.replies.items()
        if reply
        for library in reply.unmet_imports
        if library not in optional and not (library in shown and _raised_import_error(reply))
    }
    for test_id, library in sorted(in_calls):
        test = execution.tests[test_id]
        yield _library_doubt(f"The code that {test.title} calls", library), {test}


def guessed_uploads(execution: Execution) -> Iterator[tuple[Doubt, set[Cell]]]:
    """Each `files.upload()` that had several files to choose from, with the cells that it may have spoilt."""
    fault = "asks for an upload, and was given all of the files here, perhaps not the one that the student picked"
    for cell, result in execution.results.items():
        if result and result.guessed_upload:
            doubt = Doubt(DoubtKind.FAILS_HERE, f"{capitalised(cell.title)} {fault}.", UPLOAD)
            yield doubt, _spoilt_from("upload", cell, execution)
    for test_id in sorted({test for (test, _), reply in execution.replies.items() if reply and reply.guessed_upload}):
        test = execution.tests[test_id]
        yield Doubt(DoubtKind.FAILS_HERE, f"The code that {test.title} calls {fault}.", UPLOAD), {test}


def _imported_only_by_the_course(execution: Execution) -> set[str]:
    """The libraries that only supplied cells import. The reference did without these too."""
    students: set[str] = set()
    courses: set[str] = set()
    for cell in execution.results:
        (students if cell.is_students else courses).update(imported_by(cell.source))
    return courses - students


def _ended_for_want_of(library: str, result: StepResult) -> bool:
    error = result.error
    return error is not None and lacks_a_library(error.name, error.message) and library in error.message


def _raised_import_error(reply: StepResult) -> bool:
    return (reply.evidence or {}).get("detail") in IMPORT_ERRORS


def _spoilt_from(word: str, cell: Cell, execution: Execution) -> set[Cell]:
    """What depends on the cell's statements, from the first that has the word. After an error, on any of them."""
    statements, result = analyse(cell.source).statements, execution.results[cell]
    first = next((place for place, each in enumerate(statements) if word in each.text), 0)
    return affected_by(cell, statements if result and result.error else statements[first:], execution)


def _library_doubt(code: str, library: str) -> Doubt:
    return Doubt(DoubtKind.LIBRARY, f"{code} needs {library}, a library that is not installed here.", library)
