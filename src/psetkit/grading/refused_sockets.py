"""Find the points that a socket, which the second tier refuses, may have cost."""

from collections.abc import Iterator

from psetkit.grading.cells import Cell, capitalised
from psetkit.grading.execution import Execution
from psetkit.grading.result import Doubt, DoubtKind


def refused_sockets(execution: Execution) -> Iterator[tuple[Doubt, set[Cell]]]:
    """Each refusal, with the cells that it may have spoilt.

    Any later cell may be: a failure in a thread, in another process or under `try` leaves no error or name to follow.
    """
    for cell, result in execution.results.items():
        if result and result.refused_socket:
            spoilt = set(execution.cells[execution.cells.index(cell) :])
            yield _socket_doubt(capitalised(cell.title)), spoilt
    refused = {test_id for (test_id, _), reply in execution.replies.items() if reply and reply.refused_socket}
    for test in (execution.tests[test_id] for test_id in sorted(refused)):
        yield _socket_doubt(f"The code that {test.title} calls"), {test}


def _socket_doubt(code: str) -> Doubt:
    fault = "asked for a socket, which this machine's sandbox cannot give"
    return Doubt(DoubtKind.FAILS_HERE, f"{code} {fault}.", fault)
