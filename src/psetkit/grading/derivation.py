"""Which answer each check is about, and which earlier answers a notebook works it from."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

from psetkit.checks.base import FIGURES, Check, Probe, names_in
from psetkit.grading.cells import Cell, reference_cells, working_cells
from psetkit.grading.flow import Flow, Line, Names, behind
from psetkit.notebooks.code import analyse
from psetkit.notebooks.masters import Master, MasterCell, Role


@dataclass(frozen=True, order=True)
class Variable:
    """A name, as one section sets it."""

    section: int
    name: str


@dataclass(frozen=True, eq=False)
class Criterion:
    """A check, or a plain test cell."""

    id: str
    test: MasterCell
    check: Check | None
    reads: frozenset[str]
    """The student's names that it looks at."""
    subjects: tuple[Variable, ...]
    """Those of them that it is there to judge. A figure has none."""

    @property
    def is_figure(self) -> bool:
        return self.check is not None and FIGURES in self.check.probes()


@dataclass(frozen=True)
class Basis:
    """What one notebook works a criterion's answer from."""

    nearest: frozenset[Variable]
    """The answers that it uses itself."""
    every: frozenset[Variable]
    """Those, and the ones that they are worked from in turn."""
    working: frozenset[Line]
    """The statements between it and the nearest answers, its own included."""


def criteria_of(master: Master) -> list[Criterion]:
    """A master's criteria, in its order. A name is the subject of the first criterion that reads it."""
    flow, criteria = Flow(reference_cells(master)), []
    judged: set[Variable] = set()
    for test in (cell for cell in master.cells if cell.role is Role.TEST):
        for check in test.checks or (None,):
            if check and not check.probes():
                continue
            reads = names_read(check.probes()) if check else analyse(test.source).needs
            variables = _answers_among(reads, flow.at_test[test.id], test.section)
            named = [each for each in variables if check and each.name == check.expression]
            # A plain test may assert something of each name in turn, so none of its question's is lent to it.
            latest = variables[-1:] if check else [each for each in variables if each.section == variables[-1].section]
            subjects = named or [each for each in variables if each not in judged] or latest
            judged.update(subjects)
            criteria.append(Criterion(check.id if check else test.id, test, check, reads, tuple(subjects)))
    return criteria


def _answers_among(reads: frozenset[str], names: Names, section: int) -> list[Variable]:
    """Those of the names that students set, in that order.

    If the section sets none, those that it changes in place count.
    """
    setters = {name: line for name in reads if (line := names.set_by.get(name)) and line.is_work}
    if not any(line.cell.section == section for line in setters.values()):
        setters = {name: line for name in reads if (line := names.setter(name, section)) and line.is_work}
    in_order = sorted(setters, key=lambda name: (setters[name].place, name))
    return [Variable(setters[name].cell.section, name) for name in in_order]


def names_read(probes: Iterable[Probe]) -> frozenset[str]:
    """The notebook's names that these probes look at."""
    return frozenset(name for probe in probes if probe != FIGURES for name in names_in(probe.expression))


class Derivation:
    """How one notebook, the reference or a student's, gets from each answer to the next."""

    def __init__(
        self, cells: list[Cell], criteria: list[Criterion], *, is_reference: bool = False, broken: Collection[Cell] = ()
    ) -> None:
        self.flow, self._is_reference = Flow(cells, broken), is_reference
        self.criteria = [each for each in criteria if each.test.id in self.flow.at_test]
        self.line_of: dict[Variable, Line] = {}
        """The statement that sets each answer that the notebook has."""
        for criterion in self.criteria:
            for subject in criterion.subjects:
                setter = self.flow.at_test[criterion.test.id].setter(subject.name, subject.section)
                if setter and setter.cell.is_students:
                    self.line_of.setdefault(subject, setter)
        self._bases: dict[Criterion, Basis] = {}

    def basis(self, criterion: Criterion) -> Basis:
        """What this notebook works a criterion's answer from."""
        if criterion not in self._bases:
            own = {self.line_of[each] for each in criterion.subjects if each in self.line_of}
            others = set(self.line_of.values()) - own
            start = self._start(criterion, others)
            near = behind(start, others)
            self._bases[criterion] = Basis(
                self._answers(near - own), self._answers(behind(start) - own), frozenset(near - others)
            )
        return self._bases[criterion]

    def needed(self, criterion: Criterion, given: Collection[Variable]) -> set[Line]:
        """The statements that have to run for its answer, once these earlier answers are given."""
        stops = {self.line_of[each] for each in given}
        return behind(self._start(criterion, set(self.line_of.values())), stops) - stops

    def _start(self, criterion: Criterion, answers: set[Line]) -> set[Line]:
        """The statements that a criterion looks at directly. For a figure, that is most of its section."""
        names = criterion.reads
        if self._is_reference and criterion.check:
            names |= names_read(criterion.check.key_probes())
        start = set(self.flow.at_test[criterion.test.id].sources(names))
        if criterion.is_figure:
            work = [line for line in self.flow.in_section(criterion.test.section) if line.is_work]
            start |= {line for line in work if line not in answers and not line.statement.python.startswith("print(")}
        return start

    def _answers(self, lines: set[Line]) -> frozenset[Variable]:
        """The answers that these statements set."""
        return frozenset(variable for variable, line in self.line_of.items() if line in lines)


class MasterDerivation:
    """A master's criteria, and how its solution and its working derive them."""

    def __init__(self, master: Master) -> None:
        self.master, self.criteria = master, criteria_of(master)
        self.judges: dict[Variable, list[Criterion]] = {}
        for criterion in self.criteria:
            for subject in criterion.subjects:
                self.judges.setdefault(subject, []).append(criterion)

    @cached_property
    def solution(self) -> Derivation:
        return Derivation(reference_cells(self.master), self.criteria, is_reference=True)

    @cached_property
    def working(self) -> Derivation:
        return Derivation(working_cells(self.master), self.criteria, is_reference=True)

    def declared(self, criterion: Criterion) -> set[Variable]:
        """The answers that its `follows=` names."""
        names = criterion.check.follows if criterion.check else ()
        return {each for each in self.judges if each.name in names and each.section <= criterion.test.section}

    def rests_on(self, criterion: Criterion) -> set[Variable]:
        """Every earlier answer from which the author works it."""
        return self.declared(criterion) | self.working.basis(criterion).every

    def value_check(self, variable: Variable) -> Check | None:
        """The check of the name itself, whose evidence holds the whole answer."""
        checks = (criterion.check for criterion in self.judges[variable])
        return next((check for check in checks if check and check.expression == variable.name), None)
