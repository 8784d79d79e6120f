"""Score an ordinary nbgrader test cell from how it ran."""

from psetkit.checks.reasons import error_name
from psetkit.checks.verbs import POINTS_ERROR
from psetkit.checks.verdicts import Outcome, Verdict
from psetkit.notebooks.masters import MasterCell
from psetkit.sandbox.results import StepResult

LABEL = "the test cell"


def judge_plain_test(test: MasterCell, result: StepResult | None) -> list[Verdict]:
    """Score it as nbgrader does, but a warning costs nothing, and False or a negative number earns nothing.

    No reason quotes the error's message, which could hold an expected value.
    """

    def whole(outcome: Outcome, reason: str = "") -> list[Verdict]:
        return [Verdict(LABEL, test.points, outcome, reason)]

    if result is None:
        return whole(Outcome.NEEDS_PERSON, "The test was not reached, because too many cells before it ran away.")
    if result.error or result.limit:
        cause = f" with {error_name(result.error.name)}" if result.error else ""
        return whole(Outcome.FAILED, f"The test failed{cause}.")
    if result.tampered:
        return whole(
            Outcome.NEEDS_PERSON, "The notebook may have changed how cells are run, so a person will check it."
        )
    if result.unconfirmed:
        reason = "The notebook crashed or ran out of time before its end, so a person will confirm this test."
        return whole(Outcome.NEEDS_PERSON, reason)
    if result.value is None or result.value is True or (result.value is not False and result.value == test.points):
        return whole(Outcome.PASSED)
    if not result.value > 0:
        return whole(Outcome.FAILED, "The test awarded no points.")
    if result.value > test.points + POINTS_ERROR:
        return whole(Outcome.NEEDS_PERSON, f"The test awarded more than its {test.points:g} points.")
    earned = min(result.value, test.points)
    verdicts = [Verdict(LABEL, earned, Outcome.PASSED)]
    if (lost := test.points - earned) > POINTS_ERROR:
        verdicts.append(Verdict(LABEL, lost, Outcome.FAILED, "The test awarded part of its points."))
    return verdicts
