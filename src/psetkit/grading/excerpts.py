"""The least part of a notebook that some of its sections need, so that a run need not repeat the rest."""

from collections.abc import Collection

from psetkit.grading.cells import Cell, asks_for_a_figure
from psetkit.grading.derivation import names_read
from psetkit.grading.flow import Flow, Line, behind
from psetkit.notebooks.code import analyse
from psetkit.notebooks.generated_cells import SELF_CHECK_CELL
from psetkit.notebooks.masters import Role


def needed_by(cells: list[Cell], sections: Collection[int]) -> set[str]:
    """The ids of those sections' cells, and of the earlier cells whose values they use."""
    return _with_their_sources(cells, {cell.id for cell in cells if cell.section in sections})


def needed_to_judge(cells: list[Cell], sections: Collection[int]) -> set[str]:
    """The same as `needed_by`, but code that is supplied ahead of a section's answers counts only if it is used.

    Such a cell often belongs to the question before, whose results it plots, and would bring all of that with it.
    """
    wanted: set[str] = set()
    for section in sections:
        own = [cell for cell in cells if cell.section == section]
        wanted |= {cell.id for cell in own} - _supplied_ahead(own)
    return _with_their_sources(cells, wanted)


def _supplied_ahead(section: list[Cell]) -> set[str]:
    """The ids of the code cells before a section's first answer in code; none if a check looks at all that it draws."""
    code = [cell for cell in section if cell.is_code]
    first_answer = next((place for place, cell in enumerate(code) if cell.master and cell.master.is_answer), 0)
    return set() if asks_for_a_figure(section) else {cell.id for cell in code[:first_answer]}


def _with_their_sources(cells: list[Cell], wanted: set[str]) -> set[str]:
    """These ids, and those of the cells whose values they use, however indirectly."""
    last = max((place for place, cell in enumerate(cells) if cell.id in wanted), default=len(cells))
    flow = Flow(cells[: last + 1])
    needed = wanted | {cell.id for cell in cells if cell.id == SELF_CHECK_CELL}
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
