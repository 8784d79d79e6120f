"""Order cells so that a student's answer or helper runs before it is needed, wherever it was typed."""

from collections.abc import Iterable

from psetkit.grading.cells import Cell
from psetkit.grading.derivation import names_read
from psetkit.notebooks.code import EVERYTHING, analyse, through_calls
from psetkit.notebooks.masters import Role


def runnable_order(cells: list[Cell], fixes: list[str]) -> tuple[list[Cell], set[Cell]]:
    """The cells in the order given, but one moves up if a name would otherwise be undefined; and those that moved."""
    places = [cell.place for cell in cells if cell.place is not None]
    if places == sorted(places) and not any(cell.is_code and (cell.untouched or not cell.master) for cell in cells):
        return cells, set()
    ordering = _Ordering(cells, fixes)
    return ordering.ordered, ordering.moved


def names_tested_by(test: Cell) -> frozenset[str]:
    """The student's names that a test cell looks at."""
    assert test.master
    if not test.master.checks:
        return analyse(test.master.source).needs
    return names_read(probe for check in test.master.checks for probe in check.probes())


class _Ordering:
    """Puts the cells in `ordered`, each after those that it needs, and adds a line to `fixes` for each change."""

    MOST_NESTED_MOVES = 50

    def __init__(self, cells: list[Cell], fixes: list[str]) -> None:
        self._fixes = fixes
        self._asked: dict[int, set[str]] = {}
        """For each section, the names that its tests read and its answers should define."""
        for section in {cell.section for cell in cells}:
            members = [cell for cell in cells if cell.section == section and cell.master and cell.is_code]
            tested = {name for cell in members if cell.role is Role.TEST for name in names_tested_by(cell)}
            answers = [cell.master for cell in members if cell.master and cell.master.is_answer]
            self._asked[section] = tested & {name for cell in answers for name in analyse(cell.model_answer).binds}
        self._providers: dict[str, list[Cell]] = {}
        for cell in cells:
            if cell.is_code and cell.role is not Role.TEST and not cell.untouched:
                for name in analyse(cell.source).binds:
                    self._providers.setdefault(name, []).append(cell)
        self._bound_by: dict[str, Cell] = {}
        self._calls_need: dict[str, frozenset[str]] = {}
        self._started: set[Cell] = set()
        self.moved: set[Cell] = set()
        self.ordered: list[Cell] = []
        for cell in cells:
            self._place(cell, [])

    def _place(self, cell: Cell, waiting: list[Cell]) -> None:
        """Add a cell to the order, after any that must move up for it. Those that are `waiting` need it in turn."""
        if cell in self._started:
            return
        self._started.add(cell)
        if cell.is_code and cell.untouched:
            self._step_aside(cell)
        elif cell.is_code:
            while len(waiting) < self.MOST_NESTED_MOVES and (found := self._next_provider(cell, [*waiting, cell])):
                name, provider = found
                self._fixes.append(f"Ran {provider.title} before {cell.title}, which needs `{name}`.")
                self.moved.add(provider)
                self._place(provider, [*waiting, cell])
            code = analyse(cell.source)
            self._bound_by |= dict.fromkeys(code.binds, cell)
            self._calls_need |= {name: code.calls_need.get(name, frozenset()) for name in code.binds}
        self.ordered.append(cell)

    def _next_provider(self, cell: Cell, waiting: list[Cell]) -> tuple[str, Cell] | None:
        """A name that a cell lacks, with a later cell that defines it and may move up; None if there is none."""
        not_yet_bound = {name for each in waiting for name in analyse(each.source).binds} - self._bound_by.keys()
        for name in sorted(self._undefined(cell)):
            if EVERYTHING in self._bound_by and name not in self._asked[cell.section]:
                continue
            for provider in self._providers.get(name, ()):
                circular = analyse(provider.source).needs & not_yet_bound
                if provider not in self._started and not circular and self._may_move(provider, cell, name):
                    return name, provider
        return None

    def _undefined(self, cell: Cell) -> Iterable[str]:
        """The names that a cell reads, itself or through functions, and that nothing has defined yet."""
        if cell.role is Role.TEST:
            needs = names_tested_by(cell)
            return through_calls(needs, self._calls_need) - self._bound_by.keys()
        code = analyse(cell.source)
        reached = through_calls(code.reads, self._calls_need | code.calls_need)
        return (code.needs | (reached - code.reads - code.binds)) - self._bound_by.keys()

    def _may_move(self, provider: Cell, user: Cell, name: str) -> bool:
        """Whether a cell that defines `name` may run before an earlier one that uses it."""
        if provider.master is None:
            return self._serves(provider, name, user.section)
        # A test never pulls a later part of the master forward: that may supply the answer.
        if user.role is Role.TEST or user.place is None:
            return False
        return provider.place is None or provider.place < user.place

    def _serves(self, cell: Cell, name: str, section: int) -> bool:
        """Whether a student's cell defines `name` for this section, not for another that reuses the name."""
        return cell.is_students and (cell.section == section or name not in self._asked[cell.section])

    def _step_aside(self, stub: Cell) -> None:
        """Keep an untouched cell from replacing an answer given earlier, or passing for one given later."""
        code, asked = analyse(stub.source), self._asked[stub.section]
        given = {
            name for name in asked if name in self._bound_by and self._serves(self._bound_by[name], name, stub.section)
        }
        if overwritten := given & code.binds:
            stub.source = "\n".join(each.text for each in code.statements if not each.binds & overwritten)
            self._fixes.append(f"Kept the untouched {stub.title} from replacing `{min(overwritten)}`.")
        for name in asked - given:
            self._bound_by.pop(name, None)
        self._bound_by |= dict.fromkeys(code.binds - asked, stub)
