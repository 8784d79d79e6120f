"""Compare a student's evidence with the answer key. This runs in the grader, outside every sandbox."""

import re
from dataclasses import replace

from psetkit.checks.base import Check, sentence
from psetkit.checks.reasons import error_name
from psetkit.checks.verdicts import Outcome, Verdict
from psetkit.grading.carrying import Accepted, Carrier
from psetkit.grading.cells import Cell, capitalised
from psetkit.grading.execution import NOT_REACHED, Execution, describe_limit
from psetkit.grading.follow_through import follow_through
from psetkit.grading.key import Comparer, Key, NamedSlip
from psetkit.grading.ordering import names_tested_by
from psetkit.grading.plain_tests import judge_plain_test
from psetkit.grading.reference import Reference
from psetkit.grading.result import NO_ANSWER
from psetkit.notebooks.code import analyse, through_calls
from psetkit.notebooks.masters import Role
from psetkit.sandbox.colab import InputNotAvailable
from psetkit.sandbox.results import StepResult

MOST_SUSPECT_NAMES = 3
"""Of a cell's names that nothing defines, how many its NameError may be said to be about."""
MOST_CAUSES = 2
"""How many of the cells that went wrong before a failure its reason names."""


def judge(execution: Execution, source: Reference | Key, accepted: Accepted | None = None) -> dict[str, list[Verdict]]:
    """The verdicts of each test cell that the execution holds, by the cell's name.

    A bare key gives no follow-through, which needs the reference to be run again. Grading for the record passes
    what is `accepted`, if only nothing, and gets a miss on each failed part.
    """
    reference = source if isinstance(source, Reference) else None
    comparer = source.comparer if isinstance(source, Reference) else Comparer(source)
    checks = [check for test in execution.tests.values() if test.master for check in test.master.checks]
    by_check = against_key(execution, comparer)
    # A slip is known by all that it spoils, of which follow-through may give some back.
    spoilt = {check.id: check for check in checks if _fails(by_check[check.id])}
    if reference and accepted is not None:
        by_check = reference.misses.added_to(by_check, execution)
    if reference and accepted and any(accepted.values()):
        by_check = Carrier(execution, reference, by_check, accepted).verdicts()
    elif reference:
        by_check = follow_through(execution, reference, by_check)
    failed = {check.id: check for check in checks if _fails(by_check[check.id])}
    attempted = {cell.section for cell in execution.cells if cell.is_students and cell.is_code and not cell.untouched}
    for section in attempted & {execution.tests[check.test_id].section for check in failed.values()}:
        slips = reference.slips(section) if reference else comparer.key.slips.get(section, [])
        for slip in slips_made(slips, spoilt | failed, execution, comparer):
            if verdicts := next((by_check[each] for each in slip.evidence if each in failed), None):
                _add_hint(verdicts, slip.hint)
    results = {}
    for test in execution.tests.values():
        assert test.master
        if test.master.checks:
            verdicts = [verdict for check in test.master.checks for verdict in by_check[check.id]]
        else:
            verdicts = by_check[test.id]
        if all(each.outcome is Outcome.FAILED for each in verdicts) and is_unanswered(test, execution):
            results[test.master.name] = [replace(each, reason=NO_ANSWER, hint="") for each in verdicts]
        else:
            results[test.master.name] = unless_corrected(_with_cause(verdicts, test, execution), test, execution)
    return results


def against_key(execution: Execution, comparer: Comparer) -> dict[str, list[Verdict]]:
    """The verdicts of each check and each plain test cell, by its id, before any follow-through."""
    verdicts: dict[str, list[Verdict]] = {}
    for test in execution.tests.values():
        assert test.master
        verdicts |= {check.id: _judge_check(check, execution, comparer) for check in test.master.checks}
        if not test.master.checks:
            verdicts[test.id] = _judge_plain(test, execution, comparer.key)
    return verdicts


def _fails(verdicts: list[Verdict]) -> bool:
    return any(each.outcome is Outcome.FAILED for each in verdicts)


def _add_hint(verdicts: list[Verdict], hint: str) -> None:
    """Give the first failed part a hint, unless it has one."""
    place = next(place for place, verdict in enumerate(verdicts) if verdict.outcome is Outcome.FAILED)
    verdicts[place] = replace(verdicts[place], hint=verdicts[place].hint or hint)


def _judge_check(check: Check, execution: Execution, comparer: Comparer) -> list[Verdict]:
    """One check's verdicts against the key. If it was not reached, or judging breaks, a person decides."""
    evidence = execution.evidence(check)
    if NOT_REACHED in evidence:
        reason = sentence(check.title, "was not reached, because too many cells before it ran away")
        return [Verdict(check.title, check.points or 0.0, Outcome.NEEDS_PERSON, reason)]
    try:
        verdicts = comparer.judge(check, evidence)
    except Exception as error:
        reason = f"The grader could not judge {check.title} ({type(error).__name__})."
        return [Verdict(check.title, check.points or 0.0, Outcome.GRADER_FAILED, reason)]
    return [replace(verdict, given="") if verdict.passed else verdict for verdict in verdicts]


def slips_made(
    slips: list[NamedSlip], failed: dict[str, Check], execution: Execution, comparer: Comparer
) -> list[NamedSlip]:
    """The slips whose every failure the student shares, less any that is only a part of another."""
    made = [
        slip
        for slip in slips
        # A missing answer says nothing about why it is missing.
        if any(each.get("problem") != "missing" for evidence in slip.evidence.values() for each in evidence)
        and slip.evidence.keys() <= failed.keys()
        and all(comparer.resembles(failed[each], execution.evidence(failed[each]), slip) for each in slip.evidence)
    ]
    return [slip for slip in made if not any(slip.evidence.keys() < other.evidence.keys() for other in made)]


def _judge_plain(test: Cell, execution: Execution, key: Key) -> list[Verdict]:
    """A plain test's verdicts. A failure that the reference shares is left to a person."""
    assert test.master
    verdicts = judge_plain_test(test.master, execution.results[test])
    if test.id not in key.failed_plain_tests:
        return verdicts
    reason = "The reference solution fails this test here too, so the fault may not be the student's."
    return [each if each.passed else replace(each, outcome=Outcome.GRADER_FAILED, reason=reason) for each in verdicts]


def is_unanswered(test: Cell, execution: Execution) -> bool:
    """Whether its answer cells are as they were handed out, and no code of the student's may answer it instead."""
    if not any(cell.untouched and cell.is_code and cell.section == test.section for cell in execution.cells):
        return False
    tested = names_tested_by(test)
    written = [
        cell
        for cell in execution.cells
        if cell.is_code and cell.is_students and not cell.untouched
        if cell.source.strip() not in ("", cell.master.released.strip() if cell.master else "")
    ]
    return not any(cell.section == test.section or analyse(cell.source).binds & tested for cell in written)


def unless_corrected(verdicts: list[Verdict], test: Cell, execution: Execution) -> list[Verdict]:
    """Send a failure to a person if a cell under the test sets the answer again: it may be a correction."""
    below = execution.cells[execution.cells.index(test) :]
    added = [cell for cell in below if cell.master is None and cell.is_code and cell.section == test.section]
    if not added:
        return list(verdicts)
    originals = [cell.master for cell in execution.cells if cell.master and cell.section == test.section]
    asked = names_tested_by(test) & {name for cell in originals for name in analyse(cell.model_answer).binds}
    set_again = asked & {name for cell in added for name in analyse(cell.source).binds}
    return [
        replace(each, outcome=Outcome.NEEDS_PERSON, reason=f"{each.reason} A later cell sets `{min(set_again)}` again.")
        if set_again and each.outcome is Outcome.FAILED
        else each
        for each in verdicts
    ]


def _with_cause(verdicts: list[Verdict], test: Cell, execution: Execution) -> list[Verdict]:
    """Add to the first failure the cell that went wrong before it, which is what the student must fix."""
    failed = next((place for place, each in enumerate(verdicts) if each.outcome is Outcome.FAILED), None)
    if failed is None:
        return verdicts
    causes = []
    needed = set(names_tested_by(test))
    for cell in reversed(execution.cells[: execution.cells.index(test) + 1]):
        if (result := execution.results.get(cell)) is None or (cell.role is Role.TEST and cell is not test):
            continue
        code = analyse(cell.source)
        if cell.section == test.section or needed & code.binds:
            if fault := _fault(cell, result, execution, counts_errors=cell is not test and not cell.untouched):
                title = title_for_students(cell, execution)
                causes.append(f"{capitalised(title)} {fault}.")
            needed |= code.needs.union(*code.calls_need.values())
    earliest = list(reversed(causes))[:MOST_CAUSES]
    reason = " ".join([verdicts[failed].reason, *dict.fromkeys(earliest)])
    return [replace(each, reason=reason) if place == failed else each for place, each in enumerate(verdicts)]


def title_for_students(cell: Cell, execution: Execution) -> str:
    """How a reason names a cell. Code that has seen a hidden input could spell it out by which added cell fails."""
    return "a cell that you added" if not cell.master and _is_exposed(cell, execution) else cell.title


def _is_exposed(cell: Cell, execution: Execution) -> bool:
    """Whether the student's code may have seen a hidden input by the time that this cell runs."""
    return any(map(_has_hidden_inputs, execution.cells[: execution.cells.index(cell)]))


def _has_hidden_inputs(cell: Cell) -> bool:
    """Whether it is a test cell that gives the student's code something that the release does not show."""
    if not (cell.master and cell.role is Role.TEST):
        return False
    if not cell.master.checks:
        return cell.master.source != cell.master.released
    expressions = [probe.expression for check in cell.master.checks for probe in check.probes()]
    return any(expression and not expression.isidentifier() for expression in expressions)


def _fault(cell: Cell, result: StepResult, execution: Execution, *, counts_errors: bool) -> str | None:
    """What went wrong in a cell, as the rest of a sentence for its student; None if nothing did."""
    if result.limit:
        return describe_limit(result.limit, execution.limits)
    if not (counts_errors and (error := result.error)):
        return None
    if error.name == InputNotAvailable.__name__:
        return "asked for input, but nobody can type while a notebook is graded"
    undefined = re.match(r"name '(\w+)' is not defined", error.message)
    if undefined and undefined[1] in _suspect_names(cell, execution):
        return f"raised NameError: name `{undefined[1]}` is not defined"
    return f"raised {error_name(error.name)}"


def _suspect_names(cell: Cell, execution: Execution) -> set[str]:
    """The names that a cell's NameError may be about, found from the text: the message is the code's to choose."""
    codes = [analyse(each.source) for each in execution.cells[: execution.cells.index(cell) + 1] if each.is_code]
    calls_need = {name: needs for code in codes for name, needs in code.calls_need.items()}
    read = through_calls(codes[-1].needs | codes[-1].calls_need.keys(), calls_need)
    if not _is_exposed(cell, execution):
        return read | codes[-1].reads
    if not cell.master:
        return set()
    asked = {name for test in execution.tests.values() for name in names_tested_by(test)}
    never_set = read.difference(*(code.binds for code in codes))
    return (read & asked) | set(sorted(never_set)[:MOST_SUSPECT_NAMES])
