"""The values that differ between two sets of numbers for one master, found by running its solution on each."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from psetkit.grading.cells import reference_cells
from psetkit.grading.execution import source_to_run
from psetkit.notebooks.code import analyse
from psetkit.notebooks.masters import Master, MasterCell, Role
from psetkit.sandbox.protocol import Job, Step
from psetkit.sandbox.results import Stream
from psetkit.sandbox.runner import Runner

Variables = dict[str, list[float]]

# Of a longer array, such as a grid or a sample, some entry is bound to be typed somewhere.
_PRINT_VARIABLES = """\
def _print_variables(names):
    import json, numpy
    found = {}
    for name, value in names.items():
        try:
            array = numpy.asarray(list(value.values()) if isinstance(value, dict) else value)
        except Exception:
            continue
        if array.dtype.kind in "iuf" and array.size <= 20 and not name.startswith("_"):
            found[name] = array.ravel().tolist()
    print(json.dumps(found))
_print_variables(dict(globals()))
"""


class ValueSource(Enum):
    """What sets a value that changes with the numbers."""

    GIVEN = auto()
    """A parameter, or a number in a supplied cell."""
    COMPUTED = auto()
    """By the declaration."""
    SOLVED = auto()
    """By the solution."""


@dataclass(frozen=True)
class Moved:
    """A value that holds for one set of numbers only."""

    name: str
    value: float
    origin: ValueSource
    cells: frozenset[str]
    """The ids of the cells that set or use it."""
    is_entry: bool = False
    """It is one of several that the name holds."""


def variables_of(master: Master, runner: Runner, supplied: dict[str, str]) -> Variables:
    """The numbers and short arrays that the solution leaves."""
    sources = [source_to_run(cell) for cell in reference_cells(master) if cell.role is not Role.TEST]
    steps = tuple(Step(source) for source in (*sources, _PRINT_VARIABLES) if source)
    result = runner.run(Job(steps, supplied, render_figures=False)).steps[-1]
    printed = "".join(each.text for each in result.outputs if isinstance(each, Stream)) if result else ""
    try:
        found: Variables = json.loads(printed.strip().rpartition("\n")[2])
    except ValueError:
        return {}  # The solution does not run, which is reported by itself.
    return found


def moved_variables(master: Master, before: Variables, others: Sequence[Variables]) -> Iterator[Moved]:
    """The values in `before` that some of the `others` do not share."""
    for name, values in before.items():
        setters = [cell for cell in master.cells if cell.is_code and name in _binds(cell)]
        is_given = bool(setters) and not any(cell.is_answer for cell in setters)
        cells = frozenset(cell.id for cell in setters)
        for value in moved_entries(values, [each[name] for each in others if name in each]):
            yield Moved(name, value, ValueSource.GIVEN if is_given else ValueSource.SOLVED, cells, len(values) > 1)


def moved_entries(values: Sequence[float], others: Sequence[Sequence[float]]) -> list[float]:
    """The finite values that differ from the one in the same place of any of the `others`."""
    return [
        value
        for place, value in enumerate(values)
        if math.isfinite(value)
        and any(len(other) != len(values) or not math.isclose(value, other[place]) for other in others)
    ]


def _binds(cell: MasterCell) -> frozenset[str]:
    return analyse(cell.model_answer or cell.released).binds
