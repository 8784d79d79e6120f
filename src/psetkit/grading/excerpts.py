"""The least part of a notebook that some of its sections need, so that a run need not repeat the rest."""

from collections.abc import Collection

from psetkit.grading.cells import Cell
from psetkit.grading.derivation import names_read
from psetkit.grading.flow import Flow, Line, behind
from psetkit.notebooks.code import analyse
from psetkit.notebooks.generated_cells import SELF_CHECK_CELL
from psetkit.notebooks.masters import Role


def needed_by(cells: list[Cell], sections: Collection[int]) -> set[str]:
    """The ids of those sections' cells, and of the earlier cells whose values they use."""
    last = max((place for place, cell in enumerate(cells) if cell.section in sections), default=len(cells))
    flow = Flow(cells[: last + 1])
    needed = {cell.id for cell in cells if cell.section in sections or cell.id == SELF_CHECK_CELL}
    while True:
        # A cell runs whole, so all that any of its statements reads is needed too.
        lines = [line for line in flow.lines if line.cell.id in needed]
        lines += [line for cell in cells if cell.id in needed for line in _read_by_test(cell, flow)]
        more = {line.cell.id for line in behind(lines)}
        if more <= needed:
            return needed
        needed |= more


def sections_using(cells: list[Cell], cell_id: str, *, itself: bool = True) -> set[int]:
    """The sections whose cells or tests use, however indirectly, a value that one cell sets.

    Without `itself`, the cell's own section counts only if something else there uses it.
    """
    flow = Flow(cells)
    reached: set[Line] = set()
    for line in flow.lines:
        if line.cell.id == cell_id or line.sources & reached:
            reached.add(line)
    in_code = {line.cell.section for line in reached if itself or line.cell.id != cell_id}
    in_tests = {cell.section for cell in cells if _read_by_test(cell, flow) & reached}
    return in_code | in_tests


def _read_by_test(cell: Cell, flow: Flow) -> frozenset[Line]:
    """The statements whose values a test cell looks at; none for any other cell."""
    if not (cell.master and cell.role is Role.TEST):
        return frozenset()
    code = analyse(cell.master.released if cell.master.checks else cell.master.source)
    names = names_read(probe for check in cell.master.checks for probe in check.all_probes())
    return flow.at_test[cell.id].sources(names.union(code.needs, *code.calls_need.values()))
