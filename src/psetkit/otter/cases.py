"""What otter's test cases call. In the zip this file is the bundle's `__init__.py`, and it runs in otter's kernel."""

import json
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Any


@cache
def _report() -> dict[str, Any]:
    # A process of its own, because the notebook may have changed anything in this one.
    command = [sys.executable, "-B", "-m", "psetkit.otter.grading"]
    done = subprocess.run(command, cwd=Path(__file__).parent, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        return {"problem": "the grader failed. Tell your instructor", "detail": done.stderr.decode(errors="replace")}
    return dict(json.loads(done.stdout.splitlines()[-1]))


def require_graded() -> None:
    if "problem" in _report():
        raise RuntimeError(f"This submission was not graded: {_report()['problem']}.")


def _question(name: str) -> dict[str, Any]:
    require_graded()
    return dict(_report()["questions"][name])


def _about(question: str, text: str) -> str:
    """otter heads each result with the question's id, so the text starts with what the notebook calls it."""
    return "\n".join(filter(None, [_question(question)["title"], text]))


def require_finished(question: str) -> None:
    if fault := _question(question)["unfinished"]:
        raise AssertionError(_about(question, f"Not ready: {fault}."))


def require_part(question: str, part: int) -> None:
    verdict = _question(question)["parts"][part]
    if verdict["outcome"] != "passed":
        raise AssertionError(_about(question, f"{verdict['reason']} {verdict['hint']}".strip()))


def require_nothing_for_a_person() -> None:
    report = _report()
    if "problem" in report:
        raise RuntimeError(f"Every question needs marking: {report['problem']}.\n{report.get('detail', '')[-2000:]}")
    _award_partial_credit()
    if report["by_hand"]:
        raise AssertionError("\n".join(["Mark these by hand:", *report["by_hand"]]))


def _award_partial_credit() -> None:
    """Set otter's scores to ours: a plain test can earn part of its points, but a case only passes or fails."""
    from otter.execute import Checker

    questions = _report()["questions"]
    for name in questions:
        Checker.check_if_not_already_checked(f"./tests/{name}.py", global_env={})
    for test in Checker.get_results():
        if test.name in questions and abs(test.score - questions[test.name]["earned"]) > 1e-9:
            test.update_score(questions[test.name]["earned"])
