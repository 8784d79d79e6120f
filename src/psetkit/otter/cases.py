"""What otter's test cases call. In the zip this file is the bundle's `__init__.py`, and it runs in otter's kernel."""

import json
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from psetkit.otter.report import GradedReport, QuestionReport, UngradedReport

_LONGEST_DETAIL = 2000
_ROUNDING = 1e-9


@cache
def _report() -> "GradedReport | UngradedReport":
    """Grade the submission, once for all the cases."""
    # A process of its own, because the notebook may have changed anything in this one.
    command = [sys.executable, "-B", "-m", "psetkit.otter.grading"]
    done = subprocess.run(command, cwd=Path(__file__).parent, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        return {"problem": "the grader failed. Tell your instructor", "detail": done.stderr.decode(errors="replace")}
    report: GradedReport | UngradedReport = json.loads(done.stdout.splitlines()[-1])
    return report


def require_graded() -> "GradedReport":
    """Fail unless the submission could be judged at all."""
    report = _report()
    if "problem" in report:
        raise RuntimeError(f"This submission was not graded: {report['problem']}.")
    return report


def _question(name: str) -> "QuestionReport":
    return require_graded()["questions"][name]


def _about(question: str, text: str) -> str:
    """The text under the question's title, since otter heads a result only with its id."""
    return "\n".join(filter(None, [_question(question)["title"], text]))


def require_finished(question: str) -> None:
    """Fail if the student's code for a question is missing or did not run."""
    if fault := _question(question)["unfinished"]:
        raise AssertionError(_about(question, f"Not ready: {fault}."))


def require_part(question: str, part: int) -> None:
    """Fail unless this part of a question passed."""
    verdict = _question(question)["parts"][part]
    if not verdict["passed"]:
        raise AssertionError(_about(question, f"{verdict['reason']} {verdict['hint']}".strip()))


def require_nothing_for_a_person() -> None:
    """Fail with a list of what needs marking by hand, if anything does.

    As the last case, it also sets partial credit.
    """
    report = _report()
    if "problem" in report:
        detail = report.get("detail", "")[-_LONGEST_DETAIL:]
        raise RuntimeError(f"Every question needs marking: {report['problem']}.\n{detail}")
    _award_partial_credit()
    if report["by_hand"]:
        raise AssertionError("\n".join(["Mark these by hand:", *report["by_hand"]]))


def _award_partial_credit() -> None:
    """Set otter's scores to ours: a plain test can earn part of its points, but a case only passes or fails."""
    from otter.execute import Checker

    questions = require_graded()["questions"]
    for name in questions:
        Checker.check_if_not_already_checked(f"./tests/{name}.py", global_env={})
    for test in Checker.get_results():
        if test.name in questions and abs(test.score - questions[test.name]["earned"]) > _ROUNDING:
            test.update_score(questions[test.name]["earned"])
