"""Compare a student's evidence with the answer key. This runs in the grader, outside every sandbox."""

import re
from dataclasses import replace

from psetkit.checks.base import CheckError, error_name
from psetkit.checks.verdicts import Outcome, Verdict
from psetkit.grading.cells import Cell
from psetkit.grading.execution import NOT_REACHED, Execution, describe_limit
from psetkit.grading.ordering import names_tested_by
from psetkit.grading.plain_tests import judge_plain_test
from psetkit.grading.reference import Checked, Reference, Slip
from psetkit.notebooks.code import analyse
from psetkit.notebooks.masters import Role
from psetkit.sandbox.colab import InputNotAvailable
from psetkit.sandbox.results import Error


def judge(execution: Execution, key: Reference) -> dict[str, list[Verdict]]:
    """The verdicts of each test cell that the execution holds, by the cell's name."""
    tests = {cell.id: cell for cell in execution.cells if cell.role is Role.TEST}
    checks = [checked for checked in key.checks if checked[0].id in tests]
    by_check = {id(checked[1]): _judge_check(checked, execution, key) for checked in checks}
    attempted = {
        test.section
        for test, check in checks
        if any(verdict.outcome is Outcome.FAILED for verdict in by_check[id(check)])
        and any(
            cell.is_students and cell.is_code and not cell.untouched
            for cell in execution.cells
            if cell.section == test.section
        )
    }
    for section in attempted:
        for slip in _slips_made(key.slips(section), execution, key, by_check):
            verdicts = by_check[id(slip.signature[0][0][1])]
            place = next(place for place, verdict in enumerate(verdicts) if verdict.outcome is Outcome.FAILED)
            verdicts[place] = replace(verdicts[place], hint=verdicts[place].hint or slip.hint)
    results = {}
    for test in tests.values():
        assert test.master
        if test.master.checks:
            verdicts = [verdict for check in test.master.checks for verdict in by_check[id(check)]]
        else:
            verdicts = _judge_plain(test, execution, key)
        results[test.master.name] = _unless_corrected(_with_cause(verdicts, test, execution), test, execution)
    return results


def _judge_check(checked: Checked, execution: Execution, key: Reference) -> list[Verdict]:
    test, check = checked
    evidence = execution.evidence(test, check.probes())
    if NOT_REACHED in evidence:
        reason = f"{check.title} was not reached, because too many cells before it ran away."
        return [Verdict(check.title, check.points or 0.0, Outcome.NEEDS_PERSON, reason)]
    try:
        verdicts = key.judged(checked, evidence)
    except Exception as error:
        reason = f"The grader could not judge {check.title} ({type(error).__name__})."
        return [Verdict(check.title, check.points or 0.0, Outcome.GRADER_FAILED, reason)]
    verdicts = [replace(verdict, given="") if verdict.passed else verdict for verdict in verdicts]
    if all(verdict.passed for verdict in verdicts) or not any("value" in each for each in evidence):
        return verdicts
    if not (followed := key.following(checked, execution)):
        return verdicts
    try:
        second_try = key.judged(checked, evidence, followed[0])
    except CheckError:
        return verdicts  # The reference's own steps break down on the student's numbers.
    earlier = " and ".join(f"`{name}`" for name in followed[1])
    return [
        replace(
            second,
            followed=True,
            given="",
            reason=f"{second.label} follows correctly from your {earlier}, so it earns its points.",
        )
        if second.passed and not first.passed
        else first
        for first, second in zip(verdicts, second_try, strict=True)
    ]


def _slips_made(
    slips: list[Slip], execution: Execution, key: Reference, by_check: dict[int, list[Verdict]]
) -> list[Slip]:
    def shows(checked: Checked, slipped: list[dict[str, object]]) -> bool:
        test, check = checked
        return any(verdict.outcome is Outcome.FAILED for verdict in by_check[id(check)]) and key.resembles(
            checked, execution.evidence(test, check.probes()), slipped
        )

    def checks_of(slip: Slip) -> set[int]:
        return {id(check) for (_, check), _ in slip.signature}

    made = [
        slip
        for slip in slips
        # A missing answer says nothing about why it is missing.
        if any(each.get("problem") != "missing" for _, evidence in slip.signature for each in evidence)
        and all(shows(*item) for item in slip.signature)
    ]
    return [slip for slip in made if not any(checks_of(slip) < checks_of(other) for other in made)]


def _judge_plain(test: Cell, execution: Execution, key: Reference) -> list[Verdict]:
    assert test.master
    verdicts = judge_plain_test(test.master, execution.results[test])
    if test.id not in key.failed_plain_tests:
        return verdicts
    reason = "The reference solution fails this test here too, so the fault may not be the student's."
    return [each if each.passed else replace(each, outcome=Outcome.GRADER_FAILED, reason=reason) for each in verdicts]


def _unless_corrected(verdicts: list[Verdict], test: Cell, execution: Execution) -> list[Verdict]:
    """A cell under the test that sets the answer again may be scratch work or a correction. A person can tell."""
    below = execution.cells[execution.cells.index(test) :]
    added = [cell for cell in below if cell.master is None and cell.is_code and cell.section == test.section]
    names = (
        sorted(names_tested_by(test) & {name for cell in added for name in analyse(cell.source).binds}) if added else []
    )
    answers = [cell.master for cell in execution.cells if cell.master and cell.section == test.section]
    asked = [name for name in names if any(name in analyse(cell.model_answer).binds for cell in answers)]
    return [
        replace(each, outcome=Outcome.NEEDS_PERSON, reason=f"{each.reason} A later cell sets `{asked[0]}` again.")
        if asked and each.outcome is Outcome.FAILED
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
            title = cell.title[0].upper() + cell.title[1:]
            if result.limit:
                causes.append(f"{title} {describe_limit(result.limit, execution.limits)}.")
            elif result.error and cell is not test and not cell.untouched:
                causes.append(f"{title} {_failure(result.error, execution)}.")
            needed |= code.needs.union(*code.calls_need.values())
    reason = " ".join([verdicts[failed].reason, *causes[:-3:-1]])
    return [replace(each, reason=reason) if place == failed else each for place, each in enumerate(verdicts)]


def _failure(error: Error, execution: Execution) -> str:
    if error.name == InputNotAvailable.__name__:
        return "asked for input, but nobody can type while a notebook is graded"
    undefined = re.match(r"name '(\w+)' is not defined", error.message)
    if undefined and any(undefined[1] in cell.source for cell in execution.cells):
        return f"raised NameError: name `{undefined[1]}` is not defined"
    return f"raised {error_name(error.name)}"
