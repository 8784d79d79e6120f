"""Which of a notebook's statements each one takes its values from, found without running them."""

import ast
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from psetkit.grading.cells import Cell
from psetkit.notebooks.changing_calls import ChangingFunction, changed_by_calls, changing_function
from psetkit.notebooks.code import EVERYTHING, Statement, analyse, through_calls
from psetkit.notebooks.masters import Role


@dataclass(frozen=True, eq=False)
class Line:
    """A top-level statement, in its place in a notebook."""

    cell: Cell
    statement: Statement
    place: int
    sources: frozenset["Line"]
    """The statements that last set or altered what it reads."""
    alters: frozenset[str]
    """The names whose values it may change in place, by itself or through a function that it calls."""

    @property
    def is_import(self) -> bool:
        return self.statement.is_import

    @property
    def is_work(self) -> bool:
        """Whether it is part of somebody's answer, and not something that every student is given."""
        return self.cell.role in (None, Role.ANSWER, Role.WRITTEN) and not self.is_import


@dataclass
class Names:
    """Where each name got its value, at one point of a notebook."""

    set_by: dict[str, Line]
    touched_by: dict[str, Line]
    """The same, unless a later `name.method(...)` or `tidy(name)` may have altered it."""
    calls_need: dict[str, frozenset[str]]

    def sources(self, names: Iterable[str]) -> frozenset[Line]:
        """The statements that last set or altered these names, and the names that their functions read."""
        reached = through_calls(names, self.calls_need)
        return frozenset(self.touched_by[name] for name in reached | {EVERYTHING} if name in self.touched_by)

    def setter(self, name: str, section: int) -> Line | None:
        """What gave a name its value, taking `df.dropna(inplace=True)` for that if the section has nothing plainer."""
        setter, touched = self.set_by.get(name), self.touched_by.get(name)
        is_altered_here = touched and touched.is_work and touched.cell.section == section
        is_set_here = setter and setter.is_work and setter.cell.section == section
        return touched if is_altered_here and not is_set_here else setter

    def note(self, line: Line) -> None:
        """Bring the names up to date with the next statement."""
        statement = line.statement
        # Calling plt.plot changes no value, but np.random.seed does.
        altered = {
            name
            for name in line.alters
            if name in self.set_by and (not self.set_by[name].is_import or ".seed(" in statement.python)
        }
        self.touched_by |= dict.fromkeys(statement.binds | altered, line)
        self.set_by |= dict.fromkeys(statement.binds, line)
        if statement.kind is not ast.Expr:
            self.set_by |= {name: line for name in altered & statement.alters if not self.set_by[name].is_import}
        self.calls_need |= dict.fromkeys(statement.binds, statement.reads_when_called)


class Flow:
    """A notebook's statements in order, each linked to those that it takes its values from."""

    def __init__(self, cells: list[Cell], broken: Collection[Cell] = ()) -> None:
        """Link the statements. In a cell that is `broken` by an error, each also needs the one before it."""
        self.lines: list[Line] = []
        self.at_test: dict[str, Names] = {}
        """By the test cell's id."""
        names, functions = Names({}, {}, {}), dict[str, ChangingFunction]()
        for cell in cells:
            if cell.role is Role.TEST:
                self.at_test[cell.id] = Names(dict(names.set_by), dict(names.touched_by), dict(names.calls_need))
            elif cell.is_code:
                for place, statement in enumerate(analyse(cell.source).statements):
                    sources = names.sources(statement.reads | statement.carries)
                    if place > 0 and cell in broken:
                        sources |= {self.lines[-1]}
                    alters = statement.alters | changed_by_calls(statement, functions)
                    line = Line(cell, statement, len(self.lines), sources, alters)
                    self.lines.append(line)
                    names.note(line)
                    _note_function(statement, functions)

    def in_section(self, section: int) -> list[Line]:
        return [line for line in self.lines if line.cell.section == section]

    def building(self, name: str, setter: Line) -> list[Line]:
        """A name's setter, and what goes on with it in that section, as `x.append(1)` does after `x = []`."""
        later = [line for line in self.in_section(setter.cell.section) if line.place > setter.place]
        return [setter, *(line for line in later if name in line.alters)]


def _note_function(statement: Statement, functions: dict[str, ChangingFunction]) -> None:
    """Keep, by name, the functions that change something in place, for as long as they have those names."""
    function = changing_function(statement, functions)
    for name in statement.binds:
        if function:
            functions[name] = function
        else:
            functions.pop(name, None)


def behind(lines: Iterable[Line], stops: Collection[Line] = ()) -> set[Line]:
    """These statements and all that they take values from, looking no further back than any of the `stops`."""
    reached: set[Line] = set()
    pending = list(lines)
    while pending:
        if (line := pending.pop()) not in reached:
            reached.add(line)
            if line not in stops:
                pending += line.sources
    return reached
