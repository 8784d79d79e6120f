"""The least part of a notebook that some of its sections need, so that a run need not repeat the rest."""

import re
from collections.abc import Collection

from psetkit.grading.cells import Cell, asks_for_a_figure
from psetkit.grading.derivation import names_read
from psetkit.grading.flow import Flow, Line, behind
from psetkit.notebooks.code import analyse
from psetkit.notebooks.generated_cells import SELF_CHECK_CELL
from psetkit.notebooks.masters import Role

_LASTING_EFFECT = re.compile(
    r"\b(seed|seterr|simplefilter|filterwarnings|set_\w*options?|options|getcontext|dps|rcParams"
    r"|open|save\w*|dump|to_(csv|json|pickle|parquet|excel)|write\w*)\b"
)
"""A sign that code changes a library's settings or writes a file, which no name shows."""


def needed_by(cells: list[Cell], sections: Collection[int]) -> set[str]:
    """The ids of those sections' cells, and of the earlier cells whose values they use."""
    wanted = {cell.id for cell in cells if cell.section in sections}
    return _with_their_sources(cells, wanted, _flow_through(cells, sections))


def needed_to_judge(cells: list[Cell], sections: Collection[int]) -> set[str]:
    """The same as `needed_by`, but supplied code that only reports on earlier answers counts only if it is used.

    Such a cell belongs to the question before, and would bring all of that with it. Any other stays: that the solution
    passes without a cell does not show that a slip, or a student's numbers, would come to the same.
    """
    flow = _flow_through(cells, sections)
    wanted: set[str] = set()
    for section in sections:
        own = [cell for cell in cells if cell.section == section]
        wanted |= {cell.id for cell in own} - {cell.id for cell in _supplied_ahead(own) if _only_reports(cell, flow)}
    return _with_their_sources(cells, wanted, flow)


def _flow_through(cells: list[Cell], sections: Collection[int]) -> Flow:
    """The flow of the cells up to the end of the last of these sections."""
    last = max((place for place, cell in enumerate(cells) if cell.section in sections), default=len(cells))
    return Flow(cells[: last + 1])


def _supplied_ahead(section: list[Cell]) -> list[Cell]:
    """The code cells before a section's first answer in code; none if a check looks at all that it draws."""
    code = [cell for cell in section if cell.is_code]
    first_answer = next((place for place, cell in enumerate(code) if cell.master and cell.master.is_answer), 0)
    return [] if asks_for_a_figure(section) else code[:first_answer]


def _only_reports(cell: Cell, flow: Flow) -> bool:
    """Whether a cell uses an earlier answer, and has no sign of an effect that outlasts it."""
    uses_an_answer = any(line.is_work for line in behind(line for line in flow.lines if line.cell.id == cell.id))
    return uses_an_answer and not _LASTING_EFFECT.search(cell.source)


def _with_their_sources(cells: list[Cell], wanted: set[str], flow: Flow) -> set[str]:
    """These ids, and those of the cells whose values they use, however indirectly."""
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
