"""Judge a draft for the dry run: each answer whole, by the key alone. docs/dry-run.md says why so little comes out.

Nothing here follows a mistake through, so no earlier answer is ever lent to a student's code.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from psetkit.checks.base import Check, Evidence, names_in
from psetkit.checks.comparison.evidence import singles_in
from psetkit.checks.text import MultipleChoice, Words
from psetkit.checks.values import Value
from psetkit.checks.verdicts import Outcome, Verdict
from psetkit.course.submissions import Refused, is_notebook
from psetkit.grading.cells import Cell
from psetkit.grading.choices import asserts_truth, picked_names
from psetkit.grading.execution import Execution
from psetkit.grading.grader import Grader
from psetkit.grading.helper_notebooks import helper_notebooks
from psetkit.grading.identifying import find_notebooks
from psetkit.grading.judge import against_key, is_unanswered, slips_made, unless_corrected
from psetkit.grading.key import Key
from psetkit.grading.mistakes import Mistakes
from psetkit.grading.ordering import names_tested_by
from psetkit.grading.plain_tests import LABEL
from psetkit.grading.reference import Reference
from psetkit.grading.result import DoubtKind, Result
from psetkit.notebooks.masters import Role

_NAMED_ANSWER = re.compile(r"\w+(?:\[[^\[\]]+\])*")
"""A name or an entry of one, such as `claims["a"]`. Any other expression tests a property of an answer."""


class Status(StrEnum):
    """All that a dry run says of an answer."""

    RIGHT = "right"
    WRONG = "wrong"
    RESTS = "rests"
    """It is not the key's, but may be worked rightly from an earlier answer."""
    MISSING = "missing"
    CHOICE = "choice"
    """To say that a choice is wrong would help to find the right one."""
    UNSURE = "unsure"
    BLANK = "blank"
    ELSEWHERE = "elsewhere"
    """Its own cell is blank, but other text or a file may be meant for it."""
    WRITTEN = "written"


@dataclass(frozen=True)
class DraftVerdict(Verdict):
    """A verdict on a whole answer, with what the dry run may say of it."""

    status: Status = Status.UNSURE


@dataclass(frozen=True)
class Finding:
    """What a dry run tells a student of one answer."""

    label: str
    """Empty if it is about the whole question."""
    status: Status
    hint: str = ""
    other_numbers: str = ""
    """As in `Answer`: the numbers that its hint has."""


class DraftGrader(Grader):
    """Checks drafts. It runs the same jobs as a real grading, which can therefore reuse them."""

    def findings(self, files: dict[str, bytes], given_forms: Sequence[int] = ()) -> dict[str, list[Finding]]:
        """What to say of each question, by its path. Raises Refused if the files cannot be checked."""
        self._require_one_copy(files)
        result, _ = self.grade(files, (), (), given_forms)
        if doubt := next((each for each in result.doubts if not each.questions), None):
            raise Refused(doubt.text.removeprefix("Not graded: ").rstrip("."))
        findings = {}
        for master in self.assignment.masters:
            for question in master.questions:
                path = master.path_of(question)
                if question.role is Role.TEST:
                    findings[path] = _findings_of_test(path, result)
                else:
                    findings[path] = [Finding("", _status_of_written(path, result))]
        return findings

    def _verdicts(self, execution: Execution, reference: Reference, *_: object) -> dict[str, list[Verdict]]:
        return _draft_verdicts(execution, reference)

    def _require_one_copy(self, files: dict[str, bytes]) -> None:
        """Refuse differing copies of a notebook: whether they score alike would tell whether any guess is right."""
        if sum(map(is_notebook, files)) > 1:
            _, helpers = helper_notebooks(self.assignment, files)
            found = find_notebooks(self.assignment, {path: files[path] for path in files if path not in helpers})
            for copies in found.copies.values():
                if len({tuple(cell.source for cell in copy.notebook.cells) for copy in copies}) > 1:
                    names = " and ".join(copy.file for copy in copies)
                    raise Refused(f"it is not clear which of {names} you mean, so hand in just one")


def _findings_of_test(path: str, result: Result) -> list[Finding]:
    """What to say of each answer to an automatic question. A doubt makes most of them unsure."""
    kinds = {doubt.kind for doubt in result.doubts if path in doubt.questions}
    findings = []
    for verdict in result.answers[path].verdicts:
        if isinstance(verdict, DraftVerdict):
            label = "" if verdict.label == LABEL else verdict.label
            finding = Finding(label, verdict.status, verdict.hint, result.answers[path].other_numbers)
        else:  # The notebook, or its release, lacks the question.
            finding = Finding("", Status.UNSURE if verdict.undecided else Status.MISSING)
        # The other doubts can only raise a score.
        stands = finding.status is Status.RIGHT and DoubtKind.ANSWER_IN_TEST not in kinds
        is_sure = not kinds or stands or finding.status is Status.CHOICE
        findings.append(finding if is_sure else Finding(finding.label, Status.UNSURE))
    return findings


def _status_of_written(path: str, result: Result) -> Status:
    """Whether a hand-marked question is answered, blank, or perhaps answered elsewhere."""
    is_doubted = any(path in doubt.questions and doubt.kind is DoubtKind.STRAY_TEXT for doubt in result.doubts)
    answer = result.answers[path]
    if answer.is_blank and not is_doubted:
        return Status.BLANK
    is_empty = is_doubted or not answer.cells or path in result.untouched
    return Status.ELSEWHERE if is_empty else Status.WRITTEN


def _draft_verdicts(execution: Execution, reference: Reference) -> dict[str, list[Verdict]]:
    """A verdict for each answer of each test cell, by the cell's name."""
    key, parts = reference.comparer.key, against_key(execution, reference.comparer)
    checks = {check.id: check for test in execution.tests.values() if test.master for check in test.master.checks}
    picked = picked_names(reference.master)
    choices = {name for name, check in checks.items() if _is_choice(check, key, picked)}
    choices |= {test.id for test in execution.tests.values() if _tests_a_choice_plainly(test, picked)}
    # Every choice counts as wrong from here on, so that nothing that is said of another answer depends on it.
    parts |= {name: [Verdict("", 0.0, Outcome.FAILED, given="a choice")] for name in choices}
    # Some checks allow for an earlier mistake themselves, which would tell what the key makes of it.
    followed = {name for name in parts if any(each.followed for each in parts[name])}
    parts |= {name: [Verdict("", 0.0, Outcome.FAILED, given="followed")] for name in followed}
    failed = {name for name in parts if any(each.outcome is Outcome.FAILED for each in parts[name])}
    resting = followed | (_resting(execution, reference, parts) if failed - choices else set())
    hints = _hints(execution, reference, {name: checks[name] for name in checks if name in failed - choices}, choices)

    def status_of(name: str, test: Cell) -> Status:
        evidence = execution.evidence(checks[name]) if name in checks else []
        is_undefined = bool(evidence) and all(each.get("problem") == "missing" for each in evidence)
        outcomes = {each.outcome for each in unless_corrected(parts[name], test, execution)}
        if Outcome.FAILED in outcomes and (is_undefined or is_unanswered(test, execution)):
            # Its cell may have stopped at an earlier wrong answer.
            return Status.RESTS if name in resting - choices else Status.MISSING
        if name in choices:
            return Status.CHOICE
        if Outcome.FAILED in outcomes:
            return Status.RESTS if name in resting else Status.WRONG
        return Status.RIGHT if outcomes == {Outcome.PASSED} else Status.UNSURE

    verdicts = {}
    for test in execution.tests.values():
        assert test.master
        answers: dict[str, list[str]] = {}
        for check in test.master.checks:
            label = f"the length of {check.title}" if isinstance(check, Words) else check.title
            names = answers.setdefault(label, [])
            if parts[check.id]:
                names.append(check.id)
        verdicts[test.master.name] = [
            _verdict(
                label,
                sum(checks[name].points or 0.0 for name in names) if test.master.checks else test.master.points,
                {status_of(name, test) for name in names},
                next((hints[name] for name in names if name in hints), ""),
            )
            for label, names in (answers or {LABEL: [test.id]}).items()
            if names
        ]
    return verdicts


def _verdict(label: str, points: float, statuses: set[Status], hint: str) -> Verdict:
    """One verdict for all the checks of an answer."""
    gravest_first = (Status.MISSING, Status.CHOICE, Status.WRONG, Status.RESTS, Status.UNSURE, Status.RIGHT)
    status = next(each for each in gravest_first if each in statuses)
    outcome = Outcome.PASSED if status is Status.RIGHT else Outcome.FAILED
    # What is worked from an earlier mistake may look like a slip by chance.
    return DraftVerdict(label, points, outcome, hint=hint if status is Status.WRONG else "", status=status)


def _resting(execution: Execution, reference: Reference, parts: dict[str, list[Verdict]]) -> set[str]:
    """The ids of the failed criteria that follow-through may pass. It is found from the code, with nothing run."""
    if not (reference.master.checks or reference.master.follows_plain_tests):
        return set()
    mistakes = Mistakes(execution, reference.derivation, reference.comparer, parts)
    return {criterion.id for criterion in mistakes.to_follow if mistakes.suspects(criterion)}


def _hints(execution: Execution, reference: Reference, failed: dict[str, Check], choices: set[str]) -> dict[str, str]:
    """The hints of the named slips that the student has made, by the check's id."""
    hints: dict[str, str] = {}
    tests = [execution.tests[check.test_id] for check in failed.values()]
    for section in {test.section for test in tests if not is_unanswered(test, execution)}:
        # A slip that changes a choice may name the right option in its hint.
        slips = [slip for slip in reference.slips(section) if choices.isdisjoint(slip.evidence)]
        for slip in slips_made(slips, failed, execution, reference.comparer):
            if not any(_is_made_of(str, failed[name], reference.comparer.key) for name in slip.evidence):
                hints.setdefault(next(iter(slip.evidence)), slip.hint)
    return hints


def _is_choice(check: Check, key: Key, picked: set[str]) -> bool:
    """Whether an answer is one of a few options: multiple choice, true or false, or among the `picked` names."""
    is_picked = isinstance(check, Value) and not picked.isdisjoint(names_in(check.expression))
    return isinstance(check, MultipleChoice) or is_picked or _is_made_of(bool, check, key)


def _tests_a_choice_plainly(test: Cell, picked: set[str]) -> bool:
    """Whether a plain test looks at a choice, in a part that the student cannot run for themselves."""
    if not test.master or test.master.checks or test.master.source == test.master.released:
        return False
    return asserts_truth(test.master) or not picked.isdisjoint(names_tested_by(test))


def _is_made_of(kind: type, check: Check, key: Key) -> bool:
    """Whether a named answer holds nothing but values of one kind, such as True and False."""
    if not (isinstance(check, Value) and _NAMED_ANSWER.fullmatch(check.expression)):
        return False
    right: Evidence = key.of(check)[0]
    singles = list(singles_in(right.get("value")))
    return bool(singles) and all(isinstance(each, kind) for each in singles)
