"""Note, for staff, how each failed answer differs from the key."""

from contextlib import suppress
from dataclasses import replace

from psetkit.checks.base import Check, Evidence
from psetkit.checks.behaviours import Raises
from psetkit.checks.calls import WithCases
from psetkit.checks.remembering import content_key
from psetkit.checks.verdicts import Miss, Outcome, Verdict
from psetkit.grading.execution import Execution
from psetkit.grading.key import Key
from psetkit.sandbox.results import StepResult

_UNANSWERED = ("NotImplementedError", "NameError")
_UNKNOWN = Miss("", "", is_known=False)


class Misses:
    """Describes each distinct wrong answer once. Much of a class makes the same few mistakes."""

    def __init__(self, key: Key) -> None:
        self._key = key
        self._noted: dict[bytes, list[Verdict]] = {}

    def added_to(self, verdicts: dict[str, list[Verdict]], execution: Execution) -> dict[str, list[Verdict]]:
        """The key's own verdicts, by criterion, with their misses. An answer that is missing or unfinished has none."""
        noted = dict(verdicts)
        for test in execution.tests.values():
            assert test.master
            for check in test.master.checks:
                if any(map(_fails, verdicts[check.id])):
                    noted[check.id] = self._of_check(check, verdicts[check.id], execution.evidence(check))
            if not test.master.checks:
                miss = _of_plain_test(execution.results[test])
                noted[test.id] = [replace(each, miss=miss) if _fails(each) else each for each in verdicts[test.id]]
        return noted

    def _of_check(self, check: Check, verdicts: list[Verdict], evidence: list[Evidence]) -> list[Verdict]:
        if (case := content_key(check.id, evidence)) not in self._noted:
            self._noted[case] = misses_noted(check, verdicts, evidence, self._key.of(check))
        return list(self._noted[case])


def misses_noted(check: Check, verdicts: list[Verdict], evidence: list[Evidence], key: list[Evidence]) -> list[Verdict]:
    """One check's verdicts, with a miss on each failed part that was answered."""
    own = evidence if isinstance(check, WithCases) else evidence[:1]
    # A check of what a function raises gets None when it raises nothing.
    if all(_is_unanswered(each, none_counts=not isinstance(check, Raises)) for each in own):
        return verdicts
    noted = list(verdicts)
    for place, verdict in enumerate(verdicts):
        if _fails(verdict):
            miss: Miss | None = _UNKNOWN
            # Evidence may be forged, and no grade may hang on describing it.
            with suppress(Exception):
                miss = check.miss(place, evidence, key)
            noted[place] = replace(verdict, miss=miss and replace(miss, fault=verdict.reason))
    return noted


def key_in_brief(check: Check, place: int, key: Key) -> str:
    """The key's value for one part, as a miss gives it."""
    evidence = key.of(check)
    with suppress(Exception):
        return (check.miss(place, evidence[: len(check.probes())], evidence) or _UNKNOWN).key
    return ""


def _is_unanswered(evidence: Evidence, *, none_counts: bool) -> bool:
    """Whether evidence shows no attempt: a missing name, a stub's error, or where `none_counts`, None or `...`."""
    if "value" in evidence:
        return none_counts and evidence["value"] in (None, {"type": "ellipsis"})
    return evidence.get("problem") not in ("error", "unreadable") or evidence.get("detail") in _UNANSWERED


def _fails(verdict: Verdict) -> bool:
    return verdict.outcome is Outcome.FAILED


def _of_plain_test(result: StepResult | None) -> Miss | None:
    """The miss of a failed plain test, if it was answered. `plain_answers` may later find what was given."""
    if result is None or result.limit or (result.error and result.error.name in _UNANSWERED):
        return None
    return _UNKNOWN
