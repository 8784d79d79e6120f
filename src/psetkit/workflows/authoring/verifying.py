"""Prove an assignment sound before students see it."""

import math
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import chain

from psetkit.course import settings
from psetkit.course.folder import Course
from psetkit.course.paired_copies import paired_copies
from psetkit.errors import PsetkitError, did_you_mean, quantity
from psetkit.grading.answer_values import AnswerValues
from psetkit.grading.cells import as_released, reference_cells, working_cells
from psetkit.grading.excerpts import needed_by, sections_using
from psetkit.grading.execution import execute
from psetkit.grading.judge import judge
from psetkit.grading.ordering import names_tested_by
from psetkit.grading.reference import Reference
from psetkit.grading.solution_files import SolutionFinder
from psetkit.notebooks.cell_faults import CellFault
from psetkit.notebooks.code import analyse
from psetkit.notebooks.generated_cells import LARGEST_EMBEDDED_BYTES
from psetkit.notebooks.masters import Assignment, Master, Role
from psetkit.sandbox.protocol import Job, Step
from psetkit.sandbox.results import Stream
from psetkit.sandbox.runner import Runner
from psetkit.workflows.authoring.attachments import unshown_attachments
from psetkit.workflows.authoring.costly_faults import faults_cost_points
from psetkit.workflows.authoring.lax_checks import Laxity, laxities
from psetkit.workflows.authoring.leaks import leaks, lines_that_answer, shared_lines, values_told
from psetkit.workflows.authoring.variant_trials import faults_of_working, try_variant, unearned_by_loans

_TOTALS_AGREE_TO = 1e-6
"""In points. An author may write a third as 0.3333333."""
_COMPLAINT = "FIX  "
"""How a self-check starts a line about something wrong."""
_NAME_CELL = "if hasattr(get_ipython(), 'self_checks'): get_ipython().self_checks.running_cell = {!r}"


@dataclass
class Findings:
    """What verifying an assignment has found, and how much it tried."""

    problems: list[str] = field(default_factory=list)
    """Any one of these stops a release."""
    notes: list[str] = field(default_factory=list)
    slips: int = 0
    right_ways: int = 0
    lax_checks: int = 0
    """How many let some generic wrong answer pass."""
    hidden_slips: dict[str, tuple[str, int]] = field(default_factory=dict)
    """The problems that other numbers might not have, each with its master's name and its section."""
    draws: int = 0
    """How many further draws of the parameters have passed."""

    def excuse(self, hidden_slips: Sequence[str], reason: str) -> None:
        """Turn the problems of slips that these numbers hide into one note."""
        if not hidden_slips:
            return
        first, *others = hidden_slips
        self.problems = [each for each in self.problems if each not in hidden_slips]
        self.slips -= len(hidden_slips)
        likewise = f" The same goes for {quantity(len(others), 'other slip')}." if others else ""
        self.notes.append(f"{first} {reason}{likewise}")


def verify(course: Course, assignment: Assignment, runner: Runner, faults: Sequence[CellFault] = ()) -> Findings:
    """Find every problem. The `faults` are those of cells that were set aside when it was loaded."""
    findings = Findings([*(fault.text for fault in faults), *_totals(course, assignment)])
    if copies := sorted(paired_copies(course, assignment.name) - assignment.files.keys()):
        findings.notes.append(f"Left out, as a paired copy of a master: {', '.join(copies)}.")
    if not course.settings.course.data_url:
        findings.notes += [
            f"{name} is too large to embed and COURSE has no data_url, so students must upload it themselves."
            for name in course.settings.of(assignment.name).data
            if len(assignment.files[f"data/{name}"]) > LARGEST_EMBEDDED_BYTES
        ]
    supplied = runner.backend.supply(assignment.files)
    with ThreadPoolExecutor(1) as pool:
        # It needs no key, so it runs beside the reference.
        for master in assignment.masters:
            pool.submit(list, self_check_faults(master, runner, supplied))
        references = [Reference(master, runner, supplied, must_be_sound=False) for master in assignment.masters]
    findings.problems += SolutionFinder(course, assignment, references).problems()
    values = AnswerValues(assignment.masters, {each.master: each.key for each in references})
    for reference in references:
        master = reference.master
        findings.problems += [f"{master.name}.ipynb, {problem}" for problem in values_told(master, values)]
        _verify_sections(course, reference, {cell.section for cell in master.cells}, faults, findings)
        findings.notes += [*lines_that_answer(master), *unshown_attachments(master)]
        findings.notes += _unworded(master)
        findings.notes += shared_lines(master, assignment.masters) if course.is_plain else []
    return findings


def verify_question(
    course: Course, assignment: Assignment, runner: Runner, name: str, faults: Sequence[CellFault] = ()
) -> Findings:
    """Verify the section that holds a cell, running only what it needs and the sections that use it."""
    homes = [master for master in assignment.masters if name in master.position_by_name]
    if not homes:
        known = [cell.name for master in assignment.masters for cell in master.questions]
        raise PsetkitError(f"There is no cell with the id {name}.{did_you_mean(name, known)}")
    findings, supplied = Findings(), runner.backend.supply(assignment.files)
    for master in homes:
        section = master.cells[master.position_by_name[name]].section
        own = {(master.name, cell.name) for cell in master.cells if cell.section == section}
        findings.problems += [fault.text for fault in faults if (fault.notebook, fault.cell) in own]
        reference = reference_to_part(master, _around(master, section), runner, supplied)
        _verify_sections(course, reference, {section}, faults, findings)
        values = AnswerValues(assignment.masters, {master: reference.key})
        findings.problems += [f"{master.name}.ipynb, {problem}" for problem in values_told(master, values, {section})]
    # Numbers that are out, or own values that break a condition, may hide a slip. Only further draws can tell.
    if assignment.numbers and (assignment.numbers.draw.label or assignment.numbers.unmet):
        reason = "These numbers may be the cause. Verify without --question to try others."
        findings.excuse(list(findings.hidden_slips), reason)
    return findings


def reference_to_part(master: Master, part: Master, runner: Runner, supplied: dict[str, str]) -> Reference:
    """Run a part of a master; or the whole, if the part fails, since it may need a cell in a way that no name shows."""
    reference = Reference(part, runner, supplied, must_be_sound=False)
    if reference.faults or any(faults_of_reference(reference)):
        return Reference(master, runner, supplied, must_be_sound=False)
    return reference


def _around(master: Master, section: int) -> Master:
    """The master with only one section, those that use it, and those that they need."""
    sections = {section}
    for cells in (working_cells(master), reference_cells(master)):
        sections = sections.union(*(sections_using(cells, cell.id) for cell in cells if cell.section == section))
    return only_what_is_needed(master, sections, with_variants_of={section})


def only_what_is_needed(master: Master, sections: set[int], with_variants_of: set[int]) -> Master:
    """The master with only these sections, and what their solutions, working and some variants need."""
    varied = [cell for cell in master.cells if cell.section in with_variants_of]
    changes = [{cell: each.source} for cell in varied for each in cell.variants]
    versions = [working_cells(master), *(reference_cells(master, change) for change in ({}, *changes))]
    while True:
        needed = set().union(*(needed_by(cells, sections) for cells in versions))
        # An earlier answer comes with its checks, which follow-through needs.
        if sections >= (more := {cell.section for cell in master.cells if cell.id in needed and cell.is_answer}):
            return replace(master, cells=tuple(cell for cell in master.cells if cell.id in needed))
        sections = sections | more


def _verify_sections(
    course: Course, reference: Reference, sections: set[int], faults: Sequence[CellFault], findings: Findings
) -> None:
    """Run every proof on these sections of one master, and add what they show to the findings."""
    master, runner = reference.master, reference.runner
    set_aside = {fault.cell for fault in faults if fault.notebook == master.name}
    unfit = {test for test, _ in reference.faults}
    unsound = {cell.section for cell in master.questions if cell.name in set_aside or cell.id in unfit}
    sound = sorted(sections - unsound)
    variants = [(cell, variant) for cell in master.cells if cell.section in sound for variant in cell.variants]
    with ThreadPoolExecutor(runner.jobs + 1) as pool:
        proofs = [_blank(reference, unsound), self_check_faults(master, runner, reference.supplied, unsound)]
        proofs += [proof(reference, section) for section in sound for proof in (faults_of_working, unearned_by_loans)]
        disproofs: Iterator[list[str]] = pool.map(list, proofs)
        lax = pool.map(lambda section: list(laxities(reference, section)), sound)
        trials = list(pool.map(lambda item: try_variant(reference, item[0], item[1], unsound), variants))
    errors = list(faults_of_reference(reference))
    if course.is_plain and not faults_cost_points(reference):
        findings.notes += [f"{master.name}.ipynb, {error} It costs no points." for error in errors]
        errors = []
    problems = [*_rubrics(master, set_aside, required=not course.is_plain), *errors]
    problems += [*(fault for _, fault in reference.faults), *_rebinding(master), *chain.from_iterable(disproofs)]
    problems += leaks(master, reference.key, is_plain=course.is_plain)
    problems += [problem for trial in trials for problem in trial.problems]
    notes = [note for trial in trials for note in trial.notes]
    notes += [
        f"cell {cell.name}: {caution}"
        for cell in master.questions
        if cell.section in sound
        for check in cell.checks
        for caution in check.cautions(reference.key.of(check))
    ]
    for laxity in chain.from_iterable(lax):
        (problems if laxity.catches_none else notes).append(_about(laxity, master))
        findings.lax_checks += 1
    findings.problems += [f"{master.name}.ipynb, {problem}" for problem in dict.fromkeys(problems)]
    findings.notes += [f"{master.name}.ipynb, {note}" for note in notes]
    for (cell, _), trial in zip(variants, trials, strict=True):
        findings.hidden_slips |= {
            f"{master.name}.ipynb, {each}": (master.name, cell.section) for each in trial.coincidences
        }
    exercised = {name for trial in trials for name in trial.exercised}
    judged = [cell for cell in master.questions if cell.checks and cell.section in sound]
    if idle := [cell.name for cell in judged if cell.name not in exercised]:
        findings.notes.append(f"No slip exercises {', '.join(idle)}.")
    findings.slips += sum(variant.is_slip for _, variant in variants)
    findings.right_ways += sum(not variant.is_slip for _, variant in variants)


def _about(laxity: Laxity, master: Master) -> str:
    """Tell the author which wrong answers a check lets pass, and what to do."""
    return (
        f"cell {master.test_of(laxity.check).name}: `{laxity.name}` still passes when it is "
        f"{' or '.join(laxity.kinds)}. Tighten the check, or if such an answer is right, give it "
        f"forgives={laxity.kinds}."
    )


def _totals(course: Course, assignment: Assignment) -> Iterator[str]:
    """Find the totals in the settings that the cells do not add up to."""
    stated = course.settings.of(assignment.name)
    cells = [cell for master in assignment.masters for cell in master.questions]
    extra = sum(item.points for cell in cells for item in cell.rubric if item.extra)
    for setting, found in (("points", assignment.points()), ("extra_credit", extra)):
        total = getattr(stated, setting)
        if not course.is_plain and total is not None and not math.isclose(total, found, abs_tol=_TOTALS_AGREE_TO):
            yield f"{setting} is {total:g} in {settings.FILE_NAME}, but the cells add up to {found:g}."


def _rubrics(master: Master, set_aside: set[str], *, required: bool) -> Iterator[str]:
    """Find the rubrics that do not add up to their question's points."""
    for cell in (each for each in master.questions if each.name not in set_aside):
        total = sum(item.points for item in cell.rubric if not item.extra)
        needed = cell.rubric or (required and cell.role is Role.WRITTEN)
        if needed and not math.isclose(total, cell.points, abs_tol=_TOTALS_AGREE_TO):
            yield f"cell {cell.name}: it is worth {cell.points:g} points, but its rubric adds up to {total:g}."


def _unworded(master: Master) -> Iterator[str]:
    """Note the rubric items that give a student no reason for missing them."""
    bare = [cell.name for cell in master.questions if not all(item.missed or item.extra for item in cell.rubric)]
    if bare:
        yield (
            f"Some rubric items of {', '.join(bare)} have no `missed:` line, "
            "so markers must write a reason for each student who misses one."
        )


def faults_of_reference(reference: Reference) -> Iterator[str]:
    """The reference's errors and failed plain tests."""
    yield from reference.errors()
    for cell in reference.execution.cells:
        if cell.id in reference.failed_plain_tests:
            yield f"{cell.name_for_author}: the reference solution does not earn all of its points."


def _rebinding(master: Master) -> Iterator[str]:
    """Find checked names that are set again. otter and the closing checklist look only at the notebook's end."""
    checked: dict[str, str] = {}
    for cell in reference_cells(master):
        if cell.master and cell.master.checks:
            checked |= dict.fromkeys(names_tested_by(cell), cell.name_for_author)
        elif cell.is_code and cell.role is not Role.TEST:
            for name in sorted(analyse(cell.source).binds & checked.keys()):
                fault = f"it sets `{name}` again after {checked[name]} checked it"
                yield f"{cell.name_for_author}: {fault}. Use another name."


def _blank(reference: Reference, unsound: Collection[int]) -> Iterator[str]:
    """Find the questions on which the untouched release earns something, or goes to a person."""
    master = reference.master
    execution = execute(reference.runner, [as_released(cell) for cell in master.cells], reference.supplied)
    for name, verdicts in judge(execution, reference).items():
        is_sound = master.cells[master.position_by_name[name]].section not in unsound
        # A plain test may give part of its points for what the stub already does, as nbgrader would.
        scored = verdicts if master.cells[master.position_by_name[name]].checks else verdicts[-1:]
        if is_sound and any(each.earned or each.undecided for each in scored) and not reference.failed_plain_tests:
            yield f"cell {name}: the blank release does not score a plain zero."


def self_check_faults(
    master: Master, runner: Runner, supplied: dict[str, str], unsound: Collection[int] = ()
) -> Iterator[str]:
    """Run the solved release as a student would, with its self-checks on."""
    if not master.checks:
        return
    cells = [cell for cell in reference_cells(master) if cell.is_code]
    # As Colab does, name each cell: two questions may draw their figures with the same code.
    steps = [Step(source) for cell in cells for source in (_NAME_CELL.format(f"own-{cell.id}"), cell.source)]
    run = runner.run(Job(tuple(steps), supplied))
    for cell, result in zip(cells, run.steps[1::2], strict=True):
        if result and not cell.is_students and cell.section not in unsound:
            printed = "".join(output.text for output in result.outputs if isinstance(output, Stream))
            complaints = [line.removeprefix(_COMPLAINT) for line in printed.split("\n") if line.startswith(_COMPLAINT)]
            if result.error and cell.role is Role.TEST:
                complaints.append(f"{result.error.name}: {result.error.message}")
            yield from (f"{cell.name_for_author}: the self-check rejects the reference: {text}" for text in complaints)
