"""Try one further draw of an assignment that has been verified, running only what its numbers can change."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain

from psetkit.checks.comparison.evidence import numbers_in
from psetkit.checks.values import Value
from psetkit.grading.cells import reference_cells, working_cells
from psetkit.grading.excerpts import sections_using
from psetkit.grading.reference import Reference
from psetkit.notebooks.generated_cells import SELF_CHECK_CELL
from psetkit.notebooks.masters import Assignment, Master, Role
from psetkit.notebooks.parameters.values import numbers_of
from psetkit.sandbox.runner import Runner
from psetkit.workflows.authoring.leaks import leaks
from psetkit.workflows.authoring.variant_trials import faults_of_working, try_variant
from psetkit.workflows.authoring.verifying import (
    faults_of_reference,
    only_what_is_needed,
    reference_to_part,
    self_check_faults,
)

AGREEMENT = 1e-6
"""How closely, relative to its size, a parameter must match the answer that has its name."""


@dataclass
class DrawTrial:
    """What trying one further draw has shown."""

    faults: list[str] = field(default_factory=list)
    """What shows that the master is wrong for numbers that it allows."""
    coincidences: list[str] = field(default_factory=list)
    """What makes just this draw unfit: it hides a slip, or an answer happens to be in the text."""
    sections: set[tuple[str, int]] = field(default_factory=set)
    """Those that were tried, each with its master's name."""


def try_draw(drawn: Assignment, verified: Assignment, runner: Runner) -> DrawTrial:
    """Try the sections in which a draw differs from the assignment that was verified."""
    return try_references(drawn, verified, references_to_changes(drawn, verified, runner))


def references_to_changes(drawn: Assignment, verified: Assignment, runner: Runner) -> list[Reference]:
    """Run the solution of the sections that the draw's numbers reach, in each master that has any."""
    supplied = runner.backend.supply(drawn.files)
    return [
        reference_to_part(master, only_what_is_needed(master, sections, sections), runner, supplied)
        for master, known in zip(drawn.masters, verified.masters, strict=True)
        if (sections := _changed_sections(master, known))
    ]


def try_references(drawn: Assignment, verified: Assignment, references: Sequence[Reference]) -> DrawTrial:
    """Try a draw whose changed sections have been run already, by `references_to_changes`."""
    trial, by_name = DrawTrial(), {each.master.name: each for each in references}
    for master, known in zip(drawn.masters, verified.masters, strict=True):
        if reference := by_name.get(master.name):
            sections = _changed_sections(master, known)
            faults, coincidences = _try_sections(reference, sections)
            faults += misquoted_results(drawn, reference)
            trial.faults += [f"{master.name}.ipynb, {each}" for each in dict.fromkeys(faults)]
            trial.coincidences += [f"{master.name}.ipynb, {each}" for each in coincidences]
            trial.sections |= {(master.name, section) for section in sections}
    return trial


def _changed_sections(master: Master, known: Master) -> set[int]:
    """The sections whose code differs, or that take a value from code that does, such as the data loader's."""
    sections, versions = set(), (reference_cells(master), working_cells(master))
    code, known_code = ([cell for cell in each.cells if cell.is_code] for each in (master, known))
    for cell, other in zip(code, known_code, strict=True):
        if cell.source != other.source and cell.id != SELF_CHECK_CELL:
            users = set().union(*(sections_using(cells, cell.id, itself=False) for cells in versions))
            sections |= users | ({cell.section} if cell.is_answer or cell.role is Role.TEST else set())
    return sections


def _try_sections(reference: Reference, sections: set[int]) -> tuple[list[str], list[str]]:
    """The faults and the coincidences in these sections.

    Each variant is judged in its own section alone. Follow-through and lax checks are left to the draws in use.
    """
    master, runner = reference.master, reference.runner
    if faults := [*faults_of_reference(reference), *(fault for _, fault in reference.faults)]:
        return faults, []
    every = {cell.section for cell in master.cells}
    variants = [(cell, each) for cell in master.cells if cell.section in sections for each in cell.variants]
    with ThreadPoolExecutor(runner.jobs + 1) as pool:
        proofs = [self_check_faults(master, runner, reference.supplied)]
        proofs += [faults_of_working(reference, section) for section in sorted(sections)]
        disproofs: Iterator[list[str]] = pool.map(list, proofs)
        trials = list(
            pool.map(lambda item: try_variant(reference, item[0], item[1], every - {item[0].section}), variants)
        )
    coincidences = [each for trial in trials for each in trial.coincidences]
    faults = [*chain.from_iterable(disproofs), *(each for trial in trials for each in trial.problems)]
    return [each for each in faults if each not in coincidences], [*coincidences, *leaks(master, reference.key)]


def misquoted_results(assignment: Assignment, reference: Reference) -> Iterator[str]:
    """Find parameters that have a checked answer's name but not its value. The text quotes them as that answer."""
    given = assignment.numbers.given.get(reference.master.name) if assignment.numbers else None
    for check in reference.master.checks:
        if given and isinstance(check, Value) and check.expression in given.values:
            declared = list(numbers_of(given.values[check.expression]))
            solved = numbers_in(reference.key.of(check)[0].get("value"))
            pairs = zip(declared, solved, strict=False)
            agree = all(math.isclose(*pair, rel_tol=AGREEMENT, abs_tol=1e-12) for pair in pairs)
            if solved and not (agree and len(declared) == len(solved)):
                yield (
                    f"cell {reference.master.test_of(check).name}: the solution's `{check.expression}` is "
                    f"{', '.join(f'{each:.7g}' for each in solved[:4])}, but the parameter of that name is "
                    f"{', '.join(f'{each:.7g}' for each in declared[:4])}. Correct one, or rename the parameter."
                )
