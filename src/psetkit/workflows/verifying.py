"""Prove an assignment sound before students see it."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from psetkit.checks.verdicts import Verdict
from psetkit.course import settings
from psetkit.course.folder import Course
from psetkit.course.paired_copies import paired_copies
from psetkit.grading.cells import as_released, reference_cells
from psetkit.grading.execution import execute
from psetkit.grading.judge import judge
from psetkit.grading.ordering import names_tested_by
from psetkit.grading.reference import Reference
from psetkit.grading.solution_files import SolutionFinder, references_of
from psetkit.notebooks.code import analyse
from psetkit.notebooks.generated_cells import LARGEST_EMBEDDED_BYTES
from psetkit.notebooks.masters import Assignment, Master, MasterCell, Role
from psetkit.notebooks.regions import Variant
from psetkit.sandbox.protocol import Job, Step
from psetkit.sandbox.results import Stream
from psetkit.sandbox.runner import Runner
from psetkit.workflows.attachments import unshown_attachments
from psetkit.workflows.costly_faults import faults_cost_points, loses_points
from psetkit.workflows.leaks import leaks, lines_that_answer, shared_lines


@dataclass
class Findings:
    problems: list[str] = field(default_factory=list)
    """Any one of these stops a release."""
    notes: list[str] = field(default_factory=list)
    slips: int = 0
    right_ways: int = 0


def verify(course: Course, assignment: Assignment, runner: Runner) -> Findings:
    findings = Findings(list(_totals(course, assignment)))
    if copies := sorted(paired_copies(course, assignment.name) - assignment.files.keys()):
        findings.notes.append(f"Left out, as a paired copy of a master: {', '.join(copies)}.")
    if not course.settings.course.data_url:
        findings.notes += [
            f"{name} is too large to embed and COURSE has no data_url, so students must upload it themselves."
            for name in course.settings.of(assignment.name).data
            if len(assignment.files[f"data/{name}"]) > LARGEST_EMBEDDED_BYTES
        ]
    supplied = runner.backend.supply(assignment.files)
    references = references_of(assignment, runner)
    findings.problems += SolutionFinder(course, assignment, references).problems()
    for master, reference in zip(assignment.masters, references, strict=True):
        variants = [(cell, variant) for cell in master.cells for variant in cell.variants]
        with ThreadPoolExecutor(runner.jobs + 1) as pool:
            blank = pool.submit(list, _blank(reference, runner, supplied))
            self_checks = pool.submit(list, _self_checks(master, runner, supplied))
            tried = list(pool.map(lambda item, reference=reference: _try_variant(reference, *item), variants))
        faults = list(_faults(reference))
        if course.is_plain and not faults_cost_points(reference):
            findings.notes += [f"{master.name}.ipynb, {fault} It costs no points." for fault in faults]
            faults = []
        problems = [*_rubrics(master, required=not course.is_plain), *faults, *_rebinding(master)]
        problems += [*blank.result(), *self_checks.result(), *leaks(master, reference.key, is_plain=course.is_plain)]
        problems += [problem for problem, _ in tried if problem]
        findings.problems += [f"{master.name}.ipynb, {problem}" for problem in problems]
        findings.notes += [*lines_that_answer(master), *unshown_attachments(master)]
        findings.notes += shared_lines(master, assignment.masters) if course.is_plain else []
        exercised = {name for _, names in tried for name in names}
        if idle := [cell.name for cell in master.questions if cell.checks and cell.name not in exercised]:
            findings.notes.append(f"No slip exercises {', '.join(idle)}.")
        findings.slips += sum(variant.is_slip for _, variant in variants)
        findings.right_ways += sum(not variant.is_slip for _, variant in variants)
    return findings


def _totals(course: Course, assignment: Assignment) -> Iterator[str]:
    stated = course.settings.of(assignment.name)
    cells = [cell for master in assignment.masters for cell in master.questions]
    extra = sum(item.points for cell in cells for item in cell.rubric if item.extra)
    for setting, found in (("points", assignment.points()), ("extra_credit", extra)):
        total = getattr(stated, setting)
        if not course.is_plain and total is not None and not math.isclose(total, found, abs_tol=1e-6):
            yield f"{setting} is {total:g} in {settings.FILE_NAME}, but the cells add up to {found:g}."


def _rubrics(master: Master, *, required: bool) -> Iterator[str]:
    for cell in master.questions:
        total = sum(item.points for item in cell.rubric if not item.extra)
        needed = cell.rubric or (required and cell.role is Role.WRITTEN)
        if needed and not math.isclose(total, cell.points, abs_tol=1e-6):
            yield f"cell {cell.name}: it is worth {cell.points:g} points, but its rubric adds up to {total:g}."


def _faults(reference: Reference) -> Iterator[str]:
    """The reference's errors and failed plain tests. One that fails a judged check has been refused already."""
    yield from reference.errors()
    for cell in reference.execution.cells:
        if loses_points(cell, reference):
            yield f"{cell.title}: the reference solution does not earn all of its points."


def _rebinding(master: Master) -> Iterator[str]:
    """Find checked names that are set again. otter and the closing checklist look only at the notebook's end."""
    checked: dict[str, str] = {}
    for cell in reference_cells(master):
        if cell.master and cell.master.checks:
            checked |= dict.fromkeys(names_tested_by(cell), cell.title)
        elif cell.is_code and cell.role is not Role.TEST:
            for name in sorted(analyse(cell.source).binds & checked.keys()):
                yield f"{cell.title}: it sets `{name}` again after {checked[name]} checked it. Use another name."


def _blank(reference: Reference, runner: Runner, supplied: dict[str, str]) -> Iterator[str]:
    execution = execute(runner, [as_released(cell) for cell in reference.master.cells], supplied)
    for name, verdicts in judge(execution, reference).items():
        if any(verdict.earned or verdict.undecided for verdict in verdicts) and not reference.failed_plain_tests:
            yield f"cell {name}: the blank release does not score a plain zero."


def _self_checks(master: Master, runner: Runner, supplied: dict[str, str]) -> Iterator[str]:
    """Run the solved release as a student would, with its self-checks on."""
    if not master.checks:
        return
    cells = [cell for cell in reference_cells(master) if cell.is_code]
    run = runner.run(Job(tuple(Step(cell.source) for cell in cells), supplied))
    for cell, result in zip(cells, run.steps, strict=True):
        if result and not cell.is_students:
            printed = "".join(output.text for output in result.outputs if isinstance(output, Stream))
            complaints = [line[5:] for line in printed.split("\n") if line.startswith("FIX  ")]
            if result.error and cell.role is Role.TEST:
                complaints.append(f"{result.error.name}: {result.error.message}")
            yield from (f"{cell.title}: the self-check rejects the reference: {text}" for text in complaints)


def _try_variant(reference: Reference, cell: MasterCell, variant: Variant) -> tuple[str | None, list[str]]:
    """What is wrong with how the variant is graded, and the questions on which it loses points."""
    execution = reference.run_variant(cell, variant, whole=not variant.is_slip)
    verdicts = judge(execution, reference)
    lost = {name: [each for each in parts if not each.passed] for name, parts in verdicts.items()}
    lost = {name: parts for name, parts in lost.items() if parts}
    failures = [verdict for parts in lost.values() for verdict in parts]
    subject = f"cell {cell.name}: the {'slip' if variant.is_slip else 'right way'} “{variant.text[:60]}”"
    if not analyse(variant.source).parses:
        return f"{subject} is not valid Python.", []
    if not variant.is_slip:
        return (f"{subject} loses points: {failures[0].reason}" if failures else None), []
    judged = any(each.checks for each in reference.master.cells if each.section == cell.section)
    fault = _fault_of_slip(variant, failures, judged)
    return fault and f"{subject} {fault}", list(lost)


def _fault_of_slip(slip: Variant, failures: list[Verdict], judged: bool) -> str | None:
    hints = {verdict.hint for verdict in failures} - {""}
    if not any(verdict.points and not verdict.undecided for verdict in failures):
        return f"goes to a person: {failures[0].reason}" if failures else "loses no points in its own section."
    if judged and slip.text not in hints:
        return f"does not get its own hint. Its result: {failures[0].reason}"
    if others := hints - {slip.text}:
        return f"cannot be told from the slip “{min(others)[:60]}”."
    return None
