"""Grade a master's own slips and right ways as students' answers, each through the rest of its assignment."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from psetkit.checks.verdicts import Outcome, Verdict
from psetkit.grading.derivation import Derivation
from psetkit.grading.execution import Execution
from psetkit.grading.judge import against_key, judge
from psetkit.grading.mistakes import Mistakes
from psetkit.grading.reference import Reference, errors_in
from psetkit.notebooks.code import analyse
from psetkit.notebooks.masters import MasterCell
from psetkit.notebooks.regions import Variant

_QUOTED = 60
"""How many characters of a variant's text name it in a message."""


@dataclass
class VariantTrial:
    """What grading one slip or right way has shown."""

    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    exercised: list[str] = field(default_factory=list)
    """The questions on which a slip loses points."""
    coincidences: list[str] = field(default_factory=list)
    """Those of the problems that other numbers might not have: the slip is not told from right, or from another."""


def try_variant(reference: Reference, cell: MasterCell, variant: Variant, left_out: Collection[int]) -> VariantTrial:
    """Grade a variant in its own section and the later ones that use it, apart from those that are `left_out`."""
    master = reference.master
    subject = f"cell {cell.name}: the {'slip' if variant.is_slip else 'right way'} “{variant.text[:_QUOTED]}”"
    if not analyse(variant.source).parses:
        return VariantTrial([f"{subject} is not valid Python."])
    sections = reference.sections_after(cell, variant).difference(left_out)
    execution = reference.excerpt(sections, {cell: variant.source})
    verdicts = judge(execution, reference)
    lost = {
        master.cells[master.position_by_name[name]]: missed
        for name, parts in verdicts.items()
        if (missed := [each for each in parts if not each.passed])
    }
    lost = {test: missed for test, missed in lost.items() if test.section in sections}
    if not variant.is_slip:
        return VariantTrial([f"{subject} loses points: {missed[0].reason}" for missed in lost.values()][:1])
    own = {test: missed for test, missed in lost.items() if test.section == cell.section}
    trial = VariantTrial(exercised=[test.name for test in own])
    is_judged = any(each.checks for each in master.cells if each.section == cell.section)
    if fault := _fault_of_slip(variant, [each for missed in own.values() for each in missed], is_judged):
        trial.coincidences.append(f"{subject} {fault}")
        trial.problems += trial.coincidences
    for test, missed in lost.items():
        if test in own or not (test.checks or master.follows_plain_tests) or _is_degenerate(execution, reference, test):
            continue
        if charged := [each for each in missed if each.outcome is Outcome.FAILED and each.points]:
            trial.problems.append(f"{subject} is charged again in {test.name}: {charged[0].reason}")
        else:
            trial.notes.append(f"{subject} would send {test.name} to a person.")
    return trial


def _is_degenerate(execution: Execution, reference: Reference, test: MasterCell) -> bool:
    """Whether a later question is worked from a placeholder, such as a slip that types 0. Nothing follows from one."""
    mistakes = Mistakes(execution, reference.derivation, reference.comparer, against_key(execution, reference.comparer))
    return any(mistakes.uses_a_placeholder(each) for each in mistakes.student.criteria if each.test is test)


def _fault_of_slip(slip: Variant, failures: list[Verdict], is_judged: bool) -> str | None:
    """Why a slip is not caught as it should be, with its own hint alone; None if it is."""
    hints = {verdict.hint for verdict in failures} - {""}
    if not any(verdict.points and not verdict.undecided for verdict in failures):
        return f"goes to a person: {failures[0].reason}" if failures else "loses no points in its own section."
    if is_judged and slip.text not in hints:
        return f"does not get its own hint. Its result: {failures[0].reason}"
    if others := hints - {slip.text}:
        return f"cannot be told from the slip “{min(others)[:_QUOTED]}”."
    return None


def unearned_by_loans(reference: Reference, section: int) -> Iterator[str]:
    """Show that the right earlier answers, lent to a blank or wrong answer in this section, earn it nothing."""
    master, solution = reference.master, reference.derivation.solution
    criteria = [each for each in solution.criteria if each.test.section == section]
    criteria = [each for each in criteria if each.check or master.follows_plain_tests]
    earlier = {variable for each in criteria for variable in solution.basis(each).every if variable.section < section}
    judged_in = {each.test.section for variable in earlier for each in reference.derivation.judges[variable]}
    answers = [cell for cell in master.cells if cell.section == section and cell.is_answer and cell.is_code]
    cases = {"a blank answer": {cell: cell.released for cell in answers}}
    for cell in answers:
        if slip := next((each for each in cell.variants if each.is_slip and analyse(each.source).parses), None):
            cases[f"the slip “{slip.text[:_QUOTED]}”"] = {cell: slip.source}
    for name, changes in cases.items() if earlier else ():
        execution = reference.excerpt({section} | judged_in, changes)
        derivation, before = Derivation(execution.cells, solution.criteria), against_key(execution, reference.comparer)
        loan = {variable: derivation.line_of[variable] for variable in earlier}
        for criterion, outcomes in reference.lender.outcomes(execution, derivation.flow, loan, criteria).items():
            if (outcomes or []).count(Outcome.PASSED) > sum(each.passed for each in before[criterion.id]):
                yield f"cell {criterion.test.name}: follow-through would give points to {name}."


def faults_of_working(reference: Reference, section: int) -> Iterator[str]:
    """Find where a section's working, on the right earlier answers, does not come to the solution's results."""
    if not any(cell.working for cell in reference.master.cells if cell.section == section):
        return
    execution = reference.run_working(section)
    if errors := [error for error in errors_in(execution) if error not in set(reference.errors())]:
        yield f"in the working, {errors[0]}"
        return
    for check in reference.master.checks:
        test = reference.master.test_of(check)
        if test.section == section:
            verdicts = reference.comparer.judge(check, execution.evidence(check))
            if failed := [each for each in verdicts if not each.passed]:
                yield f"cell {test.name}: the working does not come to the solution's answer: {failed[0].reason}"
